//! What preprocessing makes of a translation unit.

use std::fmt;
use std::sync::Arc;

use forelink_model::{BlindSpot, Certainty, Gap, Hidden, Include, Name, Span, Symbol};
use forelink_toolchain::Headers;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::cache::{FileCache, HeaderCache};
use super::conditions::Assumption;
use super::lexer::Token;
use super::macros::mix;
use crate::premise::gap_of;

/// The tokens between two includes of a file, which all its includers share.
pub struct Stretch {
    pub tokens: Box<[Token]>,
    /// Of the tokens, with their places.
    pub digest: u64,
}

impl Stretch {
    pub fn new(tokens: Vec<Token>) -> Self {
        let add = |hash, token: &Token| mix(hash, (token.text, token.span, token.maker, token.premise));
        Self { digest: tokens.iter().fold(0, add), tokens: tokens.into() }
    }
}

/// A file as one translation unit has it. No part is empty.
#[derive(Default)]
pub struct Expanded {
    pub parts: Vec<Part>,
    /// Where what is parsed of it is kept.
    pub cache: Option<Arc<FileCache>>,
}

pub enum Part {
    Stretch(Arc<Stretch>),
    Header(Expanded),
}

impl fmt::Display for Expanded {
    /// Its tokens and those of its headers, with a space between each two.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut words = Vec::new();
        for part in &self.parts {
            match part {
                Part::Stretch(stretch) => words.extend(stretch.tokens.iter().map(|it| it.text.to_string())),
                Part::Header(header) => words.push(header.to_string()),
            }
        }
        formatter.write_str(&words.join(" "))
    }
}

/// What was met besides tokens, in the order of reading.
#[derive(Default)]
pub struct Notes {
    pub library_includes: Vec<LibraryInclude>,
    pub absent_includes: Vec<Include>,
    /// Absent headers and `#error`s.
    pub unread: Vec<BlindSpot>,
    /// The first header that is absent.
    pub absent_header: Option<Arc<Gap>>,
    /// What is a gap only if a fact rests on it: a condition without a value, or a header that the Fortran
    /// reader may yet find.
    pub unresolved: Vec<Arc<Gap>>,
    pub assumptions: Vec<Assumption>,
    /// The premises of the macros that are tested or used.
    pub consulted: Vec<Name>,
    /// The code asked whether it is being compiled for a GPU.
    pub reads_architecture: bool,
}

/// An `#include` of a header that the catalog stands in for.
pub struct LibraryInclude {
    pub name: Name,
    pub span: Span,
    pub headers: Headers,
    /// What merely including it refers to.
    pub references: Vec<(Symbol, Certainty)>,
    pub premise: Option<Name>,
}

impl Notes {
    pub(super) fn consult(&mut self, premise: Name) {
        if !self.consulted.contains(&premise) {
            self.consulted.push(premise);
        }
    }

    /// Adds those of a passage, which holds no include.
    pub(super) fn add(&mut self, passage: &Self) {
        self.unread.extend_from_slice(&passage.unread);
        self.unresolved.extend_from_slice(&passage.unresolved);
        self.assumptions.extend_from_slice(&passage.assumptions);
        passage.consulted.iter().for_each(|&premise| self.consult(premise));
        self.reads_architecture |= passage.reads_architecture;
    }

    /// What preprocessing left unknown.
    pub fn blind_spots(&self, cache: &HeaderCache) -> Vec<BlindSpot> {
        let mut spots = self.unread.clone();

        // An assumed condition is no gap of its own. What it left out is hidden by the gap that caused it.
        let mut left_out: IndexMap<Name, Vec<&Assumption>, FxBuildHasher> = IndexMap::default();
        for assumption in &self.assumptions {
            left_out.entry(assumption.premise).or_default().push(assumption);
        }
        for (premise, branches) in left_out {
            let (span, digest) = (branches[0].span, branches.iter().fold(0, |hash, it| mix(hash, it.digest)));
            let names = branches.iter().flat_map(|branch| branch.skipped.iter().copied());
            let hides = cache.hidden(digest, || super::hidden_names(names));
            if hides == Hidden::Nothing {
                continue;
            }
            let gap = gap_of(premise, span, spots.iter().map(|spot| &spot.gap).chain(&self.unresolved));
            match spots.iter_mut().find(|spot| spot.gap == gap && spot.hides == Hidden::Nothing) {
                Some(spot) => spot.hides = hides,
                None => spots.push(BlindSpot { gap, hides }),
            }
        }
        spots
    }
}
