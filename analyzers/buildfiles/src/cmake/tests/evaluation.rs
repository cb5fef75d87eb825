use forelink_model::{BuildFault, FilePath, Language};

use super::{HEAD, ROOT, check, project};
use crate::BuildOptions;

#[test]
fn a_list_grows_one_item_at_a_time_to_any_length() {
    let checked = project(
        "foreach(n RANGE 1 4000)\nset(S ${S} src/file_${n}.c)\nset(T \"${T} ${n}\")\nendforeach()\n\
         set(S ${S} \"\")\nset(S ${S} last.c)\nlist(LENGTH S items)\nstring(LENGTH \"${T}\" bytes)\n\
         add_executable(a a.c)\ntarget_compile_definitions(a PRIVATE N=${items},${bytes})\n",
    );
    assert!(checked.commands().contains("-DN=4001,18893 "), "{}", checked.gaps());
}

#[test]
fn known_packages_need_no_installation() {
    let checked = project(
        "find_package(CUDAToolkit REQUIRED)\nfind_package(MPI REQUIRED)\nfind_package(OpenMP)\n\
         add_executable(a a.cpp)\ntarget_link_libraries(a CUDA::cublas MPI::MPI_CXX OpenMP::OpenMP_CXX)\n",
    );
    assert_eq!(checked.gaps(), "");
    assert!(["libcublas", "mpi", "gomp"].iter().all(|library| checked.commands().contains(library)));
}

#[test]
fn an_unknown_package_is_opaque_only_where_it_is_linked() {
    let checked = project(
        "find_package(Foo REQUIRED)\ninclude_directories(${Foo_INCLUDE_DIRS})\nadd_executable(a a.c)\n\
         add_executable(b a.c)\ntarget_link_libraries(b ${FOO_LIBRARIES} Foo::foo)\n",
    );
    let unknown =
        |step: &forelink_model::Step| step.command.words.iter().filter(|word| word.is_unknown()).count();
    assert_eq!(checked.build.plan.steps.iter().map(unknown).collect::<Vec<_>>(), [0, 0, 0, 2]);
}

#[test]
fn a_branch_that_was_passed_over_on_a_guess_leaves_its_target_in_doubt() {
    let checked = project(
        "add_executable(a a.c)\ncheck_cxx_source_compiles(\"int main() {}\" WORKS)\n\
         if(NOT WORKS)\n  target_link_libraries(a m)\nendif()\n",
    );
    assert_eq!(checked.link().command.passed_over[0].text, "m");
    assert!(checked.gaps().contains("-D WORKS="));
    assert!(checked.build.plan.steps[0].doubts.is_empty());
}

#[test]
fn a_library_whose_absence_is_fatal_is_taken_for_present() {
    let checked = project(
        "find_library(FOO no_such_library)\nif(NOT FOO)\n  message(FATAL_ERROR none)\nendif()\n\
         add_executable(a a.c)\ntarget_link_libraries(a ${FOO})\n",
    );
    assert!(
        !checked.gaps().contains("stops")
            && checked.link().command.words.iter().any(|word| word.is_unknown())
    );
}

#[test]
fn a_fatal_error_is_quoted() {
    let checked = project("message(FATAL_ERROR \"set ARCH\")\nadd_executable(a a.c)\n");
    assert!(checked.gaps().contains("\"set ARCH\"") && checked.build.plan.steps.is_empty());
}

#[test]
fn a_source_whose_language_is_off_is_a_fault() {
    let faults = project("add_executable(a a.c b.f90)\n").build.plan.faults;
    assert!(matches!(faults[..], [BuildFault::LanguageNotEnabled { language: Language::Fortran, .. }]));
}

#[test]
fn a_script_of_the_build_writes_its_header() {
    let checked = project(
        "add_custom_command(OUTPUT n.h COMMAND ${CMAKE_COMMAND} -DN=3 -P ${CMAKE_SOURCE_DIR}/n.cmake)\n\
         add_executable(a a.c n.h)\n--- n.cmake\nfile(WRITE n.h \"#define N ${N}\")\n",
    );
    let header = &checked.build.plan.generated[&FilePath::new(ROOT).join("build/n.h")];
    assert_eq!(header.content.as_ref().unwrap().as_str(), "#define N 3");
}

#[test]
fn a_subfolder_is_checked_within_its_project() {
    let text = format!(
        "{HEAD}add_library(l l.c)\nadd_executable(other o.c)\nadd_subdirectory(app)\n\
         --- app/CMakeLists.txt\nadd_executable(app a.c)\ntarget_link_libraries(app l)\n"
    );
    let commands = check(&text, "app/CMakeLists.txt", &BuildOptions::default()).commands();
    assert!(commands.contains("../libl.a") && !commands.contains("other"), "{commands}");
}

