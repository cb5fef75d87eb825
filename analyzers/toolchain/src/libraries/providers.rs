//! Which of the catalog's libraries would supply a symbol, and where they are.

use std::sync::LazyLock;

use dashmap::DashMap;
use forelink_model::{Certainty, FilePath, Language, Mpi, MpiFamily, Name, Symbol};

use crate::catalog::{self, Known, Package};
use crate::machine::MULTIARCH;
use crate::{LibraryRole, Prototype, Toolchain};

/// A library that the catalog knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provider {
    /// What follows `-l`.
    pub name: Name,
    /// For messages: "cuBLAS", "the math library".
    pub title: &'static str,
    /// Where it is on this machine or usually is. `None` for a folder that the host compiler searches unasked.
    pub folder: Option<FilePath>,
    /// The package and its imported target: `CUDAToolkit` and `CUDA::cublas`.
    pub cmake: Option<(&'static str, &'static str)>,
    pub role: LibraryRole,
}

/// Every link of a large build may ask about the same symbols.
fn offered_for(symbol: Symbol) -> Vec<&'static Known> {
    static ANSWERS: LazyLock<DashMap<Symbol, Vec<&'static Known>>> = LazyLock::new(DashMap::new);
    let exports = |known: &&Known| known.is_offered && known.exports(symbol) == Some(Certainty::Certain);
    ANSWERS.entry(symbol).or_insert_with(|| catalog::libraries().iter().filter(exports).collect()).clone()
}

impl Toolchain {
    /// The catalog's libraries that define a host symbol, best first. `mpi` is the MPI that the code was
    /// compiled for or is linked with, where that is known.
    pub fn providers(&self, symbol: Symbol, mpi: Option<&Mpi>) -> Vec<Provider> {
        let mut exporting = offered_for(symbol);

        // A list is surer than a pattern: `ompi_mpi_cxx_op_intercept` is not in the C library.
        if exporting.iter().any(|known| known.name == "mpi_cxx") {
            exporting.retain(|known| known.role != LibraryRole::Mpi(Language::C));
        }

        let family = if symbol.name.starts_with("ompi_") {
            Some(MpiFamily::OpenMpi)
        } else {
            mpi.and_then(|mpi| mpi.family)
        };
        exporting.retain(|known| known.family.zip(family).is_none_or(|(its, wanted)| its == wanted));
        self.best_first(exporting, mpi.filter(|mpi| mpi.family == family))
    }

    /// The catalog's libraries that define a device symbol, best first.
    pub fn device_providers(&self, symbol: Symbol) -> Vec<Provider> {
        let defines = |known: &&Known| {
            catalog::lists_of(&symbol.name).any(|list| known.device_list.is_some_and(|own| own == list))
        };
        self.best_first(catalog::libraries().iter().filter(defines).collect(), None)
    }

    /// The catalog's entry for what follows `-l`.
    pub fn provider_named(&self, name: &str) -> Option<Provider> {
        catalog::library(name).map(|known| self.provider(known))
    }

    /// How a catalog library's function is called, by its exported symbol: `cublasDgemm_v2`, `dgemm_`.
    pub fn prototype(&self, symbol: &str) -> Option<Prototype> {
        catalog::prototype(symbol)
    }

    /// Those that the MPI's own wrapper names come first, then those that are installed.
    fn best_first(&self, mut libraries: Vec<&'static Known>, mpi: Option<&Mpi>) -> Vec<Provider> {
        let flags_for = |known: &Known| match known.role {
            LibraryRole::Mpi(language) => {
                Some(self.mpi_flags(mpi?, language)).filter(|flags| flags.libraries.contains(&known.name))
            }
            _ => None,
        };

        libraries.sort_by_cached_key(|known| {
            (flags_for(known).is_none(), self.installed_folder(&known.name).is_none())
        });

        let provider = |known| {
            let mut folders = flags_for(known).into_iter().flat_map(|flags| flags.library_folders);
            let is_there = |folder: &FilePath| self.holds(*folder, &known.name);
            match folders.find(is_there) {
                Some(folder) if !self.is_same_as_systems(folder, &known.name) => {
                    Provider { folder: Some(folder), ..self.provider(known) }
                }
                _ => self.provider(known),
            }
        };
        libraries.into_iter().map(provider).collect()
    }

