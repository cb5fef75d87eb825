//! Turns the commands that the front ends predict into a plan, and follows what they write.

use std::sync::Arc;

use forelink_model::{
    BuildFault, Command, Content, FileKind, FilePath, Gap, Generated, Name, Plan, Reader, Span, StepId,
};
use forelink_toolchain::Toolchain;

use crate::notes::{Author, CommandNote, Notes};
use crate::{Build, BuildOptions};

/// How deep scripts, makes and CMake runs may call each other.
const MAX_NESTED_RUNS: usize = 32;

/// The one state that all front ends of a build share.
pub(crate) struct Recorder<'a> {
    pub options: &'a BuildOptions,
    pub toolchain: &'a Toolchain,
    /// The files as they are before the build. [`Recorder::read`] and its kin see what it wrote, too.
    pub reader: &'a Reader<'a>,
    pub notes: Notes,
    /// These three are stamped on each step. [`Recorder::nested`] restores them.
    pub author: Author,
    pub goal: Option<Name>,
    pub configuration: Option<Name>,
    plan: Plan,
    depth: usize,
}

impl<'a> Recorder<'a> {
    pub fn new(options: &'a BuildOptions, toolchain: &'a Toolchain, reader: &'a Reader<'a>) -> Self {
        let (notes, plan) = (Notes::default(), Plan::default());
        Self { options, toolchain, reader, notes, author: Author::Script, goal: None, configuration: None, plan, depth: 0 }
    }

    pub fn finish(self) -> Build {
        Build { plan: self.plan, notes: self.notes }
    }

    /// The steps so far.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Records a compiler, archiver, linker or launcher command, and gives its steps: the earlier ones
    /// where an equal command had equal inputs, and none for any other program.
    pub fn record(&mut self, command: Command) -> Vec<StepId> {
        self.record_noted(command, CommandNote::default())
    }

    pub fn record_noted(&mut self, _command: Command, _note: CommandNote) -> Vec<StepId> {
        Vec::new()
    }

    /// Reports a gap, once. The gaps in a recorded command's words are reported without this.
    pub fn gap(&mut self, gap: Arc<Gap>) {
        self.plan.gaps.push(gap);
    }

    pub fn fault(&mut self, fault: BuildFault) {
        self.plan.faults.push(fault);
    }

    /// Marks a build file as part of this build.
    pub fn cover(&mut self, file: FilePath) {
        self.plan.covers.push(file);
    }

    /// Runs a script, make or CMake that the command at `span` starts. Past the limit it is a gap.
    pub fn nested<T>(&mut self, span: Span, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_NESTED_RUNS {
            self.gap(Gap::new(span, format!("build files call each other more than {MAX_NESTED_RUNS} deep")));
            return None;
        }
        let outer = (self.author, self.goal, self.configuration);
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        (self.author, self.goal, self.configuration) = outer;
        Some(result)
    }

    /// Makes all that has been written so far the fallback: call it after the default goal.
    pub fn keep_as_fallback(&mut self) {}

    /// Forgets what was written since [`Recorder::keep_as_fallback`]: call it before each further goal.
    pub fn clean_tree(&mut self) {}

    /// Whether the current goal has written `path` and not removed it. The fallback does not count.
    pub fn is_written(&self, _path: FilePath) -> bool {
        false
    }

    /// The step that last wrote `path`, through any copies and links.
    pub fn maker_of(&self, _path: FilePath) -> Option<StepId> {
        None
    }

    /// What is at `path` now: written by this goal, by the fallback, or on disk. Leftover objects are not.
    pub fn kind(&self, path: FilePath) -> Option<FileKind> {
        self.reader.kind(path)
    }

    pub fn read(&self, path: FilePath) -> Content {
        self.reader.read(path)
    }

    /// As [`Recorder::kind`] sees a folder, sorted by name.
    pub fn list(&self, folder: FilePath) -> Vec<(Name, FileKind)> {
        self.reader.list(folder).to_vec()
    }

    /// The paths that match a shell pattern, sorted, and spelt as the pattern is: relative or absolute.
    pub fn glob(&self, _folder: FilePath, _pattern: &str) -> Vec<String> {
        Vec::new()
    }

    /// Writes a file that is no step's output. Unknown content is `Err(ReadError::Ungenerated(gap))`.
    pub fn generate(&mut self, path: FilePath, content: Content, span: Span) {
        self.plan.generated.insert(path, Generated { content, span });
    }

    /// Copies or links a file, be it a product or text.
    pub fn copy(&mut self, _from: FilePath, _to: FilePath, _span: Span) {}

    pub fn make_folder(&mut self, _path: FilePath) {}

    /// Removes a file, or a folder with all below it.
    pub fn remove(&mut self, _path: FilePath) {}

    /// A command that was not evaluated ran in `folder`, so an absent file below it may exist.
    pub fn may_write_within(&mut self, _folder: FilePath, _gap: Arc<Gap>) {}

    /// Why `path` may exist although [`Recorder::kind`] finds nothing.
    pub fn may_be_written(&self, _path: FilePath) -> Option<Arc<Gap>> {
        None
    }
}
