//! The `build/` rules.

mod host_flag;
mod missing_source;
mod not_installed;
mod obstacle;
mod rejected_flag;
mod syntax;

use forelink_model::{Finding, Rule, StepId};

use crate::Context;
use crate::certainty::{self, Claim, Evidence};

pub const RULES: &[&Rule] = &[
    &host_flag::RULE,
    &rejected_flag::RULE,
    &missing_source::RULE,
    &syntax::RULE,
    &obstacle::NO_RULE,
    &obstacle::NO_FOLDER,
    &obstacle::BLANK,
    &obstacle::LINE_ENDS,
    &obstacle::IGNORED_LANGUAGE,
    &not_installed::RULE,
];

pub(crate) fn check_step(context: &Context, step: StepId, claims: &mut Vec<Claim>) {
    not_installed::check(context, step, claims);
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
    claims.extend(context.plan.obstacles.iter().filter_map(|it| obstacle::check(context, it)));
    claims.extend(missing_source::check_all(context));
    certainty::judge(context, claims)
}
