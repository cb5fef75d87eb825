//! The thread that owns the server's state.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use forelink_engine::{Control, Options};
use forelink_model::FilePath;
use serde_json::Value;
use tokio::sync::oneshot;
use tower_lsp_server::ls_types::MessageType;

use super::outbox::{Outbox, Outgoing};
use super::project::{Project, stands_alone};
use super::protocol::Abilities;
use super::publisher::Publisher;
use super::settings::Settings;
use super::snapshot::Snapshot;
use super::tabs::{Document, Tab, Tabs};
use super::watch::Watcher;

/// Each path costs a walk over the engine's cache, so past this many their folders stand for them.
const MAX_CHANGED_PATHS: usize = 64;

/// After this long without a keystroke, an edit counts as finished.
const PAUSE: Duration = Duration::from_millis(600);

pub enum Event {
    Initialize(Abilities),
    Initialized,
    Folders {
        added: Vec<FilePath>,
        removed: Vec<FilePath>,
    },
    Settings(Value),
    Opened(FilePath, Document),
    Changed(FilePath, Document),
    Saved(FilePath),
    Closed(FilePath),
    Disk(BTreeSet<FilePath>),
    /// It is answered once all that came before it has been analysed.
    Ask(oneshot::Sender<Snapshot>),
}

#[derive(Clone)]
pub struct Inbox {
    events: Sender<Event>,
    running: Arc<Mutex<Arc<Control>>>,
    latest: Arc<Mutex<Option<Snapshot>>>,
}

impl Inbox {
    pub fn send(&self, event: Event) {
        // Changes on disk cancel nothing: a running build would keep any analysis from finishing.
        if matches!(event, Event::Changed(..) | Event::Settings(_)) {
            self.running.lock().unwrap_or_else(PoisonError::into_inner).cancel();
        }
        let _ = self.events.send(event);
    }

    /// That of the last analysis to finish, for what cannot wait for the next.
    pub fn latest(&self) -> Option<Snapshot> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn new_control(&self) -> Arc<Control> {
        let control = Arc::new(Control::default());
        *self.running.lock().unwrap_or_else(PoisonError::into_inner) = control.clone();
        control
    }
}

pub struct Session {
    options: Options,
    abilities: Abilities,
    is_initialized: bool,
    settings: Settings,
    folders: BTreeSet<FilePath>,
    tabs: Tabs,
    /// By workspace folder, or by open file outside them all.
    projects: BTreeMap<FilePath, Project>,
    /// The editor has not been told of the latest change.
    is_behind: bool,
    /// The file of the latest keystroke, and when the pause after it is over.
    typing: Option<(FilePath, Instant)>,
    /// When the first analysis began whose reads the watcher has not been given.
    unwatched_since: Option<SystemTime>,
    waiting: Vec<oneshot::Sender<Snapshot>>,
    latest: Arc<Mutex<Option<Snapshot>>>,
    publisher: Publisher,
    watcher: Watcher,
    outbox: Outbox,
}

impl Session {
    pub fn start(options: Options, outbox: Outbox) -> Inbox {
        let (sender, events) = mpsc::channel();
        let inbox = Inbox { events: sender, running: Arc::default(), latest: Arc::default() };
        let (own, from_disk) = (inbox.clone(), inbox.clone());
        let session = Self {
            options,
            abilities: Abilities::default(),
            is_initialized: false,
            settings: Settings::default(),
            folders: BTreeSet::new(),
            tabs: Tabs::new(),
            projects: BTreeMap::new(),
            is_behind: true,
            typing: None,
            unwatched_since: None,
            waiting: Vec::new(),
            latest: inbox.latest.clone(),
            publisher: Publisher::new(outbox.clone()),
            watcher: Watcher::start(outbox.clone(), move |paths| from_disk.send(Event::Disk(paths))),
            outbox,
        };
        std::thread::spawn(move || session.run(&events, &own));
        inbox
    }

    fn run(mut self, events: &Receiver<Event>, inbox: &Inbox) {
        loop {
            let first = match self.typing {
                _ if !self.is_initialized => events.recv().map_err(Into::into),
                _ if self.is_behind => Err(RecvTimeoutError::Timeout),
                Some((_, time)) => events.recv_timeout(time.saturating_duration_since(Instant::now())),
                None => events.recv().map_err(Into::into),
            };
            if matches!(first, Err(RecvTimeoutError::Disconnected)) {
                return;
            }
            let control = inbox.new_control();
            let turn = AssertUnwindSafe(|| {
                first.into_iter().chain(events.try_iter()).for_each(|event| self.take(event));
                self.catch_up(&control);
            });
            if catch_unwind(turn).is_err() {
                self.recover();
            }
        }
    }

