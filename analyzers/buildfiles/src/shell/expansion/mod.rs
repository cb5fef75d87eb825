//! From words as they are written to the fields of a command.

pub mod arithmetic;
pub mod braces;
pub mod expand;
pub mod parameter;
