//! Reads commands. It works on traced text, because most of its input is recipe lines that no file holds.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use forelink_model::{Origin, Span};

use super::parse_word::Within;
use super::syntax::*;
use crate::shell::expansion::braces;
use crate::traced::Traced;

const MAX_NESTING: usize = 100;

/// The words that end a list.
const CLOSERS: &[&str] = &["then", "elif", "else", "fi", "do", "done", "esac", "}"];

const DECLARERS: &[&str] = &["export", "local", "declare", "typeset", "readonly"];

pub struct SyntaxError {
    pub span: Span,
    pub message: String,
    /// Where it is in the text.
    pub offset: usize,
    /// Where the outermost statement that holds it starts.
    pub statement: usize,
}

pub type Parsed<T> = Result<T, SyntaxError>;

pub struct Parser<'s> {
    pub source: &'s Traced,
    pub at: usize,
    /// The start of the outermost statement that is being read.
    statement: usize,
    /// Stands in for text that no file holds.
    fallback: Span,
    depth: usize,
    documents: Vec<PendingDocument>,
}

struct PendingDocument {
    delimiter: String,
    is_quoted: bool,
    strips_tabs: bool,
    text: Rc<OnceCell<Phrase>>,
}

/// The statements before the first syntax error, which a shell would run too, and that error.
pub fn parse(source: &Traced, fallback: Span) -> (List, Option<SyntaxError>) {
    let mut list = Vec::new();
    let mut parser = Parser { source, at: 0, statement: 0, fallback, depth: 0, documents: Vec::new() };
    let error = parser.all(&mut list).err();
    (list, error.map(|error| SyntaxError { statement: parser.statement, ..error }))
}

impl<'s> Parser<'s> {
    pub fn all(&mut self, list: &mut List) -> Parsed<()> {
        self.statements(list)?;
        if self.rest().is_empty() { Ok(()) } else { Err(self.unexpected()) }
    }

