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

/// Explains those of a link's undefined references that narrowly miss a definition, and removes them from
/// `undefined`. Each comes with the compile step of its object.
pub fn explain_undefined(
    _context: &Context,
    _link: StepId,
    _undefined: &mut Vec<(StepId, &forelink_model::Reference)>,
) -> Vec<Finding> {
    Vec::new()
}

/// The `bind(C)` interface block for a C function, in free form, where its types are interoperable.
pub fn bind_c_interface(_definition: &forelink_model::Definition) -> Option<String> {
    None
}
