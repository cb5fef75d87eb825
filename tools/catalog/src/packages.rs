//! The libraries and headers that the catalog is made from, where Debian 12 and the install script put them.

pub const CUOBJDUMP: &str = "/usr/local/cuda/bin/cuobjdump";

/// A list's name, a file whose exports go into it, and the starts of the names to keep. `*` keeps all.
/// `SYS`, `GCC`, `CUDA` and `CUDA13` stand for folders.
const LIBRARIES: &[(&str, &str, &str)] = &[
    ("c", "SYS/libc.so.6", "*"),
    ("c", "SYS/libc_nonshared.a", "*"),
    ("m", "SYS/libm.so.6", "*"),
    ("gcc", "SYS/libgcc_s.so.1", "*"),
    ("quadmath", "GCC/libquadmath.so", "*"),
    ("stdc++", "GCC/libstdc++.so", "__cxa_ __gxx_ __dynamic_cast __once_"),
    ("gomp", "GCC/libgomp.so", "GOMP_ GOACC_ omp_ acc_"),
    ("cudart", "CUDA/libcudart.so", "cuda __cuda"),
    ("cudart", "CUDA13/libcudart.so", "cuda __cuda"),
    ("cuda", "CUDA/stubs/libcuda.so", "cu"),
    ("cuda", "CUDA13/stubs/libcuda.so", "cu"),
    ("nvidia-ml", "CUDA/stubs/libnvidia-ml.so", "nvml"),
    ("cublas", "CUDA/libcublas.so", "cublas"),
    ("cublasLt", "CUDA/libcublasLt.so", "cublasLtMat cublasLtC cublasLtD cublasLtG cublasLtH cublasLtLogger"),
    ("cufft", "CUDA/libcufft.so", "cufft"),
    ("cufftw", "CUDA/libcufftw.so", "fftw"),
    ("curand", "CUDA/libcurand.so", "curand"),
    ("cusparse", "CUDA/libcusparse.so", "cusparse"),
    ("cusolver", "CUDA/libcusolver.so", "cusolver"),
    ("cusolverMg", "CUDA/libcusolverMg.so", "cusolverMg"),
    ("nvrtc", "CUDA/libnvrtc.so", "nvrtc"),
    ("nvtx3interop", "CUDA/libnvtx3interop.so", "nvtx"),
    ("nccl", "CUDA/libnccl.so", "nccl"),
    ("nvshmem_host", "/usr/local/nvshmem/lib/libnvshmem_host.so", "nvshmem"),
    ("mpi", "SYS/openmpi/lib/libmpi.so", "MPI_"),
    ("mpi", "SYS/libmpich.so", "MPI_"),
    ("mpi_cxx", "SYS/openmpi/lib/libmpi_cxx.so", "ompi_mpi_cxx_"),
    ("mpi_fortran", "SYS/openmpi/lib/libmpi_mpifh.so", "mpi_"),
    ("mpi_fortran", "SYS/libmpichfort.so", "mpi_"),
    ("blas", "SYS/blas/libblas.so.3", "c d i l s x z"),
    ("cblas", "SYS/blas/libblas.so.3", "cblas_"),
    ("lapack", "SYS/lapack/liblapack.so.3", "c d i l s x z"),
    ("lapacke", "SYS/liblapacke.so", "LAPACKE_"),
    (
        "openblas",
        "SYS/libopenblas.so",
        "openblas_get openblas_set goto_set caxpby_ daxpby_ saxpby_ zaxpby_ comat domat somat zomat cimat dimat simat zimat",
    ),
    ("fftw3", "SYS/libfftw3.so", FFTW),
    ("fftw3f", "SYS/libfftw3f.so", FFTW),
    ("fftw3l", "SYS/libfftw3l.so", FFTW),
    ("fftw3_threads", "SYS/libfftw3_threads.so", FFTW),
    ("fftw3f_threads", "SYS/libfftw3f_threads.so", FFTW),
    ("hdf5", "SYS/hdf5/serial/libhdf5.so", "H5"),
    ("hdf5_hl", "SYS/hdf5/serial/libhdf5_hl.so", "H5"),
    ("netcdf", "SYS/libnetcdf.so", "nc_"),
    ("netcdff", "SYS/libnetcdff.so", "nf_"),
    ("z", "SYS/libz.so", "*"),
];

const FFTW: &str = "fftw dfftw sfftw lfftw";

/// The archives whose device symbols go into a list.
const DEVICE_LIBRARIES: &[(&str, &str, &str)] = &[
    ("cudadevrt.device", "CUDA/libcudadevrt.a", "__cudaCDP2 cuda"),
    ("nvshmem.device", "/usr/local/nvshmem/lib/libnvshmem_device.a", "nvshmem"),
];

