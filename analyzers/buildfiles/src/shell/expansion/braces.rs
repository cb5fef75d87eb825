//! Brace expansion: `{a,b}.c` and `{1..4}`.

use crate::shell::grammar::syntax::{Part, PartKind, Phrase};
use crate::traced::Traced;

/// Past this many words from one, the braces are left as they are.
const MAX_WORDS: usize = 10_000;

/// A word with more parts than this is data, such as JSON, and no list of files.
const MAX_PARTS: usize = 2_000;

pub fn expand(phrase: Phrase, words: &mut Vec<Phrase>) {
    if !phrase.parts.iter().any(|part| unquoted(part).is_some_and(|text| text.contains('{'))) {
        return words.push(phrase);
    }
    let (mut pending, mut done) = (vec![isolate_punctuation(&phrase.parts)], Vec::new());
    while let Some(parts) = pending.pop() {
        if parts.len() > MAX_PARTS || pending.len() + done.len() > MAX_WORDS {
            return words.push(phrase);
        }
        match (0..parts.len()).find_map(|open| alternatives(&parts, open)) {
            Some(found) => pending.extend(found.into_iter().rev()),
            None => done.push(Phrase { parts, span: phrase.span }),
        }
    }
    words.extend(if done.len() == 1 { vec![phrase] } else { done });
}

fn unquoted(part: &Part) -> Option<&str> {
    match &part.kind {
        PartKind::Literal(text) if !part.quoted => Some(text.as_str()),
        _ => None,
    }
}

fn literal(text: Traced) -> Part {
    Part { kind: PartKind::Literal(text), quoted: false }
}

/// Makes each brace and comma a part of its own.
fn isolate_punctuation(parts: &[Part]) -> Vec<Part> {
    let mut isolated = Vec::new();
    for part in parts {
        let (PartKind::Literal(text), false) = (&part.kind, part.quoted) else {
            isolated.push(part.clone());
            continue;
        };
        for piece in text.as_str().split_inclusive(['{', ',', '}']) {
            let (before, mark) = piece.split_at(piece.trim_end_matches(['{', ',', '}']).len());
            isolated.extend(
                [before, mark].into_iter().filter(|it| !it.is_empty()).map(|it| literal(text.slice_of(it))),
            );
        }
    }
    isolated
}

/// The words that the braces opening at `open` stand for.
fn alternatives(parts: &[Part], open: usize) -> Option<Vec<Vec<Part>>> {
    parts.get(open).and_then(unquoted).filter(|text| *text == "{")?;
    let (mut depth, mut cuts) = (0, vec![open]);
    let close = (open..parts.len()).find(|&index| {
        match parts.get(index).and_then(unquoted) {
            Some("{") => depth += 1,
            Some("}") => depth -= 1,
            Some(",") if depth == 1 => cuts.push(index),
            _ => {}
        }
        depth == 0
    })?;
    cuts.push(close);
    let mut choices: Vec<Vec<Part>> = cuts
        .iter()
        .zip(cuts.iter().skip(1))
        .filter_map(|(from, to)| Some(parts.get(from + 1..*to)?.to_vec()))
        .collect();

    if let [only] = choices.as_slice() {
        choices = sequence(only)?.into_iter().map(|text| vec![literal(text)]).collect();
    }
    let (before, after) = (parts.get(..open)?, parts.get(close + 1..)?);
    Some(choices.iter().map(|choice| [before, choice, after].concat()).collect())
}

fn sequence(parts: &[Part]) -> Option<Vec<Traced>> {
    let [Part { kind: PartKind::Literal(text), quoted: false }] = parts else { return None };
    let mut bounds = text.as_str().split("..");
    let (first, last) = (bounds.next()?, bounds.next()?);
    let step = bounds.next().map_or(Some(1), |step| step.parse::<i32>().ok())?.unsigned_abs().max(1) as usize;
    let (from, to, letters) = match (first.as_bytes(), last.as_bytes()) {
        (&[from], &[to]) if from.is_ascii_alphabetic() && to.is_ascii_alphabetic() => {
            (from.into(), to.into(), true)
        }
        _ => (first.parse::<i32>().ok()?, last.parse::<i32>().ok()?, false),
    };

    let count = Some(from.abs_diff(to) as usize).filter(|count| *count < MAX_WORDS)?;
    let width = if first.starts_with('0') && first.len() > 1 { first.len().max(last.len()) } else { 0 };
    let span = text.span_of(0..text.len());
    let values = (0..=count)
        .step_by(step)
        .map(|offset| if from <= to { from + offset as i32 } else { from - offset as i32 });

    let spelt = values
        .map(|value| if letters { char::from(value as u8).to_string() } else { format!("{value:0width$}") });
    Some(
        spelt
            .map(|item| span.map_or_else(|| Traced::outside(&*item), |span| text.derive(&*item, span)))
            .collect(),
    )
}
