//! What a front end meets that may stop the build before any compiler can.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Doubt, FilePath, Gap, Name, Patch, Span, StepId, Version};

/// Unlike a [`BuildFault`](crate::BuildFault) it is only evidence, which a rule weighs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub kind: ObstacleKind,
    pub span: Span,
    /// Why the real build may not meet it.
    pub doubts: Vec<Doubt>,
    /// It lies in the way of what is built unasked.
    pub is_in_default_goal: bool,
    /// Alternatives, best first.
    pub repairs: Vec<Patch>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ObstacleKind {
    /// A file that another needs is absent, and nothing makes it.
    NoRule { file: FilePath, written: Name, needed_by: Option<Name>, cause: Absence },
    /// A step writes into a folder that does not exist: its output or, if it has any, its Fortran modules.
    NoFolder { folder: FilePath, step: StepId, is_for_modules: bool },
    /// The blank at the end of a variable's value parts a path into two words.
    BlankInPath { variable: Name, parted: String },
    /// A script's lines end in CRLF.
    CarriageReturns,
    /// A target is linked both with and without a keyword such as `PRIVATE`.
    MixedLinkForms { target: Name, earlier: Span, is_earlier_with_keyword: bool },
    /// A source is given a language, and its compile lacks the `-x` that says so.
    IgnoredLanguage { source: FilePath, language: &'static str },
    /// This machine lacks a package without which the build tool stops.
    AbsentPackage { name: Name },
    /// This machine's build tool is older than the project asks for.
    OldTool { tool: Name, needed: Version, installed: Version },
}

/// What lies where an absent file was expected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Absence {
    /// A file whose name differs only in letter case or by a typing slip.
    Misspelt { meant: FilePath },
    /// The file, or its source, stands in another folder of the project.
    Moved { to: FilePath },
    /// Its source is there, and no rule compiles that kind of source.
    NoRuleForSource { source: FilePath },
    /// Other sources stand beside it.
    AmongSources,
    /// Nothing, or a template: something else may be meant to fetch or generate it.
    Unexplained,
}

/// What a build does to folders, as far as that decides where a compiler finds a file.
#[derive(Clone, Debug, Default)]
pub struct FolderChanges {
    /// The folders that it makes, each with the number of steps before that.
    pub made: BTreeMap<FilePath, usize>,
    /// The folders in which a command that was not evaluated may have written.
    pub obscured: BTreeMap<FilePath, Obscured>,
}

#[derive(Clone, Debug)]
pub struct Obscured {
    pub gap: Arc<Gap>,
    /// The first step that runs after the command.
    pub from: StepId,
}

impl FolderChanges {
    /// Why `path` may exist by the time that `step` runs.
    pub fn may_have_written(&self, path: FilePath, step: StepId) -> Option<&Arc<Gap>> {
        let mut found = path.ancestors().filter_map(|above| self.obscured.get(&above));
        found.find(|obscured| obscured.from <= step).map(|obscured| &obscured.gap)
    }
}
