//! A build as a graph of objects, libraries and programs, with its faults on the edges.

use std::collections::BTreeMap;

use forelink_model::{Action, FilePath, Finding, Input, InputName, Name, Plan, Span, Step, StepId};

use super::links::Shown;
use super::scope::{lasting_object, upstream};
use crate::{Analysis, CheckedBuild};

/// A step's sound objects are drawn as one node where it has more than this many.
const MAX_OBJECTS_APART: usize = 12;

#[derive(Debug)]
pub struct Graph {
    /// The top build file.
    pub entry: FilePath,
    pub configuration: Option<Name>,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[derive(Debug)]
pub struct Node {
    pub title: String,
    pub kind: NodeKind,
    /// The faults in it that no edge shows, each as its rule and subject.
    pub faults: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    Object,
    /// An archive or shared library that the project makes.
    Library,
    /// One that it only uses.
    External,
    Program,
}

/// From an input to what takes it, as indices into the nodes.
#[derive(Debug)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// It is broken where there is one.
    pub faults: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Step(StepId),
    External(String),
    ObjectsOf(StepId),
}

impl Analysis {
    /// One for each build that makes anything.
    pub fn graphs(&self) -> Vec<Graph> {
        let shown = Shown::in_analysis(self);
        let graphs = self.builds.iter().map(|build| {
            let graph = Graph {
                entry: build.entry().file,
                configuration: build.configuration(),
                nodes: Vec::new(),
                edges: Vec::new(),
            };
            Drawing { build, shown: &shown, graph, index: BTreeMap::new() }.draw()
        });
        graphs.filter(|graph| !graph.nodes.is_empty()).collect()
    }
}

struct Drawing<'a> {
    build: &'a CheckedBuild,
    shown: &'a Shown,
    graph: Graph,
    index: BTreeMap<Key, usize>,
}

impl<'a> Drawing<'a> {
    fn draw(mut self) -> Graph {
        let (plan, linker) = (self.build.plan(), self.build.linker());
        for id in plan.ids() {
            match plan.step(id).action {
                Action::Launch(_) => {}
                Action::Compile(_) if !linker.users(id).is_empty() => {}
                _ => self.draw_step(id),
            }
        }
        self.graph
    }

    fn draw_step(&mut self, id: StepId) {
        let (plan, to) = (self.build.plan(), self.step_node(id));
        let step = plan.step(id);
        // What the driver adds unasked would be the same in every program.
        let inputs = step.inputs().iter().filter(|input| input.word.is_some() || input.made_by.is_some());
        let mut inputs: Vec<_> = inputs.map(|input| (input, self.compile_faults(input))).collect();

        for finding in self.findings(id) {
            let blamed = inputs.iter_mut().filter(|(input, _)| is_blamed(plan, step, input, finding));
            if blamed.map(|(_, faults)| faults.push(label(finding))).count() == 0 {
                self.graph.nodes[to].faults.push(label(finding));
            }
        }

        let is_sound_object =
            |(input, faults): &(&Input, Vec<String>)| faults.is_empty() && compile_of(plan, input).is_some();
        let sound = inputs.iter().filter(|it| is_sound_object(it)).count();
        if sound > MAX_OBJECTS_APART {
            inputs.retain(|it| !is_sound_object(it));
            let from = self.node(Key::ObjectsOf(id), format!("{sound} objects"), NodeKind::Object);
            self.connect(from, to, Vec::new());
        }

        for (input, faults) in inputs {
            let from = self.input_node(step, input);
            self.connect(from, to, faults);
        }
    }

    fn findings(&self, step: StepId) -> Vec<&'a Finding> {
        self.shown.of_step(self.build, step).map(|(finding, _)| finding).collect()
    }

    /// An object that fails to compile never arrives.
    fn compile_faults(&self, input: &Input) -> Vec<String> {
        compile_of(self.build.plan(), input)
            .into_iter()
            .flat_map(|step| self.findings(step))
            .map(label)
            .collect()
    }

    fn connect(&mut self, from: usize, to: usize, mut faults: Vec<String>) {
        faults.dedup();
        let mut own = self.graph.edges.iter().rev().take_while(|edge| edge.to == to);
        if !own.any(|edge| edge.from == from && edge.faults == faults) {
            self.graph.edges.push(Edge { from, to, faults });
        }
    }

    fn input_node(&mut self, user: &Step, input: &Input) -> usize {
        let title = match (input.made_by, &input.named) {
            (Some(maker), _) => return self.step_node(maker),
            (_, InputName::Library(name)) => format!("-l{name}"),
            (_, InputName::Path(path)) => path.file_name().to_owned(),
            (_, InputName::Unknown(_)) => {
                format!("{} (unknown)", input.word.map_or("", |word| user.command.text_of(word)))
            }
        };
        self.node(Key::External(title.clone()), title, NodeKind::External)
    }

    fn step_node(&mut self, id: StepId) -> usize {
        let step = self.build.plan().step(id);
        let made = step.output.map_or("", FilePath::file_name);
        let (title, kind) = match &step.action {
            Action::Compile(compile) => (
                lasting_object(self.build.plan(), id).unwrap_or(compile.source.file_name()),
                NodeKind::Object,
            ),
            Action::DeviceLink(_) => (made, NodeKind::Object),
            Action::Link(link) if !link.shared => (made, NodeKind::Program),
            _ => (made, NodeKind::Library),
        };
        self.node(Key::Step(id), title.to_owned(), kind)
    }

    fn node(&mut self, key: Key, title: String, kind: NodeKind) -> usize {
        *self.index.entry(key).or_insert_with(|| {
            self.graph.nodes.push(Node { title, kind, faults: Vec::new() });
            self.graph.nodes.len() - 1
        })
    }
}

fn label(finding: &Finding) -> String {
    format!("{}: {}", finding.rule.name, finding.subject)
}

fn compile_of(plan: &Plan, input: &Input) -> Option<StepId> {
    input.made_by.filter(|&maker| plan.step(maker).compile().is_some())
}

/// Whether the finding stands in a source of the input, or points at the word that names a library.
fn is_blamed(plan: &Plan, step: &Step, input: &Input, finding: &Finding) -> bool {
    let written: Option<Span> = input.word.and_then(|word| step.command.words.get(word)?.span());
    let mut compiles = input
        .made_by
        .into_iter()
        .flat_map(|maker| upstream(plan, maker))
        .filter_map(|id| plan.step(id).compile());
    compiles.any(|compile| compile.source == finding.span.file)
        || (compile_of(plan, input).is_none()
            && written != Some(step.command.span)
            && finding.spans().any(|span| Some(span) == written))
}
