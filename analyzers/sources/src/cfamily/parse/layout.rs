//! Which files of a translation unit are parsed on their own, and in what context each then stands.

use std::sync::{Arc, OnceLock};

use forelink_model::Language;
use rustc_hash::FxHashSet;

use super::split::Splitter;
use crate::cfamily::syntax::{Context, Fragment};
use crate::preprocess::{Expanded, Part, Stretch, mix};

/// The tokens of a file, with those of the headers that it includes in the middle of a declaration.
pub struct Parsed {
    pub digest: u64,
    stretches: Vec<Arc<Stretch>>,
    language: Language,
    /// At the start and after each stretch: the context of a header there, unless it would be within a declaration.
    joints: Vec<Option<Context>>,
    /// It closes all that it opens and nothing else, so it means the same wherever it is included.
    is_whole: bool,
    fragment: OnceLock<Fragment>,
}

impl Parsed {
    /// Parses on first use.
    pub fn fragment(&self) -> &Fragment {
        self.fragment.get_or_init(|| {
            let mut splitter = Splitter::parsing(self.language);
            for stretch in &self.stretches {
                splitter.read(&stretch.tokens);
            }
            splitter.finish()
        })
    }

    fn of(file: &Expanded, stretches: &[&Arc<Stretch>], language: Language) -> Arc<Self> {
        let digest = stretches.iter().fold(mix(0, language), |hash, stretch| mix(hash, stretch.digest));
        let make = || {
            let mut splitter = Splitter::skimming(language);
            let mut joints = vec![splitter.joint()];
            for stretch in stretches {
                splitter.read(&stretch.tokens);
                joints.push(splitter.joint());
            }
            let stretches = stretches.iter().copied().cloned().collect();
            Self {
                digest,
                stretches,
                language,
                joints,
                is_whole: splitter.is_whole(),
                fragment: OnceLock::new(),
            }
        };
        match &file.cache {
            Some(cache) => cache.parsed(digest, make),
            None => Arc::new(make()),
        }
    }
}

/// A file, and the headers that stand alone in it.
struct Layout<'e> {
    parsed: Arc<Parsed>,
    pieces: Vec<Piece<'e>>,
}

enum Piece<'e> {
    Stretch(&'e Arc<Stretch>),
    Header(Layout<'e>),
}

/// The source and then its headers, each before those that it includes.
pub fn files_of(source: &Expanded, language: Language) -> Vec<(Arc<Parsed>, Context)> {
    let root = lay_out(source, language);
    let mut files = Vec::new();
    let mut seen = FxHashSet::default();
    let mut waiting = vec![(&root, Context::default())];

    while let Some((layout, outer)) = waiting.pop() {
        let is_source = files.is_empty();
        if is_source || (!layout.parsed.stretches.is_empty() && seen.insert((layout.parsed.digest, outer))) {
            files.push((Arc::clone(&layout.parsed), outer));
        }

        let first = waiting.len();
        waiting.extend(
            layout.headers().map(|(header, joint)| (header, joint.unwrap_or_default().within(outer))),
        );
        waiting[first..].reverse();
    }
    files
}

impl<'e> Layout<'e> {
    fn new(file: &Expanded, pieces: Vec<Piece<'e>>, language: Language) -> Self {
        let stretches = pieces.iter().filter_map(|piece| match piece {
            Piece::Stretch(stretch) => Some(*stretch),
            Piece::Header(_) => None,
        });
        Self { parsed: Parsed::of(file, &Vec::from_iter(stretches), language), pieces }
    }

    /// Each with the joint where it is included.
    fn headers(&self) -> impl Iterator<Item = (&Self, Option<Context>)> {
        let mut passed = 0;
        self.pieces.iter().filter_map(move |piece| match piece {
            Piece::Stretch(_) => {
                passed += 1;
                None
            }
            Piece::Header(header) => Some((header, self.parsed.joints.get(passed).copied().flatten())),
        })
    }
}

fn lay_out(file: &Expanded, language: Language) -> Layout<'_> {
    let pieces = file.parts.iter().map(|part| match part {
        Part::Stretch(stretch) => Piece::Stretch(stretch),
        Part::Header(header) => Piece::Header(lay_out(header, language)),
    });
    let plain = Layout::new(file, pieces.collect(), language);
    if plain.headers().all(|(header, joint)| header.parsed.is_whole && joint.is_some()) {
        return plain;
    }

    // A header that is pasted in may change the joints after it, so they are found anew.
    let mut splitter = Splitter::skimming(language);
    let mut waiting = plain.pieces;
    waiting.reverse();
    let mut pieces = Vec::new();
    while let Some(piece) = waiting.pop() {
        match piece {
            Piece::Header(header) if !header.parsed.is_whole || splitter.joint().is_none() => {
                waiting.extend(header.pieces.into_iter().rev());
            }
            Piece::Header(_) => pieces.push(piece),
            Piece::Stretch(stretch) => {
                splitter.read(&stretch.tokens);
                pieces.push(piece);
            }
        }
    }
    Layout::new(file, pieces, language)
}
