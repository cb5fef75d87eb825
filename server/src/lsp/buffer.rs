//! The open documents' texts, exactly as the editor has them.

use std::collections::BTreeMap;
use std::sync::Arc;

use forelink_model::{FilePath, Text};
use tower_lsp_server::ls_types::{Position, TextDocumentContentChangeEvent};

use super::positions::Encoding;
use super::tabs::{Document, Tabs};

#[derive(Default)]
pub struct Buffers {
    pub encoding: Encoding,
    /// Each with its own line endings, which positions count.
    open: BTreeMap<FilePath, (String, Document)>,
}

impl Buffers {
    pub fn open(&mut self, file: FilePath, raw: String, version: i32) -> Document {
        let document = Document { text: Arc::new(Text::new(&raw)), version };
        self.open.insert(file, (raw, document.clone()));
        document
    }

    /// `None` where it is not open.
    pub fn change(
        &mut self,
        file: FilePath,
        changes: Vec<TextDocumentContentChangeEvent>,
        version: i32,
    ) -> Option<Document> {
        let (mut raw, _) = self.open.remove(&file)?;
        changes.into_iter().for_each(|change| apply(&mut raw, change, self.encoding));
        Some(self.open(file, raw, version))
    }

    pub fn close(&mut self, file: FilePath) {
        self.open.remove(&file);
    }

    pub fn text(&self, file: FilePath) -> Option<Arc<Text>> {
        Some(self.open.get(&file)?.1.text.clone())
    }

    /// Whether `file` is among the `tabs`, and no other document has changed since they were taken.
    pub fn differ_only_in(&self, file: FilePath, tabs: &Tabs) -> bool {
        self.open.iter().all(|(own, (_, document))| {
            tabs.get(own).is_some_and(|tab| *own == file || Arc::ptr_eq(&tab.document.text, &document.text))
        })
    }
}

fn apply(text: &mut String, change: TextDocumentContentChangeEvent, encoding: Encoding) {
    match change.range {
        None => *text = change.text,
        Some(range) => {
            let (start, end) = (offset(text, range.start, encoding), offset(text, range.end, encoding));
            text.replace_range(start..end.max(start), &change.text);
        }
    }
}

fn offset(text: &str, position: Position, encoding: Encoding) -> usize {
    let mut lines = text.split_inclusive('\n');
    let start: usize = lines.by_ref().take(position.line as usize).map(str::len).sum();
    let line = lines.next().unwrap_or_default();
    let content = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line);
    start + encoding.byte_in(content, position.character)
}

#[cfg(test)]
mod tests {
    use tower_lsp_server::ls_types::Range;

    use super::*;

    fn changed(text: &str, start: (u32, u32), end: (u32, u32)) -> String {
        let range = Range::new(Position::new(start.0, start.1), Position::new(end.0, end.1));
        let change =
            TextDocumentContentChangeEvent { range: Some(range), range_length: None, text: "_".into() };
        let mut text = text.to_owned();
        apply(&mut text, change, Encoding::Utf16);
        text
    }

    #[test]
    fn a_change_replaces_its_range() {
        assert_eq!(changed("a🚀b\r\ncd\r\n", (0, 3), (1, 1)), "a🚀_d\r\n");
    }

    #[test]
    fn a_range_that_does_not_fit_is_clamped() {
        assert_eq!(changed("ab\r\ncd", (0, 9), (0, 9)), "ab_\r\ncd");
        assert_eq!(changed("ab\n", (7, 7), (0, 0)), "ab\n_");
    }
}
