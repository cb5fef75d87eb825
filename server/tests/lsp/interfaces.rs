//! The `bind(C)` action. tests/tests/real holds what it writes to gfortran.

use serde_json::json;

use crate::folder::Folder;
use forelink_tests::lsp::{Editor, list, text};

const SCALE: &str = "\
--- build.sh
gcc -c lib.c
gfortran main.f* lib.o
--- lib.c
#include <stddef.h>
void use(const void *);
void scale(double *x, const double *by, size_t n) { use(x); use(by); }
void use(const void *p) {}
";

/// The Fortran file after the action at `marked`.
#[track_caller]
fn after_action(name: &str, fortran: &str, (file, marked): (&str, &str), title: &str) -> String {
    let folder = Folder::with(&format!("{SCALE}--- {name}\n{fortran}"));
    let mut editor = Editor::on(&folder);
    let action = editor.action(file, marked, title);
    editor.apply(&action);
    editor.sync();
    editor.expect(&[]);
    editor.buffers[name].clone()
}

#[test]
fn a_new_interface_fits_the_call_and_replaces_external() {
    let fortran =
        "program p\n  implicit none\n  external scale\n  real(8) :: v(3)\n  call scale(v, 2d0, 3_8)\nend\n";
    let interface = "  interface
    subroutine scale(x, by, n) bind(C, name=\"scale\")
      use, intrinsic :: iso_c_binding, only: c_double, c_size_t
      implicit none
      real(c_double) :: x(*)
      real(c_double), intent(in) :: by
      integer(c_size_t), value :: n
    end subroutine scale
  end interface
";
    let written = after_action("main.f90", fortran, ("main.f90", "scale(v"), "Add the bind(C) interface");
    assert_eq!(written, fortran.replace("  external scale\n", interface));
}

#[test]
fn fixed_form_keeps_its_columns_and_its_capitals() {
    let fortran = "      PROGRAM P\n      REAL*8 V(3)\n      CALL SCALE(V, 2D0, 3)\n      END\n";
    let written = after_action("main.f", fortran, ("main.f", "SCALE"), "Add the bind(C) interface");
    assert!(
        written.contains("\n          INTEGER(C_SIZE_T), VALUE :: N\n") && written.contains("2D0, 3_8)"),
        "{written}"
    );
    assert!(written.lines().all(|line| line.len() <= 72), "{written}");
}

#[test]
fn an_interface_is_updated_in_place_from_either_side() {
    let fortran = "program p
  interface
    subroutine scale(values, by) bind(C)
      use iso_c_binding, only: c_double
      real(c_double), intent(inout) :: values(:) ! in metres
      real(c_double) :: by
      value :: by
    end subroutine
  end interface
  real(8) :: v(3)
  call scale(v, 2d0, 3_8)
end
";
    let expected = fortran
        .replace("by) bind(C)\n", "by, n) bind(C)\n      use, intrinsic :: iso_c_binding, only: c_size_t\n")
        .replace("values(:)", "values(*)")
        .replace(
            ") :: by\n      value :: by\n",
            "), intent(in) :: by\n      integer(c_size_t), value :: n\n",
        );
    for place in [("main.f90", "scale(values"), ("main.f90", "scale(v,"), ("lib.c", "scale")] {
        assert_eq!(after_action("main.f90", fortran, place, "Update the bind(C) interface"), expected);
    }

    let folder = Folder::with(&format!("{SCALE}--- main.f90\n{expected}"));
    assert_eq!(
        Editor::on(&folder).ask("codeAction", "lib.c", "scale", json!({ "diagnostics": [] })),
        json!([])
    );
}

#[test]
fn none_is_offered_that_a_call_would_not_compile_with() {
    for calls in
        ["call scale(v, 2d0)", "call scale(v, 2d0, 3_8)\ncall scale(s, 2d0, 1_8)", "call scale(v, 'a', 3_8)"]
    {
        let folder = Folder::with(&format!("{SCALE}--- main.f90\nreal(8) v(3), s\n{calls}\nend\n"));
        let actions =
            Editor::on(&folder).ask("codeAction", "main.f90", "scale", json!({ "diagnostics": [] }));
        assert!(
            list(&actions).iter().all(|action| !text(&action["title"]).contains("interface")),
            "{actions:#}"
        );
    }
}

#[test]
fn a_c_function_gets_a_module_that_fits_its_callers() {
    let folder = Folder::with(&format!("{SCALE}--- main.f90\nreal(8) v(3)\ncall scale(v, v, 3_8)\nend\n"));
    let creates = json!({ "workspace": { "workspaceEdit": { "resourceOperations": ["create"] } } });
    let action = Editor::start(&folder, &[""], creates).action("lib.c", "scale(", "scale_interface.f90");
    let module = text(&action["edit"]["documentChanges"][1]["edits"][0]["newText"]);
    assert!(
        module.starts_with("module scale_interface\n") && module.contains("intent(in) :: by(*)"),
        "{module}"
    );
}
