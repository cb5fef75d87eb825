//! Definition, references and hover, by link symbol.

use std::collections::BTreeSet;

use forelink_model::{Definition, Language, Span, Symbol};

use super::mention::{Mention, Role};
use super::scope::{Provider, Scope};
use crate::Analysis;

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
    fn span(&self) -> Option<Span> {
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
        symbol_among(&self.scopes(), place)
    }

    /// The uses that are bound to the same definition as the name at `place`, and on request its
    /// definitions and declarations. A namesake in an unrelated program is not among them.
    pub fn references(&self, place: Span, with_declarations: bool) -> BTreeSet<Span> {
        let scopes = self.scopes();
        let Some(asked) = symbol_among(&scopes, place) else { return BTreeSet::new() };
        let targets = asked.definitions();
        let mut found = if with_declarations { targets.clone() } else { BTreeSet::new() };

        for scope in &scopes {
            let alike =
                scope.mentions().filter(|it| it.role != Role::Implicit && it.is_like(&asked.symbol.name));
            let (definitions, others): (Vec<_>, Vec<_>) = alike.partition(Mention::is_definition);
            // The uses in one object stand together, and are all bound alike.
            for uses in others
                .chunk_by(|a, b| std::ptr::eq(a.object, b.object) && a.step == b.step && a.symbol == b.symbol)
            {
                let bound: BTreeSet<_> =
                    provisions(scope, &uses[0], &definitions).iter().filter_map(Provision::span).collect();
                let is_same = if targets.is_empty() {
                    bound.is_empty() && uses[0].symbol == asked.symbol
                } else {
                    !bound.is_disjoint(&targets)
                };
                let wanted = uses.iter().filter(|it| is_same && (with_declarations || it.role == Role::Use));
                found.extend(wanted.map(|it| it.span));
            }
        }
        found
    }

    /// The C function that is defined at `place` or, in Fortran, called there without an interface.
    pub fn c_function_at(&self, place: Span) -> Option<&Definition> {
        let scopes = self.scopes();
        let (scope, mention) = mentions_at(&scopes, place).into_iter().find(|(_, it)| !it.is_device())?;
        let is_bare_call = mention.object.language == Language::Fortran
            && mention.role == Role::Use
            && mention.sites.is_none_or(|sites| sites.header.is_none() && sites.bind.is_none());
        if !mention.is_definition() && !is_bare_call {
            return None;
        }
        let targets = symbol_among(&scopes, place)?.definitions();
        let definer = scope
            .definitions()
            .find(|it| targets.contains(&it.span) && it.object.language != Language::Fortran)?;
        definer.object.definitions.iter().find(|it| it.span == definer.span)
    }
}

/// The narrowest mentions at a place: one for each compile of its file.
fn mentions_at<'s, 'a>(scopes: &'s [Scope<'a>], place: Span) -> Vec<(&'s Scope<'a>, Mention<'a>)> {
    let is_here =
        |it: &Mention| it.role != Role::Implicit && (it.span.contains(place) || names_label(it, place));
    let mut found: Vec<_> =
        scopes.iter().flat_map(|scope| scope.mentions().filter(is_here).map(move |it| (scope, it))).collect();
    let narrowest = found.iter().map(|(_, it)| it.span.range().len()).min();
    found.retain(|(_, it)| Some(it.span.range().len()) == narrowest);
    found
}

/// The string in `bind(C, name="...")` stands for the symbol too.
fn names_label(mention: &Mention, place: Span) -> bool {
    mention.role != Role::Use
        && mention.sites.and_then(|sites| sites.label).is_some_and(|label| label.contains(place))
}

fn symbol_among(scopes: &[Scope], place: Span) -> Option<SymbolInfo> {
    let found = mentions_at(scopes, place);
    let (_, first) = found.first()?;
    let mut all: Vec<Provision> = Vec::new();

    for same_scope in found.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
        let scope = same_scope[0].0;
        let definitions: Vec<_> = scope.definitions().filter(|it| it.is_like(&first.symbol.name)).collect();
        for provision in same_scope.iter().flat_map(|(_, mention)| provisions(scope, mention, &definitions)) {
            add(&mut all, provision);
        }
    }

    let span = if first.span.contains(place) { first.span } else { first.sites?.label? };
    Some(SymbolInfo {
        span,
        symbol: first.symbol,
        is_device: first.is_device(),
        is_definition: first.is_definition(),
        provisions: all,
    })
}

fn provisions(scope: &Scope, mention: &Mention, definitions: &[Mention]) -> Vec<Provision> {
    let links = scope.links_of(mention);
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
