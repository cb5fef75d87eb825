//! The syntax of a template.

use std::ops::Range;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::Outcome;
use super::python::{self, Argument, Expression, Parameter};

const MAX_NESTING: usize = 100;

pub type Block = Vec<Node>;

pub enum Node {
    Text(String, Place),
    /// `$:` and `${}$`.
    Evaluate {
        expression: Expression,
        place: Place,
    },
    /// `#:call`, `#:block`, `@:` and `@{}@`. Each body is rendered, and passed as an argument.
    Call {
        name: String,
        arguments: Vec<Argument>,
        bodies: Vec<(Option<String>, Block)>,
        place: Place,
    },
    If(Vec<(Expression, Block)>),
    For(Vec<String>, Expression, Block),
    Define(String, Rc<Vec<Parameter>>, Rc<Block>),
    Set(Vec<String>, Expression),
    Delete(Vec<String>),
    Global(Vec<String>),
    Include(String),
    Mute(Block),
    /// `#:stop` is one that never holds.
    Assert(Expression),
}

/// Where a text or directive stands in its file.
#[derive(Clone)]
pub struct Place {
    pub bytes: Range<usize>,
    pub line: usize,
    /// It is a directive that has its line to itself.
    pub is_line: bool,
}

/// A piece of a template: text, or a directive with its sign, `#`, `$` or `@`.
struct Token {
    sign: Option<char>,
    content: String,
    place: Place,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?m)^[ \t]*#!.*\n?",
        r"|^[ \t]*([#$@]):[ \t]*((?:.*&[ \t]*\n)*.*)\n?",
        r"|(#)\{(.+?)\}#|(\$)\{(.+?)\}\$|(@)\{(.+?)\}@"
    ))
});
static CONTINUATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"&[ \t]*\n(?:[ \t]*&)?"));
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"([$#@])\\(\\*[{:!])|(\})\\(\\*[$#@])"));

fn tokens(text: &str) -> Vec<Token> {
    let (mut tokens, mut done, mut line) = (Vec::new(), 0, 1);
    let plain = |bytes: Range<usize>, line| {
        let text = &text[bytes.clone()];
        let content = if text.contains('\\') {
            ESCAPE.replace_all(text, "$1$2$3$4").into_owned()
        } else {
            text.to_owned()
        };
        Token { sign: None, content, place: Place { bytes, line, is_line: false } }
    };

    for found in DIRECTIVE.captures_iter(text) {
        let whole = found.get_match();
        let before = &text[done..whole.start()];
        tokens.extend((!before.is_empty()).then(|| plain(done..whole.start(), line)));
        line += before.matches('\n').count();

        let mut groups = found.iter().skip(1).flatten();
        if let (Some(sign), Some(content)) = (groups.next(), groups.next()) {
            let content = CONTINUATION.replace_all(content.as_str(), "").trim().to_owned();
            let bytes = sign.start()..whole.start() + whole.as_str().trim_end().len();
            let place = Place { bytes, line, is_line: found.get(1).is_some() };
            tokens.push(Token { sign: sign.as_str().chars().next(), content, place });
        }
        line += whole.as_str().matches('\n').count();
        done = whole.end();
    }
    tokens.extend((done < text.len()).then(|| plain(done..text.len(), line)));
    tokens
}

pub fn parse(text: &str) -> Outcome<Block> {
    parse_within(text, 0)
}

fn parse_within(text: &str, depth: usize) -> Outcome<Block> {
    let mut parser = Parser { tokens: tokens(text).into_iter(), depth };
    match parser.block()? {
        (block, None) => Ok(block),
        (_, Some((keyword, _))) => Err(format!("`#:{keyword}` closes nothing")),
    }
}

struct Parser {
    tokens: std::vec::IntoIter<Token>,
    depth: usize,
}

/// A directive that ends a block or parts two, and the rest of its text.
type Ending = (String, String);

impl Parser {
    fn block(&mut self) -> Outcome<(Block, Option<Ending>)> {
        let mut block = Vec::new();
        while let Some(token) = self.tokens.next() {
            block.push(match token.sign {
                None => Node::Text(token.content, token.place),
                Some('$') => {
                    Node::Evaluate { expression: python::parse(&token.content)?, place: token.place }
                }
                Some('@') => self.direct_call(&token)?,
                Some(_) => {
                    let (keyword, rest) = split_name(&token.content);
                    if keyword.starts_with("end")
                        || matches!(keyword, "elif" | "else" | "nextarg" | "contains")
                    {
                        return Ok((block, Some((keyword.to_owned(), rest.to_owned()))));
                    }
                    self.directive(keyword, rest, &token)?
                }
            });
        }
        Ok((block, None))
    }

    /// A block, which one of the `endings` must close.
    fn inner(&mut self, endings: &[&str]) -> Outcome<(Block, Ending)> {
        if self.depth >= MAX_NESTING {
            return Err(format!("directives nest more than {MAX_NESTING} deep"));
        }
        self.depth += 1;
        let (block, ending) = self.block()?;
        self.depth -= 1;

        let ending = ending.filter(|(keyword, _)| endings.contains(&keyword.as_str()));
        Ok((block, ending.ok_or_else(|| format!("`#:{}` is missing", endings[0]))?))
    }

