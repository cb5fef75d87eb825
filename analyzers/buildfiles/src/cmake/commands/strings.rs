//! `string`.

use forelink_model::{GapKind, Name, Span};
use regex::Regex;

use super::{Call, Done, templates};
use crate::cmake::language::{Interpreter, MAX_VALUE_BYTES, condition, values};
use crate::traced::Traced;

pub fn string(cmake: &mut Interpreter, call: &Call) -> Done {
    let joined = |from| Traced::join(call.from(from), "");
    let (variable, result) = match call.text(0) {
        "APPEND" => {
            let more = joined(2).doubted(cmake.assumed.as_ref());
            cmake.spend_on(&more);
            cmake.variables.own(Name::from(call.needed(1)?)).value.push(&more);
            return Some(());
        }
        "PREPEND" => (1, Traced::join([joined(2), cmake.value_or_empty(call.text(1))], "")),
        "CONCAT" => (1, joined(2)),
        "JOIN" => (2, Traced::join(call.from(3), call.text(1))),
        "REPLACE" => (3, values::replace(&joined(4), call.text(1), &call.at(2))),
        "REGEX" => regex(cmake, call)?,
        "LENGTH" => (2, call.derive(call.text(1).len().to_string())),
        "FIND" => {
            let (text, wanted) = (call.text(1), call.text(2));
            let found = if call.text(4) == "REVERSE" { text.rfind(wanted) } else { text.find(wanted) };
            (3, call.derive(found.map_or("-1".into(), |at| at.to_string())))
        }
        "SUBSTRING" => {
            let (text, start): (_, usize) = (call.at(1), call.text(2).parse().ok()?);
            let end = start.saturating_add(call.text(3).parse().unwrap_or(usize::MAX)).min(text.len());
            (4, text.slice(start.min(end)..end).doubted(call.doubt().as_ref()))
        }
        "COMPARE" => {
            let order = call.text(2).cmp(call.text(3));
            let holds =
                condition::satisfies(call.text(1), order) || call.text(1) == "NOTEQUAL" && order.is_ne();
            (4, call.derive(values::digit(holds)))
        }
        "REPEAT" => {
            let count =
                call.text(2).parse::<usize>().ok()?.min(MAX_VALUE_BYTES / call.text(1).len().max(1) + 1);
            (3, call.derive(call.text(1).repeat(count)))
        }
        "ASCII" => {
            let codes =
                call.from(1).split_last()?.1.iter().map(|code| code.as_str().parse::<u8>().map(char::from));
            (call.arguments.len() - 1, call.derive(codes.collect::<Result<String, _>>().ok()?))
        }
        "CONFIGURE" => (2, templates::configure(cmake, &call.at(1), call)),
        // These only ever name or stamp things, so any value of the right form serves.
        "TIMESTAMP" => (1, call.derive("1970")),
        "RANDOM" => (call.arguments.len() - 1, call.derive("random")),
        "UUID" | "MD5" | "SHA1" | "SHA256" | "SHA512" => {
            (1, call.derive(format!("{:016x}", forelink_model::shape_of(&joined(2).as_str()))))
        }
        "JSON" => (
            1,
            Traced::unknown(
                call.text(1),
                cmake.gap(GapKind::NotEvaluated, "string(JSON)", "`string(JSON)` was not evaluated").shared(),
            ),
        ),
        action => (2, transform(action, &call.at(1), call.span)?),
    };
    cmake.set(call.needed(variable)?, result.doubted(call.doubt.as_ref()));
    Some(())
}

/// The operations that `string` and `list(TRANSFORM)` share.
pub fn transform(action: &str, text: &Traced, span: Span) -> Option<Traced> {
    Some(match action {
        "STRIP" => text.trim(),
        "TOUPPER" => text.derive(text.as_str().to_ascii_uppercase(), span),
        "TOLOWER" => text.derive(text.as_str().to_ascii_lowercase(), span),
        "MAKE_C_IDENTIFIER" => text.derive(values::c_identifier(text.as_str()), span),
        "HEX" => {
            text.derive(text.as_str().bytes().map(|byte| format!("{byte:02x}")).collect::<String>(), span)
        }
        "GENEX_STRIP" => {
            let mut depth = 0_usize;
            let kept = text.as_str().char_indices().filter(|&(at, character)| {
                depth += usize::from(text.as_str()[at..].starts_with("$<"));
                let is_outside = depth == 0;
                depth = depth.saturating_sub(usize::from(character == '>'));
                is_outside
            });
            let stripped = text.derive(kept.map(|(_, character)| character).collect::<String>(), span);
            values::list(values::items(&stripped).filter(|item| !item.is_empty()))
        }
        _ => return None,
    })
}

fn regex(cmake: &mut Interpreter, call: &Call) -> Option<(usize, Traced)> {
    let variable = if call.text(1) == "REPLACE" { 4 } else { 3 };
    let text = Traced::join(call.from(variable + 1), "");
    let pattern = cmake.pattern(call.needed(2)?)?;
    cmake.spend(text.len() / 16);
    let first = cmake.find_match(call.text(2), &text);
    let result = match (call.text(1), text.unknown_gap()) {
        ("REPLACE", _) => replace_matches(&pattern, &text, &call.at(3)),
        (_, Some(gap)) => Traced::unknown(call.text(variable), gap.clone()),
        ("MATCH", _) => first.unwrap_or_default().doubted(text.doubt().as_ref()),
        _ => values::list(pattern.find_iter(text.as_str()).map(|found| text.slice(found.range()))),
    };
    Some((variable, result))
}

/// `\1` in the replacement stands for a group.
pub fn replace_matches(pattern: &Regex, text: &Traced, replacement: &Traced) -> Traced {
    let mut replaced = Traced::default();
    let mut done = 0;
    for captures in pattern.captures_iter(text.as_str()) {
        let Some(whole) = captures.get(0).filter(|_| replaced.len() <= MAX_VALUE_BYTES) else { break };
        replaced.push_slice(text, done..whole.start());
        done = whole.end();
        let mut rest = replacement.as_str();
        while let Some((plain, after)) = rest.split_once('\\').filter(|_| replaced.len() <= MAX_VALUE_BYTES) {
            replaced.push(&replacement.slice_of(plain));
            let (escaped, tail) = after.split_at(after.chars().next().map_or(0, char::len_utf8));
            replaced.push(&match escaped.parse() {
                Ok(group) => captures.get(group).map(|group| text.slice(group.range())).unwrap_or_default(),
                Err(_) => Traced::outside(if escaped == "n" { "\n" } else { escaped }),
            });
            rest = tail;
        }
        replaced.push(&replacement.slice_of(rest));
    }
    replaced.push_slice(text, done..text.len());
    replaced
}
