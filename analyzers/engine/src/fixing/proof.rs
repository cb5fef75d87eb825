//! Proves fixes: with its edits laid over the files, the finding is gone, and nothing that passed now fails.
//!
//! The next candidate of every finding goes into one trial, as far as they are independent. What the trial shows
//! is laid to the candidate whose steps show it. Where that cannot be told, the batch is halved.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use forelink_model::{FilePath, Remedy, Severity, StepId};
use rustc_hash::FxHashMap;

use super::Effort;
use super::batch::{Attempt, Batch, Member};
use super::candidates::{Candidate, Peers, peers_of};
use super::protected::Protection;
use super::ruling::Ruling;
use super::standing::Standing;
use super::trial::Trial;
use super::variants::{Variant, VariantKey};
use crate::diagnostic::Fault;
use crate::{Analysis, Control, Diagnostic};

/// A brief effort ends once this many steps have been planned again, or as much text read again as they cost.
const BRIEF_WORK: usize = 2500;

pub(super) struct Prover<'a> {
    pub before: &'a Analysis,
    pub control: &'a Control,
    effort: Effort,
    /// What has been spent, in steps.
    pub work: usize,
    /// The files that are to stay as they are, besides the protected ones.
    pub frozen: BTreeSet<FilePath>,
    pub variants: FxHashMap<VariantKey, Arc<Variant>>,
    /// The latest trial. No other is kept, since each holds a whole analysis.
    pub latest: Option<Trial>,
    pub severities: FxHashMap<Fault, Severity>,
    pub peers: Peers,
    pub protections: FxHashMap<FilePath, Option<Protection>>,
    /// The last column of each file in fixed form.
    pub fixed_widths: Option<FxHashMap<FilePath, usize>>,
    standings: FxHashMap<usize, Arc<Standing>>,
    users: FxHashMap<usize, Arc<[Vec<StepId>]>>,
}

/// The search for one fix to one finding.
pub(super) struct Task<'a> {
    pub diagnostic: &'a Diagnostic,
    /// Those that have not been written yet.
    remedies: VecDeque<&'a Remedy>,
    candidates: VecDeque<Candidate>,
    result: Settled,
}

#[derive(Default)]
pub(super) struct Settled {
    pub proved: Option<Proved>,
    pub advice: Option<String>,
    /// It was cancelled, or is past the budget.
    pub is_unfinished: bool,
}

pub(super) struct Proved {
    pub candidate: Candidate,
    pub quality: Quality,
}

/// Best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Quality {
    Whole,
    /// It changes harmless flags of a configuration that never had the fault.
    Spills,
    /// It only leads to the next fault.
    Uncovers,
}

impl<'a> Task<'a> {
    pub fn new(diagnostic: &'a Diagnostic, remedies: Vec<&'a Remedy>) -> Self {
        Self {
            diagnostic,
            remedies: remedies.into(),
            candidates: VecDeque::new(),
            result: Settled::default(),
        }
    }

    fn record(&mut self, ruling: &Ruling) {
        let Some(mut candidate) = self.candidates.pop_front() else { return };
        match ruling {
            Ruling::Rejected => {}
            Ruling::LeftToUser => {
                let advice = format!("{}, and make its other uses follow", candidate.fix.title);
                self.result.advice.get_or_insert(advice);
            }
            Ruling::Undecided => self.candidates.push_front(candidate),
            Ruling::Amended(edits) => {
                candidate.fix.edits.clone_from(edits);
                candidate.amendments += 1;
                self.candidates.push_front(candidate);
            }
            &Ruling::Holds(quality) => {
                if self.result.proved.as_ref().is_none_or(|known| quality < known.quality) {
                    self.result.proved = Some(Proved { candidate, quality });
                }
                if quality == Quality::Whole {
                    self.candidates.clear();
                    self.remedies.clear();
                }
            }
        }
    }
}

