//! One declaration as tree-sitter parses it, in terms of its tokens.

use std::cell::RefCell;
use std::ops::{ControlFlow, Range};
use std::sync::{Arc, LazyLock};

use forelink_model::{Language, Span};
use rustc_hash::FxHashSet;
use tree_sitter::{ParseOptions, ParseState, Parser, TreeCursor};

use super::blocks::parse_in_pieces;
use super::mask::{Shown, mask};
use super::outlines::{Outline, outlined};
use crate::preprocess::Token;

/// A subtree below this depth is taken for an error.
const MAX_DEPTH: usize = 250;

/// How deep brackets may nest.
const MAX_BRACKETS: usize = 200;

/// The parser reports progress about every hundred steps. Ambiguous or broken input that needs more than this many
/// steps for each word is given up. Counting steps, and not time, gives the same result on every run.
const MAX_STEPS_PER_WORD: usize = 60;
const STEPS_PER_REPORT: usize = 100;

/// A named node.
pub struct Node {
    pub kind: &'static str,
    /// Its role in its parent, or nothing.
    pub field: &'static str,
    /// Indices of the shown words.
    pub words: Range<usize>,
    pub children: Vec<Node>,
    pub has_error: bool,
}

impl Node {
    pub fn holding(kind: &'static str, words: Range<usize>, children: Vec<Self>) -> Self {
        Self { kind, field: "", words, has_error: children.iter().any(|child| child.has_error), children }
    }

    pub fn error(words: Range<usize>) -> Self {
        Self { has_error: true, ..Self::holding("ERROR", words, Vec::new()) }
    }

    /// A copy for the same words at a later place.
    pub fn moved(&self, by: usize) -> Self {
        let children = self.children.iter().map(|child| child.moved(by)).collect();
        Self { words: self.words.start + by..self.words.end + by, children, ..*self }
    }

    pub fn child(&self, field: &str) -> Option<&Node> {
        self.children.iter().find(|child| child.field == field)
    }

    pub fn child_of_kind(&self, kind: &str) -> Option<&Node> {
        self.children.iter().find(|child| child.kind == kind)
    }

    pub fn children_of(&self, field: &str) -> &[Node] {
        self.child(field).map_or(&[], |child| &child.children)
    }
}

struct Grammar {
    language: tree_sitter::Language,
    kinds: Vec<String>,
    kind_names: FxHashSet<String>,
    fields: Vec<String>,
}

impl Grammar {
    fn new(language: tree_sitter::Language) -> Self {
        let own = |name: Option<&str>| name.unwrap_or_default().to_owned();
        let kinds: Vec<_> =
            (0..language.node_kind_count() as u16).map(|id| own(language.node_kind_for_id(id))).collect();
        let fields =
            (0..=language.field_count() as u16).map(|id| own(language.field_name_for_id(id))).collect();
        Self { language, kind_names: kinds.iter().cloned().collect(), kinds, fields }
    }
}

static C: LazyLock<Grammar> = LazyLock::new(|| Grammar::new(tree_sitter_c::LANGUAGE.into()));
static CUDA: LazyLock<Grammar> = LazyLock::new(|| Grammar::new(tree_sitter_cuda::LANGUAGE.into()));

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

/// A declaration's tokens, and those of them that the parser is shown.
pub struct Words<'t> {
    pub tokens: &'t [Token],
    pub shown: Vec<Shown>,
}

impl<'t> Words<'t> {
    /// `None` where the brackets do not balance, or nest too deeply.
    pub fn new(tokens: &'t [Token], language: Language) -> Option<Self> {
        let mut depth = 0usize;
        for token in tokens {
            match token.as_str() {
                "(" | "[" | "{" => depth = Some(depth + 1).filter(|&depth| depth <= MAX_BRACKETS)?,
                ")" | "]" | "}" => depth = depth.checked_sub(1)?,
                _ => {}
            }
        }
        (depth == 0).then(|| Self { tokens, shown: mask(tokens, language) })
    }

