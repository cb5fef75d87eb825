//! The files and builds under a folder.

use std::io::ErrorKind;
use std::sync::Arc;

use forelink_buildfiles::{Entry, build_files, is_build_output, is_output_folder};
use forelink_model::{
    FileKind, FilePath, Files, Gap, GapKind, Language, Listing, Name, Reader, Reads, Span, shape_of,
};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustc_hash::FxHashMap;

use crate::analysis::Scope;
use crate::setup::Setup;

/// A folder that holds one of these belongs to a tool: an environment, a cache.
const OUTPUT_MARKERS: [&str; 3] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];
const OUTPUT_FOLDERS: [&str; 2] = ["node_modules", "__pycache__"];
const COMPILE_DATABASE: &str = "compile_commands.json";

pub(crate) struct Inventory {
    pub sources: Vec<(FilePath, Language)>,
    /// Every file, by its name in lower case.
    pub by_name: FxHashMap<Name, Vec<FilePath>>,
    /// A hash of the files' paths.
    pub digest: u64,
    pub entries: Vec<Entry>,
    /// The folders that could not be searched.
    pub gaps: Vec<Arc<Gap>>,
    pub reads: Reads,
}

impl Inventory {
    pub fn take(scope: &Scope, setup: &Setup, files: &Files) -> Self {
        let reader = Reader::new(files);
        let (found, gaps) = walk(scope, setup, &reader);
        let mut entries = forelink_buildfiles::discover(&found, &reader);
        // These come last, so that a build which includes one still covers it.
        for &file in &scope.only {
            if !entries.iter().any(|entry| entry.file == file) {
                entries.extend(forelink_buildfiles::named_build(file, &reader));
            }
        }
        entries.retain(|entry| setup.build_system.is_none_or(|wanted| wanted == entry.system));
        let sources = found.iter().filter_map(|&file| Some((file, Language::of(file)?))).collect();
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for &file in &found {
            by_name.entry(Name::from(&file.file_name().to_ascii_lowercase())).or_default().push(file);
        }
        Self { digest: shape_of(&found), sources, by_name, entries, gaps, reads: reader.finish() }
    }
}

/// The files in and below the root, sorted, and a gap for each folder that cannot be listed.
///
/// `.gitignore` keeps folders out but not files, as it usually names the Makefile that configure writes.
/// Links to folders are not followed, so there are no loops; a build that names one still reads through it.
fn walk(
    &Scope { root, shallow, .. }: &Scope,
    setup: &Setup,
    reader: &Reader,
) -> (Vec<FilePath>, Vec<Arc<Gap>>) {
    let (mut files, mut gaps) = (Vec::new(), Vec::new());
    let mut pending = vec![(root, Vec::<Arc<Gitignore>>::new())];
    while let Some((folder, mut ignores)) = pending.pop() {
        let listing = reader.list(folder);
        if listing.is_empty() {
            gaps.extend(unlisted(folder, reader));
        }
        if folder != root && is_output(&listing) {
            files.extend(holds(&listing, COMPILE_DATABASE).then(|| folder.join(COMPILE_DATABASE)));
            continue;
        }

        if holds(&listing, ".gitignore") {
            ignores.extend(read_gitignore(folder, reader).map(Arc::new));
        }
        for &(name, kind) in listing.iter().filter(|(name, _)| !name.starts_with('.')) {
            let path = folder.join(&name);
            match kind {
                _ if setup.excludes(path, kind == FileKind::Folder) => {}
                FileKind::Folder if shallow || is_left_out(path, &ignores) || reader.is_link(path) => {}
                FileKind::Folder => pending.push((path, ignores.clone())),
                FileKind::File | FileKind::Special => files.push(path),
            }
        }
    }

    files.sort_unstable();
    (files, gaps)
}

fn unlisted(folder: FilePath, reader: &Reader) -> Option<Arc<Gap>> {
    let name = folder.file_name();
    let (why, remedy) = match reader.listing_error(folder)? {
        ErrorKind::NotFound if name.contains(char::REPLACEMENT_CHARACTER) => {
            ("its name is not UTF-8".to_owned(), "rename it")
        }
        ErrorKind::NotFound => return None,
        error => (error.to_string(), "mend its permissions"),
    };
    let message = format!("the folder `{name}` cannot be searched ({why}), so no build in it is checked");
    let gap = Gap::new(GapKind::UnreadableFile, name, Span::at(folder, 0), message);
    Some(gap.settled_by(format!("{remedy}, or list it under `exclude`")).shared())
}

fn holds(listing: &Listing, wanted: &str) -> bool {
    listing.binary_search_by(|(name, _)| name.as_str().cmp(wanted)).is_ok()
}

fn is_output(listing: &Listing) -> bool {
    // An environment may have been made among a project's own files.
    let is_project = || build_files().any(|name| holds(listing, name));
    is_build_output(|name| holds(listing, name))
        || OUTPUT_MARKERS.iter().any(|it| holds(listing, it)) && !is_project()
}

fn is_left_out(folder: FilePath, ignores: &[Arc<Gitignore>]) -> bool {
    let mut verdicts = ignores.iter().rev().map(|ignore| ignore.matched(folder.as_path(), true));
    OUTPUT_FOLDERS.contains(&folder.file_name())
        || is_output_folder(folder.file_name())
        || verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
}

fn read_gitignore(folder: FilePath, reader: &Reader) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder.as_path());
    for line in reader.read(folder.join(".gitignore")).ok()?.as_str().lines() {
        // git passes over a malformed pattern too.
        let _ = builder.add_line(None, line);
    }
    builder.build().ok()
}
