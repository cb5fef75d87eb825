//! How Fortran's arguments and results are passed, as gfortran does it on x86-64 Linux.

use std::sync::{Arc, LazyLock};

use dashmap::DashSet;
use forelink_model::{Access, Parameter, Rest, Role, Signature, Type, Vendor};
use rustc_hash::FxBuildHasher;

use crate::fortran::bodies::value::{Argument, Form, Value};
use crate::fortran::names::symbols::{Attributes, Length, Meaning, Procedure, Shape, Symbol, Ty};
use crate::fortran::units::Compiler;

/// A procedure that takes a procedure that takes one is as far as callbacks are followed.
const MAX_CALLBACK_DEPTH: u8 = 2;

pub fn scalar(ty: &Ty) -> Type {
    match ty {
        Ty::Integer(kind) => Type::Integer(*kind),
        Ty::Real(kind) => Type::Real(*kind),
        Ty::Complex(kind) => Type::Complex(*kind),
        Ty::Logical(kind) => Type::Logical(*kind),
        Ty::Character(Length::Known(1)) => Type::Character,
        Ty::Character(Length::Known(length)) => array(Type::Character, Some(*length)),
        Ty::Character(_) => array(Type::Character, None),
        Ty::Derived(derived) => derived.layout.clone(),
        Ty::Unknown | Ty::Polymorphic(_) => Type::Unknown,
    }
}

fn array(element: Type, count: Option<u32>) -> Type {
    Type::Array(Arc::new(element), count)
}

/// What a variable or component holds.
pub fn stored(symbol: &Symbol) -> Type {
    let is_indirect = symbol.attributes.has(Attributes::POINTER | Attributes::ALLOCATABLE);
    match (&symbol.meaning, symbol.shape) {
        (Meaning::Object, Shape::Scalar) if !is_indirect => scalar(&symbol.ty),
        (Meaning::Object, Shape::Contiguous { count, .. }) => array(scalar(&symbol.ty), count),
        _ => Type::Unknown,
    }
}

/// Equal signatures are kept once, unless they hold places, which change with every edit.
fn shared(signature: Signature) -> Arc<Signature> {
    static SIGNATURES: LazyLock<DashSet<Arc<Signature>, FxBuildHasher>> = LazyLock::new(DashSet::default);
    fn has_places(ty: &Type) -> bool {
        match ty {
            Type::Pointer(inner) | Type::Array(inner, _) => has_places(inner),
            other => matches!(other, Type::Record(_) | Type::Function(Some(_))),
        }
    }

    if has_places(&signature.result) || signature.parameters.iter().any(|parameter| has_places(&parameter.ty))
    {
        return Arc::new(signature);
    }

    let known = SIGNATURES.get(&signature).map(|known| Arc::clone(&known));
    known.unwrap_or_else(|| {
        let signature = Arc::new(signature);
        SIGNATURES.insert(Arc::clone(&signature));
        signature
    })
}

/// A signature under construction.
struct Passing {
    result: Type,
    parameters: Vec<Parameter>,
    trailing: Vec<Parameter>,
    length: Type,
}

impl Passing {
    fn pass(&mut self, ty: Type, role: Role, access: Access) {
        self.parameters.push(Parameter::new(ty, role, access));
    }

    fn pass_length(&mut self, needed: bool) {
        self.trailing.push(Parameter {
            ty: self.length.clone(),
            role: Role::HiddenLength { needed },
            access: Access::Reads,
            also_taken_as: Vec::new(),
        });
    }

    fn finish(mut self) -> Arc<Signature> {
        self.parameters.append(&mut self.trailing);
        shared(Signature { result: self.result, parameters: self.parameters, rest: Rest::None })
    }
}

