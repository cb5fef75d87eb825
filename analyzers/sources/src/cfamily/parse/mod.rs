//! From a file's tokens to its [`Fragment`].
//!
//! The tokens are split into top-level declarations, and tree-sitter parses each on its own. An error then
//! spoils one declaration, and a header can be parsed without the `extern "C"` or namespace around it.

mod classes;
mod declarations;
mod declarators;
mod expressions;
mod mask;
mod old_style;
mod outlines;
mod recovery;
mod shortcuts;
mod specifiers;
mod split;
mod statements;
mod tree;

use forelink_model::Language;

use super::syntax::Fragment;
use crate::preprocess::Expanded;

/// Parses on first use. The header cache keeps languages apart, so one file is only ever parsed as one.
pub fn fragment(file: &Expanded, language: Language) -> &Fragment {
    file.parsed.get_or_init(|| split::read(file, language))
}
