//! Answers about the machine: probed once, ignored, or taken from a site profile.

use std::collections::BTreeMap;

use dashmap::DashMap;
use forelink_model::{FilePath, Name};
use rustc_hash::FxBuildHasher;

/// The answers to one kind of question about paths.
pub struct Memo<T> {
    answers: DashMap<FilePath, Option<T>, FxBuildHasher>,
    probes: bool,
}

impl<T: Clone> Memo<T> {
    /// With `saved` answers, even none, the machine is never asked.
    pub fn new(saved: Option<&BTreeMap<Name, T>>) -> Self {
        let answers =
            saved.into_iter().flatten().map(|(path, answer)| (FilePath::new(path), Some(answer.clone())));
        Self { answers: answers.collect(), probes: saved.is_none() }
    }

    pub fn get(&self, path: FilePath, probe: impl FnOnce() -> Option<T>) -> Option<T> {
        if let Some(known) = self.answers.get(&path).map(|answer| answer.clone()) {
            return known;
        }
        if !self.probes {
            return None;
        }
        let answer = probe();
        self.answers.entry(path).or_insert(answer).clone()
    }

    /// The answers so far, for the paths that `keep` takes.
    pub fn answers(&self, keep: impl Fn(FilePath) -> bool) -> BTreeMap<Name, T> {
        let kept = self.answers.iter().filter(|entry| keep(*entry.key()));
        kept.filter_map(|entry| Some((Name::from(entry.key().as_str()), entry.value().clone()?))).collect()
    }
}
