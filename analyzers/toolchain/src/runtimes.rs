//! What a compiler's code calls unasked, and what its driver links to serve that.

use forelink_model::{Certainty, Driver, Name, SourceConfig, Symbol};

use crate::commands::Flags;
use crate::knowledge::{Effect, family, family_of};
use crate::{Provider, Toolchain, catalog};

/// A call that the compiler adds to an object under a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AddedCall {
    pub symbol: Name,
    /// As the user wrote it: `--coverage`.
    pub flag: Name,
    pub certainty: Certainty,
}

/// The symbol that stands for a Fortran statement's use of the runtime: `io`, `open`, `stop`, `openmp`.
pub fn fortran_service(config: &SourceConfig, service: &str) -> Option<Name> {
    let family = family_of(config);
    let mut tables =
        family.all_facts().iter().filter(|it| !it.services.is_empty() && family.holds(it, config));
    tables.find_map(|facts| facts.services.get(&Name::from(service)).copied())
}

pub fn added_calls(config: &SourceConfig) -> Vec<AddedCall> {
    let mut calls = Vec::new();
    for facts in family_of(config).facts(config) {
        for (table, certainty) in [(&facts.calls, Certainty::Certain), (&facts.may_call, Certainty::Maybe)] {
            for (mode, &symbol) in table {
                calls.extend(config.modes.flag_of(mode).map(|flag| AddedCall { symbol, flag, certainty }));
            }
        }
    }
    calls
}

/// Each function of the C library for which the compiler calls one of its own, with that one.
pub fn replaced_calls(config: &SourceConfig) -> impl Iterator<Item = (Name, Name)> {
    family_of(config).facts(config).flat_map(|facts| &facts.replaces).map(|(usual, own)| (*usual, *own))
}

/// The libraries that a driver links, and that are left out of its links since only its own code calls them.
pub fn support_libraries(driver: &Driver) -> Vec<&'static str> {
    let config = config_of(driver);
    family(&driver.family).facts(&config).flat_map(|facts| facts.support.each()).collect()
}

/// The libraries that a driver links unasked, beyond those of every C compiler.
pub fn runtime_libraries(driver: &Driver) -> Vec<&'static str> {
    let config = config_of(driver);
    let names = family(&driver.family).facts(&config).flat_map(|facts| facts.links.each());
    names.filter(|name| !matches!(*name, "c" | "gcc_s")).collect()
}

/// For messages: "GCC", "NVIDIA HPC SDK".
pub fn family_title(driver: &Driver) -> &'static str {
    family(&driver.family).title.as_str()
}

/// The driver's own flag for a library: `-cudalib=curand`.
pub fn flag_for_library(driver: &Driver, library: &str) -> Option<&'static str> {
    // Every driver takes `-lgomp` as it is, so only a vendor's own flags are of interest.
    let own = Flags::new(family(&driver.family), &config_of(driver)).bringing(library)?;
    Flags::new(family("common"), &config_of(driver)).alone(own).is_none().then_some(own)
}

/// A compile by this driver with no flags.
fn config_of(driver: &Driver) -> SourceConfig {
    let Driver { vendor, family, version, .. } = *driver;
    SourceConfig { vendor, family, compiler_version: version, ..SourceConfig::plain(driver.language) }
}

impl Toolchain {
    /// The libraries that the driver of a source's own compiler would link, and that define a symbol. Of the
    /// several runtimes that do, these are the ones that fit the object.
    pub fn runtime_providers(&self, symbol: Symbol, config: &SourceConfig) -> Vec<Provider> {
        let names = family_of(config).facts(config).flat_map(|facts| facts.links.each());
        let defining =
            names.filter_map(catalog::library).filter(|it| it.exports(symbol) == Some(Certainty::Certain));
        defining.map(|known| self.provider(known)).collect()
    }

    /// Whether giving a driver this flag would link a library that defines a symbol.
    pub fn flag_supplies(&self, driver: &Driver, flag: &str, symbol: Symbol) -> bool {
        let (family, mut config) = (family(&driver.family), config_of(driver));
        let mut names = Vec::new();
        for meaning in Flags::new(family, &config).alone(flag).unwrap_or_default() {
            for effect in meaning.effects {
                match *effect {
                    Effect::TurnOn(mode) => config.modes.turn_on(mode, flag.into()),
                    Effect::Link(name) => names.push(name),
                    Effect::Change(change) if change.setting == crate::knowledge::Setting::Openmp => {
                        config.openmp = true
                    }
                    _ => {}
                }
            }
        }

        names.extend(family.facts(&config).flat_map(|facts| facts.links.each()));
        names.into_iter().filter_map(catalog::library).any(|known| known.exports(symbol).is_some())
    }
}
