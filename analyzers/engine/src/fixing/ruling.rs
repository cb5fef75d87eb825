//! Lays what a trial shows to the attempts that it was made of.

use forelink_model::{Edit, FilePath, Name, Reader, Span, Taker, names};
use rustc_hash::{FxHashMap, FxHashSet};

use super::batch::Attempt;
use super::calls::Refused;
use super::placed::PlacedEdit;
use super::proof::{Prover, Quality};
use super::standing::SideEffectKind;
use super::trial::Trial;
use crate::CheckedBuild;
use crate::diagnostic::Place;

/// An interface, then the variables that are passed through it, then the other calls that get those.
const MAX_AMENDMENTS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Ruling {
    Holds(Quality),
    Rejected,
    /// It is right as far as it goes, and other uses would have to follow that no edit can be proved for.
    LeftToUser,
    /// To be tried again with these edits, which carry it to further calls.
    Amended(Vec<Edit>),
    /// The others in the trial keep it from being told.
    Undecided,
}

impl Ruling {
    /// Of two rulings on one attempt, the graver stands.
    fn gravity(&self) -> (u8, Option<Quality>) {
        match self {
            Self::Holds(quality) => (0, Some(*quality)),
            Self::Undecided => (1, None),
            Self::Amended(_) => (2, None),
            Self::LeftToUser => (3, None),
            Self::Rejected => (4, None),
        }
    }

    fn worsen(&mut self, other: Self) {
        if other.gravity() > self.gravity() {
            *self = other;
        }
    }
}

/// Finds the attempts that something in a trial may be due to.
struct Suspects<'t> {
    count: usize,
    by_step: FxHashMap<(Option<FilePath>, FilePath), Vec<usize>>,
    by_build: FxHashMap<Option<FilePath>, Vec<usize>>,
    /// By the names that an attempt is about or writes, folded.
    by_name: FxHashMap<String, Vec<usize>>,
    trial: &'t Trial,
}

fn add_once(attempts: &mut Vec<usize>, attempt: usize) {
    if attempts.last() != Some(&attempt) {
        attempts.push(attempt);
    }
}

fn identifiers(text: &str) -> impl Iterator<Item = String> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_')
        .filter(|word| !word.is_empty())
        .map(names::folded)
}

impl<'t> Suspects<'t> {
    fn new(prover: &Prover, attempts: &[Attempt], trial: &'t Trial) -> Self {
        let (by_step, by_build, by_name) = Default::default();
        let mut suspects = Self { count: attempts.len(), by_step, by_build, by_name, trial };

        for (index, attempt) in attempts.iter().enumerate() {
            for member in &attempt.members {
                let reach = &member.candidate.reach;
                let build = reach.build.map(|build| prover.before.builds[build].entry().file);
                add_once(suspects.by_build.entry(build).or_default(), index);
                for &step in &reach.steps {
                    add_once(suspects.by_step.entry((build, step)).or_default(), index);
                }

                let written = attempt.edits().iter().flat_map(|edit| identifiers(&edit.text));
                for name in written.chain([names::folded(&reach.subject)]).filter(|_| !reach.edits_build) {
                    add_once(suspects.by_name.entry(name).or_default(), index);
                }
            }
        }
        suspects
    }

    fn of_step(&self, build: Option<FilePath>, step: Option<FilePath>) -> Vec<usize> {
        let own = step.and_then(|step| self.by_step.get(&(build, step)));
        own.or(self.by_build.get(&build)).cloned().unwrap_or_else(|| (0..self.count).collect())
    }

    fn of_names(&self, names: impl Iterator<Item = String>) -> Vec<usize> {
        let mut found: Vec<_> = names.filter_map(|name| self.by_name.get(&name)).flatten().copied().collect();
        found.sort_unstable();
        found.dedup();
        if found.is_empty() { (0..self.count).collect() } else { found }
    }

    fn of_refusal(&self, Refused { passing, .. }: &Refused) -> Vec<usize> {
        let text = self.trial.after.files.read(passing.argument.file);
        let mut names =
            Vec::from_iter(text.iter().flat_map(|text| identifiers(text.slice(passing.argument))));
        if let Taker::Dummy(dummy) = &passing.taker {
            // The interface that refuses it is the likeliest to have changed.
            let symbol = dummy.symbol.map(|symbol| names::folded(&symbol));
            if let Some(owners) = symbol.as_ref().and_then(|symbol| self.by_name.get(symbol)) {
                return owners.clone();
            }
            names.extend(symbol);
        }
        self.of_names(names.into_iter())
    }
}

/// Gives the ruling to the one suspect, and leaves several undecided.
fn charge(rulings: &mut [Ruling], suspects: &[usize], ruling: Ruling) {
    for &suspect in suspects {
        rulings[suspect].worsen(if suspects.len() == 1 { ruling.clone() } else { Ruling::Undecided });
    }
}

