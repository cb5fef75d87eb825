//! Fixes: written by the front ends, proved by analysing again, and applied until nothing changes.

mod proof;
mod saving;

use std::collections::BTreeSet;
use std::sync::Arc;

use forelink_model::{Edit, FilePath, Severity};
use proof::Prover;
use rustc_hash::{FxHashMap, FxHashSet};
pub use saving::FileChange;

use crate::control::on_workers;
use crate::{Analysis, Diagnostic};

/// A report proves fixes until its trials have covered this many steps, so that a large build with
/// many findings is still checked quickly. `--fix` and the editor prove all that they are asked for.
const REPORT_BUDGET_STEPS: usize = 3000;

/// Far more than any real repair takes.
const MAX_FIXES: usize = 2000;

/// A fault that comes back this often is one whose fix another fix undoes.
const MAX_FIXES_OF_ONE_FAULT: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    /// It only adds or moves build flags, libraries and steps.
    pub safe: bool,
    pub edits: Vec<Edit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safety {
    SafeOnly,
    AlsoUnsafe,
}

/// The outcome of fixing all that can be fixed. Nothing is written until its changes are saved.
pub struct Repair {
    pub changes: Vec<FileChange>,
    /// The titles of the fixes, in the order in which they were applied.
    pub applied: Vec<String>,
    /// Of the files after the changes.
    pub remaining: Arc<Analysis>,
}

impl Analysis {
    /// The proved fixes of one diagnostic, best first.
    pub fn fixes(&self, diagnostic: &Diagnostic) -> Vec<Fix> {
        on_workers(|| Prover::new(self).fixes(diagnostic))
    }

    /// The proved fixes of each diagnostic in turn, with `None` for those past the budget.
    pub fn fixes_for_report(&self) -> Vec<Option<Vec<Fix>>> {
        let mut by_severity: Vec<_> = self.diagnostics.iter().enumerate().collect();
        by_severity.sort_by_key(|(_, diagnostic)| std::cmp::Reverse(diagnostic.finding.severity));
        on_workers(|| {
            let mut prover = Prover::new(self);
            let mut fixes = vec![None; self.diagnostics.len()];
            for (index, diagnostic) in by_severity {
                let affordable =
                    prover.steps_tried < REPORT_BUDGET_STEPS || diagnostic.finding.remedies.is_empty();
                fixes[index] = affordable.then(|| prover.fixes(diagnostic));
            }
            fixes
        })
    }

    /// Fixes errors and warnings one at a time, each proved on the result of the last, until none is left to fix.
    pub fn repair(self: &Arc<Self>, safety: Safety) -> Repair {
        let (mut current, mut applied, mut edited) = (self.clone(), Vec::new(), BTreeSet::<FilePath>::new());
        let mut beyond_repair = FxHashSet::default();
        let mut times_fixed = FxHashMap::<_, usize>::default();
        let mut progressed = false;

        while applied.len() < MAX_FIXES {
            let open = current.diagnostics.iter().filter(|it| it.finding.severity > Severity::Info);
            let open = open.filter(|it| times_fixed.get(&it.faults) < Some(&MAX_FIXES_OF_ONE_FAULT));
            let open: Vec<_> = open.filter(|it| !beyond_repair.contains(&it.faults)).collect();
            let next = on_workers(|| {
                let mut prover = Prover::new(&current);
                open.into_iter().find_map(|diagnostic| {
                    let best = prover.best(diagnostic, safety);
                    if best.is_some() {
                        *times_fixed.entry(diagnostic.faults.clone()).or_default() += 1;
                    } else {
                        beyond_repair.insert(diagnostic.faults.clone());
                    }
                    best
                })
            });
            match next {
                Some((fix, after)) => {
                    edited.extend(fix.edits.iter().map(|edit| edit.span.file));
                    applied.push(fix.title);
                    (current, progressed) = (after, true);
                }
                // A later fix may have made an earlier failure fixable.
                None if std::mem::take(&mut progressed) && !beyond_repair.is_empty() => beyond_repair.clear(),
                None => break,
            }
        }
        Repair { changes: self.changes_to(&current, edited), applied, remaining: current }
    }

    /// One change for each file that differs, by however many names it was edited.
    fn changes_to(&self, later: &Self, edited: BTreeSet<FilePath>) -> Vec<FileChange> {
        let mut seen = FxHashSet::default();
        let change = |path| {
            let (before, after) = (self.files.read(path).ok()?, later.files.read(path).ok()?);
            (before.as_str() != after.as_str()).then_some(FileChange { path, before, after })
        };
        edited.into_iter().filter(|path| seen.insert(path.real())).filter_map(change).collect()
    }
}
