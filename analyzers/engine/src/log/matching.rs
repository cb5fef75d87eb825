//! Which of a project's findings a log's cause is.

use forelink_model::{Breaks, Finding, Severity};

use super::Cause;
use crate::manual::rules_for_error;

/// The least score at which a finding is taken for a cause.
const CONVINCING: u32 = 3;

impl Cause {
    /// The indices of the findings that it shows to be true, best first.
    pub fn shown_findings(&self, findings: &[&Finding]) -> Vec<usize> {
        let rules: Vec<_> =
            rules_for_error(&self.text).iter().map(|rule| rule.name).chain(self.rule).collect();
        let scores = findings.iter().map(|finding| self.score(finding, &rules));
        let mut scored: Vec<_> = scores.enumerate().filter(|&(_, score)| score >= CONVINCING).collect();
        scored.sort_by_key(|&(_, score)| std::cmp::Reverse(score));

        // A cause without a subject is one fault. Each of several symbols may have a finding of its own.
        scored.truncate(self.subjects.len().max(1));
        scored.into_iter().map(|(index, _)| index).collect()
    }

    fn score(&self, finding: &Finding, rules: &[&str]) -> u32 {
        let said = format!(
            "{} {} {}",
            finding.subject,
            finding.message,
            finding.toolchain_says.as_deref().unwrap_or_default()
        );
        let names_subject = self.subjects.iter().any(|subject| names(&said, subject));
        let is_in_source = finding.spans().any(|span| Some(span.file.file_name()) == self.source.as_deref());
        let is_of_run = self.rule.is_some_and(|rule| {
            rule.starts_with("load/") || rule.starts_with("mpi/launcher") || rule == "abi/integer-width"
        });
        let is_of_compile =
            self.rule.is_none_or(|rule| rule.starts_with("compile/")) || self.subjects.is_empty();
        let stops_build = finding.breaks == Breaks::Build && finding.severity == Severity::Error;
        if finding.breaks == Breaks::Run && !is_of_run && !rules.contains(&finding.rule.name) {
            return 0;
        }

        // The log's own words count most. A rule that prints this text fits any subject, so it needs support.
        let fits_rule = rules.contains(&finding.rule.name);
        let signs = [
            (names_subject, 4),
            (fits_rule, 2),
            (fits_rule && self.subjects.is_empty(), 1),
            (is_in_source && is_of_compile && stops_build, 2),
            (stops_build, 1),
        ];
        signs.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).sum()
    }
}

/// Whether `text` holds the subject as a word, with or without its parameters, folder or suffix.
fn names(text: &str, subject: &str) -> bool {
    let name =
        subject.split(['(', '<']).next().unwrap_or(subject).rsplit(['/', ' ']).next().unwrap_or(subject);
    let name = name.trim_end_matches(".mod");
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let stands_alone = |(at, _): (usize, &str)| {
        (!text[..at].ends_with(is_word) || text[..at].ends_with("-l"))
            && !text[at + name.len()..].starts_with(is_word)
    };
    !name.is_empty() && text.match_indices(name).any(stands_alone)
}
