//! What configuring leaves behind: packages, dependencies, targets and custom commands.

use std::collections::BTreeMap;
use std::sync::Arc;

use forelink_model::{FilePath, Gap, Language, Name, Span};
use rustc_hash::FxHashMap;

use super::language::syntax::{Block, Call, Expression};
use super::setup::Setup;
use crate::machine::{Compiler, Flags};
use crate::targets::{Graph, Kind, Requirement, Side, TargetId};
use crate::traced::Traced;

/// Meson's name for each language, in the order in which they claim a link.
pub const LANGUAGES: [(&str, Language); 4] =
    [("cuda", Language::Cuda), ("cpp", Language::Cxx), ("c", Language::C), ("fortran", Language::Fortran)];

pub fn language_named(name: &str) -> Option<Language> {
    LANGUAGES.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|&(_, language)| language)
}

pub fn language_name(language: Language) -> &'static str {
    LANGUAGES.iter().find(|(_, own)| *own == language).map_or("cpp", |(name, _)| name)
}

pub struct Project {
    /// The first is the top project, and the others are its subprojects.
    pub packages: Vec<Package>,
    pub compilers: BTreeMap<Language, Compiler>,
    pub global_arguments: BTreeMap<Language, Flags>,
    pub dependencies: Dependencies,
    pub targets: Vec<Target>,
    /// In the order in which they were declared, which has each after all that it needs.
    pub jobs: Vec<Job>,
    /// Marks for the macros of configured headers that rest on assumptions.
    pub assumed_macros: Vec<Traced>,
    /// Set where Meson may stop, or where the whole project was only partly read.
    pub doubt: Option<Arc<Gap>>,
    /// For writing fixes.
    pub bindings: Vec<Binding>,
    pub files: FxHashMap<FilePath, Block>,
}

#[derive(Clone)]
pub struct Package {
    pub name: String,
    pub version: Traced,
    pub root: FilePath,
    pub subproject_folder: FilePath,
    /// The options that something has set, as text.
    pub settings: FxHashMap<String, Traced>,
    pub arguments: BTreeMap<Language, Flags>,
    /// Those of `add_project_dependencies()`.
    pub dependencies: Vec<usize>,
    pub declared: Option<Arc<Call>>,
}

/// What a dependency gives to a target. Each list may hold marks.
#[derive(Clone, Default)]
pub struct Usage {
    pub flags: Flags,
    pub includes: Vec<Traced>,
    pub sources: Vec<Traced>,
    pub objects: Vec<Traced>,
    pub libraries: Vec<Link>,
    /// The targets whose objects are among `objects`.
    pub lenders: Vec<TargetId>,
    pub languages: Vec<Language>,
}

/// A library of the project that a target links.
#[derive(Clone)]
pub struct Link {
    pub target: TargetId,
    pub span: Span,
    pub doubt: Option<Arc<Gap>>,
    pub is_whole: bool,
}

#[derive(Clone, Default)]
pub struct Dependency {
    pub name: String,
    pub is_found: bool,
    /// Why it may be found after all, or may not.
    pub doubt: Option<Arc<Gap>>,
    pub version: Option<Traced>,
    /// Its `type_name()`.
    pub kind: &'static str,
    pub usage: Usage,
    pub nested: Vec<usize>,
    pub variables: FxHashMap<String, Traced>,
}

#[derive(Default)]
pub struct Dependencies(pub Vec<Dependency>);

#[derive(Clone)]
pub struct Target {
    pub name: Name,
    pub kind: Kind,
    pub file: FilePath,
    pub package: usize,
    /// That of its meson.build.
    pub folder: FilePath,
    /// Its own sources and libraries, then all that its dependencies give it.
    pub usage: Usage,
    pub dependencies: Vec<usize>,
    pub arguments: BTreeMap<Language, Vec<Traced>>,
    pub link_arguments: Vec<Traced>,
    pub link_language: Option<Language>,
    /// Those of its sources and of the targets that it links.
    pub languages: Vec<Language>,
    pub overridden: FxHashMap<String, Traced>,
    pub is_pic: bool,
    pub is_installed: bool,
    pub hides_symbols: bool,
    pub exports_symbols: bool,
    pub includes_own_folders: bool,
    /// The static half of a shared library of `both_libraries()`.
    pub static_twin: Option<TargetId>,
    pub doubt: Option<Arc<Gap>>,
    pub call: Arc<Call>,
}

pub enum Job {
    Build(TargetId),
    Run(CustomCommand),
}

/// The command of a custom target, a generator or a test.
pub struct CustomCommand {
    pub name: Name,
    pub words: Vec<Traced>,
    /// Where its standard output goes.
    pub captured: Option<Traced>,
    pub span: Span,
    pub doubt: Option<Arc<Gap>>,
}

