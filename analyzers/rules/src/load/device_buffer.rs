use forelink_model::{Object, Rule, StepId};

use super::call_text::{Call, calls};
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};

pub(super) static RULE: Rule = Rule {
    name: "load/device-buffer",
    summary: "Device memory is passed to an MPI that is not CUDA-aware",
    explanation: "An MPI that was built without CUDA support reads every buffer as host memory, and crashes on a device \
pointer. Copy through host memory, or use an MPI that is CUDA-aware.\n\nThis is checked for Open MPI, whose headers say how \
it was built, where the build names their folder or `--here` is given. It follows a pointer within the function that allocates it.",
    toolchain_says: &[],
    wrong: "--- build.sh
nvcc -ccbin mpicxx -Iinclude -c share.cu
--- include/mpiext/mpiext_cuda_c.h
#define MPIX_CUDA_AWARE_SUPPORT 0
--- share.cu
#include <mpi.h>
int main(int argc, char **argv) {
    float *grid;
    MPI_Init(&argc, &argv);
    cudaMalloc(&grid, 400);
    return MPI_Bcast(grid, 100, MPI_FLOAT, 0, MPI_COMM_WORLD);
}
",
    right: "--- share.cu
#include <mpi.h>
int main(int argc, char **argv) {
    float *grid;
    MPI_Init(&argc, &argv);
    cudaMallocHost(&grid, 400);
    return MPI_Bcast(grid, 100, MPI_FLOAT, 0, MPI_COMM_WORLD);
}
",
};

pub(super) fn check(context: &Context) -> Vec<Claim> {
    context.objects.iter().filter_map(|(step, object)| check_object(context, step, object)).collect()
}

/// `grid` of `(void **)&grid` and of `grid + 10`.
fn variable(argument: &str) -> &str {
    let uncast =
        argument.strip_prefix('(').and_then(|rest| rest.split_once(')')).map_or(argument, |(_, rest)| rest);
    uncast.trim_start_matches([' ', '&']).split([' ', '+', '[']).next().unwrap_or_default()
}

fn check_object(context: &Context, step: StepId, object: &Object) -> Option<Claim> {
    let sure = || object.references.iter().filter(|it| it.premise.is_none());
    let allocator = sure().find(|it| it.written == "cudaMalloc")?;
    let config = &context.plan.step(step).compile()?.config;
    if sure().all(|it| !it.written.starts_with("MPI_"))
        || context.toolchain.is_cuda_aware(config, context.files)?
    {
        return None;
    }
    let allocations = calls(context, allocator);

    for reference in sure().filter(|it| it.written.starts_with("MPI_")) {
        for call in calls(context, reference) {
            let Some(allocation) = allocations.iter().find(|allocation| reaches(context, allocation, &call))
            else {
                continue;
            };
            let name = variable(&allocation.arguments[0]);
            let message = format!(
                "`{name}` is device memory and goes to {}, but this MPI is not CUDA-aware",
                reference.written
            );
            let claim = Claim::new(&RULE, Harm::MayMisbehave, name, call.span, message).in_step(step);
            return Some(
                claim
                    .rests_on(Evidence::reference(step, reference))
                    .related(allocation.span, "allocated here"),
            );
        }
    }
    None
}

/// Whether the call takes the pointer later in the same function, with no sign that it is set again or guarded.
fn reaches(context: &Context, allocation: &Call, call: &Call) -> bool {
    let name = variable(&allocation.arguments[0]);
    let Ok(text) = context.files.read(call.span.file) else { return false };
    let between = text.as_str().get(allocation.span.end as usize..call.span.start as usize);

    allocation.span.file == call.span.file
        && !name.is_empty()
        && call.arguments.iter().any(|it| variable(it) == name && *it != format!("&{name}"))
        && between.is_some_and(|it| {
            !it.contains("\n}") && !it.contains(&format!("{name} =")) && !it.contains("else")
        })
        && !text.as_str().contains("MPIX_")
}
