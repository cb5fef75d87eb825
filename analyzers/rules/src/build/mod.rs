//! The `build/` rules.

mod host_flag;
mod missing_source;
mod rejected_flag;
mod syntax;

use forelink_model::{Finding, Rule, StepId};

use crate::Context;
use crate::certainty::{self, Claim, Evidence};

pub const RULES: &[&Rule] = &[&host_flag::RULE, &rejected_flag::RULE, &missing_source::RULE, &syntax::RULE];

pub(crate) fn check_step(context: &Context, step: StepId, claims: &mut Vec<Claim>) {
    for fault in &context.plan.step(step).faults {
        if let Some(claim) =
            host_flag::check(context, step, fault).or_else(|| rejected_flag::check(context, step, fault))
        {
            claims
                .push(claim.toolchain_says(&fault.toolchain_says).rests_on(Evidence::Word(step, fault.word)));
        }
    }
}

/// The faults of the build files themselves.
pub fn check_plan(context: &Context) -> Vec<Finding> {
    let mut claims: Vec<_> = context.plan.faults.iter().filter_map(syntax::check).collect();
    claims.extend(missing_source::check_all(context));
    certainty::judge(context, claims)
}
