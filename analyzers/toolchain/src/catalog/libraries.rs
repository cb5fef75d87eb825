//! The libraries that the catalog knows: their names, packages and CMake targets, and what they export.

use forelink_model::Language::{C, Cxx, Fortran};
use forelink_model::MpiFamily;

use super::known::{Known, LibraryRole, Package, known};

const STDCXX: Known = known("stdc++", "the C++ runtime", &["stdc++"]).runtime(Cxx).owns(&[
    "std::*",
    "__gnu_cxx::*",
    "__cxxabiv1::*",
    "operator new*",
    "operator delete*",
    "* for std::*",
    "* for __cxxabiv1::*",
    "_Zn*",
    "_Zd*",
    "_ZSt*",
    "_ZNS*",
    "_ZNKS*",
    "_ZT^S*",
    "_ZT^NS*",
    "_ZT^N10__cxxabiv1*",
]);

const IFCORE: Known = known("ifcore", "Intel Fortran's runtime", &[])
    .runtime(Fortran)
    .owns(&["for_*", "__intel_*", "_intel_*"])
    .may_own(&["CFI_*"])
    .procedures(FORTRAN_EXTRAS);

const GOMP: Known = known("gomp", "the OpenMP runtime", &["gomp"])
    .of(Package::System, LibraryRole::OpenMp)
    .cmake("OpenMP", "OpenMP::OpenMP_C")
    .may_own(&["omp_*", "GOMP_*", "acc_*", "GOACC_*"]);
const OTHER_OPENMP: Known = GOMP.also("omp").owns(&["__kmpc_*", "kmp_*", "_mp_*", "__nvomp*", "_xlsmp*"]);

const CUDART: Known = known("cudart", "the CUDA runtime", &["cudart"])
    .cuda("CUDA::cudart")
    .of(Package::Cuda, LibraryRole::CudaRuntime)
    .may_own(&[
        "__cudaRegisterTexture",
        "__cudaRegisterSurface",
        "cudaBind*",
        "cudaUnbind*",
        "cudaThread*",
        "cudaConfigureCall",
        "cudaSetupArgument",
        "cudaLaunch",
        "cudaGetTexture*",
        "cudaGetSurface*",
        "cudaGraph*",
        "cudaD3D*",
        "cudaDevice^*",
    ]);
const CUBLAS: Known =
    known("cublas", "cuBLAS", &["cublas"]).cuda("CUDA::cublas").may_own(&["cublas^*"]).needs(&["cublasLt"]);
const CUBLAS_LT: Known =
    known("cublasLt", "cuBLASLt", &["cublasLt"]).cuda("CUDA::cublasLt").may_own(&["cublasLt*"]);
const CUFFT: Known = known("cufft", "cuFFT", &["cufft"]).cuda("CUDA::cufft").may_own(&["cufft^*"]);
const CURAND: Known = known("curand", "cuRAND", &["curand"]).cuda("CUDA::curand").may_own(&["curand^*"]);
const CUSPARSE: Known =
    known("cusparse", "cuSPARSE", &["cusparse"]).cuda("CUDA::cusparse").may_own(&["cusparse^*"]);
const CUSOLVER: Known = known("cusolver", "cuSOLVER", &["cusolver"])
    .cuda("CUDA::cusolver")
    .may_own(&["cusolver^*"])
    .needs(&["cublas", "cusparse"]);
const NVRTC: Known = known("nvrtc", "NVRTC", &["nvrtc"]).cuda("CUDA::nvrtc").may_own(&["nvrtc^*"]);
/// Parts of the toolkit that an installation may well lack.
const fn optional(known: Known) -> Known {
    known.of(Package::Single, LibraryRole::Cuda)
}
const NCCL: Known = optional(known("nccl", "NCCL", &["nccl"]).may_own(&["nccl^*", "pnccl^*"]));
const NVSHMEM: Known = known("nvshmem", "NVSHMEM", &["nvshmem_host"])
    .of(Package::Nvshmem, LibraryRole::Cuda)
    .may_own(&["nvshmem_*", "nvshmemx_*", "nvshmemi*"]);

