//! One side passes a value where the other has its address, or the reverse.

use forelink_model::{Rule, Type};

use super::shared::fortran_edit::Repair;
use super::shared::report::{Case, Explanation};
use super::shared::side::text_at;

pub static RULE: Rule = Rule {
    name: "abi/value-or-address",
    summary: "An argument goes by value on one side and by address on the other",
    explanation: "Fortran passes the address of every argument that lacks `value`, and C passes values. So \
        `integer(c_int) :: n` is an `int *`, `type(c_ptr), value` is any `T *`, and `type(c_ptr)` without \
        `value` is a `T **`. Add or remove `value`. A call without an interface always passes addresses, \
        so there the C function must take pointers, or the call must say `%VAL`.",
    toolchain_says: &[],
    wrong: "--- build.sh
#!/bin/sh
gcc -c lib.c
gfortran main.f90 lib.o -o main
--- lib.c
void fill(double *x, int n) { while (n--) x[n] = 1; }
--- main.f90
program main
  use iso_c_binding
  interface
    subroutine fill(x, n) bind(C)
      import
      real(c_double) :: x(*)
      integer(c_int), intent(in) :: n
    end subroutine
  end interface
  real(c_double) :: x(4)
  call fill(x, 4)
end program
",
    right: "--- main.f90
program main
  use iso_c_binding
  interface
    subroutine fill(x, n) bind(C)
      import
      real(c_double) :: x(*)
      integer(c_int), intent(in), value :: n
    end subroutine
  end interface
  real(c_double) :: x(4)
  call fill(x, 4)
end program
",
};

pub static EXPLANATION: Explanation = Explanation { rule: &RULE, message, repair };

/// Whether Fortran's argument has `value`, which for `c_ptr` and `c_funptr` is still a pointer.
fn is_by_value(fortran: &Type) -> bool {
    !matches!(fortran, Type::Pointer(target) if !matches!(**target, Type::Void | Type::Function(_)))
}

fn message(case: &Case) -> String {
    let (fortran, foreign) = (case.pair.fortran(), case.pair.foreign());
    let way = if is_by_value(case.ty(fortran)) { "by value" } else { "by reference" };
    let text = foreign.parameter_text(case.index(), case.files).unwrap_or_default();
    let (ours, theirs) =
        if case.pair.caller.is_fortran() { ("passes", "takes") } else { ("takes", "passes") };
    format!("Fortran {ours} {} {way}, but {} {theirs} `{text}`", case.argument(), foreign.title())
}

fn repair(case: &Case, repair: &mut Repair) -> Option<String> {
    let fortran = case.pair.fortran();
    if fortran.is_bare_call() {
        return pass_by_value(case, repair);
    }

    let site = fortran.parameter_site(case.index())?;
    if is_by_value(case.ty(fortran)) {
        if repair.leave_value_statement(fortran, site.name).is_none() {
            repair.dummy(fortran, case.index())?.remove("value");
        }
        return Some(format!("Remove `value` from `{}`", site.name));
    }

    let is_array = matches!(case.ty(fortran), Type::Pointer(target) if matches!(**target, Type::Array(..)));
    if is_array {
        return None;
    }

    // A dummy of implicit type has no declaration to take the attribute, and an interface body ends with those.
    if fortran.sites?.header.is_some_and(|header| header.contains(site.span)) {
        let end = *repair.body_of(fortran).filter(|_| case.pair.caller.is_fortran())?.last()?;
        repair.add_statement(fortran, end, &format!("value :: {}", site.name))?;
        return Some(format!("Add `value :: {}`", site.name));
    }

    let dummy = repair.dummy(fortran, case.index())?;
    // On a `c_ptr`, the intent was meant for what it points to.
    if *case.ty(fortran) == Type::Void.pointer().pointer() {
        dummy.remove("intent(inout");
    }

    let forbids_value = ["intent(out", "intent(inout", "pointer", "allocatable", "optional"]
        .iter()
        .any(|start| dummy.has(start));
    (!forbids_value).then(|| dummy.add("value"))?;
    Some(format!("Add `value` to `{}`", dummy.name()))
}

/// The sites are those of one call, so further calls rule the fix out.
fn pass_by_value(case: &Case, repair: &mut Repair) -> Option<String> {
    let (caller, callee) = (&case.pair.caller, &case.pair.callee);
    let fits = *case.ty(caller) == case.ty(callee).clone().pointer() && caller.other_uses.is_empty();
    let span = caller.parameter_site(case.index()).filter(|_| fits)?.span;
    let passed = format!("%VAL({})", text_at(case.files, span));
    repair.replace(caller, span, &passed)?;
    Some(format!("Pass {passed}"))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn value_is_added_to_one_name_of_a_statement() {
        let project = Project::new(RULE.wrong).edit("main.f90", ":: n", ":: n, m").edit(
            "main.f90",
            "(x, n)",
            "(x, n, m)",
        );
        let project =
            project.edit("main.f90", "(x, 4)", "(x, 4, 1)").edit("lib.c", "int n", "int n, const int *m");
        assert_eq!(
            project.check().only(RULE.name).message,
            "Fortran passes argument 2 (`n`) of `fill` by reference, but C takes `int n`"
        );
        let expected =
            "      integer(c_int), intent(in), value :: n\n      integer(c_int), intent(in) :: m\n";
        assert!(project.fixed().file("main.f90").contains(expected));
    }

    #[test]
    fn value_is_removed() {
        let project = Project::new(RULE.wrong)
            .with(RULE.right)
            .with("--- lib.c\nvoid fill(double *x, int *n) { x[*n] = 1; }\n");
        assert!(!project.fixed().file("main.f90").contains("value"));
    }

    #[test]
    fn an_interface_that_nothing_calls_is_a_warning() {
        let project = Project::new(RULE.wrong).edit("main.f90", "call fill(x, 4)", "");
        assert_eq!(project.check().only(RULE.name).severity, "warning");
    }

    #[test]
    fn only_the_call_tells_an_unset_pointer_from_an_address() {
        let project = Project::new(RULE.wrong).with(
            "--- lib.c
void make(void **out) { *out = 0; }
--- main.f90
use iso_c_binding
interface
  subroutine make(out) bind(C)
    import
    type(c_ptr), value :: out
  end subroutine
end interface
type(c_ptr), target :: p
call make(p)
end
",
        );
        project.check().only(RULE.name);
        project.edit("main.f90", "make(p)", "make(c_loc(p))").check().assert_clean();
    }

    #[test]
    fn a_call_without_an_interface_passes_the_value() {
        let project = Project::new(RULE.wrong)
            .edit("lib.c", "fill", "fill_")
            .with("--- main.f90\nreal(8) x(4)\ncall fill(x, 4)\nend\n");
        assert!(project.fixed().file("main.f90").contains("fill(x, %VAL(4))"));
    }

    #[test]
    fn a_pointer_gives_up_the_intent_of_its_target() {
        let project = Project::new(RULE.wrong)
            .with(RULE.right)
            .edit("main.f90", "real(c_double) :: x(*)", "type(c_ptr), intent(inout) :: x")
            .edit("main.f90", "real(c_double) :: x(4)", "type(c_ptr) :: x");
        assert!(project.fixed().file("main.f90").contains("type(c_ptr), value :: x"));
    }
}
