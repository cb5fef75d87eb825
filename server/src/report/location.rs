//! A span as people and other programs read it.

use std::sync::Arc;

use forelink_model::{FilePath, Files, Span, Text};
use serde::Serialize;

#[derive(Clone, Serialize)]
pub struct Location {
    /// From the working folder.
    pub file: String,
    pub range: Range,
    #[serde(skip)]
    pub text: Arc<Text>,
    /// Always within `text`, and on character boundaries.
    #[serde(skip)]
    pub bytes: std::ops::Range<usize>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Range {
    pub start: Point,
    pub end: Point,
}

#[derive(Clone, Copy, Serialize)]
pub struct Point {
    pub line: usize,
    pub column: usize,
}

impl Location {
    pub fn new(span: Span, files: &Files, working_folder: FilePath) -> Self {
        let text = files.read(span.file).unwrap_or_else(|_| Arc::new(Text::new("")));
        let [start, end] =
            [span.start, span.end.max(span.start)].map(|at| text.as_str().floor_char_boundary(at as usize));
        let point = |offset| {
            let position = text.position(offset);
            Point { line: position.line, column: position.column }
        };
        let range = Range { start: point(start), end: point(end) };
        Self { file: span.file.relative_to(working_folder), range, text, bytes: start..end }
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}:{}", self.file, self.range.start.line, self.range.start.column)
    }
}
