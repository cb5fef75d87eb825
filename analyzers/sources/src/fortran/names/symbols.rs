//! What names stand for.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use forelink_model::{CallbackSite, Gap, Name, Signature, Sites, Type};
use rustc_hash::FxHashMap;

use super::libraries::Library;
use crate::fortran::bodies::intrinsics::Intrinsic;
use crate::fortran::text::cursor::Cursor;

/// Kinds are sizes in bytes, as with every compiler that forelink knows.
#[derive(Clone, Default, PartialEq, Hash)]
pub enum Ty {
    /// Also a known type of an unknown kind.
    #[default]
    Unknown,
    Integer(u8),
    Real(u8),
    Complex(u8),
    Logical(u8),
    Character(Length),
    Derived(Arc<Derived>),
    /// `class(t)` or `class(*)`.
    Polymorphic(Option<Arc<Derived>>),
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Length {
    Known(u32),
    /// `*` or `:`.
    Assumed,
    Unknown,
}

#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub enum Shape {
    #[default]
    Scalar,
    /// Explicit shape or assumed size: the elements alone are passed.
    Contiguous {
        rank: u8,
        count: Option<u32>,
    },
    /// Assumed or deferred shape.
    Described {
        rank: u8,
    },
    AnyRank,
}

#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub enum Constant {
    #[default]
    No,
    /// The compiler or its optimiser may know the value.
    Perhaps,
    /// A constant whose value was not worked out.
    Opaque,
    Integer(i64),
    Logical(bool),
    Text(Name),
}

#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub struct Attributes(u16);

impl Attributes {
    pub const DUMMY: Self = Self(1);
    pub const VALUE: Self = Self(1 << 1);
    pub const OPTIONAL: Self = Self(1 << 2);
    pub const POINTER: Self = Self(1 << 3);
    pub const ALLOCATABLE: Self = Self(1 << 4);
    pub const EXTERNAL: Self = Self(1 << 5);
    pub const PARAMETER: Self = Self(1 << 6);
    pub const INTENT_IN: Self = Self(1 << 7);
    /// `intent(out)` or `intent(inout)`.
    pub const INTENT_OUT: Self = Self(1 << 8);
    pub const COMMON: Self = Self(1 << 9);
    pub const EQUIVALENCED: Self = Self(1 << 10);
    pub const INITIALISED: Self = Self(1 << 11);
    /// A directive lets it take any type, kind and rank.
    pub const UNCHECKED: Self = Self(1 << 12);
    /// A statement gives its type, which is not the implicit one.
    pub const TYPED: Self = Self(1 << 13);
    pub const DEVICE: Self = Self(1 << 14);

