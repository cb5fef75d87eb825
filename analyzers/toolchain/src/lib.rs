//! What compilers, linkers and libraries do and hold.

mod catalog;
mod commands;
mod drivers;
pub mod foreign_flags;
mod header_facts;
mod headers;
mod knowledge;
mod libraries;
mod machine;
pub mod messages;
mod mpi;
mod names;
mod owners;
mod predefined;
pub mod running;
mod runtimes;
mod site;
mod site_headers;
pub mod software;
#[cfg(test)]
mod testing;
pub mod versions;

use std::sync::{Arc, OnceLock};

pub use catalog::{ComplexResults, LibraryRole, Prototype};
pub use commands::Interpretation;
use dashmap::DashMap;
pub use drivers::{KnownDriver, ProgramKind, known_drivers, program_kind};
use forelink_model::{Environment, FilePath, Files, Language, Origin, Reader, SourceConfig, Version, Word};
pub use headers::{Declared, DeviceSupport, Headers, LibraryFunction, streams_start};
pub use knowledge::{
    FortranLinkage, FortranModule, GfortranIntrinsics, cuda_architectures, default_cuda_architecture,
    fortran_include, fortran_module, gfortran_intrinsics, nvcc_surely_takes,
};
pub use libraries::fatbin::read as read_fatbin;
pub use libraries::script::inputs as read_linker_script;
pub use libraries::{
    Binary, DeviceMember, Export, Import, Library, LibraryKind, LibraryVariant, Provider, Resolution,
    ScriptPart,
};
pub use machine::{CudaToolkit, Place};
use machine::{Machine, Toolkit};
pub use mpi::{MpiFlags, launcher_option_family, mpi_of_file, mpi_of_module};
pub use runtimes::{
    AddedCall, added_calls, family_title, flag_for_library, fortran_service, replaced_calls,
    runtime_libraries, support_libraries,
};
use rustc_hash::FxBuildHasher;
pub use site::Site;

/// What the user says about the build machine.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolchainOptions {
    /// Ignore what is installed, and use the catalog alone.
    pub no_probe: bool,
    /// This is the build machine, so what it lacks is lacking.
    pub here: bool,
    pub cuda_version: Option<Version>,
    pub gcc_version: Option<Version>,
    /// Whether the host compiler passes `--as-needed` unasked.
    pub as_needed: Option<bool>,
    /// Judge by a saved machine, and ignore this one.
    pub site: Option<Arc<Site>>,
}

/// The machine that a build is judged on. It learns lazily, and is shared between threads.
pub struct Toolchain {
    options: ToolchainOptions,
    machine: Machine,
    default_toolkit: OnceLock<Toolkit>,
    /// By a hash of the program's name and all else that decides what the name means.
    compilers: DashMap<u64, Arc<drivers::Found>, FxBuildHasher>,
    libraries: libraries::OpenedLibraries,
    site_headers: OnceLock<Vec<(FilePath, Arc<forelink_model::Text>)>>,
}

impl Toolchain {
    pub fn new(options: ToolchainOptions, environment: &Environment) -> Self {
        Self {
            machine: Machine::new(&options, environment),
            options,
            default_toolkit: OnceLock::new(),
            compilers: DashMap::default(),
            libraries: libraries::OpenedLibraries::default(),
            site_headers: OnceLock::new(),
        }
    }

    /// For the summary: "CUDA 12.9, GCC 12.2, Open MPI 4.1".
    pub fn describe(&self) -> String {
        let cuda = self.default_toolkit().version.map(|version| format!("CUDA {version}"));
        let gcc = self.gcc_version().map(|version| format!("GCC {version}"));
        let mpi = self
            .outside_any_project(|place| self.mpi_of_program(&Word::new("mpicc", Origin::Outside), place));
        let mpi = mpi.filter(|mpi| mpi.family.is_some()).map(|mpi| match mpi.version {
            Some(version) => format!("{} {version}", mpi.title),
            None => mpi.title.to_string(),
        });

        let is_whole =
            self.default_toolkit().is_installed && self.machine.host().version.is_some() && mpi.is_some();
        let known: Vec<_> = [cuda, gcc, mpi].into_iter().flatten().collect();
        let text = match (known.join(", "), is_whole) {
            (known, true) => known,
            (known, false) if known.is_empty() => "the built-in catalog".to_owned(),
            (known, false) => format!("{known} and the built-in catalog"),
        };

        match &self.options.site {
            Some(site) => format!("site {}: {text}", site.name()),
            None => text,
        }
    }

    /// The flags for a source that no build compiles.
    pub fn default_config(&self, source: FilePath, language: Language) -> SourceConfig {
        let mut config =
            SourceConfig { compiler_version: self.gcc_version(), ..SourceConfig::plain(language) };
        config.fortran.cuda_fortran = source.extension().eq_ignore_ascii_case("cuf");

        // Free-form sources with directives are nearly always built with -cpp, whatever their suffix.
        config.fortran.preprocess =
            matches!(source.extension(), "f90" | "f95" | "f03" | "f08" | "cuf").then_some(true);
        if config.fortran.cuda_fortran {
            (config.vendor, config.compiler_version) = (forelink_model::Vendor::NvHpc, None);
        }
        if language == Language::Hip {
            config.compiler_version = None;
        }
        if language == Language::Cuda {
            config.cuda.version = self.default_toolkit().version;
            config
                .cuda
                .architectures
                .push(default_cuda_architecture(config.cuda.version.unwrap_or(machine::CATALOG_CUDA)) * 10);
        }
        config
    }

    fn gcc_version(&self) -> Option<Version> {
        self.options.gcc_version.or(self.machine.host().version)
    }

    /// Asks about the machine as the user's own shell sees it.
    fn outside_any_project<T>(&self, ask: impl FnOnce(Place) -> T) -> T {
        let files = Files::default();
        ask(Place {
            folder: FilePath::new("/"),
            environment: &Environment::default(),
            reader: &Reader::new(&files),
        })
    }
}
