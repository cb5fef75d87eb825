//! Shell scripts and recipes.

mod branches;
mod builtins;
mod dispatch;
mod expansion;
mod filtering;
mod front_end;
mod grammar;
mod hosted;
mod passed_over;
mod programs;
mod real;
mod run;
mod script;
pub(crate) mod stamps;
mod test;
#[cfg(test)]
pub(crate) mod tests;
mod unset;
mod variables;

use std::sync::Arc;

use forelink_model::{Command, Doubt, Environment, FilePath, Gap, Span, Word};

use self::dispatch::Call;
pub(crate) use self::filtering::filters::version_key;
pub(crate) use self::front_end::Scripts;
pub(crate) use self::hosted::{Finished, Setting, run_hosted};
use self::run::Shell;
pub(crate) use self::script::has_shell_interpreter;
pub(crate) use self::unset::unset_gap;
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

impl Place {
    /// Where a command of a script or recipe runs.
    pub fn of(command: &Command) -> Self {
        let Command { folder, environment, span, doubt, .. } = command;
        Self { folder: *folder, environment: environment.clone(), span: *span, doubt: doubt.clone() }
    }

    /// For asking the toolchain what a name means here.
    pub fn lookup<'p>(&'p self, recorder: &Recorder<'p>) -> forelink_toolchain::Place<'p> {
        forelink_toolchain::Place {
            folder: self.folder,
            environment: &self.environment,
            reader: recorder.reader,
        }
    }

    /// A variable of the environment, unless it is empty.
    pub fn variable(&self, name: &str) -> Option<Traced> {
        self.environment.variables.get(&name.into()).filter(|word| !word.text.is_empty()).map(Traced::from)
    }

    /// The command of these items. Their marks are the words that it may also have.
    pub fn command(&self, items: &[Traced]) -> Command {
        let words = items.iter().filter(|item| !item.is_empty()).map(Traced::to_argument);
        Command {
            words: words.collect(),
            passed_over: items.iter().flat_map(|item| item.passed_over_words("")).collect(),
            folder: self.folder,
            environment: self.environment.clone(),
            span: self.span,
            doubt: self.doubt.clone(),
        }
    }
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

    fn of(holds: bool, doubt: Option<Doubt>) -> Self {
        Self { code: u8::from(!holds), doubt: doubt.map(|doubt| doubt.gap().clone()) }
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
pub(crate) fn run_line(recorder: &mut Recorder, line: &Traced, place: &Place) -> Status {
    let mut shell = Shell::new(recorder, place);
    shell.run_text(line, place.span).ok();
    shell.status
}

/// The compiles and links that a script would start. None of them is recorded.
pub(crate) fn tools_started_by(recorder: &mut Recorder, words: &[Word], place: &Place) -> Vec<Command> {
    // It runs once for each compile, so each run has the whole allowance of work.
    let outer = (recorder.intercepted.replace(Vec::new()), recorder.shell_work);
    let words: Vec<_> = words.iter().map(Traced::from).collect();
    Shell::new(recorder, place).call_program(Call::new(&words, place.span)).ok();

    let started = recorder.intercepted.take();
    (recorder.intercepted, recorder.shell_work) = outer;
    started.unwrap_or_default()
}

/// Runs a line for its output, as `$(shell)` does. Compilers in it are probes, and are not recorded.
pub(crate) fn capture(recorder: &mut Recorder, line: &Traced, place: &Place) -> Captured {
    probe(recorder, line, place, |shell| drop(shell.run_text(line, place.span)))
}

/// As [`capture`], for commands that no shell reads. Each one's output is the next one's input.
pub(crate) fn capture_pipeline(recorder: &mut Recorder, commands: &[Vec<Word>], place: &Place) -> Captured {
    let quoted = |word: &Word| {
        Traced::from(word).derive(format!("'{}'", word.text.replace('\'', "'\\''")), place.span)
    };
    let line = Traced::join(commands.iter().map(|words| Traced::join(words.iter().map(quoted), " ")), " | ");
    probe(recorder, &line, place, |shell| {
        for (index, words) in commands.iter().enumerate() {
            if index > 0 {
                shell.input = shell.output.replace(Traced::default());
            }
            let words: Vec<_> = words.iter().map(Traced::from).collect();
            shell.call_program(Call::new(&words, place.span)).ok();
        }
    })
}

fn probe(recorder: &mut Recorder, line: &Traced, place: &Place, run: impl FnOnce(&mut Shell)) -> Captured {
    let mut shell = Shell::new(recorder, place);
    (shell.is_probing, shell.output) = (true, Some(Traced::default()));
    run(&mut shell);
    let mut captured = Captured { output: shell.output.unwrap_or_default(), status: shell.status };
    if recorder.options.allow_shell {
        real::settle(&mut captured, "sh", line, place.folder, &place.environment, place.span);
    }
    captured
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
