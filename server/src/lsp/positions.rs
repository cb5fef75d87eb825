//! Between the engine's paths and byte offsets, and LSP's URIs and positions.

use std::collections::BTreeMap;

use forelink_model::{Edit, FilePath, Files, Span, Text};
use tower_lsp_server::ls_types::{
    DocumentChanges, Location, OneOf, OptionalVersionedTextDocumentIdentifier, Position, Range,
    TextDocumentEdit, TextEdit, Uri, WorkspaceEdit,
};

use super::protocol::Abilities;
use super::tabs::{Tab, Tabs};

/// What a position's `character` counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

impl Encoding {
    fn width(self, character: char) -> usize {
        match self {
            Self::Utf8 => character.len_utf8(),
            Self::Utf16 => character.len_utf16(),
        }
    }

    /// The byte in `line` that `character` means. Past the line's end, it means that end.
    pub fn byte_in(self, line: &str, character: u32) -> usize {
        let mut passed = 0;
        let found = line.char_indices().find(|&(_, next)| {
            passed += self.width(next);
            passed > character as usize
        });
        found.map_or(line.len(), |(byte, _)| byte)
    }

    pub fn offset(self, text: &Text, position: Position) -> Option<usize> {
        let line = text.line_range(position.line as usize + 1);
        Some(line.start + self.byte_in(text.as_str().get(line)?, position.character))
    }

    pub fn range(self, text: &Text, span: Span) -> Range {
        Range::new(self.position(text, span.start), self.position(text, span.end))
    }

    fn position(self, text: &Text, offset: u32) -> Position {
        let place = text.position(offset as usize);
        let line = text.as_str().get(text.line_range(place.line)).unwrap_or_default();
        let character: usize = line.chars().take(place.column - 1).map(|before| self.width(before)).sum();
        Position::new(place.line as u32 - 1, character as u32)
    }
}

/// `None` for `git:`, `untitled:` and the like, whose paths name no file.
pub fn path_of(uri: &Uri) -> Option<FilePath> {
    let is_file = uri.scheme().as_str().eq_ignore_ascii_case("file");
    uri.to_file_path().filter(|_| is_file).map(|path| FilePath::from_path(&path))
}

pub fn uri_of(path: FilePath) -> Option<Uri> {
    Uri::from_file_path(path.as_path())
}

/// Converts by the texts that one analysis saw.
#[derive(Clone, Copy)]
pub struct Positions<'a> {
    pub files: &'a Files,
    pub tabs: &'a Tabs,
    pub abilities: Abilities,
}

impl Positions<'_> {
    /// The file's start where it cannot be read.
    pub fn range(self, span: Span) -> Range {
        let Ok(text) = self.files.read(span.file) else { return Range::default() };
        self.abilities.encoding.range(&text, span)
    }

    pub fn location(self, span: Span) -> Option<Location> {
        Some(Location::new(uri_of(span.file)?, self.range(span)))
    }

    /// `None` also where the editor shows a text that the file no longer has.
    pub fn span(self, uri: &Uri, range: Range) -> Option<Span> {
        let file = path_of(uri).filter(|file| !self.tabs.get(file).is_some_and(Tab::is_outdated))?;
        let text = self.files.read(file).ok()?;
        let offset = |position| self.abilities.encoding.offset(&text, position);
        Some(Span::new(file, offset(range.start)?..offset(range.end)?))
    }

    /// Each file's edits name the tab that shows it and, where the editor takes that, the version that they fit.
    pub fn workspace_edit(self, edits: &[Edit]) -> Result<WorkspaceEdit, String> {
        let mut by_file: BTreeMap<FilePath, Vec<TextEdit>> = BTreeMap::new();
        for edit in edits {
            let file = edit.span.file;
            let text = self.files.read(file).map_err(|error| format!("{file} {error}"))?;
            let is_its_tab = |name: &&FilePath| self.files.real(**name) == self.files.real(file);
            let name = if self.tabs.contains_key(&file) { None } else { self.tabs.keys().find(is_its_tab) };
            let new = TextEdit::new(self.range(edit.span), text.inserted_by(edit));
            by_file.entry(*name.unwrap_or(&file)).or_default().push(new);
        }

        let mut documents = Vec::new();
        for (file, edits) in by_file {
            let tab = self.tabs.get(&file);
            if tab.is_some_and(Tab::is_outdated) {
                return Err(format!("{} has changed on disk: load it again first", file.file_name()));
            }
            let uri = uri_of(file).ok_or_else(|| format!("{file} has no URI"))?;
            documents.push((
                OptionalVersionedTextDocumentIdentifier { uri, version: tab.map(|it| it.document.version) },
                edits,
            ));
        }

        if !self.abilities.takes_versions {
            return Ok(WorkspaceEdit::new(
                documents.into_iter().map(|(document, edits)| (document.uri, edits)).collect(),
            ));
        }
        let versioned = |(text_document, edits): (_, Vec<TextEdit>)| TextDocumentEdit {
            text_document,
            edits: edits.into_iter().map(OneOf::Left).collect(),
        };
        let changes = DocumentChanges::Edits(documents.into_iter().map(versioned).collect());
        Ok(WorkspaceEdit { document_changes: Some(changes), ..WorkspaceEdit::default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_encoding_counts_in_its_own_units_both_ways() {
        let files = Files::default().with([("/none/é a.c", "\r\né🚀 x\r\n")]);
        let span = Span::new(FilePath::new("/none/é a.c"), 8..9);
        for (encoding, character) in [(Encoding::Utf8, 7), (Encoding::Utf16, 4)] {
            let positions = Positions {
                files: &files,
                tabs: &Tabs::new(),
                abilities: Abilities { encoding, ..Abilities::default() },
            };
            let location = positions.location(span).unwrap();
            assert_eq!(location.uri.as_str(), "file:///none/%C3%A9%20a.c");
            assert_eq!(
                location.range,
                Range::new(Position::new(1, character), Position::new(1, character + 1))
            );
            assert_eq!(positions.span(&location.uri, location.range), Some(span));
        }
    }

    #[test]
    fn a_position_inside_a_character_or_past_the_line_is_clamped() {
        assert_eq!(Encoding::Utf16.byte_in("a🚀b", 2), 1);
        assert_eq!(Encoding::Utf8.byte_in("a🚀b", u32::MAX), 6);
    }

    #[test]
    fn only_file_uris_are_paths() {
        assert_eq!(path_of(&"git:/a/b.c".parse().unwrap()), None);
    }
}
