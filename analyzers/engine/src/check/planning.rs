//! Evaluates each build that no other build covers.

use std::sync::{Arc, OnceLock};

use forelink_buildfiles::{Build, BuildOptions, Entry, Role};
use forelink_model::{FilePath, Files, Origin, Plan, Reader, Reads, Span, StepId, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use super::modules::Goals;
use super::sources::{Job, Jobs};
use super::{CheckedBuild, Round};
use crate::control::contained;
use crate::setup::Configuration;

/// A project's test scripts may build all of it in dozens of configurations. Each script is followed through this
/// many steps of build tools, and through none once the builds before it compile this much source text.
const MAX_STEPS_OF_ONE_SCRIPT: usize = 1000;
const MAX_BYTES_BEFORE_A_SCRIPT: usize = 8 << 20;

/// What a build is spared because others are checked beside it.
#[derive(Clone, PartialEq)]
pub(super) struct Allowance {
    /// As [`BuildOptions::max_steps_through_tools`].
    max_steps_through_tools: Option<usize>,
    /// As [`BuildOptions::folders_of_other_systems`].
    folders_of_other_systems: Vec<FilePath>,
}

pub(crate) struct Planned {
    pub entry: Entry,
    pub configuration: Arc<Configuration>,
    /// Where the front end failed, a plan with nothing but the gap that says so.
    pub build: Result<Build, Plan>,
    pub reads: Reads,
    pub(super) allowance: Allowance,
    /// The size of the sources that it compiles.
    bytes: OnceLock<usize>,
    pub(super) jobs: Arc<Jobs>,
    job_of_step: Vec<Option<usize>>,
}

impl Planned {
    pub(super) fn new(
        round: &Round,
        entry: Entry,
        configuration: &Arc<Configuration>,
        allowance: Allowance,
    ) -> Self {
        tracing::debug!(file = entry.file.as_str(), system = ?entry.system, "evaluating a build");
        let reader = Reader::new(round.files);
        let memory = round.setup.memory;
        let build = if memory.is_passed() {
            Err(memory.gap(entry.file))
        } else {
            contained(Span::at(entry.file, 0), || evaluate(entry, configuration, &allowance, &reader))
        };
        let build = build.map_err(|gap| Plan { gaps: vec![gap], ..Plan::default() });

        let mut jobs = Jobs::default();
        let steps = build.iter().flat_map(|build| &build.plan.steps);
        let job_of_step: Vec<_> = steps.map(|step| Some(jobs.add(Job::of(step)?))).collect();
        if let Ok(build) = &build {
            tracing::debug!(steps = build.plan.steps.len(), compiles = jobs.list.len(), "planned it");
            jobs.goals = Goals::of(&build.plan, &jobs.list, &job_of_step);
        }

        Self {
            allowance,
            bytes: OnceLock::new(),
            entry,
            configuration: configuration.clone(),
            build,
            reads: reader.finish(),
            jobs: Arc::new(jobs),
            job_of_step,
        }
    }

    pub fn plan(&self) -> &Plan {
        self.build.as_ref().map_or_else(|empty| empty, |build| &build.plan)
    }

    pub(super) fn job_of(&self, step: StepId) -> Option<usize> {
        self.job_of_step[step.0 as usize]
    }

    fn bytes(&self, files: &Files) -> usize {
        let size = |job: &Job| files.read(job.source).map_or(0, |text| text.as_str().len());
        *self.bytes.get_or_init(|| self.jobs.list.iter().map(size).sum())
    }
}

/// A build that shows what machine it is for is evaluated again, as on that machine.
fn evaluate(entry: Entry, configuration: &Configuration, allowance: &Allowance, reader: &Reader) -> Build {
    let toolchain = &configuration.toolchain;
    let Allowance { max_steps_through_tools, folders_of_other_systems } = allowance.clone();
    let mut options =
        BuildOptions { max_steps_through_tools, folders_of_other_systems, ..configuration.build.clone() };
    let build = forelink_buildfiles::evaluate(entry, &options, toolchain, reader);
    let implied = toolchain.implied_variables(&build.plan);
    if implied.is_empty() {
        return build;
    }

    for (name, value) in implied {
        Arc::make_mut(&mut options.environment)
            .variables
            .insert(name.into(), Word::new(value, Origin::Outside));
    }
    forelink_buildfiles::evaluate(entry, &options, toolchain, reader)
}

/// The builds of one configuration that are planned so far, and compile something.
#[derive(Default)]
struct SoFar {
    /// Those whose sources are not in `bytes` yet. A last build's are never measured.
    unmeasured: Vec<Arc<Planned>>,
    bytes: usize,
    /// Those that speak for their folders.
    projects: Vec<Entry>,
}

impl SoFar {
    fn add(&mut self, planned: &Arc<Planned>) {
        if planned.jobs.list.is_empty() {
            return;
        }
        self.unmeasured.push(planned.clone());
        if planned.entry.system.role() == Role::Project {
            self.projects.push(planned.entry);
        }
    }

    fn allowance(&mut self, round: &Round, entry: Entry) -> Allowance {
        while self.bytes < MAX_BYTES_BEFORE_A_SCRIPT
            && let Some(planned) = self.unmeasured.pop()
        {
            self.bytes += planned.bytes(round.files);
        }

        let steps = if self.bytes < MAX_BYTES_BEFORE_A_SCRIPT { MAX_STEPS_OF_ONE_SCRIPT } else { 0 };
        let is_rival = |other: &&Entry| {
            entry.system.role() == Role::Project
                && other.system != entry.system
                && entry.file.is_within(other.file.parent())
        };
        let rivals = self.projects.iter().filter(is_rival);
        Allowance {
            max_steps_through_tools: (round.inventory.entries.len() > 1).then_some(steps),
            folders_of_other_systems: rivals.map(|other| other.file.parent()).collect(),
        }
    }
}

/// Each plan, with the same build as the round before left it.
pub(super) fn plan_builds<'a>(
    round: &Round,
    before: &'a [CheckedBuild],
) -> Vec<(Arc<Planned>, Option<&'a CheckedBuild>)> {
    let before: FxHashMap<_, _> =
        before.iter().map(|build| ((build.entry(), build.configuration()), build)).collect();
    let mut plans = Vec::new();

    for configuration in &round.setup.configurations {
        let mut covered = FxHashSet::default();
        let mut so_far = SoFar::default();
        for &entry in &round.inventory.entries {
            if covered.contains(&in_real_folder(entry.file, round.files)) || round.is_cancelled() {
                continue;
            }
            let earlier = before.get(&(entry, configuration.name)).copied();
            let allowance = so_far.allowance(round, entry);
            let kept = earlier.map(|build| &build.planned).filter(|old| {
                old.allowance == allowance && round.changes.leave_valid(&old.reads, round.files)
            });
            let plan_anew = || Arc::new(Planned::new(round, entry, configuration, allowance));
            let planned = kept.cloned().unwrap_or_else(plan_anew);
            so_far.add(&planned);
            covered.extend(planned.plan().covers.iter().map(|&file| in_real_folder(file, round.files)));
            plans.push((planned, earlier));
        }
    }
    plans
}

