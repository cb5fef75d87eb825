//! The toolchain's way to the disk. All that it learns is kept, so it notes what would outdate that.

use std::io::Read;
use std::os::unix::fs::MetadataExt;

use dashmap::DashMap;
use forelink_model::{FilePath, Name, shape_of};
use rustc_hash::FxBuildHasher;

use super::{Entry, MAX_PROBED_BYTES};
use crate::Toolchain;

#[derive(Default)]
pub(crate) struct Disk {
    /// A hash of the first answer to each question.
    answers: DashMap<(FilePath, Question), u64, FxBuildHasher>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    Entry,
    RealPath,
    Names,
    LibraryFiles,
    /// Libraries are too large to hash, so their size and times stand for their bytes.
    Content,
}

impl Disk {
    pub fn entry(&self, path: FilePath) -> Option<Entry> {
        self.noted(path, Question::Entry, entry(path))
    }

    /// With every symbolic link followed.
    pub fn real_path(&self, path: FilePath) -> FilePath {
        self.noted(path, Question::RealPath, path.real())
    }

    pub fn names_in(&self, folder: FilePath) -> Vec<Name> {
        self.noted(folder, Question::Names, names_in(folder))
    }

    /// The file names in a folder that `-l` can mean, sorted.
    pub fn library_files(&self, folder: FilePath) -> Vec<Name> {
        self.noted(folder, Question::LibraryFiles, library_files(folder))
    }

    /// To be called before a file is opened.
    pub fn note_content(&self, path: FilePath) {
        self.answers.entry((path, Question::Content)).or_insert_with(|| answer(path, Question::Content));
    }

    /// The start of a regular file.
    pub fn read_start(&self, path: FilePath, limit: u64) -> Option<Vec<u8>> {
        self.note_content(path);
        let size = path.as_path().metadata().ok().filter(|found| found.is_file())?.len().min(limit);
        let mut bytes = Vec::with_capacity(size as usize);
        std::fs::File::open(path.as_path()).ok()?.take(size).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    pub fn read_text(&self, path: FilePath) -> Option<String> {
        Some(String::from_utf8_lossy(&self.read_start(path, MAX_PROBED_BYTES)?).into_owned())
    }

    fn noted<T: std::hash::Hash>(&self, path: FilePath, question: Question, answer: T) -> T {
        if !self.answers.contains_key(&(path, question)) {
            self.answers.entry((path, question)).or_insert(shape_of(&answer));
        }
        answer
    }
}

impl Toolchain {
    /// Every path that it has looked at, or looked for in vain.
    pub fn paths_read(&self) -> Vec<FilePath> {
        self.machine.disk.answers.iter().map(|entry| entry.key().0).collect()
    }

    /// The paths that are no longer as it found them. With any, it and all that rests on it are out of date.
    pub fn paths_changed(&self) -> Vec<FilePath> {
        let mut changed = Vec::new();
        for entry in &self.machine.disk.answers {
            let (path, question) = *entry.key();
            if answer(path, question) != *entry.value() {
                changed.push(path);
            }
        }
        changed
    }
}

fn answer(path: FilePath, question: Question) -> u64 {
    match question {
        Question::Entry => shape_of(&entry(path)),
        Question::RealPath => shape_of(&path.real()),
        Question::Names => shape_of(&names_in(path)),
        Question::LibraryFiles => shape_of(&library_files(path)),
        Question::Content => {
            let found = path.as_path().metadata().ok();
            shape_of(&found.map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
        }
    }
}

fn entry(path: FilePath) -> Option<Entry> {
    let found = path.as_path().metadata().ok()?;
    found.is_file().then_some(Entry::File).or(found.is_dir().then_some(Entry::Folder))
}

fn names_in(folder: FilePath) -> Vec<Name> {
    let entries = folder.as_path().read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.map(|entry| Name::from(entry.file_name().to_string_lossy().as_ref())).collect();
    names.sort_unstable();
    names
}

fn library_files(folder: FilePath) -> Vec<Name> {
    let mut names = names_in(folder);
    names.retain(|name| name.starts_with("lib") && (name.ends_with(".so") || name.ends_with(".a")));
    names
}
