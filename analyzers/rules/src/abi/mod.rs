//! The `abi/` rules.

use forelink_model::{Finding, Rule, StepId};

use crate::Context;

pub const RULES: &[&Rule] = &[];

pub(crate) fn check_step(_context: &Context, _step: StepId, _findings: &mut Vec<Finding>) {}

/// Checks sources that no usable build compiles, where a name has one clear counterpart among them.
pub fn check_unplanned(
    _objects: &[std::sync::Arc<forelink_model::Object>],
    _toolchain: &forelink_toolchain::Toolchain,
    _files: &forelink_model::Files,
) -> Vec<Finding> {
    Vec::new()
}
