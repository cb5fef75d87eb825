//! Tells what a called name is, and notes what the call refers to.

use std::sync::Arc;

use forelink_model::{Certainty, Declaration, Entity, Name, ParameterSite, Role, Signature, Sites, Vendor};

use super::intrinsics::{self, Needs};
use super::value::{Argument, Form, Value, joined_rank};
use crate::fortran::names::libraries::Target;
use crate::fortran::names::scope::usage;
use crate::fortran::names::symbols::{
    Attributes, Constant, Generic, Link, Meaning, Procedure, Space, Symbol, Ty, digest_of,
};
use crate::fortran::object::output::Details;
use crate::fortran::text::cursor::Cursor;
use crate::fortran::units::Compiler;
use forelink_model::names::fortran as mangling;

const PASSED: u8 = usage::NAMED | usage::VARIES | usage::PASSED;

/// A call whose arguments are read.
struct Call<'a, 'c> {
    name: &'c str,
    arguments: &'a [Argument<'c>],
    is_function: bool,
    /// It has `<<<...>>>`.
    is_launch: bool,
}

impl<'c> Compiler<'c> {
    pub fn call_statement(&mut self, operands: &'c str) {
        let mut cursor = Cursor(operands);
        let Some(name) = cursor.name() else { return };
        let mut ahead = cursor;
        ahead.group();
        if matches!(ahead.peek(), b'%' | b'[') {
            self.designator(&mut Cursor(operands), PASSED);
            return;
        }

        let launch = cursor.0.strip_prefix("<<<").and_then(|rest| rest.split_once(">>>"));
        if let Some((configuration, rest)) = launch {
            self.walk(Cursor(configuration));
            self.output.offloads(self.code.span(operands));
            cursor = Cursor(rest);
        }

        let symbol = self.scopes.get(name);
        let arguments = self.arguments(&mut cursor, PASSED);
        let is_builtin = symbol.as_deref().is_none_or(may_be_intrinsic);

        match intrinsics::subroutine(name).filter(|_| is_builtin) {
            Some(Needs::Runtime(part)) => self.needs_runtime(part, name, Constant::No),
            Some(_) => {}
            None => {
                let is_launch = launch.is_some();
                self.call(symbol, &Call { name, arguments: &arguments, is_function: false, is_launch });
            }
        }
    }

    /// A name before parentheses that is not known to be data.
    pub fn function(&mut self, name: &'c str, symbol: Option<Arc<Symbol>>, cursor: &mut Cursor<'c>) -> Value {
        let intrinsic = match symbol.as_deref() {
            Some(Symbol { meaning: Meaning::Intrinsic(intrinsic), .. }) => *intrinsic,
            other => other.is_none_or(may_be_intrinsic).then(|| intrinsics::function(name)).flatten(),
        };
        if let Some(intrinsic) = intrinsic {
            let value = self.intrinsic_call(intrinsic, name, cursor);
            // What was not read may give the name another meaning, as a module does with `index` or `time`.
            let is_sure =
                symbol.is_some() || !self.scopes.surroundings.is_open() || self.place.in_specification;
            return if is_sure { value } else { Value { constant: value.constant, ..Value::default() } };
        }

        let is_substring = symbol.is_none() && Cursor(cursor.0.get(1..).unwrap_or_default()).holds(b':');
        let arguments = self.arguments(cursor, PASSED);
        if is_substring {
            self.arguments_of_unknown(cursor);
            return Value::unknown();
        }

        let value =
            self.call(symbol, &Call { name, arguments: &arguments, is_function: true, is_launch: false });
        self.arguments_of_unknown(cursor);
        value
    }

