//! From a configured project to the commands that CMake's Makefiles would run.

mod compile;
mod custom;
mod expression;
mod graph;
mod launcher;
mod link;
mod link_items;
mod link_order;
mod rejections;
mod run_path;
mod sources;
mod unseen;
mod usage;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use forelink_model::{Command, Doubt, FilePath, Gap, GapKind, Language, Span, StepId, TaskId, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use self::expression::{Context, Stage};
use self::sources::Sources;
use super::language::MAX_WORK;
use super::project::{GeneratedFile, Project, TargetId};
use crate::machine::text_file;
use crate::notes::Author;
use crate::recorder::Recorder;
use crate::targets::{Doubts, Graph, settle};

/// How long a chain of targets and custom commands may be.
const MAX_DEPTH: usize = 500;

/// Its methods only read the project, and call each other freely, so what changes stands in cells.
struct Generator<'p, 'a> {
    project: &'p Project,
    recorder: RefCell<&'p mut Recorder<'a>>,
    span: Span,
    /// The custom command that makes each file.
    makers: FxHashMap<FilePath, usize>,
    /// How many custom commands run each `cmake -P` script.
    script_uses: FxHashMap<&'p str, usize>,
    products: OnceCell<FxHashMap<FilePath, TargetId>>,
    sources: RefCell<FxHashMap<TargetId, Rc<Sources>>>,
    /// The target and language of each object that another target borrows.
    owners: RefCell<FxHashMap<FilePath, (TargetId, Language)>>,
    /// The target that first lists each output of a custom command.
    users: RefCell<FxHashMap<FilePath, TargetId>>,
    started_targets: RefCell<FxHashSet<TargetId>>,
    /// What has finished once each target is built.
    tasks: RefCell<FxHashMap<TargetId, TaskId>>,
    started_commands: RefCell<FxHashSet<usize>>,
    /// About the command that is being put together.
    doubt: RefCell<Doubts>,
    depth: Cell<usize>,
    work_left: Cell<usize>,
}

/// Records the commands of the targets within `scope`, and of all that they need.
pub fn generate<'p>(recorder: &'p mut Recorder, project: &'p Project, scope: FilePath, span: Span) {
    let commands = project.custom_commands.iter().enumerate();
    let makers =
        commands.flat_map(|(index, command)| command.outputs.iter().map(move |&output| (output, index)));
    let mut script_uses = FxHashMap::default();
    let lines = project.custom_commands.iter().flat_map(|command| &command.lines);

    for script in lines.filter_map(|line| line.iter().skip_while(|word| word.as_str() != "-P").nth(1)) {
        *script_uses.entry(script.as_str()).or_default() += 1;
    }

    let generator = Generator {
        project,
        recorder: RefCell::new(recorder),
        span,
        makers: makers.collect(),
        script_uses,
        products: OnceCell::new(),
        sources: RefCell::default(),
        owners: RefCell::default(),
        users: RefCell::default(),
        started_targets: RefCell::default(),
        tasks: RefCell::default(),
        started_commands: RefCell::default(),
        doubt: RefCell::default(),
        depth: Cell::new(0),
        work_left: Cell::new(MAX_WORK * 2),
    };
    generator.run(scope);
}

impl Generator<'_, '_> {
    fn run(&self, scope: FilePath) {
        self.write_generated_files();
        let is_wanted = |directory| {
            self.project.lineage(directory).any(|it| self.project.directories[it].source == scope)
        };

        let commands =
            || self.project.custom_commands.iter().enumerate().filter(|(_, it)| is_wanted(it.site.directory));
        // Any source may include what a command generates, whether or not the project says so.
        let makes_text = |output: &FilePath| !matches!(output.extension(), "o" | "a" | "so" | "");
        commands()
            .filter(|(_, it)| it.outputs.iter().any(makes_text))
            .for_each(|(index, _)| self.run_custom(index));

        let targets = self.project.targets.iter().enumerate();
        targets.filter(|(_, target)| is_wanted(target.directory)).for_each(|(id, _)| self.build(id));
        commands().for_each(|(index, _)| self.run_custom(index));

        // A program that CMake points at its libraries always starts.
        if (0..self.project.targets.len()).any(|id| run_path::withholding(self.project, id).is_some()) {
            let tests = self.project.tests.iter().filter(|test| is_wanted(test.site.directory));
            commands().map(|(_, command)| command).chain(tests).for_each(|command| self.record_runs(command));
        }
        if self.is_exhausted() {
            let gap = Gap::new(
                GapKind::LimitReached,
                "CMake targets",
                self.span,
                "some targets were not checked: they depend on each other far more than in real projects",
            )
            .shared();
            self.recorder.borrow_mut().gap(gap);
        }
    }

    fn write_generated_files(&self) {
        // CMake evaluates each once for every language. A file whose name shows no language has one text for all.
        for file in &self.project.generated_files {
            if file.path.as_str().contains("$<COMPILE_LANG") {
                self.project
                    .languages
                    .iter()
                    .for_each(|&language| self.write_generated(file, Some(language)));
            } else {
                self.write_generated(file, None);
            }
        }
    }

    fn write_generated(&self, file: &GeneratedFile, language: Option<Language>) {
        let directory = file.site.directory;
        let context = Context { directory, head: None, language, stage: Stage::Compile, depth: 0 };
        if file.condition.as_ref().is_some_and(|condition| self.evaluate(condition, context).as_str() == "0")
        {
            return;
        }

        let path =
            self.project.directories[directory].binary.join(self.evaluate(&file.path, context).as_str());
        let content = text_file(&self.evaluate(&file.content, context));
        self.recorder.borrow_mut().generate(path, content, file.site.call.span);
    }

