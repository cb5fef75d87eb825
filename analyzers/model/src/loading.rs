//! What decides whether a program starts: what its link records for the loader, and where it is run.

use std::sync::Arc;

use crate::{Command, FilePath, Name, Span, StepId, WordIndex};

#[derive(Clone, Debug, Default)]
pub struct Loading {
    /// The name under which its users look for a shared library.
    pub soname: Option<(Name, Option<WordIndex>)>,
    /// The values of `-rpath`, each a list of folders as the loader reads it.
    pub run_path: Vec<(Name, Option<WordIndex>)>,
    /// `--disable-new-dtags`: the run path is an RPATH, which serves its libraries' libraries too.
    pub is_inherited: bool,
    /// `--dynamic-list` and its like export some of a program's symbols.
    pub exports_some: bool,
    /// The build tool sees to it that the output finds its libraries.
    pub is_managed: bool,
    pub withheld: Option<Box<Withheld>>,
}

/// A setting that keeps a build tool from giving an output its usual run path.
#[derive(Clone, Debug)]
pub struct Withheld {
    pub setting: &'static str,
    pub span: Option<Span>,
    /// What would let the output find a library.
    pub advice: &'static str,
}

/// A command that starts a program by its path, without a launcher.
#[derive(Clone, Debug)]
pub struct Run {
    pub command: Arc<Command>,
    pub program: FilePath,
    /// The link that last wrote the program, where the same plan has one.
    pub made_by: Option<StepId>,
    /// It is part of the default goal.
    pub is_part_of_build: bool,
}

/// The folders of a run path, for a file that lies in `origin` and a program that is started in `start`.
pub fn run_path_folders(list: &str, origin: FilePath, start: FilePath) -> impl Iterator<Item = FilePath> {
    let entries = list.split(':').filter(move |_| !list.is_empty());
    entries.map(move |it| {
        start.join(&it.replace("${ORIGIN}", origin.as_str()).replace("$ORIGIN", origin.as_str()))
    })
}
