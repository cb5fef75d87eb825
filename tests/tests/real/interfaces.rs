//! Holds the `bind(C)` action to gfortran: with the interface that it writes, each program builds and gets its values.

use forelink_tests::Scratch;
use forelink_tests::lsp::Editor;

/// The action is taken at the first `CALLED` in the Fortran, which then stands for `work`.
const CASES: [(&str, &str, &str); 8] = [
    (
        "double work(const double *x, size_t n) { return *x + *(x + n - 1); }",
        "main.f90",
        "implicit none\nreal(8), external :: work\nreal(8) :: v(3) = [1, 2, 3]\nif (CALLED(v, 3) /= 4) stop 1\nend\n",
    ),
    (
        "void work_(int *n, const char *s, float *y) { y[0] = *n + s[1]; }",
        "main.f",
        "      PROGRAM P\n      EXTERNAL WORK\n      CALL CALLED(1, 'AB', Y)\n      IF (Y .NE. 67) STOP 1\n      END\n",
    ),
    (
        "void work(void *to, const void *from, long bytes) { memcpy(to, from, bytes); }",
        "main.F90",
        "program p\n#ifdef MPI\nuse mpi\n#endif\n#ifdef WIDE\nreal(8) z\n#endif\ninteger :: a(2, 2), b = 7\n\
         call CALLED(a, b, 4_8)\nif (a(1, 1) /= 7) stop 1\nend\n",
    ),
    (
        "struct cell { int n; };\nvoid work(struct cell *c, double **out, int *device) { c->n = 2; *out = 0; }",
        "main.f90",
        "use iso_c_binding\ntype, bind(c) :: cell\ninteger(c_int) n\nend type\ntype(cell) c\ntype(c_ptr) p\n\
         call CALLED(c, p, c_null_ptr)\nif (c%n /= 2 .or. c_associated(p)) stop 1\nend\n",
    ),
    (
        "long long work(int32_t n, const float *x) { return n + x[1]; }",
        "main.f90",
        "module api\ninterface\ninteger function work(n, x)\ninteger n\nreal x\nintent(in) n\nend function\nend interface\nend\n\
         use api\nif (CALLED(x=[1., 2.], n=3) /= 5) stop 1\nend\n",
    ),
    (
        "struct cell { int n; };\nvoid work(struct cell *c, int by, int (*f)(void)) { c->n = by; }",
        "main.f90",
        "use iso_c_binding\ntype, bind(c) :: cell\ninteger(c_int) n\nend type\ninterface\n\
         subroutine work(c, old, by, f) bind(c, name='Work')\nimport\ntype(cell) c\ninteger(c_int) :: old, by\n\
         type(c_funptr), value :: f\nend subroutine\nend interface\ntype(cell) c\n\
         call CALLED(c, 4, c_null_funptr)\nif (c%n /= 4) stop 1\nend\n",
    ),
    (
        "int work(const char *name) { return name[1]; }",
        "main.f90",
        "interface\nfunction work(name) result(code)\ncharacter(len=*) :: name\ninteger code\nend function\nend interface\n\
         if (CALLED('AB') /= 66) stop 1\nend\n",
    ),
    (
        "void work(double *a, int rows) { a[rows] = 5; }",
        "main.f90",
        "module m\nexternal work\ncontains\nsubroutine s(a)\nreal(8) a(2, 2)\ncall CALLED(a(1, 1), 2)\nend subroutine\nend\n\
         use m\nreal(8) a(2, 2)\ncall s(a)\ncall work(a, 1)\nif (a(1, 2) + a(2, 1) /= 10) stop 1\nend\n",
    ),
];

#[test]
fn a_written_interface_compiles_with_its_callers() {
    for (c, name, fortran) in CASES {
        let scratch = Scratch::with_files(&format!(
            "--- build.sh\ngcc -c lib.c\ngfortran -Werror=c-binding-type {name} lib.o -o app\n\
             --- lib.c\n#include <stdint.h>\n#include <string.h>\n{c}\n--- {name}\n{}",
            fortran.replace("CALLED", "work")
        ));
        let call =
            &fortran[fortran.find("CALLED").unwrap()..].lines().next().unwrap().replace("CALLED", "work");

        let mut editor = Editor::on(scratch.path());
        let action = editor.action(name, call, "the bind(C) interface");
        editor.apply(&action);
        editor.save(name);
        let outcome = scratch.shell("sh -e build.sh && ./app");
        assert!(outcome.succeeded(), "{}\n{}", editor.buffers[name], outcome.log());
    }
}
