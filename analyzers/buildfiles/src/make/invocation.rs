//! A `make` command line.

use std::sync::Arc;

use forelink_model::{Command, Doubt, Environment, FilePath, Gap, Name, Span};

use super::syntax::parse_assignment;
use crate::traced::Traced;

#[derive(Clone, Debug)]
pub(super) struct Invocation {
    pub folder: FilePath,
    /// What a parent or script that was not followed this far would set.
    pub expected: Vec<super::callers::Supplied>,
    /// From `-f`. Without any, make looks for its usual names.
    pub makefiles: Vec<Name>,
    pub include_folders: Vec<Name>,
    pub goals: Vec<Name>,
    /// `NAME=VALUE` words, those of the calling makes first.
    pub definitions: Vec<Traced>,
    /// From `--eval`.
    pub statements: Vec<Traced>,
    pub environment: Arc<Environment>,
    /// The variables that a script gave the outermost make.
    pub configuration: Option<Name>,
    pub level: usize,
    pub span: Span,
    pub doubt: Option<Doubt>,
    pub environment_overrides: bool,
    pub lacks_builtin_rules: bool,
    pub lacks_builtin_variables: bool,
    pub always_makes: bool,
    pub ignores_errors: bool,
    /// `-n`, `-q`, `--version` and the like.
    pub builds_nothing: bool,
}

/// The long spellings of the options that matter.
const LONG_OPTIONS: [(&str, char); 23] = [
    ("always-make", 'B'),
    ("assume-new", 'W'),
    ("assume-old", 'o'),
    ("directory", 'C'),
    ("dry-run", 'n'),
    ("environment-overrides", 'e'),
    ("eval", 'E'),
    ("file", 'f'),
    ("help", 'h'),
    ("ignore-errors", 'i'),
    ("include-dir", 'I'),
    ("jobs", 'j'),
    ("just-print", 'n'),
    ("load-average", 'l'),
    ("makefile", 'f'),
    ("new-file", 'W'),
    ("no-builtin-rules", 'r'),
    ("no-builtin-variables", 'R'),
    ("old-file", 'o'),
    ("question", 'q'),
    ("touch", 't'),
    ("version", 'v'),
    ("what-if", 'W'),
];

const OPTIONS_WITH_VALUES: &str = "CEfIjlOoW";

/// The letters of one option word, and the value that is joined to the last of them.
fn split_option(word: &str) -> (String, Option<&str>) {
    if let Some(long) = word.strip_prefix("--") {
        let (name, value) = long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
        let letters = LONG_OPTIONS.iter().filter(|(own, _)| *own == name).map(|(_, letter)| letter);
        return (letters.collect(), value);
    }
    let letters = word.trim_start_matches('-');
    let end = letters.find(|letter| OPTIONS_WITH_VALUES.contains(letter)).map_or(letters.len(), |at| at + 1);
    let (letters, value) = letters.split_at(end);
    (letters.to_owned(), Some(value).filter(|value| !value.is_empty()))
}

impl Invocation {
    pub fn new(folder: FilePath, environment: Arc<Environment>, span: Span) -> Self {
        Self {
            expected: Vec::new(),
            folder,
            makefiles: Vec::new(),
            include_folders: Vec::new(),
            goals: Vec::new(),
            definitions: Vec::new(),
            statements: Vec::new(),
            environment,
            configuration: None,
            level: 0,
            span,
            doubt: None,
            environment_overrides: false,
            lacks_builtin_rules: false,
            lacks_builtin_variables: false,
            always_makes: false,
            ignores_errors: false,
            builds_nothing: false,
        }
    }

    /// The run that `command` starts, with what `MAKEFLAGS` brings from the `caller`.
    /// It fails where an unknown word decides what is built.
    pub fn parse(command: &Command, caller: Option<&Self>) -> Result<Self, Arc<Gap>> {
        let fresh = Self::new(command.folder, command.environment.clone(), command.span);
        let mut own = Self { doubt: command.doubt.clone(), ..fresh };
        if let Some(caller) = caller {
            own.inherit(caller);
        }

        let mut words = command.words.iter().skip(1).map(Traced::from).peekable();
        while let Some(word) = words.next() {
            if !word.as_str().starts_with('-') {
                own.take_operand(word)?;
                continue;
            }
            let (letters, joined) = split_option(word.as_str());
            own.take_switches(&letters);
            let is_count =
                |next: &Traced| next.unknown_gap().is_some() || next.as_str().parse::<f64>().is_ok();
            let value = match (letters.chars().last(), joined) {
                (_, Some(joined)) => Some(word.slice_of(joined)),
                (Some('j' | 'l'), None) => words.next_if(is_count),
                (Some('C' | 'E' | 'f' | 'I' | 'o' | 'W'), None) => words.next(),
                _ => None,
            };
            if let (Some(letter), Some(value)) = (letters.chars().last(), value) {
                own.take_option(letter, value)?;
            }
        }

        if caller.is_none() && !own.definitions.is_empty() {
            own.configuration = Some(Traced::join(&own.definitions, " ").as_str().into());
        }
        Ok(own)
    }

    fn inherit(&mut self, caller: &Self) {
        self.definitions.clone_from(&caller.definitions);
        self.include_folders.clone_from(&caller.include_folders);
        self.configuration = caller.configuration;
        self.level = caller.level + 1;
        self.environment_overrides = caller.environment_overrides;
        self.lacks_builtin_rules = caller.lacks_builtin_rules;
        self.lacks_builtin_variables = caller.lacks_builtin_variables;
        self.always_makes = caller.always_makes;
        self.ignores_errors = caller.ignores_errors;
    }

    fn take_operand(&mut self, word: Traced) -> Result<(), Arc<Gap>> {
        match (parse_assignment(word.as_str()), word.unknown_gap()) {
            (Some(_), _) => self.definitions.push(word),
            (None, Some(gap)) => return Err(gap.clone()),
            (None, None) => {
                self.goals.extend(Some(Name::from(word.as_str())).filter(|goal| !goal.is_empty()))
            }
        }
        Ok(())
    }

    fn take_option(&mut self, letter: char, value: Traced) -> Result<(), Arc<Gap>> {
        match (letter, value.unknown_gap()) {
            ('C' | 'f', Some(gap)) => return Err(gap.clone()),
            ('C', _) => self.folder = self.folder.join(value.as_str()),
            ('f', _) => self.makefiles.push(value.as_str().into()),
            ('I', _) => self.include_folders.push(value.as_str().into()),
            ('E', _) => self.statements.push(value),
            _ => {}
        }
        Ok(())
    }

    fn take_switches(&mut self, letters: &str) {
        self.environment_overrides |= letters.contains('e');
        self.lacks_builtin_rules |= letters.contains(['r', 'R']);
        self.lacks_builtin_variables |= letters.contains('R');
        self.always_makes |= letters.contains('B');
        self.ignores_errors |= letters.contains('i');
        self.builds_nothing |= letters.contains(['n', 'q', 't', 'v', 'h']);
    }

    /// Takes in the switches that a makefile has added to `MAKEFLAGS`.
    pub fn take_makeflags(&mut self, flags: &str) {
        for word in flags.split_ascii_whitespace().filter(|word| word.starts_with('-')) {
            self.take_switches(&split_option(word).0.replace(['n', 'q', 't', 'v', 'h'], ""));
        }
    }
}
