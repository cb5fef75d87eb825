//! What translation units share: the passages of headers, what is parsed of them, and the searches for them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dashmap::DashMap;
use forelink_model::{FilePath, Hidden, Name, Text};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::include::Search;
use super::macros::Changes;
use super::passage::Passage;
use crate::cfamily::Parsed;

/// The texts that are kept of one header: the saved one, a trial fix's, and those that builds generate.
const MAX_TEXTS: usize = 4;

/// The variants that are kept of one passage, and the parses of one file. The oldest goes first.
const MAX_VARIANTS: usize = 32;

/// The places in one file, the sets of macros or names, and the searches that are kept. Past it, all are forgotten.
const MAX_PLACES: usize = 20_000;
const MAX_SETS: usize = 4096;
const MAX_SEARCHES: usize = 500_000;

/// Entries check what they rest on, so one cache serves every thread, edit and trial overlay.
#[derive(Default)]
pub struct HeaderCache {
    /// Each with the digest of its text, oldest first.
    headers: DashMap<FilePath, Vec<(u64, Arc<FileCache>)>, FxBuildHasher>,
    /// By a hash of where it is sought, and the name.
    searches: DashMap<(u64, Name), Arc<Search>, FxBuildHasher>,
    /// Predefined macros, by a hash of their text.
    macro_sets: DashMap<u64, Arc<Changes>, FxBuildHasher>,
    /// What the branches that were only assumed to be left out may define, by a hash of their identifiers.
    hidden: DashMap<u64, Hidden, FxBuildHasher>,
}

/// All that is kept of one text of a file.
#[derive(Default)]
pub struct FileCache {
    /// By the key of the bookmark where they start, oldest first.
    passages: Mutex<FxHashMap<u64, Arc<[Arc<Passage>]>>>,
    parses: Mutex<Vec<Arc<Parsed>>>,
}

impl HeaderCache {
    pub(super) fn file(&self, path: FilePath, text: &Text) -> Arc<FileCache> {
        let mut texts = self.headers.entry(path).or_default();
        if let Some((_, file)) = texts.iter().find(|(digest, _)| *digest == text.digest()) {
            return Arc::clone(file);
        }

        if texts.len() >= MAX_TEXTS {
            texts.remove(0);
        }
        let file = Arc::<FileCache>::default();
        texts.push((text.digest(), Arc::clone(&file)));
        file
    }

    pub(super) fn search(&self, key: (u64, Name)) -> Option<Arc<Search>> {
        self.searches.get(&key).map(|search| Arc::clone(&search))
    }

    pub(super) fn keep_search(&self, key: (u64, Name), search: Arc<Search>) {
        if self.searches.len() >= MAX_SEARCHES {
            self.searches.clear();
        }
        self.searches.insert(key, search);
    }

    pub(super) fn macro_set(&self, key: u64, make: impl FnOnce() -> Arc<Changes>) -> Arc<Changes> {
        kept_or_made(&self.macro_sets, key, make)
    }

    pub(super) fn hidden(&self, key: u64, make: impl FnOnce() -> Hidden) -> Hidden {
        kept_or_made(&self.hidden, key, make)
    }

    /// For each text of a header that is kept, how often it has been parsed.
    #[cfg(test)]
    pub(crate) fn parse_counts(&self, path: &str) -> Vec<usize> {
        let texts = self.headers.get(&FilePath::new(path));
        texts.iter().flat_map(|texts| texts.iter()).map(|(_, file)| locked(&file.parses).len()).collect()
    }
}

impl FileCache {
    pub(super) fn passages(&self, start: u64) -> Option<Arc<[Arc<Passage>]>> {
        locked(&self.passages).get(&start).cloned()
    }

    pub(super) fn keep_passage(&self, start: u64, mut passage: Passage) -> Arc<Passage> {
        let mut passages = locked(&self.passages);
        if passages.len() >= MAX_PLACES {
            passages.clear();
        }

        let variants = passages.entry(start).or_default();
        // Variants often differ only in the macros that they define.
        if let Some(twin) = variants.iter().find(|old| old.stretch.digest == passage.stretch.digest) {
            passage.stretch = Arc::clone(&twin.stretch);
        }
        let passage = Arc::new(passage);
        let kept = variants.iter().skip(usize::from(variants.len() >= MAX_VARIANTS));
        *variants = kept.chain([&passage]).cloned().collect();
        passage
    }

    pub(crate) fn parsed(&self, digest: u64, make: impl FnOnce() -> Parsed) -> Arc<Parsed> {
        let mut parses = locked(&self.parses);
        if let Some(known) = parses.iter().find(|parsed| parsed.digest == digest) {
            return Arc::clone(known);
        }

        if parses.len() >= MAX_VARIANTS {
            parses.remove(0);
        }
        let parsed = Arc::new(make());
        parses.push(Arc::clone(&parsed));
        parsed
    }
}

fn kept_or_made<T: Clone>(kept: &DashMap<u64, T, FxBuildHasher>, key: u64, make: impl FnOnce() -> T) -> T {
    if let Some(known) = kept.get(&key) {
        return known.clone();
    }
    if kept.len() >= MAX_SETS {
        kept.clear();
    }
    let made = make();
    kept.insert(key, made.clone());
    made
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
