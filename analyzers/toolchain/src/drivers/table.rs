//! The programs that forelink knows by name, and what each compiler adds to a link.

use forelink_model::Language::{C, Cuda, Cxx, Fortran};
use forelink_model::Vendor::{Cray, Gnu, Ibm, Intel, Llvm, NvHpc, Nvcc};
use forelink_model::{Language, Vendor, Version};

use crate::names::leading_version;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    Compiler,
    Archiver,
    Linker,
    Launcher,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Compiler(&'static Spec),
    Archiver,
    /// `ranlib`, which changes no member.
    Indexer,
    Linker,
    Launcher,
    Libtool,
}

#[derive(Debug)]
pub struct Spec {
    names: &'static [&'static str],
    /// For a wrapper, the compiler that it usually wraps.
    pub vendor: Vendor,
    pub language: Language,
    pub wraps: Wraps,
    /// The package whose wrappers alone have this name.
    pub vendor_mpi: Option<&'static str>,
    /// The libraries that a wrapper adds, apart from MPI's.
    pub adds: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wraps {
    Nothing,
    Mpi,
    /// Cray's programming environment: any vendor's compiler, MPI and the libraries of the loaded modules.
    CrayPe,
}

const fn plain(names: &'static [&'static str], vendor: Vendor, language: Language) -> Spec {
    Spec { names, vendor, language, wraps: Wraps::Nothing, vendor_mpi: None, adds: &[] }
}

const fn mpi(names: &'static [&'static str], vendor: Vendor, language: Language) -> Spec {
    let vendor_mpi = match vendor {
        Intel => Some("impi"),
        Gnu => None,
        _ => Some("mpi"),
    };
    Spec { wraps: Wraps::Mpi, vendor_mpi, ..plain(names, vendor, language) }
}

const HDF5: &[&str] = &["hdf5_hl", "hdf5", "z", "dl", "m"];
const HDF5_CXX: &[&str] = &["hdf5_hl_cpp", "hdf5_cpp", "hdf5_hl", "hdf5", "z", "dl", "m"];
const HDF5_FORTRAN: &[&str] = &["hdf5hl_fortran", "hdf5_hl", "hdf5_fortran", "hdf5", "z", "dl", "m"];

/// Cray's `cc` is the system's C compiler anywhere else.
pub static CRAY_CC: Spec = Spec { wraps: Wraps::CrayPe, ..plain(&[], Cray, C) };

static COMPILERS: &[Spec] = &[
    plain(&["gcc", "cc", "c99", "c89"], Gnu, C),
    plain(&["g++", "c++"], Gnu, Cxx),
    plain(&["gfortran", "f77", "f90", "f95", "g77"], Gnu, Fortran),
    plain(&["nvcc"], Nvcc, Cuda),
    plain(&["clang", "armclang", "amdclang"], Llvm, C),
    plain(&["clang++", "armclang++", "amdclang++"], Llvm, Cxx),
    plain(&["flang", "flang-new", "armflang", "amdflang"], Llvm, Fortran),
    plain(&["nvc", "pgcc"], NvHpc, C),
    plain(&["nvc++", "pgc++", "pgCC", "pgcpp"], NvHpc, Cxx),
    plain(&["nvfortran", "pgfortran", "pgf77", "pgf90", "pgf95"], NvHpc, Fortran),
    plain(&["icc", "icx"], Intel, C),
    plain(&["icpc", "icpx", "dpcpp"], Intel, Cxx),
    plain(&["ifort", "ifx"], Intel, Fortran),
    plain(&["craycc"], Cray, C),
    plain(&["crayCC", "craycxx", "crayc++"], Cray, Cxx),
    plain(&["crayftn"], Cray, Fortran),
    plain(&["xlc", "xlc_r"], Ibm, C),
    plain(&["xlC", "xlC_r", "xlc++", "xlc++_r"], Ibm, Cxx),
    plain(
        &[
            "xlf",
            "xlf_r",
            "xlf90",
            "xlf90_r",
            "xlf95",
            "xlf95_r",
            "xlf2003",
            "xlf2003_r",
            "xlf2008",
            "xlf2008_r",
            "xlcuf",
        ],
        Ibm,
        Fortran,
    ),
    Spec { wraps: Wraps::CrayPe, ..plain(&["CC"], Cray, Cxx) },
    Spec { wraps: Wraps::CrayPe, ..plain(&["ftn"], Cray, Fortran) },
    mpi(&["mpicc", "mpigcc"], Gnu, C),
    mpi(&["mpicxx", "mpic++", "mpiCC", "mpigxx"], Gnu, Cxx),
    mpi(&["mpifort", "mpif90", "mpif77", "mpif08", "mpifc"], Gnu, Fortran),
    mpi(&["mpiicc", "mpiicx"], Intel, C),
    mpi(&["mpiicpc", "mpiicpx"], Intel, Cxx),
    mpi(&["mpiifort", "mpiifx"], Intel, Fortran),
    mpi(&["mpixlc", "mpixlc_r"], Ibm, C),
    mpi(&["mpixlC", "mpixlC_r", "mpixlcxx", "mpixlcxx_r"], Ibm, Cxx),
    mpi(
        &["mpixlf", "mpixlf_r", "mpixlf77", "mpixlf90", "mpixlf90_r", "mpixlf95", "mpixlf2003"],
        Ibm,
        Fortran,
    ),
    mpi(&["mpipgicc"], NvHpc, C),
    mpi(&["mpipgic++"], NvHpc, Cxx),
    mpi(&["mpipgifort"], NvHpc, Fortran),
    Spec { adds: HDF5, ..plain(&["h5cc"], Gnu, C) },
    Spec { adds: HDF5_CXX, ..plain(&["h5c++"], Gnu, Cxx) },
    Spec { adds: HDF5_FORTRAN, ..plain(&["h5fc"], Gnu, Fortran) },
    Spec { adds: HDF5, ..mpi(&["h5pcc"], Gnu, C) },
    Spec { adds: HDF5_FORTRAN, ..mpi(&["h5pfc"], Gnu, Fortran) },
];

