//! GitLab's code quality report.

use forelink_model::Severity;
use serde_json::{Value, json};

use super::{Diagnostic, Report};

pub(super) fn issues(report: &Report) -> Value {
    report.diagnostics.iter().zip(report.fingerprints()).map(issue).collect()
}

fn issue((diagnostic, fingerprint): (&Diagnostic, String)) -> Value {
    let range = diagnostic.location.range;
    json!({
        "description": diagnostic.headline(),
        "check_name": diagnostic.rule,
        "fingerprint": fingerprint,
        "severity": match diagnostic.severity {
            Severity::Error => "critical",
            Severity::Warning => "major",
            Severity::Info => "info",
        },
        "location": {"path": diagnostic.location.file, "lines": {"begin": range.start.line, "end": range.end.line}},
    })
}
