//! The folders in which a compile looks for headers and modules, and how well those are known.

use forelink_linker::Found;
use forelink_model::{Compile, FilePath, StepId};

use crate::Context;

pub(crate) struct Search {
    pub folders: Vec<FilePath>,
    /// Those that do not exist, in the project and outside it.
    pub absent_own: Vec<FilePath>,
    pub absent_foreign: Vec<FilePath>,
}

impl Search {
    /// `None` where the compiler may look in other folders, or something unread may have written in these.
    pub fn of(context: &Context, step: StepId, compile: &Compile) -> Option<Self> {
        let (plan, command) = (context.plan, &context.plan.step(step).command);
        let has_unset = command.words.iter().any(|word| word.unset_variable().is_some() || word.is_unknown());
        let has_more = compile.config.has_unknown_flags || plan.unseen_flags.contains_key(&step);
        // HDF5's wrappers add their own folders.
        let is_wrapped = compile.driver.name.starts_with("h5");
        if has_unset && !context.toolchain.is_here()
            || has_more
            || is_wrapped
            || !command.environment.modules.is_empty()
        {
            return None;
        }

        let folders = compile.config.include_folders.clone();
        let mut near = folders.iter().copied().chain([command.folder, compile.source.parent()]);
        if near.any(|folder| plan.folders.may_have_written(folder, step).is_some()) {
            return None;
        }

        let is_absent = |folder: &&FilePath| {
            !context.files.is_folder(**folder) && !plan.folders.made.contains_key(folder)
        };
        let (absent_own, absent_foreign) = folders
            .iter()
            .filter(is_absent)
            .partition(|&&folder| context.toolchain.is_projects(folder, command.folder));
        Some(Self { folders, absent_own, absent_foreign })
    }

    /// Whether a folder that this machine lacks may hold anything on the one that builds.
    pub fn may_lead_elsewhere(&self, context: &Context) -> bool {
        !self.absent_foreign.is_empty() && !context.toolchain.is_here()
    }

    pub fn finds(&self, context: &Context, name: &str) -> Option<FilePath> {
        self.folders.iter().map(|folder| folder.join(name)).find(|&path| context.files.is_file(path))
    }
}

/// Whether a compile's object goes into a link with an unknown input. That may be the product of a build that
/// ran before, and that also wrote or installed headers and modules.
pub(crate) fn expects_earlier_build(context: &Context, step: StepId) -> bool {
    let mut inputs = context.linker.links_of(step).into_iter().flat_map(|link| context.linker.inputs(link));
    inputs.any(|found| matches!(found, Found::Unknown(_) | Found::NotFound))
}
