//! The arguments of calls, as they are written.

use forelink_model::{Reference, Span};

use crate::Context;

/// A longer argument list is not looked at.
const MAX_CALL_BYTES: usize = 2000;

pub(super) struct Call {
    pub span: Span,
    pub arguments: Vec<String>,
}

/// The uses of a reference that are calls written out in a source.
pub(super) fn calls(context: &Context, reference: &Reference) -> Vec<Call> {
    let mut calls = Vec::new();
    for &span in [reference.span].iter().chain(&reference.other_uses) {
        let Ok(text) = context.files.read(span.file) else { continue };
        let rest = text.as_str().get(span.start as usize..).unwrap_or_default();
        let rest = rest
            .strip_prefix(reference.written.as_str())
            .and_then(|rest| rest.trim_start().strip_prefix('('));
        calls.extend(rest.and_then(arguments).map(|arguments| Call { span, arguments }));
    }
    calls
}

/// `text` follows an opening parenthesis.
pub(super) fn arguments(text: &str) -> Option<Vec<String>> {
    let (mut all, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, letter) in text.char_indices().take(MAX_CALL_BYTES) {
        match letter {
            '(' | '[' => depth += 1,
            ')' | ']' if depth > 0 => depth -= 1,
            ',' | ')' if depth == 0 => {
                all.push(text[start..at].trim().to_owned());
                start = at + 1;
                if letter == ')' {
                    return Some(all);
                }
            }
            _ => {}
        }
    }
    None
}

/// The last string within an expression.
pub(super) fn last_string(expression: &str) -> Option<&str> {
    expression.rsplit(['"', '\'']).nth(1)
}
