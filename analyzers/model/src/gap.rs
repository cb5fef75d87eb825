//! What forelink could not know.

use std::sync::Arc;

use crate::Span;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gap {
    pub span: Span,
    /// What is unknown, then the remedy: "`$(shell ./conf)` was not run; set LIBS with -D LIBS=...".
    pub message: String,
}

impl Gap {
    pub fn new(span: Span, message: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { span, message: message.into() })
    }
}

/// Why a value may not be what the real build sees.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Doubt {
    /// The value is the likely one: it was taken from a branch or a probe whose outcome was assumed.
    /// What depends on it is at most a warning.
    Assumed(Arc<Gap>),
    /// The value is only a placeholder. It may stand for any number of words.
    Unknown(Arc<Gap>),
}

impl Doubt {
    pub fn gap(&self) -> &Arc<Gap> {
        match self {
            Self::Assumed(gap) | Self::Unknown(gap) => gap,
        }
    }
}
