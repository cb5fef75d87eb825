//! A family of compilers: its flags, macros and runtimes, each for the releases and modes in which it holds.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use forelink_model::{Language, Name, SourceConfig, Vendor, Version};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::effect::{Effect, Effects};
use super::{Release, Source, Words, is_within, parse};

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../data/compilers/", $name, ".toml")))),*]
    };
}

static FILES: [(&str, &str); 15] = files![
    "unknown",
    "cce",
    "clang-base",
    "common",
    "cray-pe",
    "gcc",
    "hipcc",
    "intel-base",
    "intel-classic",
    "intel-llvm",
    "llvm",
    "nvcc",
    "nvhpc",
    "vendor-llvm",
    "xl",
];

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Family {
    #[serde(skip)]
    pub name: Name,
    #[serde(default)]
    pub title: Name,
    /// Whose conventions it follows in names and calls.
    #[serde(default)]
    pub vendor: Vendor,
    /// The release that is assumed where nothing tells.
    usual_version: Option<Release>,
    /// The files whose facts follow its own.
    #[serde(default)]
    includes: Words,
    /// The families whose flags it takes as well, without their macros and runtimes.
    #[serde(default)]
    flags_of: Words,
    /// Many of its flags take a word that no file is named like: `-fp-model precise`.
    #[serde(default)]
    pub loose_values: bool,
    /// The environment variables that hold more flags.
    #[serde(default)]
    pub flag_variables: Words,
    #[serde(default, rename = "facts")]
    own: Vec<Facts>,
    #[serde(skip)]
    all: OnceLock<Vec<&'static Facts>>,
    #[serde(skip)]
    with_flags: OnceLock<Vec<&'static Facts>>,
}

/// Facts that share a source and a condition.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Facts {
    #[serde(rename = "source")]
    _source: Source,
    since: Option<Release>,
    until: Option<Release>,
    /// Each word must hold: `openmp`, `!fortran`, `mkl|ilp64`. It names a mode, a language or a setting.
    #[serde(default)]
    pub when: Words,

    /// What holds before the flags are read, and what follows once they all have been.
    #[serde(default)]
    pub defaults: Effects,
    #[serde(default)]
    pub implies: Effects,

    #[serde(default)]
    pub flags: FlagTable,
    /// Flags whose value may be the next word. `-module out` is looked up as `-module=out`.
    #[serde(default)]
    pub take_next: Words,
    /// The same, where the value may also follow with nothing between: `-homp`.
    #[serde(default)]
    pub take_glued: Words,
    /// Flags whose value is a list. `-gpu=` is looked up, and then each item: `-gpu=cc80`, `-gpu=nordc`.
    #[serde(default)]
    pub take_lists: Words,
    /// The same, where each letter is an item.
    #[serde(default)]
    pub take_letters: Words,
    pub list_marks: Option<Name>,

    /// Of two definitions of one macro, the first counts.
    #[serde(default)]
    pub macros: Words,
    pub c_standard: Option<Name>,
    pub cxx_standard: Option<Name>,

    /// The libraries that follow the user's.
    #[serde(default)]
    pub links: Words,
    /// More of them, which only the vendor's own code calls. They are not simulated.
    #[serde(default)]
    pub support: Words,
    /// The symbol that stands for a Fortran statement's use of the runtime.
    #[serde(default)]
    pub services: BTreeMap<Name, Name>,
    /// The symbol that every object refers to under a mode, and that most do.
    #[serde(default)]
    pub calls: BTreeMap<Name, Name>,
    #[serde(default)]
    pub may_call: BTreeMap<Name, Name>,
    /// The functions of the C library for which the compiler calls its own.
    #[serde(default)]
    pub replaces: BTreeMap<Name, Name>,
}

/// A key holds one or more spellings. One that ends in `*` fits any flag that starts so.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "BTreeMap<String, Effects>")]
pub(crate) struct FlagTable {
    exact: FxHashMap<&'static str, Effects>,
    /// The longest first.
    starts: Vec<(&'static str, Effects)>,
}

impl From<BTreeMap<String, Effects>> for FlagTable {
    fn from(entries: BTreeMap<String, Effects>) -> Self {
        let mut table = Self::default();
        for (spellings, effects) in entries {
            for spelling in Words::from(spellings).each() {
                match spelling.strip_suffix('*') {
                    Some(start) => table.starts.push((start, effects)),
                    None => drop(table.exact.insert(spelling, effects)),
                }
            }
        }
        table.starts.sort_by_key(|(start, _)| std::cmp::Reverse(start.len()));
        table
    }
}

impl FlagTable {
    /// The effects of a flag, and the part of it that a `*` stands for.
    pub fn find<'a>(&self, flag: &'a str) -> Option<(&'static [Effect], &'a str)> {
        if let Some(effects) = self.exact.get(flag) {
            return Some((effects.0, ""));
        }
        for (start, effects) in &self.starts {
            if let Some(value) = flag.strip_prefix(start).filter(|value| !value.is_empty()) {
                return Some((effects.0, value));
            }
        }
        None
    }

    /// The flags that are spelt out in full.
    pub fn spelt_out(&self) -> impl Iterator<Item = (&'static str, &'static [Effect])> {
        self.exact.iter().map(|(flag, effects)| (*flag, effects.0))
    }
}

