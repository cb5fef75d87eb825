//! `$((...))`, with C's operators on 64-bit integers.

use forelink_model::{Doubt, Gap, GapKind, Name, Span};

use crate::operators::{OPERATORS, apply};
use crate::shell::grammar::syntax::{Phrase, name_length};
use crate::shell::run::Shell;
use crate::shell::variables::Key;
use crate::traced::{Traced, graver};

const MAX_NESTING: usize = 200;

struct Calculator<'t, 's, 'r, 'a> {
    shell: &'s mut Shell<'r, 'a>,
    rest: &'t str,
    span: Span,
    doubt: Option<Doubt>,
    depth: usize,
    /// Within the operand that `&&`, `||` or `?:` passes over, nothing is assigned.
    is_skipping: bool,
}

impl Shell<'_, '_> {
    pub fn calculate_phrase(&mut self, expression: &Phrase) -> (i64, Option<Doubt>) {
        let text = self.expand_text(expression);
        self.calculate(&text, expression.span)
    }

    /// What cannot be calculated is 0, and unknown.
    pub fn calculate(&mut self, text: &Traced, span: Span) -> (i64, Option<Doubt>) {
        let mut calculator = Calculator {
            shell: self,
            rest: text.as_str(),
            span,
            doubt: text.doubt(),
            depth: 0,
            is_skipping: false,
        };

        let value = calculator.whole();
        let failure = || {
            Doubt::Unknown(
                Gap::new(
                    GapKind::NotEvaluated,
                    "shell arithmetic",
                    span,
                    format!("`{}` cannot be calculated", text.as_str().trim()),
                )
                .shared(),
            )
        };
        (value.unwrap_or(0), graver(calculator.doubt.as_ref(), value.is_none().then(failure).as_ref()))
    }
}

impl Calculator<'_, '_, '_, '_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn whole(&mut self) -> Option<i64> {
        let mut value = if self.rest.trim().is_empty() { 0 } else { self.conditional()? };
        while self.eat(",") {
            value = self.conditional()?;
        }
        self.rest.trim().is_empty().then_some(value)
    }

    fn operand(&mut self, skipped: bool, parse: impl FnOnce(&mut Self) -> Option<i64>) -> Option<i64> {
        let outer = self.is_skipping;
        self.is_skipping |= skipped;
        self.depth += 1;
        let value = if self.depth < MAX_NESTING { parse(self) } else { None };
        self.depth -= 1;
        self.is_skipping = outer;
        value
    }

    fn conditional(&mut self) -> Option<i64> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Some(condition);
        }
        let yes = self.operand(condition == 0, Self::conditional)?;
        self.eat(":").then_some(())?;
        let no = self.operand(condition != 0, Self::conditional)?;
        Some(if condition != 0 { yes } else { no })
    }

    fn binary(&mut self, weakest: u8) -> Option<i64> {
        let mut left = self.unary()?;
        loop {
            let next = OPERATORS.iter().find(|(operator, _)| self.rest.trim_start().starts_with(operator));
            let Some(&(operator, strength)) = next.filter(|(_, strength)| *strength > weakest) else {
                return Some(left);
            };
            self.eat(operator);
            let skipped = (operator == "&&" && left == 0) || (operator == "||" && left != 0);
            let right = self.operand(skipped, |it| it.binary(strength - u8::from(operator == "**")))?;
            left = apply(operator, left, right).or(self.is_skipping.then_some(0))?;
        }
    }

    fn unary(&mut self) -> Option<i64> {
        for (token, change) in [("++", 1), ("--", -1)] {
            let names_variable =
                self.rest.trim_start().strip_prefix(token).is_some_and(|rest| name_length(rest) > 0);
            if names_variable && self.eat(token) {
                let name = self.name();
                let value = self.read(name)?.wrapping_add(change);
                return Some(self.write(name, value));
            }
        }

        let operator = ["-", "+", "!", "~", "("].into_iter().find(|operator| self.eat(operator));
        match operator {
            Some("(") => self.operand(false, Self::conditional).filter(|_| self.eat(")")),
            Some(operator) => self.operand(false, Self::unary).map(|value| match operator {
                "-" => value.wrapping_neg(),
                "!" => i64::from(value == 0),
                "~" => !value,
                _ => value,
            }),
            None if name_length(self.rest.trim_start()) > 0 => self.variable(),
            None => self.number(),
        }
    }

    fn name(&mut self) -> Name {
        let rest = self.rest.trim_start();
        let (name, after) = rest.split_at(name_length(rest));
        self.rest = after;
        name.into()
    }

    fn number(&mut self) -> Option<i64> {
        let rest = self.rest.trim_start();
        let (digits, after) = rest
            .split_at(rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'#').count());
        self.rest = after;
        let (radix, digits) = match (digits.split_once('#'), digits.strip_prefix("0x")) {
            (Some((radix, digits)), _) => {
                (radix.parse().ok().filter(|radix| (2..=36).contains(radix))?, digits)
            }
            (_, Some(digits)) => (16, digits),
            _ => (if digits.starts_with('0') { 8 } else { 10 }, digits),
        };
        i64::from_str_radix(digits, radix).ok()
    }

    fn variable(&mut self) -> Option<i64> {
        let name = self.name();
        if self.eat("[") {
            let index = self.operand(false, Self::conditional).filter(|_| self.eat("]"))?;
            let item = self
                .shell
                .scope
                .get(name)
                .and_then(|array| Some(array.items.get(&Key::Index(index))?.through(name, None)));
            return self.evaluate(item);
        }

        for (token, change) in [("++", 1), ("--", -1)] {
            if self.eat(token) {
                let value = self.read(name)?;
                self.write(name, value.wrapping_add(change));
                return Some(value);
            }
        }

        let assigns = |token: &&str| !self.rest.trim_start().starts_with("==") && self.eat(token);
        let Some(token) =
            ["=", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "<<=", ">>="].into_iter().find(assigns)
        else {
            return self.read(name);
        };

        let mut value = self.operand(false, Self::conditional)?;
        if token != "=" {
            value = apply(token.trim_end_matches('='), self.read(name)?, value)?;
        }
        Some(self.write(name, value))
    }

    fn read(&mut self, name: Name) -> Option<i64> {
        let value = self.shell.value_of(name, self.span);
        self.evaluate(value)
    }

    /// A variable's text is an expression too.
    fn evaluate(&mut self, text: Option<Traced>) -> Option<i64> {
        let text = text.unwrap_or_default();
        self.shell.recorder.shell_work += 1;
        if self.shell.is_spent() {
            return None;
        }
        let doubt = graver(self.doubt.as_ref(), text.doubt().as_ref());
        let (span, depth, is_skipping) = (self.span, self.depth, self.is_skipping);
        let mut inner =
            Calculator { shell: self.shell, rest: text.as_str(), span, doubt, depth, is_skipping };
        let value = inner.operand(false, Calculator::whole);
        self.doubt = inner.doubt;
        value
    }

    fn write(&mut self, name: Name, value: i64) -> i64 {
        if !self.is_skipping {
            let text = Traced::computed(value.to_string(), self.span).doubted(self.doubt.as_ref());
            self.shell.scope.set(name, text, None);
        }
        value
    }
}
