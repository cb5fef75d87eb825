//! The tree of a meson.build.

use std::sync::Arc;

use forelink_model::{Name, Span};

use crate::traced::Traced;

pub type Block = Vec<Statement>;

#[derive(Debug)]
pub enum Statement {
    Evaluate(Expression),
    Assign { variable: Name, value: Arc<Expression>, appends: bool },
    If { branches: Vec<Branch>, otherwise: Block },
    Foreach { variables: Vec<Name>, items: Expression, body: Block },
    Break,
    Continue,
}

#[derive(Debug)]
pub struct Branch {
    pub condition: Expression,
    pub body: Block,
    /// The text of the body.
    pub body_span: Span,
}

#[derive(Debug)]
pub struct Expression {
    pub node: Node,
    pub span: Span,
}

#[derive(Debug)]
pub enum Node {
    Bool(bool),
    Integer(i64),
    Text(Traced),
    /// `f'lib@name@'`.
    Format(Traced),
    Variable(Name),
    List(Vec<Expression>),
    Dictionary(Vec<Entry>),
    Not(Box<Expression>),
    Negate(Box<Expression>),
    Binary(Operator, Box<Expression>, Box<Expression>),
    /// `condition ? first : second`.
    Choice(Box<[Expression; 3]>),
    Index(Box<Expression>, Box<Expression>),
    Function(Arc<Call>),
    Method(Box<Expression>, Arc<Call>),
    /// Text with a syntax error, and the word that it starts with.
    Broken(Name),
}

#[derive(Debug)]
pub struct Entry {
    pub key: Expression,
    pub value: Expression,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Debug)]
pub struct Call {
    pub name: Name,
    /// From its name to its closing parenthesis.
    pub span: Span,
    pub positional: Vec<Expression>,
    pub keywords: Vec<Keyword>,
}

#[derive(Debug)]
pub struct Keyword {
    pub name: Name,
    /// With its name.
    pub span: Span,
    pub value: Expression,
}

impl Call {
    pub fn keyword(&self, name: &str) -> Option<&Keyword> {
        self.keywords.iter().find(|keyword| keyword.name == name)
    }
}

impl Statement {
    /// The call, where the statement is nothing else.
    pub fn as_call(&self) -> Option<&Arc<Call>> {
        match self {
            Self::Evaluate(Expression { node: Node::Function(call), .. }) => Some(call),
            _ => None,
        }
    }
}

impl Expression {
    /// Visits this expression, then each one within it.
    pub fn walk<'e>(&'e self, visit: &mut impl FnMut(&'e Self)) {
        visit(self);
        match &self.node {
            Node::List(items) => items.iter().for_each(|item| item.walk(visit)),
            Node::Dictionary(entries) => entries.iter().for_each(|entry| entry.value.walk(visit)),
            Node::Not(inner) | Node::Negate(inner) => inner.walk(visit),
            Node::Binary(_, left, right) | Node::Index(left, right) => {
                left.walk(visit);
                right.walk(visit);
            }
            Node::Choice(parts) => parts.iter().for_each(|part| part.walk(visit)),
            Node::Function(call) | Node::Method(_, call) => {
                if let Node::Method(object, _) = &self.node {
                    object.walk(visit);
                }
                let keywords = call.keywords.iter().map(|keyword| &keyword.value);
                call.positional.iter().chain(keywords).for_each(|argument| argument.walk(visit));
            }
            _ => {}
        }
    }
}

/// Visits every expression of a block, in every branch.
pub fn walk<'b>(block: &'b [Statement], visit: &mut impl FnMut(&'b Expression)) {
    for statement in block {
        match statement {
            Statement::Evaluate(expression) => expression.walk(visit),
            Statement::Assign { value, .. } => value.walk(visit),
            Statement::If { branches, otherwise } => {
                for branch in branches {
                    branch.condition.walk(visit);
                    walk(&branch.body, visit);
                }
                walk(otherwise, visit);
            }
            Statement::Foreach { items, body, .. } => {
                items.walk(visit);
                walk(body, visit);
            }
            Statement::Break | Statement::Continue => {}
        }
    }
}
