use forelink_model::{
    Action, Edit, FilePath, GapKind, Launch, MpiSign, Name, Origin, Remedy, Request, Rule, Span, StepId, Word,
};
use forelink_toolchain::Place;

use super::choice::{self, Choice};
use crate::Context;
use crate::certainty::{self, Caveat, Claim, Evidence, Harm};
use crate::load::is_program;
use crate::wording::grouped;

pub(super) static RULE: Rule = Rule {
    name: "mpi/launcher-mismatch",
    summary: "A program is built with one MPI and started by another's launcher",
    explanation: "A launcher tells each process its rank through a protocol of its own MPI. A process of another MPI \
hears nothing and runs alone: there is no error, and every process is rank 0 of 1.\n\nThe launcher is followed \
through its path, `PATH` and `module load`, in Makefiles and job scripts. Where the project has no launch line and \
its build names an MPI by its own folder, the `mpirun` on `PATH` is what its user will type, and that one is \
checked. A folder's name tells its MPI even where the folder does not exist.\n\nThe fix names the matching launcher, \
or loads the build's module.",
    toolchain_says: &["rank 0 of 1"],
    wrong: "--- Makefile
ranks: ranks.c
\tmpicc.mpich ranks.c -o ranks
run: ranks
\tmpirun.openmpi -np 2 ./ranks
--- ranks.c
#include <mpi.h>
int main(int argc, char **argv) { return MPI_Init(&argc, &argv); }
",
    right: "--- Makefile
ranks: ranks.c
\tmpicc.mpich ranks.c -o ranks
run: ranks
\tmpirun.mpich -np 2 ./ranks
",
};

const SYMPTOM: &str = "every process will be rank 0 of 1";

pub(super) fn launches<'a>(context: &'a Context) -> impl Iterator<Item = (StepId, &'a Launch)> {
    context.plan.ids().filter_map(|id| match &context.plan.step(id).action {
        Action::Launch(launch) => Some((id, launch)),
        _ => None,
    })
}

fn programs(context: &Context) -> impl Iterator<Item = (StepId, FilePath)> {
    let links = context.plan.ids().filter(|&step| is_program(context, step));
    links.filter_map(|link| Some((link, context.plan.step(link).output?)))
}

/// This simulates the link, so it is asked only of a program that would get a claim.
fn uses_mpi(context: &Context, link: StepId) -> bool {
    context.linker.host(link).is_some_and(|outcome| {
        outcome.shared_libraries().next().is_some()
            || outcome.objects().any(|step| choice::header_of(context, step).is_some())
    })
}

pub(super) fn check<'a>(context: &'a Context<'a>, builds: &'a [Context<'a>]) -> Vec<Claim> {
    if launches(context).next().is_some() {
        let all: Vec<_> = builds
            .iter()
            .flat_map(|build| programs(build).map(move |(link, path)| (build, link, path)))
            .collect();
        let mut gaps = builds.iter().flat_map(|build| &build.plan.gaps);
        let are_all_known = !gaps.any(|gap| gap.kind == GapKind::LimitReached);
        return launches(context)
            .filter_map(|(step, launch)| check_launch(context, step, launch, &all, are_all_known))
            .collect();
    }

    let is_own = |chosen: &Choice| {
        chosen.mpi.family.is_some() && matches!(chosen.mpi.sign, MpiSign::Prefix | MpiSign::Suffix)
    };

    let chosen = programs(context).filter_map(|(link, _)| choice::of_link(context, link)).filter(is_own);
    let chosen = grouped(chosen, |chosen| chosen.mpi.clone());
    if chosen.is_empty() || builds.iter().any(|build| launches(build).next().is_some()) {
        return Vec::new();
    }
    chosen.iter().filter_map(|(_, group)| group.iter().find_map(|built| check_path(context, built))).collect()
}

const SAME_NAME: Caveat = Caveat::unmodelled("the program was matched to its build by its file name alone");
const OWN_RUN_PATH: Caveat = Caveat::unmodelled("the program may carry the folder of its own MPI");
const NO_LAUNCH_LINE: Caveat = Caveat::unmodelled("no file of the project says how the program is started");

/// A link, in this build or another, and the program that it makes.
type Program<'a> = (&'a Context<'a>, StepId, FilePath);

