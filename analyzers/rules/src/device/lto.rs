use forelink_linker::DeviceOutcome;
use forelink_model::{Aspect, GpuCode, Remedy, Request, Rule, StepId};

use super::device_flags;
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};

pub(super) static RULE: Rule = Rule {
    name: "device/lto-at-link",
    summary: "An object holds only LTO code, and the device link lacks `-dlto`",
    explanation: "`-gencode arch=compute_80,code=lto_80` stores intermediate code and no machine code, so the \
device link has to finish the compilation, which it does only under `-dlto`. Objects from `-arch=sm_80 -dlto` hold \
both, and link either way.",
    toolchain_says: &["nvlink fatal   : LTO objects found"],
    wrong: "--- build.sh
nvcc -dc -gencode arch=compute_80,code=lto_80 step.cu
nvcc -arch=sm_80 step.o -o step
--- step.cu
__global__ void step() {}
int main() { step<<<1, 1>>>(); }
",
    right: "--- build.sh
nvcc -dc -gencode arch=compute_80,code=lto_80 step.cu
nvcc -arch=sm_80 -dlto step.o -o step
",
};

pub(super) fn check(context: &Context, link: StepId, outcome: &DeviceOutcome, claims: &mut Vec<Claim>) {
    if device_flags(context, link).is_none_or(|flags| flags.lto) {
        return;
    }

    let only_lto =
        outcome.registered.iter().filter(|&&step| outcome.skipped_for(step).is_none()).find_map(|&step| {
            let targets = &device_flags(context, step)?.targets;
            targets.iter().all(|target| target.code == GpuCode::Lto).then_some((step, targets.first()?.word))
        });
    let Some((step, word)) = only_lto else { return };
    let message = format!(
        "{} is compiled to LTO code only, but the device link of {} lacks -dlto",
        context.title(step),
        context.title(link)
    );
    let command = &context.plan.step(step).command;
    let claim = Claim::new(&RULE, Harm::StopsBuild, "-dlto", context.command_span(link), message)
        .rests_on(Evidence::Flags(link, Aspect::DeviceMode))
        .rests_on(Evidence::Flags(step, Aspect::Architecture))
        .related(word.map_or(command.span, |word| command.span_of(word)), "LTO code is asked for here")
        .toolchain_says("nvlink fatal   : LTO objects found, use -dlto")
        .remedy(Remedy::safe(
            "Link with -dlto",
            vec![Request::AddFlags { step: link, words: vec!["-dlto".into()] }],
        ));
    claims.push(claim);
}
