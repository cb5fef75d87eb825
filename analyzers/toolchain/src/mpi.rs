use forelink_model::*;

use crate::{Library, Place, Toolchain};

/// What an MPI's wrapper adds for one language.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MpiFlags {
    pub include_folders: Vec<FilePath>,
    pub library_folders: Vec<FilePath>,
    /// What follows `-l`, in link order.
    pub libraries: Vec<Name>,
    /// Other compile flags: `-fallow-argument-mismatch`.
    pub compile_flags: Vec<Name>,
}

/// The one family whose launcher takes this option, where the other family's refuses it.
pub fn launcher_option_family(option: &str) -> Option<MpiFamily> {
    None
}

/// The MPI that a module's name stands for: `openmpi/4.1.5`.
pub fn mpi_of_module(module: &Word) -> Option<Mpi> {
    None
}

impl Toolchain {
    /// The MPI of a wrapper or launcher, through PATH, modules, links and wrapper scripts.
    /// For the launcher that PATH gives, ask about the word `mpirun`. `None` for other programs and `srun`.
    pub fn mpi_of_program(&self, program: &Word, place: Place) -> Option<Mpi> {
        None
    }

    /// The MPI that an include or library folder belongs to, by its files or else by its name.
    pub fn mpi_of_folder(&self, folder: FilePath) -> Option<Mpi> {
        None
    }

    /// `None` for a library that is no part of an MPI.
    pub fn mpi_of_library(&self, library: &Library) -> Option<Mpi> {
        None
    }

    pub fn mpi_flags(&self, mpi: &Mpi, language: Language) -> MpiFlags {
        MpiFlags::default()
    }

    /// The word that starts this MPI's launcher: `mpirun.mpich`, `/opt/mpich/bin/mpirun`.
    pub fn mpi_launcher(&self, mpi: &Mpi, reader: &Reader) -> Option<String> {
        None
    }

    /// The word that starts this MPI's wrapper for a language.
    pub fn mpi_wrapper(&self, mpi: &Mpi, language: Language, reader: &Reader) -> Option<String> {
        None
    }

    /// The compiler that wrote this MPI's `mpi.mod`, where that file can be read.
    pub fn mpi_module_vendor(&self, mpi: &Mpi) -> Option<Vendor> {
        None
    }
}
