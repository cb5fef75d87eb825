//! From shell text to its syntax tree.

pub mod csh;
pub mod parse;
pub mod parse_word;
pub mod syntax;