    fn call(&mut self, symbol: Option<Arc<Symbol>>, call: &Call<'_, 'c>) -> Value {
        let Some(symbol) = symbol else { return self.undeclared_call(call) };
        let is_indirect = symbol.attributes.has(Attributes::DUMMY | Attributes::POINTER);
        if is_indirect {
            self.scopes.find(call.name, usage::CALLED);
            self.refer_to_variable(&symbol, call.name);
        }

        match &symbol.meaning {
            Meaning::Procedure(procedure) if is_indirect => result_of(procedure, call.arguments),
            Meaning::Procedure(procedure) => self.explicit_call(procedure, call, Certainty::Certain),
            Meaning::Generic(generic) => self.generic_call(generic, call),
            Meaning::Type => {
                Value::scalar(symbol.derived.clone().map_or(Ty::Unknown, Ty::Derived), Constant::Perhaps)
            }
            Meaning::Object if !is_indirect => {
                self.premise = self.premise.or(symbol.premise);
                if !symbol.attributes.has(Attributes::EXTERNAL) {
                    self.premise = self.premise.or(self.scopes.surroundings.absent_include);
                }
                self.implicit_call(call, symbol.ty.clone())
            }
            Meaning::Object | Meaning::StatementFunction => Value::scalar(symbol.ty.clone(), Constant::No),
            Meaning::Library(library, own) => {
                if library.is_f08() && !call.is_function {
                    self.check_handles(*own, call.name, call.arguments);
                }
                let (target, ty) = match call.is_function {
                    true => library.function(own, self.config),
                    false => (library.subroutine(own, self.config), Ty::Unknown),
                };
                match target {
                    Target::Implicit if *own == call.name => {
                        return self.implicit_call(call, ty);
                    }
                    Target::Symbol(link) => self.refer_by_name(link, call.name, Entity::Procedure(None)),
                    Target::Implicit | Target::Nothing => return Value::unknown(),
                }
                Value::scalar(ty, Constant::No)
            }
            Meaning::Intrinsic(_) | Meaning::Unknown => Value::unknown(),
        }
    }

    fn undeclared_call(&mut self, call: &Call<'_, 'c>) -> Value {
        let surroundings = &self.scopes.surroundings;
        if surroundings.libraries.iter().any(|library| library.claims(call.name)) {
            return self.call(self.undeclared(call.name), call);
        }

        let ty = self.scopes.implicit_type(call.name);
        let is_builtin = self.place.space != Space::Host && self.config.fortran.cuda_fortran
            || self.config.vendor != Vendor::Gnu && intrinsics::is_vendor_extension(call.name);

        // Only a procedure with an interface takes keywords or a launch, and `implicit none` needs a type.
        let has_interface =
            call.is_launch || call.arguments.iter().any(|argument| argument.keyword.is_some());
        let may_be_data = call.is_function && (surroundings.is_open() || ty == Ty::Unknown);
        if is_builtin || has_interface || may_be_data || self.place.in_specification {
            Value::unknown()
        } else if surroundings.unknown_module {
            let (entity, sites) = self.implicit_view(call, None);
            let symbol = mangling::external(&self.code.written(call.name), self.config);
            self.output.object.declarations.push(Declaration {
                symbol: forelink_model::Symbol::plain(symbol),
                written: self.code.written(call.name),
                span: self.code.span(call.name),
                premise: self.premise,
                entity,
                sites,
            });
            Value::unknown()
        } else {
            // An absent include may hold an interface that gives it another symbol.
            self.premise = self.premise.or(surroundings.absent_include);
            self.implicit_call(call, ty)
        }
    }

    fn implicit_call(&mut self, call: &Call<'_, 'c>, result: Ty) -> Value {
        let written = self.code.written(call.name);
        let symbol =
            self.aliases.get(call.name).copied().unwrap_or_else(|| mangling::external(&written, self.config));
        let typed = call.is_function.then_some(&result);
        self.note_external_taker(symbol, call.arguments);

        // Each scope declares a function's result for itself, so each needs its own repair.
        let mut view = digest_of(&typed.map(|ty| (ty, self.scopes.current, self.place.holder)));
        for Argument { value, .. } in call.arguments {
            view = digest_of(&(view, &value.ty, value.rank, &value.form));
        }

        self.refer(symbol, call.name, view, Certainty::Certain, |compiler| {
            let (entity, sites) = compiler.implicit_view(call, typed);
            let arguments = compiler
                .checks_arguments()
                .then(|| call.arguments.iter().map(|argument| argument.value.clone()).collect());
            Details { written, entity, sites, arguments, implicit: false }
        });
        Value::scalar(result, Constant::No)
    }

