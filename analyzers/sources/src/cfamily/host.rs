//! The host side of an object: what is emitted, and what that refers to.

use std::rc::Rc;

use forelink_model::{
    Binding, Certainty, Declaration, Definition, Entity, Language, Mangling, Name, Object, Reference, Span,
    Symbol, Type, Vendor,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::abi::{Abi, is_interoperable};
use super::graph::{Graph, Level, Manner, NodeId, Reach, Space, Target, Use};
use super::items::Item;
use super::scopes::{last_part, outwards};
use super::syntax::{self, Traits};
use super::unit::Unit;
use super::visibility::Exposure;
use crate::premise::Grounds;

/// The uses of one symbol that are kept besides the first.
const MAX_OTHER_USES: usize = 1000;

/// Adds the definitions, references and declarations.
pub fn describe(graph: &mut Graph, object: &mut Object) {
    let unit = graph.unit;
    let level = if unit.config.optimisation == 0 { Level::Plain } else { Level::Optimised };
    let source = object.source;
    let is_own = |declaration: &syntax::Declaration| declaration.path.span.file == source;
    let on_demand = Traits::TEMPLATE | Traits::INLINE | Traits::CONSTEXPR;
    let may_be_emitted = |traits: Traits| {
        !traits.has(on_demand)
            || (unit.is_c() && !traits.has(Traits::STATIC))
            || traits.has(Traits::USED | Traits::INSTANTIATION)
    };

    let items = unit.defined_items(|each| is_own(each) || may_be_emitted(each.traits));
    let mut roots = Vec::new();
    for item in items.iter().filter(|item| unit.runs_on_host(item)) {
        roots.extend(emitted_unasked(graph, item).map(|grounds| (graph.general(item), grounds)));
    }

    let reach =
        graph.reach(&roots, level, |each, item| each.space != Space::Device && unit.runs_on_host(item));
    let mut host = Host {
        unit,
        abi: Abi::new(unit),
        exposure: Exposure::of(unit),
        object,
        level,
        positions: FxHashMap::default(),
        pending: Vec::new(),
        known: FxHashMap::default(),
    };

    let reached = reach.order.iter().map(|&id| graph.node(id).item.clone());
    for item in items
        .iter()
        .filter(|item| !item.is_on_demand() || is_own(item.entry.declaration) || is_instantiated(unit, item))
        .cloned()
        .chain(reached)
    {
        host.define(&item);
    }

    host.withhold_templates(&items, graph, &reach);
    for &id in &reach.order {
        let reached = reach.grounds(id).unwrap_or(Grounds::UNSURE);
        let in_code = graph.node(id).item.function().is_some();
        graph.uses(id).iter().for_each(|each| host.note(each, id, reached, in_code));
    }
    host.finish(graph, &reach);
    host.declare(&items);
}

/// Whether the compiler emits a definition that nothing in the unit uses.
fn emitted_unasked<'u>(graph: &mut Graph<'u>, item: &Rc<Item<'u>>) -> Option<Grounds> {
    let config = graph.unit.config;
    if item.is_template() {
        return is_instantiated(graph.unit, item).then_some(item.grounds.and(Grounds::UNSURE));
    }
    let runs_at_start = |graph: &mut Graph<'u>| {
        let node = graph.general(item);
        item.function().is_none() && graph.uses(node).iter().any(|each| each.manner == Manner::Call)
    };
    let is_kept_unoptimised = config.optimisation == 0 && config.vendor == Vendor::Gnu && !item.ty.is_const();
    let is_emitted = item.has(Traits::USED)
        || (!item.is_on_demand() && (item.binding != Binding::Local || is_kept_unoptimised))
        || (item.function().is_none() && runs_at_start(graph));
    is_emitted.then_some(item.grounds)
}

/// Whether the unit instantiates a template, or its class, explicitly.
pub fn is_instantiated(unit: &Unit, item: &Item) -> bool {
    let is_named = |class: Name| {
        unit.entries(Name::from(last_part(class)))
            .iter()
            .any(|entry| entry.declaration.traits.has(Traits::INSTANTIATION))
    };
    item.has(Traits::INSTANTIATION | Traits::SPECIALISATION)
        || (item.is_member && outwards(item.entry.context.scope).any(is_named))
}

struct Host<'o, 'u> {
    unit: &'u Unit<'u>,
    abi: Abi<'u>,
    exposure: Exposure,
    object: &'o mut Object,
    level: Level,
    /// The index of each item's definition.
    positions: FxHashMap<*const syntax::Declaration, u32>,
    /// Each reference with all its uses and the nodes that hold them.
    pending: Vec<(Reference, Vec<Span>, Vec<NodeId>)>,
    known: FxHashMap<Symbol, usize>,
}