/// By the name of its file. Any other name is an unknown compiler's.
pub(crate) fn family(name: &str) -> &'static Family {
    static PARSED: [OnceLock<Family>; FILES.len()] = [const { OnceLock::new() }; FILES.len()];

    let position = FILES.iter().position(|(known, _)| *known == name).unwrap_or(0);
    let (name, text) = FILES[position];
    PARSED[position].get_or_init(|| Family { name: name.into(), ..parse(text) })
}

/// The family that a source is compiled by. Under nvcc it is the host compiler's.
pub(crate) fn family_of(config: &SourceConfig) -> &'static Family {
    family(match config.vendor {
        _ if !config.family.is_empty() => &config.family,
        Vendor::Gnu | Vendor::Nvcc => "gcc",
        Vendor::Llvm => "llvm",
        Vendor::NvHpc => "nvhpc",
        Vendor::Intel => "intel-classic",
        Vendor::Cray => "cce",
        Vendor::Ibm => "xl",
        Vendor::Unknown => "unknown",
    })
}

impl Family {
    pub fn version(&self, config: &SourceConfig) -> Version {
        config.compiler_version.or(self.usual_version.map(|usual| usual.0)).unwrap_or(Version::new(0, 0))
    }

    /// Its own facts, then those that it includes.
    pub fn all_facts(&'static self) -> &'static [&'static Facts] {
        self.all.get_or_init(|| {
            let included = self.includes.each().flat_map(|name| family(name).all_facts());
            self.own.iter().chain(included.copied()).collect()
        })
    }

    /// The facts that say how flags are read, the one that counts first.
    pub fn flag_facts(&'static self) -> &'static [&'static Facts] {
        self.with_flags.get_or_init(|| {
            let borrowed = self.flags_of.each().flat_map(|name| family(name).all_facts());
            let mut all: Vec<_> = self.all_facts().iter().chain(borrowed).copied().collect();
            all.retain(|facts| !facts.flags.exact.is_empty() || !facts.flags.starts.is_empty());
            all
        })
    }

    /// The facts that hold for a source, or for a link by the driver of `config`'s language.
    pub fn facts(&'static self, config: &SourceConfig) -> impl Iterator<Item = &'static Facts> {
        self.all_facts().iter().copied().filter(move |facts| self.holds(facts, config))
    }

    pub fn holds(&self, facts: &Facts, config: &SourceConfig) -> bool {
        let is_met = |term: &str| match term.strip_prefix('!') {
            Some(name) => !is_on(name, config),
            None => term.split('|').any(|name| is_on(name, config)),
        };
        is_within(self.version(config), facts.since, facts.until) && facts.when.each().all(is_met)
    }
}

fn is_on(name: &str, config: &SourceConfig) -> bool {
    match name {
        "c" => config.language == Language::C,
        "c++" => config.language == Language::Cxx || config.language.is_for_gpu(),
        "fortran" => config.language == Language::Fortran,
        "openmp" => config.openmp,
        "openacc" => config.openacc,
        "cuda-fortran" => config.fortran.cuda_fortran,
        "optimised" => config.optimisation > 0,
        "pic" => config.pic,
        "fast-math" => config.fast_math,
        "aarch64" => cfg!(target_arch = "aarch64"),
        "x86-64" => !cfg!(target_arch = "aarch64"),
        mode => config.modes.has(mode),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog;

    fn effects_in(facts: &'static Facts) -> Vec<Effect> {
        let of_flags =
            facts.flags.exact.values().chain(facts.flags.starts.iter().map(|(_, effects)| effects));
        of_flags.chain([&facts.defaults, &facts.implies]).flat_map(|effects| effects.0).copied().collect()
    }

    #[test]
    fn every_library_that_a_compiler_links_is_in_the_catalog() {
        for (name, _) in FILES {
            for facts in family(name).all_facts() {
                let by_flags = effects_in(facts).into_iter().filter_map(|effect| match effect {
                    Effect::Link(library) => Some(library),
                    _ => None,
                });
                for library in facts.links.each().chain(by_flags) {
                    assert!(catalog::library(library).is_some(), "{name} links {library}");
                }
            }
        }
    }

    #[test]
    fn every_mode_that_a_fact_waits_for_can_be_turned_on() {
        let mut modes = vec!["c", "c++", "fortran", "openmp", "openacc", "cuda-fortran", "optimised", "pic"];
        modes.extend(["fast-math", "aarch64", "x86-64", "cuda-source", "hip-source"]);
        for facts in FILES.iter().flat_map(|(name, _)| &family(name).own) {
            for effect in effects_in(facts) {
                if let Effect::TurnOn(mode) = effect {
                    modes.push(mode.as_str());
                }
            }
        }

        for (name, _) in FILES {
            let family = family(name);
            assert!(
                family
                    .includes
                    .each()
                    .chain(family.flags_of.each())
                    .all(|other| super::family(other).name == other)
            );
            for mode in family.own.iter().flat_map(|facts| facts.when.each()).flat_map(|term| term.split('|'))
            {
                assert!(modes.contains(&mode.trim_start_matches('!')), "{name} waits for {mode}");
            }
        }
    }
}
