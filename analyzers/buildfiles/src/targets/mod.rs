//! The target graph: programs and libraries, and the usage requirements that spread along their links.
//!
//! A build system that describes targets, and not commands, shows them as a [`Graph`]. What a target takes
//! from its libraries is then worked out here, once for all of them.

mod lists;
mod words;

use rustc_hash::FxHashSet;

pub(crate) use self::lists::{WrittenList, in_order, respell};
pub(crate) use self::words::{Doubts, flag_from, plain, settle};
use crate::traced::Traced;

pub(crate) type TargetId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Executable,
    Static,
    Shared,
    /// A shared library that is only loaded at run time.
    Module,
    /// Objects that go whole into the targets that link it.
    Object,
    /// It has no file, only requirements.
    Interface,
    Unknown,
    Utility,
}

impl Kind {
    pub fn is_linked(self) -> bool {
        matches!(self, Self::Executable | Self::Shared | Self::Module)
    }

    pub fn compiles(self) -> bool {
        self.is_linked() || matches!(self, Self::Static | Self::Object)
    }
}

/// What a target may need, and may ask of the targets that link it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Requirement {
    Sources,
    Definitions,
    IncludeFolders,
    CompileOptions,
    CompileFeatures,
    PrecompiledHeaders,
    LinkOptions,
    LinkFolders,
}

/// Whom a list is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Own,
    /// The targets that link this one.
    Users,
}

/// The targets of a project, as one compile or one link sees them.
pub(crate) trait Graph {
    fn kind(&self, target: TargetId) -> Kind;

    /// The targets that it names as its libraries, in order.
    fn linked(&self, target: TargetId, side: Side) -> Vec<TargetId>;

    /// The items that it lists itself, in order.
    fn listed(&self, target: TargetId, requirement: Requirement, side: Side) -> Vec<Traced>;

    /// The targets and all that they pass on to their users, each before its own dependencies.
    fn closure(&self, mut waiting: Vec<TargetId>) -> Vec<TargetId> {
        let (mut closure, mut seen) = (Vec::new(), FxHashSet::default());
        waiting.reverse();
        while let Some(target) = waiting.pop() {
            if seen.insert(target) {
                closure.push(target);
                waiting.extend(self.linked(target, Side::Users).into_iter().rev());
            }
        }
        closure
    }

    /// Every target whose requirements reach this one.
    fn providers(&self, target: TargetId) -> Vec<TargetId> {
        let mut closure = self.closure(self.linked(target, Side::Own));
        closure.retain(|&other| other != target);
        closure
    }

    /// A target's own items, then those that its libraries ask for. An item may stand more than once.
    fn requirements(&self, target: TargetId, requirement: Requirement) -> Vec<Traced> {
        let mut items = self.listed(target, requirement, Side::Own);
        for provider in self.providers(target) {
            items.extend(self.listed(provider, requirement, Side::Users));
        }
        items
    }

    /// Archives may need each other, so none of a cycle waits for another: a link builds them all.
    fn waits_for(&self, target: TargetId, provider: TargetId) -> bool {
        let are_archives = self.kind(target) == Kind::Static && self.kind(provider) == Kind::Static;
        !are_archives || !self.providers(provider).contains(&target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each archive links those in its row, passes them on, and asks its users for its own number.
    struct Archives(&'static [&'static [TargetId]]);

    impl Graph for Archives {
        fn kind(&self, _: TargetId) -> Kind {
            Kind::Static
        }

        fn linked(&self, target: TargetId, _: Side) -> Vec<TargetId> {
            self.0[target].to_vec()
        }

        fn listed(&self, target: TargetId, _: Requirement, side: Side) -> Vec<Traced> {
            vec![Traced::outside(format!("{side:?}{target}"))]
        }
    }

    #[test]
    fn requirements_spread_depth_first_and_once_from_each_target() {
        let found = Archives(&[&[1, 2], &[3], &[3], &[0]]).requirements(0, Requirement::Definitions);
        assert_eq!(Traced::join(found, " ").as_str(), "Own0 Users1 Users3 Users2");
    }

    #[test]
    fn only_the_archives_of_a_cycle_do_not_wait_for_each_other() {
        let graph = Archives(&[&[1], &[0, 2], &[]]);
        assert!(!graph.waits_for(0, 1));
        assert!(graph.waits_for(0, 2));
    }
}
