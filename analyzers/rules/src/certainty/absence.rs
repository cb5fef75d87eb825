//! Which of a link's unknown parts could supply a symbol that seems undefined.

use std::cell::LazyCell;

use forelink_linker::{Opening, Unseen};
use forelink_model::{Name, StepId, Symbol};
use forelink_toolchain::{LibraryRole, Provider};

use super::{Bearing, Sought, Sway};
use crate::Context;

/// A library with a shorter name, such as `m`, may be part of any file's name by chance.
const MIN_TELLING_NAME: usize = 3;

/// Flags that bring in an OpenMP runtime or the threads library, and nothing else.
const THREAD_FLAGS: [&str; 4] = ["-fopenmp", "-qopenmp", "-mp", "-pthread"];

pub(super) fn rivals(context: &Context, link: StepId, symbol: Symbol, sought: &Sought) -> Vec<Bearing> {
    let blindness = context.linker.blindness(link);
    if let Some(gap) = blindness.hiding(symbol) {
        return vec![Bearing::new(gap, Sway::Explains)];
    }

    let mut rivals = Vec::new();
    for opening in &blindness.openings {
        rivals.extend(rival(opening, sought));
    }

    let providers = LazyCell::new(|| context.toolchain.providers(symbol, None));
    for doubt in &blindness.passed_over {
        if could_supply(context, doubt.text, &providers, sought) {
            rivals.push(Bearing::by_odds(doubt.doubt.gap()));
        }
    }
    rivals
}

fn rival(Opening { gap, unseen }: &Opening, sought: &Sought) -> Option<Bearing> {
    let sway = match (sought, unseen) {
        (Sought::Anything, _) => Sway::Explains,
        (Sought::Nearby, _) => Sway::Unlikely,
        // An unknown library may well be that very source, built elsewhere.
        (Sought::UnbuiltSource, _) => Sway::EitherWay,
        (Sought::Library(provider), _) if may_be_library(*unseen, provider) => Sway::Explains,
        (Sought::Library(_), _) => Sway::Unlikely,
        (Sought::DeviceLink, Unseen::Words | Unseen::Object) => return Some(Bearing::by_odds(gap)),
        (Sought::DeviceLink, Unseen::Source | Unseen::Library(_) | Unseen::NotFound) => return None,
    };
    Some(Bearing::new(gap, sway))
}

/// A source or object of the project is no library of the catalog. A library of an unrelated name is no language's
/// runtime and no part of CUDA, though vendors do give their own names to BLAS and to MPI.
fn may_be_library(unseen: Unseen, provider: &Provider) -> bool {
    let name = match unseen {
        Unseen::Source | Unseen::Object => return false,
        Unseen::Words | Unseen::NotFound => return true,
        Unseen::Library(name) => name,
    };

    match provider.role {
        LibraryRole::Other | LibraryRole::Mpi(_) => true,
        LibraryRole::OpenMp => name.contains("omp"),
        _ => name.contains(provider.name.as_str()) || provider.name.len() < MIN_TELLING_NAME,
    }
}

/// Whether a word that a branch would have added could end the symbol's being undefined.
fn could_supply(context: &Context, word: Name, providers: &[Provider], sought: &Sought) -> bool {
    if THREAD_FLAGS.iter().any(|flag| word.starts_with(flag)) {
        return providers.iter().any(|it| it.role == LibraryRole::OpenMp || it.name == "pthread");
    }

    // A folder alone links nothing, and the catalog knows what its own libraries hold.
    if word.starts_with("-L") || word.starts_with("-Wl,-rpath") {
        return false;
    }
    match word.strip_prefix("-l").and_then(|name| context.toolchain.provider_named(name)) {
        Some(known) if matches!(sought, Sought::Library(wanted) if wanted.name == known.name) => true,
        Some(known) => providers.iter().any(|provider| provider.name == known.name),
        None => true,
    }
}
