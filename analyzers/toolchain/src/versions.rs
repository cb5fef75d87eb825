//! What only some versions of a toolkit, an MPI, a GPU or the C++ standard have. The facts are in
//! `data/versions.toml`, which also says how names are spelt.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use forelink_model::{Name, Vendor, Version};
use rustc_hash::FxHashMap;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Tables {
    host_compilers: Vec<HostCompilers>,
    newest_known_cuda: Release,
    module_formats: Vec<ModuleFormat>,
    removed: Vec<Removal>,
    intrinsics: Vec<Intrinsics>,
    standards: Vec<Standard>,
}

/// A version that is written as text.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Release(pub Version);

impl TryFrom<String> for Release {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self)
    }
}

#[derive(Deserialize)]
struct HostCompilers {
    since: Release,
    gcc: u16,
    clang: u16,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct ModuleFormat {
    since: Release,
    writes: u16,
    also_reads: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Package {
    Cuda,
    OpenMpi,
}

#[derive(Debug, Deserialize)]
pub struct Removal {
    pub package: Package,
    #[serde(rename = "in")]
    pub release: Release,
    #[serde(default)]
    names: Vec<Name>,
    /// Each name with one that takes the same arguments.
    #[serde(default)]
    pub renamed: BTreeMap<Name, Name>,
    pub instead: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Intrinsics {
    /// The first architecture that has them.
    pub from: Option<u16>,
    /// The first that has them no more.
    pub before: Option<u16>,
    names: Vec<Name>,
    pub instead: Option<String>,
}

#[derive(Deserialize)]
struct Standard {
    year: u16,
    names: Vec<Name>,
}

/// When a name can be used.
#[derive(Clone, Copy, Debug)]
pub enum Availability {
    Removed(&'static Removal),
    OnSomeGpus(&'static Intrinsics),
    /// From the C++ standard of this year on.
    Since(u16),
}

/// How a name of the tables stands in a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Identifier,
    Template,
    Member,
    InStd,
    Header,
    /// A call whose argument at `position` has the type `ty`.
    Call {
        position: usize,
        ty: &'static str,
    },
}

/// A name of the tables, taken apart.
#[derive(Clone, Copy, Debug)]
pub struct Versioned {
    /// As the tables spell it.
    pub name: Name,
    pub identifier: &'static str,
    pub usage: Usage,
    pub availability: Availability,
}

static TABLES: LazyLock<Tables> =
    LazyLock::new(|| toml::from_str(include_str!("../data/versions.toml")).expect("a valid versions.toml"));

static BY_IDENTIFIER: LazyLock<FxHashMap<Name, Versioned>> =
    LazyLock::new(|| all().map(|it| (Name::from(it.identifier), it)).collect());

fn take_apart(name: &'static str) -> (&'static str, Usage) {
    if let Some((function, arguments)) = name.strip_suffix(')').and_then(|call| call.split_once('(')) {
        let ty = arguments.trim_start_matches(',');
        return (function, Usage::Call { position: arguments.len() - ty.len(), ty });
    }

    let forms = [
        (name.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')), Usage::Header),
        (name.strip_suffix('<'), Usage::Template),
        (name.strip_prefix('.'), Usage::Member),
        (name.strip_prefix("std::"), Usage::InStd),
    ];
    let found = forms.into_iter().find_map(|(identifier, usage)| Some((identifier?, usage)));
    found.unwrap_or((name, Usage::Identifier))
}

/// Every name of the tables.
pub fn all() -> impl Iterator<Item = Versioned> {
    let mut listed = Vec::new();
    for removal in &TABLES.removed {
        let names = removal.names.iter().chain(removal.renamed.keys());
        listed.extend(names.map(|&name| (name, Availability::Removed(removal))));
    }
    for intrinsics in &TABLES.intrinsics {
        listed.extend(intrinsics.names.iter().map(|&name| (name, Availability::OnSomeGpus(intrinsics))));
    }
    for standard in &TABLES.standards {
        listed.extend(standard.names.iter().map(|&name| (name, Availability::Since(standard.year))));
    }

    listed.into_iter().map(|(name, availability)| {
        let (identifier, usage) = take_apart(name.as_str());
        Versioned { name, identifier, usage, availability }
    })
}

/// The entry that an identifier or a header's name may stand for.
pub fn with_identifier(identifier: Name) -> Option<&'static Versioned> {
    BY_IDENTIFIER.get(&identifier)
}

/// The entry that the tables spell so.
pub fn named(name: Name) -> Option<&'static Versioned> {
    with_identifier(Name::from(take_apart(name.as_str()).0))
}

/// The newest major release of GCC or Clang that a toolkit's nvcc takes, where that is known.
pub fn newest_host_compiler(cuda: Version, vendor: Vendor) -> Option<u16> {
    if cuda > TABLES.newest_known_cuda.0 {
        return None;
    }

    let row = TABLES.host_compilers.iter().rfind(|row| row.since.0 <= cuda)?;
    match vendor {
        Vendor::Gnu => Some(row.gcc),
        Vendor::Llvm => Some(row.clang),
        _ => None,
    }
}

/// Whether a release of gfortran reads module files of this format, where that is known.
pub fn reads_module_format(gfortran: Version, format: u16) -> Option<bool> {
    let row = TABLES.module_formats.iter().rfind(|row| row.since.0 <= gfortran)?;
    Some(row.writes == format || row.also_reads == Some(format))
}

/// The first release of gfortran that writes module files of this format.
pub fn first_to_write(format: u16) -> Option<Version> {
    TABLES.module_formats.iter().find(|row| row.writes == format).map(|row| row.since.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_identifier_has_two_entries() {
        assert_eq!(all().count(), BY_IDENTIFIER.len());
    }

    #[test]
    fn a_toolkit_between_two_rows_takes_the_earlier() {
        assert_eq!(newest_host_compiler(Version::new(12, 3), Vendor::Gnu), Some(12));
        assert_eq!(newest_host_compiler(Version::new(99, 0), Vendor::Gnu), None);
    }
}
