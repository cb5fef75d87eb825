use forelink_model::{Language, Remedy, Request, Rule, StepId};

use super::Wanted;
use super::not_linked::{flags, undefined, uses};
use crate::Context;
use crate::certainty::Claim;
use crate::wording::grouped;

pub(super) static RULE: Rule = Rule {
    name: "mpi/missing-bindings",
    summary: "The link has MPI's C library, and not its Fortran or C++ bindings",
    explanation: "MPI keeps each language's bindings in a library of its own, and each wrapper adds only its own \
language's and those of C. A Fortran object that `mpicc` or `mpicxx` links lacks `mpi_init_`.\n\nOpen MPI before \
version 5 declares its C++ bindings in `mpi.h`, so a C++ file needs `-lmpi_cxx` even if it calls only the C \
interface. Defining `OMPI_SKIP_MPICXX` leaves them out. A `.cu` file does not need them.\n\nThe fix adds the \
library, or its imported target in CMake.",
    toolchain_says: &[
        "undefined reference to `mpi_…_'",
        "undefined reference to `MPI::Comm::Comm()'",
        "undefined reference to `ompi_mpi_cxx_op_intercept'",
    ],
    wrong: "--- build.sh
mpif90.openmpi -c halo.f90
mpicc.openmpi main.c halo.o -o halo
--- halo.f90
subroutine halo() bind(c)
  use mpi
  integer :: ierr
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
end subroutine
--- main.c
void halo(void);
int main(void) { halo(); }
",
    right: "--- build.sh
mpif90.openmpi -c halo.f90
mpicc.openmpi main.c halo.o -o halo -lmpi_mpifh
",
};

pub(super) fn claims(context: &Context, link: StepId, wanted: Vec<Wanted>) -> Vec<Claim> {
    let groups = grouped(wanted, |it| it.bindings == Language::Fortran);
    groups.iter().filter_map(|(is_fortran, group)| claim(context, link, group, *is_fortran)).collect()
}

fn claim(context: &Context, link: StepId, wanted: &[Wanted], is_fortran: bool) -> Option<Claim> {
    let (first, is_unasked) = (wanted.first()?, !is_fortran && wanted.iter().all(|it| it.reference.implicit));
    let cause = match (is_fortran, is_unasked) {
        (true, _) => format!("{} from MPI's Fortran bindings", uses(context, wanted)),
        (_, false) => format!("{} from MPI's C++ bindings", uses(context, wanted)),
        _ => format!("Open MPI's `mpi.h` brings its C++ bindings into {}", context.title(first.user)),
    };
    let message = format!("{cause}, but {} is linked without {}", context.title(link), flags(wanted));
    let claim = undefined(context, &RULE, link, wanted, message)?;
    if !is_unasked {
        return Some(claim);
    }
    let skip = |(step, _)| Request::AddFlags { step, words: vec!["-DOMPI_SKIP_MPICXX".to_owned()] };
    let requests = grouped(wanted, |it| it.user).into_iter().map(skip).collect();
    Some(claim.remedy(Remedy::safe("Leave out the C++ bindings with -DOMPI_SKIP_MPICXX", requests)))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn each_implementation_has_its_own_fortran_library() {
        assert!(Project::new(RULE.wrong).check().only(RULE.name).message.contains("-lmpi_mpifh"));
        let mpich = "--- build.sh\nmpif90.mpich -c halo.f90\nmpicc.mpich main.c halo.o -o halo\n";
        assert!(Project::new(RULE.wrong).with(mpich).check().only(RULE.name).message.contains("fort"));
    }

    #[test]
    fn the_fortran_wrapper_needs_nothing_more() {
        Project::new(RULE.wrong)
            .edit("build.sh", "mpicc.openmpi main.c", "gcc -c main.c\nmpif90.openmpi main.o")
            .check()
            .assert_clean();
    }
}
