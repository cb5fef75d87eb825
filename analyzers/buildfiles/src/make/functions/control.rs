//! The functions that choose, repeat, call and evaluate.

use std::cmp::Ordering;
use std::rc::Rc;

use forelink_model::{Doubt, Gap, GapKind, Name, Span};

use super::{Body, Call, keeping_doubt, named, replace};
use crate::make::Make;
use crate::make::stop::Outcome;
use crate::make::variables::{Source, Variable};
use crate::shell::{self, Place};
use crate::traced::{NOT_WORKED_OUT, Run, Traced, graver};

fn assumed(text: &Traced) -> Option<Doubt> {
    text.doubt().map(|doubt| Doubt::Assumed(doubt.gap().clone()))
}

impl Make<'_, '_> {
    /// Expands text that is reached only if `doubt` was resolved rightly.
    fn expand_assuming(&mut self, text: &Traced, doubt: Option<&Doubt>) -> Outcome<Traced> {
        if doubt.is_some() && text.as_str().trim_ascii().starts_with("$(error ") {
            return Ok(Traced::default());
        }
        let outer = self.doubt.clone();
        self.doubt = graver(outer.as_ref(), doubt);
        let value = self.expand(text);
        self.doubt = outer;
        Ok(value?.assuming(doubt))
    }

    fn with_locals<T>(
        &mut self,
        locals: impl IntoIterator<Item = Local>,
        inner: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.variables.local.len();
        let variable = |(name, text, at)| (name, Rc::new(Variable::simple(text, at, Source::Automatic)));
        self.variables.local.extend(locals.into_iter().map(variable));
        let result = inner(self);
        self.variables.local.truncate(outer);
        result
    }

    /// What `$(shell)` gives: the command's output on one line.
    pub(in crate::make) fn shell(&mut self, command: &Traced, span: Span) -> Traced {
        let (folder, environment) = (self.invocation.folder, self.invocation.environment.clone());
        let place = Place { folder, environment, span, doubt: self.doubt.clone() };
        let shell::Captured { output, status } = shell::capture(self.recorder, command, &place);
        self.note_listing(output.as_str());
        let code = Traced::computed(status.code.to_string(), span)
            .doubted(status.doubt.map(Doubt::Assumed).as_ref());
        self.variables
            .global
            .insert(".SHELLSTATUS".into(), Rc::new(Variable::simple(code, None, Source::Override)));
        let lines = output.slice_of(output.as_str().trim_end_matches('\n'));
        keeping_doubt(replace(&lines, "\n", &Traced::outside(" ")), output.doubt())
    }
}

/// A name, its value, and where that is written.
type Local = (Name, Traced, Option<Span>);

pub(super) fn shell(make: &mut Make, call: &Call) -> Outcome<Traced> {
    let command = make.expand(call.get(0))?;
    make.spend(command.len() * 64)?;
    Ok(make.shell(&command, call.span))
}

pub(super) fn choose(make: &mut Make, call: &Call) -> Outcome<Traced> {
    let condition = make.expand(&call.get(0).trim())?;
    let doubt = assumed(&condition);
    let stops = |branch| doubt.is_some() && call.text(branch).trim_ascii().starts_with("$(error ");
    let holds = stops(2) || !condition.is_empty() && !stops(1);
    let (taken, other) = if holds { (1, 2) } else { (2, 1) };

    let mut value = make.expand_assuming(call.get(taken), doubt.as_ref())?;
    if let Some(doubt) = &doubt
        && !stops(other)
    {
        value.add_passed_over(&make.sketch(call.get(other)).into_passed_over(doubt));
    }
    Ok(value)
}

