use forelink_linker::{Found, Loaded, Unit, is_relocatable};
use forelink_model::{Action, Aspect, Feature, Name, Remedy, Request, Rule, Span, StepId, Vendor};

use super::chain::Site;
use crate::certainty::{Caveat, Claim, Evidence, Harm};
use crate::wording::{grouped, listed};

pub(super) static RULE: Rule = Rule {
    name: "link/missing-pic",
    summary: "An object without position-independent code goes into a shared library",
    explanation: "Compilers make objects for programs unless they are given `-fPIC`. Such an object can enter a \
shared library as long as it only calls functions and uses strings and `static` data. It fails once it uses a global \
variable (`stderr` is one) or takes the address of a global function, as every kernel's registration does.\n\nnvcc \
takes the flag as `-Xcompiler -fPIC`, and the output of `nvcc -dlink` needs it too. In CMake, set \
`POSITION_INDEPENDENT_CODE` on the static library.\n\nIn the same way, an object from `-fno-pie` fits only a \
program that is linked with `-no-pie`.",
    toolchain_says: &[
        "relocation R_X86_64_PC32 against symbol `…' can not be used when making a shared object; recompile with -fPIC",
        "relocation R_X86_64_32 against `…' can not be used when making a PIE object; recompile with -fPIE",
    ],
    wrong: "--- Makefile
liblog.so: log.c
\tgcc -shared log.c -o liblog.so
--- log.c
int log_level = 1;
int is_verbose(void) { return log_level > 1; }
",
    right: "--- Makefile
liblog.so: log.c
\tgcc -shared -fPIC log.c -o liblog.so
",
};

/// Linker options under which a library's references to its own symbols need no relocation.
const BINDING_LOCALLY: [&str; 3] = ["-Bsymbolic", "-version-script", "-exclude-libs"];

/// The global data by which relocatable device code and its device link find each other.
const FATBIN: &str = "__fatbinwrap";

/// Calls that show an object to hold the address of a string.
const TAKE_A_STRING: [&str; 5] = ["printf", "fprintf", "puts", "fopen", "_gfortran_st_write"];

/// An object that needs `-fPIC`, with the use that shows it.
struct FixedObject {
    step: StepId,
    name: Name,
    span: Span,
}

pub(super) fn check(site: &Site, claims: &mut Vec<Claim>) {
    let command = &site.context.plan.step(site.step).command;
    let binds_locally = command.position(|word| BINDING_LOCALLY.iter().any(|it| word.contains(it))).is_some();
    if !site.link.shared {
        return claims.extend(fixed_in_pie(site));
    }
    if binds_locally {
        return;
    }

    // The members of one archive share their flags, and so their cause.
    let inputs = site.context.linker.inputs(site.step);
    let archive = |loaded: &Loaded| loaded.input.filter(|&input| matches!(inputs[input], Found::Archive(_)));

    for (_, loaded) in grouped(&site.outcome.loaded, |loaded| archive(loaded)) {
        let group: Vec<_> = loaded.iter().filter_map(|loaded| fixed_object(site, &loaded.unit)).collect();
        if !group.is_empty() {
            claims.push(claim(site, &group));
        }
    }
}