impl<'a> Prover<'a> {
    pub fn new(before: &'a Analysis, effort: Effort, control: &'a Control) -> Self {
        let mut severities = FxHashMap::default();
        for (finding, build) in before.findings() {
            let worst =
                severities.entry(Fault::of(finding, build.map(|it| it.1))).or_insert(finding.severity);
            *worst = finding.severity.max(*worst);
        }

        Self {
            before,
            control,
            effort,
            work: 0,
            frozen: BTreeSet::new(),
            variants: FxHashMap::default(),
            latest: None,
            severities,
            peers: peers_of(before),
            protections: FxHashMap::default(),
            fixed_widths: None,
            standings: FxHashMap::default(),
            users: FxHashMap::default(),
        }
    }

    pub fn can_afford(&self, work: usize) -> bool {
        !self.control.is_cancelled() && (self.effort == Effort::Full || self.work + work < BRIEF_WORK)
    }

    /// For each task the first candidate without a blemish or, failing that, the first with the least.
    pub fn settle(&mut self, mut tasks: Vec<Task<'a>>) -> Vec<Settled> {
        loop {
            let mut batch = Batch::default();
            for (index, task) in tasks.iter_mut().enumerate() {
                if let Some(candidate) = self.next_candidate(task) {
                    batch.admit(
                        Member { task: index, diagnostic: task.diagnostic, candidate },
                        &self.before.files,
                    );
                }
            }
            if batch.attempts.is_empty() {
                return tasks.into_iter().map(|task| task.result).collect();
            }
            self.try_together(batch.attempts, &mut tasks);
        }
    }

    /// The candidate that is to be tried next. It stays with the task until there is a ruling.
    pub fn next_candidate(&mut self, task: &mut Task<'a>) -> Option<Candidate> {
        while !task.result.is_unfinished {
            if task.candidates.is_empty() && task.remedies.is_empty() {
                return None;
            }
            if !self.can_afford(0) {
                break;
            }
            if let Some(candidate) = task.candidates.front() {
                return Some(candidate.clone());
            }

            let Some(written) = self.write(task.diagnostic, task.remedies.pop_front()?) else { break };
            task.candidates = written.candidates;
            task.result.advice = task.result.advice.take().or(written.advice);
        }
        task.result.is_unfinished = true;
        None
    }

    fn try_together(&mut self, attempts: Vec<Attempt<'a>>, tasks: &mut [Task<'a>]) {
        self.latest = None;
        let trial = self.trial(&attempts);
        if self.control.is_cancelled() {
            return;
        }
        let rulings = self.rule_on(&attempts, trial.as_ref());
        self.latest = trial;

        let mut undecided = Vec::new();
        for (attempt, rulings) in attempts.into_iter().zip(rulings) {
            let is_undecided = rulings.contains(&Ruling::Undecided);
            for (member, ruling) in attempt.members.iter().zip(rulings).filter(|_| !is_undecided) {
                tracing::debug!(title = member.candidate.fix.title, ?ruling, "tried a fix");
                tasks[member.task].record(&ruling);
            }
            undecided.extend(is_undecided.then_some(attempt));
        }

        let second_half = undecided.split_off(undecided.len() / 2);
        for half in [undecided, second_half] {
            if !half.is_empty() && self.can_afford(0) {
                self.try_together(half, tasks);
            }
        }
    }

    pub fn standing(&mut self, build: usize) -> Arc<Standing> {
        self.standings
            .entry(build)
            .or_insert_with(|| Arc::new(Standing::of(&self.before.builds[build])))
            .clone()
    }

    /// For each step of a build, those that take its output.
    pub fn users(&mut self, build: usize) -> Arc<[Vec<StepId>]> {
        let plan = self.before.builds[build].plan();
        let find = || {
            let mut users = vec![Vec::new(); plan.steps.len()];
            for id in plan.ids() {
                for maker in plan.step(id).inputs().iter().filter_map(|input| input.made_by) {
                    users[maker.0 as usize].push(id);
                }
            }
            users.into()
        };
        self.users.entry(build).or_insert_with(find).clone()
    }
}
