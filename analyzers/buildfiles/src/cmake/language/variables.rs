//! Scopes and the cache.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};

use forelink_model::{Doubt, Name, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::traced::Traced;

#[derive(Clone, Debug, Default)]
pub struct Binding {
    pub value: Traced,
    pub assigned_at: Option<Span>,
    /// It is known that splitting it and joining it again would change nothing.
    pub is_plain_list: bool,
    doubt: OnceLock<Option<Doubt>>,
}

impl Binding {
    pub fn new(value: Traced, assigned_at: Option<Span>) -> Self {
        Self { value, assigned_at, is_plain_list: false, doubt: OnceLock::new() }
    }

    /// Remembered, since a loop may ask about a long list at every turn.
    pub fn doubt(&self) -> Option<Doubt> {
        self.doubt.get_or_init(|| self.value.doubt()).clone()
    }
}

pub type Bindings = FxHashMap<Name, Arc<Binding>>;

/// A scope holds only what it changed. `None` hides the variable of an outer scope.
pub type Scope = FxHashMap<Name, Option<Arc<Binding>>>;

#[derive(Default)]
pub struct Variables {
    current: Scope,
    outer: Vec<Scope>,
    pub cache: Bindings,
    /// The entries of the cache that were looked up.
    pub read: RefCell<FxHashSet<Name>>,
}

impl Variables {
    pub fn enter(&mut self) {
        self.outer.push(std::mem::take(&mut self.current));
    }

    pub fn leave(&mut self) {
        self.current = self.outer.pop().unwrap_or_default();
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Binding>> {
        let name = Name::from_existing(name)?;
        self.normal(name).or_else(|| {
            let entry = self.cache.get(&name)?;
            self.read.borrow_mut().insert(name);
            Some(entry)
        })
    }

    pub fn normal(&self, name: Name) -> Option<&Arc<Binding>> {
        std::iter::once(&self.current)
            .chain(self.outer.iter().rev())
            .find_map(|scope| scope.get(&name))?
            .as_ref()
    }

    /// What `PARENT_SCOPE` would replace.
    pub fn in_parent(&self, name: Name) -> Option<&Arc<Binding>> {
        self.outer.iter().rev().find_map(|scope| scope.get(&name))?.as_ref()
    }

    pub fn bind(&mut self, name: Name, binding: Option<Arc<Binding>>) {
        self.current.insert(name, binding);
    }

    /// The current scope goes on seeing the old value.
    pub fn bind_in_parent(&mut self, name: Name, binding: Option<Arc<Binding>>) {
        let old = self.normal(name).cloned();
        self.current.entry(name).or_insert(old);
        if let Some(parent) = self.outer.last_mut() {
            parent.insert(name, binding);
        }
    }

    /// The variable as this scope's own, to change in place: appending must not copy a long list.
    pub fn own(&mut self, name: Name) -> &mut Binding {
        let seen = self.get(&name).cloned().unwrap_or_default();
        let binding = Arc::make_mut(self.current.entry(name).or_default().insert(seen));
        binding.doubt.take();
        binding.is_plain_list = false;
        binding
    }

    /// Takes out the current scope's helper variables, whose names start with `_`, and puts others in their place.
    /// Those about the CUDA toolkit stay, as FindCUDA's macros need them later.
    pub fn swap_helpers(&mut self, others: Scope) -> Scope {
        let taken =
            self.current.extract_if(|name, _| name.starts_with('_') && !name.starts_with("_cuda_")).collect();
        self.current.extend(others);
        taken
    }

    /// All normal variables in sight.
    pub fn snapshot(&self) -> Bindings {
        let mut all = Bindings::default();
        for (name, binding) in self.outer.iter().chain([&self.current]).flatten() {
            match binding {
                Some(binding) => all.insert(*name, binding.clone()),
                None => all.remove(name),
            };
        }
        all
    }
}
