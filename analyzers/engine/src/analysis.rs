//! One state of the files, and everything that was found in it.

use std::sync::Arc;

use forelink_model::{Action, BuildSystem, FilePath, Files, Finding, Gap, Language, Object, Reads, Span};
use rustc_hash::FxHashSet;

use crate::check::{Changes, Round, Unplanned, check_builds};
use crate::diagnostic::{Merger, in_real_file};
use crate::inventory::Inventory;
use crate::setup::Setup;
use crate::{CheckedBuild, Control, Diagnostic, Phase, suppression};

/// The part of the file system that the user asked about.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub root: FilePath,
    /// Report only what concerns these files, where there are any.
    pub only: Vec<FilePath>,
    /// A lone file may lie in a home folder, whose subfolders are none of its business.
    pub shallow: bool,
}

impl Scope {
    pub fn includes(&self, file: FilePath) -> bool {
        self.only.is_empty() || self.only.contains(&file)
    }
}

pub struct Analysis {
    /// Sorted by place. Suppressed and baselined ones are left out.
    pub diagnostics: Vec<Diagnostic>,
    pub gaps: Vec<Arc<Gap>>,
    pub builds: Vec<CheckedBuild>,
    /// The files as they were analysed, unsaved buffers included.
    pub files: Files,
    pub(crate) scope: Scope,
    pub(crate) setup: Arc<Setup>,
    inventory: Arc<Inventory>,
    unplanned: Option<Unplanned>,
    baselined: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Sources and build files.
    pub files: usize,
    pub compiles_checked: usize,
    pub links_checked: usize,
    /// The links with no gap.
    pub links_complete: usize,
    /// The findings and gaps that a baseline hides.
    pub baselined: usize,
    /// What was assumed: "CUDA 12.9, GCC 12.2, Open MPI 4.1".
    pub toolchain: String,
}

impl Analysis {
    /// `None` where it was cancelled.
    pub(crate) fn new(
        scope: Scope,
        setup: Arc<Setup>,
        files: Files,
        earlier: Option<(&Self, &Changes)>,
        control: &Control,
    ) -> Option<Self> {
        let (earlier, changes) = earlier.unzip();
        let changes = changes.unwrap_or(&Changes::Any);
        let kept = earlier.map(|old| &old.inventory).filter(|old| changes.spare(&old.reads, &files));
        let take = || Arc::new(control.timed(Phase::Discovery, || Inventory::take(&scope, &setup, &files)));
        let inventory = kept.cloned().unwrap_or_else(take);
        let cancellable = earlier.is_some();
        let round =
            Round { setup: &setup, inventory: &inventory, files: &files, changes, control, cancellable };
        let builds = check_builds(&round, earlier.map_or(&[], |old| &old.builds));
        let unplanned = Unplanned::check(&round, &builds, earlier.and_then(|old| old.unplanned.as_ref()));
        if round.is_cancelled() {
            return None;
        }
        let (diagnostics, gaps) = Default::default();
        let mut analysis =
            Self { diagnostics, gaps, builds, files, scope, setup, inventory, unplanned, baselined: 0 };
        (analysis.diagnostics, analysis.gaps) = (analysis.gather_diagnostics(), analysis.gather_gaps());
        if let Some(baseline) = &analysis.setup.baseline {
            analysis.baselined = baseline.remove_known(&mut analysis.diagnostics, &mut analysis.gaps);
        }
        Some(analysis)
    }

    /// Every finding with its build, before any is merged or hidden.
    pub(crate) fn findings(&self) -> impl Iterator<Item = (&Finding, Option<(usize, &CheckedBuild)>)> {
        let builds = self.builds.iter().enumerate();
        let planned = builds.flat_map(|build| build.1.findings().map(move |finding| (finding, Some(build))));
        let unplanned = self.unplanned.iter().flat_map(|unplanned| &unplanned.verdict.findings);
        planned.chain(unplanned.map(|finding| (finding, None)))
    }

    fn gather_diagnostics(&self) -> Vec<Diagnostic> {
        let mut merger = Merger::default();
        for (finding, build) in self.findings() {
            merger.add(finding, build);
        }
        let mut diagnostics = merger.finish();
        diagnostics.retain_mut(|Diagnostic { finding, build, .. }| {
            let Some(severity) = self.setup.rules.apply(finding.rule.name, finding.severity) else {
                return false;
            };
            finding.severity = severity;
            self.concerns(finding.spans(), build.map(|index| &self.builds[index]))
                && !self.setup.excludes(finding.span.file, false)
                && !suppression::covers(finding, &self.files)
        });
        diagnostics
    }

