//! Calls of one external procedure disagree within a file.

use forelink_model::{Aspect, Remedy, Request, Rule, SourceFault, StepId};

use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};
use crate::wording::quoted;

pub static RULE: Rule = Rule {
    name: "abi/inconsistent-calls",
    summary: "Calls of one external differ within a file, which gfortran 10 and later reject",
    explanation: "gfortran compares the calls of a procedure that has no interface with each other, and with its \
        definition if the file holds that. Code that includes `mpif.h` meets this whenever it passes \
        buffers of two types. `-fallow-argument-mismatch` makes the errors warnings. The lasting repair is \
        an interface, as `use mpi` gives.",
    toolchain_says: &[
        "Error: Type mismatch between actual argument at (1) and actual argument at (2) (…/…).",
        "Error: Rank mismatch between actual argument at (1) and actual argument at (2) (…)",
        "Error: Type mismatch in argument ‘…’ at (1); passed … to …",
        "Error: Rank mismatch in argument ‘…’ at (1) (…)",
    ],
    wrong: "--- build.sh
#!/bin/sh
gcc -c lib.c
gfortran main.f90 lib.o -o main
--- lib.c
void send_(void *buffer) {}
--- main.f90
program main
  real :: r
  integer :: i
  call send(r)
  call send(i)
end program
",
    right: "--- build.sh
#!/bin/sh
gcc -c lib.c
gfortran -fallow-argument-mismatch main.f90 lib.o -o main
",
};

const FLAG: &str = "-fallow-argument-mismatch";

pub fn check(context: &Context, step: StepId, claims: &mut Vec<Claim>) {
    let faults = context.objects.get(step).into_iter().flat_map(|object| &object.faults);
    let mismatches: Vec<_> = faults
        .filter_map(|fault| match fault {
            SourceFault::ArgumentMismatch { procedure, call, earlier, toolchain_says } => {
                Some((*procedure, *call, *earlier, toolchain_says))
            }
            _ => None,
        })
        .collect();
    let Some(&(procedure, call, earlier, toolchain_says)) =
        mismatches.iter().min_by_key(|(_, call, ..)| *call)
    else {
        return;
    };
    let names = quoted([procedure].into_iter().chain(mismatches.iter().map(|(procedure, ..)| *procedure)));
    let message = format!(
        "the arguments of {names} differ within {}, which gfortran 10 and later reject without {FLAG}",
        context.title(step)
    );
    let request = Request::AddFlags { step, words: vec![FLAG.to_owned()] };
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, procedure, call, message)
        .related(earlier, "it is compared with this")
        .related(context.command_span(step), "compiled here")
        .toolchain_says(toolchain_says)
        .remedy(Remedy::safe(format!("Add {FLAG}"), vec![request]));
    for (other, call, ..) in
        mismatches.iter().filter(|(other, ..)| *other != procedure).take(super::shared::report::MAX_RELATED)
    {
        claim = claim.related(*call, format!("this call of `{other}` differs too"));
    }
    claims.push(claim.rests_on(Evidence::Flags(step, Aspect::Leniency)));
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn the_flag_is_a_safe_fix() {
        let project = Project::new(RULE.wrong);
        assert!(project.check().only(RULE.name).toolchain_says.contains("(INTEGER(4)/REAL(4))"));
        project.safely_fixed().check().assert_clean();
    }
}
