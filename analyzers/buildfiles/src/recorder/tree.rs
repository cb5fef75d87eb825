//! The files as the build has left them so far: what it wrote, laid over the disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use forelink_model::{
    Compile, Content, FileKind, FilePath, Gap, GapKind, Generated, GeneratedPart, Language, Name, Origin,
    ReadError, Span, StepId, Text,
};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Preprocessed, Recorder};
use crate::traced::{Run, Traced};
use crate::wildcard;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// How many folders one pattern or one copied tree may visit.
const MAX_VISITED_FOLDERS: usize = 20_000;

#[derive(Clone, Debug)]
pub(super) enum Node {
    Product(StepId),
    Text(Generated),
    /// A copy of this file of the disk.
    Copy(FilePath, Span),
    Link(FilePath, Span),
    Preprocessed(Arc<Preprocessed>),
    Folder,
    Removed,
}

#[derive(Clone, Debug)]
enum Change {
    Put(FilePath, Node),
    Obscure(FilePath, Arc<Gap>),
}

/// What one goal has done to the files.
#[derive(Default)]
struct Layer {
    nodes: FxHashMap<FilePath, Node>,
    children: FxHashMap<FilePath, Vec<FilePath>>,
    /// Folders in which commands that were not evaluated ran.
    obscured: FxHashMap<FilePath, Arc<Gap>>,
    journal: Vec<Change>,
}

#[derive(Default)]
pub(super) struct Tree {
    current: Layer,
    fallback: Option<Layer>,
    /// Text that no compile has had the chance to read yet.
    unread: Vec<FilePath>,
    has_links: bool,
    /// Every path that was ever written, by its file name.
    by_name: FxHashMap<&'static str, IndexSet<FilePath, FxBuildHasher>>,
    /// How often the set of sources and headers, and the set of folders, may have changed.
    source_changes: usize,
    folder_changes: usize,
    /// By its real path, the name under which each product was written: links on disk give it several.
    pub product_names: FxHashMap<FilePath, FilePath>,
    /// See [`forelink_model::Plan::placed`].
    pub placed: std::collections::BTreeSet<FilePath>,
    /// Folders that Fortran modules were copied to, each with the one that they came from.
    module_copies: IndexSet<(FilePath, FilePath)>,
}

/// A moment in the current goal.
#[derive(Clone, Copy)]
pub(crate) struct Mark(usize);

#[derive(Clone, Default)]
pub(crate) struct Writes(Vec<Change>);

impl Tree {
    fn layers(&self) -> impl Iterator<Item = &Layer> {
        std::iter::once(&self.current).chain(&self.fallback)
    }

    fn node(&self, path: FilePath) -> Option<&Node> {
        self.layers().find_map(|layer| layer.nodes.get(&path))
    }

    /// Follows the symbolic links that the build has made.
    fn resolve(&self, mut path: FilePath) -> FilePath {
        for _ in 0..if self.has_links { MAX_LINKS } else { 0 } {
            let linked = path.ancestors().find_map(|above| match self.node(above) {
                Some(Node::Link(target, _)) => Some(target.join(&path.relative_to(above))),
                _ => None,
            });
            let Some(target) = linked else { break };
            path = target;
        }
        path
    }

    pub fn put(&mut self, path: FilePath, node: Node) {
        self.current.journal.push(Change::Put(path, node.clone()));
        self.has_links |= matches!(node, Node::Link(..));
        if matches!(node, Node::Link(..))
            || path.file_name().contains(".so") && !matches!(node, Node::Removed | Node::Folder)
        {
            self.placed.insert(path);
        }
        if matches!(node, Node::Text(_) | Node::Copy(..) | Node::Link(..) | Node::Preprocessed(_)) {
            self.unread.push(path);
        }

        self.source_changes += usize::from(may_be_included(path));
        self.folder_changes += usize::from(matches!(node, Node::Folder | Node::Removed));

        let (exists, mut path, mut node) = (!matches!(node, Node::Removed), path, node);
        loop {
            let parent = path.parent();
            if self.current.nodes.insert(path, node).is_none() && parent != path {
                self.current.children.entry(parent).or_default().push(path);
                self.by_name.entry(path.file_name()).or_default().insert(path);
            }
            if !exists || !matches!(self.current.nodes.get(&parent), None | Some(Node::Removed)) {
                return;
            }
            (path, node) = (parent, Node::Folder);
        }
    }

