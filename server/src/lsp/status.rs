//! What a snapshot comes to, for a status line: how much was checked, what was not, and what stopped a check.

use std::collections::BTreeSet;

use forelink_engine::settings::{FILE_NAME, Problem};
use forelink_engine::{BuildSystem, Error, Summary};
use forelink_model::Span;

use super::project::Checked;
use super::protocol::{State, Status, StatusGap};
use super::settings::Settings;
use super::snapshot::Snapshot;
use super::wording::for_editor;

const VS_CODE_SETTINGS: &str = ".vscode/settings.json";

pub fn without_counts(snapshot: &Snapshot, settings: &Settings) -> Status {
    let mut status = Status { state: State::Ready, gaps: gaps(snapshot), ..Status::default() };
    let (mut extent, mut names) = (Summary::default(), BTreeSet::new());
    for view in snapshot.views() {
        extent.add(view.analysis.summary());
        names.extend(view.analysis.configuration_names().iter().cloned());
    }

    status.is_empty = extent.files == 0;
    status.summary = match status.is_empty {
        true => {
            "There is nothing to check: no C, C++, CUDA or Fortran source, and no build of one.".to_owned()
        }
        false => format!(
            "Files checked: {}. Links checked in full: {} of {}.",
            extent.files, extent.links_complete, extent.links_checked
        ),
    };
    for sentence in crate::report::unread_sentences(&extent) {
        status.summary += &format!(" {}", for_editor(&sentence, snapshot.abilities));
    }
    status.toolchain = extent.toolchain;

    if names.contains(&settings.configuration) {
        status.configuration.clone_from(&settings.configuration);
    } else if !settings.configuration.is_empty() {
        status.summary +=
            &format!(" There is no configuration `{}`, so all were checked.", settings.configuration);
    }
    status.configurations = names.into_iter().collect();
    status.unsaved = snapshot.unsaved_build_files().map(|file| file.file_name().to_owned()).collect();

    for checked in &snapshot.checked {
        if let Some(problem) = problem_of(checked, settings) {
            status.state = State::Failed;
            status.summary = match &checked.outcome {
                Err(Error::Settings(_)) => format!("{}: {}", problem.span.file.file_name(), problem.message),
                _ => problem.message,
            };
            status.summary.insert_str(0, &format!("forelink could not check {}: ", checked.root));
            status.problem = snapshot.positions(checked).location(problem.span);
        }
    }
    status
}

fn gaps(snapshot: &Snapshot) -> Vec<StatusGap> {
    let (mut listed, mut seen) = (Vec::new(), BTreeSet::new());
    for view in snapshot.views() {
        for gap in view.analysis.gaps.iter().filter(|&gap| seen.insert(gap)) {
            let Some(location) = view.positions.location(gap.span) else { continue };
            let remedy = gap.remedy.as_ref().map(|remedy| for_editor(remedy, snapshot.abilities));
            let message = remedy.iter().fold(gap.message.clone(), |text, remedy| format!("{text}; {remedy}"));
            listed.push(StatusGap { location, message, remedy, kind: gap.kind.name().to_owned() });
        }
    }
    listed
}

/// Why a project could not be checked, at the best place that there is for saying so.
pub fn problem_of(checked: &Checked, settings: &Settings) -> Option<Problem> {
    let message = match checked.outcome.as_ref().err()? {
        Error::Cancelled => return None,
        Error::Settings(problem) => return Some(problem.clone()),
        Error::Usage(message) => message.clone(),
    };

    // The message quotes the name at fault, which one of these files may hold.
    let name = message.split('`').nth(1).unwrap_or_default();
    let is_editors = name == settings.site;
    let candidates = match is_editors {
        true => vec![checked.root.join(VS_CODE_SETTINGS)],
        false => checked.root.ancestors().map(|folder| folder.join(FILE_NAME)).collect(),
    };
    let written = candidates.into_iter().find_map(|file| {
        let text = checked.files.read(file).ok()?;
        let start =
            ['"', '\''].iter().find_map(|quote| text.as_str().find(&format!("{quote}{name}{quote}")))?;
        Some(Span::new(file, start..start + name.len() + 2))
    });

    let listing = checked.files.list(checked.root);
    let top = listing.iter().find(|(name, _)| *name == FILE_NAME || BuildSystem::of_file(name).is_some());
    let fallback = Span::at(top.map_or(checked.root, |(name, _)| checked.root.join(name)), 0);
    let message = if is_editors { format!("in the setting forelink.site, {message}") } else { message };
    Some(Problem { span: written.unwrap_or(fallback), message })
}
