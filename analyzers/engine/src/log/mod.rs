//! Reads the output of a failed build or job, and finds its few causes.

mod answer;
mod grouping;
mod matching;
#[cfg(test)]
mod tests;

use std::io::{self, BufRead, Read};
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use forelink_toolchain::messages::MESSAGES;

use self::grouping::{Grouping, Said};

/// The rest of a longer line is passed over. Only commands are that long.
const MAX_LINE_BYTES: u64 = 64 << 10;

/// What CMake says after this much of one error is only advice.
const MAX_PARAGRAPH_BYTES: usize = 300;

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
    AhoCorasick::new(runs.chain(FAILURES).chain(MESSAGES.endings.iter().map(String::as_str)))
        .expect("a few short texts")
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
    /// The rule that predicts such a failure.
    pub rule: Option<&'static str>,
    /// `None` for an error that is not forelink's business.
    pub answer: Option<String>,
}

struct Reading {
    grouping: Grouping,
    /// gfortran and ld name the place on a line of its own.
    last_place: Vec<u8>,
    /// An error of CMake that may go on in the next line, and the number of its first.
    paragraph: Option<(Vec<u8>, usize)>,
}

/// In the order in which they first show. It holds two lines at a time.
pub fn causes(mut log: impl BufRead) -> io::Result<Vec<Cause>> {
    let mut reading = Reading { grouping: Grouping::new(), last_place: Vec::new(), paragraph: None };
    let (mut line, mut line_before, mut number) = (Vec::new(), Vec::new(), 0);
    while log.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        if line.last() != Some(&b'\n') {
            log.skip_until(b'\n')?;
        }
        if memchr::memchr(0x1b, &line).is_some() {
            line = anstream::adapter::strip_bytes(&line).into_vec();
        }
        number += 1;
        if !reading.extends_paragraph(&line, number) {
            reading.take(&line, number, &line_before);
        }
        std::mem::swap(&mut line, &mut line_before);
        line.clear();
    }

    reading.end_paragraph();
    Ok(reading.grouping.finish())
}

impl Reading {
    fn take(&mut self, line: &[u8], number: usize, line_before: &[u8]) {
        let has = |text: &[u8]| memchr::memmem::find(line, text).is_some();
        if line.starts_with(b"CMake Error") {
            self.paragraph = Some((line.trim_ascii().to_vec(), number));
            return;
        }
        if line.trim_ascii_end().ends_with(b":") {
            line.clone_into(&mut self.last_place);
        }
        if !SIEVE.is_match(line) {
            if has(b" -l") && !has(b" -c ") {
                line.clone_into(&mut self.grouping.last_link);
            }
            return;
        }

        self.grouping.take(Said::new(line, number, &self.last_place));

        // A build that has failed has a cause, even in words that are not known here.
        let is_ending = MESSAGES.endings.iter().any(|it| has(it.as_bytes())) && !has(b"(ignored)");
        if is_ending && self.grouping.is_empty() && !line_before.trim_ascii().is_empty() {
            self.grouping.add(Said::new(line_before, number - 1, b""));
        }
    }

    /// CMake says where it stops, and why in the indented lines that follow.
    fn extends_paragraph(&mut self, line: &[u8], number: usize) -> bool {
        let Some((text, first)) = &mut self.paragraph else { return false };
        // Its list of what was not found has no indent.
        let is_list = text.windows(8).any(|it| it == b"NOTFOUND") && number <= *first + 2;
        if !line.first().is_some_and(u8::is_ascii_whitespace) && !is_list {
            self.end_paragraph();
            return false;
        }

        if text.len() < MAX_PARAGRAPH_BYTES && !line.trim_ascii().is_empty() {
            text.push(b' ');
            text.extend(line.trim_ascii());
        }
        true
    }

    fn end_paragraph(&mut self) {
        if let Some((text, first)) = self.paragraph.take() {
            self.grouping.add(Said::new(&text, first, b""));
        }
    }
}
