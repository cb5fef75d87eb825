//! CMake has only strings. These read them as lists, truth values and paths.

use forelink_model::{FilePath, Origin};

use crate::traced::Traced;

/// The items of a list, empty ones too. A `;` after a backslash or within brackets does not part them.
pub fn texts(list: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(list).filter(|list| !list.is_empty());
    std::iter::from_fn(move || {
        let text = rest?;
        let end = separator(text.as_bytes());
        rest = end.and_then(|end| text.get(end + 1..));
        text.get(..end.unwrap_or(text.len()))
    })
}

fn separator(bytes: &[u8]) -> Option<usize> {
    let mut brackets = 0_isize;
    memchr::memchr3_iter(b';', b'[', b']', bytes).find(|&at| {
        brackets += isize::from(bytes[at] == b'[') - isize::from(bytes[at] == b']');
        bytes[at] == b';' && brackets == 0 && (at == 0 || bytes[at - 1] != b'\\')
    })
}

pub fn items(list: &Traced) -> impl Iterator<Item = Traced> {
    texts(list.as_str()).map(|text| match list.slice_of(text) {
        item if text.contains("\\;") => replace(&item, "\\;", &Traced::outside(";")),
        item => item,
    })
}

pub fn list<T: std::borrow::Borrow<Traced>>(items: impl IntoIterator<Item = T>) -> Traced {
    Traced::join(items, ";")
}

pub fn append(list: &mut Traced, more: &Traced) {
    if !list.is_empty() && !more.is_empty() {
        list.push_str(";", Origin::Outside);
    }
    list.push(more);
}

/// Keeps the origins of what it does not replace.
pub fn replace(text: &Traced, from: &str, to: &Traced) -> Traced {
    text.replaced(from, to, super::MAX_VALUE_BYTES)
}

pub fn between(before: &str, value: &Traced, after: &str) -> Traced {
    value.affixed(before, after)
}

/// A path, as it would be written after `base/` where it is relative.
pub fn absolute(path: &Traced, base: FilePath) -> Traced {
    let normal = base.join_as_text(path.as_str());
    match normal.as_str().strip_suffix(path.as_str()) {
        Some(prefix) => between(prefix, path, ""),
        // A variable with no value must stay in sight: the build machine may set it.
        None if path.runs().iter().any(|run| matches!(run.origin, Origin::Unset(..))) => path.clone(),
        None => match path.runs().iter().find_map(|run| run.to_piece().span()) {
            Some(span) => path.derive(normal.as_str(), span),
            None => Traced::outside(normal.as_str()).doubted(path.doubt().as_ref()),
        },
    }
}

pub fn is_true(text: &str) -> bool {
    ["ON", "YES", "TRUE", "Y"].iter().any(|word| text.eq_ignore_ascii_case(word))
        || number(text).is_some_and(|number| number != 0.0)
}

pub fn is_false(text: &str) -> bool {
    ["", "0", "OFF", "NO", "FALSE", "N", "IGNORE"].iter().any(|word| text.eq_ignore_ascii_case(word))
        || is_not_found(text)
}

pub fn is_not_found(text: &str) -> bool {
    text == "NOTFOUND" || text.ends_with("-NOTFOUND")
}

pub fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

pub fn digit(truth: bool) -> &'static str {
    if truth { "1" } else { "0" }
}

pub fn c_identifier(text: &str) -> String {
    let lead = if text.starts_with(|first: char| first.is_ascii_digit()) { "_" } else { "" };
    lead.chars().chain(text.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '_' })).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strings(values: impl IntoIterator<Item = Traced>) -> Vec<String> {
        values.into_iter().map(|value| value.as_str().to_owned()).collect()
    }

    #[test]
    fn brackets_and_backslashes_hold_an_item_together() {
        assert_eq!(strings(items(&Traced::outside(r"a;;[b;c];d\;e"))), ["a", "", "[b;c]", "d;e"]);
    }
}
