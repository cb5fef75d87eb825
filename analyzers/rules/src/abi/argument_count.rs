//! A call and its callee disagree on how many arguments there are.

use forelink_model::Rule;

use super::shared::compare::leading;
use super::shared::report::{Case, Explanation, no_repair};
use super::shared::side::Side;

pub static RULE: Rule = Rule {
    name: "abi/argument-count",
    summary: "A call passes more or fewer arguments than the other language takes",
    explanation: "The linker matches names only, so the callee reads whatever its missing arguments' registers \
        happen to hold. Pass each argument, or change the callee. A surplus at the end of the list is \
        never read, and is an info unless the types show that it may stand in the middle.",
    toolchain_says: &[],
    wrong: "--- build.sh
#!/bin/sh
gcc -c lib.c
gfortran main.f90 lib.o -o main
--- lib.c
void shift_(double *x, double *by) { *x += *by; }
--- main.f90
program main
  real(8) :: x = 1
  call shift(x)
end program
",
    right: "--- main.f90
program main
  real(8) :: x = 1
  call shift(x, 2d0)
end program
",
};

pub static EXPLANATION: Explanation = Explanation { rule: &RULE, message, repair: no_repair };

fn message(case: &Case) -> String {
    let (caller, callee) = (&case.pair.caller, &case.pair.callee);
    let count = |side: &Side| {
        let (explicit, all) =
            side.signature().map_or((0, 0), |signature| (leading(signature), signature.parameters.len()));
        let hidden = if all > explicit { format!(" and {} hidden", all - explicit) } else { String::new() };
        format!("{explicit} argument{}{hidden}", if explicit == 1 { "" } else { "s" })
    };

    format!(
        "{} passes {} to {}, but {} takes {}",
        caller.title(),
        count(caller),
        case.pair.subject(),
        callee.title(),
        count(callee)
    )
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn the_table_marks_the_missing_argument() {
        let seen = Project::new(RULE.wrong).check().only(RULE.name);
        assert_eq!(seen.message, "Fortran passes 1 argument to `shift`, but C takes 2 arguments");
        assert!(seen.notes[0].contains("> 2  -") && seen.notes[0].contains("double *by"), "{seen:?}");
    }

    #[test]
    fn a_stub_without_parameters_is_harmless() {
        let checked = Project::new(RULE.wrong).with("--- lib.c\nvoid shift_() {}\n").check();
        assert_eq!(checked.assert_silent().find(RULE.name).severity, "info");
    }

    #[test]
    fn a_hidden_length_does_not_stand_in_for_a_pointer() {
        let project = Project::new(RULE.wrong).edit("main.f90", "shift(x)", "shift('a')");
        project.edit("lib.c", "double *x", "char *x").check().only(RULE.name);
    }
}