    fn is_same_as_systems(&self, folder: FilePath, name: &str) -> bool {
        let real = |folder: FilePath| self.machine.real_path(folder.join(&format!("lib{name}.so")));
        self.system_library_folders()
            .iter()
            .find(|system| self.holds(**system, name))
            .is_some_and(|system| real(*system) == real(folder))
    }

    pub(crate) fn provider(&self, known: &'static Known) -> Provider {
        Provider {
            name: known.name,
            title: known.title.as_str(),
            folder: self.usual_folder(known),
            cmake: known.cmake.each().next().zip(known.cmake.each().nth(1)),
            role: known.role,
        }
    }

    fn holds(&self, folder: FilePath, name: &str) -> bool {
        ["so", "a"].iter().any(|suffix| self.machine.is_file(folder.join(&format!("lib{name}.{suffix}"))))
    }

    /// The folders where libraries are often installed, and that no linker searches unasked.
    pub(super) fn other_folders(&self) -> Vec<FilePath> {
        let cuda = self.default_toolkit().library_folder;
        let mut folders = vec![cuda];
        for package in catalog::packages() {
            let named = package.variables.each().filter_map(|name| self.machine.variable(name));
            folders.extend(named.map(|root| FilePath::new(root).join("lib")));
            folders.extend(package.home.map(|home| FilePath::new(&home)));
            folders.extend(
                package.debian_folders.each().map(|it| FilePath::new("/usr/lib").join(MULTIARCH).join(it)),
            );
        }

        folders.extend(self.machine.folders_of("LD_LIBRARY_PATH"));
        folders.push(cuda.join("stubs"));
        folders.retain(|folder| self.machine.is_folder(*folder));
        folders
    }

    pub(crate) fn installed_folder(&self, name: &str) -> Option<FilePath> {
        let mut system = self.system_library_folders().iter().copied();
        system
            .find(|folder| self.holds(*folder, name))
            .or_else(|| self.other_folders().into_iter().find(|folder| self.holds(*folder, name)))
    }

    /// Whether the machine has neither a library nor the package that it comes in.
    pub(crate) fn lacks_family(
        &self,
        known: &Known,
        searched: impl Iterator<Item = FilePath> + Clone,
    ) -> bool {
        let is_installed = |name: &&str| {
            searched.clone().any(|folder| self.holds(folder, name)) || self.installed_folder(name).is_some()
        };
        // Two MPIs are two packages, and a toolkit that the user names may differ from the installed one.
        let other_mpis = || known.family.is_some_and(|family| !self.has_mpi(family, searched.clone()));
        let other_cuda = known.package == Package::CUDA && self.judges_other_cuda();
        let package = known.package.facts().filter(|_| !other_cuda && !other_mpis());
        let witnesses = package.map(|package| package.witnesses).unwrap_or_default();
        !witnesses.iter().chain([&known.name.as_str()]).any(is_installed)
    }

    fn has_mpi(&self, family: MpiFamily, mut folders: impl Iterator<Item = FilePath>) -> bool {
        folders.any(|folder| self.machine.mpi_in(folder).is_some_and(|mpi| mpi.family == Some(family)))
    }

    /// `None` for a folder that the host compiler searches unasked.
    pub(crate) fn usual_folder(&self, known: &Known) -> Option<FilePath> {
        let cuda = || self.default_toolkit().library_folder;
        let usual = || match (known.package.facts().and_then(|package| package.home), known.role) {
            (Some(home), _) => Some(FilePath::new(&home)),
            _ if known.has_stub => Some(cuda().join("stubs")),
            (_, LibraryRole::Gpu | LibraryRole::CudaRuntime) => Some(cuda()),
            _ => None,
        };

        self.installed_folder(&known.name)
            .or_else(usual)
            .filter(|folder| !self.system_library_folders().contains(folder))
    }

    pub(crate) fn usual_file(&self, known: &Known) -> FilePath {
        let folder = self.usual_folder(known).unwrap_or(FilePath::new("/usr/lib"));
        folder.join(&format!("lib{}.{}", known.name, if known.is_archive { "a" } else { "so" }))
    }
}
