//! Evaluates build files into plans, and writes fixes to them.

mod autotools;
mod cmake;
mod conditions;
mod configured;
mod database;
mod discover;
#[cfg(test)]
mod doubt_tests;
mod fix_search;
mod fpm;
mod front_end;
mod fypp;
mod machine;
mod make;
mod meson;
mod ninja;
mod notes;
mod observer;
mod operators;
mod patch;
mod recorder;
mod shell;
mod targets;
#[cfg(test)]
mod testing;
mod traced;
mod wildcard;

use std::sync::Arc;

use forelink_model::{Environment, FilePath, Patch, Plan, Reader, Remedy, Request};
use forelink_toolchain::Toolchain;

pub use crate::conditions::Switches;
pub use crate::discover::{discover, named_build};
pub use crate::front_end::{BuildSystem, Role, build_files, is_build_output, is_output_folder};
use crate::front_end::{FrontEnd, Inputs};
use crate::notes::{Author, Notes};
pub use crate::observer::{DeclaredTarget, Observer, Reading};

/// Every build system. Within one folder an earlier one is planned first, and may cover a later one's files.
static FRONT_ENDS: &[&dyn FrontEnd] = &[
    &cmake::Cmake,
    &meson::Meson,
    &autotools::Autotools,
    &fpm::Fpm,
    // Those above may write a Makefile.
    &make::GnuMake,
    &shell::Scripts,
    &database::Database,
];

/// A file that may be the top of a build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub system: BuildSystem,
    pub file: FilePath,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BuildOptions {
    /// As `make NAME=VALUE` or `cmake -DNAME=VALUE`. A script gets them in its environment.
    pub defines: Vec<(String, String)>,
    pub preset: Option<String>,
    pub allow_shell: bool,
    pub environment: Arc<Environment>,
    /// It counts the steps of the build tools that a script runs, and of the makes that other goals run outside the
    /// build's folder. Once there are this many, no further such run is followed.
    pub max_steps_through_tools: Option<usize>,
    /// Where another build system already builds the project. No example stands in for a Makefile's settings there.
    pub folders_of_other_systems: Vec<FilePath>,
}

/// A plan, and what its front ends need to write fixes to it.
pub struct Build {
    pub plan: Plan,
    notes: Notes,
}

pub fn evaluate(entry: Entry, options: &BuildOptions, toolchain: &Toolchain, reader: &Reader) -> Build {
    entry.system.0.plan(entry.file, Inputs { options, toolchain, reader, observer: None })
}

/// Evaluates a build for what the observer sees of it.
pub fn observe(
    entry: Entry,
    options: &BuildOptions,
    toolchain: &Toolchain,
    reader: &Reader,
    observer: &Observer,
) {
    entry.system.0.plan(entry.file, Inputs { options, toolchain, reader, observer: Some(observer) });
}

impl Build {
    /// Ways to write all of a remedy's requests, best first. The caller proves them.
    pub fn write(&self, remedy: &Remedy, toolchain: &Toolchain, reader: &Reader) -> Vec<Patch> {
        match remedy.requests.iter().find_map(|request| self.system_of(request)) {
            Some(system) => system.0.write(self, remedy, toolchain, reader),
            None => {
                let edits = remedy.requests.iter().map(|request| match request {
                    Request::Edit(edit) => Some(edit.clone()),
                    _ => None,
                });
                let edits: Option<Vec<_>> = edits.collect();
                edits.map(|edits| Patch { title: remedy.title.clone(), edits }).into_iter().collect()
            }
        }
    }

    /// The build system whose files hold what a request is to change.
    fn system_of(&self, request: &Request) -> Option<BuildSystem> {
        if matches!(request, Request::EnableLanguage { .. }) {
            return Some(BuildSystem(&cmake::Cmake));
        }

        let step = request.step()?;
        Some(match self.notes.of(step)?.author {
            Author::Make(_) => {
                let generator = self.notes.make.generators.get(&self.plan.step(step).command.folder);
                generator.copied().unwrap_or(BuildSystem(&make::GnuMake))
            }
            Author::Cmake(_) => BuildSystem(&cmake::Cmake),
            Author::Script => BuildSystem(&shell::Scripts),
            Author::Database => BuildSystem(&database::Database),
            Author::Other(system, _) => system,
        })
    }
}

/// Whether it may stand in the name of a variable, in any of the build languages.
fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
