//! A code lens on each link rule or target.

use std::collections::BTreeMap;

use forelink_engine::navigate::{LinkVerdict, Standing};
use forelink_model::FilePath;
use tower_lsp_server::ls_types::{CodeLens, Command, Range};

use super::protocol::SHOW_COMMAND;
use super::snapshot::Snapshot;

/// The command opens beside the build file, in half a window.
const WIDTH: usize = 44;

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

    let unsaved: Vec<_> = snapshot.unsaved_build_files().map(FilePath::file_name).collect();
    let lens = |(line, verdicts): (u32, Vec<LinkVerdict>)| {
        let text = verdicts.iter().map(describe).collect::<Vec<_>>().join("\n");
        let start = tower_lsp_server::ls_types::Position::new(line, 0);
        let command =
            Command::new(title(&verdicts, &unsaved), SHOW_COMMAND.to_owned(), Some(vec![text.into()]));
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

fn title(verdicts: &[LinkVerdict], unsaved: &[&str]) -> String {
    let worst = verdicts.iter().map(|verdict| verdict.standing).max().unwrap_or(Standing::Links);
    let worst_ones: Vec<_> = verdicts.iter().filter(|verdict| verdict.standing == worst).collect();
    let mut title = match worst_ones.as_slice() {
        [one] => format!("forelink: {} {}", one.title, wording(worst)),
        many => format!("forelink: {} of {} {}", many.len(), verdicts.len(), wording(worst)),
    };

    if worst_ones.iter().all(|verdict| verdict.is_hidden) {
        title += " (suppressed)";
    }
    if !unsaved.is_empty() {
        title += &format!(" ({} not saved)", unsaved.join(", "));
    }
    title
}

/// A shell script: the verdict, the command, then the reasons as comments.
fn describe(verdict: &LinkVerdict) -> String {
    let comment = |text: &str| format!("# {}\n", wrapped(text.split_whitespace(), "\n#   "));
    let command = wrapped(crate::commands::shell_words(&verdict.command), " \\\n  ");
    let reasons: String = verdict.reasons.iter().map(|reason| comment(reason)).collect();
    format!("{}{command}\n{reasons}", comment(&format!("{} {}", verdict.title, wording(verdict.standing))))
}

fn wrapped(words: impl IntoIterator<Item = impl AsRef<str>>, line_break: &str) -> String {
    let (mut text, mut column) = (String::new(), 0);
    for word in words {
        let width = word.as_ref().chars().count() + 1;
        if column > 0 && column + width > WIDTH {
            text += line_break;
            column = 0;
        } else if column > 0 {
            text.push(' ');
        }
        text += word.as_ref();
        column += width;
    }
    text
}
