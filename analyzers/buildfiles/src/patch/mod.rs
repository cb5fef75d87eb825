//! Writes a remedy into Makefiles and shell scripts.
//!
//! Every word of a command stands in a chain of lists: the command itself, the variable that it names, the
//! variable that this one names. A request can be met in several of them, so each way gets a cost, and the
//! ways that an author would choose come first.

mod alter;
mod change;
mod device_link;
mod flags;
mod inputs;
mod layout;
mod libraries;
mod list;
mod moves;
mod spelling;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::rc::Rc;

use forelink_model::{Command, Name, Patch, Plan, Reader, Remedy, Request, Span, Step, StepId};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use self::change::Change;
use self::layout::Layout;
use self::list::Dialect;
use crate::Build;
use crate::make::RuleNote;
use crate::notes::{Author, Notes};

/// Each patch that is offered may cost the caller one more analysis.
const MAX_PATCHES: usize = 10;

/// The cost of editing the command itself. A variable that suits costs less, and one that does not costs more.
const IN_COMMAND: u32 = 50;

/// What is added where an edit would change other commands for the worse.
const HARMFUL: u32 = 100;

/// One way to meet a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Way {
    cost: u32,
    titles: Vec<String>,
    changes: Vec<Change>,
}

impl Way {
    fn new(cost: u32, title: impl Into<String>, changes: impl IntoIterator<Item = Change>) -> Self {
        Self { cost, titles: vec![title.into()], changes: changes.into_iter().collect() }
    }

    fn and(mut self, other: &Self) -> Self {
        self.cost += other.cost;
        self.titles.extend(other.titles.iter().cloned());
        self.changes.extend(other.changes.iter().cloned());
        self
    }

    fn titled(self, title: impl Into<String>) -> Self {
        Self { titles: vec![title.into()], ..self }
    }
}

fn best_first(mut ways: Vec<Way>) -> Vec<Way> {
    ways.sort_by_key(|way| way.cost);
    let mut seen = FxHashSet::default();
    ways.retain(|way| seen.insert(way.changes.clone()));
    ways.truncate(MAX_PATCHES);
    ways
}

/// The ways to do all of several things, each of which has ways of its own.
fn together(parts: impl IntoIterator<Item = Vec<Way>>) -> Vec<Way> {
    let parts: IndexSet<_> = parts.into_iter().map(best_first).collect();
    let mut cheapest = vec![Way::default()];
    for ways in &parts {
        let pairs = cheapest.iter().flat_map(|first| ways.iter().map(|second| first.clone().and(second)));
        cheapest = best_first(pairs.collect());
    }

    // Where the first choice fails for one part it mostly fails for all, so all also move down their lists in step.
    let in_step = |rank: usize| {
        let mut choices = parts.iter().map(|ways| ways.get(rank).or(ways.last()));
        choices.try_fold(Way::default(), |all, way| Some(all.and(way?)))
    };
    if parts.len() > 1 {
        cheapest.truncate(MAX_PATCHES / 2);
        cheapest.extend((1..=MAX_PATCHES / 2).filter_map(in_step));
    }
    best_first(cheapest)
}

struct Writer<'w> {
    plan: &'w Plan,
    notes: &'w Notes,
    reader: &'w Reader<'w>,
    /// The steps that the remedy means to change.
    changed: FxHashSet<StepId>,
    layouts: RefCell<FxHashMap<StepId, Rc<Layout>>>,
    tokens: RefCell<FxHashMap<Span, Rc<[Span]>>>,
    users: RefCell<FxHashMap<Name, Rc<[StepId]>>>,
}

/// Ways to write all of a remedy's requests, best first.
pub(crate) fn write(build: &Build, remedy: &Remedy, reader: &Reader) -> Vec<Patch> {
    let writer = Writer {
        plan: &build.plan,
        notes: &build.notes,
        reader,
        changed: remedy.requests.iter().filter_map(Request::step).collect(),
        layouts: RefCell::default(),
        tokens: RefCell::default(),
        users: RefCell::default(),
    };
    let ways = together(remedy.requests.iter().map(|request| writer.ways(request)));
    let patch = |way: Way| Patch { title: title_of(&way, remedy), edits: writer.render(&way.changes) };
    let patches: IndexSet<_> = ways.into_iter().map(patch).filter(|patch| !patch.edits.is_empty()).collect();
    patches.into_iter().collect()
}

fn title_of(way: &Way, remedy: &Remedy) -> String {
    let titles: IndexSet<_> = way.titles.iter().map(String::as_str).collect();
    let lowered = |title: &str| title.split_at_checked(1).map(|(first, rest)| first.to_lowercase() + rest);
    match titles.into_iter().collect::<Vec<_>>().as_slice() {
        [only] if !only.is_empty() => (*only).to_owned(),
        [first, second] if !first.is_empty() && !second.is_empty() => {
            format!("{first}, and {}", lowered(second).unwrap_or_default())
        }
        _ => remedy.title.clone(),
    }
}

impl Writer<'_> {
    fn ways(&self, request: &Request) -> Vec<Way> {
        match request {
            Request::AddFlags { step, words } => self.add_flags(*step, &spelling::literal(words)),
            Request::Enable { step, feature } => self.enable(*step, *feature),
            Request::CopyWords { from, words, to } => self.copy_words(*from, words, *to),
            Request::AddLibrary { step, library, after } => self.add_library(*step, library, *after),
            Request::AddLibraryFolder { step, folder } => self.add_library_folder(*step, *folder),
            Request::AddInput { step, input, before } => self.add_input(*step, *input, *before),
            Request::AddSource { step, source, like } => self.add_source(*step, *source, *like),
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

    /// The steps whose commands name `variable`, directly or not.
    fn users(&self, variable: Name) -> Rc<[StepId]> {
        let uses = |&step: &StepId| {
            let vanished =
                self.notes.of(step).into_iter().flat_map(|note| &note.vanished).map(|gone| &gone.piece);
            let mut pieces = self.command(step).words.iter().flat_map(|word| &word.pieces).chain(vanished);
            pieces.any(|piece| piece.hops().any(|hop| hop.variable == variable))
        };
        self.users
            .borrow_mut()
            .entry(variable)
            .or_insert_with(|| self.plan.ids().filter(uses).collect())
            .clone()
    }

    /// The steps that an edit to `variable` would change besides those that the remedy means to.
    fn bystanders(&self, variable: Name, step: StepId) -> Vec<&Step> {
        let is_apart =
            |other: &&StepId| !self.changed.contains(other) && self.command(**other) != self.command(step);
        self.users(variable).iter().filter(is_apart).map(|&other| self.step(other)).collect()
    }
}
