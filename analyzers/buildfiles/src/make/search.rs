//! Finds files: globs, `vpath` and `VPATH`.

use std::cell::OnceCell;

use forelink_model::{FileKind, FilePath, Name, Span};
use rustc_hash::FxHashMap;

use super::Make;
use super::pattern::Pattern;
use super::rules::file_name;
use crate::recorder::program_name;
use crate::traced::Traced;

#[derive(Default)]
pub(super) struct SearchPaths {
    /// Each `vpath` in order, and at the end `VPATH`.
    entries: Vec<(Pattern, Vec<String>)>,
    /// The targets that lie in a folder, by their file names.
    targets: FxHashMap<&'static str, Vec<Name>>,
    index: OnceCell<Index>,
}

/// An entry, and one of its folders.
type Position = (usize, usize);

/// Tells which of many folders are worth a look.
#[derive(Default)]
struct Index {
    by_name_on_disk: FxHashMap<&'static str, Vec<Position>>,
    by_path: FxHashMap<FilePath, Vec<Position>>,
    /// Those of which the disk shows nothing. The build may make them as links.
    unlisted: Vec<Position>,
}

impl SearchPaths {
    /// Carries out a `vpath` directive.
    pub fn add(&mut self, operands: &Traced) {
        self.index.take();
        let mut words = operands.split_whitespace();
        let Some(pattern) = words.next().map(|word| Pattern::parse(&word)) else {
            return self.entries.clear();
        };
        match Traced::join(words, " ") {
            folders if folders.is_empty() => self.entries.retain(|(old, _)| old.halves() != pattern.halves()),
            folders => self.add_folders(pattern, folders.as_str()),
        }
    }

    pub fn add_folders(&mut self, pattern: Pattern, folders: &str) {
        self.index.take();
        let folders = folders.split([':', ' ', '\t']).filter(|folder| !matches!(*folder, "" | "."));
        self.entries.push((pattern, folders.map(|folder| folder.trim_end_matches('/').to_owned()).collect()));
    }

    pub fn folders(&self) -> impl Iterator<Item = &String> {
        self.entries.iter().flat_map(|(_, folders)| folders)
    }

    pub fn note_target(&mut self, name: Name) {
        if let Some((_, file_name)) = name.as_str().rsplit_once('/') {
            self.targets.entry(file_name).or_default().push(name);
        }
    }
}

impl Make<'_, '_> {
    pub(super) fn path_of(&self, name: &str) -> FilePath {
        self.invocation.folder.join(name)
    }

    pub(super) fn kind_of(&self, name: &str) -> Option<FileKind> {
        self.recorder.kind(self.path_of(name))
    }

    /// Where a file that is not in its own place is found, or is stated to be made.
    pub(super) fn find_elsewhere(&self, name: &str) -> Option<Name> {
        let is_target = |path: &str| {
            self.rules.targets.get(&file_name(path)).is_some_and(|target| !target.rules.is_empty())
        };
        for (entry, folder) in self.places_to_look(name) {
            let (pattern, folders) = &self.rules.search.entries[entry];
            let path = format!("{}/{name}", folders[folder]);
            if pattern.stem(name).is_some() && (self.kind_of(&path).is_some() || is_target(&path)) {
                return Some(Name::from(&path));
            }
        }
        None
    }

    /// In order, the folders in which the disk, the build or a rule may have something of this name.
    fn places_to_look(&self, name: &str) -> Vec<Position> {
        let search = &self.rules.search;
        if search.entries.is_empty() || name.starts_with('/') {
            return Vec::new();
        }
        let index = search.index.get_or_init(|| self.index_folders());
        let mut places = index.unlisted.clone();

        if name.split('/').any(|part| matches!(part, "" | "." | "..")) {
            places.extend(index.by_path.values().flatten());
        }
        let first_part = name.split('/').next().unwrap_or(name);
        places.extend(index.by_name_on_disk.get(first_part).into_iter().flatten());

        let targets = search.targets.get(program_name(name)).into_iter().flatten();
        let written = self.recorder.ever_written(program_name(name));
        for path in targets.map(|target| self.path_of(target)).chain(written) {
            let folder = path.as_str().strip_suffix(name).map(FilePath::new);
            places.extend(folder.and_then(|folder| index.by_path.get(&folder)).into_iter().flatten());
        }

        places.sort_unstable();
        places.dedup();
        places
    }

    fn index_folders(&self) -> Index {
        let mut index = Index::default();
        for (entry, (_, folders)) in self.rules.search.entries.iter().enumerate() {
            for (nth, folder) in folders.iter().enumerate() {
                let path = self.path_of(folder);
                let listing = self.recorder.reader.list(path);
                if listing.is_empty() {
                    index.unlisted.push((entry, nth));
                }
                for (name, _) in listing.iter() {
                    index.by_name_on_disk.entry(name.as_str()).or_default().push((entry, nth));
                }
                index.by_path.entry(path).or_default().push((entry, nth));
            }
        }
        index
    }

    /// The files that match. A name that matches itself keeps its origins.
    pub(super) fn glob(&self, pattern: &Traced, span: Span) -> Vec<Traced> {
        let home = pattern.as_str().strip_prefix("~/").zip(self.invocation.environment.get("HOME"));
        let spelt = home.map_or_else(|| pattern.as_str().to_owned(), |(rest, home)| format!("{home}/{rest}"));
        let paths = self.recorder.glob(self.invocation.folder, &spelt).into_iter();
        let found = |path: String| match path == pattern.as_str() {
            true => pattern.clone(),
            false => Traced::computed(path, span).doubted(pattern.doubt().as_ref()),
        };
        paths.map(found).collect()
    }
}
