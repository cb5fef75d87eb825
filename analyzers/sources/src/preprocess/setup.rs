//! What a compile's flags and its toolchain mean to the preprocessor.

use std::sync::Arc;

use forelink_model::{FilePath, Language, MacroFlag, Name, SourceConfig};
use forelink_toolchain::{Headers, Toolchain};

use super::cache::HeaderCache;
use super::macros::{Changes, Macro, Macros, mix};
use super::run::open_marker;
use crate::premise::UNKNOWN_FLAGS;

pub struct Setup<'a> {
    pub source: FilePath,
    pub config: &'a SourceConfig,
    pub toolchain: &'a Toolchain,
    pub cache: &'a HeaderCache,
    /// The GPU's number, in a pass for the device.
    pub architecture: Option<u16>,
    /// The flags' folders, then the system's.
    pub(super) folders: Vec<FilePath>,
    /// A hash of what the search for a header depends on, apart from files.
    pub(super) search_key: u64,
    /// A hash of what the macros of the catalog's headers depend on.
    pub(super) library_key: u64,
}

impl<'a> Setup<'a> {
    pub fn new(
        source: FilePath,
        config: &'a SourceConfig,
        toolchain: &'a Toolchain,
        cache: &'a HeaderCache,
        architecture: Option<u16>,
    ) -> Self {
        let mut folders = config.include_folders.clone();
        folders.extend(toolchain.header_search_folders());
        let libraries = (&config.mpi, config.cuda.version, config.compiler_version, config.vendor);
        let library_key = mix(0, (config.language, libraries));
        let search_key = mix(0, (&folders, config.has_unknown_flags));
        Self { source, config, toolchain, cache, architecture, folders, search_key, library_key }
    }

    /// The compiler's own macros, then those of the flags.
    pub(super) fn predefined(&self) -> [Arc<Changes>; 2] {
        let traditional = self.config.language == Language::Fortran;
        let define = |flag: &str| Macro::from_flag(flag, traditional).map(|(name, made)| (name, made.seal()));
        // Compiles that differ in other flags get one and the same set, which makes their tables quick to compare.
        let own = self.cache.macro_set(mix(1, self.config), || {
            let own = self.toolchain.predefined_macros(self.config);
            self.cache.macro_set(mix(0, &own), || {
                Changes::new(own.iter().filter_map(|flag| define(flag)).collect(), Headers::default())
            })
        });
        let mut flags = Macros::default();
        if let Some(number) = self.architecture {
            flags.extend(
                self.toolchain.device_macros(self.config, number).iter().filter_map(|flag| define(flag)),
            );
        }
        if self.config.has_unknown_flags {
            flags.insert(open_marker(), Macro::marker(true).resting_on(UNKNOWN_FLAGS.into()).seal());
        }
        flags.extend(self.config.macros.iter().filter_map(|flag| match flag {
            MacroFlag::Define(flag) => define(flag),
            MacroFlag::Undefine(name) => Some((*name, Macro::marker(false).seal())),
        }));

        // An assumed macro keeps the value that the flags give it, if any.
        for &name in &self.config.assumed_macros {
            let given = flags.get(&name).or_else(|| own.get(name));
            let given = given.map_or_else(|| Macro::marker(false), |given| Macro::clone(given));
            flags.insert(name, given.resting_on(name).seal());
        }
        [own, Changes::new(flags, self.toolchain.implicit_headers(self.config))]
    }

    pub(super) fn library_macro(&self, name: Name, headers: Headers) -> Option<Name> {
        self.toolchain.header_macro(&name, headers, self.config)
    }
}
