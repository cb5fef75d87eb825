//! The CMake language: its syntax, values, scopes and control flow.

pub mod arithmetic;
mod assumptions;
pub mod condition;
mod control;
mod expand;
mod growing;
pub mod pattern;
pub mod policies;
pub mod syntax;
pub mod values;
pub mod variables;

use std::cell::Cell;
use std::sync::Arc;

use forelink_model::{BuildFault, Doubt, FilePath, Gap, GapKind, Name, Span};
use forelink_toolchain::Place;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::control::Flow;
use self::control::{Definition, UnsureExit};
use self::expand::MacroArguments;
use self::pattern::Patterns;
use self::policies::{Policies, Policy};
use self::syntax::{Block, Invocation};
use self::variables::{Binding, Variables};
use super::modules;
use super::project::{Directory, DirectoryId, Project, Site};
use crate::recorder::Recorder;
use crate::traced::Traced;

/// One unit is about one command. LAPACK with all its options takes a tenth of this.
pub const MAX_WORK: usize = 2_000_000;
pub const MAX_VALUE_BYTES: usize = 16 << 20;
/// Each piece of a value keeps its origin, which takes far more memory than its text.
const MAX_VALUE_PIECES: usize = 500_000;
/// Calls, includes, subdirectories and blocks together.
const MAX_DEPTH: usize = 400;

/// Runs CMake code, and builds a [`Project`].
pub struct Interpreter<'r, 'a> {
    pub recorder: &'r mut Recorder<'a>,
    pub project: Project,
    pub variables: Variables,
    pub directory: DirectoryId,
    pub policies: Policies,
    pub saved_policies: Vec<Policies>,
    pub patterns: Patterns,
    /// The latest command of the project's own files. Built-in modules act in its name.
    pub site: Site,
    /// Set within a branch that was taken on an assumption.
    pub assumed: Option<Doubt>,
    pub outcome: Outcome,
    /// Packages that are not read: `Foo_` stands for `Foo_LIBRARIES` and its kin. In upper case.
    pub opaque_prefixes: Vec<(String, Arc<Gap>)>,
    /// Set after a file that could not be included, and may have set any variable.
    pub unread_file: Option<Arc<Gap>>,
    /// That of the command or block which ran last.
    unsure_exit: Option<UnsureExit>,
    /// Files under `include_guard`.
    pub guarded: FxHashSet<((FilePath, Span), DirectoryId)>,
    /// `cmake_language(DEFER)`.
    pub deferred: Vec<(DirectoryId, Arc<Invocation>)>,
    /// The source and binary folders that `subdirs()` names. They are entered at the end of their parent.
    pub due_directories: Vec<(DirectoryId, (FilePath, FilePath))>,
    /// What to take for present although this machine lacks it.
    pub presumed: &'r Presumed,
    definitions: FxHashMap<Name, Arc<Definition>>,
    macro_arguments: Option<Arc<MacroArguments>>,
    parsed: FxHashMap<(FilePath, u64), Block>,
    position: Position,
    pub is_in_installed_code: bool,
    depth: usize,
    work_left: Cell<usize>,
}

/// Whether the running command stands in a function or loop, or in an `if`, of its directory.
#[derive(Clone, Copy, Default)]
struct Position {
    is_inner: bool,
    is_conditional: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub gaps: Vec<Arc<Gap>>,
    pub faults: Vec<BuildFault>,
    pub obstacles: Vec<super::commands::Met>,
    pub link_forms: rustc_hash::FxHashMap<crate::targets::TargetId, super::commands::LinkForm>,
    /// The searches that found nothing before the first fatal error, latest last.
    pub misses: Vec<Name>,
    pub written: Vec<FilePath>,
    /// The templates and globbed folders, whose change outdates a configured folder as that of the lists does.
    pub inputs: Vec<FilePath>,
    pub taken_on_trust: Vec<Name>,
    /// Nothing can be generated: a limit was passed, or a file does not parse.
    pub is_abandoned: bool,
}

