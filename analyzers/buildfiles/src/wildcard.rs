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
