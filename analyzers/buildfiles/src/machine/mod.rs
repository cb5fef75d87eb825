//! What a configure step would learn about the machine, taken from the toolchain without running anything.

mod compiler;
mod conditionals;
mod config_header;
mod fortran_trial;
mod mangling;
mod packages;
mod trial;

pub(crate) use self::compiler::{Compiler, environment_with_defines};
pub(crate) use self::config_header::{ConfigHeader, text_file};
pub(crate) use self::fortran_trial::is_plain_fortran;
pub(crate) use self::mangling::{Mangling, mangling_probe};
pub(crate) use self::packages::{Flags, Package};
pub(crate) use self::trial::{Answer, Trial, accepts};