#[derive(Default)]
pub struct Presumed {
    pub names: Vec<Name>,
    pub everything: bool,
}

impl<'r, 'a> Interpreter<'r, 'a> {
    pub fn new(
        recorder: &'r mut Recorder<'a>,
        presumed: &'r Presumed,
        (source, binary): (FilePath, FilePath),
        span: Span,
        work: usize,
    ) -> Self {
        let call = Arc::new(Invocation { name: Name::default(), span, arguments: Vec::new() });
        Self {
            recorder,
            project: Project { directories: vec![Directory::new(source, binary)], ..Project::default() },
            variables: Variables::default(),
            directory: 0,
            policies: Policies::default(),
            saved_policies: Vec::new(),
            patterns: Patterns::default(),
            site: Site { call, statement: span, is_conditional: false, directory: 0 },
            assumed: None,
            outcome: Outcome::default(),
            opaque_prefixes: Vec::new(),
            unread_file: None,
            unsure_exit: None,
            guarded: FxHashSet::default(),
            deferred: Vec::new(),
            due_directories: Vec::new(),
            presumed,
            definitions: FxHashMap::default(),
            macro_arguments: None,
            parsed: FxHashMap::default(),
            position: Position::default(),
            is_in_installed_code: false,
            depth: 0,
            work_left: Cell::new(work),
        }
    }

    pub fn span(&self) -> Span {
        self.site.call.span
    }

    pub fn here(&self) -> &Directory {
        &self.project.directories[self.directory]
    }

    pub fn here_mut(&mut self) -> &mut Directory {
        &mut self.project.directories[self.directory]
    }

