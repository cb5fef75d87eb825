//! A file is read in passages, each up to the next `#include`, and once for each set of macro values that it reads.
//!
//! A whole header would not do as the unit. What it adds depends on which of its own headers came before it,
//! and in a large code that differs for nearly every source.

use std::sync::{Arc, Mutex};

use forelink_model::{Name, Reads};
use rustc_hash::FxHashSet;

use super::cache::{FileCache, locked};
use super::conditions::Conditional;
use super::include::IncludeLine;
use super::macros::{Changes, MacroReads, mix};
use super::output::{Expanded, Notes, Part, Stretch};
use super::run::{FileRun, Outcome};

/// A passage that reads more macros than this remembers the tables that agreed, up to so many.
const MANY_READS: usize = 200;
const MAX_REMEMBERED: usize = 1024;

pub struct Passage {
    pub stretch: Arc<Stretch>,
    notes: Notes,
    macro_reads: MacroReads,
    changes: Arc<Changes>,
    /// Where it asks `__has_include`: the hash of the search path, and what the searches read.
    searched: Option<(u64, Reads)>,
    /// The tokens that reading it took, which each includer is charged.
    cost: usize,
    /// The include that ends it, and the place after that. The file's last passage has none.
    end: Option<(IncludeLine, Bookmark)>,
    /// The histories of tables that agree with `macro_reads`.
    agreeing: Mutex<FxHashSet<u64>>,
}

/// All that reading goes on from, apart from macros.
struct Bookmark {
    offset: usize,
    conditionals: Vec<Conditional>,
    premise: Option<Name>,
    left_out: Option<Name>,
    is_mid_statement: bool,
    /// A hash of these.
    key: u64,
}

impl FileRun<'_, '_> {
    /// Reads the file with its headers. With a cache, it reads only the passages that the cache lacks.
    pub fn expand_file(mut self, cache: Option<Arc<FileCache>>) -> Outcome<Expanded> {
        let mut previous: Option<Arc<Passage>> = None;
        loop {
            let start = previous.as_ref().and_then(|passage| passage.end.as_ref()).map(|(_, start)| start);
            let passage = self.next_passage(start, cache.as_deref())?;
            self.unit.notes.add(&passage.notes);
            if !passage.stretch.tokens.is_empty() {
                self.parts.push(Part::Stretch(Arc::clone(&passage.stretch)));
            }

            let Some((include, after)) = &passage.end else {
                return Ok(Expanded { parts: self.parts, cache });
            };
            self.premise = after.premise;
            self.obey_include(include)?;
            previous = Some(passage);
        }
    }

    fn next_passage(&mut self, start: Option<&Bookmark>, cache: Option<&FileCache>) -> Outcome<Arc<Passage>> {
        let Some(cache) = cache else { return self.read_passage(start).map(Arc::new) };
        let key = start.map_or_else(|| mix(0, self.inherited_premise), |start| start.key);

        if let Some(variants) = cache.passages(key)
            && let Some(passage) = variants.iter().rev().find(|passage| self.would_read(passage))
        {
            self.spend(passage.cost)?;
            self.unit.macros.apply(&passage.changes);
            return Ok(Arc::clone(passage));
        }

        self.unit.macros.start_recording();
        Ok(cache.keep_passage(key, self.read_passage(start)?))
    }

    /// Whether reading its text now would give this passage.
    fn would_read(&self, passage: &Passage) -> bool {
        let (macros, setup) = (&self.unit.macros, self.unit.setup);
        let agrees = if passage.macro_reads.len() < MANY_READS {
            macros.agrees_with(&passage.macro_reads, setup)
        } else {
            let history = mix(macros.history(), setup.library_key);
            let is_known = locked(&passage.agreeing).contains(&history);
            let agrees = is_known || macros.agrees_with(&passage.macro_reads, setup);
            if agrees && !is_known && locked(&passage.agreeing).len() < MAX_REMEMBERED {
                locked(&passage.agreeing).insert(history);
            }
            agrees
        };
        let finds_the_same =
            |(path, reads): &(u64, Reads)| *path == self.search_path() && self.reader.reuse(reads);
        agrees && passage.searched.as_ref().is_none_or(finds_the_same)
    }

    fn search_path(&self) -> u64 {
        mix(self.unit.setup.search_key, self.next_folder)
    }

    fn read_passage(&mut self, start: Option<&Bookmark>) -> Outcome<Passage> {
        if let Some(start) = start {
            self.lexer.offset = start.offset;
            self.conditionals.clone_from(&start.conditionals);
            (self.premise, self.left_out) = (start.premise, start.left_out);
            (self.is_mid_statement, self.at_line_start) = (start.is_mid_statement, true);
        }

        let (history, spent) = (self.unit.macros.history(), self.unit.spent);
        let outer_notes = std::mem::take(&mut self.unit.notes);
        let tokens = self.read_tokens()?;
        let notes = std::mem::replace(&mut self.unit.notes, outer_notes);
        let (macro_reads, changes) = self.unit.macros.finish_recording(history);

        let searched = self.searched.take().map(|reader| reader.finish());
        searched.iter().for_each(|reads| self.reader.absorb(reads));
        Ok(Passage {
            stretch: Arc::new(Stretch::new(tokens)),
            notes,
            macro_reads,
            changes,
            searched: searched.map(|reads| (self.search_path(), reads)),
            cost: self.unit.spent - spent,
            end: self.due_include.take().map(|include| (include, self.bookmark())),
            agreeing: Mutex::default(),
        })
    }

    fn bookmark(&self) -> Bookmark {
        let Self { premise, left_out, is_mid_statement, inherited_premise, .. } = *self;
        let (offset, conditionals) = (self.lexer.offset, self.conditionals.clone());
        let key = mix(1, (offset, &conditionals, premise, left_out, is_mid_statement, inherited_premise));
        Bookmark { offset, conditionals, premise, left_out, is_mid_statement, key }
    }
}
