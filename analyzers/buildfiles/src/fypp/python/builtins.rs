//! Python's functions and methods, and fypp's own.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::rc::Rc;

use super::{Given, Interpreter, MAX_ITEMS, Value, allow_text, formatting, operators};
use crate::fypp::Outcome;

pub const FUNCTIONS: &str = "defined getvar setvar delvar globalvar len str repr int float bool abs list tuple dict set range \
    zip enumerate reversed sorted min max sum any all map filter isinstance";

fn tuple(items: Vec<Value>) -> Value {
    Value::Tuple(items.into())
}

impl Interpreter<'_> {
    pub(super) fn builtin(&mut self, name: &str, given: &Given) -> Outcome<Value> {
        Ok(match (name, given.values.as_slice()) {
            ("defined", [name]) => Value::Truth(self.find(name.as_str()?)?.is_some()),
            ("getvar", [name, rest @ ..]) => {
                self.find(name.as_str()?)?.or(rest.first().cloned()).unwrap_or(Value::None)
            }
            ("setvar", pairs) => {
                for pair in pairs.chunks_exact(2) {
                    let names: Vec<_> = pair[0].as_str()?.split(',').map(|it| it.trim().to_owned()).collect();
                    self.assign_all(&names, pair[1].clone())?;
                }
                Value::None
            }
            ("delvar" | "globalvar", names) => {
                for variable in names {
                    if name == "delvar" {
                        self.delete(variable.as_str()?)
                    } else {
                        self.make_global(variable.as_str()?)
                    }
                }
                Value::None
            }
            ("map", [function, lists @ ..]) => {
                let rows = zipped(lists)?.into_iter();
                Value::list(
                    rows.map(|values| self.call(function, Given::of(values))).collect::<Outcome<_>>()?,
                )
            }
            ("filter", [test, list]) => {
                let mut kept = Vec::new();
                for item in self.items(list)? {
                    if self.key_of(Some(test), &item)?.is_true() {
                        kept.push(item);
                    }
                }
                Value::list(kept)
            }
            ("sorted", [list]) => Value::list(self.sorted(list, given)?),
            // A set has no order that a template could rely on.
            ("set", [list]) => {
                let mut items = self.sorted(list, given)?;
                items.dedup_by(|first, second| first.equals(second));
                Value::list(items)
            }
            ("min" | "max", values) => {
                let list = if let [list] = values { list.clone() } else { tuple(values.to_vec()) };
                let sorted = self.sorted(&list, given)?;
                if name == "min" { sorted.first() } else { sorted.last() }
                    .cloned()
                    .ok_or("a list is empty")?
            }
            _ => plain_function(name, given)?,
        })
    }

    fn key_of(&mut self, function: Option<&Value>, item: &Value) -> Outcome<Value> {
        match function {
            None | Some(Value::None) => Ok(item.clone()),
            Some(function) => self.call(function, Given::of(vec![item.clone()])),
        }
    }

    fn sorted(&mut self, list: &Value, given: &Given) -> Outcome<Vec<Value>> {
        let is_reversed = given.get("reverse").is_some_and(Value::is_true);
        let wanted = if is_reversed { Ordering::Less } else { Ordering::Greater };

        // The library's sort may panic on values that have no order.
        let mut sorted: Vec<(Value, Value)> = Vec::new();
        for item in self.items(list)? {
            let key = self.key_of(given.get("key"), &item)?;
            self.spend(sorted.len() / 64)?;
            let place = sorted.partition_point(|(other, _)| other.compare(&key) != Some(wanted));
            sorted.insert(place, (key, item));
        }
        Ok(sorted.into_iter().map(|(_, item)| item).collect())
    }
}

