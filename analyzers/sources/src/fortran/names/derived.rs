//! Derived types: their components, layout and type-bound procedures.

use std::sync::Arc;

use forelink_model::{Member, Name, Record, Type};
use rustc_hash::FxHashMap;

use super::scope::Entry;
use super::symbols::{Attributes, Derived, Link, Meaning, Symbol, digest_of};
use crate::fortran::object::convention;
use crate::fortran::text::code::Statement;
use crate::fortran::text::cursor::Cursor;
use crate::fortran::text::statement::Kind;
use crate::fortran::units::Compiler;

/// A layout of more members than this, counting those of its members, is left unknown.
const MAX_LAYOUT_MEMBERS: usize = 4096;

type Components = FxHashMap<&'static str, Arc<Symbol>>;

impl<'c> Compiler<'c> {
    pub fn derived_type(&mut self, index: usize, statement: Statement) -> Option<()> {
        let mut cursor = Cursor(self.code.operands(statement));
        let attributes = cursor.before_double_colon().unwrap_or(Cursor(""));
        let name = cursor.name()?;
        let extended = attributes.items().find_map(|mut item| item.eat("extends").then(|| item.group())?);
        let parent = extended.and_then(|parent| self.scopes.get(parent.0)?.derived.clone());
        let parent = parent.filter(|parent| parent.weight <= MAX_LAYOUT_MEMBERS);

        self.scopes.enter();
        let (mut components, has_layout) = self.components(index);
        let mut entries: Vec<_> = self.scopes.names.values().collect();
        entries.sort_unstable_by_key(|entry| entry.name.as_ptr());
        components
            .extend(entries.iter().map(|entry| (Name::from(entry.name).as_str(), Arc::clone(&entry.symbol))));
        let inner = entries.iter().filter_map(|entry| entry.symbol.ty.derived()).chain(&parent);
        let weight = inner.fold(1 + entries.len(), |sum, derived| sum.saturating_add(derived.weight));
        let known = has_layout && extended.is_none() && cursor.peek() != b'(' && weight <= MAX_LAYOUT_MEMBERS;
        let members = known.then(|| entries.iter().map(|entry| self.member(entry)).collect());
        let span = Some(self.code.span(name));
        let layout = Type::Record(Arc::new(Record::new(self.code.written(name), span, members)));
        self.scopes.leave();

        let digests = components.iter().map(|component| digest_of(&component));
        let digest = digests.fold(digest_of(&(&layout, &parent)), u64::wrapping_add);
        let derived = Derived { name: Name::from(name), parent, components, layout, weight, digest };
        let qualities = self.qualities(attributes);
        self.entity(name, None, &qualities, &mut Cursor(""));
        self.scopes.binds.remove(name);
        let symbol = self.scopes.declare(name);
        symbol.derived = Some(Arc::new(derived));
        if !matches!(symbol.meaning, Meaning::Generic(_)) {
            symbol.meaning = Meaning::Type;
        }
        Some(())
    }

    /// Declares the components in the current scope. Returns the bindings, and whether the layout is plain.
    fn components(&mut self, index: usize) -> (Components, bool) {
        let (mut bindings, mut has_layout, mut past_contains) = (Components::default(), true, false);
        for (_, statement) in self.code.inside(index) {
            let (text, operands) = (self.code.whole(statement), self.code.operands(statement));
            match statement.kind {
                Kind::Contains => past_contains = true,
                Kind::ProcedureDeclaration | Kind::Final if past_contains => {
                    self.bindings(operands, &mut bindings)
                }
                Kind::ProcedureDeclaration => has_layout &= self.procedure_declaration(operands).is_some(),
                Kind::Declaration => has_layout &= self.declaration(text).is_some(),
                Kind::Attribute | Kind::Generic | Kind::EndType | Kind::Directive => {}
                _ => has_layout &= text == "sequence",
            }
        }
        (bindings, has_layout)
    }

    fn bindings(&mut self, operands: &'c str, bindings: &mut Components) {
        let mut cursor = Cursor(operands);
        if cursor.group().is_some() {
            return;
        }

        cursor.before_double_colon();
        for item in cursor.items() {
            let (binding, target) = item.0.split_once("=>").unwrap_or((item.0, item.0));
            self.exposed.push(target);
            let link = self.later_procedures.get(target).copied().or_else(|| {
                match &self.scopes.get(target)?.meaning {
                    Meaning::Procedure(procedure) => match procedure.link {
                        Link::Symbol(symbol) => Some(symbol),
                        Link::None | Link::External => None,
                    },
                    _ => None,
                }
            });
            let symbol = Symbol {
                meaning: Meaning::Unknown,
                link,
                attributes: Attributes::EXTERNAL,
                ..Symbol::default()
            };
            bindings.insert(Name::from(binding).as_str(), Arc::new(symbol));
        }
    }

    /// A component, or a member of a COMMON block.
    pub fn member(&self, entry: &Entry) -> Member {
        Member {
            name: self.code.written(entry.name),
            ty: convention::stored(&entry.symbol),
            declaration: entry.declared.map(|(statement, _)| self.code.span(statement)),
            type_span: entry.declared.map(|(_, spelling)| self.code.span(spelling)),
        }
    }
}
