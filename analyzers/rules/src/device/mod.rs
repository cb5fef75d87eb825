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
mod mangle;
mod missing_link;
mod missing_runtime;
mod rdc_required;
mod removed_call;
mod repair;
mod shared_library;
mod undefined;
mod uses;

use forelink_linker::{Need, Undefined};
use forelink_model::{Action, DeviceFlags, Finding, Rule, StepId};

use crate::Context;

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

pub(crate) fn check_step(context: &Context, step: StepId, findings: &mut Vec<Finding>) {
    architecture::check(context, step, findings);
    if let (Some(compile), Some(object)) = (context.plan.step(step).compile(), context.objects.get(step)) {
        kernel_in_host_source::check(context, step, compile, object, findings);
        removed_call::check(context, step, compile, object, findings);
        rdc_required::check(context, step, compile, object, findings);
    }
    if let Some(outcome) = context.linker.device(step) {
        hpc_object::check(context, step, outcome, findings);
        lto::check(context, step, outcome, findings);
        architecture_mismatch::check(context, step, outcome, findings);
        undefined::check(context, step, outcome, findings);
        duplicate::check(context, step, outcome, findings);
    }
    if let Some(outcome) = context.linker.host(step) {
        missing_link::check(context, step, outcome, findings);
        link_inputs::check(context, step, outcome, findings);
        missing_runtime::check(context, step, outcome, findings);

        extern_variable::check(context, outcome, findings);
        kernel_template::check(context, outcome, findings);
        hidden_kernel::check(context, step, outcome, findings);
    }
}

/// Whether an undefined host symbol is one of those by which objects and device links find each other.
pub(crate) fn is_about_device_link(undefined: &Undefined) -> bool {
    match undefined.need {
        Need::Registration(_) | Need::Fatbin { .. } | Need::DeviceRuntime(_) => true,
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

/// Whether a word of the step may stand for any flags.
fn has_unknown_words(context: &Context, step: StepId) -> bool {
    context.plan.step(step).command.words.iter().any(forelink_model::Word::is_unknown)
}
