use std::sync::Arc;

use forelink_model::{
    Action, Aspect, Command, Compile, Entity, FilePath, GpuPlatform, Remedy, Request, Rule, Span, StepId,
    Vendor,
};
use forelink_toolchain::cuda_architectures;
use forelink_toolchain::running::{gpu_architecture, runs_on};
use rustc_hash::FxHashMap;

use super::runs::Started;
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};
use crate::wording::listed;

pub(super) static RULE: Rule = Rule {
    name: "load/gpu-architecture",
    summary: "A job asks for a GPU that the program has no code for",
    explanation: "Machine code runs only on GPUs of its own generation, and PTX on those that are no older than it. On \
any other GPU each launch fails, and a program that does not test for errors goes on with wrong numbers.\n\nThe GPU is \
taken from `--gres`, `--gpus` and their like in the job's `#SBATCH` lines or on its `srun`. Name its architecture with `-arch` or `-gencode`.",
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

/// A GPU model, as a job names it.
#[derive(Clone)]
struct Requested {
    span: Span,
    name: String,
    architecture: u16,
}

pub(super) fn check(context: &Context, runs: &[Started]) -> Vec<Claim> {
    let (mut claims, mut of_jobs) = (Vec::new(), FxHashMap::default());
    for started in runs {
        let job = started.command.span.file;
        let of_job = of_jobs.entry(job).or_insert_with(|| requested_by_job(context, job));
        if let Some(gpu) = requested_by_launch(started.command).as_ref().or(of_job.as_ref()) {
            claims.extend(claim(context, started, gpu));
        }
    }
    claims
}

/// The models that a line's options name, as in `--gres=gpu:a100:1` or `-G a100:4`.
fn models_in(line: &str) -> impl Iterator<Item = (&str, u16)> {
    let is_request = line.contains("--gres") || line.contains("--gpus") || line.contains(" -G");
    let words = line.split([' ', '=', ':', ',']).filter(move |_| is_request);
    words.filter_map(|word| Some((word, gpu_architecture(word)?)))
}

fn requested_by_job(context: &Context, file: FilePath) -> Option<Requested> {
    let text = context.files.read(file).ok()?;
    let directives = text.as_str().lines().filter_map(|line| line.strip_prefix("#SBATCH")?.split('#').next());
    let mut models = directives.flat_map(models_in);

    let (name, architecture) = models.next()?;
    let span = Span::of_part(file, text.as_str(), name);
    models.all(|(_, other)| other == architecture).then(|| Requested {
        span,
        name: name.to_owned(),
        architecture,
    })
}

fn requested_by_launch(command: &Command) -> Option<Requested> {
    if !command.text_of(0).ends_with("srun") {
        return None;
    }
    let word = command.position(|word| models_in(word).next().is_some())?;
    let (name, architecture) = models_in(command.text_of(word)).next()?;
    let is_certain = command.words[word].doubt.is_none();
    is_certain.then(|| Requested { span: command.span_of(word), name: name.to_owned(), architecture })
}

/// The compile, where it makes kernels for chosen architectures that this GPU cannot run.
fn unfit<'a>(context: &'a Context, step: StepId, gpu: u16) -> Option<&'a Compile> {
    let (compile, object) = (context.plan.step(step).compile()?, context.objects.get(step)?);
    let has_kernel = object.definitions.iter().any(|it| matches!(it.entity, Entity::Kernel(_)));
    let is_nvcc = compile.driver.vendor == Vendor::Nvcc && compile.device.platform == GpuPlatform::Cuda;
    let targets = &compile.device.targets;
    let is_chosen = targets.iter().any(|target| target.word.is_some());
    (has_kernel && is_nvcc && is_chosen && !targets.iter().any(|target| runs_on(target, gpu)))
        .then_some(compile)
}

fn claim(context: &Context, started: &Started, requested: &Requested) -> Option<Claim> {
    let (name, gpu) = (requested.name.as_str(), requested.architecture);
    let objects = context.linker.host(started.link)?.objects();
    let unfit: Vec<_> = objects.filter_map(|step| Some((step, unfit(context, step, gpu)?))).collect();
    let &(step, compile) = unfit.first()?;

    let mut built: Vec<_> = compile.device.targets.iter().filter_map(|target| target.architecture).collect();
    built.dedup();
    let message = format!(
        "the job asks for {name}, which is sm_{gpu}, but {} is compiled for {}",
        context.title(step),
        listed(built.iter().map(|number| format!("sm_{number}")))
    );
    let claim = Claim::new(&RULE, Harm::Misbehaves, name, requested.span, message)
        .rests_on(Evidence::Flags(step, Aspect::Architecture))
        .related(context.command_span(step), "compiled here")
        .toolchain_says(RULE.toolchain_says[0]);

    if let Some(toolkit) = compile.driver.cuda.filter(|&toolkit| !cuda_architectures(toolkit).contains(&gpu))
    {
        let note = format!(
            "CUDA {toolkit} cannot compile for sm_{gpu}: ask for another GPU, or build with another toolkit"
        );
        return Some(started.support(claim.note(note)));
    }

    // A device link keeps only the architectures that it is given itself.
    let mut steps: Vec<_> = unfit.iter().map(|&(step, _)| step).collect();
    if unfit.iter().any(|(_, compile)| compile.device.rdc_word.is_some()) {
        steps.extend(device_links(context, started.link));
    }
    steps.dedup_by(|first, second| {
        Arc::ptr_eq(&context.plan.step(*first).command, &context.plan.step(*second).command)
    });
    let words = vec![format!("-gencode=arch=compute_{gpu},code=sm_{gpu}")];
    let requests = steps.into_iter().map(|step| Request::AddFlags { step, words: words.clone() }).collect();
    Some(started.support(claim.remedy(Remedy::safe(format!("Compile for sm_{gpu} too"), requests))))
}

/// The device links whose objects a program takes, and its own link where nvcc makes one in it.
fn device_links(context: &Context, link: StepId) -> Vec<StepId> {
    let step = context.plan.step(link);
    let makers = step.inputs().iter().filter_map(|input| input.made_by);
    let mut links: Vec<_> =
        makers.filter(|&maker| matches!(context.plan.step(maker).action, Action::DeviceLink(_))).collect();
    if links.is_empty() && step.driver().is_some_and(|driver| driver.vendor == Vendor::Nvcc) {
        links.push(link);
    }
    links
}
