//! A file's content as every reader sees it, and the way back to its bytes.

use std::sync::OnceLock;

use crate::{Edit, Span};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Decoded text without a byte order mark, and with `\n` for each `\r\n`.
#[derive(Debug)]
pub struct Text {
    content: String,
    latin1: bool,
    marked: bool,
    /// The offsets of the newlines that are `\r\n` in the file.
    crlf: Vec<u32>,
    digest: OnceLock<u64>,
    line_starts: OnceLock<Vec<u32>>,
}

/// Lines and columns count from 1, columns in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Text {
    pub fn new(content: impl Into<String>) -> Self {
        let mut content = content.into();
        let marked = content.starts_with(BYTE_ORDER_MARK);
        if marked {
            content.drain(..BYTE_ORDER_MARK.len());
        }
        let mut crlf = Vec::new();
        if memchr::memchr(b'\r', content.as_bytes()).is_some() {
            crlf.extend(content.match_indices("\r\n").enumerate().map(|(nth, (at, _))| (at - nth) as u32));
            content = content.replace("\r\n", "\n");
        }
        Self { content, latin1: false, marked, crlf, digest: OnceLock::new(), line_starts: OnceLock::new() }
    }

    /// What is not UTF-8 is read as Latin-1, which keeps every byte.
    pub fn decode(bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(content) => Self::new(content),
            Err(error) => {
                let unmarked = error.as_bytes().strip_prefix(BYTE_ORDER_MARK.as_bytes());
                let bytes = unmarked.unwrap_or(error.as_bytes());
                let content: String = bytes.iter().copied().map(char::from).collect();
                Self { latin1: true, marked: unmarked.is_some(), ..Self::new(content) }
            }
        }
    }

    /// The file's bytes, in its own encoding and line endings.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.content.len() + self.crlf.len() + BYTE_ORDER_MARK.len());
        if self.marked {
            bytes.extend(BYTE_ORDER_MARK.bytes());
        }

        let mut crlf = self.crlf.iter().peekable();
        for (offset, character) in self.content.char_indices() {
            if crlf.next_if(|&&at| at as usize == offset).is_some() {
                bytes.push(b'\r');
            }
            match u8::try_from(character) {
                Ok(byte) if self.latin1 => bytes.push(byte),
                _ => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        bytes
    }

    /// The text after `edits`, or `None` where they overlap or lie outside it.
    /// New lines end as most of the file's lines do.
    pub fn edited<'a>(&self, edits: impl IntoIterator<Item = &'a Edit>) -> Option<Self> {
        let mut edits: Vec<_> = edits.into_iter().collect();
        edits.sort_by_key(|edit| edit.span);
        let mut raw = String::with_capacity(self.content.len());
        let mut done = 0;
        for edit in edits {
            self.copy_raw(done, edit.span.start as usize, &mut raw)?;
            raw.push_str(&self.inserted_by(edit));
            done = edit.span.end as usize;
        }
        self.copy_raw(done, self.content.len(), &mut raw)?;
        Some(Self { latin1: self.latin1, marked: self.marked, ..Self::new(raw) })
    }

    fn copy_raw(&self, mut start: usize, end: usize, raw: &mut String) -> Option<()> {
        let first = self.crlf.partition_point(|&at| (at as usize) < start);
        for at in self.crlf[first..].iter().map(|&at| at as usize).take_while(|&at| at < end) {
            raw.extend([self.content.get(start..at)?, "\r"]);
            start = at;
        }
        raw.push_str(self.content.get(start..end)?);
        Some(())
    }

    /// Whether `text` would mean the same in this file. The names of files are UTF-8, so a Latin-1 file takes
    /// no word beyond ASCII but those that it holds already.
    pub fn can_hold(&self, text: &str) -> bool {
        !self.latin1
            || text.split_ascii_whitespace().all(|word| word.is_ascii() || self.content.contains(word))
    }

    /// What an edit writes. One that replaces the whole text by itself is there to end its lines in `\n`.
    pub fn inserted_by(&self, edit: &Edit) -> String {
        let only_converts = edit.span.range() == (0..self.content.len()) && edit.text == self.content;
        if only_converts { edit.text.clone() } else { edit.text.replace('\n', self.line_ending()) }
    }

    /// Where the first line that ends in CRLF ends.
    pub fn first_crlf(&self) -> Option<usize> {
        self.crlf.first().map(|&offset| offset as usize)
    }

    pub fn line_ending(&self) -> &'static str {
        if self.crlf.len() * 2 >= self.line_starts().len() { "\r\n" } else { "\n" }
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    /// Empty where the span does not fit this text.
    pub fn slice(&self, span: Span) -> &str {
        self.content.get(span.range()).unwrap_or_default()
    }

    /// A hash of the decoded content.
    pub fn digest(&self) -> u64 {
        *self.digest.get_or_init(|| xxhash_rust::xxh3::xxh3_64(self.content.as_bytes()))
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = self.content.floor_char_boundary(offset);
        let line = self.line_starts().partition_point(|&start| start as usize <= offset);
        let column = self.content[self.line_range(line).start..offset].chars().count() + 1;
        Position { line, column }
    }

    /// The bytes of a line, counted from 1, without its newline. Past the last line it is empty.
    pub fn line_range(&self, line: usize) -> std::ops::Range<usize> {
        let start_of = |index: usize| self.line_starts().get(index).map(|&start| start as usize);
        let end = self.content.len();
        start_of(line.saturating_sub(1)).unwrap_or(end)..start_of(line.max(1)).map_or(end, |next| next - 1)
    }

    /// The line that holds `offset`, without its newline.
    pub fn line_around(&self, offset: usize) -> std::ops::Range<usize> {
        self.line_range(self.position(offset).line)
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let after_newlines = memchr::memchr_iter(b'\n', self.content.as_bytes()).map(|at| at as u32 + 1);
            std::iter::once(0).chain(after_newlines).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FilePath;

    fn edit(range: std::ops::Range<usize>, text: &str) -> Edit {
        Edit::replace(Span::new(FilePath::new("/f"), range), text)
    }

    #[test]
    fn an_edit_keeps_the_encoding_and_each_line_ending() {
        let text = Text::decode(b"\xef\xbb\xbf# caf\xe9\r\nA = 1\r\nB = 2\nC = 3\r\n".to_vec());
        assert_eq!(text.as_str(), "# café\nA = 1\nB = 2\nC = 3\n");
        let edited = text.edited(&[edit(13..13, " x\nD = 4")]).unwrap();
        assert_eq!(edited.encode(), b"\xef\xbb\xbf# caf\xe9\r\nA = 1 x\r\nD = 4\r\nB = 2\nC = 3\r\n");
    }

    #[test]
    fn overlapping_edits_are_refused() {
        assert!(Text::new("abcdef").edited(&[edit(0..3, "x"), edit(2..4, "y")]).is_none());
        assert!(Text::new("abc").edited(&[edit(2..9, "x")]).is_none());
    }

    #[test]
    fn columns_count_characters() {
        let text = Text::new("a\néé x");
        assert_eq!(text.position(7), Position { line: 2, column: 4 });
        assert_eq!(text.position(99), Position { line: 2, column: 5 });
    }
}
