//! Writes fixed files so that nothing can be lost: all of them, or none.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forelink_model::{FilePath, Text};
use tempfile::{NamedTempFile, TempPath};

#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: FilePath,
    pub before: Arc<Text>,
    pub after: Arc<Text>,
}

#[derive(Debug)]
pub struct SaveError {
    pub path: FilePath,
    pub error: io::Error,
    /// The files that were written and could not be put back. Otherwise the tree is as it was.
    pub left_changed: Vec<FilePath>,
}

impl FileChange {
    fn check(&self, root: FilePath) -> io::Result<()> {
        if !is_inside(self.path, root) {
            return Err(io::Error::other("it lies outside the checked folder"));
        }
        if std::fs::read(self.path.as_path())? != self.before.encode() {
            return Err(io::Error::other("it changed while forelink was checking"));
        }
        Ok(())
    }
}

/// Saves each change, which must lie within the folder that stands with it. Half of a repair can be worse than none,
/// so all that can fail is done first, and the way back is on the disk before any file is touched.
pub fn save_all(changes: &[(&FileChange, FilePath)]) -> Result<(), SaveError> {
    let mut staged = Vec::new();
    for &(change, root) in changes {
        let stage = |text: &Text| Draft::new(change.path.as_path(), text.encode());
        let drafts = change.check(root).and_then(|()| Ok((stage(&change.after)?, stage(&change.before)?)));
        staged.push(drafts.map_err(|error| SaveError {
            path: change.path,
            error,
            left_changed: Vec::new(),
        })?);
    }

    let mut ways_back: Vec<(FilePath, Draft)> = Vec::new();
    for (&(change, root), (new, old)) in changes.iter().zip(staged) {
        let outcome = change.check(root).and_then(|()| {
            // A write in place can fail halfway.
            ways_back.push((change.path, old));
            new.commit()
        });

        if let Err(error) = outcome {
            let stuck = ways_back.into_iter().filter_map(|(path, old)| old.restore().err().map(|_| path));
            return Err(SaveError { path: change.path, error, left_changed: stuck.collect() });
        }
    }
    Ok(())
}

/// Gives a file this content in one step, or makes it.
pub fn replace_file(path: FilePath, content: &[u8]) -> io::Result<()> {
    let path = path.real().as_path();
    if path.exists() {
        return Draft::new(path, content.to_vec())?.commit();
    }

    // The user's umask narrows this.
    let draft = written_beside(path, content, 0o666)?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}

/// New content for a file, on the disk beside it.
struct Draft {
    /// The file itself, so that a symbolic link to it stays one.
    target: PathBuf,
    path: TempPath,
    content: Vec<u8>,
    /// It has the file's owner, group, mode and extended attributes.
    can_stand_in: bool,
}

impl Draft {
    fn new(file: &Path, content: Vec<u8>) -> io::Result<Self> {
        let target = file.canonicalize()?;
        let metadata = target.metadata()?;

        // Renaming needs only the folder, and so would get round the file's own permissions.
        if metadata.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        OpenOptions::new().write(true).open(&target)?;

        let draft = written_beside(&target, &content, 0o600)?;
        let can_stand_in = copy_identity(&target, &metadata, draft.as_file()).is_ok();
        Ok(Self { target, path: draft.into_temp_path(), content, can_stand_in })
    }

    fn commit(self) -> io::Result<()> {
        if self.can_stand_in {
            return self.path.persist(&self.target).map_err(|failure| failure.error);
        }

        // Only root may give a file away, so a colleague's is written in place, in the room that the draft has held.
        self.path.close()?;
        let file = OpenOptions::new().write(true).open(&self.target)?;
        file.write_all_at(&self.content, 0)?;
        file.set_len(self.content.len() as u64)?;
        file.sync_all()
    }

    fn restore(self) -> io::Result<()> {
        if std::fs::read(&self.target)? == self.content { Ok(()) } else { self.commit() }
    }
}

fn written_beside(file: &Path, content: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".forelink").permissions(PermissionsExt::from_mode(mode));

    // The library's own errors name the draft, which means nothing to the user.
    let mut draft = builder.tempfile_in(file.parent().unwrap_or(file)).map_err(|error| error.kind())?;
    draft.as_file_mut().write_all(content)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

fn copy_identity(original: &Path, metadata: &Metadata, draft: &File) -> io::Result<()> {
    use xattr::FileExt;

    std::os::unix::fs::fchown(draft, Some(metadata.uid()), Some(metadata.gid()))?;

    // An access list is one of these, and the draft may have inherited its folder's.
    for name in draft.list_xattr().into_iter().flatten() {
        if xattr::get(original, &name)?.is_none() {
            draft.remove_xattr(&name)?;
        }
    }
    for name in xattr::list(original).into_iter().flatten() {
        draft.set_xattr(&name, &xattr::get(original, &name)?.unwrap_or_default())?;
    }
    draft.set_permissions(metadata.permissions())
}

/// Symbolic links are followed, where the file is on disk.
pub(super) fn is_inside(file: FilePath, root: FilePath) -> bool {
    match (file.as_path().canonicalize(), root.as_path().canonicalize()) {
        (Ok(file), Ok(root)) => file.starts_with(root),
        _ => file.is_within(root),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    fn change(path: FilePath) -> FileChange {
        FileChange { path, before: Arc::new(Text::new("old")), after: Arc::new(Text::new("new")) }
    }

    fn read(path: FilePath) -> String {
        fs::read_to_string(path.as_path()).unwrap()
    }

    #[test]
    fn it_keeps_the_mode_and_the_link() {
        let folder = tempfile::tempdir().unwrap();
        let root = FilePath::from_path(folder.path());
        let (real, link) = (root.join("real.sh"), root.join("link.sh"));
        fs::write(real.as_path(), "old").unwrap();
        fs::set_permissions(real.as_path(), fs::Permissions::from_mode(0o751)).unwrap();
        symlink("real.sh", link.as_path()).unwrap();

        save_all(&[(&change(link), root)]).unwrap();
        assert!(link.as_path().is_symlink());
        assert_eq!(read(real), "new");
        assert_eq!(real.as_path().metadata().unwrap().mode() & 0o777, 0o751);
        assert_eq!(fs::read_dir(root.as_path()).unwrap().count(), 2);
    }

    #[test]
    fn it_refuses_a_changed_file_and_a_link_that_leads_outside() {
        let folder = tempfile::tempdir().unwrap();
        let top = FilePath::from_path(folder.path());
        let root = top.join("project");
        fs::create_dir(root.as_path()).unwrap();
        fs::write(root.join("edited").as_path(), "theirs").unwrap();
        fs::write(top.join("outside").as_path(), "old").unwrap();
        symlink("../outside", root.join("link").as_path()).unwrap();

        for (name, kept) in [("edited", "theirs"), ("link", "old")] {
            assert!(save_all(&[(&change(root.join(name)), root)]).is_err());
            assert_eq!(read(root.join(name)), kept);
        }
    }

    #[test]
    fn a_failure_after_the_first_write_puts_that_file_back() {
        let folder = tempfile::tempdir().unwrap();
        let root = FilePath::from_path(folder.path());
        let file = root.join("twice");
        fs::write(file.as_path(), "old").unwrap();

        // The second change finds the file as the first has left it.
        let error = save_all(&[(&change(file), root), (&change(file), root)]).unwrap_err();
        assert!(error.left_changed.is_empty());
        assert_eq!(read(file), "old");
        assert_eq!(fs::read_dir(root.as_path()).unwrap().count(), 1);
    }
}
