//! ld's resolution.
//!
//! A reference that is only `Maybe` there can both cause a failure and prevent one, by drawing in a member.
//! So a link is resolved with all such references and, where that fails, again without them. Only what
//! fails both times is certain.

mod leftovers;
mod liveness;
mod pass;
mod shared;
mod table;

use forelink_model::{Certainty, Link, LinkerKind, StepId, Symbol, Vendor};
use forelink_toolchain::{Library, LibraryKind};
use pass::Pass;
use rustc_hash::FxHashSet;
use shared::Shared;
use table::Table;

use crate::unit::Wanted;
use crate::{Found, Linker, Need, Supplier, Unit};

/// What ld makes of one link.
pub struct HostOutcome {
    /// The objects and archive members in the output, in the order in which ld takes them.
    pub loaded: Vec<Loaded>,
    /// One for each of the link's inputs.
    pub uses: Vec<InputUse>,
    /// What makes the link fail: always empty for a shared library, unless it is linked with `-z defs`.
    pub undefined: Vec<Undefined>,
    pub duplicates: Vec<Duplicate>,
    /// What nothing here defines, whether or not the link accepts that.
    pub unresolved: Vec<Undefined>,
    /// What a shared library takes from the project's other shared libraries.
    pub(crate) borrowed: Vec<Wanted>,
    table: Table,
    /// The shared libraries that the output records as needed, each with its input.
    kept: Vec<(Shared, usize)>,
}

#[derive(Clone, Debug)]
pub struct Loaded {
    pub unit: Unit,
    /// An index into the link's inputs. `None` for the device link that the driver runs.
    pub input: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct InputUse {
    /// Something of it is in the output, or is recorded as needed.
    pub is_used: bool,
    /// The symbols that it defined while they were undefined, in the order in which they were first wanted.
    pub needed_for: Vec<Symbol>,
}

/// The definition that a symbol is bound to.
#[derive(Clone, Debug)]
pub struct Supply {
    pub supplier: Supplier,
    /// The input that brings it.
    pub input: Option<usize>,
    pub certainty: Certainty,
}

#[derive(Clone, Debug)]
pub struct Undefined {
    pub symbol: Symbol,
    pub need: Need,
    pub certainty: Certainty,
    /// The input that brings the reference.
    pub input: Option<usize>,
    /// The project's shared library that holds the reference and left it undefined.
    pub left_by: Option<StepId>,
}

#[derive(Clone, Debug)]
pub struct Duplicate {
    pub symbol: Symbol,
    pub first: Supply,
    pub second: Supply,
    pub certainty: Certainty,
}

pub(crate) fn link(linker: &Linker, step: StepId, link: &Link) -> HostOutcome {
    let mut outcome = Pass::run(linker, step, link, Certainty::Maybe);
    if !outcome.unresolved.is_empty() || !outcome.duplicates.is_empty() {
        outcome.keep_certain_only_in(&Pass::run(linker, step, link, Certainty::Certain));
        liveness::doubt_dead_references(linker, link, &mut outcome);
    }

    // gold trusts a library that depends on one which is not in the link, as all that Intel's drivers make do.
    let is_trusted = |library: StepId| {
        let driver = linker.plan.step(library).driver();
        link.linker == LinkerKind::Gold && driver.is_some_and(|driver| driver.vendor == Vendor::Intel)
    };
    let fails = |undefined: &&Undefined| match undefined.left_by {
        Some(library) if is_trusted(library) => false,
        Some(_) => !link.shared && !link.allows_shlib_undefined,
        None => !link.shared || link.forbids_undefined,
    };
    if !link.ignores_undefined {
        outcome.undefined = outcome.unresolved.iter().filter(fails).cloned().collect();
    }

    if link.allows_multiple_definitions {
        outcome.duplicates.clear();
    }
    outcome
}

impl HostOutcome {
    fn keep_certain_only_in(&mut self, strict: &Self) {
        let key = |undefined: &Undefined| match undefined.need {
            Need::Reference { step, .. } => (undefined.symbol, Some(step)),
            _ => (undefined.symbol, None),
        };
        let undefined: FxHashSet<_> = strict.unresolved.iter().map(key).collect();
        for unsure in self.unresolved.iter_mut().filter(|it| !undefined.contains(&key(it))) {
            unsure.certainty = Certainty::Maybe;
        }
        let doubled: FxHashSet<_> = strict.duplicates.iter().map(|duplicate| duplicate.symbol).collect();
        for unsure in self.duplicates.iter_mut().filter(|it| !doubled.contains(&it.symbol)) {
            unsure.certainty = Certainty::Maybe;
        }
    }

