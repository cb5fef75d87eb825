use super::platform::{is_hip, rdc_flag, says_undefined};
use forelink_linker::is_device_builtin;
use forelink_model::{
    Aspect, Certainty, Compile, DeviceNeed, DeviceNeedKind, GpuCode, Language, Object, Rule, StepId, Vendor,
};

use super::definers::{Definer, Definers};
use super::uses::Route;
use super::{removed_call, repair, undefined};
use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};
use crate::wording::{grouped, quoted};
use forelink_model::names::mangled;

pub(super) static RULE: Rule = Rule {
    name: "device/rdc-required",
    summary: "Device code needs something from outside its file, and is compiled without relocatable device code",
    explanation: "By default nvcc compiles each file's device code as a whole program. It then cannot call a \
`__device__` function or method of another file or of a device library such as NVSHMEM, launch a kernel, or call the \
device runtime. Only code that a kernel reaches counts, unless `-G` is given; a launch counts anywhere.\n\n\
The caller and the definer both need `-rdc=true` (or `-dc`), and the objects then need a device link. nvcc runs one \
when it links, for the architecture on that command. Any other driver needs the output of `nvcc -dlink` and \
`-lcudadevrt`. In CMake, set `CUDA_SEPARABLE_COMPILATION` on the caller's and the definer's target. The fix does all \
of this.\n\nnvc, nvc++ and nvfortran make relocatable code unless they are given `-gpu=nordc`, under which an \
`acc routine` cannot be called across files.\n\nHIP and clang spell the flag `-fgpu-rdc`, and need it at the link too. \
`CUDA_SEPARABLE_COMPILATION` does nothing for HIP.",
    toolchain_says: &[
        "ptxas fatal   : Unresolved extern function '…'",
        "ptxas fatal   : Unresolved extern variable '…'",
        "Cannot take address of function '…'",
        "lld: error: undefined hidden symbol: …",
        "kernel launch from __device__ or __global__ functions requires separate compilation mode",
    ],
    wrong: "--- Makefile
NVCCFLAGS = -O2
hydro: main.o eos.o
\tnvcc $(NVCCFLAGS) $^ -o $@
%.o: %.cu
\tnvcc $(NVCCFLAGS) -c $< -o $@
--- eos.cu
__device__ double eos(double density) { return 0.4 * density; }
--- main.cu
__device__ double eos(double density);
__global__ void step(double *p) { p[0] = eos(p[0]); }
int main() { step<<<1, 1>>>(nullptr); }
",
    right: "--- Makefile
NVCCFLAGS = -O2 -rdc=true
hydro: main.o eos.o
\tnvcc $(NVCCFLAGS) $^ -o $@
%.o: %.cu
\tnvcc $(NVCCFLAGS) -c $< -o $@
",
};

/// What becomes of a use without relocatable device code, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Failure {
    Build,
    /// Only PTX is made, so ptxas runs, and fails, when the driver loads the program.
    Load,
    /// The call compiles to `return cudaErrorUnknown`.
    Stub,
}

struct Use<'a> {
    need: &'a DeviceNeed,
    failure: Failure,
    certainty: Certainty,
    definer: Option<Definer<'a>>,
    /// The device library that has it.
    library: Option<String>,
}

pub(super) fn check<'a>(
    context: &'a Context<'a>,
    step: StepId,
    compile: &Compile,
    object: &'a Object,
    claims: &mut Vec<Claim>,
) {
    let is_compiled_for_gpu = compile.config.language.is_for_gpu() || compile.config.vendor == Vendor::NvHpc;
    if compile.config.cuda.rdc || !is_compiled_for_gpu || object.device.needs.is_empty() {
        return;
    }

    let definers = Definers::new(context);
    let (mut uses, mut nowhere) = (Vec::new(), Vec::new());
    for need in &object.device.needs {
        let Some((failure, certainty)) = failure(compile, need) else { continue };
        let definer = definers.find(step, need.symbol);
        let library = library_with(context, step, need);
        let is_link_symbol = matches!(
            need.kind,
            DeviceNeedKind::Call | DeviceNeedKind::Address | DeviceNeedKind::UnsizedArray
        );
        if !is_link_symbol || definer.is_some() || library.is_some() {
            uses.push(Use { need, failure, certainty, definer, library });
        } else if certainty == Certainty::Certain && failure == Failure::Build {
            nowhere.push(need);
        }
    }

    uses.sort_by_key(|it| (it.certainty == Certainty::Maybe, it.need.premise.is_some(), it.failure));
    if !uses.is_empty() {
        claims.push(claim(context, &definers, step, compile, &uses));
    }
    if compile.config.vendor != Vendor::NvHpc {
        undefined::check_compile(context, &definers, step, &nowhere, claims);
    }
}

