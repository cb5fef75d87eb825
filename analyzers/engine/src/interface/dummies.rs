//! Chooses the Fortran declaration of each of a C function's parameters.

use forelink_model::{Access, Definition, Entity, Name, Parameter, Rest, Type};
use forelink_queries::words;
use forelink_rules::abi::c_kind;

use super::calls::{Argument, Call, Shape};
use crate::Analysis;
use crate::navigate::Interface;

const MAX_NAME_LENGTH: usize = 60;

/// The C types that `iso_c_binding` has a name for, by the word that tells them, with their sizes on 64-bit Linux.
const NAMED_KINDS: [(&str, &str, u8); 13] = [
    ("size_t", "c_size_t", 8),
    ("ptrdiff_t", "c_ptrdiff_t", 8),
    ("intptr_t", "c_intptr_t", 8),
    ("uintptr_t", "c_intptr_t", 8),
    ("int64_t", "c_int64_t", 8),
    ("uint64_t", "c_int64_t", 8),
    ("int32_t", "c_int32_t", 4),
    ("uint32_t", "c_int32_t", 4),
    ("int16_t", "c_int16_t", 2),
    ("uint16_t", "c_int16_t", 2),
    ("int8_t", "c_int8_t", 1),
    ("uint8_t", "c_int8_t", 1),
    ("long", "c_long", 8),
];

/// The interface that a C function should have.
pub(super) struct Wanted {
    pub name: String,
    pub label: Name,
    pub dummies: Vec<Dummy>,
    pub result: Option<Spelt>,
}

pub(super) struct Dummy {
    pub name: String,
    /// Its place in the interface that is being updated.
    pub old_place: Option<usize>,
    /// `None` where that interface has a derived type or a procedure for it, which stays.
    pub spelt: Option<Spelt>,
    pub is_value: bool,
    pub is_input: bool,
    pub is_array: bool,
}

/// A Fortran type.
#[derive(Clone)]
pub(super) struct Spelt {
    pub text: String,
    /// The name that it needs from `iso_c_binding`.
    pub kind: Option<&'static str>,
    pub ty: Type,
}

impl Wanted {
    /// `None` where a type is not interoperable, or no one interface fits all the calls.
    pub fn new(
        analysis: &Analysis,
        function: &Definition,
        name: Option<&str>,
        calls: &[Call],
        old: Option<&Interface>,
    ) -> Option<Self> {
        let Entity::Procedure(Some(signature)) = &function.entity else { return None };
        let (count, is_subroutine) = (signature.parameters.len(), signature.result == Type::Void);
        let fits = |call: &Call| call.arguments.len() == count && call.is_subroutine == is_subroutine;
        // An optional dummy may be left out.
        let may_fit = |call: &Call| {
            old.is_some_and(|it| it.sites.parameters.len() == count) && call.arguments.len() < count
        };
        if signature.rest == Rest::Variadic || !calls.iter().all(|call| fits(call) || may_fit(call)) {
            return None;
        }

        let sites = function.sites.as_deref().cloned().unwrap_or_default();
        let c_names: Vec<_> =
            (0..count).map(|at| sites.parameters.get(at).map(|it| it.name).unwrap_or_default()).collect();
        let old_places = old.map_or(vec![None; count], |old| matched(&c_names, old));
        let name =
            name.map_or_else(|| fresh_name(function.symbol.name.trim_end_matches('_'), &[]), str::to_owned);
        let mut taken = vec![name.clone()];
        taken.extend(old.iter().flat_map(|old| &old.sites.parameters).map(|it| it.name.to_string()));

        let mut dummies = Vec::new();
        for (place, parameter) in signature.parameters.iter().enumerate() {
            let old_place = old_places[place];
            let name = match old.zip(old_place).and_then(|(old, at)| old.sites.parameters.get(at)) {
                Some(site) => site.name.to_string(),
                None => fresh_name(&c_names[place], &taken),
            };
            taken.push(name.clone());

            let text =
                sites.parameters.get(place).map(|site| analysis.text_at(site.span)).unwrap_or_default();
            let passed: Vec<_> = calls.iter().filter_map(|call| argument_for(call, place, &name)).collect();
            let old_type = old.zip(old_place).and_then(|(old, at)| old.explicit_type(at));
            dummies.push(Dummy {
                name,
                old_place,
                ..Evidence { parameter, text: &text, passed, old_type }.dummy()?
            });
        }

        let result_text = sites.result.map(|span| analysis.text_at(span)).unwrap_or_default();
        let result = if is_subroutine { None } else { Some(spelt(&signature.result, &result_text)?) };
        Some(Self { name, label: function.symbol.name, dummies, result })
    }
}

impl Interface<'_> {
    pub(super) fn explicit_type(&self, place: usize) -> Option<&Type> {
        let mut explicit =
            self.signature.parameters.iter().filter(|it| it.role == forelink_model::Role::Explicit);
        Some(&explicit.nth(place)?.ty)
    }
}

/// For each C parameter, the dummy that stands for it: by place where the counts agree, and otherwise by name.
fn matched(c_names: &[Name], old: &Interface) -> Vec<Option<usize>> {
    let dummies = &old.sites.parameters;
    if dummies.len() == c_names.len() {
        return (0..dummies.len()).map(Some).collect();
    }

    let by_name = |name: &Name| dummies.iter().position(|it| it.name.eq_ignore_ascii_case(name));
    let named: Vec<_> = c_names.iter().map(by_name).collect();
    let is_free = |place: &usize| *place < dummies.len() && !named.contains(&Some(*place));
    named.iter().enumerate().map(|(place, own)| own.or(Some(place).filter(is_free))).collect()
}

