//! The names of each scoping unit, and looking them up.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::symbols::{Attributes, Meaning, Module, Surroundings, Symbol, Ty};
use crate::fortran::text::header::Header;

/// What the statements so far have done with a name.
pub mod usage {
    pub const NAMED: u8 = 1;
    pub const ASSIGNED: u8 = 2;
    /// It may hold a value that the optimiser cannot know.
    pub const VARIES: u8 = 4;
    pub const CALLED: u8 = 8;
    /// It stands in the arguments of a procedure that is no intrinsic.
    pub const PASSED: u8 = 16;
    /// It stands anywhere else in an expression.
    pub const TOUCHED: u8 = 32;
}

pub struct Entry<'c> {
    pub symbol: Arc<Symbol>,
    /// Its first mention in this scope.
    pub name: &'c str,
    /// The statement that gives its type, and the type within that.
    pub declared: Option<(&'c str, &'c str)>,
    pub imported: bool,
    pub usage: Cell<u8>,
}

/// A `use` without `only`.
pub struct Import<'c> {
    pub module: Arc<Module>,
    pub renamed_away: Vec<&'c str>,
    /// A submodule sees its parent's private names too.
    pub is_parent: bool,
}

#[derive(Default)]
pub struct Scope<'c> {
    pub parent: Option<usize>,
    pub names: FxHashMap<&'c str, Entry<'c>>,
    pub imports: Vec<Import<'c>>,
    pub surroundings: Surroundings,
    /// By initial letter.
    pub implicit: Rc<[Ty; 26]>,
    /// Whether each name that a statement mentions is private.
    pub privacy: FxHashMap<&'c str, bool>,
    pub private_by_default: bool,
    /// Each generic's name with the name of one specific.
    pub specifics: Vec<(&'c str, &'c str)>,
    pub commons: Vec<(&'c str, Vec<&'c str>)>,
    /// The `bind(c,...)` of each variable, and of each COMMON block as `/name/`.
    pub binds: FxHashMap<&'c str, &'c str>,
    pub entries: Vec<Header<'c>>,
    /// The first statement that a new declaration may stand before.
    pub first_declaration: Option<&'c str>,
}

pub struct Found {
    pub symbol: Arc<Symbol>,
    /// Before this look-up. `None` for a name from a module.
    pub usage: Option<u8>,
}

#[derive(Default)]
pub struct Scopes<'c> {
    all: Vec<Scope<'c>>,
    pub current: usize,
}

impl Import<'_> {
    fn get(&self, name: &str) -> Option<&Arc<Symbol>> {
        let found =
            self.module.public.get(name).or_else(|| self.is_parent.then(|| self.module.private.get(name))?);
        found.filter(|_| !self.renamed_away.contains(&name))
    }
}

impl<'c> Scope<'c> {
    pub fn implicit_type(&self, name: &str) -> Ty {
        let letter = name.bytes().next().and_then(|initial| initial.checked_sub(b'a'));
        let known = if self.surroundings.absent_include.is_some() { None } else { letter };
        known.and_then(|letter| self.implicit.get(usize::from(letter))).cloned().unwrap_or_default()
    }

    /// The local entry of a name, which is made where there is none.
    pub fn entry(&mut self, name: &'c str) -> &mut Entry<'c> {
        let ty = self.implicit_type(name);
        self.names.entry(name).or_insert_with(|| Entry {
            symbol: Arc::new(Symbol { ty, ..Symbol::default() }),
            name,
            declared: None,
            imported: false,
            usage: Cell::new(0),
        })
    }

    pub fn declare(&mut self, name: &'c str) -> &mut Symbol {
        Arc::make_mut(&mut self.entry(name).symbol)
    }

    pub fn import(&mut self, name: &'c str, symbol: Arc<Symbol>) {
        let symbol = match self.names.get(name) {
            Some(earlier) => Symbol::merged(Arc::clone(&earlier.symbol), &symbol),
            None => symbol,
        };
        self.names.insert(name, Entry { symbol, name, declared: None, imported: true, usage: Cell::new(0) });
    }

    pub fn is_private(&self, name: &str) -> bool {
        self.privacy.get(name).copied().unwrap_or(self.private_by_default)
    }

    /// Dummies and COMMON members are named before the `implicit` statements that type them.
    pub fn apply_implicit_types(&mut self) {
        let untyped = |entry: &&Entry| !entry.imported && !entry.symbol.attributes.has(Attributes::TYPED);
        let names: Vec<_> = self.names.values().filter(untyped).map(|entry| entry.name).collect();
        for name in names {
            self.declare(name).ty = self.implicit_type(name);
        }
    }
}

impl<'c> Scopes<'c> {
    /// Forgets all scopes, and starts the one that holds a program unit's own name.
    pub fn restart(&mut self, implicit: Rc<[Ty; 26]>) {
        self.all.clear();
        self.all.push(Scope { implicit, ..Scope::default() });
        self.current = 0;
    }

    pub fn enter(&mut self) {
        let (surroundings, implicit) = (self.surroundings.clone(), Rc::clone(&self.implicit));
        self.all.push(Scope { parent: Some(self.current), surroundings, implicit, ..Scope::default() });
        self.current = self.all.len() - 1;
    }

    pub fn leave(&mut self) {
        self.current = self.parent.unwrap_or(0);
    }

    fn chain(&self) -> impl Iterator<Item = &Scope<'c>> {
        std::iter::successors(Some(&**self), |scope| self.all.get(scope.parent?))
    }

    pub fn depth(&self) -> usize {
        self.chain().count()
    }

    pub fn get(&self, name: &str) -> Option<Arc<Symbol>> {
        self.find(name, usage::NAMED).map(|found| found.symbol)
    }

    /// Looks a name up, and notes this use of it.
    pub fn find(&self, name: &str, used: u8) -> Option<Found> {
        let mut generic: Option<Arc<Symbol>> = None;
        for scope in self.chain() {
            let own = scope.names.get(name);
            let usage = own
                .filter(|entry| !entry.imported)
                .map(|entry| entry.usage.replace(entry.usage.get() | used));
            let imported = scope.imports.iter().filter_map(|import| import.get(name));
            for symbol in own.map(|entry| &entry.symbol).into_iter().chain(imported) {
                generic = Some(match generic {
                    Some(near) => Symbol::merged(near, symbol),
                    None if matches!(symbol.meaning, Meaning::Generic(_) | Meaning::Type) => {
                        Arc::clone(symbol)
                    }
                    None => return Some(Found { symbol: Arc::clone(symbol), usage }),
                });
            }
        }
        generic.map(|symbol| Found { symbol, usage: None })
    }
}

/// There is always a current scope, from the first [`Scopes::restart`] on.
impl<'c> std::ops::Deref for Scopes<'c> {
    type Target = Scope<'c>;

    fn deref(&self) -> &Scope<'c> {
        &self.all[self.current]
    }
}

impl std::ops::DerefMut for Scopes<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.all[self.current]
    }
}
