//! `use` statements, submodules' parents, and what a module gives to its users.

use std::sync::Arc;

use forelink_model::{BlindSpot, Gap, GapKind, Hidden, Name};
use rustc_hash::FxHashMap;

use super::libraries::{Library, intrinsic_module};
use super::scope::Import;
use super::symbols::{Meaning, Module, Symbol, digest_of};
use crate::fortran::text::code::{Code, Statement};
use crate::fortran::text::cursor::Cursor;
use crate::fortran::text::statement::Kind;
use crate::fortran::units::Compiler;

pub struct Use<'c> {
    pub module: &'c str,
    pub only: bool,
    list: Cursor<'c>,
}

impl<'c> Use<'c> {
    pub fn read(operands: &'c str) -> Option<Self> {
        let mut cursor = Cursor(operands);
        cursor.before_double_colon();
        let module = cursor.name()?;
        let only = cursor.eat(",only:");
        (only || cursor.eat(",") || cursor.is_empty()).then_some(Self { module, only, list: cursor })
    }

    /// Each local name with the module's own for it.
    pub fn names(&self) -> impl Iterator<Item = (&'c str, &'c str)> + use<'c> {
        self.list.items().map(|item| item.0.split_once("=>").unwrap_or((item.0, item.0)))
    }
}

/// The module file that a statement writes.
pub fn module_defined(code: &Code, statement: Statement) -> Option<Name> {
    let mut cursor = Cursor(code.operands(statement));
    match statement.kind {
        Kind::Module => cursor.name().map(Name::from),
        Kind::Submodule => Some(Name::from(&format!("{}@{}", cursor.group()?.name()?, cursor.name()?))),
        _ => None,
    }
}

/// The module file that a statement reads.
pub fn module_needed(code: &Code, statement: Statement) -> Option<Name> {
    match statement.kind {
        Kind::Use => {
            let module = Use::read(code.operands(statement))?.module;
            intrinsic_module(module).is_none().then(|| Name::from(module))
        }
        Kind::Submodule => Some(Name::from(&Cursor(code.operands(statement)).group()?.0.replace(':', "@"))),
        _ => None,
    }
}

/// The part of a statement that names the module which it reads or writes.
pub fn module_place(code: &Code, statement: Statement) -> &str {
    let operands = code.operands(statement);
    match statement.kind {
        Kind::Use => Use::read(operands).map_or(operands, |statement| statement.module),
        _ => operands,
    }
}

impl<'c> Compiler<'c> {
    pub fn use_module(&mut self, operands: &'c str) -> Option<()> {
        let statement = Use::read(operands)?;
        if let Some(module) = self.module_named(statement.module) {
            self.import(module, &statement);
            return Some(());
        }

        let library = Library::of_module(statement.module);
        match library {
            Some(library) => self.output.uses_library(library.name, self.code.span(statement.module)),
            None => self.report_missing(statement.module, statement.module),
        }

        for (local, remote) in statement.names() {
            let meaning =
                library.map_or(Meaning::Unknown, |library| Meaning::Library(library, Name::from(remote)));
            self.scopes.import(local, Symbol::meaning(meaning));
        }

        match library {
            _ if statement.only => {}
            Some(library) => self.scopes.surroundings.add_library(library),
            None => self.scopes.surroundings.unknown_module = true,
        }
        Some(())
    }

    pub fn use_parent(&mut self, statement: Statement) {
        let name = module_needed(self.code, statement).unwrap_or_default();
        match self.module_named(&name) {
            Some(module) => {
                self.scopes.surroundings.add(&module.surroundings);
                self.scopes.imports.push(Import { module, renamed_away: Vec::new(), is_parent: true });
            }
            None => {
                self.report_missing(&name, self.code.whole(statement));
                self.scopes.surroundings.unknown_module = true;
            }
        }
    }