/// Expands arguments until one is `decisive`, or the last is reached.
fn short_circuit(make: &mut Make, call: &Call, decisive: fn(&Traced) -> bool) -> Outcome<Traced> {
    let (mut value, mut doubt) = (Traced::default(), None);
    for argument in &call.arguments {
        value = make.expand_assuming(&argument.trim(), doubt.as_ref())?;
        if decisive(&value) {
            break;
        }
        doubt = assumed(&value);
    }
    // The other arguments are not sketched, so an assumed answer may stand for any words.
    if let Some(doubt) = doubt {
        value.push(&Traced::passed_over(NOT_WORKED_OUT, &doubt));
    }
    Ok(value)
}

pub(super) fn or(make: &mut Make, call: &Call) -> Outcome<Traced> {
    short_circuit(make, call, |value| !value.is_empty())
}

pub(super) fn and(make: &mut Make, call: &Call) -> Outcome<Traced> {
    short_circuit(make, call, Traced::is_empty)
}

pub(super) fn intcmp(make: &mut Make, call: &Call) -> Outcome<Traced> {
    let both = Traced::join([make.expand(call.get(0))?, make.expand(call.get(1))?], " ");
    let numbers: Result<Vec<i128>, _> = both.as_str().split_ascii_whitespace().map(str::parse).collect();
    let (left, order) = match numbers.as_deref() {
        Ok(&[left, right]) => (left, left.cmp(&right)),
        _ if both.unknown_gap().is_some() => (0, Ordering::Greater),
        _ => {
            let make_says = "non-numeric argument to 'intcmp' function";
            return Err(make.refuse_expanded(&both, make_says, "`intcmp` compares whole numbers"));
        }
    };

    let branch = match (order, call.arguments.len()) {
        (Ordering::Equal, 2) => return Ok(call.computed(left.to_string())),
        (Ordering::Less, _) => 2,
        (Ordering::Greater, 5) => 4,
        _ => 3,
    };
    make.expand_assuming(call.get(branch), assumed(&both).as_ref())
}

pub(super) fn foreach(make: &mut Make, call: &Call) -> Outcome<Traced> {
    let name = Name::from(make.expand(call.get(0))?.as_str().trim_ascii());
    let mut list = make.expand(call.get(1))?;
    let marks = list.take_passed_over();
    let (mut results, mut bytes, mut runs) = (Vec::new(), 0, 0);
    for word in list.split_whitespace() {
        let doubt = assumed(&word);
        let local = (name, word, call.place(1));
        let result = make.with_locals([local], |make| make.expand_assuming(call.get(2), doubt.as_ref()))?;
        make.spend_on(&result)?;
        (bytes, runs) = (bytes + result.len(), runs + result.runs().len());
        make.allow_value(bytes, runs)?;
        results.push(result);
    }

    let mut all = keeping_doubt(Traced::join(results, " "), list.doubt());
    for (words, doubt) in marks.runs().iter().filter_map(Run::passed_over) {
        let mut sketches = Vec::new();
        for word in words.split_ascii_whitespace() {
            let local = (name, Traced::outside(word), None);
            sketches.push(make.with_locals([local], |make| make.sketch(call.get(2))));
        }
        all.add_passed_over(&Traced::join(sketches, " ").into_passed_over(doubt));
    }
    Ok(all)
}

/// `$(let names,list,text)`: the last name takes the rest of the list.
pub(super) fn bind(make: &mut Make, call: &Call) -> Outcome<Traced> {
    let (names, list) = (make.expand(call.get(0))?, make.expand(call.get(1))?);
    let (mut names, mut words) =
        (names.as_str().split_ascii_whitespace().peekable(), list.split_whitespace());
    let mut locals = Vec::new();
    while let Some(name) = names.next() {
        let count = if names.peek().is_some() { 1 } else { usize::MAX };
        locals.push((name.into(), Traced::join(words.by_ref().take(count), " "), call.place(1)));
    }
    make.with_locals(locals, |make| make.expand(call.get(2)))
}

