use forelink_linker::HostOutcome;
use forelink_model::{Aspect, Certainty, Entity, Remedy, Request, Rule, StepId, Vendor};

use super::kernel_template::CUDA_13;
use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};
use crate::wording::{grouped, quoted};

pub(super) static RULE: Rule = Rule {
    name: "device/hidden-kernel",
    summary: "A kernel is launched from outside its shared library, which CUDA 13 hides it from",
    explanation: "From CUDA 13, kernels and device variables have hidden visibility, so a shared library does not \
export them. Launch the kernel from a host function of the library, or compile both sides with \
`--device-entity-has-hidden-visibility=false`. Relocatable device code does not help.",
    toolchain_says: &["undefined reference to `…'", "hidden symbol `…' isn't defined"],
    wrong: "--- build.sh
NVCC=/usr/local/cuda-13.0/bin/nvcc
$NVCC -shared -Xcompiler -fPIC fill.cu -o libfill.so
$NVCC main.cu -L. -lfill -o paint
--- fill.cu
__global__ void prime(float *x) { x[0] = 1; }
--- main.cu
__global__ void prime(float *x);
int main() { prime<<<1, 1>>>(nullptr); }
",
    right: "--- build.sh
NVCC=\"/usr/local/cuda-13.0/bin/nvcc --device-entity-has-hidden-visibility=false\"
$NVCC -shared -Xcompiler -fPIC fill.cu -o libfill.so
$NVCC main.cu -L. -lfill -o paint
",
};

const KEEP_VISIBLE: &str = "--device-entity-has-hidden-visibility=false";

const OWN_VISIBILITY: Caveat = Caveat::unmodelled("an attribute of the kernel may export it");

fn hides_kernels(context: &Context, step: StepId) -> bool {
    context.plan.step(step).compile().is_some_and(|compile| {
        let is_new = compile.config.cuda.version.is_some_and(|version| version >= CUDA_13);
        compile.config.vendor == Vendor::Nvcc && compile.device.hidden_device_entities.unwrap_or(is_new)
    })
}

pub(super) fn check(context: &Context, link: StepId, outcome: &HostOutcome, claims: &mut Vec<Claim>) {
    if outcome.shared_libraries().next().is_none() {
        return;
    }

    let objects = outcome.objects().filter_map(|step| Some((step, context.objects.get(step)?)));
    let references =
        objects.flat_map(|(step, object)| object.references.iter().map(move |reference| (step, reference)));
    let launches = references
        .filter(|(_, it)| matches!(it.entity, Entity::Kernel(_)) && it.certainty == Certainty::Certain);
    let hidden = launches.filter_map(|(step, reference)| {
        let supply = outcome.supply(context.linker, reference.symbol)?;
        let (definer, definition) = supply.supplier.definition(context.objects)?;
        let input = supply.input.filter(|&input| {
            matches!(context.linker.inputs(link)[input], forelink_linker::Found::Shared(_))
        })?;
        (hides_kernels(context, step) || hides_kernels(context, definer)).then_some((
            input,
            [step, definer],
            reference,
            definition,
        ))
    });

    for (input, group) in grouped(hidden, |(input, ..)| *input) {
        let (_, [step, definer], reference, definition) = group[0];
        let message = format!(
            "{} launches {} from {}, but CUDA 13 hides the kernels of a shared library",
            context.title(step),
            quoted(group.iter().map(|(_, _, it, _)| it.written)),
            context.input_title(link, input)
        );
        let steps = grouped(group.iter().flat_map(|(_, steps, ..)| *steps), |step| *step).into_iter();
        let flags = steps.map(|(step, _)| Request::AddFlags { step, words: vec![KEEP_VISIBLE.into()] });
        // A visibility attribute on the kernel overrides the default, and the definition does not record one.
        let text = context.files.read(definition.span.file);
        let may_be_exported = text.is_ok_and(|text| {
            let line =
                text.as_str().get(text.line_around(definition.span.start as usize)).unwrap_or_default();
            !line.trim_start().trim_start_matches("extern \"C\" ").starts_with("__global__ void")
        });
        let mut claim = Claim::new(&RULE, Harm::StopsBuild, reference.symbol.name, reference.span, message)
            .rests_on(Evidence::reference(step, reference))
            .rests_on(Evidence::definition(definer, definition))
            .rests_on(Evidence::Flags(definer, Aspect::DeviceMode))
            .related(definition.span, format!("`{}` is defined here", definition.written))
            .related(context.command_span(link), "linked here")
            .toolchain_says(format!("undefined reference to `{}'", reference.symbol))
            .remedy(Remedy::safe(format!("Compile both sides with {KEEP_VISIBLE}"), flags.collect()));
        if may_be_exported {
            claim = claim.rests_on(Evidence::Unless(&OWN_VISIBILITY));
        }
        claims.push(claim);
    }
}
