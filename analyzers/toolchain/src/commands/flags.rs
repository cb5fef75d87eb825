//! Looks a flag up in its compiler's tables.

use forelink_model::SourceConfig;

use super::Argument;
use super::arguments::Arguments;
use crate::knowledge::{Effect, Facts, Family};

/// The tables that hold for one driver, the one that counts first.
#[derive(Clone)]
pub struct Flags {
    tables: Vec<&'static Facts>,
}

/// Some effects of a flag, with the part of the flag that their `*` stands for.
pub struct Meaning {
    pub effects: &'static [Effect],
    pub value: String,
}

impl Flags {
    pub fn new(family: &'static Family, config: &SourceConfig) -> Self {
        let tables = family.flag_facts().iter().copied().filter(|facts| family.holds(facts, config));
        Self { tables: tables.collect() }
    }

    /// What a flag means, with its value if that is the next word. `None` for a flag that is in no table.
    pub fn take(&self, flag: &str, rest: &mut Arguments) -> Option<Vec<Meaning>> {
        if self.tables.iter().any(|facts| facts.take_next.has(flag) || facts.take_glued.has(flag)) {
            let value = rest.next().map_or("", |value| value.text);
            return Some(self.with_value(flag, value));
        }
        self.alone(flag)
    }

    /// As [`Flags::take`], for a flag that is one word.
    pub fn alone(&self, flag: &str) -> Option<Vec<Meaning>> {
        if let Some((name, list)) = flag.split_once('=')
            && self.tables.iter().any(|facts| facts.take_lists.has(name))
        {
            return Some(self.with_value(name, list));
        }
        if let Some(meaning) = self.find(flag) {
            return Some(vec![meaning]);
        }

        let mut glued = self.tables.iter().flat_map(|facts| facts.take_glued.each());
        let name = glued.find(|name| flag.starts_with(name))?;
        Some(self.with_value(name, &flag[name.len()..]))
    }

    /// The meaning of a flag that may take the word after it, where a table says that it does.
    pub fn with_loose_value(&self, flag: &str, value: Argument) -> Option<Vec<Meaning>> {
        let meaning = self.find(&format!("{flag}={}", value.text))?;
        (meaning.value.is_empty() || meaning.value == value.text).then(|| vec![meaning])
    }

    fn with_value(&self, name: &str, value: &str) -> Vec<Meaning> {
        let mut items = vec![value];
        if self.tables.iter().any(|facts| facts.take_letters.has(name)) {
            items = value.split_inclusive(|_| true).collect();
        } else if let Some(facts) = self.tables.iter().find(|facts| facts.take_lists.has(name)) {
            let marks = facts.list_marks.map_or(",", |marks| marks.as_str());
            items = [""].into_iter().chain(value.split(|letter| marks.contains(letter))).collect();
        }
        items.into_iter().filter_map(|item| self.find(&format!("{name}={item}"))).collect()
    }

    fn find(&self, flag: &str) -> Option<Meaning> {
        let (effects, value) = self.tables.iter().find_map(|facts| facts.flags.find(flag))?;
        Some(Meaning { effects, value: value.to_owned() })
    }

    /// The shortest flag that brings this library before any other.
    pub fn bringing(&self, library: &str) -> Option<&'static str> {
        let brings_it =
            |effects: &[Effect]| matches!(effects.first(), Some(Effect::Link(it)) if *it == library);
        let all = self.tables.iter().flat_map(|facts| facts.flags.spelt_out());
        all.filter(|(_, effects)| brings_it(effects))
            .map(|(flag, _)| flag)
            .min_by_key(|flag| (flag.len(), *flag))
    }
}
