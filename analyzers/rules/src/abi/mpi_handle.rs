//! A Fortran MPI handle reaches C as if it were a C handle.

use forelink_model::Rule;

use super::shared::report::{Case, Explanation, no_repair};

pub static RULE: Rule = Rule {
    name: "abi/mpi-handle",
    summary: "C takes a Fortran MPI handle as `MPI_Comm` or its kin",
    explanation: "A Fortran handle is an integer. In C, `MPI_Comm` is an `int` in MPICH but a pointer in Open MPI, \
        where the first use of it crashes. Take an `MPI_Fint`, and convert it with `MPI_Comm_f2c` or the \
        function for that kind of handle. Under MPICH this is an info.",
    toolchain_says: &[],
    wrong: "--- build.sh
#!/bin/sh
mpicc.openmpi -c lib.c
mpif90.openmpi main.f90 lib.o -o main
--- lib.c
#include <mpi.h>
void halo(MPI_Comm comm) { MPI_Barrier(comm); }
--- main.f90
program main
  use iso_c_binding
  use mpi
  interface
    subroutine halo(comm) bind(C)
      import
      integer(c_int), value :: comm
    end subroutine
  end interface
  call halo(MPI_COMM_WORLD)
end program
",
    right: "--- lib.c
#include <mpi.h>
void halo(MPI_Fint comm) { MPI_Barrier(MPI_Comm_f2c(comm)); }
",
};

pub static EXPLANATION: Explanation = Explanation { rule: &RULE, message, repair: no_repair };

fn message(case: &Case) -> String {
    let (pair, foreign) = (case.pair, case.pair.foreign());
    let spelling = case.ty(foreign).to_string();
    let handle = spelling.trim_end_matches([' ', '*']);
    let family = if handle == "MPI_Datatype" { "MPI_Type" } else { handle };
    let is_result = case.mismatch.place == super::shared::compare::Place::Result;
    let place = if is_result { format!("the result of {}", pair.subject()) } else { case.argument() };
    let conversion = if pair.caller.is_fortran() != is_result { "f2c" } else { "c2f" };
    format!(
        "{place} is a Fortran MPI handle, which {} has as `{spelling}` without `{family}_{conversion}`",
        foreign.title()
    )
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn it_is_an_error_under_open_mpi_and_harmless_under_mpich() {
        let project = Project::new(RULE.wrong);
        let seen = project.check().only(RULE.name);
        assert!(seen.severity == "error" && seen.message.contains("MPI_Comm_f2c"), "{seen:?}");
        let mpich = project.edit("build.sh", "openmpi", "mpich").edit("build.sh", "openmpi", "mpich");
        assert_eq!(mpich.check().assert_silent().find(RULE.name).severity, "info");
    }
}
