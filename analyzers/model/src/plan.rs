//! A predicted build.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Content, FilePath, Gap, Language, Name, Span, Step, StepId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BuildSystem {
    Make,
    Cmake,
    Shell,
    CompileCommands,
}

/// Every front end makes the same plan, and no rule knows which one did.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Each step stands after those that make its inputs, and equal steps stand once.
    pub steps: Vec<Step>,
    pub gaps: Vec<Arc<Gap>>,
    /// Files that the build writes before it compiles: configured headers, copied sources.
    pub generated: BTreeMap<FilePath, Generated>,
    pub faults: Vec<BuildFault>,
    /// The build files that are part of this build, and so are no builds of their own.
    pub covers: Vec<FilePath>,
    /// The build looks for MPI itself, so it does not count on being given a wrapper as its compiler.
    pub finds_mpi: bool,
}

#[derive(Clone, Debug)]
pub struct Generated {
    pub content: Content,
    /// The command that writes it.
    pub span: Span,
}

/// Something wrong with a build file itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BuildFault {
    /// The build tool stops here, as make does at spaces in place of a recipe's tab.
    Syntax { span: Span, message: String, toolchain_says: String, repair: Option<crate::Patch> },
    /// A listed source is silently left out, because its language is not enabled.
    LanguageNotEnabled { source: FilePath, span: Span, language: Language, target: Name },
}

impl Plan {
    pub fn step(&self, id: StepId) -> &Step {
        &self.steps[id.0 as usize]
    }

    pub fn ids(&self) -> impl Iterator<Item = StepId> + use<> {
        (0..self.steps.len() as u32).map(StepId)
    }

    pub fn push(&mut self, step: Step) -> StepId {
        self.steps.push(step);
        StepId(self.steps.len() as u32 - 1)
    }
}
