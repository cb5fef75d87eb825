//! A file's statements in one form for both source forms, and the way back to the text that the user wrote.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use forelink_model::{FilePath, Name, Span, Text};

use super::statement::Kind;
use crate::preprocess::Preprocessed;

/// Stands for each byte that is not ASCII.
pub const FOREIGN: u8 = b'?';

#[derive(Default)]
pub struct Code {
    /// The statements end to end, without comments and, outside strings, in lower case and without blanks.
    pub text: String,
    pub statements: Vec<Statement>,
    /// In the order of the text.
    pub pieces: Vec<Piece>,
    pub sources: Vec<Source>,
    recent_piece: AtomicUsize,
}

#[derive(Clone, Copy)]
pub struct Statement {
    /// After the label and any construct name.
    pub start: u32,
    pub end: u32,
    /// 0 where it has none.
    pub label: u32,
    /// For a statement that opens a unit, interface block or type, the index of the first one after it all.
    pub after: u32,
    pub kind: Kind,
    pub keyword_length: u8,
}

/// A run of the text that comes from one line.
#[derive(Clone, Copy)]
pub struct Piece {
    pub start: u32,
    pub source: u32,
    pub source_offset: u32,
}

#[derive(Clone)]
pub enum Source {
    File(FilePath, Arc<Text>),
    Preprocessed(Arc<Preprocessed>),
}

impl Source {
    pub fn text(&self) -> &str {
        match self {
            Self::File(_, text) => text.as_str(),
            Self::Preprocessed(output) => &output.text,
        }
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        match self {
            Self::File(path, _) => Span::new(*path, range),
            Self::Preprocessed(output) => output.span(range),
        }
    }

    /// Whether these very bytes stand together in one file.
    pub fn is_verbatim(&self, range: Range<usize>) -> bool {
        match self {
            Self::File(..) => true,
            Self::Preprocessed(output) => output.is_verbatim(range),
        }
    }

    pub fn premise(&self, range: Range<usize>) -> Option<Name> {
        match self {
            Self::File(..) => None,
            Self::Preprocessed(output) => output.premise(range),
        }
    }
}

impl Code {
    pub fn whole(&self, statement: Statement) -> &str {
        self.text.get(statement.start as usize..statement.end as usize).unwrap_or_default()
    }

    /// What follows the statement's keyword.
    pub fn operands(&self, statement: Statement) -> &str {
        self.whole(statement).get(statement.keyword_length.into()..).unwrap_or_default()
    }

    /// The statements of a range, with their indices, apart from those inside the units, interface blocks
    /// and types that open there.
    pub fn level(&self, range: Range<usize>) -> impl Iterator<Item = (usize, Statement)> {
        let at = move |index| Some((index, *self.statements.get(index).filter(|_| index < range.end)?));
        std::iter::successors(
            at(range.start),
            move |(index, found)| at((found.after as usize).max(index + 1)),
        )
    }

    /// The statements between one that opens something and the end of that.
    pub fn body(&self, index: usize) -> Range<usize> {
        index + 1..self.statements.get(index).map_or(0, |opening| opening.after as usize)
    }

    pub fn inside(&self, index: usize) -> impl Iterator<Item = (usize, Statement)> {
        self.level(self.body(index))
    }

    /// Where `part`, a slice of the text, was written.
    pub fn span(&self, part: &str) -> Span {
        self.locate(part)
            .map_or_else(|| Span::at(FilePath::new("/"), 0), |(source, range)| source.span(range))
    }

    /// As [`Code::span`], unless a macro made it.
    pub fn site(&self, part: &str) -> Option<Span> {
        let (source, range) = self.locate(part)?;
        source.is_verbatim(range.clone()).then(|| source.span(range))
    }

    /// The assumed condition, macro or absent header that decides its text.
    pub fn premise(&self, part: &str) -> Option<Name> {
        if !matches!(self.sources.first(), Some(Source::Preprocessed(output)) if output.has_premises) {
            return None;
        }
        let (source, range) = self.locate(part)?;
        source.premise(range)
    }

    /// With the user's blanks, comments and letter case.
    pub fn original<'a>(&'a self, part: &'a str) -> &'a str {
        self.locate(part).and_then(|(source, range)| source.text().get(range)).unwrap_or(part)
    }

    /// A name in the user's letter case.
    pub fn written(&self, name: &str) -> Name {
        Name::from(Some(self.original(name)).filter(|text| text.len() == name.len()).unwrap_or(name))
    }

    /// The identifiers of `part`, in lower case, parted where the user put blanks.
    pub fn words(&self, part: &str) -> Vec<Name> {
        let words =
            self.original(part).split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        words.filter(|word| !word.is_empty()).map(|word| Name::from(&word.to_ascii_lowercase())).collect()
    }

    fn locate(&self, part: &str) -> Option<(&Source, Range<usize>)> {
        let start = part.as_ptr().addr().checked_sub(self.text.as_ptr().addr())?;
        let index = self.piece_at(start)?;
        let piece = *self.pieces.get(index)?;
        let (source, first) = self.origin(piece, start)?;

        // The last byte is usually in the same piece, and then the walk goes on from the first.
        let last = part.len().checked_sub(1).and_then(|length| {
            let is_near = self.pieces.get(index + 1).is_none_or(|next| start + length < next.start as usize);
            let rest = Piece { start: start as u32, source, source_offset: first as u32 };
            self.origin(
                if is_near { rest } else { *self.pieces.get(self.piece_at(start + length)?)? },
                start + length,
            )
        });
        let end = last
            .filter(|&(other, last)| other == source && last >= first)
            .map_or(first, |(_, last)| last + 1);
        let source = self.sources.get(source as usize)?;
        Some((source, source.text().floor_char_boundary(first)..source.text().ceil_char_boundary(end)))
    }

    fn piece_at(&self, offset: usize) -> Option<usize> {
        // Most questions are about the line of the one before, or the next.
        let holds = |index: usize| {
            self.pieces.get(index).is_some_and(|piece| piece.start as usize <= offset)
                && self.pieces.get(index + 1).is_none_or(|next| offset < next.start as usize)
        };
        let recent = self.recent_piece.load(Ordering::Relaxed);
        let index = (recent..recent + 3).find(|&index| holds(index));
        let index = index
            .or_else(|| self.pieces.partition_point(|piece| piece.start as usize <= offset).checked_sub(1))?;
        self.recent_piece.store(index, Ordering::Relaxed);
        Some(index)
    }

    /// A piece is its line less some blanks, so walking the two side by side finds any byte again.
    fn origin(&self, piece: Piece, offset: usize) -> Option<(u32, usize)> {
        let line = self.sources.get(piece.source as usize)?.text().as_bytes();
        let mut at = piece.source_offset as usize;
        for &kept in self.text.as_bytes().get(piece.start as usize..(offset + 1).min(self.text.len()))? {
            while line.get(at).is_some_and(|&byte| byte <= b' ' && byte != kept) {
                at += 1;
            }
            at += 1;
        }
        Some((piece.source, at.saturating_sub(1)))
    }
}
