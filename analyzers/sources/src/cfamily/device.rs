//! The device side of an object: what its kernels reach, and what that needs from other objects.

use std::rc::Rc;

use forelink_model::{
    Binding, Certainty, DeviceCode, DeviceDefinition, DeviceEntity, DeviceNeed, DeviceNeedKind, Language,
    Mangling, Name, Span, Symbol,
};
use forelink_toolchain::DeviceSupport;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Level, Manner, NodeId, Reach, Space, Target, Use};
use super::host::is_instantiated;
use super::items::Item;
use super::syntax::{Traits, TypeSyntax, What};
use super::types::Ty;
use super::unit::{Entry, Unit};
use crate::premise::Grounds;

const ON_DEVICE: [Traits; 3] = [Traits::KERNEL, Traits::DEVICE, Traits::OFFLOADED];

type Roots = Vec<(NodeId, Grounds)>;

pub fn describe(graph: &mut Graph) -> DeviceCode {
    let unit = graph.unit;
    // What is compiled on demand in a header matters only where it is used, or itself starts device code.
    let source = unit.source;
    let items = unit.defined_items(|each| {
        let is_on_demand = each.traits.has(Traits::TEMPLATE | Traits::INLINE | Traits::CONSTEXPR);
        let starts_device_code =
            each.traits.has(Traits::KERNEL | Traits::OFFLOADED | Traits::STARTS_DEVICE_CODE);
        let is_device_variable = each.traits.has(Traits::DEVICE) && each.function().is_none();
        !is_on_demand
            || starts_device_code
            || is_device_variable
            || each.path.span.file == source
            || unit.may_be_instantiated(each)
    });
    let mut code = DeviceCode::default();
    let (instantiated, mut roots) = instantiate(graph, &items, &mut code);
    let is_device = |item: &&Rc<Item>| ON_DEVICE.iter().any(|&space| item.has(space)) && !item.is_field();
    let mut own: Vec<_> = items.iter().filter(is_device).collect();
    let mut potential = Vec::new();

    for &item in own
        .iter()
        .filter(|item| !item.is_on_demand() && item.binding != Binding::Local || is_root(unit, item))
    {
        let root = (graph.general(item), item.grounds);
        potential.push(root);
        let is_kept = unit.config.cuda.keeps_dead_code || item.has(Traits::OFFLOADED);
        roots.extend((is_root(unit, item) || is_kept).then_some(root));
    }

    potential.extend(&roots);
    let level = if unit.config.cuda.keeps_dead_code { Level::Everything } else { Level::Optimised };
    let follows = |each: &Use, item: &Item| {
        unit.runs_on_device(item) && (each.manner != Manner::Launch || item.has(Traits::KERNEL))
    };

    let (live, all) = (graph.reach(&roots, level, follows), graph.reach(&potential, level, follows));
    let mut needs = Needs { level, list: Vec::new(), known: FxHashMap::default() };
    for &id in live.order.iter().chain(&all.order) {
        needs.of_node(graph, id, &live);
    }

    for &id in &instantiated.order {
        needs.launches(graph, id);
    }

    own.iter().for_each(|item| needs.of_variable(item));
    let mut seen: FxHashSet<_> = own.iter().map(|item| item.id()).collect();
    let used: Vec<_> =
        instantiated.order.iter().chain(&all.order).map(|&id| graph.node(id).item.clone()).collect();
    own.extend(used.iter().filter(|item| is_device(item) && seen.insert(item.id())));
    code.definitions = definitions(graph, &own, &needs, &all);
    code.needs = needs.list.into_iter().map(|(need, _)| need).collect();
    code
}

/// Kernels are compiled even if nothing launches them, and so is what initialises a device variable.
fn is_root(unit: &Unit, item: &Item) -> bool {
    let is_variable = item.function().is_none() && item.binding != Binding::Local;
    (item.has(Traits::KERNEL) || is_variable) && (!item.is_template() || is_instantiated(unit, item))
}

/// Walks all code that the front end checks, dead or not, for the kernels and device lambdas that it makes.
fn instantiate<'u>(graph: &mut Graph<'u>, items: &[Rc<Item<'u>>], code: &mut DeviceCode) -> (Reach, Roots) {
    let unit = graph.unit;
    let mut starts = Vec::new();
    for item in items.iter().filter(|item| !item.is_template() || is_instantiated(unit, item)) {
        let explicit =
            item.entries.iter().filter(|entry| entry.declaration.traits.has(Traits::INSTANTIATION));
        for entry in explicit {
            let arguments = unit.template_arguments(&entry.declaration.path, &entry.site(&[]));
            starts.push((graph.instance(item, item.entry, arguments, Vec::new()), item.grounds));
        }
        starts.push((graph.general(item), item.grounds));
    }

    let reach = graph.reach(&starts, Level::Everything, |_, _| true);
    let mut roots = Vec::new();
    for &id in &reach.order {
        let (item, grounds) = (graph.node(id).item.clone(), reach.grounds(id).unwrap_or(Grounds::UNSURE));
        if item.has(Traits::KERNEL) {
            roots.push((id, grounds));
        } else if unit.runs_on_host(&item) {
            roots.extend(graph.device_part(id).map(|part| (part, grounds)));
            graph.uses(id).iter().for_each(|each| note_host_use(each, grounds, code));
        }
    }
    (reach, roots)
}

