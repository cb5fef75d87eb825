//! The call graph of a translation unit, built as far as it is asked about.

use std::collections::VecDeque;
use std::rc::Rc;

use forelink_model::{Certainty, Name, Span};
use forelink_toolchain::LibraryFunction;
use rustc_hash::FxHashMap;

use super::constants::{Constant, Stage};
use super::items::Item;
use super::syntax::Declaration;
use super::types::Ty;
use super::unit::{Entry, Unit};
use crate::premise::Grounds;

/// How often one definition is walked with different template arguments, or different constants.
const MAX_INSTANCES: usize = 24;

/// Once a graph has this many nodes, each further definition is walked only once or twice.
const MANY_NODES: usize = 600;
const MAX_INSTANCES_AMONG_MANY: usize = 2;

/// The ways of compiling that keep different code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Plain,
    Optimised,
    /// nvcc's `-G`, which drops no branch. It also tells which templates are instantiated.
    Everything,
}

/// Whether some code is compiled, at each [`Level`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Presence([Option<Certainty>; 3]);

const SURE: Option<Certainty> = Some(Certainty::Certain);
const UNSURE: Option<Certainty> = Some(Certainty::Maybe);

impl Presence {
    pub const ALWAYS: Self = Self([SURE; 3]);
    pub const MAYBE: Self = Self([UNSURE; 3]);
    pub const NEVER: Self = Self([None; 3]);
    pub const DEAD: Self = Self([None, None, SURE]);
    pub const UNLESS_OPTIMISED: Self = Self([SURE, UNSURE, SURE]);

    pub fn of(certainty: Certainty) -> Self {
        Self([Some(certainty); 3])
    }

    /// Of a branch that a constant condition rules out or, where its value is unknown, may rule out.
    pub fn against(condition: Constant) -> Self {
        match (condition.stage, condition.value) {
            (Stage::Parsing, Some(_)) => Self::DEAD,
            (Stage::Parsing, None) => Self([UNSURE, UNSURE, SURE]),
            (Stage::Optimising, Some(_)) => Self([SURE, None, SURE]),
            _ => Self::UNLESS_OPTIMISED,
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|level| self.0[level].min(other.0[level])))
    }

    pub fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|level| self.0[level].max(other.0[level])))
    }

    /// At no level is it compiled for certain.
    pub fn is_unsure(self) -> bool {
        self.and(Self::MAYBE) == self
    }

    pub fn at(self, level: Level) -> Option<Certainty> {
        self.0[level as usize]
    }
}

#[derive(Clone)]
pub struct Use<'u> {
    pub target: Target<'u>,
    pub manner: Manner,
    pub span: Span,
    pub presence: Presence,
    pub premise: Option<Name>,
    pub space: Space,
    /// The arguments of a template that the unit only declares, where the text settles them: `<float>`.
    pub instance: Option<Name>,
}

impl Use<'_> {
    /// `None` where it is not compiled at this level.
    pub fn grounds(&self, level: Level) -> Option<Grounds> {
        Some(Grounds { certainty: self.presence.at(level)?, premise: self.premise })
    }
}

#[derive(Clone)]
pub enum Target<'u> {
    /// With its node where the unit defines it.
    Item { item: Rc<Item<'u>>, node: Option<NodeId>, is_ambiguous: bool },
    /// A function or variable with C linkage that the project does not declare.
    Library { written: Name, function: LibraryFunction },
    /// The compiler adds it, for the construct that is `written`.
    Implicit { symbol: &'static str, written: Name },
    /// An OpenACC or OpenMP construct that puts code on the GPU.
    Offload,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    Call,
    Launch,
    /// Of a function.
    Address,
    /// A virtual method of a class that is constructed.
    Table,
    Data,
}

/// Where a use runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    /// Wherever its function does.
    Inherited,
    /// In a `__device__` lambda.
    Device,
    /// In a `__host__ __device__` lambda or an offloaded region.
    Both,
}

pub type NodeId = usize;

/// A definition with one choice of template arguments and of constant arguments.
#[derive(Clone)]
pub struct Node<'u> {
    pub item: Rc<Item<'u>>,
    pub entry: Entry<'u>,
    pub arguments: Vec<Ty>,
    pub constants: Vec<Option<Constant>>,
    /// Only uses that are not sure lead here. Arguments could make nothing that follows sure, so it has none.
    pub is_speculative: bool,
    uses: Option<Rc<[Use<'u>]>>,
}

/// How a walk came to a node.
#[derive(Clone, Copy)]
pub struct Reached {
    pub grounds: Grounds,
    /// The caller and the call. A root has none.
    pub from: Option<(NodeId, Span)>,
}

/// The nodes that a walk came to.
#[derive(Default)]
pub struct Reach {
    pub order: Vec<NodeId>,
    pub how: FxHashMap<NodeId, Reached>,
    /// The nodes that use each node.
    callers: FxHashMap<NodeId, Vec<NodeId>>,
}

impl Reach {
    pub fn grounds(&self, node: NodeId) -> Option<Grounds> {
        self.how.get(&node).map(|reached| reached.grounds)
    }

