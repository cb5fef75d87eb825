//! Tells the editor what has changed, and keeps half-typed code from raising a storm.
//!
//! What an edit clears is cleared at once, and the one or two findings that it raises in its own file show at once.
//! An edit that raises more, raises any elsewhere, or makes part of its file unreadable is probably not finished,
//! so what it raises waits for a pause.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use forelink_engine::{Control, Diagnostic};
use forelink_model::{FilePath, Language, Name, Severity};
use tokio::sync::oneshot;
use tower_lsp_server::ls_types::{self as lsp, MessageType};

use super::outbox::{Outbox, Outgoing};
use super::positions::uri_of;
use super::protocol::{Abilities, FilesRead, State, Status};
use super::settings::Settings;
use super::snapshot::Snapshot;
use super::{diagnostics, status};

const MAX_NEW_WHILE_TYPING: usize = 2;

/// What a finding keeps while text moves around it.
type Identity = (&'static str, Name, FilePath);

pub struct Publisher {
    outbox: Outbox,
    published: BTreeMap<FilePath, Vec<lsp::Diagnostic>>,
    status: Option<Status>,
    /// The findings and the number of gaps in each file, when nothing was last held back.
    settled: BTreeSet<Identity>,
    settled_gaps: BTreeMap<FilePath, usize>,
    /// These are sent their diagnostics whether or not those have changed.
    opened: BTreeSet<FilePath>,
    files_read: FilesRead,
    /// The unsaved build files that the user has been reminded of.
    reminded_of: Vec<String>,
    is_reminder_due: bool,
}

impl Publisher {
    pub fn new(outbox: Outbox) -> Self {
        let (published, settled, settled_gaps, opened, files_read, reminded_of) = Default::default();
        Self {
            outbox,
            published,
            status: None,
            settled,
            settled_gaps,
            opened,
            files_read,
            reminded_of,
            is_reminder_due: false,
        }
    }

    /// Emacs forgets what it was told of a file that was not open.
    pub fn note_opened(&mut self, file: FilePath) {
        self.opened.insert(file);
    }

    pub fn publish_files_read(&mut self, snapshot: &Snapshot) {
        let mut files = BTreeSet::new();
        for view in snapshot.views().filter(|_| snapshot.abilities.wants_files) {
            let is_obvious = |file: &FilePath| {
                Language::of(*file).is_some() || matches!(file.extension(), "h" | "hpp" | "cuh")
            };
            for file in view.analysis.files_read().into_iter().filter(|file| !is_obvious(file)) {
                files.extend([file, view.analysis.files.real(file)]);
            }
        }

        let files = FilesRead { uris: files.into_iter().filter_map(uri_of).collect() };
        if files != self.files_read {
            self.outbox.send(Outgoing::FilesRead(files.clone()));
            self.files_read = files;
        }
    }

    /// Shows progress until the result is dropped.
    pub fn announce_work(&mut self, control: &Arc<Control>, abilities: Abilities) -> oneshot::Sender<()> {
        let (guard, ended) = oneshot::channel();
        if abilities.progress {
            self.outbox.send(Outgoing::Progress(control.clone(), ended));
        }
        self.set_status(
            Status { state: State::Checking, ..self.status.clone().unwrap_or_default() },
            abilities,
        );
        guard
    }

    pub fn fail(&mut self, reason: &str, abilities: Abilities) {
        self.set_status(
            Status { state: State::Failed, summary: reason.to_owned(), ..Status::default() },
            abilities,
        );
    }

    /// `typed_in` is set until the user pauses.
    pub fn publish(&mut self, snapshot: &Snapshot, settings: &Settings, typed_in: Option<FilePath>) {
        let is_settled = self.settle(snapshot, typed_in);
        let mut current: BTreeMap<FilePath, Vec<lsp::Diagnostic>> = BTreeMap::new();
        let mut status = status::without_counts(snapshot, settings);

        // Folders may overlap.
        let mut seen = BTreeSet::new();
        for view in snapshot.views() {
            for diagnostic in &view.analysis.diagnostics {
                if self.settled.contains(&identity(diagnostic))
                    && seen.insert((identity(diagnostic), diagnostic.finding.span))
                {
                    status.errors += usize::from(diagnostic.finding.severity == Severity::Error);
                    status.warnings += usize::from(diagnostic.finding.severity == Severity::Warning);
                    for (span, shown) in diagnostics::show(view, diagnostic) {
                        current.entry(span.file).or_default().push(shown);
                    }
                }
            }
        }

        for checked in &snapshot.checked {
            if let Some(problem) = status::problem_of(checked, settings) {
                let shown = diagnostics::error(snapshot.positions(checked), problem.span, problem.message);
                current.insert(problem.span.file, vec![shown]);
            }
        }

        self.send_differences(current, typed_in);
        if snapshot.abilities.refreshes_lenses {
            self.outbox.send(Outgoing::RefreshLenses);
        }
        if is_settled {
            self.remind_to_save(&status, typed_in);
            self.set_status(status, snapshot.abilities);
        }
    }

    /// A fix clears its finding at once, while `make` would still fail. The reminder waits for the pause, since an
    /// editor may save by itself.
    fn remind_to_save(&mut self, status: &Status, typed_in: Option<FilePath>) {
        let faults = |status: &Status| status.errors + status.warnings;
        let has_fewer = self.status.as_ref().is_some_and(|old| faults(status) < faults(old));
        self.is_reminder_due |= has_fewer && typed_in.is_some_and(|file| Language::of(file).is_none());
        self.reminded_of.retain(|name| status.unsaved.contains(name));
        if typed_in.is_some()
            || !std::mem::take(&mut self.is_reminder_due)
            || self.reminded_of == status.unsaved
        {
            return;
        }

        let text = format!("The build sees this change once you save {}.", status.unsaved.join(" and "));
        self.outbox.send(Outgoing::Show(MessageType::INFO, text));
        self.reminded_of.clone_from(&status.unsaved);
    }

    /// Accepts the snapshot's new findings, unless they look like the work of an unfinished edit.
    fn settle(&mut self, snapshot: &Snapshot, typed_in: Option<FilePath>) -> bool {
        let found: BTreeSet<_> =
            snapshot.views().flat_map(|view| &view.analysis.diagnostics).map(identity).collect();
        let mut gaps = BTreeMap::new();

        for place in snapshot.views().flat_map(|view| &view.analysis.gaps).flat_map(|gap| gap.places()) {
            *gaps.entry(place.file).or_default() += 1;
        }

        let is_unfinished = typed_in.is_some_and(|file| {
            let new: Vec<_> = found.difference(&self.settled).collect();
            new.len() > MAX_NEW_WHILE_TYPING
                || new.iter().any(|&&(_, _, place)| place != file)
                || gaps.get(&file) > self.settled_gaps.get(&file)
        });
        if !is_unfinished {
            (self.settled, self.settled_gaps) = (found, gaps);
        }
        !is_unfinished
    }

    fn send_differences(
        &mut self,
        current: BTreeMap<FilePath, Vec<lsp::Diagnostic>>,
        typed_in: Option<FilePath>,
    ) {
        let opened = std::mem::take(&mut self.opened);
        for &file in self.published.keys().chain(current.keys()).chain(&opened).collect::<BTreeSet<_>>() {
            // An editor moves its marks with the text, so those of an edited file may be out of place.
            let is_due = self.published.get(&file) != current.get(&file)
                || Some(file) == typed_in
                || opened.contains(&file);
            if let Some(uri) = uri_of(file).filter(|_| is_due) {
                self.outbox.send(Outgoing::Diagnostics(uri, current.get(&file).cloned().unwrap_or_default()));
            }
        }
        self.published = current;
    }

    fn set_status(&mut self, status: Status, abilities: Abilities) {
        let earlier = self.status.replace(status.clone()).unwrap_or_default();
        if status.state != State::Checking
            && (earlier.state, &earlier.summary) != (status.state, &status.summary)
        {
            match status.state {
                State::Failed if !abilities.status => {
                    self.outbox.send(Outgoing::Show(MessageType::ERROR, status.summary.clone()))
                }
                State::Failed => self.outbox.log(MessageType::ERROR, &status.summary),
                _ => self
                    .outbox
                    .log(MessageType::INFO, format!("{} Toolchain: {}.", status.summary, status.toolchain)),
            }
        }

        if abilities.status && (status != earlier || status.state == State::Checking) {
            self.outbox.send(Outgoing::Status(status));
        }
    }
}

fn identity(Diagnostic { finding, .. }: &Diagnostic) -> Identity {
    (finding.rule.name, finding.subject, finding.span.file)
}
