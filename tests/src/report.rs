//! forelink's JSON, read as another program would read it.

use serde::Deserialize;

#[derive(Debug, Deserialize)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    pub gaps: Vec<Gap>,
    pub summary: Summary,
}

#[derive(Debug, Deserialize)]
pub struct Diagnostic {
    pub rule: String,
    pub severity: String,
    pub breaks: String,
    pub message: String,
    pub file: String,
    pub fixes: Vec<Fix>,
}

#[derive(Debug, Deserialize)]
pub struct Fix {
    pub title: String,
    pub safe: bool,
}

#[derive(Debug, Deserialize)]
pub struct Gap {
    pub file: String,
    pub message: String,
}

#[derive(Debug, Deserialize)]
pub struct Summary {
    pub compiles_checked: usize,
    pub links_checked: usize,
    pub links_complete: usize,
}

/// An entry of `--commands --all-steps --format json`.
#[derive(Debug, Deserialize)]
pub struct Command {
    /// `compile`, `archive`, `device-link`, `link` or `launch`.
    pub step: String,
    pub directory: String,
    pub arguments: Vec<String>,
    /// The source of a compile step.
    pub file: String,
    pub output: Option<String>,
}

impl Report {
    /// The errors and warnings.
    pub fn faults(&self) -> Vec<&Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity != "info").collect()
    }

    pub fn is_complete(&self) -> bool {
        self.summary.links_complete == self.summary.links_checked
    }
}
