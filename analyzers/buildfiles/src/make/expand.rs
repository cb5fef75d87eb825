//! Expands references.

use std::ops::Range;
use std::rc::Rc;

use forelink_model::{Doubt, GapKind, Name, Origin, Span};

use super::pattern::Pattern;
use super::stop::Outcome;
use super::syntax::{closing_bracket, span_within};
use super::variables::{Source, Variable};
use super::{Make, functions};
use crate::recorder::is_optional;
use crate::traced::{NOT_WORKED_OUT, Traced};

impl Make<'_, '_> {
    pub(super) fn expand(&mut self, text: &Traced) -> Outcome<Traced> {
        self.expand_range(text, 0..text.len())
    }

    pub(super) fn expand_range(&mut self, text: &Traced, range: Range<usize>) -> Outcome<Traced> {
        let source = text.as_str().get(..range.end).unwrap_or_default();
        let (mut expanded, mut done) = (Traced::default(), range.start);
        while let Some(dollar) = source.get(done..).and_then(|rest| rest.find('$')).map(|at| done + at) {
            expanded.push_slice(text, done..dollar);
            let next = source.get(dollar + 1..).and_then(|rest| rest.chars().next());
            let (inner, end) = match next {
                None => return Ok(joined(expanded, &text.slice(dollar..range.end))),
                Some('$') => {
                    done = dollar + 2;
                    expanded.push_slice(text, dollar + 1..done);
                    continue;
                }
                Some('(' | '{') => {
                    let close = self.end_of_reference(source, dollar + 1)?;
                    (dollar + 2..close, close + 1)
                }
                Some(letter) => (dollar + 1..dollar + 1 + letter.len_utf8(), dollar + 1 + letter.len_utf8()),
            };
            let value = self.deeper(|make| make.reference(text, dollar..end, inner))?;
            self.spend_on(&value)?;
            expanded.push(&value.assuming(doubt_within(text, dollar..end).as_ref()));
            self.allow_value(expanded.len(), expanded.runs().len())?;
            done = end;
        }
        expanded.push_slice(text, done..range.end);
        Ok(expanded)
    }

    /// A plain name ends at the first closing bracket, balanced or not.
    fn end_of_reference(&mut self, source: &str, open: usize) -> Outcome<usize> {
        let rest = source.get(open + 1..).unwrap_or_default();
        let closer = if source.as_bytes().get(open) == Some(&b'(') { ')' } else { '}' };
        let first = rest.find(closer).map(|at| open + 1 + at);
        let is_nested =
            first.and_then(|close| source.get(open..close)).is_some_and(|name| name.contains('$'));
        let close = match functions::named_in(rest) {
            Some(_) => closing_bracket(source, open),
            None if is_nested => closing_bracket(source, open).or(first),
            None => first,
        };

        close.ok_or_else(|| {
            self.refuse(
                "unterminated variable reference",
                &format!("a reference lacks its closing `{closer}`"),
            )
        })
    }

    /// The value of the reference at `whole`, whose name or call is at `inner`.
    fn reference(&mut self, text: &Traced, whole: Range<usize>, inner: Range<usize>) -> Outcome<Traced> {
        let used_at = span_within(text, whole.clone());
        let body = text.as_str().get(inner.clone()).unwrap_or_default();
        if let Some((function, arguments)) = functions::named_in(body) {
            let opener = text.as_str().as_bytes().get(whole.start + 1).copied().unwrap_or(b'(');
            return self.apply(function, text, arguments, opener, used_at);
        }
        if !body.contains(['$', ':']) {
            return self.value_of(body.into(), used_at);
        }

        let name = self.expand_range(text, inner)?;
        if let Some(gap) = name.unknown_gap() {
            return Ok(Traced::unknown(body, gap.clone()));
        }

        let substitution =
            name.as_str().split_once(':').and_then(|(name, rest)| Some((name, rest.split_once('=')?)));
        let value = match substitution {
            Some((variable, (from, to))) => {
                let mut value = self.value_of(variable.into(), used_at)?;
                let marks = value.take_passed_over();
                let (from, to) = (name.slice_of(from), name.slice_of(to));
                self.allow_value(value.len().saturating_mul(to.len()) / 16, 0)?;
                let (from, to) = match Pattern::parse(&from) {
                    pattern if pattern.has_stem() => (pattern, Pattern::parse(&to)),
                    pattern => {
                        (Pattern::ending_in(pattern.with_stem(&Traced::default())), Pattern::ending_in(to))
                    }
                };
                joined(
                    functions::keeping_doubt(functions::substitute(&value, &from, &to), value.doubt()),
                    &marks,
                )
            }
            None => self.value_of(name.as_str().into(), used_at)?,
        };
        Ok(value.doubted(name.doubt().as_ref()))
    }

    /// What a reference to `name` expands to.
    pub(super) fn value_of(&mut self, name: Name, used_at: Option<Span>) -> Outcome<Traced> {
        // Exporting a variable to the recipes is no use of it.
        if used_at.is_some() {
            self.recorder.note_read(name);
        }

        let value = match self.layers(name) {
            layers if layers.is_empty() => self.value_without_definition(name, used_at),
            layers => {
                let mut value = Traced::default();
                for variable in layers.iter().rev() {
                    value.push_str(if value.is_empty() { "" } else { " " }, Origin::Outside);
                    value.push(&self.expand_once(name, variable, used_at)?);
                }
                value
            }
        };
        let value = self.with_passed_over(name, value);
        if let Some(observer) = self.recorder.observer_of(&name).filter(|_| used_at.is_some()) {
            observer.see_value(used_at, Some(&value), self.last_assignment(name));
        }
        Ok(value)
    }

