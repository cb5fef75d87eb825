//! Places in files.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use crate::FilePath;

/// A range of bytes in a file's [`Text`](crate::Text).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub file: FilePath,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FilePath, range: Range<usize>) -> Self {
        // The limit on a file's size keeps every offset within 32 bits.
        Self { file, start: range.start as u32, end: range.end as u32 }
    }

    /// The empty span at `offset`.
    pub fn at(file: FilePath, offset: usize) -> Self {
        Self::new(file, offset..offset)
    }

    /// The place of `part`, which was cut from the file's `text` by any method of `str`.
    pub fn of_part(file: FilePath, text: &str, part: &str) -> Self {
        let start = part.as_ptr().addr().wrapping_sub(text.as_ptr().addr()).min(text.len());
        Self::new(file, start..text.len().min(start + part.len()))
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn at_start(self) -> Self {
        Self { end: self.start, ..self }
    }

    pub fn at_end(self) -> Self {
        Self { start: self.end, ..self }
    }

    pub fn contains(self, other: Self) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }

    /// The smallest span that holds both, or this one where the files differ.
    pub fn cover(self, other: Self) -> Self {
        if self.file != other.file {
            return self;
        }
        Self { start: self.start.min(other.start), end: self.end.max(other.end), ..self }
    }
}

impl Hash for Span {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.file.hash(state);
        // Nothing else hashes a `u128`, which is how `shape_of` knows the offsets.
        state.write_u128(u128::from(self.start) << 32 | u128::from(self.end));
    }
}

/// A hash of `value` that leaves out the offsets of its spans, so most typing does not change it.
pub fn shape_of(value: &impl Hash) -> u64 {
    let mut hasher = ShapeHasher(rustc_hash::FxHasher::default());
    value.hash(&mut hasher);
    hasher.finish()
}

struct ShapeHasher(rustc_hash::FxHasher);

impl Hasher for ShapeHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.write(bytes);
    }

    fn write_u128(&mut self, _offsets: u128) {}

    fn finish(&self) -> u64 {
        self.0.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_ignores_offsets_and_nothing_else() {
        let (a, b) = (FilePath::new("/a.c"), FilePath::new("/b.c"));
        let shape = shape_of(&("f", Span::at(a, 1)));
        assert_eq!(shape, shape_of(&("f", Span::at(a, 9))));
        assert_ne!(shape, shape_of(&("g", Span::at(a, 1))));
        assert_ne!(shape, shape_of(&("f", Span::at(b, 1))));
    }
}
