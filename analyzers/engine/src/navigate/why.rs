//! Who needs a symbol and who provides it, link by link.

use std::collections::BTreeMap;

use forelink_model::{Span, StepId, Symbol};

use super::mention::{Mention, Role};
use super::scope::{Provider, Scope, upstream};
use crate::Analysis;

#[derive(Debug, Default)]
pub struct Explanation {
    pub needs: Vec<LinkNeed>,
    /// The definitions that no need is bound to.
    pub unneeded: Vec<Provider>,
}

/// One symbol in one link.
#[derive(Debug)]
pub struct LinkNeed {
    /// The link's title and command. `None` for uses in sources that reach no link.
    pub link: Option<(String, Span)>,
    pub symbol: Symbol,
    pub is_device: bool,
    /// The first use in each object.
    pub users: Vec<Span>,
    pub provider: Option<Provider>,
    /// Where there is no provider, what the author probably means.
    pub candidates: Vec<Provider>,
    /// The link has a gap, in which a provider may hide.
    pub is_uncertain: bool,
}

impl Analysis {
    /// `name` is a symbol or a name as a source writes it. Case, trailing underscores and parameters do not count.
    pub fn why(&self, name: &str) -> Explanation {
        let demangled = forelink_model::names::demangled(name.trim()).name;
        let name = demangled.split('(').next().unwrap_or_default().trim();
        let mut explanation = Explanation::default();
        for scope in self.scopes() {
            let named = scope
                .with_stem(name)
                .into_iter()
                .filter(|it| it.is_like(name) || it.written.eq_ignore_ascii_case(name));
            let mut uses: Vec<_> = named.filter(|it| it.role != Role::Declaration).collect();
            explanation
                .unneeded
                .extend(uses.extract_if(.., |it| it.is_definition()).map(|it| scope.source(&it)));
            uses.dedup_by_key(|it| (it.object.source, it.step, it.symbol, it.is_device()));
            explanation.needs.extend(needs_in(&scope, &uses));
        }

        let span_of = |provider: &Provider| match provider {
            Provider::Source(definer) => Some(definer.span),
            Provider::Library { .. } => None,
        };

        let offered = explanation.needs.iter().flat_map(|need| need.provider.iter().chain(&need.candidates));
        let mut named: std::collections::BTreeSet<_> = offered.map(span_of).collect();
        explanation.unneeded.retain(|provider| named.insert(span_of(provider)));
        explanation
    }
}

fn needs_in(scope: &Scope, uses: &[Mention]) -> Vec<LinkNeed> {
    let mut groups: BTreeMap<_, Vec<&Mention>> = BTreeMap::new();
    for mention in uses {
        let links = scope.links_of(mention.step);
        let takers = links.iter().filter(|&&link| takes(scope, link, mention)).map(|&link| Some(link));
        for link in takers.chain(links.is_empty().then_some(None)) {
            groups.entry((link, mention.symbol, mention.is_device())).or_default().push(mention);
        }
    }

    let need = |((link, symbol, is_device), users): ((Option<StepId>, Symbol, bool), Vec<&Mention>)| {
        let first = users[0];
        let linked = scope.build.as_ref().map(|(build, _)| *build).zip(link);
        let provider = scope.own_provider(first).or_else(|| {
            // Device code may have been linked in a step of its own.
            let (build, link) = linked?;
            let steps = if is_device { upstream(build.plan(), link) } else { [link].into() };
            steps.into_iter().find_map(|step| scope.provider_in(step, first))
        });
        let alike = || scope.definitions_like(&symbol.name);
        LinkNeed {
            link: linked.map(|(build, link)| (scope.title_of(link), build.plan().step(link).command.span)),
            symbol,
            is_device,
            users: users.iter().map(|it| it.span).collect(),
            candidates: if provider.is_some() { Vec::new() } else { scope.likely_providers(first, &alike()) },
            provider,
            is_uncertain: linked.is_none_or(|(build, link)| !build.verdict(link).gaps.is_empty()),
        }
    };
    groups.into_iter().map(need).collect()
}

/// An archive's member is in a program only where something draws it in.
fn takes(scope: &Scope, link: StepId, mention: &Mention) -> bool {
    let outcome = scope.build.as_ref().and_then(|(_, linker)| linker.host(link));
    outcome.is_some_and(|outcome| outcome.objects().any(|object| Some(object) == mention.step))
}
