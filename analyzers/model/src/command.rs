//! The commands that a build would run, before anything is made of their flags.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Doubt, FilePath, Name, Span, Word};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// The program, then its arguments. Launchers such as ccache are gone, and response files are read in.
    pub words: Vec<Word>,
    pub folder: FilePath,
    pub environment: Arc<Environment>,
    /// The recipe line, script line or CMake command behind it.
    pub span: Span,
    /// Set where it is not certain that the command runs.
    pub doubt: Option<Doubt>,
    /// The words that a branch would have added, had it not been passed over on an assumption. Each carries
    /// that doubt. An empty word stands for words that were not worked out.
    pub passed_over: Vec<Word>,
}

/// An index into [`Command::words`].
pub type WordIndex = usize;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Environment {
    pub variables: BTreeMap<Name, Word>,
    /// What `module load` has loaded, in order: `openmpi/4.1.5`.
    pub modules: Vec<Word>,
}

impl Environment {
    pub fn get(&self, variable: &str) -> Option<&'static str> {
        self.variables.get(&Name::from(variable)).map(Word::as_str)
    }
}

impl Command {
    /// The place to show for a word.
    pub fn span_of(&self, word: WordIndex) -> Span {
        self.words.get(word).and_then(Word::span).unwrap_or(self.span)
    }

    pub fn text_of(&self, word: WordIndex) -> &'static str {
        self.words.get(word).map_or("", Word::as_str)
    }

    pub fn position(&self, wanted: impl Fn(&str) -> bool) -> Option<WordIndex> {
        self.words.iter().position(|word| wanted(word.as_str()))
    }
}
