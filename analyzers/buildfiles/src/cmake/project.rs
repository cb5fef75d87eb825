//! What configuring leaves behind: directories, targets and custom commands.

use std::collections::BTreeSet;
use std::sync::Arc;

use forelink_model::{Doubt, Environment, FilePath, Gap, Language, Name, Span};
use rustc_hash::FxHashMap;

use super::language::policies::Policies;
use super::language::syntax::Invocation;
use super::language::values;
use super::language::variables::Bindings;
pub(crate) use crate::targets::{Kind, TargetId};
use crate::traced::Traced;

pub type DirectoryId = usize;

pub const LANGUAGES: [Language; 5] =
    [Language::C, Language::Cxx, Language::Cuda, Language::Fortran, Language::Hip];

/// The `<LANG>` of variables and properties.
pub fn language_name(language: Language) -> &'static str {
    match language {
        Language::C => "C",
        Language::Cxx => "CXX",
        Language::Cuda => "CUDA",
        Language::Hip => "HIP",
        Language::Fortran => "Fortran",
    }
}

pub fn language_named(name: &str) -> Option<Language> {
    LANGUAGES.into_iter().find(|&language| language_name(language) == name)
}

#[derive(Default)]
pub struct Project {
    /// The first is the top one.
    pub directories: Vec<Directory>,
    pub targets: Vec<Target>,
    /// Aliases too.
    pub names: FxHashMap<Name, TargetId>,
    pub custom_commands: Vec<CustomCommand>,
    /// Those that start no launcher. The others are among the custom commands.
    pub tests: Vec<CustomCommand>,
    pub test_properties: FxHashMap<Name, Properties>,
    pub generated_files: Vec<GeneratedFile>,
    pub properties: Properties,
    pub cache: Bindings,
    pub environment: Arc<Environment>,
    pub languages: BTreeSet<Language>,
    /// Words that something unread may have made into targets or variables.
    pub opaque_names: FxHashMap<Name, Arc<Gap>>,
    /// Set where a whole dependency is unread, so that any name may be one of its targets.
    pub opaque_dependency: Option<Arc<Gap>>,
    /// Set where an included file was not read, so that any target may get more flags.
    pub unread_text: Option<Arc<Gap>>,
    /// Set after a `message(FATAL_ERROR)`, which leaves the whole build in doubt.
    pub doubt: Option<Doubt>,
    /// Nothing was unread or assumed, and no absent parent project can add to it.
    pub is_fully_read: bool,
}

pub struct Directory {
    pub source: FilePath,
    pub binary: FilePath,
    pub parent: Option<DirectoryId>,
    pub properties: Properties,
    pub source_properties: FxHashMap<FilePath, Properties>,
    /// As they are at the directory's end, which is what the generator sees.
    pub variables: Bindings,
    /// Its `project`, `enable_language` and `find_package` commands.
    pub calls: Vec<Site>,
}

pub struct Target {
    pub name: Name,
    pub kind: Kind,
    pub imported: bool,
    pub directory: DirectoryId,
    pub properties: Properties,
    pub policies: Policies,
    pub declared: Site,
    /// The later commands that name it.
    pub calls: Vec<Site>,
    /// Whether `target_link_libraries` was given `PRIVATE` and its kin. A target cannot mix the two forms.
    pub links_by_keyword: Option<bool>,
    pub dependencies: Vec<Traced>,
    /// Set where it is not certain that the target exists.
    pub doubt: Option<Doubt>,
}

/// A command of the project as it ran.
#[derive(Clone)]
pub struct Site {
    pub call: Arc<Invocation>,
    /// The command or loop, outside every function and loop, during which it ran.
    pub statement: Span,
    /// Whether that stands within an `if`.
    pub is_conditional: bool,
    pub directory: DirectoryId,
}

/// `add_custom_command`, `add_custom_target` or `add_test`.
pub struct CustomCommand {
    pub outputs: Vec<FilePath>,
    pub lines: Vec<Vec<Traced>>,
    pub depends: Vec<Traced>,
    pub folder: Traced,
    /// The target that it belongs to, and so runs after.
    pub owner: Option<TargetId>,
    /// The name of the test that it is.
    pub test: Option<Name>,
    pub site: Site,
    pub doubt: Option<Doubt>,
}

