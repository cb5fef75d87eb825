//! Adds a command's steps to the plan, each joined to the steps that make its inputs.

use std::sync::Arc;

use forelink_model::{
    Action, Command, Compile, Driver, FilePath, Gap, GapKind, Input, InputName, LibrarySearch, Mpi, Name,
    Origin, ReadError, Run, Step, StepDoubt, StepId, WordIndex,
};

use super::Recorder;
use super::tree::Node;
use crate::notes::{Author, CommandNote};
use crate::shell::unset_gap;

/// Variables that build files name only so that their users can add flags.
const OPTIONAL_FLAGS: &[&str] = &[
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "FFLAGS",
    "FCFLAGS",
    "F90FLAGS",
    "NVCCFLAGS",
    "NVCC_FLAGS",
    "LDFLAGS",
    "LDLIBS",
    "LOADLIBES",
    "LIBS",
    "TARGET_ARCH",
];

pub(crate) fn is_optional(variable: &str) -> bool {
    OPTIONAL_FLAGS.contains(&variable) || variable.contains("EXTRA") || variable.starts_with("USER")
}

/// All that tells one command's steps from another's.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Identity {
    folder: FilePath,
    words: Vec<Name>,
    is_certain: bool,
    doubts: Option<Arc<[StepDoubt]>>,
    facts: Vec<Fact>,
}

#[derive(PartialEq, Eq, Hash)]
enum Fact {
    Driver(Driver),
    /// Equal configurations are one `Arc`, so its address stands for it.
    Source(FilePath, usize),
    Maker(Option<StepId>),
    Folders(Vec<(FilePath, Option<WordIndex>)>),
    Mpi(Option<Mpi>),
}

impl Identity {
    fn of(command: &Command, steps: &[Step]) -> Self {
        let mut facts = Vec::new();
        for step in steps {
            facts.extend(step.inputs().iter().map(|input| Fact::Maker(input.made_by)));
            match &step.action {
                Action::Compile(compile) => facts.extend([
                    Fact::Driver(compile.driver.clone()),
                    Fact::Source(compile.source, Arc::as_ptr(&compile.config).addr()),
                ]),
                Action::Link(link) => facts
                    .extend([Fact::Driver(link.driver.clone()), Fact::Folders(link.search.folders.clone())]),
                Action::DeviceLink(link) => facts.push(Fact::Driver(link.driver.clone())),
                Action::Launch(launch) => facts.extend([
                    Fact::Maker(launch.made_by),
                    Fact::Mpi(launch.mpi.clone()),
                    Fact::Mpi(launch.loaded_mpi.clone()),
                ]),
                Action::Archive(_) => {}
            }
        }

        let words = command.words.iter().map(|word| word.text).collect();
        let doubts = steps.first().map(|step| step.doubts.clone());
        Self { folder: command.folder, words, doubts, is_certain: command.doubt.is_none(), facts }
    }
}

fn inputs_mut(step: &mut Step) -> (&mut [Input], Option<&mut LibrarySearch>) {
    match &mut step.action {
        Action::Archive(archive) => (&mut archive.members, None),
        Action::DeviceLink(link) => (&mut link.inputs, Some(&mut link.search)),
        Action::Link(link) => (&mut link.inputs, Some(&mut link.search)),
        Action::Compile(_) | Action::Launch(_) => (&mut [], None),
    }
}