    fn implicit_view(&self, call: &Call<'_, 'c>, result: Option<&Ty>) -> (Entity, Option<Box<Sites>>) {
        let signature =
            self.call_signature(result, call.arguments).filter(|_| !self.aliases.contains_key(call.name));
        let passed = call.arguments.iter().filter(|argument| !matches!(argument.value.form, Form::Label));
        let result =
            result.and_then(|_| match self.scopes.names.get(call.name).and_then(|entry| entry.declared) {
                Some((statement, _)) => Some(self.code.span(statement)),
                None => self.scopes.first_declaration.map(|statement| self.code.span(statement).at_start()),
            });

        let callbacks = passed.clone().enumerate();
        let sites = Sites {
            name: self.code.site(call.name),
            result,
            callbacks: callbacks
                .filter_map(|(place, argument)| Some(passed_procedure(argument)?.as_callback(place)))
                .collect(),
            parameters: passed
                .map(|argument| ParameterSite {
                    name: Name::default(),
                    span: self.code.span(argument.text),
                    declaration: self
                        .scopes
                        .names
                        .get(argument.text)
                        .and_then(|entry| entry.declared)
                        .map(|(statement, _)| self.code.span(statement)),
                })
                .collect(),
            ..Sites::default()
        };
        (Entity::Procedure(signature), Some(Box::new(sites)))
    }

    fn explicit_call(&mut self, procedure: &Procedure, call: &Call<'_, 'c>, certainty: Certainty) -> Value {
        self.premise = self.premise.or(procedure.premise);
        let mut callbacks = Vec::new();
        for (place, argument) in call.arguments.iter().enumerate() {
            let Some(parameter) = dummy_index(procedure, argument, place) else { continue };
            if let Some((_, dummy)) = procedure.dummies.get(parameter) {
                self.note_dummy_taker(procedure, dummy, argument);
            }
            callbacks.extend(passed_procedure(argument).map(|passed| passed.as_callback(parameter)));
        }

        let Some(symbol) = self.symbol_of(procedure) else { return result_of(procedure, call.arguments) };
        let (signature, sites) = procedure
            .foreign
            .as_ref()
            .map_or((None, None), |(signature, sites)| (signature.clone(), Some(sites)));

        let refined = signature
            .as_deref()
            .and_then(|signature| self.refined_signature(signature, procedure, call.arguments));
        let view = digest_of(&(sites.map(|sites| sites.name), &refined, call.is_launch, &callbacks));
        self.refer(symbol, call.name, view, certainty, |_| {
            let signature = refined.map(Arc::new).or(signature);
            let entity =
                if call.is_launch { Entity::Kernel(signature) } else { Entity::Procedure(signature) };
            let mut sites = sites.cloned().map(Box::new);
            if let Some(sites) = &mut sites {
                sites.callbacks.extend(callbacks);
            }
            Details { written: procedure.written, entity, sites, arguments: None, implicit: false }
        });
        result_of(procedure, call.arguments)
    }

    fn refined_signature(
        &self,
        signature: &Signature,
        procedure: &Procedure,
        arguments: &[Argument],
    ) -> Option<Signature> {
        let leading =
            signature.parameters.iter().take_while(|parameter| parameter.role == Role::HiddenResult).count();
        let mut refined: Option<Signature> = None;
        for (place, argument) in arguments.iter().enumerate() {
            let index = leading + dummy_index(procedure, argument, place)?;
            if let Some(parameter) = self.refined(signature.parameters.get(index)?, &argument.value) {
                *refined.get_or_insert_with(|| signature.clone()).parameters.get_mut(index)? = parameter;
            }
        }
        refined
    }

    pub fn symbol_of(&self, procedure: &Procedure) -> Option<Name> {
        match procedure.link {
            Link::None => None,
            Link::External => Some(mangling::external(&procedure.written, self.config)),
            Link::Symbol(symbol) => Some(symbol),
        }
    }

    fn generic_call(&mut self, generic: &Generic, call: &Call<'_, 'c>) -> Value {
        let mut candidates: Vec<_> =
            generic.specifics.iter().filter_map(|specific| Some((specific, fit(specific, call)?))).collect();
        // A specific that takes the arguments as they are wins over an elemental one.
        if candidates.iter().any(|&(specific, fit)| fit == Certainty::Certain && !specific.elemental) {
            candidates.retain(|(specific, _)| !specific.elemental);
        }

        let has_rival = generic.partial
            || intrinsics::function(call.name).is_some()
            || self.scopes.surroundings.is_open();

        match candidates.as_slice() {
            &[(only, fit)]
                if fit == Certainty::Certain
                    || !has_rival && generic.specifics.len() == 1 && !call.is_function =>
            {
                self.explicit_call(only, call, Certainty::Certain)
            }
            _ => {
                for (specific, _) in candidates {
                    self.explicit_call(specific, call, Certainty::Maybe);
                }
                Value::default()
            }
        }
    }

