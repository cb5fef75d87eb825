//! What a rule may look at.

use std::sync::Arc;

use forelink_linker::Linker;
use forelink_model::{FilePath, Files, Object, Objects, Plan, SourceConfig, StepId};
use forelink_toolchain::Toolchain;

pub struct Context<'a> {
    pub plan: &'a Plan,
    pub objects: &'a Objects,
    pub linker: &'a Linker<'a>,
    pub toolchain: &'a Toolchain,
    /// For quoting and editing the text at a span.
    pub files: &'a Files,
    pub project: &'a dyn Project,
}

/// Questions that go beyond the plan. They are costly, so ask them only to explain a failure.
pub trait Project: Sync {
    /// The sources that no step of the plan compiles and that may define `name`. Each is compiled with
    /// the flags of the returned step, which is the nearest one in its language.
    fn unbuilt_sources(&self, name: &str) -> Vec<(Arc<Object>, Option<StepId>)>;

    /// What a step's source would compile to under other flags.
    fn recompile(&self, step: StepId, config: SourceConfig) -> Option<Arc<Object>>;
}

impl Context<'_> {
    /// A path as messages give it: from the folder of the step's command.
    pub fn show(&self, step: StepId, path: FilePath) -> String {
        let relative = path.relative_to(self.plan.step(step).command.folder);
        if relative.len() < path.as_str().len() { relative } else { path.to_string() }
    }
}
