//! Each header, once for each set of macro values that it reads.

use std::sync::{Arc, Mutex, PoisonError};

use dashmap::DashMap;
use forelink_model::{FilePath, Reader, Reads};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::macros::{Changes, MacroReads, MacroTable};
use super::run::{Expanded, Unit};
use super::setup::Setup;

/// The variants that are kept of one header. The one that was made first goes first.
const MAX_VARIANTS: usize = 64;

/// The macro tables that a variant remembers agreeing with, and the sets of macros that are kept.
const MAX_REMEMBERED: usize = 1024;

/// A header as one set of macro values makes it.
pub struct Variant {
    /// All else that it depends on: the search path, the language, an assumed branch around it.
    context: u64,
    pub expanded: Arc<Expanded>,
    pub macro_reads: MacroReads,
    pub changes: Arc<Changes>,
    reads: Reads,
    /// The tokens that making it took, which each includer is charged.
    pub cost: usize,
    /// The histories of tables that agree with `macro_reads`, which may be many thousands.
    agreeing: Mutex<FxHashSet<u64>>,
}

impl Variant {
    pub fn new(
        context: u64,
        expanded: Expanded,
        macro_reads: MacroReads,
        changes: Arc<Changes>,
        reads: Reads,
        cost: usize,
    ) -> Self {
        let expanded = Arc::new(expanded);
        Self { context, expanded, macro_reads, changes, reads, cost, agreeing: Mutex::default() }
    }

    fn agrees_with(&self, macros: &MacroTable, setup: &Setup) -> bool {
        let agreeing = || self.agreeing.lock().unwrap_or_else(PoisonError::into_inner);
        if agreeing().contains(&macros.history()) {
            return true;
        }
        let agrees = macros.agrees_with(&self.macro_reads, setup);
        if agrees && agreeing().len() < MAX_REMEMBERED {
            agreeing().insert(macros.history());
        }
        agrees
    }
}

/// Entries check their own reads, so one cache serves every thread, edit and trial overlay.
#[derive(Default)]
pub struct HeaderCache {
    /// Oldest first.
    headers: DashMap<FilePath, Arc<[Arc<Variant>]>, FxBuildHasher>,
    /// Predefined macros, by a hash of their text.
    macro_sets: DashMap<u64, Arc<Changes>, FxBuildHasher>,
}

impl HeaderCache {
    pub(super) fn find(
        &self,
        path: FilePath,
        context: u64,
        unit: &Unit,
        reader: &Reader,
    ) -> Option<Arc<Variant>> {
        let variants = self.headers.get(&path)?.clone();
        let mut candidates = variants.iter().rev().filter(|variant| variant.context == context);
        candidates
            .find(|variant| variant.agrees_with(&unit.macros, unit.setup) && reader.reuse(&variant.reads))
            .cloned()
    }

    /// Where another thread was faster, this gives that thread's equal variant, which is then parsed only once.
    pub(super) fn insert(&self, path: FilePath, new: Variant, reader: &Reader) -> Arc<Variant> {
        let mut entry = self.headers.entry(path).or_default();
        let (mut kept, stale): (Vec<_>, Vec<_>) =
            entry.iter().cloned().partition(|variant| reader.fork().reuse(&variant.reads));
        let is_equal = |old: &&Arc<Variant>| old.context == new.context && old.macro_reads == new.macro_reads;
        if let Some(equal) = kept.iter().find(is_equal) {
            return equal.clone();
        }
        // This reader may see a trial overlay, after which the newest stale variant is good again.
        kept.splice(..0, stale.last().cloned());
        let new = Arc::new(new);
        kept.push(new.clone());
        *entry = kept.split_off(kept.len().saturating_sub(MAX_VARIANTS)).into();
        new
    }

    pub(super) fn macro_set(&self, key: u64, make: impl FnOnce() -> Arc<Changes>) -> Arc<Changes> {
        if let Some(known) = self.macro_sets.get(&key) {
            return known.clone();
        }
        if self.macro_sets.len() >= MAX_REMEMBERED {
            self.macro_sets.clear();
        }
        let made = make();
        self.macro_sets.insert(key, made.clone());
        made
    }

    #[cfg(test)]
    pub(crate) fn variant_count(&self, path: &str) -> usize {
        self.headers.get(&FilePath::new(path)).map_or(0, |variants| variants.len())
    }
}
