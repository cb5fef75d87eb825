use forelink_model::{IntegerHandle, Object, Rule, StepId};

use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};

pub(super) static RULE: Rule = Rule {
    name: "compile/integer-handle",
    summary: "An integer is given to `mpi_f08` in place of a handle",
    explanation: "Under `use mpi` and `mpif.h`, communicators, datatypes and requests are integers. Under \
`use mpi_f08` each has a type of its own, and no procedure takes an integer for it. Declare the variable as \
`type(MPI_Comm)` or its kin. Its `MPI_VAL` is the integer, for code that still needs one.",
    toolchain_says: &["Error: There is no specific subroutine for the generic '…' at (1)"],
    wrong: "--- build.sh
mpif90 wait.f90 -o wait
--- wait.f90
use mpi_f08
integer :: comm
call MPI_Barrier(comm)
end
",
    right: "--- wait.f90
use mpi_f08
type(MPI_Comm) :: comm
call MPI_Barrier(comm)
end
",
};

pub(super) fn check(context: &Context, step: StepId, object: &Object, claims: &mut Vec<Claim>) {
    for &IntegerHandle { argument, procedure, handle } in &object.demands.integer_handles {
        let message = format!(
            "`{}` is an integer, but `{procedure}` of mpi_f08 takes a `type({handle})`",
            argument.name
        );
        let says = format!(
            "Error: There is no specific subroutine for the generic '{}' at (1)",
            procedure.to_lowercase()
        );
        let claim = Claim::new(&RULE, Harm::StopsBuild, procedure, argument.span, message)
            .rests_on(Evidence::in_source(step, argument.premise))
            .related(context.command_span(step), "compiled here")
            .toolchain_says(says);
        claims.push(claim);
    }
}
