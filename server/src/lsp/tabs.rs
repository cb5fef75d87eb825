//! The open documents, and how each stands to its file on disk.
//!
//! A tab's text counts in place of the disk's. But one without edits of its own only shows what the disk once had:
//! when its file is changed, moved or deleted, the disk counts again.

use std::collections::BTreeMap;
use std::sync::Arc;

use forelink_model::{FilePath, Files, Text};

#[derive(Clone)]
pub struct Document {
    pub text: Arc<Text>,
    pub version: i32,
}

/// By the editor's name for each.
pub type Tabs = BTreeMap<FilePath, Tab>;

#[derive(Clone)]
pub struct Tab {
    pub document: Document,
    /// The last moment at which the tab and the disk agreed.
    saved: Option<Saved>,
    /// The digest of the file when it was last looked at, where there was one.
    on_disk: Option<u64>,
}

/// Two digests, since an editor may decode a file differently, or end its last line.
#[derive(Clone, Copy)]
struct Saved {
    text: u64,
    file: u64,
}

impl Tab {
    /// The file may have changed since the editor read it, so the text that a check `last_saw` there counts too.
    pub fn open(path: FilePath, document: Document, last_saw: Option<Arc<Text>>) -> Self {
        let plain = |text: &Text| text.as_str().trim_end().bytes().filter(u8::is_ascii).collect::<Vec<_>>();
        let is_alike = |file: &&Arc<Text>| plain(file) == plain(&document.text);
        let file = Files::default().read(path).ok();

        let source = file.iter().chain(&last_saw).find(is_alike);
        let saved = source.map(|file| Saved { text: document.text.digest(), file: file.digest() });
        Self { document, saved, on_disk: file.map(|file| file.digest()) }
    }

    pub fn change(&mut self, document: Document) {
        self.document = document;
        // An editor reloads a file by a change like any other.
        if self.on_disk == Some(self.document.text.digest()) {
            self.mark_saved();
        }
    }

    pub fn look_at_disk(&mut self, path: FilePath) {
        self.on_disk = Files::default().read(path).ok().map(|file| file.digest());
        self.change(self.document.clone());
    }

    pub fn mark_saved(&mut self) {
        self.saved = self.on_disk.map(|file| Saved { text: self.document.text.digest(), file });
    }

    pub fn is_unsaved(&self) -> bool {
        self.saved.is_none_or(|saved| saved.text != self.document.text.digest())
    }

    pub fn is_deleted(&self) -> bool {
        self.is_outdated() && self.on_disk.is_none()
    }

    /// It has no edits, and its file is no longer what it shows.
    pub fn is_outdated(&self) -> bool {
        !self.is_unsaved() && self.saved.map(|saved| saved.file) != self.on_disk
    }
}
