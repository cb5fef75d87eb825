//! Runs the rules on each step whose earlier verdict no longer stands.

use std::sync::Arc;

use forelink_model::{Action, Finding, Gap, Reader, Request, StepId};
use rayon::prelude::*;

use super::{Changes, CheckedBuild, Round, View};
use crate::control::contained;

#[derive(Debug, Default)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    /// For a link, what keeps it from being complete.
    pub gaps: Vec<Arc<Gap>>,
    /// The rules may have read sources outside the plan, which nothing tracks.
    pub(super) looked_around: bool,
}

impl From<Arc<Gap>> for Verdict {
    fn from(gap: Arc<Gap>) -> Self {
        Self { gaps: vec![gap], ..Self::default() }
    }
}

impl Verdict {
    fn of(view: &View, id: StepId) -> Self {
        let reader = Reader::new(&view.build.files);
        let (context, project) = (&view.context(&reader), view.project);
        let step = context.plan.step(id);
        let verdict = contained(step.command.span, || {
            let findings = forelink_rules::check_step(context, id);
            let links = matches!(step.action, Action::Link(_) | Action::DeviceLink(_));
            let gaps = if links { context.linker.gaps(id) } else { Vec::new() };
            let is_clean = findings.is_empty() && gaps.is_empty();
            Self { looked_around: !is_clean && project.was_consulted(), findings, gaps }
        });
        verdict.unwrap_or_else(Self::from)
    }

    /// Whether its places still hold, given that no object changed its shape.
    pub(super) fn stands(&self, changes: &Changes) -> bool {
        let requests =
            self.findings.iter().flat_map(|finding| &finding.remedies).flat_map(|remedy| &remedy.requests);
        let edited = requests.filter_map(|request| match request {
            Request::Edit(edit) => Some(edit.span),
            _ => None,
        });
        let shown = self.findings.iter().flat_map(Finding::spans);
        let mut spans = shown.chain(edited).chain(self.gaps.iter().map(|gap| gap.span));
        (!self.looked_around || self.findings.is_empty()) && !spans.any(|span| changes.may_touch(span.file))
    }
}

/// Which steps an edit can have changed.
pub(super) struct Staleness<'a> {
    /// The same plan, as the round before left it.
    earlier: Option<&'a CheckedBuild>,
    /// For each step, whether an object that reaches it changed its shape.
    reshaped: Vec<bool>,
}

impl<'a> Staleness<'a> {
    pub fn of(build: &CheckedBuild, earlier: Option<&'a CheckedBuild>) -> Self {
        let Some(earlier) = earlier.filter(|earlier| Arc::ptr_eq(&earlier.planned, &build.planned)) else {
            return Self { earlier: None, reshaped: Vec::new() };
        };
        let mut reshaped = Vec::with_capacity(build.plan().steps.len());
        for id in build.plan().ids() {
            let own = build
                .planned
                .job_of(id)
                .is_some_and(|job| build.compiled.shape(job) != earlier.compiled.shape(job));
            let mut makers = build.plan().step(id).inputs().iter().filter_map(|input| input.made_by);
            reshaped.push(own || makers.any(|maker| reshaped.get(maker.0 as usize) != Some(&false)));
        }
        Self { earlier: Some(earlier), reshaped }
    }

    /// The plan and the shape of every object are as before.
    pub fn is_steady(&self) -> bool {
        self.earlier.is_some() && !self.reshaped.contains(&true)
    }

    pub fn verdicts(&self, round: &Round, view: &View) -> Vec<Arc<Verdict>> {
        let (steady, neighbour_edited) = (self.is_steady(), view.project.may_have_changed());
        let verdict = |index: usize| {
            // To explain a failure, a rule may look at any object of the plan.
            let unmoved = |old: &Verdict| steady || (!self.reshaped[index] && old.findings.is_empty());
            match self.earlier.map(|build| &build.verdicts[index]) {
                Some(old)
                    if unmoved(old)
                        && old.stands(round.changes)
                        && !(old.looked_around && neighbour_edited) =>
                {
                    old.clone()
                }
                _ if round.is_cancelled() => Arc::default(),
                _ => Arc::new(Verdict::of(view, StepId(index as u32))),
            }
        };
        // Links cost far more than compiles and stand together at the end, so they must not share a task.
        (0..view.build.plan().steps.len()).into_par_iter().with_max_len(4).map(verdict).collect()
    }
}
