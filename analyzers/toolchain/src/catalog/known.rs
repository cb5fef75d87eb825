//! What the catalog says of one library, and whether that library exports a symbol.

use forelink_model::{Certainty, Language, Mangling, MpiFamily, Name, Symbol};
use serde::Deserialize;

use super::libraries::{Variant, is_unix_routine};
use crate::knowledge::{Source, Words};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum LibraryRole {
    /// libc, libgcc, libstdc++, libgfortran.
    Runtime(Language),
    OpenMp,
    /// The bindings for this language.
    Mpi(Language),
    CudaRuntime,
    HipRuntime,
    /// Any other library of CUDA or ROCm, NCCL and NVSHMEM.
    Gpu,
    #[default]
    Other,
}

impl TryFrom<String> for LibraryRole {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Ok(match name.as_str() {
            "c-runtime" => Self::Runtime(Language::C),
            "c++-runtime" => Self::Runtime(Language::Cxx),
            "fortran-runtime" => Self::Runtime(Language::Fortran),
            "openmp" => Self::OpenMp,
            "mpi-c" => Self::Mpi(Language::C),
            "mpi-c++" => Self::Mpi(Language::Cxx),
            "mpi-fortran" => Self::Mpi(Language::Fortran),
            "cuda-runtime" => Self::CudaRuntime,
            "hip-runtime" => Self::HipRuntime,
            "gpu" => Self::Gpu,
            _ => return Err(format!("`{name}` is no role")),
        })
    }
}

/// The name of some libraries that are installed together. It is empty for one that comes on its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Package(&'static str);

impl Package {
    /// The C library and the compilers' runtimes.
    pub const SYSTEM: Self = Self("system");
    pub const CUDA: Self = Self("cuda");
    pub const MPI: Self = Self("mpi");
}

impl<'de> Deserialize<'de> for Package {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Name::deserialize(deserializer)?.as_str()))
    }
}

/// How a library's Fortran functions return a complex number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ComplexResults {
    /// As gfortran and C do.
    ByValue,
    /// Through a hidden first argument, as Intel's compilers and `-ff2c` do.
    ByArgument,
}

/// In a pattern, `*` is any text, and `^` a capital letter.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Known {
    /// What follows `-l`.
    pub name: Name,
    pub title: Name,
    #[serde(rename = "source")]
    pub(super) _source: Source,
    #[serde(default)]
    pub package: Package,
    #[serde(default)]
    pub role: LibraryRole,
    /// It is suggested for a missing symbol.
    #[serde(default = "yes", rename = "offered")]
    pub is_offered: bool,
    #[serde(default, rename = "archive")]
    pub is_archive: bool,
    /// The GPU's driver installs it, and the toolkit has a stub for machines without one.
    #[serde(default, rename = "stub")]
    pub has_stub: bool,

    /// The generated lists of symbols that it exports.
    #[serde(default)]
    pub lists: Words,
    /// The list of its device symbols.
    pub device_list: Option<Name>,
    /// Patterns for what else it exports, and for the C++ names among that.
    #[serde(default)]
    pub owns: Words,
    #[serde(default)]
    pub owns_cxx: Vec<Name>,
    /// Patterns for what other versions of it may export.
    #[serde(default)]
    pub may_own: Words,
    /// It may hold the Unix routines that Fortran compilers offer.
    #[serde(default, rename = "unix-routines")]
    pub has_unix_routines: bool,
    /// It also exports each Fortran routine of its lists without the underscore, and in capitals.
    #[serde(default, rename = "every-spelling")]
    pub has_every_spelling: bool,

    /// The libraries that it depends on, and brings by itself.
    #[serde(default)]
    pub needs: Words,
    /// What it calls and does not bring. A link must name one library of each list, the first for choice.
    #[serde(default)]
    pub requires: Vec<Words>,

    /// The package and its imported target.
    #[serde(default)]
    pub cmake: Words,
    /// Its names in pkg-config, beside its own.
    #[serde(default)]
    pub pkg_config: Words,
    /// The starts of the names of its headers.
    #[serde(default)]
    pub headers: Words,

    /// The one MPI that has a library of this name.
    #[serde(rename = "mpi")]
    pub family: Option<MpiFamily>,
    /// The MPI that it calls.
    pub built_for: Option<MpiFamily>,
    /// The size of the integers in its interface, where it comes in several.
    pub integer_bytes: Option<u8>,
    pub complex_results: Option<ComplexResults>,

    /// Other names for the same, which are not suggested.
    #[serde(default)]
    pub(super) also: Words,
    #[serde(default)]
    pub(super) variants: Vec<Variant>,
    /// The library that it is a variant of, or itself.
    #[serde(skip)]
    pub original: Name,
}

