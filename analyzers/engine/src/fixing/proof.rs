//! Proves a fix: with its edits laid over the files, the finding is gone and nothing that passed now fails.

use std::collections::BTreeSet;
use std::sync::Arc;

use forelink_model::{Edit, Finding, Patch, Reader, Remedy, Request, Severity, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::saving::is_inside;
use super::{Fix, Safety};
use crate::check::Changes;
use crate::control::contained;
use crate::diagnostic::{Fault, Place};
use crate::{Analysis, Control, Diagnostic};

pub(super) struct Prover<'a> {
    before: &'a Analysis,
    faults: FxHashMap<Fault, Severity>,
    /// The steps that neither fail nor wait on one that does.
    passing: FxHashSet<Place>,
    trials: FxHashMap<Vec<Edit>, Option<Arc<Trial>>>,
    /// The size of the builds that its trials have redone.
    pub steps_tried: usize,
}

/// A set of edits that breaks nothing.
struct Trial {
    after: Arc<Analysis>,
    faults: FxHashMap<Fault, Severity>,
    /// It lets a step that was failing anyway get as far as another fault.
    uncovers: bool,
}

type Proved = (Fix, Arc<Trial>);

impl<'a> Prover<'a> {
    pub fn new(before: &'a Analysis) -> Self {
        let (faults, passing) = (faults_of(before), passing_steps(before));
        Self { before, faults, passing, trials: FxHashMap::default(), steps_tried: 0 }
    }

    /// A fix that only leads to the next fault is left out where another leads to none.
    pub fn fixes(&mut self, diagnostic: &Diagnostic) -> Vec<Fix> {
        let proved: Vec<_> =
            diagnostic.finding.remedies.iter().filter_map(|remedy| self.prove(diagnostic, remedy)).collect();
        let any_whole = proved.iter().any(|(_, trial)| !trial.uncovers);
        let mut fixes: Vec<Fix> = Vec::new();
        for (fix, trial) in proved {
            if !(any_whole && trial.uncovers) && fixes.iter().all(|other| other.edits != fix.edits) {
                fixes.push(fix);
            }
        }
        fixes
    }

    /// The first fix that holds, and the analysis after it.
    pub fn best(&mut self, diagnostic: &Diagnostic, safety: Safety) -> Option<(Fix, Arc<Analysis>)> {
        let allowed = diagnostic.finding.remedies.iter().filter(|it| it.safe || safety == Safety::AlsoUnsafe);
        let (fix, trial) = first_whole(allowed.filter_map(|remedy| self.prove(diagnostic, remedy)))?;
        Some((fix, trial.after.clone()))
    }

    /// The best way to write the remedy that holds.
    fn prove(&mut self, diagnostic: &Diagnostic, remedy: &Remedy) -> Option<Proved> {
        // An error that sinks to a warning has only been hidden behind a gap.
        let floor = Severity::Warning.min(*self.faults.get(diagnostic.faults.first()?)?);
        let patches = self.write(diagnostic, remedy);
        first_whole(patches.into_iter().filter_map(|Patch { title, mut edits }| {
            edits.sort_by_key(|edit| edit.span);
            edits.dedup();
            tracing::debug!(rule = diagnostic.finding.rule.name, title, "trying a fix");
            let trial = self.trial(&edits)?;
            let remains = |fault| trial.faults.get(fault).is_some_and(|&now| now >= floor);
            (!diagnostic.faults.iter().any(remains))
                .then(|| (Fix { title, safe: remedy.safe, edits }, trial.clone()))
        }))
    }

    fn write(&self, diagnostic: &Diagnostic, remedy: &Remedy) -> Vec<Patch> {
        let as_edit = |request: &Request| match request {
            Request::Edit(edit) => Some(edit.clone()),
            _ => None,
        };
        if let Some(edits) = remedy.requests.iter().map(as_edit).collect() {
            return vec![Patch { title: remedy.title.clone(), edits }];
        }
        let Some(build) = diagnostic.build.and_then(|index| self.before.builds.get(index)) else {
            return Vec::new();
        };
        let Ok(writer) = &build.planned.build else { return Vec::new() };
        let write = || writer.write(remedy, build.toolchain(), &Reader::new(&self.before.files));
        contained(diagnostic.finding.span, write).unwrap_or_default()
    }

    fn trial(&mut self, edits: &[Edit]) -> Option<Arc<Trial>> {
        if let Some(known) = self.trials.get(edits) {
            return known.clone();
        }
        let trial = self.analyse_with(edits).and_then(|after| self.judge(after, edits)).map(Arc::new);
        tracing::debug!(edits = edits.len(), is_harmless = trial.is_some(), "tried the edits");
        self.trials.insert(edits.to_vec(), trial.clone());
        trial
    }

