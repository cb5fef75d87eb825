//! Site profiles: one machine's toolchain as text, to judge by on another.

use std::collections::BTreeMap;
use std::sync::Arc;

use forelink_model::{FilePath, Language, Name, Origin, Text, Word};
use serde::{Deserialize, Serialize};

use crate::libraries::SavedLibrary;
use crate::machine::{Entry, Facts};
use crate::site_headers::SiteHeaders;
use crate::{Library, Toolchain};

const FORMAT: u32 = 1;

/// The programs that a profile covers even where the project does not use them yet.
const PROGRAMS: [&str; 14] = [
    "gcc", "g++", "gfortran", "cc", "c++", "clang", "clang++", "nvcc", "mpicc", "mpicxx", "mpif90",
    "mpifort", "mpirun", "mpiexec",
];

/// A saved toolchain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    format: u32,
    name: String,
    /// For the reader of the file.
    #[serde(default)]
    toolchain: String,
    #[serde(flatten)]
    pub(crate) facts: Facts,
    #[serde(default)]
    libraries: BTreeMap<Name, SavedLibrary>,
    #[serde(default, skip_serializing_if = "SiteHeaders::is_empty")]
    pub(crate) headers: SiteHeaders,
}

impl Site {
    /// The error is a whole message.
    pub fn parse(text: &str) -> Result<Self, String> {
        let damaged = |error: toml::de::Error| {
            format!("this is no site profile: {}; save it again with --save-site", error.message())
        };
        let table: toml::Table = text.parse().map_err(damaged)?;
        match table.get("format").and_then(toml::Value::as_integer) {
            Some(format) if format > i64::from(FORMAT) => Err(format!(
                "the site profile has format {format}, and this forelink reads format {FORMAT}; upgrade forelink"
            )),
            _ => table.try_into().map_err(damaged),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The variables that say where the site's software is, for build files to read.
    pub fn variables(&self) -> impl Iterator<Item = (Name, Word)> {
        self.facts.environment.iter().map(|(name, value)| (*name, Word::new(value, Origin::Outside)))
    }

    pub(crate) fn library(&self, path: FilePath) -> Option<&SavedLibrary> {
        self.libraries.get(&path.as_str().into())
    }
}

/// A profile is committed, so it keeps only variables that name software, and none that could hold a secret.
fn is_about_software(name: &str, value: &str) -> bool {
    const NAMES: &[&str] = &[
        "LOADEDMODULES",
        "MODULEPATH",
        "MPICH_CC",
        "MPICH_CXX",
        "MPICH_FC",
        "I_MPI_CC",
        "I_MPI_CXX",
        "I_MPI_F90",
        "PE_ENV",
        "CRAYPE_VERSION",
        "CC",
        "CXX",
        "FC",
        "F77",
        "F90",
        "NVCC_CCBIN",
        "NVCC_APPEND_FLAGS",
        "NVCC_PREPEND_FLAGS",
        "OMPI_CC",
        "OMPI_CXX",
        "OMPI_FC",
        "HIP_PLATFORM",
        "CPATH",
    ];
    const ENDINGS: [&str; 8] = ["PATH", "_HOME", "ROOT", "_DIR", "_PREFIX", "_INC", "_LIB", "_BASE"];
    const OTHER_TOOLS: &[&str] = &[
        "SSL_", "GRPC_", "XDG_", "SSH", "MAN", "INFO", "MODULE", "LMOD", "__", "PYTHON", "PYENV", "CARGO",
        "RUSTUP", "NODE", "JAVA", "GO",
    ];
    let is_folder = value.starts_with('/')
        && (name.starts_with("EBROOT") || ENDINGS.iter().any(|ending| name.ends_with(ending)));
    NAMES.contains(&name) || (is_folder && !OTHER_TOOLS.iter().any(|start| name.starts_with(start)))
}

impl Toolchain {
    /// Whether builds are judged by a profile, and not by this machine.
    pub fn is_site(&self) -> bool {
        self.options.site.is_some()
    }

    /// The text of a site profile (TOML), with all that the checks so far have asked of this machine.
    /// What lies in `project` is no part of the site. `headers` are the machine's that sources include.
    pub fn render_site(&self, name: &str, project: FilePath, headers: &[(FilePath, Arc<Text>)]) -> String {
        self.probe_usual_programs();
        let keep = |path: FilePath| !path.is_within(project) || project.as_str() == "/";
        let linked = self.linked_libraries().into_iter().filter(|library| keep(library.path));
        let save = |library: Arc<Library>| {
            // Files near the project were looked at afresh each time, and so are not on record yet.
            for found in self.dependencies(&library).iter().flatten().chain([&library]) {
                self.machine.entry(found.path);
            }
            (library.path.as_str().into(), SavedLibrary::new(&library, self))
        };

        let libraries = linked.map(save).collect();
        let searched: Vec<_> = self.libraries.searched.iter().map(|folder| *folder).collect();
        for folder in searched
            .iter()
            .chain(self.system_library_folders())
            .copied()
            .filter(|folder| self.machine.is_folder(*folder))
        {
            self.machine.libraries_in(folder);
        }

        let toolchain = self.describe();
        let mut facts = self.machine.facts(keep);
        facts.environment.retain(|name, value| is_about_software(name, value));

        // The folders' listings say the same in less room.
        let listings = &facts.library_folders;
        facts
            .paths
            .retain(|path, entry| *entry == Entry::Folder || !is_listed(FilePath::new(path), listings));
        let headers = SiteHeaders::new(self.system_include_folders(), headers);
        let site = Site { format: FORMAT, name: name.to_owned(), toolchain, facts, libraries, headers };
        format!(
            "# A site profile, written by `forelink --save-site`.\n{}",
            toml::to_string(&site).unwrap_or_default()
        )
    }

    fn probe_usual_programs(&self) {
        self.outside_any_project(|place| {
            for program in PROGRAMS.map(|program| Word::new(program, Origin::Outside)) {
                self.driver(&program, place);
                let flags = self
                    .mpi_of_program(&program, place)
                    .map(|mpi| self.mpi_flags(&mpi, Language::C))
                    .unwrap_or_default();
                for folder in flags.include_folders.into_iter().chain(flags.library_folders) {
                    self.mpi_of_folder(folder);
                    self.libraries.searched.insert(folder);
                }
            }
        });
        self.libraries.searched.insert(self.default_toolkit().library_folder);
    }
}

fn is_listed(path: FilePath, listings: &BTreeMap<Name, String>) -> bool {
    listings
        .get(&path.parent().as_str().into())
        .is_some_and(|files| files.split_whitespace().any(|file| file == path.file_name()))
}
