//! What all the runs of make in one build share, and what they note for writing fixes.

use forelink_model::{FilePath, Name, Span, StepId};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::invocation::Invocation;
use crate::BuildSystem;
use crate::traced::Traced;

#[derive(Default)]
pub(crate) struct Notes {
    /// The files that were read as makefiles.
    pub files: IndexSet<FilePath, FxBuildHasher>,
    /// Each assignment that took effect, by the place of its value.
    pub assignments: IndexMap<Span, Assigned, FxBuildHasher>,
    /// One for each recipe that was evaluated. [`Author::Make`](crate::notes::Author::Make) holds the index.
    pub rules: Vec<RuleNote>,
    /// The build system that writes the makefile of each of these folders.
    pub generators: FxHashMap<FilePath, BuildSystem>,
    /// The makefiles that were written from templates.
    pub(super) traced_files: FxHashMap<FilePath, Traced>,
    pub(super) session: Session,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Assigned {
    pub variable: Name,
    /// It is a line of its own, in no conditional, template or rule.
    pub is_top_level: bool,
}

/// The rule by which a target was made.
#[derive(Clone, Debug)]
pub(crate) struct RuleNote {
    pub target: Name,
    /// From its first line to the end of its recipe. For a built-in rule, a line that names the target.
    pub place: Span,
    /// Where a rule that names the target lists its prerequisites.
    pub prerequisites: Option<Span>,
    pub needs: Vec<Name>,
    /// For each of those, the variable by which the rule names it.
    pub needed_through: Vec<Option<Name>>,
    /// The variables through which those are listed.
    pub variables: IndexSet<Name, FxBuildHasher>,
    /// It is a pattern, so its recipe serves other targets too.
    pub is_shared: bool,
    /// It is a pattern for the targets of one list only.
    pub is_static: bool,
    pub is_builtin: bool,
}

/// A moment of the build. The files on disk date from moment 0.
pub(super) type Moment = u64;

#[derive(Default)]
pub(super) struct Session {
    pub work: usize,
    pub sketch_work: usize,
    pub depth: usize,
    pub now: Moment,
    /// When the current goal made each target.
    pub made: FxHashMap<FilePath, Moment>,
    /// Every target that some goal has reached.
    pub reached: FxHashSet<FilePath>,
    /// The first step that wrote each file.
    pub first_makers: FxHashMap<FilePath, StepId>,
    /// The files that different steps write.
    pub reused: FxHashSet<FilePath>,
    /// The current goal has written such a file, so what other goals linked tells nothing about it.
    pub goal_reuses: bool,
    /// The makes whose recipes are running, outermost first.
    pub callers: Vec<Invocation>,
    /// The first run of each makefile, whose other goals are checked at the end.
    pub first_runs: IndexMap<(FilePath, Vec<Name>), Invocation, FxBuildHasher>,
}
