//! Helpers for the text and the grouping of findings.

use std::fmt::Display;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// How many names a message gives before it counts the rest.
const MAX_LISTED: usize = 3;

/// "a", "a and b", "a, b, c and 4 more", without repeats.
pub(crate) fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let texts = items.into_iter().map(|item| item.to_string());
    let mut names: Vec<String> = grouped(texts, String::clone).into_iter().map(|(name, _)| name).collect();
    if names.len() > MAX_LISTED + 1 {
        let rest = names.split_off(MAX_LISTED).len();
        names.push(format!("{rest} more"));
    }
    match names.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
        None => String::new(),
    }
}

/// As [`listed`], each in backticks.
pub(crate) fn quoted(items: impl IntoIterator<Item = impl Display>) -> String {
    listed(items.into_iter().map(|item| format!("`{item}`")))
}

/// The groups stand in the order of their first items, and none is empty.
pub(crate) fn grouped<T, K: Clone + Eq + Hash>(
    items: impl IntoIterator<Item = T>,
    mut key_of: impl FnMut(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    let mut positions = FxHashMap::default();
    for item in items {
        let key = key_of(&item);
        let position = *positions.entry(key.clone()).or_insert(groups.len());
        match groups.get_mut(position) {
            Some((_, group)) => group.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_are_counted_and_repeats_dropped() {
        assert_eq!(quoted(["a", "a"]), "`a`");
        assert_eq!(listed(["a", "b", "c", "d"]), "a, b, c and d");
        assert_eq!(listed(["a", "b", "a", "c", "d", "e"]), "a, b, c and 2 more");
    }
}
