//! Macro replacement.

use std::sync::Arc;

use forelink_model::{Name, Span};

use super::lexer::{Kind, Lexer, Token, spelling};
use super::macros::Macro;
use super::run::{FileRun, MAX_NESTING, Outcome};

/// The tokens that are waiting to be rescanned.
#[derive(Default)]
pub struct Rescan {
    /// The next token is the last.
    pending: Vec<Token>,
    /// The macros whose replacements are among them.
    active: Vec<Name>,
    /// How many lists are being expanded on their own, one within another. The file is out of their reach.
    isolation: usize,
}

struct Call<'m> {
    definition: &'m Macro,
    /// The macro's name, with the span of the whole use.
    site: Token,
    arguments: Vec<Vec<Token>>,
    expanded: Vec<Option<Vec<Token>>>,
}

impl Call<'_> {
    fn parameter(&self, token: &Token) -> Option<usize> {
        self.definition.parameters.as_ref()?.iter().position(|&name| name == token.text)
    }

    fn argument(&self, index: usize) -> &[Token] {
        self.arguments.get(index).map_or(&[], Vec::as_slice)
    }

    fn is_variadic(&self, index: usize) -> bool {
        self.definition.variadic && index + 1 == self.expanded.len()
    }

    fn placed(&self, token: Token) -> Token {
        Token { span: self.site.span, ..token }
    }
}

impl FileRun<'_, '_> {
    /// The next token that is no macro.
    pub(super) fn next_expanded(&mut self) -> Outcome<Option<Token>> {
        while let Some(token) = self.next_raw()? {
            if let Some(token) = self.expand(token)? {
                return Ok(Some(token));
            }
        }
        Ok(None)
    }

    /// What `token`, and the arguments that follow it in the file, expand to.
    pub(super) fn expand_use(&mut self, token: Token) -> Outcome<Vec<Token>> {
        let mut tokens = Vec::from_iter(self.expand(token)?);
        while let Some(token) = self.next_pending() {
            tokens.extend(self.expand(token)?);
        }
        Ok(tokens)
    }

    pub(super) fn expand_list(&mut self, tokens: &[Token]) -> Outcome<Vec<Token>> {
        self.isolated(tokens, |run| std::iter::from_fn(|| run.next_expanded().transpose()).collect())
    }

    /// Runs `read` with `tokens` as all the input that there is.
    pub(super) fn isolated<T>(
        &mut self,
        tokens: &[Token],
        read: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        if self.rescan.isolation >= MAX_NESTING {
            return Err(self.too_deep("macro calls"));
        }
        self.spend(tokens.len())?;
        let outer = std::mem::replace(&mut self.rescan.pending, tokens.iter().rev().copied().collect());
        self.rescan.isolation += 1;
        let result = read(self);
        self.rescan.isolation -= 1;
        self.rescan.pending = outer;
        result
    }

    pub(super) fn next_raw(&mut self) -> Outcome<Option<Token>> {
        match self.next_pending() {
            None if self.rescan.isolation == 0 => self.next_in_file(),
            token => Ok(token),
        }
    }

    fn next_pending(&mut self) -> Option<Token> {
        loop {
            let mut token = self.rescan.pending.pop()?;
            if token.kind != Kind::EndOfMacro {
                token.painted |= token.is_identifier() && self.rescan.active.contains(&token.text);
                return Some(token);
            }
            self.rescan.active.pop();
        }
    }

    fn opens_arguments(&self) -> bool {
        if let Some(token) = self.rescan.pending.iter().rfind(|token| token.kind != Kind::EndOfMacro) {
            return token.is("(");
        }
        let mut ahead = self.lexer;
        ahead.skip_blanks();
        while ahead.byte(0) == Some(b'\n') {
            ahead.offset += 1;
            ahead.skip_blanks();
        }
        self.rescan.isolation == 0 && ahead.byte(0) == Some(b'(')
    }