#[test]
fn a_preset_a_cache_and_a_script_each_choose_variables() {
    let lists = format!("{HEAD}add_executable(a a.c)\ntarget_compile_definitions(a PRIVATE V=${{V}})\n");
    let commands = |more: &str, entry, preset: Option<&str>| {
        let options = BuildOptions { preset: preset.map(String::from), ..BuildOptions::default() };
        check(&format!("{lists}{more}"), entry, &options).commands()
    };
    let presets = r#"--- CMakePresets.json
{"configurePresets": [{"name": "a", "cacheVariables": {"V": "${presetName}"}}, {"name": "b", "inherits": "a"}]}
"#;
    assert!(commands(presets, "CMakeLists.txt", Some("b")).contains("-DV=b "));
    assert!(commands(presets, "CMakeLists.txt", None).contains("-DV= "));
    let cache = format!("--- build/CMakeCache.txt\nV:STRING=kept\nCMAKE_HOME_DIRECTORY:INTERNAL={ROOT}\n");
    assert!(commands(&cache, "CMakeLists.txt", None).contains("-DV=kept "));
    assert!(commands("--- b.sh\nmkdir out\ncd out\ncmake -DV=7 ..\nmake\n", "b.sh", None).contains("-DV=7 "));
}

#[test]
fn the_old_cuda_module_reads_its_own_variable() {
    let checked =
        project("find_package(CUDA)\nset(CUDA_SEPARABLE_COMPILATION ON)\ncuda_add_executable(a a.cu)\n");
    assert!(checked.commands().contains(" -dc ") && checked.commands().contains(" -dlink "));
    assert_eq!(checked.link().inputs().iter().filter(|input| input.made_by.is_some()).count(), 2);
}

#[test]
fn a_subproject_that_leans_on_its_parent_is_checked_within_it() {
    let text = format!(
        "{HEAD}set(LIBS m)\nadd_subdirectory(app)\n--- app/CMakeLists.txt\ncmake_minimum_required(VERSION 3.18)\n\
         project(app C)\nadd_executable(app a.c)\ntarget_link_libraries(app ${{LIBS}})\n"
    );
    assert!(check(&text, "app/CMakeLists.txt", &BuildOptions::default()).commands().ends_with("-lm"));
}

#[test]
fn built_in_modules_leave_the_variables_of_the_project_alone() {
    let checked = project("set(_target mine)\nfind_package(OpenMP)\nadd_executable(${_target} a.c)\n");
    assert!(checked.commands().ends_with("-o mine"));
}

#[test]
fn a_macro_with_an_unknown_value_is_no_gap() {
    let checked = project(
        "execute_process(COMMAND git describe OUTPUT_VARIABLE V)\nstring(STRIP \"${V}\" V)\n\
         string(APPEND CMAKE_C_FLAGS \" -DV=${V}\")\nadd_executable(a a.c)\n",
    );
    assert!(checked.link().command.words.iter().all(|word| word.doubt.is_none()));
}

#[test]
fn the_catalog_does_not_make_a_project_choose_mkl() {
    let checked = project("find_package(BLAS)\nadd_executable(a a.c)\ntarget_link_libraries(a BLAS::BLAS)\n");
    assert!(checked.commands().ends_with("libopenblas.so"), "{}", checked.commands());
}

#[test]
fn a_project_whose_scripts_name_a_wrapper_is_built_with_one() {
    let rest = "add_executable(a a.c)\n--- build/site.sh\ncmake -DCMAKE_C_COMPILER=mpicc ..\n";
    assert!(project(rest).commands().starts_with("mpicc "));
    assert!(project(&format!("find_package(MPI)\n{rest}")).commands().starts_with("cc "));
}

#[test]
fn a_link_follows_the_rule_and_the_flags_that_the_project_sets() {
    let link = |text: &str| {
        project(&format!("add_executable(a a.c)\n{text}\n")).commands().lines().last().unwrap().to_owned()
    };
    let replaced = link("set(CMAKE_C_LINK_EXECUTABLE \"g++ <OBJECTS> -o <TARGET> -lz\")");
    assert_eq!(replaced, "g++ CMakeFiles/a.dir/a.c.o -o a -lz");
    assert!(link("string(APPEND CMAKE_C_LINK_EXECUTABLE \" -lz\")").ends_with(" -lz"));
    assert!(link("set(CMAKE_C_LINK_FLAGS -fopenmp)").contains(" -fopenmp "));
    let by_type =
        "set(CMAKE_BUILD_TYPE Release)\nset_target_properties(a PROPERTIES LINK_FLAGS_RELEASE -fopenmp)";
    assert!(link(by_type).contains(" -fopenmp "));
}

