//! What differs between CUDA and HIP in the words of a finding.

use forelink_model::names::mangled;
use forelink_model::{GpuPlatform, StepId, Symbol, Vendor};

use super::device_flags;
use crate::Context;

pub(super) fn platform_of(context: &Context, step: StepId) -> GpuPlatform {
    device_flags(context, step).map_or(GpuPlatform::Cuda, |flags| flags.platform)
}

pub(super) fn is_hip(context: &Context, step: StepId) -> bool {
    platform_of(context, step) == GpuPlatform::Hip
}

/// The flag that makes a compile's device code relocatable.
pub(super) fn rdc_flag(context: &Context, step: StepId) -> &'static str {
    let is_clang = context.plan.step(step).compile().is_some_and(|it| it.config.vendor == Vendor::Llvm);
    if is_clang { "-fgpu-rdc" } else { "-rdc=true" }
}

/// What the device linker prints for a symbol that the object of `user` lacks.
pub(super) fn says_undefined(context: &Context, symbol: Symbol, user: StepId) -> String {
    match platform_of(context, user) {
        GpuPlatform::Hip => format!("lld: error: undefined hidden symbol: {symbol}"),
        GpuPlatform::Cuda => {
            format!(
                "nvlink error   : Undefined reference to '{}' in '{}'",
                mangled(symbol),
                context.output_name(user)
            )
        }
    }
}
