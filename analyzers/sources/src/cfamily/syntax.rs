//! What is kept of a parsed file. No name in it is resolved yet, so all includers of a header can share it.

use std::sync::OnceLock;

use forelink_model::{Hidden, Mention, Name, Span};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::scopes::qualify;
use crate::preprocess::Token;

/// The premise of a name whose declaration starts with a macro that nothing defines. It stays within this
/// module: a fact rests on the absent header instead.
pub const UNDEFINED_MACRO: &str = "<undefined macro>";

/// One file, with the headers that are included in the middle of its declarations.
#[derive(Default)]
pub struct Fragment {
    /// A `}` closes nothing, so statements may have been read as declarations.
    pub has_stray_brace: bool,
    /// Members and local types too, each in its own scope.
    pub declarations: Vec<Declaration>,
    /// The declarations of each unqualified name.
    pub index: FxHashMap<Name, SmallVec<[u32; 1]>>,
    /// The declarations that may put something in an object.
    pub definitions: Vec<u32>,
    /// The classes that are defined outside their scopes.
    pub qualified_classes: Vec<u32>,
    /// Each `using namespace` and inline namespace, with the scope that holds it.
    pub directives: Vec<(Name, Path)>,
    pub unread: Vec<Unread>,
    /// The first use of each construct that only a CUDA compiler knows.
    pub kernel_syntax: Vec<Token>,
    /// The uses of what only some versions have.
    pub versioned: Vec<Mention>,
    /// It holds an explicit instantiation.
    pub instantiates: bool,
    /// It holds an OpenACC or OpenMP target directive.
    pub may_offload: bool,
    /// It holds `visibility("default")`.
    pub has_export_attribute: bool,
    /// It sets visibility in a way that is not followed: by a pragma, or by `[[gnu::visibility]]`.
    pub exports_otherwise: bool,
    /// The names in `#pragma weak` and `#pragma acc routine(name)`.
    pub named_in_pragmas: Vec<(Name, Traits)>,
}

/// A declaration that could not be parsed.
pub struct Unread {
    pub span: Span,
    /// The identifiers that it may declare.
    pub names: Vec<Name>,
    /// The same, as a blind spot has them.
    pub hides: OnceLock<Hidden>,
    /// False for what is plainly no definition.
    pub may_define: bool,
    /// It starts as the use of a macro does.
    pub is_like_macro: bool,
    pub reason: &'static str,
}

/// What surrounds a declaration within its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    /// The namespaces and classes, as `geo::Grid`.
    pub scope: Name,
    /// Set within `extern "C"` or `extern "C++"`.
    pub c_linkage: Option<bool>,
    /// Within an unnamed namespace or a function.
    pub internal: bool,
}

impl Context {
    pub fn within(self, outer: Self) -> Self {
        Self {
            scope: qualify(outer.scope, self.scope),
            c_linkage: self.c_linkage.or(outer.c_linkage),
            internal: self.internal || outer.internal,
        }
    }

    pub fn inside(self, name: Name) -> Self {
        Self { scope: qualify(self.scope, name), ..self }
    }
}

/// A set of specifiers and attributes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits(u32);

