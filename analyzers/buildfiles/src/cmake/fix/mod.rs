//! Writes requests in CMake's idiom. [`changes`] says what could change about the targets, [`commands`] writes
//! that as commands, and [`words`] edits single words where they stand.

mod changes;
mod commands;
mod guarded;
mod packages;
mod style;
mod words;

use forelink_model::{Edit, FilePath, Guard, Patch, Reader, Remedy, Request, StepId};
use forelink_toolchain::Toolchain;
use indexmap::{IndexMap, IndexSet};

use self::commands::Placement;
pub(super) use self::commands::language_in_project;
pub use self::packages::demands;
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
    /// A package whose variables the target uses.
    Package {
        target: TargetId,
        package: &'static str,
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

/// How many of the branches that a condition opens are tried.
const MAX_BRANCHES: usize = 3;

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

impl Change {
    fn target(&self) -> Option<TargetId> {
        match *self {
            Self::Property { target, .. }
            | Self::Library { target, .. }
            | Self::Package { target, .. }
            | Self::Requirement { target, .. }
            | Self::Source { target, .. }
            | Self::SourceLanguage { target, .. }
            | Self::Preparation { target, .. }
            | Self::Language { target, .. } => Some(target),
            Self::Text(_) => None,
        }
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
        let circumstances = &self.remedy.circumstances;
        let guards = request
            .step()
            .map_or_else(|| circumstances.guards.iter().collect(), |it| circumstances.guards_of(it));
        let branches = Guard::branches(&guards).into_iter().take(MAX_BRANCHES).map(Placement::Branch);
        let guarded: Vec<_> = branches.chain(self.test_of(&guards).map(Placement::Block)).collect();

        let mut choices = Vec::new();
        for changes in &options {
            choices.extend(guarded.iter().map(|&placement| (changes, placement)));
        }
        for placement in [Placement::Usual, Placement::Other] {
            choices.extend(options.iter().map(|changes| (changes, placement)));
        }

        let (mut ways, mut written) = (Vec::new(), IndexSet::new());
        for (changes, placement) in choices {
            let placed: Vec<_> =
                changes.iter().map(|change| Placed { change: change.clone(), placement }).collect();
            if self.edits(&placed).is_some_and(|edits| written.insert(edits)) {
                ways.push(Way::new(ways.len() as u32, "", placed));
            }
        }
        ways
    }

    fn edits(&self, changes: &[Placed]) -> Option<Vec<Edit>> {
        let (mut edits, mut blocks) = (IndexSet::new(), IndexMap::<_, IndexSet<Edit>>::new());
        for Placed { change, placement } in changes {
            for edit in self.edits_for(change, *placement)? {
                match (placement, change.target()) {
                    (&Placement::Block(test), Some(target)) if edit.text.contains('\n') => {
                        let model = self.project.targets[target].declared.statement;
                        blocks.entry((test, edit.span, model)).or_default().insert(edit)
                    }
                    _ => edits.insert(edit),
                };
            }
        }

        for ((test, _, model), commands) in blocks {
            edits.insert(self.enclosed(test, &Vec::from_iter(commands), model)?);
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
            Change::Text(_) | Change::Package { .. } => return None,
        })
    }

    fn asks(&self, wanted: impl Fn(&Request) -> bool) -> bool {
        self.remedy.requests.iter().any(wanted)
    }
}
