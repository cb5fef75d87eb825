//! Sorts the occurrences of a name by what it means in each scope.

use forelink_model::{Name, Span};

use super::occurrences::{Word, declared, header, occurrence, words};
use super::{Meaning, MeaningKind, Role, label_in};
use crate::fortran::names::imports::{Use, module_defined, module_needed};
use crate::fortran::text::code::{Code, Statement};
use crate::fortran::text::cursor::Cursor;
use crate::fortran::text::statement::Kind;

struct Sorter<'c> {
    code: &'c Code,
    name: &'c str,
    meanings: Vec<Meaning>,
}

/// A unit, as its statements see the name.
#[derive(Clone, Copy)]
struct Scope {
    opening: Statement,
    /// An index into [`Sorter::meanings`].
    meaning: usize,
}

pub fn meanings(code: &Code, name: &str) -> Vec<Meaning> {
    let mut sorter = Sorter { code, name, meanings: Vec::new() };
    for (index, opening) in code.level(0..code.statements.len()).filter(|(_, it)| it.after != 0) {
        let own = header(code, opening).filter(|header| header.name == name);
        let kind = match own {
            Some(header) => sorter.bound_or(header.bind, MeaningKind::External),
            None => MeaningKind::Inherited { modules: Vec::new() },
        };
        let outside = Scope { opening, meaning: sorter.add(kind, opening) };
        sorter.unit(index, opening, outside, Role::Definition);
    }
    sorter.meanings.retain(|meaning| !meaning.occurrences.is_empty());
    sorter.meanings
}

