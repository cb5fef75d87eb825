//! Changes to text.

use crate::Span;

/// Replaces a span. Lines in `text` end in `\n`, whatever the file's own ending is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    pub fn replace(span: Span, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    pub fn before(span: Span, text: impl Into<String>) -> Self {
        Self::replace(span.at_start(), text)
    }

    pub fn after(span: Span, text: impl Into<String>) -> Self {
        Self::replace(span.at_end(), text)
    }

    pub fn delete(span: Span) -> Self {
        Self::replace(span, "")
    }
}

/// Edits that belong together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Patch {
    /// What the user reads: "Add -rdc=true to NVCCFLAGS".
    pub title: String,
    pub edits: Vec<Edit>,
}
