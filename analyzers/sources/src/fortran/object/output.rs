//! Collects what the units refer to, and makes the object of it.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use forelink_model::{
    BlindSpot, Certainty, DeviceNeed, DeviceNeedKind, Entity, FilePath, Gap, GapKind, Hidden, Language, Name,
    Object, Reference, Sites, Span, Symbol as Linked, Type,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::fortran::bodies::flow::Reach;
use crate::fortran::bodies::value::Value;
use crate::fortran::names::symbols::{Attributes, Procedure, Space, Symbol};
use crate::fortran::units::Compiler;
use crate::premise::Grounds;

/// A file with more unreadable parts than this is reported as unreadable from there on.
const MAX_BLIND_SPOTS: usize = 20;

/// A body that holds uses.
pub struct Holder {
    pub symbol: Option<Name>,
    /// Whether the compiler emits it. A call from a body that is emitted raises this.
    pub reach: Reach,
    pub definition: Option<u32>,
    pub device_definition: Option<usize>,
    /// The body whose symbol it is part of, for an internal procedure.
    pub host: usize,
}

pub struct Details {
    pub written: Name,
    pub entity: Entity,
    pub sites: Option<Box<Sites>>,
    /// For a call without an interface, where gfortran compares such calls.
    pub arguments: Option<Vec<Value>>,
    pub implicit: bool,
}

/// The uses of a symbol that one body makes in one way.
pub struct Use {
    key: Key,
    pub spans: Vec<Span>,
    pub details: Details,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    symbol: Name,
    /// Tells apart the ways of seeing the symbol.
    view: u64,
    holder: usize,
    reach: Reach,
    premise: Option<Name>,
    on_host: bool,
    on_device: bool,
}

pub struct Output {
    pub object: Object,
    pub holders: Vec<Holder>,
    pub uses: Vec<Use>,
    indices: FxHashMap<Key, usize>,
    /// The external procedures that the file defines.
    pub externals: FxHashMap<Name, (Arc<Procedure>, Span)>,
    pub commons: FxHashMap<Name, usize>,
    unread_parts: usize,
}

impl Details {
    pub fn plain(written: Name, entity: Entity) -> Self {
        Self { written, entity, sites: None, arguments: None, implicit: false }
    }
}

impl Use {
    pub fn symbol(&self) -> Name {
        self.key.symbol
    }

    pub fn premise(&self) -> Option<Name> {
        self.key.premise
    }
}

impl<'c> Compiler<'c> {
    /// Notes a use at `place`. `details` is asked for the first of its kind.
    pub fn refer(
        &mut self,
        symbol: Name,
        place: &'c str,
        view: u64,
        certainty: Certainty,
        details: impl FnOnce(&Self) -> Details,
    ) {
        let key = self.key(symbol, view, certainty);
        match self.output.indices.get(&key).and_then(|&index| self.output.uses.get_mut(index)) {
            Some(known) => known.spans.push(self.code.span(place)),
            None => self.add_use(key, place, details(self)),
        }
    }

    /// As [`Compiler::refer`], where only the first place is worth keeping.
    pub fn refer_once(
        &mut self,
        symbol: Name,
        place: &'c str,
        certainty: Certainty,
        details: impl FnOnce(&Self) -> Details,
    ) {
        let key = Key { on_device: false, ..self.key(symbol, 0, certainty) };
        if !self.output.indices.contains_key(&key) {
            self.add_use(key, place, details(self));
        }
    }

    pub fn refer_by_name(&mut self, symbol: Name, name: &'c str, entity: Entity) {
        self.refer(symbol, name, 0, Certainty::Certain, |compiler| {
            Details::plain(compiler.code.written(name), entity)
        });
    }

