//! The host symbols of a library that was read.

use dashmap::DashMap;
use forelink_model::{Binding, Certainty, FilePath, Mangling, Name, Symbol};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Export, Import};
use forelink_model::names::{demangled, needle_for};

/// Symbols that the linker, the start-up code or a device link supply.
const SUPPLIED: [&str; 14] = [
    "_GLOBAL_OFFSET_TABLE_",
    "_DYNAMIC",
    "__dso_handle",
    "__TMC_END__",
    "__ehdr_start",
    "__executable_start",
    "__bss_start",
    "_end",
    "_edata",
    "_etext",
    "end",
    "edata",
    "etext",
    "__tls_get_addr",
];
const SUPPLIED_STARTS: [&str; 6] =
    ["__start_", "__stop_", "__init_array_", "__fini_array_", "__cudaRegisterLinkedBinary", "__fatbinwrap_"];

#[derive(Debug, Default)]
pub struct Contents {
    /// The names of all definitions, each followed by a NUL. They are too many to intern.
    names: String,
    definitions: Vec<Definition>,
    /// A name's hash, and its first definition.
    by_hash: FxHashMap<u64, usize>,
    /// The definitions of the C++ names that have been asked for.
    by_cxx_name: DashMap<Name, Vec<Export>, FxBuildHasher>,
    pub members: Vec<Member>,
    /// `DT_NEEDED`.
    pub needed: Vec<Name>,
    /// `DT_RUNPATH` and `DT_RPATH`.
    pub run_path: String,
}

#[derive(Debug)]
struct Definition {
    name: std::ops::Range<usize>,
    member: u32,
    binding: Binding,
}

#[derive(Debug, Default)]
pub struct Member {
    pub name: String,
    /// Each undefined name, and whether it is weak.
    pub imports: Vec<(Box<str>, bool)>,
    /// The file, offset and size of its relocatable device code.
    pub fatbin: Option<(FilePath, u64, u64)>,
}

fn hash(name: &str) -> u64 {
    std::hash::BuildHasher::hash_one(&FxBuildHasher, name)
}

impl Contents {
    /// Adds a definition to the member that is pushed next.
    pub fn define(&mut self, name: &str, binding: Binding) {
        let start = self.names.len();
        self.names.extend([name, "\0"]);
        self.by_hash.entry(hash(name)).or_insert(self.definitions.len());
        self.definitions.push(Definition {
            name: start..start + name.len(),
            member: self.members.len() as u32,
            binding,
        });
    }

    fn name(&self, definition: &Definition) -> &str {
        self.names.get(definition.name.clone()).unwrap_or("")
    }

    /// As they stand in the file, mangled.
    pub fn definitions_of(&self, member: u32) -> impl Iterator<Item = (&str, Binding)> {
        let start = self.definitions.partition_point(|definition| definition.member < member);
        let own =
            self.definitions.iter().skip(start).take_while(move |definition| definition.member == member);
        own.map(|definition| (self.name(definition), definition.binding))
    }

    pub fn find(&self, symbol: Symbol) -> Option<Export> {
        if symbol.mangling == Mangling::Plain {
            return self.find_exactly(&symbol.name).map(|found| found.export(symbol));
        }
        let named = self.by_cxx_name.entry(symbol.name).or_insert_with(|| self.cxx_definitions(symbol.name));
        let fitting = named
            .iter()
            .filter_map(|export| Some(Export { certainty: compare(symbol, export.symbol)?, ..*export }));
        fitting.min_by_key(|export| export.certainty != Certainty::Certain)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.find_exactly(name).is_some()
    }

    pub fn has_any(&self, wanted: impl Fn(&str) -> bool) -> bool {
        self.definitions.iter().rev().any(|definition| wanted(self.name(definition)))
    }

    fn find_exactly(&self, name: &str) -> Option<&Definition> {
        let first = *self.by_hash.get(&hash(name))?;
        self.definitions.iter().skip(first).find(|definition| self.name(definition) == name)
    }

    /// Demangles only the names that hold the identifier.
    fn cxx_definitions(&self, name: Name) -> Vec<Export> {
        let needle = needle_for(&name);
        let places = memchr::memmem::find_iter(self.names.as_bytes(), &needle);
        let mut holders: Vec<_> = places
            .map(|at| self.definitions.partition_point(|definition| definition.name.end <= at))
            .collect();
        holders.dedup();
        let definitions = holders.into_iter().filter_map(|index| self.definitions.get(index));
        let exports = definitions.map(|definition| definition.export(demangled(self.name(definition))));
        exports
            .filter(|export| export.symbol.name == name && export.symbol.mangling != Mangling::Plain)
            .collect()
    }
}

impl Definition {
    fn export(&self, symbol: Symbol) -> Export {
        Export { symbol, member: self.member, binding: self.binding, certainty: Certainty::Certain }
    }
}

impl Member {
    pub fn imports(&self) -> impl Iterator<Item = Import> {
        // Virtual tables, type information and guards are no symbols of the objects that forelink predicts.
        let is_modelled = |name: &str| {
            !SUPPLIED.contains(&name)
                && !SUPPLIED_STARTS.iter().chain(&["_ZT", "_ZG"]).any(|start| name.starts_with(start))
        };
        let modelled = self.imports.iter().filter(move |(name, _)| is_modelled(name));
        modelled.map(|(name, weak)| Import { symbol: demangled(name), weak: *weak })
    }
}

/// Parameters that are spelt differently are different only where both hold nothing but built-in types:
/// any other name may be a typedef, or lack its scope.
fn compare(wanted: Symbol, defined: Symbol) -> Option<Certainty> {
    const BUILT_IN: [&str; 11] =
        ["", "void", "bool", "char", "short", "int", "long", "unsigned", "float", "double", "const"];
    let is_plain = |symbol: Symbol| match symbol.mangling {
        Mangling::Cxx(Some(parameters)) => {
            parameters.split([' ', ',', '(', ')', '*', '&']).all(|word| BUILT_IN.contains(&word))
        }
        _ => false,
    };
    wanted.matches(defined).or((!is_plain(wanted) || !is_plain(defined)).then_some(Certainty::Maybe))
}
