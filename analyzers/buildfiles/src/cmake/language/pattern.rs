//! CMake's regular expressions: no counted repeats, no classes, and a backslash only ever quotes.

use std::sync::Arc;

use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;

const MAX_COMPILED_BYTES: usize = 1 << 20;

/// Compiles each pattern once.
#[derive(Default)]
pub struct Patterns(FxHashMap<Box<str>, Option<Arc<Regex>>>);

impl Patterns {
    pub fn get(&mut self, pattern: &str) -> Option<&Arc<Regex>> {
        if !self.0.contains_key(pattern) {
            self.0.insert(pattern.into(), compile(pattern).map(Arc::new));
        }
        self.0.get(pattern)?.as_ref()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

pub fn compile(pattern: &str) -> Option<Regex> {
    let mut translated = String::with_capacity(pattern.len());
    let mut characters = pattern.chars().peekable();
    let literal = |character: char| regex::escape(character.encode_utf8(&mut [0; 4]));

    while let Some(character) = characters.next() {
        match character {
            '\\' => translated += &literal(characters.next()?),
            '{' | '}' | ']' => translated += &literal(character),
            '[' => {
                translated.push('[');
                translated.extend(characters.next_if_eq(&'^'));
                translated += &literal(characters.next()?);
                while let Some(member) = characters.next_if(|&next| next != ']') {
                    match member {
                        '-' if characters.peek() != Some(&']') => translated.push('-'),
                        _ => translated += &literal(member),
                    }
                }
                translated.push(characters.next()?);
            }
            _ => translated.push(character),
        }
    }
    RegexBuilder::new(&translated).dot_matches_new_line(true).size_limit(MAX_COMPILED_BYTES).build().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_and_escapes_are_literal() {
        let matches = |pattern, text| compile(pattern).unwrap().is_match(text);
        assert!(matches(r"^a{2}\d$", "a{2}d"));
        assert!(matches(r"^[]\a-c[-]+$", r"]\b[-"));
        assert!(!matches("[^a-z]", "abc"));
    }
}
