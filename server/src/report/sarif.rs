//! SARIF 2.1.0.

use forelink_engine::gaps::{GAP_PAGES, GapPage};
use forelink_engine::{manual, rules};
use forelink_model::{Rule, Severity};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Diagnostic, Edit, Fix, ListedGap, Location, Remark, Report};

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub(super) fn log(report: &Report) -> Value {
    let mut notifications: Vec<_> = report.gaps.iter().map(gap).collect();
    for sentence in &report.summary.unread {
        notifications.push(json!({"level": "note", "message": message(sentence)}));
    }

    json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "forelink",
                "version": env!("CARGO_PKG_VERSION"),
                "notifications": GAP_PAGES.iter().map(gap_kind).collect::<Value>(),
                "rules": rules().map(rule).collect::<Value>(),
            }},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": notifications,
            }],
            "results": report.diagnostics.iter().zip(report.fingerprints()).map(result).collect::<Value>(),
        }],
    })
}

fn rule(rule: &Rule) -> Value {
    json!({
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": first_paragraph(rule.explanation)},
        "help": {"text": rule.explanation, "markdown": manual::rule_page(rule)},
    })
}

/// GitHub's code scanning takes at most 1,024 characters for a description.
fn first_paragraph(explanation: &str) -> &str {
    explanation.trim().split("\n\n").next().unwrap_or_default()
}

fn gap_kind(page: &GapPage) -> Value {
    json!({
        "id": page.kind.name(),
        "shortDescription": {"text": page.summary},
        "fullDescription": {"text": first_paragraph(page.explanation)},
        "help": {"text": format!("{} {}", page.explanation, page.remedy)},
    })
}

fn gap(listed: &ListedGap) -> Value {
    json!({
        "descriptor": {"id": listed.gap.kind},
        "level": "note",
        "message": message(&listed.headline()),
        "locations": [place(&listed.gap.location)],
        "properties": {"subject": listed.gap.subject, "links": listed.links},
    })
}

fn result((diagnostic, fingerprint): (&Diagnostic, String)) -> Value {
    let related = |(id, related): (usize, &Remark)| {
        let mut location = place(&related.location);
        (location["id"], location["message"]) = (id.into(), message(&related.message));
        location
    };

    json!({
        "ruleId": diagnostic.rule,
        "level": match diagnostic.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Info => "note",
        },
        "message": message(&diagnostic.headline_with_reasons("\n")),
        "locations": [place(&diagnostic.location)],
        "relatedLocations": diagnostic.related.iter().enumerate().map(related).collect::<Value>(),
        "partialFingerprints": {"forelink/v1": fingerprint},
        "fixes": diagnostic.fixes.iter().map(fix).collect::<Value>(),
    })
}

fn fix(fix: &Fix) -> Value {
    let replacement = |edit: &Edit| json!({"deletedRegion": region(&edit.location), "insertedContent": {"text": edit.text}});
    let changes = fix.edits.chunk_by(|a, b| a.location.file == b.location.file).map(|edits| {
        json!({"artifactLocation": artifact(&edits[0].location), "replacements": edits.iter().map(replacement).collect::<Value>()})
    });
    json!({"description": message(&fix.title), "artifactChanges": changes.collect::<Value>(), "properties": {"safe": fix.safe}})
}

/// In a SARIF message, `[text](target)` is a link.
fn message(text: &str) -> Value {
    json!({"text": if text.contains("](") { text.replace('[', "\\[").replace(']', "\\]") } else { text.to_owned() }})
}

fn place(location: &Location) -> Value {
    json!({"physicalLocation": {"artifactLocation": artifact(location), "region": region(location)}})
}

fn artifact(location: &Location) -> Value {
    json!({"uri": utf8_percent_encode(&location.file, ESCAPED_IN_PATHS).to_string()})
}

fn region(Location { range, .. }: &Location) -> Value {
    json!({"startLine": range.start.line, "startColumn": range.start.column, "endLine": range.end.line, "endColumn": range.end.column})
}
