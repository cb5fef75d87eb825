//! A command's arguments, and those that wrappers and files add to them.

use std::sync::Arc;

use forelink_model::{Command, Doubt, Gap, Name, Word, WordIndex};

#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub text: &'static str,
    /// The word that holds it, or that brings it in. `None` where the driver adds it.
    pub word: Option<WordIndex>,
}

pub type Arguments = std::iter::Peekable<std::vec::IntoIter<Argument>>;

impl Argument {
    pub fn all_after(command: &Command, program: WordIndex) -> Vec<Self> {
        let words = command.words.iter().enumerate().skip(program + 1);
        words.map(|(index, word)| Self { text: word.as_str(), word: Some(index) }).collect()
    }

    /// The words of a variable that adds flags.
    pub fn all_in(value: Option<&str>) -> Vec<Self> {
        value.and_then(shlex::split).unwrap_or_default().iter().map(|word| Self::added(word)).collect()
    }

    pub fn added(text: &str) -> Self {
        Self { text: Name::from(text).as_str(), word: None }
    }

    /// A part of the same word.
    pub fn part(self, text: &'static str) -> Self {
        Self { text, ..self }
    }

    /// Text that the same word brings in.
    pub fn bringing(self, text: &str) -> Self {
        self.part(Name::from(text).as_str())
    }

    pub fn source(self, command: &Command) -> Option<&Word> {
        command.words.get(self.word?)
    }

    /// Why its text is only a placeholder.
    pub fn unknown(self, command: &Command) -> Option<Arc<Gap>> {
        match &self.source(command)?.doubt {
            Some(Doubt::Unknown(gap)) => Some(Arc::clone(gap)),
            _ => None,
        }
    }

    /// The value of `flag`, joined to it or in the next argument.
    pub fn value_of(self, flag: &str, rest: &mut Arguments) -> Option<Self> {
        match self.text.strip_prefix(flag)? {
            "" => rest.next(),
            value => Some(self.part(value)),
        }
    }
}
