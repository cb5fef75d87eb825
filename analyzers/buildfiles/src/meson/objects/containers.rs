//! The methods of arrays, dictionaries and configuration data.

use std::cell::RefCell;

use crate::meson::functions::{Arguments, each_item};
use crate::meson::language::Interpreter;
use crate::meson::language::value::{Data, Dictionary, Value};

/// `item in container`.
pub fn contains(container: &Value, item: &Value) -> bool {
    match &container.data {
        Data::List(items) => items.iter().any(|own| own.equals(item)),
        Data::Dictionary(entries) => entries.contains_key(item.as_str()),
        Data::Text(text) => text.as_str().contains(item.as_str()),
        _ => false,
    }
}

/// `container[key]`. `None` where it has no such item.
pub fn index(container: &Value, key: &Value) -> Option<Value> {
    let position = |length: usize| {
        let position = key.as_integer()?;
        usize::try_from(if position < 0 { position.checked_add(length as i64)? } else { position }).ok()
    };

    let item = match &container.data {
        Data::Disabler => container.clone(),
        Data::List(items) => items.get(position(items.len())?)?.clone(),
        Data::Dictionary(entries) => entries.get(key.as_str())?.clone(),
        Data::Outputs(files) => Data::Outputs([files.get(position(files.len())?)?.clone()].into()).into(),
        Data::Text(text) => {
            Value::plain(text.as_str().chars().nth(position(text.as_str().chars().count())?)?)
        }
        _ => return None,
    };
    Some(container.part(&item).assuming(container.uncertainty().or(key.uncertainty())))
}

pub fn method(own: &Value, call: &Arguments) -> Option<Value> {
    let first = call.get(0);
    let answer = match (&own.data, call.name()) {
        (_, "get") => {
            return index(own, &first)
                .or_else(|| Some(call.positional.get(1)?.clone().assuming(first.uncertainty())));
        }
        (Data::List(_), "flatten") => return Some(each_item(own, &|text| text.clone().into())),
        (Data::List(items), "length") => Value::integer(items.len()),
        (Data::List(_), "contains") => {
            own.flatten().into_iter().any(|it| !it.is_passed_over && first.equals(&it.data.into())).into()
        }
        (Data::Dictionary(_), "has_key") => contains(own, &first).into(),
        (Data::Dictionary(entries), "keys" | "values") => {
            let mut entries = Dictionary::clone(entries);
            entries.sort_keys();
            let keys = entries.keys().map(Value::plain);
            return Some(if call.name() == "keys" {
                keys.collect()
            } else {
                entries.values().cloned().collect()
            });
        }
        _ => return None,
    };
    Some(answer.assuming(own.deep_uncertainty().or(call.uncertainty())))
}

/// An entry that only a branch which was passed over sets is void, and has that doubt.
pub fn of_configuration(
    meson: &mut Interpreter,
    entries: &RefCell<Dictionary>,
    call: &Arguments,
) -> Option<Value> {
    let (name, given) = (call.text(0), call.get(1));
    let own = entries.borrow().get(name).cloned().unwrap_or_default();
    let value = match (call.name(), &given.data) {
        ("has", _) => return Some(Value::from(!own.is_void()).assuming(own.doubt)),
        ("get" | "get_unquoted", _) if own.is_void() => {
            return Some(call.positional.get(1)?.clone().assuming(own.doubt));
        }
        ("get_unquoted", _) if own.as_str().starts_with('"') => {
            let text = own.shown();
            return Some(Value::from(text.slice_of(text.as_str().trim_matches('"'))).assuming(own.doubt));
        }
        ("get" | "get_unquoted", _) => return Some(own),
        ("keys", _) => {
            return Some(
                entries
                    .borrow()
                    .iter()
                    .filter(|(_, it)| !it.is_void())
                    .map(|(key, _)| Value::plain(key))
                    .collect(),
            );
        }
        ("merge_from", _) => {
            let Data::Configuration(other) = call.get(0).data else { return None };
            let more = other.borrow().clone();
            meson.spend(more.len(), call.span);
            more.into_iter().for_each(|(name, value)| set(meson, entries, name, value));
            return Some(Value::default());
        }
        ("set_quoted", _) => Value::from(given.shown().affixed("\"", "\"")).assuming(given.doubt.clone()),
        ("set10", _) => {
            let is_on = given.is_true() || given.as_integer().is_some_and(|number| number > 0);
            Value::integer(usize::from(is_on)).assuming(given.uncertainty())
        }
        ("set", Data::Bool(_) | Data::Integer(_) | Data::Text(_) | Data::Unknown(_)) => given,
        _ => return None,
    };
    set(meson, entries, name.to_owned(), value);
    Some(Value::default())
}

fn set(meson: &Interpreter, entries: &RefCell<Dictionary>, name: String, value: Value) {
    let mut entries = entries.borrow_mut();
    let entry = entries.entry(name).or_default();
    *entry = match &meson.sketch {
        Some(gap) => std::mem::take(entry).assuming(Some(gap.clone())),
        None => value.assuming(meson.doubt()),
    };
}