fn plain_function(name: &str, given: &Given) -> Outcome<Value> {
    let integers = |numbers: Vec<i64>| Value::list(numbers.into_iter().map(Value::Integer).collect());
    Ok(match (name, given.values.as_slice()) {
        ("len", [value]) => Value::Integer(value.length().ok_or("this value has no length")? as i64),
        ("str", [value]) => Value::text(&value.shown()?),
        ("repr", [value]) => Value::text(&value.written()?),
        ("int", [Value::Text(text)]) => {
            Value::Integer(text.trim().parse().map_err(|_| "a text is no number")?)
        }
        ("int", [Value::Real(number)]) => Value::Integer(*number as i64),
        ("int", [value]) => Value::Integer(value.integer()?),
        ("float", [value]) => Value::Real(value.shown()?.trim().parse().map_err(|_| "a text is no number")?),
        ("bool", [value]) => Value::Truth(value.is_true()),
        ("abs", [value]) => Value::Integer(value.integer()?.saturating_abs()),
        ("list", []) => Value::list(Vec::new()),
        ("list", [value]) => Value::list(value.items()?),
        ("tuple", [value]) => tuple(value.items()?),
        ("dict", [] | [Value::List(_) | Value::Tuple(_)]) => {
            let entry = |pair: &Value| {
                Ok((operators::index(pair, &Value::Integer(0))?, operators::index(pair, &Value::Integer(1))?))
            };
            let pairs = given.values.first().map_or(Ok(Vec::new()), Value::items)?;
            let mut entries = pairs.iter().map(entry).collect::<Outcome<Vec<_>>>()?;
            entries.extend(given.named.iter().map(|(name, value)| (Value::text(name), value.clone())));
            Value::Dictionary(Rc::new(RefCell::new(entries)))
        }
        ("range", [end]) => integers(operators::range(0, end.integer()?, 1)?),
        ("range", [start, end, step @ ..]) => integers(operators::range(
            start.integer()?,
            end.integer()?,
            step.first().map_or(Ok(1), Value::integer)?,
        )?),
        ("zip", lists) => Value::list(zipped(lists)?.into_iter().map(tuple).collect()),
        ("enumerate", [list, start @ ..]) => {
            let start = start.first().or(given.get("start")).map_or(Ok(0), Value::integer)?;
            let numbered = (start..=i64::MAX).zip(list.items()?);
            Value::list(numbered.map(|(number, item)| tuple(vec![Value::Integer(number), item])).collect())
        }
        ("reversed", [list]) => Value::list(list.items()?.into_iter().rev().collect()),
        ("sum", [list, start @ ..]) => {
            let add = |sum: Value, item: &Value| {
                let sum = operators::binary("+", &sum, item)?;
                if sum.length() > Some(MAX_ITEMS) { Err("a list is too long".to_owned()) } else { Ok(sum) }
            };
            list.items()?.iter().try_fold(start.first().cloned().unwrap_or(Value::Integer(0)), add)?
        }
        ("any", [list]) => Value::Truth(list.items()?.iter().any(Value::is_true)),
        ("all", [list]) => Value::Truth(list.items()?.iter().all(Value::is_true)),
        ("isinstance", [value, Value::Builtin(kind)]) => Value::Truth(matches!(
            (value, &**kind),
            (Value::Text(_), "str")
                | (Value::Integer(_) | Value::Truth(_), "int")
                | (Value::Truth(_), "bool")
                | (Value::Real(_), "float")
                | (Value::List(_), "list")
                | (Value::Tuple(_), "tuple")
                | (Value::Dictionary(_), "dict")
        )),
        _ => return Err(format!("`{name}` is not evaluated with these arguments")),
    })
}

fn zipped(lists: &[Value]) -> Outcome<Vec<Vec<Value>>> {
    let lists = lists.iter().map(Value::items).collect::<Outcome<Vec<_>>>()?;
    let length = lists.iter().map(Vec::len).min().unwrap_or(0);
    Ok((0..length).map(|index| lists.iter().map(|list| list[index].clone()).collect()).collect())
}

