//! What rules report.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Circumstances, Gap, Name, Request, Span, StepId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Harmless here, and worth knowing.
    Info,
    /// Probably harmful, or certain but for a gap.
    Warning,
    /// Certain: the build fails, or the program is wrong.
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Breaks {
    Build,
    Run,
}

/// A rule's name and its page in the manual.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    /// `device/rdc-required`.
    pub name: &'static str,
    /// One line.
    pub summary: &'static str,
    /// Markdown: what goes wrong, why, and what repairs it.
    pub explanation: &'static str,
    /// What the toolchain prints, with `…` for the parts that vary. People search for this text.
    pub toolchain_says: &'static [&'static str],
    /// A small project that has the fault: each file follows a line `--- path`.
    pub wrong: &'static str,
    /// The files of `wrong` that a repair changes or adds.
    pub right: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// The gaps that lowered its severity.
    pub unsure: Vec<Arc<Gap>>,
    pub breaks: Breaks,
    /// One line, which names the symbol, library or flag as the user wrote it, and holds no line number.
    pub message: String,
    pub span: Span,
    /// The symbol, library or flag at fault. Findings with one rule, subject and span are one finding,
    /// and a fix has worked when the rule no longer reports the subject.
    pub subject: Name,
    pub related: Vec<Related>,
    /// The faults in other files that it also stands for, each with the message that it would have on its own.
    /// A suppression in one file leaves those of the others.
    pub further: Vec<Related>,
    /// The calls that go wrong through a declaration at fault. An editor marks them too.
    pub calls: Vec<Span>,
    /// The step that fails or makes the wrong program.
    pub step: Option<StepId>,
    /// What the toolchain would print.
    pub toolchain_says: Option<String>,
    /// Advice that is no fix, or a table. Each may have several lines.
    pub notes: Vec<String>,
    /// Alternatives, best first.
    pub remedies: Vec<Remedy>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Related {
    pub span: Span,
    pub message: String,
}

/// A repair as a rule asks for it, before it is written or proved.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Remedy {
    /// Used where the front end has no better one.
    pub title: String,
    /// It only adds or moves build flags, libraries and steps.
    pub safe: bool,
    pub requests: Vec<Request>,
    /// The engine fills this in, before a front end writes the remedy.
    pub circumstances: Circumstances,
}

impl Remedy {
    pub fn safe(title: impl Into<String>, requests: Vec<Request>) -> Self {
        Self { title: title.into(), safe: true, requests, circumstances: Circumstances::default() }
    }

    pub fn risky(title: impl Into<String>, requests: Vec<Request>) -> Self {
        Self { safe: false, ..Self::safe(title, requests) }
    }
}

impl Finding {
    /// Its own place, then the others that it names.
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        let others = self.related.iter().chain(&self.further).map(|related| related.span);
        std::iter::once(self.span).chain(others).chain(self.calls.iter().copied())
    }
}

impl std::fmt::Display for Severity {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// The paths and contents in a text such as [`Rule::wrong`].
pub fn example_files(example: &str) -> impl Iterator<Item = (&str, &str)> {
    let starts_line = |&at: &usize| at == 0 || example[..at].ends_with('\n');
    let starts: Vec<_> = example.match_indices("--- ").map(|(at, _)| at).filter(starts_line).collect();
    (0..starts.len()).map(move |index| {
        let file =
            &example[starts[index] + "--- ".len()..starts.get(index + 1).copied().unwrap_or(example.len())];
        let (path, content) = file.split_once('\n').unwrap_or((file, ""));
        (path.trim(), content)
    })
}
