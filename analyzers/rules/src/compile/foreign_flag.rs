use forelink_model::{Remedy, Request, Rule, StepId};
use forelink_toolchain::foreign_flags::{self, ForeignFlag};

use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};
use crate::wording::quoted;

pub(super) static RULE: Rule = Rule {
    name: "compile/foreign-flag",
    summary: "A compiler is given another vendor's flag",
    explanation: "Flags such as Intel's `-r8`, `-fpp` and `-module`, or NVIDIA's `-gpu=`, stop gfortran and gcc. It \
happens when a build file moves to a machine whose `mpif90` runs another compiler.\n\nThe fix writes the flag that does \
the same, and drops one that only tunes. Where nothing does the same, there is no fix.",
    toolchain_says: &["error: unrecognized command-line option '…'"],
    wrong: "--- Makefile
FFLAGS = -O2 -fpp -traceback
mean: mean.f90
\tgfortran $(FFLAGS) mean.f90 -o mean
--- mean.f90
print *, sum([1.0, 2.0]) / 2
end
",
    right: "--- Makefile
FFLAGS = -O2 -cpp -fbacktrace
mean: mean.f90
\tgfortran $(FFLAGS) mean.f90 -o mean
",
};

pub(super) fn check(context: &Context, step: StepId) -> Option<Claim> {
    let (command, driver) = (&context.plan.step(step).command, context.plan.step(step).driver()?);
    let flags = foreign_flags::among(command, driver.vendor);
    // One claim serves them all, and stands at the surest.
    let first = flags.iter().min_by_key(|flag| command.words[flag.words[0]].doubt.is_some())?;

    let names = quoted(flags.iter().map(|flag| command.text_of(flag.words[0])));
    let family = forelink_toolchain::family_title(driver);
    let runs = if driver.mpi.is_some() { format!(" ({family})") } else { String::new() };
    let verb = if flags.len() == 1 { "belongs" } else { "belong" };
    let message = format!("{}{runs} refuses {names}, which {verb} to {}", driver.name, first.owner);

    let (word, flag) = (first.words[0], command.text_of(first.words[0]));
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, flag, command.span_of(word), message)
        .rests_on(Evidence::Word(step, word))
        .related(command.span, format!("{} gets it here", driver.name))
        .toolchain_says(format!("error: unrecognized command-line option '{flag}'"));
    claim.evidence.extend(super::with_this_compiler(context, step));

    let requests: Option<Vec<_>> = flags.iter().map(|flag| translate(step, flag)).collect();
    claim.remedies.extend(
        requests.map(|it| Remedy::risky(format!("Write the flags as {family} takes them"), it.concat())),
    );
    Some(claim)
}

fn translate(step: StepId, flag: &ForeignFlag) -> Option<Vec<Request>> {
    let Some((last, others)) = flag.translation.as_ref()?.split_last() else {
        return Some(vec![Request::RemoveWords { step, words: flag.words.clone() }]);
    };

    let (&word, values) = flag.words.split_first()?;
    let mut requests = Vec::new();
    if !others.is_empty() {
        requests.push(Request::InsertBefore { step, word, words: others.to_vec() });
    }
    requests.push(Request::ReplaceWord { step, word, text: last.clone() });

    // `-J` takes the folder that followed `-module`, as it is written.
    if !values.is_empty() && !flag.keeps_value {
        requests.push(Request::RemoveWords { step, words: values.to_vec() });
    }
    Some(requests)
}
