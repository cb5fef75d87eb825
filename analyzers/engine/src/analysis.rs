//! One state of the files, and everything that was found in it.

use std::sync::Arc;

use forelink_buildfiles::Role;
use forelink_model::{FilePath, Files, Finding, Gap, Language, Object, Reads, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::{Changes, Round, Sources, Unplanned, check_builds};
use crate::diagnostic::{Merger, in_real_file};
use crate::gaps::{self, MergedGap};
use crate::inventory::Inventory;
use crate::setup::Setup;
use crate::summary::files_of;
use crate::suppression::Comments;
use crate::{CheckedBuild, Control, Diagnostic, Phase, upkeep};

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
    /// One for each cause, sorted by place.
    pub gaps: Vec<MergedGap>,
    pub builds: Vec<CheckedBuild>,
    /// The files as they were analysed, unsaved buffers included.
    pub files: Files,
    pub(crate) scope: Scope,
    pub(crate) setup: Arc<Setup>,
    pub(crate) inventory: Arc<Inventory>,
    unplanned: Option<Unplanned>,
    comments: Comments,
    pub(crate) baselined: usize,
    pub(crate) index: std::sync::OnceLock<crate::navigate::Index>,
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
        let kept = earlier.map(|old| &old.inventory).filter(|old| changes.leave_valid(&old.reads, &files));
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

        let (diagnostics, gaps, comments, baselined) = Default::default();
        let mut analysis = Self {
            diagnostics,
            gaps,
            builds,
            files,
            scope,
            setup,
            inventory,
            unplanned,
            comments,
            baselined,
            index: Default::default(),
        };
        analysis.log_new_plans(earlier);
        analysis.report(earlier.map(|old| &old.comments));
        Some(analysis)
    }

    fn log_new_plans(&self, earlier: Option<&Self>) {
        if !tracing::enabled!(tracing::Level::DEBUG) {
            return;
        }
        for build in &self.builds {
            let mut old_builds = earlier.iter().flat_map(|old| &old.builds);
            if old_builds.any(|old| Arc::ptr_eq(&old.planned, &build.planned)) {
                continue;
            }

            let (file, plan) = (build.entry().file.as_str(), build.plan());
            let configuration = build.configuration().map(|name| name.as_str());
            tracing::debug!(
                file,
                configuration,
                steps = plan.steps.len(),
                gaps = plan.gaps.len(),
                "planned a build"
            );
            for step in &plan.steps {
                let words = || step.command.words.iter().map(|word| word.as_str()).collect::<Vec<_>>();
                tracing::trace!(folder = step.command.folder.as_str(), command = ?words(), "planned a step");
            }
        }
    }

    /// Turns the verdicts into what the user is shown.
    fn report(&mut self, earlier_comments: Option<&Comments>) {
        let mut diagnostics = self.gather_diagnostics();
        let places = diagnostics.iter().flat_map(|diagnostic| diagnostic.finding.spans());
        let checked = self.builds.iter().flat_map(files_of).chain(places.map(|span| span.file));
        let mut comments = Comments::read(checked, &self.files, earlier_comments);

        diagnostics.retain_mut(|Diagnostic { finding, build, .. }| {
            // This comes first, since a comment is in use even where its finding is hidden in another way.
            !comments.silence(finding, &self.files)
                && self.concerns(finding.spans(), build.map(|index| &self.builds[index]))
                && self.apply_settings(finding)
        });
        self.diagnostics = diagnostics;
        self.gaps = gaps::merge(self.gather_gaps(), &self.builds);

        let baseline = self.setup.baseline.as_ref();
        let matched = baseline.map(|baseline| baseline.remove_known(&mut self.diagnostics, &mut self.gaps));
        let matched = matched.unwrap_or_default();
        self.baselined = matched.hidden;

        for mut remark in upkeep::check(self, &comments, &matched) {
            if self.apply_settings(&mut remark) {
                self.diagnostics.push(Diagnostic::new(&remark, None));
            }
        }
        self.diagnostics.sort_by_key(|diagnostic| diagnostic.finding.span);
        self.comments = comments;
    }

    /// Gives a finding the severity that the settings choose. False where they hide it.
    fn apply_settings(&self, finding: &mut Finding) -> bool {
        let Some(severity) = self.setup.rules.apply(finding.rule.name, finding.severity) else {
            return false;
        };
        finding.severity = severity;
        !self.setup.excludes(finding.span.file, false)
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
        merger.finish()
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
        gaps.extend(self.inventory.gaps.iter().filter(|gap| self.concerns([gap.span], None)).cloned());
        gaps.retain(|gap| !self.setup.excludes(gap.span.file, false));
        gaps
    }

    /// Whether it is a compile database without links, such as one kept for clangd, of sources that other builds compile.
    fn repeats_others(&self, build: &CheckedBuild) -> bool {
        let is_database = |build: &CheckedBuild| build.entry().system.role() == Role::Database;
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

    pub(crate) fn unplanned_sources(&self) -> impl Iterator<Item = FilePath> {
        self.unplanned.iter().flat_map(|unplanned| &unplanned.sources).map(|(file, _)| *file)
    }

    pub(crate) fn unplanned_as_sources(&self) -> Option<Sources<'_>> {
        Some(self.unplanned.as_ref()?.as_sources(&self.files, self.setup.configurations.first()?))
    }

    /// The last column of each file that is read in fixed form.
    pub(crate) fn fixed_widths(&self) -> FxHashMap<FilePath, usize> {
        let mut widths = FxHashMap::default();
        for sources in self.builds.iter().map(CheckedBuild::sources).chain(self.unplanned_as_sources()) {
            sources.note_fixed_widths(&mut widths);
        }
        widths
    }

    /// For checking something more in these files, which differ by `changes` from those of its last check.
    pub(crate) fn round<'a>(&'a self, changes: &'a Changes, control: &'a Control) -> Round<'a> {
        let Self { setup, inventory, files, .. } = self;
        Round { setup, inventory, files, changes, control, cancellable: true }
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

    /// The files whose text it read.
    pub fn files_read(&self) -> FxHashSet<FilePath> {
        let mut files: FxHashSet<_> = self.reads().flat_map(Reads::opened).collect();
        files.retain(|&file| self.files.read(file).is_ok());
        files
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
