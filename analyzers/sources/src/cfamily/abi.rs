//! Items as another language sees them: signatures, layouts, and the places that fixes edit.

use std::cell::RefCell;
use std::sync::Arc;

use forelink_model::{
    Access, Entity, Mangling, Member, Name, Parameter, ParameterSite, Record, Rest, Role, Signature, Sites,
    Type,
};
use rustc_hash::FxHashMap;

use super::buffers;
use super::items::Item;
use super::scopes::last_part;
use super::syntax::{Traits, Usage, What};
use super::types::{FunctionTy, Ty};
use super::unit::{Entry, Unit};

/// Records that hold records deeper than this have no known layout.
const MAX_RECORD_DEPTH: usize = 6;

pub struct Abi<'u> {
    unit: &'u Unit<'u>,
    records: RefCell<FxHashMap<(Name, usize), Type>>,
}

impl<'u> Abi<'u> {
    pub fn new(unit: &'u Unit<'u>) -> Self {
        Self { unit, records: RefCell::default() }
    }

    /// `with_types` is false for what no other language can name.
    pub fn entity(&self, item: &Item, with_types: bool) -> Entity {
        let Some(function) = item.function() else {
            return Entity::Data(if with_types { self.ty(&item.ty, 0) } else { Type::Unknown });
        };
        let signature = with_types.then(|| Arc::new(self.signature_of(item, function)));
        if item.has(Traits::KERNEL) { Entity::Kernel(signature) } else { Entity::Procedure(signature) }
    }

    fn signature_of(&self, item: &Item, function: &FunctionTy) -> Signature {
        let mut signature = self.signature(function, 0);
        if function.unspecified && !item.is_defined() {
            self.take_from_calls(item, &mut signature);
        }

        let declaration = item.entry.declaration;
        if let (Some(syntax), Some(body)) = (declaration.function(), declaration.body()) {
            for (position, (parameter, written)) in
                signature.parameters.iter_mut().zip(&syntax.parameters).enumerate()
            {
                let usage = body.usage.get(&written.name);
                describe_use(parameter, usage);
                if usage.is_some_and(|usage| usage.escapes) {
                    parameter.also_taken_as = self.other_views(&item.entry, position, &parameter.ty);
                }
            }
        }
        signature
    }

    /// `void f();` says nothing about its parameters, but calls that agree with one another do.
    fn take_from_calls(&self, item: &Item, signature: &mut Signature) {
        let calls = self.unit.unprototyped_calls.borrow();
        let Some([first, others @ ..]) = calls.get(&item.symbol.name).map(Vec::as_slice) else { return };
        if others.iter().any(|other| other.len() != first.len()) {
            return;
        }

        signature.rest = Rest::None;
        for (position, ty) in first.iter().enumerate() {
            let is_agreed = others.iter().all(|other| other[position] == *ty);
            let promoted = match self.ty(ty, 0) {
                _ if !is_agreed => Type::Unknown,
                Type::Real(4) => Type::Real(8),
                Type::Character | Type::Logical(1) | Type::Integer(1 | 2) => Type::Integer(4),
                // Whether it points to one element or to many does not show.
                Type::Pointer(target) if target.layout().is_some() => {
                    Type::Array(Arc::new(target.element().clone()), None).pointer()
                }
                other => other,
            };
            signature.parameters.push(Parameter::new(promoted, Role::Explicit, Access::Unknown));
        }
    }

