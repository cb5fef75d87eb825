//! Carries out a template's directives.

use std::ops::Range;
use std::rc::Rc;

use forelink_model::{Origin, Span};

use super::Outcome;
use super::python::{Body, Function, Given, Interpreter, Value};
use super::template::{self, Node, Place};
use crate::traced::Traced;

#[derive(Default)]
pub struct Output {
    pub text: Traced,
    /// The parts that evaluations have made, in order.
    pub evaluated: Vec<Range<usize>>,
}

impl Interpreter<'_> {
    pub fn render(&mut self, block: &[Node], output: &mut Output) -> Outcome<()> {
        self.deeper(|this| block.iter().try_for_each(|node| this.render_node(node, output)))
    }

    /// A block as the value of a macro or an argument, which lacks its last newline.
    pub fn render_value(&mut self, block: &[Node]) -> Outcome<Value> {
        let mut output = Output::default();
        self.render(block, &mut output)?;
        let text = output.text.as_str();
        Ok(Value::text(text.strip_suffix('\n').unwrap_or(text)))
    }

    fn render_node(&mut self, node: &Node, output: &mut Output) -> Outcome<()> {
        match node {
            Node::Text(text, place) => {
                self.spend_on_text(text.len())?;
                let span = Span::new(self.file, place.bytes.clone());
                let has_escapes = text.len() != place.bytes.len();
                output
                    .text
                    .push_str(text, if has_escapes { Origin::Computed(span) } else { Origin::Written(span) });
            }
            Node::Evaluate { expression, place } => {
                self.arrive_at(place.line);
                let value = self.evaluate(expression)?;
                self.print(&value, place, output)?;
            }
            Node::Call { name, arguments, bodies, place } => {
                let mut given = self.arguments(arguments)?;
                self.add_bodies(bodies, &mut given)?;
                self.arrive_at(place.line);
                let function = self.variable(name)?;
                let value = self.call(&function, given)?;
                self.print(&value, place, output)?;
            }
            Node::If(branches) => {
                for (condition, body) in branches {
                    if self.evaluate(condition)?.is_true() {
                        return self.render(body, output);
                    }
                }
            }
            Node::For(names, list, body) => {
                let list = self.evaluate(list)?;
                for item in self.items(&list)? {
                    self.assign_all(names, item)?;
                    self.render(body, output)?;
                }
            }
            Node::Define(name, parameters, body) => {
                let function: Function = self.function(parameters.clone(), Body::Macro(body.clone()))?;
                self.assign(name, Value::Function(Rc::new(function)));
            }
            Node::Set(names, value) => {
                let value = self.evaluate(value)?;
                self.assign_all(names, value)?;
            }
            Node::Delete(names) => names.iter().for_each(|name| self.delete(name)),
            Node::Global(names) => names.iter().for_each(|name| self.make_global(name)),
            Node::Include(name) => self.include(name, output)?,
            Node::Mute(body) => self.render(body, &mut Output::default())?,
            Node::Assert(condition) if self.evaluate(condition)?.is_true() => {}
            Node::Assert(_) => return Err("fypp stops at `#:stop` or `#:assert`".into()),
        }
        Ok(())
    }

    fn add_bodies(&mut self, bodies: &[(Option<String>, template::Block)], given: &mut Given) -> Outcome<()> {
        for (keyword, body) in bodies {
            let text = self.in_own_scope(|this| this.render_value(body))?;
            match keyword {
                Some(keyword) => given.named.push((keyword.clone(), text)),
                None => given.values.push(text),
            }
        }
        Ok(())
    }

    fn print(&mut self, value: &Value, place: &Place, output: &mut Output) -> Outcome<()> {
        let mut text = if matches!(value, Value::None) { String::new() } else { value.shown()? };
        output.evaluated.push(output.text.len()..output.text.len() + text.len());
        text.extend(place.is_line.then_some('\n'));
        output.text.push_str(&text, Origin::Computed(Span::new(self.file, place.bytes.clone())));
        self.spend_on_text(text.len())
    }

    fn include(&mut self, name: &str, output: &mut Output) -> Outcome<()> {
        let folders = [self.file.parent()].into_iter().chain(self.include_folders.iter().copied());
        let mut found =
            folders.map(|folder| folder.join(name)).filter_map(|path| Some((path, (self.read)(path).ok()?)));
        let (path, text) = found.next().ok_or_else(|| format!("the included file `{name}` is not found"))?;
        self.spend_on_text(text.as_str().len())?;

        let outer = std::mem::replace(&mut self.file, path);
        self.render(&template::parse(text.as_str())?, output)?;
        self.file = outer;
        Ok(())
    }
}