fn failure(compile: &Compile, need: &DeviceNeed) -> Option<(Failure, Certainty)> {
    use DeviceNeedKind::*;
    let flags = &compile.device;
    let runs_ptxas =
        flags.targets.is_empty() || flags.targets.iter().any(|target| target.code == GpuCode::Sass);

    if compile.config.language == Language::Hip {
        // lld links each file's device code at once, and nothing stands in for an `extern` variable.
        let is_symbol =
            matches!(need.kind, Call | Address | Variable | UnsizedArray) && !is_device_builtin(need.symbol);
        return need.live.filter(|_| is_symbol && !flags.device_only).map(|live| (Failure::Build, live));
    }

    match need.kind {
        // It depends on what else is linked, so it is judged there.
        Variable => None,
        RedeclaredVariable | InlineVariable => Some((Failure::Build, Certainty::Certain)),
        _ if flags.extensible_whole_program || removed_call::is_removed(compile, need) => None,
        Launch => Some((Failure::Build, Certainty::Certain)),
        StubbedRuntime => Some((Failure::Stub, need.live?)),
        Call | Address if is_device_builtin(need.symbol) => None,
        // PTX on its own is for OptiX or for linking at run time.
        _ if flags.stops_before_ptxas || flags.device_only && !runs_ptxas => None,
        _ => Some((if runs_ptxas { Failure::Build } else { Failure::Load }, need.live?)),
    }
}

fn library_with(context: &Context, step: StepId, need: &DeviceNeed) -> Option<String> {
    if let Some(provider) = context.toolchain.device_providers(need.symbol).first() {
        return Some(provider.title.to_owned());
    }
    let inputs = context.linker.links_of(step).into_iter().flat_map(|link| context.linker.inputs(link));
    let mut libraries = inputs.filter_map(|found| found.library());
    let library = libraries.find(|it| {
        it.kind != forelink_toolchain::LibraryKind::Shared
            && forelink_linker::may_define_on_device(it, need.symbol)
    })?;
    Some(library.path.file_name().to_owned())
}

fn claim(context: &Context, definers: &Definers, step: StepId, compile: &Compile, uses: &[Use]) -> Claim {
    let first = &uses[0];
    let route = Route::new(context, &[], first.need);
    let lacking = match compile.config.vendor {
        Vendor::NvHpc => "with -gpu=nordc".to_owned(),
        _ => format!("without {}", rdc_flag(context, step)),
    };
    let message = format!(
        "{}, but {} is compiled {lacking}{}",
        cause(context, &route, first),
        context.title(step),
        match first.failure {
            Failure::Build => "",
            Failure::Load => ", so its PTX fails to load",
            Failure::Stub => ", so the call only returns cudaErrorUnknown",
        }
    );

    let harm = match first.failure {
        Failure::Build => Harm::StopsBuild,
        Failure::Load => Harm::Misbehaves,
        // The program may test for the error, and do without the call.
        Failure::Stub => Harm::MayMisbehave,
    };
    let mut claim = Claim::new(&RULE, harm, first.need.symbol.name, first.need.span, message)
        .rests_on(Evidence::device_need(step, first.need, first.certainty))
        .rests_on(Evidence::Flags(step, Aspect::DeviceMode));
    if compile.config.vendor == Vendor::NvHpc {
        claim = claim.rests_on(Evidence::Unless(&Caveat::FROM_A_MANUAL));
    }

    claim = route.shown_in(claim).related(context.command_span(step), "compiled here");
    if let Some(definer) = first.definer.filter(|_| first.need.kind != DeviceNeedKind::Launch) {
        claim = claim.related(definer.definition.span, format!("`{}` is defined here", first.need.written));
    }
    let others =
        grouped(uses.iter().filter(|it| it.need.written != first.need.written), |it| it.need.written);
    if !others.is_empty() {
        claim = claim.note(format!("the same holds for {}", quoted(others.iter().map(|(name, _)| name))));
    }
    claim = match first.failure {
        Failure::Build if compile.config.vendor == Vendor::NvHpc => claim,
        Failure::Build => claim.toolchain_says(says(context, step, first.need)),
        Failure::Load => claim.toolchain_says("a PTX JIT compilation failed"),
        Failure::Stub => claim,
    };
    claim.remedies = repair::enable_rdc(context, definers, &[step]);
    claim
}

fn cause(context: &Context, route: &Route, first: &Use) -> String {
    let name = format!("`{}`", first.need.written);
    let sentence = route.sentence(&name);
    match (first.need.kind, first.definer, &first.library) {
        (DeviceNeedKind::Launch, ..) => format!("{sentence} on the GPU (dynamic parallelism)"),
        (DeviceNeedKind::Runtime | DeviceNeedKind::StubbedRuntime, ..) => {
            format!("{sentence} from the device runtime")
        }
        (DeviceNeedKind::RedeclaredVariable, ..) => {
            format!("the device variable {name} is declared `extern` and then defined")
        }
        (DeviceNeedKind::InlineVariable, ..) => {
            format!("{name} is an inline device variable with external linkage")
        }
        (_, Some(definer), _) => format!("{sentence}, which {} defines", context.title(definer.step)),
        (_, None, Some(library)) => format!("{sentence} from {library}"),
        (_, None, None) => sentence,
    }
}

