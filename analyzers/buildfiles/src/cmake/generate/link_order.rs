//! The order of a link line: the direct items as they are listed, then whatever their dependencies still
//! need, with the members of a cycle repeated.

use std::collections::{BTreeMap, BTreeSet};

/// CMake writes the members of a cycle this many times, unless a target asks for more.
const CYCLE_REPEATS: usize = 2;

/// The items of one link, by number, and what must follow each.
#[derive(Default)]
pub struct LinkGraph {
    direct: Vec<usize>,
    follows: Vec<BTreeSet<usize>>,
    /// For a plain library, the plain libraries that stand after it in every list that names it.
    /// CMake takes those for its dependencies.
    inferred: BTreeMap<usize, BTreeSet<usize>>,
    pub repeats: usize,
}

impl LinkGraph {
    /// Adds the list of `owner`, or the direct one. Each item says whether it is a plain library.
    pub fn add_list(&mut self, owner: Option<usize>, items: &[(usize, bool)]) {
        let highest = items.iter().map(|&(item, _)| item).chain(owner).max();
        self.follows.resize(self.follows.len().max(highest.map_or(0, |it| it + 1)), BTreeSet::new());
        let numbers = items.iter().map(|&(item, _)| item);

        match owner {
            Some(owner) => self.follows[owner].extend(numbers),
            None => self.direct.extend(numbers),
        }

        let plain: Vec<usize> = items.iter().filter(|(_, plain)| *plain).map(|&(item, _)| item).collect();
        let mut seen = BTreeSet::new();
        for (position, &item) in plain.iter().enumerate().filter(|&(_, &item)| seen.insert(item)) {
            let later: BTreeSet<usize> = plain[position..].iter().copied().filter(|&it| it != item).collect();
            self.inferred
                .entry(item)
                .and_modify(|known| known.retain(|it| later.contains(it)))
                .or_insert(later);
        }
    }

    pub fn order(mut self) -> Vec<usize> {
        for (item, later) in std::mem::take(&mut self.inferred) {
            self.follows[item].extend(later);
        }

        let components = Components::of(&self.follows);
        let mut line = Line {
            rank: components.ranks(),
            components,
            repeats: self.repeats.max(CYCLE_REPEATS),
            pending: BTreeMap::new(),
            items: Vec::new(),
        };

        self.direct.iter().for_each(|&item| line.write(item));
        while let Some(&item) = line.pending.values().next().and_then(|pending| pending.unwritten.first()) {
            line.write(item);
        }
        line.items
    }
}

/// The strongly connected components, by Tarjan's algorithm.
#[derive(Default)]
struct Components {
    of_item: Vec<Option<usize>>,
    members: Vec<BTreeSet<usize>>,
    edges: Vec<Vec<usize>>,
}

impl Components {
    fn of(follows: &[BTreeSet<usize>]) -> Self {
        let mut components = Self { of_item: vec![None; follows.len()], ..Self::default() };
        let mut positions = vec![None; follows.len()];
        for item in 0..follows.len() {
            components.visit(item, follows, &mut positions, &mut Vec::new());
        }
        let edges = components.members.iter().enumerate().map(|(component, members)| {
            let targets = members.iter().flat_map(|&member| &follows[member]);
            targets.filter_map(|&next| components.of_item[next]).filter(|&next| next != component).collect()
        });
        Self { edges: edges.collect(), ..components }
    }

    /// Returns the lowest position on the stack that the item reaches.
    fn visit(
        &mut self,
        item: usize,
        follows: &[BTreeSet<usize>],
        positions: &mut [Option<usize>],
        stack: &mut Vec<usize>,
    ) -> usize {
        if let Some(position) = positions[item] {
            return if self.of_item[item].is_some() { usize::MAX } else { position };
        }
        let position = stack.len();
        positions[item] = Some(position);
        stack.push(item);
        let reached = follows[item].iter().map(|&next| self.visit(next, follows, positions, stack));
        let lowest = reached.fold(position, usize::min);
        if lowest == position {
            let members: BTreeSet<usize> = stack.drain(position..).collect();
            members.iter().for_each(|&member| self.of_item[member] = Some(self.members.len()));
            self.members.push(members);
        }
        lowest
    }

    /// A topological order that keeps the listed order where nothing constrains it.
    fn ranks(&self) -> Vec<usize> {
        fn visit(component: usize, edges: &[Vec<usize>], ranks: &mut [usize], next: &mut usize) {
            if ranks[component] == usize::MAX {
                edges[component].iter().rev().for_each(|&later| visit(later, edges, ranks, next));
                *next -= 1;
                ranks[component] = *next;
            }
        }
        let mut next = self.members.len();
        let mut ranks = vec![usize::MAX; next];
        (0..next).rev().for_each(|component| visit(component, &self.edges, &mut ranks, &mut next));
        ranks
    }
}

struct Line {
    components: Components,
    rank: Vec<usize>,
    repeats: usize,
    /// The components that must still be written, by rank.
    pending: BTreeMap<usize, Pending>,
    items: Vec<usize>,
}

struct Pending {
    rounds: usize,
    unwritten: BTreeSet<usize>,
}

impl Line {
    fn write(&mut self, item: usize) {
        self.items.push(item);
        let Some(component) = self.components.of_item[item] else { return };
        let rank = self.rank[component];
        let mut pending = self.pending.remove(&rank).unwrap_or_else(|| self.whole(component));
        pending.unwritten.remove(&item);
        if pending.unwritten.is_empty() {
            pending = Pending { rounds: pending.rounds - 1, ..self.whole(component) };
        }

        if pending.rounds > 0 {
            self.pending.insert(rank, pending);
            return;
        }

        for &later in &self.components.edges[component] {
            self.pending.insert(self.rank[later], self.whole(later));
        }
    }

    fn whole(&self, component: usize) -> Pending {
        let unwritten = self.components.members[component].clone();
        Pending { rounds: if unwritten.len() > 1 { self.repeats } else { 1 }, unwritten }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(direct: &[usize], lists: &[(usize, &[usize])]) -> Vec<usize> {
        let targets = |items: &[usize]| items.iter().map(|&item| (item, false)).collect::<Vec<_>>();
        let mut graph = LinkGraph::default();
        graph.add_list(None, &targets(direct));
        lists.iter().for_each(|&(owner, items)| graph.add_list(Some(owner), &targets(items)));
        graph.order()
    }

    #[test]
    fn a_dependency_is_repeated_after_its_user() {
        assert_eq!(order(&[0, 1], &[(1, &[0])]), [0, 1, 0]);
    }

    #[test]
    fn a_cycle_is_written_twice() {
        assert_eq!(order(&[0], &[(0, &[1]), (1, &[0, 2])]), [0, 1, 0, 1, 2]);
    }
}
