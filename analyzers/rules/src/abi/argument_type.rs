//! The two sides give an argument different types.

use forelink_model::{Rule, Type};

use super::shared::fortran_edit::{Repair, literal_as};
use super::shared::report::{Case, Explanation, spelt};
use super::shared::side::text_at;

pub static RULE: Rule = Rule {
    name: "abi/argument-type",
    summary: "An argument has another width or class in the other language",
    explanation: "The bytes are passed as they are and read as another type: a `real(4)` as a `double`, an array of \
        `integer(4)` as one of `long`, four-byte `logical` as one-byte `bool`. Give both sides the same \
        type. Signedness, `const`, `void *` and an `integer(8)` that holds a pointer are no difference. \
        One integer that is wider than its reader expects works while the value fits, and is an info. The \
                  fix changes the interface and the arguments that go through it, or without one the argument.",
    toolchain_says: &[],
    wrong: "--- build.sh
#!/bin/sh
gcc -c lib.c
gfortran main.f90 lib.o -o main
--- lib.c
void halve(double *x) { *x /= 2; }
--- main.f90
program main
  use iso_c_binding
  interface
    subroutine halve(x) bind(C)
      import
      real(c_float) :: x
    end subroutine
  end interface
  real(c_float) :: x = 1
  call halve(x)
end program
",
    right: "--- main.f90
program main
  use iso_c_binding
  interface
    subroutine halve(x) bind(C)
      import
      real(c_double) :: x
    end subroutine
  end interface
  real(c_double) :: x = 1
  call halve(x)
end program
",
};

pub static EXPLANATION: Explanation = Explanation { rule: &RULE, message, repair };

fn message(case: &Case) -> String {
    let (caller, callee) = (&case.pair.caller, &case.pair.callee);
    let listed = callee.prototype.as_ref().and_then(|prototype| prototype.parameters.get(case.index()));
    let given = spelt(case.ty(caller), caller);
    let taken = listed.map_or_else(|| spelt(case.ty(callee), callee), |(ty, _)| ty.clone());
    format!(
        "{} passes {} as `{given}`, but {} takes `{taken}`",
        caller.title(),
        case.argument(),
        callee.title()
    )
}

/// A definition's body depends on its dummies' types, so only the caller is changed.
fn repair(case: &Case, repair: &mut Repair) -> Option<String> {
    let fortran = Some(&case.pair.caller).filter(|caller| caller.is_fortran())?;
    let wanted = match case.ty(&case.pair.callee) {
        Type::Pointer(target) => target.element(),
        value => value,
    };

    let spelling = repair.spelling(fortran, wanted)?;
    let site = fortran.parameter_site(case.index())?;
    let written = text_at(case.files, site.span);
    let dummy = match site.declaration {
        Some(statement) => repair.declared(fortran, statement, written.as_str().into())?,
        None if site.name.is_empty() => {
            let literal = literal_as(&written, wanted).filter(|_| fortran.other_uses.is_empty())?;
            repair.replace(fortran, site.span, &literal)?;
            return Some(format!("Pass {literal}"));
        }
        None => repair.dummy(fortran, case.index())?,
    };
    dummy.set_type(&spelling);
    Some(format!("Declare `{}` as {spelling}", dummy.name()))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    fn calling(declaration: &str, c: &str) -> Project {
        Project::new(RULE.wrong).with(&format!(
            "--- lib.c\n#include <stdbool.h>\n{c}\n--- main.f90\n{declaration}\ncall f(a)\nend\n"
        ))
    }

    #[test]
    fn a_kind_is_corrected_with_its_import() {
        let fixed = Project::new(RULE.wrong).fixed();
        let expected = "      use, intrinsic :: iso_c_binding, only: c_double\n      import\n      real(c_double) :: x\n";
        assert!(fixed.file("main.f90").contains(expected), "{}", fixed.file("main.f90"));
    }

    #[test]
    fn an_int_serves_as_the_size_of_a_library_but_not_as_a_long() {
        let project =
            Project::new(RULE.wrong).edit("main.f90", "real(c_float) :: x\n", "integer, value :: x\n");
        project.clone().with("--- lib.c\nlong halve(long x) { return x / 2; }\n").check().only(RULE.name);
        let seen = project.edit("main.f90", "bind(C)", "bind(C, name='malloc')").check().find(RULE.name);
        assert!(seen.severity == "info" && seen.message.contains("`size_t`"), "{seen:?}");
    }

    #[test]
    fn harmful_differences_are_reported() {
        for (declaration, c) in [
            ("logical a(4)", "int f_(const bool *a) { return a[1]; }"),
            ("integer a", "void f_(long *a) { *a = 1; }"),
            ("integer(8) a", "void f_(int *a) { *a = 1; }"),
            ("integer a", "void f_(float *a) { *a = 1; }"),
            ("real a", "void f_(float _Complex *a) { *a = 1; }"),
            ("type t\ninteger i\nreal r\nend type\ntype(t) a(2)", "int f_(int *a) { return a[1]; }"),
            ("integer a", "void f_(void **a) { *a = 0; }"),
            ("complex(8) a(2)", "struct z { float r, i; };\nvoid f_(struct z *a) { a[1].r = 0; }"),
        ] {
            calling(declaration, c).check().only(RULE.name);
        }
    }

    #[test]
    fn harmless_differences_are_not() {
        for (declaration, c) in [
            ("integer a", "void f_(unsigned *a) { *a = 1; }"),
            ("logical a", "void f_(int *a) { *a = 1; }"),
            ("integer(8) a", "int f_(const int *a) { return *a; }"),
            ("integer(8) a", "void f_(double **a) { *a = 0; }"),
            ("complex(8) a(2)", "void f_(double *a) { a[1] = 0; }"),
            ("complex a", "struct z { float r, i; };\nvoid f_(struct z *a) { a->r = 0; }"),
            ("real a", "void f_(double *a) {}"),
            ("complex a", "static void g(const void *a) {}\nvoid f_(const void **a) { g(a); }"),
        ] {
            calling(declaration, c).check().assert_clean();
        }
    }

    #[test]
    fn without_an_interface_the_argument_is_corrected() {
        let project = calling("real a, b", "double g;\nvoid f_(double *a) { g = *a; }");
        assert!(project.fixed().file("main.f90").contains("real(8) a\nreal b"));
        assert!(project.edit("main.f90", "f(a)", "f(2.5)").fixed().file("main.f90").contains("f(2.5d0)"));
    }
}
