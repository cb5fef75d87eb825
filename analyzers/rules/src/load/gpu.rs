use forelink_model::{Aspect, GpuPlatform, Remedy, Request, Rule, Span, Vendor};
use forelink_toolchain::running::{gpu_architecture, runs_on};

use super::runs::Started;
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};
use crate::wording::listed;

pub(super) static RULE: Rule = Rule {
    name: "load/gpu-architecture",
    summary: "A job asks for a GPU that the program has no code for",
    explanation: "Machine code runs only on GPUs of its own generation, and PTX on those that are no older than it. On \
any other GPU each launch fails, and a program that does not test for errors goes on with wrong numbers.\n\nThe GPU is \
taken from `--gres`, `--gpus` and their like in the job's `#SBATCH` lines. Name its architecture with `-arch` or `-gencode`.",
    toolchain_says: &["no kernel image is available for execution on the device"],
    wrong: "--- build.sh
nvcc -arch=sm_90 fill.cu -o fill
--- job.slurm
#SBATCH --gres=gpu:a100:1
srun ./fill
--- fill.cu
__global__ void set_all() {}
int main() { set_all<<<1, 1>>>(); }
",
    right: "--- build.sh
nvcc -arch=sm_80 fill.cu -o fill
",
};

/// The one GPU model that a job's directives name, with its architecture.
fn requested_gpu(context: &Context, started: &Started) -> Option<(Span, String, u16)> {
    let file = started.command.span.file;
    let text = context.files.read(file).ok()?;
    let is_request = |line: &&str| {
        line.starts_with("#SBATCH")
            && (line.contains("--gres") || line.contains("--gpus") || line.contains(" -G"))
    };

    let lines = text.as_str().lines().filter(is_request);
    let words =
        lines.flat_map(|line| line[1..].split('#').next().unwrap_or_default().split([' ', '=', ':', ',']));
    let mut named = words.filter_map(|word| Some((word, gpu_architecture(word)?)));
    let (name, architecture) = named.next().filter(|_| named.next().is_none())?;

    let start = name.as_ptr().addr() - text.as_str().as_ptr().addr();
    Some((Span::new(file, start..start + name.len()), name.to_owned(), architecture))
}

pub(super) fn check(context: &Context, started: &Started) -> Option<Claim> {
    let (span, name, gpu) = requested_gpu(context, started)?;
    let mut unfit = Vec::new();
    for step in context.linker.host(started.link)?.objects() {
        let (compile, object) = (context.plan.step(step).compile()?, context.objects.get(step)?);
        let has_kernel =
            object.definitions.iter().any(|it| matches!(it.entity, forelink_model::Entity::Kernel(_)));
        let is_chosen = compile.device.targets.iter().any(|target| target.word.is_some());
        let is_nvcc = compile.driver.vendor == Vendor::Nvcc && compile.device.platform == GpuPlatform::Cuda;
        if has_kernel
            && is_nvcc
            && is_chosen
            && !compile.device.targets.iter().any(|target| runs_on(target, gpu))
        {
            unfit.push((step, &compile.device.targets));
        }
    }

    let &(step, targets) = unfit.first()?;
    let built = listed(targets.iter().filter_map(|target| Some(format!("sm_{}", target.architecture?))));
    let message = format!(
        "the job asks for {name}, which is sm_{gpu}, but {} is compiled for {built}",
        context.title(step)
    );
    let words = vec![format!("-gencode=arch=compute_{gpu},code=sm_{gpu}")];
    let requests = unfit.iter().map(|&(step, _)| Request::AddFlags { step, words: words.clone() }).collect();

    let claim = Claim::new(&RULE, Harm::Misbehaves, name.as_str(), span, message)
        .rests_on(Evidence::Flags(step, Aspect::Architecture))
        .related(context.command_span(step), "compiled here")
        .toolchain_says(RULE.toolchain_says[0])
        .remedy(Remedy::safe(format!("Compile for sm_{gpu} too"), requests));
    Some(started.support(claim))
}
