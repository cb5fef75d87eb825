//! The cache of the disk that lies under every view of the files.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

use crate::files::MAX_FILE_BYTES;
use crate::{Content, FileKind, FilePath, Listing, Name, ReadError, Text};

/// How far into a file a NUL byte marks it as binary.
const BINARY_PROBE_BYTES: u64 = 64 << 10;

/// Linux gives up on a path after this many links.
const MAX_LINKS: usize = 40;

/// A path with more folders than this is taken to hold no link.
const MAX_DEPTH: usize = 128;

pub(crate) fn next_edition() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::SeqCst) + 1
}

/// A number that changes whenever an answer may.
struct Edition(AtomicU64);

impl Default for Edition {
    fn default() -> Self {
        Self(AtomicU64::new(next_edition()))
    }
}

#[derive(Default)]
pub(crate) struct Disk {
    edition: Edition,
    contents: DashMap<FilePath, Content, FxBuildHasher>,
    statuses: DashMap<FilePath, Status, FxBuildHasher>,
    listings: DashMap<FilePath, Listing, FxBuildHasher>,
    real_names: DashMap<FilePath, FilePath, FxBuildHasher>,
    /// By real name, the names through links that have been asked about.
    other_names: DashMap<FilePath, Vec<FilePath>, FxBuildHasher>,
}

#[derive(Clone, Copy, Default)]
struct Status {
    /// Of the target, for a link.
    kind: Option<FileKind>,
    /// The text of a link.
    link: Option<Name>,
}

impl Status {
    fn of(path: FilePath) -> Self {
        let Ok(found) = path.as_path().symlink_metadata() else { return Self::default() };
        if !found.is_symlink() {
            return Self { kind: Some(kind_of(found.file_type())), link: None };
        }
        Self {
            kind: path.as_path().metadata().ok().map(|target| kind_of(target.file_type())),
            link: path.as_path().read_link().ok().map(|text| Name::from(text.to_string_lossy().as_ref())),
        }
    }
}

impl Disk {
    pub fn read(&self, path: FilePath) -> Content {
        cached(&self.contents, path, || {
            // This notes the name, for when the file is edited by another.
            self.real(path);
            self.load(path)
        })
    }

    /// It is not cached, since a project may hold results by the million.
    pub fn head(&self, path: FilePath, length: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        // This notes the name, for when the file is edited by another.
        self.real(path);
        if self.kind(path) == Some(FileKind::File)
            && let Ok(file) = std::fs::File::open(path.as_path())
        {
            // What cannot be read starts with nothing.
            let _ = file.take(length as u64).read_to_end(&mut bytes);
        }
        bytes
    }

    pub fn list(&self, folder: FilePath) -> Listing {
        cached(&self.listings, folder, || list_disk(folder))
    }

    pub fn kind(&self, path: FilePath) -> Option<FileKind> {
        self.status(path).kind
    }

    pub fn is_link(&self, path: FilePath) -> bool {
        self.status(path).link.is_some()
    }

    pub fn links(&self) -> Vec<FilePath> {
        self.statuses.iter().filter(|entry| entry.link.is_some()).map(|entry| *entry.key()).collect()
    }

    pub fn real(&self, path: FilePath) -> FilePath {
        let mut links_left = MAX_LINKS;
        self.follow(path, &mut links_left)
    }

    pub fn names(&self, path: FilePath) -> Vec<FilePath> {
        let real = self.real(path);
        let mut names = self.other_names.get(&real).map(|names| names.clone()).unwrap_or_default();
        names.push(real);
        names.sort_unstable();
        names.dedup();
        names
    }

    pub fn remembers(&self, path: FilePath) -> bool {
        self.contents.contains_key(&path) || self.statuses.contains_key(&path) || self.has_listed(path)
    }

    pub fn has_listed(&self, folder: FilePath) -> bool {
        self.listings.contains_key(&folder)
    }

