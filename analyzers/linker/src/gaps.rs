//! What keeps the prediction of a link from being complete, and which claims that spoils.

use std::collections::BTreeSet;
use std::sync::Arc;

use forelink_model::{Doubt, Gap, Hidden, StepId, Symbol};

use crate::{Found, Linker};

/// The parts of a link, and of the project's libraries in it, that are not wholly known.
#[derive(Default)]
struct Unknowns {
    inputs: Vec<Arc<Gap>>,
    /// ld stops at a library, so what that was to define is unknown as well.
    lacks_library: bool,
    objects: BTreeSet<StepId>,
    seen: BTreeSet<StepId>,
}

/// What a link may hold beyond what the simulation saw.
pub struct Blindness {
    hides_anything: bool,
    /// In lower case.
    names: BTreeSet<&'static str>,
}

impl Blindness {
    /// Whether an input is wholly unknown.
    pub fn is_open(&self) -> bool {
        self.hides_anything
    }

    /// Whether an unread part of a source names `symbol`, and so may well define it.
    pub fn hides(&self, symbol: Symbol) -> bool {
        let name = symbol.name.to_lowercase();
        let last =
            ["::", "_mod_"].iter().fold(name.as_str(), |name, mark| name.rsplit(mark).next().unwrap_or(name));
        [name.as_str(), last, last.trim_start_matches('~'), last.trim_end_matches('_')]
            .iter()
            .any(|it| self.names.contains(it))
            || last.starts_with("operator") && self.names.contains("operator")
    }

    pub fn may_define(&self, symbol: Symbol) -> bool {
        self.is_open() || self.hides(symbol)
    }
}

impl Linker<'_> {
    /// What keeps the prediction of a link or device link from being complete.
    pub fn gaps(&self, step: StepId) -> Vec<Arc<Gap>> {
        let unknowns = self.unknowns(step);
        let mut gaps = unknowns.inputs;
        for object in unknowns.objects {
            let spots = self.objects.get(object).into_iter().flat_map(|object| &object.blind_spots);
            gaps.extend(spots.map(|spot| spot.gap.clone()));
        }
        for object in self.host(step).into_iter().flat_map(|outcome| outcome.objects()) {
            let compile = self.plan.step(object);
            if compile.compile().is_some_and(|compile| compile.config.has_unknown_flags) {
                let unknown = compile.command.words.iter().filter(|word| word.is_unknown());
                gaps.extend(unknown.filter_map(|word| word.doubt.as_ref().map(Doubt::gap)).cloned());
            }
        }
        gaps.sort();
        gaps.dedup();
        gaps
    }

    /// What a link or device link may define unseen.
    pub fn blindness(&self, step: StepId) -> Blindness {
        let unknowns = self.unknowns(step);
        let hides_anything = unknowns.lacks_library || !unknowns.inputs.is_empty();
        let mut blindness = Blindness { hides_anything, names: BTreeSet::new() };
        let objects = unknowns.objects.iter().filter_map(|&object| self.objects.get(object));
        for spot in objects.flat_map(|object| &object.blind_spots) {
            match &spot.hides {
                Hidden::Nothing => {}
                Hidden::Names(names) => blindness.names.extend(names.iter().map(|name| name.as_str())),
                Hidden::Anything => blindness.hides_anything = true,
            }
        }
        blindness
    }

    fn unknowns(&self, step: StepId) -> Unknowns {
        let mut unknowns = Unknowns::default();
        let mut pending = vec![step];
        while let Some(link) = pending.pop() {
            for found in self.inputs(link) {
                match found {
                    Found::Unknown(gap) => unknowns.inputs.push(gap.clone()),
                    // nvlink passes over a library that it does not find.
                    Found::NotFound => unknowns.lacks_library |= self.plan.step(link).link().is_some(),
                    Found::Object(object) => {
                        unknowns.objects.insert(*object);
                    }
                    Found::Archive(archive) | Found::Merged(archive) if unknowns.seen.insert(*archive) => {
                        let index = self.archive(*archive);
                        unknowns.inputs.extend_from_slice(&index.unknown);
                        unknowns.objects.extend(&index.doubtful);
                    }
                    Found::Shared(library) if unknowns.seen.insert(*library) => pending.push(*library),
                    _ => {}
                }
            }
        }
        unknowns
    }
}
