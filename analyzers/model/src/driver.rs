//! Compilers, MPIs and their versions.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{FilePath, Name, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Language {
    C,
    Cxx,
    Cuda,
    Fortran,
    /// For AMD's GPUs. The same source, compiled for NVIDIA's, is CUDA.
    Hip,
}

impl Language {
    /// CUDA or HIP: C++ with kernels.
    pub fn is_for_gpu(self) -> bool {
        matches!(self, Self::Cuda | Self::Hip)
    }

    /// What a source's suffix means to most drivers.
    pub fn of(source: FilePath) -> Option<Self> {
        match source.extension() {
            "c" => Some(Self::C),
            suffix => match suffix.to_ascii_lowercase().as_str() {
                "c" | "cc" | "cp" | "cpp" | "cxx" | "c++" => Some(Self::Cxx),
                "cu" => Some(Self::Cuda),
                "hip" => Some(Self::Hip),
                "f" | "for" | "ftn" | "fpp" | "f77" | "f90" | "f95" | "f03" | "f08" | "cuf" => {
                    Some(Self::Fortran)
                }
                _ => None,
            },
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Vendor {
    #[default]
    Gnu,
    Llvm,
    Nvcc,
    /// nvc, nvc++, nvfortran and their PGI names.
    NvHpc,
    Intel,
    Cray,
    Ibm,
    /// A program that is used as a compiler, and is none that forelink knows.
    Unknown,
}

/// The program that a compile or link step starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Driver {
    /// As the user wrote it, without its folder: `mpif90`.
    pub name: Name,
    /// Of the real compiler, behind any wrapper.
    pub vendor: Vendor,
    /// Which of the vendor's compilers it is, by the name of its data file: `intel-llvm`, `intel-classic`.
    pub family: Name,
    /// The language whose runtime it links.
    pub language: Language,
    pub version: Option<Version>,
    /// Set for an MPI wrapper, and for nvcc with one as its host compiler.
    pub mpi: Option<Mpi>,
    /// The toolkit that judges this step.
    pub cuda: Option<Version>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum MpiFamily {
    OpenMpi,
    /// MPICH and those that share its ABI: Intel MPI, MVAPICH, Cray MPICH, ParaStation.
    Mpich,
}

/// An MPI as one header, library, wrapper or launcher shows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mpi {
    /// `None` where nothing tells, as for a bare `mpicc` on a machine without MPI.
    pub family: Option<MpiFamily>,
    /// For messages: "Open MPI", "Intel MPI".
    pub title: Name,
    pub version: Option<Version>,
    pub prefix: Option<FilePath>,
    pub sign: MpiSign,
}

/// How an MPI came to be chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MpiSign {
    /// The machine's default, which the project does not choose.
    Default,
    /// A suffix such as `mpicc.mpich`.
    Suffix,
    /// A path that the command gives.
    Prefix,
    /// A folder that the project puts on PATH, here.
    Path(Span),
    /// A `module load`, here.
    Module(Span),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Version {
    pub major: u16,
    pub minor: u16,
}

impl Version {
    pub const fn new(major: u16, minor: u16) -> Self {
        Self { major, minor }
    }
}

impl FromStr for Version {
    type Err = String;

    /// Takes `12`, `12.9` and `12.9.86`.
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers: Result<Vec<u16>, _> = text.split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[major]) => Ok(Self::new(major, 0)),
            Ok(&[major, minor, ..]) => Ok(Self::new(major, minor)),
            _ => Err(format!("`{text}` is not a version such as 12.9")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}
