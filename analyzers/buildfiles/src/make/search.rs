//! Finds files: globs, `vpath` and `VPATH`.

use forelink_model::{FileKind, FilePath, Name, Span};

use super::Make;
use super::pattern::Pattern;
use super::rules::file_name;
use crate::traced::Traced;

#[derive(Default)]
pub(super) struct SearchPaths {
    /// Each `vpath` in order, and at the end `VPATH`.
    entries: Vec<(Pattern, Vec<String>)>,
}

impl SearchPaths {
    /// Carries out a `vpath` directive.
    pub fn add(&mut self, operands: &Traced) {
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
        let folders = folders.split([':', ' ', '\t']).filter(|folder| !matches!(*folder, "" | "."));
        self.entries.push((pattern, folders.map(|folder| folder.trim_end_matches('/').to_owned()).collect()));
    }

    pub fn folders(&self) -> impl Iterator<Item = &String> {
        self.entries.iter().flat_map(|(_, folders)| folders)
    }

    fn candidates<'s>(&'s self, name: &'s str) -> impl Iterator<Item = String> {
        let applies =
            move |(pattern, _): &&(Pattern, _)| !name.starts_with('/') && pattern.stem(name).is_some();
        self.entries
            .iter()
            .filter(applies)
            .flat_map(|(_, folders)| folders)
            .map(move |folder| format!("{folder}/{name}"))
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
        let mut candidates = self.rules.search.candidates(name);
        candidates.find(|path| self.kind_of(path).is_some() || is_target(path)).map(|path| Name::from(&path))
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
