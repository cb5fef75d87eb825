//! What an editor asks about a build file: its targets, and the value of one variable.
//!
//! A check needs neither, so the build is evaluated again with an [`Observer`] when they are asked for.

use std::cell::RefCell;
use std::sync::Arc;

use forelink_model::{Gap, Name, Origin, Span};
use indexmap::IndexSet;

use crate::traced::Traced;

/// A variable in a loop or a pattern rule may have a value for each turn.
const MAX_READINGS: usize = 4096;

#[derive(Default)]
pub struct Observer {
    variable: Option<Name>,
    readings: RefCell<IndexSet<Reading>>,
    targets: RefCell<IndexSet<DeclaredTarget>>,
}

/// The value that the variable had at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reading {
    /// `None` for its value once the build files are read.
    pub used_at: Option<Span>,
    /// `None` where it has no value.
    pub value: Option<String>,
    /// The assignments that supplied it. There are none where it came from outside the files.
    pub assigned_at: Vec<Span>,
    pub gap: Option<Arc<Gap>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeclaredTarget {
    pub name: Name,
    /// The whole rule or command.
    pub span: Span,
}

impl Observer {
    pub fn of_variable(variable: Name) -> Self {
        Self { variable: Some(variable), ..Self::default() }
    }

    pub fn readings(&self) -> Vec<Reading> {
        self.readings.borrow().iter().cloned().collect()
    }

    pub fn targets(&self) -> Vec<DeclaredTarget> {
        self.targets.borrow().iter().copied().collect()
    }

    pub(crate) fn variable(&self) -> Option<Name> {
        self.variable
    }

    pub(crate) fn see_target(&self, name: &str, span: Span) {
        self.targets.borrow_mut().insert(DeclaredTarget { name: Name::from(name), span });
    }

    /// `assigned_at` is for a value whose own trail does not tell.
    pub(crate) fn see_value(&self, used_at: Option<Span>, value: Option<&Traced>, assigned_at: Option<Span>) {
        let mut readings = self.readings.borrow_mut();
        if readings.len() >= MAX_READINGS && used_at.is_some() {
            return;
        }

        let mut reading = Reading {
            used_at,
            value: value.map(|value| value.as_str().to_owned()),
            assigned_at: Vec::from_iter(assigned_at),
            gap: value.and_then(Traced::doubt).map(|doubt| doubt.gap().clone()),
        };
        for piece in value.iter().flat_map(|value| value.runs()).map(|run| run.to_piece()) {
            let own = piece.hops().filter(|hop| Some(hop.variable) == self.variable);
            reading.assigned_at.extend(own.filter_map(|hop| hop.assigned_at));
            // `list(APPEND)` leaves only the last of its assignments on the trail.
            let is_own = piece.hops().all(|hop| Some(hop.variable) == self.variable);
            match piece.origin {
                Origin::Written(span) if is_own && !reading.assigned_at.is_empty() => {
                    reading.assigned_at.push(span)
                }
                Origin::Unset(name, _) if Some(name) == self.variable && is_own => {
                    reading.value = reading.value.filter(|text| !text.is_empty());
                }
                _ => {}
            }
        }
        reading.assigned_at.sort();
        reading.assigned_at.dedup();
        readings.insert(reading);
    }
}
