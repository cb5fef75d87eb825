//! The symbols that a unit defines, and the interfaces that it declares.

use std::sync::Arc;

use forelink_model::{
    Access, Binding, Certainty, Declaration, Definition, DeviceDefinition, DeviceEntity, Entity, Name,
    Record, Sites, Symbol as Linked, Type,
};

use super::convention;
use crate::fortran::names::procedures::Label;
use crate::fortran::names::scope::{Entry, usage};
use crate::fortran::names::symbols::{Attributes, Link, Meaning, Shape, Space};
use crate::fortran::text::cursor::Cursor;
use crate::fortran::text::header::Header;
use crate::fortran::text::statement::Kind;
use crate::fortran::units::{Body, Compiler, Owner};
use forelink_model::names::fortran as mangling;

const LARGE_ARRAY_BYTES: u64 = 64 << 20;

impl<'c> Compiler<'c> {
    fn definition(
        &self,
        symbol: Name,
        name: &str,
        binding: Binding,
        entity: Entity,
        sites: Option<Sites>,
    ) -> Definition {
        let grounds = self.grounds(Certainty::Certain);
        Definition {
            premise: grounds.premise.or(self.code.premise(name)),
            symbol: Linked::plain(symbol),
            written: self.code.written(name),
            span: self.code.span(name),
            binding,
            certainty: grounds.certainty,
            entity,
            sites: sites.map(Box::new),
        }
    }

    /// The scope's own names, in the order of the text.
    fn own_entries(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<&Entry<'c>> {
        let mut entries: Vec<_> =
            self.scopes.names.values().filter(|entry| !entry.imported && wanted(entry)).collect();
        entries.sort_unstable_by_key(|entry| entry.name.as_ptr());
        entries
    }

    pub fn declare_interfaces(&mut self) {
        let is_external =
            |entry: &Entry| !entry.symbol.attributes.has(Attributes::DUMMY | Attributes::POINTER);
        let interfaces = self
            .own_entries(|entry| matches!(entry.symbol.meaning, Meaning::Procedure(_)) && is_external(entry));
        let interfaces: Vec<_> =
            interfaces.into_iter().map(|entry| (entry.name, Arc::clone(&entry.symbol))).collect();

        for (name, symbol) in interfaces {
            if let Meaning::Procedure(procedure) = &symbol.meaning
                && let (Some(link), Some((signature, sites))) =
                    (self.symbol_of(procedure), procedure.foreign.clone())
            {
                let entity = if procedure.space == Space::Kernel {
                    Entity::Kernel(signature)
                } else {
                    Entity::Procedure(signature)
                };
                let span = sites.name.unwrap_or_else(|| self.code.span(name));
                self.output.object.declarations.push(Declaration {
                    symbol: Linked::plain(link),
                    written: procedure.written,
                    span,
                    premise: self.doubt.or(procedure.premise),
                    entity,
                    sites: Some(Box::new(sites)),
                });
            }
        }
    }

    /// Defines the scope's COMMON blocks and, for a module, its variables.
    pub fn define_data(&mut self, module: Option<Name>) {
        for (block, members) in std::mem::take(&mut self.scopes.commons) {
            self.define_common(block, &members);
        }

        let Some(module) = module else { return };
        let has_storage = |entry: &Entry| {
            let has = |attributes| entry.symbol.attributes.has(attributes);
            match entry.symbol.meaning {
                Meaning::Object if has(Attributes::PARAMETER) => {
                    entry.symbol.shape != Shape::Scalar || entry.symbol.ty.derived().is_some()
                }
                Meaning::Object if !has(Attributes::EXTERNAL) => {
                    !has(Attributes::COMMON | Attributes::EQUIVALENCED)
                }
                _ => has(Attributes::POINTER),
            }
        };

        let names: Vec<_> = self.own_entries(has_storage).into_iter().map(|entry| entry.name).collect();
        for name in names {
            self.define_variable(module, name);
        }
    }