    /// Whether it has any of these.
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOr for Attributes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::BitOrAssign for Attributes {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

#[derive(Clone, Default, Hash)]
pub struct Symbol {
    pub meaning: Meaning,
    pub ty: Ty,
    pub shape: Shape,
    pub attributes: Attributes,
    pub constant: Constant,
    /// The linker's name for a module variable.
    pub link: Option<Name>,
    /// The type of this name, which a generic may share.
    pub derived: Option<Arc<Derived>>,
    /// The assumption that its declaration rests on, through its kind or its value too.
    pub premise: Option<Name>,
}

#[derive(Clone, Default, Hash)]
pub enum Meaning {
    /// A variable or constant, or a procedure without an interface: only its use tells which.
    #[default]
    Object,
    Procedure(Arc<Procedure>),
    Generic(Arc<Generic>),
    Type,
    Intrinsic(Option<&'static Intrinsic>),
    StatementFunction,
    /// A library's member, under its own name.
    Library(Library, Name),
    /// It comes from a module or a statement that could not be read.
    Unknown,
}

#[derive(Clone, Default, Hash)]
pub struct Generic {
    pub specifics: Vec<Arc<Procedure>>,
    /// It may have further specifics.
    pub partial: bool,
}

#[derive(Clone)]
pub struct Procedure {
    pub written: Name,
    pub link: Link,
    pub dummies: Vec<(Name, Arc<Symbol>)>,
    pub result: Option<(Name, Arc<Symbol>)>,
    pub elemental: bool,
    pub bind_c: bool,
    pub space: Space,
    /// The assumption that its header or one of its dummies rests on.
    pub premise: Option<Name>,
    /// Set where another language may define it.
    pub foreign: Option<(Option<Arc<Signature>>, Sites)>,
}

impl Procedure {
    pub fn as_callback(&self, parameter: usize) -> CallbackSite {
        // Interfaces may share one another to any depth, so only one level is kept.
        let sites = self.foreign.as_ref().map(|(_, sites)| Sites { callbacks: Vec::new(), ..sites.clone() });
        CallbackSite { parameter, name: self.written, sites }
    }
}

impl Hash for Procedure {
    /// A dummy procedure counts by its name alone, since interfaces may share one another to any depth.
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.written, self.link, self.elemental, self.bind_c, self.space, self.premise, &self.foreign)
            .hash(state);
        for (name, symbol) in self.dummies.iter().chain(&self.result) {
            match &symbol.meaning {
                Meaning::Procedure(procedure) => (name, procedure.written, symbol.attributes).hash(state),
                _ => (name, symbol).hash(state),
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Link {
    /// Abstract, a dummy or a pointer.
    None,
    /// Its symbol follows the flags of the file that calls it.
    External,
    Symbol(Name),
}

/// Where a procedure runs.
#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub enum Space {
    #[default]
    Host,
    Device,
    Both,
    Kernel,
}

pub struct Derived {
    pub name: Name,
    pub parent: Option<Arc<Derived>>,
    pub components: FxHashMap<&'static str, Arc<Symbol>>,
    /// As C sees it.
    pub layout: Type,
    /// How many members the layout has, with those of its members.
    pub weight: usize,
    /// Stands for all the rest in a hash, which would otherwise visit a shared type once for each way to it.
    pub digest: u64,
}

impl Hash for Derived {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

impl PartialEq for Derived {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Derived {
    /// A type that has no components to name.
    pub fn opaque(name: &str, layout: Type) -> Arc<Self> {
        let name = Name::from(name);
        Arc::new(Self {
            name,
            parent: None,
            components: FxHashMap::default(),
            layout,
            weight: 1,
            digest: digest_of(&name),
        })
    }

    /// Itself, then the types that it extends.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |derived| derived.parent.as_deref())
    }
}

/// What may supply the names that nothing else declares.
#[derive(Clone, Default, Hash)]
pub struct Surroundings {
    pub libraries: Vec<Library>,
    pub unknown_module: bool,
    /// The first included file that is absent.
    pub absent_include: Option<Name>,
}

impl Surroundings {
    pub fn add(&mut self, other: &Self) {
        for library in &other.libraries {
            self.add_library(*library);
        }
        self.unknown_module |= other.unknown_module;
        self.absent_include = self.absent_include.or(other.absent_include);
    }

    /// Takes the quoted name of a file that was not found.
    pub fn lack_include(&mut self, quoted: &str) {
        self.absent_include.get_or_insert(Name::from(Cursor(quoted).string()));
    }

    pub fn add_library(&mut self, library: Library) {
        if !self.libraries.iter().any(|known| known.name == library.name) {
            self.libraries.push(library);
        }
    }

    pub fn is_open(&self) -> bool {
        self.unknown_module || self.absent_include.is_some()
    }
}

/// What a module file holds. Its hash covers everything that a user of it can see.
pub struct Module {
    pub name: Name,
    pub public: FxHashMap<&'static str, Arc<Symbol>>,
    /// Only its submodules see these.
    pub private: FxHashMap<&'static str, Arc<Symbol>>,
    pub surroundings: Surroundings,
    /// Whether its users see what its surroundings supply.
    pub public_by_default: bool,
    /// The gaps that the premises of its members may stand for.
    pub causes: Vec<Arc<Gap>>,
    pub digest: u64,
}

impl Hash for Module {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

pub fn digest_of(value: &impl Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, value)
}

impl Shape {
    pub fn rank(self) -> Option<u8> {
        match self {
            Self::Scalar => Some(0),
            Self::Contiguous { rank, .. } | Self::Described { rank } => Some(rank),
            Self::AnyRank => None,
        }
    }
}

impl Ty {
    pub fn kind(&self) -> Option<u8> {
        match self {
            Self::Integer(kind) | Self::Real(kind) | Self::Complex(kind) | Self::Logical(kind) => Some(*kind),
            Self::Character(_) => Some(1),
            _ => None,
        }
    }

    pub fn derived(&self) -> Option<&Arc<Derived>> {
        match self {
            Self::Derived(derived) | Self::Polymorphic(Some(derived)) => Some(derived),
            _ => None,
        }
    }

    /// Whether a dummy of this type takes an argument of the other, where that is known.
    pub fn accepts(&self, actual: &Self) -> Option<bool> {
        match (self, actual) {
            (Self::Polymorphic(None), _) | (Self::Character(_), Self::Character(_)) => Some(true),
            (Self::Unknown, _) | (_, Self::Unknown) => None,
            (Self::Polymorphic(Some(base)), _) => {
                Some(actual.derived().is_some_and(|derived| derived.lineage().any(|other| other == &**base)))
            }
            (Self::Derived(derived), _) => Some(actual.derived() == Some(derived)),
            _ => Some(self == actual),
        }
    }
}

impl Symbol {
    pub fn meaning(meaning: Meaning) -> Arc<Self> {
        Arc::new(Self { meaning, ..Self::default() })
    }

    pub fn constant(ty: Ty, constant: Constant) -> Self {
        Self { ty, constant, attributes: Attributes::PARAMETER | Attributes::TYPED, ..Self::default() }
    }

    pub fn of_type(derived: Arc<Derived>) -> Self {
        Self { meaning: Meaning::Type, derived: Some(derived), ..Self::default() }
    }

    /// Generics of one name add up, wherever they come from. Otherwise the nearer meaning holds.
    pub fn merged(near: Arc<Self>, far: &Arc<Self>) -> Arc<Self> {
        let mut generic = match (&near.meaning, &far.meaning) {
            _ if Arc::ptr_eq(&near, far) => return near,
            (Meaning::Generic(generic), _) | (Meaning::Type, Meaning::Generic(generic)) => {
                Generic::clone(generic)
            }
            _ => return near,
        };

        match &far.meaning {
            Meaning::Generic(other) => {
                let is_new = |found: &&Arc<Procedure>| {
                    !generic.specifics.iter().any(|known| Arc::ptr_eq(known, found))
                };
                let added: Vec<_> = other.specifics.iter().filter(is_new).cloned().collect();
                generic.specifics.extend(added);
                generic.partial |= other.partial;
            }
            Meaning::Unknown | Meaning::Library(..) => generic.partial = true,
            _ => {}
        }
        let derived = near.derived.clone().or_else(|| far.derived.clone());
        Arc::new(Self { meaning: Meaning::Generic(Arc::new(generic)), derived, ..Self::default() })
    }
}
