use std::sync::Arc;

use forelink_model::*;

use crate::Toolchain;

/// What became of an input that no step of the plan makes.
#[derive(Clone, Debug)]
pub enum Resolution {
    Found(Arc<Library>),
    /// The linker certainly does not find it, and it is nowhere else that forelink knows.
    NotFound,
    /// The link does not search `folder`, where the library is (or, for a stand-in, usually is).
    Elsewhere {
        library: Arc<Library>,
        folder: FilePath,
        /// A `-L` folder that this machine lacks, and the build machine may have. It makes the fault a
        /// warning "on this machine"; without one it is certain.
        absent_folder: Option<(FilePath, Option<WordIndex>)>,
    },
    Unknown(Arc<Gap>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LibraryKind {
    Shared,
    Archive,
    Object,
    /// A linker script such as libc.so. It stands for its [`Library::parts`], as one group.
    Script,
}

/// An installed or prebuilt file, or the catalog's stand-in for one. Each is read once, so equal
/// libraries are one `Arc`. An archive's members are numbered, and any other library is member 0.
#[derive(Debug)]
pub struct Library {
    /// What follows `-l`: `cudart`. For an object, its file name.
    pub name: Name,
    pub path: FilePath,
    pub kind: LibraryKind,
    /// It comes from the catalog, and `path` is only its usual place.
    pub is_stand_in: bool,
}

#[derive(Clone, Debug)]
pub struct ScriptPart {
    pub library: Arc<Library>,
    pub as_needed: bool,
}

/// A library's definition of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    pub symbol: Symbol,
    pub member: u32,
    /// `Strong`, `Weak` or `Common`.
    pub binding: Binding,
    /// `Maybe` where C++ parameters could not be compared, or a stand-in may hold it in another version.
    pub certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Import {
    pub symbol: Symbol,
    pub weak: bool,
}

/// The relocatable device code of one member.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceMember {
    pub member: u32,
    /// Empty where unknown, as for a stand-in.
    pub targets: Vec<GpuTarget>,
    pub definitions: Vec<(Symbol, Binding)>,
    pub needs: Vec<Symbol>,
    /// False where the code could not be read (LTO, an unknown format), so that it may define anything.
    pub is_complete: bool,
}

impl Library {
    /// The first member that defines a host symbol. It is quick, and looks through a script's parts.
    pub fn find(&self, symbol: Symbol) -> Option<Export> {
        None
    }

    /// All that a member defines. Slow for a large shared library: prefer [`Library::find`].
    pub fn exports(&self, member: u32) -> Vec<Export> {
        Vec::new()
    }

    /// What a member leaves undefined.
    pub fn imports(&self, member: u32) -> Arc<[Import]> {
        Arc::from([])
    }

    pub fn member_count(&self) -> u32 {
        1
    }

    pub fn member_name(&self, member: u32) -> Name {
        self.name
    }

    pub fn parts(&self) -> &[ScriptPart] {
        &[]
    }

    /// The members that hold relocatable device code. The first call unpacks them.
    pub fn device_members(&self) -> &[DeviceMember] {
        &[]
    }
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LibraryRole {
    /// libc, libgcc, libstdc++, libgfortran.
    Runtime(Language),
    OpenMp,
    /// The bindings for this language.
    Mpi(Language),
    CudaRuntime,
    /// Any other library of the CUDA toolkit, NCCL and NVSHMEM.
    Cuda,
    Other,
}

impl Toolchain {
    /// Finds an input of `command` that no step makes.
    pub fn resolve(&self, input: &Input, search: &LibrarySearch, command: &Command) -> Resolution {
        Resolution::NotFound
    }

    /// A shared library's own `DT_NEEDED` libraries, each `None` where it is not found.
    pub fn dependencies(&self, library: &Library) -> Arc<[Option<Arc<Library>>]> {
        Arc::from([])
    }

    /// The catalog's libraries that define a host symbol, best first. `mpi` is the MPI that the code was
    /// compiled for or is linked with, where that is known.
    pub fn providers(&self, symbol: Symbol, mpi: Option<&Mpi>) -> Vec<Provider> {
        Vec::new()
    }

    /// The catalog's libraries that define a device symbol, best first.
    pub fn device_providers(&self, symbol: Symbol) -> Vec<Provider> {
        Vec::new()
    }

    /// The catalog's entry for what follows `-l`.
    pub fn provider_named(&self, name: &str) -> Option<Provider> {
        None
    }

    /// What may follow `-l`: the catalog's libraries and those in the searched folders, sorted.
    pub fn library_names(&self, search: &LibrarySearch) -> Vec<Name> {
        Vec::new()
    }

    /// How a catalog library's function is called, by its exported symbol: `cublasDgemm_v2`, `dgemm_`.
    pub fn prototype(&self, symbol: &str) -> Option<Prototype> {
        None
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prototype {
    pub signature: Arc<Signature>,
    /// The language that it is written in: Fortran for BLAS and LAPACK, with hidden lengths, and else C.
    pub language: Language,
    /// For messages: the result's C type, and each explicit parameter's C type and name.
    pub result: String,
    pub parameters: Vec<(String, Name)>,
}
