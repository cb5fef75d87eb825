use forelink_model::{Action, Command, Mpi, MpiFamily, Remedy, Request, Rule, StepId, WordIndex};
use forelink_toolchain::launcher_option_family;

use super::choice::Choice;
use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};

pub(super) static RULE: Rule = Rule {
    name: "mpi/launcher-option",
    summary: "A launcher is given an option that only another MPI's launcher takes",
    explanation: "The MPI standard fixes little more than `mpiexec -n`. Open MPI's launcher refuses `-ppn` and `-genv`, \
and that of MPICH and Intel MPI refuses `--oversubscribe`, `-x` and `--mca`. Open MPI 5 needs `srun --mpi=pmix`.\n\nWhere the project does not choose the \
launcher, this is a warning about the one on this machine. The fix writes the launcher's own option, or removes one \
that it has no use for.",
    toolchain_says: &["mpirun: Error: unknown option \"…\"", "match_arg (…): unrecognized argument …"],
    wrong: "--- job.sh
mpirun.openmpi -ppn 1 hostname
",
    right: "--- job.sh
mpirun.openmpi -npernode 1 hostname
",
};

pub(super) fn check(context: &Context, step: StepId) -> Vec<Claim> {
    let Action::Launch(launch) = &context.plan.step(step).action else { return Vec::new() };
    if let (None, Some(loaded)) = (&launch.mpi, &launch.loaded_mpi) {
        return launch.options.iter().filter_map(|&word| old_protocol(context, step, word, loaded)).collect();
    }
    let Some(mpi @ &Mpi { family: Some(family), .. }) = launch.mpi.as_ref() else { return Vec::new() };
    let (command, launcher) = (&context.plan.step(step).command, Choice::new(context, step, 0, mpi.clone()));

    let mut claims = Vec::new();
    for &word in &launch.options {
        let option = command.text_of(word);
        if launcher_option_family(option).is_none_or(|own| own == family) {
            continue;
        }

        let (owner, says) = match family {
            MpiFamily::OpenMpi => {
                ("MPICH and Intel MPI", format!("mpirun: Error: unknown option \"{option}\""))
            }
            MpiFamily::Mpich => {
                ("Open MPI", format!("match_arg: unrecognized argument {}", option.trim_start_matches('-')))
            }
        };
        let message =
            format!("`{option}` is an option of {owner}, but the launcher is {}", launcher.describe(context));
        let mut claim = Claim::new(&RULE, Harm::Misbehaves, option, command.span_of(word), message)
            .in_step(step)
            .rests_on(Evidence::Word(step, word))
            .toolchain_says(says);

        if launcher.is_default() {
            claim = claim.rests_on(Evidence::Unless(&Caveat::THIS_MACHINE));
        }
        claim.remedies.extend(translation(command, step, word));
        claims.push(claim);
    }
    claims
}

/// Open MPI 5 speaks only PMIx, by "Launching with Slurm" in its manual.
fn old_protocol(context: &Context, step: StepId, word: WordIndex, mpi: &Mpi) -> Option<Claim> {
    let command = &context.plan.step(step).command;
    let word = word + usize::from(command.text_of(word) == "--mpi");
    let (text, version) = (command.text_of(word), mpi.version?);
    let protocol = text.trim_start_matches("--mpi=");
    if !matches!(protocol, "pmi2" | "none") || mpi.family != Some(MpiFamily::OpenMpi) || version.major < 5 {
        return None;
    }

    let message = format!(
        "Open MPI {version} speaks only pmix, so under --mpi={protocol} every process will be rank 0 of 1"
    );
    let request = Request::ReplaceWord { step, word, text: text.replace(protocol, "pmix") };
    let claim = Claim::new(&RULE, Harm::Misbehaves, text, command.span_of(word), message).in_step(step);
    Some(
        claim
            .rests_on(Evidence::Word(step, word))
            .remedy(Remedy::risky("Start it with --mpi=pmix", vec![request])),
    )
}

fn translation(command: &Command, step: StepId, word: WordIndex) -> Option<Remedy> {
    let (option, value) = (command.text_of(word), command.text_of(word + 1));
    let replace = |word, text: &str| Request::ReplaceWord { step, word, text: text.to_owned() };
    let remove = |values: usize| {
        let request = Request::RemoveWords { step, words: (word..=word + values).collect() };
        Some(Remedy::risky(format!("Remove {option}"), vec![request]))
    };

    let (own, mut requests) = match option.trim_start_matches('-') {
        "ppn" | "perhost" => ("-npernode", Vec::new()),
        "npernode" => ("-ppn", Vec::new()),
        "hosts" => ("-host", Vec::new()),
        "prepend-rank" => ("--tag-output", Vec::new()),
        "tag-output" => ("-prepend-rank", Vec::new()),
        "x" if value.contains('=') => ("-genv", Vec::new()),
        "genv" if value.contains('=') => ("-x", Vec::new()),
        "genv" => {
            let setting = format!("{value}={}", command.text_of(word + 2));
            ("-x", vec![replace(word + 1, &setting), Request::RemoveWords { step, words: vec![word + 2] }])
        }
        // MPICH's launcher passes on the whole environment, overbooks and runs as root unasked.
        "x" => return remove(1),
        "oversubscribe" | "allow-run-as-root" => return remove(0),
        "mca" | "gmca" => return remove(2),
        _ => return None,
    };
    requests.insert(0, replace(word, own));
    Some(Remedy::risky(format!("Replace {option} with {own}"), requests))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    fn fixed(line: &str) -> String {
        Project::new(&format!("--- job.sh\n{line}\n")).fixed().file("job.sh").trim_end().to_owned()
    }

    #[test]
    fn options_are_translated_or_removed() {
        assert_eq!(fixed("mpirun.openmpi -genv A 1 ./solver"), "mpirun.openmpi -x A=1 ./solver");
        assert_eq!(fixed("mpirun.mpich --oversubscribe -n 2 ./solver"), "mpirun.mpich -n 2 ./solver");
    }

    #[test]
    fn the_programs_own_options_and_an_unknown_launchers_are_left_alone() {
        for line in ["mpirun.mpich -n 2 ./solver -x 4", "mpirun -ppn 2 ./solver", "srun -x node1 ./solver"] {
            let checked = Project::new(&format!("--- job.sh\n{line}\n")).check();
            assert!(checked.findings.is_empty(), "{checked:#?}");
        }
    }
}