fn note_host_use(each: &Use, reached: Grounds, code: &mut DeviceCode) {
    let is_sure = reached == Grounds::FIRM && each.grounds(Level::Optimised) == Some(Grounds::FIRM);
    match &each.target {
        Target::Offload => code.offload = code.offload.or(Some(each.span)),
        Target::Item { item, node: None, .. }
            if is_sure && item.has(Traits::KERNEL) && item.is_template() =>
        {
            let launches = &mut code.foreign_template_launches;
            launches.extend(
                (!launches.iter().any(|(known, _)| *known == item.symbol))
                    .then_some((item.symbol, each.span)),
            );
        }
        _ => {}
    }
}

struct Needs {
    level: Level,
    /// Each with the nodes that hold its uses.
    list: Vec<(DeviceNeed, Vec<NodeId>)>,
    known: FxHashMap<(Symbol, DeviceNeedKind), usize>,
}

impl Needs {
    fn of_node(&mut self, graph: &mut Graph, id: NodeId, live: &Reach) {
        for each in graph.uses(id).iter() {
            let (Some(presence), Some((symbol, written, kind))) =
                (each.presence.at(self.level), need_of(graph.unit, each))
            else {
                continue;
            };
            let is_unread = graph.unit.may_be_unread(written);
            let reached = live.grounds(id);
            let certainty = reached
                .map(|reached| if is_unread { Certainty::Maybe } else { reached.certainty.min(presence) });
            let need = DeviceNeed {
                premise: each.premise.or(reached.unwrap_or(graph.node(id).item.grounds).premise),
                symbol,
                written,
                span: each.span,
                kind,
                live: certainty,
                path: Vec::new(),
            };
            self.add(need, Some(id), || path(graph, live, id));
        }
    }

    /// A launch in device code stops the compiler even where the code is dead.
    fn launches(&mut self, graph: &mut Graph, id: NodeId) {
        let holder = graph.node(id).item.clone();
        let on_device =
            |each: &&Use| holder.has(Traits::KERNEL | Traits::DEVICE) || each.space != Space::Inherited;

        for each in graph.uses(id).iter().filter(on_device).filter(|each| each.manner == Manner::Launch) {
            let Target::Item { item, .. } = &each.target else { continue };
            let (live, kind) = (each.presence.at(Level::Everything), DeviceNeedKind::Launch);
            let need = DeviceNeed {
                premise: each.premise.or(holder.grounds.premise),
                symbol: item.symbol,
                written: item.entry.name(),
                span: each.span,
                kind,
                live,
                path: Vec::new(),
            };
            self.add(need, Some(id), || vec![(holder.entry.name(), holder.entry.declaration.path.span)]);
        }
    }

    /// The declarations of a device variable that only relocatable code accepts.
    fn of_variable(&mut self, item: &Item) {
        let is_extern = |entry: &&Entry| {
            !entry.declaration.is_definition() && !entry.declaration.traits.has(Traits::MEMBER)
        };

        let (entry, kind) = match item.entries.iter().find(is_extern) {
            _ if item.function().is_some()
                || !item.has(Traits::DEVICE)
                || item.has(Traits::SHARED)
                || item.is_template() =>
            {
                return;
            }
            Some(declaration) => (declaration, DeviceNeedKind::RedeclaredVariable),
            None if item.has(Traits::INLINE)
                && item.binding != Binding::Local
                && !item.ty.is_const()
                && !item.has(Traits::CONSTEXPR) =>
            {
                (&item.entry, DeviceNeedKind::InlineVariable)
            }
            None => return,
        };

        let (written, span) = (entry.name(), entry.declaration.path.span);
        self.add(
            DeviceNeed {
                premise: item.grounds.premise,
                symbol: item.symbol,
                written,
                span,
                kind,
                live: Some(item.grounds.certainty),
                path: Vec::new(),
            },
            None,
            Vec::new,
        );
    }

    fn add(&mut self, need: DeviceNeed, holder: Option<NodeId>, path: impl FnOnce() -> Vec<(Name, Span)>) {
        let position = *self.known.entry((need.symbol, need.kind)).or_insert(self.list.len());
        match self.list.get_mut(position) {
            Some((known, holders)) => {
                holders.extend(holder);
                if (need.live, need.premise.is_none()) > (known.live, known.premise.is_none()) {
                    *known = DeviceNeed { path: path(), ..need };
                }
            }
            None => self.list.push((DeviceNeed { path: path(), ..need }, holder.into_iter().collect())),
        }
    }
}

