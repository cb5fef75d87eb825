//! Definition, references and hover, by link symbol.

use std::collections::{BTreeMap, BTreeSet};

use forelink_model::{Span, Symbol};

use super::cursor::Pointed;
use super::family::Family;
use super::mention::{Mention, Role};
use super::occurrences::{Form, Part};
use super::scope::{Provider, Scope};
use crate::Analysis;
use crate::diagnostic::in_real_file;

/// What the name at a place means to the linker.
#[derive(Debug)]
pub struct SymbolInfo {
    pub span: Span,
    pub symbol: Symbol,
    pub is_device: bool,
    pub is_definition: bool,
    /// Empty where nothing that forelink knows defines it.
    pub provisions: Vec<Provision>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Provision {
    pub provider: Provider,
    /// The links that bind the name to it. Where there are none, it is only what the author probably means.
    pub links: Vec<String>,
}

impl Provision {
    pub(super) fn span(&self) -> Option<Span> {
        match &self.provider {
            Provider::Source(definer) => Some(definer.span),
            Provider::Library { .. } => None,
        }
    }
}

impl SymbolInfo {
    pub fn definitions(&self) -> BTreeSet<Span> {
        self.provisions.iter().filter_map(Provision::span).collect()
    }
}

impl Analysis {
    pub fn symbol_at(&self, place: Span) -> Option<SymbolInfo> {
        let scopes = self.scopes();
        let Pointed { span, mentions, is_recorded } = self.pointed(&scopes, place)?;
        let (_, first) = mentions.first()?;

        let mut all: Vec<Provision> = Vec::new();
        for same_scope in mentions.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
            let scope = same_scope[0].0;
            let definitions = scope.definitions_like(&first.symbol.name);
            for provision in
                same_scope.iter().flat_map(|(_, mention)| provisions(scope, mention, &definitions))
            {
                add(&mut all, provision);
            }
        }

        let is_definition = is_recorded && first.is_definition();
        Some(SymbolInfo {
            span,
            symbol: first.symbol,
            is_device: first.is_device(),
            is_definition,
            provisions: all,
        })
    }

    /// The uses of what the name at `place` stands for, in every branch, and on request its definitions and
    /// declarations. A namesake in an unrelated program is not among them.
    pub fn references(&self, place: Span, with_declarations: bool) -> BTreeSet<Span> {
        let scopes = self.scopes();
        let Some((_, seed)) = self.pointed(&scopes, place).and_then(|it| it.mentions.first().copied()) else {
            return BTreeSet::new();
        };
        let family = Family::of(&scopes, &seed);

        let mut is_use = BTreeMap::new();
        is_use.extend(
            family
                .occurrences(self, None)
                .into_iter()
                .filter(|it| it.form != Form::Unsure)
                .map(|it| (it.span, it.part == Part::Use)),
        );
        for (scope, it) in &family.members {
            let span = scope.build.as_ref().map_or(it.span, |(build, _)| in_real_file(build.plan(), it.span));
            // A name that a macro makes is recorded at the macro's use, which may hold a part of it.
            let part =
                is_use.range(span.at_start()..).next().map(|(&own, _)| own).filter(|&own| span.contains(own));
            if it.role != Role::Use || part.is_none() {
                is_use.insert(part.unwrap_or(span), it.role == Role::Use);
            }
        }
        is_use.into_iter().filter(|&(_, is_use)| is_use || with_declarations).map(|(span, _)| span).collect()
    }
}

pub(super) fn provisions(scope: &Scope, mention: &Mention, definitions: &[Mention]) -> Vec<Provision> {
    let links = scope.links_of(mention.step);
    if let Some(provider) = scope.own_provider(mention) {
        return vec![Provision {
            provider,
            links: links.into_iter().map(|link| scope.title_of(link)).collect(),
        }];
    }

    let mut bound = Vec::new();
    for link in links {
        if let Some(provider) = scope.provider_in(link, mention) {
            add(&mut bound, Provision { provider, links: vec![scope.title_of(link)] });
        }
    }
    if bound.is_empty() {
        let likely = scope.likely_providers(mention, definitions).into_iter();
        bound.extend(likely.map(|provider| Provision { provider, links: Vec::new() }));
    }
    bound
}

fn add(all: &mut Vec<Provision>, new: Provision) {
    let is_same = |old: &&mut Provision| {
        old.provider == new.provider || (old.span().is_some() && old.span() == new.span())
    };
    match all.iter_mut().find(is_same) {
        Some(old) => {
            let more: Vec<_> = new.links.into_iter().filter(|link| !old.links.contains(link)).collect();
            old.links.extend(more);
        }
        None => all.push(new),
    }
}
