//! The `abi/` rules: Fortran against C, C++ and CUDA.

mod argument_count;
mod argument_type;
mod callback;
mod descriptor;
mod extern_c;
mod fortran_call;
mod hidden_length;
mod inconsistent_calls;
mod integer_width;
mod kernel_call;
mod layout;
mod library_symbol;
mod module_member;
mod mpi_handle;
mod name_mismatch;
mod naming_option;
mod promotion;
mod result_type;
mod shared;
mod split_variable;
mod static_definition;
mod value_or_address;

use forelink_model::{Action, Rule, StepId};
pub use shared::carry::make_arguments_fit;
pub use shared::fortran_edit::{Declared, Repair as FortranRepair, cased_like};
pub use shared::kinds::c_kind;
pub(crate) use shared::near_miss::explain_undefined;
pub use shared::unplanned::check_unplanned;

use shared::{one_sided_macro, pairing, report};

use crate::Context;
use crate::certainty::Claim;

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
    &fortran_call::RULE,
    &integer_width::RULE,
];

/// Each call is judged once, however many links it is in.
pub fn check_plan(context: &Context) -> Vec<forelink_model::Finding> {
    crate::certainty::judge(context, fortran_call::check(context))
}

pub(crate) fn check_step(context: &Context, step: StepId, claims: &mut Vec<Claim>) {
    let mut clashes = match &context.plan.step(step).action {
        Action::Compile(_) => return inconsistent_calls::check(context, step, claims),
        Action::Archive(_) => pairing::in_archive(context, step),
        Action::Link(_) => {
            split_variable::check(context, step, claims);
            integer_width::check(context, step, claims);
            pairing::in_link(context, step)
        }
        Action::DeviceLink(_) | Action::Launch(_) => return,
    };
    claims.extend(promotion::explain(context, &mut clashes));
    claims.extend(one_sided_macro::explain(context, &mut clashes));
    claims.extend(report::claims(clashes, report::Scene::of(context)));
}
