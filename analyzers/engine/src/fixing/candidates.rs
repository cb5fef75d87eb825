//! The patches that could repair a finding, ready to be tried.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use forelink_model::{Edit, FilePath, Name, Patch, Reader, Remedy, Request, StepId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Fix;
use super::columns::keep_columns;
use super::proof::Prover;
use super::protected::Protection;
use super::variants::Witness;
use crate::control::contained;
use crate::diagnostic::Place;
use crate::{Analysis, Diagnostic};

#[derive(Clone)]
pub(super) struct Candidate {
    pub fix: Fix,
    pub reach: Arc<Reach>,
    /// How often it has been extended to further calls.
    pub amendments: usize,
}

/// What a remedy is meant to touch.
pub(super) struct Reach {
    /// An index into [`Analysis::builds`].
    pub build: Option<usize>,
    /// The steps with the fault, those that are to change, and all that use their outputs.
    pub steps: FxHashSet<FilePath>,
    pub subject: Name,
    /// It changes declarations or supplies definitions, so others can do the like for the same link at once.
    pub shares_steps: bool,
    pub edits_build: bool,
    pub witnesses: Vec<Witness>,
}

/// The patches of one remedy.
#[derive(Default)]
pub(super) struct Written {
    pub candidates: VecDeque<Candidate>,
    pub advice: Option<String>,
}

/// The findings that ask for the same: one rule, about one thing, in one build.
pub(super) type Peers = FxHashMap<(Option<usize>, &'static str, Name), Arc<BTreeSet<StepId>>>;

pub(super) fn peers_of(analysis: &Analysis) -> Peers {
    let mut peers = Peers::default();
    for Diagnostic { finding, build, .. } in &analysis.diagnostics {
        let requests = finding.remedies.iter().flat_map(|remedy| &remedy.requests);
        let steps = peers.entry((*build, finding.rule.name, finding.subject)).or_default();
        Arc::make_mut(steps).extend(requests.filter_map(Request::step));
    }
    peers
}

impl Prover<'_> {
    /// `None` where it was cancelled, or is past the budget.
    pub fn write(&mut self, diagnostic: &Diagnostic, remedy: &Remedy) -> Option<Written> {
        let reach = Arc::new(self.reach(diagnostic, remedy)?);
        let mut written = Written::default();

        for Patch { title, edits } in self.patches(diagnostic, remedy, &reach) {
            let protected = edits.iter().find_map(|it| Some((it.span.file, self.protection(it.span.file)?)));
            if let Some((file, protection)) = protected {
                written.advice.get_or_insert_with(|| protection.advice(&title, file, self.before.root()));
            } else if let Some(edits) = self.fitted(edits, &self.before.files.clone()) {
                let fix = Fix { title, safe: remedy.safe, edits };
                written.candidates.push_back(Candidate { fix, reach: reach.clone(), amendments: 0 });
            }
        }
        Some(written)
    }

    fn reach(&mut self, diagnostic: &Diagnostic, remedy: &Remedy) -> Option<Reach> {
        let only_adds = |it: &Request| {
            matches!(it, Request::Edit(_) | Request::AddSource { .. } | Request::AddInput { .. })
        };
        let mut reach = Reach {
            build: diagnostic.build,
            steps: diagnostic.faults.iter().map(|fault| fault.place.file).collect(),
            subject: diagnostic.finding.subject,
            shares_steps: remedy.requests.iter().all(only_adds),
            edits_build: remedy.requests.iter().any(|request| !matches!(request, Request::Edit(_))),
            witnesses: Vec::new(),
        };
        let Some(index) = diagnostic.build else { return Some(reach) };
        let build = &self.before.builds[index];

        let mut steps: Vec<_> = remedy.requests.iter().filter_map(Request::step).collect();
        steps.extend(diagnostic.finding.step);
        let keys = self.variant_keys(build, &steps);
        let unchecked = keys.iter().filter(|key| !self.variants.contains_key(key)).count();
        // Each is checked as it is, and again with the fix.
        let edited = remedy.requests.iter().filter_map(|request| match request {
            Request::Edit(edit) => Some(build.sources().work_of(edit.span.file)),
            _ => None,
        });
        // An edited source is read once for its object, and twice for what its calls pass.
        let per_check = 3 * edited.max().unwrap_or(0);
        // Some variants change a macro, and read every source again.
        let per_variant = build.plan().steps.len() + build.sources().work_of_all() / 8;
        if !self.can_afford(2 * unchecked * per_variant + (1 + keys.len()) * per_check) {
            return None;
        }
        reach.witnesses = self.witnesses(diagnostic, index, keys)?;

        let users = self.users(index);
        let mut seen = FxHashSet::default();
        while let Some(step) = steps.pop() {
            if seen.insert(step) {
                reach.steps.insert(Place::of_step(build, step).file);
                steps.extend(&users[step.0 as usize]);
            }
        }
        Some(reach)
    }

    fn patches(&self, diagnostic: &Diagnostic, remedy: &Remedy, reach: &Reach) -> Vec<Patch> {
        let as_edit = |request: &Request| match request {
            Request::Edit(edit) => Some(edit.clone()),
            _ => None,
        };
        if let Some(mut edits) = remedy.requests.iter().map(as_edit).collect::<Option<Vec<_>>>() {
            let mut further = self.before.following(&edits);
            further.retain(|edit| Protection::of(edit.span.file, self.before).is_none());
            edits.extend(further);
            return vec![Patch { title: remedy.title.clone(), edits }];
        }

        let Some(build) = diagnostic.build.and_then(|index| self.before.builds.get(index)) else {
            return Vec::new();
        };
        let Ok(writer) = &build.planned.build else { return Vec::new() };

        let finding = &diagnostic.finding;
        let peers = self.peers.get(&(diagnostic.build, finding.rule.name, finding.subject));
        let circumstances =
            self.circumstances(build, remedy, &reach.witnesses, peers.cloned().unwrap_or_default());
        let remedy = Remedy { circumstances, ..remedy.clone() };
        let write = || writer.write(&remedy, build.toolchain(), &Reader::new(&self.before.files));
        contained(finding.span, write).unwrap_or_default()
    }

    pub fn protection(&mut self, file: FilePath) -> Option<Protection> {
        if self.frozen.contains(&file) {
            return Some(Protection::Excluded);
        }
        *self.protections.entry(file).or_insert_with(|| Protection::of(file, self.before))
    }

    /// The edits sorted, and in each file's encoding and columns. `None` where a file cannot take them.
    pub fn fitted(&mut self, mut edits: Vec<Edit>, files: &forelink_model::Files) -> Option<Vec<Edit>> {
        edits.sort_by_key(|edit| edit.span);
        edits.dedup();

        let mut fitted = Vec::new();
        for own in edits.chunk_by(|first, second| first.span.file == second.span.file) {
            let file = own.first()?.span.file;
            let text = files.read(file).ok()?;
            if !own.iter().all(|edit| text.can_hold(&edit.text)) {
                return None;
            }

            match self.fixed_widths.get_or_insert_with(|| self.before.fixed_widths()).get(&file) {
                Some(&width) => fitted.extend(keep_columns(&text, own, width)?),
                None => fitted.extend_from_slice(own),
            }
        }
        Some(fitted)
    }
}
