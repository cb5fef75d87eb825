//! The bodies of functions and classes, parsed one statement or member at a time.
//!
//! Hardly two bodies have the same outline, but most of their parts do, so the parser sees a small share of a
//! source, and an error spoils only one part. Only the nesting is read here. It gives the tree that the grammar would.

use std::ops::Range;

use forelink_model::Language;

use super::tree::{Node, Words};

/// A shorter body is parsed with its function.
const MIN_WORDS: usize = 8;

const CLASS_START: &str = "struct x{";

/// Statements and classes that nest deeper are left to the grammar.
const MAX_NESTING: usize = 60;

/// `None` where the declaration has no body, or one that only the grammar can take apart.
pub fn parse_in_pieces(words: &Words, language: Language) -> Option<Node> {
    let blocks = Blocks { words, language, partners: partners(words)? };
    let root = blocks.around_bodies("", 0..words.shown.len(), "", 0)?;
    (root.children.first()?.kind != "expression_statement").then_some(root)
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

/// Those of a tree that was parsed after [`CLASS_START`].
fn members_of(root: Node) -> Option<Vec<Node>> {
    let [class] =
        <[Node; 1]>::try_from(root.children).ok().filter(|[class]| class.kind == "struct_specifier")?;
    Some(class.children.into_iter().find(|child| child.field == "body")?.children)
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

    /// The outermost braces of a declaration that may hold statements or members.
    fn bodies(&self, declaration: Range<usize>) -> Vec<Range<usize>> {
        let mut bodies = Vec::new();
        let mut holds_values = false;
        let mut word = declaration.start;
        while word < declaration.end {
            match self.words.text(word) {
                "enum" => holds_values = true,
                "{" if std::mem::take(&mut holds_values) || self.words.text(word.wrapping_sub(1)) == "=" => {}
                // A member's initialiser.
                "{" if matches!(self.words.text(self.after(word)), "," | "{") => {}
                "{" if word > declaration.start && self.after(word) - word >= MIN_WORDS => {
                    bodies.push(word..self.after(word))
                }
                _ => {}
            }
            word = self.after(word);
        }
        bodies
    }

    /// Parses a declaration with its bodies empty, and then puts them in.
    fn around_bodies(&self, prefix: &str, words: Range<usize>, suffix: &str, depth: usize) -> Option<Node> {
        let bodies = self.bodies(words.clone());
        if bodies.is_empty() || depth > MAX_NESTING {
            return None;
        }

        let mut outer = Vec::new();
        let mut next = words.start;
        for body in &bodies {
            outer.extend(next..=body.start);
            next = body.end - 1;
        }
        outer.extend(next..words.end);

        let tree = self.words.parse_some(prefix, outer.iter().copied(), suffix, self.language)?;
        let mut filled = 0;
        let root = self.fill(Some(&*tree).filter(|tree| !tree.has_error)?, &outer, depth, &mut filled)?;
        (filled == bodies.len()).then_some(root)
    }

    /// Copies the tree of the `outer` words, and counts the bodies that it puts in.
    fn fill(&self, node: &Node, outer: &[usize], depth: usize, filled: &mut usize) -> Option<Node> {
        let start = outer.get(node.words.start).copied().unwrap_or(outer.last()? + 1);
        let end = if node.words.is_empty() { start } else { outer.get(node.words.end - 1)? + 1 };
        let is_emptied = node.words.len() == 2 && end - start > 2;
        *filled += usize::from(is_emptied && node.children.is_empty());

        let copy = match node.kind {
            "compound_statement" if is_emptied => self.block(start, depth + 1)?,
            "field_declaration_list" if is_emptied => self.members(start, depth + 1)?,
            _ if is_emptied && node.children.is_empty() => return None,
            _ => {
                let children = node.children.iter().map(|child| self.fill(child, outer, depth, filled));
                Node::holding(node.kind, start..end, children.collect::<Option<_>>()?)
            }
        };
        Some(Node { field: node.field, ..copy })
    }

    fn members(&self, open: usize, depth: usize) -> Option<Node> {
        let close = self.after(open) - 1;
        let mut children = Vec::new();
        let mut word = open + 1;
        while word < close {
            if matches!(self.words.text(word), "public" | "protected" | "private")
                && self.words.text(word + 1) == ":"
            {
                word += 2;
                continue;
            }

            let member = word..self.end_of_member(word, close);
            word = member.end;
            let whole = || {
                Some(
                    self.words
                        .parse_some(CLASS_START, member.clone(), "};", self.language)?
                        .moved(member.start),
                )
            };
            let root = self.around_bodies(CLASS_START, member.clone(), "};", depth).or_else(whole);
            match root.and_then(members_of) {
                Some(members) => children.extend(members),
                None => children.push(Node::error(member)),
            }
        }
        Some(Node::holding("field_declaration_list", open..close + 1, children))
    }

    /// Where that cannot be told, it takes the next member in too, which does no harm.
    fn end_of_member(&self, mut word: usize, limit: usize) -> usize {
        while word < limit && self.words.text(word) != ";" {
            let is_body = self.words.text(word) == "{"
                && matches!(self.words.text(word - 1), ")" | "}" | "const" | "override");
            word = self.after(word);
            if is_body && !matches!(self.words.text(word), "," | ";" | "{" | "(" | "catch") {
                return word;
            }
        }
        limit.min(word + 1)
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
            _ => Some(vec![Node::error(words)]),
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
