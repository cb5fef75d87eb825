//! Writes requests in CMake's idiom. [`changes`] says what could change about the targets, [`commands`] writes
//! that as commands, and [`words`] edits single words where they stand.

mod changes;
mod commands;
mod style;
mod words;

use forelink_model::{Edit, FilePath, Patch, Reader, Remedy, Request, StepId};
use forelink_toolchain::Toolchain;
use indexmap::IndexSet;

use self::commands::Placement;
pub(super) use self::commands::language_in_project;
pub(super) use self::style::Style;
use super::Maker;
use super::project::{Project, TargetId};
use crate::Build;
use crate::fix_search::{FixWriter, Way, search};
use crate::notes::Author;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Change {
    Property {
        target: TargetId,
        name: &'static str,
        value: String,
    },
    /// An item of `target_link_libraries`, and the package that makes it.
    Library {
        target: TargetId,
        item: String,
        package: Option<String>,
    },
    /// An item of `target_compile_options` or one of its kin.
    Requirement {
        target: TargetId,
        command: &'static str,
        item: String,
    },
    Source {
        target: TargetId,
        path: FilePath,
    },
    SourceLanguage {
        target: TargetId,
        path: FilePath,
        language: &'static str,
    },
    /// A command that must run before the target is made.
    Preparation {
        target: TargetId,
        command: &'static str,
        arguments: String,
    },
    Language {
        target: TargetId,
        language: &'static str,
    },
    Text(Edit),
}

/// Ways to meet one request, best first.
type Ways = Vec<Vec<Change>>;

struct Fixer<'a> {
    build: &'a Build,
    project: &'a Project,
    remedy: &'a Remedy,
    toolchain: &'a Toolchain,
    reader: &'a Reader<'a>,
}

pub fn write(build: &Build, remedy: &Remedy, toolchain: &Toolchain, reader: &Reader) -> Vec<Patch> {
    let notes = &build.notes.cmake;
    let maker = remedy.requests.iter().find_map(|request| maker_of(build, request.step()?));
    let Some(project) = notes.projects.get(maker.map_or(0, |maker| maker.project)) else { return Vec::new() };
    search(&Fixer { build, project, remedy, toolchain, reader }, remedy)
}

fn maker_of(build: &Build, step: StepId) -> Option<Maker> {
    match build.notes.of(step)?.author {
        Author::Cmake(number) => build.notes.cmake.authors.get(number as usize).copied(),
        _ => None,
    }
}

/// A change, and where its command is to stand.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Placed {
    change: Change,
    placement: Placement,
}

impl FixWriter for Fixer<'_> {
    type Change = Placed;

    fn ways(&self, request: &Request) -> Vec<Way<Placed>> {
        let options = self.changes_for(request).unwrap_or_default();
        let (mut ways, mut written) = (Vec::new(), IndexSet::new());
        for placement in [Placement::Usual, Placement::Other] {
            for changes in &options {
                let placed: Vec<_> =
                    changes.iter().map(|change| Placed { change: change.clone(), placement }).collect();
                if self.edits(&placed).is_some_and(|edits| written.insert(edits)) {
                    ways.push(Way::new(ways.len() as u32, "", placed));
                }
            }
        }
        ways
    }

    fn edits(&self, changes: &[Placed]) -> Option<Vec<Edit>> {
        let mut edits = IndexSet::new();
        for Placed { change, placement } in changes {
            edits.extend(self.edits_for(change, *placement)?);
        }
        Some(edits.into_iter().collect())
    }

    fn title(&self, changes: &[Placed]) -> Option<String> {
        let changes: IndexSet<_> = changes.iter().map(|placed| placed.change.clone()).collect();
        let titles: IndexSet<_> =
            changes.iter().filter_map(|change| self.title_of(change, &changes)).collect();
        let joined = titles.into_iter().collect::<Vec<_>>().join(", and ");
        let (initial, rest) = joined.split_at_checked(1)?;
        Some(initial.to_uppercase() + rest)
    }
}

impl Fixer<'_> {
    fn title_of(&self, change: &Change, all: &IndexSet<Change>) -> Option<String> {
        let name_of = |target: &TargetId| self.project.targets[*target].name.as_str();
        Some(match change {
            Change::Property { name, value, .. } => {
                let alike = all.iter().filter_map(|other| match other {
                    Change::Property { target, name: same, value: equal }
                        if (same, equal) == (name, value) =>
                    {
                        Some(name_of(target))
                    }
                    _ => None,
                });
                format!("set {name} {value} on {}", alike.collect::<Vec<_>>().join(" and "))
            }
            Change::Library { target, item, .. } => format!("link {} to {item}", name_of(target)),
            Change::Requirement { target, command, item } => {
                format!("add {item} to {command} of {}", name_of(target))
            }
            Change::Source { target, path } => format!("add {} to {}", path.file_name(), name_of(target)),
            Change::SourceLanguage { path, language, .. } => {
                format!("set LANGUAGE {language} on {}", path.file_name())
            }
            Change::Preparation { command, arguments, .. } => format!("add {command}({arguments})"),
            Change::Language { language, .. } => format!("enable {language} in project()"),
            Change::Text(_) => return None,
        })
    }

    fn asks(&self, wanted: impl Fn(&Request) -> bool) -> bool {
        self.remedy.requests.iter().any(wanted)
    }
}
