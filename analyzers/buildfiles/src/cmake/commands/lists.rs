//! `list`.

use forelink_model::{Doubt, Name};
use rustc_hash::FxHashSet;

use super::{Call, Done, strings};
use crate::cmake::language::{Interpreter, values};
use crate::traced::Traced;

pub fn list(cmake: &mut Interpreter, call: &Call) -> Done {
    let name = call.needed(1)?;
    if call.text(0) == "APPEND" {
        let more = call.list(call.from(2)).doubted(cmake.assumed.as_ref());
        if !more.runs().is_empty() {
            let opaque = cmake.variables.get(name).is_none().then(|| cmake.value_or_empty(name));
            let span = cmake.span();
            let binding = cmake.variables.own(Name::from(name));
            binding.assigned_at.get_or_insert(span);
            opaque.iter().chain([&more]).for_each(|part| values::append(&mut binding.value, part));
        }
        return Some(());
    }

    let list = cmake.value_or_empty(name);
    let items: Vec<Traced> = values::items(&list).collect();
    cmake.spend(items.len() / 4);
    if matches!(call.text(0), "LENGTH" | "GET" | "JOIN" | "SUBLIST" | "FIND") {
        let answer =
            read(call, &list, &items).or_else(|| Some(Traced::unknown(name, list.doubt()?.gap().clone())))?;
        cmake.set(call.last()?, answer);
        return Some(());
    }

    let output = call.after("OUTPUT_VARIABLE").map_or(name, Traced::as_str);
    let mut changed = call.list(change(cmake, call, items)?);
    if let ("REMOVE_ITEM" | "FILTER", Some(gap)) =
        (call.text(0), call.from(2).iter().find_map(Traced::unknown_gap))
    {
        changed = changed.assuming(Some(&Doubt::Assumed(gap.clone())));
    }
    let changed = if changed.is_empty() { changed.doubted(list.doubt().as_ref()) } else { changed };
    if !changed.runs().is_empty() || cmake.variables.get(name).is_some() {
        cmake.set(output, changed);
    }
    Some(())
}

/// A negative index counts from the end.
fn index(text: &str, length: usize) -> Option<usize> {
    let index: isize = text.trim().parse().ok()?;
    if index < 0 { length.checked_add_signed(index) } else { Some(index as usize) }
}

fn read(call: &Call, list: &Traced, items: &[Traced]) -> Option<Traced> {
    let operands = call.from(2).split_last()?.1;
    let computed = |text: String| call.derive(text).doubted(list.doubt().as_ref());
    Some(match call.text(0) {
        "LENGTH" => computed(items.len().to_string()),
        "FIND" => {
            let found = items.iter().position(|item| item.as_str() == call.text(2));
            computed(found.map_or("-1".into(), |at| at.to_string()))
        }
        "JOIN"
            if call.text(2).len().saturating_mul(items.len()) > crate::cmake::language::MAX_VALUE_BYTES =>
        {
            return None;
        }
        "JOIN" => Traced::join(items, call.text(2)),
        "GET" if items.is_empty() => computed("NOTFOUND".into()),
        "GET" => {
            let chosen = operands.iter().map(|operand| items.get(index(operand.as_str(), items.len())?));
            values::list(chosen.collect::<Option<Vec<_>>>()?)
        }
        _ => {
            let count = call.text(3).parse().unwrap_or(usize::MAX);
            values::list(items.iter().skip(call.text(2).parse().ok()?).take(count))
        }
    })
}

fn change(cmake: &mut Interpreter, call: &Call, mut items: Vec<Traced>) -> Option<Vec<Traced>> {
    let given = call.from(2);
    match call.text(0) {
        "PREPEND" => drop(items.splice(..0, given.iter().cloned())),
        "INSERT" => {
            let at = index(call.text(2), items.len()).filter(|&at| at <= items.len())?;
            items.splice(at..at, call.from(3).iter().cloned());
        }
        "REMOVE_ITEM" => {
            let unwanted: FxHashSet<&str> = given.iter().flat_map(|it| values::texts(it.as_str())).collect();
            items.retain(|item| !unwanted.contains(item.as_str()));
        }
        "REMOVE_AT" => {
            let unwanted: FxHashSet<_> =
                given.iter().map(|at| index(at.as_str(), items.len())).collect::<Option<_>>()?;
            items = items
                .into_iter()
                .enumerate()
                .filter(|(at, _)| !unwanted.contains(at))
                .map(|it| it.1)
                .collect();
        }
        "REMOVE_DUPLICATES" => {
            let mut seen = FxHashSet::default();
            items.retain(|item| seen.insert(item.as_str().to_owned()));
        }
        "POP_BACK" | "POP_FRONT" => {
            for nth in 0..given.len().max(1) {
                let popped = if call.text(0) == "POP_BACK" {
                    items.pop()
                } else {
                    items.drain(..items.len().min(1)).next()
                };
                if let Some(variable) = given.get(nth) {
                    cmake
                        .variables
                        .bind(Name::from(variable.as_str()), popped.map(|item| cmake.binding(item)));
                }
            }
        }
        "REVERSE" => items.reverse(),
        "SORT" => {
            let folds = call.has("INSENSITIVE");
            items.sort_by_cached_key(
                |it| if folds { it.as_str().to_lowercase() } else { it.as_str().to_owned() },
            );
            if call.has("NATURAL") {
                items.sort_by(|a, b| {
                    crate::cmake::language::arithmetic::compare_versions(a.as_str(), b.as_str())
                });
            }
            if call.has("DESCENDING") {
                items.reverse();
            }
        }
        "FILTER" => {
            let pattern = cmake.pattern(call.needed(4)?)?;
            items.retain(|item| pattern.is_match(item.as_str()) == (call.text(2) == "INCLUDE"));
        }
        "TRANSFORM" => transform(cmake, call, &mut items)?,
        _ => return None,
    }
    Some(items)
}

fn transform(cmake: &mut Interpreter, call: &Call, items: &mut [Traced]) -> Done {
    let sections = call.sections(3, &["AT", "FOR", "REGEX", "OUTPUT_VARIABLE"]);
    let length = items.len();
    let numbers =
        |keyword| sections.values(keyword).filter_map(|at| index(at.as_str(), length)).collect::<Vec<_>>();
    let (at, range) = (numbers("AT"), numbers("FOR"));
    let selector = sections.first("REGEX").and_then(|pattern| cmake.pattern(pattern.as_str()));

    for (position, item) in items.iter_mut().enumerate() {
        let is_selected = match (&selector, &range[..]) {
            (Some(pattern), _) => pattern.is_match(item.as_str()),
            (_, &[start, stop, ref step @ ..]) => {
                (start..=stop).contains(&position)
                    && (position - start).is_multiple_of(*step.first().unwrap_or(&1))
            }
            _ => at.is_empty() || at.contains(&position),
        };
        if is_selected && !cmake.is_exhausted() {
            *item = match call.text(2) {
                "APPEND" => Traced::join([&*item, &call.at(3)], ""),
                "PREPEND" => Traced::join([&call.at(3), &*item], ""),
                "REPLACE" => strings::replace_matches(&*cmake.pattern(call.text(3))?, item, &call.at(4)),
                action => strings::transform(action, item, call.span)?,
            };
            cmake.spend_on(item);
        }
    }
    Some(())
}
