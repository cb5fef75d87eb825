//! The tree-sitter queries, embedded.
