//! What each name means, and in which headers.

use std::collections::{BTreeMap, BTreeSet};

use crate::Result;
use crate::dump::Unit;
use crate::symbols::Exports;

/// The reader keeps the last bits of a set for the headers that are not listed.
const MAX_HEADERS: usize = 208;

/// The reserved names that users' code tests or uses, by their starts.
const RESERVED_IN_USE: &[&str] = &[
    "__GLIBC",
    "__GNUC_PREREQ",
    "__GNU_LIBRARY__",
    "__WORDSIZE",
    "__BYTE_ORDER",
    "__LITTLE_ENDIAN",
    "__BIG_ENDIAN",
    "_POSIX_",
    "_SC_",
    "_XOPEN_",
    "_IO",
    "_Complex_I",
    "_exit",
    "_Exit",
    "__CUDA",
    "__DRIVER_",
    "__cuda_cuda_h__",
    "__VECTOR_",
    "__bool_true",
    "__THROW",
    "__BEGIN_DECLS",
    "__END_DECLS",
    "__USE_",
    "__half",
    "__nv_bfloat",
];

/// The keywords that the source reader knows by itself, which a header defines away for host compilers.
const KEYWORDS: [&str; 5] = ["bool", "true", "false", "static_assert", "alignas"];

type Set = [u64; 4];

#[derive(Default)]
pub struct Declarations {
    headers: Vec<String>,
    /// A name and a meaning, which is a letter and that kind's fields.
    meanings: BTreeMap<(String, String), Set>,
}

fn is_kept(name: &str) -> bool {
    let is_guard = name.ends_with("_H") || name.ends_with("_H_") || name.ends_with("_H__");
    let is_in_use = !name.starts_with('_')
        || (is_guard && !name.starts_with("_BITS"))
        || RESERVED_IN_USE.iter().any(|start| name.starts_with(start));
    is_in_use && !name.is_empty() && !KEYWORDS.contains(&name)
}

/// Whether `#if` can evaluate it.
fn is_arithmetic(text: &str) -> bool {
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && !word.contains('.');
    let is_float = text.contains("e-") || text.contains("e+") || text.contains("E+");
    !is_float && text.split(|c| " ()+-*<>|&~".contains(c)).all(|word| word.is_empty() || is_number(word))
}

impl Declarations {
    pub fn add(&mut self, header: &str, unit: &Unit, exports: &Exports) -> Result<()> {
        let bit = Some(self.headers.len())
            .filter(|bit| *bit < MAX_HEADERS)
            .ok_or("too many headers for one set")?;
        self.headers.push(header.to_owned());
        let mut add = |name: &str, meaning: String| {
            if is_kept(name.trim_start_matches("struct ")) {
                self.meanings.entry((name.to_owned(), meaning)).or_default()[bit / 64] |= 1 << (bit % 64);
            }
        };
        let typed = |spelling: &str| {
            Some(unit.scope.resolve(spelling)).map(|found| format!("t\t{}\t{}", found.code, found.canonical))
        };
        let is_exported = |name: &str| {
            exports.contains_key(name) && unit.functions.get(name).is_some_and(|function| !function.is_static)
        };
        let is_replaced = |name: &str| {
            unit.macros.get(name).is_some_and(|text| text.as_ref().is_some_and(|text| text != name))
        };
        // A function that no library exports, such as `alloca`, needs nothing from the link.
        for name in unit.functions.keys().filter(|name| !is_replaced(name) && !name.starts_with("PMPI")) {
            add(name, if is_exported(name) { "f" } else { "i" }.to_owned());
        }
        unit.variables
            .iter()
            .filter(|name| exports.contains_key(*name))
            .for_each(|name| add(name, "v".to_owned()));
        unit.enumerators.iter().for_each(|name| add(name, "e".to_owned()));
        let tags = unit.scope.structs.keys().map(|tag| format!("struct {tag}"));
        for name in unit.scope.typedefs.keys().cloned().chain(tags) {
            typed(&name).into_iter().for_each(|meaning| add(&name, meaning));
        }
        for (name, expansion) in &unit.macros {
            let Some(text) = expansion else {
                add(name, "g".to_owned());
                continue;
            };
            if text != name && is_exported(text) {
                add(name, format!("r\t{text}"));
            } else if is_arithmetic(text)
                || text.starts_with("__attribute__") && !name.starts_with("__")
                || name.starts_with("__THROW")
            {
                add(name, format!("n\t{}", if is_arithmetic(text) { text } else { "" }));
            } else {
                add(name, "m".to_owned());
                let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
                let is_data = |word: &&str| {
                    unit.variables.contains(*word)
                        && (exports.contains_key(*word) || word.starts_with("ompi_"))
                };
                let variable = words
                    .into_iter()
                    .rfind(is_data)
                    .filter(|word| word != name)
                    .map(|word| format!("v\t{word}"));
                let is_type = unit.scope.typedefs.contains_key(text)
                    || !unit.scope.resolve(text).code.starts_with(['?', '*', 'F', '[']);
                variable
                    .or(typed(text).filter(|_| is_type))
                    .into_iter()
                    .for_each(|meaning| add(name, meaning));
            }
        }
        Ok(())
    }

    /// The lines of the tables of declarations, headers and sets of headers.
    pub fn finish(self) -> [Vec<String>; 3] {
        let sets: BTreeSet<_> = self.meanings.values().collect();
        let numbers: BTreeMap<_, _> = sets.iter().copied().zip(0..).collect();
        let names =
            self.meanings.iter().map(|((name, meaning), set)| format!("{name}\t{}\t{meaning}", numbers[set]));
        let headers: BTreeMap<_, _> = self.headers.iter().zip(0..).collect();
        [
            names.collect(),
            headers.iter().map(|(header, bit)| format!("{header}\t{bit}")).collect(),
            sets.iter().map(|set| set.map(|word| format!("{word:x}")).join("\t")).collect(),
        ]
    }
}
