//! What keeps the prediction of a link from being complete.

use std::collections::BTreeSet;
use std::sync::Arc;

use forelink_model::{
    Aspect, Doubt, Gap, GapKind, Hidden, Input, InputName, Name, Object, Odds, StepDoubt, StepId, Symbol,
    names,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Found, Linker};

/// What a link, with the project's libraries in it, may hold beyond what the simulation saw.
#[derive(Default)]
pub struct Blindness {
    /// The parts that are wholly unknown.
    pub openings: Vec<Opening>,
    /// The inputs that a branch would have added, had it not been passed over on an assumption.
    pub passed_over: Vec<StepDoubt>,
    /// The identifiers in the unread parts of its sources, as [`names::folded`] spells them.
    names: FxHashMap<String, Arc<Gap>>,
    /// The objects that are not wholly known, whether or not the link draws them in.
    objects: BTreeSet<StepId>,
    /// Of a shared library's, those that are only in the other shared libraries which it takes.
    distant: BTreeSet<StepId>,
    /// The link, and the steps that make the project's libraries in it.
    steps: BTreeSet<StepId>,
}

/// A part of a link that may define anything.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Opening {
    pub gap: Arc<Gap>,
    pub unseen: Unseen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unseen {
    /// Any number of objects and libraries.
    Words,
    /// One library, by what follows `-l` or by its file's name.
    Library(Name),
    /// A library at which ld stops, and which has a finding of its own.
    NotFound,
    /// An object that no known step makes.
    Object,
    /// A source of the project that could not be read.
    Source,
}

impl Opening {
    pub(crate) fn of(input: &Input, gap: &Arc<Gap>) -> Self {
        let unseen = match input.named {
            InputName::Library(name) => Unseen::Library(name),
            InputName::Path(path) if path.extension() == "o" => Unseen::Object,
            InputName::Path(path) => Unseen::Library(path.file_name().into()),
            InputName::Unknown(_) => Unseen::Words,
        };
        Self { gap: gap.clone(), unseen }
    }
}

impl Blindness {
    /// Whether an input is wholly unknown.
    pub fn is_open(&self) -> bool {
        !self.openings.is_empty()
    }

    /// The gap of an unread part of a source that names `symbol`, and so may well define it.
    pub fn hiding(&self, symbol: Symbol) -> Option<&Arc<Gap>> {
        if self.names.is_empty() {
            return None;
        }

        find_name(symbol, |name| self.names.get(name))
    }
}

/// The first answer of `look_up` for a way in which a source may spell `symbol`.
fn find_name<T>(symbol: Symbol, look_up: impl Fn(&str) -> Option<T>) -> Option<T> {
    let stem = names::stem(&symbol.name);
    let spelt = if stem.starts_with("operator") { "operator" } else { stem.trim_start_matches('~') };
    let spellings = [&names::folded(&symbol.name), &stem, spelt];
    if let Some(found) = spellings.into_iter().find_map(&look_up) {
        return Some(found);
    }

    // nvfortran's `clock_tick_` is named by a part that holds both `clock` and `tick`.
    let mut members = names::fortran::readings_of(&symbol.name).into_iter();
    members.find_map(|member| look_up(member.module).and(look_up(member.name)))
}

