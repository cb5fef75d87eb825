//! The built-in catalog: what the usual libraries export and their headers declare.
//! `tools/catalog` writes the tables, and docs/toolchains.md describes them.

mod known;
mod libraries;
mod table;
mod types;

use std::sync::LazyLock;

pub use known::{ComplexResults, LibraryRole};
pub(crate) use known::{Known, Package, fits};
pub(crate) use libraries::{libraries, library, library_of_header, library_of_pkg_config, packages};
pub(crate) use table::Fields;
use table::Table;
pub use types::Prototype;
pub(crate) use types::{decode_type, prototype};

/// A symbol, the lists that hold it, and its prototype.
static SYMBOLS: Table = Table::new(include_str!("../../catalog/symbols.tsv"));
/// A name, the number of the set of headers that declare it, a letter for its kind, and what that kind needs.
static DECLARATIONS: Table = Table::new(include_str!("../../catalog/declarations.tsv"));
/// A header, and its bit in a set.
static HEADERS: Table = Table::new(include_str!("../../catalog/headers.tsv"));
/// Each line is a set of headers, as four words in hexadecimal.
static HEADER_SETS: LazyLock<Vec<[u64; 4]>> = LazyLock::new(|| {
    let set = |line: &str| {
        let mut words = line.split('\t');
        std::array::from_fn(|_| words.next().and_then(|word| u64::from_str_radix(word, 16).ok()).unwrap_or(0))
    };
    include_str!("../../catalog/header-sets.tsv").lines().map(set).collect()
});

/// The lists that hold a symbol. A list is what one real library exports.
pub(crate) fn lists_of(symbol: &str) -> impl Iterator<Item = &'static str> + use<> {
    SYMBOLS
        .get(symbol)
        .next()
        .and_then(|mut fields| fields.next())
        .into_iter()
        .flat_map(|lists| lists.split(','))
}

pub(crate) fn symbols_of(lists: &[&str]) -> Vec<&'static str> {
    let is_in = |fields: &mut Fields| {
        fields.next().is_some_and(|own| own.split(',').any(|list| lists.contains(&list)))
    };
    SYMBOLS.all().filter_map(|(symbol, mut fields)| is_in(&mut fields).then_some(symbol)).collect()
}

pub(crate) fn header_bit(name: &str) -> Option<usize> {
    HEADERS.get(name).next()?.next()?.parse().ok()
}

/// Each meaning of a name: the headers that give it, its kind, and the rest of its fields.
pub(crate) fn declarations(name: &str) -> impl Iterator<Item = ([u64; 4], &'static str, Fields)> {
    DECLARATIONS.get(name).filter_map(|mut fields| {
        let set = *HEADER_SETS.get(fields.next()?.parse::<usize>().ok()?)?;
        Some((set, fields.next()?, fields))
    })
}
