//! What a subshell copies: variables, functions, parameters and the working folder.

use std::rc::Rc;
use std::sync::Arc;

use forelink_model::{Doubt, Environment, FilePath, Name, Span, Word};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::grammar::syntax::Stage;
use crate::traced::Traced;

/// A value in the parts that each assignment supplied, so that `+=` keeps the earlier ones' places.
#[derive(Clone, Default)]
pub struct Value(pub SmallVec<[(Traced, Option<Span>); 1]>);

impl Value {
    pub fn new(text: Traced, assigned_at: Option<Span>) -> Self {
        Self(SmallVec::from_buf([(text, assigned_at)]))
    }

    pub fn through(&self, variable: Name, used_at: Option<Span>) -> Traced {
        let parts =
            self.0.iter().map(|(text, assigned_at)| text.clone().through(variable, used_at, *assigned_at));
        Traced::join(parts, "")
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Index(i64),
    Text(String),
}

/// A scalar is an array whose only item has index 0. With no items the variable is unset.
#[derive(Clone, Default)]
pub struct Variable {
    pub items: IndexMap<Key, Value, FxBuildHasher>,
    pub is_exported: bool,
    pub is_associative: bool,
    /// It has no value, unless a branch that was assumed not to run gave it one.
    pub doubt: Option<Doubt>,
    /// Marks for the words that such branches would have given it.
    pub passed_over: Traced,
}

impl Variable {
    pub fn scalar(&self) -> Option<&Value> {
        self.items.get(&Key::Index(0))
    }

    pub fn next_index(&self) -> i64 {
        match self.items.last() {
            Some((Key::Index(last), _)) => last.saturating_add(1),
            _ => 0,
        }
    }
}

#[derive(Clone)]
pub struct Scope {
    pub folder: FilePath,
    /// `$0`.
    pub program: Traced,
    pub parameters: Vec<Traced>,
    /// The parameters are those of the script at the top of the build, which its user supplies.
    pub parameters_are_open: bool,
    pub functions: FxHashMap<Name, Rc<Stage>>,
    pub folder_stack: Vec<FilePath>,
    pub exits_on_error: bool,
    pub drops_unmatched_globs: bool,
    pub exports_all: bool,
    /// Set once `eval` or `source` has run text that is not known.
    pub unread_text: Option<Doubt>,
    /// Only those that this shell has touched. The others are read from `environment`.
    variables: FxHashMap<Name, Rc<Variable>>,
    environment: Arc<Environment>,
    /// The variables whose change has not reached `environment` yet.
    stale: Vec<Name>,
}

impl Scope {
    /// A hash of all by which a loop can count its rounds.
    pub fn digest(&self) -> u64 {
        let mut texts: Vec<_> = self.parameters.iter().map(Traced::as_str).collect();
        for value in self.variables.values().flat_map(|variable| variable.items.values()) {
            texts.extend(value.0.iter().map(|(text, _)| text.as_str()));
        }
        forelink_model::shape_of(&(self.folder, texts))
    }

    pub fn new(folder: FilePath, environment: Arc<Environment>) -> Self {
        Self {
            folder,
            program: Traced::outside("sh"),
            parameters: Vec::new(),
            parameters_are_open: false,
            functions: FxHashMap::default(),
            folder_stack: Vec::new(),
            exits_on_error: false,
            drops_unmatched_globs: false,
            exports_all: false,
            unread_text: None,
            variables: FxHashMap::default(),
            environment,
            stale: Vec::new(),
        }
    }

    pub fn get(&self, name: Name) -> Option<Rc<Variable>> {
        self.variables.get(&name).cloned().or_else(|| {
            let inherited = Value::new(self.environment.variables.get(&name)?.into(), None);
            let items = [(Key::Index(0), inherited)].into_iter().collect();
            Some(Rc::new(Variable { items, is_exported: true, ..Variable::default() }))
        })
    }

    pub fn text(&self, name: &str) -> Option<Traced> {
        let name = Name::from(name);
        self.get(name)?.scalar().map(|value| value.through(name, None))
    }

    pub fn change(&mut self, name: Name) -> &mut Variable {
        let inherited = if self.variables.contains_key(&name) { None } else { self.get(name) };
        if !self.stale.contains(&name) {
            self.stale.push(name);
        }
        let variable =
            Rc::make_mut(self.variables.entry(name).or_insert_with(|| inherited.unwrap_or_default()));
        variable.is_exported |= self.exports_all;
        variable
    }

    pub fn set(&mut self, name: impl Into<Name>, text: Traced, assigned_at: Option<Span>) {
        self.change(name.into()).items.insert(Key::Index(0), Value::new(text, assigned_at));
    }

    /// Puts back what [`Scope::get`] gave. `None` unsets.
    pub fn restore(&mut self, name: Name, variable: Option<Rc<Variable>>) {
        *self.change(name) = variable.map(Rc::unwrap_or_clone).unwrap_or_default();
    }

    /// Those that this shell has changed.
    pub fn touched(&self) -> impl Iterator<Item = (Name, &Variable)> {
        self.variables.iter().map(|(name, variable)| (*name, &**variable))
    }

    /// Those that this shell has set to nothing.
    pub fn empty_variables(&self) -> Vec<Name> {
        let is_empty = |name: &Name| self.text(name).is_some_and(|text| text.is_empty());
        self.variables.keys().copied().filter(is_empty).collect()
    }

    pub fn modules(&mut self) -> &mut Vec<Word> {
        &mut Arc::make_mut(&mut self.environment).modules
    }

    /// The environment of the commands that this shell starts.
    pub fn environment(&mut self) -> Arc<Environment> {
        for name in std::mem::take(&mut self.stale) {
            let exported = self.variables.get(&name).filter(|variable| variable.is_exported);
            if let Some(variable) = exported
                && let Some(value) = variable.scalar()
            {
                let word = Traced::join([&value.through(name, None), &variable.passed_over], "").to_word();
                Arc::make_mut(&mut self.environment).variables.insert(name, word);
            } else if self.environment.variables.contains_key(&name) {
                Arc::make_mut(&mut self.environment).variables.remove(&name);
            }
        }
        self.environment.clone()
    }

    /// The environment with the variables that are not exported too.
    pub fn all_variables(&self) -> Arc<Environment> {
        let mut copy = self.clone();
        for &name in self.variables.keys() {
            copy.change(name).is_exported = true;
        }
        copy.environment()
    }
}
