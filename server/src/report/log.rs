//! The report on a log: its causes in order, each as a finding of the project where one fits.

use std::io::{self, Write};

use forelink_engine::log::Cause;
use forelink_model::{Finding, Severity};
use serde::Serialize;

use super::{Report, counted, printable};

const MAX_SUBJECTS_SHOWN: usize = 8;

#[derive(Serialize)]
pub(super) struct LoggedCause {
    line: usize,
    text: String,
    count: usize,
    subjects: Vec<String>,
    rule: Option<&'static str>,
    answer: Option<String>,
    /// Indices into the report's diagnostics.
    pub diagnostics: Vec<usize>,
}

impl Report {
    /// `findings` are those of its diagnostics. It keeps the ones that the log shows, which are then certain.
    pub fn narrow_to_log(&mut self, causes: &[Cause], findings: &[&Finding]) {
        let mut unshown: Vec<_> = std::mem::take(&mut self.diagnostics).into_iter().map(Some).collect();
        let mut logged = Vec::new();

        for cause in causes {
            let (shown, first) = (cause.shown_findings(findings), self.diagnostics.len());
            self.diagnostics.extend(shown.iter().filter_map(|&index| unshown[index].take()));
            if shown.is_empty() || first < self.diagnostics.len() {
                let Cause { line, text, count, subjects, rule, answer, .. } = cause.clone();
                let diagnostics = (first..self.diagnostics.len()).collect();
                logged.push(LoggedCause { line, text, count, subjects, rule, answer, diagnostics });
            }
        }
        for diagnostic in &mut self.diagnostics {
            (diagnostic.severity, diagnostic.unsure) = (Severity::Error, Vec::new());
        }

        let mut closing = match logged.len() {
            0 => "The log shows no failure that forelink knows.".to_owned(),
            count => format!("The log shows {}.", counted(count, "cause", "causes")),
        };
        let others = unshown.iter().flatten().filter(|it| it.severity == Severity::Error).count();
        if others > 0 {
            closing += &format!(
                " `forelink --check` finds {} that it does not show.",
                counted(others, "error", "errors")
            );
        }
        (self.causes, self.closing, self.gaps) = (Some(logged), Some(closing), Vec::new());
    }
}

impl LoggedCause {
    pub fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let more = if self.count > 1 { format!(" (and {} more)", self.count - 1) } else { String::new() };
        writeln!(out, "log:{}: {}{more}", self.line, printable(&self.text))?;
        if !self.diagnostics.is_empty() {
            return Ok(());
        }

        match (self.rule, &self.answer) {
            (Some(rule), Some(answer)) => writeln!(out, "error[{rule}]: {}", printable(answer))?,
            (None, Some(answer)) => writeln!(out, "error: {}", printable(answer))?,
            (_, None) => writeln!(
                out,
                "This is no fault of the build files that forelink knows. The tool's own text is the guide."
            )?,
        }
        if let Some(others) =
            self.subjects.get(1..self.subjects.len().min(MAX_SUBJECTS_SHOWN)).filter(|it| !it.is_empty())
        {
            writeln!(out, "The same holds for {}.", printable(&others.join(", ")))?;
        }
        writeln!(out)
    }
}