/// An assignment that was carried out.
pub struct Binding {
    pub variable: Name,
    pub expression: Arc<Expression>,
    pub package: usize,
    /// How many targets were declared before it ended.
    pub targets_before: usize,
    pub is_conditional: bool,
    pub appends: bool,
    pub dependency: Option<usize>,
    pub target: Option<TargetId>,
    pub is_compiler: bool,
}

impl Project {
    pub fn new(setup: &Setup) -> Self {
        Self {
            packages: vec![Package::new(setup.source)],
            compilers: BTreeMap::new(),
            global_arguments: BTreeMap::new(),
            dependencies: Dependencies::default(),
            targets: Vec::new(),
            jobs: Vec::new(),
            assumed_macros: Vec::new(),
            doubt: setup.doubt.clone(),
            bindings: Vec::new(),
            files: FxHashMap::default(),
        }
    }

    /// An option as a target sees it. It is empty where nothing sets it and it has no usual value.
    pub fn setting<'p>(&'p self, target: &'p Target, name: &str) -> &'p str {
        match target.overridden.get(name) {
            Some(value) => value.as_str(),
            None => self.packages[target.package].setting(name),
        }
    }
}

impl Package {
    pub fn new(root: FilePath) -> Self {
        Self {
            name: root.file_name().to_owned(),
            version: Traced::outside("undefined"),
            root,
            subproject_folder: root.join("subprojects"),
            settings: FxHashMap::default(),
            arguments: BTreeMap::new(),
            dependencies: Vec::new(),
            declared: None,
        }
    }
}

impl Usage {
    pub fn extend(&mut self, more: Self) {
        self.flags.extend(more.flags);
        self.includes.extend(more.includes);
        self.sources.extend(more.sources);
        self.objects.extend(more.objects);
        self.libraries.extend(more.libraries);
        self.lenders.extend(more.lenders);
        self.languages.extend(more.languages);
    }

    pub fn size(&self) -> usize {
        let lists = [&self.flags.compile, &self.flags.link, &self.includes, &self.sources, &self.objects];
        self.libraries.len() + lists.iter().map(|list| list.len()).sum::<usize>()
    }
}

impl Dependencies {
    /// All that these give together. One that is reached twice counts once.
    pub fn usage_of(&self, dependencies: Vec<usize>) -> Usage {
        let mut usage = Usage::default();
        for dependency in self.closure(dependencies) {
            usage.extend(self.0[dependency].usage.clone());
        }
        usage
    }
}

/// A dependency is a target with no file, which passes on all that it has.
impl Graph for Dependencies {
    fn kind(&self, _: TargetId) -> Kind {
        Kind::Interface
    }

    fn linked(&self, dependency: TargetId, _: Side) -> Vec<TargetId> {
        self.0[dependency].nested.clone()
    }

    fn listed(&self, dependency: TargetId, requirement: Requirement, _: Side) -> Vec<Traced> {
        self.0[dependency].usage.listed(requirement)
    }
}

impl Usage {
    fn listed(&self, requirement: Requirement) -> Vec<Traced> {
        match requirement {
            Requirement::Sources => self.sources.clone(),
            Requirement::IncludeFolders => self.includes.clone(),
            Requirement::CompileOptions => self.flags.compile.clone(),
            Requirement::LinkOptions => self.flags.link.clone(),
            _ => Vec::new(),
        }
    }
}

/// Only an archive passes anything on: its libraries, and what its dependencies need at a link.
impl Graph for Project {
    fn kind(&self, target: TargetId) -> Kind {
        self.targets[target].kind
    }

    fn linked(&self, target: TargetId, side: Side) -> Vec<TargetId> {
        if side == Side::Users && self.kind(target) != Kind::Static {
            return Vec::new();
        }
        self.targets[target].usage.libraries.iter().map(|link| link.target).collect()
    }

    fn listed(&self, target: TargetId, requirement: Requirement, side: Side) -> Vec<Traced> {
        let is_passed_on = requirement == Requirement::LinkOptions && self.kind(target) == Kind::Static;
        if side == Side::Own || is_passed_on {
            self.targets[target].usage.listed(requirement)
        } else {
            Vec::new()
        }
    }
}

impl Target {
    /// Where its objects and Fortran modules go.
    pub fn private_folder(&self) -> FilePath {
        FilePath::new(&format!("{}.p", self.file))
    }

    pub fn object_of(&self, source: FilePath) -> FilePath {
        let is_generated = source.is_within(self.file.parent()) && !source.is_within(self.private_folder());
        let name = if is_generated {
            source.relative_to(self.file.parent())
        } else {
            source.relative_to(self.folder)
        };
        let prefix = if is_generated { "meson-generated_" } else { "" };
        self.private_folder().join(&format!("{prefix}{}.o", name.replace('/', "_")))
    }
}