    pub fn place(&self) -> Place<'_> {
        let (folder, reader) = (self.here().binary, self.recorder.reader);
        Place { folder, environment: &self.project.environment, reader }
    }

    pub fn is_new(&self, policy: Policy) -> bool {
        self.policies.is_new(policy)
    }

    /// A gap at the running command.
    pub fn gap(&self, kind: GapKind, subject: impl Into<Name>, message: impl Into<String>) -> Gap {
        Gap::new(kind, subject, self.span(), message)
    }

    pub fn report(&mut self, gap: Gap) -> Arc<Gap> {
        let gap = gap.shared();
        if self.outcome.gaps.last() != Some(&gap) {
            self.outcome.gaps.push(gap.clone());
        }
        gap
    }

    /// Counts against the limit on work.
    pub fn spend(&self, work: usize) {
        self.work_left.set(self.work_left.get().saturating_sub(work));
    }

    pub fn spend_on(&self, value: &Traced) {
        let too_long = value.len() > MAX_VALUE_BYTES || value.runs().len() > MAX_VALUE_PIECES;
        self.spend(if too_long { usize::MAX } else { value.runs().len() / 8 + value.len() / 128 });
    }

    pub fn is_exhausted(&self) -> bool {
        self.work_left.get() == 0
    }

    pub fn abandon(&mut self, message: String) -> Flow {
        if !std::mem::replace(&mut self.outcome.is_abandoned, true) {
            self.report(self.gap(GapKind::LimitReached, "CMake", message));
        }
        Flow::Stop
    }

    /// Empty where it is not set.
    pub fn text(&self, variable: &str) -> &str {
        self.variables.get(variable).map_or("", |binding| binding.value.as_str())
    }

    pub fn is_on(&self, variable: &str) -> bool {
        !values::is_false(self.text(variable))
    }

    pub fn binding(&self, value: Traced) -> Arc<Binding> {
        self.spend_on(&value);
        Arc::new(Binding::new(value.assuming(self.assumed.as_ref()), Some(self.span())))
    }

    pub fn set(&mut self, variable: &str, value: Traced) {
        self.variables.bind(Name::from(variable), Some(self.binding(value)));
    }

    /// Sets one of CMake's own variables, which no assumption changes.
    pub fn define(&mut self, variable: &str, text: impl Into<String>) {
        let binding = Binding::new(Traced::outside(text), None);
        self.variables.bind(Name::from(variable), Some(Arc::new(binding)));
    }

    pub fn set_cache(&mut self, variable: &str, value: Traced) {
        self.variables.cache.insert(Name::from(variable), self.binding(value));
    }

    pub fn is_command(&self, name: &str) -> bool {
        Name::from_existing(&name.to_ascii_lowercase())
            .is_some_and(|name| self.definitions.contains_key(&name))
    }

    /// Runs a file in the current scope. `None` where it cannot be read.
    pub fn run_file(&mut self, file: FilePath) -> Option<Flow> {
        let text = self.recorder.read(file).ok()?;
        self.recorder.cover(file);
        let outer = ["CMAKE_CURRENT_LIST_FILE", "CMAKE_CURRENT_LIST_DIR"]
            .map(|name| (name, self.text(name).to_owned()));
        self.define("CMAKE_PARENT_LIST_FILE", outer[0].1.as_str());
        self.define("CMAKE_CURRENT_LIST_FILE", file.as_str());
        self.define("CMAKE_CURRENT_LIST_DIR", file.parent().as_str());
        let counted_as = if self.is_in_installed_code { modules::file() } else { file };
        let flow = self.run_text(counted_as, text.digest(), text.as_str());
        outer.into_iter().for_each(|(name, value)| self.define(name, value));
        Some(flow)
    }

    /// Runs a file of an installed package. Like built-in code, it acts in the name of the project's command.
    pub fn run_installed_file(&mut self, file: FilePath) {
        let outer = std::mem::replace(&mut self.is_in_installed_code, true);
        self.run_file(file);
        self.is_in_installed_code = outer;
    }

    /// Runs a module that is built in, with its parameters. Its helper variables leave the project's alone.
    pub fn run_module(&mut self, text: &'static str, parameters: &[(&str, &str)]) {
        let own = self.variables.swap_helpers(Default::default());
        parameters.iter().for_each(|&(name, value)| self.define(name, value));
        self.run_text(modules::file(), text.as_ptr().addr() as u64, text);
        self.variables.swap_helpers(own);
    }

    /// Runs text that `file` and `key` identify.
    pub fn run_text(&mut self, file: FilePath, key: u64, text: &str) -> Flow {
        let known = self.parsed.get(&(file, key)).cloned();
        self.spend(if known.is_some() { 1 } else { text.len() / 128 });
        let block = match known.map_or_else(|| syntax::parse(file, text), Ok) {
            Ok(block) => block,
            Err(error) if file == modules::file() => return self.abandon(error.message),
            // Real CMake may never read this file.
            Err(error) if self.assumed.is_some() => {
                let message = format!("CMake may stop here: {}", error.message);
                let gap = self.report(Gap::new(GapKind::BuildStopped, file.file_name(), error.span, message));
                self.unread_file = Some(gap.clone());
                self.project.opaque_dependency = Some(gap);
                return Flow::Next;
            }
            Err(error) => {
                self.outcome.is_abandoned = true;
                self.outcome.faults.push(BuildFault::Syntax {
                    span: error.span,
                    message: error.message,
                    toolchain_says: "CMake Error: Parse error.".into(),
                    repair: None,
                });
                return Flow::Stop;
            }
        };

        self.parsed.insert((file, key), block.clone());
        let outer = (self.macro_arguments.take(), self.site.clone());
        let flow = self.run(&block);
        (self.macro_arguments, self.site) = outer;
        if flow == Flow::Stop { flow } else { Flow::Next }
    }

    /// Runs what belongs to another directory, whose statements are its own.
    pub fn in_directory<T>(&mut self, directory: DirectoryId, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.directory, std::mem::take(&mut self.position), self.policies.clone());
        self.directory = directory;
        let result = run(self);
        (self.directory, self.position, self.policies) = outer;
        result
    }
}
