//! Custom commands and tests. Those that compile, link, launch or copy are followed. Of any other program
//! only the outputs are noted, as files of unknown content.

use forelink_model::{Command, FilePath, Gap, GapKind, ReadError};
use forelink_toolchain::program_kind;

use super::Generator;
use super::expression::{Context, Stage};
use crate::cmake::language::values;
use crate::cmake::project::{CustomCommand, Kind};
use crate::notes::Author;
use crate::shell::{self, Place};
use crate::targets::flag_from;
use crate::traced::Traced;

/// A script that this many commands run is a code generator, and far too slow to interpret.
const MAX_SCRIPT_USES: usize = 8;

const OPERATORS: [&str; 7] = ["&&", "||", "|", ">", ">>", "<", "2>"];

fn is_fypp(line: &[Traced]) -> bool {
    crate::fypp::program_words(line.iter().map(Traced::as_str)).is_some()
}

impl Generator<'_, '_> {
    pub(super) fn run_custom(&self, index: usize) {
        if !self.started_commands.borrow_mut().insert(index) {
            return;
        }

        let command = &self.project.custom_commands[index];
        let directory = &self.project.directories[command.site.directory];
        let context = Context {
            directory: command.site.directory,
            head: None,
            language: None,
            stage: Stage::Link,
            depth: 0,
        };

        let is_followed = |line: &&Vec<Traced>| self.is_followed(line);
        let lines: Vec<_> =
            command.lines.iter().filter(is_followed).map(|line| self.line(line, context)).collect();
        if !lines.is_empty() {
            let depends = command.depends.iter().flat_map(|it| self.items(Some(it), context));
            for needed in depends.chain(lines.iter().flatten().cloned()) {
                self.depth_limited(|| self.make(needed.as_str(), directory.binary, command));
            }
        }

        let folder = directory.binary.join(self.evaluate(&command.folder, context).as_str());
        lines.iter().for_each(|line| self.run_line(command, line, folder, context));
        self.doubt.take();
        let mut recorder = self.recorder.borrow_mut();
        let span = command.site.call.span;

        for &output in &command.outputs {
            // A file of the source folder is taken as the build would leave it.
            if !recorder.is_written(output) && !recorder.reader.is_file(output) {
                let name = command.outputs[0].file_name();
                let message = format!("the command that writes `{name}` was not run, so its text is unknown");
                let gap = Gap::new(GapKind::GeneratedFile, name, span, message)
                    .settled_by("configure and build once, so that it exists")
                    .likely()
                    .shared();
                recorder.generate(output, Err(ReadError::Ungenerated(gap)), span);
            }
        }
    }

    fn is_followed(&self, line: &[Traced]) -> bool {
        let program = line.first().map_or("", |program| FilePath::new(program.as_str()).file_name());
        let script = line.iter().skip_while(|word| word.as_str() != "-P").nth(1);
        match program {
            "cmake" => script.is_none_or(|script| {
                self.script_uses.get(script.as_str()).is_none_or(|&it| it <= MAX_SCRIPT_USES)
            }),
            "cp" | "mv" | "ln" => true,
            _ => program_kind(program).is_some() || is_fypp(line),
        }
    }

    /// Whether a custom command compiles the file, so that CMake need not.
    pub(super) fn is_custom_input(&self, path: FilePath) -> bool {
        let mut words =
            self.project.custom_commands.iter().flat_map(|command| command.lines.iter().flatten());
        words.any(|word| word.as_str().ends_with(path.file_name()))
    }

    fn line(&self, line: &[Traced], context: Context) -> Vec<Traced> {
        let words = line.iter().flat_map(|word| self.items(Some(word), context));
        let mut words: Vec<Traced> = words.collect();
        if is_fypp(line) {
            // They are in doubt, so a template that reads one is not evaluated.
            words.extend(self.doubt.take().passed_over.iter().map(Traced::from));
        }
        // A launcher is given a program by its target's name, or by a path.
        if words.first().is_some_and(|program| {
            program_kind(program.as_str()) == Some(forelink_toolchain::ProgramKind::Launcher)
        }) {
            for word in &mut words {
                let program = self
                    .project
                    .target_named(word.as_str())
                    .filter(|&it| self.project.targets[it].kind == Kind::Executable);
                if let Some(file) = program.and_then(|program| self.file_of(program)) {
                    *word = Traced::from(&flag_from(file.as_str(), word));
                }
            }
        }
        words
    }

    /// Builds what a word names, be it a target, a target's file or a command's output.
    fn make(&self, name: &str, folder: FilePath, user: &CustomCommand) {
        let path = folder.join(name);
        let owner = self.owners.borrow().get(&path).map(|&(target, _)| target);
        let target =
            self.project.target_named(name).or(owner).or_else(|| self.products().get(&path).copied());
        match (target, self.makers.get(&path)) {
            (_, Some(&command)) => self.run_custom(command),
            (Some(target), _) if Some(target) != user.owner => self.build(target),
            _ => {}
        }
    }

    fn run_line(&self, command: &CustomCommand, line: &[Traced], folder: FilePath, context: Context) {
        let (environment, span) = (self.environment_of(command, context), command.site.call.span);
        let owner = command
            .owner
            .or_else(|| command.outputs.iter().find_map(|output| self.users.borrow().get(output).copied()));
        let mut recorder = self.recorder.borrow_mut();
        recorder.goal = owner.map(|owner| self.project.targets[owner].name);
        recorder.author = Author::Cmake(recorder.notes.cmake.author(owner, true));
        let doubt = command.doubt.clone().or(self.project.doubt.clone());
        let is_simple = !line.iter().any(|word| OPERATORS.contains(&word.as_str()));
        if is_simple && line.first().is_some_and(|program| program_kind(program.as_str()).is_some()) {
            recorder.record(Command {
                passed_over: Vec::new(),
                words: line.iter().map(Traced::to_word).collect(),
                folder,
                environment,
                span,
                doubt,
            });
            return;
        }

        let quoted = line.iter().map(|word| match OPERATORS.contains(&word.as_str()) {
            true => word.clone(),
            false => values::between("'", &values::replace(word, "'", &Traced::outside(r"'\''")), "'"),
        });

        shell::run_line(
            &mut recorder,
            &Traced::join(quoted, " "),
            &Place { folder, environment, span, doubt },
        );
    }
}
