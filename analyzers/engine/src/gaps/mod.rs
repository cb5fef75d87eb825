//! Gaps as the user gets them: one for each cause, with the links that it spoils.

mod pages;

use std::collections::BTreeSet;
use std::sync::Arc;

use forelink_model::{Action, FilePath, Gap, GapKind, Name, Span};
pub use pages::{GAP_PAGES, GapPage};
use rustc_hash::FxHashMap;

use crate::CheckedBuild;

/// The gaps of one kind and subject. It reads as the first of them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MergedGap {
    first: Arc<Gap>,
    /// Where else the same cause was met, sorted.
    pub other_places: Vec<Span>,
    /// The outputs of the links that it keeps from being complete.
    pub links: BTreeSet<FilePath>,
}

impl MergedGap {
    pub fn places(&self) -> impl Iterator<Item = Span> {
        std::iter::once(self.first.span).chain(self.other_places.iter().copied())
    }
}

impl std::ops::Deref for MergedGap {
    type Target = Gap;

    fn deref(&self) -> &Gap {
        &self.first
    }
}

impl std::fmt::Display for MergedGap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.first.fmt(formatter)
    }
}

/// One gap for each cause, sorted by its first place.
pub(crate) fn merge(mut gaps: Vec<Arc<Gap>>, builds: &[CheckedBuild]) -> Vec<MergedGap> {
    gaps.sort();

    let mut merged: Vec<MergedGap> = Vec::new();
    let mut index_of_cause: FxHashMap<(GapKind, Name), usize> = FxHashMap::default();
    for gap in gaps {
        let index = *index_of_cause.entry((gap.kind, gap.subject)).or_insert(merged.len());
        let Some(known) = merged.get_mut(index) else {
            merged.push(MergedGap { first: gap, other_places: Vec::new(), links: BTreeSet::new() });
            continue;
        };
        if *known.other_places.last().unwrap_or(&known.first.span) != gap.span {
            known.other_places.push(gap.span);
        }
    }

    for build in builds {
        for (id, step) in build.plan().ids().zip(&build.plan().steps) {
            if !matches!(step.action, Action::Link(_) | Action::DeviceLink(_)) {
                continue;
            }
            for gap in &build.verdict(id).gaps {
                if let Some(&index) = index_of_cause.get(&(gap.kind, gap.subject)) {
                    merged[index].links.extend(step.output);
                }
            }
        }
    }
    merged
}
