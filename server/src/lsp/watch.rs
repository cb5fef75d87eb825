//! Notices changes on disk, since Neovim reports none.
//!
//! Only the folders that a check read are watched, and none recursively, so ignored and output folders cost nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant, SystemTime};

use forelink_model::{FileKind, FilePath, Files};
use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use tower_lsp_server::ls_types::MessageType;

use super::outbox::Outbox;
use super::project::Checked;

/// A checkout or a build changes many files, which are reported together after this much quiet.
const QUIET: Duration = Duration::from_millis(40);
const LONGEST_BATCH: Duration = Duration::from_millis(500);
/// Time stamps come from a coarser clock than ours, or from a file server's.
const CLOCK_SLACK: Duration = Duration::from_secs(2);
/// These send no event for what another host changes.
const NETWORK_FILE_SYSTEMS: &[&str] = &[
    "nfs", "lustre", "gpfs", "beegfs", "panfs", "wekafs", "dvs", "ceph", "cifs", "smb", "afs", "9p", "fuse.",
];

/// What a check read. It is worked out on the watcher's thread, and only for the latest check.
pub type Interest = Box<dyn FnOnce() -> Read + Send>;

#[derive(Default)]
pub struct Read {
    pub projects: Vec<Arc<Checked>>,
    /// The files and folders that were asked about, absent ones too, each with the index of a project that asked.
    pub paths: BTreeMap<FilePath, usize>,
}

impl Read {
    /// Writing to a file that nothing read, such as a job's log, changes nothing. The caches also know what was
    /// read to explain a fault, to prove a fix, or by an earlier check.
    fn knows(&self, path: FilePath) -> bool {
        self.paths.contains_key(&path) || self.projects.iter().any(|project| project.files.remembers(path))
    }

    /// The folders above a project are only passed through, and `/tmp` or a home folder changes all the time.
    fn may_have_listed(&self, folder: FilePath) -> bool {
        self.paths.contains_key(&folder)
            || self.projects.iter().any(|project| project.files.has_listed(folder))
    }

    fn differences(&self, path: FilePath, disk: &Files, since: SystemTime) -> Vec<FilePath> {
        let view = self.paths.get(&path).and_then(|&index| self.projects.get(index));
        view.map(|view| differences(path, &view.files, disk, since)).unwrap_or_default()
    }

    fn toolchain_changes(&self) -> Vec<FilePath> {
        let analyses = self.projects.iter().filter_map(|project| project.outcome.as_ref().ok());
        analyses.flat_map(|analysis| analysis.toolchain_changes()).collect()
    }
}

enum Message {
    Follow(Interest, SystemTime),
    Sweep,
    Event(notify::Event),
}

pub struct Watcher(Sender<Message>);

impl Watcher {
    pub fn start(outbox: Outbox, report: impl Fn(BTreeSet<FilePath>) + Send + 'static) -> Self {
        let (sender, messages) = mpsc::channel();
        let events = sender.clone();
        std::thread::spawn(move || {
            let inotify = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                if let Some(event) = event.ok().filter(|event| !is_reading(event.kind)) {
                    let _ = events.send(Message::Event(event));
                }
            });
            Watches::new(inotify.ok(), outbox).run(&messages, report);
        });
        Self(sender)
    }

    /// Watches what a check read, and reports what has changed there since the check `began`.
    pub fn follow(&self, interest: Interest, began: SystemTime) {
        let _ = self.0.send(Message::Follow(interest, began));
    }

    /// Looks for the changes that events cannot tell. It is for moments when the user is at work.
    pub fn sweep(&self) {
        let _ = self.0.send(Message::Sweep);
    }
}

fn is_reading(kind: EventKind) -> bool {
    kind.is_access() && kind != EventKind::Access(AccessKind::Close(AccessMode::Write))
}

struct Watches {
    inotify: Option<RecommendedWatcher>,
    outbox: Outbox,
    read: Read,
    /// The folders that are watched, each with where it really is.
    real_of: BTreeMap<FilePath, FilePath>,
    /// The paths of `read` whose watches are in place.
    covered: BTreeSet<FilePath>,
    /// Some changes raise no event.
    is_deaf: bool,
    swept: SystemTime,
    changed: BTreeSet<FilePath>,
}

impl Watches {
    fn new(inotify: Option<RecommendedWatcher>, outbox: Outbox) -> Self {
        let (read, real_of, covered, changed) = Default::default();
        Self { inotify, outbox, read, real_of, covered, is_deaf: false, swept: SystemTime::now(), changed }
    }

    fn run(mut self, messages: &Receiver<Message>, report: impl Fn(BTreeSet<FilePath>)) {
        while let Ok(first) = messages.recv() {
            let deadline = Instant::now() + LONGEST_BATCH;
            let next = || (Instant::now() < deadline).then(|| messages.recv_timeout(QUIET).ok())?;
            let (mut latest, mut earliest, mut events, mut sweeps) = (None, None, Vec::new(), false);
            for message in std::iter::once(first).chain(std::iter::from_fn(next)) {
                match message {
                    Message::Follow(interest, began) => {
                        (latest, earliest) = (Some(interest), earliest.or(Some(began)))
                    }
                    Message::Event(event) => events.push(event),
                    Message::Sweep => sweeps = true,
                }
            }
            if let Some((interest, began)) = latest.zip(earliest) {
                self.follow(interest(), began);
            }
            if sweeps && self.is_deaf {
                self.sweep();
            }
            self.note(&events);
            if !self.changed.is_empty() {
                report(std::mem::take(&mut self.changed));
            }
        }
    }

