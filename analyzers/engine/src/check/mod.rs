//! Checks every build, reusing what an earlier round found.

mod modules;
mod planning;
mod prebuilt;
mod project;
mod recheck;
mod sources;
pub(crate) mod spelling;
mod twins;
mod unplanned;
mod verdicts;

use std::sync::Arc;

use forelink_buildfiles::Entry;
use forelink_linker::Linker;
use forelink_model::{FilePath, Files, Finding, Name, Objects, Plan, Reads, StepId};
use forelink_toolchain::Toolchain;
pub(crate) use planning::Planned;
use rayon::prelude::*;
pub(crate) use recheck::{Sources, check_variant};
use rustc_hash::FxHashSet;
use sources::Compiled;
pub(crate) use unplanned::Unplanned;
pub use verdicts::Verdict;

use crate::inventory::Inventory;
use crate::setup::Setup;
use crate::{Control, Phase};
use project::Surroundings;
use twins::Twins;
use verdicts::Judge;

/// What has happened to the files since the last round.
#[derive(Clone, Debug, Default)]
pub(crate) enum Changes {
    /// These paths, with the folders above them.
    Only(FxHashSet<FilePath>),
    #[default]
    Any,
}

impl Changes {
    pub fn none() -> Self {
        Self::Only(FxHashSet::default())
    }

    pub fn add(&mut self, path: FilePath) {
        if let Self::Only(paths) = self {
            paths.extend(path.ancestors());
        }
    }

    pub fn leave_valid(&self, reads: &Reads, files: &Files) -> bool {
        match self {
            Self::Only(paths) => reads.survive(paths, files),
            Self::Any => reads.hold(files),
        }
    }
}

/// What one analysis works from.
pub(crate) struct Round<'a> {
    pub setup: &'a Setup,
    pub inventory: &'a Inventory,
    pub files: &'a Files,
    pub changes: &'a Changes,
    pub control: &'a Control,
    /// A first analysis runs to its end, or steady typing would keep it from ever finishing.
    pub cancellable: bool,
}

impl Round<'_> {
    pub fn is_cancelled(&self) -> bool {
        self.cancellable && self.control.is_cancelled()
    }
}

/// One build under one configuration, and what was found in it.
pub struct CheckedBuild {
    pub(crate) planned: Arc<Planned>,
    /// With the files that the build generates.
    pub files: Files,
    pub objects: Objects,
    compiled: Compiled,
    prebuilt: prebuilt::Prebuilt,
    /// One for each step.
    verdicts: Vec<Arc<Verdict>>,
    /// What belongs to no one step: the build files' own faults, and launches.
    pub(crate) overall: Arc<Verdict>,
    surroundings: Arc<Surroundings>,
}

impl CheckedBuild {
    /// The top build file.
    pub fn entry(&self) -> Entry {
        self.planned.entry
    }

    pub fn plan(&self) -> &Plan {
        self.planned.plan()
    }

    /// Its name in `forelink.toml`.
    pub fn configuration(&self) -> Option<Name> {
        self.planned.configuration.name
    }

    pub fn toolchain(&self) -> &Toolchain {
        &self.planned.configuration.toolchain
    }

    /// Outcomes are not kept between analyses: this simulates the links that it is asked about.
    pub fn linker(&self) -> Linker<'_> {
        Linker::new(self.plan(), &self.objects, self.toolchain())
    }

    /// Before suppressions, settings and baselines.
    pub fn verdict(&self, step: StepId) -> &Verdict {
        &self.verdicts[step.0 as usize]
    }

    pub(crate) fn source_reads(&self) -> impl Iterator<Item = &Reads> {
        self.compiled.reads()
    }

    pub(crate) fn verdicts(&self) -> impl Iterator<Item = &Verdict> {
        self.verdicts.iter().chain([&self.overall]).map(|verdict| &**verdict)
    }

    pub(crate) fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.verdicts().flat_map(|verdict| &verdict.findings)
    }

    /// What the build tool and the compilers would read.
    pub(crate) fn reads_of_steps(&self) -> impl Iterator<Item = &Reads> {
        std::iter::once(&self.planned.reads).chain(self.compiled.reads())
    }

    /// Everything that was asked of the file system.
    pub(crate) fn reads(&self) -> impl Iterator<Item = &Reads> {
        let of_verdicts = self.verdicts().map(|verdict| &verdict.reads);
        [&self.planned.reads, &self.surroundings.reads, &self.prebuilt.reads]
            .into_iter()
            .chain(self.compiled.reads())
            .chain(of_verdicts)
    }
}

