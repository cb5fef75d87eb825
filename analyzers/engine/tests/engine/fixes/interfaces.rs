//! Fixes to interfaces, and the calls that must follow them.

use forelink_fixture::Project;

fn mixed(c: &str, fortran: &str) -> Project {
    let build = "mpicc.openmpi -c lib.c\nmpif90.openmpi main.f90 lib.o -o main";
    Project::new(&format!("--- build.sh\n#!/bin/sh\n{build}\n--- lib.c\n{c}\n--- main.f90\n{fortran}\n"))
}

/// A program with one `bind(C)` interface, named `take`.
fn calling(dummies: &str, declarations: &str, rest: &str) -> String {
    format!(
        "program p\nuse iso_c_binding\ninterface\nsubroutine take({dummies}) bind(c)\nimport\n{declarations}\n\
         end subroutine\nend interface\n{rest}\nend program"
    )
}

#[track_caller]
fn assert_fix_writes(project: &Project, file: &str, wanted: &str) {
    let fixed = project.fixed();
    assert!(fixed.file(file).contains(wanted), "{}", fixed.file(file));
}

#[test]
fn an_input_is_converted_at_the_call_and_a_literal_is_respelt() {
    let fortran =
        calling("x", "real(c_float), value :: x", "real(c_float) :: y = 1\ncall take(y)\ncall take(2.0)");
    let project = mixed("double kept; void take(double x) { kept = x; }", &fortran);

    assert_fix_writes(
        &project,
        "main.f90",
        "real(c_float) :: y = 1\ncall take(real(y, c_double))\ncall take(2.0d0)",
    );
}

#[test]
fn a_kind_that_a_variable_cannot_follow_is_left_as_advice() {
    let fortran =
        calling("x", "real(c_double) :: x(*)", "real(c_double) :: y(2)\ncommon /state/ y\ncall take(y)");
    let seen = mixed("void take(float *x) { x[1] = 1; }", &fortran).check().only("abi/argument-type");

    assert!(seen.fixes.is_empty(), "{seen:?}");
    assert!(seen.notes.iter().any(|note| note.contains("make its other uses follow")), "{seen:?}");
}

#[test]
fn value_leaves_its_own_statement() {
    let c = "void take(int *n, int m) { *n = m; }";
    let shared = calling("n, m", "integer(c_int) :: n, m\nvalue :: n, m", "call take(i, 2)");
    assert_fix_writes(&mixed(c, &shared), "main.f90", ":: n, m\nvalue :: m\nend");

    let alone =
        calling("n, m", "integer(c_int) :: n\n  value n\ninteger(c_int), value :: m", "call take(i, 2)");
    assert_fix_writes(&mixed(c, &alone), "main.f90", ":: n\ninteger(c_int), value :: m\n");
}

#[test]
fn a_dummy_of_implicit_type_gets_a_value_statement() {
    let project = mixed("int kept; void take(int n) { kept = n; }", &calling("n", "", "call take(2)"));
    assert_fix_writes(&project, "main.f90", "value :: n\nend subroutine");
}

#[test]
fn a_callback_and_its_abstract_interface_change_together() {
    let fortran = "\
module hooks
use iso_c_binding
abstract interface
subroutine hook(i) bind(c)
import
integer(c_int) :: i
end subroutine
end interface
interface
subroutine each(visit) bind(c)
import
procedure(hook) :: visit
end subroutine
end interface
contains
subroutine show(k) bind(c)
integer(c_int) :: k
print *, k
end subroutine
end module
use hooks
call each(show)
end";

    let fixed = mixed("void each(void (*visit)(int)) { visit(1); }", fortran).fixed();
    assert!(fixed.file("main.f90").contains("value :: i") && fixed.file("main.f90").contains("value :: k"));
}

#[test]
fn an_mpi_handle_is_converted_where_c_receives_it() {
    let c =
        "#include <mpi.h>\nvoid take(MPI_Comm comm);\nvoid take(MPI_Comm comm) {\n  MPI_Barrier(comm);\n}";
    let by_value = mixed(c, &calling("comm", "integer(c_int), value :: comm", "call take(0)"));
    let wanted =
        "take(MPI_Fint comm_f);\nvoid take(MPI_Fint comm_f) {\n  MPI_Comm comm = MPI_Comm_f2c(comm_f);\n";
    assert_fix_writes(&by_value, "lib.c", wanted);

    let by_address =
        mixed("#include <mpi.h>\nvoid take_(MPI_Comm *comm) { MPI_Barrier(*comm); }", "call take(0)\nend");
    let wanted = "take_(MPI_Fint *comm_f) { MPI_Comm comm = MPI_Comm_f2c(*comm_f); MPI_Barrier(comm); }";
    assert_fix_writes(&by_address, "lib.c", wanted);
}

#[test]
fn an_mpi_handle_that_c_writes_or_also_passes_is_left_alone() {
    for c in [
        "void take_(MPI_Comm *comm) { MPI_Comm_dup(MPI_COMM_WORLD, comm); }",
        "void take_(MPI_Comm *comm) { MPI_Barrier(*comm); }\nvoid own(MPI_Comm it) { take_(&it); }",
    ] {
        let project = mixed(&format!("#include <mpi.h>\n{c}"), "call take(i)\nend");
        assert_eq!(project.check().only("abi/mpi-handle").fixes, []);
    }
}

#[test]
fn an_mpi_handle_is_converted_where_c_passes_it() {
    let c = "#include <mpi.h>\nvoid take(MPI_Comm comm);\nint main(void) { take(MPI_COMM_WORLD); }";
    let fortran = "subroutine take(comm) bind(c)\ninteger, value :: comm\nprint *, comm\nend";

    assert_fix_writes(
        &mixed(c, fortran),
        "lib.c",
        "take(MPI_Fint comm);\nint main(void) { take(MPI_Comm_c2f(MPI_COMM_WORLD)); }",
    );
}

#[test]
fn a_promoted_argument_gets_its_kind_and_the_flag_stays() {
    let project = mixed("void clip_(float *x) { *x = 0; }", "real :: x\ncall clip(x)\nend").edit(
        "build.sh",
        "main.f90",
        "-fdefault-real-8 main.f90",
    );

    assert_fix_writes(&project, "main.f90", "real(4) :: x");
    assert_fix_writes(&project, "build.sh", "-fdefault-real-8");
}

#[test]
fn colons_that_line_up_stay_lined_up() {
    let declarations = "integer(c_int),  intent(in)          :: n\nreal(c_double),  intent(in), value   :: x";
    let project = mixed(
        "int kept; void take(int n, double x) { kept = n; }",
        &calling("n, x", declarations, "call take(1, 2d0)"),
    );

    assert_fix_writes(&project, "main.f90", "integer(c_int),  intent(in), value   :: n\n");
}

#[test]
fn sequence_numbers_stay_in_their_columns() {
    let card = |code: &str, number| format!("      {code:66}RAMP00{number}0\n");
    let cards = [card("DOUBLE PRECISION X(2)", 1), card("CALL FILL(X)", 2), card("END", 3)].concat();
    let project = mixed("void fill_(float *x) { x[1] = 1; }", "").with(&format!("--- ramp.f\n{cards}"));

    assert_fix_writes(&project.edit("build.sh", "main.f90", "ramp.f"), "ramp.f", &card("REAL(4) X(2)", 1));
}
