//! The libraries that have been opened.

use std::sync::Arc;

use dashmap::{DashMap, DashSet};
use forelink_model::FilePath;
use rustc_hash::FxBuildHasher;

use super::contents::Contents;
use super::elf::{self, Problem};
use super::{Library, LibraryKind, ScriptPart, script};
use crate::Toolchain;
use crate::catalog::{self, Known};
use crate::machine::{Entry, FactSource, is_local};

const MAX_SCRIPT_BYTES: u64 = 64 << 10;
const MAX_SCRIPT_DEPTH: usize = 4;
const MAX_SCRIPT_PARTS: usize = 256;

pub type Opened = Result<Arc<Library>, Problem>;

#[derive(Default)]
pub struct OpenedLibraries {
    opened: DashMap<FilePath, Opened, FxBuildHasher>,
    stand_ins: DashMap<FilePath, Arc<Library>, FxBuildHasher>,
    /// The libraries that links have named and the folders that they have searched, for a site profile.
    pub linked: DashMap<FilePath, Arc<Library>, FxBuildHasher>,
    pub searched: DashSet<FilePath, FxBuildHasher>,
}

impl Toolchain {
    pub(super) fn stand_in(&self, known: &'static Known, path: FilePath) -> Arc<Library> {
        Arc::clone(
            &self.libraries.stand_ins.entry(path).or_insert_with(|| Arc::new(Library::stand_in(known, path))),
        )
    }

    /// What is at a path, for a command that runs in `base`.
    pub(super) fn entry_for(&self, path: FilePath, base: FilePath) -> Option<Entry> {
        match (is_local(path, base), self.machine.fact_source) {
            (true, FactSource::ThisMachine) => self.machine.disk.entry(path),
            (true, _) => self.machine.entry(path).or_else(|| self.machine.disk.entry(path)),
            (false, _) => self.machine.entry(path),
        }
    }

    pub(super) fn open(&self, path: FilePath, base: FilePath) -> Opened {
        self.open_within(path, base, MAX_SCRIPT_DEPTH)
    }

    /// An object or archive that a build has left.
    pub fn product(&self, path: FilePath) -> Option<Arc<Library>> {
        self.open(path, path.parent())
            .ok()
            .filter(|it| matches!(it.kind, LibraryKind::Object | LibraryKind::Archive))
    }

    /// A shared library that this machine has.
    pub fn installed_library(&self, path: FilePath) -> Option<Arc<Library>> {
        if !self.is_live() || !self.machine.is_file(path) {
            return None;
        }
        self.open(path, path.parent()).ok().filter(|it| it.kind == LibraryKind::Shared)
    }

    fn open_within(&self, path: FilePath, base: FilePath, depth: usize) -> Opened {
        if let Some(known) = self.libraries.opened.get(&path) {
            return known.clone();
        }

        let opened = match self.options.site.as_ref().filter(|_| self.machine.is_file(path)) {
            Some(site) => match (site.library(path), catalog::library(super::short_name(path))) {
                (Some(saved), _) => saved
                    .restore(path, |part| {
                        self.open_within(part, base, depth.checked_sub(1).ok_or(elf::DAMAGED)?)
                    })
                    .map(Arc::new),
                (None, Some(known)) => Ok(self.stand_in(known, path)),
                (None, None) => {
                    Err("was not linked when the site profile was saved; save it again with --save-site")
                }
            },
            None => self.read(path, base, depth).map(Arc::new),
        };
        self.libraries.opened.entry(path).or_insert(opened).clone()
    }

    fn read(&self, path: FilePath, base: FilePath, depth: usize) -> Result<Library, Problem> {
        self.machine.disk.note_content(path);
        if let Some((kind, contents)) = elf::read(&elf::open(path)?, path)? {
            return Ok(Library::new(path, kind, contents, Vec::new()));
        }

        let text = self
            .machine
            .disk
            .read_start(path, MAX_SCRIPT_BYTES)
            .and_then(|bytes| String::from_utf8(bytes).ok());
        let inputs = text
            .and_then(|text| script::inputs(&text))
            .ok_or("is no library, object or plain linker script")?;

        let depth = depth
            .checked_sub(1)
            .filter(|_| inputs.len() <= MAX_SCRIPT_PARTS)
            .ok_or("is a linker script that names too many others")?;
        let part = |(name, as_needed): (String, bool)| {
            let files = name.strip_prefix("-l").map_or_else(
                || vec![name.clone()],
                |name| vec![format!("lib{name}.so"), format!("lib{name}.a")],
            );
            let folders = std::iter::once(path.parent()).chain(self.system_library_folders().iter().copied());
            let mut paths = folders.flat_map(|folder| files.iter().map(move |file| folder.join(file)));
            let found = paths.find(|part| *part != path && self.entry_for(*part, base) == Some(Entry::File));
            let library = self.open_within(
                found.ok_or("is a linker script that names a file that is not there")?,
                base,
                depth,
            )?;
            Ok(ScriptPart { library, as_needed })
        };

        Ok(Library::new(
            path,
            LibraryKind::Script,
            Contents::default(),
            inputs.into_iter().map(part).collect::<Result<_, Problem>>()?,
        ))
    }

    /// A shared library's own `DT_NEEDED` libraries, each `None` where it is not found.
    pub fn dependencies(&self, library: &Library) -> Arc<[Option<Arc<Library>>]> {
        let home = library.path.parent();
        let read = || {
            if let Some(known) = library.known.filter(|_| library.is_stand_in) {
                let needs = known.needs.each().map(catalog::library);
                return needs
                    .map(|need| {
                        need.map(|need| self.stand_in(need, home.join(&format!("lib{}.so", need.name))))
                    })
                    .collect();
            }
            let origin = self.machine.real_path(library.path).parent();
            // A relative entry starts at a working folder that is not known here.
            let is_fixed = |entry: &&str| entry.starts_with(['/', '$']);
            let entries = library.contents.run_path.split(':').filter(is_fixed);
            let folders: Vec<_> = entries
                .flat_map(|entry| forelink_model::run_path_folders(entry, origin, origin))
                .chain(self.machine.folders_of("LD_LIBRARY_PATH"))
                .chain([home, origin])
                .chain(self.system_library_folders().iter().copied())
                .chain([self.default_toolkit().library_folder])
                .collect();
            let find = |name: &forelink_model::Name| {
                let mut files = folders.iter().map(|folder| folder.join(name));
                // Under a site profile only the machine's own record says what is there.
                let base = if self.machine.fact_source == FactSource::ThisMachine {
                    home
                } else {
                    FilePath::new("/")
                };
                self.open(files.find(|file| self.entry_for(*file, base) == Some(Entry::File))?, base).ok()
            };
            library.contents.needed.iter().map(find).collect()
        };
        Arc::clone(library.dependencies.get_or_init(read))
    }
}
