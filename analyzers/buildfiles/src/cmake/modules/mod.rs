//! CMake's standard modules, reduced to what they do on Linux. They are written in CMake's own language,
//! and ask the toolchain through the commands whose names start with `_forelink_`.

use std::sync::LazyLock;

use forelink_model::FilePath;

pub const HOST: &str = include_str!("host.cmake");
pub const PLATFORM: &str = include_str!("platform.cmake");
pub const LANGUAGE: &str = include_str!("language.cmake");

/// Modules that need nothing here: their commands are built in, or change nothing that is built.
const IDLE: [&str; 14] = [
    "BundleUtilities",
    "Check",
    "CMakePackageConfigHelpers",
    "CMakePrint",
    "CMakeParseArguments",
    "CPack",
    "FeatureSummary",
    "FindPackageMessage",
    "GetPrerequisites",
    "GoogleTest",
    "InstallRequiredSystemLibraries",
    "TestCXXAcceptsFlag",
    "UseJava",
    "UseSWIG",
];

/// The Find modules that come with CMake and are not built in, each with a header or program of its package.
const UNMODELLED: &str = "Armadillo=armadillo BISON=bison Boost=boost/version.hpp FLEX=flex FLTK=FL/Fl.H \
    Freetype=freetype2/ft2build.h GTest=gtest/gtest.h Gettext=msgfmt Iconv=iconv.h ICU=unicode/utypes.h \
    Intl=libintl.h Java=java JNI=javac Lua=lua Matlab=matlab Perl=perl PostgreSQL=pg_config Protobuf=protoc \
    PythonLibs=python3-config Ruby=ruby SDL=SDL/SDL.h SWIG=swig TCL=tclsh wxWidgets=wx-config";

/// The file that all built-in code counts as. Its words take the place of the project's command.
pub fn file() -> FilePath {
    static FILE: LazyLock<FilePath> = LazyLock::new(|| FilePath::new("/built-in.cmake"));
    *FILE
}

/// What `include(name)` runs.
pub fn standard(name: &str) -> Option<&'static str> {
    let name = name.rsplit_once("/Modules/").map_or(name, |(_, file)| file).trim_end_matches(".cmake");
    Some(match name {
        "GNUInstallDirs" => include_str!("install_folders.cmake"),
        "FortranCInterface" => include_str!("fortran_c_interface.cmake"),
        "FetchContent" | "ExternalProject" => include_str!("downloads.cmake"),
        "AddFileDependencies" => {
            "function(add_file_dependencies file)\nset_property(SOURCE ${file} APPEND PROPERTY OBJECT_DEPENDS ${ARGN})\nendfunction()"
        }
        "CTest" => "option(BUILD_TESTING \"\" ON)",
        "FindCUDA/select_compute_arch" => include_str!("find_cuda.cmake"),
        "CMakeDependentOption"
        | "CMakeForceCompiler"
        | "CMakeFindDependencyMacro"
        | "CMakePushCheckState"
        | "GenerateExportHeader"
        | "FindPackageHandleStandardArgs"
        | "SelectLibraryConfigurations"
        | "TestBigEndian"
        | "ProcessorCount" => {
            include_str!("helpers.cmake")
        }
        _ if IDLE.iter().any(|start| name.starts_with(start)) => "",
        _ => return find_module(name.strip_prefix("Find")?),
    })
}

pub fn find_module(package: &str) -> Option<&'static str> {
    Some(match package {
        "CUDAToolkit" => include_str!("find_cuda_toolkit.cmake"),
        "CUDA" => include_str!("find_cuda.cmake"),
        "hip" | "hipblas" | "hipfft" | "hiprand" | "hipsparse" | "hipsolver" | "rocblas" | "rocfft"
        | "rocrand" | "rocsparse" | "rocsolver" => include_str!("find_rocm.cmake"),
        "MPI" => include_str!("find_mpi.cmake"),
        "OpenMP" | "OpenACC" | "Threads" => include_str!("find_parallel.cmake"),
        "BLAS" | "LAPACK" => include_str!("find_blas.cmake"),
        "PkgConfig" => include_str!("find_pkg_config.cmake"),
        "NVSHMEM" | "HDF5" | "ZLIB" | "BZip2" | "LibLZMA" | "PNG" | "JPEG" | "TIFF" | "CURL" | "GSL"
        | "EXPAT" | "LibXml2" | "SQLite3" | "OpenSSL" | "Curses" | "X11" | "OpenGL" | "GLUT" | "GLEW"
        | "OpenCL" | "Vulkan" => {
            include_str!("find_library.cmake")
        }
        "Git" | "Doxygen" | "Python" | "Python2" | "Python3" | "PythonInterp" => {
            include_str!("find_program.cmake")
        }
        "PackageHandleStandardArgs" => include_str!("helpers.cmake"),
        _ => return None,
    })
}

/// The header or program that shows that such a package is installed.
pub fn sign_of_unmodelled(package: &str) -> Option<&'static str> {
    UNMODELLED.split(' ').find_map(|entry| entry.strip_prefix(package)?.strip_prefix('='))
}
