//! What the loader would make of a file that exists. Nothing is run.

use forelink_model::{FilePath, run_path_folders};
use forelink_toolchain::Binary;

/// More than any real program loads.
const MAX_FILES: usize = 2000;

pub struct Process {
    /// In the loader's order. The first is the file that was asked about.
    pub files: Vec<Mapped>,
}

pub struct Mapped {
    pub path: FilePath,
    pub binary: Binary,
    /// One for each of its needed libraries.
    pub lookups: Vec<Lookup>,
    /// The file that first needed it.
    pub parent: Option<usize>,
}

pub struct Lookup {
    pub name: String,
    /// An index into the files, and what led there.
    pub found: Option<(usize, &'static str)>,
    pub searched: Vec<FilePath>,
}

impl Process {
    /// `library_path` is `LD_LIBRARY_PATH`, and `start` the folder in which it would be started.
    pub fn load(
        path: FilePath,
        start: FilePath,
        library_path: &str,
        system: &[FilePath],
    ) -> Result<Self, &'static str> {
        let first = Mapped {
            path: path.real(),
            binary: Binary::read(path, true)?,
            lookups: Vec::new(),
            parent: None,
        };
        let mut process = Self { files: vec![first] };
        let library_path: Vec<_> =
            run_path_folders(library_path, process.files[0].path.parent(), start).collect();

        let mut next = 0;
        while next < process.files.len().min(MAX_FILES) {
            let mut folders = process.old_run_paths(next, start);
            let file = &process.files[next];
            folders.extend(library_path.iter().map(|&folder| (folder, "LD_LIBRARY_PATH")));
            let runpath = file.binary.runpath.as_deref().unwrap_or_default();
            folders.extend(
                run_path_folders(runpath, file.path.parent(), start).map(|folder| (folder, "RUNPATH")),
            );
            folders.extend(system.iter().map(|&folder| (folder, "system")));

            for name in file.binary.needed.clone() {
                let by_path = [(start, "its path")];
                let folders = if name.contains('/') { &by_path[..] } else { &folders };
                let found = process.find(&name, folders, next);
                let searched =
                    folders.iter().filter(|(_, why)| *why != "system").map(|(folder, _)| *folder).collect();
                process.files[next].lookups.push(Lookup { name, found, searched });
            }
            next += 1;
        }
        Ok(process)
    }

    /// The RPATH of a file and of those that loaded it. A file with a RUNPATH neither uses nor gives one.
    fn old_run_paths(&self, index: usize, start: FilePath) -> Vec<(FilePath, &'static str)> {
        let mut folders = Vec::new();
        let first = Some(&self.files[index]).filter(|file| file.binary.runpath.is_none());
        for file in std::iter::successors(first, |file| Some(&self.files[file.parent?])) {
            let rpath =
                file.binary.rpath.as_deref().filter(|_| file.binary.runpath.is_none()).unwrap_or_default();
            folders
                .extend(run_path_folders(rpath, file.path.parent(), start).map(|folder| (folder, "RPATH")));
        }
        folders
    }

    fn find(
        &mut self,
        name: &str,
        folders: &[(FilePath, &'static str)],
        parent: usize,
    ) -> Option<(usize, &'static str)> {
        let is_it = |file: &Mapped| {
            file.binary.soname.as_deref() == Some(name)
                || file.parent.is_some() && file.path.file_name() == name
        };
        if let Some(index) = self.files.iter().position(is_it) {
            return Some((index, "already loaded"));
        }

        for &(folder, why) in folders {
            let path = folder.join(name);
            if let Some(index) = self.files.iter().position(|file| file.path == path) {
                return Some((index, "already loaded"));
            }
            // The loader passes over a file for another kind of machine.
            if let Some(binary) =
                Binary::read(path, false).ok().filter(|it| it.machine == self.files[0].binary.machine)
            {
                self.files.push(Mapped { path, binary, lookups: Vec::new(), parent: Some(parent) });
                return Some((self.files.len() - 1, why));
            }
        }
        None
    }
}
