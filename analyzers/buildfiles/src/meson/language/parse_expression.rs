//! Reads expressions.

use std::sync::Arc;

use forelink_model::{Name, Origin, Span};

use super::parse::{Parsed, Parser, SyntaxError};
use super::syntax::{Call, Entry, Expression, Keyword, Node, Operator};
use crate::traced::Traced;

/// From the loosest to the tightest. A longer symbol stands before one that it starts with.
const PRECEDENCE: [&[(&str, Operator)]; 5] = [
    &[("or", Operator::Or)],
    &[("and", Operator::And)],
    &[
        ("==", Operator::Equal),
        ("!=", Operator::Unequal),
        ("<=", Operator::AtMost),
        (">=", Operator::AtLeast),
        ("<", Operator::Less),
        (">", Operator::Greater),
        ("in", Operator::In),
        ("not", Operator::NotIn),
    ],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("/", Operator::Divide), ("%", Operator::Remainder)],
];

impl Parser<'_> {
    pub fn expression(&mut self) -> Parsed<Expression> {
        let depth = self.depth;
        self.go_deeper()?;
        let mut expression = self.binary(0)?;
        if self.eat("?") {
            let first = self.expression()?;
            self.expect(":")?;
            let second = self.expression()?;
            let span = expression.span.cover(second.span);
            expression = Expression { node: Node::Choice(Box::new([expression, first, second])), span };
        }
        self.depth = depth;
        Ok(expression)
    }

    fn binary(&mut self, level: usize) -> Parsed<Expression> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(&(_, operator)) = operators.iter().find(|(symbol, _)| self.eat(symbol)) {
            if operator == Operator::NotIn {
                self.expect("in")?;
            }
            self.go_deeper()?;
            let right = self.binary(level + 1)?;
            let span = left.span.cover(right.span);
            left = Expression { node: Node::Binary(operator, Box::new(left), Box::new(right)), span };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expression> {
        self.skip_blanks();
        let start = self.at;
        let node = if self.eat("not") {
            Node::Not(Box::new(self.postfix()?))
        } else if self.eat("-") {
            Node::Negate(Box::new(self.postfix()?))
        } else {
            return self.postfix();
        };
        Ok(Expression { node, span: self.span_from(start) })
    }

    fn postfix(&mut self) -> Parsed<Expression> {
        self.skip_blanks();
        let start = self.at;
        let mut node = self.primary()?;
        loop {
            let expression = Expression { node, span: self.span_from(start) };
            node = if self.eat(".") {
                let name = self.name()?;
                let name_start = self.at - name.len();
                self.expect("(")?;
                Node::Method(Box::new(expression), self.call(name, name_start)?)
            } else if self.eat("[") {
                Node::Index(Box::new(expression), Box::new(self.enclosed("]")?))
            } else {
                return Ok(expression);
            };
            self.go_deeper()?;
        }
    }

    fn primary(&mut self) -> Parsed<Node> {
        let start = self.at;
        if self.eat("(") {
            return Ok(self.enclosed(")")?.node);
        }
        if self.eat("[") {
            let mut items = Vec::new();
            self.sequence("]", |parser| parser.expression().map(|item| items.push(item)))?;
            return Ok(Node::List(items));
        }
        if self.eat("{") {
            let mut entries = Vec::new();
            self.sequence("}", |parser| parser.entry().map(|entry| entries.push(entry)))?;
            return Ok(Node::Dictionary(entries));
        }
        if self.rest().starts_with("f'") {
            self.at += 1;
            return Ok(Node::Format(self.string()?));
        }

        match self.rest().chars().next() {
            Some('\'') => Ok(Node::Text(self.string()?)),
            Some('"') => Err(self.error("Meson's strings take single quotes".to_owned())),
            Some('0'..='9') => self.number(),
            _ if self.word().is_empty() => Err(self.error("a value is missing here".to_owned())),
            _ => Ok(match self.name()? {
                name if name == "true" || name == "false" => Node::Bool(name == "true"),
                name if self.eat("(") => Node::Function(self.call(name, start)?),
                name => Node::Variable(name),
            }),
        }
    }

    fn enclosed(&mut self, closer: &str) -> Parsed<Expression> {
        self.open_brackets += 1;
        let inner = self.expression()?;
        self.expect(closer)?;
        self.open_brackets -= 1;
        Ok(inner)
    }

    /// Items between commas, up to the closing bracket.
    fn sequence(&mut self, closer: &str, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        self.open_brackets += 1;
        while !self.eat(closer) {
            item(self)?;
            if self.eat(closer) {
                break;
            }
            if !self.eat(",") {
                let message = format!("`,` or `{closer}` is missing here");
                return Err(SyntaxError { span: Span::at(self.file, self.at), message, is_limit: false });
            }
        }
        self.open_brackets -= 1;
        Ok(())
    }

    fn entry(&mut self) -> Parsed<Entry> {
        let key = self.expression()?;
        self.expect(":")?;
        Ok(Entry { key, value: self.expression()? })
    }

    fn call(&mut self, name: Name, start: usize) -> Parsed<Arc<Call>> {
        let (mut positional, mut keywords) = (Vec::new(), Vec::new());
        self.sequence(")", |parser| {
            let first = parser.expression()?;
            match first.node {
                Node::Variable(name) if parser.eat(":") => {
                    let value = parser.expression()?;
                    keywords.push(Keyword { name, span: first.span.cover(value.span), value });
                }
                _ => positional.push(first),
            }
            Ok(())
        })?;
        Ok(Arc::new(Call { name, span: self.span_from(start), positional, keywords }))
    }

    fn number(&mut self) -> Parsed<Node> {
        let word = self.word();
        let number = match word.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => i64::from_str_radix(digits, 16),
            Some(("0o" | "0O", digits)) => i64::from_str_radix(digits, 8),
            Some(("0b" | "0B", digits)) => i64::from_str_radix(digits, 2),
            _ => word.parse(),
        };
        let number = number.map_err(|error| SyntaxError {
            // Meson's integers have no limit.
            is_limit: *error.kind() == std::num::IntErrorKind::PosOverflow,
            ..self.error(format!("`{word}` is no number of 64 bits"))
        })?;
        self.at += word.len();
        Ok(Node::Integer(number))
    }

    fn string(&mut self) -> Parsed<Traced> {
        let unclosed = self.error("this string is not closed".to_owned());
        if self.eat("'''") {
            let length = self.rest().find("'''").ok_or(unclosed)?;
            let text = self.written(length);
            self.at += 3;
            return Ok(text);
        }

        self.at += 1;
        let mut text = self.written(0);
        loop {
            let Some(length) = self.rest().find(['\'', '\\']) else { return Err(unclosed) };
            let part = self.written(length);
            if part.as_str().contains('\n') {
                self.long_string.get_or_insert(unclosed.span);
            }
            if text.is_empty() {
                text = part
            } else {
                text.push(&part)
            }
            if self.rest().starts_with('\'') {
                self.at += 1;
                return Ok(text);
            }

            let (meant, length) = match self.rest().as_bytes().get(1) {
                Some(b'n') => ("\n", 2),
                Some(b't') => ("\t", 2),
                Some(b'\'') => ("'", 2),
                Some(b'\\') => ("\\", 2),
                _ => ("\\", 1),
            };
            self.at += length;
            text.push_str(meant, Origin::Computed(self.span_from(self.at - length)));
        }
    }

    /// Takes this many bytes as they stand.
    fn written(&mut self, length: usize) -> Traced {
        let start = self.at;
        self.at += length;
        Traced::written(&self.text[start..self.at], self.span_from(start))
    }
}
