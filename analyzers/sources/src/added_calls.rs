//! The calls that a compiler puts into an object because of a flag, or in place of those in the text.

use forelink_model::{Binding, Certainty, Entity, Object, Reference, SourceConfig, Symbol};
use forelink_toolchain::{added_calls, replaced_calls};

pub(crate) fn add_to(object: &mut Object, config: &SourceConfig) {
    for (usual, own) in replaced_calls(config) {
        for reference in object.references.iter_mut().filter(|it| it.symbol == Symbol::plain(usual)) {
            (reference.symbol, reference.entity) = (Symbol::plain(own), Entity::Procedure(None));
        }
    }

    // Only code is instrumented.
    let is_code = |entity: &Entity| !matches!(entity, Entity::Data(_));
    let functions =
        object.definitions.iter().filter(|it| is_code(&it.entity) && it.binding == Binding::Strong);
    let Some(function) = functions.min_by_key(|it| (it.certainty == Certainty::Maybe, it.premise.is_some()))
    else {
        return;
    };

    for call in added_calls(config) {
        object.references.push(Reference {
            symbol: Symbol::plain(call.symbol),
            written: call.flag,
            span: function.span,
            other_uses: Box::default(),
            certainty: call.certainty.min(function.certainty),
            premise: function.premise,
            implicit: true,
            weak: false,
            within: Box::default(),
            entity: Entity::Procedure(None),
            sites: None,
        });
    }
}
