//! A build folder that is configured and up to date. Its commands take the place of the predicted ones, whose
//! origins they keep, so that findings and fixes still land in the files that the author edits.

mod commands;
mod folders;
mod merge;
#[cfg(test)]
mod tests;

use std::time::SystemTime;

use forelink_model::{Command, FilePath, Gap, GapKind, Language, ReadError, Reader, StepId};
use forelink_toolchain::program_kind;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

pub(crate) use self::folders::latest_build_folder;
use crate::Entry;
use crate::notes::Author;
use crate::recorder::Recorder;

/// The files that every run of a generator writes last.
const GENERATED: [&str; 2] = ["build.ninja", "Makefile"];
const DATABASE: &str = "compile_commands.json";

/// How long a chain of commands that nothing predicts may be.
const MAX_DEPTH: usize = 500;

/// Commands, by the file that each makes.
pub(crate) type Commands = IndexMap<FilePath, Command, rustc_hash::FxBuildHasher>;

pub(crate) struct Configured {
    folder: FilePath,
    real: Commands,
    recorded: FxHashMap<FilePath, Vec<StepId>>,
    /// What the files on disk predict, where an editor or a trial fix has changed them.
    before_edits: Option<Commands>,
    has_unpredicted: bool,
}

impl Recorder<'_> {
    /// Takes up the commands of a build folder, unless it is older than one of the `inputs` or build files.
    /// `entry` is the build that is being planned.
    pub fn adopt_configured(&mut self, entry: Entry, folder: FilePath, inputs: &[FilePath]) -> bool {
        let Some(generated) = generated_at(folder, self.reader) else { return false };
        self.cover_databases(entry, folder);

        // What lies in the folder is made by the build itself.
        let mut inputs = inputs.to_vec();
        inputs.retain(|input| !input.is_within(folder) || entry.file.is_within(folder));
        inputs.extend(self.covered().filter(|file| file.file_name() != DATABASE));
        let is_stale = inputs.iter().any(|&input| self.reader.modified(input) > Some(generated));

        // With `-D` the user asks for another configuration, and with a site for another machine.
        if is_stale || !self.options.defines.is_empty() || self.toolchain.is_site() {
            return false;
        }

        let real = commands::read(self, folder);
        if real.is_empty() {
            return false;
        }
        let before_edits = inputs.iter().any(|&input| self.reader.is_edited(input)).then(|| {
            let disk = self.reader.files_on_disk();
            crate::evaluate(entry, self.options, self.toolchain, &Reader::new(&disk)).notes.predicted
        });
        self.configured = Some(Configured {
            folder,
            real,
            recorded: FxHashMap::default(),
            before_edits,
            has_unpredicted: false,
        });
        true
    }

    /// The folder's compile database is this same build, and a link to it often stands beside the sources.
    fn cover_databases(&mut self, entry: Entry, folder: FilePath) {
        let (own, beside) = (folder.join(DATABASE), entry.file.parent().join(DATABASE));
        let digest = |file| self.reader.read(file).ok().map(|text| text.digest());
        if self.reader.is_file(beside) && digest(beside) == digest(own) {
            self.cover(beside);
        }
        self.cover(own);
    }

    /// Whether the files are as they were when the adopted folder was configured.
    pub fn is_as_configured(&self) -> bool {
        self.configured.as_ref().is_some_and(|it| it.before_edits.is_none())
    }

    /// Records a target's command, as the adopted folder has it if there is one.
    pub fn record_predicted(&mut self, predicted: Command) -> Vec<StepId> {
        let Some((configured, output)) = self.configured.as_ref().zip(commands::output_of(&predicted)) else {
            return self.record(predicted);
        };
        self.notes.predicted.insert(output, predicted.clone());
        if let Some(steps) = configured.recorded.get(&output) {
            return steps.clone();
        }

        let before = configured.before_edits.as_ref().map_or(Some(&predicted), |before| before.get(&output));
        let command = match (configured.real.get(&output), before) {
            // The prediction took a branch that the real run did not.
            (None, Some(_)) => return Vec::new(),
            (Some(real), Some(before)) if self.can_replace(&predicted, real) => {
                merge::merged(real, before, &predicted)
            }
            _ => predicted,
        };
        self.record_with_makers(output, command, 0)
    }

    /// A real command is no use where it goes through a script, or takes what only a script makes.
    fn can_replace(&self, predicted: &Command, real: &Command) -> bool {
        let is_source = |path: &FilePath| Language::of(*path).is_some();
        let has_same_sources = commands::inputs_of(predicted)
            .filter(is_source)
            .all(|source| commands::inputs_of(real).any(|it| it == source));
        program_kind(real.text_of(0)).is_some()
            && has_same_sources
            && self.unexplained_inputs(real).is_empty()
    }

    /// The objects and libraries in the build folder that no known command makes.
    fn unexplained_inputs(&self, command: &Command) -> Vec<FilePath> {
        let Some(configured) = &self.configured else { return Vec::new() };
        let is_explained = |path: FilePath| {
            configured.real.contains_key(&commands::without_version(path))
                || self.maker_of(path).is_some()
                || self.kind(path).is_some()
        };
        let products = commands::inputs_of(command).filter(|path| commands::is_product(*path));
        products.filter(|&path| path.is_within(configured.folder) && !is_explained(path)).collect()
    }

    /// Records a command, after those real ones that make its inputs and that nothing has predicted so far.
    fn record_with_makers(&mut self, output: FilePath, command: Command, depth: usize) -> Vec<StepId> {
        self.note_recorded(output, &[]);
        if depth < MAX_DEPTH {
            for input in commands::inputs_of(&command) {
                self.record_unpredicted(commands::without_version(input), depth + 1);
            }
        }

        let (written, span) = (commands::written_by(&command), command.span);
        let steps = self.record(command);
        if let Some(written) = written.filter(|&written| written != output) {
            self.link(written, output, span);
        }
        self.note_recorded(output, &steps);
        steps
    }

    fn note_recorded(&mut self, output: FilePath, steps: &[StepId]) {
        if let Some(configured) = &mut self.configured {
            configured.recorded.insert(output, steps.to_vec());
        }
    }

    fn record_unpredicted(&mut self, output: FilePath, depth: usize) {
        let Some(configured) = self.configured.as_mut().filter(|it| !it.recorded.contains_key(&output))
        else {
            return;
        };
        let Some(command) = configured.real.get(&output).cloned() else { return };
        configured.has_unpredicted = true;

        let is_absent_source = |path: &FilePath| Language::of(*path).is_some() && self.kind(*path).is_none();
        let mut unmade: Vec<_> = commands::inputs_of(&command).filter(is_absent_source).collect();
        unmade.extend(self.unexplained_inputs(&command));
        for path in unmade {
            let message = format!("`{}` is made by a command that was not followed", path.file_name());
            let gap = Gap::new(GapKind::GeneratedFile, path.file_name(), command.span, message);
            let gap = gap.settled_by("build once").likely().shared();
            self.generate(path, Err(ReadError::Ungenerated(gap)), command.span);
        }
        self.record_with_makers(output, command, depth);
    }

    /// Ends the use of the adopted folder. Where the whole project is checked, the real commands that no
    /// prediction stood for are recorded too.
    pub fn finish_configured(&mut self, is_whole_project: bool) {
        let Some(configured) = &self.configured else { return };
        let is_removed_by_edit =
            |output: &FilePath| configured.before_edits.as_ref().is_some_and(|it| it.contains_key(output));
        let rest: Vec<_> = configured
            .real
            .keys()
            .copied()
            .filter(|it| is_whole_project && !is_removed_by_edit(it))
            .collect();

        (self.author, self.goal) = (Author::Database, None);
        for output in rest {
            self.record_unpredicted(output, 0);
        }
        if self.configured.take().is_some_and(|configured| configured.has_unpredicted) {
            self.forget_order();
        }
    }
}

fn generated_at(folder: FilePath, reader: &Reader) -> Option<SystemTime> {
    GENERATED.iter().find_map(|name| reader.modified(folder.join(name)))
}
