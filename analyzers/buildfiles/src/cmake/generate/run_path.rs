//! How programs find their libraries in the build folder, and the tests that start them there.

use std::sync::Arc;

use forelink_model::{Command, Environment, FilePath, Name, Origin, StepId, Withheld, Word};

use super::Generator;
use super::expression::{Context, Stage};
use crate::cmake::language::values;
use crate::cmake::project::{CustomCommand, Kind, Project, TargetId};
use crate::traced::Traced;

const INSTALL_RPATH_NOW: &str = "BUILD_WITH_INSTALL_RPATH";

/// The setting that keeps CMake from pointing a target at its libraries, where one certainly does.
pub(super) fn withholding(project: &Project, id: TargetId) -> Option<(&'static str, &Traced)> {
    let target = &project.targets[id];
    let settings = [
        ("CMAKE_SKIP_RPATH", project.variable(target.directory, "CMAKE_SKIP_RPATH")),
        (INSTALL_RPATH_NOW, target.properties.get(INSTALL_RPATH_NOW)),
        ("SKIP_BUILD_RPATH", target.properties.get("SKIP_BUILD_RPATH")),
    ];
    let mut given = settings.into_iter().filter_map(|(name, value)| Some((name, value?)));
    given.find(|(_, value)| values::is_true(value.as_str())).filter(|(_, value)| value.doubt().is_none())
}

impl Generator<'_, '_> {
    /// Gives a target's link the soname and the run path that CMake adds to its command.
    pub(super) fn describe_loading(&self, id: TargetId, file: FilePath, link: StepId) {
        let soname = self.soname(id, file);
        let withheld = withholding(self.project, id).and_then(|(setting, value)| {
            let is_install = setting == INSTALL_RPATH_NOW;
            let folders = if is_install { self.install_run_path(id, link)? } else { Vec::new() };
            let advice = if is_install { "add the library's folder to INSTALL_RPATH" } else { "turn it off" };
            Some((Withheld { setting, span: value.to_word().span(), advice }, folders))
        });

        let mut recorder = self.recorder.borrow_mut();
        if let Some(soname) = soname {
            recorder.place_links_in(file.parent().join(&soname));
        }
        let Some(loading) = recorder.loading_of(link) else { return };
        loading.soname = loading.soname.or(soname.map(|soname| (soname, None)));
        if let Some((withheld, folders)) = withheld {
            (loading.is_managed, loading.withheld) = (false, Some(Box::new(withheld)));
            loading.run_path.extend(folders.into_iter().map(|folder| (folder, None)));
        }
    }

    fn soname(&self, id: TargetId, file: FilePath) -> Option<Name> {
        let target = &self.project.targets[id];
        if target.kind != Kind::Shared || target.properties.is_on("NO_SONAME") {
            return None;
        }
        let mut versions = ["SOVERSION", "VERSION"].into_iter().map(|name| target.properties.text(name));
        let version = versions.find(|version| !version.is_empty());
        Some(
            version
                .map_or(file.file_name().into(), |version| format!("{}.{version}", file.file_name()).into()),
        )
    }

    /// `None` where a part of it is unknown.
    fn install_run_path(&self, id: TargetId, link: StepId) -> Option<Vec<Name>> {
        let target = &self.project.targets[id];
        if values::is_true(self.project.variable_text(target.directory, "CMAKE_SKIP_INSTALL_RPATH")) {
            return Some(Vec::new());
        }
        if target.properties.get("INSTALL_RPATH").is_some_and(|value| value.doubt().is_some()) {
            return None;
        }
        let listed = self.list(id, "INSTALL_RPATH", self.context(id, Stage::Link));
        let mut folders: Vec<Name> = listed.iter().map(|folder| folder.as_str().into()).collect();

        if target.properties.is_on("INSTALL_RPATH_USE_LINK_PATH") {
            let (recorder, top) = (self.recorder.borrow(), &self.project.directories[0]);
            let command = &recorder.plan().step(link).command;
            for word in command.words.iter().map(Word::as_str) {
                let folder = match word.strip_prefix("-L") {
                    Some(folder) => command.folder.join(folder),
                    None if word.contains(".so") => command.folder.join(word).parent(),
                    None => continue,
                };
                if !folder.is_within(top.source) && !folder.is_within(top.binary) {
                    folders.push(folder.as_str().into());
                }
            }
        }
        Some(folders)
    }

    /// Notes each line of a test or custom command that starts one of the project's programs.
    pub(super) fn record_runs(&self, command: &CustomCommand) {
        let directory = command.site.directory;
        let context = Context { directory, head: None, language: None, stage: Stage::Link, depth: 0 };
        let binary = self.project.directories[directory].binary;
        let folder = binary.join(self.evaluate(&command.folder, context).as_str());

        for written in command.lines.iter().filter_map(|line| line.first()) {
            let name = self.evaluate(written, context);
            let by_path = || self.products().get(&folder.join(name.as_str())).copied();
            let target = self.project.target_named(name.as_str()).or_else(by_path);
            let Some(file) = target.and_then(|target| self.file_of(target)) else { continue };

            let span = command.site.call.span;
            let origin = Origin::Computed(written.to_word().span().unwrap_or(span));
            let (words, environment) =
                (vec![Word::new(file.as_str(), origin)], self.environment_of(command, context));
            let doubt = command.doubt.clone().or(self.project.doubt.clone());
            let run = Command { words, passed_over: Vec::new(), folder, environment, span, doubt };
            self.recorder.borrow_mut().record_run(run);
        }
        self.doubt.take();
    }

    /// With what a test's properties add.
    pub(super) fn environment_of(&self, command: &CustomCommand, context: Context) -> Arc<Environment> {
        let mut environment = self.project.environment.clone();
        let Some(properties) = command.test.and_then(|name| self.project.test_properties.get(&name)) else {
            return environment;
        };

        for setting in self.items(properties.get("ENVIRONMENT"), context) {
            if let Some((name, value)) = setting.as_str().split_once('=') {
                Arc::make_mut(&mut environment)
                    .variables
                    .insert(name.into(), setting.slice_of(value).to_word());
            }
        }
        for change in self.items(properties.get("ENVIRONMENT_MODIFICATION"), context) {
            let Some((name, rest)) = change.as_str().split_once('=') else { continue };
            let (operation, value) = rest.split_once(':').unwrap_or((rest, ""));
            let (old, new) =
                (environment.variables.get(&name.into()).map(Traced::from), change.slice_of(value));
            let parts = match operation {
                "set" => [None, Some(new)],
                "path_list_append" => [old, Some(new)],
                "path_list_prepend" => [Some(new), old],
                _ => continue,
            };
            let value = Traced::join(parts.into_iter().flatten(), ":").to_word();
            Arc::make_mut(&mut environment).variables.insert(name.into(), value);
        }
        environment
    }
}
