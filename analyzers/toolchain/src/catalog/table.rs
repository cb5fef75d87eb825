//! The generated tables. Each is sorted text, searched where it lies, so that a small check loads nothing.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxHashMap;

/// After this many searches, an index costs less than going on without one.
const SEARCHES_BEFORE_INDEX: usize = 4000;

/// Lines of tab-separated fields, sorted by their first field's bytes.
pub struct Table {
    text: &'static str,
    searches: AtomicUsize,
    /// Where the first line of each key starts.
    index: OnceLock<FxHashMap<&'static str, u32>>,
}

pub type Fields = std::str::Split<'static, char>;

impl Table {
    pub const fn new(text: &'static str) -> Self {
        Self { text, searches: AtomicUsize::new(0), index: OnceLock::new() }
    }

    /// The other fields of each line that starts with `key`.
    pub fn get<'k>(&self, key: &'k str) -> impl Iterator<Item = Fields> + use<'k> {
        let start = match self.index() {
            Some(index) => index.get(key).map_or(self.text.len(), |&start| start as usize),
            None => self.search(key),
        };
        self.lines_from(start).map_while(move |(found, fields)| (found == key).then_some(fields))
    }

    pub fn all(&self) -> impl Iterator<Item = (&'static str, Fields)> + use<> {
        self.lines_from(0)
    }

    fn index(&self) -> Option<&FxHashMap<&'static str, u32>> {
        if self.index.get().is_none() && self.searches.fetch_add(1, Ordering::Relaxed) < SEARCHES_BEFORE_INDEX
        {
            return None;
        }

        Some(self.index.get_or_init(|| {
            let mut index = FxHashMap::default();
            let mut start = 0;
            for line in self.text.split_inclusive('\n') {
                index.entry(line.split(['\t', '\n']).next().unwrap_or(line)).or_insert(start);
                start += line.len() as u32;
            }
            index
        }))
    }

    /// Where the first line starts whose key is not before this one.
    fn search(&self, key: &str) -> usize {
        let bytes = self.text.as_bytes();
        // Both bounds are always starts of lines.
        let (mut low, mut high) = (0, bytes.len());

        while low < high {
            let middle = low + (high - low) / 2;
            let start = memchr::memrchr(b'\n', &bytes[low..middle]).map_or(low, |at| low + at + 1);
            let line = &bytes[start..high];
            let end = memchr::memchr2(b'\t', b'\n', line).unwrap_or(line.len());
            if &line[..end] < key.as_bytes() {
                low = memchr::memchr(b'\n', line).map_or(high, |at| start + at + 1);
            } else {
                high = start;
            }
        }
        low
    }

    fn lines_from(&self, start: usize) -> impl Iterator<Item = (&'static str, Fields)> + use<> {
        self.text[start..].lines().map(|line| {
            let mut fields = line.split('\t');
            (fields.next().unwrap_or(""), fields)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_every_line_of_a_key_and_no_other_with_and_without_its_index() {
        let table = Table::new("a\t1\nab\t2\nab\t3\nb\t4\n");
        let values = |key| table.get(key).flatten().collect::<Vec<_>>();
        for _ in 0..SEARCHES_BEFORE_INDEX {
            assert_eq!((values("a"), values("ab"), values("b")), (vec!["1"], vec!["2", "3"], vec!["4"]));
            assert!(["", "aa", "c"].iter().all(|key| values(key).is_empty()));
        }
        assert!(table.index.get().is_some());
    }
}