fn yes() -> bool {
    true
}

impl Known {
    /// Whether it exports a symbol: for certain, or perhaps in another version.
    pub fn exports(&self, symbol: Symbol) -> Option<Certainty> {
        let name = symbol.name.as_str();
        if symbol.mangling != Mangling::Plain {
            return self.owns_cxx.iter().any(|pattern| fits(name, pattern)).then_some(Certainty::Certain);
        }
        if self.lists_name(name) || any_fits(self.owns, name) {
            return Some(Certainty::Certain);
        }

        // Several Fortran runtimes have the same routines, so another's list says nothing against this one.
        let is_others = || super::lists_of(name).next().is_some();
        let may_have_it = if self.has_procedure(name) {
            name.ends_with('_') || !is_others()
        } else {
            any_fits(self.may_own, name) && !is_others()
        };
        may_have_it.then_some(Certainty::Maybe)
    }

    /// Whether only a pattern speaks for a name that a project might as well have chosen for itself.
    pub fn only_guesses(&self, symbol: Symbol) -> bool {
        let name = symbol.name.as_str();
        let is_reserved = symbol.mangling != Mangling::Plain || name.starts_with('_');
        let is_spelt_out = self.owns.has(name) || self.may_own.has(name) || self.has_procedure(name);
        !is_reserved && !is_spelt_out && !self.lists_name(name) && self.exports(symbol).is_some()
    }

    fn lists_name(&self, name: &str) -> bool {
        let is_listed = |name: &str| super::lists_of(name).any(|list| self.lists.has(list));
        !self.lists.is_empty() && (is_listed(name) || self.respelt(name).is_some_and(|name| is_listed(&name)))
    }

    fn has_procedure(&self, name: &str) -> bool {
        let bare = name.trim_end_matches('_');
        let is_other_spelling =
            self.has_every_spelling && self.lists_name(&format!("{}_", bare.to_lowercase()));
        is_other_spelling || (self.has_unix_routines && is_unix_routine(bare))
    }

    /// Whether a name is its own by a pattern, and in no list.
    pub fn owns_by_pattern(&self, name: &str) -> bool {
        any_fits(self.owns, name) && super::lists_of(name).next().is_none()
    }

    /// MPI also exports each procedure for profilers, and each Fortran one in every compiler's spelling.
    /// This is the spelling that stands for the others: `MPI_Send`, `mpi_send_`.
    pub fn respelt(&self, name: &str) -> Option<String> {
        let own =
            Some(name.strip_prefix(['P', 'p']).unwrap_or(name)).filter(|_| self.package == Package::MPI)?;
        let is_fortran =
            own.starts_with("mpi_") || (own.starts_with("MPI_") && !own.contains(char::is_lowercase));
        let spelling = if is_fortran {
            format!("{}_", own.trim_end_matches('_').to_lowercase())
        } else {
            own.to_owned()
        };
        (spelling != name && (is_fortran || own.starts_with("MPI"))).then_some(spelling)
    }
}

fn any_fits(patterns: Words, name: &str) -> bool {
    patterns.each().any(|pattern| fits(name, pattern))
}

pub fn fits(name: &str, pattern: &str) -> bool {
    let Some(at) = pattern.find(['*', '^']) else { return name == pattern };
    let (start, pattern) = pattern.split_at(at);
    let Some(name) = name.strip_prefix(start) else { return false };
    match pattern.split_at(1) {
        ("^", pattern) => {
            name.strip_prefix(|c: char| c.is_ascii_uppercase()).is_some_and(|name| fits(name, pattern))
        }
        (_, "") => true,
        (_, pattern) => name.char_indices().any(|(at, _)| fits(&name[at..], pattern)),
    }
}