    pub fn refer_to_variable(&mut self, variable: &Symbol, name: &'c str) {
        if variable.link.is_none() && !variable.attributes.has(Attributes::COMMON) {
            return;
        }

        let is_sure = !self.place.is_dispensable && !self.place.in_specification;
        if is_sure
            && self.premise.is_none()
            && self.flow.reach.is_some()
            && self.output.object.needs_pic.is_none()
            && !self.private_variables.contains(name)
        {
            self.output.object.needs_pic = Some((self.code.written(name), self.code.span(name)));
        }

        if let Some(symbol) = variable.link {
            let certainty = if is_sure { Certainty::Certain } else { Certainty::Maybe };
            self.refer_once(symbol, name, certainty, |compiler| {
                Details::plain(compiler.code.written(name), Entity::Data(Type::Unknown))
            });
        }
    }

    fn key(&self, symbol: Name, view: u64, certainty: Certainty) -> Key {
        let Grounds { certainty, premise } = self.grounds(certainty);
        Key {
            symbol,
            view,
            holder: self.place.holder,
            reach: self.flow.reach.min(Some(certainty)),
            premise,
            on_host: matches!(self.place.space, Space::Host | Space::Both),
            on_device: self.place.space != Space::Host
                || self.place.in_compute_region
                || self.flow.is_offloaded(),
        }
    }

    fn add_use(&mut self, key: Key, place: &str, details: Details) {
        self.output.indices.insert(key, self.output.uses.len());
        self.output.uses.push(Use { key, spans: vec![self.code.span(place)], details });
    }
}

impl Output {
    pub fn new(source: FilePath, blind_spots: Vec<BlindSpot>) -> Self {
        Self {
            object: Object { blind_spots, ..Object::empty(source, Language::Fortran) },
            holders: Vec::new(),
            uses: Vec::new(),
            indices: FxHashMap::default(),
            externals: FxHashMap::default(),
            commons: FxHashMap::default(),
            unread_parts: 0,
        }
    }

    /// Notes a part of a file that was not understood.
    pub fn blind(&mut self, kind: GapKind, span: Span, message: &str, hides: Hidden) {
        let spots = &mut self.object.blind_spots;
        if self.unread_parts > MAX_BLIND_SPOTS || spots.iter().any(|spot| spot.gap.span == span) {
            return;
        }

        self.unread_parts += 1;
        let file = span.file.file_name();
        if self.unread_parts <= MAX_BLIND_SPOTS {
            spots.push(BlindSpot { gap: Gap::new(kind, file, span, message).shared(), hides });
        } else {
            let message = format!("more than {MAX_BLIND_SPOTS} parts of this file could not be read");
            let gap = Gap::new(GapKind::LimitReached, file, span, message).shared();
            spots.push(BlindSpot { gap, hides: Hidden::Anything });
        }
    }

    pub fn uses_library(&mut self, name: &str, span: Span) {
        if self.object.library_headers.iter().all(|(known, _)| *known != name) {
            self.object.library_headers.push((Name::from(name), span));
        }
    }

    pub fn offloads(&mut self, span: Span) {
        self.object.device.offload.get_or_insert(span);
    }

    pub fn finish(mut self) -> Object {
        let holders = self.holders.iter().enumerate();
        let own: FxHashMap<_, _> =
            holders.filter_map(|(index, holder)| Some((holder.symbol?, index))).collect();
        let premises = self.spread_reach(&own);
        let defined: FxHashSet<_> =
            self.object.definitions.iter().map(|definition| definition.symbol.name).collect();

        let mut uses = std::mem::take(&mut self.uses);
        uses.retain(|found| !own.contains_key(&found.key.symbol) && !defined.contains(&found.key.symbol));
        uses.sort_by_key(|found| {
            found.spans.first().map(|span| (span.file != self.object.source, span.start))
        });

        let mut merged = FxHashMap::default();
        for mut found in uses {
            found.key.premise = found.key.premise.or(premises.get(found.key.holder).copied().flatten());
            let holder_reach = self.holders.get(found.key.holder).and_then(|holder| holder.reach);
            let Some(certainty) = found.key.reach.min(holder_reach) else { continue };
            if found.key.on_device {
                self.add_need(&found, certainty);
            }
            if found.key.on_host {
                self.add_reference(found, certainty, &mut merged);
            }
        }

        self.object.references.shrink_to_fit();
        self.object.definitions.shrink_to_fit();
        self.object
    }

