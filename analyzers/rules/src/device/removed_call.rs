use forelink_model::{Compile, DeviceNeed, MacroFlag, Object, Rule, StepId, Version};

use super::uses::Route;
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};

pub(super) static RULE: Rule = Rule {
    name: "device/removed-call",
    summary: "Device code calls `cudaDeviceSynchronize`, which CUDA 12 removed there",
    explanation: "Up to CUDA 11 a kernel could wait for the kernels that it had launched. From CUDA 12 the call is \
an error in device code, with or without relocatable device code. Move the work that follows it into a kernel of its \
own, and launch that into `cudaStreamTailLaunch`: it starts once the parent and its children have finished.",
    toolchain_says: &[
        "calling a __host__ function(\"cudaDeviceSynchronize\") from a __global__ function(\"…\") is not allowed",
    ],
    wrong: "--- forelink.toml
[toolchain]
cuda-version = \"12.9\"
--- Makefile
tree: tree.cu
\tnvcc -rdc=true tree.cu -o tree
--- tree.cu
__global__ void grow(int *cells) { cells[0] = 1; }
__global__ void root(int *cells) {
    grow<<<1, 1>>>(cells);
    cudaDeviceSynchronize();
    cells[1] = cells[0];
}
int main() { root<<<1, 1>>>(nullptr); }
",
    right: "--- tree.cu
__global__ void grow(int *cells) { cells[0] = 1; }
__global__ void finish(int *cells) { cells[1] = cells[0]; }
__global__ void root(int *cells) {
    grow<<<1, 1>>>(cells);
    finish<<<1, 1, 0, cudaStreamTailLaunch>>>(cells);
}
int main() { root<<<1, 1>>>(nullptr); }
",
};

const REMOVED_IN: Version = Version::new(12, 0);

pub(super) fn is_removed(compile: &Compile, need: &DeviceNeed) -> bool {
    let keeps_old_runtime =
        |flag: &MacroFlag| matches!(flag, MacroFlag::Define(it) if it.starts_with("CUDA_FORCE_CDP1"));
    need.symbol.name == "cudaDeviceSynchronize"
        && compile.config.language == forelink_model::Language::Cuda
        && compile.config.cuda.version.is_some_and(|version| version >= REMOVED_IN)
        && !compile.config.macros.iter().any(keeps_old_runtime)
}

pub(super) fn check(
    context: &Context,
    step: StepId,
    compile: &Compile,
    object: &Object,
    claims: &mut Vec<Claim>,
) {
    let is_certain = |need: &&DeviceNeed| need.live == Some(forelink_model::Certainty::Certain);
    for need in object.device.needs.iter().filter(is_certain).filter(|need| is_removed(compile, need)) {
        let route = Route::new(context, &[], need);
        let message = format!(
            "{} on the GPU, which CUDA no longer allows from version 12",
            route.sentence("`cudaDeviceSynchronize`")
        );
        let claim = Claim::new(&RULE, Harm::StopsBuild, need.symbol.name, need.span, message)
            .rests_on(Evidence::device_need(step, need, forelink_model::Certainty::Certain)).rests_on(Evidence::Lacks(step, &["-DCUDA_FORCE_CDP1"])).related(context.command_span(step), "compiled here")
            .toolchain_says("calling a __host__ function(\"cudaDeviceSynchronize\") from a __global__ function is not allowed")
            .note("launch the work that follows as a kernel of its own, into cudaStreamTailLaunch");
        claims.push(route.shown_in(claim));
    }
}
