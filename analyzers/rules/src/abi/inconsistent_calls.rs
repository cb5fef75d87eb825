//! Calls of one external procedure disagree within a file.

use super::shared::report::MAX_RELATED;
use forelink_model::{Aspect, Name, Remedy, Request, Rule, SourceFault, Span, StepId};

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
    let Some(object) = context.objects.get(step) else { return };

    let mut mismatches = Vec::new();
    for fault in &object.faults {
        if let SourceFault::ArgumentMismatch { procedure, call, earlier, toolchain_says, premise } = fault {
            let (procedure, call, earlier, premise) = (*procedure, *call, *earlier, *premise);
            mismatches.push(Mismatch { procedure, call, earlier, toolchain_says, premise });
        }
    }

    // One flag cures them all, so there is one claim: about the first call that rests on no assumption.
    let Some(first) = mismatches.iter().min_by_key(|it| (it.premise.is_some(), it.call)) else { return };

    let names = quoted([first.procedure].into_iter().chain(mismatches.iter().map(|it| it.procedure)));
    let message = format!(
        "the arguments of {names} differ within {}, which gfortran 10 and later reject without {FLAG}",
        context.title(step)
    );
    let request = Request::AddFlags { step, words: vec![FLAG.to_owned()] };
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, first.procedure, first.call, message)
        .rests_on(Evidence::in_source(step, first.premise))
        .rests_on(Evidence::Flags(step, Aspect::Leniency))
        .related(first.earlier, "it is compared with this")
        .related(context.command_span(step), "compiled here")
        .toolchain_says(first.toolchain_says)
        .remedy(Remedy::safe(format!("Add {FLAG}"), vec![request]));

    for other in mismatches.iter().filter(|it| it.procedure != first.procedure).take(MAX_RELATED) {
        claim = claim.related(other.call, format!("this call of `{}` differs too", other.procedure));
    }
    claims.push(claim);
}

/// Two uses of one procedure that disagree.
struct Mismatch<'a> {
    procedure: Name,
    call: Span,
    earlier: Span,
    toolchain_says: &'a str,
    premise: Option<Name>,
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
