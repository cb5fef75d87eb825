//! How a build's conditions came out, and the `-D`s that would turn them. A fix is proved under those too.

use forelink_model::{Condition, Guard, Span, StepId, Switch};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::Build;
use crate::is_name_character;

/// Real projects have a few hundred.
const MAX_CONDITIONS: usize = 20_000;

#[derive(Default)]
pub(crate) struct Conditions {
    /// `None` for one that came out both ways, as in a loop.
    outcomes: IndexMap<Span, Option<Condition>, FxBuildHasher>,
    switches: Vec<Switch>,
}

impl Conditions {
    /// Notes the outcome of the test at `span`. True the first time.
    pub fn note(&mut self, span: Span, holds: bool) -> bool {
        if let Some(known) = self.outcomes.get_mut(&span) {
            known.take_if(|known| known.holds != holds);
            return false;
        }

        let has_room = self.outcomes.len() < MAX_CONDITIONS;
        if has_room {
            self.outcomes.insert(span, Some(Condition { span, holds, taken: None }));
        }
        has_room
    }

    /// Notes that these tests of one chain led to the branch between `opening` and `closing`.
    pub fn note_branch(&mut self, tests: &[Span], opening: Span, closing: Span) {
        if opening.file != closing.file || opening.end > closing.start {
            return;
        }
        for test in tests {
            if let Some(Some(condition)) = self.outcomes.get_mut(test) {
                condition.taken = Some(Span { start: opening.end, end: closing.start, ..opening });
            }
        }
    }

    pub fn note_switch(&mut self, variable: &str, value: &str, span: Span) {
        let is_name = variable.starts_with(|first: char| first.is_ascii_alphabetic())
            && variable.chars().all(is_name_character);
        if is_name && self.switches.len() < MAX_CONDITIONS {
            self.switches.push(Switch { variable: variable.into(), value: value.into(), span });
        }
    }

    fn get(&self, span: Span) -> Option<&Condition> {
        self.outcomes.get(&span)?.as_ref()
    }
}

/// The other value of a setting that is on or off.
pub(crate) fn opposite(value: &str) -> Option<&'static str> {
    let pairs = [
        ["1", "0"],
        ["yes", "no"],
        ["YES", "NO"],
        ["y", "n"],
        ["on", "off"],
        ["ON", "OFF"],
        ["true", "false"],
        ["TRUE", "FALSE"],
    ];
    let [on, off] = pairs.into_iter().find(|pair| pair.contains(&value))?;
    Some(if value == on { off } else { on })
}

/// The switches of a build, each once.
#[derive(Default)]
pub struct Switches {
    /// Those that turn a branch which gives the steps some of their words.
    pub behind_steps: Vec<Switch>,
    pub others: Vec<Switch>,
}

impl Build {
    pub fn switches(&self, steps: &[StepId]) -> Switches {
        let conditions = &self.notes.conditions;
        if conditions.switches.is_empty() {
            return Switches::default();
        }

        let places = self.places_behind(steps);
        let is_behind = |switch: &&Switch| {
            let Some(branch) = conditions.get(switch.span).and_then(|it| it.taken) else { return false };
            let next = places.partition_point(|place| *place < branch.at_start());
            places.get(next).is_some_and(|place| branch.contains(*place))
        };

        let mut seen = FxHashSet::default();
        let mut is_new = |switch: &&Switch| seen.insert((switch.variable, switch.value));
        let behind_steps =
            conditions.switches.iter().filter(is_behind).filter(&mut is_new).copied().collect();
        let mut others: Vec<Switch> = conditions.switches.iter().filter(&mut is_new).copied().collect();
        others.sort_by_key(|switch| conditions.get(switch.span).is_none());
        Switches { behind_steps, others }
    }

    /// Where the steps' commands, words and variables are written, sorted.
    fn places_behind(&self, steps: &[StepId]) -> Vec<Span> {
        let mut places = FxHashSet::default();
        for &step in steps {
            let command = &self.plan.step(step).command;
            places.insert(command.span.at_start());
            for piece in command.words.iter().flat_map(|word| &word.pieces) {
                let of_hops = piece.hops().flat_map(|hop| [hop.used_at, hop.assigned_at]);
                places.extend(of_hops.chain([piece.span()]).flatten().map(Span::at_start));
            }
        }

        let mut places: Vec<_> = places.into_iter().collect();
        places.sort_unstable();
        places
    }

    /// How the conditions differ in another configuration of the same files.
    pub fn conditions_unlike(&self, other: &Self) -> Guard {
        let mut guard = Guard::default();
        for &own in self.notes.conditions.outcomes.values().flatten() {
            match other.notes.conditions.outcomes.get(&own.span) {
                None => guard.unreached.push(own),
                Some(Some(theirs)) if theirs.holds != own.holds => guard.turned.push(own),
                Some(_) => {}
            }
        }
        guard
    }

    /// What the build files demand of the machine apart from their commands: packages and languages.
    pub fn demands(&self) -> FxHashSet<String> {
        crate::cmake::demands(&self.notes)
    }
}