    /// Follows the calls between the file's own bodies. Gives the assumption by which each is emitted, if any.
    fn spread_reach(&mut self, own: &FxHashMap<Name, usize>) -> Vec<Option<Name>> {
        let mut calls = vec![Vec::new(); self.holders.len()];
        for Use { key, .. } in &self.uses {
            if let (Some(calls), Some(&callee), Some(certainty)) =
                (calls.get_mut(key.holder), own.get(&key.symbol), key.reach)
            {
                calls.push((callee, Grounds { certainty, premise: key.premise }));
            }
        }

        let unasked = |holder: &Holder| Some(Grounds { certainty: holder.reach?, premise: None });
        let mut emitted: Vec<_> = self.holders.iter().map(unasked).collect();
        let mut waiting: Vec<_> = (0..emitted.len()).collect();
        while let Some(caller) = waiting.pop() {
            let Some(of_caller) = emitted[caller] else { continue };
            for &(callee, of_call) in &calls[caller] {
                let grounds = of_call.and(of_caller);
                if emitted[callee].is_none_or(|known| known.strength() < grounds.strength()) {
                    emitted[callee] = Some(grounds);
                    waiting.push(callee);
                }
            }
        }

        for (holder, grounds) in self.holders.iter_mut().zip(&emitted) {
            holder.reach = grounds.map(|grounds| grounds.certainty);
        }
        emitted.into_iter().map(|grounds| grounds?.premise).collect()
    }

    fn add_need(&mut self, found: &Use, certainty: Certainty) {
        let device = &mut self.object.device;
        let Some(&span) = found.spans.first() else { return };
        let holder = self.holders.get(found.key.holder).and_then(|holder| holder.device_definition);
        if let Some(definition) = holder.and_then(|index| device.definitions.get_mut(index)) {
            definition.needs.push(device.needs.len() as u32);
        }

        device.needs.push(DeviceNeed {
            premise: found.key.premise,
            symbol: Linked::plain(found.key.symbol),
            written: found.details.written,
            span,
            kind: DeviceNeedKind::Call,
            live: Some(certainty),
            path: Vec::new(),
        });
    }

    fn add_reference(
        &mut self,
        found: Use,
        certainty: Certainty,
        merged: &mut FxHashMap<(Name, u64), usize>,
    ) {
        let Use { key, spans, details } = found;
        let Some((&span, others)) = spans.split_first() else { return };
        let within =
            self.holders.get(key.holder).and_then(|holder| self.holders.get(holder.host)?.definition);
        let references = &mut self.object.references;

        match merged.entry((key.symbol, key.view)) {
            Entry::Occupied(index) => {
                let Some(known) = references.get_mut(*index.get()) else { return };
                if (Grounds { certainty, premise: key.premise }).strength() > Grounds::of(known).strength() {
                    known.other_uses = [&*known.other_uses, &[known.span], others].concat().into();
                    (known.span, known.certainty, known.premise) = (span, certainty, key.premise);
                } else if !details.implicit {
                    known.other_uses = [&*known.other_uses, &spans].concat().into();
                }
                known.within = match within {
                    Some(within) if known.within.last() == Some(&within) => return,
                    Some(within) if !known.within.is_empty() => [&*known.within, &[within]].concat().into(),
                    _ => Box::default(),
                };
            }
            Entry::Vacant(slot) => {
                slot.insert(references.len());
                references.push(Reference {
                    premise: key.premise,
                    symbol: Linked::plain(key.symbol),
                    written: details.written,
                    span,
                    other_uses: others.into(),
                    certainty,
                    implicit: details.implicit,
                    weak: false,
                    within: within.into_iter().collect(),
                    entity: details.entity,
                    sites: details.sites,
                });
            }
        }
    }
}
