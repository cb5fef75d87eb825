//! Runs the rules, and keeps each verdict while all that it rests on is the same.

use std::sync::Arc;

use forelink_linker::Linker;
use forelink_model::{Action, Finding, Gap, Reader, Reads, Request, Span, StepId};
use forelink_rules::Context;
use rayon::prelude::*;

use super::project::{Inquiry, Neighbourhood};
use super::{CheckedBuild, Round};
use crate::control::contained;

#[derive(Debug, Default)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    /// For a link, what keeps it from being complete.
    pub gaps: Vec<Arc<Gap>>,
    /// What the rules read, and the files that the findings and gaps point into.
    pub(super) reads: Reads,
    /// The steps whose objects the rules looked at, directly or through the linker.
    steps: Vec<StepId>,
    /// The rules asked about sources outside the plan. The build records those reads, once for all its verdicts.
    asked_neighbourhood: bool,
}

impl Verdict {
    /// Runs `rules`, which read through `reader`. A bug in them becomes a gap at `span`.
    pub(super) fn reach(
        span: Span,
        reader: &Reader,
        rules: impl FnOnce() -> (Vec<Finding>, Vec<Arc<Gap>>),
    ) -> Self {
        let (findings, gaps) = contained(span, rules).unwrap_or_else(|gap| (Vec::new(), vec![gap]));

        // An object keeps its shape when text moves, and these places do not.
        for span in findings.iter().flat_map(places).chain(gaps.iter().map(|gap| gap.span)) {
            let _ = reader.read(span.file);
        }
        Self { findings, gaps, reads: reader.so_far(), ..Self::default() }
    }
}

/// What a finding shows, and what its remedies edit.
fn places(finding: &Finding) -> impl Iterator<Item = Span> {
    let requests = finding.remedies.iter().flat_map(|remedy| &remedy.requests);
    let edited = requests.filter_map(|request| match request {
        Request::Edit(edit) => Some(edit.span),
        _ => None,
    });
    finding.spans().chain(edited)
}

/// What all the verdicts of one build share between threads.
pub(super) struct Judge<'a> {
    round: &'a Round<'a>,
    build: &'a CheckedBuild,
    linker: Linker<'a>,
    pub neighbourhood: Neighbourhood<'a>,
    /// The same plan, as the round before left it.
    earlier: Option<&'a CheckedBuild>,
    /// For each step, whether an object that reaches it changed its shape.
    reshaped: Vec<bool>,
    is_any_reshaped: bool,
}

impl<'a> Judge<'a> {
    pub fn new(round: &'a Round<'a>, build: &'a CheckedBuild, earlier: Option<&'a CheckedBuild>) -> Self {
        let earlier = earlier.filter(|earlier| Arc::ptr_eq(&earlier.planned, &build.planned));
        let reshaped = earlier.map(|earlier| reshaped_steps(build, earlier)).unwrap_or_default();
        Self {
            round,
            build,
            linker: build.linker(),
            neighbourhood: Neighbourhood::new(round, build, earlier),
            earlier,
            is_any_reshaped: reshaped.contains(&true),
            reshaped,
        }
    }

    /// Whether the plan and the shape of every object are as before.
    pub fn has_same_objects(&self) -> bool {
        self.earlier.is_some() && !self.is_any_reshaped
    }

    pub fn step_verdicts(&self) -> Vec<Arc<Verdict>> {
        let verdict = |index: usize| match self.earlier.map(|build| &build.verdicts[index]) {
            Some(old) if self.holds(old) => old.clone(),
            _ if self.round.is_cancelled() => Arc::default(),
            _ => Arc::new(self.judge_step(StepId(index as u32))),
        };
        // Links cost far more than compiles and stand together at the end, so they must not share a task.
        (0..self.build.plan().steps.len()).into_par_iter().with_max_len(4).map(verdict).collect()
    }

    /// The faults of the build files, and of launches, which may start the programs of any of the `judges`.
    pub fn overall_verdict(&self, judges: &[Self], have_same_objects: bool) -> Arc<Verdict> {
        if let Some(earlier) = self.earlier
            && have_same_objects
            && self.holds(&earlier.overall)
        {
            return earlier.overall.clone();
        }

        let reader = Reader::new(&self.build.files);
        let inquiry = Inquiry::new(&self.neighbourhood, &reader);
        let peers = judges.iter().filter(|peer| peer.build.configuration() == self.build.configuration());
        let peers: Vec<_> = peers.map(|peer| context(&peer.linker, &reader, &inquiry)).collect();
        let context = context(&self.linker, &reader, &inquiry);
        let verdict = Verdict::reach(Span::at(self.build.entry().file, 0), &reader, || {
            let mut findings = forelink_rules::build::check_plan(&context);
            findings.extend(forelink_rules::compile::check_plan(&context));
            findings.extend(forelink_rules::abi::check_plan(&context));
            findings.extend(forelink_rules::mpi::check_launches(&context, &peers));
            findings.extend(forelink_rules::load::check_plan(&context, &peers));
            (findings, Vec::new())
        });
        Arc::new(Verdict { asked_neighbourhood: inquiry.was_made(), ..verdict })
    }

    fn judge_step(&self, id: StepId) -> Verdict {
        let (reader, objects) = (Reader::new(&self.build.files), self.build.objects.recording());
        let (linker, inquiry) = (self.linker.noting_in(&objects), Inquiry::new(&self.neighbourhood, &reader));
        let context = context(&linker, &reader, &inquiry);
        objects.note(id);

        let step = context.plan.step(id);
        let verdict = Verdict::reach(step.command.span, &reader, || {
            let findings = forelink_rules::check_step(&context, id);
            let links = matches!(step.action, Action::Link(_) | Action::DeviceLink(_));
            let gaps = if links { context.linker.gaps(id) } else { Vec::new() };
            (findings, gaps)
        });
        Verdict { steps: objects.noted(), asked_neighbourhood: inquiry.was_made(), ..verdict }
    }

    /// Whether the rules would see again all that they saw for a verdict of the round before.
    fn holds(&self, old: &Verdict) -> bool {
        if self.is_any_reshaped && old.steps.iter().any(|step| self.reshaped[step.0 as usize]) {
            return false;
        }
        if old.asked_neighbourhood && !self.neighbourhood.is_as_before() {
            return false;
        }
        self.round.changes.leave_valid(&old.reads, &self.build.files)
    }
}

fn context<'a>(linker: &'a Linker<'a>, files: &'a Reader<'a>, project: &'a Inquiry<'a>) -> Context<'a> {
    let Linker { plan, objects, toolchain, .. } = *linker;
    Context { plan, objects, linker, toolchain, files, project }
}

fn reshaped_steps(build: &CheckedBuild, earlier: &CheckedBuild) -> Vec<bool> {
    let mut reshaped = Vec::with_capacity(build.plan().steps.len());
    for id in build.plan().ids() {
        let job = build.planned.job_of(id);
        let own = job.is_some_and(|job| build.compiled.shape(job) != earlier.compiled.shape(job))
            || build.prebuilt.shape(id) != earlier.prebuilt.shape(id);
        let mut makers = build.plan().step(id).inputs().iter().filter_map(|input| input.made_by);
        reshaped.push(own || makers.any(|maker| reshaped.get(maker.0 as usize) != Some(&false)));
    }
    reshaped
}
