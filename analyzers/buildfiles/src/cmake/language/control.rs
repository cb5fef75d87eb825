//! Branches, loops, functions and macros.

use std::sync::Arc;

use forelink_model::{Doubt, Name, Odds, Span};

use super::expand::MacroArguments;
use super::policies::Policies;
use super::syntax::{Block, Invocation, Node};
use super::{Interpreter, MAX_DEPTH, Position, values};
use crate::cmake::commands::Call;
use crate::cmake::modules;
use crate::traced::Traced;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Break,
    Continue,
    Return,
    Stop,
}

/// A `return()`, `break()` or `continue()` of which it is only assumed that it is taken, or that it is not.
#[derive(Clone)]
pub struct UnsureExit {
    flow: Flow,
    doubt: Doubt,
}

pub struct Definition {
    is_macro: bool,
    parameters: Vec<Name>,
    pub body: Block,
    span: Span,
    policies: Policies,
    /// Those of a macro within which it was defined.
    macro_arguments: Option<Arc<MacroArguments>>,
    /// Set where it stands in an assumed branch, so that the real one may do something else.
    doubt: Option<Doubt>,
}

impl Interpreter<'_, '_> {
    pub fn run(&mut self, block: &[Node]) -> Flow {
        if self.depth >= MAX_DEPTH {
            return self.abandon(format!("calls, includes and blocks are nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let outer = self.assumed.clone();
        let flow = self.run_nodes(block);
        self.assumed = outer;
        self.depth -= 1;
        flow
    }

    fn run_nodes(&mut self, block: &[Node]) -> Flow {
        let mut passed_exit = None;
        for (index, node) in block.iter().enumerate() {
            self.unsure_exit = None;
            let flow = self.run_node(node);

            if flow == Flow::Next {
                // An exit that was passed over may be taken after all.
                passed_exit = passed_exit.or(self.unsure_exit.take());
                self.assume_not_taken(passed_exit.as_ref());
                continue;
            }
            if let Some(exit) = self.unsure_exit.clone().filter(|_| flow != Flow::Stop) {
                self.doubt_effects_of(&block[index + 1..], &exit.doubt, 0);
            }
            return flow;
        }

        self.unsure_exit = passed_exit;
        Flow::Next
    }

    fn assume_not_taken(&mut self, exit: Option<&UnsureExit>) {
        if let (None, Some(exit)) = (&self.assumed, exit) {
            self.assumed = Some(exit.doubt.clone());
        }
    }

    fn run_node(&mut self, node: &Node) -> Flow {
        let flow = match node {
            Node::Call(invocation) => {
                self.arrive(invocation, invocation.span);
                if self.grow_in_place(invocation) {
                    Flow::Next
                } else {
                    self.invoke(self.call_of(invocation), invocation)
                }
            }
            Node::If(branches, end) => self.branch(branches, *end),
            Node::Nested(head, body, whole) => {
                self.arrive(head, *whole);
                self.within(Position { is_inner: true, ..self.position }, |this| this.nested(head, body))
            }
        };
        self.checked(flow)
    }

    fn checked(&mut self, flow: Flow) -> Flow {
        self.spend(1);
        match self.is_exhausted() {
            true => self.abandon(
                "evaluation stopped here: a loop or value is far larger than real projects need".into(),
            ),
            false if self.outcome.is_abandoned => Flow::Stop,
            false => flow,
        }
    }

    fn arrive(&mut self, invocation: &Arc<Invocation>, whole: Span) {
        if invocation.span.file != modules::file() {
            self.site.call = invocation.clone();
            self.site.directory = self.directory;
            if !self.position.is_inner {
                (self.site.statement, self.site.is_conditional) = (whole, self.position.is_conditional);
            }
        }
    }

    fn within(&mut self, position: Position, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let outer = std::mem::replace(&mut self.position, position);
        let flow = run(self);
        self.position = outer;
        flow
    }

    pub fn invoke(&mut self, call: Call, written: &Invocation) -> Flow {
        let definition = self.definition(call.name);
        let is_macro = definition.as_ref().is_some_and(|definition| definition.is_macro);
        let flow = match definition {
            Some(definition) => {
                let outer = (self.site.clone(), self.macro_arguments.clone(), self.assumed.clone());
                self.assumed = self.assumed.take().or(definition.doubt.clone());
                let position = Position { is_inner: true, ..self.position };
                let flow = self.within(position, |this| this.apply(&definition, call));
                (self.site, self.macro_arguments, self.assumed) = outer;
                flow
            }
            None => self.run_built_in(call, written),
        };

        // An exit within a function or an included file leaves only that.
        if flow == Flow::Next && !is_macro {
            self.unsure_exit = None;
        }
        flow
    }

    fn branch(&mut self, branches: &[(Arc<Invocation>, Block)], end: Span) -> Flow {
        let mut doubt = None;
        let mut passed_over = Vec::new();
        let mut taken = None;

        for (index, (head, body)) in branches.iter().enumerate() {
            self.arrive(head, head.span);
            let later = &branches[index + 1..];
            let (holds, own_doubt) =
                if head.name == "else" { (true, None) } else { self.decide(head, body, later) };
            if own_doubt.is_some() {
                passed_over.extend(if holds { later } else { &branches[index..=index] });
            }
            if !holds && own_doubt.is_none() {
                self.note_option(head, body);
            }
            if head.name != "else" && own_doubt.is_none() {
                self.note_condition(head, holds);
            }
            doubt = doubt.or(own_doubt);
            if holds {
                // The branch of a function or loop may run for other targets too.
                if !self.position.is_inner && head.span.file != modules::file() {
                    let tests: Vec<_> = branches[..=index].iter().map(|(head, _)| head.span).collect();
                    let next = later.first().map_or(end, |(next, _)| next.span);
                    self.recorder.notes.conditions.note_branch(&tests, head.span, next);
                }
                taken = Some(body);
                break;
            }
        }

        let outer = self.assumed.clone();
        self.assumed = doubt.clone().or(outer.clone());
        let position = Position { is_conditional: true, ..self.position };
        let flow = taken.map_or(Flow::Next, |body| self.within(position, |this| this.run(body)));
        self.assumed = outer;
        if let Some(doubt) = doubt {
            passed_over.iter().for_each(|(_, body)| self.doubt_effects_of(body, &doubt, 0));

            if flow != Flow::Next {
                self.unsure_exit = Some(UnsureExit { flow, doubt });
            } else if doubt.gap().odds == Odds::Even
                && let Some(flow) = passed_over.iter().find_map(|(_, body)| exit_within(body))
            {
                self.unsure_exit = Some(UnsureExit { flow, doubt });
            }
        }
        flow
    }

    /// Notes how a test came out, and each `-D` that may turn it.
    fn note_condition(&mut self, head: &Invocation, holds: bool) {
        if head.span.file == modules::file() || !self.recorder.notes.conditions.note(head.span, holds) {
            return;
        }

        for (index, argument) in head.arguments.iter().enumerate() {
            let name = argument.text.trim_start_matches("${").trim_end_matches('}');
            let is_on = self.is_on(name);
            if let Some(package) = name.strip_suffix("_FOUND").filter(|_| is_on) {
                let variable = format!("CMAKE_DISABLE_FIND_PACKAGE_{package}");
                self.recorder.notes.conditions.note_switch(&variable, "ON", head.span);
                continue;
            }

            // `-D` sets the cache, which a normal variable hides.
            let Some(name) = Name::from_existing(name) else { continue };
            if !self.variables.cache.contains_key(&name) || self.variables.normal(name).is_some() {
                continue;
            }
            let compared = head.word(index + 2);
            let value = match head.word(index + 1) {
                "STREQUAL" if self.text(&name) != compared && !compared.contains('$') => compared,
                "" | "AND" | "OR" | ")" if !is_on && !self.outcome.misses.contains(&name) => "ON",
                "" | "AND" | "OR" | ")" | "STREQUAL" if is_on => "OFF",
                _ => continue,
            };
            self.recorder.notes.conditions.note_switch(&name, value, head.span);
        }
    }

    /// Notes the `-D` that would open `body`, after a plain test such as `if(USE_CUDA)` has failed.
    fn note_option(&mut self, head: &Invocation, body: &Block) {
        let written: Vec<&str> = head.arguments.iter().map(|argument| &*argument.text).collect();
        let (name, value) = match written[..] {
            [name] | [name, "AND", ..] => (name, "ON"),
            ["NOT", name] => (name, "OFF"),
            [name, "STREQUAL", value] if !value.contains('$') => (name, value),
            _ => return,
        };
        // `-D` sets the cache, which a normal variable hides. The result of a search is no choice of the user's.
        let name = Name::from(name.trim_start_matches("${").trim_end_matches('}'));
        let is_option = self.variables.cache.contains_key(&name) && self.variables.normal(name).is_none();
        if !is_option || head.span.file == modules::file() || self.outcome.misses.contains(&name) {
            return;
        }

        let mut words = Vec::new();
        super::syntax::walk(body, &mut |call| {
            let ending = if call.name == "add_subdirectory" { "/" } else { "" };
            words.extend(call.arguments.iter().map(|argument| format!("{}{ending}", argument.text)));
        });
        self.spend(words.len() / 16);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        self.recorder.note_option(&name, value, head.span, self.here().source, &words);
    }

    /// A condition in doubt goes the way in which the build goes on, and that way is then certain.
    fn decide(
        &mut self,
        head: &Invocation,
        body: &Block,
        later: &[(Arc<Invocation>, Block)],
    ) -> (bool, Option<Doubt>) {
        let truth = self.truth_of(head);
        match (truth.doubt, later) {
            (None, _) => (truth.holds, None),
            _ if is_fatal(body) => (false, None),
            (_, [(only, otherwise)]) if only.name == "else" && is_fatal(otherwise) => (true, None),
            (Some(doubt), _) => (truth.holds, Some(Doubt::Assumed(doubt.gap().clone()))),
        }
    }

    fn nested(&mut self, head: &Invocation, body: &Block) -> Flow {
        let flow = match head.name.as_str() {
            "foreach" => self.for_each(&self.call_of(head), body),
            "while" => self.repeat(head, body),
            "block" => {
                let call = self.call_of(head);
                self.variables.enter();
                let flow = self.run(body);
                self.propagate(call.sections(0, &["SCOPE_FOR", "PROPAGATE"]).values("PROPAGATE"));
                self.variables.leave();
                flow
            }
            _ => {
                self.define_command(head, body);
                Flow::Next
            }
        };

        // A `break()` leaves only its loop.
        if head.name != "block" {
            self.unsure_exit.take_if(|exit| exit.flow != Flow::Return);
        }
        flow
    }

    pub fn propagate<'v>(&mut self, variables: impl IntoIterator<Item = &'v Traced>) {
        for name in variables.into_iter().map(|name| Name::from(name.as_str())) {
            let binding = self.variables.normal(name).cloned();
            self.variables.bind_in_parent(name, binding);
        }
    }

    fn repeat(&mut self, head: &Invocation, body: &Block) -> Flow {
        loop {
            let truth = self.truth_of(head);
            // A loop over an unknown value would never end.
            let is_unknown = matches!(truth.doubt, Some(Doubt::Unknown(_)));
            if let Some(doubt) = truth.doubt.filter(|_| is_unknown) {
                self.doubt_effects_of(body, &Doubt::Assumed(doubt.gap().clone()), 0);
            }
            if is_unknown || !truth.holds {
                return Flow::Next;
            }
            if let Some(end) = self.turn(body) {
                return end;
            }
        }
    }

    /// One turn of a loop, and how the loop ends if it does.
    fn turn(&mut self, body: &Block) -> Option<Flow> {
        let (outer, passed_exit) = (self.assumed.clone(), self.unsure_exit.take());
        self.assume_not_taken(passed_exit.as_ref());
        let flow = self.run(body);
        self.assumed = outer;

        let exit = self.unsure_exit.take().filter(|exit| exit.flow != Flow::Continue);
        if let Some(exit) = &exit
            && flow != Flow::Next
            && exit.doubt.gap().odds == Odds::Even
        {
            // Further turns may follow after all.
            self.doubt_effects_of(body, &exit.doubt, 0);
        }
        self.unsure_exit = exit.or(passed_exit);

        match self.checked(flow) {
            Flow::Next | Flow::Continue => None,
            Flow::Break => Some(Flow::Next),
            end => Some(end),
        }
    }

    fn for_each(&mut self, call: &Call, body: &Block) -> Flow {
        let columns = self.loop_columns(call);
        let saved: Vec<_> =
            columns.iter().map(|&(name, _)| (name, self.variables.normal(name).cloned())).collect();
        let turns = columns.iter().map(|(_, items)| items.len()).max().unwrap_or(0);
        let end = (0..turns).find_map(|turn| {
            for (name, items) in &columns {
                self.set(name, items.get(turn).cloned().unwrap_or_default());
            }
            self.turn(body)
        });

        if let Some(doubt) = &call.doubt {
            self.doubt_effects_of(body, doubt, 0);
        }
        saved.into_iter().for_each(|(name, binding)| self.variables.bind(name, binding));
        end.unwrap_or(Flow::Next)
    }

    /// Each loop variable with its values.
    fn loop_columns(&self, call: &Call) -> Vec<(Name, Vec<Traced>)> {
        let items_of = |list: &Traced| {
            let value = self.value(list.as_str(), list.to_word().span()).unwrap_or_default();
            self.spend_on(&value);
            values::items(&value).collect::<Vec<_>>()
        };

        let zip = call
            .arguments
            .windows(2)
            .position(|pair| pair[0].as_str() == "IN" && pair[1].as_str() == "ZIP_LISTS");
        if let Some(names) = zip {
            let name = |index| {
                if names == 1 { format!("{}_{index}", call.text(0)) } else { call.text(index).into() }
            };
            let lists = call.from(names + 2).iter().enumerate();
            return lists.map(|(index, list)| (Name::from(&name(index)), items_of(list))).collect();
        }

        let items = match call.text(1) {
            "RANGE" => self.range(call),
            "IN" => {
                let sections = call.sections(2, &["LISTS", "ITEMS"]);
                sections.values("LISTS").flat_map(items_of).chain(sections.values("ITEMS").cloned()).collect()
            }
            _ => call.from(1).to_vec(),
        };
        vec![(Name::from(call.text(0)), items)]
    }

    fn range(&self, call: &Call) -> Vec<Traced> {
        let numbers: Vec<i128> =
            call.from(2).iter().map(|it| it.as_str().parse::<i32>().unwrap_or(0).into()).collect();
        let (start, stop, step) = match numbers[..] {
            [stop] => (0, stop, 1),
            [start, stop] | [start, stop, 0] => (start, stop, 1),
            [start, stop, step] => (start, stop, step.abs()),
            _ => return Vec::new(),
        };
        let turns = (stop - start).abs() / step + 1;
        self.spend(turns as usize * 2);
        let values = (0..turns).take_while(|_| !self.is_exhausted());
        values.map(|turn| call.derive((start + turn * step * (stop - start).signum()).to_string())).collect()
    }

    fn define_command(&mut self, head: &Invocation, body: &Block) {
        let call = self.call_of(head);
        let name = call.text(0).to_ascii_lowercase();
        let definition = Definition {
            is_macro: head.name == "macro",
            parameters: call.from(1).iter().map(|parameter| Name::from(parameter.as_str())).collect(),
            body: body.clone(),
            span: head.span,
            policies: self.policies.clone(),
            macro_arguments: self.macro_arguments.clone(),
            doubt: self.assumed.clone().filter(|_| head.span.file != modules::file()),
        };

        // The command that it replaces stays within reach under a leading underscore.
        if let Some(replaced) = self.definitions.insert(Name::from(&name), Arc::new(definition)) {
            self.definitions.insert(Name::from(&format!("_{name}")), replaced);
        }
    }

    pub(super) fn definition(&self, name: Name) -> Option<Arc<Definition>> {
        self.definitions.get(&name).cloned()
    }

    fn apply(&mut self, definition: &Definition, call: Call) -> Flow {
        let joined = |from| {
            let mut list = values::list(call.from(from));
            list.push(&call.passed_over);
            list
        };

        let mut bound: Vec<(Name, Traced)> =
            definition.parameters.iter().enumerate().map(|(index, &name)| (name, call.at(index))).collect();
        bound.extend([
            ("ARGC".into(), Traced::outside(call.arguments.len().to_string())),
            ("ARGV".into(), joined(0)),
            ("ARGN".into(), joined(definition.parameters.len())),
        ]);
        let numbered = call.arguments.into_iter().enumerate();
        bound.extend(numbered.map(|(index, value)| (Name::from(&format!("ARGV{index}")), value)));
        self.macro_arguments = definition.macro_arguments.clone();
        if definition.is_macro {
            self.macro_arguments =
                Some(Arc::new(MacroArguments { values: bound, outer: self.macro_arguments.take() }));
            return self.run(&definition.body);
        }

        self.variables.enter();
        bound.into_iter().for_each(|(name, value)| self.set(&name, value));
        self.define("CMAKE_CURRENT_FUNCTION", call.name.as_str());
        self.define("CMAKE_CURRENT_FUNCTION_LIST_FILE", definition.span.file.as_str());
        self.define("CMAKE_CURRENT_FUNCTION_LIST_DIR", definition.span.file.parent().as_str());
        let outer = self.policies.clone();
        if definition.span.file != modules::file() {
            self.policies = definition.policies.clone();
        }

        let flow = self.run(&definition.body);
        self.policies = outer;
        self.variables.leave();
        if flow == Flow::Stop { flow } else { Flow::Next }
    }
}

/// How a branch, or a branch within it, leaves the block around it.
fn exit_within(body: &[Node]) -> Option<Flow> {
    body.iter().find_map(|node| match node {
        Node::Call(call) if call.name == "return" => Some(Flow::Return),
        Node::Call(call) if call.name == "break" => Some(Flow::Break),
        Node::Call(call) if call.name == "continue" => Some(Flow::Continue),
        Node::If(branches, _) => branches.iter().find_map(|(_, body)| exit_within(body)),
        _ => None,
    })
}

fn is_fatal(body: &[Node]) -> bool {
    body.iter().any(|node| {
        matches!(node, Node::Call(call) if call.name == "message" && matches!(call.word(0), "FATAL_ERROR" | "SEND_ERROR"))
    })
}
