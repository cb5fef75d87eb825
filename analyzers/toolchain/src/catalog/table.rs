//! The generated tables. Each is sorted text, searched where it lies, so that nothing is ever loaded.

/// Lines of tab-separated fields, sorted by their first field's bytes.
#[derive(Clone, Copy)]
pub struct Table(pub &'static str);

pub type Fields = std::str::Split<'static, char>;

impl Table {
    /// The other fields of each line that starts with `key`.
    pub fn get(self, key: &str) -> impl Iterator<Item = Fields> {
        self.starting_at(key).map_while(move |(found, fields)| (found == key).then_some(fields))
    }

    pub fn all(self) -> impl Iterator<Item = (&'static str, Fields)> {
        self.starting_at("")
    }

    fn starting_at(self, key: &str) -> impl Iterator<Item = (&'static str, Fields)> + use<> {
        let bytes = self.0.as_bytes();
        // Both bounds are always starts of lines.
        let (mut low, mut high) = (0, bytes.len());

        while low < high {
            let middle = low + (high - low) / 2;
            let start =
                bytes[low..middle].iter().rposition(|byte| *byte == b'\n').map_or(low, |at| low + at + 1);
            let line = &bytes[start..high];
            let end = line.iter().position(|byte| matches!(byte, b'\t' | b'\n')).unwrap_or(line.len());
            if &line[..end] < key.as_bytes() {
                low = memchr::memchr(b'\n', line).map_or(high, |at| start + at + 1);
            } else {
                high = start;
            }
        }

        self.0[low..].lines().map(|line| {
            let mut fields = line.split('\t');
            (fields.next().unwrap_or(""), fields)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_every_line_of_a_key_and_no_other() {
        let table = Table("a\t1\nab\t2\nab\t3\nb\t4\n");
        let values = |key| table.get(key).flatten().collect::<Vec<_>>();
        assert_eq!((values("a"), values("ab"), values("b")), (vec!["1"], vec!["2", "3"], vec!["4"]));
        assert!(["", "aa", "c"].iter().all(|key| values(key).is_empty()));
    }
}