    /// The compile steps whose objects are in the output.
    pub fn objects(&self) -> impl Iterator<Item = StepId> {
        self.loaded.iter().filter_map(|loaded| loaded.unit.object())
    }

    /// The project's shared libraries that the output needs.
    pub fn shared_libraries(&self) -> impl Iterator<Item = StepId> {
        self.kept.iter().filter_map(|(shared, _)| match shared {
            Shared::Built(step) => Some(*step),
            Shared::Installed(_) => None,
        })
    }

    /// The libraries that the output records as needed, each with its input.
    pub fn needed(&self) -> impl Iterator<Item = (Found, usize)> {
        self.kept.iter().map(|(shared, input)| (shared.clone().into(), *input))
    }

    /// What a reference to `symbol` is bound to, or would be if no member had to be drawn in for it.
    pub fn supply(&self, linker: &Linker, symbol: Symbol) -> Option<Supply> {
        self.table.supply(symbol).or_else(|| {
            self.kept
                .iter()
                .find_map(|(shared, input)| Some(shared.find(linker, symbol)?.supply(Some(*input))))
        })
    }

    /// A library that defines `symbol` and that only the link's shared libraries depend on, so that it does
    /// not serve the link's own references. With it comes the input that depends on it.
    pub fn indirect_supply(&self, linker: &Linker, symbol: Symbol) -> Option<(Found, usize)> {
        self.kept.iter().find_map(|(shared, input)| {
            let dependencies = shared::dependencies_of(linker, [shared]).libraries;
            let definer = dependencies.into_iter().find(|it| it.find(linker, symbol).is_some())?;
            Some((definer.into(), *input))
        })
    }
}

impl Linker<'_> {
    /// What an input would define for `symbol`, wherever it stands and whether or not ld takes it.
    pub fn offer(&self, found: &Found, symbol: Symbol) -> Option<Supplier> {
        match found {
            Found::Archive(step) | Found::Merged(step) => {
                self.archive(*step).definers(symbol).next().map(|(_, defined)| defined.supplier.clone())
            }
            Found::Shared(step) => Shared::Built(*step).find(self, symbol).map(|defined| defined.supplier),
            Found::Library(library) | Found::Elsewhere { library, .. } => {
                let defines = library.find(symbol).is_some() || has_fatbin(library, symbol);
                defines.then(|| Supplier::Library(library.clone()))
            }
            Found::Object(_) | Found::DeviceLink(_) => {
                let mut offer = None;
                self.units(found).first()?.each_definition(self, |defined| {
                    if offer.is_none() && defined.symbol.matches(symbol).is_some() {
                        offer = Some(defined.supplier);
                    }
                });
                offer
            }
            Found::NotFound | Found::Unknown(_) => None,
        }
    }
}

/// The real symbols' names change with each release, so an archive of device code is known by its own.
fn has_fatbin(library: &Library, symbol: Symbol) -> bool {
    let owner = match symbol.name.as_str() {
        crate::unit::DEVICE_RUNTIME_FATBIN => Some("cudadevrt"),
        name => name.strip_prefix(crate::unit::ARCHIVE_FATBIN),
    };
    library.kind == LibraryKind::Archive && owner == Some(library.name.as_str())
}
