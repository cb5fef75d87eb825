//! The conditions of a build, and those that a fault hangs on.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::{Name, Span, StepId};

/// An `if` of a build file, as it came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    /// The line or command that holds the test.
    pub span: Span,
    pub holds: bool,
    /// The text of the branch that ran for this outcome: its own, or a later one of its chain.
    pub taken: Option<Span>,
}

/// A `-D` that gives another configuration of the build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Switch {
    pub variable: Name,
    pub value: Name,
    /// The condition that it may turn, or the option that it sets.
    pub span: Span,
}

/// Something without which a fault is not there, so that its fix must depend on it too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Guard {
    /// The conditions that come out otherwise in the configuration without the fault.
    pub turned: Vec<Condition>,
    /// The conditions that it does not reach.
    pub unreached: Vec<Condition>,
    /// The variable in which the two configurations differ, where that is a single one.
    pub variable: Option<Name>,
    /// Its value in the configuration with the fault, where the user gave one.
    pub value: Option<Name>,
    /// The remedy's steps that the other configuration has too. It must not see them change.
    pub steps: Vec<StepId>,
}

/// What the engine knows about a remedy that its rule cannot: the other configurations, and the other findings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Circumstances {
    pub guards: Vec<Guard>,
    /// The branches that the fault is there without, so that a fix within them would be only half of one.
    pub unrelated: Vec<Span>,
    /// The steps that other findings ask the same for, so that one edit may serve them all.
    pub peers: Arc<BTreeSet<StepId>>,
}

impl Circumstances {
    pub fn guards_of(&self, step: StepId) -> Vec<&Guard> {
        self.guards.iter().filter(|guard| guard.steps.contains(&step)).collect()
    }
}

impl Guard {
    /// The branches that run only where all of `guards` hold, innermost first.
    pub fn branches(guards: &[&Self]) -> Vec<Span> {
        let mut branches = Vec::new();
        for condition in guards.iter().flat_map(|guard| &guard.turned) {
            if guards.iter().all(|it| it.turned.contains(condition) || it.unreached.contains(condition)) {
                branches.extend(condition.taken.filter(|taken| !branches.contains(taken)));
            }
        }

        let depth = |branch: &Span| branches.iter().filter(|outer| outer.contains(*branch)).count();
        let mut ranked = branches.clone();
        ranked.sort_by_key(|branch| std::cmp::Reverse(depth(branch)));
        ranked
    }

    /// The turned condition whose text, by `text_of`, tests this guard's variable.
    pub fn deciding(&self, text_of: impl Fn(Span) -> String) -> Option<&Condition> {
        let Some(variable) = self.variable else { return self.turned.first() };
        self.turned.iter().find(|condition| {
            text_of(condition.span)
                .split(|it: char| !it.is_alphanumeric() && it != '_')
                .any(|word| variable == word)
        })
    }
}