/// A build file that is linked into two folders makes two builds. One whose folder has two names makes one.
fn in_real_folder(file: FilePath, files: &Files) -> FilePath {
    files.real(file.parent()).join(file.file_name())
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn a_script_is_followed_through_only_so_many_builds() {
        let objects: Vec<_> = (0..300).map(|number| format!("o{number}.o")).collect();
        let project = Project::new(&format!(
            "--- Makefile\nall: {}\n%.o: a.c\n\tgcc $(CFLAGS) -c a.c -o $@\n--- a.c\nint a;
--- test/matrix.sh\n#!/bin/sh\ncd ..\nfor level in 1 2; do make -B CFLAGS=-DLEVEL=$level; done\n",
            objects.join(" ")
        ));
        assert_eq!(project.check().gaps, [""; 0]);

        let checked = project.edit("test/matrix.sh", "1 2", "1 2 3 4 5 6 7 8").check();
        assert!(matches!(&checked.gaps[..], [only] if only.contains("further builds")), "{:?}", checked.gaps);
    }

    #[test]
    fn an_example_of_settings_is_not_assumed_beside_a_build_that_needs_none() {
        let project = Project::new(
            "--- Makefile\ninclude make.inc\napp: a.c\n\t$(CC) a.c -o app\n--- make.inc.example\nCC = gcc
--- a.c\nint main(void) { return 0; }\n",
        );
        let alone = project.check().gaps;
        assert!(matches!(&alone[..], [only] if only.contains("is assumed to be a copy")), "{alone:?}");

        let lists = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_executable(app a.c)\n";
        let beside = project.with(&format!("--- CMakeLists.txt\n{lists}")).check().gaps;
        assert!(
            matches!(&beside[..], [only] if only.contains("make it from `make.inc.example`")),
            "{beside:?}"
        );
        assert!(!beside[0].contains("assumed"));
    }
}
