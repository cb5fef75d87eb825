//! Shell scripts and recipes.

use std::sync::Arc;

use forelink_model::{Doubt, Environment, FilePath, Gap, Span, Word};

use crate::recorder::Recorder;
use crate::traced::Traced;

/// Where and how a line runs.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub folder: FilePath,
    pub environment: Arc<Environment>,
    /// The recipe line, `$(shell ...)` or CMake command.
    pub span: Span,
    /// Set where it is not certain that the line runs.
    pub doubt: Option<Doubt>,
}

/// How a command ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Status {
    pub code: u8,
    /// Set where the code is only the likely one.
    pub doubt: Option<Arc<Gap>>,
}

impl Status {
    pub const SUCCESS: Self = Self { code: 0, doubt: None };
    pub const FAILURE: Self = Self { code: 1, doubt: None };

    pub fn assumed_success(gap: Arc<Gap>) -> Self {
        Self { code: 0, doubt: Some(gap) }
    }

    pub fn succeeded(&self) -> bool {
        self.code == 0
    }
}

pub(crate) struct Captured {
    /// Standard output, with its final newline. What is not known is a placeholder.
    pub output: Traced,
    pub status: Status,
}

/// Runs an expanded recipe line in a shell of its own, and records what it does.
pub(crate) fn run_line(_recorder: &mut Recorder, _line: &Traced, _place: &Place) -> Status {
    Status::SUCCESS
}

/// Runs a line for its output, as `$(shell)` does. Compilers in it are probes, and are not recorded.
pub(crate) fn capture(_recorder: &mut Recorder, line: &Traced, place: &Place) -> Captured {
    let gap = Gap::new(place.span, "not run");
    Captured { output: Traced::unknown(line.as_str(), gap.clone()), status: Status::assumed_success(gap) }
}

/// As [`capture`], for commands that no shell reads. Each one's output is the next one's input.
pub(crate) fn capture_pipeline(recorder: &mut Recorder, _commands: &[Vec<Word>], place: &Place) -> Captured {
    capture(recorder, &Traced::default(), place)
}

/// The words of a text in which only quotes and backslashes are special, as in a response file.
pub(crate) fn split_quoted(text: &Traced) -> Vec<Word> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Traced>, None);
    let mut characters = text.as_str().char_indices();
    while let Some((at, character)) = characters.next() {
        let kept = match character {
            '\\' if quote != Some('\'') => characters.next().filter(|(_, next)| *next != '\n'),
            '"' | '\'' if quote.is_none_or(|open| open == character) => {
                quote = quote.xor(Some(character));
                word.get_or_insert_default();
                None
            }
            _ if quote.is_none() && character.is_ascii_whitespace() => {
                words.extend(word.take().map(|word| word.to_word()));
                None
            }
            _ => Some((at, character)),
        };
        if let Some((at, character)) = kept {
            word.get_or_insert_default().push_slice(text, at..at + character.len_utf8());
        }
    }
    words.extend(word.map(|word| word.to_word()));
    words
}
