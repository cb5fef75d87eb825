use forelink_model::{Feature, FilePath, Language, LibraryRequest, Reader, Remedy, Request, StepId};

use super::{Checked, ROOT, project};

impl Checked {
    fn last(&self) -> StepId {
        self.build.plan.ids().last().unwrap()
    }

    /// The file after the best patch, without its first line.
    fn fixed(&self, request: Request) -> String {
        let patches =
            self.build.write(&Remedy::safe("fix", vec![request]), &self.toolchain, &Reader::new(&self.files));
        let text = self.files.read(FilePath::new(ROOT).join("CMakeLists.txt")).unwrap();
        text.edited(&patches[0].edits).unwrap().as_str().split_once('\n').unwrap().1.to_owned()
    }
}

#[track_caller]
fn assert_fix(before: &str, request: impl Fn(&Checked) -> Request, after: &str) {
    let checked = project(before);
    assert_eq!(checked.fixed(request(&checked)).trim_end(), format!("project(p C CXX CUDA)\n{after}"));
}

fn cublas(checked: &Checked) -> Request {
    let cmake = Some(("CUDAToolkit".into(), "CUDA::cublas".into()));
    Request::AddLibrary {
        step: checked.last(),
        library: LibraryRequest { name: "cublas".into(), folder: None, cmake },
        after: None,
    }
}

fn rdc(_: &Checked) -> Request {
    Request::Enable { step: StepId(0), feature: Feature::Rdc }
}

#[test]
fn a_library_comes_with_its_package_in_the_style_of_the_file() {
    assert_fix(
        "ADD_EXECUTABLE (a a.cu) # main\n",
        cublas,
        "FIND_PACKAGE (CUDAToolkit REQUIRED)\nADD_EXECUTABLE (a a.cu) # main\nTARGET_LINK_LIBRARIES (a PRIVATE CUDA::cublas)",
    );
    let head = "find_package(CUDAToolkit)\nadd_executable(a a.cu)\ntarget_link_libraries(a\n  m";
    assert_fix(&format!("{head}\n)\n"), cublas, &format!("{head}\n  CUDA::cublas\n)"));
}

#[test]
fn one_of_several_targets_of_a_loop_is_changed_after_the_loop() {
    let made = "foreach(n a b)\n  add_executable(${n} ${n}.cu)\nendforeach()\n";
    assert_fix(
        made,
        rdc,
        &format!("{made}set_target_properties(a PROPERTIES CUDA_SEPARABLE_COMPILATION ON)"),
    );
}

#[test]
fn the_old_cuda_module_gets_its_variable() {
    let after = "find_package(CUDA)\nset(CUDA_SEPARABLE_COMPILATION ON)\ncuda_add_executable(a a.cu)";
    assert_fix("find_package(CUDA)\ncuda_add_executable(a a.cu)\n", rdc, after);
}

#[test]
fn an_archive_in_the_middle_gives_up_its_device_link() {
    let text = |property| {
        format!(
            "add_library(gpu k.cu)\nset_property(TARGET gpu PROPERTY CUDA_SEPARABLE_COMPILATION ON)\nadd_library(mid m.cpp)\n\
             {property}target_link_libraries(mid PRIVATE gpu)\nadd_executable(a a.cpp)\ntarget_link_libraries(a mid)"
        )
    };
    let request = |checked: &Checked| Request::AddDeviceLink {
        link: checked.last(),
        inputs: Vec::new(),
        like: StepId(0),
    };
    assert_fix(
        &text(""),
        request,
        &text("set_property(TARGET mid PROPERTY CUDA_RESOLVE_DEVICE_SYMBOLS OFF)\n"),
    );
}

#[test]
fn an_architecture_is_changed_in_its_list() {
    let text = |list| format!("set(CMAKE_CUDA_ARCHITECTURES {list})\nadd_executable(a a.cu)");
    for (before, to, after) in
        [("35 80", None, "80"), ("\"35;80\"", None, "\"80\""), ("35-real", Some(50), "50-real")]
    {
        let request = |checked: &Checked| {
            let word = checked.build.plan.steps[0].command.position(|word| word.contains("_35")).unwrap();
            Request::ChangeArchitecture { step: StepId(0), word, from: 35, to }
        };
        assert_fix(&text(before), request, &text(after));
    }
}

#[test]
fn a_language_joins_the_project_command() {
    let request =
        Request::EnableLanguage { source: FilePath::new(ROOT).join("b.f90"), language: Language::Fortran };
    assert!(
        project("add_executable(a a.c b.f90)\n")
            .fixed(request)
            .starts_with("project(p C CXX CUDA Fortran)\n")
    );
}
