//! ld's symbol table.

use forelink_model::{Binding, Certainty, Mangling, Name, Symbol};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Duplicate, Supply};
use crate::Supplier;
use crate::unit::Defined;

#[derive(Default)]
pub(super) struct Table {
    entries: FxHashMap<Name, Entry>,
    /// Each symbol that has been referred to or made common, once, in order. An archive that is searched
    /// again reads on from where it stopped.
    pub wanted: Vec<Symbol>,
}

/// All that bears one name: in C++, each overload.
#[derive(Default)]
struct Entry {
    definitions: SmallVec<[Slot; 1]>,
    /// With whether an object refers to it, and not only a shared library.
    wants: SmallVec<[(Mangling, bool); 1]>,
}

struct Slot {
    defined: Defined,
    input: Option<usize>,
    is_shared: bool,
}

impl Defined {
    pub(super) fn supply(&self, input: Option<usize>) -> Supply {
        Supply { supplier: self.supplier.clone(), input, certainty: self.certainty }
    }
}

impl Slot {
    fn strength(&self) -> u8 {
        match self.defined.binding {
            _ if self.is_shared => 0,
            Binding::Local | Binding::Weak => 1,
            Binding::Common => 2,
            Binding::Strong | Binding::Tentative => STRONG,
        }
    }
}

const STRONG: u8 = 3;

impl Table {
    /// Whether the symbol is wanted for the first time.
    pub fn want(&mut self, symbol: Symbol, by_object: bool) -> bool {
        let wants = &mut self.entries.entry(symbol.name).or_default().wants;
        if let Some((_, known)) = wants.iter_mut().find(|(mangling, _)| *mangling == symbol.mangling) {
            *known |= by_object;
            return false;
        }
        wants.push((symbol.mangling, by_object));
        self.wanted.push(symbol);
        true
    }

    pub fn is_wanted_by_object(&self, symbol: Symbol) -> bool {
        self.entries.get(&symbol.name).is_some_and(|entry| entry.wants.contains(&(symbol.mangling, true)))
    }

    pub fn define_shared(&mut self, defined: Defined, input: usize) {
        self.insert(Slot { defined, input: Some(input), is_shared: true });
    }

    pub fn define(&mut self, defined: Defined, input: Option<usize>) -> Option<Duplicate> {
        if defined.binding == Binding::Common {
            // An archive is still searched for a member that initialises it: a BLOCK DATA unit, say.
            self.want(defined.symbol, true);
        }
        self.insert(Slot { defined, input, is_shared: false })
    }

    fn insert(&mut self, new: Slot) -> Option<Duplicate> {
        let symbol = new.defined.symbol;
        let slots = &mut self.entries.entry(symbol.name).or_default().definitions;
        // Two C++ definitions whose parameters are unknown are the same only where one text makes both,
        // which the rules can tell from their places.
        let Some(old) = slots.iter_mut().find(|old| old.defined.symbol == symbol) else {
            slots.push(new);
            return None;
        };

        if new.strength() > old.strength() {
            *old = new;
            return None;
        }

        let same_unit = match (&old.defined.supplier, &new.defined.supplier) {
            (
                Supplier::Object { step, definition },
                Supplier::Object { step: other, definition: another },
            ) => step == other && definition != another,
            (Supplier::Library(_), Supplier::Library(_)) => true,
            _ => false,
        };

        (new.strength() == STRONG && !same_unit).then(|| Duplicate {
            symbol,
            first: old.defined.supply(old.input),
            second: new.defined.supply(new.input),
            certainty: old.defined.certainty.min(new.defined.certainty),
        })
    }

    /// The best definition so far, with how sure the match is.
    fn slot(&self, symbol: Symbol) -> Option<(&Slot, Certainty)> {
        let slots = self.entries.get(&symbol.name)?.definitions.iter().rev();
        let matching = slots.filter_map(|slot| Some((slot, slot.defined.symbol.matches(symbol)?)));
        matching.max_by_key(|&(slot, certainty)| (certainty, slot.strength()))
    }

    /// How sure it is that a reference to `symbol` has its definition.
    pub fn bound(&self, symbol: Symbol) -> Option<Certainty> {
        self.slot(symbol).map(|(slot, certainty)| certainty.min(slot.defined.certainty))
    }

    pub fn is_common(&self, symbol: Symbol) -> bool {
        self.slot(symbol).is_some_and(|(slot, _)| !slot.is_shared && slot.defined.binding == Binding::Common)
    }

    pub fn supply(&self, symbol: Symbol) -> Option<Supply> {
        let (slot, certainty) = self.slot(symbol)?;
        Some(Supply { certainty: certainty.min(slot.defined.certainty), ..slot.defined.supply(slot.input) })
    }

    /// The definition in the output itself, which a shared library exports.
    pub fn own(&self, symbol: Symbol) -> Option<&Defined> {
        let slots = self.entries.get(&symbol.name)?.definitions.iter().filter(|slot| !slot.is_shared);
        let matching = slots.filter_map(|slot| Some((&slot.defined, slot.defined.symbol.matches(symbol)?)));
        matching.max_by_key(|&(_, certainty)| certainty).map(|(defined, _)| defined)
    }
}