fn argument_for<'c>(call: &'c Call, place: usize, name: &str) -> Option<&'c Argument> {
    let by_keyword =
        call.arguments.iter().find(|it| it.keyword.is_some_and(|own| own.eq_ignore_ascii_case(name)));
    by_keyword.or(call.arguments.get(place).filter(|it| it.keyword.is_none()))
}

/// A Fortran name starts with a letter, and differs from the others in more than case.
fn fresh_name(c_name: &str, taken: &[String]) -> String {
    let letters = c_name.trim_start_matches(|letter: char| !letter.is_ascii_alphabetic());
    let mut name: String = letters.chars().take(MAX_NAME_LENGTH).collect();
    if name.is_empty() {
        name = format!("arg{}", taken.len());
    }
    let is_kind = |name: &str| name.to_ascii_lowercase().starts_with("c_") && !name.ends_with('_');
    while is_kind(&name) || taken.iter().any(|other| other.eq_ignore_ascii_case(&name)) {
        name.push('_');
    }
    name
}

/// `text` is the C declaration, whose own word for the type is kept where Fortran has one.
fn spelt(ty: &Type, text: &str) -> Option<Spelt> {
    let count = |wanted| words(text).filter(|(_, word)| *word == wanted).count();
    let is_named = |(word, _, bytes): &&(&'static str, &str, u8)| {
        count(*word) > 0 && (*ty == Type::Integer(*bytes) || *ty == Type::Character && *bytes == 1)
    };

    let (keyword, kind) = match NAMED_KINDS.iter().find(is_named) {
        Some(_) if count("long") == 2 => ("integer(", "c_long_long"),
        Some((_, kind, _)) => ("integer(", *kind),
        None if *ty == Type::Character => ("character(kind=", "c_char"),
        None => {
            let (keyword, kind, _) = c_kind(ty)?;
            return Some(Spelt { text: format!("{keyword}({kind})"), kind: Some(kind), ty: ty.clone() });
        }
    };
    Some(Spelt { text: format!("{keyword}{kind})"), kind: Some(kind), ty: ty.clone() })
}

/// All that is known about one parameter.
struct Evidence<'e> {
    parameter: &'e Parameter,
    /// Its declaration in C.
    text: &'e str,
    passed: Vec<&'e Argument>,
    old_type: Option<&'e Type>,
}

impl Evidence<'_> {
    fn dummy(&self) -> Option<Dummy> {
        let by_value = |spelt| Dummy {
            name: String::new(),
            old_place: None,
            spelt,
            is_value: true,
            is_input: false,
            is_array: false,
        };
        let Type::Pointer(target) = &self.parameter.ty else {
            let is_kept = matches!(
                (&self.parameter.ty, self.old_type.map(pointee)),
                (Type::Record(_), Some(Type::Record(_)))
            );
            return Some(by_value(if is_kept { None } else { Some(spelt(&self.parameter.ty, self.text)?) }));
        };

        let element = target.element();
        let known: Vec<_> = self.passed.iter().filter(|it| it.ty != Type::Unknown).collect();
        let old_is_address = matches!(self.old_type, Some(Type::Pointer(old)) if **old == Type::Void);
        let passes_addresses = match known.as_slice() {
            [] => old_is_address,
            known => known.iter().all(|it| matches!(it.ty, Type::Pointer(_)) && it.shape != Shape::Array),
        };
        if passes_addresses && !matches!(element, Type::Pointer(_)) {
            return Some(by_value(spelt(&self.parameter.ty, "")));
        }

        let spelt = match (element, self.old_type.map(pointee)) {
            (Type::Record(_), Some(Type::Record(_))) => None,
            (Type::Function(_), Some(Type::Function(_))) => {
                return Some(Dummy { is_value: false, ..by_value(None) });
            }
            // A procedure would need an interface of its own.
            (Type::Function(_), _) if !self.passed.is_empty() => return None,
            _ if *element == Type::Character || c_kind(element).is_some() => spelt(element, self.text),
            _ if known.is_empty() => return Some(by_value(spelt(&self.parameter.ty, ""))),
            // C takes any address, and so does Fortran's assumed type.
            _ => Some(Spelt { text: "type(*)".to_owned(), kind: None, ty: Type::Unknown }),
        };
        Some(Dummy {
            is_value: false,
            is_input: self.is_input(),
            is_array: self.is_array(target)?,
            ..by_value(spelt)
        })
    }

    fn is_input(&self) -> bool {
        let before_star = self.text.split(['*', '[']).next().unwrap_or_default();
        let is_const =
            words(before_star).any(|(_, word)| word == "const") && self.text.matches('*').count() <= 1;
        match self.parameter.access {
            Access::Writes => false,
            // An interface that is there already is changed only for what C itself declares.
            Access::Reads => is_const || self.old_type.is_none(),
            Access::Unknown | Access::Unused | Access::PassedOn => is_const,
        }
    }

    /// C does not say whether a pointer is to one thing or to many. The callers decide, and then the body.
    fn is_array(&self, target: &Type) -> Option<bool> {
        let has = |shape| self.passed.iter().any(|it| it.shape == shape);
        let was_array = matches!(self.old_type, Some(Type::Pointer(old)) if matches!(**old, Type::Array(..)));
        match (has(Shape::Array), has(Shape::Scalar)) {
            (true, true) => None,
            (false, false) if self.old_type.is_some() && !self.passed.is_empty() => Some(was_array),
            (false, false) => Some(
                was_array || matches!(target, Type::Array(..) | Type::Character) || self.text.contains('['),
            ),
            (is_array, _) => Some(is_array),
        }
    }
}

/// What a dummy holds, whether or not it is passed by address.
pub(super) fn pointee(ty: &Type) -> &Type {
    match ty {
        Type::Pointer(target) if **target != Type::Void => target.element(),
        other => other,
    }
}
