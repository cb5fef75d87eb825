//! The functions on text and on lists of words.

use forelink_model::Origin;
use rustc_hash::FxHashSet;

use super::Call;
use crate::make::Make;
use crate::make::pattern::Pattern;
use crate::make::stop::Outcome;
use crate::make::syntax::range_of;
use crate::traced::Traced;

/// The bytes and runs that a function would add by repeating an argument, to be checked before it does.
pub(super) fn growth(function: &str, call: &Call) -> (usize, usize) {
    let count_words = |index| call.text(index).split_ascii_whitespace().count();
    let (repeated, times) = match function {
        "subst" if !call.text(0).is_empty() => (call.get(1), call.text(2).matches(call.text(0)).count()),
        "patsubst" => (call.get(1), count_words(2)),
        "addprefix" | "addsuffix" => (call.get(0), count_words(1)),
        _ => return (0, 0),
    };
    (repeated.len().saturating_mul(times), repeated.runs().len().saturating_mul(times))
}

/// Changes each word, or drops it.
pub(super) fn map_words(list: &Traced, change: impl FnMut(Traced) -> Option<Traced>) -> Traced {
    Traced::join(list.split_whitespace().filter_map(change), " ")
}

/// Puts `replacement` for each of `parts`, which were cut from `text`.
fn replace_parts<'t>(text: &Traced, parts: impl Iterator<Item = &'t str>, replacement: &Traced) -> Traced {
    let (mut replaced, mut done) = (Traced::default(), 0);
    for found in parts.map(|part| range_of(text, part)) {
        replaced.push_slice(text, done..found.start);
        replaced.push(replacement);
        done = found.end;
    }
    replaced.push_slice(text, done..text.len());
    replaced
}

pub(in crate::make) fn replace(text: &Traced, from: &str, to: &Traced) -> Traced {
    replace_parts(text, text.as_str().matches(from), to)
}

pub(super) fn subst(call: &Call) -> Traced {
    match call.text(0) {
        "" => Traced::join([call.get(2), call.get(1)], ""),
        from => replace(call.get(2), from, call.get(1)),
    }
}

pub(in crate::make) fn substitute(list: &Traced, from: &Pattern, to: &Pattern) -> Traced {
    let removes = to.halves() == ("", None);
    map_words(list, |word| match from.stem(word.as_str()) {
        Some(_) if removes => None,
        Some(stem) => Some(to.with_stem(&word.slice_of(stem))),
        None => Some(word),
    })
}

pub(super) fn patsubst(call: &Call) -> Traced {
    let (from, to) = (Pattern::parse(call.get(0)), Pattern::parse(call.get(1)));
    if from.has_stem() {
        return substitute(call.get(2), &from, &to);
    }

    // Without a `%`, whole words are replaced and the blanks between them stay as they are.
    let (list, whole) = (call.text(2), from.halves().0);
    let is_boundary =
        |neighbour: Option<char>| neighbour.is_none_or(|character| character.is_ascii_whitespace());
    let stands_alone = |&(at, found): &(usize, &str)| {
        let (before, after) =
            (list.get(..at).unwrap_or_default(), list.get(at + found.len()..).unwrap_or_default());
        let is_placed = !found.is_empty() || after.is_empty();
        is_placed && is_boundary(before.chars().next_back()) && is_boundary(after.chars().next())
    };
    let words = list.match_indices(whole).filter(stands_alone).map(|(_, found)| found);
    replace_parts(call.get(2), words, &to.with_stem(&call.computed("%")))
}

pub(super) fn strip(call: &Call) -> Traced {
    if call.text(0).is_empty() { call.get(0).clone() } else { map_words(call.get(0), Some) }
}

pub(super) fn findstring(call: &Call) -> Traced {
    let is_found = call.get(1).unknown_gap().is_none() && call.text(1).contains(call.text(0));
    if is_found { call.get(0).clone() } else { Traced::default() }
}

/// The words that match, or those that do not. An unknown word is taken to be no particular word.
fn select(call: &Call, wanted: bool) -> Traced {
    let patterns = call.get(0).split_whitespace().map(|pattern| Pattern::parse(&pattern));
    let (patterns, literals): (Vec<_>, Vec<_>) = patterns.partition(Pattern::has_stem);
    let literals: FxHashSet<_> = literals.iter().map(|literal| literal.halves().0).collect();
    map_words(call.get(1), |word| {
        let text = word.as_str();
        let matches = literals.contains(text) || patterns.iter().any(|pattern| pattern.stem(text).is_some());
        (matches == wanted || word.unknown_gap().is_some() && !patterns.is_empty()).then_some(word)
    })
}

