//! What the proof of a fix asks of a check: other configurations, and the sources that an edit has changed.

use std::sync::Arc;

use forelink_model::{FilePath, Files, Language, Name, Object, Passing, SourceConfig};
use rustc_hash::{FxHashMap, FxHashSet};

use super::sources::Compiled;
use super::{CheckedBuild, Judgement, Planned, Round, Twins, compile_build, judge};
use crate::setup::Configuration;

/// Reading this much source costs about as much as planning a step.
const BYTES_PER_STEP: usize = 4096;

/// The last column of fixed form, unless a flag moves it.
const USUAL_WIDTH: u16 = 72;

/// Checks the build of `earlier` under `configuration`, keeping what it can. `None` where it was cancelled.
pub(crate) fn check_variant(
    round: &Round,
    configuration: &Arc<Configuration>,
    earlier: &CheckedBuild,
) -> Option<CheckedBuild> {
    let old = &earlier.planned;
    let is_kept =
        Arc::ptr_eq(&old.configuration, configuration) && round.changes.leave_valid(&old.reads, round.files);
    let planned = if is_kept {
        old.clone()
    } else {
        Arc::new(Planned::new(round, old.entry, configuration, old.allowance.clone()))
    };

    let earlier =
        Some(earlier).filter(|_| Arc::ptr_eq(&old.configuration.toolchain, &configuration.toolchain));
    let mut build = compile_build(round, planned, earlier, &Twins::default());
    if round.is_cancelled() {
        return None;
    }

    let Judgement { steps, overall, surroundings } =
        judge(round, std::slice::from_ref(&build), &[earlier], 1).pop()?;
    (build.verdicts, build.overall, build.surroundings) = (steps, overall, surroundings);
    (!round.is_cancelled()).then_some(build)
}

impl CheckedBuild {
    pub(crate) fn sources(&self) -> Sources<'_> {
        Sources { compiled: &self.compiled, files: &self.files, configuration: &self.planned.configuration }
    }

    pub(crate) fn is_unchanged_from(&self, earlier: &Self) -> bool {
        Arc::ptr_eq(&self.planned, &earlier.planned)
            && self.verdicts().zip(earlier.verdicts()).all(|(new, old)| std::ptr::eq(new, old))
            && self.sources().changed_since(&earlier.sources()).is_empty()
    }
}

/// Compiled sources, each known by the number of its job.
pub(crate) struct Sources<'a> {
    pub(super) compiled: &'a Compiled,
    pub files: &'a Files,
    pub(super) configuration: &'a Configuration,
}

impl Sources<'_> {
    /// The jobs that were there before and have been done again: the earlier number, then the present one.
    pub fn changed_since(&self, earlier: &Sources) -> Vec<(usize, usize)> {
        let mut changed = Vec::new();
        for (new, job) in self.compiled.jobs().iter().enumerate() {
            let old = earlier.compiled.position(job);
            changed.extend(
                old.filter(|&old| !std::ptr::eq(earlier.object(old), self.object(new))).map(|old| (old, new)),
            );
        }
        changed
    }

    /// The work of reading those sources that `earlier` did not leave ready, in steps of a plan.
    pub fn work_since(&self, earlier: &Sources) -> usize {
        let kept: FxHashSet<_> = earlier.objects().map(std::ptr::from_ref).collect();
        let fresh = self.objects().filter(|object| !kept.contains(&std::ptr::from_ref(*object)));
        fresh.map(|object| self.work_of(object.source)).sum()
    }

    pub fn work_of_all(&self) -> usize {
        self.objects().map(|object| self.work_of(object.source)).sum()
    }

    pub fn work_of(&self, source: FilePath) -> usize {
        1 + self.files.read(source).map_or(0, |text| text.as_str().len()) / BYTES_PER_STEP
    }

    pub fn object(&self, job: usize) -> &Object {
        self.compiled.object(job)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.compiled.objects().map(|object| &**object)
    }

    pub fn config(&self, job: usize) -> &Arc<SourceConfig> {
        &self.compiled.jobs()[job].config
    }

    pub fn passings(&self, job: usize) -> Vec<Passing> {
        self.compiled.passings(job, self.files, self.configuration)
    }

    /// Whether C, C++ or CUDA defines it here.
    pub fn is_foreign(&self, symbol: Name) -> bool {
        let mut foreign = self.objects().filter(|object| object.language != Language::Fortran);
        foreign.any(|object| object.definitions.iter().any(|it| it.symbol.name == symbol))
    }

    /// The files that each compile reads, with its language.
    pub fn files_read(&self) -> impl Iterator<Item = (FilePath, Language)> {
        let jobs = self.compiled.jobs().iter().zip(self.compiled.reads());
        jobs.flat_map(|(job, reads)| reads.opened().map(|file| (file, job.config.language)))
    }

    /// Notes the last column of each file that is read in fixed form.
    pub fn note_fixed_widths(&self, widths: &mut FxHashMap<FilePath, usize>) {
        for (job, reads) in self.compiled.jobs().iter().zip(self.compiled.reads()) {
            let fortran = &job.config.fortran;
            let width = fortran.fixed_width.unwrap_or(USUAL_WIDTH);
            if job.config.language == Language::Fortran && fortran.is_fixed_form(job.source) && width > 0 {
                widths.extend(reads.opened().map(|file| (file, width.into())));
            }
        }
    }
}
