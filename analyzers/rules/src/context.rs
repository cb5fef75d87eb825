//! What a rule may look at.

use std::sync::Arc;

use forelink_linker::Linker;
use forelink_model::{
    FilePath, InputName, Name, Object, Objects, Plan, Reader, SourceConfig, Span, StepId, Symbol, WordIndex,
};
use forelink_toolchain::Toolchain;

use crate::certainty::Claim;

pub struct Context<'a> {
    pub plan: &'a Plan,
    pub objects: &'a Objects,
    pub linker: &'a Linker<'a>,
    pub toolchain: &'a Toolchain,
    /// It records what the rules read, so that a verdict is kept only while those answers hold.
    pub files: &'a Reader<'a>,
    pub project: &'a dyn Project,
}

/// Questions that go beyond the plan. They are costly, so ask them only to explain a failure.
pub trait Project {
    /// The sources that no step of the plan compiles and that may define `name`. Each is compiled with
    /// the flags of the returned step, which is the nearest one in its language.
    fn unbuilt_sources(&self, name: &str) -> Vec<(Arc<Object>, Option<StepId>)>;

    /// As [`Project::unbuilt_sources`], for those that write a Fortran module.
    fn unbuilt_writers(&self, module: Name) -> Vec<(Arc<Object>, Option<StepId>)>;

    /// The project's files that have this name, in any letter case.
    fn files_named(&self, name: &str) -> Vec<FilePath>;

    fn python_files(&self) -> Vec<FilePath>;

    /// A definition of a symbol that these compiles leave out, since it stands in a branch that they do not take.
    fn inactive_definition(&self, steps: &[StepId], symbol: Symbol, on_device: bool) -> Option<Inactive>;

    /// What a step's source would compile to under other flags.
    fn recompile(&self, step: StepId, config: SourceConfig) -> Option<Arc<Object>>;
}

pub struct Inactive {
    pub span: Span,
    pub line: usize,
    /// "`#ifdef USE_MPI`, which this build does not set".
    pub under: String,
}

impl Inactive {
    pub(crate) fn explain(self, claim: Claim, written: Name) -> Claim {
        let Self { span, line, under } = self;
        claim
            .related(span, format!("`{written}` is defined here, in a branch that is not compiled"))
            .note(format!("`{written}` is defined at {}:{line} under {under}", span.file.file_name()))
    }
}

impl Context<'_> {
    /// A path as messages give it: from the folder of the step's command or of its build file, whichever
    /// is shorter.
    pub fn show(&self, step: StepId, path: FilePath) -> String {
        let command = &self.plan.step(step).command;
        let ways = [command.folder, command.span.file.parent()].map(|folder| path.relative_to(folder));
        ways.into_iter().chain([path.to_string()]).min_by_key(String::len).unwrap_or_default()
    }

    /// What messages call a step: a compile's source, and otherwise the file that it makes.
    pub fn title(&self, id: StepId) -> String {
        let step = self.plan.step(id);
        match (step.compile(), step.output) {
            (Some(compile), _) => self.show(id, compile.source),
            (None, Some(output)) => output.file_name().to_owned(),
            (None, None) => "the link".to_owned(),
        }
    }

    /// The file name that the toolchain's messages give for a step's output.
    pub fn output_name(&self, step: StepId) -> &'static str {
        self.plan.step(step).output.map_or("a.out", FilePath::file_name)
    }

    /// The recipe line, script line or CMake command behind a step.
    pub fn command_span(&self, step: StepId) -> Span {
        self.plan.step(step).command.span
    }

    /// The word that names one of a step's inputs.
    pub fn input_word(&self, step: StepId, input: usize) -> Option<WordIndex> {
        self.plan.step(step).inputs().get(input)?.word
    }

    pub fn input_span(&self, step: StepId, input: usize) -> Span {
        let command = &self.plan.step(step).command;
        self.input_word(step, input).map_or(command.span, |word| command.span_of(word))
    }

    /// An input as messages give it: `-lm`, `libgrid.a`, or the source of an object.
    pub fn input_title(&self, step: StepId, input: usize) -> String {
        let Some(input) = self.plan.step(step).inputs().get(input) else { return String::new() };
        match (&input.named, input.made_by) {
            (InputName::Library(name), _) => format!("-l{name}"),
            (_, Some(maker)) => self.title(maker),
            (InputName::Path(path), None) => path.file_name().to_owned(),
            (InputName::Unknown(_), None) => "an unknown input".to_owned(),
        }
    }
}
