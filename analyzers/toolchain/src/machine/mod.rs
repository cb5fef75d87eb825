//! The machine that a build is judged on, as its files show it. Nothing is ever run.

mod cuda;
mod disk;
mod gcc;
mod memo;
mod query;
mod search;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub use cuda::CudaToolkit;
pub(crate) use cuda::{CATALOG_CUDA, Toolkit};
use disk::Disk;
use forelink_model::{Environment, FilePath, Name, Reader, Version, Word};
pub(crate) use gcc::{CATALOG_GCC, Gcc, MULTIARCH};
pub(crate) use memo::Memo;
pub(crate) use search::{COMPILER_CACHES, Located};
use serde::{Deserialize, Serialize};

use crate::ToolchainOptions;
use crate::mpi::{Identity, Wrapper};

/// No file that tells about a toolchain is larger.
const MAX_PROBED_BYTES: u64 = 16 << 20;

/// Folders that belong to the system, and seldom hold a project.
const SYSTEM_ROOTS: &[&str] = &["usr", "opt", "lib", "lib64", "bin", "sbin", "etc", "nix"];

/// Where a program is looked for.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub folder: FilePath,
    /// Its PATH and modules count. Without a PATH, the machine's is used.
    pub environment: &'a Environment,
    pub reader: &'a Reader<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Entry {
    File,
    Folder,
}

/// All that was learnt of a machine, apart from its libraries' symbols.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Facts {
    pub environment: BTreeMap<Name, Name>,
    pub gcc: BTreeMap<Name, Arc<Gcc>>,
    pub cuda: BTreeMap<Name, Version>,
    pub mpi_wrappers: BTreeMap<Name, Arc<Wrapper>>,
    pub mpi_files: BTreeMap<Name, Identity>,
    pub pkg_config: BTreeMap<Name, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub modulefiles: BTreeMap<Name, String>,
    pub links: BTreeMap<Name, Name>,
    pub paths: BTreeMap<Name, Entry>,
    /// The files in each that `-l` can mean, parted by spaces.
    pub library_folders: BTreeMap<Name, String>,
}

impl Facts {
    fn all_paths(&self) -> BTreeMap<Name, Entry> {
        let listed = self.library_folders.iter().flat_map(|(folder, files)| {
            files.split_whitespace().map(move |file| (Name::from(&format!("{folder}/{file}")), Entry::File))
        });
        listed.chain(self.paths.clone()).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FactSource {
    ThisMachine,
    SiteProfile,
    CatalogAlone,
}

pub(crate) struct Machine {
    pub fact_source: FactSource,
    pub disk: Disk,
    /// The environment that forelink was started in.
    pub own_environment: Environment,
    /// The environment of the machine that is judged by.
    variables: BTreeMap<Name, Name>,
    entries: Memo<Entry>,
    links: Memo<Name>,
    library_folders: Memo<String>,
    pkg_config: Memo<String>,
    pub modulefiles: Memo<String>,
    gccs: Memo<Arc<Gcc>>,
    toolkits: Memo<Version>,
    pub wrappers: Memo<Arc<Wrapper>>,
    pub mpi_files: Memo<Identity>,
    host: OnceLock<Arc<Gcc>>,
    system_folders: OnceLock<(Vec<FilePath>, Vec<FilePath>)>,
}

impl Machine {
    pub fn new(options: &ToolchainOptions, environment: &Environment) -> Self {
        let nothing = Facts::default();
        let (fact_source, saved) = match &options.site {
            Some(site) => (FactSource::SiteProfile, Some(&site.facts)),
            None if options.no_probe => (FactSource::CatalogAlone, Some(&nothing)),
            None => (FactSource::ThisMachine, None),
        };

        let own_variables = || environment.variables.iter().map(|(name, word)| (*name, word.text)).collect();
        Self {
            fact_source,
            disk: Disk::default(),
            own_environment: environment.clone(),
            variables: saved.map_or_else(own_variables, |facts| facts.environment.clone()),
            entries: Memo::new(saved.map(Facts::all_paths).as_ref()),
            links: Memo::new(saved.map(|facts| &facts.links)),
            library_folders: Memo::new(saved.map(|facts| &facts.library_folders)),
            pkg_config: Memo::new(saved.map(|facts| &facts.pkg_config)),
            modulefiles: Memo::new(saved.map(|facts| &facts.modulefiles)),
            gccs: Memo::new(saved.map(|facts| &facts.gcc)),
            toolkits: Memo::new(saved.map(|facts| &facts.cuda)),
            wrappers: Memo::new(saved.map(|facts| &facts.mpi_wrappers)),
            mpi_files: Memo::new(saved.map(|facts| &facts.mpi_files)),
            host: OnceLock::new(),
            system_folders: OnceLock::new(),
        }
    }

    /// What has been learnt so far about the paths that `keep` takes.
    pub fn facts(&self, keep: impl Fn(FilePath) -> bool + Copy) -> Facts {
        Facts {
            environment: self.variables.clone(),
            gcc: self.gccs.answers(keep),
            cuda: self.toolkits.answers(keep),
            mpi_wrappers: self.wrappers.answers(keep),
            mpi_files: self.mpi_files.answers(keep),
            pkg_config: self.pkg_config.answers(keep),
            modulefiles: self.modulefiles.answers(keep),
            links: self.links.answers(keep),
            paths: self.entries.answers(keep),
            library_folders: self.library_folders.answers(keep),
        }
    }

    pub fn variable(&self, name: &str) -> Option<&'static str> {
        self.variables.get(&Name::from(name)).map(Name::as_str)
    }

    /// A variable as a command sees it: the project's value, or else the machine's.
    pub fn variable_in(&self, name: &str, environment: &Environment) -> Option<&'static str> {
        let set = environment.get(name).filter(|value| Some(*value) != self.own_environment.get(name));
        set.or_else(|| self.variable(name))
    }

