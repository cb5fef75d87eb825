//! Evaluates each build that no other build covers.

use std::sync::Arc;

use forelink_buildfiles::{Build, BuildOptions, Entry};
use forelink_model::{FilePath, Files, Origin, Plan, Reader, Reads, Span, StepId, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use super::modules::Goals;
use super::sources::{Job, Jobs};
use super::{CheckedBuild, Round};
use crate::control::contained;
use crate::setup::Configuration;

/// A project's test scripts may build all of it in dozens of configurations. Each script is followed through this
/// many steps of build tools, and all scripts together through this much source text.
const MAX_STEPS_OF_ONE_SCRIPT: usize = 1000;
const MAX_BYTES_OF_ALL_SCRIPTS: usize = 8 << 20;

pub(crate) struct Planned {
    pub entry: Entry,
    pub configuration: Arc<Configuration>,
    /// Where the front end failed, a plan with nothing but the gap that says so.
    pub build: Result<Build, Plan>,
    pub reads: Reads,
    /// As [`BuildOptions::max_steps_through_tools`].
    pub(super) limit: Option<usize>,
    /// The size of the sources that it compiles as a script that runs build tools.
    bytes_through_tools: usize,
    pub(super) jobs: Arc<Jobs>,
    job_of_step: Vec<Option<usize>>,
}

impl Planned {
    pub(super) fn new(
        round: &Round,
        entry: Entry,
        configuration: &Arc<Configuration>,
        limit: Option<usize>,
    ) -> Self {
        tracing::debug!(file = entry.file.as_str(), system = ?entry.system, "evaluating a build");
        let reader = Reader::new(round.files);
        let memory = round.setup.memory;
        let build = if memory.is_passed() {
            Err(memory.gap(entry.file))
        } else {
            contained(Span::at(entry.file, 0), || evaluate(entry, configuration, limit, &reader))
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
            limit,
            bytes_through_tools: build.as_ref().map_or(0, |build| bytes_through_tools(build, round.files)),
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
}

/// A build that shows what machine it is for is evaluated again, as on that machine.
fn evaluate(entry: Entry, configuration: &Configuration, limit: Option<usize>, reader: &Reader) -> Build {
    let toolchain = &configuration.toolchain;
    let mut options = BuildOptions { max_steps_through_tools: limit, ..configuration.build.clone() };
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

fn bytes_through_tools(build: &Build, files: &Files) -> usize {
    let steps = build.steps_through_tools.iter().flat_map(|run| build.plan.steps.get(run.clone())).flatten();
    let texts = steps.filter_map(|step| files.read(step.compile()?.source).ok());
    texts.map(|text| text.as_str().len()).sum()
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
        let mut bytes_of_scripts = 0;
        for &entry in &round.inventory.entries {
            if covered.contains(&in_real_folder(entry.file, round.files)) || round.is_cancelled() {
                continue;
            }
            let earlier = before.get(&(entry, configuration.name)).copied();
            let limit = if bytes_of_scripts < MAX_BYTES_OF_ALL_SCRIPTS { MAX_STEPS_OF_ONE_SCRIPT } else { 0 };
            let limit = Some(limit).filter(|_| round.inventory.entries.len() > 1);
            let kept = earlier
                .map(|build| &build.planned)
                .filter(|old| old.limit == limit && round.changes.spare(&old.reads, round.files));
            let planned =
                kept.cloned().unwrap_or_else(|| Arc::new(Planned::new(round, entry, configuration, limit)));
            bytes_of_scripts += planned.bytes_through_tools;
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
}
