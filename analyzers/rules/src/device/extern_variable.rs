use forelink_linker::HostOutcome;
use forelink_model::{Aspect, Certainty, DeviceNeedKind, Rule, Vendor};

use super::definers::Definers;
use super::repair;
use super::uses::Route;
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};
use crate::wording::quoted;

pub(super) static RULE: Rule = Rule {
    name: "device/extern-variable",
    summary: "Without relocatable device code, an `extern` device variable is a private copy that stays zero",
    explanation: "In a whole-program compile, nvcc takes `extern __device__`, `extern __constant__` and `extern \
__managed__` for a definition, with no more than a warning. The program builds, the other file sets its own variable, \
and the kernel reads zero. Both files need `-rdc=true`, and then a device link.",
    toolchain_says: &[
        "warning #20044-D: extern declaration of the entity … is treated as a static definition",
    ],
    wrong: "--- build.sh
nvcc fall.cu params.cu -o orbit
--- fall.cu
extern __constant__ float gravity;
__global__ void fall(float *v) { v[0] -= gravity; }
int main() { fall<<<1, 1>>>(nullptr); }
--- params.cu
__constant__ float gravity = 9.81f;
",
    right: "--- build.sh
nvcc -rdc=true fall.cu params.cu -o orbit
",
};

pub(super) fn check<'a>(context: &'a Context<'a>, outcome: &HostOutcome, claims: &mut Vec<Claim>) {
    for step in outcome.objects() {
        let (Some(compile), Some(object)) = (context.plan.step(step).compile(), context.objects.get(step))
        else {
            continue;
        };
        if compile.config.cuda.rdc || compile.config.vendor != Vendor::Nvcc {
            continue;
        }
        let read = object
            .device
            .needs
            .iter()
            .filter(|it| it.kind == DeviceNeedKind::Variable && it.live == Some(Certainty::Certain));
        // With no definition elsewhere, the private copy is the only one, and works.
        let doubled: Vec<_> = read
            .filter_map(|need| Some((need, Definers::among(context, outcome.objects(), step, need.symbol)?)))
            .collect();
        let Some(&(need, definer)) = doubled.first() else { continue };
        let route = Route::new(context, &[], need);
        let message = format!(
            "{}, which {} defines, but without -rdc=true {} gets a private copy that stays zero",
            route.sentence(&quoted(doubled.iter().map(|(need, _)| need.written))),
            context.title(definer.step),
            context.title(step)
        );
        // The file may fill its own copy, with cudaMemcpyToSymbol.
        let mut claim = Claim::new(&RULE, Harm::MayMisbehave, need.symbol.name, need.span, message)
            .rests_on(Evidence::device_need(step, need, Certainty::Certain))
            .rests_on(Evidence::device_definition(definer.step, definer.definition))
            .rests_on(Evidence::Flags(step, Aspect::DeviceMode))
            .related(definer.definition.span, format!("`{}` is defined here", need.written))
            .related(context.command_span(step), "compiled here")
            .toolchain_says(format!(
                "warning #20044-D: extern declaration of the entity {} is treated as a static definition",
                need.written
            ));
        claim.remedies = repair::enable_rdc(context, &Definers::new(context), &[step]);
        claims.push(route.shown_in(claim));
    }
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn a_private_copy_that_is_the_only_one_works() {
        Project::new(super::RULE.wrong).edit("build.sh", " params.cu", "").check().assert_clean();
    }
}
