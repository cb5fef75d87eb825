use forelink_model::{FlagFault, FlagFaultKind, Remedy, Request, Rule, StepId};

use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};

pub(super) static RULE: Rule = Rule {
    name: "build/host-flag-to-nvcc",
    summary: "nvcc is given a flag that only the host compiler or the linker knows",
    explanation: "nvcc stops at flags such as `-fPIC`, `-fopenmp`, `-Wall`, `-pthread` and `-Wl,...`. They reach the \
host compiler through `-Xcompiler`, and the linker through `-Xlinker`. CMake passes \
`-forward-unknown-to-host-compiler`, so there they are accepted.\n\nThe fix forwards the flag.",
    toolchain_says: &["nvcc fatal   : Unknown option '…'"],
    wrong: "--- Makefile
step.o: step.cu
\tnvcc -fPIC -c step.cu
--- step.cu
__global__ void step() {}
",
    right: "--- Makefile
step.o: step.cu
\tnvcc -Xcompiler -fPIC -c step.cu
",
};

pub(super) fn check(context: &Context, step: StepId, fault: &FlagFault) -> Option<Claim> {
    let FlagFaultKind::HostFlag { forwarded } = &fault.kind else { return None };
    let (command, word) = (&context.plan.step(step).command, fault.word);
    let (flag, spelling) = (command.text_of(word), forwarded.join(" "));
    let mut claim = Claim::new(
        &RULE,
        Harm::StopsBuild,
        flag,
        command.span_of(word),
        format!("nvcc does not know `{flag}`; pass it on as `{spelling}`"),
    );
    if !command.span.contains(claim.span) {
        claim = claim.related(command.span, "nvcc gets it here");
    }

    let (last, before) = forwarded.split_last()?;
    let mut requests = vec![Request::InsertBefore { step, word, words: before.to_vec() }];
    requests.retain(|_| !before.is_empty());
    let title = format!("Pass {flag} on as {spelling}");
    let remedy = if last == flag {
        Remedy::safe(title, requests)
    } else {
        Remedy::risky(
            title,
            [requests, vec![Request::ReplaceWord { step, word, text: last.clone() }]].concat(),
        )
    };

    // Where gcc shares the variable that holds the flag, this is the one change that does not break it.
    let forward_all = Request::AddFlags { step, words: vec!["-forward-unknown-to-host-compiler".to_owned()] };
    Some(
        claim
            .rests_on(Evidence::Lacks(step, &["-forward-unknown", "--forward-unknown"]))
            .remedy(remedy)
            .remedy(Remedy::safe("Add -forward-unknown-to-host-compiler", vec![forward_all])),
    )
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn the_flag_is_forwarded() {
        let project = Project::new(RULE.wrong);
        assert_eq!(project.check().only(RULE.name).marked, "-fPIC");
        assert_eq!(project.safely_fixed().file("Makefile"), Project::new(RULE.right).file("Makefile"));
    }

    #[test]
    fn a_linker_flag_goes_to_the_linker() {
        let project = Project::new("--- build.sh\nnvcc a.cu -Wl,-rpath,/opt/lib\n--- a.cu\nint main() {}\n");
        assert!(project.fixed().file("build.sh").contains("-Xlinker"));
    }
}