const MPI: Known = known("mpi", "MPI", &["mpi"])
    .of(Package::Mpi, LibraryRole::Mpi(C))
    .cmake("MPI", "MPI::MPI_C")
    .owns(&["ompi_mpi_*", "ompi_request_*", "ompi_message_*", "OMPI_C_*"])
    .may_own(&["MPI_^*", "PMPI_*", "MPIX_*", "MPIR_*", "ompi_*"]);
const MPI_CXX: Known = known("mpi_cxx", "MPI's C++ bindings", &["mpi_cxx"])
    .of(Package::Mpi, LibraryRole::Mpi(Cxx))
    .cmake("MPI", "MPI::MPI_CXX")
    .owns(&["MPI::*", "* for MPI::*"])
    .needs(&["mpi"]);
const MPI_FORTRAN: Known = known("mpi_mpifh", "MPI's Fortran bindings", &["mpi_fortran"])
    .of(Package::Mpi, LibraryRole::Mpi(Fortran))
    .cmake("MPI", "MPI::MPI_Fortran")
    .may_own(&["mpi_*", "pmpi_*", "mpix_*", "MPI_^^*", "__mpi_*_MOD_*"])
    .needs(&["mpi"]);
const MPI_F08: Known = Known { lists: &[], ..MPI_FORTRAN }
    .owns(&["mpi_*_f08*", "pmpi_*_f08*", "__mpi_f08*", "ompi_f08_*"])
    .may_own(&[]);
const MPICH_FORTRAN: Known = MPI_FORTRAN.owns(MPI_F08.owns);

const BLAS: Known =
    known("blas", "BLAS", &["blas", "cblas"]).cmake("BLAS", "BLAS::BLAS").may_own(&["cblas_*"]);
const LAPACK: Known =
    known("lapack", "LAPACK", &["lapack"]).cmake("LAPACK", "LAPACK::LAPACK").needs(&["blas"]);
const OPENBLAS: Known =
    Known { lists: &["blas", "cblas", "lapack", "openblas"], ..BLAS }.may_own(&["cblas_*", "openblas_*"]);
const MKL: Known =
    known("mkl_rt", "MKL", &["blas", "cblas", "lapack", "lapacke", "openblas", "fftw3", "fftw3f"])
        .unoffered()
        .in_every_spelling()
        .may_own(&[
            "mkl_*",
            "MKL_*",
            "Dfti*",
            "dfti*",
            "cblas_*",
            "LAPACKE_*",
            "pardiso*",
            "dss_*",
            "vd*",
            "vs*",
            "vz*",
            "vc*",
            "viRng*",
            "virng*",
            "vml*",
            "*feast*",
            "*gemm_batch*",
            "*gemm_pack*",
            "*trsm_batch*",
            "*axpy_batch*",
            "dcg*",
            "dfgmres*",
            "dtrnlsp*",
            "strnlsp*",
            "djacobi*",
            "sjacobi*",
            "dcsrilu*",
            "dfd*",
            "dfs*",
            "cluster_sparse_solver*",
        ])
        .procedures(&[
            "saxpby", "daxpby", "caxpby", "zaxpby", "sgemmt", "dgemmt", "cgemmt", "zgemmt", "cgemm3m",
            "zgemm3m", "scgemm", "dzgemm", "scgemv", "dzgemv", "saxpyi", "daxpyi", "caxpyi", "zaxpyi",
            "sdoti", "ddoti", "sgthr", "dgthr", "ssctr", "dsctr", "second", "dsecnd",
        ]);
const MKL_LAYER: Known = known("mkl_core", "MKL", &[]).unoffered();

