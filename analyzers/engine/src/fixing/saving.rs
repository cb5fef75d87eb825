//! Writes a fixed file so that nothing can be lost.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use forelink_model::{FilePath, Text};

#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: FilePath,
    pub before: Arc<Text>,
    pub after: Arc<Text>,
}

impl FileChange {
    /// Fails where the file lies outside `root`, is read-only or has changed since it was read.
    pub fn check(&self, root: FilePath) -> io::Result<()> {
        if !is_inside(self.path, root) {
            return Err(io::Error::other("it lies outside the checked folder"));
        }
        if self.path.as_path().metadata()?.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        if std::fs::read(self.path.as_path())? != self.before.encode() {
            return Err(io::Error::other("it changed while forelink was checking"));
        }
        Ok(())
    }

    /// Replaces the file in one step. It keeps its mode and owner, and a symbolic link to it stays one.
    pub fn save(&self, root: FilePath) -> io::Result<()> {
        let target = self.path.as_path().canonicalize()?;
        let metadata = target.metadata()?;
        let mut draft =
            tempfile::Builder::new().prefix(".forelink").tempfile_in(target.parent().unwrap_or(&target))?;
        draft.write_all(&self.after.encode())?;
        // Only root may give a file away, and for anyone else the new owner is the right one.
        let _ = std::os::unix::fs::fchown(draft.as_file(), Some(metadata.uid()), Some(metadata.gid()));
        draft.as_file().set_permissions(metadata.permissions())?;
        draft.as_file().sync_all()?;
        self.check(root)?;
        draft.persist(&target).map(drop).map_err(|failure| failure.error)
    }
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
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn change(path: FilePath) -> FileChange {
        FileChange { path, before: Arc::new(Text::new("old")), after: Arc::new(Text::new("new")) }
    }

    #[test]
    fn it_keeps_the_mode_and_the_link() {
        let folder = tempfile::tempdir().unwrap();
        let root = FilePath::from_path(folder.path());
        let (real, link) = (root.join("real.sh"), root.join("link.sh"));
        fs::write(real.as_path(), "old").unwrap();
        fs::set_permissions(real.as_path(), fs::Permissions::from_mode(0o751)).unwrap();
        symlink("real.sh", link.as_path()).unwrap();
        change(link).save(root).unwrap();
        assert!(link.as_path().is_symlink());
        assert_eq!(fs::read_to_string(real.as_path()).unwrap(), "new");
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
            assert!(change(root.join(name)).save(root).is_err());
            assert_eq!(fs::read_to_string(root.join(name).as_path()).unwrap(), kept);
        }
    }
}