impl Compiler<'_> {
    /// Starts with the result. `None` where this compiler's way of returning it is not known.
    fn passing(&self, result: Option<&Symbol>, bind_c: bool) -> Option<Passing> {
        let (vendor, f2c) = (self.config.vendor, self.config.fortran.f2c && !bind_c);
        let is_old =
            vendor == Vendor::Gnu && self.config.compiler_version.is_some_and(|version| version.major < 8);
        let length = Type::Integer(if is_old { 4 } else { 8 });
        let mut passing =
            Passing { result: Type::Void, parameters: Vec::new(), trailing: Vec::new(), length };

        let Some(result) = result else { return Some(passing) };
        match (&result.ty, result.shape) {
            _ if !matches!(result.meaning, Meaning::Object) => return None,
            _ if result.attributes.has(Attributes::POINTER | Attributes::ALLOCATABLE) => return None,
            (Ty::Character(_), Shape::Scalar) if !bind_c => {
                passing.pass(array(Type::Character, None).pointer(), Role::HiddenResult, Access::Writes);
                passing.pass(passing.length.clone(), Role::HiddenResult, Access::Reads);
            }
            (Ty::Real(4), Shape::Scalar) if f2c => passing.result = Type::Real(8),
            (Ty::Complex(_), Shape::Scalar) if f2c => {
                passing.pass(scalar(&result.ty).pointer(), Role::HiddenResult, Access::Writes)
            }
            (Ty::Complex(_) | Ty::Derived(_), _)
                if !bind_c && !matches!(vendor, Vendor::Gnu | Vendor::Llvm) =>
            {
                return None;
            }
            (ty, Shape::Scalar) => passing.result = scalar(ty),
            (Ty::Character(_), _) => return None,
            _ if vendor == Vendor::Gnu => passing.pass(Type::Descriptor, Role::HiddenResult, Access::Writes),
            _ => return None,
        }
        Some(passing)
    }

    /// `access` tells what a body does with a dummy.
    pub fn signature(
        &self,
        procedure: &Procedure,
        access: impl Fn(&str) -> Option<Access>,
    ) -> Option<Arc<Signature>> {
        self.nested_signature(procedure, &access, 0)
    }

    fn nested_signature(
        &self,
        procedure: &Procedure,
        access: &dyn Fn(&str) -> Option<Access>,
        depth: u8,
    ) -> Option<Arc<Signature>> {
        let mut passing =
            self.passing(procedure.result.as_ref().map(|(_, result)| &**result), procedure.bind_c)?;
        for (name, dummy) in &procedure.dummies {
            if matches!(name.as_str(), "*" | "&") {
                passing.result = Type::Integer(4);
                continue;
            }
            let ty = self.dummy_type(dummy, procedure.bind_c, depth);
            if ty == Type::Descriptor && self.config.vendor == Vendor::NvHpc {
                return None;
            }
            let access = access(name).unwrap_or(match dummy.attributes {
                attributes if attributes.has(Attributes::INTENT_OUT) => Access::Writes,
                attributes if attributes.has(Attributes::INTENT_IN) => Access::Reads,
                _ => Access::Unknown,
            });
            passing.pass(ty, Role::Explicit, access);
            if procedure.bind_c {
                continue;
            }
            if dummy.attributes.has(Attributes::OPTIONAL) && dummy.attributes.has(Attributes::VALUE) {
                passing.trailing.push(Parameter {
                    ty: Type::Logical(1),
                    role: Role::HiddenPresence,
                    access: Access::Reads,
                    also_taken_as: Vec::new(),
                });
            }
            if let Ty::Character(length) = dummy.ty {
                passing.pass_length(length == Length::Assumed && access != Access::Unused);
            }
        }
        Some(passing.finish())
    }

    fn dummy_type(&self, dummy: &Symbol, bind_c: bool, depth: u8) -> Type {
        let has = |attributes| dummy.attributes.has(attributes);
        let is_indirect = has(Attributes::POINTER | Attributes::ALLOCATABLE);
        match (&dummy.meaning, &dummy.ty, dummy.shape) {
            (Meaning::Procedure(procedure), ..) if !is_indirect => self.callback(Some(procedure), depth),
            (Meaning::Object, ..) if has(Attributes::EXTERNAL) && !is_indirect => self.callback(None, depth),
            _ if !matches!(dummy.meaning, Meaning::Object) || has(Attributes::EXTERNAL) => Type::Unknown,
            _ if has(Attributes::UNCHECKED) => Type::Unknown.pointer(),
            (_, Ty::Polymorphic(_), _) => Type::Unknown.pointer(),
            (_, _, Shape::Described { .. } | Shape::AnyRank) => Type::Descriptor,
            (_, Ty::Character(Length::Assumed), _) if bind_c => Type::Descriptor,
            _ if is_indirect && bind_c => Type::Descriptor,
            (_, ty, _) if is_indirect => scalar(ty).pointer().pointer(),
            (_, ty, _) if has(Attributes::VALUE) => scalar(ty),
            _ => stored(dummy).pointer(),
        }
    }

    fn callback(&self, procedure: Option<&Arc<Procedure>>, depth: u8) -> Type {
        let followed = procedure.filter(|_| depth < MAX_CALLBACK_DEPTH);
        Type::Function(followed.and_then(|procedure| self.nested_signature(procedure, &|_| None, depth + 1)))
            .pointer()
    }

    /// The signature of a call without an interface. An element may start a sequence, so it is an array of one.
    pub fn call_signature(&self, result: Option<&Ty>, arguments: &[Argument]) -> Option<Arc<Signature>> {
        let result = result.map(|ty| Symbol { ty: ty.clone(), ..Symbol::default() });
        let mut passing = self.passing(result.as_ref(), false)?;
        for Argument { value, .. } in arguments {
            let ty = match (&value.form, value.rank) {
                (Form::Label, _) => {
                    passing.result = Type::Integer(4);
                    continue;
                }
                (Form::Procedure(procedure), _) => self.callback(procedure.as_ref(), 0),
                (Form::ByValue, _) => scalar(&value.ty),
                (Form::Element | Form::LoneElement, _) => array(scalar(&value.ty), Some(1)).pointer(),
                (_, Some(0)) if !matches!(value.ty, Ty::Character(_)) => scalar(&value.ty).pointer(),
                _ => array(scalar(&value.ty).element().clone(), None).pointer(),
            };
            passing.pass(ty, Role::Explicit, Access::Unknown);
            if matches!(value.ty, Ty::Character(_)) && !matches!(value.form, Form::ByValue) {
                passing.pass_length(false);
            }
        }
        Some(passing.finish())
    }

    /// What a `c_ptr` or `c_funptr` passed by value points to shows only at the call. A pointer that was
    /// never set is marked as written: the caller expects it to be filled in.
    pub fn refined(&self, parameter: &Parameter, value: &Value) -> Option<Parameter> {
        match (&parameter.ty, &value.form) {
            (Type::Pointer(target), Form::Callback(procedure)) if **target == Type::Function(None) => {
                Some(Parameter { ty: self.callback(Some(procedure), 0), ..parameter.clone() })
            }
            (Type::Pointer(target), Form::Unset) if **target == Type::Void => {
                Some(Parameter { access: Access::Writes, ..parameter.clone() })
            }
            _ => None,
        }
    }
}
