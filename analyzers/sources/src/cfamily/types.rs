//! Types with their typedefs resolved, and their spelling in C++ symbols.

use std::rc::Rc;

use forelink_model::{Name, Type};
use forelink_toolchain::Declared;
use smallvec::{SmallVec, smallvec};

use super::constants::IS_VALUE;
use super::scopes::qualify;
use super::syntax::{Expression, FunctionSyntax, Path, Traits, TypeSyntax, What};
use super::unit::{Entry, Site, Unit, Wanted};

/// A template argument of more parts than this counts as unknown, so that recursive templates cannot grow it.
const MAX_ARGUMENT_PARTS: usize = 24;

const ARITHMETIC: [&str; 15] = [
    "bool",
    "char",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "int",
    "unsigned int",
    "long",
    "unsigned long",
    "long long",
    "unsigned long long",
    "float",
    "double",
    "long double",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ty {
    #[default]
    Unknown,
    /// A name that nothing here declares, such as `std::vector`, with its template arguments.
    Foreign(Name, Rc<[Ty]>),
    /// A template's parameter, by its position.
    Parameter(usize),
    /// A template argument that is a number.
    Value(i64),
    Builtin(&'static str),
    /// From the catalog: its spelling and its layout.
    Library(Name, Type),
    /// By its qualified name.
    Class(Name, Rc<[Ty]>),
    Enum(Name, Rc<Ty>),
    Const(Rc<Ty>),
    Volatile(Rc<Ty>),
    Pointer(Rc<Ty>),
    Reference(Rc<Ty>, &'static str),
    Array(Rc<Ty>, Option<u32>),
    Function(Rc<FunctionTy>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FunctionTy {
    pub result: Ty,
    /// As they are passed: arrays are pointers, and an outermost `const` is gone.
    pub parameters: Vec<Ty>,
    pub variadic: bool,
    pub unspecified: bool,
    pub is_const: bool,
}

impl Ty {
    /// Without an outermost reference, `const` and `volatile`.
    pub fn bare(&self) -> &Self {
        match self {
            Self::Const(inner) | Self::Volatile(inner) | Self::Reference(inner, _) => inner.bare(),
            other => other,
        }
    }

    pub fn is_const(&self) -> bool {
        match self {
            Self::Const(_) => true,
            Self::Volatile(inner) | Self::Reference(inner, _) | Self::Array(inner, _) => inner.is_const(),
            _ => false,
        }
    }

    pub fn is_reference(&self) -> bool {
        matches!(self, Self::Reference(..))
    }

    pub fn is_real(&self) -> bool {
        matches!(self.bare(), Self::Builtin("float" | "double" | "long double"))
    }

    pub fn is_vague(&self) -> bool {
        matches!(self.bare(), Self::Unknown | Self::Foreign(..) | Self::Parameter(_))
    }

    /// Its name within `std`.
    pub fn standard_name(&self) -> Option<&'static str> {
        match self.bare() {
            Self::Foreign(name, _) => name.as_str().strip_prefix("std::"),
            _ => None,
        }
    }

    pub fn class_name(&self) -> Option<Name> {
        match self.bare() {
            Self::Class(name, _) => Some(*name),
            _ => None,
        }
    }

    pub fn arguments(&self) -> &[Self] {
        match self.bare() {
            Self::Class(_, arguments) | Self::Foreign(_, arguments) => arguments,
            _ => &[],
        }
    }

    pub fn pointer(self) -> Self {
        Self::Pointer(Rc::new(self))
    }

    pub fn pointee(&self) -> Option<&Self> {
        match self.bare() {
            Self::Pointer(inner) | Self::Array(inner, _) => Some(inner),
            _ => None,
        }
    }

    /// The type of the objects that a variable of this type holds.
    pub fn element(&self) -> &Self {
        match self {
            Self::Array(inner, _) | Self::Const(inner) | Self::Volatile(inner) => inner.element(),
            other => other,
        }
    }

    fn constant(self) -> Self {
        match self {
            Self::Array(element, count) => Self::Array(Rc::new((*element).clone().constant()), count),
            Self::Const(_) | Self::Reference(..) | Self::Unknown => self,
            other => Self::Const(Rc::new(other)),
        }
    }

    /// What a value of this type is passed as.
    pub fn decayed(&self) -> Self {
        match self.bare() {
            Self::Array(element, _) => Self::Pointer(element.clone()),
            function @ Self::Function(_) => function.clone().pointer(),
            other => other.clone(),
        }
    }

    /// The types that it is made of.
    pub fn parts(&self) -> SmallVec<[&Self; 8]> {
        match self {
            Self::Const(inner) | Self::Volatile(inner) | Self::Pointer(inner) => smallvec![&**inner],
            Self::Reference(inner, _) | Self::Array(inner, _) => smallvec![&**inner],
            Self::Class(_, arguments) | Self::Foreign(_, arguments) => arguments.iter().collect(),
            Self::Function(function) => function.parameters.iter().chain([&function.result]).collect(),
            _ => SmallVec::new(),
        }
    }

    /// Itself, where it is small enough to be a template's argument.
    pub fn limited(self) -> Self {
        let mut waiting = self.parts();
        for _ in 1..MAX_ARGUMENT_PARTS {
            let Some(next) = waiting.pop() else { break };
            waiting.extend(next.parts());
        }
        let is_small = waiting.is_empty();
        drop(waiting);
        if is_small { self } else { Self::Unknown }
    }

    /// Whether the two could be one type under other spellings.
    pub fn may_equal(&self, other: &Self) -> bool {
        let parts_agree =
            || self.parts().iter().zip(other.parts()).all(|(ours, theirs)| ours.may_equal(theirs));
        match (self, other) {
            _ if [self, other]
                .iter()
                .any(|ty| !ty.is_reference() && ty.is_vague() && ty.spelling().is_none()) =>
            {
                true
            }
            (Self::Class(ours, _), Self::Class(theirs, _))
            | (Self::Foreign(ours, _), Self::Foreign(theirs, _)) => ours == theirs && parts_agree(),
            _ if self.parts().is_empty() => self == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other) && parts_agree(),
        }
    }

    /// As a demangler prints it. `None` where syntax cannot tell.
    pub fn spelling(&self) -> Option<String> {
        Some(match self {
            Self::Unknown | Self::Parameter(_) | Self::Value(_) | Self::Array(..) | Self::Function(_) => {
                return None;
            }
            Self::Builtin(name) => (*name).to_owned(),
            Self::Library(name, _) | Self::Enum(name, _) => spell_name(*name)?,
            Self::Class(name, arguments) if arguments.is_empty() => spell_name(*name)?,
            // Default arguments and values are not followed.
            Self::Class(..) => return None,
            Self::Foreign(name, arguments) => spell_standard(name.strip_prefix("std::")?, arguments)?,
            Self::Const(inner) => inner.spelling()? + " const",
            Self::Volatile(inner) => inner.spelling()? + " volatile",
            Self::Reference(inner, mark) => inner.spelling()? + mark,
            Self::Pointer(inner) => match &**inner {
                Self::Function(function) => {
                    let result = function.result.spelling().filter(|result| !result.contains('('))?;
                    format!("{result} (*){}", function.spelling()?)
                }
                Self::Array(element, Some(count)) => format!("{} (*) [{count}]", element.spelling()?),
                other => other.spelling().filter(|inner| !inner.contains('('))? + "*",
            },
        })
    }
}

fn spell_name(name: Name) -> Option<String> {
    (!name.is_empty() && !name.contains('{')).then(|| name.to_string())
}

fn spell_standard(name: &str, arguments: &[Ty]) -> Option<String> {
    let close = |inner: &str| if inner.ends_with('>') { " >" } else { ">" };
    Some(match (name, arguments) {
        ("string", []) => {
            "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >".to_owned()
        }
        ("complex", [part]) => format!("std::complex<{}>", part.spelling()?),
        ("vector", [element]) => {
            let element = element.spelling()?;
            format!("std::vector<{element}, std::allocator<{element}{} >", close(&element))
        }
        _ => return None,
    })
}

impl FunctionTy {
    /// What follows a function's name in its demangled symbol.
    pub fn spelling(&self) -> Option<String> {
        let listed =
            self.parameters.iter().map(Ty::spelling).chain(self.variadic.then(|| Some("...".to_owned())));
        let list = listed.collect::<Option<Vec<_>>>()?.join(", ");
        Some(format!("({list}){}", if self.is_const { " const" } else { "" }))
    }
}

/// The type of `a + b`, for two arithmetic types.
pub fn common_type(left: &Ty, right: &Ty) -> Ty {
    let rank = |ty: &Ty| match ty.bare() {
        Ty::Builtin(name) => ARITHMETIC.iter().position(|known| known == name),
        Ty::Enum(..) => Some(0),
        _ => None,
    };
    let int = rank(&Ty::Builtin("int"));
    let widest = rank(left).zip(rank(right)).and_then(|(left, right)| Some(left.max(right)).max(int));
    widest.and_then(|rank| ARITHMETIC.get(rank)).map_or(Ty::Unknown, |name| Ty::Builtin(name))
}

pub const IS_TYPE: Wanted =
    |entry| matches!(entry.declaration.what, What::Alias | What::Class(_) | What::Enum);

impl<'u> Unit<'u> {
    pub fn resolve(&self, syntax: &TypeSyntax, site: &Site) -> Ty {
        let inner = |syntax| Rc::new(self.resolve(syntax, site));
        match syntax {
            TypeSyntax::Unknown | TypeSyntax::Auto => Ty::Unknown,
            TypeSyntax::Builtin(name) => Ty::Builtin(name),
            TypeSyntax::Value(value) => {
                self.constant(value, site).and_then(|known| known.value).map_or(Ty::Unknown, Ty::Value)
            }
            TypeSyntax::Named(path) => self.descend(|| self.named_type(path, site)),
            TypeSyntax::Tagged(path) => self.descend(|| self.tagged_type(path, site)),
            TypeSyntax::Const(syntax) => self.resolve(syntax, site).constant(),
            TypeSyntax::Volatile(syntax) => Ty::Volatile(inner(syntax)),
            TypeSyntax::Pointer(syntax) => Ty::Pointer(inner(syntax)),
            TypeSyntax::Reference(syntax, mark) => match self.resolve(syntax, site) {
                reference @ Ty::Reference(..) => reference,
                other => Ty::Reference(Rc::new(other), mark),
            },
            TypeSyntax::Array(element, size) => {
                let count = size.as_ref().and_then(|size| self.constant(size, site)?.value);
                Ty::Array(inner(element), count.and_then(|count| u32::try_from(count).ok()))
            }
            TypeSyntax::Function(function) => Ty::Function(Rc::new(self.function_type(function, site))),
        }
    }

    fn function_type(&self, syntax: &FunctionSyntax, site: &Site) -> FunctionTy {
        let passed = |ty: Ty| if ty.is_reference() { ty } else { ty.decayed() };
        let mut parameters: Vec<_> =
            syntax.parameters.iter().map(|each| passed(self.resolve(&each.ty, site))).collect();
        parameters.retain(|ty| *ty != Ty::Builtin("void"));
        let FunctionSyntax { variadic, unspecified, is_const, .. } = *syntax;
        FunctionTy { result: self.resolve(&syntax.result, site), parameters, variadic, unspecified, is_const }
    }

    /// The type that a declaration gives its name, under its template's arguments.
    pub fn type_of(&self, entry: &Entry, arguments: &[Ty]) -> Ty {
        let declared = || self.descend(|| self.resolve(&entry.declaration.ty, &entry.site(arguments)));
        match entry.declaration.what {
            What::Class(_) => {
                let count = entry.declaration.template_parameters.len();
                let count = count.max(usize::from(entry.declaration.traits.has(Traits::SPECIALISATION)));
                let padded = arguments.iter().cloned().chain(std::iter::repeat(Ty::Unknown));
                Ty::Class(entry.qualified(), padded.take(count).collect())
            }
            What::Enum => Ty::Enum(entry.qualified(), Rc::new(declared())),
            What::Alias => {
                let given = &arguments[..arguments.len().min(entry.declaration.template_parameters.len())];
                self.remember(&self.types, (entry.declaration, entry.context.scope, given.to_vec()), declared)
            }
            _ => declared(),
        }
    }

    pub fn template_arguments(&self, path: &Path, site: &Site) -> Vec<Ty> {
        let resolve = |argument: &TypeSyntax| match (self.resolve(argument, site), argument) {
            // The grammar takes a constant's name for a type's.
            (Ty::Foreign(..), TypeSyntax::Named(name)) if !self.find(name, site, IS_VALUE).is_empty() => {
                self.resolve(&TypeSyntax::Value(Box::new(Expression::Name(name.clone()))), site)
            }
            (ty, _) => ty.limited(),
        };
        path.arguments.iter().map(resolve).collect()
    }

    pub fn named_type(&self, path: &Path, site: &Site) -> Ty {
        if let Some(bound) = site.binding(path.name).filter(|_| path.qualifiers.is_empty()) {
            return bound.clone();
        }
        let is_alias: Wanted = |entry| matches!(entry.declaration.what, What::Alias);
        let found = self.find(path, site, if self.is_c() { is_alias } else { IS_TYPE });
        let Some(entry) = found.iter().find(|entry| !is_alias(entry)).or(found.first()) else {
            return self.undeclared_type(path, site);
        };
        if is_alias(entry) && !path.qualifiers.is_empty() && !path.arguments.is_empty()
            || found.len() > 1 && found.iter().all(is_alias)
        {
            self.has_guessed_types.set(true);
        }
        // Within a template, its own name and its members' names stand for the same arguments.
        let own = entry.declaration.template_parameters.iter().map_while(|&name| site.binding(name).cloned());
        let is_own = path.arguments.is_empty() && path.qualifiers.is_empty();
        self.type_of(entry, &if is_own { own.collect() } else { self.template_arguments(path, site) })
    }

    fn tagged_type(&self, path: &Path, site: &Site) -> Ty {
        let is_tag: Wanted = |entry| matches!(entry.declaration.what, What::Class(_) | What::Enum);
        if let Some(entry) = self.find(path, site, is_tag).first() {
            return self.type_of(entry, &self.template_arguments(path, site));
        }
        match self.library(Name::from(&format!("struct {}", path.name))).or_else(|| self.library(path.name)) {
            Some(Declared::Type { ty, canonical }) => Ty::Library(canonical, ty),
            // The mention itself declares it.
            _ if site.scope.is_empty() && !self.lacks_header => Ty::Class(path.name, Rc::default()),
            _ => Ty::Foreign(path.name, Rc::default()),
        }
    }

    fn undeclared_type(&self, path: &Path, site: &Site) -> Ty {
        let outermost = path.qualifiers.iter().find(|part| !part.is_empty());
        let in_std = outermost.is_some_and(|part| *part == "std");
        if (outermost.is_none() || (in_std && path.qualifiers.len() == 1))
            && let Some(Declared::Type { ty, canonical }) = self.library(path.name)
        {
            return match ARITHMETIC.iter().find(|name| canonical == **name) {
                Some(name) if !matches!(ty, Type::MpiHandle(_)) => Ty::Builtin(name),
                _ => Ty::Library(canonical, ty),
            };
        }

        if path.name == "bool" {
            return Ty::Builtin("bool");
        }

        let is_used_from_std =
            outermost.is_none() && !self.is_c() && !self.lacks_header && is_well_known(&path.name);
        let name = match outermost {
            _ if is_used_from_std => qualify(Name::from("std"), path.name),
            Some(&outermost) if (in_std && path.qualifiers.len() == 1) || outermost == "thrust" => {
                qualify(outermost, path.name)
            }
            _ => path.name,
        };
        Ty::Foreign(name, self.template_arguments(path, site).into())
    }
}

/// Whether an object of this class of `std` cannot exist without the C++ library.
pub fn needs_runtime(name: &str) -> bool {
    matches!(
        name,
        "vector"
            | "string"
            | "map"
            | "multimap"
            | "set"
            | "multiset"
            | "list"
            | "deque"
            | "queue"
            | "stack"
            | "priority_queue"
            | "unordered_map"
            | "unordered_set"
            | "valarray"
            | "ifstream"
            | "ofstream"
            | "fstream"
            | "stringstream"
            | "istringstream"
            | "ostringstream"
            | "thread"
            | "random_device"
            | "regex"
    )
}

fn is_well_known(name: &str) -> bool {
    needs_runtime(name)
        || matches!(name, "complex" | "unique_ptr" | "shared_ptr" | "array" | "ostream" | "istream")
}