const fn fftw(name: &'static str, lists: &'static [&'static str]) -> Known {
    known(name, "FFTW", lists).of(Package::Fftw, LibraryRole::Other)
}

const HDF5: Known = known("hdf5", "HDF5", &["hdf5"])
    .of(Package::Hdf5, LibraryRole::Other)
    .cmake("HDF5", "HDF5::HDF5")
    .may_own(&["H5*"]);
const HDF5_HL: Known =
    Known { name: "hdf5_hl", lists: &["hdf5_hl"], cmake: None, ..HDF5 }.may_own(&[]).needs(&["hdf5"]);
const HDF5_FORTRAN: Known =
    Known { name: "hdf5_fortran", title: "HDF5's Fortran interface", lists: &[], ..HDF5_HL }
        .owns(&["__h5*_MOD_*", "h5*_f_"]);

/// Of two that export a symbol, the one to suggest stands first.
pub static LIBRARIES: &[Known] = &[
    known("c", "the C library", &["c"]).runtime(C).may_own(&["__isoc23_*", "strlcpy", "strlcat"]),
    known("m", "the math library", &["m"]).of(Package::System, LibraryRole::Other),
    // Since glibc 2.34 these are empty, and the C library holds their functions.
    known("pthread", "the thread library", &[])
        .of(Package::System, LibraryRole::Other)
        .cmake("Threads", "Threads::Threads")
        .owns(&[
            "pthread_create",
            "pthread_join",
            "pthread_detach",
            "pthread_cancel",
            "pthread_once",
            "pthread_barrier_*",
            "pthread_key_*",
            "pthread_rwlock_*",
            "pthread_spin_*",
            "pthread_setaffinity_np",
            "pthread_mutex_trylock",
            "sem_init",
            "sem_wait",
            "sem_post",
        ]),
    known("dl", "the dynamic loading library", &[])
        .of(Package::System, LibraryRole::Other)
        .owns(&["dlopen", "dlsym", "dlclose", "dlerror", "dladdr"]),
    known("rt", "the real-time library", &[]).of(Package::System, LibraryRole::Other).owns(&[
        "shm_open",
        "shm_unlink",
        "timer_create",
        "timer_settime",
    ]),
    known("util", "the C library", &[]).runtime(C),
    known("gcc_s", "GCC's support library", &["gcc"]).runtime(C),
    known("gcc", "GCC's support library", &["gcc"]).runtime(C).unoffered(),
    known("atomic", "GCC's atomic library", &[])
        .of(Package::System, LibraryRole::Other)
        .owns(&["__atomic_*"]),
    known("quadmath", "the quad-precision library", &["quadmath"]).of(Package::System, LibraryRole::Other),
    // What -fsanitize and --coverage add has no one name.
    known("instrumentation", "the compiler's instrumentation", &[]).runtime(C).unoffered().may_own(&[
        "__*san_*",
        "__sanitizer_*",
        "__gcov_*",
    ]),
    STDCXX,
    STDCXX.also("c++"),
    known("stdc++fs", "the C++ runtime", &[]).runtime(Cxx),
    known("gfortran", "gfortran's runtime", &[]).runtime(Fortran).owns(&[
        "_gfortran*",
        "CFI_*",
        "__ieee_*_MOD_*",
    ]),
    IFCORE,
    IFCORE.also("ifcoremt"),
    known("ifport", "Intel Fortran's portability library", &[])
        .runtime(Fortran)
        .may_own(&["CFI_*"])
        .procedures(FORTRAN_EXTRAS),
    known("imf", "Intel's math library", &["m"]).runtime(C).unoffered(),
    known("nvf", "NVIDIA Fortran's runtime", &[])
        .runtime(Fortran)
        .owns(&["pgf90*", "pghpf*", "pgcrf90*"])
        .may_own(&["CFI_*"])
        .procedures(FORTRAN_EXTRAS),
    known("cudafor", "CUDA Fortran's runtime", &[])
        .runtime(Fortran)
        .owns(&["pgf90_dev*", "__pgi_cuda*"])
        .may_own(&["cuda*_", "cudafor*"])
        .unoffered(),
    known("FortranRuntime", "flang's runtime", &[])
        .runtime(Fortran)
        .owns(&["_Fortran*", "CFI_*"])
        .may_own(&["CFI_*"])
        .procedures(FORTRAN_EXTRAS),
    known("fi", "Cray Fortran's runtime", &[])
        .runtime(Fortran)
        .owns(&["_FW^", "_FR^", "_END"])
        .may_own(&["CFI_*"])
        .procedures(FORTRAN_EXTRAS),
    known("xlf90_r", "XL Fortran's runtime", &[])
        .runtime(Fortran)
        .owns(&["_xlf*"])
        .may_own(&["CFI_*"])
        .procedures(FORTRAN_EXTRAS),
    GOMP,
    OTHER_OPENMP,
    OTHER_OPENMP.also("iomp5"),
    OTHER_OPENMP.also("nvomp"),
    OTHER_OPENMP.also("craymp"),
    OTHER_OPENMP.also("xlsmp"),
    known("acchost", "the OpenACC runtime", &[]).runtime(C).unoffered().owns(&[
        "acc_*",
        "__pgi_uacc*",
        "GOACC_*",
    ]),
    CUDART,
    CUDART.also("cudart_static").cmake("CUDAToolkit", "CUDA::cudart_static").archive(None),
    known("cudadevrt", "the CUDA device runtime", &[])
        .of(Package::Cuda, LibraryRole::CudaRuntime)
        .archive(Some("cudadevrt.device")),
    known("cuda", "the CUDA driver", &["cuda"]).cuda("CUDA::cuda_driver").may_own(&[
        "cu^*_v*",
        "cuCtx^*",
        "cuMem^*",
        "cuGraph*",
        "cuDevice^*",
    ]),
    known("nvidia-ml", "NVML", &["nvidia-ml"]).cuda("CUDA::nvml").may_own(&["nvml^*"]),
    CUBLAS,
    CUBLAS_LT,
    CUFFT,
    CURAND,
    CUSPARSE,
    CUSOLVER,
    NVRTC,
    known("cusolverMg", "cuSOLVERMg", &["cusolverMg"]).cuda("CUDA::cusolverMg"),
    known("cufftw", "cuFFT's FFTW interface", &["cufftw"]).cuda("CUDA::cufftw").unoffered(),
    known("culibos", "the CUDA libraries' support", &[]).cuda("CUDA::culibos"),
    optional(CUBLAS.also("cublas_static")),
    optional(CUBLAS_LT.also("cublasLt_static")),
    optional(CUFFT.also("cufft_static")),
    optional(CUFFT.also("cufft_static_nocallback")),
    optional(CURAND.also("curand_static")),
    optional(CUSPARSE.also("cusparse_static")),
    optional(CUSOLVER.also("cusolver_static")),
    optional(NVRTC.also("nvrtc_static")),
    // CUDA 12.9 dropped it: NVTX 3 is only headers.
    known("nvToolsExt", "NVTX", &[]).cuda("CUDA::nvToolsExt").owns(&[
        "nvtxRange*",
        "nvtxMark*",
        "nvtxName*",
        "nvtxDomain*",
        "nvtxInitialize",
    ]),
    known("nvtx3interop", "NVTX", &["nvtx3interop"]).cuda("CUDA::nvtx3_interop"),
    optional(
        known("nvJitLink", "nvJitLink", &[]).cuda("CUDA::nvJitLink").owns(&["nvJitLink^*", "__nvJitLink^*"]),
    ),
    optional(known("nvjpeg", "nvJPEG", &[]).cuda("CUDA::nvjpeg").owns(&["nvjpeg^*"])),
    optional(known("cupti", "CUPTI", &[]).cuda("CUDA::cupti").owns(&["cupti^*"])),
    optional(known("cudnn", "cuDNN", &[]).may_own(&["cudnn^*"])),
    optional(known("cutensor", "cuTENSOR", &[]).may_own(&["cutensor^*"])),
    NCCL,
    NCCL.also("nccl_static"),
    Known { name: "nvshmem_host", ..NVSHMEM }.cmake("NVSHMEM", "nvshmem::nvshmem_host"),
    Known { name: "nvshmem_device", lists: &[], ..NVSHMEM }
        .may_own(&["nvshmemi*"])
        .cmake("NVSHMEM", "nvshmem::nvshmem_device")
        .archive(Some("nvshmem.device")),
    // Before version 3, one archive held both sides.
    NVSHMEM.archive(Some("nvshmem.device")),
    MPI,
    MPI.only("mpich", MpiFamily::Mpich),
    MPI_CXX.only("mpi_cxx", MpiFamily::OpenMpi),
    Known { lists: &[], ..MPI_CXX }.only("mpicxx", MpiFamily::Mpich),
    Known { lists: &[], ..MPI_CXX }.only("mpichcxx", MpiFamily::Mpich),
    MPI_CXX.also("mpi++"),
    MPI_FORTRAN.only("mpi_mpifh", MpiFamily::OpenMpi),
    MPI_F08.only("mpi_usempif08", MpiFamily::OpenMpi),
    MPI_F08.only("mpi_usempi_ignore_tkr", MpiFamily::OpenMpi).owns(&["mpi_sizeof_*"]),
    MPICH_FORTRAN.only("mpifort", MpiFamily::Mpich),
    MPICH_FORTRAN.only("mpichfort", MpiFamily::Mpich),
    MPICH_FORTRAN.only("mpichf90", MpiFamily::Mpich).unoffered(),
    BLAS,
    LAPACK,
    Known { name: "openblas", title: "OpenBLAS", ..OPENBLAS },
    OPENBLAS.also("flexiblas"),
    known("cblas", "CBLAS", &["cblas"]).unoffered().needs(&["blas"]),
    known("lapacke", "LAPACKE", &["lapacke"]).may_own(&["LAPACKE_*"]).needs(&["lapack"]),
    known("sci", "Cray LibSci", &["blas", "cblas", "lapack", "lapacke"]).unoffered().may_own(&[
        "blacs_*",
        "Cblacs_*",
        "ps*_",
        "pd*_",
        "pc*_",
        "pz*_",
        "pi*_",
        "pxerbla_",
        "indx*_",
        "descinit_",
        "numroc_",
    ]),
    MKL,
    MKL.also("mkl_intel_lp64"),
    MKL.also("mkl_intel_ilp64"),
    MKL.also("mkl_gf_lp64"),
    MKL.also("mkl_gf_ilp64"),
    MKL_LAYER,
    MKL_LAYER.also("mkl_sequential"),
    MKL_LAYER.also("mkl_intel_thread"),
    MKL_LAYER.also("mkl_gnu_thread"),
    fftw("fftw3", &["fftw3"]),
    fftw("fftw3f", &["fftw3f"]),
    fftw("fftw3l", &["fftw3l"]),
    fftw("fftw3_threads", &["fftw3_threads"]).needs(&["fftw3"]),
    fftw("fftw3_omp", &["fftw3_threads"]).needs(&["fftw3"]),
    fftw("fftw3f_threads", &["fftw3f_threads"]).needs(&["fftw3f"]),
    fftw("fftw3f_omp", &["fftw3f_threads"]).needs(&["fftw3f"]),
    known("fftw3_mpi", "FFTW's MPI interface", &[]).owns(&["fftw_mpi_*"]).needs(&["fftw3"]),
    known("fftw3f_mpi", "FFTW's MPI interface", &[]).owns(&["fftwf_mpi_*"]).needs(&["fftw3f"]),
    HDF5,
    HDF5_HL,
    HDF5_FORTRAN,
    HDF5_FORTRAN.also("hdf5hl_fortran").owns(&["__h5lt*", "__h5tb*", "__h5im*", "__h5ds*"]),
    HDF5_FORTRAN.also("hdf5_hl_fortran").owns(&["__h5lt*", "__h5tb*", "__h5im*", "__h5ds*"]),
    Known { name: "hdf5_cpp", title: "HDF5's C++ interface", ..HDF5_FORTRAN }.owns(&["H5::*"]),
    HDF5.also("hdf5_serial"),
    HDF5_HL.also("hdf5_serial_hl"),
    HDF5_FORTRAN.also("hdf5_serial_fortran"),
    known("netcdf", "NetCDF", &["netcdf"]).cmake("netCDF", "netCDF::netcdf").may_own(&["nc_*"]),
    known("netcdff", "NetCDF's Fortran interface", &["netcdff"])
        .owns(&["__netcdf*_MOD_*"])
        .may_own(&["nf_*"])
        .needs(&["netcdf"]),
    known("z", "zlib", &["z"]).cmake("ZLIB", "ZLIB::ZLIB"),
];

/// What gfortran has as intrinsics, and other vendors as plain procedures of their runtimes: the "3F" routines
/// of NVIDIA's Fortran reference, and Intel's portability routines.
#[rustfmt::skip]
const FORTRAN_EXTRAS: &[&str] = &[
    "abort", "access", "alarm", "besj0", "besj1", "besjn", "besy0", "besy1", "besyn", "chdir", "chmod", "clock",
    "ctime", "date", "date4", "dbesj0", "dbesj1", "dbesjn", "dbesy0", "dbesy1", "dbesyn", "dclock", "derf", "derfc",
    "drand", "drandm", "dtime", "erf", "erfc", "etime", "exit", "fdate", "fgetc", "flush", "fork", "fputc", "free",
    "fseek", "fseek64", "fseeki8", "fstat", "fstat64", "fsync", "ftell", "ftell64", "ftelli8", "gerror", "getarg",
    "getc", "getcwd", "getenv", "getenvqq", "getgid", "getlog", "getpid", "getuid", "gmtime", "hostnam", "hostnm",
    "iargc", "idate", "idate4", "ierrno", "irand", "irandm", "isatty", "itime", "kill", "link", "lnblnk", "long",
    "lstat", "ltime", "malloc", "mclock", "perror", "putc", "putenv", "qsort", "ran", "rand", "random", "randu",
    "ranf", "ranget", "ranset", "rename", "rindex", "rtc", "secnds", "second", "seed", "setvbuf", "setvbuf3f",
    "signal", "sleep", "sleepqq", "srand", "stat", "stat64", "stime", "symlnk", "system", "systemqq", "time",
    "timef", "times", "ttynam", "unlink", "wait",
];

pub fn library(name: &str) -> Option<&'static Known> {
    LIBRARIES.iter().find(|known| known.name == name)
}

