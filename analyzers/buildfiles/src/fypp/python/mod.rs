//! The part of Python's expressions that templates use.

mod builtins;
mod formatting;
mod operators;
mod parse;
mod value;

use std::cell::RefCell;
use std::rc::Rc;

use forelink_model::{Content, FilePath};
use rustc_hash::FxHashMap;

pub use self::parse::{Argument, Expression, Parameter, parse, parse_arguments, parse_parameters};
use self::parse::{Clause, Target};
pub use self::value::Value;
use super::Outcome;
use super::template::Block;

/// One unit is about one operation, or this many bytes of text.
const MAX_WORK: usize = 5_000_000;
const BYTES_PER_UNIT: usize = 8;
const MAX_TEXT_BYTES: usize = 16 << 20;
const MAX_ITEMS: usize = 100_000;
const MAX_DEPTH: usize = 400;

type Variables = FxHashMap<String, Value>;

#[derive(Clone, Default)]
struct Locals {
    variables: Variables,
    /// The names that `#:global` has freed.
    globals: Vec<String>,
}

pub struct Function {
    parameters: Rc<Vec<Parameter>>,
    defaults: Vec<Option<Value>>,
    body: Body,
    /// Those of the macro in which it was defined.
    outer: Variables,
}

pub enum Body {
    Lambda(Rc<Expression>),
    Macro(Rc<Block>),
}

/// The arguments of a call.
#[derive(Default)]
pub struct Given {
    pub values: Vec<Value>,
    pub named: Vec<(String, Value)>,
}

impl Given {
    fn of(values: Vec<Value>) -> Self {
        Self { values, named: Vec::new() }
    }

    fn get(&self, name: &str) -> Option<&Value> {
        self.named.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }
}

pub struct Interpreter<'a> {
    pub read: &'a dyn Fn(FilePath) -> Content,
    pub include_folders: &'a [FilePath],
    pub file: FilePath,
    /// That of the outermost evaluation.
    line: usize,
    is_in_call: bool,
    globals: Variables,
    locals: Option<Locals>,
    work: usize,
    depth: usize,
}

fn allow_text(bytes: usize) -> Outcome<()> {
    if bytes > MAX_TEXT_BYTES { Err("a string is too long".into()) } else { Ok(()) }
}

impl<'a> Interpreter<'a> {
    pub fn new(read: &'a dyn Fn(FilePath) -> Content, include_folders: &'a [FilePath]) -> Self {
        let (file, globals) = (FilePath::new("/"), Variables::default());
        Self {
            read,
            include_folders,
            file,
            line: 1,
            is_in_call: false,
            globals,
            locals: None,
            work: 0,
            depth: 0,
        }
    }

    fn spend(&mut self, work: usize) -> Outcome<()> {
        self.work = self.work.saturating_add(work);
        if self.work > MAX_WORK { Err(format!("it takes more than {MAX_WORK} steps")) } else { Ok(()) }
    }

    pub fn spend_on_text(&mut self, bytes: usize) -> Outcome<()> {
        self.spend(bytes / BYTES_PER_UNIT)
    }

