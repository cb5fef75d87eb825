//! Finds a package once, and names its folders by its variables.

use forelink_model::{Edit, FilePath};
use rustc_hash::FxHashSet;

use super::commands::{Placement, Spot};
use super::style::Style;
use super::{Change, Fixer};
use crate::cmake::project::{Site, TargetId, language_name, language_named};
use crate::notes::Notes;

/// The languages that the projects of a build enable, and the packages that they require.
pub fn demands(notes: &Notes) -> FxHashSet<String> {
    let mut demands = FxHashSet::default();
    for project in &notes.cmake.projects {
        demands.extend(project.languages.iter().map(|&language| language_name(language).to_owned()));
        for Site { call, .. } in project.directories.iter().flat_map(|directory| &directory.calls) {
            if call.name == "find_package" && call.arguments.iter().any(|it| &*it.text == "REQUIRED") {
                demands.insert(call.word(0).to_owned());
            }
        }
    }
    demands
}

impl Fixer<'_> {
    /// What makes `item` of a package known to a target. `None` where nothing more is needed.
    pub(super) fn find_package(&self, spot: &Spot, package: &str, item: &str) -> Option<Edit> {
        let Site { statement, directory, is_conditional, .. } = spot.target.declared;
        let calls = self.project.lineage(directory).flat_map(|it| &self.project.directories[it].calls);
        let mut searches =
            calls.filter(|site| site.call.name == "find_package" && site.call.word(0) == package);

        if let Some(search) = searches.next() {
            // A search that names its languages gives targets for those alone.
            let language = item.rsplit('_').next().filter(|it| language_named(it).is_some())?;
            let named = search.call.arguments.iter().rfind(|it| language_named(&it.text).is_some())?;
            let is_there = self.project.target_named(item).is_some();
            return (!is_there).then(|| Edit::after(named.span, format!(" {language}")));
        }
        if self.project.variable(directory, &format!("{package}_FOUND")).is_some() {
            return None;
        }

        let arguments = format!("{package} REQUIRED");
        match spot.placement {
            Placement::Block(_) => return Some(spot.add("find_package", &arguments)),
            Placement::Branch(branch) => {
                let commands = self.commands_in(branch);
                return Some(match commands.iter().rfind(|call| call.name == "find_package") {
                    Some(last) => spot.style.command_after(last.span, "find_package", &arguments),
                    None => {
                        let first = commands.iter().find(|call| call.name != "enable_language");
                        spot.style.command_before(
                            first.map_or(spot.anchor, |it| it.span),
                            "find_package",
                            &arguments,
                        )
                    }
                });
            }
            Placement::Usual | Placement::Other => {}
        }

        let style = Style::of(statement, self.reader)?;
        let calls = self.project.directories[directory].calls.iter();
        let earlier =
            calls.rev().find(|it| it.statement.file == statement.file && it.statement.end <= statement.start);
        if let Some(site) =
            earlier.filter(|it| it.call.name == "find_package" && !it.is_conditional && !is_conditional)
        {
            return Some(style.command_after(site.statement, "find_package", &arguments));
        }

        // All the targets of a file ask for it at one place, so that it is there once.
        let declarations = self.project.targets.iter().filter(|it| !it.imported).map(|it| &it.declared);
        let rivals = declarations.filter(|it| !it.is_conditional && !is_conditional).map(|it| it.statement);
        let rivals =
            rivals.filter(|it| it.file == statement.file && earlier.is_none_or(|site| site.statement < *it));
        Some(style.command_before(rivals.min().unwrap_or(statement), "find_package", &arguments))
    }

    pub(super) fn library_folder(&self, target: TargetId, folder: FilePath) -> Vec<Change> {
        let below = |variable: &str, top: FilePath| match folder.relative_to(top).as_str() {
            "." => format!("${{{variable}}}"),
            rest => format!("${{{variable}}}/{rest}"),
        };
        let requirement = |item| Change::Requirement { target, command: "target_link_directories", item };

        if let Some((variable, top)) = self.variable_above(target, folder) {
            return vec![requirement(below(variable, top))];
        }
        match self.toolchain.provider_named("cudart").and_then(|cuda| cuda.folder) {
            Some(top) if folder.is_within(top) => vec![
                Change::Package { target, package: "CUDAToolkit" },
                requirement(below("CUDAToolkit_LIBRARY_DIR", top)),
            ],
            _ => vec![requirement(folder.to_string())],
        }
    }

    /// The variable that holds the longest start of `folder`.
    fn variable_above(&self, target: TargetId, folder: FilePath) -> Option<(&'static str, FilePath)> {
        let directory = self.project.targets[target].directory;
        let bindings = self.project.directories[directory].variables.iter().chain(&self.project.cache);
        let is_root = |name: &&str| {
            ["_ROOT", "_HOME", "_ROOT_DIR", "_PREFIX", "_LIBRARY_DIR"].iter().any(|end| name.ends_with(end))
                && !name.starts_with("CMAKE_")
        };

        let names = bindings
            .map(|(name, _)| name.as_str())
            .filter(is_root)
            .chain(["CMAKE_SOURCE_DIR", "CMAKE_BINARY_DIR"]);
        let values = names.map(|name| (name, self.project.variable_text(directory, name)));
        let tops = values
            .filter(|(_, value)| value.starts_with('/') && !matches!(*value, "/" | "/usr" | "/usr/local"));
        let above =
            tops.map(|(name, value)| (name, FilePath::new(value))).filter(|(_, top)| folder.is_within(*top));
        above.max_by_key(|(name, top)| (top.as_str().len(), *name))
    }
}
