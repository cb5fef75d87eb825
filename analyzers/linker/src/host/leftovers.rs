//! What is still undefined once a pass has read all inputs.

use forelink_model::{Certainty, Symbol};

use super::pass::Pass;
use super::shared::{Shared, dependencies_of};
use super::{HostOutcome, Loaded, Undefined};
use crate::unit::Wanted;
use crate::{Need, Supplier};

/// What ld's default script and the start-up objects define.
const LINKER_SYMBOLS: &[&str] = &[
    "_DYNAMIC",
    "_GLOBAL_OFFSET_TABLE_",
    "__bss_start",
    "__data_start",
    "__dso_handle",
    "__ehdr_start",
    "__etext",
    "__executable_start",
    "__fini_array_end",
    "__fini_array_start",
    "__init_array_end",
    "__init_array_start",
    "__preinit_array_end",
    "__preinit_array_start",
    "_edata",
    "_end",
    "_etext",
    "_fini",
    "_init",
    "_start",
    "data_start",
    "edata",
    "end",
    "etext",
];

impl Pass<'_> {
    pub fn finish(mut self) -> HostOutcome {
        let mut any_unbound = false;
        let HostOutcome { table, uses, .. } = &mut self.outcome;
        for &symbol in &table.wanted {
            match table.supply(symbol) {
                Some(supply) => {
                    supply.input.into_iter().for_each(|input| uses[input].needed_for.push(symbol))
                }
                None => any_unbound = true,
            }
        }

        if any_unbound || self.link.shared {
            self.collect_own();
        }
        self.collect_inherited();
        self.outcome
    }

    fn collect_own(&mut self) {
        let HostOutcome { loaded, table, unresolved, borrowed, .. } = &mut self.outcome;
        let main = Symbol::plain("main");
        if self.link.needs_main && table.bound(main).is_none() {
            let certainty = Certainty::Certain;
            unresolved.push(Undefined {
                symbol: main,
                need: Need::Main,
                certainty,
                input: None,
                left_by: None,
            });
        }

        for Loaded { unit, input } in loaded.iter() {
            unit.each_reference(self.linker, |wanted| match table.supply(wanted.symbol) {
                _ if wanted.certainty < self.least => {}
                None if is_from_linker(wanted.symbol) => {}
                None => {
                    let Wanted { symbol, certainty, need } = wanted;
                    unresolved.push(Undefined { symbol, need, certainty, input: *input, left_by: None });
                }
                Some(supply) => {
                    if matches!(supply.supplier, Supplier::Object { .. })
                        && table.own(wanted.symbol).is_none()
                    {
                        borrowed.push(wanted);
                    }
                }
            });
        }
    }

    /// A shared library's references may also be served by what any library of the link depends on, and
    /// those libraries' own references count too.
    fn collect_inherited(&mut self) {
        if self.outcome.shared_libraries().next().is_none() {
            return;
        }

        let linker = self.linker;
        let indirect = dependencies_of(linker, self.outcome.kept.iter().map(|(kept, _)| kept));
        for library in &indirect.libraries {
            if let &Shared::Built(step) = library
                && !self.is_kept(library)
            {
                let left = linker.host(step).into_iter().flat_map(|outcome| &outcome.unresolved);
                let left = left.filter(|it| it.left_by.is_none() && it.certainty >= self.least);
                self.inherited.extend(left.map(|it| Undefined {
                    input: None,
                    left_by: Some(step),
                    ..it.clone()
                }));
            }
        }

        for mut left in std::mem::take(&mut self.inherited) {
            let is_served = self.outcome.supply(linker, left.symbol).is_some()
                || indirect.libraries.iter().any(|library| library.find(linker, left.symbol).is_some());
            if indirect.is_open {
                left.certainty = Certainty::Maybe;
            }
            if !is_served {
                self.outcome.unresolved.push(left);
            }
        }
    }
}

fn is_from_linker(symbol: Symbol) -> bool {
    let name = symbol.name.as_str();
    LINKER_SYMBOLS.contains(&name) || name.starts_with("__start_") || name.starts_with("__stop_")
}
