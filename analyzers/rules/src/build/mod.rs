//! The `build/` rules.

mod host_flag;
mod missing_source;
mod rejected_flag;
mod syntax;

use forelink_model::{Finding, Rule, StepId};

use crate::Context;

pub const RULES: &[&Rule] = &[&host_flag::RULE, &rejected_flag::RULE, &missing_source::RULE, &syntax::RULE];

pub(crate) fn check_step(context: &Context, step: StepId, findings: &mut Vec<Finding>) {
    for fault in &context.plan.step(step).faults {
        let finding =
            host_flag::check(context, step, fault).or_else(|| rejected_flag::check(context, step, fault));
        findings.extend(
            finding.map(|it| {
                it.toolchain_says(&fault.toolchain_says).at_most(context.trust(step, [fault.word]))
            }),
        );
    }
}

/// The faults of the build files themselves.
pub fn check_plan(context: &Context) -> Vec<Finding> {
    let absent = missing_source::check_all(context);
    context.plan.faults.iter().filter_map(syntax::check).chain(absent).collect()
}
