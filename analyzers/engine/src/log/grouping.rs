//! From the messages of a log to their causes.

use forelink_model::{Environment, FilePath, Language};
use forelink_toolchain::messages::{MESSAGES, Message, recognise};
use forelink_toolchain::{Toolchain, ToolchainOptions};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{Cause, FAILURES, answer};

/// What comes after this many causes mostly follows from them.
const MAX_CAUSES: usize = 100;
const MAX_SUBJECTS: usize = 50;
const MAX_REMEMBERED: usize = 10_000;

/// How many lines may part an error from the note that explains it.
const NEAR_LINES: usize = 6;

/// One message, with all its quotes written `'`.
#[derive(Clone)]
pub(super) struct Said {
    pub text: String,
    pub line: usize,
    /// The source that it, or the log just before it, names.
    pub source: Option<String>,
}

impl Said {
    pub fn new(text: &[u8], line: usize, last_place: &[u8]) -> Self {
        let text = String::from_utf8_lossy(text).trim().replace(['‘', '’', '`', '"', '“', '”'], "'");
        let source = source_in(&text).or_else(|| source_in(&String::from_utf8_lossy(last_place)));
        Self { text, line, source }
    }

    fn is_warning(&self) -> bool {
        self.text.contains("arning:") && !self.text.contains("needed by") && !self.text.contains("ld: ")
    }

    fn is_failure(&self) -> bool {
        // Programs print the errors of their methods, and compilers quote the lines that they warn of.
        let is_figure = |after: &str| after.trim().to_lowercase().replace('d', "e").parse::<f64>().is_ok();
        let is_marked = |mark: &&str| self.text.split_once(mark).is_some_and(|(_, after)| !is_figure(after));
        let is_quoted = self.text.split_once(" | ").is_some_and(|(number, _)| number.parse::<u32>().is_ok());
        FAILURES.iter().any(is_marked)
            && !is_quoted
            && !MESSAGES.echoes.iter().any(|it| self.text.contains(it))
    }
}

pub(super) struct Grouping {
    toolchain: Toolchain,
    causes: IndexMap<String, Cause>,
    /// The cause of each message and subject so far, since a log repeats them thousands of times.
    known: FxHashMap<(&'static str, String), usize>,
    /// The latest warning that would explain a failure.
    hint: Option<Said>,
    /// The last command with libraries that the log has echoed.
    pub last_link: Vec<u8>,
}

impl Grouping {
    pub fn new() -> Self {
        let options = ToolchainOptions { no_probe: true, ..Default::default() };
        let (causes, known, hint, last_link) = Default::default();
        Self { toolchain: Toolchain::new(options, &Environment::default()), causes, known, hint, last_link }
    }

    pub fn is_empty(&self) -> bool {
        self.causes.is_empty()
    }

    pub fn finish(self) -> Vec<Cause> {
        self.causes.into_values().collect()
    }

    pub fn take(&mut self, said: Said) {
        let message = recognise(&said.text).map(|(message, _)| message);
        if message.is_some_and(|it| it.is_hint) {
            self.hint = Some(said);
            return;
        }
        if said.is_warning() || message.is_none() && !said.is_failure() {
            return;
        }

        let explains = |hint: &&Said| match &hint.source {
            Some(_) => hint.source == said.source && message.is_none(),
            None => said.line <= hint.line + 2,
        };
        if let Some(hint) = self.hint.as_ref().filter(explains) {
            return self.add(hint.clone());
        }

        // A compiler says what is wrong, and in a note which flag it wants.
        let is_explained =
            |last: &Cause| last.answer.is_none() && last.count == 1 && said.line <= last.line + NEAR_LINES;
        if said.text.contains("note:") && self.causes.last().is_some_and(|(_, last)| is_explained(last)) {
            self.causes.pop();
        }
        self.add(said);
    }

    /// Counts a message as a failure, whether or not it is a known one.
    pub fn add(&mut self, said: Said) {
        let recognised = recognise(&said.text);
        let identity = recognised.map(|(message, subject)| (message.says[0].as_str(), subject.to_owned()));
        let known = identity.as_ref().and_then(|identity| self.known.get(identity)).copied();
        // Once a compiler has lost its way in a source, its other complaints follow from that.
        let of_source = || {
            self.causes
                .values()
                .rposition(|it| said.source.is_some() && it.source == said.source && !is_of_link(it))
        };
        if let Some(index) = known.or_else(|| if recognised.is_none() { of_source() } else { None }) {
            self.causes[index].count += 1;
            return;
        }

        let answer = recognised.map(|(message, subject)| self.answer(message, subject));
        let group = answer.as_ref().map_or(format!("in {:?}", said.source), |answer| answer.group.clone());
        if self.causes.len() >= MAX_CAUSES && !self.causes.contains_key(&group) {
            return;
        }

        let entry = self.causes.entry(group);
        if let Some(identity) = identity.filter(|_| self.known.len() < MAX_REMEMBERED) {
            self.known.insert(identity, entry.index());
        }

        let subject = answer.as_ref().map(|answer| answer.subject.clone()).filter(|it| !it.is_empty());
        let (rule, answer) = answer.map_or((None, None), |answer| (answer.rule, Some(answer.text)));
        let Said { text, line, source } = said;
        let cause =
            entry.or_insert(Cause { text, line, count: 0, subjects: Vec::new(), source, rule, answer });
        cause.count += 1;
        if let Some(subject) =
            subject.filter(|it| cause.subjects.len() < MAX_SUBJECTS && !cause.subjects.contains(it))
        {
            cause.subjects.push(subject);
        }
    }

    fn answer(&self, message: &'static Message, subject: &str) -> answer::Answer {
        answer::answer(&self.toolchain, message, subject, &String::from_utf8_lossy(&self.last_link))
    }
}

fn is_of_link(cause: &Cause) -> bool {
    cause.rule.is_some_and(|rule| !rule.starts_with("compile/") && rule != "device/kernel-in-host-source")
}

/// The file name in `src/a.f90:12:` or `a.cu(12):`.
fn source_in(line: &str) -> Option<String> {
    let mut words = line.split([':', '(', ' ']).take(8).filter(|word| word.contains('.'));
    let is_source = |name: &FilePath| {
        Language::of(*name).is_some()
            || matches!(name.extension(), "h" | "hpp" | "cuh" | "txt" | "build" | "cmake")
    };
    // Only the name is made a path, since `..` would have the disk asked.
    let path = |word: &str| Some(FilePath::new(word.rsplit('/').next()?));
    words.find_map(|word| path(word).filter(is_source)).map(|name| name.file_name().to_owned())
}
