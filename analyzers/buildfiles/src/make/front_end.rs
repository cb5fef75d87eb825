//! Make as a build system: which makefiles start a build.

use forelink_model::{Command, FilePath, Patch, Reader, Remedy};
use forelink_toolchain::Toolchain;
use rustc_hash::FxHashSet;

use crate::Build;
use crate::front_end::{FrontEnd, Inputs};
use crate::recorder::Recorder;
use crate::shell::Status;

/// In the order in which make tries them.
pub(super) const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];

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
    let is_variant = |start: &str| name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    let is_first = match MAKEFILES.iter().position(|usual| *usual == name) {
        Some(position) => {
            !MAKEFILES.iter().take(position).any(|earlier| known.contains(&file.parent().join(earlier)))
        }
        // `Makefile.gpu` is a build where it has rules of its own and no Makefile beside it names it.
        None => {
            (is_variant("makefile") || matches!(file.extension(), "make" | "makefile"))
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
