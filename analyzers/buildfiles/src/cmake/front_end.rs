//! CMake as a build system: which lists start a build.

use forelink_model::{Command, FilePath, Patch, Reader, Remedy};
use forelink_toolchain::Toolchain;
use rustc_hash::FxHashSet;

use super::LISTS;
use crate::Build;
use crate::front_end::{FrontEnd, Inputs};
use crate::recorder::Recorder;
use crate::shell::Status;

pub(crate) struct Cmake;

impl FrontEnd for Cmake {
    fn name(&self) -> &'static str {
        "cmake"
    }

    fn build_files(&self) -> &'static [&'static str] {
        &[LISTS]
    }

    fn starts_build(&self, file: FilePath, _: &FxHashSet<FilePath>, reader: &Reader) -> bool {
        file.file_name() == LISTS && is_cmake_top(file, reader)
    }

    fn output_marker(&self) -> Option<&'static str> {
        Some("CMakeCache.txt")
    }

    fn output_folder(&self) -> Option<&'static str> {
        Some("CMakeFiles")
    }

    fn plan(&self, top: FilePath, inputs: Inputs) -> Build {
        inputs.record(|recorder| super::evaluate(recorder, top))
    }

    fn write(&self, build: &Build, remedy: &Remedy, toolchain: &Toolchain, reader: &Reader) -> Vec<Patch> {
        super::write(build, remedy, toolchain, reader)
    }

    fn programs(&self) -> &'static [&'static str] {
        &["cmake", "cmake3"]
    }

    fn run(&self, recorder: &mut Recorder, command: &Command) -> Option<Status> {
        Some(super::command_line::run(recorder, command))
    }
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
