//! Calls, and the uses of the project's own functions and variables.

use std::rc::Rc;

use forelink_model::{Binding, Name, Span, Symbol};

use super::{Operand, Walker};
use crate::cfamily::constants::{Constant, IS_VALUE, Stage};
use crate::cfamily::graph::{Manner, Presence, Target};
use crate::cfamily::items::Item;
use crate::cfamily::overloads::{Candidate, deduce};
use crate::cfamily::scopes::{last_part, outwards};
use crate::cfamily::syntax::{Call, Expression, Path, Traits};
use crate::cfamily::types::{IS_TYPE, Ty};

/// A call whose callee is yet to be chosen.
pub struct Invocation<'a> {
    pub operands: &'a [Operand],
    pub object: Operand,
    /// The template arguments that are written.
    pub explicit: Vec<Ty>,
    pub manner: Manner,
    pub span: Span,
}

impl<'a> Invocation<'a> {
    pub fn on(object: Operand, operands: &'a [Operand], span: Span) -> Self {
        Self { operands, object, explicit: Vec::new(), manner: Manner::Call, span }
    }
}

impl<'u> Walker<'_, 'u> {
    pub(super) fn call(&mut self, call: &'u Call) -> Operand {
        if matches!(&call.callee, Expression::Name(path) if path.name == "assert")
            && self.unit.macros.peek(Name::from("NDEBUG")).is_some_and(|found| found.defined)
        {
            return Operand::default();
        }

        let operands = self.walk_all(&call.arguments);
        let mut invocation = Invocation::on(Operand::of(self.this.clone()), &operands, call.span);
        if let Some(configuration) = &call.launch {
            self.walk_all(configuration);
            invocation.manner = Manner::Launch;
            let is_hip = self.unit.config.language == forelink_model::Language::Hip;
            let symbol = if is_hip { "__hipPushCallConfiguration" } else { "__cudaPushCallConfiguration" };
            self.implicit(symbol, Name::from("<<<"), call.span);
        }

        let (Expression::Name(path) | Expression::Member(_, path)) = &call.callee else {
            let callee = self.walk(&call.callee);
            return self.call_value(callee, &invocation);
        };

        (invocation.span, invocation.explicit) = (path.span, self.unit.template_arguments(path, &self.site));
        match &call.callee {
            Expression::Member(object, _) => {
                invocation.object = self.walk(object);
                self.call_method(path, invocation)
            }
            _ => self.call_named(path, invocation),
        }
    }

    /// A call through a pointer, or of an object.
    fn call_value(&mut self, callee: Operand, invocation: &Invocation) -> Operand {
        if let Ty::Function(function) = callee.ty.pointee().unwrap_or(&callee.ty).bare() {
            return Operand::of(function.result.clone());
        }
        let methods = self.methods(&callee.ty, Name::from("operator()"));
        self.choose(&methods, &Invocation::on(callee, invocation.operands, invocation.span))
            .unwrap_or_default()
    }

    fn call_named(&mut self, path: &'u Path, mut invocation: Invocation) -> Operand {
        if let Some(callee) = self.local(path) {
            return self.call_value(callee, &invocation);
        }

        let mut items = self.unit.items_of(&self.unit.find(path, &self.site, IS_VALUE));
        if let [variable] = &items[..]
            && variable.function().is_none()
        {
            let callee = self.variable(variable, &invocation.object, path);
            return self.call_value(callee, &invocation);
        }

        if self.site.binding(path.name).is_some()
            || (items.is_empty() && !self.unit.find(path, &self.site, IS_TYPE).is_empty())
        {
            let ty = self.unit.named_type(path, &self.site);
            return self.temporary(ty, &invocation);
        }
        if !path.qualifiers.is_empty() {
            // `Base::f()` is no virtual call, and in `Box<T>::f()` the arguments are the class's.
            invocation.object.is_exact = true;
            if let Some(class) = items.first().and_then(|item| self.unit.class(item.entry.context.scope))
                && class.declaration.traits.has(Traits::TEMPLATE)
            {
                invocation.object.ty = self.unit.type_of(&class, &std::mem::take(&mut invocation.explicit));
            }
        } else if !items.iter().any(|item| item.is_member) {
            self.add_associated(path.name, invocation.operands, &mut items);
        }

        // No library overloads a kernel.
        let may_be_contested = !self.unit.is_c() && !items.is_empty() && invocation.manner != Manner::Launch;
        let is_contested = may_be_contested && self.has_library_overloads(path, &items);
        let best = self.best(&items, &invocation);
        match &best[..] {
            [] if items.is_empty() || is_contested => self.undeclared_call(path, &invocation),
            // No declaration fits, so the types were misjudged or an overload is unknown.
            [] => self.guess(&items, &invocation),
            _ if is_contested && !best.iter().all(|each| each.is_unrivalled(invocation.operands)) => {
                self.under(Presence::MAYBE, |this| this.invoke(&best, &invocation));
                Operand::default()
            }
            _ => self.invoke_named(path, &best, &invocation),
        }
    }

    /// A function that the project declares may still be one that the compiler computes itself.
    fn invoke_named(&mut self, path: &Path, best: &[Candidate<'u>], invocation: &Invocation) -> Operand {
        let is_external =
            best.iter().all(|each| !each.item.is_defined() && each.item.symbol == Symbol::plain(path.name));
        let presence = if is_external {
            self.built_in_presence(path.name, invocation.operands)
        } else {
            Presence::ALWAYS
        };
        let result = self.under(presence, |this| this.invoke(best, invocation));
        if best.iter().all(|each| each.item.has(Traits::NO_RETURN)) {
            self.statement(&Expression::Leave);
        }
        result
    }

    /// Adds the functions that the namespaces of the operands' classes hold.
    pub(super) fn add_associated(&self, name: Name, operands: &[Operand], items: &mut Vec<Rc<Item<'u>>>) {
        let classes =
            operands.iter().filter_map(|operand| operand.ty.pointee().unwrap_or(&operand.ty).class_name());
        let mut associated = Vec::new();
        let mut scopes = smallvec::SmallVec::<[Name; 8]>::new();
        for scope in classes.flat_map(|class| outwards(class).skip(1)) {
            if !scopes.contains(&scope) {
                scopes.push(scope);
                self.unit.add_items_in(scope, name, &mut associated);
            }
        }

        let is_known = |item: &Rc<Item>| items.iter().any(|known| Rc::ptr_eq(known, item));
        associated.retain(|item| {
            !item.is_member && item.function().is_some() && self.unit.step() && !is_known(item)
        });
        items.extend(associated);
    }

    pub(super) fn methods(&self, class: &Ty, name: Name) -> Vec<Rc<Item<'u>>> {
        let Some(scope) = class.class_name() else { return Vec::new() };
        let mut methods = self.unit.items_of(&self.unit.find_in(scope, name, IS_VALUE));
        // The members of all specialisations of a class share its scope.
        if methods.iter().all(|item| item.entry.declaration.specialised_for.is_empty()) {
            return methods;
        }
        let is_for = |item: &Item| {
            self.unit
                .is_specialised_for(&item.entry, class.arguments())
                .filter(|_| item.entry.context.scope == scope)
        };
        let is_specialised = methods.iter().any(|item| is_for(item) == Some(true));
        methods.retain(|item| is_for(item).unwrap_or(!is_specialised));
        methods
    }

    fn call_method(&mut self, path: &'u Path, mut invocation: Invocation) -> Operand {
        if invocation.object.ty.is_vague() && invocation.object.ty.standard_name().is_none() {
            let mut methods =
                self.unit.items_where(path.name, |entry| entry.declaration.traits.has(Traits::MEMBER));
            methods.retain(|item| item.is_member && !item.has(Traits::VIRTUAL));
            // The methods of different classes do not compete.
            let best: Vec<_> =
                methods.iter().filter_map(|item| self.unit.candidate(item, invocation.operands, 0)).collect();
            self.under(Presence::MAYBE, |this| this.invoke(&best, &invocation));
            return Operand::default();
        }

        let methods = if path.qualifiers.is_empty() {
            self.methods(&invocation.object.ty, path.name)
        } else {
            invocation.object.is_exact = true;
            self.unit.items_of(&self.unit.find(path, &self.site, IS_VALUE))
        };

        match &methods[..] {
            [field] if field.function().is_none() => {
                let callee = self.variable(field, &invocation.object, path);
                self.call_value(callee, &invocation)
            }
            _ => self.choose(&methods, &invocation).unwrap_or_else(|| self.guess(&methods, &invocation)),
        }
    }

    fn best(&self, items: &[Rc<Item<'u>>], invocation: &Invocation) -> Vec<Candidate<'u>> {
        let needs_template = !invocation.explicit.is_empty() && items.iter().any(|item| item.is_template());
        let viable = items.iter().filter(|item| item.is_template() || !needs_template);
        let candidates = viable.filter_map(|item| self.unit.candidate(item, invocation.operands, 0));
        self.unit.best(candidates.collect(), &invocation.object.ty)
    }

    /// Calls the best of some overloads. `None` where none fits.
    pub(super) fn choose(&mut self, items: &[Rc<Item<'u>>], invocation: &Invocation) -> Option<Operand> {
        let best = self.best(items, invocation);
        (!best.is_empty()).then(|| self.invoke(&best, invocation))
    }

    fn guess(&mut self, items: &[Rc<Item<'u>>], invocation: &Invocation) -> Operand {
        for item in items
            .iter()
            .filter(|item| item.function().is_some() && !item.has(Traits::VIRTUAL | Traits::DELETED))
        {
            self.under(Presence::MAYBE, |this| {
                this.use_item(item, invocation.manner, invocation.span, (&[], &[]), true)
            });
        }
        Operand::default()
    }

    /// Calls one of `best`. Where all are defined elsewhere, the name is certain even if the overload is not.
    pub(super) fn invoke(&mut self, best: &[Candidate<'u>], invocation: &Invocation) -> Operand {
        let is_ambiguous = best.len() > 1;
        let are_alike = |pair: &[Candidate]| {
            pair[0].item.symbol.name == pair[1].item.symbol.name
                && self.unit.runs_on_device(&pair[0].item) == self.unit.runs_on_device(&pair[1].item)
        };

        let is_sure = !is_ambiguous
            || (best.iter().all(|each| !each.item.is_defined()) && best.windows(2).all(are_alike));
        let mut results = Vec::new();

        for Candidate { item, skipped, .. } in best {
            let operands = invocation.operands.get(*skipped..).unwrap_or_default();
            let (arguments, first_use) = (self.instantiate(item, operands, invocation), self.uses.len());
            if invocation.object.is_exact || !self.is_virtual(item) {
                let presence = if is_sure { Presence::ALWAYS } else { Presence::MAYBE };
                self.under(presence, |this| {
                    this.use_item(
                        item,
                        invocation.manner,
                        invocation.span,
                        (&arguments, operands),
                        is_ambiguous,
                    )
                });
                self.note_instance(item, invocation, first_use);
            } else {
                self.devirtualise(item.entry.name(), invocation.span);
            }
            // Once two differ, the result is unknown.
            if results.len() < 2 {
                results.push(self.result(item, &arguments, operands));
                results.dedup_by(|ours: &mut Operand, theirs| ours.ty == theirs.ty);
            }
        }
        results.pop().filter(|_| results.is_empty()).unwrap_or_default()
    }

    /// Within another template the arguments may be deduced ones, which are not sure.
    fn note_instance(&mut self, item: &Item, invocation: &Invocation, position: usize) {
        if !item.is_template() || item.is_defined() || !self.site.bindings.is_empty() {
            return;
        }
        let mut written = self.owner_arguments(item, &invocation.object.ty);
        written.extend(invocation.explicit.iter().cloned());
        let is_declared_so = !item.is_member || invocation.object.is_exact;
        if let Some(made) = self.uses.get_mut(position).filter(|_| is_declared_so) {
            made.instance = self.unit.wanted_instance(item, &written);
        }
    }

    fn result(&self, item: &Item, arguments: &[Ty], operands: &[Operand]) -> Operand {
        let is_computed =
            item.has(Traits::CONSTEXPR) && operands.iter().all(|operand| operand.constant.is_some());
        let constant =
            self.unit.constant_result(&item.entry).or(is_computed.then_some(Constant::literal(None)));
        let result = match item.entry.declaration.function() {
            Some(syntax) if item.is_template() => {
                self.unit.descend(|| self.unit.resolve(&syntax.result, &item.entry.site(arguments)))
            }
            _ => item.function().map(|function| function.result.clone()).unwrap_or_default(),
        };
        Operand { constant, ..Operand::of(result) }
    }

    /// The arguments of a template: its class's, then those that are written, then those that are deduced.
    fn instantiate(&self, item: &Item, operands: &[Operand], invocation: &Invocation) -> Vec<Ty> {
        let count = item.entry.declaration.template_parameters.len();
        let Some(function) = item.function().filter(|_| count > 0) else { return Vec::new() };
        let mut arguments = self.owner_arguments(item, &invocation.object.ty);
        arguments.extend(invocation.explicit.iter().cloned());
        arguments.resize(count, Ty::Unknown);
        function
            .parameters
            .iter()
            .zip(operands)
            .for_each(|(parameter, operand)| deduce(parameter, &operand.ty, &mut arguments));
        arguments
    }

    /// The template arguments of the class that holds a member, given an object of it or of a derived class.
    fn owner_arguments(&self, item: &Item, object: &Ty) -> Vec<Ty> {
        let scope = item.entry.context.scope;
        let Some(class) = self.unit.class(scope).filter(|_| item.is_member && item.is_template()) else {
            return Vec::new();
        };
        let derived = object.class_name().filter(|&name| name != scope);
        let bases = derived.map(|name| self.unit.bases(name, object.arguments())).unwrap_or_default();
        let owner = std::iter::once(object).chain(&bases).find(|ty| ty.class_name() == Some(scope));
        self.unit.type_of(&class, owner.map_or(&[], Ty::arguments)).arguments().to_vec()
    }

    /// Whether it is virtual itself, or overrides what is.
    pub(super) fn is_virtual(&self, item: &Item) -> bool {
        let overrides = || {
            let bases = self.unit.bases(item.entry.context.scope, &[]);
            let is_destructor = item.entry.name().starts_with('~');
            bases.iter().any(|base| {
                let name = if is_destructor {
                    base.class_name().map_or_else(Name::default, destructor_name)
                } else {
                    item.entry.name()
                };
                let parameters = |item: &Item| item.function().map(|function| function.parameters.len());
                self.methods(base, name)
                    .iter()
                    .any(|other| parameters(other) == parameters(item) && self.is_virtual(other))
            })
        };
        if let Some(known) = item.is_virtual.get() {
            return known;
        }
        let is_virtual = item.has(Traits::VIRTUAL) || (item.is_member && self.unit.descend(overrides));
        item.is_virtual.set(Some(is_virtual));
        is_virtual
    }

    pub(super) fn use_item(
        &mut self,
        item: &Rc<Item<'u>>,
        manner: Manner,
        span: Span,
        (arguments, operands): (&[Ty], &[Operand]),
        is_ambiguous: bool,
    ) {
        let target = |node| Target::Item { item: item.clone(), node, is_ambiguous };
        if !item.is_defined() {
            if manner == Manner::Call && item.function().is_some_and(|function| function.unspecified) {
                // A constant may be a null pointer.
                let passed = |operand: &Operand| {
                    if operand.constant.is_some_and(|known| known.value == Some(0)) {
                        Ty::Unknown
                    } else {
                        operand.ty.decayed()
                    }
                };
                let mut calls = self.unit.unprototyped_calls.borrow_mut();
                calls.entry(item.symbol.name).or_default().push(operands.iter().map(passed).collect());
            }
            return self
                .under(Presence::of(item.grounds.certainty), |this| this.record(target(None), manner, span));
        }

        // A function that is emitted anyway gains nothing from being walked with its caller's constants.
        let is_inlined =
            manner == Manner::Call && (item.binding != Binding::Strong || item.has(Traits::DEVICE));
        let passed = |operand: &Operand| operand.constant.map(|known| known.no_sooner_than(Stage::Inlining));
        let mut constants: Vec<_> = operands.iter().filter(|_| is_inlined).map(passed).collect();
        if constants.iter().all(Option::is_none) {
            constants.clear();
        }

        let definitions = self.unit.definitions_for(item, arguments);
        let presence =
            if definitions.len() > 1 { Presence::MAYBE } else { Presence::of(item.grounds.certainty) };

        let is_speculative =
            self.is_speculative || (self.presence.and(presence).is_unsure() && self.graph.is_large());

        for entry in definitions {
            let node = if is_speculative && item.is_on_demand() {
                self.graph.speculative(item, entry)
            } else {
                self.graph.instance(item, entry, arguments.to_vec(), constants.clone())
            };
            self.under(presence, |this| this.record(target(Some(node)), manner, span));
        }
    }

    /// The use of a variable, or of a member of `object`.
    pub(super) fn variable(&mut self, item: &Rc<Item<'u>>, object: &Operand, path: &Path) -> Operand {
        let arguments = self.owner_arguments(item, &object.ty);
        let ty =
            if item.is_template() { self.unit.type_of(&item.entry, &arguments) } else { item.ty.clone() };
        if item.is_field() {
            let is_const = object.ty.is_const() && !ty.is_const() && !ty.is_reference() && !ty.is_vague();
            return Operand {
                is_exact: !ty.is_reference(),
                ..Operand::of(if is_const { Ty::Const(ty.into()) } else { ty })
            };
        }

        let constant = item.entries.iter().find_map(|entry| self.unit.constant_of(entry));
        let presence = match constant {
            Some(Constant { stage: Stage::Parsing, .. }) if !item.is_defined() => Presence::NEVER,
            Some(known) => Presence::against(Constant { value: None, ..known }),
            None => Presence::ALWAYS,
        };
        self.under(presence, |this| this.use_item(item, Manner::Data, path.span, (&arguments, &[]), false));
        Operand { constant, is_exact: !ty.is_reference(), ty }
    }

    pub(super) fn field(&mut self, object: &'u Expression, path: &Path) -> Operand {
        let object = self.walk(object);
        if self.unit.is_c() {
            return Operand::default();
        }

        match &self.methods(&object.ty, path.name)[..] {
            [field] if field.function().is_none() => self.variable(field, &object, path),
            // In a part that could not be parsed, this may be a call.
            [] if object.ty == Ty::Unknown && self.presence.is_unsure() => {
                let methods: Vec<_> = self
                    .unit
                    .items(path.name)
                    .iter()
                    .filter(|item| item.is_member && item.is_defined())
                    .cloned()
                    .collect();
                self.guess(&methods, &Invocation::on(object, &[], path.span))
            }
            _ => Operand::default(),
        }
    }
}

pub fn destructor_name(class: Name) -> Name {
    Name::from(&["~", last_part(class)].concat())
}
