//! Finds the link symbols whose names are like a query.

use std::collections::BTreeMap;

use forelink_model::{Binding, Entity, Language, Name, Span, Symbol};

use super::mention::{self, Mention, Role};
use super::scope::objects_by_scope;
use crate::Analysis;

#[derive(Clone, Copy, Debug)]
pub struct FoundSymbol {
    pub symbol: Symbol,
    pub written: Name,
    pub span: Span,
    pub is_data: bool,
}

/// Best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Whole,
    Start,
    Part,
    /// Its letters stand in order, with others between them.
    Scattered,
}

/// `query` is in lower case.
pub(super) fn fit(name: &str, query: &str) -> Option<Fit> {
    let mut letters = name.bytes().map(|it| it.to_ascii_lowercase());
    if !query.bytes().all(|wanted| letters.any(|it| it == wanted)) {
        return None;
    }

    let has_at = |at: usize| {
        name.as_bytes()
            .get(at..at + query.len())
            .is_some_and(|part| part.eq_ignore_ascii_case(query.as_bytes()))
    };
    Some(match (0..name.len()).find(|&at| has_at(at)) {
        Some(0) if name.trim_end_matches('_').len() <= query.len() => Fit::Whole,
        Some(0) => Fit::Start,
        Some(_) => Fit::Part,
        None => Fit::Scattered,
    })
}

impl Analysis {
    /// The definitions that other objects can see, by their symbols or their written names, best first.
    pub fn search_symbols(&self, query: &str, limit: usize) -> Vec<FoundSymbol> {
        let query = query.trim().to_ascii_lowercase();
        let mut best = BTreeMap::new();
        // A Fortran main program need have no name.
        let is_program = |it: &Mention| {
            it.object.language == Language::Fortran
                && it.entity == Some(&Entity::Procedure(None))
                && it.sites.is_none()
        };
        for it in self.exported_definitions().filter(|it| !is_program(it)) {
            let Some(fit) = [it.written, it.symbol.name].iter().filter_map(|name| fit(name, &query)).min()
            else {
                continue;
            };
            let is_data = matches!(it.entity, Some(Entity::Data(_)));
            let found = FoundSymbol { symbol: it.symbol, written: it.written, span: it.span, is_data };
            best.entry((fit, it.symbol.name, it.span)).or_insert(found);
            if best.len() > limit {
                best.pop_last();
            }
        }
        best.into_values().collect()
    }

    fn exported_definitions(&self) -> impl Iterator<Item = Mention<'_>> {
        let objects = objects_by_scope(self).into_iter().flatten();
        let definitions = objects.flat_map(|(step, object)| mention::definitions(object, step));
        definitions.filter(|it| it.role != Role::Definition(Binding::Local))
    }
}
