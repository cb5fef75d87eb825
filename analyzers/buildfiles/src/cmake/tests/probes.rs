//! The probes that are answered with no doubt.

use std::os::unix::fs::PermissionsExt;

use forelink_model::{Environment, FilePath};
use forelink_toolchain::{Toolchain, ToolchainOptions};

use super::{Checked, HEAD, ROOT, check_with, project};
use crate::BuildOptions;

/// Defines `YES` or `NO` for a source, by the variable `ANSWER`.
const USE_ANSWER: &str =
    "if(ANSWER)\nadd_definitions(-DYES)\nelse()\nadd_definitions(-DNO)\nendif()\nadd_library(a OBJECT a.c)\n";

fn on_this_machine(probe: &str, files: &str) -> Checked {
    let toolchain = Toolchain::new(ToolchainOptions::default(), &Environment::default());
    let text = format!(
        "{HEAD}set(CMAKE_C_COMPILER_ID GNU)\nset(CMAKE_CXX_COMPILER_ID GNU)\n{probe}\n{USE_ANSWER}{files}"
    );
    check_with(toolchain, &text, "CMakeLists.txt", &BuildOptions::default())
}

/// `None` where it is only assumed.
fn answer(checked: &Checked) -> Option<bool> {
    checked.gaps().is_empty().then(|| checked.commands().contains("-DYES"))
}

#[test]
fn a_librarys_header_says_how_it_was_built() {
    let asks = |option: &str, more: &str| {
        let probe = format!(
            "add_library(lib::lib INTERFACE IMPORTED)\n\
             set_target_properties(lib::lib PROPERTIES INTERFACE_INCLUDE_DIRECTORIES {ROOT}/lib)\n\
             try_compile(ANSWER ${{CMAKE_BINARY_DIR}} {ROOT}/try.c {more} LINK_LIBRARIES lib::lib)"
        );
        let files = format!(
            "--- lib/built.h\n#define HAS_ZIP 1\n#define HAS_MPI 0\n\
             --- try.c\n#include <built.h>\n#if !{option}\n#error absent\n#endif\nint main(void) {{ return 0; }}\n"
        );
        answer(&on_this_machine(&probe, &files))
    };

    assert_eq!(asks("HAS_ZIP", ""), Some(true));
    assert_eq!(asks("HAS_MPI", ""), Some(false));
    assert_eq!(asks("HAS_GPU", "COMPILE_DEFINITIONS -DHAS_GPU"), None);
}

#[test]
fn a_header_that_is_nowhere_fails_a_trial_in_cxx() {
    let asks = |flags: &str, header: &str| {
        let probe =
            format!("set(CMAKE_CXX_FLAGS {flags})\ntry_compile(ANSWER ${{CMAKE_BINARY_DIR}} {ROOT}/try.cpp)");
        answer(&on_this_machine(&probe, &format!("--- try.cpp\n#include <{header}>\nint main() {{}}\n")))
    };

    assert_eq!(asks("-O2", "no/such.h"), Some(false));
    assert_eq!(asks("-I/opt/include", "no/such.h"), None);
    assert_eq!(asks("-O2", "mpi.h"), None);
}

#[test]
fn gcc_launches_no_kernel() {
    let probe = "check_cxx_source_compiles(\"__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\" ANSWER)";
    assert_eq!(answer(&project(&format!("{probe}\n{USE_ANSWER}"))), Some(false));
}

#[test]
fn gfortran_has_its_intrinsics_unless_a_flag_takes_them_away() {
    let asks = |flags: &str| {
        answer(&project(&format!(
            "enable_language(Fortran)\nset(CMAKE_Fortran_FLAGS {flags})\n\
             try_compile(ANSWER ${{CMAKE_BINARY_DIR}} {ROOT}/try.f90)\n{USE_ANSWER}\
             --- try.f90\ncall execute_command_line('ls')\nend\n"
        )))
    };

    assert_eq!(asks("-O2"), Some(true));
    assert_eq!(asks("-std=f95"), None);
}

#[test]
fn nvcc_takes_the_flags_that_its_release_is_known_to() {
    let asks = |version: &str, flag: &str| {
        answer(&project(&format!(
            "set(CMAKE_CUDA_COMPILER_VERSION {version})\ncheck_compiler_flag(CUDA {flag} ANSWER)\n{USE_ANSWER}"
        )))
    };

    assert_eq!(asks("12.9.86", "-static-global-template-stub=false"), Some(true));
    assert_eq!(asks("12.4.131", "-static-global-template-stub=false"), None);
    assert_eq!(asks("12.9.86", "-no-such-flag"), None);
}

#[test]
fn an_installed_config_script_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("lib-config");
    let text = "#!/bin/sh\nzip=ON\ncase $1 in\n--has-zip) echo $zip ;;\n--has-mpi) echo OFF ;;\n*) ask-elsewhere ;;\nesac\n";
    std::fs::write(&script, text).unwrap();
    std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o755)).unwrap();

    let asks = |option: &str| {
        let command = format!("{} {option}", script.display());
        let probe = format!(
            "execute_process(COMMAND {command} OUTPUT_VARIABLE ANSWER OUTPUT_STRIP_TRAILING_WHITESPACE)"
        );
        answer(&on_this_machine(&probe, ""))
    };

    assert_eq!(asks("--has-zip"), Some(true));
    assert_eq!(asks("--has-mpi"), Some(false));
    assert_eq!(asks("--has-gpu"), None);
}

#[test]
fn nvcc_gives_its_version_whatever_else_it_is_given() {
    let probe = "execute_process(COMMAND nvcc -ccbin g++ -DA --version OUTPUT_VARIABLE said)\n\
                 string(REGEX MATCH release ANSWER \"${said}\")";
    assert_eq!(answer(&project(&format!("{probe}\n{USE_ANSWER}"))), Some(true));
}

#[test]
fn a_file_is_generated_for_each_language_that_its_name_shows() {
    let checked = project(
        "include(GetPrerequisites)\ninclude(AddFileDependencies)\nadd_file_dependencies(a.c a.h)\n\
         file(GENERATE OUTPUT for-$<COMPILE_LANGUAGE>.h CONTENT \"int $<COMPILE_LANGUAGE>;\")\nadd_executable(a a.c)\n",
    );

    assert_eq!(checked.gaps(), "");
    for language in ["C", "CXX", "CUDA"] {
        let generated =
            &checked.build.plan.generated[&FilePath::new(ROOT).join(&format!("build/for-{language}.h"))];
        assert_eq!(generated.content.as_ref().unwrap().as_str(), format!("int {language};"));
    }
}
