//! How much was checked, and what came of it.

use forelink_model::{FilePath, Name, Severity};
use serde::Serialize;

use super::{Report, unread_sentences};

/// A sentence names this many things, and counts the rest.
const NAMES_SHOWN: usize = 4;

#[derive(Serialize)]
pub(super) struct Summary {
    files: usize,
    compiles_checked: usize,
    links_checked: usize,
    links_complete: usize,
    baselined: usize,
    /// The findings whose fixes were not proved, to keep a large check quick.
    fixes_not_tried: usize,
    toolchain: String,
    sources_not_built: Vec<String>,
    options_to_try: Vec<String>,
    taken_on_trust: Vec<Name>,
    #[serde(skip)]
    pub unread: Vec<String>,
}

impl Summary {
    pub fn new(extent: forelink_engine::Summary, fixes_not_tried: usize, working_folder: FilePath) -> Self {
        Self {
            unread: unread_sentences(&extent),
            files: extent.files,
            compiles_checked: extent.compiles_checked,
            links_checked: extent.links_checked,
            links_complete: extent.links_complete,
            baselined: extent.baselined,
            fixes_not_tried,
            toolchain: extent.toolchain,
            sources_not_built: extent
                .sources_not_built
                .iter()
                .map(|it| it.relative_to(working_folder))
                .collect(),
            options_to_try: extent.options_to_try.into_iter().collect(),
            taken_on_trust: extent.taken_on_trust.into_iter().collect(),
        }
    }

    fn is_whole(&self) -> bool {
        self.unread.is_empty() && self.links_complete == self.links_checked
    }
}

/// "a, b, c, d and 7 more".
pub(super) fn listed(items: &[impl ToString]) -> String {
    let shown: Vec<_> = items.iter().take(NAMES_SHOWN).map(ToString::to_string).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

impl Report {
    /// The lines that end a report for people. The last says how much was checked.
    pub(super) fn closing_lines(&self) -> Vec<String> {
        if let Some(closing) = &self.closing {
            return vec![closing.clone()];
        }

        let mut lines: Vec<_> = self.applied.iter().map(|title| format!("Fixed: {title}")).collect();
        lines.push(self.verdict());
        lines.extend(self.summary.unread.iter().cloned());
        lines.push(self.extent());
        lines.iter().map(|line| super::printable(line)).collect()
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

        let mut line = if !parts.is_empty() {
            format!("Found {}", parts.join(", "))
        } else if self.summary.is_whole() {
            "No faults found".to_owned()
        } else {
            "No faults found in what was read".to_owned()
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