    fn analyse_with(&mut self, edits: &[Edit]) -> Option<Analysis> {
        let before = self.before;
        let (mut files, mut changes) = (before.files.clone(), Changes::none());
        let edited: BTreeSet<_> = edits.iter().map(|edit| edit.span.file).collect();

        for &file in &edited {
            let is_generated = before.builds.iter().any(|build| build.plan().generated.contains_key(&file));
            let text =
                before.files.read(file).ok().filter(|_| !is_generated && is_inside(file, before.root()))?;
            let text = Arc::new(text.edited(edits.iter().filter(|edit| edit.span.file == file))?);
            // Every build that reaches the file through a symbolic link gets the edit too.
            let aliases = before.files.aliases(file);
            if aliases.iter().any(|alias| edited.contains(alias)) {
                return None;
            }
            for name in aliases.into_iter().chain([file]) {
                files.overlay(name, Ok(text.clone()));
                changes.add(name);
            }
        }

        let after = Analysis::new(
            before.scope.clone(),
            before.setup.clone(),
            files,
            Some((before, &changes)),
            &Control::default(),
        )?;
        let replanned = after
            .builds
            .iter()
            .filter(|new| !before.builds.iter().any(|old| Arc::ptr_eq(&old.planned, &new.planned)));

        // Even a trial that keeps every plan walks them all.
        let walked = after.builds.iter().map(|build| build.plan().steps.len()).sum::<usize>() / 20;
        self.steps_tried += 1 + walked + replanned.map(|build| build.plan().steps.len()).sum::<usize>();
        Some(after)
    }

    fn judge(&self, after: Analysis, edits: &[Edit]) -> Option<Trial> {
        let mut uncovers = false;
        for (finding, build) in after.findings().filter(|(finding, _)| finding.severity > Severity::Info) {
            let fault = Fault::of(finding, build.map(|(_, build)| build));
            if self.faults.get(&fault).is_some_and(|&was| was > Severity::Info) {
                continue;
            }
            if self.passing.contains(&fault.place) || points_into(finding, edits) {
                return None;
            }
            uncovers = true;
        }
        // A patch that makes a program vanish from the build has not repaired it.
        let keeps_programs = linked_places(self.before).is_subset(&linked_places(&after));
        keeps_programs.then(|| Trial { faults: faults_of(&after), after: Arc::new(after), uncovers })
    }
}

/// The first fix that leaves no new fault or, failing that, the first that only uncovers one.
fn first_whole(proved: impl Iterator<Item = Proved>) -> Option<Proved> {
    let mut fallback = None;
    for candidate in proved {
        if !candidate.1.uncovers {
            return Some(candidate);
        }
        fallback.get_or_insert(candidate);
    }
    fallback
}

fn faults_of(analysis: &Analysis) -> FxHashMap<Fault, Severity> {
    let mut faults = FxHashMap::default();
    for (finding, build) in analysis.findings() {
        let worst =
            faults.entry(Fault::of(finding, build.map(|(_, build)| build))).or_insert(finding.severity);
        *worst = finding.severity.max(*worst);
    }
    faults
}

fn passing_steps(analysis: &Analysis) -> FxHashSet<Place> {
    let mut passing = FxHashSet::default();
    for build in &analysis.builds {
        let faulty = build.findings().filter(|finding| finding.severity > Severity::Info);
        let mut failing: FxHashSet<_> = faulty.filter_map(|finding| finding.step).collect();
        // A build file that stops its tool keeps every step from running.
        let is_stopped = !build.plan().faults.is_empty();
        for id in build.plan().ids() {
            let mut makers = build.plan().step(id).inputs().iter().filter_map(|input| input.made_by);
            if is_stopped || failing.contains(&id) || makers.any(|maker| failing.contains(&maker)) {
                failing.insert(id);
            } else {
                passing.insert(Place::of_step(build, id));
            }
        }
    }
    passing
}

fn linked_places(analysis: &Analysis) -> FxHashSet<Place> {
    let links = analysis.builds.iter().flat_map(|build| {
        let ids = build.plan().ids().filter(|&id| build.plan().step(id).link().is_some());
        ids.map(move |id| Place::of_step(build, id))
    });
    links.collect()
}

/// Whether the finding stands in text that the sorted edits wrote, which makes it their own doing.
fn points_into(finding: &Finding, edits: &[Edit]) -> bool {
    let mut shift = 0;
    edits.iter().filter(|edit| edit.span.file == finding.span.file).any(|edit| {
        let start = (edit.span.start as usize).saturating_add_signed(shift);
        shift += edit.text.len() as isize - edit.span.range().len() as isize;
        !edit.text.is_empty()
            && Span::new(edit.span.file, start..start + edit.text.len()).contains(finding.span)
    })
}
