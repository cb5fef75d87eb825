use forelink_model::{FileKind, FilePath, Finding, Language, Remedy, Request, Rule, Severity, StepId};

use crate::Context;

pub(super) static RULE: Rule = Rule {
    name: "build/missing-source",
    summary: "A command compiles a file that does not exist",
    explanation: "The file is not there, nothing in the build writes it, and other sources stand in its folder. It \
may have been renamed, or its name may differ in case, which macOS and Windows forgive and Linux does not.\n\nA \
folder with no sources, such as a submodule that was not fetched, is a gap and no finding. So is a file with a \
template beside it. Where a file with nearly the same name exists, the fix names that one.",
    toolchain_says: &["fatal error: …: No such file or directory"],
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

pub(super) fn check_all(context: &Context) -> Vec<Finding> {
    let mut findings: Vec<_> = context.plan.ids().filter_map(|step| check(context, step)).collect();
    // A build that misses most of its sources is meant to run in another folder. Its gaps say so.
    if findings.len() > 1 && findings.len() * 2 > context.objects.iter().count() {
        findings.retain(|finding| finding.severity == Severity::Error);
    }
    findings
}

fn check(context: &Context, step: StepId) -> Option<Finding> {
    let (command, compile) = (&context.plan.step(step).command, context.plan.step(step).compile()?);
    let (source, word) = (compile.source, compile.source_word);
    let is_read = context.objects.get(step).is_some_and(|object| object.blind_spots.is_empty());
    let written = command
        .words
        .get(word)
        .filter(|it| !is_read && it.doubt.is_none() && it.unset_variable().is_none())?;
    if command.doubt.is_some()
        || context.plan.generated.contains_key(&source)
        || context.files.kind(source).is_some()
    {
        return None;
    }
    let (name, listing) = (source.file_name(), context.files.list(source.parent()));
    let beside = listing
        .iter()
        .filter(|(_, kind)| *kind == FileKind::File)
        .map(|(name, _)| source.parent().join(name));
    let (sources, others): (Vec<_>, Vec<_>) = beside.partition(|path| Language::of(*path).is_some());
    let is_template = |path: &FilePath| {
        let is_product = matches!(path.extension(), "" | "o" | "h" | "hpp" | "cuh" | "mod" | "sh");
        !is_product && (path.stem() == source.stem() || path.stem() == name)
    };
    if sources.is_empty() || others.iter().any(is_template) {
        return None;
    }
    let is_compiled = |path: FilePath| {
        context.plan.steps.iter().any(|step| step.compile().is_some_and(|it| it.source == path))
    };
    let distance =
        |path: &FilePath| strsim::osa_distance(&name.to_lowercase(), &path.file_name().to_lowercase());
    let near = sources
        .into_iter()
        .filter(|path| {
            distance(path) <= MAX_TYPING_ERRORS.min(source.stem().len() / 3) && !is_compiled(*path)
        })
        .min_by_key(distance);
    let shown = context.show(step, source);
    // Only a difference in case rules out that something which forelink does not see supplies the file.
    let severity =
        if near.is_some_and(|near| distance(&near) == 0) { Severity::Error } else { Severity::Warning };
    let hint = near.map(|near| format!(", but {} does", near.file_name())).unwrap_or_default();
    let mut finding =
        Finding::new(&RULE, name, command.span_of(word), format!("{shown} does not exist{hint}"))
            .in_step(step)
            .at_most(severity)
            .toolchain_says(format!("fatal error: {}: No such file or directory", written.text));
    if let Some((near, folder)) = near.zip(written.text.strip_suffix(name)) {
        let request = Request::ReplaceWord { step, word, text: format!("{folder}{}", near.file_name()) };
        finding = finding.remedy(Remedy::risky(format!("Compile {}", near.file_name()), vec![request]));
    }
    Some(finding)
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
