//! Lays edits over the files, analyses again, and says what they have done.

use std::sync::Arc;

use forelink_model::{Files, Name, Severity};
use rustc_hash::{FxHashMap, FxHashSet};

use super::batch::Attempt;
use super::calls::{CallEffects, call_effects};
use super::placed::PlacedEdits;
use super::proof::Prover;
use super::standing::{Comparison, SideEffect, SideEffectKind};
use super::variants::{Variant, VariantKey, Witness};
use crate::check::{Changes, check_variant};
use crate::diagnostic::Fault;
use crate::{Analysis, CheckedBuild, Diagnostic};

pub(super) struct Trial {
    pub after: Arc<Analysis>,
    pub edits: PlacedEdits,
    pub side_effects: Vec<SideEffect>,
    pub calls: CallEffects,
    /// Those that were checked again, as they stand after the edits.
    pub variants: FxHashMap<VariantKey, Arc<Variant>>,
    /// The faults that are still there, or that a gap now hides.
    remaining: FxHashSet<Fault>,
}

impl Trial {
    pub fn is_of(&self, attempts: &[Attempt]) -> bool {
        let edits = PlacedEdits::new(attempts.iter().map(Attempt::edits));
        edits.0.iter().map(|it| (&it.edit, &it.owners)).eq(self
            .edits
            .0
            .iter()
            .map(|it| (&it.edit, &it.owners)))
    }

    pub fn repairs(&self, diagnostic: &Diagnostic) -> bool {
        !diagnostic.faults.iter().any(|fault| self.remaining.contains(fault))
    }
}

