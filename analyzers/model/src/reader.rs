//! Reading that remembers what it saw, so that a cached result knows when it is stale.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Content, FileKind, FilePath, Files, Listing, Text, shape_of};

/// Reads [`Files`] on behalf of one computation.
pub struct Reader<'a> {
    files: &'a Files,
    seen: RefCell<FxHashMap<(FilePath, Question), u64>>,
    /// By their addresses.
    shared: RefCell<FxHashMap<usize, Arc<SharedReads>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Question {
    Content,
    Head,
    Kind,
    Listing,
    ListingError,
    Modified,
    IsEdited,
}

/// The questions that a computation asked, failed ones too, each with a hash of its answer.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    own: Box<[Answer]>,
    shared: Box<[Arc<SharedReads>]>,
}

type Answer = ((FilePath, Question), u64);

/// The reads of a part that many computations use, such as the search for a header. They are kept once, and
/// checked once for each state of the files.
#[derive(Debug)]
pub struct SharedReads {
    answers: Box<[Answer]>,
    /// The last edition of the files in which they held.
    held_in: AtomicU64,
}

impl SharedReads {
    fn hold_if(&self, files: &Files, check: impl FnOnce(&[Answer]) -> bool) -> bool {
        let edition = files.edition();
        if self.held_in.load(Ordering::Relaxed) == edition {
            return true;
        }
        let holds = check(&self.answers);
        if holds {
            self.held_in.store(edition, Ordering::Relaxed);
        }
        holds
    }
}

impl<'a> Reader<'a> {
    pub fn new(files: &'a Files) -> Self {
        Self { files, seen: RefCell::default(), shared: RefCell::default() }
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

    pub fn modified(&self, path: FilePath) -> Option<std::time::SystemTime> {
        let time = self.files.modified(path);
        self.note(path, Question::Modified, shape_of(&time));
        time
    }

    pub fn is_edited(&self, path: FilePath) -> bool {
        let is_edited = self.files.is_edited(path);
        self.note(path, Question::IsEdited, u64::from(is_edited));
        is_edited
    }

    /// What is read through these is not noted.
    pub fn files_on_disk(&self) -> Files {
        self.files.without_overlays()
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
        self.seen.borrow_mut().extend(reads.own.iter().copied());
        reads.shared.iter().for_each(|part| self.keep(part));
    }

    /// As [`Reader::reuse`], without a copy.
    pub fn share(&self, part: &Arc<SharedReads>) -> bool {
        let holds = part.hold_if(self.files, |answers| are_current(answers.iter(), self.files));
        if holds {
            self.keep(part);
        }
        holds
    }

    /// Runs `read` with a reader of its own, whose reads other computations can then share.
    pub fn for_sharing<T>(&self, read: impl FnOnce(&Reader) -> T) -> (T, Arc<SharedReads>) {
        let (reader, edition) = (self.fork(), self.files.edition());
        let result = read(&reader);
        let answers = reader.finish().answers().copied().collect();
        let part = Arc::new(SharedReads { answers, held_in: AtomicU64::new(edition) });
        self.keep(&part);
        (result, part)
    }

    fn keep(&self, part: &Arc<SharedReads>) {
        self.shared.borrow_mut().entry(Arc::as_ptr(part).addr()).or_insert_with(|| Arc::clone(part));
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
        Reads {
            own: self.seen.borrow().iter().map(|(&asked, &stamp)| (asked, stamp)).collect(),
            shared: self.shared.borrow().values().cloned().collect(),
        }
    }

    pub fn finish(self) -> Reads {
        Reads {
            own: self.seen.into_inner().into_iter().collect(),
            shared: self.shared.into_inner().into_values().collect(),
        }
    }

    fn note(&self, path: FilePath, question: Question, stamp: u64) {
        self.seen.borrow_mut().insert((path, question), stamp);
    }
}

impl Reads {
    /// Whether every question still has the same answer.
    pub fn hold(&self, files: &Files) -> bool {
        let hold = |answers: &[Answer]| are_current(answers.iter(), files);
        hold(&self.own) && self.shared.iter().all(|part| part.hold_if(files, hold))
    }

    /// As [`Reads::hold`], given that only the answers about `changed` paths can differ.
    pub fn survive(&self, changed: &FxHashSet<FilePath>, files: &Files) -> bool {
        let survive = |answers: &[Answer]| {
            are_current(answers.iter().filter(|((path, _), _)| changed.contains(path)), files)
        };
        survive(&self.own) && self.shared.iter().all(|part| part.hold_if(files, survive))
    }

    /// Every path that was asked about.
    pub fn paths(&self) -> impl Iterator<Item = FilePath> {
        self.answers().map(|((path, _), _)| *path)
    }

    /// The files whose content was asked for.
    pub fn opened(&self) -> impl Iterator<Item = FilePath> {
        self.answers().filter(|((_, question), _)| *question == Question::Content).map(|((path, _), _)| *path)
    }

    fn answers(&self) -> impl Iterator<Item = &Answer> {
        self.own.iter().chain(self.shared.iter().flat_map(|part| &part.answers))
    }
}

fn are_current<'a>(mut answers: impl Iterator<Item = &'a Answer>, files: &Files) -> bool {
    answers.all(|&((path, question), stamp)| answer(files, path, question) == stamp)
}

fn answer(files: &Files, path: FilePath, question: Question) -> u64 {
    match question {
        Question::Content => stamp_of(&files.read(path)),
        Question::Head => files.head(path).digest(),
        Question::ListingError => shape_of(&files.listing_error(path)),
        Question::Modified => shape_of(&files.modified(path)),
        Question::IsEdited => u64::from(files.is_edited(path)),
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

    #[test]
    fn shared_reads_go_stale_for_all_who_share_them() {
        let folder = tempfile::tempdir().unwrap();
        let header = FilePath::from_path(&folder.path().join("b.h"));
        let files = Files::default();
        let (_, part) = Reader::new(&files).for_sharing(|reader| reader.is_file(header));
        let second = Reader::new(&files);
        assert!(second.share(&part));
        let reads = second.finish();
        assert!(reads.hold(&files) && !reads.hold(&files.clone().with([(header.as_str(), "")])));

        std::fs::write(header.as_path(), "").unwrap();
        files.forget(header);
        assert!(!reads.survive(&FxHashSet::from_iter([header]), &files));
    }
}
