//! Words that remember where they were written.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::{Doubt, Name, Span};

/// One argument of a command.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Word {
    pub text: Name,
    /// The parts of `text`, in order: `-L$(CUDA)/lib64` has three.
    pub pieces: SmallVec<[Piece; 1]>,
    pub doubt: Option<Doubt>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    /// How many bytes of the word this piece makes.
    pub len: u32,
    pub origin: Origin,
    /// The variables that it came through, starting with the one that the command itself names.
    pub trail: Trail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// These very bytes stand in a file, and can be edited there.
    Written(Span),
    /// What stands there produced it: a glob, a function, a substitution, a CMake command.
    Computed(Span),
    /// An empty piece: the variable named at this place has no value, but may have one on the build machine.
    Unset(Name, Span),
    /// It came from `-D`, the environment or the build tool's own defaults.
    Outside,
    /// An empty piece: a branch that was passed over on an assumption would have put these words here.
    PassedOver(Name),
}

pub type Trail = Option<Arc<Hop>>;

/// One variable on a piece's way into a command.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Hop {
    pub variable: Name,
    /// The reference, such as `$(NVCCFLAGS)`. `None` in a built-in rule.
    pub used_at: Option<Span>,
    /// The value in the assignment that supplied the piece. `None` where no file assigns it.
    pub assigned_at: Option<Span>,
    pub inner: Trail,
}

impl Word {
    pub fn new(text: &str, origin: Origin) -> Self {
        let piece = Piece { len: text.len() as u32, origin, trail: None };
        Self { text: Name::from(text), pieces: SmallVec::from_buf([piece]), doubt: None }
    }

    pub fn as_str(&self) -> &'static str {
        self.text.as_str()
    }

    /// The best place to show for this word.
    pub fn span(&self) -> Option<Span> {
        let depth = |piece: &Piece| piece.hops().count();
        let outermost = self.pieces.iter().map(depth).min()?;
        // Pieces written side by side are shown together, with the references between them.
        let mut spans = self.pieces.iter().filter_map(|piece| match piece.hops().nth(outermost) {
            Some(hop) => hop.used_at.or(piece.span()),
            None => piece.span(),
        });
        let first = spans.next()?;
        Some(spans.fold(first, |all, next| if next.start == all.end { all.cover(next) } else { all }))
    }

    /// The first variable in it that has no value.
    pub fn unset_variable(&self) -> Option<Name> {
        self.pieces.iter().find_map(|piece| match piece.origin {
            Origin::Unset(variable, _) => Some(variable),
            _ => None,
        })
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.doubt, Some(Doubt::Unknown(_)))
    }
}

impl Piece {
    pub fn hops(&self) -> impl Iterator<Item = &Hop> {
        std::iter::successors(self.trail.as_deref(), |hop| hop.inner.as_deref())
    }

    /// Where it was written or, failing that, where it entered a file.
    pub fn span(&self) -> Option<Span> {
        match self.origin {
            Origin::Written(span) | Origin::Computed(span) | Origin::Unset(_, span) => Some(span),
            Origin::Outside | Origin::PassedOver(_) => self.hops().filter_map(|hop| hop.used_at).last(),
        }
    }
}
