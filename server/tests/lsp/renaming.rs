use crate::folder::Folder;
use crate::{MIXED, NEEDS_RDC};
use forelink_tests::lsp::Editor;

const MAKEFILE: &str = "\
--- Makefile
app: lib.o main.o solve.o
\tgfortran -o $@ $^
main.o: lib.o
%.o: %.F90
\tgfortran -c $<
";

/// In `project`, `OLD` and `old` mark what is to be renamed. Whatever is spelt `solve` must stay.
#[track_caller]
fn assert_renames(project: &str, (file, marked): (&str, &str), typed: &str, (lower, upper): (&str, &str)) {
    let folder = Folder::with(&project.replace("old", "solve").replace("OLD", "SOLVE"));
    let mut editor = Editor::on(&folder);
    editor.expect(&[]);
    assert_eq!(editor.rename(file, marked, typed), Ok(true));

    let expected = project.replace("old", lower).replace("OLD", upper);
    for (file, content) in forelink_model::example_files(&expected) {
        editor.open(file);
        assert_eq!(editor.buffers[file], content);
    }
    editor.sync();
    editor.expect(&[]);
}

#[test]
fn a_trailing_underscore_is_kept_whichever_side_is_renamed() {
    let project = format!(
        "{MAKEFILE}\
--- main.F90
external old
call old(1) ! solve
#ifdef TWICE
CALL OLD(2)
#endif
end
--- lib.F90
subroutine other(solve)
call solve(1)
end
--- solve.h
void old_(int *);
--- solve.c
#include \"solve.h\"
#include \"more.part\"
struct {{ int solve_; }} s;
void old_(int *n) {{ if (--*n) old_(n); s.solve_ = sizeof \"solve_\"; }}
static void solve(void) {{}}
--- more.part
static inline void more(int *n) {{ old_(n); }}
--- unbuilt.c
void old_(int *n) {{}}
"
    );
    assert_renames(&project, ("solve.c", "solve_(n)"), "relax", ("relax", "RELAX"));
    assert_renames(&project, ("solve.h", "solve_"), "relax_", ("relax", "RELAX"));
    assert_renames(&project, ("main.F90", "solve(1)"), "relax", ("relax", "RELAX"));
}

#[test]
fn labels_follow_and_a_fortran_name_of_its_own_stays() {
    let project = format!(
        "{MAKEFILE}\
--- lib.F90
module lib
  private
  public :: old, run
  interface
    subroutine old() bind(C, name='old')
    end subroutine old
#ifdef ALIAS
    subroutine run() bind(C, name=\"old\")
    end subroutine
#endif
  end interface
end module
--- main.F90
use lib, only: old, again => old
call old
call again
end
--- solve.c
void old(void) {{}}
"
    );
    assert_renames(&project, ("solve.c", "solve"), "Relax", ("Relax", ""));
    assert_renames(&project, ("lib.F90", "solve')"), "relax", ("relax", ""));
}

#[test]
fn a_name_that_a_macro_makes_is_renamed_in_its_parts() {
    let project = MIXED.replace("call solve", "call old").replace(
        "void solve_(double *x) { *x = cos(*x); }",
        "#define F77(a, A) a##_\nvoid F77(old, OLD)(double *x) { *x = cos(*x); }\nvoid again(double *x) { F77(old, OLD)(x); int solve; }",
    );
    assert_renames(&project, ("main.f90", "solve"), "relax", ("relax", "RELAX"));
}

#[test]
fn device_code_and_shared_variables_are_renamed() {
    let cuda = NEEDS_RDC.replace("-O2", "-rdc=true").replace("eos(", "old(");
    assert_renames(&cuda, ("main.cu", "solve(*x)"), "state", ("state", ""));

    let data = format!(
        "{MAKEFILE}--- lib.F90\nmodule lib\ninteger, bind(C) :: old\nend\n--- main.F90\nuse lib\nold = 1\nprint *, old\nend\n\
         --- solve.c\nextern int old;\nint get(void) {{ return old; }}\n"
    );
    assert_renames(&data, ("solve.c", "solve;"), "count", ("count", ""));
}

#[test]
fn capitals_get_a_label_and_a_type_binding_keeps_its_name() {
    let folder = Folder::with(&format!(
        "{MAKEFILE}--- lib.F90\nmodule lib\ntype t\ncontains\nprocedure, nopass :: solve\nend type\ncontains\n\
         subroutine solve() bind(C)\nend subroutine\nend\n--- main.F90\nuse lib\ntype(t) x\ncall x%solve\nend\n\
         --- solve.c\nvoid solve(void);\nvoid run(void) {{ solve(); }}\n"
    ));
    let mut editor = Editor::on(&folder);
    assert_eq!(editor.rename("solve.c", "solve", "Relax"), Ok(true));
    assert!(editor.buffers["lib.F90"].contains(":: solve => Relax\n"), "{:?}", editor.buffers);
    assert!(editor.buffers["lib.F90"].contains("subroutine Relax() bind(C, name=\"Relax\")"));
    assert!(!editor.buffers.contains_key("main.F90"));
}

#[test]
fn a_namesake_in_another_program_stays() {
    let other = MIXED.replace("--- ", "--- b/");
    let own = MIXED.replace("--- ", "--- a/").replace("solve(", "old(").replace("solve_", "old_");
    let unbuilt = "--- a/extra.f90\ncall old(1d0)\nend\n--- b/extra.f90\ncall solve(1d0)\nend\n";
    assert_renames(&[&own, &other, unbuilt].concat(), ("a/solve.c", "solve_"), "relax", ("relax", ""));
}

#[test]
fn a_name_that_would_change_what_runs_is_refused() {
    let folder = Folder::with(
        "--- build.sh\ngfortran tools.f90 main.f90 lib.c\n--- tools.f90\nmodule tools\nreal, parameter :: relax = 1\nend
--- main.f90\nuse tools\nprint *, solve(1)\nend\n--- run.py\nimport ctypes\nctypes.CDLL(None).other()
--- lib.c\n#include <stdlib.h>\nfloat solve_(int *n) { return *n; }\nvoid other(void) {}\nvoid third(void) {}\n",
    );
    let mut editor = Editor::on(&folder);
    for (file, marked, typed, reason) in [
        ("main.f90", "solve", "norm2", "intrinsic"),
        ("main.f90", "solve", "newton", "implicit type"),
        ("main.f90", "solve", "relax", "module `tools`"),
        ("lib.c", "third", "div", "stdlib.h"),
        ("lib.c", "other", "second", "run.py"),
    ] {
        let error = editor.rename(file, marked, typed).unwrap_err();
        assert!(error.contains(reason), "{typed}: {error}");
    }
}

#[test]
fn a_name_that_would_break_the_build_is_refused() {
    let folder = Folder::with(&MIXED.replace("solve.o", "solve.o more.o"));
    folder.write("--- more.c\nvoid taken_(void) {}\n");
    let mut editor = Editor::on(&folder);
    for (typed, reason) in
        [("x", "main.f90:3"), ("taken", "more.c:1"), ("_a", "no Fortran name"), ("a b", "no name")]
    {
        let error = editor.rename("main.f90", "solve", typed).unwrap_err();
        assert!(error.contains(reason), "{typed}: {error}");
    }

    editor.replace("solve.c", "void solve_", "#define JOIN(a, b) a##b\nvoid JOIN(sol, ve_)");
    assert!(editor.rename("main.f90", "solve", "relax").unwrap_err().contains("relax"));
}

#[test]
fn a_wrapper_is_renamed_and_the_method_that_it_calls_is_not() {
    let project = "--- build.sh\ngfortran main.f90 lib.cpp\n\
        --- main.f90\ninterface\nsubroutine old() bind(c)\nend subroutine\nend interface\ncall old\nend\n\
        --- lib.cpp\nstruct S { void solve(); };\nvoid S::solve() {}\nextern \"C\" void old() { S s; s.solve(); }\n";
    assert_renames(project, ("main.f90", "solve"), "relax", ("relax", ""));

    let folder = Folder::with(&format!("{}void again() {{ solve(); }}\n", project.replace("old", "solve")));
    assert!(
        Editor::on(&folder).rename("main.f90", "solve", "relax").unwrap_err().ends_with("meant at lib.cpp:4")
    );
}

#[test]
fn other_names_are_left_to_other_servers() {
    let folder = Folder::with(&MIXED.replace("void solve_", "static void own(void) {}\nvoid solve_"));
    let mut editor = Editor::on(&folder);
    for (file, marked) in
        [("solve.c", "own"), ("solve.c", "x)"), ("solve.c", "cos("), ("main.f90", "x)"), ("Makefile", "app")]
    {
        assert_eq!(editor.rename(file, marked, "new_name"), Ok(false), "{marked}");
    }
}
