//! The switches of a command that have no field of their own.

use crate::Name;

/// The compilers' data files turn these on and off by name: `--coverage` turns on `coverage`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modes(Vec<Mode>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Mode {
    name: Name,
    /// As the user wrote it. It is empty for a compiler's default.
    flag: Name,
}

impl Modes {
    pub fn has(&self, name: &str) -> bool {
        self.flag_of(name).is_some()
    }

    pub fn flag_of(&self, name: &str) -> Option<Name> {
        self.0.iter().find(|mode| mode.name == name).map(|mode| mode.flag)
    }

    pub fn turn_on(&mut self, name: Name, flag: Name) {
        if !self.has(&name) {
            self.0.push(Mode { name, flag });
        }
    }

    pub fn turn_off(&mut self, name: Name) {
        self.0.retain(|mode| mode.name != name);
    }
}
