//! Make's functions.

mod control;
mod files;
mod text;

use forelink_model::{Doubt, Span};

pub(super) use self::text::{replace, substitute};
use super::Make;
use super::stop::Outcome;
use super::syntax::{range_of, span_of};
use crate::traced::{NOT_WORKED_OUT, Run, Traced, graver};

/// One use of a function.
#[derive(Clone)]
pub(super) struct Call {
    arguments: Vec<Traced>,
    /// Where each argument is written.
    places: Vec<Option<Span>>,
    span: Span,
}

impl Call {
    fn get(&self, index: usize) -> &Traced {
        static NOTHING: std::sync::LazyLock<Traced> = std::sync::LazyLock::new(Traced::default);
        self.arguments.get(index).unwrap_or(&NOTHING)
    }

    fn text(&self, index: usize) -> &str {
        self.get(index).as_str()
    }

    fn place(&self, index: usize) -> Option<Span> {
        self.places.get(index).copied().flatten()
    }

    fn computed(&self, text: impl Into<String>) -> Traced {
        Traced::computed(text, self.span)
    }

    fn doubt(&self) -> Option<Doubt> {
        self.arguments.iter().fold(None, |doubt, argument| graver(doubt.as_ref(), argument.doubt().as_ref()))
    }
}

#[derive(Clone, Copy)]
enum Body {
    /// Computes its result from its expanded arguments alone.
    Pure(fn(&Call) -> Traced),
    /// Takes expanded arguments, and may look further or stop make.
    Eager(fn(&mut Make, &Call) -> Outcome<Traced>),
    /// Expands its arguments itself.
    Lazy(fn(&mut Make, &Call) -> Outcome<Traced>),
}

#[derive(Clone, Copy)]
pub(super) struct Function {
    name: &'static str,
    least: usize,
    /// The last argument takes any further commas.
    most: usize,
    body: Body,
}

const ANY: usize = usize::MAX;

const fn function(name: &'static str, least: usize, most: usize, body: Body) -> Function {
    Function { name, least, most, body }
}

static FUNCTIONS: [Function; 38] = [
    function("abspath", 0, 1, Body::Eager(files::abspath)),
    function("addprefix", 2, 2, Body::Pure(text::addprefix)),
    function("addsuffix", 2, 2, Body::Pure(text::addsuffix)),
    function("and", 1, ANY, Body::Lazy(control::and)),
    function("basename", 0, 1, Body::Pure(files::basename)),
    function("call", 1, ANY, Body::Lazy(control::call)),
    function("dir", 0, 1, Body::Pure(files::dir)),
    function("error", 0, 1, Body::Eager(control::error)),
    function("eval", 0, 1, Body::Lazy(control::eval)),
    function("file", 1, 2, Body::Eager(files::file)),
    function("filter", 2, 2, Body::Pure(text::filter)),
    function("filter-out", 2, 2, Body::Pure(text::filter_out)),
    function("findstring", 2, 2, Body::Pure(text::findstring)),
    function("firstword", 0, 1, Body::Pure(text::firstword)),
    function("flavor", 0, 1, Body::Eager(control::flavor)),
    function("foreach", 3, 3, Body::Lazy(control::foreach)),
    function("if", 2, 3, Body::Lazy(control::choose)),
    function("info", 0, 1, Body::Lazy(control::print)),
    function("intcmp", 2, 5, Body::Lazy(control::intcmp)),
    function("join", 2, 2, Body::Pure(text::join)),
    function("lastword", 0, 1, Body::Pure(text::lastword)),
    function("let", 3, 3, Body::Lazy(control::bind)),
    function("notdir", 0, 1, Body::Pure(files::notdir)),
    function("or", 1, ANY, Body::Lazy(control::or)),
    function("origin", 0, 1, Body::Eager(control::origin)),
    function("patsubst", 3, 3, Body::Pure(text::patsubst)),
    function("realpath", 0, 1, Body::Eager(files::realpath)),
    function("shell", 0, 1, Body::Lazy(control::shell)),
    function("sort", 0, 1, Body::Pure(text::sort)),
    function("strip", 0, 1, Body::Pure(text::strip)),
    function("subst", 3, 3, Body::Pure(text::subst)),
    function("suffix", 0, 1, Body::Pure(files::suffix)),
    function("value", 0, 1, Body::Eager(control::value)),
    function("warning", 0, 1, Body::Lazy(control::print)),
    function("wildcard", 0, 1, Body::Eager(files::wildcard)),
    function("word", 2, 2, Body::Eager(text::word)),
    function("wordlist", 3, 3, Body::Eager(text::wordlist)),
    function("words", 0, 1, Body::Pure(text::words)),
];

