//! Remarks on what the user has told forelink itself: suppressions, baselines and variables.
//!
//! Each says that something has no effect, so each is made only where this run could have seen the effect.

mod baselines;
mod suppressions;
mod variables;

use forelink_model::{Breaks, FilePath, Finding, Rule, Severity, Span};
use rustc_hash::FxHashSet;

use crate::Analysis;
use crate::baseline::Matched;
use crate::settings::family_of;
use crate::suppression::Comments;

pub const FAMILY: &str = "upkeep";

pub(crate) static RULES: &[&Rule] =
    &[&baselines::STALE, &suppressions::UNKNOWN, &suppressions::UNUSED, &variables::UNREAD];

pub fn is_upkeep(rule: &str) -> bool {
    family_of(rule) == FAMILY
}

pub(crate) fn check(analysis: &Analysis, comments: &Comments, matched: &Matched) -> Vec<Finding> {
    let mut findings = suppressions::unknown(analysis, comments);
    findings.extend(variables::unread(analysis));

    let has_spare_entries = !matched.spare_findings.is_empty() || !matched.spare_gaps.is_empty();
    if analysis.setup.checks_everything && (has_spare_entries || !comments.is_empty()) {
        let settled = settled_files(analysis);
        findings.extend(suppressions::unused(analysis, comments, &settled));
        findings.extend(baselines::stale(analysis, matched, &settled));
    }

    findings
}

/// The sources and build files that were checked, and in which no reported gap can be hiding a finding.
fn settled_files(analysis: &Analysis) -> FxHashSet<FilePath> {
    let spoiled: FxHashSet<_> = analysis.gaps.iter().flat_map(|gap| &gap.links).collect();
    let mut settled = FxHashSet::default();
    let mut unsettled: FxHashSet<_> =
        analysis.gaps.iter().flat_map(|gap| gap.places()).map(|place| place.file).collect();

    for build in &analysis.builds {
        let steps = &build.plan().steps;
        let mut outputs = steps.iter().filter_map(|step| step.output);
        if steps.is_empty() || outputs.any(|output| spoiled.contains(&output)) {
            unsettled.extend(crate::summary::files_of(build));
        } else {
            settled.extend(crate::summary::files_of(build));
        }
    }

    settled.retain(|&file| !unsettled.contains(&file) && analysis.scope.includes(file));
    settled
}

pub(crate) fn remark(rule: &'static Rule, subject: &str, span: Span, message: String) -> Finding {
    Finding {
        rule,
        severity: Severity::Info,
        unsure: Vec::new(),
        breaks: Breaks::Build,
        message,
        span,
        subject: subject.into(),
        related: Vec::new(),
        further: Vec::new(),
        calls: Vec::new(),
        step: None,
        toolchain_says: None,
        notes: Vec::new(),
        remedies: Vec::new(),
    }
}
