//! The words of a command that a build system puts together itself.

use forelink_model::{Doubt, Origin, Word};

use crate::traced::Traced;

/// The doubts about a command that none of its words carries.
#[derive(Clone, Default)]
pub struct Doubts {
    /// Anything about it may be different.
    pub whole: Option<Doubt>,
    pub passed_over: Vec<Word>,
}

impl Doubts {
    pub fn is_empty(&self) -> bool {
        self.whole.is_none() && self.passed_over.is_empty()
    }
}

pub fn plain(text: &str) -> Word {
    Word::new(text, Origin::Outside)
}

/// A flag that a setting stands for, shown at that setting's value.
pub fn flag_from(text: &str, value: &Traced) -> Word {
    let span = value.runs().iter().find_map(|run| run.to_piece().span());
    span.map_or_else(|| plain(text), |span| value.derive(text, span).to_word())
}

/// Drops the doubts that change nothing that is checked: whether a warning is on, and the value of a macro
/// that is known to be defined, such as a commit's hash.
pub fn settle(word: &mut Word) {
    let text = word.as_str();
    let name = text.strip_prefix("-D").and_then(|definition| definition.split_once('='));
    if word.is_unknown() && name.is_some_and(|(name, _)| !name.contains('‹')) {
        // Each mark takes three bytes, so the word's pieces still fit.
        (word.text, word.doubt) = (text.replace(['‹', '›'], "___").into(), None);
    } else if !word.is_unknown() && text.starts_with("-W") && !text.contains(',') {
        word.doubt = None;
    }
}
