//! Signatures, as the C types that really pass.

use forelink_model::shape_of;

use super::{Build, compile, signature};

fn of(header: &str, declarations: &str) -> String {
    signature(&compile(&format!("{header}\nuse iso_c_binding\n{declarations}\nend\n")), "f")
}

#[test]
fn dummies_are_addresses_values_or_descriptors() {
    let declarations = "real(8) a(n, *)\ninteger, value :: n\nreal b(:)\ntype(c_ptr) p\ntype(c_ptr), value :: q\nlogical(c_bool) l";
    assert_eq!(
        of("subroutine f(a, n, b, p, q, l) bind(C)", declarations),
        "void (double *, int, descriptor *, void **, void *, bool *)"
    );
}

#[test]
fn hidden_arguments_stand_where_gfortran_puts_them() {
    assert_eq!(of("subroutine f(s, i, *)", "character*(*) s"), "int (char *, int *, long)");
    assert_eq!(of("subroutine f(s) bind(C)", "character(len=*) s"), "void (descriptor *)");
    assert_eq!(
        of("character*4 function f(i)", "integer, optional, value :: i"),
        "void (char *, long, int, bool)"
    );
    assert_eq!(of("function f() result(r)", "real r(3)"), "void (descriptor *)");
    assert_eq!(of("subroutine f(g)", "call g"), "void (function *)");
}

#[test]
fn implicit_typing_reaches_the_dummies() {
    assert_eq!(
        of("function f(a, i, z)", "implicit real*8 (a-h), complex(8) (z)"),
        "double (double *, int *, double _Complex *)"
    );
}

#[test]
fn a_call_without_an_interface_is_typed_by_its_arguments() {
    let object = compile(
        "real(8) d(3)\ncomplex z\ncall f(d(2), 2 * d(1), 1_8, abs(z), size(d) > 1, 'a' // 'b', %val(1.), real(i, 8))\nend\n",
    );
    assert_eq!(
        signature(&object, "f"),
        "void (double *, double *, long *, float *, logical(4) *, char *, float, double *, long)"
    );
}

#[test]
fn promotion_flags_spare_explicit_kinds_or_not() {
    let source = "subroutine f(a, b, c, i)\ndouble precision b\nreal(4) c\nend\n";
    let mut default = Build::new()
        .flags(|config| (config.fortran.default_real_8, config.fortran.default_integer_8) = (true, true));
    assert_eq!(signature(&default.compile(source), "f"), "void (double *, long double *, float *, long *)");
    let mut forced = Build::new().flags(|config| config.fortran.real_promotions = vec![(4, 8)]);
    assert_eq!(signature(&forced.compile(source), "f"), "void (double *, double *, double *, int *)");
}

#[test]
fn f2c_returns_reals_wide_and_complexes_through_a_pointer() {
    let mut build = Build::new().flags(|config| config.fortran.f2c = true);
    assert_eq!(signature(&build.compile("function f()\nend\n"), "f"), "double ()");
    assert_eq!(signature(&build.compile("complex function f()\nend\n"), "f"), "void (float _Complex *)");
}

#[test]
fn a_kind_has_the_value_that_the_flags_of_its_module_gave_it() {
    let kinds = "module kinds\ninteger, parameter :: wp = kind(1.), sp = selected_real_kind(r=30)\nend\n";
    let mut build = Build::new().flags(|config| config.fortran.default_real_8 = true).after(kinds);
    build = build.flags(|config| config.fortran.default_real_8 = false);
    let object =
        build.compile("real(rk) function f(a)\nuse kinds, only: rk => wp, sp\nreal(kind=sp) a\nend\n");
    assert_eq!(signature(&object, "f"), "double (float *)");
}

#[test]
fn a_module_changes_for_its_users_only_with_its_declarations() {
    let digest = |kind: u8, body: &str| {
        let source = format!(
            "module m\ninteger, parameter :: k = {kind}\ncontains\nsubroutine a\n{body}\nend\nsubroutine b\nend\nend\n"
        );
        shape_of(&Build::new().after(&source).modules)
    };
    assert_eq!(digest(4, ""), digest(4, "x = 1"));
    assert_ne!(digest(4, ""), digest(8, ""));
}