/// What the compiler prints.
pub(super) fn says(context: &Context, step: StepId, need: &DeviceNeed) -> String {
    if is_hip(context, step) {
        return says_undefined(context, need.symbol, step);
    }
    let symbol = mangled(need.symbol);
    match need.kind {
        DeviceNeedKind::Launch => "kernel launch from __device__ or __global__ functions requires separate compilation mode".to_owned(),
        DeviceNeedKind::Address => format!("Cannot take address of function '{symbol}'"),
        DeviceNeedKind::UnsizedArray | DeviceNeedKind::Variable => format!("ptxas fatal   : Unresolved extern variable '{symbol}'"),
        DeviceNeedKind::RedeclaredVariable => format!("redefinition of '{}'", need.written),
        DeviceNeedKind::InlineVariable => {
            "An inline __device__/__constant__/__managed__ variable must have internal linkage when the program is compiled in whole program mode (-rdc=false)".to_owned()
        }
        DeviceNeedKind::Call | DeviceNeedKind::Runtime | DeviceNeedKind::StubbedRuntime => format!("ptxas fatal   : Unresolved extern function '{symbol}'"),
    }
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    fn with_flags(flags: &str) -> Project {
        Project::new(RULE.wrong).edit("Makefile", "-O2", flags)
    }

    #[test]
    fn the_finding_shows_the_way_from_the_kernel() {
        let relay = "__device__ double relay(double x) { return eos(x); }\n__global__ void step(double *p) { p[0] = relay(p[0]); }\n//";
        let seen = Project::new(RULE.wrong).edit("main.cu", "__global__", relay).check().only(RULE.name);
        assert_eq!((seen.marked.as_str(), seen.line), ("eos", 2));
        assert!(seen.notes.contains(&"the call path is step -> relay -> eos".to_owned()), "{seen:?}");
        assert_eq!(seen.toolchain_says, "ptxas fatal   : Unresolved extern function '_Z3eosd'");
    }

    #[test]
    fn dead_code_counts_only_under_device_debugging() {
        let unreached = |flags| {
            with_flags(flags).edit(
                "main.cu",
                "__global__ void step",
                "__global__ void step(double *) {}\n__device__ void unused",
            )
        };
        unreached("-O2").check().assert_clean();
        unreached("-G").check().only(RULE.name);
    }

    #[test]
    fn ptx_alone_fails_only_when_it_is_loaded() {
        assert_eq!(with_flags("-arch=compute_80 -code=compute_80").check().only(RULE.name).breaks, "run");
    }

    #[test]
    fn nvccs_link_gets_the_architecture_too() {
        let script = "--- Makefile\napp:\n\tnvcc -arch=sm_90 -c main.cu eos.cu\n\tnvcc main.o eos.o -o app\n";
        let fixed = Project::new(RULE.wrong).with(script).fixed();
        assert_eq!(fixed.file("Makefile").matches("-arch=sm_90").count(), 2, "{}", fixed.file("Makefile"));
    }

    #[test]
    fn a_host_link_gets_a_device_link_in_the_same_fix() {
        let project = Project::new(RULE.wrong).edit(
            "Makefile",
            "nvcc $(NVCCFLAGS) $^",
            "g++ $^ -L/usr/local/cuda/lib64 -lcudart",
        );
        let makefile = project.fixed().file("Makefile").to_owned();
        assert!(
            ["-rdc=true", "-dlink", "-lcudadevrt"].iter().all(|word| makefile.contains(word)),
            "{makefile}"
        );
    }

    #[test]
    fn a_flag_that_turns_it_off_is_replaced() {
        let project = with_flags("-rdc=false");
        assert!(project.check().only(RULE.name).fixes.iter().all(|(_, safe)| !safe));
        assert!(project.fixed().file("Makefile").starts_with("NVCCFLAGS = -rdc=true\n"));
    }

    #[test]
    fn an_acc_routine_of_another_file_needs_it_on_the_link_too() {
        let project = Project::new(
            "--- build.sh
nvc -acc -gpu=nordc -c eos.c main.c
nvc -acc -gpu=nordc eos.o main.o -o app
--- eos.c
#pragma acc routine seq
float eos(float x) { return x; }
--- main.c
#pragma acc routine seq
float eos(float x);
int main(void) {
    float a[9];
#pragma acc parallel loop
    for (int i = 0; i < 9; i++) a[i] = eos(i);
}
",
        );
        assert_eq!(project.check().only(RULE.name).severity, "warning");
        assert_eq!(project.fixed().file("build.sh").matches("-gpu=rdc").count(), 2);
    }

    #[test]
    fn the_definer_needs_it_as_well() {
        let project = Project::new(RULE.wrong)
            .with("--- Makefile\napp:\n\tnvcc -dc main.cu\n\tnvcc -c eos.cu\n\tnvcc main.o eos.o -o app\n");
        assert!(project.check().only(RULE.name).message.contains("eos.cu, which defines it"));
        project.fixed();
    }

    #[test]
    fn ptx_output_needs_none_for_any_architecture() {
        let only = |flag| {
            Project::new(RULE.wrong).with(&format!("--- Makefile\nall:\n\tnvcc -arch=sm_80 {flag} main.cu\n"))
        };
        only("-ptx").check().assert_silent();
        only("-cubin").check().only(RULE.name);
    }
}
