//! Calling conventions: what really passes between a caller and a callee, whatever their languages.

use std::sync::Arc;

use crate::{Name, Span};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: Type,
    /// In the order in which they are passed, hidden ones included.
    pub parameters: Vec<Parameter>,
    pub rest: Rest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rest {
    None,
    /// `...`
    Variadic,
    /// C's `f()` outside a definition: nothing is said about the parameters.
    Unspecified,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// As passed: a Fortran dummy without `value` is a pointer.
    pub ty: Type,
    pub role: Role,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Explicit,
    /// The length of a character argument, and whether the callee needs it (`character*(*)`).
    HiddenLength {
        needed: bool,
    },
    /// Whether an `optional, value` argument is present.
    HiddenPresence,
    HiddenResult,
}

/// What the callee does with it, as far as `const`, `intent` or its body tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Unknown,
    /// The body never names it.
    Unused,
    Reads,
    Writes,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Unknown,
    Void,
    /// Sizes are in bytes. Enums are integers, and signedness does not matter to a call.
    Integer(u8),
    /// `logical`, or `bool` with one byte.
    Logical(u8),
    Real(u8),
    /// The size of one part.
    Complex(u8),
    /// `char` of any signedness, or `character`.
    Character,
    /// `type(c_ptr)` is a pointer to `Void`.
    Pointer(Arc<Type>),
    /// The count is that of all dimensions together, where it is known.
    Array(Arc<Type>, Option<u32>),
    /// The address of a Fortran array or string descriptor, or a `CFI_cdesc_t *`.
    Descriptor,
    Record(Arc<Record>),
    /// What a function pointer points to.
    Function(Option<Arc<Signature>>),
    /// `MPI_Comm` and its kin in C: a pointer in Open MPI, and an `int` in MPICH.
    MpiHandle(Name),
}

/// A struct, a derived type or a COMMON block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Record {
    pub name: Name,
    pub span: Option<Span>,
    /// `None` where the layout is unknown: an incomplete type, a union, bit fields, packing.
    pub members: Option<Vec<Member>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub name: Name,
    pub ty: Type,
    /// The statement that declares it, and the type within that, where they stand in the file itself.
    pub declaration: Option<Span>,
    pub type_span: Option<Span>,
}

impl Type {
    pub fn pointer(self) -> Self {
        Self::Pointer(Arc::new(self))
    }
}