pub fn library_of_pkg_config(package: &str) -> Option<&'static Known> {
    let name = match package {
        "zlib" => "z",
        "netcdf-fortran" => "netcdff",
        "ompi" | "ompi-c" | "mpi-c" => "mpi",
        "hdf5-serial" => "hdf5",
        _ => package,
    };
    library(name).filter(|known| known.package != Package::System)
}

/// The library that a header of the catalog belongs to.
pub fn library_of_header(header: &str) -> Option<&'static Known> {
    const STARTS: [(&str, &str); 14] = [
        ("mpi", "mpi"),
        ("nccl", "nccl"),
        ("nvshmem", "nvshmem_host"),
        ("cu", "cudart"),
        ("nv", "cudart"),
        ("thrust/", "cudart"),
        ("fftw3", "fftw3"),
        ("hdf5", "hdf5"),
        ("H5", "hdf5"),
        ("netcdf.h", "netcdf"),
        ("netcdf.", "netcdff"),
        ("cblas", "blas"),
        ("lapack", "lapacke"),
        ("zlib", "z"),
    ];
    library(STARTS.iter().find(|(start, _)| header.starts_with(start))?.1)
}

#[cfg(test)]
mod tests {
    use forelink_model::{Certainty, Symbol};

    use super::*;

    #[test]
    fn every_list_and_need_exists() {
        let lists: std::collections::BTreeSet<_> = super::super::SYMBOLS
            .all()
            .filter_map(|(_, mut fields)| fields.next())
            .flat_map(|lists| lists.split(','))
            .collect();
        for known in LIBRARIES {
            assert!(
                known.lists.iter().chain(&known.device_list).all(|list| lists.contains(list)),
                "{}",
                known.name
            );
            assert!(known.needs.iter().all(|need| library(need).is_some()), "{}", known.name);
            assert_eq!(
                LIBRARIES.iter().filter(|other| other.name == known.name).count(),
                1,
                "{}",
                known.name
            );
        }
    }

