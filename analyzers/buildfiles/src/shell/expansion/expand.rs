//! Turns phrases into fields: substitution, splitting and globbing.

use std::ops::Range;

use forelink_model::{Doubt, Gap, GapKind, Origin, Span, Text};

use crate::shell::grammar::syntax::{Part, PartKind, Phrase, Substitution};
use crate::shell::run::Shell;
use crate::shell::{Captured, real};
use crate::traced::{Run, Traced};
use crate::wildcard;

/// An expanded word, which still knows where it was quoted.
#[derive(Default, Clone)]
pub struct Field {
    pub text: Traced,
    quoted: Vec<Range<usize>>,
}

impl Field {
    fn push(&mut self, text: &Traced, quoted: bool) {
        if quoted {
            self.quoted.push(self.text.len()..self.text.len() + text.len());
        }
        self.text.push(text);
    }

    /// The text with its quoted parts made plain by `escape`.
    pub fn escaped(&self, escape: impl Fn(&mut String, &str)) -> String {
        let (text, mut pattern, mut done) = (self.text.as_str(), String::new(), 0);
        for range in &self.quoted {
            pattern.push_str(text.get(done..range.start).unwrap_or_default());
            escape(&mut pattern, text.get(range.clone()).unwrap_or_default());
            done = range.end;
        }
        pattern + text.get(done..).unwrap_or_default()
    }

    pub fn pattern(&self) -> String {
        self.escaped(wildcard::escape_into)
    }
}

impl From<Traced> for Field {
    fn from(text: Traced) -> Self {
        Self { quoted: std::iter::once(0..text.len()).collect(), text }
    }
}

/// The fields of one phrase, as they are built.
#[derive(Default)]
pub struct Fields {
    done: Vec<Field>,
    current: Field,
    /// `None` where nothing is split, as in an assignment.
    separators: Option<String>,
}

impl Fields {
    /// Adds the value of an expansion, which is split unless it is quoted.
    pub fn push(&mut self, text: &Traced, quoted: bool) {
        let Some(separators) = self.separators.clone().filter(|_| !quoted) else {
            return self.current.push(text, quoted);
        };

        let mut from = 0;
        for (at, separator) in text.as_str().match_indices(|character| separators.contains(character)) {
            self.current.push(&text.slice(from..at), false);
            if !separator.trim_ascii().is_empty()
                && (at > from
                    || from == 0
                    || !text.as_str().get(..at).is_some_and(|before| before.ends_with(' ')))
            {
                self.current.push(&Traced::default(), true);
            }
            self.end_field();
            from = at + separator.len();
        }
        self.current.push(&text.slice(from..text.len()), false);
    }

    /// Adds the items of `$@` or an array, each as a field of its own.
    pub fn push_each(&mut self, items: &[Traced], quoted: bool) {
        for (index, item) in items.iter().enumerate() {
            match self.separators {
                _ if index == 0 => {}
                Some(_) => self.end_field(),
                None => self.current.text.push_str(" ", Origin::Outside),
            }
            self.push(item, quoted);
        }
    }

    fn end_field(&mut self) {
        self.done.push(std::mem::take(&mut self.current));
    }
}

/// A command's words, and the empty runs between them, each with the index of the word that follows it.
#[derive(Default)]
pub struct Arguments {
    pub words: Vec<Traced>,
    pub marks: Vec<(usize, Run)>,
}

impl Shell<'_, '_> {
    pub fn expand_into(&mut self, phrase: &Phrase, arguments: &mut Arguments) {
        if let [Part { kind: PartKind::Literal(text), .. }] = phrase.parts.as_slice()
            && !text.as_str().contains(['*', '?', '[', '~'])
        {
            return arguments.words.push(text.clone());
        }

        let separators = self.scope.text("IFS").map_or(" \t\n".to_owned(), |text| text.as_str().to_owned());
        let mut fields = Fields { separators: Some(separators), ..Fields::default() };
        self.expand_parts(phrase, false, &mut fields);
        fields.end_field();

        for field in fields.done {
            if field.text.is_empty() && field.quoted.is_empty() {
                arguments
                    .marks
                    .extend(field.text.runs().iter().map(|run| (arguments.words.len(), run.clone())));
            } else {
                self.glob_into(field, phrase.span, &mut arguments.words);
            }
        }
    }

    pub fn expand_all(&mut self, phrases: &[Phrase]) -> Vec<Traced> {
        let mut arguments = Arguments::default();
        phrases.iter().for_each(|phrase| self.expand_into(phrase, &mut arguments));
        arguments.words
    }

