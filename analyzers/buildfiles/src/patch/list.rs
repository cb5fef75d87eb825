//! The lists in which words are written, and their tokens.

use std::ops::Range;
use std::rc::Rc;

use forelink_model::{Hop, Name, Span};

use super::Writer;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Dialect {
    Make,
    Shell,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct List {
    /// Inside any quotes or parentheses.
    pub span: Span,
    pub kind: Kind,
    pub dialect: Dialect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// A command, or a call of a shell function.
    Command,
    Prerequisites,
    /// A Make variable or a shell array.
    Variable(Name),
    /// A shell variable, which is split at blanks when it is used. It has this quote around it.
    Scalar(Name, Option<char>),
}

impl List {
    pub fn variable(&self) -> Option<Name> {
        match self.kind {
            Kind::Variable(name) | Kind::Scalar(name, _) => Some(name),
            Kind::Command | Kind::Prerequisites => None,
        }
    }

    /// For a fix's title.
    pub fn title(&self) -> &'static str {
        let other = if self.kind == Kind::Command { "the command" } else { "the prerequisites" };
        self.variable().map_or(other, |name| name.as_str())
    }
}

/// The blank-separated parts of `text`. References and quoted strings are not split.
fn split_tokens(text: &str, kind: Kind, dialect: Dialect) -> Vec<Range<usize>> {
    let (mut tokens, mut start) = (Vec::new(), None);
    let (mut depth, mut quote, mut in_comment) = (0_usize, None, false);
    let mut bytes = text.bytes().enumerate().peekable();

    while let Some((at, byte)) = bytes.next() {
        let next = bytes.peek().map(|&(_, next)| next);
        let is_bare = depth == 0 && quote.is_none();
        in_comment =
            byte != b'\n' && (in_comment || byte == b'#' && start.is_none() && dialect == Dialect::Shell);
        let is_operator = kind == Kind::Command && b";&|<>()".contains(&byte);
        if in_comment
            || is_bare && (byte.is_ascii_whitespace() || is_operator || (byte, next) == (b'\\', Some(b'\n')))
        {
            tokens.extend(start.take().map(|start| start..at));
            continue;
        }
        start.get_or_insert(at);
        match (byte, next) {
            (b'$', Some(b'(' | b'{')) => depth += usize::from(bytes.next().is_some()),
            (b'$', Some(b'<' | b'|')) | (b'\\', Some(_)) => drop(bytes.next()),
            (b'(' | b'{', _) if depth > 0 => depth += 1,
            (b')' | b'}', _) if depth > 0 => depth -= 1,
            (b'"' | b'\'' | b'`', _) if is_bare => quote = Some(byte),
            _ if depth == 0 && quote == Some(byte) => quote = None,
            _ => {}
        }
    }
    tokens.extend(start.map(|start| start..text.len()));
    tokens
}

/// Whether `token` is nothing but a reference that passes on each word of `variable` as it is.
pub(super) fn is_plain_reference(token: &str, variable: &str) -> bool {
    if token == "\"$@\""
        || token.strip_prefix("\"${").and_then(|rest| rest.strip_suffix("[@]}\"")) == Some(variable)
    {
        return true;
    }
    let Some(rest) = token.strip_prefix('$').map(|rest| rest.trim_start_matches('$')) else { return false };
    let within = |open, close| rest.strip_prefix(open)?.strip_suffix(close);
    let Some(inner) = within('(', ')').or_else(|| within('{', '}')) else { return rest == variable };
    let inner = inner.strip_suffix("[@]").or_else(|| inner.strip_suffix("[*]")).unwrap_or(inner);
    let is_computed_name = inner.contains('$') && !inner.contains([' ', ':', ',']) && is_balanced(inner);
    let called = inner.strip_prefix("call ").and_then(|call| call.split(',').next());
    let stripped =
        inner.strip_prefix("strip ").is_some_and(|inner| is_plain_reference(inner.trim(), variable));
    inner == variable || is_computed_name || called.map(str::trim) == Some(variable) || stripped
}

/// `A)$(B`, the inside of `$(A)$(B)`, is not.
fn is_balanced(text: &str) -> bool {
    let step = |depth: usize, byte| match byte {
        b'(' | b'{' => Some(depth + 1),
        b')' | b'}' => depth.checked_sub(1),
        _ => Some(depth),
    };
    text.bytes().try_fold(0, step) == Some(0)
}

fn within(span: Span, range: Range<usize>) -> Span {
    Span::new(span.file, span.start as usize + range.start..span.start as usize + range.end)
}

