//! One line for each finding and gap, as compilers print them.

use std::io::{self, Write};

use super::{Report, printable};

pub(super) fn print(report: &Report, out: &mut impl Write) -> io::Result<()> {
    for cause in report.causes.iter().flatten().filter(|cause| cause.diagnostics.is_empty()) {
        cause.print(out)?;
    }

    let findings = report.diagnostics.iter().map(|it| {
        format!("{}: {}[{}]: {}", it.location, it.severity, it.rule, it.headline_with_reasons(" "))
    });
    let gaps =
        report.gaps.iter().map(|it| format!("{}: gap: {} [{}]", it.gap.location, it.headline(), it.gap.kind));
    findings
        .chain(gaps)
        .chain(report.closing_lines())
        .try_for_each(|line| writeln!(out, "{}", printable(&line)))
}