/// Those that treat each word of their last argument by itself.
const LIST_FUNCTIONS: &[&str] = &[
    "abspath",
    "addprefix",
    "addsuffix",
    "basename",
    "dir",
    "filter",
    "filter-out",
    "notdir",
    "patsubst",
    "sort",
    "strip",
    "subst",
    "wildcard",
];

fn named(name: &str) -> Option<Function> {
    FUNCTIONS.get(FUNCTIONS.binary_search_by_key(&name, |function| function.name).ok()?).copied()
}

/// The function that a reference calls, and its arguments.
pub(super) fn named_in(body: &str) -> Option<(Function, &str)> {
    let (name, rest) =
        body.split_at(body.find(|letter: char| !letter.is_ascii_lowercase() && letter != '-')?);
    let function = named(name).filter(|_| rest.starts_with([' ', '\t', '\n']))?;
    Some((function, rest.trim_ascii_start()))
}

/// A result that was computed from something doubtful says so, even where no doubtful word is left in it.
pub(super) fn keeping_doubt(mut result: Traced, doubt: Option<Doubt>) -> Traced {
    if let Some(doubt) = doubt.filter(|_| result.doubt().is_none()) {
        result.push(&Traced::default().doubted(Some(&Doubt::Assumed(doubt.gap().clone()))));
    }
    result
}

/// Commas within brackets of the call's own kind do not split.
fn split_arguments(text: &str, opener: u8, most: usize) -> impl Iterator<Item = &str> {
    let (opener, closer) = if opener == b'{' { ('{', '}') } else { ('(', ')') };
    let mut depth = 0_usize;
    text.splitn(most, move |character| {
        depth = (depth + usize::from(character == opener)).saturating_sub(usize::from(character == closer));
        character == ',' && depth == 0
    })
}

impl Make<'_, '_> {
    /// Calls a function on `arguments`, which were cut from `text`.
    pub(super) fn apply(
        &mut self,
        function: Function,
        text: &Traced,
        arguments: &str,
        opener: u8,
        span: Option<Span>,
    ) -> Outcome<Traced> {
        let mut call = Call { arguments: Vec::new(), places: Vec::new(), span: span.unwrap_or(self.at) };
        self.spend(arguments.len())?;
        for argument in split_arguments(arguments, opener, function.most) {
            call.places.push(span_of(text, argument));
            call.arguments.push(match function.body {
                Body::Lazy(_) => text.slice_of(argument),
                _ => self.expand_range(text, range_of(text, argument))?,
            });
        }
        self.run_function(function, &call)
    }

    fn run_function(&mut self, function: Function, call: &Call) -> Outcome<Traced> {
        let (name, count) = (function.name, call.arguments.len());
        if count < function.least {
            let make_says = format!("insufficient number of arguments ({count}) to function '{name}'");
            return Err(self.refuse(&make_says, &format!("`{name}` takes {} arguments", function.least)));
        }
        if self.is_sketching {
            match name {
                "shell" | "file" => return Ok(Traced::outside(NOT_WORKED_OUT)),
                "eval" | "error" => return Ok(Traced::default()),
                _ => {}
            }
        }
        match name {
            "eval" => self.remembered.forget(),
            "file" | "realpath" | "value" | "origin" | "flavor" => self.remembered.unrepeatable += 1,
            _ => {}
        }
        if LIST_FUNCTIONS.contains(&name) && call.arguments.last().is_some_and(Traced::has_passed_over) {
            return self.run_on_passed_over(function, call);
        }

        let result = match function.body {
            Body::Lazy(body) => return body(self, call),
            Body::Eager(body) => body(self, call)?,
            Body::Pure(body) => {
                let (bytes, runs) = text::growth(name, call);
                self.allow_value(bytes, runs)?;
                body(call)
            }
        };
        Ok(keeping_doubt(result, call.doubt()))
    }

    /// Runs a function on its list, and apart from that on the words that the list may also hold.
    fn run_on_passed_over(&mut self, function: Function, call: &Call) -> Outcome<Traced> {
        let mut call = call.clone();
        let last = call.arguments.len() - 1;
        let marks = call.arguments[last].take_passed_over();
        let mut result = self.run_function(function, &call)?;

        for (words, doubt) in marks.runs().iter().filter_map(Run::passed_over) {
            self.spend(words.len() + super::stop::STEP_COST)?;
            call.arguments[last] = Traced::outside(words.as_str());
            let changed = self.run_function(function, &call)?;
            let changed = if words.contains(NOT_WORKED_OUT) { NOT_WORKED_OUT } else { changed.as_str() };
            result.add_passed_over(&Traced::passed_over(changed, doubt));
        }
        Ok(result)
    }
}
