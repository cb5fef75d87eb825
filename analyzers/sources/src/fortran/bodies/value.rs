//! What is known of an expression's value, and the arithmetic of that.

use std::sync::Arc;

use forelink_model::Name;

use crate::fortran::names::symbols::{Constant, Length, Procedure, Ty};

/// Longer strings are no binding labels, and are not worth keeping.
pub const MAX_TEXT_BYTES: usize = 256;

#[derive(Clone, Default, Hash)]
pub struct Value {
    pub ty: Ty,
    pub rank: Option<u8>,
    pub constant: Constant,
    pub form: Form,
}

/// What matters about an expression when it is an argument.
#[derive(Clone, Default, Hash)]
pub enum Form {
    #[default]
    Plain,
    /// An array element, which may stand for the rest of its array.
    Element,
    /// An element of a pointer or assumed-shape array, which may not.
    LoneElement,
    /// A local pointer that nothing has set.
    Unset,
    Procedure(Option<Arc<Procedure>>),
    /// `c_funloc` of a procedure.
    Callback(Arc<Procedure>),
    /// `%val(x)`.
    ByValue,
    /// An alternate return.
    Label,
}

pub struct Argument<'c> {
    pub keyword: Option<&'c str>,
    pub value: Value,
    pub text: &'c str,
}

pub type Arguments<'c> = smallvec::SmallVec<[Argument<'c>; 2]>;

#[derive(Clone, Copy)]
pub enum Operator {
    Defined,
    Equivalence,
    Or,
    And,
    Comparison(fn(&i64, &i64) -> bool),
    Concatenation,
    Sum(fn(i64, i64) -> Option<i64>),
    Product(fn(i64, i64) -> Option<i64>),
    Power,
}

impl Operator {
    pub const NOT_PRECEDENCE: u8 = 5;
    pub const SIGN_PRECEDENCE: u8 = 8;
    pub const DEFINED_UNARY_PRECEDENCE: u8 = 11;

    pub fn precedence(self) -> u8 {
        match self {
            Self::Defined => 1,
            Self::Equivalence => 2,
            Self::Or => 3,
            Self::And => 4,
            Self::Comparison(_) => 6,
            Self::Concatenation => 7,
            Self::Sum(_) => 8,
            Self::Product(_) => 9,
            Self::Power => 10,
        }
    }

    /// The binary operator at the start of `text`, and its length.
    pub fn read(text: &[u8]) -> Option<(Self, usize)> {
        Some(match text {
            [b'+', ..] => (Self::Sum(i64::checked_add), 1),
            [b'-', ..] => (Self::Sum(i64::checked_sub), 1),
            [b'*', b'*', ..] => (Self::Power, 2),
            [b'*', ..] => (Self::Product(i64::checked_mul), 1),
            [b'/', b')', ..] | [b'>', b'>', b'>', ..] | [b'<', b'<', b'<', ..] => return None,
            [b'/', b'/', ..] => (Self::Concatenation, 2),
            [b'/', b'=', ..] => (Self::Comparison(i64::ne), 2),
            [b'/', ..] => (Self::Product(i64::checked_div), 1),
            [b'=', b'=', ..] => (Self::Comparison(i64::eq), 2),
            [b'<', b'=', ..] => (Self::Comparison(i64::le), 2),
            [b'<', ..] => (Self::Comparison(i64::lt), 1),
            [b'>', b'=', ..] => (Self::Comparison(i64::ge), 2),
            [b'>', ..] => (Self::Comparison(i64::gt), 1),
            _ => {
                let word = dotted(text)?;
                (Self::of_word(word), word.len() + 2)
            }
        })
    }

    fn of_word(word: &[u8]) -> Self {
        match word {
            b"and" => Self::And,
            b"or" => Self::Or,
            b"eq" => Self::Comparison(i64::eq),
            b"ne" => Self::Comparison(i64::ne),
            b"lt" => Self::Comparison(i64::lt),
            b"le" => Self::Comparison(i64::le),
            b"gt" => Self::Comparison(i64::gt),
            b"ge" => Self::Comparison(i64::ge),
            b"eqv" | b"neqv" | b"xor" => Self::Equivalence,
            _ => Self::Defined,
        }
    }

