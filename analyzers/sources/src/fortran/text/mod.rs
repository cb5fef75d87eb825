//! The first pass: from lines to statements, with their kinds and nesting.

pub mod code;
pub mod cursor;
pub mod form;
pub mod header;
pub mod lines;
pub mod outline;
pub mod statement;
