//! What a Fortran source passes to the procedures that it calls. Only the proof of a fix asks for this.

use crate::{Name, Span, Type};

/// One actual argument.
#[derive(Clone, Debug)]
pub struct Passing {
    pub argument: Span,
    /// Of one element.
    pub ty: Type,
    pub is_scalar: bool,
    /// Set where the argument is a local variable, or a part of one, whose type no other unit relies on.
    pub variable: Option<LocalVariable>,
    pub taker: Taker,
}

#[derive(Clone, Copy, Debug)]
pub struct LocalVariable {
    pub name: Name,
    /// The statement that gives its type.
    pub statement: Span,
}

/// What receives an argument.
#[derive(Clone, Debug)]
pub enum Taker {
    /// A dummy of an explicit interface, which the compiler holds the argument to.
    Dummy(Dummy),
    /// A procedure without an interface, by its symbol.
    External(Name),
    /// Anything else whose meaning may depend on the type: a library's generic, `c_loc`, `dsqrt`.
    Other,
}

#[derive(Clone, Debug)]
pub struct Dummy {
    /// That of its procedure.
    pub symbol: Option<Name>,
    /// Of one element.
    pub ty: Type,
    /// `None` where a type is not known.
    pub accepts: Option<bool>,
    /// It has `value` or `intent(in)`, so a converted copy serves as well.
    pub is_input: bool,
    /// The kinds of `iso_c_binding` that the caller sees. It is filled only where the argument is refused.
    pub visible_kinds: Vec<&'static str>,
}

impl Passing {
    /// The dummy, where the compiler would reject the call.
    pub fn refused_by(&self) -> Option<&Dummy> {
        match &self.taker {
            Taker::Dummy(dummy) if dummy.accepts == Some(false) => Some(dummy),
            _ => None,
        }
    }
}
