//! Long expansions that recipe after recipe repeats, as under `SOURCES = $(shell find ...)`.
//!
//! Real make does repeat them, at a cost that grows with the square of the sources.

use std::rc::Rc;

use forelink_model::{Doubt, Name, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Make;
use super::stop::Outcome;
use super::variables::{Part, Variable};
use crate::recorder::may_be_included;
use crate::traced::Traced;

/// A cheaper expansion is simply done again.
const WORTH_KEEPING: usize = 16 << 10;

type Definitions = SmallVec<[Rc<Variable>; 2]>;

#[derive(Default)]
pub(super) struct Remembered {
    /// By the place of the text that was expanded.
    expansions: FxHashMap<Span, Rc<Expansion>>,
    /// What the expansions that are under way have read.
    reads: Vec<Name>,
    under_way: usize,
    /// How often something was asked whose answer may be another the next time.
    pub unrepeatable: usize,
    /// How often folders were listed, whose answer holds until the build makes another.
    folder_lists: usize,
}

struct Expansion {
    text: Traced,
    value: Traced,
    reads: Vec<(Name, Definitions)>,
    doubt: Option<Doubt>,
    source_changes: usize,
    /// `None` where no new folder could change it.
    folder_changes: Option<usize>,
}

impl Remembered {
    pub fn note_read(&mut self, name: Name) {
        if self.under_way > 0 {
            self.reads.push(name);
        }
    }

    pub fn forget(&mut self) {
        self.expansions.clear();
        self.unrepeatable += 1;
    }
}

impl Make<'_, '_> {
    /// Expands a part of a recursive variable.
    pub(super) fn expand_part(&mut self, part: &Part) -> Outcome<Traced> {
        let is_in_recipe = self.automatic.is_some() && !self.is_sketching && !self.in_template;
        let Some(place) = part.at.filter(|_| is_in_recipe) else { return self.expand(&part.text) };

        // A template that `eval` reads gives many variables their text from one place.
        let known = self.remembered.expansions.get(&place).cloned();
        if let Some(known) = known.filter(|known| known.text == part.text && self.still_holds(known)) {
            known.reads.iter().for_each(|&(name, _)| self.remembered.note_read(name));
            self.remembered.folder_lists += usize::from(known.folder_changes.is_some());
            return Ok(known.value.clone());
        }

        let work = self.recorder.notes.make.session.work;
        let Remembered { unrepeatable, folder_lists, .. } = self.remembered;
        let first_read = self.remembered.reads.len();
        self.remembered.under_way += 1;
        let value = self.expand(&part.text);
        self.remembered.under_way -= 1;

        let is_costly = self.recorder.notes.make.session.work.saturating_sub(work) > WORTH_KEEPING;
        if let Ok(value) = &value
            && is_costly
            && self.remembered.unrepeatable == unrepeatable
        {
            let names: FxHashSet<_> = self.remembered.reads[first_read..].iter().copied().collect();
            let (source_changes, folder_changes) = self.recorder.changes();
            let expansion = Expansion {
                text: part.text.clone(),
                value: value.clone(),
                reads: names.into_iter().map(|name| (name, self.definitions_of(name))).collect(),
                doubt: self.doubt.clone(),
                source_changes,
                folder_changes: (self.remembered.folder_lists > folder_lists).then_some(folder_changes),
            };
            self.remembered.expansions.insert(place, Rc::new(expansion));
        }
        if self.remembered.under_way == 0 {
            self.remembered.reads.clear();
        }
        value
    }

    fn still_holds(&self, known: &Expansion) -> bool {
        let (source_changes, folder_changes) = self.recorder.changes();
        let is_same = |(name, then): &(Name, Definitions)| {
            self.variables.definitions(*name).map(Rc::as_ptr).eq(then.iter().map(Rc::as_ptr))
        };
        known.source_changes == source_changes
            && known.folder_changes.is_none_or(|then| then == folder_changes)
            && known.doubt == self.doubt
            && known.reads.iter().all(is_same)
    }

    fn definitions_of(&self, name: Name) -> Definitions {
        self.variables.definitions(name).cloned().collect()
    }

    /// Notes the answer of a `$(shell)`, or the patterns of a `$(wildcard)`. A list of sources and folders
    /// stays true until the build writes or removes one. Any other answer may change at any time.
    pub(super) fn note_listing(&mut self, list: &str) {
        if self.remembered.under_way == 0 {
            return;
        }
        if list.trim_ascii().is_empty() {
            self.remembered.unrepeatable += 1;
        }
        for word in list.split_ascii_whitespace() {
            let path = self.path_of(word);
            if may_be_included(path) {
                continue;
            }
            if !self.recorder.is_folder(path) {
                self.remembered.unrepeatable += 1;
                return;
            }
            self.remembered.folder_lists += 1;
        }
    }
}
