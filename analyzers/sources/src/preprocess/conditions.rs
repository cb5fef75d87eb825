//! `#if` and its kin, and the branch that is assumed where a condition is unknown.

use std::sync::Arc;

use forelink_model::{Gap, GapKind, Name, Span};

use super::arithmetic::{Value, evaluate, is_operator_word};
use super::lexer::{Kind, Lexer, Token, spelling};
use super::macros::Macro;
use super::run::{FileRun, MAX_NESTING, Outcome};

/// An `#if` whose `#endif` has not come yet.
#[derive(Clone, Default, Hash)]
pub struct Conditional {
    taken: bool,
    /// What this branch's condition, or an earlier one's, rests on.
    pub premise: Option<Name>,
    pub tested: Vec<Name>,
}

/// A branch that was only assumed to be left out.
#[derive(Clone, Debug)]
pub struct Assumption {
    pub span: Span,
    pub premise: Name,
    /// The identifiers in it.
    pub skipped: Arc<[Name]>,
    pub digest: u64,
}

impl FileRun<'_, '_> {
    /// Follows a conditional directive to the next line that counts.
    pub(super) fn conditional(&mut self, mut directive: Token) -> Outcome<()> {
        if directive.as_str().starts_with("if") {
            if self.conditionals.len() >= MAX_NESTING {
                return Err(self.too_deep("conditions"));
            }
            self.conditionals.push(Conditional::default());
        }

        while let Some(mut current) = self.conditionals.pop() {
            if directive.is("endif") {
                break;
            }
            let enters = !current.taken && self.decide(directive, &mut current)?;
            current.taken |= enters;
            let premise = current.premise;
            self.conditionals.push(current);
            if enters {
                break;
            }
            let start = self.lexer;
            let next = end_of_branch(&mut self.lexer).0;
            if let Some(premise) = premise {
                self.doubt_skipped(start, premise, directive.span);
            }
            match next {
                Some(next) => directive = next,
                None => break,
            }
        }
        self.premise = self.inherited_premise.or(self.conditionals.iter().find_map(|open| open.premise));
        Ok(())
    }

    fn decide(&mut self, directive: Token, current: &mut Conditional) -> Outcome<bool> {
        if directive.is("else") {
            return Ok(true);
        }
        let line = self.lexer.rest_of_line();
        let names = line.iter().filter(|token| token.is_identifier() && !token.is("defined"));
        let tested: Vec<_> = names.map(|token| token.text).collect();
        let value = match (directive.as_str(), line.first()) {
            ("ifdef" | "elifdef", Some(name)) => Some(self.definedness(name.text)),
            ("ifndef" | "elifndef", Some(name)) => self.definedness(name.text).unary("!"),
            _ => evaluate(&self.isolated(&line, Self::operands)?),
        };
        let span = line.last().map_or(directive.span, |last| directive.span.cover(last.span));
        let Value { number, premise, .. } = value.unwrap_or_else(|| self.without_value(&line, span));
        let is_chosen_by_build = premise.is_some_and(|premise| tested == [premise]);
        if number != 0 && !is_chosen_by_build && self.is_guard(&tested) {
            return Ok(true);
        }

        current.tested.extend(&tested);
        if premise.is_none() {
            return Ok(number != 0);
        }
        current.premise = current.premise.or(premise);
        Ok(self.lets_the_build_go_on(number != 0))
    }

    /// A condition that makes no expression calls a macro that is unknown. It is assumed to be false.
    fn without_value(&mut self, line: &[Token], span: Span) -> Value {
        let premise = self.unit.macros.opened_by().unwrap_or_else(|| {
            let condition = Name::from(&spelling(line));
            let message =
                format!("the condition `{condition}` could not be evaluated, and was taken to be false");
            self.unit
                .notes
                .unresolved
                .push(Gap::new(GapKind::NotEvaluated, condition, span, message).shared());
            condition
        });
        Value { premise: Some(premise), ..Value::default() }
    }

    /// Whether the next directive defines the one name that was tested, as nothing or as 1.
    fn is_guard(&self, tested: &[Name]) -> bool {
        let mut ahead = self.lexer;
        let &[name] = tested else { return false };
        if !ahead.next_directive().is_some_and(|next| next.is("define")) {
            return false;
        }
        match &ahead.rest_of_line()[..] {
            [defined] => defined.text == name,
            [defined, one] => defined.text == name && one.is("1"),
            _ => false,
        }
    }

    /// Whether to enter a branch, so as to avoid an `#error` in it or in its `#else`.
    fn lets_the_build_go_on(&self, likely: bool) -> bool {
        let mut ahead = self.lexer;
        let (next, fails) = end_of_branch(&mut ahead);
        !fails && (likely || (next.is_some_and(|next| next.is("else")) && end_of_branch(&mut ahead).1))
    }

