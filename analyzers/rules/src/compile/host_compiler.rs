use forelink_model::{Compile, Rule, StepId, Vendor};
use forelink_toolchain::{Place, versions};

use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};

pub(super) static RULE: Rule = Rule {
    name: "compile/host-compiler",
    summary: "nvcc's host compiler is newer than its toolkit takes",
    explanation: "Each CUDA toolkit refuses the releases of GCC and Clang that came after it. Name an older one with \
`-ccbin` or `CMAKE_CUDA_HOST_COMPILER`, or use a newer toolkit. `-allow-unsupported-compiler` turns the check off, and \
often only moves the error into a header.",
    toolchain_says: &["#error -- unsupported GNU version! gcc versions later than … are not supported!"],
    wrong: "--- forelink.toml
[toolchain]
cuda-version = \"11.8\"
--- build.sh
nvcc -ccbin g++-12 -c spark.cu
--- spark.cu
__global__ void spark() {}
",
    right: "--- build.sh
nvcc -ccbin g++-11 -c spark.cu
",
};

const OVERRIDES: &[&str] = &["-allow-unsupported-compiler", "--allow-unsupported-compiler"];

pub(super) fn check(context: &Context, step: StepId, compile: &Compile) -> Option<Claim> {
    let (command, config) = (&context.plan.step(step).command, &compile.config);
    let (cuda, host) =
        (compile.driver.cuda.filter(|_| compile.driver.vendor == Vendor::Nvcc)?, config.compiler_version?);
    let (vendor, title) = match config.family.as_str() {
        "" | "gcc" => (Vendor::Gnu, "GCC"),
        "llvm" => (Vendor::Llvm, "Clang"),
        _ => return None,
    };
    let newest = versions::newest_host_compiler(cuda, vendor).filter(|&newest| host.major > newest)?;

    // A toolkit that is known only by its path or module stands beside another machine's GCC.
    let place = Place { folder: command.folder, environment: &command.environment, reader: context.files };
    let is_elsewhere = context.toolchain.lacks_program(command.words.first()?, place)
        || !command.environment.modules.is_empty();
    let is_overridden = command.position(|word| OVERRIDES.contains(&word)).is_some();
    if is_overridden || is_elsewhere && !context.toolchain.is_told_cuda() {
        return None;
    }

    let message = format!(
        "CUDA {cuda} takes {title} {newest} at most as its host compiler, and gets {title} {}",
        host.major
    );
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, title, command.span_of(0), message)
        .rests_on(Evidence::Lacks(step, OVERRIDES))
        .rests_on(Evidence::Lacks(step, &["-ccbin", "--compiler-bindir"]))
        .toolchain_says(format!(
            "#error -- unsupported GNU version! gcc versions later than {newest} are not supported!"
        ))
        .note(format!("name {title} {newest} with -ccbin, or use a newer toolkit"));
    claim.evidence.extend(super::as_installed(context, step));
    Some(claim)
}
