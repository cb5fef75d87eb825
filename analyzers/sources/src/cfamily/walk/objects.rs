//! The calls that no text shows: constructors, destructors and the tables of virtual methods.

use std::rc::Rc;

use forelink_model::{Mangling, Name, Span};

use super::calls::{Invocation, destructor_name};
use super::{Operand, Walker};
use crate::cfamily::graph::{Manner, Node, Presence, Space, Target, Use};
use crate::cfamily::items::Item;
use crate::cfamily::syntax::{Body, Expression, Traits, What};
use crate::cfamily::types::{Ty, needs_runtime};
use crate::cfamily::unit::Entry;

pub(super) fn is_destruction(each: &Use) -> bool {
    let is_sure = each.presence == Presence::ALWAYS && each.manner == Manner::Call;
    let is_written = |item: &Item| item.entry.declaration.body().is_none_or(|body| !body.usage.is_empty());
    is_sure
        && matches!(&each.target, Target::Item { item, .. } if item.entry.name().starts_with('~') && is_written(item))
}

/// Whether the compiler must take it that the callee throws. Unlike glibc, CUDA's headers never say otherwise.
fn may_throw(each: &Use) -> bool {
    match &each.target {
        _ if each.manner != Manner::Call || each.space != Space::Inherited => false,
        Target::Item { item, node: None, .. } => {
            let is_built_in = item.symbol.mangling == Mangling::Plain;
            !is_built_in && !item.has(Traits::MAY_BE_NOEXCEPT) && !item.entry.name().starts_with('~')
        }
        Target::Library { function, .. } => function.host.is_some_and(|symbol| symbol.starts_with("cuda")),
        Target::Implicit { symbol, .. } => symbol.ends_with("PushCallConfiguration"),
        _ => false,
    }
}

