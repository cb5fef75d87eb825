//! Suppression comments that silence nothing.

use forelink_model::{FilePath, Finding, Rule, Severity};
use rustc_hash::FxHashSet;

use super::remark;
use crate::Analysis;
use crate::settings::{did_you_mean, selectors, selects};
use crate::suppression::Comments;

pub(super) static UNKNOWN: Rule = Rule {
    name: "upkeep/unknown-suppression",
    summary: "A suppression comment names no rule or family.",
    explanation: "The brackets of `forelink: ignore[...]` hold whole names, such as `link/library-order` or `abi`. \
        Any other word silences nothing. `forelink --explain` lists the names.",
    toolchain_says: &[],
    wrong: "\
--- Makefile
app: main.c
\tgcc -o app main.c
--- main.c
void from_plugin(void);
int main(void) { from_plugin(); } // forelink: ignore[lnik]
",
    right: "\
--- main.c
void from_plugin(void);
int main(void) { from_plugin(); } // forelink: ignore[link]
",
};

pub(super) static UNUSED: Rule = Rule {
    name: "upkeep/unused-suppression",
    summary: "A suppression comment has no finding to silence.",
    explanation: "The fault was repaired or has moved, and the comment would hide the next one. Remove it.\n\n\
        A comment is judged only by a run that checks the whole project as `forelink.toml` describes it, and only \
        in a source or build file whose links have no reported gap. One inside a conditional is not judged, since \
        another configuration may need it.",
    toolchain_says: &[],
    wrong: "\
--- Makefile
app: main.c
\tgcc -o app main.c
--- main.c
int main(void) { return 0; } // forelink: ignore[link]
",
    right: "\
--- main.c
int main(void) { return 0; }
",
};

pub(super) fn unknown(analysis: &Analysis, comments: &Comments) -> Vec<Finding> {
    let known = selectors();
    let mut findings = Vec::new();
    for selector in comments.selectors() {
        let name = selector.name.as_str();
        let file = selector.span.file;
        if known.contains(&name) || !file.is_within(analysis.root()) || !analysis.scope.includes(file) {
            continue;
        }

        // The commonest slip is to leave the family out.
        let hint = match crate::rules().find(|rule| rule.name.ends_with(&format!("/{name}"))) {
            Some(rule) => format!("; did you mean `{}`?", rule.name),
            None => did_you_mean(name, selectors()),
        };
        let message = format!("`{name}` is no rule or family, so it suppresses nothing{hint}");
        findings.push(remark(&UNKNOWN, name, selector.span, message));
    }
    findings
}

pub(super) fn unused(
    analysis: &Analysis,
    comments: &Comments,
    settled: &FxHashSet<FilePath>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for selector in comments.selectors() {
        if selector.is_conditional || comments.was_used(selector) || !settled.contains(&selector.span.file) {
            continue;
        }

        // A rule that is turned off, or unknown, was not checked.
        let name = selector.name.as_str();
        let mut selected = crate::rules().filter(|rule| selects(name, rule.name));
        if selected.any(|rule| analysis.setup.rules.apply(rule.name, Severity::Info).is_some()) {
            let message = format!("this suppression of `{name}` has no finding to silence; remove it");
            findings.push(remark(&UNUSED, name, selector.span, message));
        }
    }
    findings
}
