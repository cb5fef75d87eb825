//! Projects, directories, includes and policies.

use std::sync::Arc;

use forelink_model::{Doubt, FilePath, Gap, GapKind, Name, Span, Version, shape_of};

use super::{Call, Done, machine};
use crate::cmake::language::policies::Policies;
use crate::cmake::language::syntax::{Invocation, Node};
use crate::cmake::language::{Flow, Interpreter, values};
use crate::cmake::project::{Directory, language_named};
use crate::cmake::{LISTS, modules};
use crate::traced::Traced;

const MAX_QUOTED_CHARACTERS: usize = 160;
/// A directory costs a copy of all variables.
const DIRECTORY_WORK: usize = 100;

const INHERITED_PROPERTIES: [&str; 8] = [
    "INCLUDE_DIRECTORIES",
    "SYSTEM_INCLUDE_DIRECTORIES",
    "COMPILE_DEFINITIONS",
    "COMPILE_OPTIONS",
    "DEFINITIONS",
    "LINK_OPTIONS",
    "LINK_DIRECTORIES",
    "LINK_LIBRARIES",
];

/// After a fatal error the rest is still read, since the error may be of this checkout only.
pub fn message(cmake: &mut Interpreter, call: &Call) -> Done {
    if matches!(call.text(0), "FATAL_ERROR" | "SEND_ERROR")
        && cmake.assumed.is_none()
        && cmake.project.doubt.is_none()
    {
        let text = Traced::join(call.from(1), "");
        let words = text.as_str().split_whitespace().collect::<Vec<_>>().join(" ");
        let quoted: String = words.chars().take(MAX_QUOTED_CHARACTERS).collect();
        let gap = cmake.report(
            cmake
                .gap(GapKind::BuildStopped, "message(FATAL_ERROR)", format!("CMake stops here: \"{quoted}\""))
                .settled_by("choose a configuration with -D NAME=VALUE")
                .likely(),
        );
        cmake.project.doubt = Some(Doubt::Assumed(gap));
    }
    Some(())
}

/// Of `3.10...3.28`, the least version and that whose policies hold.
fn version_range(range: &str) -> Option<(Version, Version)> {
    let (least, most) = range.split_once("...").unwrap_or((range, range));
    Some((least.parse().ok()?, most.parse().ok()?))
}

pub fn cmake_minimum_required(cmake: &mut Interpreter, call: &Call) -> Done {
    let (least, most) = version_range(call.after("VERSION")?.as_str())?;
    if cmake.text("CMAKE_VERSION").parse().is_ok_and(|running: Version| running < least) {
        cmake.note_newer_cmake(least);
        machine::define_cmake_version(cmake, least);
    }
    cmake.define("CMAKE_MINIMUM_REQUIRED_VERSION", least.to_string());
    cmake.policies = Policies::of_version(most, |name| cmake.text(name));
    Some(())
}

pub fn cmake_policy(cmake: &mut Interpreter, call: &Call) -> Done {
    match call.text(0) {
        "VERSION" => {
            cmake.policies = Policies::of_version(version_range(call.text(1))?.1, |name| cmake.text(name))
        }
        "SET" => cmake.policies.choose(call.text(1), call.text(2) == "NEW"),
        "GET" => cmake.define(call.needed(2)?, "NEW"),
        "PUSH" => cmake.saved_policies.push(cmake.policies.clone()),
        _ => cmake.policies = cmake.saved_policies.pop()?,
    }
    Some(())
}

pub fn project(cmake: &mut Interpreter, call: &Call) -> Done {
    let name = call.needed(0)?;
    let sections = call.sections(1, &["VERSION", "DESCRIPTION", "HOMEPAGE_URL", "LANGUAGES"]);
    let is_top = cmake.directory == 0;
    let version = sections.first("VERSION").cloned().unwrap_or_default();
    let mut facts = vec![
        ("SOURCE_DIR", Traced::outside(cmake.here().source.as_str())),
        ("BINARY_DIR", Traced::outside(cmake.here().binary.as_str())),
        ("IS_TOP_LEVEL", Traced::outside(if is_top { "ON" } else { "OFF" })),
    ];

    // The cache makes these visible to the directories above and beside this one.
    facts.iter().for_each(|(fact, value)| cmake.set_cache(&format!("{name}_{fact}"), value.clone()));
    facts.extend(
        ["VERSION_MAJOR", "VERSION_MINOR", "VERSION_PATCH", "VERSION_TWEAK"]
            .into_iter()
            .zip(version.split('.')),
    );
    facts.extend(
        ["VERSION", "DESCRIPTION", "HOMEPAGE_URL"]
            .into_iter()
            .filter_map(|it| Some((it, sections.first(it)?.clone()))),
    );
    facts.push(("NAME", call.at(0)));

    for (fact, value) in facts {
        let owners = ["PROJECT", name, "CMAKE_PROJECT"].into_iter().take(if is_top { 3 } else { 2 });
        for owner in owners.filter(|&owner| owner != name || fact != "NAME") {
            cmake.set(&format!("{owner}_{fact}"), value.clone());
        }
    }
    if !cmake.is_on("CMAKE_SYSTEM_NAME") {
        cmake.run_module(modules::PLATFORM, &[]);
    }

    let listed: Vec<_> =
        sections.leading.iter().chain(sections.values("LANGUAGES")).map(Traced::as_str).collect();
    enable(cmake, if listed.is_empty() && !sections.has("LANGUAGES") { &["C", "CXX"] } else { &listed });
    Some(())
}