fn check_launch<'a>(
    context: &'a Context<'a>,
    step: StepId,
    launch: &Launch,
    all: &[Program<'a>],
    are_all_known: bool,
) -> Option<Claim> {
    let (program, _) = launch.program?;
    let started = Choice::new(context, step, 0, launch.mpi.clone().or(launch.loaded_mpi.clone())?);

    let mut makers: Vec<Program> = match launch.made_by {
        Some(link) => vec![(context, link, program)],
        None => all.iter().copied().filter(|&(.., path)| path == program).collect(),
    };
    // A job is often submitted from a folder that no file records. It may then be for a build that a limit left out.
    let is_guessed = makers.is_empty() && program.file_name() != "a.out" && are_all_known;
    if is_guessed {
        makers.extend(all.iter().filter(|(.., path)| path.file_name() == program.file_name()));
    }

    // A script that loads modules is the way to build it on the cluster that the job is for.
    let loads_modules = |&(build, link, _): &Program| crate::load::loads_modules(build, link);
    if makers.iter().any(loads_modules) {
        makers.retain(loads_modules);
    }

    // Where the project can build it in several ways, the launcher need suit only one.
    let mut clashing = Vec::new();
    for (build, link, _) in makers {
        let built = choice::of_link(build, link)?;
        if !built.clashes_with(&started) || !uses_mpi(build, link) {
            return None;
        }
        clashing.push((build, built));
    }
    let (build, built) = clashing.into_iter().next()?;

    let rests_on_this_machine = match (built.mpi.sign, started.mpi.sign) {
        (MpiSign::Default, MpiSign::Default) => true,
        _ if built.certainly_differs_from(&started) => false,
        (MpiSign::Prefix, _) => true,
        // One side names a module or another machine's MPI, which the user's shell gives the other side too.
        _ => return None,
    };

    let (name, ours, theirs) = (program.file_name(), built.describe(build), started.describe(context));
    let message = match launch.mpi {
        Some(_) => format!("{name} is built with {ours} and started by {theirs}, so {SYMPTOM}"),
        None => format!("{name} is built with {ours} and run under {theirs}, so it will not find its MPI"),
    };
    let mut claim =
        Claim::new(&RULE, Harm::Misbehaves, name, context.plan.step(step).command.span_of(0), message)
            .in_step(step)
            .rests_on(started.evidence())
            .related(built.span, format!("{name} gets {} here", built.mpi.title));

    claim.evidence.extend(certainty::in_other_plan(build, built.evidence(), claim.span));
    let caveats = [
        (rests_on_this_machine, &Caveat::THIS_MACHINE),
        (is_guessed, &SAME_NAME),
        (launch.mpi.is_none(), &OWN_RUN_PATH),
    ];
    for (applies, caveat) in caveats {
        if applies {
            claim = claim.rests_on(Evidence::Unless(caveat));
        }
    }

    if started.span != claim.span {
        claim = claim.related(started.span, format!("{} is chosen here", started.mpi.title));
    }
    claim.remedies = remedies(context, &started, &built, built.module(build));
    Some(claim)
}

fn remedies(context: &Context, started: &Choice, built: &Choice, module: Option<Name>) -> Vec<Remedy> {
    let mut remedies = Vec::new();
    if let Some((request, module)) = swap_module(context, started, module).zip(module) {
        remedies.push(Remedy::risky(format!("Load {module}, as the build does"), vec![request]));
    }
    if let Some(edit) = drop_path_line(context, started).filter(|_| built.is_default()) {
        remedies.push(Remedy::risky(
            format!("Do not put {} on PATH", started.mpi.title),
            vec![Request::Edit(edit)],
        ));
    }

    if let Some(text) = context.toolchain.mpi_launcher(&built.mpi, context.files) {
        let text = text.replace(&format!("{}/", context.plan.step(started.step).command.folder), "./");
        remedies.push(Remedy::risky(
            format!("Start it with {text}"),
            vec![Request::ReplaceWord { step: started.step, word: 0, text }],
        ));
    }
    remedies
}

/// Loads `module` in place of the one that made this choice, where its name is written out.
pub(super) fn swap_module(context: &Context, chosen: &Choice, module: Option<Name>) -> Option<Request> {
    let (old, text) = (chosen.module(context)?, context.files.read(chosen.span.file).ok()?);
    (text.slice(chosen.span) == old.as_str())
        .then_some(Request::Edit(Edit::replace(chosen.span, module?.as_str())))
}

/// Removes a line that does nothing but put one folder on PATH.
fn drop_path_line(context: &Context, chosen: &Choice) -> Option<Edit> {
    let MpiSign::Path(span) = chosen.mpi.sign else { return None };
    let text = context.files.read(span.file).ok()?;
    let range = text.line_around(span.start as usize);
    let line = text.as_str().get(range.clone())?;
    let value = line.strip_prefix("export ").unwrap_or(line).strip_prefix("PATH=")?;
    let line = Span::new(span.file, range.start..(range.end + 1).min(text.as_str().len()));
    (value.matches(':').count() == 1 && !value.contains([';', '&', ' '])).then(|| Edit::delete(line))
}