impl Linker<'_> {
    /// What a link or device link may define unseen.
    pub fn blindness(&self, step: StepId) -> &Blindness {
        self.known(step).blindness.get_or_init(|| {
            let mut blindness = Blindness::default();
            self.add_inputs(step, &mut blindness);
            self.add_sources(&mut blindness);

            for &step in &blindness.steps {
                let adds_inputs = |it: &&StepDoubt| {
                    it.is_passed_over && matches!(it.aspect, Aspect::Inputs | Aspect::Anything)
                };
                blindness.passed_over.extend(self.plan.step(step).doubts.iter().filter(adds_inputs).cloned());
            }

            self.add_assumed_makers(step, &mut blindness);

            blindness.openings.sort();
            blindness.openings.dedup();
            Box::new(blindness)
        })
    }

    /// Where a library is made in a branch that could go either way, the other branch may put more into it.
    fn add_assumed_makers(&self, link: StepId, blindness: &mut Blindness) {
        let own = &self.plan.step(link).command.doubt;
        for &step in &blindness.steps {
            let Some(doubt) = &self.plan.step(step).command.doubt else { continue };

            if doubt.gap().odds == Odds::Even && own.as_ref() != Some(doubt) {
                let (aspect, text) = (Aspect::Anything, Name::default());
                blindness.passed_over.push(StepDoubt {
                    aspect,
                    doubt: doubt.clone(),
                    text,
                    is_passed_over: true,
                });
            }
        }
    }

    fn add_inputs(&self, step: StepId, blindness: &mut Blindness) {
        blindness.steps.insert(step);

        let is_shared = self.plan.step(step).link().is_some_and(|link| link.shared);
        let (mut pending, mut own_objects) = (vec![step], None);
        while let Some(link) = pending.pop() {
            if link != step && is_shared {
                own_objects.get_or_insert_with(|| blindness.objects.clone());
            }

            let step = self.plan.step(link);
            for (input, found) in step.inputs().iter().zip(self.inputs(link)) {
                match *found {
                    Found::Unknown(ref gap) => blindness.openings.push(Opening::of(input, gap)),
                    // nvlink passes over a library that it does not find.
                    Found::NotFound if step.link().is_some() => {
                        blindness.openings.push(self.not_found(link, input))
                    }
                    Found::Object(object) => {
                        blindness.objects.insert(object);
                    }
                    Found::Archive(archive) | Found::Merged(archive) if blindness.steps.insert(archive) => {
                        let index = self.archive(archive);
                        blindness.openings.extend_from_slice(&index.unknown);
                        blindness.objects.extend(&index.doubtful);
                    }
                    Found::Shared(library) if blindness.steps.insert(library) => pending.push(library),
                    _ => {}
                }
            }
        }

        if let Some(own) = own_objects {
            blindness.distant = &blindness.objects - &own;
        }
    }

    fn not_found(&self, link: StepId, input: &Input) -> Opening {
        let command = &self.plan.step(link).command;
        let span = input.word.map_or(command.span, |word| command.span_of(word));
        let flag = match input.named {
            InputName::Library(name) => format!("-l{name}"),
            _ => "a library".to_owned(),
        };

        let gap = Gap::new(
            GapKind::AbsentLibrary,
            flag.as_str(),
            span,
            format!("ld does not find {flag}, so what that was to define is unknown"),
        );
        Opening { gap: gap.settled_by("mend that first").shared(), unseen: Unseen::NotFound }
    }

    fn add_sources(&self, blindness: &mut Blindness) {
        let objects = blindness.objects.iter().filter_map(|&object| self.objects.get(object));
        // What a header hides is one list for all its includers.
        let mut seen = FxHashSet::default();
        for spot in objects.flat_map(|object| &object.blind_spots) {
            match &spot.hides {
                Hidden::Nothing => {}
                Hidden::Names(hidden) if !seen.insert(Arc::as_ptr(hidden).addr()) => {}
                Hidden::Names(hidden) => {
                    for name in hidden.iter() {
                        blindness.names.entry(names::folded(name)).or_insert_with(|| spot.gap.clone());
                    }
                }
                Hidden::Anything => {
                    blindness.openings.push(Opening { gap: spot.gap.clone(), unseen: Unseen::Source })
                }
            }
        }
    }

    /// What keeps the prediction of a link or device link from being complete.
    pub fn gaps(&self, link: StepId) -> Vec<Arc<Gap>> {
        let blindness = self.blindness(link);
        let mut gaps = BTreeSet::new();

        for opening in &blindness.openings {
            if opening.unseen != Unseen::NotFound {
                gaps.insert(&opening.gap);
            }
        }

        for &step in &blindness.objects {
            let Some(object) = self.objects.get(step).filter(|it| !it.blind_spots.is_empty()) else {
                continue;
            };
            if !blindness.distant.contains(&step) || self.reaches_across(link, object) {
                gaps.extend(object.blind_spots.iter().map(|spot| &spot.gap));
            }
        }

        let compiles = self.host(link).into_iter().flat_map(|outcome| outcome.objects());
        for step in blindness.steps.iter().copied().chain(compiles) {
            let doubts = self.plan.step(step).doubts.iter().filter(|doubt| self.spoils(link, step, doubt));
            gaps.extend(doubts.map(|doubt| doubt.doubt.gap()));
        }

        gaps.into_iter().cloned().collect()
    }

    /// Whether what is unknown of an object in one shared library could change the link of another.
    ///
    /// ld does not ask what the first leaves undefined, so only the definitions that the second wants of it count.
    fn reaches_across(&self, link: StepId, object: &Object) -> bool {
        let Some(outcome) = self.host(link) else { return true };

        for assumed in object.definitions.iter().filter(|definition| definition.premise.is_some()) {
            if outcome.borrowed.iter().any(|wanted| wanted.symbol.name == assumed.symbol.name) {
                return true;
            }
        }

        let mut wanted = outcome.unresolved.iter().filter(|it| it.left_by.is_none()).peekable();
        if wanted.peek().is_none() {
            return false;
        }
        let mut hidden = FxHashSet::default();
        for spot in &object.blind_spots {
            if let Hidden::Names(names) = &spot.hides {
                hidden.extend(names.iter().map(|name| names::folded(name)));
            }
        }
        wanted.any(|it| find_name(it.symbol, |name| hidden.get(name)).is_some())
    }

    /// Whether a doubt about a step could change the objects or libraries of a link that the step feeds.
    fn spoils(&self, link: StepId, step: StepId, doubt: &StepDoubt) -> bool {
        let object = self.objects.get(step);
        match doubt.aspect {
            Aspect::Anything | Aspect::DeviceMode => true,
            // A compile that also links has a step for each, with the same doubts.
            Aspect::Inputs => object.is_none() || doubt.text.contains("openmp"),
            Aspect::Macro(name) => object.is_some_and(|object| object.assumed_macros.contains(&name)),
            // A header that is not found has a gap of its own.
            Aspect::Headers => object.is_some() && matches!(doubt.doubt, Doubt::Unknown(_)),
            Aspect::Dialect => object.is_some() && !doubt.text.starts_with("-std"),
            Aspect::Architecture => self.device(link).is_some_and(|outcome| !outcome.objects.is_empty()),
            Aspect::Pic => self.plan.step(link).link().is_some_and(|link| link.shared),
            Aspect::Leniency | Aspect::Instrumentation => false,
        }
    }
}
