//! How glibc's loader looks for a program's shared libraries, after ld.so(8).

use std::collections::VecDeque;

use forelink_model::{FilePath, InputName, StepId, run_path_folders};
use forelink_toolchain::LibraryKind;
use rustc_hash::FxHashSet;

use crate::{Found, Linker};

/// Where and how a program is started.
pub struct Start<'a> {
    pub folder: FilePath,
    /// `LD_LIBRARY_PATH`.
    pub library_path: &'a [FilePath],
    pub system_folders: &'a [FilePath],
    /// Whether the library is at this path when the program starts.
    pub is_there: &'a dyn Fn(&Found, FilePath) -> bool,
}

/// A library that the loader does not find.
#[derive(Clone, Debug)]
pub struct Unfound {
    /// The link whose output needs it, and the input that it was.
    pub needer: StepId,
    pub input: usize,
    pub library: Found,
    /// What the loader looks for.
    pub name: &'static str,
    /// Where the link took it from.
    pub file: FilePath,
}

impl Linker<'_> {
    /// The libraries that are missed when the output of `program` is started, lying at `place`.
    pub fn unfound_libraries(&self, program: StepId, place: FilePath, start: &Start) -> Vec<Unfound> {
        let (mut unfound, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending = VecDeque::from([(program, place, Vec::new())]);

        while let Some((needer, place, mut inherited)) = pending.pop_front() {
            let (Some(link), Some(outcome)) = (self.plan.step(needer).link(), self.host(needer)) else {
                continue;
            };
            let lists = link.loading.run_path.iter();
            let own: Vec<_> =
                lists.flat_map(|(list, _)| run_path_folders(list, place.parent(), start.folder)).collect();

            let folders = if link.loading.is_inherited || own.is_empty() {
                inherited.splice(0..0, own);
                [&inherited, start.library_path, start.system_folders].concat()
            } else {
                [start.library_path, &own, start.system_folders].concat()
            };

            for (library, input) in outcome.needed() {
                let Some((name, file)) = self.needed_name(needer, input, &library) else { continue };
                if !seen.insert(name) {
                    continue;
                }

                let searched =
                    if name.contains('/') { std::slice::from_ref(&start.folder) } else { &folders };
                let found = searched
                    .iter()
                    .map(|folder| folder.join(name))
                    .find(|&path| (start.is_there)(&library, path));
                match (found, &library) {
                    (Some(path), &Found::Shared(step)) => pending.push_back((step, path, inherited.clone())),
                    (None, _) if !link.loading.is_managed => {
                        unfound.push(Unfound { needer, input, library, name, file })
                    }
                    _ => {}
                }
            }
        }
        unfound
    }

    /// What a link records for one of its libraries: the soname, or else the name by which it was given.
    fn needed_name(&self, needer: StepId, input: usize, library: &Found) -> Option<(&'static str, FilePath)> {
        let step = self.plan.step(needer);
        let given = &step.inputs()[input];
        let word = step.command.text_of(given.word?);

        match library {
            &Found::Shared(maker) => {
                let (file, link) = (self.plan.step(maker).output?, self.plan.step(maker).link()?);
                let name = match (link.loading.soname, &given.named) {
                    (Some((soname, _)), _) => soname.as_str(),
                    (None, InputName::Library(name)) if name.starts_with(':') => &name.as_str()[1..],
                    (None, InputName::Library(name)) => {
                        forelink_model::Name::from(&format!("lib{name}.so")).as_str()
                    }
                    (None, _) if word.starts_with('-') => return None,
                    (None, _) => word,
                };
                Some((name, file))
            }
            Found::Library(library) if library.kind == LibraryKind::Shared && !library.is_stand_in => {
                // Given by its path, it may be recorded by that path.
                matches!(given.named, InputName::Library(_)).then(|| (library.path.file_name(), library.path))
            }
            _ => None,
        }
    }
}
