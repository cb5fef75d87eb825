//! Chooses candidates that have nothing to do with each other, so that one trial proves them all.

use std::collections::BTreeMap;

use forelink_model::{Edit, FilePath, Files, Name, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::Candidate;
use super::variants::Witness;
use crate::Diagnostic;

/// One patch, and the findings that it is to repair.
#[derive(Clone)]
pub(super) struct Attempt<'a> {
    pub members: Vec<Member<'a>>,
}

#[derive(Clone)]
pub(super) struct Member<'a> {
    /// The caller's number for it.
    pub task: usize,
    pub diagnostic: &'a Diagnostic,
    pub candidate: Candidate,
}

impl Attempt<'_> {
    pub fn edits(&self) -> &[Edit] {
        self.members.first().map_or(&[], |member| &member.candidate.fix.edits)
    }
}

#[derive(Default)]
pub(super) struct Batch<'a> {
    pub attempts: Vec<Attempt<'a>>,
    by_edits: FxHashMap<Vec<Edit>, usize>,
    /// The lines that are edited, by their starts.
    lines: BTreeMap<Span, LineUse>,
    /// For each step, whether those that touch it can share it.
    steps: FxHashMap<(Option<usize>, FilePath), bool>,
    subjects: FxHashSet<(Option<usize>, Name)>,
    /// A leak is told by the variants that lack the fault, so those must be the same throughout a build.
    witnesses: FxHashMap<usize, Vec<Witness>>,
}

struct LineUse {
    edit: Edit,
    /// It adds an item to a list, as others may at the same place.
    is_shared: bool,
}

impl<'a> Batch<'a> {
    /// False where it must wait for another trial.
    pub fn admit(&mut self, member: Member<'a>, files: &Files) -> bool {
        let (edits, reach) = (&member.candidate.fix.edits, member.candidate.reach.clone());
        let witnesses = reach.build.and_then(|build| self.witnesses.get(&build));
        if witnesses.is_some_and(|known| *known != reach.witnesses) {
            return false;
        }

        let is_shared = reach.shares_steps && reach.edits_build;
        let lines: Vec<_> =
            edits.iter().flat_map(|edit| lines_of(edit, files).map(move |line| (line, edit))).collect();
        let twin = self.by_edits.get(edits).copied();
        let clashes = |(line, edit): &(Span, &Edit)| {
            self.lines.get(line).is_some_and(|known| {
                let are_insertions = known.edit.span.range().is_empty() && edit.span.range().is_empty();
                known.edit != **edit && !(are_insertions && is_shared && known.is_shared)
            })
        };
        let is_taken = |step: &FilePath| {
            self.steps.get(&(reach.build, *step)).is_some_and(|&shared| !shared || !reach.shares_steps)
        };
        let has_rival = reach.shares_steps && self.subjects.contains(&(reach.build, reach.subject));
        if twin.is_none() && (has_rival || lines.iter().any(clashes) || reach.steps.iter().any(is_taken)) {
            return false;
        }

        for (line, edit) in lines {
            self.lines.insert(line, LineUse { edit: edit.clone(), is_shared });
        }
        self.steps.extend(reach.steps.iter().map(|&step| ((reach.build, step), reach.shares_steps)));
        if reach.shares_steps && !reach.edits_build {
            self.subjects.insert((reach.build, reach.subject));
        }
        self.witnesses.extend(reach.build.map(|build| (build, reach.witnesses.clone())));

        match twin {
            Some(index) => self.attempts[index].members.push(member),
            None => {
                self.by_edits.insert(edits.clone(), self.attempts.len());
                self.attempts.push(Attempt { members: vec![member] });
            }
        }
        true
    }
}

/// The start of each line that an edit touches.
fn lines_of(edit: &Edit, files: &Files) -> impl Iterator<Item = Span> + use<> {
    let (file, mut starts) = (files.real(edit.span.file), Vec::new());
    if let Ok(text) = files.read(edit.span.file) {
        let (first, last) = (text.position(edit.span.start as usize), text.position(edit.span.end as usize));
        starts.extend((first.line..=last.line).map(|line| Span::at(file, text.line_range(line).start)));
    }
    starts.into_iter()
}
