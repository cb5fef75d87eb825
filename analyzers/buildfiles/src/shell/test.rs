//! `test`, `[ ]` and `[[ ]]`.

use forelink_model::{Doubt, FileKind, Gap, GapKind, Span};

use super::Status;
use super::dispatch::Call;
use super::expansion::expand::Field;
use super::filtering::regexes;
use super::grammar::syntax::Phrase;
use super::run::Shell;
use super::variables::{Key, Value};
use crate::operators;
use crate::traced::{Traced, graver};
use crate::wildcard;

const MAX_WORDS: usize = 1_000;

const BINARY: &[&str] =
    &["=", "==", "!=", "<", ">", "=~", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"];

/// A truth, and why it may be wrong.
type Verdict = (bool, Option<Doubt>);

struct Test<'w, 's, 'r, 'a> {
    shell: &'s mut Shell<'r, 'a>,
    words: &'w [Field],
    is_extended: bool,
    span: Span,
}

impl Shell<'_, '_> {
    pub fn test(&mut self, call: Call) -> Status {
        let count = call.arguments().len().saturating_sub(usize::from(call.program().ends_with('[')));
        let words: Vec<_> = call.arguments().iter().take(count).cloned().map(Field::from).collect();
        let mut status = Test { shell: self, words: &words, is_extended: false, span: call.span }.status();
        status.doubt = status
            .doubt
            .or_else(|| call.marks.iter().find_map(|(_, run)| Some(run.doubt.as_ref()?.gap().clone())));
        status
    }

    pub fn extended_test(&mut self, phrases: &[Phrase], span: Span) -> Status {
        let words: Vec<_> = phrases.iter().map(|phrase| self.expand_field(phrase)).collect();
        Test { shell: self, words: &words, is_extended: true, span }.status()
    }
}

impl Test<'_, '_, '_, '_> {
    fn status(mut self) -> Status {
        let doubt = self.words.iter().find_map(|word| word.text.doubt());
        let verdict = match self.words.len() {
            0 => Some((false, None)),
            1..MAX_WORDS => self.joined(false).filter(|_| self.words.is_empty()),
            _ => None,
        };
        verdict.map_or_else(
            || Status { code: 2, ..Status::of(false, doubt) },
            |(holds, doubt)| Status::of(holds, doubt),
        )
    }

    fn eat(&mut self, tokens: &[&str]) -> bool {
        let rest = self.words.split_first().filter(|(first, _)| tokens.contains(&first.text.as_str()));
        rest.map(|(_, rest)| self.words = rest).is_some()
    }

    /// Reads a conjunction (`all`) or a disjunction. One certain operand can settle either.
    fn joined(&mut self, all: bool) -> Option<Verdict> {
        let operand = |test: &mut Self| if all { test.primary() } else { test.joined(true) };
        let mut left = operand(self)?;
        while self.eat(if all { &["-a", "&&"] } else { &["-o", "||"] }) {
            let right = operand(self)?;
            let is_settled = [&left, &right].iter().any(|(holds, doubt)| *holds != all && doubt.is_none());
            let holds = if all { left.0 && right.0 } else { left.0 || right.0 };
            left = (holds, left.1.or(right.1).filter(|_| !is_settled));
        }
        Some(left)
    }

    fn primary(&mut self) -> Option<Verdict> {
        if let [left, operator, right, rest @ ..] = self.words
            && BINARY.contains(&operator.text.as_str())
        {
            self.words = rest;
            return self.binary(&left.text, operator.text.as_str(), right);
        }
        if self.words.len() > 1 && self.eat(&["!"]) {
            return self.primary().map(|(holds, doubt)| (!holds, doubt));
        }
        if self.words.len() > 2 && self.eat(&["("]) {
            return self.joined(false).filter(|_| self.eat(&[")"]));
        }
        match self.words {
            [operator, operand, rest @ ..] if matches!(operator.text.as_str().as_bytes(), [b'-', letter] if letter.is_ascii_alphabetic()) =>
            {
                self.words = rest;
                Some(self.unary(operator.text.as_str(), &operand.text))
            }
            [word, rest @ ..] => {
                self.words = rest;
                Some((!word.text.is_empty(), word.text.doubt()))
            }
            [] => None,
        }
    }

    fn unary(&mut self, operator: &str, operand: &Traced) -> Verdict {
        let holds = match operator {
            "-z" => operand.is_empty(),
            "-n" => !operand.is_empty(),
            "-v" => self.shell.value_of(operand.as_str().into(), self.span).is_some(),
            "-t" | "-L" | "-h" | "-p" | "-S" | "-b" | "-c" => false,
            _ => return self.file(operator, operand),
        };
        (holds, operand.doubt())
    }

    fn file(&mut self, operator: &str, name: &Traced) -> Verdict {
        let (recorder, path) = (&self.shell.recorder, self.shell.path(name));
        let Some(kind) = recorder.kind(path).filter(|_| !name.is_empty()) else {
            self.shell.missed.setting = true;
            let doubt = name.doubt().or_else(|| recorder.may_be_written(path).map(Doubt::Assumed));
            return (name.unknown_gap().is_some(), doubt);
        };
        let holds = match operator {
            "-f" => kind == FileKind::File,
            "-d" => kind == FileKind::Folder,
            "-s" => !recorder.read(path).is_ok_and(|text| text.as_str().is_empty()),
            _ => true,
        };
        (holds, name.doubt())
    }

    fn binary(&mut self, left: &Traced, operator: &str, right: &Field) -> Option<Verdict> {
        let mut doubt = graver(left.doubt().as_ref(), right.text.doubt().as_ref());
        let (first, second) = (left.as_str(), right.text.as_str());
        let holds = match operator {
            "=" | "==" | "!=" => {
                let is_equal = if self.is_extended {
                    wildcard::matches(&right.pattern(), first)
                } else {
                    first == second
                };
                is_equal == (operator != "!=")
            }
            "<" => first < second,
            ">" => first > second,
            "=~" => self.search(left, right).unwrap_or_else(|| {
                doubt = Some(Doubt::Assumed(
                    Gap::new(
                        GapKind::NotEvaluated,
                        "=~",
                        self.span,
                        "this regular expression was not evaluated",
                    )
                    .shared(),
                ));
                false
            }),
            "-ef" => self.shell.path(left) == self.shell.path(&right.text),
            // Times are ignored: in a clean tree only what is absent is out of date.
            "-nt" => self.file("-e", left).0 && !self.shell.recorder.is_written(self.shell.path(&right.text)),
            "-ot" => self.file("-e", &right.text).0 && !self.shell.recorder.is_written(self.shell.path(left)),
            _ if self.is_extended => {
                let (first, second) =
                    (self.shell.calculate(left, self.span), self.shell.calculate(&right.text, self.span));
                doubt = first.1.or(second.1);
                operators::apply(operator, first.0, second.0)? != 0
            }
            _ => operators::apply(operator, first.trim().parse().ok()?, second.trim().parse().ok()?)? != 0,
        };
        Some((holds, doubt))
    }

    fn search(&mut self, text: &Traced, pattern: &Field) -> Option<bool> {
        let pattern = pattern.escaped(|pattern, quoted| pattern.push_str(&regex::escape(quoted)));
        self.shell.recorder.shell_work += regexes::WORK;
        let groups = regexes::compile(&pattern, true, false)?.captures(text.as_str());
        let found = groups
            .iter()
            .flat_map(|groups| groups.iter())
            .map(|group| group.map(|group| text.slice(group.range())));
        let items = (0..).map(Key::Index).zip(found.map(|group| Value::new(group.unwrap_or_default(), None)));
        self.shell.scope.change("BASH_REMATCH".into()).items = items.collect();
        Some(groups.is_some())
    }
}