    /// A parser for text that was cut out of this one's.
    pub fn inner<'t>(&self, source: &'t Traced) -> Parser<'t> {
        Parser {
            source,
            at: 0,
            statement: 0,
            fallback: self.fallback,
            depth: self.depth,
            documents: Vec::new(),
        }
    }

    pub fn rest(&self) -> &'s str {
        self.source.as_str().get(self.at..).unwrap_or_default()
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest().bytes().next()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.error(format!("`{token}` is missing"))) }
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        self.source.span_of(range).unwrap_or(self.fallback)
    }

    pub fn error(&self, message: String) -> SyntaxError {
        SyntaxError { span: self.span(self.at..self.at), message, offset: self.at, statement: self.at }
    }

    fn unexpected(&self) -> SyntaxError {
        match self.rest().split_ascii_whitespace().next() {
            Some(token) => {
                self.error(format!("`{}` is not expected here", token.chars().take(20).collect::<String>()))
            }
            None => self.error("the text ends within a command".to_owned()),
        }
    }

    pub fn deeper<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_NESTING {
            return Err(self.error(format!("it is nested more than {MAX_NESTING} deep")));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Skips blanks, continuations and a comment.
    fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") || self.eat("\r") || self.eat("\x0c") {}
        if self.peek() == Some(b'#') {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    fn blank_lines(&mut self) -> Parsed<()> {
        self.blanks();
        while self.eat("\n") {
            self.read_documents()?;
            self.blanks();
        }
        Ok(())
    }

    /// The text up to the next blank or operator.
    fn token(&self) -> &'s str {
        let rest = self.rest();
        rest.get(..rest.bytes().position(|byte| b" \t\r\n;&|()<>".contains(&byte)).unwrap_or(rest.len()))
            .unwrap_or_default()
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.token() == keyword && self.eat(keyword)
    }

    fn expect_keyword(&mut self, keyword: &str) -> Parsed<()> {
        self.blank_lines()?;
        if self.eat_keyword(keyword) { Ok(()) } else { Err(self.error(format!("`{keyword}` is missing"))) }
    }

    pub fn list(&mut self) -> Parsed<List> {
        let mut list = Vec::new();
        self.deeper(|parser| parser.statements(&mut list))?;
        Ok(list)
    }

    fn list_before(&mut self, keyword: &str) -> Parsed<List> {
        let list = self.list()?;
        self.expect_keyword(keyword)?;
        Ok(list)
    }

    fn statements(&mut self, list: &mut List) -> Parsed<()> {
        loop {
            self.blank_lines()?;
            if self.depth == 0 {
                self.statement = self.at;
            }
            if self.rest().is_empty()
                || self.rest().starts_with([')', ';'])
                || CLOSERS.contains(&self.token())
            {
                return Ok(());
            }
            list.push(self.statement()?);
            if !self.rest().starts_with(";;") && !self.rest().starts_with(";&") && !self.eat(";") {
                self.eat("&");
            }
        }
    }

    fn statement(&mut self) -> Parsed<Statement> {
        let start = self.at;
        let mut pipelines = vec![self.pipeline(None)?];
        loop {
            let end = self.at;
            self.blanks();
            let after_success = self.eat("&&");
            if !after_success && !self.eat("||") {
                return Ok(Statement { pipelines, span: self.span(start..end) });
            }
            self.blank_lines()?;
            pipelines.push(self.pipeline(Some(after_success))?);
        }
    }

    fn pipeline(&mut self, after_success: Option<bool>) -> Parsed<Pipeline> {
        let mut negated = false;
        while matches!(self.token(), "!" | "time") && !self.rest().starts_with("time -") {
            negated ^= self.token() == "!";
            self.at += self.token().len();
            self.blanks();
        }

        let mut stages = vec![self.stage()?];
        loop {
            let end = self.at;
            self.blanks();
            if self.rest().starts_with("||") || !(self.eat("|&") || self.eat("|")) {
                self.at = end;
                return Ok(Pipeline { after_success, negated, stages });
            }
            self.blank_lines()?;
            stages.push(self.stage()?);
        }
    }

    fn stage(&mut self) -> Parsed<Stage> {
        let start = self.at;
        let Some(construct) = self.compound()? else { return self.simple() };
        let (mut end, span, mut redirects) = (self.at, self.span(start..self.at), Vec::new());
        self.blanks();
        while self.redirect(&mut redirects)? {
            end = self.at;
            self.blanks();
        }
        self.at = end;
        Ok(Stage { construct, redirects, span })
    }

    fn compound(&mut self) -> Parsed<Option<Construct>> {
        if let Some(expression) = self.arithmetic()? {
            return Ok(Some(Construct::Arithmetic(expression)));
        }
        if self.eat("(") {
            let body = self.list()?;
            return self.expect(")").map(|()| Some(Construct::Subshell(body)));
        }

        let (start, keyword) = (self.at, self.token());
        self.at += keyword.len();
        Ok(Some(match keyword {
            "{" => Construct::Group(self.list_before("}")?),
            "if" => self.conditional()?,
            "while" | "until" => {
                let condition = self.list_before("do")?;
                Construct::While { until: keyword == "until", condition, body: self.list_before("done")? }
            }
            "for" | "select" => self.for_loop()?,
            "case" => self.case()?,
            "[[" => self.test()?,
            "function" => {
                self.blanks();
                let name = self.token();
                self.at += name.len();
                self.parentheses();
                self.function(name)?
            }
            name if !name.is_empty() && !name.contains(['=', '$', '"', '\'', '`']) && self.parentheses() => {
                self.function(name)?
            }
            _ => {
                self.at = start;
                return Ok(None);
            }
        }))
    }

    fn parentheses(&mut self) -> bool {
        self.blanks();
        self.eat("(") && {
            self.blanks();
            self.eat(")")
        }
    }

    fn function(&mut self, name: &str) -> Parsed<Construct> {
        self.blank_lines()?;
        Ok(Construct::Function { name: name.into(), body: Rc::new(self.deeper(Self::stage)?) })
    }

    fn conditional(&mut self) -> Parsed<Construct> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat_keyword("elif") {
            branches.push((self.list_before("then")?, self.list()?));
        }
        let otherwise = if self.eat_keyword("else") { self.list()? } else { Vec::new() };
        self.expect_keyword("fi")?;
        Ok(Construct::If { branches, otherwise })
    }

    fn for_loop(&mut self) -> Parsed<Construct> {
        self.blanks();
        if self.eat("((") {
            let mut clause =
                |end| self.phrase(Within::Arithmetic).and_then(|phrase| self.expect(end).map(|()| phrase));
            let (start, condition, step) = (clause(";")?, clause(";")?, clause("))")?);
            return Ok(Construct::Count { start, condition, step, body: self.loop_body()? });
        }

        let variable = self.token();
        self.at += variable.len();
        self.blank_lines()?;
        let mut items = self.eat_keyword("in").then(Vec::new);

        while let Some(items) = &mut items {
            self.blanks();
            if !self.at_word() {
                break;
            }
            braces::expand(self.phrase(Within::Command)?, items);
        }
        Ok(Construct::For { variable: variable.into(), items, body: self.loop_body()? })
    }

    fn loop_body(&mut self) -> Parsed<List> {
        self.blanks();
        self.eat(";");
        self.blank_lines()?;
        if self.eat_keyword("{") {
            return self.list_before("}");
        }
        self.expect_keyword("do")?;
        self.list_before("done")
    }

    fn case(&mut self) -> Parsed<Construct> {
        let subject = self.word()?;
        self.expect_keyword("in")?;
        let mut arms = Vec::new();

        loop {
            self.blank_lines()?;
            if self.eat_keyword("esac") {
                return Ok(Construct::Case { subject, arms });
            }
            self.eat("(");
            let mut patterns = Vec::new();
            while patterns.is_empty() || self.eat("|") {
                patterns.push(self.word()?);
                self.blanks();
            }
            self.expect(")")?;
            let body = self.list()?;
            let ends = self.eat(";;&") || self.eat(";;");
            arms.push(Arm { patterns, body, falls_through: !ends && self.eat(";&") });
        }
    }

    fn test(&mut self) -> Parsed<Construct> {
        let mut words: Vec<Phrase> = Vec::new();
        loop {
            self.blank_lines()?;
            if self.eat_keyword("]]") {
                return Ok(Construct::Test(words));
            }
            let start = self.at;
            words.push(if words.last().and_then(Phrase::plain) == Some("=~") {
                self.phrase(Within::Regex)?
            } else if ["&&", "||", "(", ")", "<", ">"].iter().any(|operator| self.eat(operator)) {
                self.literal(start..self.at, false)
            } else {
                self.word()?
            });
        }
    }

    fn literal(&self, range: Range<usize>, quoted: bool) -> Phrase {
        let part = Part { kind: PartKind::Literal(self.source.slice(range.clone())), quoted };
        Phrase { parts: vec![part], span: self.span(range) }
    }

    fn at_word(&self) -> bool {
        !self.token().is_empty() || self.rest().starts_with("<(") || self.rest().starts_with(">(")
    }

    fn word(&mut self) -> Parsed<Phrase> {
        self.blanks();
        if self.at_word() { self.phrase(Within::Command) } else { Err(self.unexpected()) }
    }

    fn simple(&mut self) -> Parsed<Stage> {
        let (mut simple, mut redirects) = (Simple::default(), Vec::new());
        let (start, mut words_end, mut end) = (self.at, self.at, self.at);
        let before = self.source.as_str().get(..start).unwrap_or_default();
        let mut marks_from = before.trim_end_matches([' ', '\t']).len();

        loop {
            self.blanks();
            let marks = self.source.marks(marks_from..self.at + usize::from(!self.at_word()));
            simple.marks.extend(marks.map(|run| (simple.words.len(), run.clone())));
            if !self.redirect(&mut redirects)? {
                if !self.at_word() {
                    break;
                }
                self.argument(&mut simple)?;
                words_end = self.at;
            }
            (end, marks_from) = (self.at, self.at + 1);
        }

        if end == start || self.peek() == Some(b'(') {
            return Err(self.unexpected());
        }
        self.at = end;
        Ok(Stage { construct: Construct::Simple(simple), redirects, span: self.span(start..words_end) })
    }

    fn argument(&mut self, simple: &mut Simple) -> Parsed<()> {
        let is_declared = !simple.words.is_empty();
        let list = match simple.words.first() {
            None => Some(&mut simple.assignments),
            Some(first) if first.plain().is_some_and(|name| DECLARERS.contains(&name)) => {
                Some(&mut simple.declared)
            }
            Some(_) => None,
        };

        if let Some(list) = list
            && let Some(mut assignment) = self.assignment()?
        {
            // After `export`, braces make several assignments, and the last one stays.
            if let (true, Assigned::Scalar(value)) = (is_declared, &mut assignment.value) {
                let mut values = Vec::new();
                braces::expand(value.clone(), &mut values);
                value.parts = values.pop().map(|last| last.parts).unwrap_or_default();
            }
            list.push(assignment);
        } else {
            braces::expand(self.phrase(Within::Command)?, &mut simple.words);
        }
        Ok(())
    }

    fn assignment(&mut self) -> Parsed<Option<Assignment>> {
        let (start, rest) = (self.at, self.rest());
        let variable = rest.get(..name_length(rest)).unwrap_or_default();
        self.at += variable.len();
        let index = if variable.is_empty() { None } else { self.key()? };
        let appends = self.eat("+");
        if variable.is_empty() || !self.eat("=") {
            self.at = start;
            return Ok(None);
        }

        let value_start = self.at;
        let value = if self.eat("(") {
            Assigned::Array(self.items()?)
        } else {
            Assigned::Scalar(self.phrase(Within::Command)?)
        };

        let value_span = if self.at == value_start {
            self.span(start..self.at).at_end()
        } else {
            self.span(value_start..self.at)
        };
        Ok(Some(Assignment { variable: variable.into(), index, appends, value, value_span }))
    }

    /// The `[key]` of `[key]=value`.
    fn key(&mut self) -> Parsed<Option<Phrase>> {
        let is_key =
            self.peek() == Some(b'[') && (self.token().contains("]=") || self.token().contains("]+="));
        if is_key { self.subscript() } else { Ok(None) }
    }

    fn items(&mut self) -> Parsed<Vec<(Option<Phrase>, Phrase)>> {
        let mut items = Vec::new();
        loop {
            self.blank_lines()?;
            if self.eat(")") {
                return Ok(items);
            }
            if let Some(key) = self.key()? {
                self.expect("=")?;
                items.push((Some(key), self.phrase(Within::Command)?));
            } else {
                let mut phrases = Vec::new();
                braces::expand(self.word()?, &mut phrases);
                items.extend(phrases.into_iter().map(|phrase| (None, phrase)));
            }
        }
    }

    /// Reads one redirection, if one stands here. Only those of standard input and output are kept.
    fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<bool> {
        const OPERATORS: &[&str] = &["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">"];
        let (number, after_number) =
            self.rest().split_at(self.rest().bytes().take_while(u8::is_ascii_digit).count());
        if !after_number.starts_with(['<', '>', '&']) || (self.at_word() && self.token().is_empty()) {
            return Ok(false);
        }

        let fits = |operator: &&&str| {
            after_number.starts_with(**operator) && (number.is_empty() || !operator.starts_with('&'))
        };

        let Some(&operator) = OPERATORS.iter().find(fits) else { return Ok(false) };
        self.at += number.len() + operator.len();
        let target = self.word()?;
        let is_descriptor = target.plain().is_some_and(|text| text == "-" || text.parse::<u8>().is_ok());
        let redirect = match operator {
            "<<" | "<<-" => self.await_document(&target, operator == "<<-"),
            "<<<" => {
                let mut line = target;
                line.parts
                    .push(Part { kind: PartKind::Literal(Traced::new("\n", Origin::Outside)), quoted: true });
                Redirect::Here(Rc::new(line.into()))
            }
            "<" | "<>" | "<&" => Redirect::Input(target),
            ">&" if is_descriptor => Redirect::Discard,
            _ => Redirect::Output { target, appends: operator.ends_with(">>") },
        };

        if matches!(number, "" | "0" | "1") {
            redirects.push(redirect);
        }
        Ok(true)
    }

    fn await_document(&mut self, delimiter: &Phrase, strips_tabs: bool) -> Redirect {
        let literals = delimiter.parts.iter().map(|part| match &part.kind {
            PartKind::Literal(text) => text.as_str(),
            _ => "",
        });
        let (text, is_quoted) = (Rc::new(OnceCell::new()), delimiter.parts.iter().any(|part| part.quoted));
        self.documents.push(PendingDocument {
            delimiter: literals.collect(),
            is_quoted,
            strips_tabs,
            text: text.clone(),
        });
        Redirect::Here(text)
    }

    fn read_documents(&mut self) -> Parsed<()> {
        for document in std::mem::take(&mut self.documents) {
            let mut body = Traced::default();
            for whole in self.rest().split_inclusive('\n') {
                self.at += whole.len();
                let line = if document.strips_tabs { whole.trim_start_matches('\t') } else { whole };
                if line.trim_end_matches('\n') == document.delimiter {
                    break;
                }
                body.push(&self.source.slice_of(line));
            }
            let mut parser = self.inner(&body);
            let phrase = if document.is_quoted {
                parser.literal(0..body.len(), true)
            } else {
                parser.phrase(Within::Document)?
            };
            document.text.get_or_init(|| phrase);
        }
        Ok(())
    }
}