    /// The symbol of data that may have a binding label, and the places of that label.
    fn data_symbol(&mut self, key: &str, name: &'c str, usual: Name) -> Option<(Name, Option<Sites>)> {
        let Some(&bind) = self.scopes.binds.get(key) else { return Some((usual, None)) };
        match self.label(bind, name) {
            Label::Given(label) => Some((label, Some(self.naming_sites(name, Some(bind))))),
            Label::Empty => Some((usual, None)),
            Label::Unknown => None,
        }
    }

    fn define_variable(&mut self, module: Name, name: &'c str) -> Option<()> {
        let (link, sites) =
            self.data_symbol(name, name, mangling::module_variable(&module, name, self.config))?;
        // gfortran hides a private variable from other libraries, but not from other objects.
        let is_hidden = self.scopes.is_private(name) && sites.is_none();
        let declaration = self.scopes.entry(name).declared.map(|(statement, _)| self.code.span(statement));
        let variable = self.scopes.declare(name);
        // Where data on the GPU, and any module's data under some compilers, lives is the compiler's own affair.
        let has_symbol = !variable.attributes.has(Attributes::DEVICE)
            && (sites.is_some() || mangling::names_variables(self.config.vendor));
        // Users of a constant array or structure have copies of their own.
        variable.link =
            Some(has_symbol.then_some(link)?).filter(|_| !variable.attributes.has(Attributes::PARAMETER));
        let binding = match &sites {
            Some(_) if !variable.attributes.has(Attributes::INITIALISED) => Binding::Common,

            _ => Binding::Strong,
        };
        let (entity, premise) = (Entity::Data(convention::stored(variable)), variable.premise);
        self.private_variables.extend(is_hidden.then_some(name));
        let sites = Some(Sites { result: declaration, module: Some(module), ..sites.unwrap_or_default() });
        let mut definition = self.definition(link, name, binding, entity, sites);
        definition.premise = definition.premise.or(premise);
        self.output.object.definitions.push(definition);
        Some(())
    }

