use forelink_linker::DeviceOutcome;
use forelink_model::{Aspect, Remedy, Request, Rule, StepId, Vendor};

use super::definers::input_with;
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};
use crate::wording::listed;

pub(super) static RULE: Rule = Rule {
    name: "device/hpc-object-in-nvcc-link",
    summary: "An OpenACC, OpenMP or CUDA Fortran object from the HPC compilers goes into nvcc's device link",
    explanation: "nvc, nvc++ and nvfortran (and pgcc, pgc++ and pgfortran) make relocatable device code by \
default, and device-link it themselves. nvcc's device link takes such an object too, and its output then refers to a \
`__fatbinwrap` symbol that only nvcc's own objects define.\n\nThere are three ways out: compile the object with \
`-gpu=nordc`, if it calls no device routine of another file; take it out of `nvcc -dlink`; or drop that step and let \
`nvc++ -cuda` or `nvfortran -cuda` link, which device-links both kinds together.",
    toolchain_says: &["undefined reference to `__fatbinwrap_…'"],
    wrong: "--- build.sh
nvc++ -acc -c advect.cpp
nvcc -dc limiter.cu
nvcc -dlink advect.o limiter.o -o dlink.o
nvc++ -acc advect.o limiter.o dlink.o -o transport -L/usr/local/cuda/lib64 -lcudart
--- advect.cpp
int main() {
    float q[64] = {};
#pragma acc parallel loop
    for (int i = 0; i < 64; ++i) q[i] += 1;
}
--- limiter.cu
__global__ void cap(float *q) { q[0] = 1; }
",
    right: "--- build.sh
nvc++ -acc -c advect.cpp
nvcc -dc limiter.cu
nvc++ -acc -cuda advect.o limiter.o -o transport
",
};

pub(super) fn check(context: &Context, link: StepId, outcome: &DeviceOutcome, claims: &mut Vec<Claim>) {
    let Some((&first, compile)) =
        outcome.foreign.first().and_then(|step| Some((step, context.plan.step(*step).compile()?)))
    else {
        return;
    };
    // The fault is in the output, which does no harm while nothing links it.
    if context.linker.host(link).is_none() && context.linker.users(link).is_empty() {
        return;
    }
    let message = format!(
        "{} compiles {} to relocatable device code unless it is given -gpu=nordc, and nvcc's device link of that leaves `__fatbinwrap` undefined",
        compile.driver.name,
        listed(outcome.foreign.iter().map(|&step| context.title(step)))
    );
    let span = input_with(context, link, first)
        .map_or(context.command_span(link), |input| context.input_span(link, input));
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, context.title(first).as_str(), span, message)
        .rests_on(Evidence::Flags(first, Aspect::DeviceMode))
        .related(context.command_span(first), "compiled here")
        .toolchain_says("undefined reference to `__fatbinwrap_…'");
    if let Some(offload) = context.objects.get(first).and_then(|object| object.device.offload) {
        claim = claim.related(offload, "this puts code on the GPU");
    }

    // The older drivers know only `-ta`.
    let flag = if compile.driver.name.starts_with("pg") { "-ta=tesla:nordc" } else { "-gpu=nordc" };
    let flags = outcome.foreign.iter().map(|&step| Request::AddFlags { step, words: vec![flag.into()] });
    claim = claim.remedy(Remedy::safe(format!("Compile with {flag}"), flags.collect()));
    if context.linker.host(link).is_none() {
        claim
            .remedies
            .extend(take_out(context, link, outcome).into_iter().chain(let_driver_link(context, link)));
    }
    claims.push(claim);
}

fn take_out(context: &Context, link: StepId, outcome: &DeviceOutcome) -> Option<Remedy> {
    let inputs = context.plan.step(link).inputs();
    let words =
        outcome.foreign.iter().map(|&step| inputs.iter().find(|input| input.made_by == Some(step))?.word);
    let request = Request::RemoveWords { step: link, words: words.collect::<Option<_>>()? };
    Some(Remedy::risky(format!("Take it out of the device link of {}", context.title(link)), vec![request]))
}

fn let_driver_link(context: &Context, device_link: StepId) -> Option<Remedy> {
    let &step = context.linker.users(device_link).first()?;
    let driver = &context.plan.step(step).link().filter(|link| link.driver.vendor == Vendor::NvHpc)?.driver;
    let word = context.input_word(step, input_with(context, step, device_link)?)?;
    let requests = vec![Request::ReplaceWord { step, word, text: "-cuda".into() }];
    Some(Remedy::risky(format!("Let {} -cuda device-link", driver.name), requests))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn all_three_ways_out_are_offered() {
        let seen = Project::new(super::RULE.wrong).check().only(super::RULE.name);
        assert_eq!(
            seen.fixes.iter().map(|(_, safe)| *safe).collect::<Vec<_>>(),
            [true, false, false],
            "{seen:?}"
        );
    }
}
