//! Reads words: quotes, parameters and substitutions.

use std::ops::Range;
use std::rc::Rc;

use super::parse::{Parsed, Parser};
use super::syntax::*;
use crate::shell::programs::text::unescape;
use crate::traced::Traced;

/// Where a word stands, which decides what ends it.
#[derive(Clone, Copy, PartialEq)]
pub enum Within {
    Command,
    Quotes,
    Document,
    /// An operand in `${...}` or `[...]`, up to one of these bytes.
    Operand {
        ends: &'static [u8],
        quoted: bool,
    },
    Arithmetic,
    Regex,
}

impl Within {
    fn is_quoted(self) -> bool {
        matches!(self, Self::Quotes | Self::Document | Self::Arithmetic | Self::Operand { quoted: true, .. })
    }

    fn ends_at(self, byte: u8, open_parentheses: usize) -> bool {
        match self {
            Self::Command => {
                matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
            }
            Self::Quotes => byte == b'"',
            Self::Document => false,
            Self::Operand { ends, .. } => ends.contains(&byte),
            Self::Arithmetic => open_parentheses == 0 && matches!(byte, b')' | b';'),
            Self::Regex => open_parentheses == 0 && matches!(byte, b' ' | b'\t' | b'\n' | b')'),
        }
    }
}

