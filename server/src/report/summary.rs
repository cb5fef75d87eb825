//! How much was checked, and what came of it.

use forelink_model::Severity;
use serde::Serialize;

use super::Report;

#[derive(Default, Serialize)]
pub(super) struct Summary {
    files: usize,
    compiles_checked: usize,
    links_checked: usize,
    links_complete: usize,
    baselined: usize,
    /// The findings whose fixes were not proved, to keep a large check quick.
    pub fixes_not_tried: usize,
    toolchain: String,
}

impl Summary {
    pub fn add(&mut self, part: forelink_engine::Summary) {
        self.files += part.files;
        self.compiles_checked += part.compiles_checked;
        self.links_checked += part.links_checked;
        self.links_complete += part.links_complete;
        self.baselined += part.baselined;
        if !self.toolchain.contains(&part.toolchain) {
            self.toolchain += if self.toolchain.is_empty() { "" } else { "; " };
            self.toolchain += &part.toolchain;
        }
    }
}

pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

impl Report {
    /// The lines that end a report for people. The last says how much was checked.
    pub(super) fn closing_lines(&self) -> Vec<String> {
        let applied = self.applied.iter().map(|title| format!("Fixed: {title}"));
        applied.chain([self.verdict(), self.extent()]).map(|line| super::printable(&line)).collect()
    }

    fn verdict(&self) -> String {
        let count = |severity| self.diagnostics.iter().filter(|it| it.severity == severity).count();
        let counts = [
            (count(Severity::Error), "error", "errors"),
            (count(Severity::Warning), "warning", "warnings"),
            (count(Severity::Info), "info", "infos"),
            (self.gaps.len(), "gap", "gaps"),
        ];
        let parts: Vec<_> = counts
            .iter()
            .filter(|it| it.0 > 0)
            .map(|&(count, one, many)| counted(count, one, many))
            .collect();
        let mut line = if parts.is_empty() {
            "No faults found".to_owned()
        } else {
            format!("Found {}", parts.join(", "))
        };
        if self.summary.baselined > 0 {
            line += &format!(" ({} more in the baseline)", self.summary.baselined);
        }
        let fixable =
            self.diagnostics.iter().filter(|it| it.severity > Severity::Info && !it.fixes.is_empty());
        let safe = fixable.clone().filter(|it| it.fixes.iter().any(|fix| fix.safe)).count();
        line += &match (safe, fixable.count() - safe) {
            (0, 0) => ".".to_owned(),
            (safe, 0) => format!(". `--fix` repairs {safe}."),
            (0, risky) => format!(". `--fix --unsafe-fixes` repairs {risky}."),
            (safe, risky) => format!(". `--fix` repairs {safe}, and `--unsafe-fixes` {risky} more."),
        };
        if self.summary.fixes_not_tried > 0 {
            line += &format!(" `--diff` tries the fixes of another {}.", self.summary.fixes_not_tried);
        }
        line
    }

    fn extent(&self) -> String {
        let Summary { files, compiles_checked, links_checked, links_complete, toolchain, .. } = &self.summary;
        let with_gaps = match links_checked - links_complete {
            0 => String::new(),
            partial => format!(" ({partial} with gaps)"),
        };
        format!(
            "Checked {} and {}{with_gaps} in {}, for {toolchain}.",
            counted(*compiles_checked, "compile", "compiles"),
            counted(*links_checked, "link", "links"),
            counted(*files, "file", "files"),
        )
    }
}
