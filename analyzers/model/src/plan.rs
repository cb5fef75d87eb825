//! A predicted build.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::{
    Content, FilePath, FolderChanges, Gap, Language, Name, Obstacle, Order, Span, Step, StepId, UnseenFlags,
};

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
    /// The variables that the build files or their tools read or declare, in any branch.
    /// It is filled only where the user gave a `-D`.
    pub read_variables: BTreeSet<Name>,
    pub options: Vec<BuildOption>,
    /// The packages and compilers that were taken for present without being seen: `HDF5`, `pgfortran`.
    pub taken_on_trust: BTreeSet<Name>,
    pub runs: Vec<crate::Run>,
    /// Where the build puts a shared library or a symbolic link.
    pub placed: BTreeSet<FilePath>,
    pub order: Order,
    pub obstacles: Vec<Obstacle>,
    pub folders: FolderChanges,
    pub unseen_flags: UnseenFlags,
    /// How many of the first steps are run unasked. `None` where all are.
    pub default_steps: Option<usize>,
    /// Its build file is one of several that may each be meant for another machine.
    pub is_alternative: bool,
}

/// A setting that would open a branch which this configuration does not take: `-D USE_CUDA=ON`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BuildOption {
    pub name: Name,
    pub value: Name,
    /// The condition that tests it.
    pub span: Span,
    /// The sources, objects and subdirectories that the branch names. Make's `gpu.o` stands for `gpu.cu`.
    pub sources: Vec<FilePath>,
    /// The languages of those sources, and those whose compiler the branch names or enables.
    pub languages: Vec<Language>,
}

#[derive(Clone, Debug)]
pub struct Generated {
    pub content: Content,
    /// The command that writes it.
    pub span: Span,
    /// For text that is made from a template, where each of its parts comes from, in order.
    pub parts: Arc<[GeneratedPart]>,
}

#[derive(Clone, Copy, Debug)]
pub struct GeneratedPart {
    pub start: u32,
    pub origin: Span,
    /// It is the very text of its origin, and not what a directive there gives.
    pub is_verbatim: bool,
}

impl Generated {
    /// The place in the user's files that stands for a span of this text.
    pub fn origin_of(&self, span: Span) -> Span {
        let before = &self.parts[..self.parts.partition_point(|part| part.start <= span.start)];
        let Some(&GeneratedPart { start, origin, is_verbatim }) = before.last() else { return self.span };
        let moved = |offset: u32| origin.end.min(origin.start + (offset - start));
        if is_verbatim { Span { start: moved(span.start), end: moved(span.end), ..origin } } else { origin }
    }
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

    /// Whether whoever builds the project in the usual way runs this step.
    pub fn is_main(&self, id: StepId) -> bool {
        !self.is_alternative && self.default_steps.is_none_or(|count| (id.0 as usize) < count)
    }

    pub fn ids(&self) -> impl Iterator<Item = StepId> + use<> {
        (0..self.steps.len() as u32).map(StepId)
    }

    pub fn push(&mut self, step: Step) -> StepId {
        self.steps.push(step);
        StepId(self.steps.len() as u32 - 1)
    }
}
