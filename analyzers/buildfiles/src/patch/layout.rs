//! Where each word of a command is written.

use std::rc::Rc;

use forelink_model::{Name, Origin, Piece, Span, StepId, WordIndex};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::Writer;
use super::list::{Dialect, Kind, List, is_plain_reference};

/// One token of a list, and the words of the command that come from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot {
    pub token: Span,
    pub list: List,
    /// How many lists lie between it and the command.
    pub depth: u32,
    pub first: WordIndex,
    pub last: WordIndex,
}

/// A list whose words all reach the command as they are.
#[derive(Debug)]
pub(super) struct WordList {
    pub list: List,
    pub depth: u32,
    pub slots: Vec<Slot>,
    /// The word of the command that follows the list's last.
    pub end: WordIndex,
}

#[derive(Debug, Default)]
pub(super) struct Layout {
    /// For each word, its tokens from the command inwards.
    routes: Vec<Vec<Slot>>,
    pub word_lists: Vec<WordList>,
    /// The Make variables with no value that the command names, each with the word that follows it.
    pub unset: Vec<(Name, WordIndex)>,
}

impl Layout {
    pub fn route(&self, word: WordIndex) -> &[Slot] {
        self.routes.get(word).map_or(&[], Vec::as_slice)
    }

    /// The outermost token that gives `word`, and nothing but `words`.
    pub fn slot_within(&self, word: WordIndex, words: &[WordIndex]) -> Option<Slot> {
        let is_within = |slot: &&Slot| (slot.first..=slot.last).all(|own| words.contains(&own));
        self.route(word).iter().find(is_within).copied()
    }
}

/// How far a piece can be followed through plain references.
#[derive(Default)]
struct Trace {
    tokens: Vec<(Span, List)>,
    /// The list of the last variable, where every reference on the way was plain.
    last_list: Option<List>,
    is_whole: bool,
}

impl Writer<'_> {
    pub(super) fn layout(&self, step: StepId) -> Rc<Layout> {
        self.layouts.borrow_mut().entry(step).or_insert_with(|| Rc::new(self.lay_out(step))).clone()
    }

    fn lay_out(&self, step: StepId) -> Layout {
        let mut layout = Layout::default();
        let mut extents: FxHashMap<Span, (WordIndex, WordIndex)> = FxHashMap::default();
        let ways = self.tokens_of_words(step);

        for (index, tokens) in ways.iter().enumerate() {
            for &(token, _) in tokens {
                extents.entry(token).or_insert((index, index)).1 = index;
            }
        }

        let mut word_lists: IndexMap<List, WordList> = IndexMap::new();
        for (index, tokens) in ways.into_iter().enumerate() {
            let slot = |(depth, (token, list))| {
                let (first, last) = extents.get(&token).copied().unwrap_or((index, index));
                Slot { token, list, depth: depth as u32, first, last }
            };
            let route: Vec<_> = tokens.into_iter().enumerate().map(slot).collect();
            for &slot in &route {
                let new = || WordList { list: slot.list, depth: slot.depth, slots: Vec::new(), end: index };
                let word_list = word_lists.entry(slot.list).or_insert_with(new);
                word_list.slots.extend(Some(slot).filter(|slot| slot.first == index));
                word_list.end = index + 1;
            }
            layout.routes.push(route);
        }

        for gone in self.notes.of(step).into_iter().flat_map(|note| &note.vanished) {
            let trace = self.follow(&gone.piece);
            let (depth, end) = (trace.tokens.len() as u32, gone.before);
            match (trace.last_list, gone.piece.hops().last()) {
                (Some(list), _) if list.variable().is_some() => {
                    word_lists.entry(list).or_insert(WordList { list, depth, slots: Vec::new(), end });
                }
                (None, Some(hop))
                    if trace.is_whole
                        && depth <= 1
                        && hop.assigned_at.is_none()
                        && self.rule(step).is_some() =>
                {
                    layout.unset.push((hop.variable, end));
                }
                _ => {}
            }
        }
        Layout { word_lists: word_lists.into_values().collect(), ..layout }
    }

    fn tokens_of_words(&self, step: StepId) -> Vec<Vec<(Span, List)>> {
        let first_pieces =
            self.command(step).words.iter().map(|word| word.pieces.iter().find(|piece| piece.len > 0));
        let mut words: Vec<_> = first_pieces
            .map(|piece| piece.map(|piece| self.follow(piece).tokens).unwrap_or_default())
            .collect();
        // In `run() { "$@"; }` the command is written where `run` is called, and the function serves all others too.
        let is_forwarded = |(token, _): &&(Span, List)| self.text(*token).trim_matches('"') == "$@";
        let wrappers = words.first().map_or(0, |program| program.iter().take_while(is_forwarded).count());
        for tokens in &mut words {
            tokens.drain(..wrappers.min(tokens.len()));
        }
        words
    }

    fn follow(&self, piece: &Piece) -> Trace {
        let (mut trace, mut is_on_command_line) = (Trace::default(), true);
        for hop in piece.hops() {
            // A reference in a built-in rule has no place, and is always plain.
            if let Some(reference) = hop.used_at {
                let list = if is_on_command_line {
                    Some(self.command_list(reference))
                } else {
                    trace.last_list.take()
                };
                let Some(found) = list.and_then(|list| Some((self.token_at(list, reference)?, list))) else {
                    return trace;
                };
                trace.tokens.push(found);
                if !is_plain_reference(&self.text(found.0), &hop.variable) {
                    return trace;
                }
            }
            trace.last_list = self.list_behind(hop);
            // A shell function's `"$@"` is the rest of the command that calls it.
            is_on_command_line =
                hop.variable == "@" && hop.used_at.is_some_and(|at| self.dialect(at) == Dialect::Shell);
        }

        if let Origin::Written(place) | Origin::Computed(place) = piece.origin {
            let list = if is_on_command_line { Some(self.command_list(place)) } else { trace.last_list };
            trace.tokens.extend(
                list.filter(|_| piece.len > 0).and_then(|list| Some((self.token_at(list, place)?, list))),
            );
        }
        Trace { is_whole: true, ..trace }
    }

    /// The token in which a piece is written, whatever functions it then passes through, and its list.
    pub(super) fn written_token(&self, piece: &Piece) -> Option<(Span, List)> {
        let Origin::Written(place) = piece.origin else { return None };
        let list = match piece.hops().last() {
            Some(hop) if hop.assigned_at.is_some_and(|value| value.contains(place)) => {
                self.list_behind(hop).or_else(|| {
                    // The list of a `for` or `foreach`.
                    Some(List {
                        span: hop.assigned_at?,
                        kind: Kind::Variable(hop.variable),
                        dialect: self.dialect(place),
                    })
                })?
            }
            _ => self.command_list(place),
        };
        Some((self.token_at(list, place)?, list))
    }
}
