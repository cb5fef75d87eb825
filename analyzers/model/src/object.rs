//! What a source compiles to, under one set of flags.

use std::sync::Arc;

use crate::{DeviceCode, FilePath, Gap, Language, Name, Signature, Span, Type};

#[derive(Clone, Debug, Hash)]
pub struct Object {
    pub source: FilePath,
    pub language: Language,
    pub definitions: Vec<Definition>,
    /// One for each symbol and signature that the host code uses, and does not define with that signature.
    pub references: Vec<Reference>,
    /// Fortran interfaces to external procedures, called or not, and the C prototypes that the source
    /// itself holds. They put nothing in the object.
    pub declarations: Vec<Declaration>,
    pub device: DeviceCode,
    pub blind_spots: Vec<BlindSpot>,
    /// Those of [`SourceConfig::assumed_macros`](crate::SourceConfig::assumed_macros) that its text tests or uses.
    pub assumed_macros: Vec<Name>,
    /// The catalog's headers and modules that it uses: `mpi.h`, `cublas_v2.h`, `mpi_f08`.
    pub library_headers: Vec<(Name, Span)>,
    /// The Fortran modules that it uses and that were found nowhere.
    pub missing_modules: Vec<(Name, Span)>,
    /// The first use of global data or a function's address, which needs `-fPIC` in a shared library.
    pub needs_pic: Option<(Name, Span)>,
    /// The definitions that surely have hidden visibility, so that no shared library exports them, as indices.
    pub hidden: Vec<u32>,
    /// The C++ symbols that it defines or uses, and whose names differ between libstdc++'s two ABIs.
    pub dual_abi: Vec<Symbol>,
    pub faults: Vec<SourceFault>,
    pub demands: crate::Demands,
}

