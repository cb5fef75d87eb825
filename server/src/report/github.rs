//! GitHub's workflow commands, which become annotations.

use std::io::{self, Write};

use forelink_model::Severity;

use super::{Location, Report};

pub(super) fn print(report: &Report, out: &mut impl Write) -> io::Result<()> {
    for diagnostic in &report.diagnostics {
        let level = match diagnostic.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Info => "notice",
        };
        let mut lines = vec![diagnostic.headline_with_reasons("\n")];
        lines.extend(
            diagnostic.related.iter().map(|related| format!("{}: {}", related.location, related.message)),
        );
        lines.extend(diagnostic.fixes.iter().map(|fix| format!("Fix: {}", fix.title)));
        annotate(level, diagnostic.rule, &diagnostic.location, &lines.join("\n"), out)?;
    }

    for listed in &report.gaps {
        annotate(
            "notice",
            &format!("gap/{}", listed.gap.kind),
            &listed.gap.location,
            &listed.headline(),
            out,
        )?;
    }
    report.closing_lines().iter().try_for_each(|line| writeln!(out, "{line}"))
}

fn annotate(
    level: &str,
    title: &str,
    location: &Location,
    message: &str,
    out: &mut impl Write,
) -> io::Result<()> {
    let (start, end) = (location.range.start, location.range.end);
    write!(
        out,
        "::{level} title=forelink {title},file={},line={},endLine={}",
        property(&location.file),
        start.line,
        end.line
    )?;
    // GitHub refuses columns in an annotation of several lines.
    if start.line == end.line {
        write!(out, ",col={},endColumn={}", start.column, end.column)?;
    }
    writeln!(out, "::{}", data(message))
}

fn data(text: &str) -> String {
    let encoded = text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    super::printable(&encoded)
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