/// An object that `-fno-pie` ties to fixed addresses, in a program that may be loaded anywhere.
fn fixed_in_pie(site: &Site) -> Option<Claim> {
    let (context, link) = (site.context, site.link);
    let is_asked = link.modes.has("pie");
    let is_default = link.driver.vendor == Vendor::Gnu && link.driver.name != "ld";
    if link.modes.has("no-pie") || link.modes.has("static") || !(is_asked || is_default) {
        return None;
    }

    let (step, flag, address) = site.outcome.objects().find_map(|step| {
        let flag = context.plan.step(step).compile()?.config.modes.flag_of("fixed-addresses")?;
        let object = context.objects.get(step)?;
        let string = object.references.iter().find(|it| TAKE_A_STRING.contains(&it.symbol.name.as_str()));
        let global = object.needs_pic.map(|_| Evidence::Step(step));
        Some((step, flag, string.map(|call| Evidence::reference(step, call)).or(global)?))
    })?;

    let (source, output) = (context.title(step), context.title(site.step));
    let how =
        if flag.is_empty() { "for fixed addresses by default".to_owned() } else { format!("with {flag}") };
    let message = format!("{source} is compiled {how}, but {output} is linked without -no-pie");
    let request = Request::AddFlags { step: site.step, words: vec!["-no-pie".to_owned()] };
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, "-no-pie", context.command_span(site.step), message)
        .rests_on(address)
        .rests_on(Evidence::Flags(step, Aspect::Pic))
        .rests_on(Evidence::Lacks(site.step, &["-no-pie", "-static"]))
        .related(context.command_span(step), "compiled here")
        .toolchain_says("relocation R_X86_64_32 against `.rodata' can not be used when making a PIE object; recompile with -fPIE")
        .remedy(Remedy::safe("Link with -no-pie", vec![request]));
    if !is_asked {
        // Debian and Ubuntu make such programs by default, and Red Hat does not.
        claim = claim.rests_on(Evidence::Unless(&Caveat::THIS_MACHINE));
    }
    Some(claim)
}

fn fixed_object(site: &Site, unit: &Unit) -> Option<FixedObject> {
    let context = site.context;
    let (&Unit::Object(step) | &Unit::DeviceLink(step)) = unit else { return None };
    let fatbin = (Name::from(FATBIN), context.command_span(step));

    let (name, span) = match &context.plan.step(step).action {
        Action::Compile(compile) if compile.config.pic || compile.config.lto => return None,
        Action::Compile(compile) => match context.objects.get(step)?.needs_pic {
            Some(used) => used,
            None if is_relocatable(compile) => fatbin,
            None => return None,
        },
        Action::DeviceLink(link) if !link.pic && !context.linker.device(step)?.registered.is_empty() => {
            fatbin
        }
        _ => return None,
    };
    Some(FixedObject { step, name, span })
}

fn claim(site: &Site, group: &[FixedObject]) -> Claim {
    let (context, first) = (site.context, &group[0]);
    let (source, library) = (context.title(first.step), context.title(site.step));
    let message = format!(
        "{source} uses `{}` and goes into the shared library {library}, but is built without -fPIC",
        first.name
    );
    let requests = group.iter().map(|object| Request::Enable { step: object.step, feature: Feature::Pic });
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, source.as_str(), first.span, message)
        .toolchain_says(format!(
            "relocation R_X86_64_PC32 against symbol `{}' can not be used when making a shared object; recompile with -fPIC",
            first.name
        ))
        .related(context.command_span(first.step), "built here")
        .related(context.command_span(site.step), format!("{library} is linked here"))
        .rests_on(Evidence::Flags(first.step, Aspect::Pic))
        .remedy(Remedy::safe("Build with -fPIC", requests.collect()));

    let vendor =
        context.plan.step(first.step).compile().map_or(Vendor::Nvcc, |compile| compile.config.vendor);
    if !matches!(vendor, Vendor::Gnu | Vendor::Nvcc | Vendor::Llvm | Vendor::Intel) {
        claim = claim.rests_on(Evidence::Unless(&Caveat::FROM_A_MANUAL));
    }

    if let [_, others @ ..] = group
        && !others.is_empty()
    {
        claim =
            claim.note(format!("so is {}", listed(others.iter().map(|object| context.title(object.step)))));
    }
    claim
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn static_data_needs_no_pic() {
        Project::new(super::RULE.wrong)
            .edit("log.c", "int log_level", "static int log_level")
            .check()
            .assert_clean();
    }

    #[test]
    fn the_output_of_a_device_link_needs_it_too() {
        let project = Project::new(
            "--- build.sh\nnvcc -Xcompiler -fPIC -dc a.cu\nnvcc -dlink a.o -o d.o\ng++ -shared a.o d.o -o liba.so\n--- a.cu\n__global__ void k() {}\n",
        );
        assert_eq!(project.check().only(super::RULE.name).line, 2);
        assert_eq!(project.fixed().file("build.sh").matches("-fPIC").count(), 2);
    }
}
