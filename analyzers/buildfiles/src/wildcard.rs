//! The shell's patterns: `*`, `?` and `[...]`. A backslash makes the next character plain.

pub(crate) fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?']) || pattern.find('[').is_some_and(|open| pattern[open..].contains(']'))
}

pub(crate) fn escape_into(pattern: &mut String, text: &str) {
    for character in text.chars() {
        if matches!(character, '*' | '?' | '[' | ']' | '\\') {
            pattern.push('\\');
        }
        pattern.push(character);
    }
}

pub(crate) fn unescape(pattern: &str) -> String {
    let mut characters = pattern.chars();
    std::iter::from_fn(|| {
        characters.next().map(|c| if c == '\\' { characters.next().unwrap_or(c) } else { c })
    })
    .collect()
}

/// Whether all of `text` matches. Only the latest `*` is ever retried, so no pattern is exponential.
pub(crate) fn matches(mut pattern: &str, mut text: &str) -> bool {
    let mut retry: Option<(&str, &str)> = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            (pattern, retry) = (rest, Some((rest, text)));
            continue;
        }
        let mut characters = text.chars();
        let Some(character) = characters.next() else { return pattern.is_empty() };
        if let Some(rest) = match_one(pattern, character) {
            (pattern, text) = (rest, characters.as_str());
            continue;
        }
        let Some((after_star, swallowed)) = retry else { return false };
        let mut swallowed = swallowed.chars();
        swallowed.next();
        (pattern, text) = (after_star, swallowed.as_str());
        retry = Some((pattern, text));
    }
}

/// A pattern for one end of a text, as in `${name##*/}`.
pub(crate) struct Anchored<'p> {
    /// Each is `*`, or stands for one character.
    elements: Vec<&'p str>,
}

impl<'p> Anchored<'p> {
    pub fn new(mut pattern: &'p str) -> Self {
        let mut elements = Vec::new();
        while let Some(first) = pattern.chars().next() {
            let after = &pattern[first.len_utf8()..];
            let rest = match first {
                '\\' => after.strip_prefix(|_: char| true),
                '[' => match_set(after, first).map(|(_, rest)| rest),
                _ => None,
            };
            let (element, rest) = pattern.split_at(pattern.len() - rest.unwrap_or(after).len());
            elements.push(element);
            pattern = rest;
        }
        Self { elements }
    }

    /// The length of each start of `text` that matches, shortest first.
    pub fn prefixes(&self, text: &str) -> Vec<usize> {
        matching_lengths(&self.elements, text.chars())
    }

    /// The length of each end of `text` that matches, shortest first.
    pub fn suffixes(&self, text: &str) -> Vec<usize> {
        let backwards: Vec<_> = self.elements.iter().rev().copied().collect();
        matching_lengths(&backwards, text.chars().rev())
    }
}

/// Reads the text once, and follows every way through the pattern at the same time.
fn matching_lengths(elements: &[&str], mut text: impl Iterator<Item = char>) -> Vec<usize> {
    let (mut lengths, mut length) = (Vec::new(), 0);
    // Whether the first so many elements can match the text so far.
    let mut reached = vec![false; elements.len() + 1];
    reached[0] = true;
    while reached.contains(&true) {
        for (index, &element) in elements.iter().enumerate() {
            reached[index + 1] |= reached[index] && element == "*";
        }
        if std::mem::take(&mut reached[elements.len()]) {
            lengths.push(length);
        }

        let Some(character) = text.next() else { break };
        length += character.len_utf8();
        for (index, &element) in elements.iter().enumerate().rev() {
            if element != "*" && std::mem::take(&mut reached[index]) {
                reached[index + 1] |= match_one(element, character).is_some();
            }
        }
    }
    lengths
}

/// The rest of the pattern, where its first element matches.
fn match_one(pattern: &str, character: char) -> Option<&str> {
    let mut rest = pattern.chars();
    let matched = match rest.next()? {
        '?' => true,
        '\\' => rest.next().unwrap_or('\\') == character,
        '[' => match match_set(rest.as_str(), character) {
            Some((matched, after)) => return matched.then_some(after),
            None => character == '[',
        },
        plain => plain == character,
    };
    matched.then_some(rest.as_str())
}

/// `None` where the set is never closed.
fn match_set(set: &str, character: char) -> Option<(bool, &str)> {
    let body = set.strip_prefix(['!', '^']).unwrap_or(set);
    let (mut rest, mut found) = (body, false);
    loop {
        if let Some(after) = rest.strip_prefix(']').filter(|_| rest.len() < body.len()) {
            return Some((found == (body.len() == set.len()), after));
        }
        if let Some((class, after)) = rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
            (found, rest) = (found || in_class(class, character), after);
            continue;
        }
        let mut characters = rest.strip_prefix('\\').unwrap_or(rest).chars();
        let low = characters.next()?;
        let mut high = low;
        if let Some(range) = characters.as_str().strip_prefix('-').filter(|range| !range.starts_with(']')) {
            characters = range.chars();
            high = characters.next()?;
        }
        (found, rest) = (found || (low..=high).contains(&character), characters.as_str());
    }
}

pub(crate) fn in_class(class: &str, character: char) -> bool {
    match class {
        "alnum" => character.is_ascii_alphanumeric(),
        "alpha" => character.is_ascii_alphabetic(),
        "blank" => matches!(character, ' ' | '\t'),
        "digit" => character.is_ascii_digit(),
        "lower" => character.is_ascii_lowercase(),
        "punct" => character.is_ascii_punctuation(),
        "space" => character.is_ascii_whitespace(),
        "upper" => character.is_ascii_uppercase(),
        "xdigit" => character.is_ascii_hexdigit(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn one_pass_finds_every_end_that_matches(pattern in r"(\*|\?|a|é|\[!a\]|\[|\\\*){0,5}", text in r"[abé*\[]{0,8}") {
            let cuts = || (0..=text.len()).filter(|&cut| text.is_char_boundary(cut));
            let prefixes: Vec<_> = cuts().filter(|&cut| matches(&pattern, &text[..cut])).collect();
            let suffixes = cuts().rev().map(|cut| &text[cut..]).filter(|end| matches(&pattern, end));
            assert_eq!(Anchored::new(&pattern).prefixes(&text), prefixes);
            assert_eq!(Anchored::new(&pattern).suffixes(&text), suffixes.map(str::len).collect::<Vec<_>>());
        }
    }

    #[test]
    fn matches_as_the_shell_does() {
        for (pattern, text) in
            [("*.[fF]90", "a.b.F90"), ("[!a-c]?", "dé"), ("a\\*", "a*"), ("[[:digit:]]*", "9x"), ("[", "[")]
        {
            assert!(matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("*.c", "a.cu"), ("[!a-c]", "b"), ("a\\*", "ab"), ("?", "")] {
            assert!(!matches(pattern, text), "{pattern} {text}");
        }
    }
}
