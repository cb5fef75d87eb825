//! The references that a compiler adds for its runtime and for libm.

use forelink_model::{Certainty, Entity, Name, Vendor};
use forelink_toolchain::fortran_service;

use crate::fortran::names::symbols::{Constant, Space, Ty};
use crate::fortran::object::output::Details;
use crate::fortran::units::Compiler;

#[derive(Clone, Copy)]
pub enum Service<'c> {
    Program,
    /// With the statement's keyword.
    InputOutput(&'c str),
    Stop,
    ErrorStop,
    Allocation,
    OpenMp,
    OpenAcc,
}

impl<'c> Compiler<'c> {
    pub fn needs(&mut self, service: Service, place: &'c str) {
        let (name, written) = match service {
            Service::Program => ("program", "program"),
            Service::InputOutput(keyword) => ("io", keyword),
            Service::Stop => ("stop", "stop"),
            Service::ErrorStop => ("error-stop", "error stop"),
            Service::Allocation => ("allocate", "allocate"),
            Service::OpenMp => ("openmp", "!$omp parallel"),
            Service::OpenAcc => ("openacc", "!$acc parallel"),
        };

        // A compiler may have a symbol for each statement of I/O, or one for all.
        let symbol = fortran_service(self.config, written).or_else(|| fortran_service(self.config, name));
        if let Some(symbol) = symbol {
            self.refer_implicitly(&symbol, written, place, Constant::No);
        }
    }

    /// An operation that gfortran's runtime does, unless it is done while compiling.
    pub fn needs_runtime(&mut self, symbol: &str, place: &'c str, operands: Constant) {
        if self.config.vendor == Vendor::Gnu {
            self.refer_implicitly(symbol, place, place, operands);
        }
    }

    /// Other vendors have mathematics libraries of their own.
    pub fn needs_math(&mut self, function: &str, ty: &Ty, place: &'c str, operands: Constant) {
        let (prefix, suffix) = match ty {
            Ty::Real(4) => ("", "f"),
            Ty::Real(8) => ("", ""),
            Ty::Complex(4) => ("c", "f"),
            Ty::Complex(8) => ("c", ""),
            _ => return,
        };
        if matches!(self.config.vendor, Vendor::Gnu | Vendor::Llvm) {
            self.refer_implicitly(&[prefix, function, suffix].concat(), place, place, operands);
        }
    }

    fn refer_implicitly(&mut self, symbol: &str, written: &str, place: &'c str, operands: Constant) {
        let certainty = match operands {
            _ if self.place.in_specification || matches!(self.place.space, Space::Device | Space::Kernel) => {
                return;
            }
            Constant::No => Certainty::Certain,
            Constant::Perhaps => Certainty::Maybe,
            _ => return,
        };
        self.refer_once(Name::from(symbol), place, certainty, |_| Details {
            implicit: true,
            ..Details::plain(Name::from(written), Entity::Procedure(None))
        });
    }
}
