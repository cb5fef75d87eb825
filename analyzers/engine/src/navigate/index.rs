//! The one index of link symbols: which objects mention a name, however they spell it.

use std::hash::BuildHasher;

use forelink_model::{FilePath, Language, names};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::mention::{self, Mention};
use super::scope::objects_by_scope;
use crate::written::Syntax;
use crate::{Analysis, CheckedBuild};

/// It is made when the first question about a name is asked, so a check pays nothing for it.
pub(crate) struct Index {
    /// For each scope, from the hash of a stem to the places of objects among that scope's.
    scopes: Vec<FxHashMap<u64, Vec<u32>>>,
    /// The project's files that compilers read, whatever their names. One that both languages read is C's.
    pub(super) compiled: FxHashMap<FilePath, Syntax>,
}

impl Analysis {
    pub(super) fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::of(self))
    }

    /// As [`Syntax::of`], for a source that includes a file of any name.
    pub(super) fn syntax_of(&self, file: FilePath, content: &str) -> Syntax {
        match Language::of(file) {
            Some(_) => Syntax::of(file, content),
            None => self.index().compiled.get(&file).copied().unwrap_or_else(|| Syntax::of(file, content)),
        }
    }
}

impl Index {
    fn of(analysis: &Analysis) -> Self {
        let mut scopes = Vec::new();
        for objects in objects_by_scope(analysis) {
            let mut by_stem = FxHashMap::<u64, Vec<u32>>::default();
            for (place, (step, object)) in (0..).zip(objects) {
                let mut previous = None;
                for it in mention::all(object, step) {
                    // The uses of one symbol stand together.
                    if previous.replace((it.symbol, it.written)) == Some((it.symbol, it.written)) {
                        continue;
                    }
                    for key in [key_of(&it.symbol.name), key_of(&it.written)] {
                        let places = by_stem.entry(key).or_default();
                        places.extend((places.last() != Some(&place)).then_some(place));
                    }
                }
            }
            scopes.push(by_stem);
        }

        let mut compiled = FxHashMap::default();
        for sources in
            analysis.builds.iter().map(CheckedBuild::sources).chain(analysis.unplanned_as_sources())
        {
            for (file, language) in sources.files_read().filter(|(file, _)| file.is_within(analysis.root())) {
                let syntax = compiled.entry(file).or_insert(Syntax::Fortran);
                if language != Language::Fortran {
                    *syntax = Syntax::C;
                }
            }
        }
        Self { scopes, compiled }
    }

    /// The objects of a scope that may have a mention for which [`has_stem`] holds.
    pub(super) fn objects(&self, scope: usize, name: &str) -> &[u32] {
        self.scopes.get(scope).and_then(|by_stem| by_stem.get(&key_of(name))).map_or(&[], Vec::as_slice)
    }
}

fn key_of(name: &str) -> u64 {
    FxBuildHasher.hash_one(names::stem(name))
}

/// Whether its symbol or its written name has this [stem](names::stem).
pub(super) fn has_stem(mention: &Mention, stem: &str) -> bool {
    names::stem(&mention.symbol.name) == stem || names::stem(&mention.written) == stem
}