    /// Notes what a branch that was only assumed to be skipped might have defined.
    fn doubt_skipped(&mut self, mut skipped: Lexer, premise: Name, span: Span) {
        skipped.text = skipped.text.get(..self.lexer.offset).unwrap_or_default();
        let mut names = Vec::new();
        loop {
            skipped.next_line();
            if skipped.at_end() {
                break;
            }
            let is_directive = skipped.take_hash();
            match &skipped.rest_of_line()[..] {
                [directive, name, body @ ..]
                    if is_directive && (directive.is("define") || directive.is("undef")) =>
                {
                    let known = self.unit.macros.get(name.text);
                    let known = known.map_or_else(|| Macro::marker(false), |known| (*known).clone());
                    self.unit.macros.set(name.text, known.resting_on(premise));
                    // `#define solve solve_` would rename whatever defines `solve`.
                    if let [only] = body
                        && only.is_identifier()
                    {
                        names.push(only.text);
                    }
                }
                line if !is_directive => {
                    names.extend(line.iter().filter(|token| token.is_identifier()).map(|token| token.text));
                }
                _ => {}
            }
        }

        if !names.is_empty() {
            self.mark_left_out(premise, span);
        }
        names.sort_unstable_by_key(Name::precomputed_hash);
        names.dedup();
        let digest = super::mix(0, &names);
        self.unit.notes.assumptions.push(Assumption { span, premise, skipped: names.into(), digest });
    }

    /// A statement or declaration that goes on across the place may lack some of its arguments.
    fn mark_left_out(&mut self, premise: Name, span: Span) {
        if let Some(writer) = &mut self.unit.writer {
            writer.mark(span, premise);
        } else if self.is_mid_statement {
            self.left_out = Some(premise);
        }
    }

    fn definedness(&mut self, name: Name) -> Value {
        self.unit.notes.reads_architecture |=
            matches!(&*name, "__CUDA_ARCH__" | "__HIP_DEVICE_COMPILE__") || name.starts_with("__gfx");
        let (defined, premise) = match self.unit.macros.get(name) {
            Some(found) => (found.defined, found.premise),
            None if is_query(&name) || matches!(&*name, "__FILE__" | "__LINE__" | "__COUNTER__") => {
                (true, None)
            }
            None if self.unit.macros.library_macro(name, self.unit.setup).is_some() => (true, None),
            None if names_a_platform(&name) => (false, None),
            None => (false, self.unit.macros.opened_by()),
        };
        self.consult(premise);
        Value { number: i64::from(defined), unsigned: false, premise }
    }

    /// Expands a condition until it holds only numbers and operators.
    fn operands(&mut self) -> Outcome<Vec<Token>> {
        let mut tokens: Vec<Token> = Vec::new();
        while let Some(token) = self.next_expanded()? {
            let value = match token.as_str() {
                word if !token.is_identifier() || is_operator_word(word) => {
                    tokens.push(token);
                    continue;
                }
                "defined" => {
                    let name = self.query_operand()?.first().map(|name| name.text).unwrap_or_default();
                    self.definedness(name)
                }
                "true" => Value::signed(1),
                "false" => Value::signed(0),
                query if is_query(query) => self.answer(query)?,
                _ => match self.library_value(token) {
                    Some(value) => {
                        tokens.extend(value);
                        continue;
                    }
                    None => Value { number: 0, ..self.definedness(token.text) },
                },
            };
            let number = token.replaced(Kind::Number, if value.number == 0 { "0" } else { "1" });
            tokens.push(Token { premise: token.premise.or(value.premise), ..number });
        }
        Ok(tokens)
    }

    /// A catalog header's macro. Where that is no number, or is called, the condition has no value.
    fn library_value(&mut self, token: Token) -> Option<Vec<Token>> {
        let is_own = self.unit.macros.get(token.text).is_some();
        let value = self.unit.macros.library_macro(token.text, self.unit.setup).filter(|_| !is_own);
        value.map(|value| Lexer::new(self.lexer.file, &value, false).rest_of_line())
    }

    /// One token, or those between parentheses, unexpanded.
    fn query_operand(&mut self) -> Outcome<Vec<Token>> {
        let mut tokens = Vec::new();
        match self.next_raw()? {
            Some(open) if open.is("(") => {
                while let Some(token) = self.next_raw()?.filter(|token| !token.is(")")) {
                    tokens.push(token);
                }
            }
            bare => tokens.extend(bare),
        }
        Ok(tokens)
    }

    fn answer(&mut self, query: &str) -> Outcome<Value> {
        let operand = self.query_operand()?;
        Ok(match query {
            "__has_include" | "__has_include_next" => self.has_include(&operand, query.ends_with("next"))?,
            // Attributes and built-ins change no symbol, whichever way the answer goes.
            _ => Value::signed(1),
        })
    }
}

fn is_query(name: &str) -> bool {
    matches!(
        name.strip_prefix("__has_"),
        Some("include" | "include_next" | "attribute" | "cpp_attribute" | "c_attribute" | "builtin")
    )
}

/// Names that only a compiler or another system defines.
fn names_a_platform(name: &str) -> bool {
    name.starts_with('_') || matches!(name, "WIN32" | "WIN64" | "WINDOWS" | "APPLE" | "MACOSX" | "c_plusplus")
}

/// Moves past the name of the directive that ends this branch. Also tells whether the branch holds an `#error`.
fn end_of_branch(lexer: &mut Lexer) -> (Option<Token>, bool) {
    let mut depth = 0usize;
    let mut fails = false;
    while let Some(directive) = lexer.next_directive() {
        match directive.as_str() {
            "if" | "ifdef" | "ifndef" => depth += 1,
            "endif" if depth > 0 => depth -= 1,
            "endif" | "else" | "elif" | "elifdef" | "elifndef" if depth == 0 => {
                return (Some(directive), fails);
            }
            "error" => fails |= depth == 0,
            _ => {}
        }
    }
    (None, fails)
}
