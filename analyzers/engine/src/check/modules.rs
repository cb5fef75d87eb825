//! Which job writes the module file that a Fortran job reads.

use std::collections::BTreeSet;
use std::sync::Arc;

use forelink_model::{FilePath, Language, Name, Plan, StepId};
use rustc_hash::FxHashMap;

use super::sources::{Job, Jobs, Scanned};

/// The modules that an MPI brings, and that serial builds often stand in for (MPI 4.1, section 19.1).
const MPI_MODULES: [&str; 2] = ["mpi", "mpi_f08"];

/// For each job, the links that its object ends up in and that no other step takes.
#[derive(Default)]
pub(super) struct Goals(Vec<Arc<BTreeSet<StepId>>>);

impl Goals {
    pub fn of(plan: &Plan, jobs: &[Job], job_of_step: &[Option<usize>]) -> Self {
        if jobs.iter().all(|job| job.config.language != Language::Fortran) {
            return Self::default();
        }

        let mut of_step = vec![Arc::<BTreeSet<_>>::default(); plan.steps.len()];
        let mut of_job = vec![Arc::default(); jobs.len()];
        for (index, step) in plan.steps.iter().enumerate().rev() {
            if step.link().is_some() && of_step[index].is_empty() {
                of_step[index] = Arc::new([StepId(index as u32)].into());
            }
            let goals = of_step[index].clone();
            for maker in step.inputs().iter().filter_map(|input| input.made_by) {
                merge(&mut of_step[maker.0 as usize], &goals);
            }
            if let Some(job) = job_of_step[index] {
                merge(&mut of_job[job], &goals);
            }
        }
        Self(of_job)
    }

    /// Whether both jobs go into programs, and never into the same one.
    fn are_apart(&self, one: usize, other: usize) -> bool {
        let (Some(one), Some(other)) = (self.0.get(one), self.0.get(other)) else { return false };
        !one.is_empty() && !other.is_empty() && one.is_disjoint(other)
    }
}

/// The members of an archive share one set.
fn merge(goals: &mut Arc<BTreeSet<StepId>>, more: &Arc<BTreeSet<StepId>>) {
    if goals.is_empty() {
        *goals = more.clone();
    } else if !Arc::ptr_eq(goals, more) && !more.is_subset(goals) {
        Arc::make_mut(goals).extend(more.iter());
    }
}

/// For each job, the job that writes each module that it uses.
pub(super) fn module_writers(jobs: &Jobs, scanned: &[Scanned]) -> Vec<Vec<(Name, usize)>> {
    let mut writers: FxHashMap<Name, Vec<usize>> = FxHashMap::default();
    for (job, scanned) in scanned.iter().enumerate() {
        for &module in scanned.defines() {
            writers.entry(module).or_default().push(job);
        }
    }

    let mut chosen = vec![Vec::new(); scanned.len()];
    for (user, scanned) in scanned.iter().enumerate() {
        for &module in scanned.uses() {
            if let Some(writer) = writers.get(&module).and_then(|all| choose_writer(jobs, user, module, all))
            {
                chosen[user].push((module, writer));
            }
        }
    }
    chosen
}

/// The first on the search path and, of several in one folder, one of the user's own goal and the latest
/// before it. Builds move module files about, so any folder will do at last.
fn choose_writer(jobs: &Jobs, user: usize, module: Name, writers: &[usize]) -> Option<usize> {
    let mut seen = writers.iter().copied().filter(|&writer| !is_stand_in(jobs, user, module, writer));
    if writers.len() == 1 {
        return seen.next();
    }
    seen.min_by_key(|&writer| {
        let folder_rank = search_rank(&jobs.list[user], jobs.list[writer].module_folder);
        (folder_rank, jobs.goals.are_apart(user, writer), writer > user, writer.abs_diff(user))
    })
}

/// Whether a module is written only for another goal, and this user gets an installed one of that name.
fn is_stand_in(jobs: &Jobs, user: usize, module: Name, writer: usize) -> bool {
    let is_written_too_late = writer > user;
    let has_real_one = jobs.list[user].config.mpi.is_some() && MPI_MODULES.contains(&module.as_str());
    (is_written_too_late || has_real_one) && jobs.goals.are_apart(user, writer)
}

/// How early a job's compiler looks for modules in `folder`.
fn search_rank(job: &Job, folder: FilePath) -> usize {
    let search =
        [job.folder, job.source.parent()].into_iter().chain(job.config.include_folders.iter().copied());
    search.chain([job.module_folder]).position(|searched| searched == folder).unwrap_or(usize::MAX)
}
