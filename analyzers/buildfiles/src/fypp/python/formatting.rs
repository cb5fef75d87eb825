//! `str.format`, f-strings and `%`.

use super::{Given, Value};
use crate::fypp::Outcome;

const MAX_WIDTH: usize = 1000;

pub enum Part<'t> {
    Plain(&'t str),
    /// `{name:format}`.
    Field {
        name: &'t str,
        format: &'t str,
    },
}

pub fn parts_of(mut text: &str) -> Outcome<Vec<Part<'_>>> {
    let mut parts = Vec::new();
    while let Some(at) = text.find(['{', '}']) {
        let (before, from) = text.split_at(at);
        parts.push(Part::Plain(before));
        if from.starts_with("{{") || from.starts_with("}}") {
            parts.push(Part::Plain(&from[..1]));
            text = &from[2..];
            continue;
        }

        let (field, rest) = from
            .strip_prefix('{')
            .and_then(|it| it.split_once('}'))
            .ok_or("a brace of a format is unpaired")?;
        // A colon may also stand in a slice or a string.
        let own_colon = field.rsplit_once(':').filter(|(_, format)| !format.contains([']', ')', '\'', '"']));
        let (name, format) = own_colon.unwrap_or((field, ""));
        parts.push(Part::Field { name, format });
        text = rest;
    }
    parts.push(Part::Plain(text));
    Ok(parts)
}

/// A format may only give a width, as `03d` and `<8` do.
pub fn formatted(value: &Value, format: &str) -> Outcome<String> {
    let (text, digits) =
        (value.shown()?, format.trim_start_matches(['<', '>']).trim_end_matches(['d', 's', 'i']));
    if digits.is_empty() {
        return Ok(text);
    }
    let width = digits.parse().ok().filter(|&width| width <= MAX_WIDTH);
    let width: usize = width.ok_or_else(|| format!("the format `{format}` is not evaluated"))?;

    Ok(match value {
        Value::Integer(number) if digits.starts_with('0') => format!("{number:0width$}"),
        Value::Text(_) if !format.starts_with('>') => format!("{text:<width$}"),
        _ if format.starts_with('<') => format!("{text:<width$}"),
        _ => format!("{text:>width$}"),
    })
}

pub fn format(template: &str, given: &Given) -> Outcome<String> {
    let (mut text, mut unnumbered) = (String::new(), given.values.iter());
    for part in parts_of(template)? {
        match part {
            Part::Plain(plain) => text.push_str(plain),
            Part::Field { name, format } => {
                let value = match name.parse::<usize>() {
                    _ if name.is_empty() => unnumbered.next(),
                    Ok(index) => given.values.get(index),
                    Err(_) => given.get(name),
                };
                text += &formatted(value.ok_or_else(|| format!("the field `{name}` has no value"))?, format)?;
                super::allow_text(text.len())?;
            }
        }
    }
    Ok(text)
}

pub fn percent(mut template: &str, values: &Value) -> Outcome<String> {
    let values = if matches!(values, Value::Tuple(_)) { values.items()? } else { vec![values.clone()] };
    let (mut text, mut values) = (String::new(), values.iter());
    while let Some((before, after)) = template.split_once('%') {
        let width = after.bytes().take_while(u8::is_ascii_digit).count();
        text.push_str(before);
        match after.as_bytes().get(width) {
            Some(b'%') => text.push('%'),
            Some(b'd' | b'i' | b's') => {
                text +=
                    &formatted(values.next().ok_or("a `%` has no value")?, &format!(">{}", &after[..width]))?;
            }
            _ => return Err("this `%` format is not evaluated".into()),
        }
        super::allow_text(text.len())?;
        template = &after[width + 1..];
    }
    Ok(text + template)
}
