//! Turns the commands that the front ends predict into a plan, and follows what they write.

mod arguments;
mod libtool;
mod obstacles;
mod order;
mod preprocessed;
mod repeats;
mod settings;
mod steps;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::Arc;

pub(crate) use arguments::{is_transparent_launcher, launcher_words, program_name};
use forelink_model::{
    Action, BuildFault, Command, Doubt, FilePath, Gap, GapKind, Loading, Name, Plan, Reader, SourceConfig,
    Span, StepId, TaskId, Word,
};
use forelink_toolchain::Toolchain;
use indexmap::IndexSet;
pub(crate) use preprocessed::Preprocessed;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
pub(crate) use steps::is_optional;
pub(crate) use tree::{Writes, may_be_included};

use crate::notes::{Author, Notes};
use crate::traced::Traced;
use crate::{Build, BuildOptions, Observer};

/// How deep scripts and build tools may call each other.
const MAX_NESTED_RUNS: usize = 32;

/// The one state that all front ends of a build share.
pub(crate) struct Recorder<'a> {
    pub options: &'a BuildOptions,
    pub toolchain: &'a Toolchain,
    /// The files as they are before the build. [`Recorder::read`] and its kin see what it wrote, too.
    pub reader: &'a Reader<'a>,
    pub notes: Notes,
    pub observer: Option<&'a Observer>,
    /// These three are stamped on each step. [`Recorder::nested`] restores them.
    pub author: Author,
    pub goal: Option<Name>,
    pub configuration: Option<Name>,
    /// The variable that takes the output of the command now being evaluated, where `-D` can stand in for it.
    pub receiver: Option<Name>,
    /// The Make target whose recipe is now being evaluated.
    pub making: Option<Name>,
    /// What the shells of this build have done, counted against their limit.
    pub shell_work: usize,
    /// How often they have slept, or waited for their user.
    pub shell_pauses: usize,
    /// What has surely finished when the command now being evaluated starts.
    pub finished: Option<TaskId>,
    /// Why that command may wait for more.
    pub order_doubt: Option<Doubt>,
    /// Where it is set, the shell's compilers and linkers go here, and not into the plan.
    pub intercepted: Option<Vec<Command>>,
    /// The words that a branch which was passed over would have added to a file that a shell has written.
    pub missing_from_text: FxHashMap<FilePath, Traced>,
    pub configured: Option<crate::configured::Configured>,
    plan: Plan,
    tree: tree::Tree,
    libtool: libtool::Libraries,
    known_steps: FxHashMap<steps::Identity, Vec<StepId>>,
    configs: FxHashSet<Arc<SourceConfig>>,
    gaps: IndexSet<Arc<Gap>, FxBuildHasher>,
    covers: IndexSet<FilePath, FxBuildHasher>,
    configured_folders: FxHashSet<FilePath>,
    /// The folders that a step wrote into although nothing had made them.
    lacking_folders: FxHashSet<FilePath>,
    depth: usize,
    repeats: repeats::Repeats,
}

impl<'a> Recorder<'a> {
    pub fn new(options: &'a BuildOptions, toolchain: &'a Toolchain, reader: &'a Reader<'a>) -> Self {
        Self {
            options,
            toolchain,
            reader,
            notes: Notes::default(),
            observer: None,
            author: Author::Script,
            goal: None,
            configuration: None,
            receiver: None,
            making: None,
            shell_work: 0,
            shell_pauses: 0,
            finished: None,
            order_doubt: None,
            intercepted: None,
            configured: None,
            lacking_folders: FxHashSet::default(),
            missing_from_text: FxHashMap::default(),
            plan: Plan::default(),
            tree: tree::Tree::default(),
            libtool: libtool::Libraries::default(),
            known_steps: FxHashMap::default(),
            configs: FxHashSet::default(),
            gaps: IndexSet::default(),
            covers: IndexSet::default(),
            configured_folders: FxHashSet::default(),
            depth: 0,
            repeats: repeats::Repeats::default(),
        }
    }

    pub fn finish(mut self) -> Build {
        self.note_written_variables();
        self.close_default_goal();
        let (gaps, covers) = (self.gaps.into_iter().collect(), self.covers.into_iter().collect());
        Build { plan: Plan { gaps, covers, placed: self.tree.placed, ..self.plan }, notes: self.notes }
    }

    /// The observer, where it asks about this variable.
    pub fn observer_of(&self, variable: &str) -> Option<&'a Observer> {
        self.observer.filter(|observer| observer.variable().is_some_and(|own| own == variable))
    }

    /// The steps so far.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// For a build tool that tells the loader more than its predicted command shows.
    pub fn loading_of(&mut self, link: StepId) -> Option<&mut Loading> {
        match &mut self.plan.steps.get_mut(link.0 as usize)?.action {
            Action::Link(link) => Some(&mut link.loading),
            _ => None,
        }
    }

    pub fn mark_as_alternative(&mut self) {
        self.plan.is_alternative = true;
    }

    pub fn mark_mpi_found(&mut self) {
        self.plan.finds_mpi = true;
    }

    /// Reports a gap, once. The doubts that matter to a recorded command are reported without this.
    pub fn gap(&mut self, gap: Arc<Gap>) {
        self.gaps.insert(gap);
    }

    /// For when a real run of the build tool has settled all that was unknown so far.
    pub fn forget_gaps(&mut self) {
        self.gaps.clear();
        self.plan.taken_on_trust.clear();
    }

    pub fn take_on_trust(&mut self, name: Name) {
        self.plan.taken_on_trust.insert(name);
    }

    pub fn fault(&mut self, fault: BuildFault) {
        if !self.plan.faults.contains(&fault) {
            self.plan.faults.push(fault);
        }
    }

    /// Marks a build file as part of this build.
    pub fn cover(&mut self, file: FilePath) {
        self.covers.insert(file);
    }

    pub fn covered(&self) -> impl Iterator<Item = FilePath> {
        self.covers.iter().copied()
    }

    /// Runs a script or build tool that the command at `span` starts. Past the limit it is a gap.
    pub fn nested<T>(&mut self, span: Span, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_NESTED_RUNS {
            self.gap(
                Gap::new(
                    GapKind::LimitReached,
                    "nested builds",
                    span,
                    format!("build files call each other more than {MAX_NESTED_RUNS} deep"),
                )
                .shared(),
            );
            return None;
        }

        let outer = (self.author, self.goal, self.configuration, self.configured.take());
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        (self.author, self.goal, self.configuration, self.configured) = outer;
        Some(result)
    }

    /// Notes that a build was configured in this folder, and that all its commands are recorded.
    pub fn mark_configured(&mut self, folder: FilePath) {
        self.configured_folders.insert(folder);
    }

    /// Whether a `make` or `ninja` runs such a build, and so has nothing left to do.
    pub fn builds_configured_folder(&self, command: &Command) -> bool {
        let mut folder = command.folder;
        let mut words = command.words.iter().skip(1).map(Word::as_str);
        while let Some(word) = words.next() {
            match word.strip_prefix("-C") {
                Some("") => folder = folder.join(words.next().unwrap_or(".")),
                Some(joined) => folder = folder.join(joined),
                None if word == "-f" => return false,
                None => {}
            }
        }
        self.configured_folders.contains(&folder)
    }
}
