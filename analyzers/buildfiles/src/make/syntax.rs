//! Make's lines and operators, before anything is expanded.

use std::ops::Range;

use forelink_model::{Origin, Span};

use crate::traced::{Run, Traced};

/// The logical lines of a text, each with its backslash-newlines still in it.
#[derive(Clone)]
pub(super) struct Lines<'t> {
    text: &'t str,
    next: usize,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, next: 0 }
    }
}

impl<'t> Iterator for Lines<'t> {
    type Item = &'t str;

    fn next(&mut self) -> Option<&'t str> {
        let rest = self.text.get(self.next..).filter(|rest| !rest.is_empty())?;
        let mut newlines = memchr::memchr_iter(b'\n', rest.as_bytes());
        let end = newlines.find(|&at| backslashes_before(rest, at).is_multiple_of(2)).unwrap_or(rest.len());
        self.next += end + 1;
        rest.get(..end)
    }
}

pub(super) fn backslashes_before(text: &str, at: usize) -> usize {
    text.as_bytes().iter().take(at).rev().take_while(|&&byte| byte == b'\\').count()
}

/// Puts one space for each backslash-newline and the blanks around it.
pub(super) fn join_continued(line: Traced) -> Traced {
    if !line.as_str().contains('\n') {
        return line;
    }

    let mut joined = Traced::default();
    let mut parts = line.as_str().split('\n').enumerate().peekable();
    while let Some((index, mut part)) = parts.next() {
        let is_continued = parts.peek().is_some();
        if index > 0 {
            part = part.trim_start_matches([' ', '\t']);
        }
        if is_continued {
            let kept = part.len() - backslashes_before(part, part.len()).div_ceil(2);
            part = part.get(..kept).unwrap_or(part).trim_end_matches([' ', '\t']);
        }
        joined.push(&line.slice_of(part));
        if is_continued && !joined.as_str().ends_with(' ') {
            joined.push_str(" ", Origin::Outside);
        }
    }
    joined
}

/// Where the bracket that opens at `open` closes. Only brackets of its own kind nest.
pub(super) fn closing_bracket(text: &str, open: usize) -> Option<usize> {
    let opener = *text.as_bytes().get(open)?;
    let closer = if opener == b'(' { b')' } else { b'}' };
    let mut depth = 0_usize;
    memchr::memchr2_iter(opener, closer, text.as_bytes().get(open..)?).map(|at| open + at).find(|&at| {
        depth = if text.as_bytes().get(at) == Some(&opener) { depth + 1 } else { depth.saturating_sub(1) };
        depth == 0
    })
}

/// The bytes of `text` that stand outside every reference, with their offsets.
pub(super) fn outside_references(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            match text.as_bytes().get(at..)? {
                [b'$', b'(' | b'{', ..] => at = closing_bracket(text, at + 1)? + 1,
                [b'$', _, ..] => at += 2,
                [byte, ..] => {
                    at += 1;
                    return Some((at - 1, *byte));
                }
                [] => return None,
            }
        }
    })
}

/// The first of `wanted` that is neither in a reference nor quoted by a backslash.
pub(super) fn find_unquoted(text: &str, wanted: &[u8]) -> Option<usize> {
    let mut found = outside_references(text).filter(|(_, byte)| wanted.contains(byte)).map(|(at, _)| at);
    found.find(|&at| backslashes_before(text, at).is_multiple_of(2))
}

/// Splits at the first unquoted `mark`, and takes out the backslashes that quote earlier ones.
pub(super) fn split_unquoting(text: &Traced, marks: impl Iterator<Item = usize>) -> (Traced, Option<usize>) {
    let (mut head, mut done) = (Traced::default(), 0);
    for at in marks {
        let backslashes = backslashes_before(text.as_str(), at);
        head.push_slice(text, done..at - backslashes.div_ceil(2));
        if backslashes.is_multiple_of(2) {
            return (head, Some(at));
        }
        done = at;
    }
    head.push_slice(text, done..text.len());
    (head, None)
}

pub(super) fn without_comment(line: Traced) -> Traced {
    if !line.as_str().contains('#') {
        return line;
    }
    let hashes = outside_references(line.as_str()).filter(|&(_, byte)| byte == b'#').map(|(at, _)| at);
    split_unquoting(&line, hashes).0
}

/// The first word, and what follows the blanks after it.
pub(super) fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    let end = text.find(|character: char| character.is_ascii_whitespace()).unwrap_or(text.len());
    let (word, rest) = text.split_at(end);
    (word, rest.trim_ascii_start())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Recursive,
    Simple,
    /// `:::=`, which expands now and keeps the result recursive.
    Escaped,
    Append,
    IfUndefined,
    Shell,
}