    pub fn has_fallback(&self) -> bool {
        self.fallback.is_some()
    }
}

/// What a compiler leaves behind is never taken from the disk: each goal starts from a clean tree.
fn is_leftover(name: &str) -> bool {
    [".o", ".obj", ".mod", ".smod"].iter().any(|suffix| name.ends_with(suffix))
}

/// A build may copy gigabytes of data, which no compile reads.
pub(crate) fn may_be_included(path: FilePath) -> bool {
    const SUFFIXES: &[&str] = &[
        "h", "hh", "hpp", "hxx", "h90", "cuh", "inc", "inl", "ipp", "tpp", "def", "fh", "fi", "i", "cmn",
        "com",
    ];
    Language::of(path).is_some() || SUFFIXES.contains(&path.extension().to_ascii_lowercase().as_str())
}

impl Recorder<'_> {
    /// Makes all that has been written so far the fallback: call it after the default goal.
    pub fn keep_as_fallback(&mut self) {
        self.close_default_goal();
        let newer = std::mem::take(&mut self.tree.current);
        if let Some(older) = self.tree.fallback.take() {
            self.tree.current = older;
            self.replay(&Writes(newer.journal));
            self.tree.fallback = Some(std::mem::take(&mut self.tree.current));
        } else {
            self.tree.fallback = Some(newer);
        }
    }

    /// Forgets what was written since [`Recorder::keep_as_fallback`]: call it before each further goal.
    pub fn clean_tree(&mut self) {
        self.tree.current = Layer::default();
        self.tree.source_changes += 1;
        self.finished = None;
    }

    /// Two counts, which grow whenever a source or header, and a folder, may have been made or removed.
    pub fn changes(&self) -> (usize, usize) {
        (self.tree.source_changes, self.tree.folder_changes)
    }

    /// The paths with this file name that any goal has written.
    pub fn ever_written(&self, file_name: &str) -> impl Iterator<Item = FilePath> {
        self.tree.by_name.get(file_name).into_iter().flatten().copied()
    }

    pub fn mark(&self) -> Mark {
        Mark(self.tree.current.journal.len())
    }

    pub fn writes_since(&self, mark: Mark) -> Writes {
        Writes(self.tree.current.journal.get(mark.0..).unwrap_or_default().to_vec())
    }

    /// Does to the files again what an earlier goal did.
    pub fn replay(&mut self, writes: &Writes) {
        for change in &writes.0 {
            match change.clone() {
                Change::Put(path, node) => self.tree.put(path, node),
                Change::Obscure(folder, gap) => self.may_write_within(folder, gap),
            }
        }
    }

    /// Whether the current goal has written `path` and not removed it. The fallback does not count.
    pub fn is_written(&self, path: FilePath) -> bool {
        !matches!(self.tree.current.nodes.get(&path), None | Some(Node::Removed))
    }

    /// The step that last wrote `path`, through any copies and links.
    pub fn maker_of(&self, path: FilePath) -> Option<StepId> {
        let path = self.tree.resolve(path);
        let by_other_name = || self.tree.node(*self.tree.product_names.get(&self.reader.real(path))?);
        match self.tree.node(path).or_else(by_other_name) {
            Some(Node::Product(step)) => Some(*step),
            _ => None,
        }
    }

    /// The file of the disk that `path` is a copy of or a link to.
    pub fn original_of(&self, path: FilePath) -> Option<FilePath> {
        let resolved = self.tree.resolve(path);
        match self.tree.node(resolved) {
            Some(Node::Copy(original, _)) => Some(*original),
            None if resolved != path => Some(resolved),
            _ => None,
        }
    }

    /// What is at `path` now: written by this goal, by the fallback, or on disk. Leftover objects are not.
    pub fn kind(&self, path: FilePath) -> Option<FileKind> {
        let path = self.tree.resolve(path);
        match self.tree.node(path) {
            None => {
                self.reader.kind(path).filter(|&kind| kind != FileKind::File || !is_leftover(path.as_str()))
            }
            Some(Node::Removed | Node::Link(..)) => None,
            Some(Node::Folder) => Some(FileKind::Folder),
            Some(_) => Some(FileKind::File),
        }
    }

    pub fn is_folder(&self, path: FilePath) -> bool {
        self.kind(path) == Some(FileKind::Folder)
    }

    pub fn read(&self, path: FilePath) -> Content {
        let path = self.tree.resolve(path);
        match self.tree.node(path) {
            None => self.reader.read(path),
            Some(Node::Copy(original, _)) => self.reader.read(*original),
            // What an earlier build left there is the best guess at content that cannot be predicted.
            Some(Node::Text(text)) => {
                text.content.clone().or_else(|error| self.reader.read(path).or(Err(error)))
            }
            Some(Node::Preprocessed(made)) => {
                self.reader.read(path).map_err(|_| ReadError::Ungenerated(made.gap.clone()))
            }
            Some(Node::Product(_)) => Err(ReadError::Binary),
            Some(Node::Folder) => Err(ReadError::NotAFile),
            Some(Node::Removed | Node::Link(..)) => Err(ReadError::Absent),
        }
    }

    /// As [`Recorder::kind`] sees a folder, sorted by name.
    pub fn list(&self, folder: FilePath) -> Vec<(Name, FileKind)> {
        let folder = self.tree.resolve(folder);
        let on_disk = self.reader.list(folder);
        let on_disk =
            on_disk.iter().copied().filter(|(name, kind)| *kind != FileKind::File || !is_leftover(name));
        let mut written =
            self.tree.layers().filter_map(|layer| layer.children.get(&folder)).flatten().peekable();

        if written.peek().is_none() {
            return on_disk.collect();
        }

        let mut entries: BTreeMap<_, _> = on_disk.collect();
        for &path in written {
            match self.kind(path) {
                Some(kind) => entries.insert(path.file_name().into(), kind),
                None => entries.remove(&Name::from(path.file_name())),
            };
        }
        entries.into_iter().collect()
    }

    /// The paths that match a shell pattern, sorted, and spelt as the pattern is: relative or absolute.
    pub fn glob(&self, folder: FilePath, pattern: &str) -> Vec<String> {
        let mut found = vec![String::new()];
        for (index, part) in pattern.split('/').enumerate() {
            if index > 0 {
                found.iter_mut().for_each(|path| path.push('/'));
            }
            if !wildcard::has_wildcard(part) {
                let plain = wildcard::unescape(part);
                found.iter_mut().for_each(|path| path.push_str(&plain));
                continue;
            }
            let wanted = |name: &str| {
                (!name.starts_with('.') || part.starts_with('.')) && wildcard::matches(part, name)
            };
            let within = |above: &String| -> Vec<String> {
                let entries = self.list(folder.join(above));
                entries
                    .iter()
                    .filter(|(name, _)| wanted(name))
                    .map(|(name, _)| format!("{above}{name}"))
                    .collect()
            };
            found = found.iter().take(MAX_VISITED_FOLDERS).flat_map(within).collect();
        }

        found.retain(|path| {
            self.kind(folder.join(path)).is_some_and(|kind| kind == FileKind::Folder || !path.ends_with('/'))
        });
        found.sort_unstable();
        found
    }

    /// `top` and all below it, each folder before its entries, with its depth.
    pub fn walk(&self, top: FilePath, max_depth: usize) -> Vec<(FilePath, FileKind, usize)> {
        let mut pending: Vec<_> = self.kind(top).map(|kind| (top, kind, 0)).into_iter().collect();
        let (mut found, mut visited) = (Vec::new(), 0);
        while let Some((path, kind, depth)) = pending.pop() {
            found.push((path, kind, depth));
            if kind == FileKind::Folder && depth < max_depth.min(MAX_LINKS) && visited < MAX_VISITED_FOLDERS {
                visited += 1;
                pending.extend(
                    self.list(path).iter().rev().map(|(name, kind)| (path.join(name), *kind, depth + 1)),
                );
            }
        }
        found
    }

    /// Writes a file that is no step's output. Unknown content is `Err(ReadError::Ungenerated(gap))`.
    pub fn generate(&mut self, path: FilePath, content: Content, span: Span) {
        self.tree
            .put(self.tree.resolve(path), Node::Text(Generated { content, span, parts: Arc::default() }));
    }

    /// Writes a source whose text remembers its templates.
    pub fn generate_from_template(&mut self, path: FilePath, text: &Traced, span: Span) {
        let part = |run: &Run| {
            let (origin, is_verbatim) = match run.origin {
                Origin::Written(origin) => (origin, origin.range().len() == run.range().len()),
                Origin::Computed(origin) => (origin, false),
                _ => (span, false),
            };
            GeneratedPart { start: run.range().start as u32, origin, is_verbatim }
        };
        let parts = text.runs().iter().filter(|run| !run.is_empty()).map(part).collect();
        let content = Ok(Arc::new(Text::new(text.as_str())));
        self.tree.put(self.tree.resolve(path), Node::Text(Generated { content, span, parts }));
    }

    /// Takes the disk's text for a file that was written with a predicted one.
    pub fn prefer_disk(&mut self, path: FilePath) {
        if let (Some(Node::Text(text)), Ok(real)) = (self.tree.node(path), self.reader.read(path)) {
            self.generate(path, Ok(real), text.span);
        }
    }

    pub fn preprocess_into(&mut self, path: FilePath, made: Preprocessed) {
        self.tree.put(self.tree.resolve(path), Node::Preprocessed(Arc::new(made)));
    }

    pub(super) fn preprocessed(&self, path: FilePath) -> Option<&Preprocessed> {
        match self.tree.node(self.tree.resolve(path)) {
            Some(Node::Preprocessed(made)) => Some(made),
            _ => None,
        }
    }

    /// Copies a product, a text file, or a folder with all below it.
    pub fn copy(&mut self, from: FilePath, to: FilePath, span: Span) {
        if to.is_within(from) {
            return;
        }

        // Which modules a source makes is not known yet, so only their folders are followed.
        if from.extension() == "mod" {
            self.tree.module_copies.insert((to.parent(), from.parent()));
            return;
        }

        let files = self.walk(from, usize::MAX);
        self.shell_work += files.len();
        if files.is_empty() && self.reader.is_file(from) {
            self.tree.put(to, Node::Copy(from, span));
        } else if files.is_empty() {
            let absent = || {
                Gap::new(
                    GapKind::AbsentFile,
                    from.file_name(),
                    span,
                    format!("`{}` is copied, and is not there", from.file_name()),
                )
                .likely()
                .shared()
            };
            let gap = self.may_be_written(from).unwrap_or_else(absent);
            self.may_write_within(to, gap.clone());
            self.generate(to, Err(ReadError::Ungenerated(gap)), span);
        }

        for (path, kind, _) in files {
            let source = self.tree.resolve(path);
            let on_disk = if kind == FileKind::Folder { Node::Folder } else { Node::Copy(source, span) };
            let node = self.tree.node(source).cloned().unwrap_or(on_disk);
            self.tree.put(to.join(&path.relative_to(from)), node);
        }
    }

    /// Makes a symbolic link, whose target may be written later.
    pub fn link(&mut self, target: FilePath, link: FilePath, span: Span) {
        if target != link {
            self.tree.put(link, Node::Link(target, span));
        }
    }

    pub fn make_folder(&mut self, path: FilePath) {
        for folder in path.ancestors() {
            self.plan.folders.made.entry(folder).or_insert(self.plan.steps.len());
        }
        if self.kind(path).is_none() {
            self.tree.put(path, Node::Folder);
        }
    }

    /// Removes a file, or a folder with all below it.
    pub fn remove(&mut self, path: FilePath) {
        // `rm -rf $UNSET/` must not make forelink list the whole disk.
        let is_link = matches!(self.tree.node(path), Some(Node::Link(..)));
        if is_link || path.ancestors().count() <= 2 {
            return self.tree.put(path, Node::Removed);
        }
        for (below, ..) in self.walk(path, usize::MAX) {
            self.tree.put(below, Node::Removed);
        }
    }

    /// A command that was not evaluated ran in `folder`, so an absent file below it may exist.
    pub fn may_write_within(&mut self, folder: FilePath, gap: Arc<Gap>) {
        self.tree.current.journal.push(Change::Obscure(folder, gap.clone()));
        let from = StepId(self.plan.steps.len() as u32);
        self.plan
            .folders
            .obscured
            .entry(folder)
            .or_insert_with(|| forelink_model::Obscured { gap: gap.clone(), from });
        self.tree.current.obscured.insert(folder, gap);
    }

    /// Why `path` may exist although [`Recorder::kind`] finds nothing.
    pub fn may_be_written(&self, path: FilePath) -> Option<Arc<Gap>> {
        if self.tree.layers().all(|layer| layer.obscured.is_empty()) {
            return None;
        }
        path.ancestors()
            .find_map(|above| self.tree.layers().find_map(|layer| layer.obscured.get(&above)).cloned())
    }

    /// Lets a compile search the folders that the build's links and copies of modules lead to.
    pub(super) fn follow_moved_folders(&self, compile: &mut Compile, working_folder: FilePath) {
        let searched = &compile.config.include_folders;
        let linked = searched.iter().map(|&folder| self.tree.resolve(folder));
        let is_searched = |folder: &FilePath| {
            searched.contains(folder) || [working_folder, compile.module_folder].contains(folder)
        };
        let copies = self.tree.module_copies.iter().filter(|_| compile.config.language == Language::Fortran);
        let copied = copies.filter(|(to, from)| is_searched(to) && !is_searched(from)).map(|(_, from)| *from);
        let more: Vec<_> = linked.filter(|folder| !searched.contains(folder)).chain(copied).collect();
        if !more.is_empty() {
            Arc::make_mut(&mut compile.config).include_folders.extend(more);
        }
    }

    /// Puts the text written so far into the plan. Only a compile calls this, so that what a goal such as
    /// `format` does to the sources is never seen.
    pub(super) fn publish_text(&mut self) {
        for path in std::mem::take(&mut self.tree.unread) {
            let span = match self.tree.node(path) {
                Some(Node::Text(text)) => text.span,
                Some(Node::Preprocessed(made)) => made.gap.span,
                Some(Node::Copy(_, span) | Node::Link(_, span)) if may_be_included(path) => *span,
                _ => continue,
            };
            let content = match (self.read(path), self.plan.generated.get(&path).map(|old| &old.content)) {
                (Ok(new), Some(Ok(old))) if !new.as_str().starts_with(old.as_str()) => {
                    let message = format!(
                        "the build writes `{}` more than once, with different text",
                        path.file_name()
                    );
                    Err(ReadError::Ungenerated(
                        Gap::new(GapKind::GeneratedFile, path.file_name(), span, message).shared(),
                    ))
                }
                (_, Some(Err(_))) => continue,
                (content @ (Ok(_) | Err(ReadError::Ungenerated(_))), _) => content,
                _ => continue,
            };
            let parts = match self.tree.node(path) {
                Some(Node::Text(text)) if content.is_ok() => text.parts.clone(),
                _ => Arc::default(),
            };
            self.plan.generated.insert(path, Generated { content, span, parts });
        }
    }
}
