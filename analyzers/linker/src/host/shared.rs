//! Shared libraries, the project's and installed ones alike.

use std::sync::Arc;

use forelink_model::{StepId, Symbol};
use forelink_toolchain::Library;

use crate::unit::Defined;
use crate::{Found, Linker, Supplier};

#[derive(Clone, Debug)]
pub(super) enum Shared {
    Built(StepId),
    /// Also the catalog's stand-in for an archive, whose members are unknown: once it is used, all of it is.
    Installed(Arc<Library>),
}

impl PartialEq for Shared {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Built(ours), Self::Built(theirs)) => ours == theirs,
            (Self::Installed(ours), Self::Installed(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        }
    }
}

impl From<Shared> for Found {
    fn from(shared: Shared) -> Self {
        match shared {
            Shared::Built(step) => Self::Shared(step),
            Shared::Installed(library) => Self::Library(library),
        }
    }
}

impl Shared {
    pub fn find(&self, linker: &Linker, symbol: Symbol) -> Option<Defined> {
        match self {
            Self::Built(step) => linker.host(*step)?.table.own(symbol).cloned(),
            Self::Installed(library) => library.find(symbol).map(|export| Defined {
                symbol,
                binding: export.binding,
                certainty: export.certainty,
                is_data: false,
                supplier: Supplier::Library(library.clone()),
            }),
        }
    }
}

#[derive(Default)]
pub(super) struct Dependencies {
    pub libraries: Vec<Shared>,
    /// One of them was not found, and may define anything.
    pub is_open: bool,
}

/// All that these libraries need, directly or through one another.
pub(super) fn dependencies_of<'a>(
    linker: &Linker,
    roots: impl IntoIterator<Item = &'a Shared>,
) -> Dependencies {
    let mut all = Dependencies::default();
    let mut pending: Vec<Shared> = roots.into_iter().cloned().collect();
    while let Some(next) = pending.pop() {
        let direct: Vec<Option<Shared>> = match next {
            Shared::Built(step) => {
                let kept = linker.host(step).into_iter().flat_map(|outcome| &outcome.kept);
                kept.map(|(shared, _)| Some(shared.clone())).collect()
            }
            Shared::Installed(library) => {
                let needed = linker.toolchain.dependencies(&library);
                needed.iter().map(|found| found.clone().map(Shared::Installed)).collect()
            }
        };
        all.is_open |= direct.contains(&None);
        for library in direct.into_iter().flatten() {
            if !all.libraries.contains(&library) {
                all.libraries.push(library.clone());
                pending.push(library);
            }
        }
    }
    all
}
