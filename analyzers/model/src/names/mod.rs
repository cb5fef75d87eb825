//! From the names that people write to the symbols that linkers see, and back, for every vendor.

mod demangle;
pub mod fortran;
mod mangle;

pub use demangle::{demangled, needle_for};
pub use mangle::mangled;

/// A C++ name without its namespaces and classes.
pub fn unqualified(name: &str) -> &str {
    let separator = name.as_bytes().windows(2).rposition(|pair| pair == b"::");
    separator.map_or(name, |at| &name[at + 2..])
}

/// A name without the letter case and the outer underscores in which conventions differ.
pub fn folded(name: &str) -> String {
    name.trim_matches('_').to_ascii_lowercase()
}

/// The part of a symbol that the source of its definition spells, [`folded`]: `tick` of `__clock_MOD_tick`,
/// of `Clock::tick` and of `TICK_`.
pub fn stem(symbol: &str) -> String {
    match fortran::module_member_of(symbol) {
        Some(member) => folded(member.name),
        None => folded(unqualified(symbol)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stem_is_what_the_source_spells() {
        for symbol in
            ["__clock_MOD_tick", "clock_mp_tick_", "Clock::tick", "TICK_", "tick__", "_QMclockPtick"]
        {
            assert_eq!(stem(symbol), "tick", "{symbol}");
        }
    }
}