    /// An empty value has no trail that would tell.
    fn last_assignment(&self, name: Name) -> Option<Span> {
        self.variables.get(name)?.parts.last()?.at
    }

    /// Shows the observer its variable as the makefiles leave it.
    pub(super) fn show_final_value(&mut self) {
        let Some(observer) = self.recorder.observer else { return };
        let Some(name) = observer.variable().filter(|&name| self.variables.get(name).is_some()) else {
            return;
        };
        if let Ok(value) = self.value_of(name, None) {
            observer.see_value(None, Some(&value), self.last_assignment(name));
        }
    }

    /// A variable's value, with what the branches that were passed over would have made of it.
    pub(super) fn with_passed_over(&self, name: Name, value: Traced) -> Traced {
        let mut value = value.assuming(self.variables.doubts.get(&name));
        if let Some(marks) = self.variables.passed_over.get(&name) {
            value.push(marks);
        }
        value
    }

    /// The innermost definition of `name`, and those that it extends.
    pub(super) fn layers(&mut self, name: Name) -> smallvec::SmallVec<[Rc<Variable>; 2]> {
        if name == "MAKECMDGOALS" {
            self.goal_reads += 1;
            self.remembered.unrepeatable += 1;
        }
        self.remembered.note_read(name);
        let mut extends = true;
        let layers = self.variables.definitions(name);
        layers
            .take_while(|variable| std::mem::replace(&mut extends, variable.extends_outer))
            .cloned()
            .collect()
    }

    fn value_without_definition(&mut self, name: Name, used_at: Option<Span>) -> Traced {
        if let Some(value) = self.automatic.as_ref().and_then(|automatic| automatic.get(name, used_at)) {
            self.remembered.unrepeatable += 1;
            return value;
        }
        if name == ".VARIABLES" {
            return Traced::join(
                self.variables.global.keys().map(|name| Traced::outside(name.as_str())),
                " ",
            );
        }

        let is_settable = name.starts_with(|first: char| first.is_alphabetic() || first == '_');
        let value = match (used_at.filter(|_| is_settable), &self.missing_settings) {
            (Some(_), Some(gap)) if self.automatic.is_some() => Traced::unknown(&name, gap.clone()),
            (Some(span), _) => match &self.unread_fragment {
                Some(doubt) if !is_optional(&name) => {
                    joined(Traced::unset(name, span), &Traced::passed_over(NOT_WORKED_OUT, doubt))
                }
                _ => Traced::unset(name, span),
            },
            (None, _) => Traced::outside(""),
        };
        value.through(name, used_at, None)
    }

    /// Expands a variable that must not come back to itself.
    fn expand_once(&mut self, name: Name, variable: &Rc<Variable>, used_at: Option<Span>) -> Outcome<Traced> {
        if !variable.is_recursive {
            return self.expand_variable(name, variable, used_at);
        }
        if self.expanding.iter().any(|open| Rc::ptr_eq(open, variable)) {
            self.at = used_at.unwrap_or(self.at);
            let make_says = format!("Recursive variable '{name}' references itself (eventually)");
            let message =
                format!("the value of {name} refers to {name}; add to it with `+=`, or assign with `:=`");
            return Err(match variable.source {
                Source::File | Source::Override => self.refuse(&make_says, &message),
                _ => self.give_up(GapKind::BuildStopped, name, message),
            });
        }

        self.expanding.push(variable.clone());
        let outer = self.recorder.receiver.replace(name);
        let value = self.expand_variable(name, variable, used_at);
        self.recorder.receiver = outer;
        self.expanding.pop();
        value
    }

    pub(super) fn expand_variable(
        &mut self,
        name: Name,
        variable: &Variable,
        used_at: Option<Span>,
    ) -> Outcome<Traced> {
        let (mut value, mut is_started) = (Traced::default(), false);
        for part in &variable.parts {
            let text = if variable.is_recursive { self.expand_part(part)? } else { part.text.clone() };
            let text = if text.runs().is_empty() { Traced::outside("") } else { text };
            if !part.text.is_empty() && std::mem::replace(&mut is_started, true) {
                value.push_str(" ", Origin::Outside);
            }
            // What `eval` reads from a template stands in the template, as if it were written out there.
            let is_template = self.in_template && (variable.is_block || text.as_str().contains('\n'));
            value.push(&if is_template { text } else { text.through(name, used_at, part.at) });
            self.allow_value(value.len(), value.runs().len())?;
        }

        // A settings file that could not be read most likely replaces make's own choice of compiler.
        if let (Source::Default, Some(gap)) = (variable.source, &self.missing_settings) {
            value = value.assuming(Some(&Doubt::Assumed(gap.clone())));
        }
        Ok(value)
    }
}

fn joined(mut first: Traced, second: &Traced) -> Traced {
    first.push(second);
    first
}

/// The doubt about the text of a reference, which its value inherits.
fn doubt_within(text: &Traced, range: Range<usize>) -> Option<Doubt> {
    let first = text.runs().partition_point(|run| run.range().end <= range.start);
    let doubt = text.runs().get(first)?.doubt.clone();
    doubt.filter(|doubt| matches!(doubt, Doubt::Assumed(_)))
}