    /// The pointer types that a definition takes a parameter for, besides the `declared` one.
    fn other_views(&self, function: &Entry, position: usize, declared: &Type) -> Vec<Type> {
        let Type::Pointer(target) = declared else { return Vec::new() };
        let uses = buffers::use_of(self.unit, function, position);
        let many = |element: Type| Type::Array(Arc::new(element), None).pointer();

        // A cast to `void *` or `char *` is only a step on the way to some other use.
        let mut views = Vec::new();
        for cast in &uses.casts {
            if let Type::Pointer(element) = self.ty(cast, 0)
                && !matches!(element.element(), Type::Void | Type::Character | Type::Unknown)
            {
                views.push(many(element.element().clone()));
            }
        }

        // A copy that goes by words where it can, and else by bytes, declares its buffer as words.
        let to_bytes =
            |cast| matches!(self.ty(cast, 0), Type::Pointer(to) if *to.element() == Type::Character);
        let is_words = matches!(target.element(), Type::Integer(_)) && uses.casts.iter().any(to_bytes);

        if uses.is_raw() {
            views.push(Type::Void.pointer());
        } else if (uses.is_only_stored() || is_words)
            && let Type::Integer(bytes) | Type::Real(bytes) = *target.element()
        {
            views.extend([many(Type::Integer(bytes)), many(Type::Real(bytes))]);
        }
        views.dedup();
        views
    }

    fn signature(&self, function: &FunctionTy, depth: usize) -> Signature {
        let parameter = |ty: &Ty| {
            let is_read_only = ty.pointee().map_or(ty.is_const(), Ty::is_const);
            let access = if is_read_only { Access::Reads } else { Access::Unknown };
            Parameter::new(self.ty(ty, depth), Role::Explicit, access)
        };

        let rest = match function {
            FunctionTy { unspecified: true, .. } => Rest::Unspecified,
            FunctionTy { variadic: true, .. } => Rest::Variadic,
            _ => Rest::None,
        };

        Signature {
            result: self.ty(&function.result, depth),
            parameters: function.parameters.iter().map(parameter).collect(),
            rest,
        }
    }

    fn ty(&self, ty: &Ty, depth: usize) -> Type {
        match ty {
            Ty::Builtin(name) => builtin(name),
            Ty::Library(_, layout) => layout.clone(),
            Ty::Enum(_, inner) | Ty::Const(inner) | Ty::Volatile(inner) => self.ty(inner, depth),
            Ty::Pointer(inner) | Ty::Reference(inner, _) => match (inner.bare(), self.ty(inner, depth)) {
                (Ty::Foreign(name, _) | Ty::Library(name, _), _) if *name == "CFI_cdesc_t" => {
                    Type::Descriptor
                }
                (_, Type::Descriptor) if matches!(inner.bare(), Ty::Library(..)) => Type::Descriptor,
                (_, target) => target.pointer(),
            },
            Ty::Array(element, count) => match self.ty(element, depth) {
                Type::Array(inner, rest) => {
                    Type::Array(inner, count.zip(rest).and_then(|(count, rest)| count.checked_mul(rest)))
                }
                element => Type::Array(Arc::new(element), *count),
            },
            Ty::Function(function) => Type::Function(
                (depth < MAX_RECORD_DEPTH).then(|| Arc::new(self.signature(function, depth + 1))),
            ),
            Ty::Class(name, arguments) if arguments.is_empty() => self.record(*name, depth),
            Ty::Foreign(name, arguments) if name.ends_with("::complex") => {
                match arguments.first().map(|part| self.ty(part, depth)) {
                    Some(Type::Real(bytes)) => Type::Complex(bytes),
                    _ => Type::Unknown,
                }
            }
            _ => Type::Unknown,
        }
    }

    fn record(&self, name: Name, depth: usize) -> Type {
        if let Some(known) = self.records.borrow().get(&(name, depth)) {
            return known.clone();
        }
        let class = self.unit.class(name);
        let written = Some(last_part(name)).filter(|part| !part.starts_with('{')).unwrap_or_default();
        let members =
            class.filter(|_| depth < MAX_RECORD_DEPTH).and_then(|class| self.members(class, depth + 1));
        let span = class.map(|class| class.declaration.path.span);
        let traits = class.map_or(Traits::NONE, |class| class.declaration.traits);
        let packing =
            Traits::PACKINGS.iter().find(|(_, packing)| traits.has(*packing)).map(|(bytes, _)| *bytes);
        let record = Type::Record(Arc::new(Record { name: Name::from(written), span, members, packing }));
        self.records.borrow_mut().insert((name, depth), record.clone());
        record
    }

