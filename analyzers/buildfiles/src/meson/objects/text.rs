//! The methods of strings, numbers and truths.

use crate::is_name_character;
use crate::meson::functions::{Arguments, version_fits};
use crate::meson::language::Interpreter;
use crate::meson::language::value::{Data, Value};
use crate::traced::Traced;

/// A text that is put together stops growing here, which is past the limit on values.
const MAX_TEXT_BYTES: usize = 32 << 20;

/// A part that starts at the root replaces those before it.
pub fn join_paths(parts: impl IntoIterator<Item = Traced>) -> Traced {
    let mut path = Traced::default();
    for part in parts {
        if part.as_str().starts_with('/') || path.is_empty() {
            path = part;
        } else {
            path = Traced::join([&path, &part], if path.as_str().ends_with('/') { "" } else { "/" });
        }
    }
    path
}

/// Replaces each `@name@` that has a value.
pub fn substitute(text: &Traced, value_of: impl Fn(&str) -> Option<Value>) -> Value {
    let (mut filled, mut doubt, mut done, mut from) = (Traced::default(), None, 0, 0);
    while let Some(at) =
        text.as_str()[from..].find('@').map(|at| from + at).filter(|_| filled.len() < MAX_TEXT_BYTES)
    {
        from = at + 1;
        let name = text.as_str()[from..].split(|it| !is_name_character(it)).next().unwrap_or_default();
        let is_closed = !name.is_empty() && text.as_str()[from + name.len()..].starts_with('@');
        let Some(value) = is_closed.then(|| value_of(name)).flatten() else { continue };

        filled.push_slice(text, done..at);
        let shown = value.shown();
        filled.push(&shown);
        doubt = doubt.or(value.doubt.filter(|gap| shown.unknown_gap() != Some(gap)));
        done = from + name.len() + 1;
        from = done;
    }
    filled.push_slice(text, done..text.len());
    Value::from(filled).assuming(doubt)
}

pub fn method(meson: &mut Interpreter, own: &Traced, call: &Arguments) -> Option<Value> {
    let (text, first) = (own.as_str(), call.text(0));
    let changed = |text: String| Value::from(own.derive(text, call.span));
    let parts =
        |parts: &mut dyn Iterator<Item = &str>| parts.map(|part| Value::from(own.slice_of(part))).collect();

    let result = match call.name() {
        "format" => {
            return Some(substitute(own, |name| call.positional.get(name.parse::<usize>().ok()?).cloned()));
        }
        "join" => {
            let items = call.rest(0).texts();
            if !meson.allows(items.len().saturating_mul(text.len()) / 16, 0, call.span) {
                return None;
            }
            Traced::join(items, text).into()
        }
        "replace" => own.replaced(first, &call.get(1).shown(), MAX_TEXT_BYTES).into(),
        "strip" if call.positional.is_empty() => own.trim().into(),
        "strip" => own.slice_of(text.trim_matches(|it| first.contains(it))).into(),
        "split" if first.is_empty() => parts(&mut text.split_whitespace()),
        "split" => parts(&mut text.split(first)),
        "splitlines" => parts(&mut text.lines()),
        "substring" => {
            let count = text.chars().count() as i64;
            let offset = |index, usual| {
                let position = call.get(index).as_integer().unwrap_or(usual);
                let position = if position < 0 { count.saturating_add(position).max(0) } else { position };
                text.char_indices().nth(position as usize).map_or(text.len(), |(at, _)| at)
            };
            own.slice(offset(0, 0)..offset(1, count)).into()
        }
        "to_upper" => changed(text.to_uppercase()),
        "to_lower" => changed(text.to_lowercase()),
        "underscorify" => changed(text.replace(|it: char| !it.is_ascii_alphanumeric(), "_")),
        "to_int" => Data::Integer(text.trim().parse().ok()?).into(),
        "contains" => text.contains(first).into(),
        "startswith" => text.starts_with(first).into(),
        "endswith" => text.ends_with(first).into(),
        // What is not known is taken to be recent.
        "version_compare" => {
            let version = if own.unknown_gap().is_some() { "999" } else { text };
            call.rest(0).texts().iter().all(|limit| version_fits(version, limit.as_str())).into()
        }
        _ => return None,
    };
    Some(result.assuming(call.uncertainty()))
}

pub fn of_scalar(own: &Value, call: &Arguments) -> Option<Value> {
    Some(match (&own.data, call.name()) {
        (&Data::Bool(truth), "to_int") => Value::integer(usize::from(truth)),
        (&Data::Bool(truth), "to_string") if call.positional.len() == 2 => call.get(usize::from(!truth)),
        (_, "to_string") => own.shown().into(),
        (Data::Integer(number), "is_even") => (number % 2 == 0).into(),
        (Data::Integer(number), "is_odd") => (number % 2 != 0).into(),
        _ => return None,
    })
}
