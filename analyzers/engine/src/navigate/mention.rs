//! The places where an object names a symbol, host and device alike.

use forelink_model::{Binding, Entity, Name, Object, Sites, Span, StepId, Symbol};

#[derive(Clone, Copy)]
pub(super) struct Mention<'a> {
    pub object: &'a Object,
    /// `None` for a source that no build compiles.
    pub step: Option<StepId>,
    pub symbol: Symbol,
    pub written: Name,
    pub span: Span,
    pub role: Role,
    /// `None` on the device.
    pub entity: Option<&'a Entity>,
    pub sites: Option<&'a Sites>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Definition(Binding),
    Declaration,
    Use,
    /// The compiler adds it, and the text does not show its name.
    Implicit,
}

impl Mention<'_> {
    pub fn is_definition(&self) -> bool {
        matches!(self.role, Role::Definition(_))
    }

    pub fn is_device(&self) -> bool {
        self.entity.is_none()
    }

    /// Whether a person would take it for `name`, as ld would not: `Step`, `step_` and `step(int)` are alike.
    pub fn is_like(&self, name: &str) -> bool {
        self.symbol.name.trim_matches('_').eq_ignore_ascii_case(name.trim_matches('_'))
    }

    /// Its own place, and those of the declarations that it goes through.
    pub fn places(&self) -> impl Iterator<Item = Span> {
        let declared = self.sites.into_iter().flat_map(|sites| sites.name.iter().chain(&sites.other_names));
        std::iter::once(self.span).chain(declared.copied())
    }
}

pub(super) fn definitions(object: &Object, step: Option<StepId>) -> impl Iterator<Item = Mention<'_>> {
    let host = object.definitions.iter().map(move |it| Mention {
        object,
        step,
        symbol: it.symbol,
        written: it.written,
        span: it.span,
        role: Role::Definition(it.binding),
        entity: Some(&it.entity),
        sites: it.sites.as_deref(),
    });
    let device = object.device.definitions.iter();
    host.chain(
        device.map(move |it| on_device(object, step, it.symbol, it.span, Role::Definition(it.binding))),
    )
}

pub(super) fn all(object: &Object, step: Option<StepId>) -> impl Iterator<Item = Mention<'_>> {
    let references = object.references.iter().flat_map(move |it| {
        let role = if it.implicit { Role::Implicit } else { Role::Use };
        let uses =
            std::iter::once(it.span).chain(it.other_uses.iter().copied()).map(move |span| (span, role));
        let declared = it.sites.as_ref().and_then(|sites| sites.name).filter(|&name| name != it.span);
        uses.chain(declared.map(|span| (span, Role::Declaration))).map(move |(span, role)| {
            let (entity, sites) = (Some(&it.entity), it.sites.as_deref());
            Mention { object, step, symbol: it.symbol, written: it.written, span, role, entity, sites }
        })
    });

    let declarations = object.declarations.iter().map(move |it| Mention {
        object,
        step,
        symbol: it.symbol,
        written: it.written,
        span: it.span,
        role: Role::Declaration,
        entity: Some(&it.entity),
        sites: it.sites.as_deref(),
    });

    let needs =
        object.device.needs.iter().map(move |it| on_device(object, step, it.symbol, it.span, Role::Use));
    definitions(object, step).chain(references).chain(declarations).chain(needs)
}

fn on_device(object: &Object, step: Option<StepId>, symbol: Symbol, span: Span, role: Role) -> Mention<'_> {
    Mention { object, step, symbol, written: symbol.name, span, role, entity: None, sites: None }
}
