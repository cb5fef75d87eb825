//! The `mpi/` rules.

use forelink_model::{Finding, Rule, StepId};

use crate::Context;

pub const RULES: &[&Rule] = &[];

pub(crate) fn check_step(_context: &Context, _step: StepId, _findings: &mut Vec<Finding>) {}

/// How this plan's programs are started. A job script may start what another of the `builds` links.
pub fn check_launches(_context: &Context, _builds: &[Context]) -> Vec<Finding> {
    Vec::new()
}
