//! Meson, without configuring. The [`language`] interpreter runs the project's files and builds a [`Project`];
//! [`generate`] turns that into commands; [`fix`] writes requests back into the files.

mod fix;
mod functions;
mod generate;
mod language;
mod objects;
mod options;
mod project;
mod setup;
#[cfg(test)]
mod tests;

use forelink_model::{Command, FilePath, GapKind, Patch, Reader, Remedy, Span};
use forelink_toolchain::Toolchain;
use rustc_hash::FxHashSet;

use self::language::Interpreter;
use self::project::Project;
use self::setup::Setup;
use crate::front_end::{FrontEnd, Inputs};
use crate::recorder::Recorder;
use crate::shell::Status;
use crate::targets::TargetId;
use crate::{Build, BuildSystem, Entry};

const BUILD_FILE: &str = "meson.build";

/// Every build folder has it.
const PRIVATE_FOLDER: &str = "meson-private";

/// How far up the top of a project is looked for.
const MAX_LEVELS: usize = 8;

pub(crate) struct Meson;

#[derive(Default)]
struct Notes {
    projects: Vec<Project>,
    /// What the number of each of its commands' authors stands for.
    authors: Vec<Maker>,
}

#[derive(Clone, Copy)]
struct Maker {
    project: usize,
    /// `None` for a custom command.
    target: Option<TargetId>,
}

impl FrontEnd for Meson {
    fn name(&self) -> &'static str {
        "meson"
    }

    fn build_files(&self) -> &'static [&'static str] {
        &[BUILD_FILE]
    }

    fn starts_build(&self, file: FilePath, listed: &FxHashSet<FilePath>, reader: &Reader) -> bool {
        if file.file_name() != BUILD_FILE {
            return false;
        }
        let folder = file.parent();
        let is_part = folder.ancestors().skip(1).any(|above| listed.contains(&above.join(BUILD_FILE)));
        let is_subproject = is_part && folder.ancestors().any(|above| above.file_name() == "subprojects");
        !is_part || !is_subproject && starts_project(folder, reader)
    }

    fn output_marker(&self) -> Option<&'static str> {
        Some(PRIVATE_FOLDER)
    }

    /// A folder that is only a part of a project is evaluated from that project's top.
    fn plan(&self, top: FilePath, inputs: Inputs) -> Build {
        let mut folders = top.parent().ancestors().take(MAX_LEVELS);
        let source = folders.find(|&folder| starts_project(folder, inputs.reader)).unwrap_or(top.parent());
        inputs.record(|recorder| build(recorder, &Setup::for_project(recorder, source), Some(top.parent())))
    }

    fn write(&self, build: &Build, remedy: &Remedy, toolchain: &Toolchain, reader: &Reader) -> Vec<Patch> {
        fix::write(build, remedy, toolchain, reader)
    }

    fn programs(&self) -> &'static [&'static str] {
        &["meson"]
    }

    /// Configuring records the whole build, so that compiling and installing have nothing left to do.
    fn run(&self, recorder: &mut Recorder, command: &Command) -> Option<Status> {
        let Some(setup) = Setup::for_command(command, recorder.reader) else { return Some(Status::SUCCESS) };
        if !recorder.reader.is_file(setup.source.join(BUILD_FILE)) {
            return None;
        }

        recorder.configuration = setup.name().or(recorder.configuration);
        recorder.mark_configured(setup.build);
        build(recorder, &setup, None);
        Some(Status::SUCCESS)
    }
}

/// Whether the first statement in a folder is `project()`.
fn starts_project(folder: FilePath, reader: &Reader) -> bool {
    let Ok(text) = reader.read(folder.join(BUILD_FILE)) else { return false };
    let first = text.as_str().lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    first.and_then(|line| line.strip_prefix("project")).is_some_and(|rest| rest.trim_start().starts_with('('))
}

/// Configures, and records the commands of the targets within `scope` and of all that they need.
fn build(recorder: &mut Recorder, setup: &Setup, scope: Option<FilePath>) {
    let Some(mut project) = configure(recorder, setup, false) else { return };
    // A project that stops for want of something that this machine lacks is built on another machine.
    if project.doubt.as_ref().is_some_and(|gap| gap.kind == GapKind::BuildStopped) {
        project = configure(recorder, setup, true).unwrap_or(project);
    }

    if let Some(scope) = scope {
        let entry = Entry { system: BuildSystem(&Meson), file: scope.join(BUILD_FILE) };
        let options = ["meson_options.txt", "meson.options"].map(|name| setup.source.join(name));
        if recorder.reader.is_folder(setup.build.join(PRIVATE_FOLDER))
            && recorder.adopt_configured(entry, setup.build, &options)
        {
            recorder.forget_gaps();
            project.doubt = None;
        }
    }

    generate::generate(recorder, &project, setup, scope.unwrap_or(setup.source));
    recorder.finish_configured(scope == Some(setup.source));
    recorder.notes.own_mut::<Notes>().projects.push(project);
}

/// `None` past a limit.
fn configure(recorder: &mut Recorder, setup: &Setup, doubts_absence: bool) -> Option<Project> {
    let file = setup.source.join(BUILD_FILE);
    let mut meson = Interpreter::new(recorder, setup, doubts_absence);
    meson.run_file(file, Span::at(file, 0));
    (!meson.is_exhausted()).then_some(meson.project)
}