    fn follow(&mut self, read: Read, began: SystemTime) {
        self.covered.retain(|path| read.paths.contains_key(path));
        let new: Vec<_> = read.paths.keys().filter(|path| !self.covered.contains(path)).copied().collect();
        self.read = read;
        let disk = Files::default();
        let mounts = if new.is_empty() { Vec::new() } else { network_mounts() };

        for &path in &new {
            if let Some(folder) = path.ancestors().find(|&above| disk.kind(above) == Some(FileKind::Folder)) {
                self.watch(folder, &mounts);
            }
            if disk.is_link(path) {
                self.watch(path.parent(), &mounts);
            }
        }

        // These were read before their watches were in place.
        self.changed.extend(new.iter().flat_map(|&path| self.read.differences(path, &disk, began)));
        if !new.is_empty() {
            self.changed.extend(self.read.toolchain_changes());
        }
        self.covered.extend(new);
    }

    fn watch(&mut self, folder: FilePath, network_mounts: &[FilePath]) {
        if self.real_of.contains_key(&folder) {
            return;
        }

        let real = folder.real();
        self.real_of.insert(folder, real);
        let outcome =
            self.inotify.as_mut().map(|inotify| inotify.watch(real.as_path(), RecursiveMode::NonRecursive));
        let reason = match outcome {
            None | Some(Err(notify::Error { kind: notify::ErrorKind::MaxFilesWatch, .. })) => {
                "the limit on watches is reached"
            }
            _ if network_mounts.iter().any(|&mount| real.is_within(mount)) => {
                "it is on a network file system"
            }
            _ => return,
        };

        if !std::mem::replace(&mut self.is_deaf, true) {
            let text =
                format!("Some changes in {folder} are noticed only when you open or save a file: {reason}.");
            self.outbox.log(MessageType::INFO, text);
        }
    }

    fn sweep(&mut self) {
        let (since, disk) = (std::mem::replace(&mut self.swept, SystemTime::now()), Files::default());
        self.changed
            .extend(self.read.paths.keys().flat_map(|&path| self.read.differences(path, &disk, since)));
        self.changed.extend(self.read.toolchain_changes());
    }

    fn note(&mut self, events: &[notify::Event]) {
        if events.is_empty() {
            return;
        }

        let mut names_of: BTreeMap<FilePath, Vec<FilePath>> = BTreeMap::new();
        for (&name, &real) in &self.real_of {
            names_of.entry(real).or_default().push(name);
        }

        let names = |real| names_of.get(&real).into_iter().flatten().copied();
        for event in events {
            if event.need_rescan() {
                self.sweep();
            }
            let moves = matches!(
                event.kind,
                EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))
            );
            for real in event.paths.iter().map(|path| FilePath::from_path(path)) {
                for path in
                    names(real).chain(names(real.parent()).map(|folder| folder.join(real.file_name())))
                {
                    if moves {
                        self.uncover(path);
                    }
                    if self.matters(path, moves) {
                        self.changed.insert(path);
                    }
                }
            }
        }
    }

    /// A watch follows its folder away, so what is there now needs a new one.
    fn uncover(&mut self, path: FilePath) {
        let gone: Vec<_> = within(&self.real_of, path).collect();
        for name in gone {
            self.real_of.remove(&name);
        }
        for below in within(&self.read.paths, path) {
            self.covered.remove(&below);
        }
    }

    fn matters(&self, path: FilePath, moves: bool) -> bool {
        if moves {
            self.read.knows(path)
                || self.read.may_have_listed(path.parent())
                || within(&self.read.paths, path).next().is_some()
        } else {
            self.read.knows(path) && !path.as_path().is_dir()
        }
    }
}

/// The keys that are `folder` or lie below it.
fn within<T>(map: &BTreeMap<FilePath, T>, folder: FilePath) -> impl Iterator<Item = FilePath> {
    let near = map
        .range(folder..)
        .map(|(&path, _)| path)
        .take_while(move |path| path.as_str().starts_with(folder.as_str()));
    near.filter(move |path| path.is_within(folder))
}

/// What may differ between a check's `view` of a path and the `disk`.
fn differences(path: FilePath, view: &Files, disk: &Files, since: SystemTime) -> Vec<FilePath> {
    match disk.kind(path) {
        kind if kind != view.kind(path) => vec![path],
        _ if !was_touched(path, since) => Vec::new(),
        Some(FileKind::Folder) => {
            let entries = |files: &Files| files.list(path).iter().copied().collect::<BTreeSet<_>>();
            entries(view).symmetric_difference(&entries(disk)).map(|(name, _)| path.join(name)).collect()
        }
        _ => vec![path],
    }
}

/// By the time of the last change of status, which `cp -p` and `mv` cannot set back.
fn was_touched(path: FilePath, since: SystemTime) -> bool {
    let since = since.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().saturating_sub(CLOCK_SLACK);
    path.as_path().metadata().is_ok_and(|found| found.ctime().unsigned_abs() >= since.as_secs())
}

fn network_mounts() -> Vec<FilePath> {
    let mounts = std::fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    let network_mount = |line: &str| {
        let mut fields = line.split(' ').skip(1);
        let (folder, kind) = (fields.next()?, fields.next()?);
        NETWORK_FILE_SYSTEMS.iter().any(|known| kind.starts_with(known)).then(|| FilePath::new(folder))
    };
    mounts.lines().filter_map(network_mount).collect()
}
