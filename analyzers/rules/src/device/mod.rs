//! The `device/` rules.

use forelink_model::{Finding, Rule, StepId};

use crate::Context;

pub const RULES: &[&Rule] = &[];

pub(crate) fn check_step(_context: &Context, _step: StepId, _findings: &mut Vec<Finding>) {}
