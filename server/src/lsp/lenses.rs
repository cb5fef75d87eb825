//! A code lens on each link rule or target.

use std::collections::BTreeMap;

use forelink_engine::navigate::{LinkVerdict, Standing};
use forelink_model::FilePath;
use tower_lsp_server::ls_types::{CodeLens, Command, Range};

use super::protocol::SHOW_COMMAND;
use super::snapshot::Snapshot;

pub fn lenses(snapshot: &Snapshot, file: FilePath) -> Vec<CodeLens> {
    // A pattern rule, a function or several configurations make many links from one line.
    let mut by_line: BTreeMap<u32, Vec<LinkVerdict>> = BTreeMap::new();
    for view in snapshot.views().filter(|_| snapshot.shows_lenses) {
        for verdict in view.analysis.link_verdicts(file) {
            let verdicts = by_line.entry(view.positions.range(verdict.command.span).start.line).or_default();
            if !verdicts
                .iter()
                .any(|other| (&other.title, &other.command) == (&verdict.title, &verdict.command))
            {
                verdicts.push(verdict);
            }
        }
    }

    let lens = |(line, verdicts): (u32, Vec<LinkVerdict>)| {
        let text = verdicts.iter().map(describe).collect::<Vec<_>>().join("\n");
        let start = tower_lsp_server::ls_types::Position::new(line, 0);
        let command = Command::new(title(&verdicts), SHOW_COMMAND.to_owned(), Some(vec![text.into()]));
        CodeLens { range: Range::new(start, start), command: Some(command), data: None }
    };
    by_line.into_iter().map(lens).collect()
}

fn wording(standing: Standing) -> &'static str {
    match standing {
        Standing::Links => "will link",
        Standing::Incomplete => "could be checked only in part",
        Standing::Doubtful => "may not build or run",
        Standing::FailsWhenRun => "will link, and go wrong when run",
        Standing::Fails => "will not build",
    }
}

fn title(verdicts: &[LinkVerdict]) -> String {
    let worst = verdicts.iter().map(|verdict| verdict.standing).max().unwrap_or(Standing::Links);
    let worst_ones: Vec<_> = verdicts.iter().filter(|verdict| verdict.standing == worst).collect();
    match worst_ones.as_slice() {
        [one] => format!("forelink: {} {}", one.title, wording(worst)),
        many => format!("forelink: {} of {} {}", many.len(), verdicts.len(), wording(worst)),
    }
}

/// A shell script: the verdict and its reasons as comments, then the command.
fn describe(verdict: &LinkVerdict) -> String {
    let headline = format!("{} {}", verdict.title, wording(verdict.standing));
    let comments = std::iter::once(&headline).chain(&verdict.reasons).flat_map(|text| text.lines());
    let comments: String = comments.flat_map(|line| ["# ", line, "\n"]).collect();
    format!("{comments}{}\n", crate::commands::shell_line(&verdict.command))
}
