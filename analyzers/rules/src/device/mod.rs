//! The `device/` rules.

mod architecture;
mod architecture_mismatch;
mod definers;
mod duplicate;
mod extern_variable;
mod hidden_kernel;
mod hpc_object;
mod kernel_in_host_source;
mod kernel_template;
mod link_inputs;
mod lto;
mod missing_link;
mod missing_runtime;
mod platform;
mod rdc_required;
mod removed_call;
mod repair;
mod shared_library;
mod undefined;
mod uses;

use forelink_linker::{Need, Undefined};
use forelink_model::{Action, DeviceFlags, Rule, StepId};

use crate::Context;
use crate::certainty::{Claim, Evidence};

pub const RULES: &[&Rule] = &[
    &rdc_required::RULE,
    &extern_variable::RULE,
    &kernel_template::RULE,
    &hidden_kernel::RULE,
    &missing_link::RULE,
    &link_inputs::RULE,
    &missing_runtime::RULE,
    &undefined::RULE,
    &shared_library::RULE,
    &duplicate::RULE,
    &lto::RULE,
    &hpc_object::RULE,
    &architecture::RULE,
    &architecture_mismatch::RULE,
    &kernel_in_host_source::RULE,
    &removed_call::RULE,
];

pub(crate) fn check_step(context: &Context, step: StepId, claims: &mut Vec<Claim>) {
    architecture::check(context, step, claims);
    if let (Some(compile), Some(object)) = (context.plan.step(step).compile(), context.objects.get(step)) {
        kernel_in_host_source::check(context, step, compile, object, claims);
        removed_call::check(context, step, compile, object, claims);
        rdc_required::check(context, step, compile, object, claims);
    }
    if let Some(outcome) = context.linker.device(step) {
        hpc_object::check(context, step, outcome, claims);
        lto::check(context, step, outcome, claims);
        architecture_mismatch::check(context, step, outcome, claims);
        undefined::check(context, step, outcome, claims);
        duplicate::check(context, step, outcome, claims);
    }
    if let Some(outcome) = context.linker.host(step) {
        missing_link::check(context, step, outcome, claims);
        link_inputs::check(context, step, outcome, claims);
        missing_runtime::check(context, step, outcome, claims);

        extern_variable::check(context, outcome, claims);
        kernel_template::check(context, outcome, claims);
        hidden_kernel::check(context, step, outcome, claims);
    }
}

/// Whether an undefined host symbol is one of those by which objects and device links find each other.
pub(crate) fn is_about_device_link(undefined: &Undefined) -> bool {
    match undefined.need {
        Need::Registration(_) | Need::Fatbin { .. } | Need::DeviceRuntime(_) | Need::DeviceArchive { .. } => {
            true
        }
        Need::Member(..) => undefined.symbol.name.starts_with("__cudaRegisterLinkedBinary"),
        Need::Reference { .. } | Need::Main => false,
    }
}

fn device_flags<'a>(context: &Context<'a>, step: StepId) -> Option<&'a DeviceFlags> {
    match &context.plan.step(step).action {
        Action::Compile(compile) => Some(&compile.device),
        Action::DeviceLink(link) => Some(&link.device),
        Action::Link(link) => link.device.as_ref(),
        Action::Archive(_) | Action::Launch(_) => None,
    }
}

/// The word that turns relocatable device code on for a compile.
fn is_relocatable_by(context: &Context, step: StepId) -> Option<Evidence> {
    Some(Evidence::Word(step, device_flags(context, step)?.rdc_word?))
}
