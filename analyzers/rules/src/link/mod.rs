//! The `link/` rules.

mod chain;
mod cxx_abi;
mod duplicate;
mod hidden;
mod hidden_intrinsic;
mod indirect;
mod instrumented;
mod language_not_enabled;
mod large_data;
mod layers;
mod left_out;
mod lto;
mod missing_library;
mod missing_main;
mod missing_runtime;
mod not_found;
mod order;
mod pic;
mod same_object;
mod undefined;
mod version_script;

use forelink_model::{Rule, StepId};
pub(crate) use hidden::Hiding;
pub(crate) use missing_library::library_request;

use crate::Context;
use crate::certainty::Claim;

pub const RULES: &[&Rule] = &[
    &missing_library::RULE,
    &missing_runtime::RULE,
    &order::RULE,
    &not_found::RULE,
    &indirect::RULE,
    &left_out::RULE,
    &language_not_enabled::RULE,
    &missing_main::RULE,
    &same_object::RULE,
    &hidden_intrinsic::RULE,
    &undefined::RULE,
    &duplicate::RULE,
    &pic::RULE,
    &large_data::RULE,
    &hidden::RULE,
    &instrumented::RULE,
    &lto::RULE,
    &cxx_abi::RULE,
    &layers::MISSING,
    &layers::VARIANT,
];

pub(crate) fn check_step(context: &Context, step: StepId, claims: &mut Vec<Claim>) {
    let (Some(link), Some(outcome)) = (context.plan.step(step).link(), context.linker.host(step)) else {
        return;
    };
    let site = chain::Site { context, step, link, outcome };
    not_found::check(&site, claims);
    indirect::check(&site, claims);
    chain::explain_undefined(&site, claims);
    missing_main::check_foreign_main(&site, claims);
    duplicate::check(&site, claims);
    pic::check(&site, claims);
    claims.extend(large_data::check(&site));
    hidden::check(&site, claims);
    lto::check(&site, claims);
    cxx_abi::check(&site, claims);
    layers::check(&site, claims);
}
