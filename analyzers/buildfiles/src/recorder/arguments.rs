//! A command's words as its compiler sees them: without launchers, and with response files read in.

use forelink_model::{Command, FilePath, Gap, GapKind, Origin, Span, Word};

use super::Recorder;
use crate::notes::CommandNote;
use crate::shell;
use crate::traced::Traced;

/// Programs that run the compiler that follows them, and leave its result as it is.
const COMPILER_LAUNCHERS: &[&str] =
    &["ccache", "sccache", "distcc", "icecc", "buildcache", "scorep", "f90cache"];

/// How many response files one command may read. They may name each other.
const MAX_RESPONSE_FILES: usize = 64;

pub(crate) fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

pub(crate) fn is_transparent_launcher(word: &Word) -> bool {
    COMPILER_LAUNCHERS.contains(&program_name(word.as_str()))
}

/// How many words stand before the compiler.
pub(crate) fn launcher_words(words: &[Word]) -> usize {
    if !words.first().is_some_and(is_transparent_launcher) {
        return 0;
    }
    words
        .iter()
        .position(|word| !is_transparent_launcher(word) && !word.as_str().starts_with('-'))
        .unwrap_or(0)
}

impl Recorder<'_> {
    pub fn unwrapped(&self, mut command: Command) -> Command {
        self.unwrap_arguments(&mut command, &mut CommandNote::default());
        command
    }

    pub(super) fn unwrap_arguments(&self, command: &mut Command, note: &mut CommandNote) {
        let launchers = launcher_words(&command.words);
        splice(command, note, 0..launchers, Vec::new());
        let (mut index, mut files) = (1, 0);

        while index < command.words.len() && files < MAX_RESPONSE_FILES {
            let word = command.text_of(index);
            let (file, count) = match (word.strip_prefix('@').or(word.strip_prefix("--options-file=")), word)
            {
                (Some(file), _) => (file, 1),
                (None, "--options-file" | "-optf") if index + 1 < command.words.len() => {
                    (command.text_of(index + 1), 2)
                }
                _ => {
                    index += 1;
                    continue;
                }
            };
            let words = self.response_file(command, file, command.span_of(index));
            splice(command, note, index..index + count, words);
            files += 1;
        }
    }

    fn response_file(&self, command: &Command, name: &str, span: Span) -> Vec<Word> {
        let path = command.folder.join(name);
        match self.read(path) {
            Ok(text) if self.is_written(path) => {
                shell::split_quoted(&Traced::new(text.as_str(), Origin::Computed(span)))
            }
            Ok(text) => {
                shell::split_quoted(&Traced::written(text.as_str(), Span::new(path, 0..text.as_str().len())))
            }
            Err(error) => {
                let gap = Gap::new(
                    GapKind::UnreadableFile,
                    FilePath::new(name).file_name(),
                    span,
                    format!("the response file `{name}` {error}, so its flags are unknown"),
                )
                .shared();
                vec![Traced::unknown(name, gap).to_word()]
            }
        }
    }
}

fn splice(command: &mut Command, note: &mut CommandNote, range: std::ops::Range<usize>, words: Vec<Word>) {
    for vanished in note.vanished.iter_mut().filter(|vanished| vanished.before > range.start) {
        vanished.before = vanished.before.max(range.end) - range.len() + words.len();
    }
    command.words.splice(range, words);
}
