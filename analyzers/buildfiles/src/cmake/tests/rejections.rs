use forelink_model::BuildFault;

use super::project;

/// Each message, and the text that its repair writes.
fn rejections(text: &str) -> String {
    let faults = project(text).build.plan.faults;
    let described = faults.iter().filter_map(|fault| match fault {
        BuildFault::Syntax { message, repair, .. } => {
            Some(format!("{message} => {}", repair.as_ref()?.edits[0].text.trim()))
        }
        BuildFault::LanguageNotEnabled { .. } => None,
    });
    described.collect::<Vec<_>>().join("\n")
}

fn linking(before: &str, item: &str) -> String {
    rejections(&format!("{before}\nadd_executable(a a.c)\ntarget_link_libraries(a {item})\n"))
}

#[test]
fn an_imported_target_needs_its_package_its_language_and_its_spelling() {
    assert!(linking("", "CUDA::cublas").ends_with("=> find_package(CUDAToolkit REQUIRED)"));
    assert!(linking("find_package(MPI)", "MPI::MPI_Fortran").ends_with("=> Fortran"));
    assert!(linking("find_package(CUDAToolkit)", "CUDA::cuBLAS").ends_with("=> CUDA::cublas"));
    assert_eq!(linking("find_package(MPI)", "MPI::MPI_C"), "");
}

#[test]
fn an_unread_package_may_make_any_target() {
    assert_eq!(linking("find_package(Kokkos REQUIRED)", "CUDA::cublas"), "");
}

#[test]
fn a_target_needs_a_source_in_an_enabled_language() {
    assert!(rejections("add_executable(a a.f90)\n").ends_with("a has nothing to compile => Fortran"));
    assert_eq!(rejections("add_executable(a a.f90 b.c)\n"), "");
}

#[test]
fn flags_are_a_string() {
    let appended =
        |flags| rejections(&format!("list(APPEND CMAKE_C_FLAGS {flags})\nadd_executable(a a.c)\n"));
    assert!(appended("-O2 -g").starts_with("CMAKE_C_FLAGS is a list"));
    assert_eq!(appended("\"-O2 -g\""), "");
}
