//! Declarations and statements that differ only in their names have one tree, so the parser sees each outline once.
//!
//! Numerical libraries repeat every routine for four precisions, and headers repeat a few prototypes' shapes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::tree::Node;

/// Past this much outline text all is forgotten, which bounds the memory of the trees.
const MAX_BYTES: usize = 2 << 20;

/// Words that the grammars tell from identifiers, although no kind of node is named after them.
const UNNAMED_KEYWORDS: [&str; 8] = ["bool", "char", "int", "float", "void", "TRUE", "FALSE", "defined"];

/// The text that is parsed, and what else decides its tree.
#[derive(PartialEq, Eq, Hash)]
pub struct Outline {
    pub text: String,
    /// Where the first word starts.
    pub start: usize,
    pub words: usize,
    pub is_c: bool,
}

static TREES: LazyLock<DashMap<Outline, Option<Arc<Node>>, FxBuildHasher>> = LazyLock::new(DashMap::default);
static BYTES: AtomicUsize = AtomicUsize::new(0);

/// What the parser is shown for a word. `kinds` names a grammar's nodes, among them its keywords.
pub fn outlined(word: &'static str, kinds: &FxHashSet<String>) -> &'static str {
    let is_word = word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    match word {
        "double" => "float",
        _ if !is_word || word.ends_with("_t") || UNNAMED_KEYWORDS.contains(&word) || kinds.contains(word) => {
            word
        }
        _ => "x",
    }
}

impl Outline {
    pub fn tree(self, parse: impl FnOnce(&str) -> Option<Node>) -> Option<Arc<Node>> {
        if let Some(known) = TREES.get(&self).map(|entry| entry.clone()) {
            return known;
        }
        let tree = parse(&self.text).map(Arc::new);
        if BYTES.fetch_add(self.text.len(), Ordering::Relaxed) > MAX_BYTES {
            BYTES.store(0, Ordering::Relaxed);
            TREES.clear();
        }
        TREES.insert(self, tree.clone());
        tree
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_are_blurred() {
        let kinds = FxHashSet::from_iter(["return".to_owned()]);
        let words = ["return", "dgemm_", "size_t", "double", "int", "->", "\"\""];
        assert_eq!(
            words.map(|word| outlined(word, &kinds)),
            ["return", "x", "size_t", "float", "int", "->", "\"\""]
        );
    }
}
