//! What the front ends note while they evaluate, in order to write fixes later.

use std::sync::Arc;

use forelink_model::{Name, Piece, Span, StepId, WordIndex};

use crate::conditions::Conditions;
use crate::{cmake, make};

#[derive(Default)]
pub(crate) struct Notes {
    pub make: make::Notes,
    pub cmake: cmake::Notes,
    /// Each assignment that a script or recipe carried out, once, in order.
    pub assignments: indexmap::IndexSet<ShellAssignment>,
    pub conditions: Conditions,
    /// One for each step of the plan.
    pub commands: Vec<Arc<CommandNote>>,
}

impl Notes {
    pub fn of(&self, step: StepId) -> Option<&CommandNote> {
        self.commands.get(step.0 as usize).map(|note| &**note)
    }
}

/// The front end that wrote a command. The number is its own, such as an index into its notes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Author {
    Make(u32),
    Cmake(u32),
    #[default]
    Script,
    Database,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CommandNote {
    pub author: Author,
    /// The whole `a && b | c > log` that holds it. A new command can go before or after this.
    pub statement: Option<Span>,
    /// The references that expanded to nothing, such as an empty `$(LDLIBS)`, in order.
    pub vanished: Vec<Vanished>,
}

#[derive(Clone, Debug)]
pub(crate) struct Vanished {
    /// The word that would follow it.
    pub before: WordIndex,
    /// An empty piece, with the trail that names the variable.
    pub piece: Piece,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ShellAssignment {
    pub variable: Name,
    /// All that follows `=` or `+=`, with its quotes or parentheses. It is the `assigned_at` of hops.
    pub value: Span,
    pub is_array: bool,
    pub appends: bool,
}