    pub fn forget(&self, path: FilePath) {
        let known_real = |path: FilePath| self.real_names.get(&path).map(|real| *real);
        let folder = known_real(path.parent()).unwrap_or(path.parent());
        let real = known_real(path).unwrap_or(folder.join(path.file_name()));

        let mut names = vec![path, real];
        for entry in &self.other_names {
            if entry.key().is_within(real) {
                names.extend(entry.value());
            } else if *entry.key() == real.parent() {
                names.extend(entry.value().iter().map(|folder| folder.join(real.file_name())));
            }
        }
        // A name below another adds nothing, and a linked folder may have thousands.
        names.sort_unstable();
        names.dedup_by(|later, earlier| later.is_within(*earlier));

        let is_below = |other: FilePath| names.iter().any(|&name| other.is_within(name));
        let is_related = |other: FilePath| is_below(other) || names.iter().any(|name| name.is_within(other));
        self.contents.retain(|&other, _| !is_below(other));
        self.listings.retain(|&other, _| !is_related(other));
        // Statuses are asked again at once, so that a link stays known as one.
        for mut entry in self.statuses.iter_mut().filter(|entry| is_related(*entry.key())) {
            let path = *entry.key();
            entry.kind = Status::of(path).kind;
        }
        self.edition.0.store(next_edition(), Ordering::SeqCst);
    }

    pub fn edition(&self) -> u64 {
        self.edition.0.load(Ordering::SeqCst)
    }

    pub fn has_other_links(&self, path: FilePath) -> bool {
        // A new link to a folder changes what `link/..` means, and nothing records who wrote that.
        if !self.statuses.contains_key(&path) && path.as_path().is_symlink() && path.as_path().is_dir() {
            return true;
        }
        let mut below = self.statuses.iter().filter(|entry| entry.key().is_within(path));
        below.any(|entry| entry.link != Status::of(*entry.key()).link)
    }

    fn status(&self, path: FilePath) -> Status {
        cached(&self.statuses, path, || Status::of(path))
    }

    fn follow(&self, path: FilePath, links_left: &mut usize) -> FilePath {
        cached(&self.real_names, path, || {
            if path.as_str() == "/" || path.as_str().matches('/').count() > MAX_DEPTH {
                return path;
            }

            let folder = self.follow(path.parent(), links_left);
            let real = match self.status(path).link {
                Some(target) if *links_left > 0 => {
                    *links_left -= 1;
                    self.follow(folder.join(&target), links_left)
                }
                _ => folder.join(path.file_name()),
            };
            if real != path {
                self.other_names.entry(real).or_default().push(path);
            }
            real
        })
    }

    fn load(&self, path: FilePath) -> Content {
        match self.kind(path) {
            None => return Err(ReadError::Absent),
            Some(FileKind::File) => {}
            Some(_) => return Err(ReadError::NotAFile),
        }

        let unreadable = |error: std::io::Error| ReadError::Unreadable(error.kind());
        let file = std::fs::File::open(path.as_path()).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        if size > MAX_FILE_BYTES {
            return Err(ReadError::TooLarge);
        }

        // The stated size bounds the read: files under /proc state none, and some never end.
        let mut rest = file.take(size);
        let mut bytes = Vec::with_capacity(size as usize);
        (&mut rest).take(BINARY_PROBE_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
        if memchr::memchr(0, &bytes).is_some() {
            return Err(ReadError::Binary);
        }

        rest.read_to_end(&mut bytes).map_err(unreadable)?;
        if !bytes.contains(&b'\n') && bytes.trim_ascii_end().contains(&b'\r') {
            return Err(ReadError::CarriageReturns);
        }
        Ok(Arc::new(Text::decode(bytes)))
    }
}

/// No lock is held while `load` runs, and of two racing loads the first one counts.
fn cached<T: Clone>(
    map: &DashMap<FilePath, T, FxBuildHasher>,
    path: FilePath,
    load: impl FnOnce() -> T,
) -> T {
    if let Some(known) = map.get(&path).map(|entry| entry.clone()) {
        return known;
    }
    let loaded = load();
    map.entry(path).or_insert(loaded).clone()
}

/// Going through `.` also fails for a folder whose names can be seen, and whose files cannot be opened.
pub(crate) fn open_folder(folder: FilePath) -> std::io::Result<std::fs::ReadDir> {
    folder.as_path().join(".").read_dir()
}

fn list_disk(folder: FilePath) -> Listing {
    let mut entries = Vec::new();
    for entry in open_folder(folder).into_iter().flatten().flatten() {
        let unlinked = entry.file_type().ok().filter(|found| !found.is_symlink());
        if let Some(found) = unlinked.or_else(|| Some(entry.path().metadata().ok()?.file_type())) {
            entries.push((Name::from(entry.file_name().to_string_lossy().as_ref()), kind_of(found)));
        }
    }
    entries.sort_unstable();
    entries.into()
}

fn kind_of(found: std::fs::FileType) -> FileKind {
    match (found.is_file(), found.is_dir()) {
        (true, _) => FileKind::File,
        (_, true) => FileKind::Folder,
        _ => FileKind::Special,
    }
}