const OPERATORS: [(&str, Operator); 7] = [
    ("=", Operator::Recursive),
    (":=", Operator::Simple),
    ("::=", Operator::Simple),
    (":::=", Operator::Escaped),
    ("+=", Operator::Append),
    ("?=", Operator::IfUndefined),
    ("!=", Operator::Shell),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Modifiers {
    pub export: Option<bool>,
    pub overrides: bool,
    pub private: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Assignment<'t> {
    pub name: &'t str,
    pub operator: Operator,
    pub value: &'t str,
}

/// A line that sets a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Definition<'t> {
    Assign(Assignment<'t>),
    /// Its value follows, up to `endef`.
    Define(Assignment<'t>),
    Undefine(&'t str),
}

/// A name holds no blank, which is why `gcc -std=c99` is no assignment.
pub(super) fn parse_assignment(text: &str) -> Option<Assignment<'_>> {
    let text = text.trim_ascii_start();
    let operator_at = |end: usize| {
        let rest = text.get(end..)?.trim_ascii_start();
        let (value, operator) = OPERATORS
            .iter()
            .find_map(|&(spelling, operator)| Some((rest.strip_prefix(spelling)?, operator)))?;
        Some(Assignment { name: text.get(..end)?, operator, value: value.trim_ascii_start() })
    };

    for (at, byte) in outside_references(text) {
        match byte {
            b' ' | b'\t' | b':' | b'=' => return operator_at(at),
            b'+' | b'?' | b'!' if text.as_bytes().get(at + 1) == Some(&b'=') => return operator_at(at),
            _ => {}
        }
    }
    None
}

pub(super) fn parse_definition(mut text: &str) -> Option<(Modifiers, Definition<'_>)> {
    let mut modifiers = Modifiers::default();
    loop {
        if let Some(assignment) = parse_assignment(text) {
            return Some((modifiers, Definition::Assign(assignment)));
        }
        let (word, rest) = first_word(text);
        match word {
            "export" => modifiers.export = Some(true),
            "unexport" => modifiers.export = Some(false),
            "override" => modifiers.overrides = true,
            "private" => modifiers.private = true,
            "undefine" => return Some((modifiers, Definition::Undefine(rest.trim_ascii_end()))),
            "define" => {
                let bare =
                    Assignment { name: rest.trim_ascii_end(), operator: Operator::Recursive, value: "" };
                return Some((modifiers, Definition::Define(parse_assignment(rest).unwrap_or(bare))));
            }
            _ => return None,
        }
        text = rest;
    }
}

/// Where a run entered the text that holds it: its reference, or else its own place.
fn entry_of(run: &Run, range: &Range<usize>) -> Option<Span> {
    if let Some(hop) = &run.trail {
        return hop.used_at;
    }
    match run.origin {
        Origin::Written(span) => {
            let (own, base) = (run.range(), span.start as usize);
            let within = |offset: usize| base + offset.clamp(own.start, own.end) - own.start;
            Some(Span::new(span.file, within(range.start)..within(range.end)))
        }
        Origin::Computed(span) | Origin::Unset(_, span) => Some(span),
        Origin::Outside | Origin::PassedOver(_) => None,
    }
}

/// Where `range` of `text` stands in a file.
pub(super) fn span_within(text: &Traced, range: Range<usize>) -> Option<Span> {
    let runs = text.runs();
    let from = runs.partition_point(|run| run.range().end <= range.start);
    let to = runs.partition_point(|run| run.range().start < range.end);
    let mut spans = runs.get(from..to)?.iter().filter_map(|run| entry_of(run, &range));
    let first = spans.next()?;
    Some(spans.next_back().map_or(first, |last| first.cover(last)))
}

/// The offsets of `part`, which was cut from `text`.
pub(super) fn range_of(text: &Traced, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr().wrapping_sub(text.as_str().as_ptr().addr()).min(text.len());
    start..start + part.len()
}

/// Where `part` of `text` stands without its blanks. Where it is all blank, the place after what precedes it.
pub(super) fn span_of(text: &Traced, part: &str) -> Option<Span> {
    if !part.trim_ascii().is_empty() {
        return span_within(text, range_of(text, part.trim_ascii()));
    }
    let before = text.as_str().get(..range_of(text, part).start)?.trim_ascii_end();
    span_within(text, before.len().checked_sub(1)?..before.len()).map(Span::at_end)
}

#[cfg(test)]
mod tests {
    use forelink_model::FilePath;

    use super::*;

    fn written(text: &str) -> Traced {
        Traced::written(text, Span::new(FilePath::new("/Makefile"), 0..text.len()))
    }

    #[test]
    fn only_an_odd_number_of_backslashes_continues_a_line() {
        assert_eq!(Lines::new("a \\\n b\nc \\\\\nd").collect::<Vec<_>>(), ["a \\\n b", "c \\\\", "d"]);
        assert_eq!(join_continued(written("a  \\\n \\\n\t b")).as_str(), "a b");
    }

    #[test]
    fn a_hash_is_no_comment_in_a_reference_or_after_a_backslash() {
        assert_eq!(without_comment(written("a\\#b $(shell echo #) # c")).as_str(), "a#b $(shell echo #) ");
    }

    #[test]
    fn tells_assignments_from_rules_and_commands() {
        let name = |text| parse_assignment(text).map(|assignment| assignment.name);
        assert_eq!(name("c++_$(call f,a=b) += x"), Some("c++_$(call f,a=b)"));
        assert_eq!([name("a: B = 1"), name("gcc -std=c99"), name("a.o:a.c")], [None; 3]);
    }

    #[test]
    fn an_empty_value_stands_just_after_its_operator() {
        let line = written("LIBS =  ");
        let value = parse_assignment(line.as_str()).unwrap().value;
        assert_eq!(span_of(&line, value).unwrap().range(), 6..6);
    }
}