impl Prover<'_> {
    /// For each attempt, a ruling on each of its members. A lone attempt is never undecided.
    pub fn rule_on(&mut self, attempts: &[Attempt], trial: Option<&Trial>) -> Vec<Vec<Ruling>> {
        let mut rulings = vec![Ruling::Holds(Quality::Whole); attempts.len()];
        match trial {
            Some(trial) => self.charge_all(attempts, trial, &mut rulings),
            None => charge(&mut rulings, &Vec::from_iter(0..attempts.len()), Ruling::Rejected),
        }

        let mut of_members = Vec::new();
        for (attempt, ruling) in attempts.iter().zip(rulings) {
            let own = attempt.members.iter().map(|member| {
                let remains = trial.is_some_and(|trial| !trial.repairs(member.diagnostic));
                let is_final = matches!(ruling, Ruling::Holds(_) | Ruling::LeftToUser);
                if remains && is_final { Ruling::Rejected } else { ruling.clone() }
            });
            of_members.push(own.collect());
        }
        of_members
    }

    fn charge_all(&mut self, attempts: &[Attempt], trial: &Trial, rulings: &mut [Ruling]) {
        let suspects = Suspects::new(self, attempts, trial);
        for victim in self.entangled(attempts, trial) {
            rulings[victim].worsen(Ruling::Undecided);
        }

        let mut refusals = FxHashMap::<usize, Vec<&Refused>>::default();
        for refused in &trial.calls.refused {
            match suspects.of_refusal(refused).as_slice() {
                &[only] => refusals.entry(only).or_default().push(refused),
                several => charge(rulings, several, Ruling::Undecided),
            }
        }
        for (index, refused) in refusals {
            let amended = self.carried(&attempts[index], &refused, trial);
            rulings[index].worsen(amended.map_or(Ruling::LeftToUser, Ruling::Amended));
        }
        for name in &trial.calls.stranded {
            charge(rulings, &suspects.of_names(identifiers(name)), Ruling::LeftToUser);
        }

        let mut seen = FxHashSet::default();
        for effect in trial.side_effects.iter().filter(|it| seen.insert((it.kind as u8, it.build, it.step))) {
            let owners = suspects.of_step(effect.build, effect.step);
            let blemish = match effect.kind {
                SideEffectKind::Spills => Quality::Spills,
                SideEffectKind::Uncovers => Quality::Uncovers,
                SideEffectKind::Harms => {
                    charge(rulings, &owners, Ruling::Rejected);
                    continue;
                }
            };
            for owner in owners {
                rulings[owner].worsen(Ruling::Holds(blemish));
            }
        }
    }

    /// The attempt's edits, with those that make the refused arguments fit.
    fn carried(&mut self, attempt: &Attempt, refused: &[&Refused], trial: &Trial) -> Option<Vec<Edit>> {
        if attempt.members.iter().any(|member| member.candidate.amendments >= MAX_AMENDMENTS) {
            return None;
        }

        let (files, reader) = (&trial.after.files, Reader::new(&trial.after.files));
        let mut by_source = FxHashMap::<_, Vec<_>>::default();
        for it in refused {
            by_source.entry(it.source).or_default().push(*it);
        }

        let mut further = Vec::new();
        for (source, own) in by_source {
            let passings: Vec<_> = own.iter().map(|it| &it.passing).collect();
            further.extend(forelink_rules::abi::make_arguments_fit(
                &passings,
                source,
                &own.first()?.config,
                &reader,
            )?);
        }

        let mut edits = attempt.edits().to_vec();
        for edit in self.fitted(further, files)? {
            if self.protection(edit.span.file).is_some() || !trial.edits.amend(&mut edits, &edit) {
                return None;
            }
        }
        Some(edits)
    }

    /// The attempts whose steps another attempt's edit has reached too, through a variable that they share.
    pub fn entangled(&self, attempts: &[Attempt], trial: &Trial) -> Vec<usize> {
        let mut owners = FxHashMap::<(Option<Name>, FilePath, FilePath), Vec<usize>>::default();
        for (index, attempt) in attempts.iter().enumerate().filter(|_| attempts.len() > 1) {
            for reach in attempt.members.iter().map(|member| &member.candidate.reach) {
                let Some(build) = reach.build.map(|build| &self.before.builds[build]) else { continue };
                for &step in reach.steps.iter().filter(|_| reach.edits_build) {
                    add_once(
                        owners.entry((build.configuration(), build.entry().file, step)).or_default(),
                        index,
                    );
                }
            }
        }
        if owners.is_empty() {
            return Vec::new();
        }

        let mut victims = Vec::new();
        let mut look = |build: &CheckedBuild, edit_at: &dyn Fn(Span) -> Option<Vec<usize>>| {
            for id in build.plan().ids() {
                let key = (build.configuration(), build.entry().file, Place::of_step(build, id).file);
                let Some(own) = owners.get(&key) else { continue };
                let pieces = build.plan().step(id).command.words.iter().flat_map(|word| &word.pieces);
                let mut authors = pieces.filter_map(|piece| edit_at(piece.span()?));
                if authors.any(|authors| !authors.iter().any(|author| own.binary_search(author).is_ok())) {
                    victims.extend(own);
                }
            }
        };

        let owners_of = |placed: Option<&PlacedEdit>| placed.map(|placed| placed.owners.clone());
        for build in &self.before.builds {
            look(build, &|span| owners_of(trial.edits.remover_of(span)));
        }
        for build in &trial.after.builds {
            look(build, &|span| owners_of(trial.edits.author_of(span)));
        }
        victims
    }
}
