//! The traditional mode that Fortran compilers use: text in, text out, with every column kept.

use std::ops::Range;
use std::sync::Arc;

use forelink_model::{BlindSpot, FilePath, Gap, Name, Span};

use super::lexer::{is_identifier_byte, spelling};
use super::run::{FileRun, Outcome};

/// The text that one token's worth of the budget pays for.
const BYTES_PER_TOKEN: usize = 16;

/// A Fortran source after preprocessing, with its source map.
#[derive(Debug)]
pub struct Preprocessed {
    /// Headers are pasted in. One that was not found has become a Fortran `include` line.
    pub text: String,
    pub blind_spots: Vec<BlindSpot>,
    /// The gaps that matter only where a fact rests on them.
    pub unresolved: Vec<Arc<Gap>>,
    /// The premises of the macros that it tests or uses.
    pub consulted: Vec<Name>,
    /// Some of the text rests on an assumption.
    pub has_premises: bool,
    source: FilePath,
    pieces: Vec<Piece>,
}

/// A stretch of the output, which ends where the next begins.
#[derive(Clone, Copy, Debug)]
struct Piece {
    start: usize,
    origin: Span,
    /// It is a copy of `origin`, and not what a macro there made.
    verbatim: bool,
    premise: Option<Name>,
}

impl Preprocessed {
    fn piece_at(&self, offset: usize) -> Option<&Piece> {
        self.pieces.get(self.pieces.partition_point(|piece| piece.start <= offset).checked_sub(1)?)
    }

    /// Where a part of the text came from. What a macro made maps to the macro's use.
    pub fn span(&self, range: Range<usize>) -> Span {
        let place = |within: usize, offset: usize| {
            let piece = self.piece_at(within)?;
            let moved = (piece.origin.start as usize + offset - piece.start).min(piece.origin.end as usize);
            Some(if piece.verbatim { Span::at(piece.origin.file, moved) } else { piece.origin })
        };
        let first = place(range.start, range.start).unwrap_or(Span::at(self.source, 0));
        let last = (!range.is_empty()).then(|| place(range.end - 1, range.end)).flatten();
        last.map_or(first, |last| first.cover(last))
    }

    /// Whether these very bytes stand together in one file, and so can be edited.
    pub fn is_verbatim(&self, range: Range<usize>) -> bool {
        let last = self.piece_at(range.end.saturating_sub(1).max(range.start));
        last.is_some_and(|piece| piece.verbatim && piece.start <= range.start)
    }

    /// The first assumption that a part of the text rests on.
    pub fn premise(&self, range: Range<usize>) -> Option<Name> {
        let first = self.pieces.partition_point(|piece| piece.start <= range.start).saturating_sub(1);
        let pieces = self.pieces.get(first..)?.iter();
        pieces.take_while(|piece| piece.start < range.end).find_map(|piece| piece.premise)
    }
}

pub struct Writer {
    pub output: Preprocessed,
    /// For each first byte, the lengths of the macros' names. It spares most identifiers a look-up.
    lengths: [u64; 256],
    /// The bytes that may start a macro's name or anything else that is not merely copied.
    stops: [bool; 256],
}

impl Writer {
    pub fn new(source: FilePath) -> Self {
        let output = Preprocessed {
            text: String::new(),
            blind_spots: Vec::new(),
            unresolved: Vec::new(),
            consulted: Vec::new(),
            has_premises: false,
            source,
            pieces: Vec::new(),
        };
        let mut writer = Self { output, lengths: [0; 256], stops: [false; 256] };
        for byte in [b'#', b'/', b'\\'] {
            writer.stops[usize::from(byte)] = true;
        }
        ["__FILE__", "__LINE__", "__DATE__", "__TIME__"]
            .into_iter()
            .for_each(|name| writer.watch(name.into()));
        writer
    }

    pub fn watch(&mut self, name: Name) {
        if let Some(first) = name.bytes().next() {
            self.lengths[usize::from(first)] |= 1 << (name.len() % 64);
            self.stops[usize::from(first)] = true;
        }
    }

    fn may_be_macro(&self, first: u8, length: usize) -> bool {
        self.lengths[usize::from(first)] & (1 << (length % 64)) != 0
    }

    /// How many bytes of whole lines at the start of `text` hold no directive, comment, splice or macro.
    fn plain_lines(&self, text: &[u8]) -> usize {
        let is_letter = |byte: u8| byte.is_ascii_alphabetic() || byte == b'_';
        let mut end = text.len();
        for (at, &byte) in text.iter().enumerate() {
            if !self.stops[usize::from(byte)] {
                continue;
            }
            let is_special = match byte {
                b'#' | b'\\' => true,
                b'/' => text.get(at + 1) == Some(&b'*'),
                _ if at > 0 && is_letter(text[at - 1]) => false,
                _ => self
                    .may_be_macro(byte, text[at..].iter().take_while(|&&it| is_identifier_byte(it)).count()),
            };
            if is_special {
                end = at;
                break;
            }
        }
        memchr::memrchr(b'\n', &text[..end]).map_or(0, |newline| newline + 1)
    }