    pub fn fold(self, left: Constant, right: Constant) -> Constant {
        use Constant::{Integer, Logical, No, Opaque, Perhaps, Text};
        match (self, left, right) {
            (Self::And, Logical(false), _) | (Self::And, _, Logical(false)) => Logical(false),
            (Self::Or, Logical(true), _) | (Self::Or, _, Logical(true)) => Logical(true),
            (Self::And | Self::Or, Logical(_), other) | (Self::And | Self::Or, other, Logical(_)) => other,
            (Self::And | Self::Or, No, No) => No,
            (Self::And | Self::Or, ..) => Perhaps,
            (Self::Comparison(holds), Integer(left), Integer(right)) => Logical(holds(&left, &right)),
            (Self::Sum(apply) | Self::Product(apply), Integer(left), Integer(right)) => {
                apply(left, right).map_or(Opaque, Integer)
            }
            (Self::Power, Integer(base), Integer(exponent)) => u32::try_from(exponent)
                .ok()
                .and_then(|exponent| base.checked_pow(exponent))
                .map_or(Opaque, Integer),
            (Self::Concatenation, Text(left), Text(right)) if left.len() + right.len() <= MAX_TEXT_BYTES => {
                Text(Name::from(&format!("{left}{right}")))
            }
            _ => left.joined(right),
        }
    }
}

/// The letters of the `.word.` at the start of `text`.
pub fn dotted(text: &[u8]) -> Option<&[u8]> {
    let rest = text.strip_prefix(b".")?;
    let (word, after) = rest.split_at_checked(rest.iter().position(|byte| !byte.is_ascii_alphabetic())?)?;
    (!word.is_empty() && after.first() == Some(&b'.')).then_some(word)
}

impl Constant {
    /// That of a value computed from both.
    pub fn joined(self, other: Self) -> Self {
        match (self, other) {
            (Self::No, _) | (_, Self::No) => Self::No,
            (Self::Perhaps, _) | (_, Self::Perhaps) => Self::Perhaps,
            _ => Self::Opaque,
        }
    }
}

impl Value {
    pub fn scalar(ty: Ty, constant: Constant) -> Self {
        Self { ty, rank: Some(0), constant, form: Form::Plain }
    }

    /// Nothing is known, not even that it is no constant.
    pub fn unknown() -> Self {
        Self { constant: Constant::Perhaps, ..Self::default() }
    }

    pub fn text(constant: Constant) -> Self {
        Self::scalar(Ty::Character(Length::Unknown), constant)
    }
}

/// The rank of an elemental operation on two values.
pub fn joined_rank(left: Option<u8>, right: Option<u8>) -> Option<u8> {
    match (left, right) {
        (Some(0), other) | (other, Some(0)) => other,
        _ => left.or(right),
    }
}

/// The type of arithmetic on two values.
pub fn arithmetic_type(left: &Ty, right: &Ty) -> Ty {
    match (left, right) {
        (Ty::Integer(a), Ty::Integer(b)) => Ty::Integer(*a.max(b)),
        (Ty::Real(a), Ty::Real(b)) => Ty::Real(*a.max(b)),
        (Ty::Complex(a) | Ty::Real(a), Ty::Complex(b) | Ty::Real(b)) => Ty::Complex(*a.max(b)),
        (Ty::Logical(a), Ty::Logical(b)) => Ty::Logical(*a.max(b)),
        (Ty::Integer(_), other @ (Ty::Real(_) | Ty::Complex(_)))
        | (other @ (Ty::Real(_) | Ty::Complex(_)), Ty::Integer(_)) => other.clone(),
        _ => Ty::Unknown,
    }
}