    #[test]
    fn a_pattern_is_only_a_guess() {
        let guesses = |name, symbol: &str| library(name).unwrap().only_guesses(Symbol::plain(symbol));
        assert!(guesses("ifcore", "for_each_cell_") && guesses("cusparse", "cusparseDcsrmv"));
        assert!(!guesses("cublas", "cublasDgemm_v2") && !guesses("nvf", "etime_"));
        assert!(!guesses("gfortran", "_gfortran_st_write"));
    }

    #[test]
    fn a_listed_symbol_is_claimed_by_no_other_version() {
        let exports = |name, symbol: &str| library(name).unwrap().exports(Symbol::plain(symbol));
        assert_eq!(exports("cublas", "cublasDgemm_v2"), Some(Certainty::Certain));
        assert_eq!(exports("cublas", "cublasLtMatmul"), None);
        assert_eq!(exports("cusparse", "cusparseDcsrmv"), Some(Certainty::Maybe));
        assert_eq!(exports("cublas", "cublas_dgemm_"), None);
        assert_eq!((exports("nvf", "rand_"), exports("nvf", "range_fill_")), (Some(Certainty::Maybe), None));
        assert_eq!((exports("mkl_rt", "DGEMM"), exports("mkl_rt", "solve_")), (Some(Certainty::Maybe), None));
        assert_eq!((exports("lapack", "dgemm_"), exports("blas", "dgesv_")), (None, None));
    }
}