    fn directive(&mut self, keyword: &str, rest: &str, token: &Token) -> Outcome<Node> {
        Ok(match keyword {
            "if" => self.branches(rest)?,
            "for" => {
                let (variables, list) = rest.split_once(" in ").ok_or("`#:for` lacks its `in`")?;
                Node::For(names(variables), python::parse(list)?, self.inner(&["endfor"])?.0)
            }
            "def" => {
                let (name, parameters) = split_name(rest);
                let parameters = python::parse_parameters(within_brackets(parameters)?)?;
                Node::Define(name.to_owned(), Rc::new(parameters), Rc::new(self.inner(&["enddef"])?.0))
            }
            "set" => {
                let (variables, value) = rest.split_once('=').unwrap_or((rest, "None"));
                Node::Set(names(variables), python::parse(value)?)
            }
            "call" | "block" => self.call(rest, token)?,
            "del" => Node::Delete(names(rest)),
            "global" => Node::Global(names(rest)),
            "include" => Node::Include(rest.trim_matches(['"', '\'']).to_owned()),
            "mute" => Node::Mute(self.inner(&["endmute"])?.0),
            "assert" => Node::Assert(python::parse(rest)?),
            "stop" => Node::Assert(python::parse("False")?),
            _ => return Err(format!("`#:{keyword}` is no directive")),
        })
    }

    fn branches(&mut self, first: &str) -> Outcome<Node> {
        let (mut branches, mut condition) = (Vec::new(), first.to_owned());
        loop {
            let (body, (keyword, rest)) = self.inner(&["endif", "elif", "else"])?;
            branches.push((python::parse(&condition)?, body));
            condition = match keyword.as_str() {
                "elif" => rest,
                "else" => "True".to_owned(),
                _ => return Ok(Node::If(branches)),
            };
        }
    }

    fn call(&mut self, head: &str, token: &Token) -> Outcome<Node> {
        let (name, arguments) = split_name(head);
        let arguments = if arguments.is_empty() {
            Vec::new()
        } else {
            python::parse_arguments(within_brackets(arguments)?)?
        };

        let (mut bodies, mut keyword) = (Vec::new(), None);
        for nth in 0.. {
            let (body, (ending, rest)) = self.inner(&["endcall", "endblock", "nextarg", "contains"])?;
            if nth > 0 || !body.is_empty() {
                bodies.push((keyword, body));
            }
            if ending.starts_with("end") {
                break;
            }
            keyword = Some(rest).filter(|name| !name.is_empty());
        }
        Ok(Node::Call { name: name.to_owned(), arguments, bodies, place: token.place.clone() })
    }

    /// `@:name(text, key=text)`.
    fn direct_call(&self, token: &Token) -> Outcome<Node> {
        let (name, arguments) = split_name(&token.content);
        let arguments = within_brackets(arguments)?;
        if self.depth >= MAX_NESTING {
            return Err(format!("directives nest more than {MAX_NESTING} deep"));
        }

        let mut bodies = Vec::new();
        for argument in split_at_commas(arguments).into_iter().filter(|_| !arguments.trim().is_empty()) {
            let (start, rest) = split_name(argument.trim());
            let (keyword, text) = match rest.strip_prefix('=') {
                Some(value) if !start.is_empty() && !value.starts_with('=') => {
                    (Some(start.to_owned()), value.trim())
                }
                _ => (None, argument.trim()),
            };
            let text = text.strip_prefix('{').and_then(|it| it.strip_suffix('}')).unwrap_or(text);
            bodies.push((keyword, parse_within(text, self.depth + 1)?));
        }
        Ok(Node::Call { name: name.to_owned(), arguments: Vec::new(), bodies, place: token.place.clone() })
    }
}

fn split_name(text: &str) -> (&str, &str) {
    let (name, rest) =
        text.split_at(text.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(text.len()));
    (name, rest.trim())
}

fn within_brackets(text: &str) -> Outcome<&str> {
    text.strip_prefix('(')
        .and_then(|it| it.strip_suffix(')'))
        .ok_or_else(|| format!("`{text}` is no list of arguments"))
}

fn names(list: &str) -> Vec<String> {
    list.split([',', '(', ')', ' ', '\t']).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// At those outside brackets and quotes.
fn split_at_commas(text: &str) -> Vec<&str> {
    let (mut depth, mut quote) = (0, None);
    let is_separator = |character| {
        match (character, quote) {
            (_, Some(open)) => quote = Some(open).filter(|_| character != open),
            ('"' | '\'', _) => quote = Some(character),
            ('(' | '[' | '{', _) => depth += 1,
            (')' | ']' | '}', _) => depth -= 1,
            (',', _) => return depth == 0,
            _ => {}
        }
        false
    };
    text.split(is_separator).collect()
}