    /// The modules that a command loads and the machine has not, the last first. What they bring is known
    /// only by their names.
    pub fn foreign_modules<'a>(
        &self,
        environment: &'a Environment,
    ) -> impl Iterator<Item = &'a Word> + use<'a> {
        let loaded =
            if environment.modules.is_empty() { "" } else { self.variable("LOADEDMODULES").unwrap_or("") };
        environment.modules.iter().rev().filter(move |module| {
            let mut rests = loaded.split(':').filter_map(|loaded| loaded.strip_prefix(module.as_str()));
            !rests.any(|rest| rest.is_empty() || rest.starts_with(['/', '.']))
        })
    }

    pub fn entry(&self, path: FilePath) -> Option<Entry> {
        self.entries.get(path, || self.disk.entry(path))
    }

    pub fn is_file(&self, path: FilePath) -> bool {
        self.entry(path) == Some(Entry::File)
    }

    pub fn is_folder(&self, path: FilePath) -> bool {
        self.entry(path) == Some(Entry::Folder)
    }

    /// With every symbolic link followed.
    pub fn real_path(&self, path: FilePath) -> FilePath {
        let followed = || Some(self.disk.real_path(path));
        let link =
            self.links.get(path, || followed().filter(|real| *real != path).map(|real| real.as_str().into()));
        link.map_or(path, |real| FilePath::new(&real))
    }

    /// The file names in a folder that `-l` can mean, sorted.
    pub fn libraries_in(&self, folder: FilePath) -> Vec<Name> {
        let list =
            || Some(self.disk.library_files(folder).iter().map(Name::as_str).collect::<Vec<_>>().join(" "));
        self.library_folders
            .get(folder, list)
            .iter()
            .flat_map(|files| files.split_whitespace())
            .map(Name::from)
            .collect()
    }
}

/// Whether `path` may be a file of the project that works in `folder`, and so is read even where the
/// machine is not.
pub(crate) fn is_local(path: FilePath, folder: FilePath) -> bool {
    let parts = |path: FilePath| path.as_str().split('/').skip(1);
    let in_system = parts(path).next().is_some_and(|root| SYSTEM_ROOTS.contains(&root));
    let shared = parts(path).zip(parts(folder)).take_while(|(ours, theirs)| ours == theirs).count();
    shared >= if in_system { 3 } else { 1 } || (shared > 0 && path.is_within(folder))
}

/// The part of `path` that says something of its own: a project's folder may be named anything.
pub(crate) fn beyond(path: FilePath, folder: FilePath) -> &'static str {
    let shared = folder.ancestors().find(|ancestor| path.is_within(*ancestor));
    path.as_str().get(shared.map_or(0, |shared| shared.as_str().len())..).unwrap_or("")
}

/// The number that a header gives a macro.
pub(crate) fn defined_number(header: &str, name: &str) -> Option<u32> {
    header.match_indices(name).find_map(|(at, _)| {
        let (before, after) = (header.get(..at)?, header.get(at + name.len()..)?);
        let is_definition =
            before.trim_end_matches([' ', '\t']).ends_with("define") && after.starts_with([' ', '\t']);
        after.split_whitespace().next().filter(|_| is_definition)?.parse().ok()
    })
}

/// Whether the project leaves part of a word to the build machine.
pub(crate) fn is_open(word: &Word) -> bool {
    word.is_unknown() || word.unset_variable().is_some()
}