impl Parser<'_> {
    pub fn phrase(&mut self, within: Within) -> Parsed<Phrase> {
        let (start, mut parts) = (self.at, Vec::with_capacity(1));
        self.deeper(|parser| parser.parts(within, &mut parts))?;
        Ok(Phrase { parts, span: self.span(start..self.at) })
    }

    fn parts(&mut self, within: Within, parts: &mut Vec<Part>) -> Parsed<()> {
        let (quoted, mut start, mut open) = (within.is_quoted(), self.at, 0usize);
        let bytes = self.source.as_str().as_bytes();
        while let Some(&byte) = bytes.get(self.at) {
            let is_process = matches!(byte, b'<' | b'>')
                && within == Within::Command
                && bytes.get(self.at + 1) == Some(&b'(');
            if within.ends_at(byte, open) && !is_process {
                break;
            }
            let is_special = match byte {
                b'\'' => !quoted,
                b'"' => within != Within::Document,
                b'\\' | b'$' | b'`' => true,
                _ => is_process,
            };
            if is_special {
                self.push_literal(start..self.at, quoted, parts);
                self.special(byte, within, parts)?;
                start = self.at;
            } else {
                open = (open + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
                self.at += 1;
            }
        }
        self.push_literal(start..self.at, quoted, parts);
        Ok(())
    }

    /// An empty literal is kept only for the marks of empty variables in it.
    fn push_literal(&self, range: Range<usize>, quoted: bool, parts: &mut Vec<Part>) {
        let text = self.source.slice(range);
        if !text.runs().is_empty() {
            parts.push(Part { kind: PartKind::Literal(text), quoted });
        }
    }

    fn special(&mut self, byte: u8, within: Within, parts: &mut Vec<Part>) -> Parsed<()> {
        let (start, quoted, before) = (self.at, within.is_quoted(), parts.len());
        self.at += 1;
        match byte {
            b'\'' => {
                let length =
                    self.rest().find('\'').ok_or_else(|| self.error("a `'` is never closed".to_owned()))?;
                self.push_literal(self.at..self.at + length, true, parts);
                self.at += length + 1;
            }
            b'"' => {
                self.parts(Within::Quotes, parts)?;
                self.expect("\"")?;
            }
            b'\\' => self.escape(within, parts),
            b'`' => parts.push(Part { kind: self.backquotes(start, quoted)?, quoted }),
            b'$' if !quoted && self.eat("'") => {
                parts.push(Part { kind: self.ansi_quotes(start)?, quoted: true })
            }
            b'$' if !quoted && self.peek() == Some(b'"') => {}
            b'$' => parts.push(Part { kind: self.dollar(start, quoted)?, quoted }),
            _ => parts.push(Part { kind: PartKind::Process(self.substitution(start)?), quoted: true }),
        }

        if matches!(byte, b'\'' | b'"') && parts.len() == before {
            parts.push(Part {
                kind: PartKind::Literal(Traced::computed("", self.span(start..self.at))),
                quoted: true,
            });
        }
        Ok(())
    }

    fn escape(&mut self, within: Within, parts: &mut Vec<Part>) {
        let next = self.rest().chars().next();
        let escapes = |next: &char| match next {
            '$' | '`' | '\\' | '\n' => true,
            '"' => within != Within::Document,
            '}' if matches!(within, Within::Operand { .. }) => true,
            _ => !within.is_quoted(),
        };
        let Some(next) = next.filter(escapes) else {
            return self.push_literal(self.at - 1..self.at, true, parts);
        };
        if next != '\n' {
            self.push_literal(self.at..self.at + next.len_utf8(), true, parts);
        }
        self.at += next.len_utf8();
    }

    /// Moves past the next `closer` that no backslash escapes, and gives the text before it.
    fn until(&mut self, closer: u8) -> Parsed<Range<usize>> {
        let mut escaped = false;
        let length = self.rest().bytes().position(|byte| {
            let ends = byte == closer && !escaped;
            escaped = byte == b'\\' && !escaped;
            ends
        });
        let length = length.ok_or_else(|| self.error(format!("a {} is never closed", char::from(closer))))?;
        self.at += length + 1;
        Ok(self.at - length - 1..self.at - 1)
    }

    fn ansi_quotes(&mut self, start: usize) -> Parsed<PartKind> {
        let range = self.until(b'\'')?;
        let text = self.source.slice(range);
        Ok(PartKind::Literal(
            text.derive(unescape(text.as_str()).replace("\\'", "'"), self.span(start..self.at)),
        ))
    }

    fn backquotes(&mut self, start: usize, quoted: bool) -> Parsed<PartKind> {
        let range = self.until(b'`')?;
        let (mut inner, mut from) = (Traced::default(), range.start);
        let mut bytes = self.source.as_str().bytes().enumerate().take(range.end).skip(range.start);

        while let Some((at, byte)) = bytes.next() {
            if byte == b'\\'
                && bytes.next().is_some_and(|(_, next)| b"$`\\".contains(&next) || (quoted && next == b'"'))
            {
                inner.push_slice(self.source, from..at);
                from = at + 1;
            }
        }

        inner.push_slice(self.source, from..range.end);
        let mut body = Vec::new();
        self.inner(&inner).deeper(|parser| parser.all(&mut body))?;
        let (text, span) = (inner.as_str().to_owned(), self.span(start..self.at));
        Ok(PartKind::Substitution(Rc::new(Substitution { body, text, span })))
    }

    fn substitution(&mut self, start: usize) -> Parsed<Rc<Substitution>> {
        self.expect("(")?;
        let (from, body) = (self.at, self.list()?);
        let text = self.source.as_str().get(from..self.at).unwrap_or_default().to_owned();
        self.expect(")")?;
        Ok(Rc::new(Substitution { body, text, span: self.span(start..self.at) }))
    }

    /// Reads `((...))`, unless its parentheses show it to be a subshell within a subshell.
    pub fn arithmetic(&mut self) -> Parsed<Option<Phrase>> {
        let Some(inside) = self.rest().strip_prefix("((") else { return Ok(None) };
        let mut open = 1;
        let end = inside.bytes().position(|byte| {
            open += i64::from(byte == b'(') - i64::from(byte == b')');
            open == 0
        });
        if end.and_then(|end| inside.get(end..end + 2)) != Some("))") {
            return Ok(None);
        }
        self.at += 2;
        let expression = self.phrase(Within::Arithmetic)?;
        self.expect("))").map(|()| Some(expression))
    }

    fn dollar(&mut self, start: usize, quoted: bool) -> Parsed<PartKind> {
        if let Some(expression) = self.arithmetic()? {
            return Ok(PartKind::Arithmetic(expression));
        }
        if self.peek() == Some(b'(') {
            return self.substitution(start).map(PartKind::Substitution);
        }
        if self.eat("{") {
            return self.braced(start, quoted).map(|parameter| PartKind::Parameter(Rc::new(parameter)));
        }

        let name = self.parameter_name(1).into();
        if self.at == start + 1 {
            return Ok(PartKind::Literal(self.source.slice(start..self.at)));
        }

        let span = self.span(start..self.at);
        Ok(PartKind::Parameter(Rc::new(Parameter {
            name,
            index: None,
            indirect: false,
            operation: Operation::Value,
            span,
        })))
    }

    fn parameter_name(&mut self, max_digits: usize) -> &str {
        let rest = self.rest();
        let digits = rest.bytes().take(max_digits).take_while(u8::is_ascii_digit).count();
        let special = usize::from(rest.starts_with(['@', '*', '#', '?', '$', '!', '-']));
        let length = name_length(rest).max(digits).max(special);
        self.at += length;
        rest.get(..length).unwrap_or_default()
    }

    pub fn subscript(&mut self) -> Parsed<Option<Phrase>> {
        if !self.eat("[") {
            return Ok(None);
        }
        let index = self.operand(b"]", false)?;
        self.expect("]").map(|()| Some(index))
    }

    fn operand(&mut self, ends: &'static [u8], quoted: bool) -> Parsed<Phrase> {
        self.phrase(Within::Operand { ends, quoted })
    }

    fn braced(&mut self, start: usize, quoted: bool) -> Parsed<Parameter> {
        let is_length = !self.rest().starts_with("#}") && self.eat("#");
        let indirect = !self.rest().starts_with("!}") && self.eat("!");
        let name = self.parameter_name(usize::MAX).into();
        let index = self.subscript()?;
        let operation = if is_length { Operation::Length } else { self.operation(quoted)? };
        self.expect("}")?;
        Ok(Parameter { name, index, indirect, operation, span: self.span(start..self.at) })
    }

    fn operation(&mut self, quoted: bool) -> Parsed<Operation> {
        let colon = self.eat(":");
        let operator = self.peek().unwrap_or(b'}');
        if colon && !b"-=+?".contains(&operator) {
            let offset = self.operand(b":}", true)?;
            let length = self.eat(":").then(|| self.operand(b"}", true)).transpose()?;
            return Ok(Operation::Substring { offset, length });
        }

        self.at += usize::from(b"-=+?#%/^,".contains(&operator));
        let doubled = b"#%^,".contains(&operator) && self.peek() == Some(operator);
        self.at += usize::from(doubled);
        Ok(match operator {
            b'}' => Operation::Value,
            b'-' | b'=' | b'+' | b'?' => {
                Operation::Choose { operator, colon, other: self.operand(b"}", quoted)? }
            }
            b'#' | b'%' => Operation::Strip {
                suffix: operator == b'%',
                longest: doubled,
                pattern: self.operand(b"}", false)?,
            },
            b'/' => {
                let anchor = self.peek().filter(|anchor| b"/#%".contains(anchor));
                self.at += usize::from(anchor.is_some());
                let pattern = self.operand(b"/}", false)?;
                let with = self.eat("/").then(|| self.operand(b"}", false)).transpose()?;
                Operation::Replace { anchor, pattern, with }
            }
            b'^' | b',' if self.peek() == Some(b'}') => {
                Operation::Case { upper: operator == b'^', all: doubled }
            }
            _ => self.operand(b"}", quoted).map(|_| Operation::Unsupported)?,
        })
    }
}