impl Writer<'_> {
    pub(super) fn tokens(&self, list: List) -> Rc<[Span]> {
        let split = || {
            let tokens = split_tokens(&self.text(list.span), list.kind, list.dialect);
            tokens.into_iter().map(|range| within(list.span, range)).collect()
        };
        self.tokens.borrow_mut().entry(list.span).or_insert_with(split).clone()
    }

    pub(super) fn token_at(&self, list: List, place: Span) -> Option<Span> {
        let tokens = self.tokens(list);
        let candidate = tokens.get(tokens.partition_point(|token| token.end <= place.start));
        candidate.copied().filter(|token| token.contains(place.at_start()))
    }

    /// The whole line around `place`, with the lines that continue it, and without the last newline.
    pub(super) fn logical_line(&self, place: Span) -> Span {
        let Ok(text) = self.reader.read(place.file) else { return place };
        let is_continued = |end: usize| text.as_str().get(..end).is_some_and(|before| before.ends_with('\\'));
        let (mut start, mut end) =
            (text.line_around(place.start as usize).start, text.line_around(place.end as usize).end);
        while start > 0 && is_continued(start - 1) {
            start = text.line_around(start - 1).start;
        }
        while end < text.as_str().len() && is_continued(end) {
            end = text.line_around(end + 1).end;
        }
        Span::new(place.file, start..end)
    }

    /// The command line on which `place` stands, without a recipe's `@` and `-`.
    pub(super) fn command_list(&self, place: Span) -> List {
        let (line, dialect) = (self.logical_line(place), self.dialect(place));
        let text = self.text(line);
        let prefix = if dialect == Dialect::Make { &['@', '-', '+', ' ', '\t'][..] } else { &[' ', '\t'] };
        let start = text.len() - text.trim_start_matches(prefix).len();
        List { span: within(line, start..text.len()), kind: Kind::Command, dialect }
    }

    pub(super) fn prerequisite_list(&self, written: Span) -> List {
        let text = self.text(written);
        let normal = text.split('|').next().unwrap_or_default().trim_end();
        List { span: within(written, 0..normal.len()), kind: Kind::Prerequisites, dialect: Dialect::Make }
    }

    /// The list that a hop takes its words from, where more words can be put into it.
    pub(super) fn list_behind(&self, hop: &Hop) -> Option<List> {
        let (variable, value) = (hop.variable, hop.assigned_at?);
        let dialect = self.dialect(value);
        if dialect == Dialect::Make && matches!(variable.as_str(), "^" | "+" | "?" | "<") {
            return Some(self.prerequisite_list(value));
        }
        if self.notes.make.assignments.contains_key(&value) {
            return Some(List { span: value, kind: Kind::Variable(variable), dialect });
        }

        let assignment =
            self.notes.assignments.iter().find(|own| own.value == value && own.variable == variable)?;
        let text = self.text(value);
        let inner = within(value, 1.min(text.len())..text.len().saturating_sub(1).max(1.min(text.len())));
        let quote = text.chars().next().filter(|quote| matches!(quote, '"' | '\''));
        let (span, kind) = match quote {
            _ if assignment.is_array && text.starts_with('(') => (inner, Kind::Variable(variable)),
            Some(quote) if text.matches(quote).count() == 2 && text.ends_with(quote) => {
                (inner, Kind::Scalar(variable, Some(quote)))
            }
            None if !text.contains(['"', '\'', '\\']) => (value, Kind::Scalar(variable, None)),
            _ => return None,
        };
        Some(List { span, kind, dialect })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_and_quotes_are_single_tokens() {
        let text = "cc $(addprefix -l,$(L)) \\\n\t\"a b\" $< `x y`;z";
        let tokens = split_tokens(text, Kind::Command, Dialect::Make).into_iter().map(|range| &text[range]);
        assert_eq!(tokens.collect::<Vec<_>>(), ["cc", "$(addprefix -l,$(L))", "\"a b\"", "$<", "`x y`", "z"]);
    }

    #[test]
    fn only_whole_references_pass_words_on() {
        let plain =
            ["$(A)", "${A}", "$A", "$$(A)", "\"${A[@]}\"", "$(X_$(B))", "$(call A,x)", "$(strip $(A))"];
        assert!(plain.iter().all(|token| is_plain_reference(token, "A")));
        let changing = ["-L$(A)", "$(A)/x", "\"$A\"", "$(A:.c=.o)", "$(A)$(B)", "$(addprefix -l,$(A))"];
        assert!(!changing.iter().any(|token| is_plain_reference(token, "A")));
    }
}
