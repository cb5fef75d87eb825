//! Finds the files that may be the top of a build.

use forelink_model::{FilePath, Reader};
use rustc_hash::FxHashSet;

use crate::front_end::{is_build_output, is_output_folder};
use crate::{BuildSystem, Entry, FRONT_ENDS, Role};

/// A build that is checked earlier can cover a later one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    role: Role,
    is_likely_part: bool,
    depth: usize,
    folder: FilePath,
    place_in_registry: usize,
    file: FilePath,
}

/// The builds that these files may start, each before any that it could cover.
pub fn discover(files: &[FilePath], reader: &Reader) -> Vec<Entry> {
    let listed: FxHashSet<_> = files.iter().copied().collect();
    let written = without_outputs(files, reader);

    let mut found = Vec::new();
    for (place_in_registry, system) in BuildSystem::all().enumerate() {
        // A database lies among the outputs of the build that it records.
        let candidates = if system.role() == Role::Database { files } else { &written };
        let tops: Vec<_> =
            candidates.iter().copied().filter(|&file| system.0.starts_build(file, &listed, reader)).collect();
        let parts = system.0.likely_parts(&tops, reader);

        for file in tops {
            let turn = Turn {
                role: system.role(),
                is_likely_part: parts.contains(&file),
                depth: file.ancestors().count(),
                folder: file.parent(),
                place_in_registry,
                file,
            };
            found.push((turn, Entry { system, file }));
        }
    }

    found.sort_by(|(first, _), (second, _)| first.cmp(second));
    let mut taken = FxHashSet::default();
    found.into_iter().map(|(_, entry)| entry).filter(|entry| taken.insert(entry.file)).collect()
}

/// The build that a file starts when the user names it, though no search would take it for one.
pub fn named_build(file: FilePath, reader: &Reader) -> Option<Entry> {
    if crate::recorder::may_be_included(file) {
        return None;
    }
    let text = reader.read(file).ok()?;
    let system = BuildSystem::all().find(|system| system.0.could_read(file, text.as_str(), reader))?;
    Some(Entry { system, file })
}

/// The files that lie in no folder of a build's outputs.
fn without_outputs(files: &[FilePath], reader: &Reader) -> Vec<FilePath> {
    let is_marker =
        |file: &&FilePath| FRONT_ENDS.iter().any(|it| it.output_marker() == Some(file.file_name()));
    let mut outputs: FxHashSet<_> = files.iter().filter(is_marker).map(|marker| marker.parent()).collect();
    outputs.retain(|folder| is_build_output(|name| reader.kind(folder.join(name)).is_some()));

    let is_output = |file: FilePath| {
        file.as_str().split('/').any(is_output_folder)
            || !outputs.is_empty() && file.ancestors().any(|above| outputs.contains(&above))
    };
    files.iter().copied().filter(|&file| !is_output(file)).collect()
}

#[cfg(test)]
mod tests {
    use forelink_model::Files;

    use super::*;

    fn found(files: &[(&str, &str)]) -> Vec<&'static str> {
        let paths: Vec<_> = files.iter().map(|(path, _)| FilePath::new(path)).collect();
        let files = Files::default().with(files.iter().copied());
        discover(&paths, &Reader::new(&files)).iter().map(|entry| entry.file.as_str()).collect()
    }

    #[test]
    fn parents_and_callers_come_first() {
        let files = [
            ("/p/a.sh", "gcc a.c"),
            ("/p/lib/Makefile", ""),
            ("/p/z.sh", "./a.sh"),
            ("/p/makefile", ""),
            ("/p/Makefile", ""),
        ];
        assert_eq!(found(&files), ["/p/makefile", "/p/lib/Makefile", "/p/z.sh", "/p/a.sh"]);
    }

    #[test]
    fn parts_and_outputs_are_no_builds() {
        let files = [
            ("/p/CMakeLists.txt", "project(a)"),
            ("/p/Makefile", "# CMAKE generated file: DO NOT EDIT!"),
            ("/p/part/CMakeLists.txt", "add_library(b b.c)"),
            ("/p/example/CMakeLists.txt", "PROJECT (c)"),
            ("/p/out/CMakeCache.txt", ""),
            ("/p/out/_deps/x/Makefile", ""),
            ("/p/Makefile.am", "a:\n\tcc -o a a.c"),
        ];
        assert_eq!(found(&files), ["/p/CMakeLists.txt", "/p/example/CMakeLists.txt"]);
    }

    #[test]
    fn a_makefile_is_found_under_other_names() {
        let rule = "a: a.c\n\tcc -o a a.c\n";
        let files = [
            ("/p/a/makefile11", rule),
            ("/p/b/gnu.make", rule),
            ("/p/c/my_makefile", rule),
            ("/p/d/build.mk", "include rules_$(OS).mk\nb: b.c\n\tcc -o b b.c\n"),
            ("/p/d/rules_linux.mk", rule),
            ("/p/e/Makefile", ""),
            ("/p/e/parts/cuda.mk", rule),
        ];
        let expected =
            ["/p/e/Makefile", "/p/a/makefile11", "/p/b/gnu.make", "/p/c/my_makefile", "/p/d/build.mk"];
        assert_eq!(found(&files), expected);
    }

    #[test]
    fn a_named_file_is_read_by_what_it_holds() {
        let rule = "a: a.c\n\tcc -o a a.c\n";
        let files = Files::default().with([
            ("/p/Makefile", "include arch/$(ARCH)\n"),
            ("/p/arch/intel", rule),
            ("/p/recipe.txt", rule),
            ("/p/commands.txt", "# On the cluster:\ngfortran a.f90\n"),
            ("/p/README.md", "gfortran a.f90\n"),
            ("/p/notes.txt", "To do:\n\tall of it\n"),
        ]);
        let system =
            |name| Some(named_build(FilePath::new("/p").join(name), &Reader::new(&files))?.system.name());
        assert_eq!(["recipe.txt", "commands.txt"].map(system), [Some("make"), Some("shell")]);
        assert_eq!(["arch/intel", "README.md", "notes.txt"].map(system), [None; 3]);
    }

    #[test]
    fn only_scripts_that_may_build_or_launch_count() {
        let files = [
            ("/p/plot.sh", "gnuplot a.gp"),
            ("/p/compile", "#!/usr/bin/env bash\nnvcc a.cu"),
            ("/p/tool", "#!/usr/bin/python3\nmake"),
            ("/p/README", "gcc a.c"),
            ("/p/bin/mpirun", "#!/bin/sh\nexec mpiexec \"$@\""),
            ("/p/run.job", "#PBS -l nodes=1\nmpirun ./a"),
        ];
        assert_eq!(found(&files), ["/p/compile", "/p/run.job"]);
    }
}
