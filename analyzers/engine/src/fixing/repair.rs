//! Applies fixes, each proved on the result of those before it, until none is left.

use std::collections::BTreeSet;
use std::sync::Arc;

use forelink_model::{FilePath, Severity};
use rustc_hash::{FxHashMap, FxHashSet};

use super::batch::{Attempt, Batch, Member};
use super::proof::{Prover, Task};
use super::ruling::Ruling;
use super::trial::Trial;
use super::variants::{Variant, VariantKey};
use super::{Effort, FileChange, Safety};
use crate::control::on_workers;
use crate::diagnostic::Fault;
use crate::{Analysis, Control};

/// Each round makes all the fixes that are independent, so this is far more than any real repair takes.
const MAX_ROUNDS: usize = 500;

/// A fault that comes back this often is one whose fix another fix undoes.
const MAX_FIXES_OF_ONE_FAULT: usize = 4;

/// The outcome of fixing all that can be fixed. Nothing is written until its changes are saved.
pub struct Repair {
    pub changes: Vec<FileChange>,
    /// The titles of the fixes, in the order in which they were applied.
    pub applied: Vec<String>,
    /// The files that are left as they were, because their fixes kept undoing each other.
    pub unsettled: BTreeSet<FilePath>,
    /// Of the files after the changes.
    pub remaining: Arc<Analysis>,
}

/// A repair under way.
struct Progress {
    current: Arc<Analysis>,
    applied: Vec<String>,
    edited: BTreeSet<FilePath>,
    /// For each fault, the files of each fix that it has had.
    history: FxHashMap<Fault, Vec<BTreeSet<FilePath>>>,
    /// The faults that no fix was found for.
    beyond_repair: FxHashSet<Vec<Fault>>,
    variants: FxHashMap<VariantKey, Arc<Variant>>,
    work: usize,
}

struct Settings<'a> {
    safety: Safety,
    effort: Effort,
    control: &'a Control,
    frozen: BTreeSet<FilePath>,
}

enum Round {
    Fixed,
    FoundNothing,
    NothingOpen,
}

impl Analysis {
    /// Fixes the errors and warnings. `None` where it was cancelled, or takes more than the effort allows.
    pub fn repair(self: &Arc<Self>, safety: Safety, effort: Effort, control: &Control) -> Option<Repair> {
        let mut settings = Settings { safety, effort, control, frozen: BTreeSet::new() };
        loop {
            let mut progress = Progress::new(self);
            let unsettled = on_workers(|| progress.run(&settings))?;
            if unsettled.is_empty() {
                let Progress { current, applied, edited, .. } = progress;
                let changes = self.changes_to(&current, edited);
                return Some(Repair { changes, applied, unsettled: settings.frozen, remaining: current });
            }

            // The other fixes were proved on top of those, so all start again.
            settings.frozen.extend(unsettled);
        }
    }

    /// One change for each file that differs, by however many names it was edited.
    fn changes_to(&self, later: &Self, edited: BTreeSet<FilePath>) -> Vec<FileChange> {
        let mut seen = FxHashSet::default();
        let change = |path| {
            let (before, after) = (self.files.read(path).ok()?, later.files.read(path).ok()?);
            (before.encode() != after.encode()).then_some(FileChange { path, before, after })
        };
        edited.into_iter().filter(|path| seen.insert(path.real())).filter_map(change).collect()
    }
}

impl Progress {
    fn new(start: &Arc<Analysis>) -> Self {
        let (applied, edited, history, beyond_repair, variants) = Default::default();
        Self { current: start.clone(), applied, edited, history, beyond_repair, variants, work: 0 }
    }

    /// Goes on until nothing is left to fix. Gives the files whose fixes do not settle.
    fn run(&mut self, settings: &Settings) -> Option<BTreeSet<FilePath>> {
        let (mut rounds, mut may_have_helped) = (0, false);
        while rounds < MAX_ROUNDS {
            match self.round(settings)? {
                Round::Fixed => {
                    rounds += 1;
                    may_have_helped = !self.beyond_repair.is_empty();
                }
                Round::FoundNothing => {}
                // A later fix may have made an earlier failure fixable.
                Round::NothingOpen if std::mem::take(&mut may_have_helped) => self.beyond_repair.clear(),
                Round::NothingOpen => return Some(BTreeSet::new()),
            }

            let recurring = self.history.values().filter(|fixes| fixes.len() > MAX_FIXES_OF_ONE_FAULT);
            let unsettled: BTreeSet<_> = recurring.flatten().flatten().copied().collect();
            if !unsettled.is_empty() {
                return Some(unsettled);
            }
        }
        Some(self.edited.clone())
    }

