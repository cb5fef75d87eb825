//! The one search for fixes, and what a front end must supply to it.
//!
//! A remedy is a list of requests, each of which can be met in several ways. A front end names those ways and gives
//! each a cost. The search combines them, cheapest first, and the engine proves the patches in that order.

use std::hash::Hash;

use forelink_model::{Edit, Patch, Remedy, Request};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

/// Each patch that is offered may cost the engine one more analysis.
const MAX_PATCHES: usize = 10;

/// Writes requests in one build system's language.
pub(crate) trait FixWriter {
    /// A change in the front end's own terms. Equal changes are made once, however many requests ask for them.
    type Change: Clone + Eq + Hash;

    /// The ways to meet a request, in any order. There is none where the language cannot say it, and one without
    /// changes where the build system sees to it unasked. It is never asked about a [`Request::Edit`].
    fn ways(&self, request: &Request) -> Vec<Way<Self::Change>>;

    /// The edits that make all these changes. `None` where they cannot be written, or not together.
    fn edits(&self, changes: &[Self::Change]) -> Option<Vec<Edit>>;

    /// A title for the whole patch, where that reads better than those of its ways.
    fn title(&self, _changes: &[Self::Change]) -> Option<String> {
        None
    }
}

/// One way to meet a request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Way<Change> {
    /// How far it is from what the file's author would write. Only the order of costs matters.
    pub cost: u32,
    /// What the user reads. An empty one leaves the wording to the remedy.
    pub titles: Vec<String>,
    pub changes: Vec<Change>,
}

impl<Change> Default for Way<Change> {
    fn default() -> Self {
        Self { cost: 0, titles: Vec::new(), changes: Vec::new() }
    }
}

impl<Change> Way<Change> {
    pub fn new(cost: u32, title: impl Into<String>, changes: impl IntoIterator<Item = Change>) -> Self {
        Self { cost, titles: vec![title.into()], changes: changes.into_iter().collect() }
    }

    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { titles: vec![title.into()], ..self }
    }
}

/// Patches that meet all of a remedy's requests, best first.
pub(crate) fn search(writer: &impl FixWriter, remedy: &Remedy) -> Vec<Patch> {
    let (mut parts, mut given) = (Vec::new(), Vec::new());
    for request in &remedy.requests {
        match request {
            Request::Edit(edit) => given.push(edit.clone()),
            _ => parts.push(writer.ways(request)),
        }
    }

    let mut patches = Vec::new();
    let mut seen = FxHashSet::default();
    for way in together(parts) {
        let Some(mut edits) = writer.edits(&way.changes) else { continue };
        edits.extend(given.iter().cloned());
        if edits.is_empty() || !seen.insert(edits.clone()) {
            continue;
        }

        // The ways' titles say nothing of the edits that the rule made itself.
        let own = writer.title(&way.changes).or_else(|| joined_title(&way.titles));
        let title = own.filter(|_| given.is_empty()).unwrap_or_else(|| remedy.title.clone());
        patches.push(Patch { title, edits });
    }
    patches
}

fn joined_title(titles: &[String]) -> Option<String> {
    let titles: IndexSet<_> = titles.iter().map(String::as_str).collect();
    if titles.contains("") {
        return None;
    }

    match titles.into_iter().collect::<Vec<_>>().as_slice() {
        [only] => Some((*only).to_owned()),
        [first, second] => {
            let (initial, rest) = second.split_at_checked(1)?;
            Some(format!("{first}, and {}{rest}", initial.to_lowercase()))
        }
        _ => None,
    }
}

/// One way for each part, told by where it departs from the cheapest of all.
#[derive(Clone, Default)]
struct Choice {
    extra_cost: u32,
    departures: Vec<Departure>,
}

#[derive(Clone, Copy)]
struct Departure {
    part: usize,
    rank: usize,
}

/// The ways to do all of several things, each of which has ways of its own. The work is linear in the parts.
pub(crate) fn together<Change: Clone + Eq + Hash>(
    parts: impl IntoIterator<Item = Vec<Way<Change>>>,
) -> Vec<Way<Change>> {
    let parts: IndexSet<_> = parts.into_iter().map(best_first).collect();
    if parts.iter().any(Vec::is_empty) {
        return Vec::new();
    }

    let mut choices = vec![Choice::default()];
    for (part, ways) in parts.iter().enumerate() {
        for kept in choices.clone() {
            for (rank, way) in ways.iter().enumerate().skip(1) {
                let mut choice = kept.clone();
                choice.extra_cost += way.cost - ways[0].cost;
                choice.departures.push(Departure { part, rank });
                choices.push(choice);
            }
        }
        choices.sort_by_key(|choice| choice.extra_cost);
        choices.truncate(if parts.len() > 1 { MAX_PATCHES / 2 } else { MAX_PATCHES });
    }

    let mut combined = Vec::new();
    for choice in &choices {
        let rank_of = |part| choice.departures.iter().find(|it| it.part == part).map_or(0, |it| it.rank);
        combined.push(combine(parts.iter().enumerate().map(|(part, ways)| &ways[rank_of(part)])));
    }

    // Where the first choice fails for one part it mostly fails for all, so all also move down their lists in step.
    for rank in 1..=MAX_PATCHES / 2 {
        combined.push(combine(parts.iter().map(|ways| &ways[rank.min(ways.len() - 1)])));
    }
    best_first(combined)
}

fn combine<'w, Change: Clone + Eq + Hash + 'w>(ways: impl Iterator<Item = &'w Way<Change>>) -> Way<Change> {
    let (mut cost, mut titles, mut changes) = (0, IndexSet::new(), IndexSet::new());
    for way in ways {
        cost += way.cost;
        titles.extend(&way.titles);
        changes.extend(&way.changes);
    }
    Way {
        cost,
        titles: titles.into_iter().cloned().collect(),
        changes: changes.into_iter().cloned().collect(),
    }
}

fn best_first<Change: Clone + Eq + Hash>(mut ways: Vec<Way<Change>>) -> Vec<Way<Change>> {
    ways.sort_by_key(|way| way.cost);
    let mut seen = FxHashSet::default();
    ways.retain(|way| seen.insert(way.changes.clone()));
    ways.truncate(MAX_PATCHES);
    ways
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(ways: &[(u32, &'static str)]) -> Vec<Way<&'static str>> {
        ways.iter().map(|&(cost, change)| Way::new(cost, "", [change])).collect()
    }

    #[test]
    fn combinations_come_cheapest_first_and_name_a_shared_change_once() {
        let ways = together([part(&[(9, "a"), (0, "both")]), part(&[(1, "both"), (5, "b")])]);
        let changes: Vec<_> = ways.iter().map(|way| way.changes.join(" ")).collect();
        assert_eq!(changes, ["both", "both b", "a both", "a b"]);
    }

    #[test]
    fn a_part_without_a_way_leaves_none() {
        assert!(together([part(&[(0, "a")]), part(&[])]).is_empty());
    }

    #[test]
    fn many_parts_also_take_their_second_ways_together() {
        let parts = (0..500).map(|index| vec![Way::new(0, "", [index]), Way::new(1, "", [1000 + index])]);
        assert!(together(parts).iter().any(|way| way.changes.iter().all(|&change| change >= 1000)));
    }
}
