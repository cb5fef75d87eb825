//! What CMake gives the small programs of `try_compile` and the `check_*` macros, and whether they compile.

use forelink_model::{FilePath, Language, Version};
use forelink_toolchain::{gfortran_intrinsics, nvcc_surely_takes};

use super::Call;
use crate::cmake::language::{Interpreter, values};
use crate::cmake::project::language_name;
use crate::machine::{self, Answer, Trial, is_plain_fortran};

/// The starts of flags that define no macro without an underscore, add no folder and make the compiler refuse nothing.
const IDLE_FLAGS: [&str; 11] = [
    "-O",
    "-g",
    "-m",
    "-W",
    "-fPIC",
    "-fopenmp",
    "-pthread",
    "-pipe",
    "-fallow-",
    "-funroll-",
    "-ffree-line-length-none",
];

/// The keywords of `try_compile` and `try_run` that take a list.
const KEYWORDS: [&str; 9] = [
    "SOURCES",
    "CMAKE_FLAGS",
    "COMPILE_DEFINITIONS",
    "LINK_OPTIONS",
    "LINK_LIBRARIES",
    "OUTPUT_VARIABLE",
    "COMPILE_OUTPUT_VARIABLE",
    "RUN_OUTPUT_VARIABLE",
    "COPY_FILE",
];

/// That of a `check_*` macro.
pub fn required<'a>(cmake: &Interpreter<'_, 'a>) -> Trial<'a> {
    let mut trial = Trial::new(cmake.recorder);
    trial.include_folders = cmake.folders_in("CMAKE_REQUIRED_INCLUDES");
    trial.libraries = values::texts(cmake.text("CMAKE_REQUIRED_LIBRARIES")).map(str::to_owned).collect();
    trial.has_flags =
        ["FLAGS", "LIBRARIES", "DEFINITIONS"].iter().any(|it| cmake.is_on(&format!("CMAKE_REQUIRED_{it}")));
    trial
}

/// That of a `try_compile`, which takes no notice of the `CMAKE_REQUIRED_` variables.
pub fn given<'a>(cmake: &Interpreter<'_, 'a>, call: &Call) -> Trial<'a> {
    let sections = call.sections(0, &KEYWORDS);
    let mut trial = Trial::new(cmake.recorder);
    let mut flags = sections.values("CMAKE_FLAGS").chain(sections.values("COMPILE_DEFINITIONS"));
    trial.has_flags = flags.any(|flag| !flag.is_empty());

    for library in sections.values("LINK_LIBRARIES") {
        trial.has_flags |= library.doubt().is_some();
        for name in values::texts(library.as_str()) {
            add_target(cmake, name, &mut trial);
        }
    }
    trial
}

/// Takes in what an imported target gives its users.
fn add_target(cmake: &Interpreter, name: &str, trial: &mut Trial) {
    let Some(target) = cmake.project.target_named(name) else {
        trial.has_flags |= name.contains("::");
        return;
    };

    let property = |name: &str| cmake.project.targets[target].properties.text(name);
    let (folders, libraries) =
        (property("INTERFACE_INCLUDE_DIRECTORIES"), property("INTERFACE_LINK_LIBRARIES"));
    trial.include_folders.extend(values::texts(folders).map(|folder| cmake.here().source.join(folder)));
    trial.libraries.extend(values::texts(libraries).map(str::to_owned));
    trial.has_flags |= !property("INTERFACE_COMPILE_DEFINITIONS").is_empty()
        || !property("INTERFACE_COMPILE_OPTIONS").is_empty()
        || folders.contains(['$', '‹'])
        || libraries.contains("::");
}

/// `check_library_exists`, whose library may be an imported target.
pub fn library_has(cmake: &Interpreter, library: &str, symbol: &str) -> Answer {
    let mut trial = required(cmake);
    let target = cmake.project.target_named(library).map(|target| &cmake.project.targets[target]);
    let Some(file) = target.and_then(|target| target.imported_location("")) else {
        return trial.finds_in(symbol, library);
    };

    add_target(cmake, library, &mut trial);
    trial.finds_in(symbol, file.as_str())
}

pub fn accepts(cmake: &Interpreter, language: Language, flag: &str) -> Answer {
    let nvcc = version_of(cmake, language, "NVIDIA");
    if nvcc.is_some_and(|version| nvcc_surely_takes(flag, version)) {
        return Answer::Yes;
    }
    machine::accepts(cmake.text(&format!("CMAKE_{}_COMPILER_ID", language_name(language))) == "GNU", flag)
}

/// `suffix` is that of the source's file, which decides the form of Fortran.
pub fn compiles(
    cmake: &Interpreter,
    mut trial: Trial,
    source: &str,
    language: Language,
    suffix: &str,
) -> Answer {
    cmake.spend(source.len() / 8);
    let gcc =
        version_of(cmake, language, "GNU").filter(|_| !trial.has_flags && has_idle_flags(cmake, language));
    let Some(gcc) = gcc else { return trial.compiles(source, language) };

    if language == Language::Fortran {
        let is_free_form = matches!(&*suffix.to_ascii_lowercase(), "f90" | "f95" | "f03" | "f08");
        let is_plain =
            gfortran_intrinsics(gcc).is_some_and(|known| is_plain_fortran(source, is_free_form, known));
        return if is_plain { Answer::Yes } else { trial.compiles(source, language) };
    }

    // A header may lie in an unknown folder, or be one that the configure step writes.
    let build_folder = cmake.project.directories[0].binary;
    let is_unseen = |folder: &FilePath| folder.as_str().contains('‹') || folder.is_within(build_folder);
    if source.contains('‹') || trial.include_folders.iter().any(is_unseen) {
        return trial.compiles(source, language);
    }

    let own_path = if language == Language::C { "C_INCLUDE_PATH" } else { "CPLUS_INCLUDE_PATH" };
    trial.include_folders.extend(["CPATH", own_path].into_iter().flat_map(|path| cmake.folders_in(path)));
    trial.compiles_with_plain_gcc(source, language)
}

/// That of a language's compiler, if it is this maker's.
fn version_of(cmake: &Interpreter, language: Language, maker: &str) -> Option<Version> {
    let fact = |name: &str| cmake.text(&format!("CMAKE_{}_COMPILER_{name}", language_name(language)));
    fact("VERSION").parse().ok().filter(|_| fact("ID") == maker)
}

fn has_idle_flags(cmake: &Interpreter, language: Language) -> bool {
    let is_idle = |flag: &str| {
        let refuses_or_defines = flag.starts_with("-Werror") || flag.starts_with("-Wp,");
        IDLE_FLAGS.iter().any(|start| flag.starts_with(start)) && !refuses_or_defines
    };

    let flags = cmake.value_or_empty(&format!("CMAKE_{}_FLAGS", language_name(language)));
    flags.as_str().split_whitespace().all(is_idle)
        && flags.passed_over_words("").iter().all(|word| is_idle(word.as_str()))
}