    pub fn deeper<T>(&mut self, run: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.spend(1)?;
        if self.depth >= MAX_DEPTH {
            return Err(format!("calls and includes nest more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        result
    }

    pub fn arrive_at(&mut self, line: usize) {
        if !self.is_in_call {
            self.line = line;
        }
    }

    /// What `run` assigns is forgotten afterwards.
    pub fn in_own_scope<T>(&mut self, run: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.in_scope(self.local_variables(), run)
    }

    fn local_variables(&self) -> Variables {
        self.locals.as_ref().map(|locals| locals.variables.clone()).unwrap_or_default()
    }

    fn in_scope<T>(&mut self, variables: Variables, run: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.spend(variables.len())?;
        let outer = self.locals.replace(Locals { variables, globals: Vec::new() });
        let result = run(self);
        self.locals = outer;
        result
    }

    fn home_of(&mut self, name: &str) -> &mut Variables {
        match &mut self.locals {
            Some(locals) if !locals.globals.iter().any(|global| global == name) => &mut locals.variables,
            _ => &mut self.globals,
        }
    }

    pub fn assign(&mut self, name: &str, value: Value) {
        self.home_of(name).insert(name.to_owned(), value);
    }

    /// Several names take the value's items.
    pub fn assign_all(&mut self, names: &[String], value: Value) -> Outcome<()> {
        let values = if names.len() == 1 { vec![value] } else { value.items()? };
        names.iter().zip(values).for_each(|(name, value)| self.assign(name, value));
        Ok(())
    }

    pub fn delete(&mut self, name: &str) {
        self.home_of(name).remove(name);
    }

    pub fn make_global(&mut self, name: &str) {
        self.locals.iter_mut().for_each(|locals| locals.globals.push(name.to_owned()));
    }

    fn find(&self, name: &str) -> Outcome<Option<Value>> {
        match self.locals.as_ref().and_then(|it| it.variables.get(name)).or_else(|| self.globals.get(name)) {
            Some(Value::InDoubt) => Err(format!("the value of {name} is only assumed")),
            found => Ok(found.cloned()),
        }
    }

    pub fn variable(&self, name: &str) -> Outcome<Value> {
        if let Some(value) = self.find(name)? {
            return Ok(value);
        }
        Ok(match name {
            "_FILE_" | "_THIS_FILE_" => Value::text(self.file.as_str()),
            "_LINE_" | "_THIS_LINE_" => Value::Integer(self.line as i64),
            // These only ever stamp a program, so any value of the right form serves.
            "_DATE_" => Value::text("1970-01-01"),
            "_TIME_" => Value::text("00:00:00"),
            "_SYSTEM_" => Value::text("Linux"),
            "_MACHINE_" => Value::text(std::env::consts::ARCH),
            _ if builtins::FUNCTIONS.split_ascii_whitespace().any(|it| it == name) => {
                Value::Builtin(name.into())
            }
            _ => return Err(format!("`{name}` is not known")),
        })
    }

    pub fn items(&mut self, list: &Value) -> Outcome<Vec<Value>> {
        self.spend_on(list)?;
        list.items()
    }

    fn spend_on(&mut self, value: &Value) -> Outcome<()> {
        match value {
            Value::Text(text) => self.spend_on_text(text.len()),
            _ => self.spend(value.length().unwrap_or(0)),
        }
    }

    pub fn evaluate(&mut self, expression: &Expression) -> Outcome<Value> {
        let value = self.deeper(|this| this.work_out(expression))?;
        if !matches!(expression, Expression::Name(_) | Expression::Constant(_) | Expression::Index(..)) {
            self.spend_on(&value)?;
        }
        Ok(value)
    }

    fn evaluate_all(&mut self, expressions: &[Expression]) -> Outcome<Vec<Value>> {
        expressions.iter().map(|expression| self.evaluate(expression)).collect()
    }

    fn work_out(&mut self, expression: &Expression) -> Outcome<Value> {
        Ok(match expression {
            Expression::Constant(value) => value.clone(),
            Expression::Name(name) => self.variable(name)?,
            Expression::List(items) => Value::list(self.evaluate_all(items)?),
            Expression::Tuple(items) => Value::Tuple(self.evaluate_all(items)?.into()),
            Expression::Dictionary(entries) => {
                let entries =
                    entries.iter().map(|(key, value)| Ok((self.evaluate(key)?, self.evaluate(value)?)));
                Value::Dictionary(Rc::new(RefCell::new(entries.collect::<Outcome<_>>()?)))
            }
            Expression::Comprehension(item, clauses) => {
                let mut items = Vec::new();
                self.in_own_scope(|this| this.comprehend(item, clauses, &mut items))?;
                Value::list(items)
            }
            Expression::Formatted(pieces) => {
                let pieces = pieces
                    .iter()
                    .map(|(piece, format)| formatting::formatted(&self.evaluate(piece)?, format));
                Value::text(&pieces.collect::<Outcome<String>>()?)
            }
            Expression::Not(operand) => Value::Truth(!self.evaluate(operand)?.is_true()),
            Expression::Binary(operator @ ("or" | "and"), left, right) => {
                let left = self.evaluate(left)?;
                if left.is_true() == (*operator == "or") { left } else { self.evaluate(right)? }
            }
            Expression::Binary(operator, left, right) => {
                operators::binary(operator, &self.evaluate(left)?, &self.evaluate(right)?)?
            }
            Expression::Comparison(first, others) => Value::Truth(self.compare(first, others)?),
            Expression::Choice(parts) => {
                let holds = self.evaluate(&parts[0])?.is_true();
                self.evaluate(&parts[if holds { 1 } else { 2 }])?
            }
            Expression::Index(list, key) => operators::index(&self.evaluate(list)?, &self.evaluate(key)?)?,
            Expression::Slice(list, bounds) => {
                let list = self.evaluate(list)?;
                let [start, end, step] = bounds.each_ref().map(|bound| self.evaluate(bound));
                operators::slice(&list, &[start?, end?, step?])?
            }
            Expression::Call(function, arguments) => {
                let (function, given) = (self.evaluate(function)?, self.arguments(arguments)?);
                self.call(&function, given)?
            }
            Expression::Method(own, name, arguments) => {
                let (own, given) = (self.evaluate(own)?, self.arguments(arguments)?);
                given.values.iter().try_for_each(|value| self.spend_on(value))?;
                builtins::method(&own, name, &given)?
            }
            Expression::Lambda(parameters, body) => {
                Value::Function(Rc::new(self.function(parameters.clone(), Body::Lambda(body.clone()))?))
            }
        })
    }

    fn compare(&mut self, first: &Expression, others: &[(&str, Expression)]) -> Outcome<bool> {
        let mut left = self.evaluate(first)?;
        for (operator, right) in others {
            let right = self.evaluate(right)?;
            self.spend_on(&right)?;
            if !operators::holds(operator, &left, &right)? {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }

    fn comprehend(&mut self, item: &Expression, clauses: &[Clause], items: &mut Vec<Value>) -> Outcome<()> {
        match clauses.split_first() {
            None => items.push(self.evaluate(item)?),
            Some((Clause::If(condition), rest)) => {
                if self.evaluate(condition)?.is_true() {
                    self.deeper(|this| this.comprehend(item, rest, items))?;
                }
            }
            Some((Clause::For(target, list), rest)) => {
                let list = self.evaluate(list)?;
                for value in self.items(&list)? {
                    self.bind(target, value)?;
                    self.deeper(|this| this.comprehend(item, rest, items))?;
                }
            }
        }
        Ok(())
    }

    fn bind(&mut self, target: &Target, value: Value) -> Outcome<()> {
        match target {
            Target::Name(name) => self.assign(name, value),
            Target::Several(targets) => {
                targets.iter().zip(value.items()?).try_for_each(|(target, item)| self.bind(target, item))?
            }
        }
        Ok(())
    }

    pub fn arguments(&mut self, arguments: &[Argument]) -> Outcome<Given> {
        let mut given = Given::default();
        for argument in arguments {
            match argument {
                Argument::Plain(value) => given.values.push(self.evaluate(value)?),
                Argument::Named(name, value) => given.named.push((name.clone(), self.evaluate(value)?)),
                Argument::Spread(list) => {
                    given.values.extend(self.evaluate(list).and_then(|list| self.items(&list))?)
                }
            }
        }
        Ok(given)
    }

    pub fn function(&mut self, parameters: Rc<Vec<Parameter>>, body: Body) -> Outcome<Function> {
        let defaults =
            parameters.iter().map(|it| it.default.as_ref().map(|value| self.evaluate(value)).transpose());
        let defaults = defaults.collect::<Outcome<_>>()?;
        Ok(Function { parameters, defaults, body, outer: self.local_variables() })
    }

    pub fn call(&mut self, function: &Value, mut given: Given) -> Outcome<Value> {
        let function = match function {
            Value::Function(function) => function,
            Value::Builtin(name) => return self.builtin(name, &given),
            _ => return Err("what is called is no function".into()),
        };

        let (mut variables, mut values) = (function.outer.clone(), given.values.into_iter());
        for (Parameter { name, stars, .. }, default) in function.parameters.iter().zip(&function.defaults) {
            let value = match stars {
                0 => {
                    let named = given
                        .named
                        .iter()
                        .position(|(own, _)| own == name)
                        .map(|it| given.named.remove(it).1);
                    named
                        .or_else(|| values.next())
                        .or(default.clone())
                        .ok_or_else(|| format!("`{name}` has no value"))?
                }
                1 => Value::list(values.by_ref().collect()),
                _ => {
                    let entries = given.named.drain(..).map(|(name, value)| (Value::text(&name), value));
                    Value::Dictionary(Rc::new(RefCell::new(entries.collect())))
                }
            };
            variables.insert(name.clone(), value);
        }

        let outer = std::mem::replace(&mut self.is_in_call, true);
        let value = self.in_scope(variables, |this| match &function.body {
            Body::Lambda(body) => this.evaluate(body),
            Body::Macro(body) => this.render_value(body),
        });
        self.is_in_call = outer;
        value
    }
}