/// With no launch line, the user types `mpirun`.
fn check_path(context: &Context, built: &Choice) -> Option<Claim> {
    let (command, reader) = (&context.plan.step(built.step).command, context.files);
    let place = Place { folder: command.folder, environment: &command.environment, reader };
    let on_path = context.toolchain.mpi_of_program(&Word::new("mpirun", Origin::Outside), place)?;
    if Some(on_path.family?) == built.mpi.family || !uses_mpi(context, built.step) {
        return None;
    }

    let (name, ours) = (context.title(built.step), built.describe(context));
    let message = format!(
        "{name} is built with {ours}, but the `mpirun` on PATH is {}'s: if that starts it, {SYMPTOM}",
        on_path.title
    );
    // Debian installs its MPIs side by side, and whoever writes `mpicc.mpich` knows of `mpirun.mpich`.
    let caveat = if built.mpi.sign == MpiSign::Prefix { &NO_LAUNCH_LINE } else { &Caveat::OTHER_MACHINE };
    let claim = Claim::new(&RULE, Harm::Misbehaves, built.mpi.title, built.span, message)
        .in_step(built.step)
        .rests_on(built.evidence())
        .rests_on(Evidence::Unless(caveat));

    Some(match context.toolchain.mpi_launcher(&built.mpi, reader) {
        Some(launcher) => claim.note(format!("start it with {launcher}")),
        None => claim,
    })
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    fn with_job(build: &str, job: &str) -> Project {
        let program = RULE.wrong.split_once("--- ranks.c").unwrap().1;
        Project::new(&format!(
            "--- build.sh\n{build}\n--- job.slurm\n#SBATCH -n 2\n{job}\n--- ranks.c{program}"
        ))
    }

    #[test]
    fn the_launcher_is_replaced() {
        let project = Project::new(RULE.wrong);
        let seen = project.check().only(RULE.name);
        assert_eq!((&*seen.severity, &*seen.breaks, &*seen.marked), ("error", "run", "mpirun.openmpi"));
        assert!(project.fixed().file("Makefile").contains("\tmpirun.mpich -np 2"));
    }

    #[test]
    fn a_job_script_gets_the_builds_module() {
        let project = with_job(
            "module load openmpi/4.1.5\nmpicc ranks.c -o ranks",
            "module load mpich/4.1\nmpirun ./ranks",
        );
        assert_eq!(project.check().only(RULE.name).file, "job.slurm");
        assert!(project.fixed().file("job.slurm").contains("module load openmpi/4.1.5\n"));
    }

    #[test]
    fn srun_is_a_warning_where_the_modules_differ() {
        let project =
            with_job("module load openmpi\nmpicc ranks.c -o ranks", "module load mpich\nsrun ./ranks");
        assert_eq!(project.check().only(RULE.name).severity, "warning");
    }

    #[test]
    fn a_name_alone_is_no_match_where_a_build_was_cut_short() {
        let project = with_job("mpicc.mpich ranks.c -o ranks", "mpirun.openmpi bin/ranks");
        assert_eq!(project.check().only(RULE.name).severity, "warning");

        let endless = project.with("--- other.sh\n#!/bin/sh\n./other.sh\nmpicc.mpich -c ranks.c\n").check();
        assert!(endless.findings.is_empty(), "{endless:#?}");
    }

    #[test]
    fn a_folders_name_tells_its_mpi() {
        let project = with_job(
            "/opt/mpich2-1.4.1p1/bin/mpicc ranks.c -o ranks",
            "export PATH=/opt/openmpi-4/bin:$PATH\nmpirun ./ranks",
        );
        assert!(project.check().only(RULE.name).message.contains("MPICH 1.4"));
    }

    #[test]
    fn nothing_is_said_where_one_side_is_open_or_some_build_fits() {
        with_job("mpicc ranks.c -o ranks", "module load mpich\nmpirun ./ranks").check().assert_silent();
        with_job("module load intel-mpi\nmpicc ranks.c -o ranks", "module load mvapich2\nmpirun ./ranks")
            .check()
            .assert_silent();
        let either = with_job("mpicc.mpich ranks.c -o ranks", "mpirun.openmpi ./ranks");
        either.with("--- other.sh\nmpicc.openmpi ranks.c -o ranks\n").check().assert_silent();
    }
}
