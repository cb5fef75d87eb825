//! The Fortran modules and include files of compilers and common libraries.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use forelink_model::Name;
use serde::Deserialize;

use super::{Source, Words, parse};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    module: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(rename = "source")]
    _source: Source,
    #[serde(default)]
    names: Words,
    #[serde(default)]
    includes: Words,
    #[serde(default)]
    prefixes: Words,
    #[serde(default)]
    linkage: FortranLinkage,
    #[serde(default)]
    members: BTreeMap<Name, Words>,
    #[serde(default)]
    binds: BTreeMap<Name, Words>,
}

/// How a module's procedures are reached. The data file explains each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FortranLinkage {
    #[default]
    Opaque,
    Implicit,
    Explicit,
    BindC,
    MpiF08,
}

#[derive(Clone, Copy)]
pub struct FortranModule {
    pub name: &'static str,
    entry: &'static Entry,
}

static FILE: LazyLock<File> = LazyLock::new(|| parse(include_str!("../../data/fortran-modules.toml")));

fn find(name: &str, names_of: fn(&Entry) -> Words) -> Option<FortranModule> {
    FILE.module.iter().find_map(|entry| {
        let name = names_of(entry).each().find(|known| *known == name)?;
        Some(FortranModule { name, entry })
    })
}

pub fn fortran_module(name: &str) -> Option<FortranModule> {
    find(name, |entry| entry.names)
}

pub fn fortran_include(file_name: &str) -> Option<FortranModule> {
    find(file_name, |entry| entry.includes)
}

fn key_of(table: &BTreeMap<Name, Words>, procedure: &str) -> Option<Name> {
    table.iter().find(|(_, procedures)| procedures.has(procedure)).map(|(key, _)| *key)
}

impl FortranModule {
    pub fn linkage(self) -> FortranLinkage {
        self.entry.linkage
    }

    pub fn may_declare(self, name: &str) -> bool {
        self.entry.prefixes.is_empty() || self.entry.prefixes.begin(name)
    }

    /// The module that holds a procedure, where gfortran built the library.
    pub fn home_of(self, procedure: &str) -> Option<Name> {
        key_of(&self.entry.members, procedure)
    }

    /// The C function behind a procedure, where the module is NVIDIA's.
    pub fn function_behind(self, procedure: &str) -> Option<Name> {
        key_of(&self.entry.binds, procedure)
    }
}
