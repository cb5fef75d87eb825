//! Function bodies, parsed one statement at a time.
//!
//! Hardly two functions have the same outline, but most statements do, so the parser sees a small part of a
//! source. Only the nesting of statements is read here, and it gives the tree that the grammar would.

use std::ops::Range;

use forelink_model::Language;

use super::tree::{Node, Words};

/// A shorter body is parsed with its function.
const MIN_WORDS: usize = 8;

/// Statements that nest deeper are left to the grammar.
const MAX_NESTING: usize = 60;

/// `None` where the declaration has no body, or one that only the grammar can take apart.
pub fn parse_in_pieces(words: &Words, language: Language) -> Option<Node> {
    let blocks = Blocks { words, language, partners: partners(words)? };
    let bodies = blocks.bodies();
    if bodies.is_empty() {
        return None;
    }

    // The declaration with its bodies empty.
    let mut outer = Vec::new();
    let mut next = 0;
    for body in &bodies {
        outer.extend(next..=body.start);
        next = body.end - 1;
    }
    outer.extend(next..words.shown.len());

    let tree = words.parse_some("", outer.iter().copied(), "", language)?;
    if tree.has_error || tree.children.first()?.kind == "expression_statement" {
        return None;
    }
    let mut filled = 0;
    let root = blocks.fill(&tree, &outer, &mut filled)?;
    (filled == bodies.len()).then_some(root)
}

/// For each opening bracket, the word that closes it.
fn partners(words: &Words) -> Option<Vec<usize>> {
    let mut partners = vec![0; words.shown.len()];
    let mut open = Vec::new();
    for (word, shown) in words.shown.iter().enumerate() {
        match shown.text {
            "(" | "[" | "{" => open.push(word),
            ")" | "]" | "}" => partners[open.pop()?] = word,
            _ => {}
        }
    }
    open.is_empty().then_some(partners)
}

struct Blocks<'w> {
    words: &'w Words<'w>,
    language: Language,
    partners: Vec<usize>,
}