    /// Empty past the end.
    pub fn text(&self, word: usize) -> &'static str {
        self.shown.get(word).map_or("", |shown| shown.text)
    }

    pub fn token(&self, word: usize) -> Option<&'t Token> {
        self.tokens.get(self.shown.get(word)?.token)
    }

    /// The tokens behind some words, with the hidden ones that precede each.
    pub fn behind(&self, words: Range<usize>) -> &'t [Token] {
        let after = |word: usize| match word.checked_sub(1) {
            Some(last) => self.shown.get(last).map_or(self.tokens.len(), |shown| shown.token + 1),
            None => 0,
        };
        self.tokens.get(after(words.start)..after(words.end)).unwrap_or_default()
    }

    /// The tokens between some words that the parser is not shown.
    pub fn hidden(&self, words: Range<usize>) -> impl Iterator<Item = &'t Token> {
        let pairs = self.shown.get(words).unwrap_or_default().windows(2);
        pairs.flat_map(|pair| self.tokens.get(pair[0].token + 1..pair[1].token).unwrap_or_default())
    }

    pub fn span(&self, words: Range<usize>) -> Option<Span> {
        Some(self.token(words.start)?.span.cover(self.token(words.end.checked_sub(1)?)?.span))
    }

    pub fn parse(&self, language: Language) -> Option<Arc<Node>> {
        if let Some(root) = parse_in_pieces(self, language) {
            return Some(Arc::new(root));
        }

        // C++'s grammar also allows statements outside functions, and takes `int (*f)() = g;` for one.
        let root = self.parse_between("", "", language)?;
        let is_statement = root
            .children
            .first()
            .is_some_and(|first| first.kind == "expression_statement" && !first.children.is_empty());
        if is_statement { self.parse_between("register ", "", language) } else { Some(root) }
    }

    pub fn parse_between(&self, prefix: &str, suffix: &str, language: Language) -> Option<Arc<Node>> {
        self.parse_some(prefix, 0..self.shown.len(), suffix, language)
    }

    /// In the tree, the words are numbered from 0.
    pub fn parse_some(
        &self,
        prefix: &str,
        words: impl ExactSizeIterator<Item = usize>,
        suffix: &str,
        language: Language,
    ) -> Option<Arc<Node>> {
        let grammar: &'static Grammar = if language == Language::C { &C } else { &CUDA };
        let mut text = String::with_capacity(words.len() * 3 + 8);
        text.push_str(prefix);
        let mut starts = Vec::with_capacity(words.len());

        for word in words {
            starts.push(text.len());
            text.push_str(outlined(self.text(word), &grammar.kind_names));
            // In `operator()` and `operator[]`, the brackets are one word to the grammar.
            if !matches!((self.text(word), self.text(word + 1)), ("(", ")") | ("[", "]")) {
                text.push(' ');
            }
        }

        text.push_str(suffix);
        let outline =
            Outline { text, start: prefix.len(), words: starts.len(), is_c: language == Language::C };
        outline.tree(|text| grammar.parse(text, &starts))
    }
}

impl Grammar {
    fn parse(&'static self, text: &str, starts: &[usize]) -> Option<Node> {
        let mut reports_left = (starts.len() + STEPS_PER_REPORT) * MAX_STEPS_PER_WORD / STEPS_PER_REPORT;
        let mut progress = |_: &ParseState| {
            reports_left = reports_left.saturating_sub(1);
            if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };

        let tree = PARSER.with_borrow_mut(|parser| {
            // This also resets a parse that was given up, which would otherwise be resumed.
            parser.set_language(&self.language).ok()?;
            let options = ParseOptions::new().progress_callback(&mut progress);
            parser.parse_with_options(
                &mut |at, _| text.as_bytes().get(at..).unwrap_or_default(),
                None,
                Some(options),
            )
        })?;
        Some(Copier { grammar: self, starts, cursor: tree.walk() }.node(0))
    }
}

struct Copier<'a> {
    grammar: &'static Grammar,
    /// Where each word starts in the parsed text.
    starts: &'a [usize],
    cursor: TreeCursor<'a>,
}

impl Copier<'_> {
    fn node(&mut self, depth: usize) -> Node {
        let node = self.cursor.node();
        let name = |names: &'static [String], id: u16| names.get(usize::from(id)).map(String::as_str);
        let word_at = |offset: usize| self.starts.partition_point(|&start| start < offset);
        let too_deep = depth >= MAX_DEPTH;
        let mut copy = Node {
            kind: name(&self.grammar.kinds, node.kind_id()).filter(|_| !too_deep).unwrap_or("ERROR"),
            field: self
                .cursor
                .field_id()
                .and_then(|id| name(&self.grammar.fields, id.get()))
                .unwrap_or_default(),
            words: word_at(node.start_byte())..word_at(node.end_byte()),
            children: Vec::new(),
            has_error: node.has_error() || too_deep,
        };

        if !too_deep && self.cursor.goto_first_child() {
            loop {
                if self.cursor.node().is_named() {
                    copy.children.push(self.node(depth + 1));
                }
                if !self.cursor.goto_next_sibling() {
                    break;
                }
            }
            self.cursor.goto_parent();
            // Trees are kept, and most nodes have one or two children.
            copy.children.shrink_to_fit();
        }
        copy
    }
}
