use forelink_model::{FlagFault, FlagFaultKind, Gap, GapKind, Remedy, Request, Rule, Span, StepId, Word};

use super::device_flags;
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};

pub(super) static RULE: Rule = Rule {
    name: "device/unsupported-architecture",
    summary: "nvcc is asked for a GPU architecture that its toolkit has dropped, does not know yet, or cannot read",
    explanation: "Each toolkit supports a range of architectures. CUDA 11 dropped `sm_30`, CUDA 12 dropped `sm_35` \
and `sm_37`, and CUDA 13 dropped all before `sm_75`. One that is newer than the toolkit fails in the same way. The \
fix drops the architecture from its list or, where it is the only one, puts the nearest in its place; choose that of \
your own GPU if you know it.\n\nThe forms are `-arch=sm_80` and `-gencode arch=compute_80,code=sm_80`. `arch=` takes \
a `compute_` name, and `code=` must not be older. HIP's form is `--offload-arch=gfx90a`.",
    toolchain_says: &[
        "nvcc fatal   : Unsupported gpu architecture '…'",
        "nvcc fatal   : Value '…' is not defined for option 'gpu-architecture'",
        "error: invalid target ID '…'",
    ],
    wrong: "--- forelink.toml
[toolchain]
cuda-version = \"12.9\"
--- Makefile
saxpy: saxpy.cu
\tnvcc -arch=sm_20 saxpy.cu -o saxpy
--- saxpy.cu
int main() {}
",
    right: "--- Makefile
saxpy: saxpy.cu
\tnvcc -arch=sm_80 saxpy.cu -o saxpy
",
};

pub(super) fn check(context: &Context, step: StepId, claims: &mut Vec<Claim>) {
    claims.extend(context.plan.step(step).faults.iter().filter_map(|fault| claim(context, step, fault)));
}

fn claim(context: &Context, step: StepId, fault: &FlagFault) -> Option<Claim> {
    let (word, command) = (fault.word, &context.plan.step(step).command);
    let (architecture, nearest, why) = match &fault.kind {
        &FlagFaultKind::RemovedArchitecture { architecture, oldest } => {
            (architecture, oldest, "no longer supports")
        }
        &FlagFaultKind::FutureArchitecture { architecture, newest } => {
            (architecture, newest, "does not know")
        }
        FlagFaultKind::MalformedArchitecture { corrected } => {
            return Some(malformed(context, step, fault, corrected.as_deref()));
        }
        _ => return None,
    };

    let driver = context.plan.step(step).driver();

    let toolkit = driver
        .and_then(|driver| driver.cuda)
        .map_or("this CUDA".to_owned(), |version| format!("CUDA {version}"));
    let name = format!("sm_{architecture}");
    let message = format!(
        "{toolkit} {why} the architecture {name} (compute_{architecture}); the nearest that it has is sm_{nearest}"
    );
    let span = command
        .words
        .get(word)
        .and_then(|word| place_of(word, &architecture.to_string()))
        .unwrap_or(command.span_of(word));

    let change = |to| vec![Request::ChangeArchitecture { step, word, from: architecture, to }];
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, name.as_str(), span, message)
        .toolchain_says(fault.toolchain_says.as_str())
        .related(command.span, "given to nvcc here")
        .rests_on(Evidence::Word(step, word));
    if has_other_architecture(context, step) {
        claim = claim.remedy(Remedy::risky(format!("Drop {name}"), change(None)));
    }
    Some(claim.remedy(Remedy::risky(format!("Use sm_{nearest} in place of {name}"), change(Some(nearest)))))
}

/// Where the number itself is written: in `SMS = 35 70`, not in the `sm_$(sm)` that it passes through.
fn place_of(word: &Word, number: &str) -> Option<Span> {
    let offset = word.as_str().find(number)?;
    let mut end = 0;
    word.pieces
        .iter()
        .find(|piece| {
            end += piece.len as usize;
            offset < end
        })?
        .span()
}

fn has_other_architecture(context: &Context, step: StepId) -> bool {
    let is_refused = |architecture| {
        context.plan.step(step).faults.iter().any(|fault| match fault.kind {
            FlagFaultKind::RemovedArchitecture { architecture: refused, .. }
            | FlagFaultKind::FutureArchitecture { architecture: refused, .. } => {
                Some(refused) == architecture
            }
            _ => false,
        })
    };
    let mut targets = device_flags(context, step).into_iter().flat_map(|flags| &flags.targets);
    targets.any(|target| target.word.is_some() && !is_refused(target.architecture))
}

fn malformed(context: &Context, step: StepId, fault: &FlagFault, corrected: Option<&str>) -> Claim {
    let (word, command) = (fault.word, &context.plan.step(step).command);
    let text = command.text_of(word);
    let driver = context.plan.step(step).driver().map_or("nvcc", |driver| driver.name.as_str());
    let mut message = format!("{driver} cannot read the architecture in `{text}`");
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, text, command.span_of(word), "");
    if let Some(variable) = command.words.get(word).and_then(Word::unset_variable) {
        message += &format!(", in which {variable} is not set");
        let gap =
            Gap::new(GapKind::UnsetVariable, variable, claim.span, format!("{variable} has no value here"));
        let gap = gap.settled_by(format!("set it with -D {variable}=...")).likely();
        claim = claim.rests_on(Evidence::Assumption(gap.shared()));
    } else if let Some(corrected) = corrected {
        message += &format!("; did you mean `{corrected}`?");
        let request = Request::ReplaceWord { step, word, text: corrected.to_owned() };
        claim = claim.remedy(Remedy::risky(format!("Write {corrected}"), vec![request]));
    }

    Claim { message, ..claim }
        .toolchain_says(fault.toolchain_says.as_str())
        .related(command.span, format!("given to {driver} here"))
        .rests_on(Evidence::Word(step, word))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn a_list_loses_the_number_where_it_is_written() {
        let makefile = "--- Makefile\nSMS = 35 80\nFLAGS = $(foreach sm,$(SMS),-gencode arch=compute_$(sm),code=sm_$(sm))\nsaxpy: saxpy.cu\n\tnvcc $(FLAGS) $< -o $@\n";
        let project = Project::new("--- saxpy.cu\nint main() {}\n").with(makefile).cuda_version("12.4");
        assert_eq!(project.check().only(super::RULE.name).marked, "35");
        assert!(project.fixed().file("Makefile").starts_with("SMS = 80\n"));
        project.cuda_version("11.8").check().assert_clean();
    }
}
