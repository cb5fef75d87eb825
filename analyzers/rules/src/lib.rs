//! Explains failed predictions as findings.

pub mod abi;
pub mod build;
mod certainty;
pub mod compile;
mod context;
pub mod device;
pub mod link;
pub mod load;
pub mod mpi;
mod wording;

pub use context::{Context, Inactive, Project};
use forelink_model::{Finding, Rule, StepId};

/// Every rule, in the manual's order.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    [device::RULES, link::RULES, abi::RULES, mpi::RULES, load::RULES, compile::RULES, build::RULES]
        .into_iter()
        .flatten()
        .copied()
}

/// The findings of one step. While there are none, they may depend only on the plan and on the objects
/// that reach this step, because the engine keeps a clean verdict until one of those changes.
pub fn check_step(context: &Context, step: StepId) -> Vec<Finding> {
    let mut claims = Vec::new();
    for check in [
        build::check_step,
        compile::check_step,
        device::check_step,
        link::check_step,
        abi::check_step,
        mpi::check_step,
    ] {
        check(context, step, &mut claims);
    }

    for claim in &mut claims {
        claim.step.get_or_insert(step);
    }
    certainty::judge(context, claims)
}