/// What a use in device code needs from outside the unit.
fn need_of(unit: &Unit, each: &Use) -> Option<(Symbol, Name, DeviceNeedKind)> {
    let (item, is_ambiguous) = match &each.target {
        Target::Item { item, node: None, is_ambiguous } if unit.runs_on_device(item) => (item, *is_ambiguous),
        Target::Library { written, function } if unit.config.language == Language::Cuda => {
            return match function.device {
                DeviceSupport::Builtin => None,
                DeviceSupport::Library(symbol) => Some((symbol, *written, DeviceNeedKind::Call)),
                DeviceSupport::Runtime(symbol) => Some((symbol, *written, DeviceNeedKind::Runtime)),
                DeviceSupport::StubbedRuntime(symbol) => {
                    Some((symbol, *written, DeviceNeedKind::StubbedRuntime))
                }
            };
        }
        _ => return None,
    };

    let is_built_in = || {
        item.symbol.mangling == Mangling::Plain
            && (["__nv", "__ockl_", "__ocml_"].iter().any(|start| item.symbol.name.starts_with(start))
                || unit.library(item.symbol.name).is_some())
    };

    let is_offloaded = !unit.config.language.is_for_gpu();
    let kind = match each.manner {
        _ if item.has(Traits::SHARED) || is_built_in() || (is_offloaded && !item.has(Traits::OFFLOADED)) => {
            return None;
        }
        Manner::Data if is_unsized(item) => DeviceNeedKind::UnsizedArray,
        Manner::Data => DeviceNeedKind::Variable,
        Manner::Call | Manner::Launch => DeviceNeedKind::Call,
        Manner::Address | Manner::Table => DeviceNeedKind::Address,
    };

    let mangling = if is_ambiguous && item.symbol.mangling != Mangling::Plain {
        Mangling::Cxx(None)
    } else {
        item.symbol.mangling
    };
    Some((Symbol { mangling, ..item.symbol }, item.entry.name(), kind))
}

fn is_unsized(item: &Item) -> bool {
    let lacks_size = |entry: &Entry| matches!(entry.declaration.ty, TypeSyntax::Array(_, None));
    matches!(item.ty, Ty::Array(..)) && item.entries.iter().all(lacks_size)
}

/// The kernel, then each function on the way to a node.
fn path(graph: &Graph, live: &Reach, node: NodeId) -> Vec<(Name, Span)> {
    let from = |id: &NodeId| live.how.get(id).and_then(|reached| reached.from);
    let step = |id: NodeId| {
        let path = &graph.node(id).entry.declaration.path;
        (path.name, from(&id).map_or(path.span, |(_, call)| call))
    };
    let mut path: Vec<_> =
        std::iter::successors(Some(node), |id| from(id).map(|(caller, _)| caller)).map(step).collect();
    path.reverse();
    path
}

fn definitions(graph: &Graph, items: &[&Rc<Item>], needs: &Needs, all: &Reach) -> Vec<DeviceDefinition> {
    let mut needs_of: FxHashMap<_, Vec<u32>> = FxHashMap::default();
    for (position, (_, holders)) in (0..).zip(&needs.list) {
        for id in all.with_callers(holders.clone()) {
            let known = needs_of.entry(graph.node(id).item.id()).or_default();
            known.extend((known.last() != Some(&position)).then_some(position));
        }
    }

    let reached: FxHashSet<_> = all.order.iter().map(|&id| graph.node(id).item.id()).collect();
    // An inline function leaves no symbol in a file that does not use it.
    let is_idle = |item: &Item| {
        item.is_on_demand()
            && item.function().is_some()
            && !item.is_template()
            && !item.is_member
            && !reached.contains(&item.id())
    };

    let definition = |item: &&Rc<Item>| DeviceDefinition {
        premise: item.grounds.premise,
        symbol: item.symbol,
        span: item.entry.declaration.path.span,
        kind: match item.entry.declaration.what {
            What::Variable(_) => DeviceEntity::Variable,
            _ if item.has(Traits::KERNEL) => DeviceEntity::Kernel,
            _ => DeviceEntity::Function,
        },
        binding: if is_idle(item) {
            Binding::Local
        } else if item.binding == Binding::Strong && item.grounds.certainty == Certainty::Maybe {
            // One that may be `static` must not clash with another.
            Binding::Weak
        } else {
            item.binding
        },
        needs: needs_of.remove(&item.id()).unwrap_or_default(),
    };
    items.iter().map(definition).collect()
}
