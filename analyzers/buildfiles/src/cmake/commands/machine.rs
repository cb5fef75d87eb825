//! What CMake learns by running compilers, taken from the toolchain's files.

use forelink_model::{FilePath, GapKind, Language, Name, Origin, SourceConfig, Vendor, Version, Word};
use forelink_toolchain::{default_cuda_architecture, runtime_libraries};

use super::{Call, Done};
use crate::cmake::language::policies::Policy;
use crate::cmake::language::{Interpreter, values};
use crate::cmake::modules;
use crate::cmake::project::{language_name, language_named};
use crate::recorder::program_name;
use crate::traced::Traced;

/// Where no CMake is installed.
const USUAL_CMAKE: Version = Version::new(3, 28);

/// Where no GCC is installed.
const USUAL_GCC: Version = Version::new(12, 2);

/// The variables that exist before `project`.
pub fn define_host(cmake: &mut Interpreter) {
    let (toolchain, reader) = (cmake.recorder.toolchain, cmake.recorder.reader);
    let program = toolchain.which("cmake", cmake.place()).filter(|_| toolchain.probes());
    let shared =
        program.map(|program| reader.list(program.parent().parent().join("share"))).unwrap_or_default();
    let version = shared.iter().filter_map(|(name, _)| name.strip_prefix("cmake-")?.parse().ok()).max();
    define_cmake_version(cmake, version.unwrap_or(USUAL_CMAKE));
    cmake.define("CMAKE_SOURCE_DIR", cmake.here().source.as_str());
    cmake.define("CMAKE_BINARY_DIR", cmake.here().binary.as_str());
    cmake.define_current_folders();
    cmake.run_module(modules::HOST, &[]);
}

pub fn define_cmake_version(cmake: &mut Interpreter, version: Version) {
    cmake.define("CMAKE_VERSION", format!("{version}.99"));
    cmake.define("CMAKE_MAJOR_VERSION", version.major.to_string());
    cmake.define("CMAKE_MINOR_VERSION", version.minor.to_string());
    cmake.define("CMAKE_PATCH_VERSION", "99");
}

/// The environment variables of a language's compiler and flags, and its usual compiler.
fn conventions(language: Language) -> (&'static str, &'static str, &'static str) {
    match language {
        Language::C => ("CC", "CFLAGS", "cc"),
        Language::Cxx => ("CXX", "CXXFLAGS", "c++"),
        Language::Cuda => ("CUDACXX", "CUDAFLAGS", "nvcc"),
        Language::Hip => ("HIPCXX", "HIPFLAGS", "clang++"),
        Language::Fortran => ("FC", "FFLAGS", "gfortran"),
    }
}

/// The compiler that the project or the environment chooses, with any flags that belong to it.
pub fn compiler(cmake: &Interpreter, language: Language) -> Traced {
    let (variable, _, usual) = conventions(language);
    let own = cmake.value_or_empty(&format!("CMAKE_{}_COMPILER", language_name(language)));
    let inherited = cmake.project.environment.variables.get(&Name::from(variable)).map(Traced::from);
    let is_hip_on_cuda =
        language == Language::Hip && cmake.value_or_empty("CMAKE_HIP_PLATFORM").as_str() == "nvidia";
    match inherited.filter(|compiler| !compiler.is_empty()) {
        _ if !values::is_false(own.as_str()) => own,
        Some(compiler) => values::list(compiler.split_whitespace()),
        None if language == Language::Cuda || is_hip_on_cuda => {
            let toolkit = cmake.recorder.toolchain.cuda_toolkit(cmake.place());
            Traced::outside(toolkit.prefix.join("bin/nvcc").as_str())
        }
        None => Traced::outside(usual),
    }
}

fn compiler_id(vendor: Vendor, family: &str, program: &str, language: Language) -> &'static str {
    match vendor {
        Vendor::Gnu | Vendor::Unknown => "GNU",
        Vendor::Llvm if language == Language::Fortran => "LLVMFlang",
        Vendor::Llvm => "Clang",
        Vendor::Nvcc => "NVIDIA",
        Vendor::NvHpc if program.starts_with("pg") => "PGI",
        Vendor::NvHpc => "NVHPC",
        Vendor::Intel if family == "intel-llvm" => "IntelLLVM",
        Vendor::Intel => "Intel",
        Vendor::Cray => "Cray",
        Vendor::Ibm => "XL",
    }
}