    /// These nodes, and all from which the walk could come to them.
    pub fn with_callers(&self, mut nodes: Vec<NodeId>) -> Vec<NodeId> {
        let mut seen: rustc_hash::FxHashSet<_> = nodes.iter().copied().collect();
        let mut next = 0;
        while let Some(node) = nodes.get(next) {
            let callers = self.callers.get(node).into_iter().flatten().copied();
            nodes.extend(callers.filter(|&caller| seen.insert(caller)));
            next += 1;
        }
        nodes
    }
}

pub struct Graph<'u> {
    pub unit: &'u Unit<'u>,
    nodes: Vec<Node<'u>>,
    instances: FxHashMap<*const Declaration, Vec<NodeId>>,
    speculative: FxHashMap<*const Declaration, NodeId>,
    /// Some template was walked without the arguments that a use gave it.
    pub has_dropped_arguments: bool,
}

impl<'u> Graph<'u> {
    pub fn new(unit: &'u Unit<'u>) -> Self {
        Self {
            unit,
            nodes: Vec::new(),
            instances: FxHashMap::default(),
            speculative: FxHashMap::default(),
            has_dropped_arguments: false,
        }
    }

    pub fn node(&self, id: NodeId) -> &Node<'u> {
        &self.nodes[id]
    }

    /// The node of an item's definition, of which nothing more is known.
    pub fn general(&mut self, item: &Rc<Item<'u>>) -> NodeId {
        self.instance(item, item.entry, Vec::new(), Vec::new())
    }

    pub fn instance(
        &mut self,
        item: &Rc<Item<'u>>,
        entry: Entry<'u>,
        mut arguments: Vec<Ty>,
        mut constants: Vec<Option<Constant>>,
    ) -> NodeId {
        let known = self.instances.entry(entry.declaration).or_default();
        let find = |arguments: &[Ty], constants: &[Option<Constant>]| {
            known
                .iter()
                .copied()
                .find(|&id| self.nodes[id].arguments == arguments && self.nodes[id].constants == constants)
        };

        let limit = if self.nodes.len() < MANY_NODES { MAX_INSTANCES } else { MAX_INSTANCES_AMONG_MANY };
        if known.len() >= limit && find(&arguments, &constants).is_none() {
            self.has_dropped_arguments |= !arguments.is_empty();
            arguments.clear();
            let vague = Some(Constant { value: None, stage: Stage::Inlining });
            constants = vec![vague; entry.declaration.function().map_or(0, |it| it.parameters.len())];
        }

        find(&arguments, &constants).unwrap_or_else(|| {
            known.push(self.nodes.len());
            self.nodes.push(Node {
                item: item.clone(),
                entry,
                arguments,
                constants,
                is_speculative: false,
                uses: None,
            });
            self.nodes.len() - 1
        })
    }

    pub fn speculative(&mut self, item: &Rc<Item<'u>>, entry: Entry<'u>) -> NodeId {
        self.has_dropped_arguments |= item.is_template();
        *self.speculative.entry(entry.declaration).or_insert_with(|| {
            let (item, arguments, constants) = (item.clone(), Vec::new(), Vec::new());
            self.nodes.push(Node { item, entry, arguments, constants, is_speculative: true, uses: None });
            self.nodes.len() - 1
        })
    }

    /// Whether the graph is large enough for detail to be worth dropping.
    pub fn is_large(&self) -> bool {
        self.nodes.len() >= MANY_NODES / 4
    }

    /// A node for those uses of a host function that run on the GPU, where it has any.
    pub fn device_part(&mut self, id: NodeId) -> Option<NodeId> {
        let uses: Rc<[_]> =
            self.uses(id).iter().filter(|each| each.space != Space::Inherited).cloned().collect();
        (!uses.is_empty()).then(|| {
            self.nodes.push(Node { uses: Some(uses), ..self.nodes[id].clone() });
            self.nodes.len() - 1
        })
    }

    pub fn uses(&mut self, id: NodeId) -> Rc<[Use<'u>]> {
        if let Some(uses) = &self.nodes[id].uses {
            return uses.clone();
        }
        let uses: Rc<[_]> = super::walk::uses_of(&self.nodes[id].clone(), self).into();
        self.nodes[id].uses = Some(uses.clone());
        uses
    }

    /// Walks from `roots` along the uses that `follows` takes, by the surest and then the shortest way.
    pub fn reach(
        &mut self,
        roots: &[(NodeId, Grounds)],
        level: Level,
        follows: impl Fn(&Use, &Item) -> bool,
    ) -> Reach {
        let mut reach = Reach::default();
        let mut queues: [VecDeque<(NodeId, Reached)>; 3] = Default::default();
        for &(root, grounds) in roots {
            queues[grounds.strength()].push_back((root, Reached { grounds, from: None }));
        }

        while let Some((id, reached)) = queues.iter_mut().rev().find_map(VecDeque::pop_front) {
            if reach.how.contains_key(&id) {
                continue;
            }
            reach.how.insert(id, reached);
            reach.order.push(id);
            for each in self.uses(id).iter() {
                if let Target::Item { item, node: Some(callee), .. } = &each.target
                    && let Some(grounds) = each.grounds(level)
                    && follows(each, item)
                {
                    let grounds = grounds.and(reached.grounds);
                    queues[grounds.strength()]
                        .push_back((*callee, Reached { grounds, from: Some((id, each.span)) }));
                    reach.callers.entry(*callee).or_default().push(id);
                }
            }
        }
        reach
    }
}
