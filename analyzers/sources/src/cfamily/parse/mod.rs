//! From a file's tokens to its [`Fragment`](super::syntax::Fragment).
//!
//! The tokens are split into top-level declarations, and tree-sitter parses each on its own. An error then
//! spoils one declaration, and a header can be parsed without the `extern "C"` or namespace around it.

mod blocks;
mod classes;
mod declarations;
mod declarators;
mod expressions;
mod layout;
mod mask;
mod old_style;
mod outlines;
mod recovery;
mod shortcuts;
mod specifiers;
mod split;
mod statements;
mod tree;

pub use layout::{Parsed, files_of};
