//! Writes a remedy into Makefiles and shell scripts.
//!
//! Every word of a command stands in a chain of lists: the command itself, the variable that it names, the
//! variable that this one names. A request can be met in several of them, so each way gets a cost, and the
//! ways that an author would choose come first.

mod alter;
mod change;
mod confine;
mod device_link;
mod flags;
mod inputs;
mod layout;
mod libraries;
mod list;
mod moves;
mod portable;
mod prerequisites;
mod purpose;
mod spelling;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::rc::Rc;

use forelink_model::{
    Circumstances, Command, Edit, Name, Patch, Piece, Plan, Reader, Remedy, Request, Span, Step, StepId,
};
use forelink_toolchain::Toolchain;
use rustc_hash::{FxHashMap, FxHashSet};

use self::change::Change;
use self::layout::Layout;
use self::list::Dialect;
use crate::Build;
use crate::fix_search::{self, FixWriter, search, together};
use crate::make::RuleNote;
use crate::notes::{Author, Notes};

/// The cost of editing the command itself. A variable that suits costs less, and one that does not costs more.
const IN_COMMAND: u32 = 50;

/// What is added where an edit would change other commands for the worse.
const HARMFUL: u32 = 100;

type Way = fix_search::Way<Change>;

struct Writer<'w> {
    plan: &'w Plan,
    notes: &'w Notes,
    toolchain: &'w Toolchain,
    reader: &'w Reader<'w>,
    circumstances: &'w Circumstances,
    /// The steps that the remedy means to change.
    changed: FxHashSet<StepId>,
    layouts: RefCell<FxHashMap<StepId, Rc<Layout>>>,
    tokens: RefCell<FxHashMap<Span, Rc<[Span]>>>,
    users: RefCell<FxHashMap<Name, Rc<[StepId]>>>,
}

/// Ways to write all of a remedy's requests, best first.
pub(crate) fn write(build: &Build, remedy: &Remedy, toolchain: &Toolchain, reader: &Reader) -> Vec<Patch> {
    let writer = Writer {
        plan: &build.plan,
        notes: &build.notes,
        toolchain,
        reader,
        circumstances: &remedy.circumstances,
        changed: remedy.requests.iter().filter_map(Request::step).collect(),
        layouts: RefCell::default(),
        tokens: RefCell::default(),
        users: RefCell::default(),
    };
    search(&writer, remedy)
}

impl FixWriter for Writer<'_> {
    type Change = Change;

    fn edits(&self, changes: &[Change]) -> Option<Vec<Edit>> {
        Some(self.render(changes))
    }

    fn ways(&self, request: &Request) -> Vec<Way> {
        match request {
            Request::AddFlags { step, words } => self
                .add_mpi_headers(*step, words)
                .unwrap_or_else(|| self.add_flags(*step, &spelling::literal(words))),
            Request::Enable { step, feature } => self.enable(*step, *feature),
            Request::CopyWords { from, words, to } => self.copy_words(*from, words, *to),
            Request::AddLibrary { step, library, after } => self.add_library(*step, library, *after),
            Request::AddLibraryFolder { step, folder } => self.add_library_folder(*step, *folder),
            Request::AddIncludeFolder { step, folder } => self.add_include_folder(*step, *folder),
            Request::WaitFor { step, maker } => self.wait_for(*step, *maker),
            Request::AddInput { step, input, before } => self.add_input(*step, *input, *before),
            Request::AddSource { step, source, like } => self.add_source(*step, *source, *like),
            Request::AddModuleSource { step, source, user } => self.add_module_source(*step, *source, *user),
            Request::AddDeviceLink { link, inputs, like } => self.add_device_link(*link, inputs, *like),
            Request::MoveAfter { step, word, after } => self.move_after(*step, *word, *after),
            Request::MoveBefore { step, word, before } => self.move_before(*step, *word, *before),
            Request::InsertBefore { step, word, words } => self.insert_before(*step, *word, words),
            Request::ReplaceWord { step, word, text } => self.replace_word(*step, *word, text),
            Request::RemoveWords { step, words } => self.remove_words(*step, words),
            Request::ChangeArchitecture { step, word, from, to } => {
                self.change_architecture(*step, *word, *from, *to)
            }
            Request::LinkAs { step, language } => self.link_as(*step, *language),
            Request::CompileAs { step, language } => self.compile_as(*step, *language),
            // Only CMake has languages to enable.
            Request::EnableLanguage { .. } => Vec::new(),
            Request::Edit(edit) => vec![Way::new(0, "", [Change::Edit(edit.clone())])],
        }
    }
}

impl Writer<'_> {
    fn step(&self, step: StepId) -> &Step {
        self.plan.step(step)
    }

    fn command(&self, step: StepId) -> &Command {
        &self.step(step).command
    }

    /// The rule whose recipe holds the step's command.
    fn rule(&self, step: StepId) -> Option<&RuleNote> {
        match self.notes.of(step)?.author {
            Author::Make(index) if self.dialect(self.command(step).span) == Dialect::Make => {
                self.notes.make.rules.get(index as usize)
            }
            _ => None,
        }
    }

    fn dialect(&self, span: Span) -> Dialect {
        if self.notes.make.files.contains(&span.file) { Dialect::Make } else { Dialect::Shell }
    }

    fn text(&self, span: Span) -> String {
        self.reader.read(span.file).map(|text| text.slice(span).to_owned()).unwrap_or_default()
    }

    /// The pieces of the step's words, and the empty ones of its references that gave no word.
    fn pieces(&self, step: StepId) -> impl Iterator<Item = &Piece> {
        let vanished =
            self.notes.of(step).into_iter().flat_map(|note| &note.vanished).map(|gone| &gone.piece);
        self.command(step).words.iter().flat_map(|word| &word.pieces).chain(vanished)
    }

    fn names(&self, step: StepId, variable: Name) -> bool {
        self.pieces(step).any(|piece| piece.hops().any(|hop| hop.variable == variable))
    }

    /// Whether this remedy, or the like for another finding, means to change the step.
    fn is_asked_for(&self, step: StepId) -> bool {
        self.changed.contains(&step) || self.circumstances.peers.contains(&step)
    }

    /// The steps whose commands name `variable`, directly or not.
    fn users(&self, variable: Name) -> Rc<[StepId]> {
        let uses = |&step: &StepId| self.names(step, variable);
        self.users
            .borrow_mut()
            .entry(variable)
            .or_insert_with(|| self.plan.ids().filter(uses).collect())
            .clone()
    }

    /// The steps that an edit to `variable` would change besides those that the remedy means to.
    fn bystanders(&self, variable: Name, step: StepId) -> Vec<&Step> {
        let is_apart =
            |other: &&StepId| !self.is_asked_for(**other) && self.command(**other) != self.command(step);
        self.users(variable).iter().filter(is_apart).map(|&other| self.step(other)).collect()
    }
}
