//! The libraries that the catalog knows, read from `data/libraries/`.

use std::sync::LazyLock;

use forelink_model::{MpiFamily, Name};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::known::{ComplexResults, Known, Package};
use crate::knowledge::{Source, Words, parse};

/// Of two libraries that export a symbol, the one to suggest stands first.
const FILES: [&str; 9] = [
    include_str!("../../data/libraries/packages.toml"),
    include_str!("../../data/libraries/system.toml"),
    include_str!("../../data/libraries/fortran-runtimes.toml"),
    include_str!("../../data/libraries/cuda.toml"),
    include_str!("../../data/libraries/rocm.toml"),
    include_str!("../../data/libraries/mpi.toml"),
    include_str!("../../data/libraries/linear-algebra.toml"),
    include_str!("../../data/libraries/fftw.toml"),
    include_str!("../../data/libraries/data-formats.toml"),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
struct File {
    unix_routines: Words,
    package: Vec<PackageFacts>,
    library: Vec<Known>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct PackageFacts {
    name: Package,
    #[serde(rename = "source")]
    _source: Source,
    /// The libraries that show it to be installed, so that the lack of another is real.
    #[serde(default)]
    pub witnesses: Words,
    /// What its stand-in says to pkg-config: new enough for any build that asks.
    pub version: Option<Name>,
    /// Its usual library folder, where that is none that linkers search.
    pub home: Option<Name>,
    /// The variables that name the folder above its `lib`.
    #[serde(default)]
    pub variables: Words,
    #[serde(default)]
    pub debian_folders: Words,
}

/// A library under another name, with what differs. It is not suggested unless it says so.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Variant {
    name: Name,
    offered: bool,
    archive: bool,
    /// An installation of the package may well lack it.
    optional: bool,
    cmake: Option<Words>,
    mpi: Option<MpiFamily>,
    built_for: Option<MpiFamily>,
    integer_bytes: Option<u8>,
    complex_results: Option<ComplexResults>,
}

#[derive(Default)]
struct Catalog {
    libraries: Vec<Known>,
    positions: FxHashMap<&'static str, usize>,
    packages: Vec<PackageFacts>,
    unix_routines: Vec<&'static str>,
}

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let mut catalog = Catalog::default();
    for text in FILES {
        let file: File = parse(text);
        catalog.packages.extend(file.package);
        catalog.unix_routines.extend(file.unix_routines.each());
        for library in file.library {
            catalog.add(library);
        }
    }
    catalog
});

impl Catalog {
    fn add(&mut self, mut library: Known) {
        library.original = library.name;
        let mut variants = std::mem::take(&mut library.variants);
        variants.extend(library.also.each().map(|name| Variant { name: name.into(), ..Variant::default() }));

        let others: Vec<_> = variants.into_iter().map(|variant| variant.of(&library)).collect();
        for known in [library].into_iter().chain(others) {
            self.positions.insert(known.name.as_str(), self.libraries.len());
            self.libraries.push(known);
        }
    }
}

impl Variant {
    fn of(self, original: &Known) -> Known {
        Known {
            name: self.name,
            is_offered: self.offered,
            is_archive: self.archive || original.is_archive,
            package: if self.optional { Package::default() } else { original.package },
            cmake: self.cmake.unwrap_or(original.cmake),
            family: self.mpi.or(original.family),
            built_for: self.built_for.or(original.built_for),
            integer_bytes: self.integer_bytes.or(original.integer_bytes),
            complex_results: self.complex_results.or(original.complex_results),
            headers: Words::default(),
            pkg_config: Words::default(),
            ..original.clone()
        }
    }
}

pub fn libraries() -> &'static [Known] {
    &CATALOG.libraries
}

pub fn packages() -> &'static [PackageFacts] {
    &CATALOG.packages
}

impl Package {
    pub fn facts(self) -> Option<&'static PackageFacts> {
        packages().iter().find(|facts| facts.name == self)
    }
}

pub(super) fn is_unix_routine(name: &str) -> bool {
    CATALOG.unix_routines.contains(&name)
}

pub fn library(name: &str) -> Option<&'static Known> {
    libraries().get(*CATALOG.positions.get(name)?)
}

pub fn library_of_pkg_config(package: &str) -> Option<&'static Known> {
    let by_alias = libraries().iter().find(|known| known.pkg_config.has(package));
    by_alias.or(library(package)).filter(|known| known.package != Package::SYSTEM)
}

/// The library that a header of the catalog belongs to: the one that claims the longest start of its name.
pub fn library_of_header(header: &str) -> Option<&'static Known> {
    let starts = libraries().iter().flat_map(|known| known.headers.each().map(move |start| (start, known)));
    let best = starts.filter(|(start, _)| header.starts_with(start)).max_by_key(|(start, _)| start.len());
    best.map(|(_, known)| known)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use forelink_model::{Certainty, Symbol};

    use super::*;

    #[test]
    fn every_list_package_and_need_exists() {
        let fields = super::super::SYMBOLS.all().filter_map(|(_, mut fields)| fields.next());
        let lists: BTreeSet<_> = fields.flat_map(|lists| lists.split(',')).collect();

        for known in libraries() {
            let name = known.name;
            let mut own_lists = known.lists.each().chain(known.device_list.map(|list| list.as_str()));
            assert!(own_lists.all(|list| lists.contains(list)), "{name}");
            assert!(known.needs.each().all(|need| library(need).is_some()), "{name}");
            assert!(known.requires.iter().all(|choices| library(choices[0]).is_some()), "{name}");
            assert!(known.package == Package::default() || known.package.facts().is_some(), "{name}");
            assert!(matches!(known.cmake.len(), 0 | 2), "{name}");
        }
        assert_eq!(CATALOG.positions.len(), libraries().len(), "a name stands twice");
    }

    #[test]
    fn a_pattern_is_only_a_guess() {
        let guesses = |name, symbol: &str| library(name).unwrap().only_guesses(Symbol::plain(symbol));
        assert!(guesses("ifcore", "for_each_cell_") && guesses("cusparse", "cusparseDcsrmv"));
        assert!(!guesses("cublas", "cublasDgemm_v2") && !guesses("nvf", "etime_"));
        assert!(!guesses("gfortran", "_gfortran_st_write"));
    }

    #[test]
    fn a_listed_symbol_is_claimed_by_no_other_version() {
        let exports = |name, symbol: &str| library(name).unwrap().exports(Symbol::plain(symbol));
        assert_eq!(exports("cublas", "cublasDgemm_v2"), Some(Certainty::Certain));
        assert_eq!(exports("cublas", "cublasLtMatmul"), None);
        assert_eq!(exports("cusparse", "cusparseDcsrmv"), Some(Certainty::Maybe));
        assert_eq!(exports("cublas", "cublas_dgemm_"), None);
        assert_eq!((exports("nvf", "rand_"), exports("nvf", "range_fill_")), (Some(Certainty::Maybe), None));
        assert_eq!((exports("mkl_rt", "DGEMM"), exports("mkl_rt", "solve_")), (Some(Certainty::Maybe), None));
        assert_eq!((exports("lapack", "dgemm_"), exports("blas", "dgesv_")), (None, None));
    }
}