impl Prover<'_> {
    /// `None` where the edits do not fit together, or it was cancelled.
    pub fn trial(&mut self, attempts: &[Attempt]) -> Option<Trial> {
        let edits = PlacedEdits::new(attempts.iter().map(Attempt::edits));
        let (files, changes) = self.overlaid(&edits)?;
        let before = self.before;
        let earlier = Some((before, &changes));
        let after = Arc::new(Analysis::new(
            before.scope.clone(),
            before.setup.clone(),
            files,
            earlier,
            self.control,
        )?);

        let members = || attempts.iter().flat_map(|attempt| &attempt.members);
        let subjects: FxHashSet<_> = members().map(|member| member.candidate.reach.subject).collect();
        let mut witnesses = FxHashMap::default();
        witnesses.extend(
            members().filter_map(|it| Some((it.candidate.reach.build?, &it.candidate.reach.witnesses))),
        );

        let mut trial = Trial {
            remaining: self.remaining(&after),
            side_effects: self.effects_without_build(&after, &subjects),
            after: after.clone(),
            edits,
            calls: CallEffects::default(),
            variants: FxHashMap::default(),
        };
        if let (Some(old), Some(new)) = (before.unplanned_as_sources(), after.unplanned_as_sources()) {
            call_effects(&old, &new, &mut trial.calls);
        }

        let later: FxHashMap<_, _> =
            after.builds.iter().map(|it| ((it.entry(), it.configuration()), it)).collect();
        for (index, old) in before.builds.iter().enumerate() {
            // Even a build that keeps its plan is walked.
            self.work += 1 + old.plan().steps.len() / 20;
            let Some(&new) = later.get(&(old.entry(), old.configuration())) else {
                if old.plan().steps.iter().any(|step| step.link().is_some()) {
                    trial.side_effects.push(SideEffect::new(SideEffectKind::Harms, old, None));
                }
                continue;
            };
            if new.is_unchanged_from(old) && !witnesses.contains_key(&index) {
                continue;
            }

            let standing = self.standing(index);
            let comparison = Comparison {
                before: old,
                standing: &standing,
                after: new,
                edits: &trial.edits,
                subjects: &subjects,
            };
            trial.side_effects.extend(comparison.side_effects());
            self.note_recheck(old, new, &mut trial.calls);

            // A build that only shares an edited file has no fault of its own to look for.
            let unsure = |key| Witness { key, is_sound: false };
            let own = witnesses.get(&index).map(|own| own.to_vec());
            for witness in
                own.unwrap_or_else(|| self.variant_keys(old, &[]).into_iter().map(unsure).collect())
            {
                self.try_variant(&witness, old, &changes, &subjects, &mut trial)?;
            }
        }

        tracing::debug!(fixes = attempts.len(), side_effects = ?trial.side_effects, "made a trial");
        Some(trial)
    }

    fn try_variant(
        &mut self,
        witness: &Witness,
        build: &CheckedBuild,
        changes: &Changes,
        subjects: &FxHashSet<Name>,
        trial: &mut Trial,
    ) -> Option<()> {
        let variant = self.variant(&witness.key, build)?;
        let old = &variant.checked;
        let new = check_variant(&trial.after.round(changes, self.control), &old.planned.configuration, old)?;

        let comparison = Comparison {
            before: old,
            standing: &variant.standing,
            after: &new,
            edits: &trial.edits,
            subjects,
        };
        let mut effects = comparison.side_effects();
        // What another configuration gets as far as is no blemish of this fix.
        effects.retain(|effect| effect.kind != SideEffectKind::Uncovers);
        if witness.is_sound {
            effects.extend(comparison.leaks());
        }
        if !effects.is_empty() {
            tracing::debug!(variant = ?witness.key.difference, ?effects, "a fix reaches another configuration");
        }

        trial.side_effects.extend(effects);
        self.note_recheck(old, &new, &mut trial.calls);
        trial.variants.insert(witness.key.clone(), Arc::new(Variant::new(new)));
        Some(())
    }

    /// Counts the work of checking a build again, and looks at the calls in the sources that were read again.
    fn note_recheck(&mut self, old: &CheckedBuild, new: &CheckedBuild, calls: &mut CallEffects) {
        let (old_sources, new_sources) = (old.sources(), new.sources());
        self.work += new_sources.work_since(&old_sources);
        if !Arc::ptr_eq(&old.planned, &new.planned) {
            self.work += new.plan().steps.len();
        }
        call_effects(&old_sources, &new_sources, calls);
    }

    pub fn overlaid(&self, edits: &PlacedEdits) -> Option<(Files, Changes)> {
        let before = &self.before.files;
        let (mut files, mut changes) = (before.clone(), Changes::none());
        let mut edited = FxHashSet::default();

        for own in edits.0.chunk_by(|first, second| first.edit.span.file == second.edit.span.file) {
            let file = own.first()?.edit.span.file;
            let text = Arc::new(before.read(file).ok()?.edited(own.iter().map(|placed| &placed.edit))?);

            // Every build that reaches the file through a symbolic link gets the edit too.
            for name in before.aliases(file).into_iter().chain([file]) {
                if !edited.insert(name) {
                    return None;
                }
                files.overlay(name, Ok(text.clone()));
                changes.add(name);
            }
        }
        Some((files, changes))
    }

    fn remaining(&self, after: &Analysis) -> FxHashSet<Fault> {
        let mut remaining = FxHashSet::default();
        for (finding, build) in after.findings() {
            // A fault may be made harmless. One that a gap has lowered has only been hidden.
            let fault = Fault::of(finding, build.map(|(_, build)| build));
            let was_info = self.severities.get(&fault) == Some(&Severity::Info);
            if finding.severity > Severity::Info || was_info || !finding.unsure.is_empty() {
                remaining.insert(fault);
            }
        }
        remaining
    }

    /// Among the sources that no build compiles.
    fn effects_without_build(&self, after: &Analysis, subjects: &FxHashSet<Name>) -> Vec<SideEffect> {
        let mut effects = Vec::new();
        for (finding, _) in
            after.findings().filter(|(it, build)| build.is_none() && it.severity > Severity::Info)
        {
            if self.severities.get(&Fault::of(finding, None)) <= Some(&Severity::Info) {
                let is_next = subjects.contains(&finding.subject);
                let kind = if is_next { SideEffectKind::Uncovers } else { SideEffectKind::Harms };
                effects.push(SideEffect { kind, build: None, step: Some(finding.span.file) });
            }
        }
        effects
    }
}
