//! Reads statements. A syntax error spoils one statement, and reading goes on with the next.

use std::sync::Arc;

use forelink_model::{FilePath, Name, Span};

use super::syntax::{Block, Branch, Expression, Node, Statement};
use crate::is_name_character;

/// How deep blocks and expressions may nest, and how many operators may follow each other.
pub const MAX_NESTING: usize = 500;

/// After this many, the rest of a file is not read.
const MAX_ERRORS: usize = 32;

const BLOCK_ENDS: [&str; 4] = ["elif", "else", "endif", "endforeach"];

pub struct SyntaxError {
    pub span: Span,
    pub message: String,
    /// The text may be right, and is past one of forelink's limits.
    pub is_limit: bool,
}

pub type Parsed<T> = Result<T, SyntaxError>;

pub struct Parser<'t> {
    pub file: FilePath,
    pub text: &'t str,
    pub at: usize,
    /// Within brackets a line's end is a blank.
    pub open_brackets: usize,
    pub depth: usize,
    /// A string of this statement that runs past its line, and so most likely lacks its quote.
    pub long_string: Option<Span>,
    errors: Vec<SyntaxError>,
}

pub fn parse(file: FilePath, text: &str) -> (Block, Vec<SyntaxError>) {
    let mut parser =
        Parser { file, text, at: 0, open_brackets: 0, depth: 0, long_string: None, errors: Vec::new() };
    let mut block = parser.block();
    while !parser.rest().is_empty() {
        let error = parser.error(format!("this `{}` closes nothing", parser.word()));
        parser.note(error);
        parser.skip_line();
        block.extend(parser.block());
    }
    (block, parser.errors)
}