    /// Notes that an assumption left text out here.
    pub fn mark(&mut self, origin: Span, premise: Name) {
        let start = self.output.text.len();
        self.output.pieces.push(Piece { start, origin, verbatim: false, premise: Some(premise) });
        self.output.has_premises = true;
    }

    fn push(&mut self, text: &str, origin: Span, verbatim: bool, premise: Option<Name>) {
        self.output.has_premises |= premise.is_some();
        let Preprocessed { text: output, pieces, .. } = &mut self.output;
        match pieces.last_mut() {
            _ if text.is_empty() => {}
            Some(last)
                if verbatim
                    && last.verbatim
                    && last.premise == premise
                    && last.origin.at_end() == origin.at_start() =>
            {
                last.origin.end = origin.end;
            }
            _ => pieces.push(Piece { start: output.len(), origin, verbatim, premise }),
        }
        output.push_str(text);
    }
}

impl FileRun<'_, '_> {
    pub(super) fn write_lines(&mut self) -> Outcome<()> {
        self.spend(self.lexer.text.len() / BYTES_PER_TOKEN)?;
        // This reads the lines itself, and hands over only in the middle of one.
        self.at_line_start = false;
        loop {
            self.copy_plain_lines();
            if self.lexer.at_end() {
                return Ok(());
            }

            if self.lexer.take_hash() {
                self.directive()?;
                self.lexer.next_line();
            } else {
                self.write_line()?;
            }
        }
    }

    /// Most lines of most Fortran are nothing to the preprocessor.
    fn copy_plain_lines(&mut self) {
        let Some(writer) = &self.unit.writer else { return };
        let start = self.lexer.offset;
        self.lexer.offset += writer.plain_lines(self.lexer.rest().as_bytes());
        if self.lexer.offset > start {
            self.copy(start..self.lexer.offset);
        }
    }

    fn write_line(&mut self) -> Outcome<()> {
        let mut copied = self.lexer.offset;
        while let Some(byte) = self.lexer.byte(0).filter(|&byte| byte != b'\n') {
            let before = self.lexer;
            match byte {
                b'"' | b'\'' => drop(self.lexer.quoted(byte)),
                b'/' | b'\\' if self.lexer.skip_comment() || self.lexer.skip_splice() => {
                    self.copy(copied..before.offset);
                    copied = self.lexer.offset;
                }
                _ if is_identifier_byte(byte) && !byte.is_ascii_digit() => {
                    self.lexer.skip_identifier();
                    let length = self.lexer.offset - before.offset;
                    if self.unit.writer.as_ref().is_some_and(|writer| writer.may_be_macro(byte, length)) {
                        self.copy(copied..before.offset);
                        self.lexer = before;
                        self.write_identifier()?;
                        copied = self.lexer.offset;
                    }
                }
                b' ' => {
                    self.lexer.offset += self.lexer.rest().bytes().take_while(|&next| next == b' ').count()
                }
                _ => self.lexer.offset += 1,
            }
        }

        if self.lexer.at_end() {
            self.copy(copied..self.lexer.offset);
            self.write("\n", Span::at(self.lexer.file, self.lexer.offset), None);
        } else {
            self.lexer.offset += 1;
            self.copy(copied..self.lexer.offset);
        }
        Ok(())
    }

    fn write_identifier(&mut self) -> Outcome<()> {
        let Some(token) = self.lexer.on_line() else { return Ok(()) };
        match &self.expand_use(token)?[..] {
            [same] if same.text == token.text && same.premise.is_none() => self.copy(token.span.range()),
            tokens => {
                let text = spelling(tokens);
                self.spend(text.len() / BYTES_PER_TOKEN)?;
                let origin = token.span.cover(Span::at(self.lexer.file, self.lexer.offset));
                self.write(&text, origin, tokens.iter().find_map(|token| token.premise));
            }
        }
        Ok(())
    }

    pub(super) fn write_include(&mut self, name: &str, origin: Span, premise: Option<Name>) {
        self.write(&format!("      include \"{name}\"\n"), origin, premise);
    }

    fn write(&mut self, text: &str, origin: Span, premise: Option<Name>) {
        if let Some(writer) = &mut self.unit.writer {
            writer.push(text, origin, false, self.premise.or(premise));
        }
    }

    fn copy(&mut self, range: Range<usize>) {
        if let (Some(writer), Some(text)) = (&mut self.unit.writer, self.lexer.text.get(range.clone())) {
            writer.push(text, Span::new(self.lexer.file, range), true, self.premise);
        }
    }
}
