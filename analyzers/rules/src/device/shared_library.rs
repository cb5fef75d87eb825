use forelink_linker::Found;
use forelink_model::{Rule, StepId};

use crate::Context;

pub(super) static RULE: Rule = Rule {
    name: "device/in-shared-library",
    summary: "Device code calls a function that lives in a shared library",
    explanation: "nvlink reads objects and static archives, and never a shared library. A shared library may \
hold kernels and launch them, but no device call enters or leaves it. Build the device code as a static archive, or \
define the function `inline` in a header. Both change the design, so there is no automatic fix.",
    toolchain_says: &["nvlink error   : Undefined reference to '…' in '…'"],
    wrong: "--- build.sh
nvcc -rdc=true -Xcompiler -fPIC -shared noise.cu -o libnoise.so
nvcc -rdc=true terrain.cu -L. -lnoise -o terrain
--- noise.cu
__device__ float noise(unsigned cell) { return cell / 7.0f; }
--- terrain.cu
__device__ float noise(unsigned cell);
__global__ void raise_hills(float *height) { height[0] = noise(1); }
int main() { raise_hills<<<1, 1>>>(nullptr); }
",
    right: "--- build.sh
nvcc -rdc=true -lib noise.cu -o libnoise.a
nvcc -rdc=true terrain.cu -L. -lnoise -o terrain
",
};

/// The shared library with `object` in it that a device link names, or that the link which it serves names.
pub(super) fn holding(context: &Context, link: StepId, object: StepId) -> Option<StepId> {
    let linker = context.linker;
    let holders = linker.links_of(object);
    let served = linker.links_of(link).into_iter().filter(|_| linker.host(link).is_none());
    let links: Vec<_> = [link].into_iter().chain(served).collect();
    if links.iter().any(|link| holders.contains(link)) {
        return None;
    }
    links.into_iter().flat_map(|link| linker.inputs(link)).find_map(|found| match found {
        Found::Shared(library) if holders.contains(library) => Some(*library),
        _ => None,
    })
}

pub(super) fn reason(context: &Context, library: StepId) -> String {
    format!(
        "which is in the shared library {}, and nvlink reads only objects and static archives",
        context.title(library)
    )
}
