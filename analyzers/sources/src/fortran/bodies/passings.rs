//! Notes each actual argument with what receives it, so that a fix to a type can be checked against every call.

use forelink_model::{Dummy, LocalVariable, Name, Passing, Taker};
use indexmap::IndexMap;

use super::value::{Argument, Form};
use crate::fortran::names::symbols::{Attributes, Meaning, Procedure, Shape, Symbol};
use crate::fortran::object::convention::scalar;
use crate::fortran::text::cursor::Cursor;
use crate::fortran::units::Compiler;

/// By the address of each argument's text.
pub type Passings = IndexMap<usize, Passing>;

/// The intrinsics that mean the same for every kind of their arguments. From the Fortran 2018 standard, 16.9.
const FOR_ANY_KIND: &str = "abs acos aimag all allocated any asin associated atan ceiling cmplx conjg cos cosh count \
    dble dot_product epsilon exp floor huge int lbound log log10 logical matmul max maxloc maxval min minloc minval \
    nint norm2 present product random_number real reshape shape sin sinh size sqrt sum tan tanh tiny transpose ubound";

const C_KINDS: &str = "c_int8_t c_short c_int c_int64_t c_bool c_float c_double c_long_double c_float_complex \
    c_double_complex";

impl<'c> Compiler<'c> {
    /// Notes the arguments in the parentheses that start `list`, before it is known what takes them.
    pub fn note_passings(&mut self, list: &'c str, arguments: &[Argument<'c>]) {
        if self.passings.is_none() {
            return;
        }

        let start = list.as_ptr().addr().saturating_sub(self.code.text.as_ptr().addr());
        let before = self.code.text.get(..start).unwrap_or_default();
        let callee =
            before.rsplit(|it: char| !it.is_ascii_alphanumeric() && it != '_').next().unwrap_or_default();
        let callee = callee.strip_prefix("call").unwrap_or(callee);
        if FOR_ANY_KIND.split_ascii_whitespace().any(|name| name == callee)
            && self.scopes.find(callee, 0).is_none()
        {
            return;
        }

        for argument in arguments {
            let passing = Passing {
                argument: self.code.span(argument.text),
                ty: scalar(&argument.value.ty).element().clone(),
                is_scalar: argument.value.rank == Some(0),
                variable: self.local_variable(argument.text),
                taker: Taker::Other,
            };
            self.passings.get_or_insert_default().insert(argument.text.as_ptr().addr(), passing);
        }
    }

    fn local_variable(&self, text: &'c str) -> Option<LocalVariable> {
        let mut cursor = Cursor(text);
        let name = cursor.name()?;
        cursor.group();
        let entry = self.scopes.names.get(name).filter(|_| cursor.is_empty())?;

        let shared = Attributes::DUMMY | Attributes::COMMON | Attributes::EQUIVALENCED | Attributes::EXTERNAL;
        let is_result = name == self.place.procedure;
        if entry.symbol.attributes.has(shared)
            || is_result
            || !matches!(entry.symbol.meaning, Meaning::Object)
        {
            return None;
        }
        Some(LocalVariable { name: Name::from(name), statement: self.code.site(entry.declared?.0)? })
    }

    pub fn note_external_taker(&mut self, symbol: Name, arguments: &[Argument]) {
        for argument in arguments {
            self.note_taker(argument, Taker::External(symbol));
        }
    }

    pub fn note_dummy_taker(&mut self, procedure: &Procedure, dummy: &Symbol, argument: &Argument) {
        if self.passings.is_none() || dummy.attributes.has(Attributes::UNCHECKED) {
            return;
        }

        let accepts = match (&dummy.meaning, &argument.value.form) {
            (Meaning::Procedure(wanted), Form::Procedure(Some(given))) => {
                Some(have_same_dummies(wanted, given))
            }
            (Meaning::Object, _) if !procedure.elemental && have_other_ranks(dummy, argument) => Some(false),
            (Meaning::Object, _) => dummy.ty.accepts(&argument.value.ty),
            _ => None,
        };

        let mut visible_kinds = Vec::new();
        if accepts == Some(false) {
            visible_kinds
                .extend(C_KINDS.split_ascii_whitespace().filter(|kind| self.scopes.find(kind, 0).is_some()));
        }
        let is_input = dummy.attributes.has(Attributes::VALUE | Attributes::INTENT_IN);
        let ty = scalar(&dummy.ty).element().clone();
        self.note_taker(
            argument,
            Taker::Dummy(Dummy { symbol: self.symbol_of(procedure), ty, accepts, is_input, visible_kinds }),
        );
    }

    fn note_taker(&mut self, argument: &Argument, taker: Taker) {
        let place = argument.text.as_ptr().addr();
        if let Some(passing) = self.passings.as_mut().and_then(|passings| passings.get_mut(&place)) {
            passing.taker = taker;
        }
    }
}

/// An element may start an array, and a string is an array of characters.
fn have_other_ranks(dummy: &Symbol, argument: &Argument) -> bool {
    let value = &argument.value;
    let may_start_array = !matches!(value.form, Form::Plain)
        || matches!(value.ty, crate::fortran::names::symbols::Ty::Character(_));
    match (dummy.shape, value.rank) {
        (Shape::Scalar, Some(1..)) => true,
        (Shape::Contiguous { .. }, Some(0)) => !may_start_array,
        _ => false,
    }
}

fn have_same_dummies(wanted: &Procedure, given: &Procedure) -> bool {
    let is_by_value = |dummy: &Symbol| dummy.attributes.has(Attributes::VALUE);
    let mut pairs = wanted.dummies.iter().zip(&given.dummies);
    pairs.all(|((_, ours), (_, theirs))| {
        is_by_value(ours) == is_by_value(theirs) && ours.ty.accepts(&theirs.ty) != Some(false)
    })
}
