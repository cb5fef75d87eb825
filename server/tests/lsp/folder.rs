//! A temporary project, under a name that URIs must escape.

use std::path::{Path, PathBuf};

pub struct Folder(tempfile::TempDir);

impl Folder {
    /// Holds the files of one string, in which each follows a line `--- path`.
    pub fn with(files: &str) -> Self {
        let folder =
            Self(tempfile::Builder::new().prefix("é [1] 100% ").tempdir().expect("a temporary folder"));
        folder.write(files);
        folder
    }

    pub fn write(&self, files: &str) {
        forelink_fixture::Project::new(files).write_to(self.0.path());
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file).components().collect()
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).expect("a readable file")
    }
}

impl AsRef<Path> for Folder {
    fn as_ref(&self) -> &Path {
        self.0.path()
    }
}