    /// Gives the token back, unless it is a macro, whose replacement then waits to be rescanned.
    fn expand(&mut self, mut token: Token) -> Outcome<Option<Token>> {
        if !token.is_identifier() || token.painted {
            return Ok(Some(token));
        }

        let Some(definition) = self.unit.macros.get(token.text).or_else(|| self.usual_mangler(token.text))
        else {
            return self.built_in(token);
        };

        token.premise = token.premise.or(definition.premise);
        self.consult(definition.premise);
        if !definition.defined || (definition.parameters.is_some() && !self.opens_arguments()) {
            return Ok(Some(token));
        }
        if self.rescan.active.len() >= MAX_NESTING {
            return Err(self.too_deep("macros"));
        }

        let count = definition.parameters.as_ref().map(Vec::len);
        let mut call =
            Call { definition: &definition, site: token, arguments: Vec::new(), expanded: Vec::new() };
        if let Some(count) = count {
            let limit = if definition.variadic { count } else { usize::MAX };
            call.arguments = self.arguments(limit, &mut call.site.span)?;
            call.expanded.resize(count, None);
        }

        let mut replacement = self.substitute(&definition.body, &mut call)?;
        self.spend(replacement.len() + 1)?;
        if let Some(first) = replacement.first_mut() {
            first.after_space = token.after_space;
        }

        let maker = token.maker.or(Some(token.text));
        self.rescan.active.push(token.text);
        self.rescan.pending.push(Token { kind: Kind::EndOfMacro, ..token });
        let made = |made: &Token| Token { maker, premise: token.premise.or(made.premise), ..*made };
        self.rescan.pending.extend(replacement.iter().rev().map(made));
        Ok(None)
    }

    /// Configure scripts and CMake write these macros into a header. Where that is absent, they are assumed
    /// to add the underscore that nearly every Fortran compiler does.
    fn usual_mangler(&mut self, name: Name) -> Option<Arc<Macro>> {
        let is_mangler = matches!(
            name.as_str(),
            "FC_FUNC" | "FC_FUNC_" | "F77_FUNC" | "F77_FUNC_" | "FC_GLOBAL" | "FC_GLOBAL_"
        );
        if !is_mangler || self.lexer.traditional {
            return None;
        }
        let premise = self.unit.macros.opened_by()?;
        let (_, mangler) = Macro::from_flag("F(lower, upper)=lower##_", false)?;
        Some(mangler.resting_on(premise).seal())
    }

    fn built_in(&mut self, token: Token) -> Outcome<Option<Token>> {
        Ok(Some(match token.as_str() {
            "__FILE__" | "__BASE_FILE__" | "__FILE_NAME__" => {
                token.replaced(Kind::String, &format!("\"{}\"", self.lexer.file.file_name()))
            }
            "__DATE__" | "__TIME__" | "__TIMESTAMP__" => token.replaced(Kind::String, "\"\""),
            "__LINE__" => {
                let line = self.text.position(token.span.start as usize).line;
                token.replaced(Kind::Number, &line.to_string())
            }
            "__COUNTER__" => self.count(token),
            "_Pragma" if self.opens_arguments() => {
                let operand = self.arguments(1, &mut { token.span })?.concat();
                let operand = self.expand_list(&operand)?;
                let text = operand.first().map_or("", Token::unquoted);
                let words = Lexer::new(self.lexer.file, text, false).rest_of_line();
                return self.pragma(&words, token);
            }
            _ => token,
        }))
    }

    /// The count is kept as a macro, so that a header which uses it is cached for that count alone.
    fn count(&mut self, token: Token) -> Token {
        let name = Name::from("<counter>");
        let last =
            self.unit.macros.get(name).and_then(|last| last.body.first()?.as_str().parse::<u32>().ok());
        let number = token.replaced(Kind::Number, &last.map_or(0, |last| last.saturating_add(1)).to_string());
        let mut counter = Macro::marker(true);
        counter.body.push(number);
        self.unit.macros.set(name, counter);
        number
    }

