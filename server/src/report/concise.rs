//! One line for each finding and gap, as compilers print them.

use std::io::{self, Write};

use super::{Report, printable};

pub(super) fn print(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let findings = report
        .diagnostics
        .iter()
        .map(|it| format!("{}: {}[{}]: {}", it.location, it.severity, it.rule, it.headline()));
    let gaps = report.gaps.iter().map(|gap| format!("{}: gap: {}", gap.location, gap.message));
    findings
        .chain(gaps)
        .chain(report.closing_lines())
        .try_for_each(|line| writeln!(out, "{}", printable(&line)))
}
