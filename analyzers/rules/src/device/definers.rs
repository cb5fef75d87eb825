//! Finds where the plan defines a device symbol, and how an object reaches a link.

use std::cell::OnceCell;

use forelink_model::{Binding, DeviceDefinition, Name, StepId, Symbol};
use rustc_hash::FxHashMap;

use crate::Context;

#[derive(Clone, Copy)]
pub(super) struct Definer<'a> {
    pub step: StepId,
    pub definition: &'a DeviceDefinition,
}

/// An index of the plan's device definitions, which is made only once something has failed.
pub(super) struct Definers<'a> {
    context: &'a Context<'a>,
    by_name: OnceCell<FxHashMap<Name, Vec<Definer<'a>>>>,
}

impl<'a> Definers<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, by_name: OnceCell::new() }
    }

    /// All of that name, overloads and local ones too.
    pub fn named(&self, name: Name) -> &[Definer<'a>] {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (step, object) in self.context.objects.iter() {
                for definition in &object.device.definitions {
                    by_name.entry(definition.symbol.name).or_default().push(Definer { step, definition });
                }
            }
            by_name
        });
        by_name.get(&name).map_or(&[], Vec::as_slice)
    }

    /// The other object that defines what `user` needs: one that is linked with it, if there is one.
    pub fn find(&self, user: StepId, symbol: Symbol) -> Option<Definer<'a>> {
        let linker = self.context.linker;
        let links = linker.links_of(user);
        let others =
            self.named(symbol.name).iter().filter(|it| it.step != user && defines(it.definition, symbol));
        others.copied().min_by_key(|definer| {
            let own = linker.links_of(definer.step);
            let is_beside = own.iter().any(|link| links.contains(link));
            let is_in_library =
                own.iter().any(|&link| linker.users(link).iter().any(|it| links.contains(it)));
            (!is_beside, !is_in_library, definer.step.0.abs_diff(user.0))
        })
    }

    /// The other object among `objects` that defines a symbol.
    pub fn among(
        context: &Context<'a>,
        objects: impl IntoIterator<Item = StepId>,
        user: StepId,
        symbol: Symbol,
    ) -> Option<Definer<'a>> {
        objects.into_iter().filter(|&step| step != user).find_map(|step| {
            let definitions = &context.objects.get(step)?.device.definitions;
            Some(Definer { step, definition: definitions.iter().find(|it| defines(it, symbol))? })
        })
    }
}

pub(super) fn defines(definition: &DeviceDefinition, symbol: Symbol) -> bool {
    definition.binding != Binding::Local && definition.symbol.matches(symbol).is_some()
}

/// The input of a link or device link that is, or holds, the output of a compile or device link.
pub(super) fn input_with(context: &Context, link: StepId, wanted: StepId) -> Option<usize> {
    context.linker.holders(link).get(&wanted).copied()
}

/// The step whose output brings an object into a link: the object's own, or an archive's.
pub(super) fn carrier(context: &Context, link: StepId, object: StepId) -> StepId {
    let input =
        input_with(context, link, object).and_then(|input| context.plan.step(link).inputs().get(input));
    input.and_then(|input| input.made_by).unwrap_or(object)
}

/// The outputs of `nvcc -dlink` among a link's inputs, or within its archives.
pub(super) fn device_links_in(context: &Context, link: StepId) -> Vec<StepId> {
    let makers = context.linker.holders(link).keys().copied();
    makers.filter(|&maker| context.plan.step(maker).compile().is_none()).collect()
}
