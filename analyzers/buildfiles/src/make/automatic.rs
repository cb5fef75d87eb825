//! `$@`, `$<`, `$^` and their kin.

use forelink_model::{Name, Span};
use rustc_hash::FxHashSet;

use super::Make;

use super::rules::{Prerequisite, Prerequisites, split_member};
use super::stop::Outcome;
use crate::traced::Traced;

#[derive(Clone, Default)]
pub(super) struct Automatic {
    target: Traced,
    stem: Traced,
    pub normal: Vec<Prerequisite>,
    pub order_only: Vec<Prerequisite>,
    /// Marks for what the real lists may also hold.
    pub passed_over: Traced,
}

impl Automatic {
    pub fn new(target: Traced, stem: Traced) -> Self {
        Self { target, stem, ..Self::default() }
    }

    /// `None` where `name` is no automatic variable.
    pub fn get(&self, name: Name, used_at: Option<Span>) -> Option<Traced> {
        let (letter, part) = name.split_at_checked(1).filter(|(_, part)| matches!(*part, "" | "D" | "F"))?;
        let alone = |text: Traced| cut(text, part).through(name, used_at, None);
        let list = |list: &[Prerequisite], repeats: bool| {
            let mut seen = FxHashSet::default();
            let listed = list.iter().filter(|prerequisite| repeats || seen.insert(prerequisite.name));
            let words =
                listed.map(|own| cut(member_of(&own.text), part).through(name, used_at, own.listed_at));
            Traced::join(words, " ")
        };

        let member = split_member(self.target.as_str());
        Some(match letter {
            "@" => alone(self.target.slice_of(member.map_or(self.target.as_str(), |(archive, _)| archive))),
            "%" => alone(member.map(|(_, member)| self.target.slice_of(member)).unwrap_or_default()),
            "*" => alone(self.stem.clone()),
            "<" => list(self.normal.get(..1).unwrap_or_default(), true),
            // From a clean tree, every prerequisite is newer than its target.
            "^" | "?" | "+" => Traced::join([&list(&self.normal, letter == "+"), &self.passed_over], ""),
            "|" => list(&self.order_only, false),
            _ => return None,
        })
    }
}

fn member_of(name: &Traced) -> Traced {
    split_member(name.as_str()).map_or_else(|| name.clone(), |(_, member)| name.slice_of(member))
}

/// The folder (`D`) or the name (`F`) of a file, or all of it.
fn cut(path: Traced, part: &str) -> Traced {
    match (part, path.as_str().rsplit_once('/')) {
        ("D", Some((folder, _))) => path.slice_of(folder),
        ("D", None) if !path.is_empty() => Traced::outside("."),
        ("F", Some((_, name))) => path.slice_of(name),
        _ => path,
    }
}

impl Make<'_, '_> {
    pub(super) fn with_automatic<T>(
        &mut self,
        automatic: Automatic,
        inner: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.automatic.replace(automatic);
        let result = inner(self);
        self.automatic = outer;
        result
    }

    /// The second expansion of a list of prerequisites.
    pub(super) fn expand_again(
        &mut self,
        list: &Prerequisites,
        automatic: Automatic,
    ) -> Outcome<Prerequisites> {
        let text = list.deferred.clone().unwrap_or_default();
        let expanded = self.with_automatic(automatic, |make| make.expand(&text))?;
        Ok(self.prerequisites(expanded, list.at, false))
    }
}
