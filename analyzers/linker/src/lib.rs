//! Simulates nvlink and ld.

use std::sync::Arc;

use forelink_model::{Gap, Objects, Plan, StepId};
use forelink_toolchain::Toolchain;

/// Simulates a plan's links, each at most once and only when asked. It is shared between threads.
pub struct Linker<'a> {
    pub plan: &'a Plan,
    pub objects: &'a Objects,
    pub toolchain: &'a Toolchain,
}

impl<'a> Linker<'a> {
    pub fn new(plan: &'a Plan, objects: &'a Objects, toolchain: &'a Toolchain) -> Self {
        Self { plan, objects, toolchain }
    }

    /// What keeps the prediction of a link or device link from being complete.
    pub fn gaps(&self, _step: StepId) -> Vec<Arc<Gap>> {
        Vec::new()
    }
}
