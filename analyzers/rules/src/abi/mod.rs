//! The `abi/` rules: Fortran against C, C++ and CUDA.

mod argument_count;
mod argument_type;
mod callback;
mod compare;
mod descriptor;
mod extern_c;
mod fortran_edit;
mod hidden_length;
mod inconsistent_calls;
mod interface;
mod kernel_call;
mod layout;
mod library_symbol;
mod module_member;
mod mpi_handle;
mod name_mismatch;
mod naming_option;
mod near_miss;
mod one_sided_macro;
mod pairing;
mod promotion;
mod report;
mod result_type;
mod shapes;
mod side;
mod split_variable;
mod static_definition;
mod unplanned;
mod value_or_address;

use forelink_model::{Action, Finding, Rule, StepId};
pub use interface::bind_c_interface;
pub(crate) use near_miss::explain_undefined;
pub use unplanned::check_unplanned;

use crate::Context;

pub const RULES: &[&Rule] = &[
    &name_mismatch::RULE,
    &naming_option::RULE,
    &extern_c::RULE,
    &static_definition::RULE,
    &module_member::RULE,
    &split_variable::RULE,
    &argument_count::RULE,
    &value_or_address::RULE,
    &argument_type::RULE,
    &promotion::RULE,
    &descriptor::RULE,
    &hidden_length::RULE,
    &result_type::RULE,
    &callback::RULE,
    &layout::RULE,
    &mpi_handle::RULE,
    &kernel_call::RULE,
    &library_symbol::RULE,
    &inconsistent_calls::RULE,
];

pub(crate) fn check_step(context: &Context, step: StepId, findings: &mut Vec<Finding>) {
    let mut clashes = match &context.plan.step(step).action {
        Action::Compile(_) => return inconsistent_calls::check(context, step, findings),
        Action::Archive(_) => pairing::in_archive(context, step),
        Action::Link(_) => {
            split_variable::check(context, step, findings);
            pairing::in_link(context, step)
        }
        Action::DeviceLink(_) | Action::Launch(_) => return,
    };
    findings.extend(promotion::explain(context, &mut clashes));
    findings.extend(one_sided_macro::explain(context, &mut clashes));
    findings.extend(report::findings(clashes, context.toolchain, context.files));
}