/// What a vendor's drivers put after the user's arguments.
pub struct Runtime {
    /// Added by its C++ driver, and by its flag for the C++ runtime.
    pub cxx: &'static [&'static str],
    pub fortran: &'static [&'static str],
    pub openmp: &'static [&'static str],
    pub openacc: &'static [&'static str],
    /// Added by every driver, last.
    pub always: &'static [&'static str],
    /// A Fortran program's `main` comes from its Fortran driver, not from the object.
    pub supplies_fortran_main: bool,
}

const GNU: Runtime = Runtime {
    cxx: &["stdc++", "m"],
    fortran: &["gfortran", "m", "quadmath"],
    openmp: &["gomp", "pthread"],
    openacc: &["gomp", "pthread"],
    always: &["c", "gcc_s"],
    supplies_fortran_main: false,
};

pub fn runtime(vendor: Vendor) -> Runtime {
    const WITH_MATH: &[&str] = &["m", "pthread", "dl", "c", "gcc_s"];
    match vendor {
        Gnu | Nvcc | Vendor::Unknown => GNU,
        Llvm => Runtime { fortran: &["FortranRuntime", "m"], openmp: &["omp", "pthread"], ..GNU },
        NvHpc => Runtime {
            fortran: &["nvf", "rt"],
            openmp: &[],
            openacc: &["acchost"],
            always: &["nvomp", "m", "pthread", "dl", "c", "gcc_s"],
            supplies_fortran_main: true,
            ..GNU
        },
        Intel => Runtime {
            fortran: &["ifcore"],
            openmp: &["iomp5"],
            always: WITH_MATH,
            supplies_fortran_main: true,
            ..GNU
        },
        // Cray's drivers link every language's runtime, and OpenMP's.
        Cray => Runtime {
            fortran: &[],
            openmp: &[],
            openacc: &["acchost"],
            always: &["craymp", "fi", "stdc++", "m", "pthread", "dl", "c", "gcc_s"],
            ..GNU
        },
        Ibm => Runtime { fortran: &["xlf90_r"], openmp: &["xlsmp"], always: WITH_MATH, ..GNU },
    }
}

/// What nvcc puts after the CUDA runtime.
pub const AFTER_CUDART: [&str; 3] = ["rt", "pthread", "dl"];

/// The libraries of Cray's wrappers, each with the modules that bring it. Those with none are always there.
pub const CRAY_LIBRARIES: &[(&[&str], &[&str])] = &[
    (&[], &["sci"]),
    (&["cray-fftw", "fftw"], &["fftw3_mpi", "fftw3_threads", "fftw3f_threads", "fftw3", "fftw3f"]),
    (&["cray-netcdf"], &["netcdff", "netcdf"]),
    (&["cray-hdf5"], &["hdf5hl_fortran", "hdf5_hl", "hdf5_fortran", "hdf5"]),
    (&["cudatoolkit", "craype-accel"], &["cudart", "cuda"]),
];

