//! Commands that only set variables.

use std::sync::Arc;

use forelink_model::Name;

use super::call::Sections;
use super::{Call, Done};
use crate::cmake::language::policies::Policy;
use crate::cmake::language::{Interpreter, arithmetic, values};
use crate::traced::Traced;

fn environment_name(name: &str) -> Option<Name> {
    Some(Name::from(name.strip_prefix("ENV{")?.strip_suffix('}')?))
}

pub fn set(cmake: &mut Interpreter, call: &Call) -> Done {
    let name = Name::from(call.needed(0)?);
    if let Some(variable) = environment_name(&name) {
        Arc::make_mut(&mut cmake.project.environment).variables.insert(variable, call.at(1).to_word());
        return Some(());
    }

    let given = call.from(1);
    let is_forced = call.last() == Some("FORCE");
    let cache =
        given.len().checked_sub(3 + usize::from(is_forced)).filter(|&at| given[at].as_str() == "CACHE");
    if let Some(at) = cache {
        if is_forced || given[at + 1].as_str() == "INTERNAL" || !cmake.variables.cache.contains_key(&name) {
            cmake.set_cache(&name, call.list(&given[..at]));
            if !cmake.is_new(Policy::CACHE_KEEPS_VARIABLE) {
                cmake.variables.bind(name, None);
            }
        }
        return Some(());
    }

    let in_parent = !given.is_empty() && call.last() == Some("PARENT_SCOPE");
    let given = &given[..given.len() - usize::from(in_parent)];
    let is_known_unset = given.is_empty() && call.doubt.is_none() && cmake.assumed.is_none();
    let binding = (!is_known_unset).then(|| cmake.binding_over(name, in_parent, call.list(given)));
    if in_parent {
        cmake.variables.bind_in_parent(name, binding);
    } else {
        cmake.variables.bind(name, binding);
    }
    Some(())
}

pub fn unset(cmake: &mut Interpreter, call: &Call) -> Done {
    let name = Name::from(call.needed(0)?);
    match (environment_name(&name), call.text(1)) {
        (Some(variable), _) => {
            drop(Arc::make_mut(&mut cmake.project.environment).variables.remove(&variable))
        }
        (_, "CACHE") => drop(cmake.variables.cache.remove(&name)),
        (_, "PARENT_SCOPE") => cmake.variables.bind_in_parent(name, None),
        _ => cmake.variables.bind(name, None),
    }
    Some(())
}

pub fn option(cmake: &mut Interpreter, call: &Call) -> Done {
    let name = Name::from(call.needed(0)?);
    let honours_variable =
        cmake.is_new(Policy::OPTION_HONOURS_VARIABLE) || cmake.text("CMAKE_POLICY_DEFAULT_CMP0077") == "NEW";
    if !(cmake.variables.cache.contains_key(&name)
        || honours_variable && cmake.variables.normal(name).is_some())
    {
        cmake.set_cache(&name, call.derive(if values::is_true(call.text(2)) { "ON" } else { "OFF" }));
        if !cmake.is_new(Policy::CACHE_KEEPS_VARIABLE) {
            cmake.variables.bind(name, None);
        }
    }

    // An option may act through a generator expression or a configured header, and so be in no `if`.
    let (other, span) = (if cmake.is_on(&name) { "OFF" } else { "ON" }, cmake.span());
    cmake.recorder.notes.conditions.note_switch(&name, other, span);
    Some(())
}

pub fn math(cmake: &mut Interpreter, call: &Call) -> Done {
    let result = match (arithmetic::evaluate(call.needed(2)?), call.text(4)) {
        (Some(number), "HEXADECIMAL") => call.derive(format!("{number:#x}")),
        (Some(number), _) => call.derive(number.to_string()),
        (None, _) => Traced::unknown(call.text(1), call.doubt()?.gap().clone()),
    };
    cmake.set(call.text(1), result);
    Some(())
}

pub fn separate_arguments(cmake: &mut Interpreter, call: &Call) -> Done {
    let separated = match call.from(1) {
        [] => values::replace(&cmake.value_or_empty(call.needed(0)?), " ", &Traced::outside(";")),
        [_] => Traced::default(),
        [.., line] => call.list(crate::shell::split_quoted(line).iter().map(Traced::from)),
    };
    cmake.set(call.text(0), separated);
    Some(())
}

pub fn parse_arguments(cmake: &mut Interpreter, call: &Call) -> Done {
    let (at, given): (usize, Vec<Traced>) = if call.text(0) == "PARSE_ARGV" {
        let (first, count): (usize, u16) = (call.text(1).parse().ok()?, cmake.text("ARGC").parse().ok()?);
        let protected = |value| values::replace(&value, ";", &Traced::outside("\\;"));
        (
            2,
            (first..count.into())
                .map(|index| protected(cmake.value_or_empty(&format!("ARGV{index}"))))
                .collect(),
        )
    } else {
        (0, call.from(4).iter().flat_map(values::items).filter(|item| !item.is_empty()).collect())
    };

    call.needed(at + 3)?;
    let [options, single, multiple] =
        [1, 2, 3].map(|nth| values::texts(call.text(at + nth)).collect::<Vec<_>>());
    let sections = Sections::of(&given, &[&options[..], &single[..], &multiple[..]].concat());
    let mut unparsed: Vec<&Traced> = sections.leading.iter().collect();
    let mut missing = Vec::new();

    for &(keyword, following) in sections.all.iter() {
        let taken = if multiple.contains(&keyword) {
            following.len()
        } else {
            usize::from(single.contains(&keyword))
        };
        unparsed.extend(following.iter().skip(taken));
        if following.is_empty() && !options.contains(&keyword) {
            missing.push(Traced::outside(keyword));
        }
    }

    let mut store = |keyword: &str, items: Vec<&Traced>| {
        let binding = (!items.is_empty()).then(|| cmake.binding(values::list(items)));
        cmake.variables.bind(Name::from(&format!("{}_{keyword}", call.text(at))), binding);
    };

    for keyword in &options {
        store(keyword, vec![&Traced::outside(if sections.has(keyword) { "TRUE" } else { "FALSE" })]);
    }

    for keyword in &single {
        let value = sections.each(keyword).filter_map(<[Traced]>::first).last();
        let value = value.map(|value| values::replace(value, "\\;", &Traced::outside(";")));
        store(keyword, value.iter().filter(|value| !value.is_empty()).collect());
    }

    let mark = call.doubt.as_ref().map(|doubt| Traced::default().doubted(Some(doubt)));
    for keyword in &multiple {
        let mut list = values::list(sections.values(keyword));
        mark.iter().filter(|_| sections.has(keyword)).for_each(|mark| list.push(mark));
        store(keyword, [&list].into_iter().filter(|list| !list.runs().is_empty()).collect());
    }

    store("UNPARSED_ARGUMENTS", unparsed);
    store("KEYWORDS_MISSING_VALUES", missing.iter().collect());
    Some(())
}
