//! Finds the files that may be the top of a build.

use forelink_model::{BuildSystem, FilePath, Reader};
use forelink_toolchain::program_kind;
use rustc_hash::FxHashSet;

use crate::{Entry, shell};

/// In the order in which make tries them.
pub(crate) const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];

const SCRIPT_SUFFIXES: &[&str] = &["sh", "bash", "zsh", "ksh", "csh", "tcsh"];

/// Job scripts often lack a `#!` line, and these suffixes have other uses too.
const JOB_SUFFIXES: &[&str] = &[
    "sbatch", "slurm", "slrm", "sl", "pbs", "qsub", "bsub", "lsf", "job", "sub", "batch", "script", "cmd",
    "run", "submit",
];

const JOB_DIRECTIVES: &[&str] = &["#SBATCH", "#PBS", "#BSUB", "#$ -", "#COBALT", "#FLUX"];

/// The builds that these files may start, each before any that it could cover.
pub fn discover(files: &[FilePath], reader: &Reader) -> Vec<Entry> {
    let known: FxHashSet<_> = files.iter().copied().collect();
    let caches = files.iter().filter(|file| file.file_name() == "CMakeCache.txt").map(|cache| cache.parent());
    // CMake may be run within the sources, where only CMakeFiles is its own.
    let outputs: FxHashSet<_> =
        caches.filter(|folder| !reader.is_file(folder.join("CMakeLists.txt"))).collect();
    let is_output = |file: FilePath| {
        file.as_str().contains("/CMakeFiles/")
            || (!outputs.is_empty() && file.ancestors().any(|above| outputs.contains(&above)))
    };

    let mut entries = Vec::new();
    for &file in files {
        let system = match file.file_name() {
            "compile_commands.json" => Some(BuildSystem::CompileCommands),
            _ if is_output(file) => None,
            "CMakeLists.txt" => Some(BuildSystem::Cmake).filter(|_| is_cmake_top(file, reader)),
            _ if is_makefile(file, &known, reader) => Some(BuildSystem::Make),
            _ => Some(BuildSystem::Shell).filter(|_| is_build_script(file, reader)),
        };
        entries.extend(system.map(|system| Entry { system, file }));
    }

    // Makefiles and CMake come first: a script that calls one adds a configuration, and does not replace it.
    let rank = |entry: &Entry| match entry.system {
        BuildSystem::Make | BuildSystem::Cmake => 0,
        BuildSystem::Shell => 1,
        BuildSystem::CompileCommands => 2,
    };

    let called = called_scripts(&entries, reader);
    entries.sort_by_cached_key(|entry| {
        let is_variant = entry.system == BuildSystem::Make && !MAKEFILES.contains(&entry.file.file_name());
        (rank(entry), is_variant, called.contains(&entry.file), entry.file.ancestors().count(), entry.file)
    });
    entries
}

/// Without a `project()`, a CMakeLists.txt below another is a part that its parent happens not to add.
fn is_cmake_top(file: FilePath, reader: &Reader) -> bool {
    let Ok(text) = reader.read(file) else { return true };
    let calls = |command: &str| {
        text.as_str().lines().any(|line| {
            let (name, _) = line.split_once('(').unwrap_or_default();
            name.trim().eq_ignore_ascii_case(command)
        })
    };
    let has_parent =
        file.parent().ancestors().skip(1).any(|above| reader.is_file(above.join("CMakeLists.txt")));
    !has_parent || calls("project")
}

fn is_makefile(file: FilePath, known: &FxHashSet<FilePath>, reader: &Reader) -> bool {
    let name = file.file_name();
    let is_variant = |start: &str| name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    let is_first = match MAKEFILES.iter().position(|usual| *usual == name) {
        Some(position) => {
            !MAKEFILES.iter().take(position).any(|earlier| known.contains(&file.parent().join(earlier)))
        }
        // `Makefile.gpu` is a build where it has rules of its own and no Makefile beside it names it.
        None => {
            ["makefile.", "makefile_", "makefile-"].into_iter().any(is_variant)
                && is_whole_variant(file, reader)
        }
    };
    let is_generated = |text: &str| text.starts_with("# CMAKE generated file");
    is_first && !reader.read(file).is_ok_and(|text| is_generated(text.as_str()))
}

fn is_whole_variant(file: FilePath, reader: &Reader) -> bool {
    const PARTS: &[&str] = &[
        "am", "in", "inc", "include", "common", "config", "conf", "def", "defs", "rules", "dep", "deps",
        "depend", "bak", "old", "orig", "template", "tmpl", "example", "sample", "win", "win32", "msvc",
        "vc", "nmake", "mingw", "mac", "osx", "pl", "local", "mk",
    ];
    let name = file.file_name().to_ascii_lowercase();
    let mentions = |other: &&str| {
        let beside =
            file.parent().ancestors().take(2).filter_map(|folder| reader.read(folder.join(other)).ok());
        beside
            .into_iter()
            .any(|text| text.as_str().contains(file.file_name()) || text.as_str().contains("akefile.$"))
    };

    !name.split(['.', '_', '-']).any(|part| PARTS.contains(&part))
        && !name.ends_with('~')
        && reader.read(file).is_ok_and(|text| {
            text.as_str().lines().any(|line| line.starts_with('\t')) && text.as_str().contains("-o")
        })
        && !MAKEFILES.iter().any(mentions)
}

fn is_build_script(file: FilePath, reader: &Reader) -> bool {
    let suffix = file.extension();
    let is_candidate =
        suffix.is_empty() || SCRIPT_SUFFIXES.contains(&suffix) || JOB_SUFFIXES.contains(&suffix);

    // A script named `mpirun` or `mpicc` stands in for that program.
    if !is_candidate || program_kind(file.file_name()).is_some() {
        return false;
    }

    let Ok(text) = reader.read(file) else { return false };
    let text = text.as_str();
    let is_job = || {
        text.lines().take(40).any(|line| JOB_DIRECTIVES.iter().any(|directive| line.starts_with(directive)))
    };

    (SCRIPT_SUFFIXES.contains(&suffix) || shell::has_shell_interpreter(text) || is_job())
        && shell::is_script(file, text)
        && may_build(text)
}

/// Whether a script names a tool, or another script that could.
fn may_build(text: &str) -> bool {
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words =
        code.flat_map(|line| line.split(|it: char| !(it.is_ascii_alphanumeric() || "_+-.".contains(it))));
    words.any(|word| {
        let word = word.trim_start_matches('-');
        matches!(word, "make" | "gmake" | "cmake" | "MAKE" | "source" | "o" | "sbatch" | "qsub")
            || word.ends_with(".sh")
            || (word.len() > 1 && program_kind(word).is_some())
    })
}

/// The scripts whose names other scripts mention. They go last, so that their callers can cover them.
fn called_scripts(entries: &[Entry], reader: &Reader) -> FxHashSet<FilePath> {
    let scripts: Vec<_> =
        entries.iter().filter(|entry| entry.system == BuildSystem::Shell).map(|entry| entry.file).collect();
    let names: FxHashSet<_> = scripts.iter().map(|script| script.file_name()).collect();
    let mut mentioned = FxHashSet::default();
    for (script, text) in scripts.iter().filter_map(|&script| Some((script, reader.read(script).ok()?))) {
        let words = text.as_str().split(|it: char| it.is_ascii_whitespace() || "/\"';()".contains(it));
        mentioned.extend(
            words.filter_map(|word| names.get(word).copied()).filter(|name| *name != script.file_name()),
        );
    }
    scripts.into_iter().filter(|script| mentioned.contains(script.file_name())).collect()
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
