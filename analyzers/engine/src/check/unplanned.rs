//! Sources that no usable build compiles.

use std::sync::Arc;

use forelink_buildfiles::Role;
use forelink_model::{FilePath, Files, Gap, GapKind, Language, Object, Reader, Reads, Span};
use rustc_hash::FxHashSet;

use super::Sources;
use super::sources::{Compiled, Job, Jobs};
use super::twins::Twins;
use super::{CheckedBuild, Round, Verdict};
use crate::Phase;
use crate::analysis::Scope;
use crate::setup::Configuration;

pub(crate) struct Unplanned {
    pub sources: Vec<(FilePath, Language)>,
    compiled: Compiled,
    pub verdict: Arc<Verdict>,
}

impl Unplanned {
    /// `None` where every source has a build.
    pub fn check(round: &Round, builds: &[CheckedBuild], earlier: Option<&Self>) -> Option<Self> {
        let configuration = round.setup.configurations.first()?;
        let sources = outside_builds(round, builds);
        let &(first, _) = sources.first()?;
        let toolchain = &configuration.toolchain;
        let mut jobs = Jobs::default();

        // Every check that needs no plan has Fortran on one side.
        if sources.iter().any(|&(_, language)| language == Language::Fortran) {
            for &(source, language) in &sources {
                jobs.add(Job::alone(source, toolchain.default_config(source, language)));
            }
        }

        let before = earlier.map(|old| &old.compiled);
        let compile =
            || Compiled::new(round, configuration, &Arc::new(jobs), before, &Twins::default(), first);
        let compiled = round.control.timed(Phase::Sources, compile);
        let kept = earlier.filter(|old| {
            old.compiled.shapes().eq(compiled.shapes())
                && round.changes.leave_valid(&old.verdict.reads, round.files)
        });

        let verdict = kept.map(|old| old.verdict.clone()).unwrap_or_else(|| {
            let objects: Vec<_> = compiled.objects().cloned().collect();
            let reader = Reader::new(round.files);
            let rules = || (forelink_rules::abi::check_unplanned(&objects, toolchain, &reader), Vec::new());
            Arc::new(round.control.timed(Phase::Links, || Verdict::reach(Span::at(first, 0), &reader, rules)))
        });
        Some(Self { sources, compiled, verdict })
    }

    /// Says that their links went unchecked, so that silence is not taken for a pass.
    pub fn gap(&self, scope: &Scope) -> Option<Arc<Gap>> {
        let mut sources = self.sources.iter().map(|(source, _)| *source);
        let shown = sources.find(|&source| scope.includes(source))?;
        let which = match self.sources.len() {
            1 => "this source".to_owned(),
            count => format!("this source or {} more", count - 1),
        };
        let message =
            format!("no build that forelink can read compiles {which}, so no link was checked there");
        let gap = Gap::new(GapKind::NoBuild, shown.file_name(), Span::at(shown, 0), message);
        Some(gap.settled_by("run configure if there is one, or choose a configuration with -D").shared())
    }

    pub fn as_sources<'a>(&'a self, files: &'a Files, configuration: &'a Configuration) -> Sources<'a> {
        Sources { compiled: &self.compiled, files, configuration }
    }

    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.compiled.objects()
    }

    pub fn reads(&self) -> impl Iterator<Item = &Reads> {
        self.compiled.reads().chain([&self.verdict.reads])
    }
}

/// A project that compiles anything speaks for its whole folder: what it leaves out
/// there belongs to another configuration. A script speaks only for the folders that it compiles in.
fn outside_builds(round: &Round, builds: &[CheckedBuild]) -> Vec<(FilePath, Language)> {
    let usable = builds.iter().filter(|build| !build.planned.jobs.list.is_empty());
    let trees = usable.clone().map(CheckedBuild::entry).filter(|entry| entry.system.role() != Role::Script);
    let trees: Vec<_> = trees.map(|entry| entry.file.parent()).collect();
    let mut sources = round.inventory.sources.clone();
    sources.retain(|(source, _)| !trees.iter().any(|&tree| source.is_within(tree)));
    if !sources.is_empty() {
        let jobs = usable.flat_map(|build| &build.planned.jobs.list);
        let folders: FxHashSet<_> =
            jobs.flat_map(|job| [job.source, round.files.real(job.source)]).map(FilePath::parent).collect();
        sources.retain(|(source, _)| {
            !folders.contains(&source.parent()) && !folders.contains(&round.files.real(*source).parent())
        });
    }
    sources
}
