//! The Fortran Package Manager, as of version 0.13.

mod commands;
mod features;
mod fix;
mod manifest;
mod packages;
mod sources;
#[cfg(test)]
mod tests;

use forelink_model::{Command, FilePath, Patch, Reader, Remedy, Span};
use forelink_toolchain::Toolchain;
use rustc_hash::FxHashSet;

use crate::Build;
use crate::front_end::{FrontEnd, Inputs};
use crate::machine::environment_with_defines;
use crate::recorder::Recorder;
use crate::shell::{Place, Status};
use crate::traced::Traced;

const MANIFEST: &str = "fpm.toml";

/// The options of `fpm build`, each with the variable that does the same. fpm has none for the first two.
const OPTIONS: [(&str, &str); 9] = [
    ("--features", "features"),
    ("--profile", "profile"),
    ("--compiler", "FPM_FC"),
    ("--c-compiler", "FPM_CC"),
    ("--cxx-compiler", "FPM_CXX"),
    ("--flag", "FPM_FFLAGS"),
    ("--c-flag", "FPM_CFLAGS"),
    ("--cxx-flag", "FPM_CXXFLAGS"),
    ("--link-flag", "FPM_LDFLAGS"),
];

pub(crate) struct Fpm;

impl FrontEnd for Fpm {
    fn name(&self) -> &'static str {
        "fpm"
    }

    fn build_files(&self) -> &'static [&'static str] {
        &[MANIFEST]
    }

    fn starts_build(&self, file: FilePath, _: &FxHashSet<FilePath>, _: &Reader) -> bool {
        file.file_name() == MANIFEST && !file.parent().parent().as_str().ends_with("build/dependencies")
    }

    fn plan(&self, top: FilePath, inputs: Inputs) -> Build {
        inputs.record(|recorder| {
            let environment = environment_with_defines(recorder);
            commands::build(
                recorder,
                &Place { folder: top.parent(), environment, span: Span::at(top, 0), doubt: None },
            );
        })
    }

    fn write(&self, build: &Build, remedy: &Remedy, toolchain: &Toolchain, reader: &Reader) -> Vec<Patch> {
        fix::write(build, remedy, toolchain, reader)
    }

    fn programs(&self) -> &'static [&'static str] {
        &["fpm"]
    }

    fn run(&self, recorder: &mut Recorder, command: &Command) -> Option<Status> {
        let builds = matches!(command.text_of(1), "build" | "run" | "test" | "install");
        if !builds || !recorder.reader.is_file(command.folder.join(MANIFEST)) {
            return None;
        }

        let mut place = Place::of(command);
        for (index, word) in command.words.iter().map(Traced::from).enumerate() {
            let (option, joined) =
                word.as_str().split_once('=').map_or((word.as_str(), None), |(it, value)| (it, Some(value)));
            let value =
                joined.map(|value| word.slice_of(value).to_word()).or(command.words.get(index + 1).cloned());
            if let Some(((_, variable), value)) = OPTIONS.iter().find(|(own, _)| *own == option).zip(value) {
                std::sync::Arc::make_mut(&mut place.environment).variables.insert((*variable).into(), value);
            }
        }
        commands::build(recorder, &place);
        Some(Status::SUCCESS)
    }
}