    /// An operator or assignment that a generic may define.
    pub fn defined_operation<const N: usize>(
        &mut self,
        generic: &str,
        spelling: &'c str,
        operands: [Value; N],
    ) -> Value {
        let Some(symbol) = self.scopes.get(generic) else { return Value::default() };
        let Meaning::Generic(specifics) = &symbol.meaning else { return Value::default() };
        let arguments = operands.map(|value| Argument { keyword: None, value, text: spelling });
        let call = Call {
            name: spelling,
            arguments: &arguments,
            is_function: generic != "assignment(=)",
            is_launch: false,
        };
        // The intrinsic operation is always a rival.
        self.generic_call(&Generic { partial: true, specifics: specifics.specifics.clone() }, &call)
    }

    /// A procedure that is named without being called.
    pub fn procedure_address(&mut self, name: &'c str, symbol: &Symbol) -> Value {
        let procedure = match &symbol.meaning {
            Meaning::Procedure(procedure) => Some(Arc::clone(procedure)),
            _ => None,
        };

        let link = match &procedure {
            _ if symbol.attributes.has(Attributes::DUMMY | Attributes::POINTER) => None,
            Some(procedure) => self.symbol_of(procedure),
            None => symbol
                .attributes
                .has(Attributes::EXTERNAL)
                .then(|| mangling::external(&self.code.written(name), self.config)),
        };

        self.refer_to_variable(symbol, name);
        if let Some(link) = link {
            let sites = procedure
                .as_ref()
                .and_then(|procedure| Some(Box::new(procedure.foreign.as_ref()?.1.clone())));
            self.refer(link, name, 0, Certainty::Certain, |compiler| Details {
                sites,
                ..Details::plain(compiler.code.written(name), Entity::Procedure(None))
            });
        }
        Value { form: Form::Procedure(procedure), ..Value::scalar(Ty::Unknown, Constant::No) }
    }
}

/// A type alone does not hide an intrinsic.
fn may_be_intrinsic(symbol: &Symbol) -> bool {
    let is_own = Attributes::EXTERNAL | Attributes::DUMMY;
    matches!(symbol.meaning, Meaning::Object | Meaning::Intrinsic(_)) && !symbol.attributes.has(is_own)
}

fn result_of(procedure: &Procedure, arguments: &[Argument]) -> Value {
    let Some((_, result)) = &procedure.result else { return Value::default() };
    let elemental = arguments.iter().filter(|_| procedure.elemental);
    let rank = elemental.fold(result.shape.rank(), |rank, argument| joined_rank(rank, argument.value.rank));
    Value { ty: result.ty.clone(), rank, ..Value::default() }
}

fn passed_procedure<'a>(argument: &'a Argument) -> Option<&'a Procedure> {
    match &argument.value.form {
        Form::Callback(procedure) | Form::Procedure(Some(procedure)) => Some(procedure),
        _ => None,
    }
}

fn dummy_index(procedure: &Procedure, argument: &Argument, place: usize) -> Option<usize> {
    match argument.keyword {
        Some(keyword) => procedure.dummies.iter().position(|(name, _)| *name == keyword),
        None => Some(place),
    }
}

/// Whether a generic may choose this specific.
fn fit(specific: &Procedure, call: &Call) -> Option<Certainty> {
    (specific.result.is_some() == call.is_function).then_some(())?;
    let mut certainty = Certainty::Certain;
    let mut required =
        specific.dummies.iter().filter(|(_, dummy)| !dummy.attributes.has(Attributes::OPTIONAL)).count();

    for (place, argument) in call.arguments.iter().enumerate() {
        let (_, dummy) = specific.dummies.get(dummy_index(specific, argument, place)?)?;
        required = required.saturating_sub(usize::from(!dummy.attributes.has(Attributes::OPTIONAL)));
        if dummy.attributes.has(Attributes::UNCHECKED) {
            continue;
        }
        let ranks_agree = match dummy.shape.rank().filter(|_| !specific.elemental) {
            Some(rank) => argument.value.rank.map(|given| given == rank),
            None => Some(true),
        };
        // Whether an argument lives on the GPU is not followed.
        let homes_agree = (!dummy.attributes.has(Attributes::DEVICE)).then_some(true);
        for agrees in [dummy.ty.accepts(&argument.value.ty), ranks_agree, homes_agree] {
            match agrees {
                Some(true) => {}
                Some(false) => return None,
                None => certainty = Certainty::Maybe,
            }
        }
    }
    (required == 0).then_some(certainty)
}
