//! Make as a build system: which makefiles start a build.

use std::sync::LazyLock;

use forelink_model::{Command, FilePath, Patch, Reader, Remedy};
use forelink_toolchain::{Toolchain, program_kind};
use regex::Regex;
use rustc_hash::FxHashSet;

use crate::front_end::{FrontEnd, Inputs};
use crate::recorder::Recorder;
use crate::shell::{Status, has_shell_interpreter};
use crate::{Build, wildcard};

/// In the order in which make tries them.
pub(super) const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];

/// A part of a build lies at most this far below the makefile that includes it, its own folder counted.
const MAX_INCLUDER_LEVELS: usize = 3;

pub(crate) struct GnuMake;

impl FrontEnd for GnuMake {
    fn name(&self) -> &'static str {
        "make"
    }

    fn build_files(&self) -> &'static [&'static str] {
        MAKEFILES
    }

    fn starts_build(&self, file: FilePath, listed: &FxHashSet<FilePath>, reader: &Reader) -> bool {
        is_makefile(file, listed, reader)
    }

    fn could_read(&self, file: FilePath, text: &str, reader: &Reader) -> bool {
        let is_template = matches!(file.extension(), "am" | "in");
        !is_template && !has_shell_interpreter(text) && has_building_rule(text) && !is_included(file, reader)
    }

    fn likely_parts(&self, tops: &[FilePath], _: &Reader) -> FxHashSet<FilePath> {
        tops.iter().copied().filter(|file| !MAKEFILES.contains(&file.file_name())).collect()
    }

    fn plan(&self, top: FilePath, inputs: Inputs) -> Build {
        inputs.record(|recorder| super::goals::evaluate(recorder, top))
    }

    fn write(&self, build: &Build, remedy: &Remedy, toolchain: &Toolchain, reader: &Reader) -> Vec<Patch> {
        crate::patch::write(build, remedy, toolchain, reader)
    }

    fn programs(&self) -> &'static [&'static str] {
        &["make", "gmake", "gnumake"]
    }

    fn run(&self, recorder: &mut Recorder, command: &Command) -> Option<Status> {
        if recorder.builds_configured_folder(command) {
            return Some(Status::SUCCESS);
        }
        Some(super::goals::run(recorder, command))
    }
}

fn is_makefile(file: FilePath, known: &FxHashSet<FilePath>, reader: &Reader) -> bool {
    let name = file.file_name();
    let is_first = match MAKEFILES.iter().position(|usual| *usual == name) {
        Some(position) => {
            !MAKEFILES.iter().take(position).any(|earlier| known.contains(&file.parent().join(earlier)))
        }
        // Where there is another build, these are its parts.
        None if matches!(file.extension(), "mk" | "mak") => {
            let has_build =
                |folder: FilePath| crate::build_files().any(|it| known.contains(&folder.join(it)));
            !file.parent().ancestors().any(has_build)
                && is_whole_variant(file, reader)
                && !is_included(file, reader)
        }
        // `Makefile.gpu` is a build where it has rules of its own and no Makefile beside it names it.
        None => has_makefile_name(file) && is_whole_variant(file, reader),
    };
    let is_generated = |text: &str| text.starts_with("# CMAKE generated file");
    is_first && !reader.read(file).is_ok_and(|text| is_generated(text.as_str()))
}

fn has_makefile_name(file: FilePath) -> bool {
    file.file_name().to_ascii_lowercase().contains("makefile")
        || matches!(file.extension(), "make" | "mk" | "mak")
}

/// Whether a rule's recipe runs a compiler, or a variable that may hold one.
fn has_building_rule(text: &str) -> bool {
    let mut is_in_rule = false;
    for line in text.lines() {
        match line.strip_prefix('\t') {
            Some(recipe) if is_in_rule => {
                let program = recipe.trim_start_matches(['@', '-', ' ']).split(' ').next().unwrap_or("");
                if program.starts_with('$') || program_kind(program).is_some() {
                    return true;
                }
            }
            _ => is_in_rule |= line.contains(':'),
        }
    }
    false
}

/// Whether a makefile beside or above it has an `include` that names it, for some value of the variables.
fn is_included(file: FilePath, reader: &Reader) -> bool {
    for folder in file.parent().ancestors().take(MAX_INCLUDER_LEVELS) {
        let path = file.relative_to(folder);
        let listing = reader.list(folder);
        let others = listing.iter().map(|(name, _)| folder.join(name));
        let makefiles = others.filter(|&other| other != file && has_makefile_name(other));
        for text in makefiles.filter_map(|other| reader.read(other).ok()) {
            let names_it =
                |pattern: String| [&path, file.file_name()].iter().any(|it| wildcard::matches(&pattern, it));
            if included_patterns(text.as_str()).any(names_it) {
                return true;
            }
        }
    }
    false
}

/// What the `include` lines name, with `*` for each variable. A bare variable says nothing, and is left out.
fn included_patterns(text: &str) -> impl Iterator<Item = String> {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$[({][^)}]*[)}]+/?").expect("a valid pattern"));
    let lines =
        text.lines().filter_map(|line| line.trim_start_matches([' ', '-', 's']).strip_prefix("include "));
    let patterns = lines.flat_map(|line| {
        REFERENCE.replace_all(line, "*").split_ascii_whitespace().map(str::to_owned).collect::<Vec<_>>()
    });
    patterns.filter(|pattern| pattern.contains(|character| character != '*'))
}

fn is_whole_variant(file: FilePath, reader: &Reader) -> bool {
    const PARTS: &[&str] = &[
        "am", "in", "inc", "include", "common", "config", "conf", "def", "defs", "rules", "dep", "deps",
        "depend", "bak", "old", "orig", "template", "tmpl", "example", "sample", "win", "win32", "msvc",
        "vc", "nmake", "mingw", "mac", "osx", "pl", "local", "md", "py",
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
