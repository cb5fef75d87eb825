use forelink_linker::{HostOutcome, Need, Undefined};
use forelink_model::{DeviceNeedKind, Remedy, Request, Rule, StepId};

use super::definers::input_with;
use super::repair;
use super::uses::{Route, need_of};
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm, Sought};

pub(super) static RULE: Rule = Rule {
    name: "device/missing-device-runtime",
    summary: "A device link takes code from the device runtime, and the host link lacks `-lcudadevrt`",
    explanation: "Kernels that launch kernels or call the CUDA runtime use the device runtime. nvlink finds it by \
itself, and its output then refers to that library's host side. nvcc adds `-lcudadevrt` when it links; any other \
driver has to be given it, after the output of the device link. nvlink also draws it in when a function that no kernel \
reaches calls one that nothing defines.",
    toolchain_says: &["undefined reference to `__fatbinwrap_…cuda_device_runtime…'"],
    wrong: "--- build.sh
nvcc -dc tree.cu
nvcc -dlink tree.o -o dlink.o
g++ tree.o dlink.o -o tree -L/usr/local/cuda/lib64 -lcudart
--- tree.cu
__global__ void leaf() {}
__global__ void root() { leaf<<<1, 1>>>(); }
int main() { root<<<1, 1>>>(); }
",
    right: "--- build.sh
nvcc -dc tree.cu
nvcc -dlink tree.o -o dlink.o
g++ tree.o dlink.o -o tree -L/usr/local/cuda/lib64 -lcudadevrt -lcudart
",
};

pub(super) fn check(context: &Context, step: StepId, outcome: &HostOutcome, claims: &mut Vec<Claim>) {
    for undefined in &outcome.undefined {
        if let Need::DeviceRuntime(device_link) = undefined.need {
            let link = undefined.left_by.unwrap_or(step);
            claims.extend(claim(context, link, device_link, undefined));
        }
    }
}

fn claim(context: &Context, link: StepId, device_link: StepId, undefined: &Undefined) -> Option<Claim> {
    let earlier = repair::device_runtime_input(context, link);
    let is_named = |input| context.input_title(link, input).contains("cudadevrt");
    let may_have_it = (0..context.linker.inputs(link).len()).any(is_named);
    // The HPC compilers add it as nvcc does.
    if earlier.is_none() && (may_have_it || device_link == link) {
        return None;
    }

    let (_, user) = context.linker.device(device_link)?.runtime?;
    let need = need_of(context, user)?;
    let runtime = context.toolchain.provider_named("cudadevrt")?;
    let route = Route::new(context, &[], need);
    let output = context.title(link);
    let (rest, remedy) = match earlier {
        Some(input) => {
            let after = context.input_word(link, input_with(context, link, device_link)?)?;
            let request = Request::MoveAfter { step: link, word: context.input_word(link, input)?, after };
            let made = context.title(device_link);
            (
                format!("-lcudadevrt stands before {made}"),
                Remedy::safe(format!("Move -lcudadevrt after {made}"), vec![request]),
            )
        }
        None => {
            let request = repair::add_library(context, link, &runtime);
            (
                format!("{output} is linked without -lcudadevrt"),
                Remedy::safe(format!("Link {output} with -lcudadevrt"), vec![request]),
            )
        }
    };
    let message = match need.kind {
        DeviceNeedKind::Call => format!(
            "unused device code calls `{}`, which is not in the device link, so nvlink draws in the device runtime, but {rest}",
            need.written
        ),
        _ => format!(
            "{} on the GPU, which needs the device runtime, but {rest}",
            route.sentence(&format!("`{}`", need.written))
        ),
    };
    let claim = Claim::new(&RULE, Harm::StopsBuild, "-lcudadevrt", need.span, message)
        .rests_on(Evidence::device_need(user.step, need, undefined.certainty))
        .rests_on(Evidence::Step(device_link))
        .rests_on(Evidence::Absent { link, symbol: undefined.symbol, sought: Sought::Library(runtime) })
        .toolchain_says("undefined reference to `__fatbinwrap_…_cuda_device_runtime_cu_…'")
        .related(context.command_span(link), format!("{output} is linked here"))
        .remedy(remedy);
    Some(route.shown_in(claim))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn an_unresolved_call_in_dead_code_draws_it_in_too() {
        let project = Project::new(super::RULE.wrong).edit("tree.cu", "leaf<<<1, 1>>>();", "");
        project.check().assert_clean();
        let dead = "__device__ int gone();\n__device__ int unused() { return gone(); }\nint main";
        assert!(project.edit("tree.cu", "int main", dead).fixed().file("build.sh").contains("-lcudadevrt"));
    }
}
