//! CMake, without configuring. The [`language`] interpreter runs the project's files and builds a [`Project`];
//! [`generate`] turns that into commands; [`fix`] writes requests back into the files.

mod command_line;
mod commands;
mod fix;
mod front_end;
mod generate;
mod language;
mod modules;
mod presets;
mod project;
mod setup;
#[cfg(test)]
mod tests;

use forelink_model::{Doubt, FilePath, Gap, GapKind, Span};

pub(crate) use self::fix::{demands, write};
pub(crate) use self::front_end::Cmake;
use self::language::{Interpreter, MAX_WORK, Outcome, Presumed};
use self::project::{Project, TargetId};
use self::setup::Setup;
use crate::recorder::{Recorder, may_be_included};
use crate::shell::Status;

const LISTS: &str = "CMakeLists.txt";

/// How often a project is configured again with one more missing dependency taken for present.
const MAX_RETRIES: usize = 3;
const SCRIPT_WORK: usize = MAX_WORK / 20;

#[derive(Default)]
pub(crate) struct Notes {
    projects: Vec<Project>,
    /// What the number of an [`Author::Cmake`](crate::notes::Author) stands for.
    authors: Vec<Maker>,
    /// The build folders that scripts have configured.
    setups: Vec<Setup>,
    /// The project whose commands are being recorded.
    current: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Maker {
    project: usize,
    target: Option<TargetId>,
    /// The project spells the command out, so that no property changes it.
    is_custom: bool,
}

impl Notes {
    fn author(&mut self, target: Option<TargetId>, is_custom: bool) -> u32 {
        let maker = Maker { project: self.current, target, is_custom };
        if self.authors.last() != Some(&maker) {
            self.authors.push(maker);
        }
        self.authors.len() as u32 - 1
    }
}

/// Evaluates a CMakeLists.txt. One that is only a part of a project is evaluated from that project's top.
fn evaluate(recorder: &mut Recorder, lists: FilePath) {
    let folder = lists.parent();
    let enclosing = setup::enclosing_project(folder, recorder.reader);
    let top = enclosing.filter(|_| !stands_alone(recorder, folder)).unwrap_or(folder);
    let setup = Setup::for_project(recorder, top, lists);
    let is_reached = build(recorder, &setup, folder, None);
    if !is_reached && setup::calls(folder, &["project"], recorder.reader) == Some(true) {
        let setup = Setup::for_project(recorder, folder, lists);
        build(recorder, &setup, folder, None);
    } else if !is_reached {
        let top = top.join(LISTS).relative_to(folder);
        let message = format!("this folder is not built in this configuration of {top}");
        recorder.gap(
            Gap::new(GapKind::NoBuild, folder.file_name(), Span::at(lists, 0), message)
                .settled_by("turn it on with -D NAME=VALUE")
                .shared(),
        );
    }
}

/// Whether a folder starts a project, and links nothing that only an enclosing project could define.
fn stands_alone(recorder: &mut Recorder, folder: FilePath) -> bool {
    if !setup::starts_project(folder, recorder.reader) {
        return false;
    }

    let setup = Setup::for_project(recorder, folder, folder.join(LISTS));
    let (project, outcome) = configure(recorder, &setup, &Presumed::default());
    let is_known = |target: &project::Target, item: &str| match item
        .strip_prefix("${")
        .and_then(|it| it.strip_suffix('}'))
    {
        Some(variable) => project.variable(target.directory, variable).is_some(),
        None => {
            item.contains(['$', '/'])
                || item.starts_with('-')
                || !item.contains(char::is_lowercase)
                || project.target_named(item).is_some()
                || recorder.toolchain.find_library(item, &[], recorder.reader).is_some()
        }
    };

    outcome.gaps.is_empty()
        && project.targets.iter().all(|target| {
            let links = target.calls.iter().filter(|site| site.call.name == "target_link_libraries");
            links.flat_map(|site| site.call.arguments.iter().skip(1)).all(|item| is_known(target, &item.text))
        })
}

/// Configures, and records the commands of the folder `scope`. False where the project leaves that folder out.
fn build(recorder: &mut Recorder, setup: &Setup, scope: FilePath, doubt: Option<Doubt>) -> bool {
    let (mut project, mut outcome) = configure_until_it_passes(recorder, setup);
    // Only where a dependency is unread may the error be of this checkout, and the rest worth checking.
    if let Some(fatal) = project.doubt.as_ref().filter(|_| project.opaque_dependency.is_none()) {
        outcome.gaps = vec![fatal.gap().clone()];
        outcome.is_abandoned = true;
    }

    let is_read = |folder| project.directories.iter().any(|directory| directory.source == folder);
    if !is_read(scope) && !outcome.is_abandoned {
        return false;
    }

    // A subdirectory that an option leaves out is still no project of its own.
    for folder in setup::named_subdirectories(scope, is_read, recorder.reader) {
        recorder.cover(folder.join(LISTS));
    }

    let has_project = setup::calls(setup.source, &["project"], recorder.reader) == Some(true);
    project.is_fully_read = has_project
        && outcome.gaps.is_empty()
        && project.opaque_dependency.is_none()
        && project.doubt.is_none()
        && doubt.is_none();

    if setup
        .configured_for
        .is_some_and(|entry| recorder.adopt_configured(entry, setup.binary, &outcome.inputs))
    {
        // The real run has settled all that this one could not.
        (outcome.gaps, outcome.taken_on_trust) = (Vec::new(), Vec::new());
    }
    if recorder.is_as_configured() {
        outcome.written.iter().for_each(|&path| recorder.prefer_disk(path));
    }

    outcome.gaps.into_iter().for_each(|gap| recorder.gap(gap));
    outcome.taken_on_trust.into_iter().for_each(|name| recorder.take_on_trust(name));
    outcome.faults.into_iter().for_each(|fault| recorder.fault(fault));
    for commands::Met { kind, span, doubts, repairs } in outcome.obstacles {
        recorder.obstacle(kind, span, doubts.into_iter().chain(doubt.clone()).collect(), repairs);
    }
    project.doubt = project.doubt.or(doubt.map(|doubt| Doubt::Assumed(doubt.gap().clone())));
    if !outcome.is_abandoned {
        let index = recorder.notes.cmake.projects.len();
        recorder.notes.cmake.projects.push(Project::default());
        let outer = std::mem::replace(&mut recorder.notes.cmake.current, index);
        let (earlier, mark) = (recorder.finished, recorder.task_mark());
        generate::generate(recorder, &project, scope, Span::at(scope.join(LISTS), 0));
        recorder.finished = recorder.join_since(mark, earlier);
        recorder.notes.cmake.current = outer;
        recorder.notes.cmake.projects[index] = project;
    }
    recorder.finish_configured(scope == setup.source);
    true
}

/// A project that stops for want of something that this machine lacks is built on another machine. So the
/// searches that failed before the error are taken, latest first, to find something opaque.
fn configure_until_it_passes(recorder: &mut Recorder, setup: &Setup) -> (Project, Outcome) {
    let mut presumed = Presumed::default();
    let first = configure(recorder, setup, &presumed);
    let mut latest_miss =
        first.1.misses.last().copied().filter(|_| first.0.doubt.is_some() && !first.1.is_abandoned);

    while let Some(miss) = latest_miss.filter(|_| !presumed.everything) {
        presumed.names.push(miss);
        presumed.everything = presumed.names.len() > MAX_RETRIES;
        let again = configure(recorder, setup, &presumed);
        if again.0.doubt.is_none() {
            return again;
        }
        latest_miss = again.1.misses.last().copied();
    }
    // The files that the last attempt wrote must give way to those of the first.
    if presumed.names.is_empty() { first } else { configure(recorder, setup, &Presumed::default()) }
}

fn start<'r, 'a>(
    recorder: &'r mut Recorder<'a>,
    setup: &Setup,
    presumed: &'r Presumed,
    span: Span,
    work: usize,
) -> Interpreter<'r, 'a> {
    let mut cmake = Interpreter::new(recorder, presumed, (setup.source, setup.binary), span, work);
    cmake.project.environment = setup.environment.clone();
    setup.cache.iter().for_each(|(name, value)| cmake.set_cache(name, value.clone()));
    commands::define_host(&mut cmake);
    cmake
}

fn configure(recorder: &mut Recorder, setup: &Setup, presumed: &Presumed) -> (Project, Outcome) {
    let has_project = setup::calls(setup.source, &["project"], recorder.reader) != Some(false);
    let mut cmake = start(recorder, setup, presumed, Span::at(setup.source.join(LISTS), 0), MAX_WORK);
    for &script in &setup.initial_scripts {
        cmake.run_file(script);
    }
    if !has_project {
        cmake.run_module("project(Project)", &[]);
    }
    cmake.run_directory();
    for name in cmake.variables.read.take() {
        cmake.recorder.note_read(name);
    }
    show_final_values(&cmake);
    (Project { cache: cmake.variables.cache, unread_text: cmake.unread_file, ..cmake.project }, cmake.outcome)
}

/// Shows the observer its variable as each directory leaves it.
fn show_final_values(cmake: &Interpreter) {
    let Some(observer) = cmake.recorder.observer else { return };
    let Some(name) = observer.variable() else { return };
    for directory in &cmake.project.directories {
        if let Some(binding) = directory.variables.get(&name).or(cmake.variables.cache.get(&name)) {
            observer.see_value(None, Some(&binding.value), binding.assigned_at);
        }
    }
}

/// `cmake -P`. What a script leaves half done is forgotten.
fn run_script(recorder: &mut Recorder, setup: &Setup, script: FilePath, span: Span) -> Status {
    let presumed = Presumed::default();
    let mut cmake = start(recorder, setup, &presumed, span, SCRIPT_WORK);
    let is_complete = cmake.run_file(script).is_some() && !cmake.outcome.is_abandoned;
    if is_complete {
        // What is unknown to a script matters only through the sources that it writes.
        if cmake.outcome.written.iter().any(|&path| may_be_included(path)) {
            cmake.outcome.gaps.into_iter().for_each(|gap| recorder.gap(gap));
        }
        return Status::SUCCESS;
    }

    let gap = Gap::new(
        GapKind::NotEvaluated,
        script.file_name(),
        span,
        format!("`{}` was not evaluated, so the files that it writes are unknown", script.file_name()),
    )
    .shared();

    for path in cmake.outcome.written {
        recorder.generate(path, Err(forelink_model::ReadError::Ungenerated(gap.clone())), span);
    }
    Status::assumed_success(gap)
}