pub fn enable(cmake: &mut Interpreter, language: Language) {
    let name = language_name(language);
    let variable = |suffix: &str| format!("CMAKE_{name}_{suffix}");
    cmake.project.languages.insert(language);
    if cmake.is_on(&variable("COMPILER_LOADED")) {
        return;
    }

    let chosen = compiler(cmake, language);
    let mut words = values::items(&chosen).map(|word| word.to_word()).collect::<Vec<_>>().into_iter();
    let program = words.find(|word| !word.as_str().ends_with("cache")).unwrap_or_else(|| chosen.to_word());
    let driver = cmake.recorder.toolchain.driver(&program, cmake.place());
    let usual_vendor = match language {
        // Any other doubt about the program is a gap of its own.
        _ if program.doubt.is_none() && program.unset_variable().is_none() => Vendor::Unknown,
        _ => SourceConfig::plain(language).vendor,
    };
    let vendor = driver.as_ref().map_or(usual_vendor, |driver| driver.vendor);
    let cuda = driver.as_ref().and_then(|driver| driver.cuda).filter(|_| vendor == Vendor::Nvcc);
    let toolchain = cmake.recorder.toolchain;
    let stand_in = match vendor {
        Vendor::Nvcc => Some(toolchain.cuda_toolkit(cmake.place()).version),
        Vendor::Gnu => Some(USUAL_GCC),
        _ => None,
    };

    let version = cuda.or(driver.as_ref().and_then(|driver| driver.version)).or(stand_in);
    let unknown = |what: &str| {
        let message = format!("the {what} of `{}` is unknown", program.as_str());
        let gap = cmake.gap(GapKind::UnknownCompiler, program_name(program.as_str()), message);
        Traced::unknown(what, gap.likely().shared())
    };

    let version =
        version.map_or_else(|| unknown("version"), |version| Traced::outside(format!("{version}.0")));
    let family = driver.as_ref().map_or("", |driver| driver.family.as_str());
    let id = match vendor {
        Vendor::Unknown => unknown("maker"),
        _ => Traced::outside(compiler_id(vendor, family, program.as_str(), language)),
    };
    cmake.set(&variable("COMPILER_VERSION"), version);
    cmake.set(&variable("COMPILER_ID"), id);
    cmake.set_cache(&variable("COMPILER"), chosen.clone());
    cmake.set(&variable("COMPILER"), chosen);
    if language == Language::Cuda {
        define_toolkit(cmake, Some(&program));
        let default =
            cuda.filter(|_| cmake.is_new(Policy::DEFAULT_ARCHITECTURE)).map(default_cuda_architecture);
        cmake.define(
            "_cuda_default_architecture",
            default.map(|number| number.to_string()).unwrap_or_default(),
        );
    }

    let known = driver.filter(|driver| driver.vendor != Vendor::Unknown);
    let runtime = known.map(|driver| runtime_libraries(&driver).join(";")).unwrap_or_default();
    let arguments =
        [("_language", name), ("_flags_variable", conventions(language).1), ("_driver_runtime", &runtime)];
    cmake.run_module(modules::LANGUAGE, &arguments);
}

/// `_forelink_cuda()`: sets `_cuda_root`, `_cuda_version`, `_cuda_include` and `_cuda_libraries`.
pub fn describe_cuda(cmake: &mut Interpreter, _: &Call) -> Done {
    let roots =
        ["CUDAToolkit_ROOT", "CUDA_TOOLKIT_ROOT_DIR"].iter().flat_map(|root| cmake.folders_in(root)).next();
    let named = roots.map(|root| Word::new(root.join("bin/nvcc").as_str(), Origin::Outside));
    let enabled = cmake
        .is_on("CMAKE_CUDA_COMPILER_LOADED")
        .then(|| cmake.value_or_empty("CMAKE_CUDA_COMPILER").to_word());
    define_toolkit(cmake, enabled.or(named).as_ref());
    Some(())
}

fn define_toolkit(cmake: &mut Interpreter, nvcc: Option<&Word>) {
    let toolchain = cmake.recorder.toolchain;
    let mut toolkit = toolchain.cuda_toolkit(cmake.place());
    let root = nvcc.and_then(|nvcc| nvcc.as_str().strip_suffix("/bin/nvcc")).map(FilePath::new);
    let version = nvcc.and_then(|nvcc| toolchain.driver(nvcc, cmake.place())?.cuda);

    // The libraries of a toolkit that this machine lacks are those of the usual one, or of the catalog.
    if let Some(root) =
        root.filter(|&root| root != toolkit.prefix && cmake.recorder.is_folder(root.join("include")))
    {
        let libraries =
            ["lib64", "lib"].map(|name| root.join(name)).into_iter().find(|&it| cmake.recorder.is_folder(it));
        (toolkit.prefix, toolkit.include_folder) = (root, root.join("include"));
        toolkit.library_folder = libraries.unwrap_or(toolkit.library_folder);
    }

    let version = version.unwrap_or(toolkit.version);
    cmake.define("_cuda_root", toolkit.prefix.as_str());
    cmake.define("_cuda_include", toolkit.include_folder.as_str());
    cmake.define("_cuda_libraries", toolkit.library_folder.as_str());
    cmake.define("_cuda_major", version.major.to_string());
    cmake.define("_cuda_minor", version.minor.to_string());
}