impl Recorder<'_> {
    /// Records a compiler, archiver, linker or launcher command, and gives its steps: the earlier ones
    /// where an equal command had equal inputs, and none for any other program.
    pub fn record(&mut self, command: Command) -> Vec<StepId> {
        self.record_noted(command, CommandNote::default()).unwrap_or_default()
    }

    /// `None` where the program is none that the toolchain knows.
    pub fn record_noted(&mut self, mut command: Command, mut note: CommandNote) -> Option<Vec<StepId>> {
        let is_libtools = self.unwrap_libtool(&mut command);
        if is_libtools {
            // Its words have moved.
            note.vanished.clear();
        }
        self.unwrap_arguments(&mut command, &mut note);
        let command = Arc::new(command);
        let mut found = self.toolchain.interpret(&command, self.reader)?;
        if let Some(intercepted) = &mut self.intercepted {
            intercepted.extend((!found.steps.is_empty()).then(|| Command::clone(&command)));
            return Some(Vec::new());
        }
        self.repeats.commands += 1;

        for &path in &found.other_outputs {
            let gap = Gap::new(
                GapKind::GeneratedFile,
                path.file_name(),
                command.span,
                format!("the build writes `{}`, and its text is not predicted", path.file_name()),
            )
            .likely()
            .shared();
            self.generate(path, Err(ReadError::Ungenerated(gap)), command.span);
        }

        // An object that a later step of the same command takes never reaches the disk.
        let last = found.steps.len().saturating_sub(1);
        let taken = found.steps.last().map_or(&[][..], Step::inputs);
        let is_taken = |path: &FilePath| taken.iter().any(|input| input.named == InputName::Path(*path));
        let outputs = found.steps.iter().take(last).map(|step| step.output.filter(is_taken));
        let passing: Vec<_> = outputs.collect();

        for step in &mut found.steps {
            self.connect(step, &passing, &note);
            if let Action::Link(link) = &mut step.action {
                link.loading.is_managed =
                    is_libtools || !matches!(self.author, Author::Make(_) | Author::Script);
            }
            if found.extends_archive {
                self.keep_members(step);
            }
        }

        let identity = Identity::of(&command, &found.steps);
        let ids = self.known_steps.get(&identity).cloned().unwrap_or_else(|| {
            found.gaps.into_iter().for_each(|gap| self.gap(gap));
            self.plan.taken_on_trust.extend(found.absent_compiler);
            let ids = self.add(found.steps, &passing, note.clone());
            self.inspect(&ids, &note);
            self.known_steps.insert(identity, ids.clone());
            ids
        });

        for (index, &id) in ids.iter().enumerate() {
            if let Some(output) =
                self.plan.step(id).output.filter(|_| passing.get(index).is_none_or(Option::is_none))
            {
                self.tree.product_names.insert(self.reader.real(output), output);
                self.tree.put(output, Node::Product(id));
            }
        }
        self.run_in_order(ids.clone());
        Some(ids)
    }

    /// Notes that a command starts a program by its path.
    pub fn record_run(&mut self, command: Command) {
        let program = command.folder.join(command.text_of(0));
        let (made_by, is_part_of_build) =
            (self.maker_of(program), self.making.is_some() && self.plan.default_steps.is_none());
        let is_known = self
            .plan
            .runs
            .last()
            .is_some_and(|last| (last.program, last.command.span) == (program, command.span));
        if !is_known {
            self.plan.runs.push(Run { command: Arc::new(command), program, made_by, is_part_of_build });
        }
    }

    /// Notes that anything in a folder may be a link to a shared library.
    pub fn place_links_in(&mut self, folder: FilePath) {
        self.tree.placed.insert(folder);
    }

    fn add(&mut self, steps: Vec<Step>, passing: &[Option<FilePath>], note: CommandNote) -> Vec<StepId> {
        if let Some(first) = steps.first().filter(|step| !matches!(step.action, Action::Launch(_))) {
            let doubts = first.doubts.iter().map(|doubt| &doubt.doubt).chain(&first.command.doubt);
            doubts.for_each(|doubt| self.gap(doubt.gap().clone()));
        }

        let note = Arc::new(CommandNote { author: self.author, ..note });
        let mut ids: Vec<StepId> = Vec::with_capacity(steps.len());
        for mut step in steps {
            for input in inputs_mut(&mut step).0 {
                match &input.named {
                    InputName::Path(path) => {
                        let own = passing.iter().position(|output| *output == Some(*path));
                        input.made_by = own.and_then(|index| ids.get(index).copied()).or(input.made_by);
                    }
                    InputName::Unknown(gap) => self.gap(gap.clone()),
                    InputName::Library(_) => {}
                }
            }
            ids.push(self.plan.push(Step { goal: self.goal, configuration: self.configuration, ..step }));
            self.notes.commands.push(note.clone());
        }
        ids
    }

    fn connect(&mut self, step: &mut Step, passing: &[Option<FilePath>], note: &CommandNote) {
        let command = step.command.clone();
        match &mut step.action {
            Action::Compile(compile) => return self.connect_source(compile, &command),
            Action::Launch(launch) => {
                launch.made_by = launch.program.and_then(|(path, _)| self.maker_of(path))
            }
            _ => {}
        }

        let (inputs, mut search) = inputs_mut(step);
        for input in inputs {
            match (&input.named, &mut search) {
                (&InputName::Path(path), _) if !passing.contains(&Some(path)) => {
                    self.connect_file(input, path, &command)
                }
                (&InputName::Library(name), Some(search)) => self.connect_library(input, &name, search),
                (InputName::Unknown(_), _) => self.connect_by_spelling(input, &command),
                _ => {}
            }
        }

        if let Some(search) = search.filter(|search| search.open.is_none()) {
            search.open = note.vanished.iter().find_map(|vanished| match vanished.piece.origin {
                Origin::Unset(name, span)
                    if !is_optional(&name)
                        && ["LIB", "LD", "LINK"].iter().any(|part| name.contains(part)) =>
                {
                    Some(unset_gap(name, span))
                }
                _ => None,
            });
        }
    }

    fn connect_source(&mut self, compile: &mut Compile, command: &Command) {
        let source = compile.source;
        // Findings belong in the file that the author edits, which finds its headers where the copy would.
        if let Some(original) = self.original_of(source).filter(|path| path.extension() == source.extension())
        {
            compile.source = original;
            if original.parent() != source.parent() {
                Arc::make_mut(&mut compile.config).include_folders.insert(0, source.parent());
            }
        } else if let Some(made) = self.preprocessed(source) {
            made.redirect(compile);
        } else if let Some(gap) = self.may_be_written(source).filter(|_| self.kind(source).is_none()) {
            self.generate(source, Err(ReadError::Ungenerated(gap)), command.span);
        }

        self.follow_moved_folders(compile, command.folder);
        self.publish_text();
        match self.configs.get(&compile.config) {
            Some(shared) => compile.config = shared.clone(),
            None => drop(self.configs.insert(compile.config.clone())),
        }
    }

    fn connect_file(&self, input: &mut Input, path: FilePath, command: &Command) {
        input.made_by = self.maker_of(path);
        if input.made_by.is_some() {
            return;
        }
        if let Some(original) = self.original_of(path) {
            input.named = InputName::Path(original);
        } else if !self.reader.is_file(path) {
            let unmade = || {
                // A goal or script that only links expects that another has run before it.
                let stands_alone = self.tree.has_fallback() || self.plan.steps.is_empty();
                let message =
                    "this command takes objects that nothing before it makes, so their symbols are unknown";
                (stands_alone && path.extension() == "o").then(|| {
                    Gap::new(GapKind::AbsentFile, "objects", command.span, message).likely().shared()
                })
            };
            if let Some(gap) = self.unpredicted(path).or_else(unmade) {
                input.named = InputName::Unknown(gap);
            }
        }
    }

    /// `build-$(hostname)/a.o` is the object that was written under that name, whatever the host is called.
    fn connect_by_spelling(&self, input: &mut Input, command: &Command) {
        let Some(path) = input.word.map(|word| command.folder.join(command.text_of(word))) else { return };
        if let Some(maker) = self.maker_of(path) {
            (input.named, input.made_by) = (InputName::Path(path), Some(maker));
        }
    }

    /// Why a file that no step makes may be there all the same.
    fn unpredicted(&self, path: FilePath) -> Option<Arc<Gap>> {
        match self.read(path) {
            Err(ReadError::Ungenerated(gap)) => Some(gap),
            _ => self.may_be_written(path),
        }
    }

    /// Looks as ld does: folder by folder, for the shared library and then the archive.
    fn connect_library(&self, input: &mut Input, name: &str, search: &mut LibrarySearch) {
        if input.word.is_none() {
            return;
        }

        let files = match name.strip_prefix(':') {
            Some(file) => vec![file.to_owned()],
            None if input.mode.static_only => vec![format!("lib{name}.a")],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        };

        for &(folder, word) in &search.folders {
            let paths = || files.iter().map(|file| folder.join(file));
            input.made_by = paths().find_map(|path| self.maker_of(path));
            if input.made_by.is_some() {
                return;
            }
            if let Some(original) = paths().find_map(|path| self.original_of(path)) {
                input.named = InputName::Path(original);
                return;
            }
            if word.is_some() {
                if paths().any(|path| self.reader.is_file(path)) {
                    return;
                }
                search.open = search.open.take().or_else(|| paths().find_map(|path| self.unpredicted(path)));
            }
        }
    }

    /// `ar r` replaces the members of the same file name, and keeps the others.
    fn keep_members(&self, step: &mut Step) {
        let earlier = step.output.and_then(|path| self.maker_of(path)).map(|id| &self.plan.step(id).action);
        let (Some(Action::Archive(earlier)), Action::Archive(archive)) = (earlier, &mut step.action) else {
            return;
        };
        let name_of = |input: &Input| match input.named {
            InputName::Path(path) => Some(path.file_name()),
            _ => None,
        };
        let replaced: rustc_hash::FxHashSet<_> = archive.members.iter().filter_map(name_of).collect();
        let kept = earlier
            .members
            .iter()
            .filter(|member| name_of(member).is_none_or(|name| !replaced.contains(name)));
        archive.members.splice(0..0, kept.map(|member| Input { word: None, ..member.clone() }));
    }
}
