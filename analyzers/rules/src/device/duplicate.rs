use super::platform::is_hip;
use forelink_linker::DeviceOutcome;
use forelink_model::{DeviceEntity, Rule, StepId};

use super::definers::Definer;
use super::is_relocatable_by;
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};
use crate::wording::{grouped, quoted};
use forelink_model::names::mangled;

pub(super) static RULE: Rule = Rule {
    name: "device/duplicate-definition",
    summary: "Two objects define the same device function or variable",
    explanation: "A `__device__` function that a header defines without `inline` is defined by every file that \
includes it, and fails to link with or without relocatable device code. A `__constant__` or `__device__` variable in \
a header gives each file its own copy without it, and clashes with it: make the variable `static`, or declare it \
`extern` and define it once.\n\nnvlink takes every member of an archive, so two members clash even where the program \
uses neither.",
    toolchain_says: &["nvlink error   : Multiple definition of '…' in '…', first defined in '…'"],
    wrong: "--- build.sh
nvcc -rdc=true main.cu fall.cu -o orbit
--- gravity.cuh
__constant__ float gravity = 9.81f;
--- fall.cu
#include \"gravity.cuh\"
__global__ void fall(float *v) { v[0] -= gravity; }
--- main.cu
#include \"gravity.cuh\"
int main() {}
",
    right: "--- gravity.cuh
static __constant__ float gravity = 9.81f;
",
};

pub(super) fn check(context: &Context, link: StepId, outcome: &DeviceOutcome, claims: &mut Vec<Claim>) {
    let definer = |(step, index): (StepId, u32)| {
        Some(Definer { step, definition: context.objects.get(step)?.device.definitions.get(index as usize)? })
    };
    let pairs = outcome.clashes.iter().filter_map(|clash| definer(clash.first).zip(definer(clash.second)));
    for (_, group) in
        grouped(pairs, |(first, second)| (first.definition.span.file, second.definition.span.file))
    {
        let (first, second) = group[0];
        let names = quoted(group.iter().map(|(first, _)| first.definition.symbol.name));
        let sources = format!("{} and {}", context.title(first.step), context.title(second.step));
        let (span, output) = (second.definition.span, context.title(link));
        let claim = if first.definition.span == span {
            let header = context.show(link, span.file);
            let cure = if first.definition.kind == DeviceEntity::Function {
                "make it `inline`"
            } else {
                "make it `static`, or only declare it there and define it once"
            };
            let message = format!(
                "{header} defines {names} as device code, so {sources} both do, and both are linked into {output}"
            );
            Claim::new(&RULE, Harm::StopsBuild, first.definition.symbol.name, span, message).note(cure)
        } else {
            let message =
                format!("{sources} both define {names} as device code, and both are linked into {output}");
            Claim::new(&RULE, Harm::StopsBuild, first.definition.symbol.name, span, message)
                .related(first.definition.span, "first defined here")
        };
        let (symbol, [one, other]) =
            (mangled(first.definition.symbol), [first, second].map(|it| context.output_name(it.step)));
        let says = match is_hip(context, link) {
            true => format!("error: Linking globals named '{symbol}': symbol multiply defined!"),
            false => format!(
                "nvlink error   : Multiple definition of '{symbol}' in '{other}', first defined in '{one}'"
            ),
        };
        let mut claim = claim.related(context.command_span(link), "linked here").toolchain_says(says);

        for Definer { step, definition } in [first, second] {
            claim = claim.rests_on(Evidence::device_definition(step, definition));
            claim.evidence.extend(is_relocatable_by(context, step));
        }
        claims.push(claim);
    }
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn without_rdc_variables_are_private_and_functions_still_clash() {
        let project = Project::new(super::RULE.wrong).edit("build.sh", "-rdc=true ", "");
        project.check().assert_clean();
        project
            .edit("gravity.cuh", "__constant__", "__device__ int one() { return 1; }\n__constant__")
            .check()
            .only("link/duplicate-definition");
    }
}
