//! Interned absolute paths.

use std::fmt;
use std::path::Path;

use crate::Name;

/// The system refuses a longer path, so none is a link.
const MAX_PATH_BYTES: usize = 4096;

/// An absolute path without `.`, `..` or a trailing slash. It keeps the names of the symbolic links that it
/// passes through, so one file may have several: [`Files::real`](crate::Files::real) tells.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FilePath(Name);

impl Ord for FilePath {
    /// By their text. Places are mostly sorted within one file, and equal names need no look at it.
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        if self == other { std::cmp::Ordering::Equal } else { self.0.cmp(&other.0) }
    }
}

impl PartialOrd for FilePath {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl FilePath {
    /// A relative path is taken from the root folder: use [`FilePath::join`] for any other base.
    ///
    /// As for the system, `link/..` is the folder above the link's target. Only `..` makes this look at the disk.
    pub fn new(path: &str) -> Self {
        Self::normalised(path, follow_link)
    }

    fn normalised(path: &str, before_going_up: fn(&mut String)) -> Self {
        if is_plainly_normal(path.as_bytes()) {
            return Self(Name::from(path));
        }

        let mut normal = String::with_capacity(path.len() + 1);
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => {
                    before_going_up(&mut normal);
                    normal.truncate(normal.rfind('/').unwrap_or(0));
                }
                _ => normal.extend(["/", part]),
            }
        }
        Self(Name::from(if normal.is_empty() { "/" } else { &normal }))
    }

    pub fn from_path(path: &Path) -> Self {
        Self::new(&path.to_string_lossy())
    }

    /// An absolute `path` replaces this one.
    pub fn join(self, path: &str) -> Self {
        if path.starts_with('/') { Self::new(path) } else { Self::new(&[self.as_str(), "/", path].concat()) }
    }

    /// As [`FilePath::join`], but `..` only cuts the text, as it does in CMake and for `cd`.
    pub fn join_as_text(self, path: &str) -> Self {
        let base = if path.starts_with('/') { "" } else { self.as_str() };
        Self::normalised(&[base, "/", path].concat(), |_| {})
    }

    /// The root is its own parent.
    pub fn parent(self) -> Self {
        let folder = &self.as_str()[..self.last_slash()];
        Self(Name::from(if folder.is_empty() { "/" } else { folder }))
    }

    fn last_slash(self) -> usize {
        memchr::memrchr(b'/', self.as_str().as_bytes()).unwrap_or(0)
    }

    /// This path, then each folder above it.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |path| (path.as_str() != "/").then(|| path.parent()))
    }

    pub fn file_name(self) -> &'static str {
        &self.as_str()[self.last_slash() + 1..]
    }

    pub fn stem(self) -> &'static str {
        self.split_extension().0
    }

    /// Without the dot, and empty where there is none.
    pub fn extension(self) -> &'static str {
        self.split_extension().1
    }

    fn split_extension(self) -> (&'static str, &'static str) {
        let name = self.file_name();
        name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).unwrap_or((name, ""))
    }

    /// Whether this is `folder` or lies below it.
    pub fn is_within(self, folder: Self) -> bool {
        let rest = self.as_str().strip_prefix(folder.as_str().trim_end_matches('/'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The way from the folder `base` to this path, with `..` where needed.
    pub fn relative_to(self, base: Self) -> String {
        if let Some(below) = self.as_str().strip_prefix(base.as_str()).and_then(|rest| rest.strip_prefix('/'))
        {
            return below.to_owned();
        }

        let parts = |path: Self| path.as_str().split('/').filter(|part| !part.is_empty());
        let shared = parts(self).zip(parts(base)).take_while(|(a, b)| a == b).count();
        let way: Vec<_> = parts(base).skip(shared).map(|_| "..").chain(parts(self).skip(shared)).collect();
        if way.is_empty() { ".".to_owned() } else { way.join("/") }
    }

    /// With its symbolic links followed, or unchanged where it is not on disk.
    pub fn real(self) -> Self {
        self.as_path().canonicalize().map_or(self, |real| Self::from_path(&real))
    }

    pub fn as_str(self) -> &'static str {
        self.0.as_str()
    }

    pub fn as_path(self) -> &'static Path {
        Path::new(self.as_str())
    }
}

/// Nearly every path is, and this spares it being taken apart. One with a hidden file in it is not.
fn is_plainly_normal(path: &[u8]) -> bool {
    let [b'/', rest @ ..] = path else { return false };
    let is_odd = |(&first, &second): (&u8, &u8)| (first == b'/') & ((second == b'/') | (second == b'.'));
    // With no early exit, the compiler tests many bytes at once.
    !path.ends_with(b"/") && !path.iter().zip(rest).fold(false, |any, pair| any | is_odd(pair))
}

fn follow_link(path: &mut String) {
    if path.len() < MAX_PATH_BYTES
        && Path::new(path).is_symlink()
        && let Ok(target) = Path::new(path).canonicalize()
    {
        *path = target.to_string_lossy().into_owned();
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl fmt::Debug for FilePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_and_normalises() {
        let base = FilePath::new("/a/b");
        assert_eq!(base.join("../c/./d.f90").as_str(), "/a/c/d.f90");
        assert_eq!(base.join("../../../..").as_str(), "/");
        assert_eq!(base.join("/x//y/").as_str(), "/x/y");
    }

    #[test]
    fn the_folder_above_a_link_is_the_one_above_its_target() {
        let folder = tempfile::tempdir().unwrap();
        let top = FilePath::from_path(folder.path()).real();
        std::fs::create_dir_all(top.join("v1/src/deep").as_path()).unwrap();
        std::os::unix::fs::symlink("v1/src", top.join("src").as_path()).unwrap();

        assert_eq!(top.join("src/../make.inc"), top.join("v1/make.inc"));
        assert_eq!(top.join("src/deep/../a.c").relative_to(top), "src/a.c");
        assert_eq!(top.join_as_text("src/../make.inc"), top.join("make.inc"));
    }

    #[test]
    fn relates_paths_by_whole_components() {
        let file = FilePath::new("/a/bc/d.tar.gz");
        assert!(file.is_within(FilePath::new("/")) && !file.is_within(FilePath::new("/a/b")));
        assert_eq!(file.relative_to(FilePath::new("/a/b")), "../bc/d.tar.gz");
        assert_eq!((file.stem(), file.extension()), ("d.tar", "gz"));
        assert_eq!(file.ancestors().count(), 4);
    }
}