impl Blocks<'_> {
    /// The word after this one or, if it opens a bracket, after its partner.
    fn after(&self, word: usize) -> usize {
        self.partners.get(word).map_or(word, |&partner| partner.max(word)) + 1
    }

    /// Each with its braces.
    fn bodies(&self) -> Vec<Range<usize>> {
        let mut bodies = Vec::new();
        let mut word = 1;
        while word < self.words.shown.len() {
            let follows_head = matches!(self.words.text(word - 1), ")" | "}" | "const" | "override");
            if self.words.text(word) == "{" && !follows_head {
                word += 1;
                continue;
            }
            if self.words.text(word) == "{" && self.after(word) - word >= MIN_WORDS {
                bodies.push(word..self.after(word));
            }
            word = self.after(word);
        }
        bodies
    }

    /// Copies the tree of the `outer` words, and puts the bodies in.
    fn fill(&self, node: &Node, outer: &[usize], filled: &mut usize) -> Option<Node> {
        let start = outer.get(node.words.start).copied().unwrap_or(self.words.shown.len());
        let end = if node.words.is_empty() { start } else { outer.get(node.words.end - 1)? + 1 };
        if node.kind == "compound_statement" && node.words.len() == 2 && end - start > 2 {
            *filled += 1;
            return Some(Node { field: node.field, ..self.block(start, 0)? });
        }

        let children = node.children.iter().map(|child| self.fill(child, outer, filled));
        Some(Node {
            field: node.field,
            ..Node::holding(node.kind, start..end, children.collect::<Option<_>>()?)
        })
    }

    fn block(&self, open: usize, depth: usize) -> Option<Node> {
        let close = self.after(open) - 1;
        let mut children = Vec::new();
        let mut word = open + 1;
        while word < close {
            word = match self.label(word, close) {
                Some(label) => {
                    let end = label.words.end;
                    children.push(label);
                    end
                }
                None => self.statement(word, close, depth, &mut children)?,
            };
        }
        Some(Node::holding("compound_statement", open..close + 1, children))
    }

    /// The statements after a label are its siblings here, which means the same.
    fn label(&self, start: usize, limit: usize) -> Option<Node> {
        let is_case = matches!(self.words.text(start), "case" | "default");
        if !is_case && self.words.text(start + 1) != ":" {
            return None;
        }

        let colon = self.find(start, limit, &[":", "?", ";"]);
        let mut label =
            self.clean_piece("{", start..colon + 1, ";}").filter(|_| self.words.text(colon) == ":")?;
        label.children.pop();
        Some(label)
    }

    /// Adds a statement, or several where a macro hides their ends, and gives the word after it.
    fn statement(&self, start: usize, limit: usize, depth: usize, nodes: &mut Vec<Node>) -> Option<usize> {
        if depth > MAX_NESTING || start >= limit {
            return None;
        }

        let node = match self.words.text(start) {
            "{" => self.block(start, depth + 1)?,
            "if" | "for" | "while" | "switch" => self.controlled(start, limit, depth + 1)?,
            "do" => self.repeated(start, limit, depth + 1)?,
            "else" | "case" | "default" => return None,
            first => {
                let end = if first == "try" {
                    self.end_of_handlers(start)
                } else {
                    self.find(start, limit, &[";"]) + 1
                };
                let end = end.min(limit);
                nodes.extend(self.pieces("{", start..end, "}")?);
                return Some(end);
            }
        };
        let end = node.words.end;
        nodes.push(node);
        Some(end)
    }

    fn single(&self, start: usize, limit: usize, depth: usize) -> Option<Node> {
        let mut nodes = Vec::new();
        let end = self.statement(start, limit, depth, &mut nodes)?;
        nodes.pop().filter(|only| nodes.is_empty() && only.words.end == end)
    }

    /// `if`, `for`, `while` and `switch`, whose heads are parsed with an empty block.
    fn controlled(&self, start: usize, limit: usize, depth: usize) -> Option<Node> {
        let open = start + 1 + usize::from(self.words.text(start + 1) == "constexpr");
        let body_start = Some(self.after(open)).filter(|_| self.words.text(open) == "(")?;
        let Node { kind, mut children, .. } = self.clean_piece("{", start..body_start, "{}}")?;

        let field = children.pop()?.field;
        children.push(Node { field, ..self.single(body_start, limit, depth)? });
        let mut end = children.last()?.words.end;
        if kind == "if_statement" && self.words.text(end) == "else" {
            let other = self.single(end + 1, limit, depth)?;
            let words = end..other.words.end;
            end = words.end;
            children.push(Node { field: "alternative", ..Node::holding("else_clause", words, vec![other]) });
        }
        Some(Node::holding(kind, start..end, children))
    }

    fn repeated(&self, start: usize, limit: usize, depth: usize) -> Option<Node> {
        let body = self.single(start + 1, limit, depth)?;
        let end = self.find(body.words.end, limit, &[";"]) + 1;
        let Node { kind, mut children, .. } =
            self.clean_piece("{do;", body.words.end..end.min(limit), "}")?;
        *children.first_mut()? = Node { field: "body", ..body };
        Some(Node::holding(kind, start..end, children))
    }

    fn end_of_handlers(&self, start: usize) -> usize {
        let mut end = self.after(start + 1);
        while self.words.text(end) == "catch" {
            end = self.after(self.after(end + 1));
        }
        end
    }

    /// The first of some words outside brackets, or else `limit`.
    fn find(&self, mut word: usize, limit: usize, wanted: &[&str]) -> usize {
        while word < limit && !wanted.contains(&self.words.text(word)) {
            word = self.after(word);
        }
        word.min(limit)
    }

    fn clean_piece(&self, prefix: &str, words: Range<usize>, suffix: &str) -> Option<Node> {
        let mut nodes = self.pieces(prefix, words, suffix)?;
        nodes.pop().filter(|only| nodes.is_empty() && !only.has_error)
    }

    /// The statements that some words make within the block that `prefix` opens.
    fn pieces(&self, prefix: &str, words: Range<usize>, suffix: &str) -> Option<Vec<Node>> {
        let tree = self.words.parse_some(prefix, words.clone(), suffix, self.language)?;
        match &tree.children[..] {
            [block] if block.kind == "compound_statement" && tree.kind != "ERROR" => {
                Some(block.children.iter().map(|statement| statement.moved(words.start)).collect())
            }
            _ => Some(vec![Node { has_error: true, ..Node::holding("ERROR", words, Vec::new()) }]),
        }
    }
}

#[cfg(test)]
mod tests {
    use forelink_model::FilePath;

    use super::*;
    use crate::preprocess::Lexer;

    fn shown(node: &Node) -> String {
        let children: Vec<_> = node.children.iter().map(shown).collect();
        format!("({}:{} {:?} {})", node.field, node.kind, node.words, children.join(" "))
    }

    #[test]
    fn the_pieces_make_the_tree_of_the_whole() {
        let function = "int f(int n) { int i, *p = &n; if (n) if (i) g(1); else { n++; } else if (p) return 2; \
            for (i = 0; i < n; i++) while (*p) do { p++; } while (n); switch (n) { } return (int) n; }";
        let class = "template <class T> struct A : B { A() : x(1), y{2} { for (auto a : b) a.run(); } \
            T get() const { try { if constexpr (N) f<T>([&] { g(); }); } catch (E &e) { throw; } return x; } T x; };";
        for (text, language) in [(function, Language::C), (function, Language::Cxx), (class, Language::Cxx)] {
            let tokens = Lexer::new(FilePath::new("/a"), text, false).rest_of_line();
            let words = Words::new(&tokens, language).unwrap();
            let whole = words.parse_between("", "", language).unwrap();
            assert_eq!(shown(&parse_in_pieces(&words, language).unwrap()), shown(&whole));
        }
    }
}
