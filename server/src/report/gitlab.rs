//! GitLab's code quality report.

use forelink_model::Severity;
use serde_json::{Value, json};

use super::{Location, Report, fingerprint};

pub(super) fn issues(report: &Report) -> Value {
    let mut issues = Vec::new();
    for (diagnostic, fingerprint) in report.diagnostics.iter().zip(report.fingerprints()) {
        let severity = match diagnostic.severity {
            Severity::Error => "critical",
            Severity::Warning => "major",
            Severity::Info => "info",
        };
        let description = diagnostic.headline_with_reasons(" ");
        issues.push(issue(diagnostic.rule, &description, severity, &fingerprint, &diagnostic.location));
    }

    for listed in &report.gaps {
        let gap = &listed.gap;
        let name = format!("gap/{}", gap.kind);
        let fingerprint = fingerprint(&format!("{name}\0{}\0{}", gap.location.file, gap.subject));
        issues.push(issue(&name, &listed.headline(), "info", &fingerprint, &gap.location));
    }
    issues.into()
}

fn issue(name: &str, description: &str, severity: &str, fingerprint: &str, location: &Location) -> Value {
    let range = location.range;
    json!({
        "description": description,
        "check_name": name,
        "fingerprint": fingerprint,
        "severity": severity,
        "location": {"path": location.file, "lines": {"begin": range.start.line, "end": range.end.line}},
    })
}
