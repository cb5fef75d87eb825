//! The references that a compiler adds for its runtime and for libm.

use forelink_model::{Certainty, Entity, Name, Vendor};

use super::output::Details;
use super::symbols::{Constant, Space, Ty};
use super::units::Compiler;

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

/// One symbol stands for the runtime of each compiler but gfortran.
fn symbol_for(service: Service, vendor: Vendor) -> Option<&'static str> {
    Some(match (vendor, service) {
        (Vendor::Gnu, Service::Program) => "_gfortran_set_args",
        (Vendor::Gnu, Service::InputOutput(keyword)) => match keyword {
            "read" | "accept" | "decode" => "_gfortran_st_read",
            "open" => "_gfortran_st_open",
            "close" => "_gfortran_st_close",
            "inquire" => "_gfortran_st_inquire",
            "rewind" => "_gfortran_st_rewind",
            "backspace" => "_gfortran_st_backspace",
            "endfile" => "_gfortran_st_endfile",
            "flush" => "_gfortran_st_flush",
            _ => "_gfortran_st_write",
        },
        (Vendor::Gnu, Service::Stop) => "_gfortran_stop_string",
        (Vendor::Gnu, Service::ErrorStop) => "_gfortran_error_stop_string",
        (Vendor::Gnu, Service::Allocation) => "_gfortran_os_error_at",
        (Vendor::Gnu, Service::OpenMp) => "GOMP_parallel",
        (Vendor::Gnu, Service::OpenAcc) => "GOACC_parallel_keyed",
        (Vendor::Llvm | Vendor::Intel, Service::OpenMp) => "__kmpc_fork_call",
        (Vendor::Llvm, Service::InputOutput(_)) => "_FortranAioBeginExternalListOutput",
        (Vendor::Intel, Service::InputOutput(_)) => "for_write_seq_lis",
        (Vendor::NvHpc, Service::InputOutput(_)) => "pgf90io_src_info03a",
        (Vendor::Cray, Service::InputOutput(_)) => "_FWF",
        (Vendor::Ibm, Service::InputOutput(_)) => "_xlfBeginIO",
        _ => return None,
    })
}

impl<'c> Compiler<'c> {
    pub fn needs(&mut self, service: Service, place: &'c str) {
        let written = match service {
            Service::Program => "program",
            Service::InputOutput(keyword) => keyword,
            Service::Stop => "stop",
            Service::ErrorStop => "error stop",
            Service::Allocation => "allocate",
            Service::OpenMp => "!$omp parallel",
            Service::OpenAcc => "!$acc parallel",
        };
        if let Some(symbol) = symbol_for(service, self.config.vendor) {
            self.refer_implicitly(symbol, written, place, Constant::No);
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
