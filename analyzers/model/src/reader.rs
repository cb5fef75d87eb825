//! Reading that remembers what it saw, so that a cached result knows when it is stale.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Content, FileKind, FilePath, Files, Listing, Text, shape_of};

/// Reads [`Files`] on behalf of one computation.
pub struct Reader<'a> {
    files: &'a Files,
    seen: RefCell<FxHashMap<(FilePath, Question), u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Question {
    Content,
    Head,
    Kind,
    Listing,
    ListingError,
}

/// The questions that a computation asked, failed ones too, each with a hash of its answer.
#[derive(Clone, Debug, Default)]
pub struct Reads(Box<[((FilePath, Question), u64)]>);

impl<'a> Reader<'a> {
    pub fn new(files: &'a Files) -> Self {
        Self { files, seen: RefCell::default() }
    }

    pub fn read(&self, path: FilePath) -> Content {
        let content = self.files.read(path);
        self.note(path, Question::Content, stamp_of(&content));
        content
    }

    /// The start of a file that may be far too large to keep.
    pub fn head(&self, path: FilePath) -> Text {
        let head = self.files.head(path);
        self.note(path, Question::Head, head.digest());
        head
    }

    pub fn listing_error(&self, folder: FilePath) -> Option<std::io::ErrorKind> {
        let error = self.files.listing_error(folder);
        self.note(folder, Question::ListingError, shape_of(&error));
        error
    }

    pub fn kind(&self, path: FilePath) -> Option<FileKind> {
        let kind = self.files.kind(path);
        self.note(path, Question::Kind, shape_of(&kind));
        kind
    }

    pub fn is_file(&self, path: FilePath) -> bool {
        self.kind(path) == Some(FileKind::File)
    }

    pub fn is_folder(&self, path: FilePath) -> bool {
        self.kind(path) == Some(FileKind::Folder)
    }

    pub fn list(&self, folder: FilePath) -> Listing {
        let listing = self.files.list(folder);
        self.seen.borrow_mut().entry((folder, Question::Listing)).or_insert_with(|| shape_of(&listing));
        listing
    }

    /// The one name of a file that passes through no symbolic link.
    pub fn real(&self, path: FilePath) -> FilePath {
        // No answer is noted: when a link changes, the workspace keeps nothing.
        self.files.real(path)
    }

    pub fn is_link(&self, path: FilePath) -> bool {
        self.files.is_link(path)
    }

    /// A reader for a part that is cached on its own. Hand its [`Reads`] to [`Reader::absorb`].
    pub fn fork(&self) -> Self {
        Self::new(self.files)
    }

    pub fn absorb(&self, reads: &Reads) {
        self.seen.borrow_mut().extend(reads.0.iter().copied());
    }

    /// Whether a cached part is still good. If so, its reads become this reader's.
    pub fn reuse(&self, reads: &Reads) -> bool {
        let holds = reads.hold(self.files);
        if holds {
            self.absorb(reads);
        }
        holds
    }

    /// What it has been asked until now.
    pub fn so_far(&self) -> Reads {
        Reads(self.seen.borrow().iter().map(|(&asked, &stamp)| (asked, stamp)).collect())
    }

    pub fn finish(self) -> Reads {
        Reads(self.seen.into_inner().into_iter().collect())
    }

    fn note(&self, path: FilePath, question: Question, stamp: u64) {
        self.seen.borrow_mut().insert((path, question), stamp);
    }
}

impl Reads {
    /// Whether every question still has the same answer.
    pub fn hold(&self, files: &Files) -> bool {
        self.0.iter().all(|&((path, question), stamp)| answer(files, path, question) == stamp)
    }

    /// As [`Reads::hold`], given that only the answers about `changed` paths can differ.
    pub fn survive(&self, changed: &FxHashSet<FilePath>, files: &Files) -> bool {
        let mut suspects = self.0.iter().filter(|((path, _), _)| changed.contains(path));
        suspects.all(|&((path, question), stamp)| answer(files, path, question) == stamp)
    }

    /// Every path that was asked about.
    pub fn paths(&self) -> impl Iterator<Item = FilePath> {
        self.0.iter().map(|((path, _), _)| *path)
    }

    /// The files whose content was asked for.
    pub fn opened(&self) -> impl Iterator<Item = FilePath> {
        self.0.iter().filter(|((_, question), _)| *question == Question::Content).map(|((path, _), _)| *path)
    }
}

fn answer(files: &Files, path: FilePath, question: Question) -> u64 {
    match question {
        Question::Content => stamp_of(&files.read(path)),
        Question::Head => files.head(path).digest(),
        Question::ListingError => shape_of(&files.listing_error(path)),
        Question::Kind => shape_of(&files.kind(path)),
        Question::Listing => shape_of(&files.list(path)),
    }
}

fn stamp_of(content: &Content) -> u64 {
    content.as_ref().map_or_else(shape_of, |text| text.digest() ^ u64::from(text.first_crlf().is_some()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failed_look_ups_and_listings_go_stale_too() {
        let files = Files::default().with([("/none/a.c", "int a;")]);
        let reader = Reader::new(&files);
        assert!(!reader.is_file(FilePath::new("/none/b.h")));
        reader.list(FilePath::new("/none/src"));
        let reads = reader.finish();
        assert!(reads.hold(&files.clone().with([("/none/a.c", "int b;")])));
        assert!(!reads.hold(&files.clone().with([("/none/b.h", "")])));
        assert!(!reads.hold(&files.with([("/none/src/c.c", "")])));
    }
}