impl Sorter<'_> {
    fn add(&mut self, kind: MeaningKind, opening: Statement) -> usize {
        let (module, unit) = (module_defined(self.code, opening), self.span_of(opening));
        self.meanings.push(Meaning { kind, occurrences: Vec::new(), module, unit });
        self.meanings.len() - 1
    }

    fn span_of(&self, statement: Statement) -> Span {
        self.code.span(self.code.whole(statement))
    }

    fn note(&mut self, meaning: usize, statement: Statement, word: Word, role: Role) {
        self.meanings[meaning].occurrences.push(occurrence(self.code, statement, word, role));
    }

    fn bound_or(&self, bind: Option<&str>, otherwise: MeaningKind) -> MeaningKind {
        let Some(bind) = bind else { return otherwise };
        let has_name = bind != "bind(c)";
        let label = if has_name { label_in(bind) } else { Some(self.name) };
        MeaningKind::Bound { bind: self.code.span(bind), label: label.map(Name::from), has_name }
    }

    /// `role` is that of the unit's own name in its header.
    fn unit(&mut self, index: usize, opening: Statement, host: Scope, role: Role) {
        let code = self.code;
        let header = header(code, opening);
        let is_own_name = header.is_some_and(|it| it.name == self.name)
            || opening.kind == Kind::ModuleProcedure && code.operands(opening) == self.name;
        let is_dummy = header.is_some_and(|it| {
            it.result_name == Some(self.name) || it.dummies().any(|dummy| dummy == self.name)
        });

        let own_kind = if is_dummy { Some(MeaningKind::Local) } else { self.declared_in(index, opening) };
        let meaning = match own_kind.filter(|_| !is_own_name) {
            Some(kind) => self.add(kind, opening),
            None => host.meaning,
        };
        if let MeaningKind::Inherited { modules } = &mut self.meanings[meaning].kind {
            let statements = code.inside(index).map(|(_, statement)| statement).chain([opening]);
            let is_whole = |it: &Statement| {
                it.kind != Kind::Use || Use::read(code.operands(*it)).is_some_and(|it| !it.only)
            };
            modules.extend(statements.filter(is_whole).filter_map(|it| module_needed(code, it)));
        }

        if matches!(opening.kind, Kind::Procedure | Kind::ModuleProcedure) {
            for word in words(code, opening, self.name) {
                self.note(meaning, opening, word, if is_own_name { role } else { Role::Listed });
            }
        }
        self.body(index, Scope { opening, meaning });
    }

    fn body(&mut self, index: usize, scope: Scope) {
        let mut block = None;
        for (index, statement) in self.code.inside(index) {
            match statement.kind {
                Kind::Procedure | Kind::ModuleProcedure if statement.after != 0 => {
                    self.unit(index, statement, scope, Role::Definition);
                }
                Kind::Interface | Kind::AbstractInterface => self.interface_block(index, statement, scope),
                Kind::TypeDefinition => self.type_definition(index, scope),
                Kind::EndUnit if !matches!(scope.opening.kind, Kind::Procedure | Kind::ModuleProcedure) => {}
                _ => self.statement(statement, scope, &mut block),
            }
        }
    }

    /// `block` is the meaning of the unit's COMMON block of that name, once there is one.
    fn statement(&mut self, statement: Statement, scope: Scope, block: &mut Option<usize>) {
        let code = self.code;
        for word in words(code, statement, self.name) {
            let declaration = declared(code, statement).into_iter().find(|it| word.is(it.name));
            if word.is_block_name(statement) {
                let meaning = *block.get_or_insert_with(|| self.add(MeaningKind::External, scope.opening));
                let kind = self.meanings[meaning].kind.clone();
                self.meanings[meaning].kind = self.bound_or(declaration.and_then(|it| it.bind), kind);
                self.meanings[meaning].module = None;
                self.note(meaning, statement, word, Role::Declaration);
            } else if statement.kind == Kind::Use {
                self.imported(statement, word, scope);
            } else {
                let role = match statement.kind {
                    _ if declaration.is_some() => Role::Declaration,
                    Kind::Entry => Role::Definition,
                    Kind::EndUnit | Kind::EndInterface | Kind::Attribute | Kind::Generic => Role::Listed,
                    Kind::ModuleProcedure | Kind::Interface => Role::Listed,
                    // A function's own name stands for its result.
                    Kind::Assignment if word.before.is_empty() && self.is_within_own(scope) => Role::Listed,
                    _ => Role::Use,
                };
                self.note(scope.meaning, statement, word, role);
            }
        }
    }

    fn is_within_own(&self, scope: Scope) -> bool {
        header(self.code, scope.opening).is_some_and(|it| it.name == self.name)
    }

    /// In `use m, local => name`, the name means the module's whatever it means in the unit.
    fn imported(&mut self, statement: Statement, word: Word, scope: Scope) {
        let Some(list) = Use::read(self.code.operands(statement)).filter(|it| !word.is(it.module)) else {
            return;
        };
        let meaning = match word.before.ends_with("=>") {
            true => self.add(MeaningKind::Inherited { modules: vec![Name::from(list.module)] }, statement),
            false => scope.meaning,
        };
        self.note(meaning, statement, word, Role::Listed);
    }

    fn interface_block(&mut self, index: usize, opening: Statement, scope: Scope) {
        self.statement(opening, scope, &mut None);
        for (index, statement) in self.code.inside(index) {
            match statement.kind {
                Kind::Procedure => self.unit(index, statement, scope, Role::Interface),
                _ => self.statement(statement, scope, &mut None),
            }
        }
    }

    /// Components and bindings have names of their own, but a binding also names a procedure.
    fn type_definition(&mut self, index: usize, scope: Scope) {
        let mut has_bindings = false;
        for (_, statement) in self.code.inside(index) {
            has_bindings |= statement.kind == Kind::Contains;
            for word in words(self.code, statement, self.name) {
                let is_component = declared(self.code, statement).iter().any(|it| word.is(it.name));
                let role = match statement.kind {
                    Kind::Generic | Kind::EndType => continue,
                    Kind::ProcedureDeclaration if has_bindings && is_component => {
                        if word.after.starts_with("=>") || word.before.contains("deferred") {
                            continue;
                        }
                        Role::Binding
                    }
                    _ if is_component => continue,
                    _ => Role::Listed,
                };
                self.note(scope.meaning, statement, word, role);
            }
        }
    }

    /// What the unit's own statements make of the name. `None` where it leaves that to its host.
    fn declared_in(&self, index: usize, opening: Statement) -> Option<MeaningKind> {
        let code = self.code;
        let own =
            if module_defined(code, opening).is_some() { MeaningKind::Member } else { MeaningKind::Local };
        let (mut declarations, mut is_generic) = (Vec::new(), false);

        for (index, statement) in code.inside(index) {
            match statement.kind {
                Kind::Procedure | Kind::Entry => {
                    let is_external = statement.kind == Kind::Entry && opening.kind == Kind::Procedure;
                    if let Some(header) = header(code, statement).filter(|it| it.name == self.name) {
                        return Some(
                            self.bound_or(header.bind, if is_external { MeaningKind::External } else { own }),
                        );
                    }
                }
                Kind::Interface | Kind::AbstractInterface => {
                    is_generic |= code.operands(statement) == self.name;
                    let mut headers = code.inside(index).filter_map(|(_, it)| header(code, it));
                    match headers.find(|it| it.name == self.name) {
                        Some(_) if statement.kind == Kind::AbstractInterface => return Some(own),
                        Some(header) if header.separate => return Some(self.bound_or(header.bind, own)),
                        Some(header) => return Some(self.bound_or(header.bind, MeaningKind::External)),
                        None => {}
                    }
                }
                Kind::Use => {
                    let Some(list) = Use::read(code.operands(statement)) else { continue };
                    match list.names().find(|(local, _)| *local == self.name) {
                        Some((local, remote)) if local != remote => return Some(MeaningKind::Local),
                        Some(_) => {
                            return Some(MeaningKind::Inherited { modules: vec![Name::from(list.module)] });
                        }
                        None => {}
                    }
                }
                _ => {
                    let words = words(code, statement, self.name);
                    for word in words.into_iter().filter(|word| !word.is_block_name(statement)) {
                        declarations
                            .extend(declared(code, statement).into_iter().filter(|it| word.is(it.name)));
                    }
                }
            }
        }

        if declarations.is_empty() {
            return is_generic.then_some(own);
        }
        let is_function = declarations.iter().all(|it| it.is_only_typed) && self.is_called_in(index);
        let is_external = is_function || declarations.iter().any(|it| it.is_external);
        let bind = declarations.iter().find_map(|it| it.bind);
        Some(self.bound_or(bind, if is_external { MeaningKind::External } else { own }))
    }

    /// Whether a scalar has arguments somewhere, and is no statement function or part of a string.
    fn is_called_in(&self, index: usize) -> bool {
        let mut is_called = false;
        for &statement in self.code.statements.get(self.code.body(index)).unwrap_or_default() {
            for word in words(self.code, statement, self.name) {
                if word.before.is_empty() {
                    return false;
                }
                let list = Cursor(word.after).group();
                is_called |= list.is_some_and(|list| !list.holds(b':'));
            }
        }
        is_called
    }
}