pub(crate) fn check_builds(round: &Round, before: &[CheckedBuild]) -> Vec<CheckedBuild> {
    let plans = round.control.timed(Phase::BuildFiles, || planning::plan_builds(round, before));
    let earlier: Vec<_> = plans.iter().map(|(_, earlier)| *earlier).collect();
    let mut builds = round.control.timed(Phase::Sources, || compile_builds(round, &plans));
    if round.is_cancelled() {
        return builds;
    }
    let verdicts = round.control.timed(Phase::Links, || judge(round, &builds, &earlier, before.len()));
    for (build, Judgement { steps, overall, surroundings }) in builds.iter_mut().zip(verdicts) {
        (build.verdicts, build.overall, build.surroundings) = (steps, overall, surroundings);
    }
    builds
}

/// The builds that have no job in common are compiled at once. The others follow, and take what they can from those.
fn compile_builds(round: &Round, plans: &[(Arc<Planned>, Option<&CheckedBuild>)]) -> Vec<CheckedBuild> {
    let mut twins = Twins::among(&Vec::from_iter(plans.iter().map(|(planned, _)| &**planned)));
    let compile_at_once = |(position, (planned, earlier)): (usize, &(Arc<Planned>, _))| {
        (!twins.must_wait(position)).then(|| compile_build(round, planned.clone(), *earlier, &twins))
    };
    let compiled: Vec<_> = plans.par_iter().enumerate().map(compile_at_once).collect();

    let mut builds = Vec::new();
    for ((planned, earlier), build) in plans.iter().zip(compiled) {
        let build = build.unwrap_or_else(|| compile_build(round, planned.clone(), *earlier, &twins));
        twins.learn(planned, &build);
        builds.push(build);
    }
    builds
}

fn compile_build(
    round: &Round,
    planned: Arc<Planned>,
    earlier: Option<&CheckedBuild>,
    twins: &Twins,
) -> CheckedBuild {
    let plan = planned.plan();
    let mut files = round.files.clone();
    planned.configuration.toolchain.lay_site_headers(&mut files);
    for (&path, generated) in &plan.generated {
        files.overlay(path, generated.content.clone());
    }

    // A new plan may generate other headers, which no list of changes names.
    let same_plan = earlier.is_some_and(|earlier| Arc::ptr_eq(&earlier.planned, &planned));
    let round =
        Round { files: &files, changes: if same_plan { round.changes } else { &Changes::Any }, ..*round };
    let compiled = Compiled::new(
        &round,
        &planned.configuration,
        &planned.jobs,
        earlier.map(|build| &build.compiled),
        twins,
        planned.entry.file,
    );

    let prebuilt = prebuilt::Prebuilt::find(&planned, &compiled, forelink_model::Reader::new(&files));
    let predicted = |step| Some(compiled.object(planned.job_of(step)?));
    let objects = Objects::new(plan, |step| prebuilt.objects.get(&step).or_else(|| predicted(step)).cloned());
    CheckedBuild {
        planned,
        files,
        objects,
        compiled,
        prebuilt,
        verdicts: Vec::new(),
        overall: Arc::default(),
        surroundings: Arc::default(),
    }
}

/// What the rules found in one build.
struct Judgement {
    steps: Vec<Arc<Verdict>>,
    overall: Arc<Verdict>,
    surroundings: Arc<Surroundings>,
}

fn judge(
    round: &Round,
    builds: &[CheckedBuild],
    earlier: &[Option<&CheckedBuild>],
    earlier_count: usize,
) -> Vec<Judgement> {
    let judges: Vec<_> =
        builds.iter().zip(earlier).map(|(build, &earlier)| Judge::new(round, build, earlier)).collect();
    let have_same_objects = builds.len() == earlier_count && judges.iter().all(Judge::has_same_objects);
    let judge_build = |index: usize| Judgement {
        steps: judges[index].step_verdicts(),
        overall: judges[index].overall_verdict(&judges, have_same_objects),
        surroundings: judges[index].neighbourhood.surroundings(),
    };
    (0..judges.len()).into_par_iter().map(judge_build).collect()
}