    fn build(&self, id: TargetId) {
        let target = &self.project.targets[id];
        if target.imported || !self.started_targets.borrow_mut().insert(id) {
            return;
        }

        self.depth_limited(|| {
            let context = self.context(id, Stage::Link);
            let sources = self.sources(id);
            let named =
                target.dependencies.iter().filter_map(|name| self.project.target_named(name.as_str()));
            let lenders: Vec<_> =
                sources.files.iter().filter_map(|file| Some(self.owners.borrow().get(file)?.0)).collect();
            let libraries = self.providers(id, context);
            let waits_for =
                |&other: &TargetId| self.graph(self.context(other, Stage::Link)).waits_for(id, other);
            let needed: Vec<_> =
                named.chain(lenders).chain(libraries.iter().copied().filter(waits_for)).collect();
            needed.iter().for_each(|&other| self.build(other));

            for (file, &command) in sources.files.iter().filter_map(|file| self.makers.get_key_value(file)) {
                self.users.borrow_mut().entry(*file).or_insert(id);
                self.run_custom(command);
            }
            let mut compiles = Vec::new();
            if target.kind.compiles() {
                sources.compiled.iter().for_each(|source| self.excuse_if_generated(id, source.path));
                for fault in self.faults(id, &sources) {
                    self.recorder.borrow_mut().fault(fault);
                }
                compiles = self.compile(id);
                self.link(id);
            }
            self.note_order(id, compiles, &needed, &libraries);
        });
    }

    /// CMake sorts a target's compiles by their Fortran modules, and starts them once what it `needs` is built.
    fn note_order(&self, id: TargetId, compiles: Vec<StepId>, needs: &[TargetId], libraries: &[TargetId]) {
        let unseen = self.unseen_flags(id);
        let mut recorder = self.recorder.borrow_mut();
        if let Some(gap) = &unseen {
            recorder.note_unseen_flags(compiles.iter().copied(), gap);
        }

        // Archives that need each other are built in an order that is not modelled.
        let is_in_cycle = libraries.iter().any(|library| !needs.contains(library));
        let cycle =
            || Gap::new(GapKind::NotModelled, "cycle", self.span, "these libraries need each other").shared();
        let doubt = unseen.or_else(|| is_in_cycle.then(cycle)).map(Doubt::Unknown);

        let after = needs.iter().filter_map(|other| self.tasks.borrow().get(other).copied()).collect();
        let task = recorder.add_sorted_task(compiles, after, doubt);
        self.tasks.borrow_mut().insert(id, task);
    }

    /// A source that is to appear in the build folder is not missing, even where nothing is seen to write it.
    fn excuse_if_generated(&self, id: TargetId, source: FilePath) {
        let top = &self.project.directories[0];
        let is_marked =
            self.source_properties(id, source).is_some_and(|properties| properties.is_on("GENERATED"));
        let mut recorder = self.recorder.borrow_mut();
        if (is_marked || top.binary != top.source && source.is_within(top.binary))
            && recorder.kind(source).is_none()
        {
            let span = self.project.targets[id].declared.call.span;
            let gap = Gap::new(
                GapKind::GeneratedFile,
                self.project.targets[id].name,
                span,
                "some of these sources are generated by commands that were not followed",
            )
            .settled_by("build once to make them")
            .likely()
            .shared();
            recorder.generate(source, Err(forelink_model::ReadError::Ungenerated(gap)), span);
        }
    }

    fn record(&self, id: TargetId, launcher: &[Word], mut words: Vec<Word>) -> Vec<StepId> {
        words.iter_mut().for_each(settle);
        let target = &self.project.targets[id];
        self.spend(1 + words.len() / 16);
        let Doubts { whole, passed_over } = self.doubt.take();
        let doubt = whole.or(target.doubt.clone()).or(self.project.doubt.clone());

        // After the limit a list may be incomplete, and no claim can rest on it.
        if self.is_exhausted() {
            return Vec::new();
        }

        let mut recorder = self.recorder.borrow_mut();
        recorder.goal = Some(target.name);
        recorder.author = Author::Cmake(recorder.notes.cmake.author(Some(id), false));
        let (folder, environment) =
            (self.project.directories[target.directory].binary, self.project.environment.clone());
        let command =
            Command { passed_over, words, folder, environment, span: target.declared.call.span, doubt };
        let command = launcher::launched(&mut recorder, launcher, command);
        recorder.record_predicted(command)
    }

    fn products(&self) -> &FxHashMap<FilePath, TargetId> {
        self.products.get_or_init(|| {
            (0..self.project.targets.len()).filter_map(|id| Some((self.file_of(id)?, id))).collect()
        })
    }

    fn context(&self, target: TargetId, stage: Stage) -> Context {
        Context {
            directory: self.project.targets[target].directory,
            head: Some(target),
            language: None,
            stage,
            depth: 0,
        }
    }

    fn span_of(&self, context: Context) -> Span {
        context.head.map_or(self.span, |head| self.project.targets[head].declared.call.span)
    }

    fn depth_limited<T>(&self, run: impl FnOnce() -> T) -> Option<T> {
        if self.depth.get() >= MAX_DEPTH || self.is_exhausted() {
            self.work_left.set(0);
            return None;
        }
        self.depth.set(self.depth.get() + 1);
        let result = run();
        self.depth.set(self.depth.get() - 1);
        Some(result)
    }

    fn spend(&self, work: usize) {
        self.work_left.set(self.work_left.get().saturating_sub(work));
    }

    fn is_exhausted(&self) -> bool {
        self.work_left.get() == 0
    }
}