    /// After a panic the caches cannot be trusted. The next event starts afresh from the buffers.
    fn recover(&mut self) {
        self.projects.clear();
        self.waiting.clear();
        (self.is_behind, self.typing) = (false, None);
        self.publisher.fail(
            "forelink met an internal error, which its log describes. It checks again at your next edit.",
            self.abilities,
        );
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Initialize(abilities) => self.abilities = abilities,
            Event::Initialized => self.is_initialized = true,
            Event::Folders { added, removed } => {
                self.folders.retain(|folder| !removed.contains(folder));
                self.folders.extend(added);
            }
            Event::Settings(sent) => self.configure(&sent),
            Event::Opened(path, document) => {
                let last_saw = self.projects.values().find_map(|project| project.cached_text(path));
                self.tabs.insert(path, Tab::open(path, document, last_saw));
                self.share_tab(path);
                self.publisher.note_opened(path);
                self.watcher.sweep();
            }
            Event::Changed(path, document) => {
                let Some(tab) = self.tabs.get_mut(&path) else { return };
                tab.change(document);
                self.share_tab(path);
                self.typing = Some((path, Instant::now() + PAUSE));
            }
            Event::Saved(path) => {
                self.compare_tabs_with_disk(|_| true);
                if let Some(tab) = self.tabs.get_mut(&path) {
                    tab.mark_saved();
                    self.share_tab(path);
                }
                self.typing = None;
                self.watcher.sweep();
            }
            Event::Closed(path) => {
                self.tabs.remove(&path);
                self.share_tab(path);
            }
            Event::Disk(paths) => {
                let is_changed = |tab: FilePath| tab.ancestors().any(|above| paths.contains(&above));
                self.compare_tabs_with_disk(|tab| is_changed(tab) || is_changed(tab.real()));
                for path in coarsened(paths) {
                    self.projects.values_mut().for_each(|project| project.workspace().disk_changed(path));
                }
            }
            Event::Ask(reply) => return self.waiting.push(reply),
        }
        self.is_behind = true;
    }

    fn configure(&mut self, sent: &Value) {
        let Some(settings) = Settings::parse(sent) else { return };
        for complaint in settings.complaints.iter().filter(|&it| !self.settings.complaints.contains(it)) {
            self.outbox.send(Outgoing::Show(MessageType::ERROR, complaint.clone()));
        }
        self.projects.values_mut().for_each(|project| project.configure(&self.options, &settings));
        self.settings = settings;
    }

    fn compare_tabs_with_disk(&mut self, may_differ: impl Fn(FilePath) -> bool) {
        let mut turned = Vec::new();
        for (&path, tab) in self.tabs.iter_mut().filter(|(path, _)| may_differ(**path)) {
            let was_outdated = tab.is_outdated();
            tab.look_at_disk(path);
            turned.extend((tab.is_outdated() != was_outdated).then_some(path));
        }
        turned.into_iter().for_each(|path| self.share_tab(path));
    }

    /// Tells the projects which text now counts for a file.
    fn share_tab(&mut self, path: FilePath) {
        let tab = self.tabs.get(&path).filter(|tab| !tab.is_outdated());
        for workspace in self.projects.values_mut().map(Project::workspace) {
            match tab {
                Some(tab) => workspace.set_buffer(path, tab.document.text.clone()),
                None => workspace.close_buffer(path),
            }
        }
    }

    fn catch_up(&mut self, control: &Arc<Control>) {
        if !self.is_initialized {
            return;
        }

        self.choose_projects();
        let began = self.unwatched_since.unwrap_or_else(SystemTime::now);
        let has_paused = self.typing.take_if(|(_, until)| *until <= Instant::now()).is_some();
        let is_cold = self.projects.values().any(Project::is_cold);
        let _progress = is_cold.then(|| self.publisher.announce_work(control, self.abilities));
        self.is_behind |= is_cold || has_paused;
        self.unwatched_since = self.unwatched_since.or(self.is_behind.then_some(began));

        for project in self.projects.values_mut() {
            if project.check(control).is_none() {
                return;
            }
        }

        let checked = self.projects.values().filter_map(Project::checked).collect();
        let snapshot = Snapshot {
            checked,
            tabs: Arc::new(self.tabs.clone()),
            abilities: self.abilities,
            shows_lenses: self.settings.code_lens,
        };
        if std::mem::take(&mut self.is_behind) {
            self.publisher.publish(&snapshot, &self.settings, self.typing.map(|(file, _)| file));
            // Listing all that a large project reads is too much work for every keystroke.
            if self.typing.is_none() {
                self.publisher.publish_files_read(&snapshot);
                self.watcher.follow(snapshot.interest(), began);
                self.unwatched_since = None;
            }
        }

        // The analysis before this one is freed last, since that takes time.
        let earlier = self.latest.lock().unwrap_or_else(PoisonError::into_inner).replace(snapshot.clone());
        for reply in self.waiting.drain(..) {
            let _ = reply.send(snapshot.clone());
        }
        drop(earlier);
    }

    fn choose_projects(&mut self) {
        let is_outside = |path: &FilePath| !self.folders.iter().any(|&folder| path.is_within(folder));
        let current = || self.tabs.iter().filter(|(_, tab)| !tab.is_outdated());
        let loose = self
            .tabs
            .iter()
            .filter(|(_, tab)| !tab.is_deleted())
            .map(|(&path, _)| path)
            .filter(is_outside)
            .filter(|&path| stands_alone(path));
        let wanted: BTreeSet<_> = self.folders.iter().copied().chain(loose).collect();
        self.projects.retain(|path, _| wanted.contains(path));
        for path in wanted {
            self.projects.entry(path).or_insert_with(|| {
                let mut project = Project::new(path, &self.options, &self.settings);
                for (&file, tab) in current() {
                    project.workspace().set_buffer(file, tab.document.text.clone());
                }
                project
            });
        }
    }
}

fn coarsened(mut paths: BTreeSet<FilePath>) -> BTreeSet<FilePath> {
    while paths.len() > MAX_CHANGED_PATHS {
        paths = paths.into_iter().map(FilePath::parent).collect();
    }
    paths
}