impl<'t> Parser<'t> {
    pub fn rest(&self) -> &'t str {
        self.text.get(self.at..).unwrap_or_default()
    }

    pub fn span_from(&self, start: usize) -> Span {
        Span::new(self.file, start..self.at)
    }

    pub fn error(&self, message: String) -> SyntaxError {
        let length = self.word().len().max(self.rest().chars().next().map_or(0, char::len_utf8));
        SyntaxError { span: Span::new(self.file, self.at..self.at + length), message, is_limit: false }
    }

    pub fn go_deeper(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let error = self.error(format!("this nests more than {MAX_NESTING} deep"));
            return Err(SyntaxError { is_limit: true, ..error });
        }
        Ok(())
    }

    fn note(&mut self, error: SyntaxError) {
        if self.errors.len() < MAX_ERRORS {
            self.errors.push(error);
        } else {
            self.at = self.text.len();
        }
    }

    /// Skips blanks and comments, and the ends of lines where they end nothing.
    pub fn skip_blanks(&mut self) {
        loop {
            let rest = self.rest();
            let line = || rest.split('\n').next().unwrap_or(rest);
            match rest.as_bytes().first() {
                Some(b' ' | b'\t' | b'\r') => self.at += 1,
                Some(b'\n') if self.open_brackets > 0 => self.at += 1,
                Some(b'#') => self.at += line().len(),
                Some(b'\\') if line()[1..].split('#').next().is_some_and(|it| it.trim().is_empty()) => {
                    self.skip_line()
                }
                _ => return,
            }
        }
    }

    fn skip_line(&mut self) {
        self.at += self.rest().split_inclusive('\n').next().map_or(0, str::len);
    }

    /// The name or number that stands here.
    pub fn word(&self) -> &'t str {
        self.rest().split(|it| !is_name_character(it)).next().unwrap_or_default()
    }

    /// Takes a symbol or a whole word. Where it is not next, even the blanks stay.
    pub fn eat(&mut self, token: &str) -> bool {
        let before = self.at;
        self.skip_blanks();
        let is_next = if token.starts_with(is_name_character) {
            self.word() == token
        } else {
            self.rest().starts_with(token)
        };
        self.at = if is_next { self.at + token.len() } else { before };
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) {
            return Ok(());
        }
        Err(SyntaxError {
            span: Span::at(self.file, self.at),
            ..self.error(format!("`{token}` is missing here"))
        })
    }

    pub fn name(&mut self) -> Parsed<Name> {
        self.skip_blanks();
        let word = self.word();
        if !word.starts_with(|first: char| !first.is_ascii_digit()) {
            return Err(self.error("a name is missing here".to_owned()));
        }
        self.at += word.len();
        Ok(word.into())
    }

    fn block(&mut self) -> Block {
        let mut block = Block::new();
        loop {
            while self.eat("\n") {}
            self.skip_blanks();
            if self.rest().is_empty() || BLOCK_ENDS.contains(&self.word()) {
                return block;
            }
            block.push(self.statement());
        }
    }

    fn statement(&mut self) -> Statement {
        let start = self.at;
        if matches!(self.word(), "if" | "foreach") {
            let statement = self
                .go_deeper()
                .map(|()| if self.eat("if") { self.conditional(start) } else { self.foreach(start) });
            self.depth -= 1;
            return statement.unwrap_or_else(|error| {
                self.note(error);
                self.at = self.text.len();
                Statement::Evaluate(Expression {
                    node: Node::Broken("if".into()),
                    span: Span::at(self.file, start),
                })
            });
        }
        if self.eat("break") {
            return Statement::Break;
        }
        if self.eat("continue") {
            return Statement::Continue;
        }

        if let Ok(variable) = self.name() {
            let appends = self.eat("+=");
            if appends || self.eat("=") && !self.rest().starts_with('=') {
                return Statement::Assign {
                    variable,
                    value: Arc::new(self.rest_of_statement(start)),
                    appends,
                };
            }
        }
        self.at = start;
        Statement::Evaluate(self.rest_of_statement(start))
    }

    fn conditional(&mut self, start: usize) -> Statement {
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat("elif") {
            let condition = self.rest_of_line();
            let (body_start, body) = (self.at, self.block());
            branches.push(Branch { condition, body, body_span: self.span_from(body_start) });
        }

        let otherwise = if self.eat("else") { self.block() } else { Block::new() };
        self.close("if", start);
        Statement::If { branches, otherwise }
    }

    fn foreach(&mut self, start: usize) -> Statement {
        self.eat("foreach");
        let mut variables = Vec::new();
        while variables.is_empty() || self.eat(",") {
            let Ok(name) = self.name() else { break };
            variables.push(name);
        }
        if let Err(error) = self.expect(":") {
            self.note(error);
        }

        let (items, body) = (self.rest_of_line(), self.block());
        self.close("foreach", start);
        Statement::Foreach { variables, items, body }
    }

    fn close(&mut self, keyword: &str, start: usize) {
        if !self.eat(&format!("end{keyword}")) {
            let span = Span::new(self.file, start..start + keyword.len());
            self.note(SyntaxError {
                span,
                message: format!("this `{keyword}` has no `end{keyword}`"),
                is_limit: false,
            });
        }
    }

    /// The expression that ends the first line of a block.
    fn rest_of_line(&mut self) -> Expression {
        let start = self.at;
        self.whole_expression().unwrap_or_else(|| {
            self.at = self.at.max(start);
            self.skip_line();
            Expression { node: Node::Broken(Name::default()), span: Span::at(self.file, start) }
        })
    }

    fn rest_of_statement(&mut self, start: usize) -> Expression {
        if let Some(expression) = self.whole_expression() {
            return expression;
        }

        let first_word = self.text[start..].split(|it| !is_name_character(it)).next().unwrap_or_default();
        if self.errors.len() < MAX_ERRORS {
            self.skip_statement(start);
        } else {
            self.at = self.text.len();
        }
        Expression { node: Node::Broken(first_word.into()), span: Span::at(self.file, start) }
    }

    /// An expression up to the end of its line. `None` once its error is noted.
    fn whole_expression(&mut self) -> Option<Expression> {
        let (start, depth) = (self.at, self.depth);
        self.long_string = None;
        let parsed = self.expression().and_then(|expression| {
            self.skip_blanks();
            let has_ended =
                self.rest().is_empty() || self.rest().starts_with('\n') || BLOCK_ENDS.contains(&self.word());
            if has_ended {
                Ok(expression)
            } else {
                Err(self.error("the statement should end here".to_owned()))
            }
        });
        (self.depth, self.open_brackets) = (depth, 0);

        let error = match (parsed, self.long_string) {
            (Ok(expression), _) => return Some(expression),
            (Err(error), Some(span)) => {
                SyntaxError { span, message: "this string is not closed".to_owned(), ..error }
            }
            (Err(error), None) => error,
        };
        self.at = start;
        self.note(error);
        None
    }

    /// Goes to the next line that looks like the start of a statement, and is indented no further than this one.
    fn skip_statement(&mut self, start: usize) {
        let indent = self.text[..start].rsplit('\n').next().map_or(0, str::len);
        self.at = start;
        loop {
            self.skip_line();
            let code = self.rest().trim_start_matches([' ', '\t']);
            let after_word = code.trim_start_matches(is_name_character);
            let word = &code[..code.len() - after_word.len()];

            let is_keyword = BLOCK_ENDS.contains(&word) || matches!(word, "if" | "foreach");
            let is_statement =
                !word.is_empty() && after_word.trim_start_matches(' ').starts_with(['(', '=', '+', '.']);
            if code.is_empty() || is_keyword || is_statement && self.rest().len() - code.len() <= indent {
                return;
            }
        }
    }
}