    fn gather_gaps(&self) -> Vec<Arc<Gap>> {
        let mut gaps = Vec::new();
        for build in self.builds.iter().filter(|build| !self.repeats_others(build)) {
            let of_sources =
                build.objects.iter().flat_map(|(_, object)| &object.blind_spots).map(|spot| &spot.gap);
            let of_steps = build.verdicts().flat_map(|verdict| &verdict.gaps);
            let distinct: FxHashSet<_> = build.plan().gaps.iter().chain(of_sources).chain(of_steps).collect();
            let placed = distinct
                .into_iter()
                .map(|gap| Gap { span: in_real_file(build.plan(), gap.span), ..Gap::clone(gap) }.shared());
            gaps.extend(placed.filter(|gap| self.concerns([gap.span], Some(build))));
        }
        if let Some(unplanned) = &self.unplanned {
            let own = unplanned.verdict.gaps.iter().cloned().chain(unplanned.gap(&self.scope));
            gaps.extend(own.filter(|gap| self.concerns([gap.span], None)));
        }
        gaps.retain(|gap| !self.setup.excludes(gap.span.file, false));
        gaps.sort();
        gaps.dedup();
        gaps
    }

    /// Whether it is a compile database without links, such as one kept for clangd, of sources that other builds compile.
    fn repeats_others(&self, build: &CheckedBuild) -> bool {
        let is_database = |build: &CheckedBuild| build.entry().system == BuildSystem::CompileCommands;
        let steps = &build.plan().steps;
        if !is_database(build) || steps.is_empty() {
            return false;
        }
        let others =
            self.builds.iter().filter(|other| !is_database(other)).flat_map(|other| &other.plan().steps);
        let compiled: FxHashSet<_> = others.filter_map(|step| Some(step.compile()?.source)).collect();
        steps.iter().all(|step| step.compile().is_some_and(|compile| compiled.contains(&compile.source)))
    }

    fn concerns(&self, spans: impl IntoIterator<Item = Span>, build: Option<&CheckedBuild>) -> bool {
        let mut files = spans.into_iter().map(|span| span.file).chain(build.map(|build| build.entry().file));
        files.any(|file| self.scope.includes(file))
    }

    pub fn summary(&self) -> Summary {
        let mut summary = Summary { baselined: self.baselined, ..Summary::default() };
        let mut files: FxHashSet<_> =
            self.unplanned.iter().flat_map(|it| &it.sources).map(|(file, _)| *file).collect();
        for build in &self.builds {
            let plan = build.plan();
            files.extend(
                plan.covers.iter().copied().chain((!plan.steps.is_empty()).then(|| build.entry().file)),
            );
            for (id, step) in plan.ids().zip(&plan.steps) {
                match &step.action {
                    Action::Compile(compile) => {
                        files.insert(compile.source);
                        summary.compiles_checked += 1;
                    }
                    Action::Link(_) | Action::DeviceLink(_) => {
                        summary.links_checked += 1;
                        summary.links_complete += usize::from(build.verdict(id).gaps.is_empty());
                    }
                    Action::Archive(_) | Action::Launch(_) => {}
                }
            }
        }
        let mut toolchains: Vec<_> =
            self.setup.configurations.iter().map(|it| it.toolchain.describe()).collect();
        toolchains.dedup();
        Summary { files: files.len(), toolchain: toolchains.join("; "), ..summary }
    }

    pub fn root(&self) -> FilePath {
        self.scope.root
    }

    /// Neither a source nor a build file was found, or was among the files that were asked about.
    pub fn is_empty(&self) -> bool {
        match self.scope.only.as_slice() {
            [] => self.inventory.sources.is_empty() && self.inventory.entries.is_empty(),
            only => !only.iter().any(|&file| Language::of(file).is_some() || self.has_met(file)),
        }
    }

    /// Whether it found or opened this file, or one in this folder.
    pub fn has_met(&self, path: FilePath) -> bool {
        let sources = self.inventory.sources.iter().map(|(source, _)| *source);
        let entries = self.inventory.entries.iter().map(|entry| entry.file);
        let opened = self.reads().flat_map(Reads::opened).filter(|&file| self.files.read(file).is_ok());
        sources.chain(entries).chain(opened).any(|file| file.is_within(path))
    }

    /// The names in `forelink.toml`, chosen or not.
    pub fn configuration_names(&self) -> &[String] {
        &self.setup.configuration_names
    }

    /// The objects of the sources that no usable build compiles.
    pub fn unplanned_objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.unplanned.iter().flat_map(Unplanned::objects)
    }

    /// Every path at which a change can matter: those that were read, listed, or looked for in vain.
    pub fn paths_read(&self) -> FxHashSet<FilePath> {
        let of_toolchains = self.setup.configurations.iter().flat_map(|it| it.toolchain.paths_read());
        self.reads().chain([&self.inventory.reads]).flat_map(Reads::paths).chain(of_toolchains).collect()
    }

    /// The libraries and other files of the toolchain that are no longer as it found them.
    pub fn toolchain_changes(&self) -> Vec<FilePath> {
        self.setup.configurations.iter().flat_map(|it| it.toolchain.paths_changed()).collect()
    }

    fn reads(&self) -> impl Iterator<Item = &Reads> {
        let of_builds = self.builds.iter().flat_map(CheckedBuild::reads);
        let of_sources = self.unplanned.iter().flat_map(Unplanned::reads);
        of_builds.chain(of_sources).chain([&self.setup.reads])
    }
}