    fn members(&self, class: Entry<'u>, depth: usize) -> Option<Vec<Member>> {
        let has_bases =
            matches!(&class.declaration.what, What::Class(Some(definition)) if !definition.bases.is_empty());
        if has_bases || class.declaration.traits.has(Traits::ODD_LAYOUT) {
            return None;
        }

        let mut members = Vec::new();
        for member in self.unit.members(class) {
            let declaration = member.declaration;
            if declaration.traits.has(Traits::ODD_LAYOUT | Traits::VIRTUAL)
                || declaration.path.premise.is_some()
            {
                return None;
            }
            if matches!(declaration.what, What::Variable(_)) && !declaration.traits.has(Traits::STATIC) {
                if self.unit.has_premises
                    && self.unit.premise_of_type(&declaration.ty, &mut Vec::new()).is_some()
                {
                    return None;
                }
                let ty = self.unit.type_of(&member, &[]);
                // What a member points to is no part of the layout, and may be the record itself.
                let depth = if matches!(ty.element(), Ty::Pointer(_)) { MAX_RECORD_DEPTH } else { depth };
                let (declaration, type_span) = (declaration.places.header, declaration.places.ty);
                members.push(Member { name: member.name(), ty: self.ty(&ty, depth), declaration, type_span });
            }
        }
        Some(members)
    }

    /// `None` for members and templates, which no fix makes callable from Fortran.
    pub fn sites(&self, item: &Item, entry: &Entry) -> Option<Box<Sites>> {
        if item.is_member || item.is_template() {
            return None;
        }

        let declaration = entry.declaration;
        let written_name = |entry: &Entry| {
            Some(entry.declaration.path.span).filter(|_| entry.declaration.path.maker.is_none())
        };

        let others = item.entries.iter().filter(|other| !std::ptr::eq(other.declaration, declaration));
        let parameters = declaration.function().map_or(&[][..], |function| &function.parameters);
        Some(Box::new(Sites {
            header: declaration.places.header,
            name: written_name(entry),
            static_keyword: declaration.places.static_keyword,
            naming_macros: declaration
                .path
                .maker
                .map(|maker| self.unit.macros.ancestry(maker))
                .unwrap_or_default(),
            other_names: others.filter_map(written_name).collect(),
            result: declaration.places.ty,
            parameters: parameters
                .iter()
                .map(|each| ParameterSite { name: each.name, span: each.span, declaration: None })
                .collect(),
            ..Sites::default()
        }))
    }
}

/// Whether its types may matter to another language, as it is or after a fix.
pub fn is_interoperable(item: &Item) -> bool {
    item.symbol.mangling == Mangling::Plain
}

fn describe_use(parameter: &mut Parameter, usage: Option<&Usage>) {
    let Some(usage) = usage else { return parameter.access = Access::Unused };
    let Type::Pointer(target) = &parameter.ty else { return };
    if usage.written_through {
        parameter.access = Access::Writes;
    } else if !usage.escapes {
        parameter.access = Access::Reads;
    }
    if usage.indexed && !matches!(**target, Type::Array(..)) {
        parameter.ty = Type::Array(target.clone(), None).pointer();
    }
}

fn builtin(name: &str) -> Type {
    match name.trim_start_matches("unsigned ") {
        "void" => Type::Void,
        "bool" => Type::Logical(1),
        "char" | "signed char" => Type::Character,
        "short" | "char16_t" => Type::Integer(2),
        "int" | "wchar_t" | "char32_t" => Type::Integer(4),
        "long" | "long long" => Type::Integer(8),
        "__int128" => Type::Integer(16),
        "float" => Type::Real(4),
        "double" => Type::Real(8),
        "long double" => Type::Real(10),
        "float _Complex" => Type::Complex(4),
        "double _Complex" => Type::Complex(8),
        "long double _Complex" => Type::Complex(10),
        _ => Type::Unknown,
    }
}