/// `file(GENERATE)`.
pub struct GeneratedFile {
    pub path: Traced,
    pub content: Traced,
    pub condition: Option<Traced>,
    pub site: Site,
}

#[derive(Clone, Default)]
pub struct Properties(FxHashMap<Name, Traced>);

impl Properties {
    pub fn get(&self, name: &str) -> Option<&Traced> {
        self.0.get(&Name::from_existing(name)?)
    }

    pub fn text(&self, name: &str) -> &str {
        self.get(name).map_or("", Traced::as_str)
    }

    pub fn is_on(&self, name: &str) -> bool {
        !values::is_false(self.text(name))
    }

    pub fn set(&mut self, name: &str, value: Traced) {
        self.0.insert(Name::from(name), value);
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(&Name::from(name));
    }

    pub fn entry(&mut self, name: &str) -> &mut Traced {
        self.0.entry(Name::from(name)).or_default()
    }

    pub fn append(&mut self, name: &str, value: &Traced) {
        values::append(self.entry(name), value);
    }

    pub fn prepend(&mut self, name: &str, value: &Traced) {
        let old = std::mem::replace(self.entry(name), value.clone());
        self.append(name, &old);
    }
}

impl Project {
    pub fn target_named(&self, name: &str) -> Option<TargetId> {
        self.names.get(&Name::from_existing(name)?).copied()
    }

    /// A variable as the generator sees it in a directory.
    pub fn variable(&self, directory: DirectoryId, name: &str) -> Option<&Traced> {
        let name = Name::from_existing(name)?;
        let binding = self.directories[directory].variables.get(&name).or_else(|| self.cache.get(&name));
        binding.map(|binding| &binding.value)
    }

    pub fn variable_text(&self, directory: DirectoryId, name: &str) -> &str {
        self.variable(directory, name).map_or("", Traced::as_str)
    }

    pub fn is_enabled_in(&self, directory: DirectoryId, language: Language) -> bool {
        self.variable(directory, &format!("CMAKE_{}_COMPILER_LOADED", language_name(language))).is_some()
    }

    /// The directory, then each one above it.
    pub fn lineage(&self, directory: DirectoryId) -> impl Iterator<Item = DirectoryId> {
        std::iter::successors(Some(directory), |&directory| self.directories[directory].parent)
    }
}

/// A target's `TYPE` property.
fn type_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Executable => "EXECUTABLE",
        Kind::Static => "STATIC_LIBRARY",
        Kind::Shared => "SHARED_LIBRARY",
        Kind::Module => "MODULE_LIBRARY",
        Kind::Object => "OBJECT_LIBRARY",
        Kind::Interface => "INTERFACE_LIBRARY",
        Kind::Unknown => "UNKNOWN_LIBRARY",
        Kind::Utility => "UTILITY",
    }
}

impl Target {
    /// Also those that CMake computes.
    pub fn property(&self, name: &str, project: &Project) -> Option<Traced> {
        let directory = &project.directories[self.directory];
        Some(Traced::outside(match name {
            "NAME" => self.name.as_str(),
            "TYPE" => type_name(self.kind),
            "IMPORTED" if self.imported => "TRUE",
            "IMPORTED" => "FALSE",
            "SOURCE_DIR" => directory.source.as_str(),
            "BINARY_DIR" => directory.binary.as_str(),
            "LOCATION" => return self.imported_location(""),
            _ => return self.properties.get(name).cloned(),
        }))
    }

    pub fn imported_location(&self, configuration: &str) -> Option<Traced> {
        let listed = values::texts(self.properties.text("IMPORTED_CONFIGURATIONS"));
        let suffixes = [configuration, ""].into_iter().chain(listed).chain(["NOCONFIG"]);
        let mut names = suffixes.map(|suffix| format!("IMPORTED_LOCATION_{}", suffix.to_ascii_uppercase()));
        names.find_map(|name| self.properties.get(name.trim_end_matches('_')).cloned())
    }
}

impl Directory {
    pub fn new(source: FilePath, binary: FilePath) -> Self {
        Self {
            source,
            binary,
            parent: None,
            properties: Properties::default(),
            source_properties: FxHashMap::default(),
            variables: Bindings::default(),
            calls: Vec::new(),
        }
    }
}