pub fn method(own: &Value, name: &str, given: &Given) -> Outcome<Value> {
    Ok(match (own, name, given.values.as_slice()) {
        (Value::Text(text), ..) => text_method(text, name, given)?,
        (Value::List(items), "append", [item]) => {
            items.borrow_mut().push(item.clone());
            Value::None
        }
        (Value::List(items), "extend", [more]) => {
            let more = more.items()?;
            items.borrow_mut().extend(more);
            Value::None
        }
        (Value::List(items), "pop", []) => items.borrow_mut().pop().ok_or("a list is empty")?,
        (Value::List(_), "copy", []) => Value::list(own.items()?),
        (_, "index", [item]) => Value::Integer(
            own.items()?.iter().position(|it| it.equals(item)).ok_or("`index` finds nothing")? as i64,
        ),
        (_, "count", [item]) => {
            Value::Integer(own.items()?.iter().filter(|it| it.equals(item)).count() as i64)
        }
        (Value::Dictionary(_), "keys", []) => Value::list(own.items()?),
        (Value::Dictionary(entries), "values", []) => {
            Value::list(entries.borrow().iter().map(|(_, it)| it.clone()).collect())
        }
        (Value::Dictionary(entries), "items", []) => Value::list(
            entries.borrow().iter().map(|(key, value)| tuple(vec![key.clone(), value.clone()])).collect(),
        ),
        (Value::Dictionary(_), "get", [key, default @ ..]) => {
            operators::index(own, key).ok().or(default.first().cloned()).unwrap_or(Value::None)
        }
        _ => return Err(format!("the method `{name}` is not evaluated")),
    })
}

fn text_method(text: &str, name: &str, given: &Given) -> Outcome<Value> {
    let texts = |parts: Vec<&str>| Value::list(parts.into_iter().map(Value::text).collect());
    let stripped = given.values.first().and_then(|it| it.as_str().ok());
    let is_stripped =
        |character: char| stripped.map_or(character.is_whitespace(), |set| set.contains(character));

    Ok(match (name, given.values.as_slice()) {
        ("format", _) => Value::text(&formatting::format(text, given)?),
        ("join", [list]) => {
            let items = list.items()?;
            let parts = items.iter().map(Value::as_str).collect::<Outcome<Vec<_>>>()?;
            allow_text(parts.iter().map(|part| part.len() + text.len()).sum())?;
            Value::text(&parts.join(text))
        }
        ("replace", [Value::Text(from), Value::Text(to)]) => {
            allow_text(text.matches(&**from).count().saturating_mul(to.len()))?;
            Value::text(&text.replace(&**from, to))
        }
        ("upper", []) => Value::text(&text.to_uppercase()),
        ("lower", []) => Value::text(&text.to_lowercase()),
        ("capitalize", []) => {
            let (first, rest) = text.split_at(text.ceil_char_boundary(1));
            Value::text(&(first.to_uppercase() + &rest.to_lowercase()))
        }
        ("strip", _) => Value::text(text.trim_matches(is_stripped)),
        ("lstrip", _) => Value::text(text.trim_start_matches(is_stripped)),
        ("rstrip", _) => Value::text(text.trim_end_matches(is_stripped)),
        ("split", []) => texts(text.split_whitespace().collect()),
        ("split", [Value::Text(separator)]) => texts(text.split(&**separator).collect()),
        ("splitlines", []) => texts(text.lines().collect()),
        ("startswith", [Value::Text(start)]) => Value::Truth(text.starts_with(&**start)),
        ("endswith", [Value::Text(end)]) => Value::Truth(text.ends_with(&**end)),
        ("count", [Value::Text(part)]) => Value::Integer(text.matches(&**part).count() as i64),
        ("find", [Value::Text(part)]) => {
            Value::Integer(text.find(&**part).map_or(-1, |at| text[..at].chars().count() as i64))
        }
        ("isdigit", []) => Value::Truth(!text.is_empty() && text.chars().all(|it| it.is_ascii_digit())),
        _ => return Err(format!("the method `{name}` is not evaluated")),
    })
}