/// A name as the linker compares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol {
    /// The symbol itself or, for C++, its qualified name without template arguments: `geo::Grid::size`.
    pub name: Name,
    pub mangling: Mangling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mangling {
    Plain,
    /// The parameters in one canonical spelling, `(double const*, int)`, or `None` where syntax cannot
    /// tell the types or the overload. A variable in a namespace has an empty one. A template's instance has
    /// its arguments, `<float>`, where the text settles them.
    Cxx(Option<Name>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Certainty {
    /// It rests on an assumption, on an unresolved overload, or on what the optimiser does.
    Maybe,
    Certain,
}

#[derive(Clone, Debug, Hash)]
pub struct Definition {
    pub symbol: Symbol,
    /// As the user wrote it.
    pub written: Name,
    /// The name in the source. For a name that a macro makes, the macro's use.
    pub span: Span,
    pub binding: Binding,
    pub certainty: Certainty,
    /// The macro, header or module whose assumed value it rests on. It is the subject of one of the object's
    /// blind spots, or one of [`Object::assumed_macros`].
    pub premise: Option<Name>,
    pub entity: Entity,
    pub sites: Option<Box<Sites>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    Strong,
    /// `int x;` in C, where it is not common: as strong, and `-fcommon` would change that.
    Tentative,
    Common,
    /// Also inline functions and template instances.
    Weak,
    /// No other object sees it. It is kept to explain why a reference is undefined.
    Local,
}

#[derive(Clone, Debug, Hash)]
pub struct Reference {
    pub symbol: Symbol,
    /// As the user wrote it or, for one that the text does not show, the construct: `std::vector`, `print`.
    pub written: Name,
    /// The first use.
    pub span: Span,
    pub other_uses: Box<[Span]>,
    pub certainty: Certainty,
    /// As [`Definition::premise`].
    pub premise: Option<Name>,
    /// The compiler adds it: `GOMP_parallel`, `_gfortran_st_write`, `__cudaRegisterFatBinary`.
    pub implicit: bool,
    pub weak: bool,
    /// The definitions that hold the uses, as indices, for `--gc-sections`. Empty where that is unknown.
    pub within: Box<[u32]>,
    /// As the caller sees it.
    pub entity: Entity,
    /// The prototype or interface that the use goes through.
    pub sites: Option<Box<Sites>>,
}

#[derive(Clone, Debug, Hash)]
pub struct Declaration {
    pub symbol: Symbol,
    pub written: Name,
    pub span: Span,
    /// As [`Definition::premise`].
    pub premise: Option<Name>,
    pub entity: Entity,
    pub sites: Option<Box<Sites>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Entity {
    /// The signature is absent where it is unknown, and for C++ names, which no other language can call.
    Procedure(Option<Arc<Signature>>),
    /// The host stub of a `__global__` function.
    Kernel(Option<Arc<Signature>>),
    /// A variable or a COMMON block.
    Data(Type),
}

/// The places in a declaration that messages show and fixes edit. Each is set only where the text stands
/// in the file itself, not where a macro makes it.
#[derive(Clone, Debug, Default, Hash)]
pub struct Sites {
    /// From the declaration's first specifier to the end of its parameters and suffixes.
    pub header: Option<Span>,
    /// The declared name.
    pub name: Option<Span>,
    /// The word `static`.
    pub static_keyword: Option<Span>,
    /// The macro that makes the name, and the macros whose `#if`s chose its definition.
    pub naming_macros: Vec<Name>,
    /// Other declarations of the same C name in the unit, which a renaming must follow.
    pub other_names: Vec<Span>,
    /// Fortran's `bind(C, ...)`, whole.
    pub bind: Option<Span>,
    /// The expression after `name=`.
    pub label: Option<Span>,
    /// The Fortran module that holds the definition.
    pub module: Option<Name>,
    /// The result's type.
    pub result: Option<Span>,
    /// One for each explicit parameter.
    pub parameters: Vec<ParameterSite>,
    /// The Fortran procedures that are passed to it, and the interfaces that its dummy procedures have.
    pub callbacks: Vec<CallbackSite>,
}

#[derive(Clone, Debug, Hash)]
pub struct CallbackSite {
    /// An index into [`Sites::parameters`].
    pub parameter: usize,
    pub name: Name,
    /// Those of an interface body. A procedure that is defined has its own.
    pub sites: Option<Sites>,
}

#[derive(Clone, Debug, Hash)]
pub struct ParameterSite {
    /// Empty where it has none.
    pub name: Name,
    /// Its declaration or, for a call without an interface, the argument.
    pub span: Span,
    /// For such an argument that is a variable of the caller, the statement that gives its type.
    pub declaration: Option<Span>,
}

/// A part of a source that could not be read.
#[derive(Clone, Debug, Hash)]
pub struct BlindSpot {
    pub gap: Arc<Gap>,
    /// What the part may define.
    pub hides: Hidden,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Hidden {
    /// No definition: an absent header, say, leaves only declarations unknown.
    Nothing,
    /// The identifiers in it, in lower case.
    Names(Arc<[Name]>),
    Anything,
}

/// Something that stops the compiler.
#[derive(Clone, Debug, Hash)]
pub enum SourceFault {
    /// Two uses of one external procedure in a Fortran file disagree, which gfortran 10 and later reject.
    ArgumentMismatch {
        procedure: Name,
        call: Span,
        earlier: Span,
        toolchain_says: String,
        premise: Option<Name>,
    },
    /// `<<<`, `threadIdx` or the like, given to a compiler that does not know CUDA.
    KernelSyntax { construct: Name, span: Span, premise: Option<Name> },
}

impl Symbol {
    pub fn plain(name: impl Into<Name>) -> Self {
        Self { name: name.into(), mangling: Mangling::Plain }
    }

    /// Whether the linker would take the two for one.
    pub fn matches(self, other: Self) -> Option<Certainty> {
        match (self.mangling, other.mangling) {
            _ if self.name != other.name => None,
            (Mangling::Cxx(None), Mangling::Cxx(_)) | (Mangling::Cxx(_), Mangling::Cxx(None)) => {
                Some(Certainty::Maybe)
            }
            (ours, theirs) => (ours == theirs).then_some(Certainty::Certain),
        }
    }
}

/// Whether the templates of the C++ library may call a function of this unqualified name in a user's type.
pub fn is_called_by_libraries(name: &str) -> bool {
    name.starts_with("operator")
        || name.starts_with('~')
        || matches!(
            name,
            "begin"
                | "end"
                | "size"
                | "data"
                | "empty"
                | "swap"
                | "get"
                | "lock"
                | "unlock"
                | "push_back"
                | "insert"
                | "allocate"
                | "deallocate"
        )
}

impl std::fmt::Display for Symbol {
    /// As ld prints it.
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.mangling {
            Mangling::Cxx(Some(parameters)) => write!(formatter, "{}{parameters}", self.name),
            _ => write!(formatter, "{}", self.name),
        }
    }
}

impl Object {
    pub fn empty(source: FilePath, language: Language) -> Self {
        Self {
            source,
            language,
            definitions: Vec::new(),
            references: Vec::new(),
            declarations: Vec::new(),
            device: DeviceCode::default(),
            blind_spots: Vec::new(),
            assumed_macros: Vec::new(),
            library_headers: Vec::new(),
            missing_modules: Vec::new(),
            needs_pic: None,
            hidden: Vec::new(),
            dual_abi: Vec::new(),
            faults: Vec::new(),
            demands: crate::Demands::default(),
        }
    }

    /// The object of a source that could not be read at all.
    pub fn unknown(source: FilePath, language: Language, gap: Arc<Gap>) -> Self {
        Self {
            blind_spots: vec![BlindSpot { gap, hides: Hidden::Anything }],
            ..Self::empty(source, language)
        }
    }
}