macro_rules! traits {
    ($bit:expr;) => {};
    ($bit:expr; $(#[$doc:meta])* $name:ident, $($rest:tt)*) => {
        $(#[$doc])*
        pub const $name: Self = Self(1 << $bit);
        traits!($bit + 1; $($rest)*);
    };
}

impl Traits {
    pub const NONE: Self = Self(0);
    traits! { 0;
        STATIC, EXTERN, INLINE, CONSTEXPR, VIRTUAL, PURE, DELETED, MEMBER, WEAK, NO_RETURN, THREAD_LOCAL,
        KERNEL, DEVICE, HOST, SHARED, TEMPLATE, SPECIALISATION, INSTANTIATION,
        /// `always_inline` or `__forceinline__`.
        ALWAYS_INLINE,
        /// `inline` with its meaning from before C99.
        GNU_INLINE,
        /// Emitted even where nothing uses it.
        USED,
        HIDDEN,
        /// Its visibility is `default` or `protected`, by an attribute of its own.
        EXPORTED,
        /// Its members do not lie at their natural alignment.
        ODD_LAYOUT,
        /// Under `#pragma pack(1)`, and so on.
        PACKED_TO_1, PACKED_TO_2, PACKED_TO_4,
        /// It is defined as another name for something.
        ALIAS,
        /// `acc routine` or `omp declare target`.
        OFFLOADED,
        /// Its body holds a launch, a device lambda or a directive.
        STARTS_DEVICE_CODE,
        /// It has an exception specification of any kind.
        MAY_BE_NOEXCEPT,
    }

    /// All that a class inherits from the pragmas and the class around it.
    pub const LAYOUT: Self =
        Self(Self::ODD_LAYOUT.0 | Self::PACKED_TO_1.0 | Self::PACKED_TO_2.0 | Self::PACKED_TO_4.0);
    pub const PACKINGS: [(u8, Self); 3] =
        [(1, Self::PACKED_TO_1), (2, Self::PACKED_TO_2), (4, Self::PACKED_TO_4)];

    pub fn only(self, wanted: Self) -> Self {
        Self(self.0 & wanted.0)
    }

    /// Whether it has any of `wanted`.
    pub fn has(self, wanted: Self) -> bool {
        self.0 & wanted.0 != 0
    }
}

impl std::ops::BitOr for Traits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::BitOrAssign for Traits {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// A name as it is written: `::geo::Grid<T>::size`.
#[derive(Clone, Debug)]
pub struct Path {
    /// An empty first part is the global scope.
    pub qualifiers: Vec<Name>,
    pub name: Name,
    /// The last template arguments in it.
    pub arguments: Vec<TypeSyntax>,
    /// The unqualified name.
    pub span: Span,
    /// The macro that it came through.
    pub maker: Option<Name>,
    /// In a declaration, also that of its types.
    pub premise: Option<Name>,
}

#[derive(Clone, Debug)]
pub enum TypeSyntax {
    Unknown,
    Auto,
    /// As a demangler spells it: `unsigned long`.
    Builtin(&'static str),
    Named(Box<Path>),
    /// After `struct`, `union` or `enum`.
    Tagged(Box<Path>),
    Const(Box<TypeSyntax>),
    Volatile(Box<TypeSyntax>),
    Pointer(Box<TypeSyntax>),
    /// With `&` or `&&`.
    Reference(Box<TypeSyntax>, &'static str),
    Array(Box<TypeSyntax>, Option<Box<Expression>>),
    Function(Box<FunctionSyntax>),
    /// A template argument that is no type.
    Value(Box<Expression>),
}

#[derive(Clone, Debug)]
pub struct FunctionSyntax {
    pub result: TypeSyntax,
    pub parameters: Vec<ParameterSyntax>,
    /// It ends in `...` or has a parameter pack.
    pub variadic: bool,
    /// C's `f()`.
    pub unspecified: bool,
    pub is_const: bool,
}

#[derive(Clone, Debug)]
pub struct ParameterSyntax {
    pub name: Name,
    pub ty: TypeSyntax,
    pub span: Span,
    pub has_default: bool,
}

#[derive(Debug)]
pub struct Declaration {
    pub path: Path,
    pub context: Context,
    pub traits: Traits,
    pub ty: TypeSyntax,
    pub what: What,
    pub template_parameters: Vec<Name>,
    /// The arguments that it, or its class, is specialised for.
    pub specialised_for: Vec<TypeSyntax>,
    /// The symbol that `asm("...")` gives it.
    pub label: Option<Name>,
    /// In `T x(a);`, which is kept both as a function and as a variable: `a`, which decides.
    pub deciding_name: Option<Name>,
    pub places: Places,
}

/// Each is set only where the text stands in the file itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Places {
    /// Up to the end of the declarator or, for a member variable, the whole statement.
    pub header: Option<Span>,
    pub static_keyword: Option<Span>,
    pub ty: Option<Span>,
}

#[derive(Debug)]
pub enum What {
    Function(Option<Box<Body>>),
    /// With its initialiser.
    Variable(Option<Expression>),
    /// `typedef`, or `using` with `=`.
    Alias,
    /// `None` where it is only declared.
    Class(Option<Class>),
    Enum,
    Enumerator(Option<i64>),
    Namespace,
    /// A `using` declaration or a namespace alias.
    Import(Box<Path>),
}

#[derive(Debug)]
pub struct Class {
    pub bases: Vec<TypeSyntax>,
    /// Its functions and variables, as indices into the fragment's declarations.
    pub members: Vec<u32>,
}

#[derive(Debug)]
pub struct Body {
    /// A constructor's list, each with its arguments.
    pub initialisers: Vec<(Path, Vec<Expression>)>,
    pub code: Expression,
    pub usage: FxHashMap<Name, Usage>,
    /// The scope of the types that it declares, relative to its file.
    pub local_scope: Option<Name>,
}

/// What a body does with the variables of one name.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// How often it is assigned. Taking its address counts as often.
    pub changes: u8,
    /// Its own value is used, and not only what it points to.
    pub escapes: bool,
    pub written_through: bool,
    pub indexed: bool,
}

/// Statements are expressions too. Only what decides the symbols that code refers to is kept.
#[derive(Clone, Debug)]
pub enum Expression {
    Unknown,
    /// Its type and, for a whole number, its value.
    Literal(&'static str, Option<i64>),
    String,
    This,
    Name(Box<Path>),
    /// With `.`. `a->b` is kept as `(*a).b`, under the operator `->`.
    Member(Box<Expression>, Box<Path>),
    Call(Box<Call>),
    /// Indexing is the operator `[]`, and `:` gives the elements of a range.
    Operator(&'static str, Vec<Expression>, Span),
    Cast(Box<TypeSyntax>, Box<Expression>, Span),
    /// Builds an object from arguments. `new` is the operator `new` around this.
    Construct(Box<TypeSyntax>, Vec<Expression>, Span),
    Braces(Vec<Expression>),
    Lambda(Box<Lambda>),
    Declare(Box<Local>),
    Block(Vec<Expression>),
    /// `if`, `?:`, and also `&&` and `||`.
    Branch(Box<Branch>),
    /// A condition and a body.
    Loop(Box<[Expression; 2]>),
    Switch(Box<[Expression; 2]>),
    Case,
    /// The target of a `goto`.
    Label,
    /// `return`, `break` or `continue`.
    Leave,
    /// `goto`, after which code may still be reached through a loop that holds a label.
    Jump,
    /// What parsing could not make sense of: its uses are uncertain.
    Unsure(Vec<Expression>),
    /// A statement that is there only by an assumption.
    Assumed(Name, Box<Expression>),
    /// An OpenMP or OpenACC directive, by its words, and the statement after it.
    Directive(Name, Span, Box<Expression>),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Expression,
    pub arguments: Vec<Expression>,
    /// What stands between `<<<` and `>>>`.
    pub launch: Option<Vec<Expression>>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Lambda {
    pub parameters: Vec<ParameterSyntax>,
    pub code: Expression,
    pub traits: Traits,
}

#[derive(Clone, Debug)]
pub struct Local {
    pub name: Name,
    pub span: Span,
    pub ty: TypeSyntax,
    pub traits: Traits,
    pub value: Option<Expression>,
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub condition: Expression,
    pub yes: Expression,
    pub no: Expression,
    pub is_constexpr: bool,
}

impl Declaration {
    pub fn new(path: Path, context: Context, what: What) -> Self {
        Self {
            path,
            context,
            traits: Traits::NONE,
            ty: TypeSyntax::Unknown,
            what,
            template_parameters: Vec::new(),
            specialised_for: Vec::new(),
            label: None,
            deciding_name: None,
            places: Places::default(),
        }
    }

    pub fn function(&self) -> Option<&FunctionSyntax> {
        match &self.ty {
            TypeSyntax::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn body(&self) -> Option<&Body> {
        match &self.what {
            What::Function(body) => body.as_deref(),
            _ => None,
        }
    }

    pub fn is_definition(&self) -> bool {
        let (member, external) = (self.traits.has(Traits::MEMBER), self.traits.has(Traits::EXTERN));
        match &self.what {
            What::Function(body) => body.is_some() || self.traits.has(Traits::ALIAS),
            What::Variable(_) if member => {
                self.traits.has(Traits::STATIC) && self.traits.has(Traits::INLINE | Traits::CONSTEXPR)
            }
            What::Variable(value) => value.is_some() || !external || self.traits.has(Traits::ALIAS),
            _ => false,
        }
    }
}

impl Path {
    pub fn of(token: &Token) -> Self {
        let Token { text: name, span, maker, premise, .. } = *token;
        Self { qualifiers: Vec::new(), name, arguments: Vec::new(), span, maker, premise }
    }
}
