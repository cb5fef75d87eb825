//! Finding a link's inputs, and judging what it means when one is not there.

use std::sync::Arc;

use forelink_model::{Command, FilePath, Gap, GapKind, Input, InputName, LibrarySearch, Name, WordIndex};

use super::{Library, short_name};
use crate::Toolchain;
use crate::catalog::{self, Known, Package};
use crate::machine::{Entry, FactSource, beyond, is_local, is_open};
use crate::mpi::Identity;

/// What became of an input that no step of the plan makes.
#[derive(Clone, Debug)]
pub enum Resolution {
    Found(Arc<Library>),
    /// The linker certainly does not find it, and it is nowhere else that forelink knows.
    NotFound,
    /// The link does not search `folder`, where the library is.
    Elsewhere {
        library: Arc<Library>,
        folder: FilePath,
        /// A `-L` folder that this machine lacks, and the build machine may have. It makes the fault a
        /// warning "on this machine"; without one it is certain.
        absent_folder: Option<(FilePath, Option<WordIndex>)>,
    },
    Unknown(Arc<Gap>),
}

struct Lookup<'a> {
    toolchain: &'a Toolchain,
    input: &'a Input,
    search: &'a LibrarySearch,
    command: &'a Command,
}

impl Toolchain {
    /// Finds an input of `command` that no step makes.
    pub fn resolve(&self, input: &Input, search: &LibrarySearch, command: &Command) -> Resolution {
        let lookup = Lookup { toolchain: self, input, search, command };
        match &input.named {
            InputName::Unknown(gap) => Resolution::Unknown(Arc::clone(gap)),
            InputName::Path(path) => lookup.path(*path),
            InputName::Library(name) => lookup.library(name.as_str()),
        }
    }

    /// What may follow `-l`: the catalog's libraries and those in the searched folders, sorted.
    pub fn library_names(&self, search: &LibrarySearch) -> Vec<Name> {
        let files = search.folders.iter().flat_map(|&(folder, word)| match word {
            Some(_) if self.machine.fact_source == FactSource::ThisMachine => {
                self.machine.disk.library_files(folder)
            }
            _ => self.machine.libraries_in(folder),
        });
        let listed = catalog::libraries().iter().filter(|known| known.is_offered).map(|known| known.name);
        let mut names: Vec<_> =
            files.map(|file| short_name(FilePath::new(&file)).into()).chain(listed).collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}

impl Lookup<'_> {
    fn entry(&self, path: FilePath) -> Option<Entry> {
        self.toolchain.entry_for(path, self.command.folder)
    }

    fn gap(&self, kind: GapKind, subject: &str, message: String) -> Gap {
        Gap::new(kind, subject, self.command.span_of(self.input.word.unwrap_or(0)), message)
    }

    fn open(&self, path: FilePath) -> Resolution {
        let of_cuda = catalog::library(short_name(path)).filter(|known| known.package == Package::CUDA);
        if let Some(known) = of_cuda.filter(|_| self.toolchain.judges_other_cuda()) {
            return Resolution::Found(self.toolchain.stand_in(known, path));
        }

        match self.toolchain.open(path, self.command.folder) {
            Ok(library) => {
                if !self.toolchain.libraries.linked.contains_key(&path) {
                    self.toolchain.libraries.linked.insert(path, Arc::clone(&library));
                }
                Resolution::Found(library)
            }
            Err(problem) => {
                let message = format!("`{}` {problem}, so its symbols are unknown", self.shown(path));
                Resolution::Unknown(self.gap(GapKind::UnreadableFile, path.file_name(), message).shared())
            }
        }
    }

    fn shown(&self, path: FilePath) -> String {
        if is_local(path, self.command.folder) {
            path.relative_to(self.command.folder)
        } else {
            path.to_string()
        }
    }

    fn stand_in(&self, known: &'static Known) -> Resolution {
        Resolution::Found(self.toolchain.stand_in(known, self.toolchain.usual_file(known)))
    }

