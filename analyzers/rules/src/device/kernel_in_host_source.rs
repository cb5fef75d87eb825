use forelink_model::{Aspect, Compile, Language, Object, Remedy, Request, Rule, SourceFault, StepId, Vendor};

use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};

pub(super) static RULE: Rule = Rule {
    name: "device/kernel-in-host-source",
    summary: "Kernel code is given to a compiler that does not know CUDA",
    explanation: "Only a file that is compiled as CUDA may hold `<<<…>>>` or use `threadIdx`, whether itself or in \
a header. nvcc decides by the suffix, and hands a `.c` or `.cpp` file to the host compiler unless it is given `-x cu`. \
CMake does the same unless the source has the property `LANGUAGE CUDA`. Renaming the file to `.cu` works for both.",
    toolchain_says: &[
        "'threadIdx' was not declared in this scope",
        "expected primary-expression before '<' token",
    ],
    wrong: "--- build.sh
nvcc paint.cpp -o paint
--- paint.cpp
#include <cuda_runtime.h>
__global__ void fill(float *x) { x[threadIdx.x] = 1; }
int main() { fill<<<1, 1>>>(nullptr); }
",
    right: "--- build.sh
nvcc -x cu paint.cpp -o paint
",
};

pub(super) fn check(
    context: &Context,
    step: StepId,
    compile: &Compile,
    object: &Object,
    claims: &mut Vec<Claim>,
) {
    let first = object.faults.iter().find_map(|fault| match fault {
        SourceFault::KernelSyntax { construct, span, premise } => Some((*construct, *span, *premise)),
        _ => None,
    });
    // The HPC compilers and unknown ones may take CUDA in any file.
    if matches!(compile.config.vendor, Vendor::NvHpc | Vendor::Unknown) {
        return;
    }
    let Some((construct, span, premise)) = first else { return };

    let (source, is_nvcc) = (context.title(step), compile.driver.vendor == Vendor::Nvcc);
    let why = match is_nvcc {
        true => format!("without -x cu nvcc hands {source} to the host compiler"),
        false => format!("{source} is compiled by {}", compile.driver.name),
    };
    let says = match construct.as_str() {
        "<<<" => "expected primary-expression before '<' token".to_owned(),
        "__global__" | "__device__" => format!("'{construct}' does not name a type"),
        _ => format!("'{construct}' was not declared in this scope"),
    };
    let is_hip = !is_nvcc && object.library_headers.iter().any(|(header, _)| header.contains("hip_runtime"));
    let (language, title) = if is_hip { (Language::Hip, "HIP") } else { (Language::Cuda, "CUDA") };
    let requests = vec![Request::CompileAs { step, language }];
    let claim = Claim::new(
        &RULE,
        Harm::StopsBuild,
        source.as_str(),
        span,
        format!("`{construct}` is {title}, but {why}"),
    )
    .rests_on(Evidence::in_source(step, premise))
    .rests_on(Evidence::Flags(step, Aspect::Dialect))
    .related(context.command_span(step), "compiled here")
    .toolchain_says(says)
    .remedy(Remedy { safe: is_nvcc, ..Remedy::safe(format!("Compile {source} as {title}"), requests) });
    claims.push(claim);
}
