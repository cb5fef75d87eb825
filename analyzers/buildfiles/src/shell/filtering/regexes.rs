//! POSIX regular expressions, translated for the `regex` crate.

use std::cell::RefCell;

use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;

/// What compiling one costs, in the shell's units of work.
pub const WORK: usize = 40;

const MAX_COMPILED_BYTES: usize = 1 << 20;
const MAX_KEPT: usize = 64;

thread_local! {
    /// A Makefile's `$(shell sed ...)` runs again in every make that reads it, and compiling costs more than matching.
    static KEPT: RefCell<FxHashMap<(String, bool), Option<Regex>>> = RefCell::default();
}

/// `None` for what the crate cannot do, such as back-references.
pub fn compile(pattern: &str, is_extended: bool, ignores_case: bool) -> Option<Regex> {
    let (mut translated, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        let at_start =
            translated.is_empty() || (translated.ends_with(['(', '|']) && !translated.ends_with("\\("));
        match character {
            '[' => characters = bracket(characters.as_str(), &mut translated)?.chars(),
            '\\' => match characters.next()? {
                operator @ ('(' | ')' | '{' | '}' | '|' | '+' | '?') if !is_extended => {
                    translated.push(operator)
                }
                '<' | '>' => translated.push_str("\\b"),
                class @ ('s' | 'S' | 'w' | 'W' | 'b' | 'B' | 'n' | 't' | 'd' | 'K' | '1'..='9') => {
                    translated.extend(['\\', class])
                }
                plain => translated.push_str(&regex::escape(plain.encode_utf8(&mut [0; 4]))),
            },
            '(' | ')' | '{' | '}' | '|' | '+' | '?' if !is_extended => translated.extend(['\\', character]),
            '*' if at_start || translated == "^" => translated.push_str("\\*"),
            '^' if !is_extended && !at_start => translated.push_str("\\^"),
            '$' if !is_extended
                && !matches!(characters.as_str().get(..2), Some("\\)" | "\\|"))
                && !characters.as_str().is_empty() =>
            {
                translated.push_str("\\$");
            }
            other => translated.push(other),
        }
    }
    build(translated, ignores_case)
}

/// `pattern` is in the crate's own syntax.
pub fn build(pattern: String, ignores_case: bool) -> Option<Regex> {
    KEPT.with_borrow_mut(|kept| {
        if kept.len() >= MAX_KEPT {
            kept.clear();
        }
        let made = kept.entry((pattern, ignores_case)).or_insert_with_key(|(pattern, _)| {
            RegexBuilder::new(pattern)
                .case_insensitive(ignores_case)
                .size_limit(MAX_COMPILED_BYTES)
                .build()
                .ok()
        });
        made.clone()
    })
}

/// Copies a bracket expression, in which a backslash is plain, and gives what follows it.
fn bracket<'p>(set: &'p str, translated: &mut String) -> Option<&'p str> {
    let body = set.strip_prefix('^').unwrap_or(set);
    translated.push_str(if body.len() < set.len() { "[^" } else { "[" });
    let mut rest = body;

    loop {
        if let Some((class, after)) = rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
            translated.extend(["[:", class, ":]"]);
            rest = after;
            continue;
        }
        let mut characters = rest.chars();
        match characters.next()? {
            ']' if rest.len() < body.len() => {
                translated.push(']');
                return Some(characters.as_str());
            }
            '\\' if characters.as_str().starts_with(['t', 'n']) => translated.push('\\'),
            special @ ('\\' | '[' | ']' | '&' | '~') => translated.extend(['\\', special]),
            other => translated.push(other),
        }
        rest = characters.as_str();
    }
}
