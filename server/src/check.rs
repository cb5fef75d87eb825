//! `--check`, with its fixes, patches and baselines.

use std::process::ExitCode;
use std::sync::Arc;

use forelink_engine::baseline::Baseline;
use forelink_engine::upkeep::is_upkeep;
use forelink_engine::{Analysis, Diagnostic, Effort, Phase, Repair, Safety, SaveError, save_all};
use forelink_model::{FilePath, Files, ReadError, Severity};

use crate::failure::{Failure, say};
use crate::report::{Report, counted};
use crate::run::Run;
use crate::{diff, progress};

pub fn run(run: &Run, out: &mut Vec<u8>) -> Result<ExitCode, Failure> {
    let arguments = run.arguments;
    if let Some(file) = &arguments.write_baseline {
        write_baseline(run, &file.to_string_lossy())?;
        return Ok(ExitCode::SUCCESS);
    }
    if arguments.diff {
        print_patch(run, &repairs(run), out)?;
        return Ok(status(run, &run.analyses));
    }

    let (mut analyses, mut applied) = (run.analyses.clone(), Vec::new());
    if arguments.fix {
        let repairs = repairs(run);
        save(run, &repairs)?;
        applied = repairs.iter().flat_map(|repair| repair.applied.clone()).collect();
        analyses = repairs.into_iter().map(|repair| repair.remaining).collect();
    }

    let report = proving(run, || Report::new(&analyses, applied, run.working_folder, &run.control));
    report.print(arguments.format, out)?;
    Ok(status(run, &analyses))
}

fn proving<T>(run: &Run, work: impl FnOnce() -> T) -> T {
    progress::shown_during(&run.control, || run.control.timed(Phase::Fixes, work))
}

fn repairs(run: &Run) -> Vec<Repair> {
    let safety = if run.arguments.unsafe_fixes { Safety::AlsoUnsafe } else { Safety::SafeOnly };
    let repair = |analysis: &Arc<Analysis>| analysis.repair(safety, Effort::Full, &run.control);
    let repairs: Vec<_> = proving(run, || run.analyses.iter().filter_map(repair).collect());

    for file in repairs.iter().flat_map(|repair| &repair.unsettled) {
        let name = file.relative_to(run.working_folder);
        say(&format!("The fixes to {name} kept undoing each other, so it is left as it was."));
    }
    repairs
}

fn print_patch(run: &Run, repairs: &[Repair], out: &mut Vec<u8>) -> Result<(), Failure> {
    let changes = || repairs.iter().flat_map(|repair| &repair.changes);

    // Neither git nor patch takes a name that leads out of the folder where it runs.
    let holds_all = |folder: &FilePath| changes().all(|change| change.path.real().is_within(*folder));
    let here = run.working_folder.real();
    let of_projects = repairs.iter().flat_map(|repair| repair.remaining.root().real().ancestors());
    let base = std::iter::once(here).chain(of_projects).find(holds_all).unwrap_or(here);
    for change in changes() {
        diff::print(change, base, out)?;
    }

    let count = counted(repairs.iter().map(|repair| repair.applied.len()).sum(), "fix", "fixes");
    let place = if base == here { String::new() } else { format!(" Apply it in {base}.") };
    say(&format!("The patch holds {count}.{place}"));
    Ok(())
}

fn save(run: &Run, repairs: &[Repair]) -> Result<(), Failure> {
    let mut changes = Vec::new();
    for repair in repairs {
        changes.extend(repair.changes.iter().map(|change| (change, repair.remaining.root())));
    }

    let Err(SaveError { path, error, left_changed }) = save_all(&changes) else { return Ok(()) };
    let shown = |path: &FilePath| path.relative_to(run.working_folder);
    let state = match left_changed.iter().map(shown).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => "no file was changed".to_owned(),
        names => format!("these were written and could not be put back: {names}"),
    };
    Err(Failure::new(format!("cannot fix {}: {error}; {state}", shown(&path))))
}

fn write_baseline(run: &Run, name: &str) -> Result<(), Failure> {
    let file = run.working_folder.join(name);
    // `--write-baseline Makefile` reads too much like a path to check.
    let may_be_replaced = match Files::default().read(file) {
        Ok(old) => old.as_str().is_empty() || Baseline::is_one(file, old.as_str()),
        Err(error) => matches!(error, ReadError::Absent | ReadError::NotAFile),
    };
    if !may_be_replaced {
        return Err(Failure::new(format!("{name} is not a baseline, so it was not replaced")));
    }

    let diagnostics = run.analyses.iter().flat_map(|analysis| &analysis.diagnostics);
    let diagnostics = diagnostics.filter(|diagnostic| Baseline::can_hold(diagnostic));
    let gaps = run.analyses.iter().flat_map(|analysis| &analysis.gaps).map(|gap| &**gap);
    run.write_file(file, &Baseline::render(file, diagnostics.clone(), gaps.clone()))?;
    let (findings, gaps) =
        (counted(diagnostics.count(), "finding", "findings"), counted(gaps.count(), "gap", "gaps"));
    say(&format!("Wrote {findings} and {gaps} to {name}."));
    Ok(())
}

fn status(run: &Run, analyses: &[Arc<Analysis>]) -> ExitCode {
    for analysis in analyses {
        if run.arguments.fail_on_gaps && !analysis.gaps.is_empty() {
            return ExitCode::FAILURE;
        }
        for Diagnostic { finding, .. } in &analysis.diagnostics {
            // A remark on forelink's own settings fails a check only where `[rules]` has raised it.
            let is_remark = is_upkeep(finding.rule.name) && finding.severity == Severity::Info;
            if !is_remark && run.arguments.fail_on.includes(finding.severity) {
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::SUCCESS
}
