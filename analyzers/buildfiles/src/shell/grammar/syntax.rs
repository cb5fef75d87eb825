//! The shell's syntax tree. Its text is traced, so a recipe's words keep the origins that make gave them.

use std::cell::OnceCell;
use std::rc::Rc;

use forelink_model::{Name, Span};

use crate::traced::{Run, Traced};

pub type List = Vec<Statement>;

/// Pipelines joined by `&&` and `||`.
pub struct Statement {
    pub pipelines: Vec<Pipeline>,
    pub span: Span,
}

pub struct Pipeline {
    /// It runs only after success (`&&`) or failure (`||`). `None` for the first.
    pub after_success: Option<bool>,
    pub negated: bool,
    pub stages: Vec<Stage>,
}

pub struct Stage {
    pub construct: Construct,
    pub redirects: Vec<Redirect>,
    /// Without the redirections that follow it.
    pub span: Span,
}

pub enum Construct {
    Simple(Simple),
    Group(List),
    Subshell(List),
    If {
        branches: Vec<(List, List)>,
        otherwise: List,
    },
    While {
        until: bool,
        condition: List,
        body: List,
    },
    /// Without `items` it runs over the positional parameters.
    For {
        variable: Name,
        items: Option<Vec<Phrase>>,
        body: List,
    },
    /// `for ((start; condition; step))`.
    Count {
        start: Phrase,
        condition: Phrase,
        step: Phrase,
        body: List,
    },
    Case {
        subject: Phrase,
        arms: Vec<Arm>,
    },
    Function {
        name: Name,
        body: Rc<Stage>,
    },
    /// `[[ ... ]]`, with its operators as words.
    Test(Vec<Phrase>),
    Arithmetic(Phrase),
}

pub struct Arm {
    pub patterns: Vec<Phrase>,
    pub body: List,
    /// It ends in `;&`.
    pub falls_through: bool,
}

#[derive(Default)]
pub struct Simple {
    pub assignments: Vec<Assignment>,
    pub words: Vec<Phrase>,
    /// The assignments that follow `export`, `local` and their kin.
    pub declared: Vec<Assignment>,
    /// The empty runs between the words, each with the index of the word that follows it.
    pub marks: Vec<(usize, Run)>,
}

pub struct Assignment {
    pub variable: Name,
    pub index: Option<Phrase>,
    pub appends: bool,
    pub value: Assigned,
    pub value_span: Span,
}

pub enum Assigned {
    Scalar(Phrase),
    /// Each item may have a key: `[key]=value`.
    Array(Vec<(Option<Phrase>, Phrase)>),
}

pub enum Redirect {
    Output {
        target: Phrase,
        appends: bool,
    },
    /// `>&2`, `>&-`.
    Discard,
    Input(Phrase),
    /// A here-document or here-string. A document's text is read after the rest of its line.
    Here(Rc<OnceCell<Phrase>>),
}

/// A word before it is expanded.
#[derive(Clone)]
pub struct Phrase {
    pub parts: Vec<Part>,
    pub span: Span,
}

#[derive(Clone)]
pub struct Part {
    pub kind: PartKind,
    pub quoted: bool,
}

#[derive(Clone)]
pub enum PartKind {
    Literal(Traced),
    Parameter(Rc<Parameter>),
    Substitution(Rc<Substitution>),
    /// `<(...)`.
    Process(Rc<Substitution>),
    Arithmetic(Phrase),
}

pub struct Substitution {
    pub body: List,
    pub text: String,
    pub span: Span,
}

pub struct Parameter {
    pub name: Name,
    pub index: Option<Phrase>,
    /// `${!name}`, or the keys in `${!name[@]}`.
    pub indirect: bool,
    pub operation: Operation,
    pub span: Span,
}

pub enum Operation {
    Value,
    Length,
    /// `-`, `=`, `+` or `?`. With a colon, an empty value counts as none.
    Choose {
        operator: u8,
        colon: bool,
        other: Phrase,
    },
    Strip {
        suffix: bool,
        longest: bool,
        pattern: Phrase,
    },
    /// The anchor is `/` for every match, `#` for the start, `%` for the end.
    Replace {
        anchor: Option<u8>,
        pattern: Phrase,
        with: Option<Phrase>,
    },
    Substring {
        offset: Phrase,
        length: Option<Phrase>,
    },
    Case {
        upper: bool,
        all: bool,
    },
    Unsupported,
}

impl Phrase {
    /// Its text, where it is one literal without quotes.
    pub fn plain(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [Part { kind: PartKind::Literal(text), quoted: false }] => Some(text.as_str()),
            _ => None,
        }
    }

    /// The variable, where the phrase is nothing but its value.
    pub fn sole_variable(&self) -> Option<Name> {
        match self.parts.as_slice() {
            [part] => part.variable(),
            _ => None,
        }
    }
}

impl Part {
    pub fn variable(&self) -> Option<Name> {
        match &self.kind {
            PartKind::Parameter(found) if found.index.is_none() && !found.indirect => {
                matches!(found.operation, Operation::Value).then_some(found.name)
            }
            _ => None,
        }
    }
}

impl Construct {
    /// The lists that stand directly within it.
    pub fn lists(&self) -> Vec<&List> {
        match self {
            Self::Group(body) | Self::Subshell(body) | Self::For { body, .. } | Self::Count { body, .. } => {
                vec![body]
            }
            Self::If { branches, otherwise } => {
                branches.iter().flat_map(|(condition, body)| [condition, body]).chain([otherwise]).collect()
            }
            Self::While { condition, body, .. } => vec![condition, body],
            Self::Case { arms, .. } => arms.iter().map(|arm| &arm.body).collect(),
            Self::Simple(_) | Self::Function { .. } | Self::Test(_) | Self::Arithmetic(_) => Vec::new(),
        }
    }
}

/// The length of the variable name that `text` starts with.
pub fn name_length(text: &str) -> usize {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}