/// `_forelink_mpi(LANG)`: sets `_mpi_wrapper`, `_mpi_launcher`, `_mpi_includes`, `_mpi_libraries` and `_mpi_options`.
pub fn describe_mpi(cmake: &mut Interpreter, call: &Call) -> Done {
    let (name, language) = (call.text(0), language_named(call.text(0))?);
    let (toolchain, reader) = (cmake.recorder.toolchain, cmake.recorder.reader);
    let own_compiler = compiler(cmake, language).to_word();
    let is_wrapped =
        toolchain.driver(&own_compiler, cmake.place()).is_some_and(|driver| driver.mpi.is_some());
    let wrapper = if is_wrapped { Traced::from(&own_compiler) } else { mpi_wrapper(cmake, name, language) };
    let mpi = toolchain.mpi_of_program(&wrapper.to_word(), cmake.place());
    let flags = mpi
        .as_ref()
        .filter(|_| !is_wrapped)
        .map(|mpi| toolchain.mpi_flags(mpi, language))
        .unwrap_or_default();

    let computed = |text: &str| Traced::computed(text, call.span);
    let folders = flags.library_folders.iter().map(|folder| computed(&format!("-L{folder}")));
    let mut libraries: Vec<Traced> = flags
        .libraries
        .iter()
        .map(|library| {
            // The system's library of that name is no part of an MPI that this machine lacks.
            let is_here = flags.library_folders.first().is_none_or(|&folder| reader.is_folder(folder));
            let path = toolchain.find_library(library, &flags.library_folders, reader).filter(|_| is_here);
            path.map_or_else(|| computed(&format!("-l{library}")), |path| computed(path.as_str()))
        })
        .collect();

    if libraries.iter().any(|library| library.as_str().starts_with('-')) {
        libraries.splice(..0, folders);
    }
    if libraries.is_empty() && !is_wrapped {
        libraries.push(Traced::unknown(
            "MPI",
            cmake
                .gap(
                    GapKind::AbsentPackage,
                    "MPI",
                    format!("the libraries of `{}` are unknown", wrapper.as_str()),
                )
                .likely()
                .shared(),
        ));
    }

    // As `MPI_Get_library_version` starts.
    let title = mpi.as_ref().map_or(String::new(), |mpi| {
        let joint = if mpi.family == Some(forelink_model::MpiFamily::OpenMpi) { " v" } else { " Version: " };
        format!("{}{joint}{}", mpi.title, mpi.version.map_or(String::new(), |version| version.to_string()))
    });
    cmake.set("_mpi_title", computed(&title));

    let launcher =
        mpi.and_then(|mpi| toolchain.mpi_launcher(&mpi, reader)).filter(|_| wrapper.as_str().contains('/'));
    let launcher = launcher.unwrap_or_else(|| format!("mpiexec{}", cmake.text("MPI_EXECUTABLE_SUFFIX")));
    cmake.recorder.mark_mpi_found();
    cmake.set("_mpi_launcher", computed(&launcher));
    cmake.set("_mpi_wrapper", wrapper);
    cmake.set("_mpi_libraries", values::list(libraries));
    cmake.set(
        "_mpi_includes",
        values::list(flags.include_folders.iter().map(|folder| computed(folder.as_str()))),
    );
    cmake.set("_mpi_options", values::list(flags.compile_flags.iter().map(|flag| computed(flag))));
    Some(())
}

fn mpi_wrapper(cmake: &Interpreter, name: &str, language: Language) -> Traced {
    let chosen = cmake.value_or_empty(&format!("MPI_{name}_COMPILER"));
    if !values::is_false(chosen.as_str()) {
        return chosen;
    }
    let plain = match language {
        Language::C => "mpicc",
        Language::Fortran => "mpif90",
        Language::Cxx | Language::Cuda | Language::Hip => "mpicxx",
    };
    let program = format!("{plain}{}", cmake.text("MPI_EXECUTABLE_SUFFIX"));
    let homes = cmake.folders_in("MPI_HOME").into_iter().chain(cmake.prefixes("MPI"));
    let own =
        homes.map(|home| home.join("bin").join(&program)).find(|&path| cmake.recorder.reader.is_file(path));
    Traced::computed(own.map_or(program, |path| path.to_string()), cmake.span())
}

pub fn host_information(cmake: &mut Interpreter, call: &Call) -> Done {
    let variable = call.after("RESULT").map_or(call.text(0), Traced::as_str);
    let answer = match call.after("QUERY").map_or("", Traced::as_str) {
        "NUMBER_OF_LOGICAL_CORES" | "NUMBER_OF_PHYSICAL_CORES" => call.derive("2"),
        "IS_64BIT" | "HAS_SSE" | "HAS_SSE2" => call.derive("1"),
        "OS_NAME" => call.derive("Linux"),
        "OS_PLATFORM" => call.derive("x86_64"),
        _ => Traced::unknown(
            variable,
            cmake
                .gap(
                    GapKind::BuildMachine,
                    variable,
                    format!("{variable} depends on the machine that builds"),
                )
                .shared(),
        ),
    };
    cmake.set(variable, answer);
    Some(())
}