const C_HEADERS: &str = "alloca.h arpa/inet.h assert.h byteswap.h complex.h ctype.h dirent.h dlfcn.h endian.h err.h errno.h error.h \
    execinfo.h fcntl.h features.h fenv.h float.h fnmatch.h getopt.h glob.h grp.h iconv.h inttypes.h iso646.h langinfo.h libgen.h \
    libintl.h limits.h locale.h malloc.h math.h memory.h netdb.h netinet/in.h poll.h pthread.h pwd.h regex.h sched.h search.h \
    semaphore.h setjmp.h signal.h spawn.h stdalign.h stdarg.h stdbool.h stddef.h stdint.h stdio.h stdlib.h stdnoreturn.h string.h \
    strings.h sys/cdefs.h sys/file.h sys/ioctl.h sys/ipc.h sys/mman.h sys/param.h sys/resource.h sys/select.h sys/shm.h sys/socket.h \
    sys/stat.h sys/statvfs.h sys/sysinfo.h sys/time.h sys/timeb.h sys/times.h sys/types.h sys/uio.h sys/utsname.h sys/wait.h syslog.h \
    termios.h threads.h time.h uchar.h unistd.h utime.h values.h wchar.h wctype.h";

/// These come with GCC, not with clang.
const GCC_HEADERS: &str = "omp.h openacc.h quadmath.h";

const CUDA_HEADERS: &str = "builtin_types.h cuComplex.h cublas.h cublasLt.h cublasXt.h cublas_v2.h cuda.h cudaProfiler.h \
    cuda_profiler_api.h cuda_runtime.h cuda_runtime_api.h cufft.h cufftXt.h cufftw.h curand.h cusolverDn.h cusolverMg.h cusolverRf.h \
    cusolverSp.h cusolver_common.h cusparse.h cusparse_v2.h driver_functions.h driver_types.h host_defines.h library_types.h \
    math_constants.h nccl.h nvml.h nvrtc.h nvtx3/nvToolsExt.h vector_functions.h vector_types.h";

pub struct Library {
    pub list: &'static str,
    pub file: String,
    pub starts: Vec<&'static str>,
    pub is_device: bool,
}

pub struct Header {
    /// Its name in the catalog.
    pub name: &'static str,
    /// The text that includes it.
    pub source: String,
    pub flags: Vec<String>,
    /// Otherwise it only supplies prototypes.
    pub is_listed: bool,
}

fn expanded(path: &str) -> String {
    path.replace("SYS", "/usr/lib/x86_64-linux-gnu")
        .replace("GCC", "/usr/lib/gcc/x86_64-linux-gnu/12")
        .replace("CUDA13", "/opt/hpc-toolchain/cuda13/targets/x86_64-linux/lib")
        .replace("CUDA/", "/usr/local/cuda/lib64/")
}

pub fn libraries() -> impl Iterator<Item = Library> {
    let of = |table: &'static [(&str, &str, &str)], is_device| {
        table.iter().map(move |(list, file, starts)| Library {
            list,
            file: expanded(file),
            starts: starts.split(' ').map(|start| start.trim_matches('*')).collect(),
            is_device,
        })
    };
    of(LIBRARIES, false).chain(of(DEVICE_LIBRARIES, true))
}

fn header(name: &'static str, flags: &str) -> Header {
    let flags = flags.split_whitespace().map(expanded).collect();
    Header { name, source: format!("#include <{name}>\n"), flags, is_listed: true }
}

/// Where two declare one symbol, the earlier one's prototype counts.
pub fn headers() -> Vec<Header> {
    const CUDA: &str = "-I/usr/local/cuda/include";
    const NVSHMEM: &str = "-I/usr/local/cuda/include -I/usr/local/nvshmem/include";
    let each =
        |names: &'static str, flags: &'static str| names.split(' ').map(move |name| header(name, flags));
    let with_source = |name, source: &str, flags| Header { source: source.to_owned(), ..header(name, flags) };
    let others = [
        header("cublas_api.h", "-I/usr/local/cuda/include -DCUBLASAPI="),
        header("mpi.h", "-I/usr/include/x86_64-linux-gnu/mpich"),
        with_source("openmpi/mpi.h", "#include <mpi.h>\n", "-ISYS/openmpi/include"),
        with_source("nvshmem.h", "#include <nvshmem_host.h>\n", NVSHMEM),
        with_source("nvshmemx.h", "#include <nvshmem_host.h>\n", NVSHMEM),
        header("fftw3.h", ""),
        header("cblas.h", ""),
        header("lapacke.h", ""),
        header("hdf5.h", "-I/usr/include/hdf5/serial"),
        header("hdf5_hl.h", "-I/usr/include/hdf5/serial -include hdf5.h"),
        header("netcdf.h", ""),
        header("zlib.h", ""),
        Header { is_listed: false, ..header("f77blas.h", "") },
    ];
    let of_gcc = each(GCC_HEADERS, "-idirafter GCC/include -D__malloc__(x)=__malloc__");
    each(C_HEADERS, "").chain(of_gcc).chain(each(CUDA_HEADERS, CUDA)).chain(others).collect()
}