pub(super) fn filter(call: &Call) -> Traced {
    select(call, true)
}

pub(super) fn filter_out(call: &Call) -> Traced {
    select(call, false)
}

pub(super) fn sort(call: &Call) -> Traced {
    let mut words: Vec<_> = call.text(0).split_ascii_whitespace().collect();
    // Make compares the first bytes as signed numbers.
    words.sort_by_key(|word| (word.bytes().next().map(u8::cast_signed), *word));
    words.dedup();
    Traced::join(words.into_iter().map(|word| call.get(0).slice_of(word)), " ")
}

/// A word's number, as argument `index` gives it. `None` where it is unknown.
fn position(
    make: &mut Make,
    call: &Call,
    index: usize,
    least: usize,
    function: &str,
) -> Outcome<Option<usize>> {
    let (argument, text) = (call.get(index), call.text(index).trim_ascii());
    let is_number = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    match text.parse().unwrap_or(usize::MAX) {
        number if is_number && number >= least => Ok(Some(number)),
        _ if argument.unknown_gap().is_some() => Ok(None),
        _ => {
            let which = if index == 0 { "first" } else { "second" };
            let kind = if is_number { "invalid" } else { "non-numeric" };
            let make_says = format!("{kind} {which} argument to '{function}' function: '{text}'");
            Err(make.refuse_expanded(argument, &make_says, &format!("`{text}` is not the number of a word")))
        }
    }
}

/// The result of a function that cannot be worked out while part of its arguments is unknown.
fn unknown_result(call: &Call) -> Option<Traced> {
    let gap = call.arguments.iter().find_map(Traced::unknown_gap)?;
    Some(Traced::unknown("word", gap.clone()))
}

pub(super) fn word(make: &mut Make, call: &Call) -> Outcome<Traced> {
    let number = position(make, call, 0, 1, "word")?;
    let word = number.and_then(|number| call.text(1).split_ascii_whitespace().nth(number - 1));
    Ok(word.map(|word| call.get(1).slice_of(word)).or_else(|| unknown_result(call)).unwrap_or_default())
}

pub(super) fn wordlist(make: &mut Make, call: &Call) -> Outcome<Traced> {
    let bounds = position(make, call, 0, 1, "wordlist")?.zip(position(make, call, 1, 0, "wordlist")?);
    let Some((first, last)) = bounds else { return Ok(unknown_result(call).unwrap_or_default()) };
    let list = call.get(2);
    let mut words =
        list.as_str().split_ascii_whitespace().take(last).skip(first - 1).map(|word| range_of(list, word));
    let Some(start) = words.next() else { return Ok(Traced::default()) };
    Ok(list.slice(start.start..words.last().unwrap_or(start).end))
}

pub(super) fn words(call: &Call) -> Traced {
    let count = call.computed(call.text(0).split_ascii_whitespace().count().to_string());
    unknown_result(call).unwrap_or(count)
}

pub(super) fn firstword(call: &Call) -> Traced {
    call.get(0).split_whitespace().next().unwrap_or_default()
}

pub(super) fn lastword(call: &Call) -> Traced {
    let last = call.text(0).split_ascii_whitespace().next_back();
    last.map(|word| call.get(0).slice_of(word)).unwrap_or_default()
}

pub(super) fn addprefix(call: &Call) -> Traced {
    map_words(call.get(1), |word| Some(Traced::join([call.get(0), &word], "")))
}

pub(super) fn addsuffix(call: &Call) -> Traced {
    map_words(call.get(1), |word| Some(Traced::join([&word, call.get(0)], "")))
}

pub(super) fn join(call: &Call) -> Traced {
    let (mut firsts, mut seconds) = (call.get(0).split_whitespace(), call.get(1).split_whitespace());
    let mut joined = Traced::default();
    loop {
        let pair = Traced::join(firsts.next().into_iter().chain(seconds.next()), "");
        if pair.is_empty() {
            return joined;
        }
        joined.push_str(if joined.is_empty() { "" } else { " " }, Origin::Outside);
        joined.push(&pair);
    }
}
