use forelink_model::{FlagFault, FlagFaultKind, Remedy, Request, Rule, StepId};

use crate::Context;
use crate::certainty::{Claim, Harm};

pub(super) static RULE: Rule = Rule {
    name: "build/rejected-flag",
    summary: "The compiler refuses a flag, its value, or its use with another",
    explanation: "Some flags stop the driver before it reads any source: a value that the flag does not take, or \
flags that exclude each other.\n\nWhere one spelling is plainly meant, the fix writes it.",
    toolchain_says: &[
        "nvcc fatal   : Value '…' is not defined for option '…'",
        "nvcc fatal   : '…': expected true or false",
    ],
    wrong: "--- Makefile
step.o: step.cu
\tnvcc -rdc=yes -c step.cu
--- step.cu
__global__ void step() {}
",
    right: "--- Makefile
step.o: step.cu
\tnvcc -rdc=true -c step.cu
",
};

pub(super) fn check(context: &Context, step: StepId, fault: &FlagFault) -> Option<Claim> {
    let FlagFaultKind::Rejected { corrected } = &fault.kind else { return None };
    let (command, word) = (&context.plan.step(step).command, fault.word);
    let (flag, program) = (command.text_of(word), command.text_of(0).rsplit('/').next()?);
    let reason = fault.toolchain_says.rsplit_once(": ").map_or(&*fault.toolchain_says, |(_, reason)| reason);
    let mut claim = Claim::new(
        &RULE,
        Harm::StopsBuild,
        flag,
        command.span_of(word),
        format!("{program} refuses `{flag}`: {reason}"),
    );
    claim.remedies.extend(corrected.clone().map(|text| match text.as_str() {
        "" => Remedy::risky(format!("Remove {flag}"), vec![Request::RemoveWords { step, words: vec![word] }]),
        _ => Remedy::risky(
            format!("Replace {flag} with {text}"),
            vec![Request::ReplaceWord { step, word, text }],
        ),
    }));
    Some(claim)
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn the_value_is_corrected_only_on_request() {
        let project = Project::new(RULE.wrong);
        assert_eq!(project.safely_fixed().file("Makefile"), project.file("Makefile"));
        assert_eq!(project.fixed().file("Makefile"), Project::new(RULE.right).file("Makefile"));
    }
}
