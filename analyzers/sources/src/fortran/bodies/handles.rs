//! Integers where `mpi_f08` takes a handle of its own type.

use forelink_model::{IntegerHandle, Mention, Name, Type, names};

use super::value::Argument;
use crate::fortran::names::symbols::Ty;
use crate::fortran::units::Compiler;

impl<'c> Compiler<'c> {
    /// `procedure` is called as `name`, through `mpi_f08`.
    pub fn check_handles(&mut self, procedure: Name, name: &'c str, arguments: &[Argument<'c>]) {
        // Under `use mpi` too, or something unread, the generic may have a specific that takes integers.
        let surroundings = &self.scopes.surroundings;
        let is_rival = |library: &crate::fortran::names::libraries::Library| {
            library.claims(&procedure) && !library.is_f08()
        };
        if surroundings.is_open() || surroundings.libraries.iter().any(is_rival) {
            return;
        }

        let c_name = names::fortran::mpi_c_name(&procedure);
        let Some(prototype) = c_name.and_then(|name| self.toolchain.prototype(&name)) else { return };
        let positional = arguments.iter().take_while(|argument| argument.keyword.is_none());

        for (argument, parameter) in positional.zip(&prototype.signature.parameters) {
            let taken = match &parameter.ty {
                Type::Pointer(target) => target.element(),
                by_value => by_value,
            };
            if let (&Type::MpiHandle(handle), Ty::Integer(_)) = (taken, &argument.value.ty) {
                let argument = Mention {
                    name: Name::from(self.code.original(argument.text)),
                    span: self.code.span(argument.text),
                    premise: self.doubt.or(self.premise),
                };
                let found = IntegerHandle { argument, procedure: self.code.written(name), handle };
                return self.output.object.demands.integer_handles.push(found);
            }
        }
    }
}
