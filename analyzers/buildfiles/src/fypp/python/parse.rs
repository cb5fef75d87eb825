//! The syntax of Python's expressions.

use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::Value;
use super::formatting::{Part, parts_of};
use crate::fypp::Outcome;

const MAX_NESTING: usize = 60;
/// A chain of operators nests as deep as it is long.
const MAX_TOKENS: usize = 20_000;

pub enum Expression {
    Constant(Value),
    Name(String),
    List(Vec<Self>),
    Tuple(Vec<Self>),
    Dictionary(Vec<(Self, Self)>),
    Comprehension(Box<Self>, Vec<Clause>),
    /// Each piece of an f-string, with its format.
    Formatted(Vec<(Self, String)>),
    Not(Box<Self>),
    Binary(&'static str, Box<Self>, Box<Self>),
    /// `a < b <= c`.
    Comparison(Box<Self>, Vec<(&'static str, Self)>),
    /// The condition, and the values where it holds and where not.
    Choice(Box<[Self; 3]>),
    Index(Box<Self>, Box<Self>),
    Slice(Box<Self>, Box<[Self; 3]>),
    Call(Box<Self>, Vec<Argument>),
    Method(Box<Self>, String, Vec<Argument>),
    Lambda(Rc<Vec<Parameter>>, Rc<Self>),
}

pub enum Clause {
    For(Target, Expression),
    If(Expression),
}

pub enum Target {
    Name(String),
    Several(Vec<Target>),
}

pub enum Argument {
    Plain(Expression),
    Named(String, Expression),
    /// `*list`.
    Spread(Expression),
}

pub struct Parameter {
    pub name: String,
    /// One for `*rest`, and two for `**named`.
    pub stars: usize,
    pub default: Option<Expression>,
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let strings = r#"[rf]{0,2}(?:"""(?s:.*?)"""|'''(?s:.*?)'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"#;
    Regex::new(&format!(r"{strings}|\d+\.?\d*(?:[eE][-+]?\d+)?|\w+|\*\*|//|[<>=!]=|#.*|\S"))
        .expect("a valid pattern")
});

/// The operators of each precedence, weakest first.
const ARITHMETIC: [&[&str]; 2] = [&["+", "-"], &["*", "/", "//", "%"]];
const COMPARISONS: [&str; 8] = ["==", "!=", "<", "<=", ">", ">=", "in", "is"];

pub fn parse(text: &str) -> Outcome<Expression> {
    whole(text, Parser::bare_tuple)
}

pub fn parse_arguments(text: &str) -> Outcome<Vec<Argument>> {
    whole(text, |parser| parser.separated("", Parser::argument))
}

pub fn parse_parameters(text: &str) -> Outcome<Vec<Parameter>> {
    whole(text, |parser| parser.separated("", Parser::parameter))
}

fn whole<'t, T>(text: &'t str, read: impl FnOnce(&mut Parser<'t>) -> Option<T>) -> Outcome<T> {
    let tokens: Vec<_> =
        TOKEN.find_iter(text).map(|it| it.as_str()).filter(|it| !it.starts_with('#')).collect();
    let mut parser = Parser { tokens, next: 0, depth: 0 };
    let parsed = if parser.tokens.len() < MAX_TOKENS { read(&mut parser) } else { None };
    let shown = || text.trim().chars().take(60).collect::<String>();
    parsed.filter(|_| parser.peek().is_empty()).ok_or_else(|| format!("`{}` is not understood", shown()))
}

struct Parser<'t> {
    tokens: Vec<&'t str>,
    next: usize,
    depth: usize,
}

impl<'t> Parser<'t> {
    /// Empty at the end.
    fn peek(&self) -> &'t str {
        self.tokens.get(self.next).copied().unwrap_or_default()
    }

    fn take(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        self.next += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.take(token).then_some(())
    }

    fn one_of(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        tokens.iter().copied().find(|token| self.take(token))
    }

    fn name(&mut self) -> Option<String> {
        let name = self.peek();
        self.next += 1;
        name.starts_with(|first: char| first.is_alphabetic() || first == '_').then(|| name.to_owned())
    }

    fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth < MAX_NESTING)?;
        let parsed = read(self);
        self.depth -= 1;
        parsed
    }

    /// Items with commas between them, up to and with `closer`.
    fn separated<T>(&mut self, closer: &str, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while self.peek() != closer {
            items.push(item(self)?);
            if !self.take(",") {
                break;
            }
        }
        self.expect(closer).map(|()| items)
    }

    /// One expression, or several with commas. It ends before a `)`.
    fn bare_tuple(&mut self) -> Option<Expression> {
        let mut items = vec![self.element()?];
        if self.peek() != "," {
            return items.pop();
        }
        while self.take(",") && !matches!(self.peek(), "" | ")") {
            items.push(self.expression()?);
        }
        Some(Expression::Tuple(items))
    }

    /// An expression, with the clauses that make it a comprehension.
    fn element(&mut self) -> Option<Expression> {
        let item = self.expression()?;
        let mut clauses = Vec::new();
        while let Some(keyword) = self.one_of(&["for", "if"]) {
            let target = if keyword == "for" { Some(self.target("in")?) } else { None };
            let operand = self.logical("or")?;
            clauses.push(match target {
                Some(target) => Clause::For(target, operand),
                None => Clause::If(operand),
            });
        }
        Some(if clauses.is_empty() { item } else { Expression::Comprehension(Box::new(item), clauses) })
    }

    fn target(&mut self, closer: &str) -> Option<Target> {
        let part = |this: &mut Self| {
            if this.take("(") { this.deeper(|it| it.target(")")) } else { this.name().map(Target::Name) }
        };
        let mut parts = self.separated(closer, part)?;
        if parts.len() == 1 { parts.pop() } else { Some(Target::Several(parts)) }
    }

    fn expression(&mut self) -> Option<Expression> {
        self.deeper(|this| {
            if this.take("lambda") {
                let parameters = this.separated(":", Self::parameter)?;
                return Some(Expression::Lambda(Rc::new(parameters), Rc::new(this.expression()?)));
            }
            let value = this.logical("or")?;
            if !this.take("if") {
                return Some(value);
            }
            let condition = this.logical("or")?;
            this.expect("else")?;
            Some(Expression::Choice(Box::new([condition, value, this.expression()?])))
        })
    }

    fn logical(&mut self, operator: &'static str) -> Option<Expression> {
        let operand =
            |this: &mut Self| if operator == "or" { this.logical("and") } else { this.comparison() };
        let mut left = operand(self)?;
        while self.take(operator) {
            left = binary(operator, left, operand(self)?);
        }
        Some(left)
    }

    fn comparison(&mut self) -> Option<Expression> {
        if self.take("not") {
            return Some(Expression::Not(Box::new(self.deeper(Self::comparison)?)));
        }
        let (first, mut others) = (self.arithmetic(0)?, Vec::new());
        loop {
            let operator = match self.one_of(&COMPARISONS) {
                Some("is") if self.take("not") => "!=",
                Some("is") => "==",
                Some(operator) => operator,
                None if self.take("not") => self.expect("in").map(|()| "not in")?,
                None => break,
            };
            others.push((operator, self.arithmetic(0)?));
        }
        Some(if others.is_empty() { first } else { Expression::Comparison(Box::new(first), others) })
    }

    fn arithmetic(&mut self, level: usize) -> Option<Expression> {
        let Some(operators) = ARITHMETIC.get(level) else { return self.power() };
        let mut left = self.arithmetic(level + 1)?;
        while let Some(operator) = self.one_of(operators) {
            left = binary(operator, left, self.arithmetic(level + 1)?);
        }
        Some(left)
    }

    fn power(&mut self) -> Option<Expression> {
        if let Some(sign) = self.one_of(ARITHMETIC[0]) {
            return Some(binary(sign, Expression::Constant(Value::Integer(0)), self.deeper(Self::power)?));
        }
        let base = self.postfix()?;
        Some(if self.take("**") { binary("**", base, self.deeper(Self::power)?) } else { base })
    }

    fn postfix(&mut self) -> Option<Expression> {
        let mut value = self.atom()?;
        while let Some(opener) = self.one_of(&["(", "[", "."]) {
            let operand = Box::new(value);
            value = match opener {
                "(" => Expression::Call(operand, self.separated(")", Self::argument)?),
                "[" => self.subscript(operand)?,
                _ => {
                    let name = self.name()?;
                    self.expect("(")?;
                    Expression::Method(operand, name, self.separated(")", Self::argument)?)
                }
            };
        }
        Some(value)
    }

    fn subscript(&mut self, operand: Box<Expression>) -> Option<Expression> {
        let bound = |this: &mut Self| match this.peek() {
            ":" | "]" => Some(Expression::Constant(Value::None)),
            _ => this.expression(),
        };
        let start = bound(self)?;
        if self.take("]") {
            return Some(Expression::Index(operand, Box::new(start)));
        }
        self.expect(":")?;
        let end = bound(self)?;
        self.take(":");
        let step = bound(self)?;
        self.expect("]").map(|()| Expression::Slice(operand, Box::new([start, end, step])))
    }

    fn argument(&mut self) -> Option<Argument> {
        if self.take("*") {
            return self.expression().map(Argument::Spread);
        }
        if self.tokens.get(self.next + 1) != Some(&"=") {
            return self.element().map(Argument::Plain);
        }
        let name = self.name()?;
        self.next += 1;
        Some(Argument::Named(name, self.expression()?))
    }

    fn parameter(&mut self) -> Option<Parameter> {
        let stars = self.one_of(&["*", "**"]).map_or(0, str::len);
        let name = self.name()?;
        let default = if self.take("=") { Some(self.expression()?) } else { None };
        Some(Parameter { name, stars, default })
    }

    fn atom(&mut self) -> Option<Expression> {
        let token = self.peek();
        if is_string(token) {
            return self.strings();
        }
        self.next += 1;
        Some(match token {
            "None" => Expression::Constant(Value::None),
            "True" | "False" => Expression::Constant(Value::Truth(token == "True")),
            "(" if self.take(")") => Expression::Tuple(Vec::new()),
            "(" => self.bare_tuple().filter(|_| self.take(")"))?,
            "[" => {
                let mut items = self.separated("]", Self::element)?;
                if matches!(items[..], [Expression::Comprehension(..)]) {
                    items.pop()?
                } else {
                    Expression::List(items)
                }
            }
            "{" => {
                let entry = |this: &mut Self| {
                    Some((this.expression().filter(|_| this.take(":"))?, this.expression()?))
                };
                Expression::Dictionary(self.separated("}", entry)?)
            }
            _ if token.starts_with(|first: char| first.is_ascii_digit()) => Expression::Constant(
                token.parse().map(Value::Integer).or(token.parse().map(Value::Real)).ok()?,
            ),
            _ => {
                self.next -= 1;
                Expression::Name(self.name()?)
            }
        })
    }

    /// Literals that stand side by side are one.
    fn strings(&mut self) -> Option<Expression> {
        let (mut pieces, plain) =
            (Vec::new(), |text: &str| (Expression::Constant(Value::text(text)), String::new()));
        while is_string(self.peek()) {
            let (prefix, quoted) = self.peek().split_at(self.peek().find(['"', '\''])?);
            self.next += 1;
            let quotes = if quoted.len() >= 6 && (quoted.starts_with("'''") || quoted.starts_with("\"\"\"")) {
                3
            } else {
                1
            };
            let inner = &quoted[quotes..quoted.len() - quotes];
            let text = if prefix.contains('r') { inner.to_owned() } else { unescaped(inner) };
            if !prefix.contains('f') {
                pieces.push(plain(&text));
                continue;
            }
            for part in parts_of(&text).ok()? {
                pieces.push(match part {
                    Part::Plain(text) => plain(text),
                    Part::Field { name, format } => (parse(name).ok()?, format.to_owned()),
                });
            }
        }
        match pieces[..] {
            [(Expression::Constant(Value::Text(_)), _)] => pieces.pop().map(|(text, _)| text),
            _ => Some(Expression::Formatted(pieces)),
        }
    }
}

fn binary(operator: &'static str, left: Expression, right: Expression) -> Expression {
    Expression::Binary(operator, Box::new(left), Box::new(right))
}

fn is_string(token: &str) -> bool {
    token.len() > 1 && token.ends_with(['"', '\''])
}

fn unescaped(text: &str) -> String {
    let (mut plain, mut characters) = (String::new(), text.chars());
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            None => plain.push(character),
            Some('n') => plain.push('\n'),
            Some('t') => plain.push('\t'),
            Some(own @ ('\\' | '\'' | '"')) => plain.push(own),
            Some(other) => plain.extend(['\\', other]),
        }
    }
    plain
}