    /// Reads `(a, b)` as at most `limit` arguments, and widens `span` over them.
    fn arguments(&mut self, limit: usize, span: &mut Span) -> Outcome<Vec<Vec<Token>>> {
        let mut arguments = Vec::new();
        let mut argument = Vec::new();
        let mut depth = 0usize;
        self.next_raw()?;

        while let Some(token) = self.next_raw()? {
            match token.as_str() {
                ")" if depth == 0 => {
                    *span = span.cover(token.span);
                    break;
                }
                "," if depth == 0 && arguments.len() + 1 < limit => {
                    arguments.push(std::mem::take(&mut argument));
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            argument.push(token);
        }
        arguments.push(argument);
        Ok(arguments)
    }

    fn substitute(&mut self, body: &[Token], call: &mut Call) -> Outcome<Vec<Token>> {
        let mut result: Vec<Token> = Vec::with_capacity(body.len());
        let mut rest = body;
        let mut pasting = false;

        // Whether the operand on the left of `##` gave any token.
        let mut has_left = false;
        while let Some((first, after)) = rest.split_first() {
            if first.is("##") {
                (pasting, rest) = (true, after);
                continue;
            }
            let start = result.len();
            // GNU's `, ## __VA_ARGS__` pastes nothing, and drops the comma where that argument is left out.
            let after_comma = pasting
                && result.last().is_some_and(|last| last.is(","))
                && call.parameter(first).is_some_and(|index| call.is_variadic(index));
            rest = self.operand(first, after, pasting, call, &mut result)?;
            let gave = result.len() > start;
            if let Some(token) = result.get_mut(start) {
                token.after_space = first.after_space;
            }
            if after_comma
                && !gave
                && (call.arguments.len() < call.expanded.len() || call.expanded.len() == 1)
            {
                result.pop();
            } else if pasting && has_left && gave && !after_comma {
                self.paste(&mut result, start, call.site.span)?;
            }
            has_left = gave || (pasting && has_left);
            pasting = false;
        }
        Ok(result)
    }

    /// Appends what the start of a macro's body stands for, and gives the rest of the body.
    fn operand<'b>(
        &mut self,
        first: &Token,
        after: &'b [Token],
        pasting: bool,
        call: &mut Call,
        result: &mut Vec<Token>,
    ) -> Outcome<&'b [Token]> {
        if let [next, rest @ ..] = after
            && first.is("#")
            && let Some(index) = call.parameter(next)
        {
            let text = spelling(call.argument(index)).replace('\\', "\\\\").replace('"', "\\\"");
            self.spend(text.len())?;
            result.push(call.site.replaced(Kind::String, &format!("\"{text}\"")));
            return Ok(rest);
        }

        if first.is("__VA_OPT__")
            && call.definition.variadic
            && let Some((inner, rest)) = super::parenthesised(after)
        {
            let inner: Vec<_> = inner.iter().filter(|token| !token.is("__VA_OPT__")).copied().collect();
            if !self.expanded_argument(call, call.expanded.len().saturating_sub(1))?.is_empty() {
                result.extend(self.substitute(&inner, call)?);
            }
            return Ok(rest);
        }

        match call.parameter(first) {
            Some(index) if pasting || after.first().is_some_and(|next| next.is("##")) => {
                self.spend(call.argument(index).len())?;
                result.extend(call.argument(index));
            }
            Some(index) => result.extend(self.expanded_argument(call, index)?),
            None if self.lexer.traditional && matches!(first.kind, Kind::String | Kind::Character) => {
                let text = substitute_in_literal(first, call);
                self.spend(text.len())?;
                result.push(call.site.replaced(first.kind, &text));
            }
            None => result.push(call.placed(*first)),
        }
        Ok(after)
    }

    fn expanded_argument<'c>(&mut self, call: &'c mut Call, index: usize) -> Outcome<&'c [Token]> {
        let (Some(slot), Some(argument)) = (call.expanded.get_mut(index), call.arguments.get(index)) else {
            return Ok(&[]);
        };
        let tokens = match slot {
            Some(tokens) => tokens,
            None => slot.insert(self.expand_list(argument)?),
        };
        self.spend(tokens.len())?;
        Ok(tokens)
    }

    /// Joins the token at `right` to the one before it, where the two make one.
    fn paste(&mut self, tokens: &mut Vec<Token>, right: usize, span: Span) -> Outcome<()> {
        let Some(&[first, second]) = tokens.get(right.saturating_sub(1)..=right) else { return Ok(()) };
        let text = [first.as_str(), second.as_str()].concat();
        self.spend(text.len() / 8)?;
        if let [joined] = Lexer::new(span.file, &text, false).rest_of_line()[..] {
            let premise = first.premise.or(second.premise);
            tokens.splice(
                right - 1..=right,
                [Token { span, premise, after_space: first.after_space, ..joined }],
            );
        }
        Ok(())
    }
}

/// A traditional preprocessor replaces parameters even between quotes.
fn substitute_in_literal(literal: &Token, call: &Call) -> String {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let parameters = call.definition.parameters.as_deref().unwrap_or_default();
    let mut text = String::new();
    for piece in literal.as_str().split_inclusive(|character| !is_word(character)) {
        let (word, end) = piece.split_at(piece.find(|character| !is_word(character)).unwrap_or(piece.len()));
        match parameters.iter().position(|parameter| *parameter == word) {
            Some(index) => text.push_str(&spelling(call.argument(index))),
            None => text.push_str(word),
        }
        text.push_str(end);
    }
    text
}
