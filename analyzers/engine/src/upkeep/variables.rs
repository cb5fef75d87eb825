//! A `-D` that changes nothing, because no build file reads it.

use std::collections::BTreeSet;

use forelink_model::{Finding, GapKind, Rule, Span};

use super::remark;
use crate::settings::nearest;
use crate::{Analysis, CheckedBuild};

pub(super) static UNREAD: Rule = Rule {
    name: "upkeep/unread-variable",
    summary: "No build file reads a variable that `-D` or `forelink.toml` sets.",
    explanation: "The check then judges another configuration than the one that was meant. Most often the name is \
        misspelt, so the nearest one that the build files do read is given.\n\n\
        Nothing is said while a part of the build files could not be read, since that part may use the variable.",
    toolchain_says: &[],
    wrong: "--- forelink.toml
variables.USE_GPUS = '1'
--- Makefile
ifdef USE_GPU
CFLAGS = -DON_GPU
endif
app: main.c
\t$(CC) $(CFLAGS) main.c -o app
--- main.c
int main(void) { return 0; }
",
    right: "--- forelink.toml
variables.USE_GPU = '1'
",
};

/// The gaps of a plan behind which more build files may stand.
const HIDES_BUILD_FILES: [GapKind; 8] = [
    GapKind::AbsentFile,
    GapKind::AbsentPackage,
    GapKind::GeneratedFile,
    GapKind::UnreadableFile,
    GapKind::NotEvaluated,
    GapKind::BuildStopped,
    GapKind::LimitReached,
    GapKind::InternalError,
];

pub(super) fn unread(analysis: &Analysis) -> Vec<Finding> {
    let mut findings = Vec::new();

    // Settings of a folder above also serve builds that this run does not see.
    if analysis.setup.home != analysis.root() || !analysis.scope.only.is_empty() {
        return findings;
    }
    let Some(first) = analysis.builds.first() else { return findings };
    if analysis.builds.iter().any(is_partly_read) {
        return findings;
    }

    let read = analysis.builds.iter().flat_map(|build| &build.plan().read_variables);
    let read: BTreeSet<&str> = read.map(|name| name.as_str()).collect();
    let given = analysis.setup.configurations.iter().flat_map(|it| &it.build.defines);
    let given: BTreeSet<&str> = given.map(|(name, _)| name.as_str()).collect();

    for &name in given.difference(&read) {
        let hint = nearest(name, read.iter().copied()).unwrap_or_default();
        let message = format!("no build file reads `{name}`{hint}");
        findings.push(remark(&UNREAD, name, Span::at(first.entry().file, 0), message));
    }
    findings
}

fn is_partly_read(build: &CheckedBuild) -> bool {
    build.plan().gaps.iter().any(|gap| HIDES_BUILD_FILES.contains(&gap.kind))
}
