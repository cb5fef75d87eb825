//! `--check`, with its fixes, patches and baselines.

use std::process::ExitCode;
use std::sync::Arc;

use forelink_engine::baseline::Baseline;
use forelink_engine::upkeep::is_upkeep;
use forelink_engine::{Analysis, Diagnostic, Phase, Repair, Safety};
use forelink_model::{FilePath, Files, Severity};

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
        let repairs = repairs(run);
        for change in repairs.iter().flat_map(|repair| &repair.changes) {
            diff::print(change, run.working_folder, out)?;
        }
        let count = repairs.iter().map(|repair| repair.applied.len()).sum();
        say(&format!("The patch holds {}.", counted(count, "fix", "fixes")));
        return Ok(status(run, &run.analyses));
    }

    let (mut analyses, mut applied) = (run.analyses.clone(), Vec::new());
    if arguments.fix {
        let repairs = repairs(run);
        save(run, &repairs)?;
        applied = repairs.iter().flat_map(|repair| repair.applied.clone()).collect();
        analyses = repairs.into_iter().map(|repair| repair.remaining).collect();
    }

    let report = proving(run, || Report::new(&analyses, applied, run.working_folder));
    report.print(arguments.format, out)?;
    Ok(status(run, &analyses))
}

fn proving<T>(run: &Run, work: impl FnOnce() -> T) -> T {
    progress::shown_during(&run.control, || run.control.timed(Phase::Fixes, work))
}

fn repairs(run: &Run) -> Vec<Repair> {
    let safety = if run.arguments.unsafe_fixes { Safety::AlsoUnsafe } else { Safety::SafeOnly };
    proving(run, || run.analyses.iter().map(|analysis| analysis.repair(safety)).collect())
}

/// Every file is checked before any is written, since half of a repair can be worse than none.
fn save(run: &Run, repairs: &[Repair]) -> Result<(), Failure> {
    let changes = || {
        repairs
            .iter()
            .flat_map(|repair| repair.changes.iter().map(|change| (change, repair.remaining.root())))
    };
    let refused = |path: FilePath, error| {
        Failure::new(format!("cannot fix {}: {error}", path.relative_to(run.working_folder)))
    };
    changes()
        .try_for_each(|(change, root)| change.check(root).map_err(|error| refused(change.path, error)))?;
    changes().try_for_each(|(change, root)| change.save(root).map_err(|error| refused(change.path, error)))
}

fn write_baseline(run: &Run, name: &str) -> Result<(), Failure> {
    let file = run.working_folder.join(name);
    // `--write-baseline Makefile` reads too much like a path to check.
    let old = Files::default().read(file);
    if old.is_ok_and(|old| {
        !old.as_str().is_empty() && file.extension() != "json" && Baseline::parse(file, old.as_str()).is_err()
    }) {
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
