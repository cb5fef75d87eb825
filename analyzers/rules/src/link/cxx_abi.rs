use forelink_model::{Aspect, Certainty, MacroFlag, Remedy, Request, Rule, StepId};

use super::chain::Site;
use crate::certainty::{Claim, Evidence, Harm};
use crate::wording::{grouped, quoted};

pub(super) static RULE: Rule = Rule {
    name: "link/cxx-abi-mismatch",
    summary: "A `std::string` or `std::list` crosses between objects of libstdc++'s two ABIs",
    explanation: "libstdc++ has each of these types twice, and `_GLIBCXX_USE_CXX11_ABI` chooses between them. A function \
that takes or returns one has another symbol under each choice. PyTorch's flags set the macro to 0, and are often \
given to the C++ compiler and not to nvcc. The fix gives the other side the same setting.",
    toolchain_says: &[
        "undefined reference to `…std::__cxx11::basic_string…'",
        "undefined reference to `…[abi:cxx11]…'",
        "undefined reference to `…std::string…'",
    ],
    wrong: "--- build.sh
g++ -D_GLIBCXX_USE_CXX11_ABI=0 -c main.cpp
g++ main.o greet.cpp -o greet
--- greet.cpp
#include <string>
void greet(const std::string &name) {}
--- main.cpp
#include <string>
void greet(const std::string &name);
int main() { greet(\"Ada\"); }
",
    right: "--- build.sh
g++ -D_GLIBCXX_USE_CXX11_ABI=0 -c main.cpp
g++ -D_GLIBCXX_USE_CXX11_ABI=0 main.o greet.cpp -o greet
",
};

const MACRO: &str = "_GLIBCXX_USE_CXX11_ABI";

/// Whether a compile turns the newer ABI off. It has been the default since GCC 5.
fn has_old_abi(site: &Site, step: StepId) -> bool {
    let Some(compile) = site.context.plan.step(step).compile() else { return false };
    let last = compile.config.macros.iter().rev().find_map(|flag| match flag {
        MacroFlag::Define(text) => text.strip_prefix(MACRO),
        MacroFlag::Undefine(name) => name.strip_prefix(MACRO),
    });
    last == Some("=0")
}

pub(super) fn check(site: &Site, claims: &mut Vec<Claim>) {
    let context = site.context;
    let mut crossings = Vec::new();
    for user in site.outcome.objects() {
        let Some(object) = context.objects.get(user).filter(|object| !object.dual_abi.is_empty()) else {
            continue;
        };

        for reference in object.references.iter().filter(|it| object.dual_abi.contains(&it.symbol)) {
            let supply = site.outcome.supply(context.linker, reference.symbol);
            let Some((definer, definition)) = supply.and_then(|it| it.supplier.definition(context.objects))
            else {
                continue;
            };
            let is_dual =
                context.objects.get(definer).is_some_and(|it| it.dual_abi.contains(&definition.symbol));
            if is_dual
                && reference.certainty == Certainty::Certain
                && has_old_abi(site, user) != has_old_abi(site, definer)
            {
                crossings.push((user, reference, definer, definition));
            }
        }
    }

    let Some(&(user, reference, definer, definition)) = crossings.first() else { return };
    let (old, new) = if has_old_abi(site, user) { (user, definer) } else { (definer, user) };
    let message = format!(
        "{} is compiled with -D{MACRO}=0 and {} is not, so they give {} different symbols",
        context.title(old),
        context.title(new),
        quoted(crossings.iter().map(|(_, reference, ..)| reference.written))
    );

    let sides = crossings.iter().flat_map(|&(user, _, definer, _)| [user, definer]);
    let lacking = grouped(sides.filter(|&step| !has_old_abi(site, step)), |&step| step);
    let requests =
        lacking.into_iter().map(|(step, _)| Request::AddFlags { step, words: vec![format!("-D{MACRO}=0")] });

    // A library may leave the symbol undefined, and then fails whoever links or loads it.
    let is_last_library =
        site.link.shared && !site.link.forbids_undefined && context.linker.users(site.step).is_empty();
    let harm = if is_last_library { Harm::MayMisbehave } else { Harm::StopsBuild };
    let claim = Claim::new(&RULE, harm, MACRO, reference.span, message)
        .rests_on(Evidence::reference(user, reference))
        .rests_on(Evidence::definition(definer, definition))
        .rests_on(Evidence::Flags(old, Aspect::Macro(MACRO.into())))
        .rests_on(Evidence::Flags(new, Aspect::Macro(MACRO.into())))
        .related(definition.span, format!("`{}` is defined here", definition.written))
        .related(context.command_span(new), "compiled without it here")
        .toolchain_says(format!("undefined reference to `{}'", reference.symbol))
        .remedy(Remedy::safe(format!("Add -D{MACRO}=0"), requests.collect()));
    claims.push(claim);
}