impl<'u> Host<'_, 'u> {
    fn define(&mut self, item: &Item) {
        if self.positions.contains_key(&item.id()) {
            return;
        }

        self.positions.insert(item.id(), self.object.definitions.len() as u32);
        let path = &item.entry.declaration.path;
        let is_private = self.is_private_to_device(item);
        let is_sure = !item.is_on_demand() || item.binding == Binding::Local;
        let is_registered_by_address = item.has(Traits::KERNEL) && self.unit.config.language != Language::Hip;
        if is_registered_by_address && item.binding == Binding::Strong && item.grounds.premise.is_none() {
            self.object.needs_pic.get_or_insert((path.name, path.span));
        }
        if item.binding == Binding::Strong && self.exposure.hides(item) {
            self.object.hidden.push(self.object.definitions.len() as u32);
        }
        if item.binding == Binding::Strong && self.exposure.has_dual_abi(item) {
            self.object.dual_abi.push(item.symbol);
        }

        self.object.definitions.push(Definition {
            premise: item.grounds.premise,
            symbol: item.symbol,
            written: path.name,
            span: path.span,
            binding: if is_private { Binding::Local } else { item.binding },
            certainty: if is_sure { item.grounds.certainty } else { Certainty::Maybe },
            entity: self.abi.entity(item, is_interoperable(item) && !item.is_on_demand()),
            sites: self.abi.sites(item, &item.entry),
        });
    }

    /// The host's copy of a device variable only registers it, and is private unless the code is relocatable.
    /// nvcc gives a device function a stub on the host, and clang does not.
    fn is_private_to_device(&self, item: &Item) -> bool {
        let config = self.unit.config;
        if self.unit.runs_on_host(item) || item.has(Traits::KERNEL) {
            return false;
        }
        match item.function() {
            Some(_) => config.language == Language::Hip,
            None => !config.cuda.rdc || item.has(Traits::SHARED),
        }
    }

    /// A template that the unit never uses gives other objects only its explicit instantiations.
    fn withhold_templates(&mut self, items: &[Rc<Item<'u>>], graph: &mut Graph, reach: &Reach) {
        if graph.has_dropped_arguments || self.unit.files.iter().any(|(file, _)| !file.unread.is_empty()) {
            return;
        }

        let mut used = FxHashSet::default();
        for &id in &reach.order {
            used.extend(graph.uses(id).iter().filter_map(|each| match &each.target {
                Target::Item { item, .. } => Some(item.id()),
                _ => None,
            }));
        }

        let is_unused =
            |item: &&Rc<Item>| item.is_template() && !item.has(Traits::DEVICE) && !used.contains(&item.id());
        for item in items.iter().filter(is_unused) {
            let Some(&position) = self.positions.get(&item.id()) else { continue };
            let instances = self.unit.explicit_instances(item);
            // A library's template may call an operator or a special member unseen.
            let Some(instances) = instances.filter(|all| all.is_empty() || !item.may_be_called_unnamed())
            else {
                continue;
            };

            let template = &mut self.object.definitions[position as usize];
            let instance = Definition { certainty: item.grounds.certainty, ..template.clone() };
            template.binding = Binding::Local;
            self.object
                .definitions
                .extend(instances.into_iter().map(|symbol| Definition { symbol, ..instance.clone() }));
        }
    }

    fn note(&mut self, each: &Use<'u>, holder: NodeId, reached: Grounds, in_code: bool) {
        let Some(grounds) = each.grounds(self.level) else { return };
        if each.space == Space::Device {
            return;
        }

        let Grounds { mut certainty, premise } = grounds.and(reached);
        let is_data = each.manner == Manner::Data;
        let plain = |symbol: Name, written| {
            reference(
                Symbol::plain(symbol),
                written,
                each.span,
                if is_data { Entity::Data(Type::Unknown) } else { Entity::Procedure(None) },
            )
        };
        let is_exposed = in_code && certainty == Certainty::Certain && premise.is_none();
        let made = match &each.target {
            Target::Item { item, node, is_ambiguous } => {
                if is_exposed && self.is_preemptible(item, each.manner) {
                    self.object.needs_pic.get_or_insert((item.entry.name(), each.span));
                }
                if !(self.unit.runs_on_host(item) || item.has(Traits::KERNEL)) {
                    return;
                }
                if node.is_some() {
                    if !self.calls_external_definition(item) {
                        return self.define(item);
                    }
                    certainty = certainty.min(if self.level == Level::Plain {
                        Certainty::Certain
                    } else {
                        Certainty::Maybe
                    });
                }
                if item.binding == Binding::Local && node.is_none()
                    || self.unit.may_be_unread(item.entry.name())
                {
                    certainty = Certainty::Maybe;
                }
                if !is_ambiguous && !self.known.contains_key(&item.symbol) && self.exposure.has_dual_abi(item)
                {
                    self.object.dual_abi.push(item.symbol);
                }
                self.item_reference(item, *is_ambiguous, each)
            }
            Target::Library { written, function } => {
                let Some(symbol) = function.host else { return };
                if is_exposed && is_data {
                    self.object.needs_pic.get_or_insert((*written, each.span));
                }
                plain(symbol, *written)
            }
            Target::Implicit { symbol, written } => {
                Reference { implicit: true, ..plain(Name::from(symbol), *written) }
            }
            Target::Offload => return,
        };
        self.add(Reference { certainty, premise, ..made }, holder);
    }

    /// Whether code that is not position-independent would reach it in a way that a shared library forbids.
    fn is_preemptible(&self, item: &Item, manner: Manner) -> bool {
        let is_hidden = item.has(Traits::HIDDEN) || (self.unit.config.hidden_visibility && item.is_defined());
        let is_direct = match manner {
            Manner::Data => !(item.ty.is_const() && item.is_defined()) && self.unit.runs_on_host(item),
            Manner::Address => item.is_defined(),
            _ => false,
        };
        is_direct && !is_hidden && item.binding != Binding::Local
    }

    /// C's `inline` without `extern` gives no symbol, so a call that is not inlined needs another object's.
    fn calls_external_definition(&self, item: &Item) -> bool {
        self.unit.is_c()
            && item.binding == Binding::Local
            && item.function().is_some()
            && !item.has(Traits::STATIC | Traits::ALWAYS_INLINE)
    }

    fn item_reference(&self, item: &Item, is_ambiguous: bool, each: &Use) -> Reference {
        let (mut symbol, span) = (item.symbol, each.span);
        if each.instance.is_some() && !self.unit.has_guessed_types.get() {
            symbol.mangling = Mangling::Cxx(each.instance);
        }
        if is_ambiguous && symbol.mangling != Mangling::Plain {
            symbol.mangling = Mangling::Cxx(None);
        }
        if self.known.contains_key(&symbol) {
            return reference(symbol, item.entry.name(), span, Entity::Procedure(None));
        }
        let entity = self.abi.entity(item, is_interoperable(item));
        Reference {
            weak: item.has(Traits::WEAK),
            sites: self.abi.sites(item, &item.entry),
            ..reference(symbol, item.entry.name(), span, entity)
        }
    }

    fn add(&mut self, new: Reference, holder: NodeId) {
        let position = *self.known.entry(new.symbol).or_insert(self.pending.len());
        let Some((known, spans, holders)) = self.pending.get_mut(position) else {
            let span = new.span;
            return self.pending.push((new, vec![span], vec![holder]));
        };
        if Grounds::of(&new).strength() > Grounds::of(known).strength() {
            (known.certainty, known.premise, known.span) = (new.certainty, new.premise, new.span);
            holders.clear();
        }
        spans.extend((spans.len() <= MAX_OTHER_USES).then_some(new.span));
        holders.push(holder);
    }

    fn finish(&mut self, graph: &Graph, reach: &Reach) {
        let config = self.unit.config;
        let is_visible = |definition: &&Definition| {
            definition.binding != Binding::Local && definition.symbol.mangling != Mangling::Cxx(None)
        };

        let defined: FxHashSet<_> =
            self.object.definitions.iter().filter(is_visible).map(|each| each.symbol).collect();
        for (mut reference, mut spans, holders) in std::mem::take(&mut self.pending) {
            let holders =
                if config.function_sections || config.lto { reach.with_callers(holders) } else { holders };
            let mut within: Vec<_> = holders
                .iter()
                .filter_map(|&id| self.positions.get(&graph.node(id).item.id()).copied())
                .collect();
            within.sort_unstable();
            within.dedup();
            spans.retain(|&span| span != reference.span);
            spans.sort_unstable();
            spans.dedup();
            (reference.within, reference.other_uses) = (within.into(), spans.into());
            self.object.references.extend((!defined.contains(&reference.symbol)).then_some(reference));
        }
    }

    /// The source's own prototypes, and those with C linkage whose names it defines with another.
    fn declare(&mut self, defined: &[Rc<Item>]) {
        let own = self.unit.files.first().map_or(&[][..], |(file, _)| &file.declarations);
        let prototypes = own
            .iter()
            .filter(|each| matches!(each.what, syntax::What::Function(None)))
            .map(|each| each.path.name);
        let is_mangled = |item: &&Rc<Item>| {
            self.unit.config.language != Language::C && !item.is_member && !is_interoperable(item)
        };

        let mut seen = FxHashSet::default();
        let names = prototypes
            .chain(defined.iter().filter(is_mangled).map(|item| item.entry.name()))
            .filter(|&name| seen.insert(name));

        for item in names.flat_map(|name| {
            self.unit.items_where(name, |entry| !entry.declaration.traits.has(Traits::MEMBER))
        }) {
            if item.function().is_some()
                && is_interoperable(&item)
                && !item.is_defined()
                && item.binding != Binding::Local
            {
                let path = &item.entry.declaration.path;
                let (entity, sites) = (self.abi.entity(&item, true), self.abi.sites(&item, &item.entry));
                self.object.declarations.push(Declaration {
                    premise: item.grounds.premise,
                    symbol: item.symbol,
                    written: path.name,
                    span: path.span,
                    entity,
                    sites,
                });
            }
        }
    }
}

pub fn reference(symbol: Symbol, written: Name, span: Span, entity: Entity) -> Reference {
    Reference {
        premise: None,
        symbol,
        written,
        span,
        other_uses: Box::default(),
        certainty: Certainty::Certain,
        implicit: false,
        weak: false,
        within: Box::default(),
        entity,
        sites: None,
    }
}