pub fn enable_language(cmake: &mut Interpreter, call: &Call) -> Done {
    enable(cmake, &call.arguments.iter().map(Traced::as_str).collect::<Vec<_>>());
    Some(())
}

fn enable(cmake: &mut Interpreter, names: &[&str]) {
    let site = cmake.site.clone();
    cmake.here_mut().calls.push(site);
    // What a compiler is does not depend on the reason for which it is used.
    let assumed = cmake.assumed.take();
    for language in names.iter().filter_map(|name| language_named(name)) {
        machine::enable(cmake, language);
    }
    cmake.assumed = assumed;
}

pub fn include(cmake: &mut Interpreter, call: &Call) -> Done {
    let name = call.needed(0)?;
    let module = cmake.module_file(&format!("{name}.cmake")).filter(|_| !name.starts_with('/'));
    let file = module.unwrap_or_else(|| cmake.here().source.join_as_text(name));
    let outer = cmake.policies.clone();
    let is_found = match modules::standard(name)
        .filter(|_| module.is_none() && cmake.recorder.kind(file) != Some(forelink_model::FileKind::File))
    {
        // `include(FindMPI)` is an old way to write `find_package(MPI)`.
        Some(text) => {
            let outer = cmake.text("CMAKE_FIND_PACKAGE_NAME").to_owned();
            let package =
                FilePath::new(name).stem().strip_prefix("Find").filter(|it| !it.starts_with("Package"));
            cmake.define("CMAKE_FIND_PACKAGE_NAME", package.unwrap_or(&outer));
            cmake.run_module(text, &[]);
            cmake.define("CMAKE_FIND_PACKAGE_NAME", outer);
            true
        }
        None => cmake.run_file(file).is_some(),
    };

    if !call.has("NO_POLICY_SCOPE") {
        cmake.policies = outer;
    }
    if let Some(variable) = call.after("RESULT_VARIABLE") {
        cmake.define(variable.as_str(), if is_found { file.as_str() } else { "NOTFOUND" });
    }
    if let (false, Err(forelink_model::ReadError::Ungenerated(gap))) = (is_found, cmake.recorder.read(file)) {
        cmake.doubt_own_targets(&Doubt::Assumed(gap.clone()));
        cmake.project.opaque_dependency = Some(gap.clone());
        cmake.unread_file = Some(gap);
    } else if !is_found && !call.has("OPTIONAL") {
        let known_cause = call.doubt().map(|doubt| doubt.gap().clone());
        let gap = known_cause.unwrap_or_else(|| {
            cmake.report(
                cmake
                    .gap(
                        GapKind::AbsentFile,
                        name,
                        format!("`{name}` was not found, so what it defines is unknown"),
                    )
                    .likely(),
            )
        });
        cmake.project.opaque_dependency = Some(gap.clone());
        cmake.unread_file = Some(gap);
    }
    Some(())
}

pub fn include_guard(cmake: &mut Interpreter, call: &Call, written: &Invocation) -> Flow {
    // Built-in modules count as one file, and are told apart by the place of this command.
    let file = (FilePath::new(cmake.text("CMAKE_CURRENT_LIST_FILE")), written.span);
    let file = if written.span.file == modules::file() && !cmake.is_in_installed_code {
        (modules::file(), file.1)
    } else {
        file
    };
    let is_guarded =
        cmake.project.lineage(cmake.directory).any(|directory| cmake.guarded.contains(&(file, directory)));
    cmake.guarded.insert((file, if call.text(0) == "GLOBAL" { 0 } else { cmake.directory }));
    if is_guarded { Flow::Return } else { Flow::Next }
}