    fn path(&self, path: FilePath) -> Resolution {
        if self.entry(path) == Some(Entry::File) {
            return self.open(path);
        }

        // A project's own libblas.a may hold anything.
        let is_projects = self.input.word.is_some() && is_local(path, self.command.folder);
        if let Some(known) =
            catalog::library(short_name(path)).filter(|_| !is_projects && path.file_name().starts_with("lib"))
        {
            return Resolution::Found(self.toolchain.stand_in(known, path));
        }

        let unset = self.input.word.and_then(|word| self.command.words.get(word)?.unset_variable());
        let gap = match unset {
            Some(variable) => {
                let message = format!("`{path}` is not there, and `{variable}` has no value");
                self.gap(GapKind::UnsetVariable, &variable, message)
                    .settled_by(format!("set it with -D {variable}=..."))
            }
            None => {
                let shown = self.shown(path);
                let message =
                    format!("`{shown}` is not there and no known step makes it, so its symbols are unknown");
                self.gap(GapKind::AbsentFile, path.file_name(), message).settled_by("build it first")
            }
        };
        Resolution::Unknown(gap.shared())
    }

    fn library(&self, name: &'static str) -> Resolution {
        let exact = name.strip_prefix(':');
        let files = match exact {
            Some(file) => vec![file.to_owned()],
            None if self.input.mode.static_only => vec![format!("lib{name}.a")],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        };

        let known = catalog::library(exact.map_or(name, |file| short_name(FilePath::new(file))));
        for &(folder, word) in &self.search.folders {
            if !self.toolchain.libraries.searched.contains(&folder) {
                self.toolchain.libraries.searched.insert(folder);
            }
            if self.entry(folder).is_some() {
                match files
                    .iter()
                    .map(|file| folder.join(file))
                    .find(|path| self.entry(*path) == Some(Entry::File))
                {
                    Some(path) => return self.open(path),
                    None => continue,
                }
            }
            // An MPI that is named by an absent folder is not to be mistaken for this machine's.
            let mpi = known.filter(|known| known.package == Package::MPI && word.is_some());
            if let Some(known) =
                mpi.filter(|_| Identity::named(beyond(folder, self.command.folder)).is_some())
            {
                return Resolution::Found(
                    self.toolchain.stand_in(known, folder.join(&format!("lib{}.so", known.name))),
                );
            }
        }
        self.not_found(name, known, &files)
    }

    fn not_found(&self, name: &str, known: Option<&'static Known>, files: &[String]) -> Resolution {
        let toolchain = self.toolchain;
        let is_unset = self.input.word.and_then(|word| self.command.words.get(word)).is_some_and(is_open);
        let is_open = self.search.open.is_some() || self.input.word.is_none() || is_unset;
        let absent_folder = self
            .search
            .folders
            .iter()
            .copied()
            .find(|&(folder, word)| word.is_some() && self.entry(folder).is_none());

        let candidates = toolchain.other_folders().into_iter().filter(|_| !is_open);
        let elsewhere = candidates
            .flat_map(|folder| files.iter().map(move |file| folder.join(file)))
            .find(|path| toolchain.machine.is_file(*path));
        if let Some(path) = elsewhere
            && let Resolution::Found(library) = self.open(path)
        {
            return Resolution::Elsewhere { library, folder: path.parent(), absent_folder };
        }

        let searched = self.search.folders.iter().map(|(folder, _)| *folder);
        let is_on_other_machine = |known| {
            !toolchain.is_here()
                && (absent_folder.is_some() || toolchain.lacks_family(known, searched.clone()))
        };
        match (known, absent_folder) {
            (Some(known), _) if is_open || is_on_other_machine(known) => self.stand_in(known),
            (None, _) if is_open || !toolchain.probes() => {
                let (why, remedy) = match &self.search.open {
                    Some(cause) if toolchain.probes() => (cause.message.as_str(), cause.remedy.clone()),
                    _ => ("installed libraries are not read, and the catalog does not know it", None),
                };
                let message = format!("`-l{name}` was not found, so its symbols are unknown: {why}");
                let mut gap = Gap { remedy, ..self.gap(GapKind::AbsentLibrary, name, message) };

                // All the libraries behind one unset variable are one gap.
                if let Some(cause) = self.search.open.as_ref().filter(|it| it.kind == GapKind::UnsetVariable)
                {
                    gap.subject = cause.subject;
                }
                Resolution::Unknown(gap.shared())
            }
            // The build may yet make a folder of the project.
            (_, Some((folder, _))) if !toolchain.is_here() || is_local(folder, self.command.folder) => {
                let folder = self.shown(folder);
                let message =
                    format!("`-l{name}` was not found, and may be in `{folder}`, which this machine lacks");
                let gap =
                    self.gap(GapKind::AbsentLibrary, name, message).settled_by("install it, or use --site");
                Resolution::Unknown(gap.shared())
            }
            _ => Resolution::NotFound,
        }
    }
}