    fn define_common(&mut self, block: &'c str, members: &[&'c str]) -> Option<()> {
        let name = block.trim_matches('/');
        let usual = match name {
            "" => mangling::blank_common(self.config.vendor),
            _ => mangling::external(&self.code.written(name), self.config),
        };

        let (symbol, sites) = self.data_symbol(block, name, usual)?;
        let entries: Vec<_> = members.iter().filter_map(|member| self.scopes.names.get(member)).collect();
        let is_initialised = entries.iter().any(|entry| entry.symbol.attributes.has(Attributes::INITIALISED));
        if self.output.commons.contains_key(&symbol) && !is_initialised {
            return Some(());
        }

        let members = Some(entries.iter().map(|entry| self.member(entry)).collect());
        let record = Record::new(self.code.written(name), Some(self.code.span(name)), members);
        let binding = if is_initialised { Binding::Strong } else { Binding::Common };
        let sites = sites.unwrap_or_else(|| self.naming_sites(name, None));
        let mut definition =
            self.definition(symbol, name, binding, Entity::Data(Type::Record(Arc::new(record))), Some(sites));

        definition.premise = definition.premise.or(entries.iter().find_map(|entry| entry.symbol.premise));
        let definitions = &mut self.output.object.definitions;
        let index = *self.output.commons.entry(symbol).or_insert(definitions.len());

        match definitions.get_mut(index) {
            Some(earlier) => *earlier = definition,
            None => definitions.push(definition),
        }
        Some(())
    }

    /// Defines the procedures of a body that has been walked, which tells what they do with their dummies.
    pub fn define(&mut self, body: &Body<'c>) {
        self.scopes.current = body.scope;
        let first = self.output.object.definitions.len();
        let operands = self.code.operands(body.statement);
        let name = Cursor(operands).name().unwrap_or(operands);
        let own = match body.statement.kind {
            Kind::Program => Some((mangling::program(self.config.vendor), Entity::Procedure(None))),
            Kind::BlockData if !name.is_empty() => {
                Some((mangling::external(name, self.config), Entity::Data(Type::Unknown)))
            }
            _ => None,
        };

        let own = own.map(|(symbol, entity)| self.definition(symbol, name, Binding::Strong, entity, None));
        self.output.object.definitions.extend(own);
        for (header, link) in &body.procedures {
            self.define_procedure(body, header, *link);
        }
        if let Some(holder) = self.output.holders.get_mut(body.holder) {
            // An entry shares its procedure's code, so no one symbol holds that.
            holder.definition = (self.output.object.definitions.len() == first + 1).then_some(first as u32);
        }

        if body.statement.kind == Kind::Program {
            self.define_large_arrays();
        }
        for contained in
            body.contained.iter().filter(|contained| matches!(contained.owner, Owner::Module { .. }))
        {
            self.define(contained);
        }
    }

    /// A main program's arrays are static, and count towards the limit of the code model.
    fn define_large_arrays(&mut self) {
        let is_elsewhere =
            Attributes::COMMON | Attributes::EQUIVALENCED | Attributes::PARAMETER | Attributes::DEVICE;
        let is_large = |entry: &Entry| {
            let is_own_array = matches!(entry.symbol.shape, Shape::Contiguous { .. })
                && !entry.symbol.attributes.has(is_elsewhere);
            is_own_array
                && entry.usage.get() & (usage::PASSED | usage::TOUCHED) != 0
                && convention::stored(&entry.symbol)
                    .layout()
                    .is_some_and(|(size, _)| size >= LARGE_ARRAY_BYTES)
        };

        let mut definitions = Vec::new();
        for entry in self.own_entries(is_large) {
            let entity = Entity::Data(convention::stored(&entry.symbol));
            let symbol = Name::from(&format!("{}.0", entry.name));
            let definition = self.definition(symbol, entry.name, Binding::Local, entity, None);
            definitions
                .push(Definition { premise: definition.premise.or(entry.symbol.premise), ..definition });
        }
        self.output.object.definitions.extend(definitions);
    }

    fn define_procedure(&mut self, body: &Body<'c>, header: &Header<'c>, link: Link) -> Option<()> {
        let procedure = self.procedure(header, link);
        let symbol = self.symbol_of(&procedure)?;
        let access = |name: &str| {
            let entry = self.scopes.names.get(name)?;
            let has_intent = entry.symbol.attributes.has(Attributes::INTENT_IN | Attributes::INTENT_OUT);
            match entry.usage.get() {
                0 => Some(Access::Unused),
                used if used & usage::ASSIGNED != 0 => Some(Access::Writes),
                used => (used & (usage::PASSED | usage::TOUCHED) == usage::PASSED && !has_intent)
                    .then_some(Access::PassedOn),
            }
        };

        let is_described = body.statement.kind == Kind::Procedure && !self.aliases.contains_key(header.name);
        let signature = is_described.then(|| self.signature(&procedure, access)).flatten();
        let is_first = body.procedures.first().is_some_and(|(first, _)| first.name == header.name);
        let binding = if is_first && body.owner == (Owner::Module { private: true }) {
            Binding::Local
        } else {
            Binding::Strong
        };

        let span = self.code.span(header.name);
        if body.space != Space::Host {
            let kind =
                if body.space == Space::Kernel { DeviceEntity::Kernel } else { DeviceEntity::Function };
            let definitions = &mut self.output.object.device.definitions;
            self.output.holders.get_mut(body.holder)?.device_definition = Some(definitions.len());
            definitions.push(DeviceDefinition {
                premise: self.doubt.or(procedure.premise),
                symbol: Linked::plain(symbol),
                span,
                kind,
                binding,
                needs: Vec::new(),
            });
            self.output.offloads(span);
        }

        let entity = match body.space {
            Space::Device => return None,
            Space::Kernel => Entity::Kernel(signature),
            Space::Host | Space::Both => Entity::Procedure(signature),
        };

        let sites = Sites { module: self.module, ..self.sites(header) };
        let mut definition = self.definition(symbol, header.name, binding, entity, Some(sites));
        definition.premise = definition.premise.or(procedure.premise);
        self.output.object.definitions.push(definition);
        if procedure.link == Link::External {
            self.output.externals.insert(symbol, (Arc::new(procedure), span));
        }
        Some(())
    }
}
