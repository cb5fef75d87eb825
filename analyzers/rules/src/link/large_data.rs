use forelink_model::{Aspect, Binding, Definition, Entity, Remedy, Request, Rule, StepId};
use rustc_hash::FxHashMap;

use super::chain::Site;
use crate::certainty::{Caveat, Claim, Evidence, Harm};

pub(super) static RULE: Rule = Rule {
    name: "link/large-data",
    summary: "A program has more than 2 GB of static data, and is compiled for less",
    explanation: "On x86-64, code reaches static data through 32-bit offsets unless it is compiled with \
`-mcmodel=medium`. COMMON blocks, module arrays and the arrays of a main program all count. The fix adds the flag. \
Making the arrays `allocatable` removes the limit for good.",
    toolchain_says: &["relocation truncated to fit: R_X86_64_PC32 against symbol `…'"],
    wrong: "--- build.sh
gfortran field.f90 -o field
--- field.f90
common /old/ a(600000000)
common /new/ b(600000000)
read *, a(1), b(1)
end
",
    right: "--- build.sh
gfortran -mcmodel=medium field.f90 -o field
",
};

const REACH: u64 = 1 << 31;

/// Smaller data is not worth adding up.
const LARGE: u64 = 1 << 20;

const MAY_COME_LAST: Caveat =
    Caveat::unmodelled("the link works if the largest array comes last, and only its start is named");

pub(super) fn check(site: &Site) -> Option<Claim> {
    let context = site.context;
    let mut large: FxHashMap<_, (u64, StepId, &Definition)> = FxHashMap::default();
    let mut steps = Vec::new();
    for step in site.outcome.objects().filter(|_| !site.link.shared) {
        if context.plan.step(step).compile()?.config.modes.has("large-data") {
            return None;
        }

        for definition in &context.objects.get(step)?.definitions {
            let Entity::Data(ty) = &definition.entity else { continue };
            let Some(size) = ty.layout().map(|(size, _)| size).filter(|&size| size >= LARGE) else {
                continue;
            };
            let owner = (definition.binding == Binding::Local).then_some(step);
            let known = large.entry((definition.symbol, owner)).or_insert((0, step, definition));
            known.0 = known.0.max(size);
        }
        steps.push(step);
    }

    let total = large.values().fold(0_u64, |sum, (size, ..)| sum.saturating_add(*size));
    let &(size, step, largest) =
        large.values().max_by_key(|(size, _, it)| (*size, it.span)).filter(|_| total > REACH)?;

    let gigabytes = total as f64 / f64::from(1 << 30);
    let message = format!(
        "{} has {gigabytes:.1} GB of static data, and more than 2 GB need -mcmodel=medium",
        context.title(site.step)
    );
    let requests =
        steps.into_iter().map(|step| Request::AddFlags { step, words: vec!["-mcmodel=medium".to_owned()] });
    let claim = Claim::new(&RULE, Harm::StopsBuild, "-mcmodel=medium", largest.span, message)
        .rests_on(Evidence::definition(step, largest))
        .rests_on(Evidence::Lacks(step, &["-mcmodel"]))
        .rests_on(Evidence::Flags(step, Aspect::Pic))
        .related(context.command_span(step), "compiled here")
        .toolchain_says(format!(
            "relocation truncated to fit: R_X86_64_PC32 against symbol `{}'",
            largest.symbol
        ))
        .remedy(Remedy::safe("Add -mcmodel=medium", requests.collect()));
    Some(if total - size < REACH { claim.rests_on(Evidence::Unless(&MAY_COME_LAST)) } else { claim })
}
