//! A folder that is checked again and again as its files change.

use std::collections::BTreeMap;
use std::sync::Arc;

use forelink_buildfiles::build_files;
use forelink_model::{FileKind, FilePath, Files, Text};

use crate::analysis::Scope;
use crate::check::Changes;
use crate::control::on_workers;
use crate::settings::Problem;
use crate::setup::Setup;
use crate::{Analysis, Control, Options};

/// Why there is no analysis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    Cancelled,
    Usage(String),
    /// In `forelink.toml`, a baseline or a site profile.
    Settings(Problem),
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::Settings(problem)
    }
}

pub struct Workspace {
    scope: Scope,
    options: Options,
    files: Files,
    /// By the editor's name for each.
    buffers: BTreeMap<FilePath, Arc<Text>>,
    changes: Changes,
    setup: Option<Arc<Setup>>,
    latest: Option<Arc<Analysis>>,
}

impl Workspace {
    /// For a file, the nearest build at or above it is checked, and only what concerns that file is reported.
    pub fn new(path: FilePath, options: Options) -> Self {
        let files = Files::default();
        let scope = match files.kind(path) {
            Some(FileKind::Folder) => Scope { root: path, only: Vec::new(), shallow: false },
            _ => {
                let build = build_folder_of(path, &files);
                Scope { root: build.unwrap_or(path.parent()), only: vec![path], shallow: build.is_none() }
            }
        };

        Self {
            scope,
            options,
            files,
            buffers: BTreeMap::new(),
            changes: Changes::Any,
            setup: None,
            latest: None,
        }
    }

    /// Files of one build share a workspace, so that what concerns several of them is found and fixed once.
    pub fn for_files(files: impl IntoIterator<Item = FilePath>, options: &Options) -> Vec<Self> {
        let mut workspaces: Vec<Self> = Vec::new();
        for new in files.into_iter().map(|file| Self::new(file, options.clone())) {
            match workspaces.iter_mut().find(|known| known.root() == new.root()) {
                Some(known) => known.scope.only.extend(new.scope.only),
                None => workspaces.push(new),
            }
        }
        workspaces
    }

    /// The folder or the files that it was asked about.
    pub fn paths(&self) -> &[FilePath] {
        if self.scope.only.is_empty() { std::slice::from_ref(&self.scope.root) } else { &self.scope.only }
    }

    pub fn root(&self) -> FilePath {
        self.scope.root
    }

    /// With the unsaved buffers.
    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn set_options(&mut self, options: Options) {
        if options != self.options {
            (self.options, self.setup) = (options, None);
        }
    }

    /// An editor's text for a file, which counts in place of the disk's until the buffer is closed.
    pub fn set_buffer(&mut self, path: FilePath, text: Arc<Text>) {
        let real = self.files.real(path);
        if self.files.kind(real).is_none() {
            // It may have been looked for by a name that is not yet known as its own.
            self.changes = Changes::Any;
        }
        for name in self.files.names(real) {
            self.changes.add(name);
        }
        self.files.overlay(real, Ok(text.clone()));
        self.buffers.insert(path, text);
    }

    pub fn close_buffer(&mut self, path: FilePath) {
        self.buffers.remove(&path);
        self.files.remove_overlay(self.files.real(path));
        // The file may be open by another name too.
        self.lay_buffers();
        self.disk_changed(path);
    }

    /// A file or folder was written, made or removed.
    pub fn disk_changed(&mut self, path: FilePath) {
        self.changes = Changes::Any;
        if self.files.has_other_links(path) {
            // Any path may now mean another file.
            (self.files, self.setup) = (Files::default(), None);
            self.lay_buffers();
        } else {
            self.files.forget(path);
        }
    }

    fn lay_buffers(&mut self) {
        for (&path, text) in &self.buffers {
            self.files.overlay(self.files.real(path), Ok(text.clone()));
        }
    }

    /// Redoes what the changes since the last analysis reach. A cancelled analysis loses no change.
    pub fn analyse(&mut self, control: &Control) -> Result<Arc<Analysis>, Error> {
        let setup = self.current_setup()?;
        let earlier = self.latest.as_deref().filter(|latest| Arc::ptr_eq(&latest.setup, &setup));
        let earlier = earlier.map(|latest| (latest, &self.changes));
        let analysis =
            on_workers(|| Analysis::new(self.scope.clone(), setup, self.files.clone(), earlier, control));
        let analysis = Arc::new(analysis.ok_or(Error::Cancelled)?);
        (self.latest, self.changes) = (Some(analysis.clone()), Changes::none());
        Ok(analysis)
    }

    fn current_setup(&mut self) -> Result<Arc<Setup>, Error> {
        let kept = self.setup.take().filter(|setup| self.is_current(setup));
        let load = || Setup::load(self.scope.root, &self.options, &self.files).map(Arc::new);
        Ok(self.setup.insert(kept.map_or_else(load, Ok)?).clone())
    }

    /// Every plan, object and verdict rests on the settings and on what the toolchain has seen.
    fn is_current(&self, setup: &Setup) -> bool {
        // The toolchain reads no buffer, so typing cannot outdate it.
        let is_typing = matches!(self.changes, Changes::Only(_));
        self.changes.leave_valid(&setup.reads, &self.files)
            && (is_typing || setup.configurations.iter().all(|it| it.toolchain.paths_changed().is_empty()))
    }
}

/// The top of the nearest unbroken chain of folders with build files, within the file's repository.
fn build_folder_of(file: FilePath, files: &Files) -> Option<FilePath> {
    let has = |folder: FilePath, name: &str| files.kind(folder.join(name)).is_some();
    let builds = |folder: &FilePath| build_files().any(|name| has(*folder, name));
    let above: Vec<_> = file.parent().ancestors().collect();
    // Outside a repository, a build file far above is more likely a stray one than this file's.
    let reach = above.iter().position(|&folder| has(folder, ".git")).map_or(2, |top| top + 1);
    let chain = above.into_iter().take(reach).skip_while(|folder| !builds(folder)).take_while(builds);
    chain.last()
}