#[test]
fn a_launcher_is_followed_to_the_compiler_that_it_starts() {
    let launched = |launcher: &str| {
        project(&format!(
            "set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE \"{launcher}\")\nadd_library(a OBJECT a.cpp)\n\
             --- swap\n#!/bin/sh\nshift\nexec nvcc -x cu \"$@\"\n--- tool.py\n"
        ))
    };
    assert!(launched("${CMAKE_SOURCE_DIR}/swap").commands().starts_with("nvcc -x cu -o "));
    assert_eq!(launched("${CMAKE_COMMAND} -E time").gaps(), "");
    assert_eq!(launched("ccache").gaps(), "");
    assert!(launched("${CMAKE_SOURCE_DIR}/tool.py").gaps().contains("`tool.py` was not followed"));
}

#[test]
fn policies_follow_the_version_and_their_defaults() {
    let commands = |head: &str| {
        let text = format!(
            "--- CMakeLists.txt\n{head}\nproject(p C CXX)\nset(CMAKE_CXX_VISIBILITY_PRESET hidden)\n\
             add_library(a STATIC a.c)\nset_source_files_properties(a.c PROPERTIES LANGUAGE CXX)\n"
        );
        let commands = check(&text, "CMakeLists.txt", &BuildOptions::default()).commands();
        [" -fvisibility=hidden ", " -x c++ "].map(|flag| commands.contains(flag))
    };
    assert_eq!(commands("cmake_minimum_required(VERSION 3.2)"), [false, false]);
    assert_eq!(commands("cmake_minimum_required(VERSION 3.2...3.20)"), [true, true]);
    assert_eq!(
        commands("set(CMAKE_POLICY_DEFAULT_CMP0119 NEW)\ncmake_minimum_required(VERSION 3.2)"),
        [false, true]
    );
}

#[test]
fn probes_of_fortrans_symbols_are_answered() {
    let probed = |flags: &str| {
        project(&format!(
            "enable_language(Fortran)\nset(CMAKE_Fortran_FLAGS {flags})\n\
             try_run(ran built SOURCES call.f print.c RUN_OUTPUT_VARIABLE said)\nstring(STRIP \"${{said}}\" said)\n\
             foreach(name mysub mysub_ MYSUB)\n\
               file(WRITE ${{CMAKE_BINARY_DIR}}/try.c \"int main() {{ ${{name}}(); }}\")\n\
               try_compile(links_${{name}} ${{CMAKE_BINARY_DIR}} SOURCES ${{CMAKE_BINARY_DIR}}/try.c sub.f)\n\
               if(links_${{name}})\nadd_definitions(-D${{name}})\nendif()\n\
             endforeach()\nadd_definitions(-D${{said}})\nadd_library(a OBJECT a.c)\n\
             --- call.f\n      call probe(i)\n      end\n--- sub.f\n      subroutine mysub\n      end\n\
             --- print.c\nvoid probe(int *i) {{ puts(\"NoChange\"); }}\nvoid probe_(int *i) {{ fprintf(stdout, \"Add_\\n\"); }}\n"
        ))
    };
    assert!(probed("-O2").commands().contains(" -Dmysub_ -DAdd_ "), "{}", probed("-O2").commands());
    assert!(probed("-fno-underscoring").commands().contains(" -Dmysub -DNoChange "));
    assert_eq!(probed("-O2").gaps(), "");
}

#[test]
fn a_script_gets_its_arguments_and_a_revision_in_a_string_spoils_nothing() {
    let with = |template: &str| {
        project(&format!(
            "execute_process(COMMAND git describe OUTPUT_VARIABLE HASH)\nconfigure_file(v.in v.h)\n\
             add_custom_command(OUTPUT gen.c COMMAND ${{CMAKE_COMMAND}} -P ${{CMAKE_SOURCE_DIR}}/gen.cmake name)\n\
             add_executable(a gen.c)\ntarget_compile_definitions(a PRIVATE REVISION=\"${{HASH}}\")\n\
             --- gen.cmake\nexecute_process(COMMAND date OUTPUT_VARIABLE NOW)\n\
             file(WRITE gen.c \"char *${{CMAKE_ARGV3}} = \\\"${{NOW}}\\\";\")\n--- v.in\n{template}\n"
        ))
    };
    let checked = with("#cmakedefine HASH \"v1-@HASH@\"");
    assert_eq!(checked.gaps(), "");
    let generated = &checked.build.plan.generated[&FilePath::new(ROOT).join("build/gen.c")];
    assert!(generated.content.as_ref().unwrap().as_str().starts_with("char *name = \""));
    assert!(with("#define LEVEL @HASH@").gaps().contains("git describe"));
}

#[test]
fn subdirs_enters_its_folders_at_the_end() {
    let project = crate::testing::Evaluated::new(
        "--- CMakeLists.txt\nproject(p C)\nsubdirs(part)\nadd_definitions(-DLATE)\n--- part/a.c
--- part/CMakeLists.txt\nadd_executable(a a.c)\n",
    );
    assert!(project.commands()[0].contains("-DLATE"), "{:?}", project.commands());
}
