use forelink_model::{Name, Rule, StepId};
use forelink_toolchain::LibraryRole;
use rustc_hash::FxHashSet;

use super::runs::is_program;
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};

pub(super) static RULE: Rule = Rule {
    name: "load/two-runtimes",
    summary: "One process loads two MPIs or two OpenMP runtimes",
    explanation: "Each name is bound once in a process. So a library that was built with one MPI calls the program's, and \
hands it handles that it does not understand.\n\nTwo OpenMP runtimes each start their own threads, and those of Intel and \
LLVM stop the program when they meet. Build all parts with one MPI and one runtime.",
    toolchain_says: &["OMP: Error #15: Initializing …, but found … already initialized."],
    wrong: "--- build.sh
mpicc.mpich -shared -fPIC wait.c -o libwait.so
mpicc.openmpi main.c -L. -lwait -o flow
--- main.c
#include <mpi.h>
int wait_for_all(void);
int main(int argc, char **argv) { return MPI_Init(&argc, &argv) + wait_for_all(); }
--- wait.c
#include <mpi.h>
int wait_for_all(void) { return MPI_Barrier(MPI_COMM_WORLD); }
",
    right: "--- build.sh
mpicc.openmpi -shared -fPIC wait.c -o libwait.so
mpicc.openmpi main.c -L. -lwait -o flow
",
};

pub(super) fn check(context: &Context) -> Vec<Claim> {
    // Simulating links is costly, and most builds have one compiler and one MPI.
    let links = || context.plan.steps.iter().filter_map(|step| step.link());
    let families: FxHashSet<_> = links().filter_map(|link| link.driver.mpi.as_ref()?.family).collect();
    let vendors: FxHashSet<_> = links().map(|link| link.driver.vendor).collect();
    if families.len() < 2 && vendors.len() < 2 || !links().any(|link| link.shared) {
        return Vec::new();
    }

    let mut claims = Vec::new();
    for program in context.plan.ids().filter(|&step| is_program(context, step)) {
        for library in context.linker.host(program).iter().flat_map(|outcome| outcome.shared_libraries()) {
            claims.extend(two_mpis(context, program, library));
            claims.extend(two_openmps(context, program, library));
        }
    }
    claims
}

/// The OpenMP runtime that a link records as needed.
fn openmp_of(context: &Context, link: StepId) -> Option<Name> {
    let mut libraries = context.linker.host(link)?.needed().filter_map(|(found, _)| found.library().cloned());
    libraries.find(|library| library.role() == Some(LibraryRole::OpenMp)).map(|library| library.name)
}

fn claim(
    context: &Context,
    harm: Harm,
    (program, ours): (StepId, Name),
    (library, theirs): (StepId, Name),
) -> Claim {
    let message = format!(
        "{} is built with {ours} and its library {} with {theirs}, so it loads both",
        context.title(program),
        context.title(library)
    );
    Claim::new(&RULE, harm, theirs, context.plan.step(library).command.span_of(0), message)
        .in_step(program)
        .rests_on(Evidence::Step(library))
        .related(context.plan.step(program).command.span_of(0), format!("{ours} is chosen here"))
}

fn two_mpis(context: &Context, program: StepId, library: StepId) -> Option<Claim> {
    let ((ours, our_evidence), (theirs, their_evidence)) =
        (crate::mpi::linked_by(context, program)?, crate::mpi::linked_by(context, library)?);
    let calls_mpi = |link| {
        let mut objects = context.linker.host(link).into_iter().flat_map(|outcome| outcome.objects());
        objects.any(|step| crate::mpi::calls_mpi(context, step))
    };
    if ours.family == theirs.family || !calls_mpi(program) || !calls_mpi(library) {
        return None;
    }

    let mut claim = claim(context, Harm::Misbehaves, (program, ours.title), (library, theirs.title));
    claim.evidence.extend(our_evidence.into_iter().chain(their_evidence));
    Some(claim)
}

/// The runtimes of Intel and LLVM also answer for GCC's, where they are loaded first.
fn two_openmps(context: &Context, program: StepId, library: StepId) -> Option<Claim> {
    let (ours, theirs) = (openmp_of(context, program)?, openmp_of(context, library)?);
    let file = |name: Name| Name::from(&format!("lib{name}"));
    (ours != theirs && theirs != "gomp")
        .then(|| claim(context, Harm::MayMisbehave, (program, file(ours)), (library, file(theirs))))
}
