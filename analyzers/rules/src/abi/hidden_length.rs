//! The arguments that Fortran adds for strings and optional values are missing or too narrow.

use forelink_model::{Role, Rule};

use super::shared::report::{Case, Explanation, no_repair};

pub static RULE: Rule = Rule {
    name: "abi/hidden-length",
    summary: "C leaves out the hidden length of a character argument",
    explanation: "Without `bind(C)`, each character argument brings a `size_t` length after all the other arguments, \
        and each `optional, value` argument a flag. A Fortran routine with a `character*(*)` dummy reads \
        that length, so a C caller must pass it. For `character*1`, and for a C function that ignores the \
        lengths that Fortran passes, leaving them out works, and is an info.",
    toolchain_says: &[],
    wrong: r#"--- build.sh
#!/bin/sh
gcc -c main.c
gfortran greet.f90 main.o -o main
--- greet.f90
subroutine greet(name)
  character(*) :: name
  print *, name
end subroutine
--- main.c
void greet_(const char *name);
int main(void) { greet_("Ada"); }
"#,
    right: r#"--- main.c
#include <stddef.h>
void greet_(const char *name, size_t length);
int main(void) { greet_("Ada", 3); }
"#,
};

pub static EXPLANATION: Explanation = Explanation { rule: &RULE, message, repair: no_repair };

fn message(case: &Case) -> String {
    let (pair, foreign) = (case.pair, case.pair.foreign());
    let listed = foreign.signature().map_or(0, |signature| signature.parameters.len());
    let missing = pair.fortran().signature().and_then(|signature| signature.parameters.get(listed));
    let (title, subject) = (foreign.title(), pair.subject());

    match missing.map(|parameter| parameter.role) {
        None => format!(
            "{title} passes a hidden string length of {subject} as `int`, but Fortran reads a `size_t`"
        ),
        Some(Role::HiddenPresence) => {
            format!("{title} leaves out the hidden flag of an `optional, value` argument of {subject}")
        }
        Some(_) if pair.caller.is_fortran() => {
            format!("{title} does not take the hidden string length that Fortran passes to {subject}")
        }
        Some(_) => format!(
            "{title} does not pass the hidden string length that {subject} takes after its other arguments"
        ),
    }
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn a_length_matters_only_where_the_callee_reads_it() {
        let project = Project::new(RULE.wrong);
        assert_eq!(project.check().only(RULE.name).severity, "error");
        for (from, to) in [("character(*)", "character(3)"), ("print *, name", "")] {
            assert_eq!(
                project.clone().edit("greet.f90", from, to).check().assert_silent().find(RULE.name).severity,
                "info"
            );
        }
    }
}
