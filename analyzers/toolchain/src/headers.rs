use forelink_model::*;

use crate::Toolchain;

/// A set of the catalog's headers. Join the sets of a unit's includes with `|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Headers([u64; 4]);

impl std::ops::BitOr for Headers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl std::ops::BitOrAssign for Headers {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl Headers {
    /// Whether the catalog lists all of their C names. It is false with the C++ library, Thrust and the like.
    pub fn are_listed(self) -> bool {
        false
    }

    /// Whether one belongs to a library such as MPI or cuBLAS, and not to the language or the system.
    pub fn has_library(self) -> bool {
        false
    }
}

/// What an identifier means in the catalog's headers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Declared {
    /// Also a macro that renames one, as `cublasCreate` does.
    Function(LibraryFunction),
    /// Using it refers to data with C linkage: `stderr`, or `MPI_COMM_WORLD` under Open MPI.
    Variable { symbol: Name },
    /// A typedef. Ask for a tag as `struct timeval`.
    Type {
        ty: Type,
        /// The type behind it as a demangler spells it: `unsigned long`, `CUstream_st*`.
        canonical: Name,
    },
    /// An enumerator or macro that refers to nothing.
    Constant(Option<i64>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LibraryFunction {
    /// The symbol, with C linkage, that host code refers to, after renames. Its prototype is
    /// [`Toolchain::prototype`]. `None` where the header holds the body, or only device code may call it.
    pub host: Option<Name>,
    pub device: DeviceSupport,
}

/// What a call in device code needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceSupport {
    /// Nothing: it is built in, in the header, or not callable there.
    Builtin,
    /// This symbol, from a library's relocatable device code.
    Library(Symbol),
    /// This symbol of the device runtime.
    Runtime(Symbol),
    /// The same, but without RDC it compiles to a stub.
    StubbedRuntime(Symbol),
}

impl Toolchain {
    /// The macros that the compiler defines unasked, each as it would follow `-D`. For CUDA they are those
    /// of the host pass, so `__CUDA_ARCH__` is not among them.
    pub fn predefined_macros(&self, config: &SourceConfig) -> Vec<Name> {
        Vec::new()
    }

    /// What the compiler includes unasked: the CUDA runtime and parts of libc in a `.cu` file.
    pub fn implicit_headers(&self, config: &SourceConfig) -> Headers {
        Headers::default()
    }

    /// The catalog's entry for what an `#include` names: `stdio.h`, `vector`, `thrust/sort.h`, `mpi.h`.
    /// It is used where the search finds no file, or one for which [`Toolchain::is_installed`] holds.
    pub fn header(&self, name: &str) -> Option<Headers> {
        None
    }

    /// Whether a file that the include search found is the machine's, and not a file of `source`'s project.
    pub fn is_installed(&self, file: FilePath, source: FilePath) -> bool {
        false
    }

    /// The replacement of a macro of these headers, for `#if` and `#ifdef`: a number, or else its own name.
    /// Versions follow `config`.
    pub fn header_macro(&self, name: &str, headers: Headers, config: &SourceConfig) -> Option<Name> {
        None
    }

    /// What these headers declare a name to be. Ask once the project's own declarations have no answer.
    pub fn declared(&self, name: &str, headers: Headers, config: &SourceConfig) -> Option<Declared> {
        None
    }

    /// What merely including `headers` refers to: Open MPI's C++ bindings. `is_defined` tells which macros
    /// are defined at the `#include`.
    pub fn header_references(&self, headers: Headers, config: &SourceConfig, is_defined: &dyn Fn(&str) -> bool) -> Vec<(Symbol, Certainty)> {
        Vec::new()
    }

    /// The symbol that a header's macro makes of a name, where it is another: `cublasDgemm_v2`.
    pub fn renamed(&self, name: &str) -> Option<Name> {
        None
    }
}