/// A program, as its name shows it.
#[derive(Clone, Copy, Debug)]
pub struct Named {
    pub kind: Kind,
    /// Of `gcc-12`.
    pub version: Option<Version>,
    /// What follows the name proper: `.mpich` of `mpicc.mpich`.
    pub suffix: &'static str,
}

fn kind_of(name: &str) -> Option<Kind> {
    Some(match name {
        "ar" | "xiar" | "gar" => Kind::Archiver,
        "ranlib" => Kind::Indexer,
        "ld" | "xild" | "mold" => Kind::Linker,
        "libtool" | "glibtool" => Kind::Libtool,
        "mpirun" | "mpiexec" | "mpirun_rsh" | "orterun" | "prterun" | "srun" | "aprun" | "jsrun"
        | "ibrun" => Kind::Launcher,
        _ => Kind::Compiler(COMPILERS.iter().find(|spec| spec.names.contains(&name))?),
    })
}

/// Takes a target before the name (`x86_64-linux-gnu-gcc`), and a version or an MPI's name after it.
pub fn classify(program: &str) -> Option<Named> {
    const SUFFIXES: [&str; 9] = ["openmpi", "mpich", "mvapich", "hydra", "bfd", "gold", "lld", "mold", "mp"];
    let name = program.rsplit('/').next()?;
    let mut suffix = "";
    let mut version = None;
    let mut rest = name;

    loop {
        let unprefixed = rest
            .rsplit_once('-')
            .filter(|(target, _)| target.contains('-') || matches!(*target, "gcc" | "llvm" | "musl"));
        if let Some(kind) = kind_of(rest).or_else(|| kind_of(unprefixed?.1)) {
            return Some(Named { kind, version, suffix });
        }
        let cut = rest
            .rfind(['-', '.'])
            .or_else(|| rest.find(|c: char| c.is_ascii_digit()))
            .filter(|cut| *cut > 0)?;
        let (start, end) = rest.split_at_checked(cut)?;
        let end = end.trim_start_matches(['-', '.']);
        match SUFFIXES.iter().find(|known| end.trim_end_matches(|c: char| c.is_ascii_digit()) == **known) {
            Some(known) => suffix = known,
            None if end.bytes().all(|byte| byte.is_ascii_digit()) => {
                version = leading_version(name.get(cut..)?.trim_start_matches(['-', '.']));
            }
            None => return None,
        }
        rest = start;
    }
}

/// What a program's name or path says that it is, without looking at any file.
pub fn program_kind(program: &str) -> Option<ProgramKind> {
    Some(match classify(program)?.kind {
        Kind::Compiler(_) | Kind::Libtool => ProgramKind::Compiler,
        Kind::Archiver | Kind::Indexer => ProgramKind::Archiver,
        Kind::Linker => ProgramKind::Linker,
        Kind::Launcher => ProgramKind::Launcher,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_versioned_prefixed_and_suffixed_names() {
        let seen = |program| match classify(program) {
            Some(Named { kind: Kind::Compiler(spec), version, suffix }) => {
                Some((spec.language, version, suffix))
            }
            _ => None,
        };
        assert_eq!(seen("/usr/bin/x86_64-linux-gnu-g++-12"), Some((Cxx, Some(Version::new(12, 0)), "")));
        assert_eq!(seen("gfortran-4.8"), Some((Fortran, Some(Version::new(4, 8)), "")));
        assert_eq!(seen("gcc10"), Some((C, Some(Version::new(10, 0)), "")));
        assert_eq!(seen("mpif90.mpich2"), Some((Fortran, None, "mpich")));
        assert_eq!(seen("flang-new-17"), Some((Fortran, Some(Version::new(17, 0)), "")));
        assert_eq!(program_kind("gcc-ar-12"), Some(ProgramKind::Archiver));
        assert_eq!(program_kind("mpiexec.hydra"), Some(ProgramKind::Launcher));
        for other in ["tar", "./gcc.sh", "run-gcc", "ldd", "", "-", "7z", "nvcc_wrapper", "c++filt"] {
            assert_eq!(program_kind(other), None, "{other}");
        }
    }
}
