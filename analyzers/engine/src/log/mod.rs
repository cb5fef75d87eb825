//! Reads the output of a failed build or job, and finds its few causes.

mod answer;
mod matching;
#[cfg(test)]
mod tests;

use std::io::{self, BufRead, Read};
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use forelink_model::Environment;
use forelink_toolchain::messages::{MESSAGES, recognise};
use forelink_toolchain::{Toolchain, ToolchainOptions};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

/// The rest of a longer line is passed over. Only commands are that long.
const MAX_LINE_BYTES: u64 = 64 << 10;
/// What comes after this many causes mostly follows from them.
const MAX_CAUSES: usize = 100;
const MAX_SUBJECTS: usize = 50;
const MAX_REMEMBERED: usize = 10_000;

/// How tools mark a failure that no known message describes.
const FAILURES: [&str; 12] = [
    "error:",
    "Error:",
    "ERROR:",
    "error #",
    "fatal ",
    "CMake Error",
    "*** ",
    "<ERROR>",
    "ERROR ",
    "-S-",
    "-F-",
    "Segmentation fault",
];

/// Finds the few lines that are worth a closer look, by the longest run of words in each message.
static SIEVE: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let patterns = MESSAGES.all.iter().flat_map(|message| &message.says);
    let runs = patterns.filter_map(|it| it.split(['\'', '…', '{', '}']).max_by_key(|run| run.len()));
    AhoCorasick::new(runs.chain(FAILURES)).expect("a few short texts")
});

/// The lines of a log that have one cause.
#[derive(Clone, Debug)]
pub struct Cause {
    /// The first of them, and its number.
    pub text: String,
    pub line: usize,
    pub count: usize,
    /// The symbols, files or flags that they name, demangled.
    pub subjects: Vec<String>,
    /// The source that the log last named before it.
    pub source: Option<String>,
    /// Both are `None` for an error that is not forelink's business.
    pub rule: Option<&'static str>,
    pub answer: Option<String>,
}

struct Reading {
    toolchain: Toolchain,
    causes: IndexMap<String, Cause>,
    /// The cause of each message and subject so far, since a log repeats them thousands of times.
    known: FxHashMap<(&'static str, String), usize>,
    last_link: Vec<u8>,
    last_place: Vec<u8>,
}

/// In the order in which they first show. It holds one line at a time.
pub fn causes(mut log: impl BufRead) -> io::Result<Vec<Cause>> {
    let toolchain =
        Toolchain::new(ToolchainOptions { no_probe: true, ..Default::default() }, &Environment::default());
    let (causes, known, last_link, last_place) = Default::default();
    let mut reading = Reading { toolchain, causes, known, last_link, last_place };

    let (mut line, mut number) = (Vec::new(), 0);
    while log.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        if line.last() != Some(&b'\n') {
            log.skip_until(b'\n')?;
        }
        if memchr::memchr(0x1b, &line).is_some() {
            line = anstream::adapter::strip_bytes(&line).into_vec();
        }
        number += 1;
        reading.take(&line, number);
        line.clear();
    }
    Ok(reading.causes.into_values().collect())
}

impl Reading {
    fn take(&mut self, line: &[u8], number: usize) {
        if !SIEVE.is_match(line) {
            let has = |text: &[u8]| memchr::memmem::find(line, text).is_some();
            // gfortran and ld name the place on a line of its own.
            if line.trim_ascii_end().ends_with(b":") {
                line.clone_into(&mut self.last_place);
            } else if has(b" -l") && !has(b" -c ") {
                line.clone_into(&mut self.last_link);
            }
            return;
        }

        let text = String::from_utf8_lossy(line).trim().replace(['‘', '’', '`', '"', '“', '”'], "'");
        let recognised = recognise(&text);
        let is_failure = || {
            FAILURES.iter().any(|it| text.contains(it)) && !MESSAGES.echoes.iter().any(|it| text.contains(it))
        };
        if text.contains("arning:") && !text.contains("needed by") && !text.contains("ld: ")
            || recognised.is_none() && !is_failure()
        {
            return;
        }

        // CMake says where it stops, and on the next lines why.
        let is_heading = |last: &Cause| {
            last.rule.is_none() && last.text.starts_with("CMake Error") && number <= last.line + 2
        };
        if recognised.is_some() && self.causes.last().is_some_and(|(_, last)| is_heading(last)) {
            self.causes.pop();
        }

        let identity = recognised.map(|(message, subject)| (message.says[0].as_str(), subject.to_owned()));
        if let Some(&index) = identity.as_ref().and_then(|identity| self.known.get(identity)) {
            self.causes[index].count += 1;
            return;
        }

        let source = source_in(&text).or_else(|| source_in(&String::from_utf8_lossy(&self.last_place)));
        let link = String::from_utf8_lossy(&self.last_link);
        let answer =
            recognised.map(|(message, subject)| answer::answer(&self.toolchain, message, subject, &link));
        let group = answer.as_ref().map_or(format!("in {source:?}"), |answer| answer.group.clone());
        if self.causes.len() >= MAX_CAUSES && !self.causes.contains_key(&group) {
            return;
        }

        let subject = answer.as_ref().map(|answer| answer.subject.clone()).filter(|it| !it.is_empty());
        let (rule, answer) = answer.map(|answer| (answer.rule, answer.text)).unzip();
        let entry = self.causes.entry(group);
        if let Some(identity) = identity.filter(|_| self.known.len() < MAX_REMEMBERED) {
            self.known.insert(identity, entry.index());
        }

        let cause = entry.or_insert(Cause {
            text,
            line: number,
            count: 0,
            subjects: Vec::new(),
            source,
            rule,
            answer,
        });
        cause.count += 1;
        if let Some(subject) =
            subject.filter(|it| cause.subjects.len() < MAX_SUBJECTS && !cause.subjects.contains(it))
        {
            cause.subjects.push(subject);
        }
    }
}

/// The file name in `src/a.f90:12:` or `a.cu(12):`.
fn source_in(line: &str) -> Option<String> {
    let mut names = line.split([':', '(', ' ']).map(forelink_model::FilePath::new).take(8);
    let is_source = |name: &forelink_model::FilePath| {
        forelink_model::Language::of(*name).is_some()
            || matches!(name.extension(), "h" | "hpp" | "cuh" | "txt" | "build" | "cmake")
    };
    names.find(is_source).map(|name| name.file_name().to_owned())
}