pub fn cmake_language(cmake: &mut Interpreter, call: Call, written: &Invocation) -> Flow {
    match call.text(0) {
        "CALL" => {
            let name = Name::from(&call.text(1).to_ascii_lowercase());
            let inner = Call { name, arguments: call.from(2).to_vec(), ..call };
            if name == "cmake_language" { Flow::Next } else { cmake.invoke(inner, written) }
        }
        "EVAL" => {
            let code = Traced::join(call.from(2), " ");
            cmake.run_text(modules::file(), shape_of(&code.as_str()), code.as_str())
        }
        "DEFER" => {
            let at = written.arguments.iter().position(|argument| &*argument.text == "CALL");
            if let (Some(at), Some(name)) = (at, call.after("CALL")) {
                let folder = cmake.here().source.join(call.after("DIRECTORY").map_or("", Traced::as_str));
                let owner = cmake
                    .project
                    .lineage(cmake.directory)
                    .find(|&it| cmake.project.directories[it].source == folder);
                let name = Name::from(&name.as_str().to_ascii_lowercase());
                let arguments = written.arguments.iter().skip(at + 2).cloned().collect();
                cmake
                    .deferred
                    .push((owner.unwrap_or(0), Arc::new(Invocation { name, span: written.span, arguments })));
            }
            Flow::Next
        }
        _ => Flow::Next,
    }
}

pub fn add_subdirectory(cmake: &mut Interpreter, call: &Call) -> Done {
    let source = cmake.here().source.join_as_text(call.needed(0)?);
    let named = call.needed(1).filter(|name| !matches!(*name, "EXCLUDE_FROM_ALL" | "SYSTEM"));
    let mirrored = source.relative_to(cmake.here().source).replace("..", "__");
    let outer = cmake.assumed.clone();
    cmake.assumed = outer.clone().or(call.at(0).doubt().filter(|doubt| matches!(doubt, Doubt::Assumed(_))));
    cmake.enter_directory(source, cmake.here().binary.join(named.unwrap_or(&mirrored)));
    cmake.assumed = outer;
    Some(())
}

pub fn subdirs(cmake: &mut Interpreter, call: &Call) -> Done {
    for name in call
        .arguments
        .iter()
        .map(Traced::as_str)
        .filter(|name| !matches!(*name, "EXCLUDE_FROM_ALL" | "PREORDER"))
    {
        let folders = (cmake.here().source.join(name), cmake.here().binary.join(name));
        cmake.due_directories.push((cmake.directory, folders));
    }
    Some(())
}

impl Interpreter<'_, '_> {
    /// A file of `CMAKE_MODULE_PATH`.
    pub fn module_file(&self, name: &str) -> Option<FilePath> {
        let folders = values::texts(self.text("CMAKE_MODULE_PATH")).filter(|folder| !folder.is_empty());
        folders
            .map(|folder| self.here().source.join(folder).join(name))
            .find(|&file| self.recorder.kind(file).is_some())
    }

    fn enter_directory(&mut self, source: FilePath, binary: FilePath) {
        if self.recorder.kind(source.join(LISTS)).is_none() {
            let name = source.relative_to(self.here().source);
            let gap = self.report(
                self.gap(
                    GapKind::AbsentFile,
                    name.as_str(),
                    format!("`{name}` has no {LISTS}, so its targets are unknown"),
                )
                .settled_by("is it a submodule to fetch?")
                .likely(),
            );
            self.project.opaque_dependency = Some(gap);
            return;
        }

        self.spend(DIRECTORY_WORK);
        let mut directory = Directory { parent: Some(self.directory), ..Directory::new(source, binary) };
        for name in INHERITED_PROPERTIES {
            self.here().properties.get(name).inspect(|&value| directory.properties.set(name, value.clone()));
        }

        self.here_mut().properties.append("SUBDIRECTORIES", &Traced::outside(source.as_str()));
        self.project.directories.push(directory);
        self.variables.enter();
        self.in_directory(self.project.directories.len() - 1, Self::run_directory);
        self.variables.leave();
    }

    pub fn define_current_folders(&mut self) {
        self.define("CMAKE_CURRENT_SOURCE_DIR", self.here().source.as_str());
        self.define("CMAKE_CURRENT_BINARY_DIR", self.here().binary.as_str());
    }

    pub fn run_directory(&mut self) {
        self.define_current_folders();
        let lists = self.here().source.join(LISTS);
        if self.run_file(lists).is_none() {
            let error = self.recorder.read(lists).err().map(|error| error.to_string()).unwrap_or_default();
            let gap =
                Gap::new(GapKind::UnreadableFile, LISTS, Span::at(lists, 0), format!("{LISTS} {error}"))
                    .likely()
                    .shared();
            self.outcome.gaps.push(gap.clone());
            self.project.opaque_dependency = Some(gap);
        }

        while let Some(at) = self.deferred.iter().position(|&(directory, _)| directory == self.directory) {
            let call = Node::Call(self.deferred.remove(at).1);
            if self.run(&[call]) == Flow::Stop {
                break;
            }
        }

        while let Some(at) = self.due_directories.iter().position(|&(parent, _)| parent == self.directory) {
            let (_, (source, binary)) = self.due_directories.remove(at);
            self.enter_directory(source, binary);
        }
        self.here_mut().variables = self.variables.snapshot();
    }
}
