use forelink_linker::HostOutcome;
use forelink_model::{Aspect, Remedy, Request, Rule, StepId, Vendor, Version};

use super::definers::Definers;
use super::repair;
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};
use crate::wording::quoted;

pub(super) static RULE: Rule = Rule {
    name: "device/kernel-template",
    summary: "A kernel template is launched in one file and instantiated in another, which CUDA 13 rejects",
    explanation: "From CUDA 13, a whole-program compile keeps the host stubs of `__global__` templates to its own \
file, so a launch finds no instance that another file makes. CUDA 12.8 and 12.9 warn of this, and forelink mentions it \
there; `--cuda-version 13.0` shows what an upgrade breaks.\n\nCompile the instantiating file with `-rdc=true`, or with \
`-static-global-template-stub=false`, or define the template in the header.",
    toolchain_says: &[
        "undefined reference to `void …<…>(…)'",
        "warning #20281-D: in whole program compilation mode",
    ],
    wrong: "--- build.sh
/usr/local/cuda-13.0/bin/nvcc main.cu tools.cu -o plume
--- main.cu
template <class T> __global__ void clear(T *field);
int main() { clear<float><<<1, 1>>>(nullptr); }
--- tools.cu
template <class T> __global__ void clear(T *field) { field[0] = 0; }
template __global__ void clear<float>(float *);
",
    right: "--- build.sh
/usr/local/cuda-13.0/bin/nvcc -rdc=true main.cu tools.cu -o plume
",
};

pub(super) const CUDA_13: Version = Version::new(13, 0);
const KEEP_STUBS: &str = "-static-global-template-stub=false";

/// What follows where a compile keeps its stubs to itself, now or after an upgrade.
fn harm_of_stubs(context: &Context, step: StepId) -> Option<Harm> {
    let compile = context.plan.step(step).compile()?;
    if compile.config.vendor != Vendor::Nvcc || compile.config.cuda.rdc {
        return None;
    }

    let is_new = compile.config.cuda.version.is_some_and(|version| version >= CUDA_13);
    match compile.device.static_template_stubs {
        Some(false) => None,
        None if !is_new => Some(Harm::StopsOtherBuilds),
        _ => Some(Harm::StopsBuild),
    }
}

pub(super) fn check<'a>(context: &'a Context<'a>, outcome: &HostOutcome, claims: &mut Vec<Claim>) {
    for step in outcome.objects() {
        let launches =
            context.objects.get(step).into_iter().flat_map(|object| &object.device.foreign_template_launches);
        let failing: Vec<_> = launches
            .filter_map(|&(symbol, span)| {
                let definer = Definers::among(context, outcome.objects(), step, symbol)?;
                Some((symbol, span, definer, harm_of_stubs(context, definer.step)?))
            })
            .collect();
        let Some(&(symbol, span, definer, harm)) = failing.iter().rev().max_by_key(|(.., harm)| *harm) else {
            continue;
        };
        let message = format!(
            "{} launches the kernel template {}, which only {} instantiates; without -rdc=true that {} with CUDA 13",
            context.title(step),
            quoted(failing.iter().map(|(symbol, ..)| symbol.name)),
            context.title(definer.step),
            if harm == Harm::StopsOtherBuilds { "will not link" } else { "does not link" },
        );
        let mut claim = Claim::new(&RULE, harm, symbol.name, span, message)
            .rests_on(Evidence::device_definition(definer.step, definer.definition))
            .rests_on(Evidence::Flags(definer.step, Aspect::DeviceMode))
            .rests_on(Evidence::Step(step))
            .related(definer.definition.span, format!("`{}` is defined here", symbol.name))
            .related(context.command_span(step), "compiled here")
            .toolchain_says(format!("undefined reference to `void {}<…>(…)'", symbol.name));
        if harm == Harm::StopsBuild {
            let mut steps: Vec<_> =
                failing.iter().map(|(_, _, definer, _)| definer.step).chain([step]).collect();
            steps.sort_unstable();
            steps.dedup();
            claim.remedies = repair::enable_rdc(context, &Definers::new(context), &steps);
            let flags =
                steps.into_iter().map(|step| Request::AddFlags { step, words: vec![KEEP_STUBS.into()] });
            claim = claim.remedy(Remedy::safe(format!("Compile with {KEEP_STUBS}"), flags.collect()));
        }
        claims.push(claim);
    }
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn it_is_only_worth_knowing_before_cuda_13() {
        let project = Project::new(super::RULE.wrong).edit("build.sh", "/usr/local/cuda-13.0/bin/", "");
        assert_eq!(project.clone().cuda_version("12.9").check().find(super::RULE.name).severity, "info");
        assert_eq!(project.cuda_version("13.0").check().only(super::RULE.name).severity, "error");
    }
}
