use super::platform::{is_hip, platform_of};
use forelink_linker::DeviceOutcome;
use forelink_model::{Aspect, Certainty, Remedy, Request, Rule, StepId};

use super::uses::need_of;
use super::{device_flags, repair};
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};
use crate::wording::listed;
use forelink_model::names::mangled;

pub(super) static RULE: Rule = Rule {
    name: "device/architecture-mismatch",
    summary: "Relocatable objects are device-linked for an architecture that they have no code for",
    explanation: "For each architecture of the link, nvlink takes from an object machine code of the same major \
version and no newer, or PTX that is no newer. It skips an object that has neither, with only a warning. A link \
without `-arch` is for the toolkit's default, which is older than most GPUs.\n\nIf a skipped object defines what \
another one calls, the link fails. If all are skipped, it passes with no linked kernel in the program: some drivers \
run that, and others fail at the first launch. The fix gives the link the architecture of the compile.",
    toolchain_says: &["nvlink warning : SM Arch ('…') not found in '…'"],
    wrong: "--- build.sh
nvcc -arch=sm_90 -dc heat.cu
nvcc heat.o -o heat
--- heat.cu
__global__ void diffuse(float *t) { t[0] *= 0.5f; }
int main() { diffuse<<<1, 1>>>(nullptr); }
",
    right: "--- build.sh
nvcc -arch=sm_90 -dc heat.cu
nvcc -arch=sm_90 heat.o -o heat
",
};

pub(super) fn check(context: &Context, link: StepId, outcome: &DeviceOutcome, claims: &mut Vec<Claim>) {
    let has_code = |&&(step, _): &&(StepId, u16)| {
        context.objects.get(step).is_some_and(|object| !object.device.definitions.is_empty())
    };
    let skipped: Vec<_> = outcome.skipped.iter().filter(has_code).copied().collect();
    let broken =
        outcome.unresolved.iter().filter(|it| it.certainty == Certainty::Certain).find_map(|unresolved| {
            Some((
                unresolved.skipped_definer.filter(|it| skipped.contains(it))?,
                unresolved.user,
                need_of(context, unresolved.user)?,
            ))
        });
    let Some((first, architecture)) = broken.map(|(definer, ..)| definer).or(skipped.first().copied()) else {
        return;
    };
    let (Some(compiled), Some(linked)) = (device_flags(context, first), device_flags(context, link)) else {
        return;
    };
    let is_refused = |step| !context.plan.step(step).faults.is_empty();
    if is_refused(link) || is_refused(first) {
        return;
    }
    let name = |number| platform_of(context, link).architecture_name(number);
    let own = listed(compiled.targets.iter().filter_map(|target| target.architecture).map(name));
    let (linker, wanted) = (if is_hip(context, link) { "the link" } else { "nvlink" }, name(architecture));
    let how = if linked.architecture_words.is_empty() { ", the default" } else { "" };
    let mut message = format!(
        "{} is device-linked for {wanted}{how}, so {linker} skips {}, compiled for {own}",
        context.title(link),
        listed(skipped.iter().map(|&(step, _)| context.title(step)))
    );
    let mut says = format!(
        "nvlink warning : SM Arch ('sm_{architecture}') not found in '{}'",
        context.output_name(first)
    );
    if let Some((_, user, need)) = broken {
        message += &format!(", and `{}` is undefined", need.written);
        says += &format!(
            "\nnvlink error   : Undefined reference to '{}' in '{}'",
            mangled(need.symbol),
            context.output_name(user.step)
        );
    }
    let command = &context.plan.step(first).command;
    let compiled_at = compiled.architecture_words.first().map_or(command.span, |&word| command.span_of(word));
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, wanted.as_str(), context.command_span(link), message)
        .rests_on(Evidence::Flags(link, Aspect::Architecture))
        .rests_on(Evidence::Flags(first, Aspect::Architecture))
        .toolchain_says(says)
        .related(compiled_at, format!("compiled for {own} here"));

    if let Some((_, user, need)) = broken {
        claim = claim.rests_on(Evidence::device_need(user.step, need, Certainty::Certain));
    } else {
        claim = Claim { harm: Harm::MayMisbehave, ..claim }
            .note("the link passes; some drivers run the program, and others fail at its first launch");
    }
    claim.toolchain_says.take_if(|_| is_hip(context, link));
    claims.push(claim.remedy(remedy(context, first, link, &own)));
}

fn remedy(context: &Context, compile: StepId, link: StepId, own: &str) -> Remedy {
    let title = format!("Link for {own}");
    if let Some(request) = repair::copy_architecture(context, compile, link) {
        return Remedy::safe(title, vec![request]);
    }
    let words =
        |step| device_flags(context, step).map(|flags| flags.architecture_words.clone()).unwrap_or_default();
    let requests = [
        Request::RemoveWords { step: link, words: words(link) },
        Request::CopyWords { from: compile, words: words(compile), to: link },
    ];
    Remedy::risky(title, requests.into())
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn older_ptx_serves_a_newer_link_and_machine_code_does_not() {
        let project =
            Project::new(super::RULE.wrong).edit("build.sh", "nvcc heat.o", "nvcc -arch=sm_90 heat.o");
        project.clone().edit("build.sh", "-arch=sm_90", "-arch=sm_80").check().assert_clean();
        let seen = project
            .edit("build.sh", "-arch=sm_90", "-gencode arch=compute_80,code=sm_80")
            .check()
            .only(super::RULE.name);
        assert_eq!((seen.severity.as_str(), seen.breaks.as_str()), ("warning", "run"));
    }
}