pub(super) fn call(make: &mut Make, call: &Call) -> Outcome<Traced> {
    let arguments: Vec<_> =
        call.arguments.iter().map(|argument| make.expand(argument)).collect::<Outcome<_>>()?;
    let name = Name::from(arguments.first().map_or("", |name| name.as_str().trim_ascii()));
    if let Some(function) = named(&name) {
        let arguments = arguments.into_iter().skip(1).take(function.most);
        let escape = |argument| match function.body {
            Body::Lazy(_) if matches!(function.name, "shell" | "eval" | "info" | "warning" | "call") => {
                replace(&argument, "$", &Traced::outside("$$"))
            }
            _ => argument,
        };
        let places = call.places.iter().copied().skip(1).collect();
        return make.run_function(
            function,
            &Call { arguments: arguments.map(escape).collect(), places, span: call.span },
        );
    }

    make.remembered.note_read(name);
    let Some(variable) = make.variables.get(name).cloned() else {
        return make.value_of(name, Some(call.span));
    };

    // The arguments of a call further out must not show through.
    let outer_count = make.call_arguments;
    make.call_arguments = outer_count.max(arguments.len());
    let values = arguments.into_iter().skip(1).chain(std::iter::repeat_with(Traced::default));
    let numbered =
        std::iter::once(call.computed(name.as_str())).chain(values).take(make.call_arguments).enumerate();

    let locals = numbered.map(|(number, value)| (Name::from(&number.to_string()), value, call.place(number)));
    let result = make.with_locals(locals, |make| make.expand_variable(name, &variable, Some(call.span)));
    make.call_arguments = outer_count;
    Ok(make.with_passed_over(name, result?))
}

pub(super) fn eval(make: &mut Make, call: &Call) -> Outcome<Traced> {
    let outer = std::mem::replace(&mut make.in_template, true);
    let text = make.expand(call.get(0));
    make.in_template = false;

    if let Some(gap) = text.as_ref().ok().and_then(Traced::leading_gap) {
        make.expect_unread_text(Doubt::Assumed(gap.clone()));
    }

    make.nesting += 1;
    let result = text.and_then(|text| make.read_text(&text));
    make.nesting -= 1;
    make.in_template = outer;
    result.map(|()| Traced::default())
}

pub(super) fn print(make: &mut Make, call: &Call) -> Outcome<Traced> {
    make.expand(call.get(0)).map(|_| Traced::default())
}

pub(super) fn error(make: &mut Make, call: &Call) -> Outcome<Traced> {
    let text = call.text(0).split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    let gap =
        Gap::new(GapKind::BuildStopped, "$(error)", call.span, format!("make stops with $(error {text})"));
    Err(make.stop_with(gap.settled_by("choose a configuration with -D NAME=VALUE")))
}

pub(super) fn value(make: &mut Make, call: &Call) -> Outcome<Traced> {
    let name = Name::from(call.text(0));
    let automatic = || make.automatic.as_ref()?.get(name, Some(call.span));
    Ok(make.variables.get(name).map(|variable| variable.unexpanded()).or_else(automatic).unwrap_or_default())
}

/// Says something about a variable, or `undefined`.
fn describe(make: &Make, call: &Call, automatic: &str, tell: fn(&Variable) -> &'static str) -> Traced {
    let name = Name::from(call.text(0));
    let is_automatic = make.automatic.as_ref().is_some_and(|automatic| automatic.get(name, None).is_some());
    let fallback = if is_automatic { automatic } else { "undefined" };
    let answer = make.variables.get(name).map_or(fallback, |variable| tell(variable));
    call.computed(answer).doubted(make.variables.doubt_about(name).as_ref())
}

pub(super) fn origin(make: &mut Make, call: &Call) -> Outcome<Traced> {
    Ok(describe(make, call, "automatic", |variable| variable.source.name()))
}

pub(super) fn flavor(make: &mut Make, call: &Call) -> Outcome<Traced> {
    Ok(describe(make, call, "simple", |variable| if variable.is_recursive { "recursive" } else { "simple" }))
}
