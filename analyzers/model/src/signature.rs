//! Calling conventions: what really passes between a caller and a callee, whatever their languages.

use std::fmt;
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
    /// The other pointer types that a C body takes it for: those that it is cast to, and `void *` where only
    /// its bytes are moved.
    pub also_taken_as: Vec<Type>,
}

impl Parameter {
    pub fn new(ty: Type, role: Role, access: Access) -> Self {
        Self { ty, role, access, also_taken_as: Vec::new() }
    }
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
    /// A Fortran body only hands it to other procedures, so its declared type may mean nothing.
    PassedOn,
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
    /// x87's `long double` has 10 bytes, and is stored in 16.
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
    /// `None` where the layout is unknown: an incomplete type, a union, bit fields.
    pub members: Option<Vec<Member>>,
    /// The largest alignment that `#pragma pack` leaves its members.
    pub packing: Option<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub name: Name,
    pub ty: Type,
    /// The statement that declares it, and the type within that, where they stand in the file itself.
    pub declaration: Option<Span>,
    pub type_span: Option<Span>,
}

const POINTER_BYTES: u64 = 8;

impl Type {
    pub fn pointer(self) -> Self {
        Self::Pointer(Arc::new(self))
    }

    /// The type of one element, through any number of array dimensions.
    pub fn element(&self) -> &Self {
        match self {
            Self::Array(element, _) => element.element(),
            other => other,
        }
    }

    /// The size and the alignment in bytes, where both are known.
    pub fn layout(&self) -> Option<(u64, u64)> {
        match self {
            Self::Integer(bytes) | Self::Logical(bytes) | Self::Real(bytes) => {
                let stored = u64::from(*bytes).next_power_of_two();
                Some((stored, stored))
            }
            Self::Complex(part) => Self::Real(*part).layout().map(|(size, alignment)| (2 * size, alignment)),
            Self::Character => Some((1, 1)),
            Self::Pointer(_) => Some((POINTER_BYTES, POINTER_BYTES)),
            Self::Array(element, count) => {
                let (size, alignment) = element.layout()?;
                Some((size.checked_mul(u64::from((*count)?))?, alignment))
            }
            Self::Record(record) => record.layout().map(|layout| (layout.size, layout.alignment)),
            Self::Unknown | Self::Void | Self::Descriptor | Self::Function(_) | Self::MpiHandle(_) => None,
        }
    }
}

pub struct RecordLayout {
    /// One for each member.
    pub offsets: Vec<u64>,
    pub size: u64,
    pub alignment: u64,
}

impl Record {
    /// With no packing.
    pub fn new(name: Name, span: Option<Span>, members: Option<Vec<Member>>) -> Self {
        Self { name, span, members, packing: None }
    }

    /// Where the members lie.
    pub fn layout(&self) -> Option<RecordLayout> {
        let mut layout = RecordLayout { offsets: Vec::new(), size: 0, alignment: 1 };
        for member in self.members.as_ref()? {
            let (size, natural) = member.ty.layout()?;
            let alignment = self.packing.map_or(natural, |most| natural.min(most.into()));
            let offset = layout.size.checked_next_multiple_of(alignment)?;
            layout.offsets.push(offset);
            layout.size = offset.checked_add(size)?;
            layout.alignment = layout.alignment.max(alignment);
        }
        layout.size = layout.size.checked_next_multiple_of(layout.alignment)?;
        Some(layout)
    }
}

impl fmt::Display for Type {
    /// As C would spell it on 64-bit Linux.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match self {
            Self::Unknown => "?",
            Self::Void => "void",
            Self::Integer(2) => "short",
            Self::Integer(4) => "int",
            Self::Integer(8) => "long",
            Self::Integer(bytes) => return write!(formatter, "int{}_t", u32::from(*bytes) * 8),
            Self::Logical(1) => "bool",
            Self::Logical(bytes) => return write!(formatter, "logical({bytes})"),
            Self::Real(2) => "_Float16",
            Self::Real(4) => "float",
            Self::Real(8) => "double",
            Self::Real(_) => "long double",
            Self::Complex(part) => return write!(formatter, "{} _Complex", Self::Real(*part)),
            Self::Character => "char",
            Self::Pointer(target) => {
                return match target.element() {
                    inner @ Self::Pointer(_) => write!(formatter, "{inner}*"),
                    inner => write!(formatter, "{inner} *"),
                };
            }
            Self::Array(element, Some(count)) => return write!(formatter, "{element}[{count}]"),
            Self::Array(element, None) => return write!(formatter, "{element}[]"),
            Self::Descriptor => "descriptor *",
            Self::Record(record) if record.name.is_empty() => "struct",
            Self::Record(record) => return write!(formatter, "struct {}", record.name),
            Self::Function(_) => "function",
            Self::MpiHandle(name) => name.as_str(),
        };
        formatter.write_str(word)
    }
}

impl fmt::Display for Signature {
    /// As a C function type: `double (int *, double *)`.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = self.parameters.iter().map(|parameter| parameter.ty.to_string());
        let rest = (self.rest == Rest::Variadic).then(|| "...".to_owned());
        write!(formatter, "{} ({})", self.result, listed.chain(rest).collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_lie_at_their_natural_alignment() {
        let member = |ty| Member { name: Name::from("m"), ty, declaration: None, type_span: None };
        let text = Type::Array(Arc::new(Type::Character), Some(3));
        let members = [Type::Integer(4), Type::Complex(8), text].map(member).to_vec();
        let layout = Record::new(Name::from("r"), None, Some(members)).layout().unwrap();
        assert_eq!((layout.offsets, layout.size), (vec![0, 8, 24], 32));
    }

    #[test]
    fn types_read_as_c() {
        assert_eq!(Type::Void.pointer().pointer().to_string(), "void **");
        assert_eq!(Type::Array(Arc::new(Type::Real(8)), None).pointer().to_string(), "double *");
    }
}
