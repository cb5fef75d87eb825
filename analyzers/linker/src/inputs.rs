//! Finds the file behind each input of a step.

use std::sync::Arc;

use forelink_model::{Action, FilePath, Gap, GapKind, Input, InputName, LibrarySearch, StepId, WordIndex};
use forelink_toolchain::{Library, LibraryKind, Resolution};

use crate::{Linker, Unit};

/// What an input turns out to be.
#[derive(Clone, Debug)]
pub enum Found {
    /// The output of a compile step.
    Object(StepId),
    DeviceLink(StepId),
    Archive(StepId),
    /// The output of `ld -r`.
    Merged(StepId),
    /// The output of another link.
    Shared(StepId),
    Library(Arc<Library>),
    /// ld stops here, since it does not search `folder`. The simulation goes on as if it did.
    Elsewhere {
        library: Arc<Library>,
        folder: FilePath,
        absent_folder: Option<(FilePath, Option<WordIndex>)>,
    },
    /// ld stops here, and what the library would have defined is unknown.
    NotFound,
    Unknown(Arc<Gap>),
}

impl Found {
    pub fn library(&self) -> Option<&Arc<Library>> {
        match self {
            Self::Library(library) | Self::Elsewhere { library, .. } => Some(library),
            _ => None,
        }
    }
}

pub(crate) fn find_all(linker: &Linker, id: StepId) -> Vec<Found> {
    let step = linker.plan.step(id);
    let nowhere = LibrarySearch::default();
    let search = match &step.action {
        Action::Link(link) => &link.search,
        Action::DeviceLink(link) => &link.search,
        _ => &nowhere,
    };
    step.inputs().iter().map(|input| find(linker, id, input, search)).collect()
}

fn find(linker: &Linker, user: StepId, input: &Input, search: &LibrarySearch) -> Found {
    // Looking only backwards keeps every walk over the plan finite.
    if let Some(maker) = input.made_by.filter(|&maker| maker < user) {
        match &linker.plan.step(maker).action {
            Action::Compile(_) => return Found::Object(maker),
            Action::DeviceLink(_) => return Found::DeviceLink(maker),
            Action::Archive(archive) if archive.merged => return Found::Merged(maker),
            Action::Archive(_) => return Found::Archive(maker),
            Action::Link(_) => return Found::Shared(maker),
            Action::Launch(_) => {}
        }
    }

    if let InputName::Unknown(gap) = &input.named {
        return Found::Unknown(gap.clone());
    }

    let command = &linker.plan.step(user).command;
    match (linker.toolchain.resolve(input, search, command), &input.named) {
        (Resolution::Found(library), _) => Found::Library(library),
        (Resolution::Elsewhere { library, folder, absent_folder }, _) => {
            Found::Elsewhere { library, folder, absent_folder }
        }
        (Resolution::Unknown(gap), _) => Found::Unknown(gap),
        (Resolution::NotFound, InputName::Path(path)) => {
            let span = input.word.map_or(command.span, |word| command.span_of(word));
            let message = format!("{} does not exist, and no known step makes it", path.file_name());
            Found::Unknown(
                Gap::new(GapKind::AbsentFile, path.file_name(), span, message)
                    .settled_by("build it first")
                    .shared(),
            )
        }
        (Resolution::NotFound, _) => Found::NotFound,
    }
}

impl Linker<'_> {
    /// The object files that an input is or, for an archive of the project, holds.
    pub fn units(&self, found: &Found) -> Vec<Unit> {
        match found {
            Found::Object(step) => vec![Unit::Object(*step)],
            Found::DeviceLink(step) => vec![Unit::DeviceLink(*step)],
            Found::Archive(step) | Found::Merged(step) => self.archive(*step).units().cloned().collect(),
            Found::Library(library) if library.kind == LibraryKind::Object => {
                vec![Unit::Member(library.clone(), 0)]
            }
            _ => Vec::new(),
        }
    }
}