    fn module_named(&self, name: &str) -> Option<Arc<Module>> {
        let mut modules = self.written.iter().rev().chain(self.modules);
        modules.find(|module| module.name == name).or_else(|| intrinsic_module(name)).cloned()
    }

    fn import(&mut self, module: Arc<Module>, statement: &Use<'c>) {
        for (local, remote) in statement.names() {
            let symbol = module.public.get(remote).cloned().unwrap_or_else(|| {
                let library = module.surroundings.libraries.iter().find(|library| library.claims(remote));
                Symbol::meaning(
                    library
                        .map_or(Meaning::Unknown, |library| Meaning::Library(*library, Name::from(remote))),
                )
            });
            self.scopes.import(local, symbol);
        }

        if statement.only {
            return;
        }
        if module.public_by_default {
            self.scopes.surroundings.add(&module.surroundings);
        }
        let renamed_away = statement.names().map(|(_, remote)| remote).collect();
        self.scopes.imports.push(Import { module, renamed_away, is_parent: false });
    }

    fn report_missing(&mut self, module: &str, place: &str) {
        let (name, span) = (Name::from(module), self.code.span(place));
        if self.output.object.missing_modules.iter().all(|&(known, _)| known != name) {
            self.output.object.missing_modules.push((name, span));
            let message = format!(
                "no source in this build writes the module `{module}`, so the names that it may supply were not checked"
            );
            let gap = Gap::new(GapKind::AbsentModule, name, span, message).shared();
            self.output.object.blind_spots.push(BlindSpot { gap, hides: Hidden::Nothing });
        }
    }

    /// Writes the module file of the current scope.
    pub fn export(&mut self, name: Name) {
        let scope = &*self.scopes;
        let mut all: FxHashMap<&'static str, Arc<Symbol>> = FxHashMap::default();
        let mut digest = digest_of(&(name, &scope.surroundings, scope.private_by_default));

        // Sums, because the order of a hash map means nothing.
        let mut include = |part: u64| digest = digest.wrapping_add(part);
        for (&name, entry) in &scope.names {
            include(digest_of(&(name, &entry.symbol)));
            all.insert(Name::from(name).as_str(), Arc::clone(&entry.symbol));
        }

        for import in &scope.imports {
            include(digest_of(&(import.module.digest, &import.renamed_away)));
            let private = import.module.private.iter().filter(|_| import.is_parent);
            for (&name, symbol) in import.module.public.iter().chain(private) {
                if !import.renamed_away.contains(&name) {
                    let merge = |near: &mut Arc<Symbol>| *near = Symbol::merged(Arc::clone(near), symbol);
                    all.entry(name).and_modify(merge).or_insert_with(|| Arc::clone(symbol));
                }
            }
        }

        for (&name, &private) in &scope.privacy {
            include(digest_of(&(name, private)));
            all.entry(Name::from(name).as_str()).or_insert_with(|| self.undeclared(name).unwrap_or_default());
        }

        let (private, public) = all.into_iter().partition(|(name, _)| scope.is_private(name));
        let own = self.output.object.blind_spots.iter().map(|spot| &spot.gap);
        let causes =
            own.filter(|gap| gap.kind == GapKind::AbsentHeader).chain(&self.causes).cloned().collect();
        self.written.push(Arc::new(Module {
            name,
            causes,
            public,
            private,
            surroundings: scope.surroundings.clone(),
            public_by_default: !scope.private_by_default,
            digest,
        }));
    }

    /// What a library or something unread may make of a name that no scope declares.
    pub fn undeclared(&self, name: &str) -> Option<Arc<Symbol>> {
        let surroundings = &self.scopes.surroundings;
        match surroundings.libraries.iter().find(|library| library.claims(name)) {
            Some(library) => Some(Symbol::meaning(Meaning::Library(*library, Name::from(name)))),
            None => surroundings.is_open().then(|| Symbol::meaning(Meaning::Unknown)),
        }
    }
}
