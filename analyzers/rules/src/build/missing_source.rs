use forelink_model::{FileKind, FilePath, Language, Remedy, Request, Rule, StepId, WordIndex};

use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};

pub(super) static RULE: Rule = Rule {
    name: "build/missing-source",
    summary: "A command compiles a file that does not exist",
    explanation: "The file is not there, nothing in the build writes it, and other sources stand in its folder. It \
may have been renamed, or its name may differ in case, which macOS and Windows forgive and Linux does not.\n\nA \
folder with no sources, such as a submodule that was not fetched, is a gap and no finding. So is a file with a \
template beside it. Where a file with nearly the same name exists, the fix names that one.",
    toolchain_says: &["fatal error: …: No such file or directory", "Fatal Error: Cannot open file '…'"],
    wrong: "--- build.sh
gfortran solver.f90 -o solver
--- solver.F90
program solver
end program
",
    right: "--- build.sh
gfortran solver.F90 -o solver
",
};

const MAX_TYPING_ERRORS: usize = 2;

const UNSEEN_SUPPLIER: Caveat = Caveat::unmodelled("a step that forelink does not see may supply the file");

/// A source that a step compiles and that is not there.
struct Missing {
    step: StepId,
    source: FilePath,
    word: WordIndex,
    /// The source beside it that was most likely meant.
    meant: Option<FilePath>,
}

impl Missing {
    /// Only this rules out that something which forelink does not see supplies the file.
    fn differs_only_in_case(&self) -> bool {
        self.meant.is_some_and(|meant| meant.file_name().eq_ignore_ascii_case(self.source.file_name()))
    }
}

pub(super) fn check_all(context: &Context) -> Vec<Claim> {
    let mut all: Vec<_> = context.plan.ids().filter_map(|step| find(context, step)).collect();

    // A build that misses most of its sources is meant to run in another folder. Its gaps say so.
    if all.len() > 1 && all.len() * 2 > context.objects.iter().count() {
        all.retain(Missing::differs_only_in_case);
    }
    all.iter().map(|missing| claim(context, missing)).collect()
}

fn find(context: &Context, step: StepId) -> Option<Missing> {
    let (command, compile) = (&context.plan.step(step).command, context.plan.step(step).compile()?);
    let (source, word) = (compile.source, compile.source_word);
    if context.objects.get(step).is_some_and(|object| object.blind_spots.is_empty()) {
        return None;
    }

    // The branch that names the file may be the one that also fetches it, and the absent file has its gap.
    let written = command.words.get(word)?;
    if written.doubt.is_some() || written.unset_variable().is_some() || command.doubt.is_some() {
        return None;
    }
    if context.plan.generated.contains_key(&source) || context.files.kind(source).is_some() {
        return None;
    }

    let listing = context.files.list(source.parent());
    let files = listing.iter().filter(|(_, kind)| *kind == FileKind::File);
    let (sources, others): (Vec<_>, Vec<_>) =
        files.map(|(name, _)| source.parent().join(name)).partition(|path| Language::of(*path).is_some());
    if sources.is_empty() || others.iter().any(|&other| is_template_of(source, other)) {
        return None;
    }

    Some(Missing { step, source, word, meant: meant(context, source, sources) })
}

/// `solve.f90.in` or `solve.fypp`, from which something makes `solve.f90`.
fn is_template_of(source: FilePath, other: FilePath) -> bool {
    let is_product = matches!(other.extension(), "" | "o" | "h" | "hpp" | "cuh" | "mod" | "sh");
    !is_product && (other.stem() == source.stem() || other.stem() == source.file_name())
}

fn meant(context: &Context, source: FilePath, mut beside: Vec<FilePath>) -> Option<FilePath> {
    let name = source.file_name().to_lowercase();
    let distance = |path: &FilePath| strsim::osa_distance(&name, &path.file_name().to_lowercase());
    let allowed = MAX_TYPING_ERRORS.min(source.stem().len() / 3);
    beside.retain(|path| distance(path) <= allowed);

    let compiles = || context.plan.steps.iter().filter_map(|step| step.compile());
    beside.retain(|&path| compiles().all(|compile| compile.source != path));
    beside.into_iter().min_by_key(distance)
}

fn claim(context: &Context, missing: &Missing) -> Claim {
    let &Missing { step, source, word, meant } = missing;
    let command = &context.plan.step(step).command;
    let (name, written) = (source.file_name(), command.text_of(word));

    let hint = meant.map(|meant| format!(", but {} does", meant.file_name())).unwrap_or_default();
    let message = format!("{} does not exist{hint}", context.show(step, source));
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, name, command.span_of(word), message)
        .in_step(step)
        .rests_on(Evidence::Word(step, word))
        .toolchain_says(format!("fatal error: {written}: No such file or directory"));

    if !missing.differs_only_in_case() {
        claim = claim.rests_on(Evidence::Unless(&UNSEEN_SUPPLIER));
    }

    if let (Some(meant), Some(folder)) = (meant, written.strip_suffix(name)) {
        let request = Request::ReplaceWord { step, word, text: format!("{folder}{}", meant.file_name()) };
        claim = claim.remedy(Remedy::risky(format!("Compile {}", meant.file_name()), vec![request]));
    }
    claim
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn a_name_in_another_case_is_an_error_with_a_fix() {
        let project = Project::new(RULE.wrong);
        assert_eq!(project.check().only(RULE.name).severity, "error");
        assert_eq!(project.fixed().file("build.sh"), Project::new(RULE.right).file("build.sh"));
    }

    #[test]
    fn what_may_be_generated_or_fetched_is_no_finding() {
        let project = || Project::new(RULE.wrong);
        project().edit("build.sh", "solver.f90", "one.f90 two.f90").check().assert_silent();
        project().with("--- solver.f90.in\n\n").check().assert_silent();
        project().edit("build.sh", "gfortran", "python generate.py\ngfortran").check().assert_silent();
        project().edit("build.sh", "solver.f90", "vendor/solver.f90").check().assert_silent();
    }
}
