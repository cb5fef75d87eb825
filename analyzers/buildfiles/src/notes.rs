//! What the front ends note while they evaluate, in order to write fixes later.

use std::any::{Any, TypeId};
use std::sync::Arc;

use forelink_model::{Name, Piece, Span, StepId, WordIndex};
use rustc_hash::FxHashMap;

use crate::conditions::Conditions;
use crate::{BuildSystem, cmake, make};

#[derive(Default)]
pub(crate) struct Notes {
    /// The commands that a configured folder has replaced.
    pub predicted: crate::configured::Commands,
    pub make: make::Notes,
    pub cmake: cmake::Notes,
    /// Each assignment that a script or recipe carried out, once, in order.
    pub assignments: indexmap::IndexSet<ShellAssignment>,
    pub conditions: Conditions,
    /// One for each step of the plan.
    pub commands: Vec<Arc<CommandNote>>,
    /// Those that only one front end reads, by their type.
    private: FxHashMap<TypeId, Box<dyn Any + Send + Sync>>,
}

impl Notes {
    /// A front end's own notes, which start empty.
    pub fn own_mut<T: Any + Default + Send + Sync>(&mut self) -> &mut T {
        let notes = self.private.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(T::default()));
        notes.downcast_mut().expect("notes are kept under their own type")
    }

    pub fn own<T: Any>(&self) -> Option<&T> {
        self.private.get(&TypeId::of::<T>())?.downcast_ref()
    }

    pub fn of(&self, step: StepId) -> Option<&CommandNote> {
        self.commands.get(step.0 as usize).map(|note| &**note)
    }
}

/// The front end that wrote a command. The number is its own, such as an index into its notes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Author {
    Make(u32),
    Cmake(u32),
    /// A front end that keeps [notes of its own](Notes::own).
    Other(BuildSystem, u32),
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