    /// Expands without splitting or globbing.
    pub fn expand_field(&mut self, phrase: &Phrase) -> Field {
        let mut fields = Fields::default();
        self.expand_parts(phrase, false, &mut fields);
        fields.current
    }

    pub fn expand_text(&mut self, phrase: &Phrase) -> Traced {
        self.expand_field(phrase).text
    }

    fn glob_into(&mut self, field: Field, span: Span, words: &mut Vec<Traced>) {
        let pattern =
            Some(field.text.as_str()).filter(|text| wildcard::has_wildcard(text)).map(|_| field.pattern());
        let Some(pattern) = pattern.filter(|pattern| {
            wildcard::has_wildcard(&pattern.replace("\\*", "").replace("\\?", "").replace("\\[", ""))
        }) else {
            return words.push(field.text);
        };

        let found = self.recorder.glob(self.scope.folder, &pattern);
        self.recorder.shell_work += found.len();
        let span = field.text.to_word().span().unwrap_or(span);
        if !found.is_empty() {
            words.extend(found.into_iter().map(|path| field.text.derive(path, span)));
        } else if !self.scope.drops_unmatched_globs {
            let unwritten = self.recorder.may_be_written(self.scope.folder.join(&pattern));
            words.push(
                field
                    .text
                    .doubted(unwritten.filter(|_| !pattern.starts_with('-')).map(Doubt::Unknown).as_ref()),
            );
        }
    }

    /// The literals of `${a:-b c}` are split like a value, and those of a command's word are not.
    pub fn expand_parts(&mut self, phrase: &Phrase, splits_literals: bool, fields: &mut Fields) {
        for (index, part) in phrase.parts.iter().enumerate() {
            if self.is_spent() {
                return;
            }
            match &part.kind {
                PartKind::Literal(text)
                    if index == 0
                        && !part.quoted
                        && (text.as_str() == "~" || text.as_str().starts_with("~/")) =>
                {
                    let home =
                        self.scope.text("HOME").unwrap_or_else(|| Traced::unset("HOME".into(), phrase.span));
                    fields.push(&home, true);
                    fields.current.push(&text.slice(1..text.len()), false);
                }
                PartKind::Literal(text) if splits_literals => fields.push(text, part.quoted),
                PartKind::Literal(text) => fields.current.push(text, part.quoted),
                PartKind::Parameter(parameter) => self.expand_parameter(parameter, part.quoted, fields),
                PartKind::Substitution(substitution) => {
                    let output = self.substitute(substitution);
                    fields.push(&output.slice_of(output.as_str().trim_end_matches('\n')), part.quoted);
                }
                PartKind::Process(substitution) => {
                    let (output, span) = (self.substitute(substitution), substitution.span);
                    let path = format!("/dev/fd/{}", span.start);
                    let content = match output.unknown_gap() {
                        Some(gap) => Err(forelink_model::ReadError::Ungenerated(gap.clone())),
                        None => Ok(Text::new(output.as_str()).into()),
                    };
                    self.recorder.generate(self.scope.folder.join(&path), content, span);
                    fields.push(&Traced::computed(path, span), true);
                }
                PartKind::Arithmetic(expression) => {
                    let (value, doubt) = self.calculate_phrase(expression);
                    let value = match doubt {
                        Some(Doubt::Unknown(gap)) => Traced::unknown("number", gap),
                        doubt => Traced::computed(value.to_string(), expression.span).doubted(doubt.as_ref()),
                    };
                    fields.push(&value, part.quoted);
                }
            }
        }
    }

    fn substitute(&mut self, substitution: &Substitution) -> Traced {
        let outer = (self.output.replace(Traced::computed("", substitution.span)), self.is_probing);
        self.is_probing = true;
        self.subshell(|shell| shell.run_list(&substitution.body));
        self.is_probing = outer.1;
        let output = std::mem::replace(&mut self.output, outer.0).unwrap_or_default();
        let mut captured = Captured { output, status: self.status.clone() };
        if self.recorder.options.allow_shell && !self.is_probing {
            let line = Traced::computed(&*substitution.text, substitution.span);
            real::settle(
                &mut captured,
                "bash",
                &line,
                self.scope.folder,
                &self.scope.all_variables(),
                substitution.span,
            );
        }

        self.status = captured.status.clone();
        self.substitution_status = Some(captured.status);
        self.recorder.shell_work += captured.output.len() / crate::shell::run::BYTES_PER_UNIT;
        captured.output
    }

    pub fn unsupported(&self, what: &str, span: Span) -> Traced {
        Traced::unknown(
            what,
            Gap::new(
                GapKind::NotEvaluated,
                what,
                span,
                format!("`{what}` is shell syntax that forelink does not evaluate"),
            )
            .shared(),
        )
    }
}