    fn round(&mut self, settings: &Settings) -> Option<Round> {
        let current = self.current.clone();
        let mut prover = Prover::new(&current, settings.effort, settings.control);
        prover.frozen.clone_from(&settings.frozen);
        (prover.work, prover.variants) = (self.work, std::mem::take(&mut self.variants));

        let tasks = self.independent_tasks(&mut prover, settings.safety);
        if tasks.is_empty() {
            return Some(Round::NothingOpen);
        }

        let diagnostics: Vec<_> = tasks.iter().map(|task| task.diagnostic).collect();
        let mut batch = Batch::default();
        for (task, (diagnostic, settled)) in diagnostics.into_iter().zip(prover.settle(tasks)).enumerate() {
            match settled.proved {
                _ if settled.is_unfinished => return None,
                Some(it) => {
                    batch.admit(Member { task, diagnostic, candidate: it.candidate }, &current.files);
                }
                None => {
                    self.beyond_repair.insert(diagnostic.faults.clone());
                }
            }
        }

        let joined = self.join(&mut prover, batch.attempts);
        if settings.control.is_cancelled() {
            return None;
        }
        (self.work, self.variants) = (prover.work, std::mem::take(&mut prover.variants));
        let Some((attempts, trial)) = joined else { return Some(Round::FoundNothing) };
        self.adopt(&attempts, trial);
        Some(Round::Fixed)
    }

    /// The findings to work on in one round. Those that share a step with an earlier one wait, since its fix may be
    /// theirs too.
    fn independent_tasks<'a>(&self, prover: &mut Prover<'a>, safety: Safety) -> Vec<Task<'a>> {
        let (mut batch, mut tasks) = (Batch::default(), Vec::new());
        for diagnostic in &prover.before.diagnostics {
            if diagnostic.finding.severity == Severity::Info
                || self.beyond_repair.contains(&diagnostic.faults)
            {
                continue;
            }

            let allowed =
                diagnostic.finding.remedies.iter().filter(|it| it.safe || safety == Safety::AlsoUnsafe);
            let mut task = Task::new(diagnostic, allowed.collect());
            let first = prover.next_candidate(&mut task);
            if first.is_none_or(|candidate| {
                batch.admit(Member { task: 0, diagnostic, candidate }, &prover.before.files)
            }) {
                tasks.push(task);
            }
        }
        tasks
    }

    /// As many of the proved attempts as hold together, and their trial.
    fn join<'a>(
        &mut self,
        prover: &mut Prover<'a>,
        mut attempts: Vec<Attempt<'a>>,
    ) -> Option<(Vec<Attempt<'a>>, Trial)> {
        let mut known = prover.latest.take().filter(|trial| trial.is_of(&attempts));
        while !attempts.is_empty() && !prover.control.is_cancelled() {
            let trial = known.take().or_else(|| prover.trial(&attempts));
            let rulings = prover.rule_on(&attempts, trial.as_ref());
            let holds: Vec<_> =
                rulings.iter().map(|own| own.iter().all(|it| matches!(it, Ruling::Holds(_)))).collect();
            if !holds.contains(&false) {
                return Some((attempts, trial?));
            }

            if let [only] = attempts.as_slice() {
                self.beyond_repair.extend(only.members.iter().map(|member| member.diagnostic.faults.clone()));
                return None;
            }
            if holds.contains(&true) {
                let mut holds = holds.into_iter();
                attempts.retain(|_| holds.next() == Some(true));
            } else {
                attempts.truncate(attempts.len() / 2);
            }
        }
        None
    }

    fn adopt(&mut self, attempts: &[Attempt], trial: Trial) {
        for attempt in attempts {
            let files: BTreeSet<_> = attempt.edits().iter().map(|edit| edit.span.file).collect();
            let faults: FxHashSet<_> =
                attempt.members.iter().flat_map(|member| &member.diagnostic.faults).collect();
            for &fault in faults {
                self.history.entry(fault).or_default().push(files.clone());
            }
            self.applied.extend(attempt.members.first().map(|member| member.candidate.fix.title.clone()));
            self.edited.extend(files);
        }
        (self.current, self.variants) = (trial.after, trial.variants);
    }
}
