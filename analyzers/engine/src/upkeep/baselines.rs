//! Entries of the baseline that hide nothing.

use forelink_model::{FilePath, Finding, Rule, Severity};
use rustc_hash::FxHashSet;

use super::remark;
use crate::Analysis;
use crate::baseline::{KnownFinding, KnownGap, Matched};

const ADVICE: &str = "--write-baseline drops it";

pub(super) static STALE: Rule = Rule {
    name: "upkeep/stale-baseline-entry",
    summary: "The baseline holds a finding or a gap that is gone.",
    explanation: "The entry would hide the fault if it came back. Delete it, or write the baseline again with \
        `--write-baseline`, which also takes in every new finding.\n\n\
        An entry is judged only by a run that checks the whole project as `forelink.toml` describes it. A finding's \
        entry is judged where its file is gone, or is a source or build file whose links have no reported gap.",
    toolchain_says: &[],
    wrong: r#"--- forelink.toml
baseline = "known.json"
--- known.json
{
  "version": 2,
  "findings": [{"file": "main.c", "rule": "link/missing-library", "subject": "-lm", "count": 1}],
  "gaps": []
}
--- build.sh
gcc -o app main.c -lm
--- main.c
#include <math.h>
int main(int argc, char **argv) { return sqrt(argc); }
"#,
    right: r#"--- known.json
{"version": 2, "findings": [], "gaps": []}
"#,
};

pub(super) fn stale(analysis: &Analysis, matched: &Matched, settled: &FxHashSet<FilePath>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let Some(baseline) = &analysis.setup.baseline else { return findings };

    // A baseline above the checked folder also serves other folders, whose builds may use these files.
    let root = analysis.root();
    if root != baseline.folder && root.is_within(baseline.folder) {
        return findings;
    }
    let is_whole_folder = analysis.scope.only.is_empty();

    for (KnownFinding { file, rule, subject }, allowance) in &matched.spare_findings {
        let path = baseline.folder.join(file);
        let is_gone = is_whole_folder && path.is_within(root) && analysis.files.kind(path).is_none();
        let is_checked = settled.contains(&path) && !analysis.setup.excludes(path, false);
        if (is_gone || is_checked) && analysis.setup.rules.apply(rule, Severity::Info).is_some() {
            let message =
                format!("the baseline holds {rule} of `{subject}` in {file}, which is gone; {ADVICE}");
            findings.push(remark(&STALE, subject, allowance.span, message));
        }
    }

    // A gap's entry has no file, and a new gap may have kept the check from getting as far as the old one.
    if is_whole_folder && analysis.gaps.is_empty() && baseline.folder.is_within(root) {
        for (KnownGap { kind, subject }, &span) in &matched.spare_gaps {
            let message =
                format!("the baseline holds the gap {kind} of `{subject}`, which is gone; {ADVICE}");
            findings.push(remark(&STALE, subject, span, message));
        }
    }
    findings
}