impl<'u> Walker<'_, 'u> {
    /// Ends the scope of all but the first `kept` variables. To run a destructor when a call throws, the
    /// compiler needs the C++ runtime's personality routine.
    pub(super) fn end_lives(&mut self, kept: usize) {
        let first = self.variables[kept..].iter().find_map(|each| Some((each.name, each.cleanup?)));
        self.variables.truncate(kept);

        let Some((name, (span, start))) = first else { return };
        let is_sure =
            |each: &&Use| self.unit.step() && each.presence == Presence::ALWAYS && each.premise.is_none();
        let throws = self.uses.iter().skip(start).filter(is_sure).any(may_throw);
        if throws && !self.unit.config.modes.has("no-exceptions") {
            let after = std::mem::replace(&mut self.presence, Presence::UNLESS_OPTIMISED);
            self.cxx_runtime("__gxx_personality_v0", name, span);
            self.presence = after;
        }
    }

    /// Starts and ends the life of a variable, and gives its initial value.
    pub(super) fn initialise(&mut self, ty: &Ty, value: Option<&'u Expression>, span: Span) -> Operand {
        let operands = match value {
            Some(Expression::Braces(arguments)) => self.walk_all(arguments),
            other => other.map(|value| self.walk(value)).into_iter().collect(),
        };
        if matches!(ty, Ty::Array(..)) && value.is_some() {
            self.destroy(ty.element(), span);
        } else if !ty.is_reference() {
            self.construct(ty.element(), &operands, span);
            self.destroy(ty.element(), span);
        }

        match &operands[..] {
            [only] if ty.pointee().is_none() || ty.is_reference() => only.clone(),
            [only] => Operand::of(only.ty.clone()),
            _ => Operand::default(),
        }
    }

    pub(super) fn temporary(&mut self, ty: Ty, invocation: &Invocation) -> Operand {
        self.construct(&ty, invocation.operands, invocation.span);
        self.destroy(&ty, invocation.span);
        let constant =
            invocation.operands.first().and_then(|only| only.constant).filter(|_| ty.class_name().is_none());
        Operand { constant, ..Operand::of(ty) }
    }

    pub(super) fn construct(&mut self, ty: &Ty, operands: &[Operand], span: Span) {
        if let Some(name) = ty.standard_name().filter(|name| needs_runtime(name)) {
            let presence = if name == "vector" || name.ends_with("stream") {
                Presence::ALWAYS
            } else {
                Presence::UNLESS_OPTIMISED
            };
            return self.under(presence, |this| {
                this.cxx_runtime("_ZdlPv", Name::from(&format!("std::{name}")), span)
            });
        }

        let Some(class) = self.class_of(ty) else { return };
        let constructors = self.constructors(class);
        let invocation =
            Invocation::on(Operand { is_exact: true, ..Operand::of(ty.clone()) }, operands, span);

        match operands {
            // It may be a copy that is elided, or that the implicit constructor makes.
            [only] if only.ty.is_vague() || only.ty.class_name() == ty.class_name() => {
                let is_sure = if only.ty.is_vague() { only.constant.is_some() } else { only.is_exact };
                self.under(if is_sure { Presence::ALWAYS } else { Presence::MAYBE }, |this| {
                    this.choose(&constructors, &invocation)
                });
            }
            _ if !constructors.is_empty() => drop(self.choose(&constructors, &invocation)),
            [] => self.unit.descend(|| self.construct_parts(ty, class, &[], span)),
            _ => {}
        }
    }

    pub(super) fn sets_table_here(&self, ty: &Ty) -> bool {
        self.class_of(ty)
            .is_some_and(|class| self.constructors(class).iter().all(|constructor| constructor.is_defined()))
    }

    fn constructors(&self, class: Entry<'u>) -> Vec<Rc<Item<'u>>> {
        self.unit
            .items_of(&self.unit.find_in(class.qualified(), class.name(), |entry| entry.is_constructor()))
    }

    fn class_of(&self, ty: &Ty) -> Option<Entry<'u>> {
        self.unit.class(ty.class_name().filter(|_| !self.unit.is_c())?)
    }

    /// The bases and the member variables of a class, each with the name that initialises it.
    fn parts(&self, ty: &Ty, class: Entry<'u>) -> Vec<(Option<Entry<'u>>, Ty)> {
        let is_field = |member: &Entry| {
            matches!(member.declaration.what, What::Variable(_))
                && !member.declaration.traits.has(Traits::STATIC)
        };
        let fields = self.unit.members(class).filter(is_field);
        let fields = fields.map(|field| (Some(field), self.unit.type_of(&field, ty.arguments())));
        let bases = self.unit.bases(class.qualified(), ty.arguments()).into_iter().map(|base| (None, base));
        bases
            .chain(fields)
            .filter(|(_, part)| !part.is_reference() && part.element().class_name() != ty.class_name())
            .collect()
    }

    /// What a constructor does besides its body. `given` are the parts that its list initialises.
    fn construct_parts(&mut self, ty: &Ty, class: Entry<'u>, given: &[Name], span: Span) {
        for (field, part) in self.parts(ty, class) {
            let name = field.map(|field| field.name()).or(part.class_name());
            match field.map(|field| &field.declaration.what) {
                _ if name.is_some_and(|name| given.contains(&name)) => {}
                Some(What::Variable(Some(value))) => {
                    drop(self.under(Presence::MAYBE, |this| this.initialise(&part, Some(value), span)))
                }
                _ if part.standard_name().is_some() => {
                    self.under(Presence::MAYBE, |this| this.construct(&part, &[], span))
                }
                _ => self.construct(part.element(), &[], span),
            }
        }
        // The optimiser may see through every virtual call of an object that never escapes.
        self.under(Presence::UNLESS_OPTIMISED, |this| this.use_table(ty, span));
    }

    pub(super) fn destroy(&mut self, ty: &Ty, span: Span) {
        let Some(class) = self.class_of(ty) else { return };
        let destructors = self.methods(ty, destructor_name(class.qualified()));
        let invocation = Invocation::on(Operand { is_exact: true, ..Operand::of(ty.clone()) }, &[], span);
        if self.choose(&destructors, &invocation).is_none() {
            self.unit.descend(|| self.destroy_parts(ty, class, span));
        }
    }

    fn destroy_parts(&mut self, ty: &Ty, class: Entry<'u>, span: Span) {
        self.parts(ty, class).iter().for_each(|(_, part)| self.destroy(part.element(), span));
    }

    /// `delete` calls a virtual destructor through the table.
    pub(super) fn delete(&mut self, ty: &Ty, span: Span) -> bool {
        let destructors =
            ty.class_name().map(|class| self.methods(ty, destructor_name(class))).unwrap_or_default();
        let is_direct = !destructors.iter().any(|destructor| self.is_virtual(destructor));
        if is_direct {
            self.destroy(ty, span);
        }
        is_direct
    }

    /// The part of a constructor or destructor that its body does not show, and what a key function brings.
    pub(super) fn special_member(&mut self, node: &Node<'u>, class: Entry<'u>, body: &'u Body) {
        let (this, span) = (self.this.clone(), node.entry.declaration.path.span);
        if node.entry.name().starts_with('~') {
            self.destroy_parts(&this, class, span);
        }
        if self.key_function(class).is_some_and(|key| Rc::ptr_eq(&key, &node.item))
            && !node.item.has(Traits::DEVICE)
        {
            self.use_virtual_methods(&this, class, span);
        }

        if !node.entry.is_constructor() {
            return;
        }

        let mut given = Vec::new();
        for (path, arguments) in &body.initialisers {
            let operands = self.walk_all(arguments);
            let (name, part) = match &self.methods(&this, path.name)[..] {
                [field] => (Some(path.name), self.variable(field, &Operand::of(this.clone()), path).ty),
                _ => {
                    let base = self.unit.named_type(path, &self.site);
                    (base.class_name(), base)
                }
            };
            given.extend(name);
            if !part.is_reference() {
                self.construct(&part, &operands, path.span);
            }
        }

        if !given.contains(&class.qualified()) {
            self.construct_parts(&this, class, &given, span);
        }
    }

    fn virtual_methods(&self, class: Entry<'u>) -> Rc<[Rc<Item<'u>>]> {
        self.unit.virtual_methods.get_or(class.declaration, || self.find_virtual_methods(class))
    }

    fn find_virtual_methods(&self, class: Entry<'u>) -> Rc<[Rc<Item<'u>>]> {
        let has_bases =
            matches!(&class.declaration.what, What::Class(Some(definition)) if !definition.bases.is_empty());
        let may_be = |member: &Entry| {
            member.declaration.function().is_some()
                && (has_bases || member.declaration.traits.has(Traits::VIRTUAL))
        };
        let own = |member: Entry| {
            let declares = |item: &&Rc<Item>| {
                item.entries.iter().any(|each| std::ptr::eq(each.declaration, member.declaration))
            };
            self.unit.items_of(&[member]).iter().find(declares).cloned()
        };
        let methods = self.unit.members(class).filter(may_be).filter_map(own);
        methods.filter(|item| !item.has(Traits::PURE | Traits::DELETED) && self.is_virtual(item)).collect()
    }

    /// The object that defines a class's first virtual method that is not inline also holds its table.
    fn key_function(&self, class: Entry<'u>) -> Option<Rc<Item<'u>>> {
        self.virtual_methods(class).iter().find(|item| !item.is_on_demand()).cloned()
    }

    pub(super) fn use_table(&mut self, ty: &Ty, span: Span) {
        let Some(class) = self.class_of(ty) else { return };
        match self.key_function(class) {
            Some(key) if !key.has(Traits::DEVICE) => {
                self.use_item(&key, Manner::Table, span, (&[], &[]), false)
            }
            _ => self.use_virtual_methods(ty, class, span),
        }
    }

    /// A class's virtual methods, and those that it inherits without overriding them.
    fn final_overriders(&self, ty: &Ty) -> Vec<Rc<Item<'u>>> {
        let Some(class) = self.class_of(ty) else { return Vec::new() };
        let bases = self.unit.bases(class.qualified(), ty.arguments());
        let inherited = bases.iter().flat_map(|base| self.unit.descend(|| self.final_overriders(base)));
        let is_overridden = |item: &Rc<Item>| {
            item.entry.name().starts_with('~')
                || self.unit.members(class).any(|member| member.name() == item.entry.name())
        };
        self.virtual_methods(class)
            .iter()
            .cloned()
            .chain(inherited.filter(|item| !is_overridden(item)))
            .collect()
    }

    /// The optimiser turns a virtual call on an object that this function made into a direct one.
    pub(super) fn devirtualise(&mut self, name: Name, span: Span) {
        let named = |each: &&Use<'u>| {
            self.unit.step()
                && each.manner == Manner::Table
                && matches!(&each.target, Target::Item { item, .. } if item.entry.name() == name)
        };

        // A derived class's table is set after its base's.
        let Some(entry) = self.uses.iter().rfind(named).cloned() else { return };
        let Target::Item { item, .. } = &entry.target else { return };
        let owner = item.entry.context.scope;
        let made: Vec<_> = self
            .variables
            .iter()
            .filter(|each| each.value.is_exact)
            .filter_map(|each| each.value.ty.class_name())
            .collect();

        if made == [owner] {
            self.record(entry.target, Manner::Call, span);
        }
    }

    fn use_virtual_methods(&mut self, ty: &Ty, class: Entry<'u>, span: Span) {
        let methods = self.final_overriders(ty);
        if !methods.is_empty() && !self.unit.config.modes.has("no-rtti") {
            let description = match self.unit.bases(class.qualified(), &[]).len() {
                0 => "_ZTVN10__cxxabiv117__class_type_infoE",
                1 => "_ZTVN10__cxxabiv120__si_class_type_infoE",
                _ => "_ZTVN10__cxxabiv121__vmi_class_type_infoE",
            };
            self.cxx_runtime(description, class.name(), span);
        }
        for item in &methods {
            self.use_item(item, Manner::Table, span, (ty.arguments(), &[]), false);
        }
    }
}
