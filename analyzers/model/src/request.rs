//! The changes that rules ask for. Each front end knows how to write them in its own language.

use crate::{Edit, FilePath, Language, StepId, WordIndex};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    /// Words that belong together, such as `-Xcompiler -fPIC`, wherever the step's flags are.
    AddFlags {
        step: StepId,
        words: Vec<String>,
    },
    /// The step needs something that a build system may have a setting of its own for.
    Enable {
        step: StepId,
        feature: Feature,
    },
    /// Give `to` these words of `from`, spelt as their author spelt them: `-arch=sm_$(SM)`.
    CopyWords {
        from: StepId,
        words: Vec<WordIndex>,
        to: StepId,
    },
    /// Link a library, somewhere after a word of the step.
    AddLibrary {
        step: StepId,
        library: LibraryRequest,
        after: Option<WordIndex>,
    },
    AddLibraryFolder {
        step: StepId,
        folder: FilePath,
    },
    /// Let a compile find the headers or Fortran modules in a folder.
    AddIncludeFolder {
        step: StepId,
        folder: FilePath,
    },
    /// Let a compile start only when another has written its Fortran modules.
    WaitFor {
        step: StepId,
        maker: StepId,
    },
    /// Give the step what another step makes, before a word where that matters.
    AddInput {
        step: StepId,
        input: StepId,
        before: Option<WordIndex>,
    },
    /// Compile a source as `like` is compiled, and give the step its object.
    AddSource {
        step: StepId,
        source: FilePath,
        like: StepId,
    },
    /// As [`Request::AddSource`], for a Fortran source whose module `user` reads, so that it is compiled first.
    AddModuleSource {
        step: StepId,
        source: FilePath,
        user: StepId,
    },
    /// Device-link `inputs` (objects and archives) as `like` is compiled, and give the link the result,
    /// before any archive, and the device runtime.
    AddDeviceLink {
        link: StepId,
        inputs: Vec<StepId>,
        like: StepId,
    },
    MoveAfter {
        step: StepId,
        word: WordIndex,
        after: WordIndex,
    },
    MoveBefore {
        step: StepId,
        word: WordIndex,
        before: WordIndex,
    },
    /// Put words just before a word, as it is written: `-Xcompiler` before `$(OMP)`.
    InsertBefore {
        step: StepId,
        word: WordIndex,
        words: Vec<String>,
    },
    /// Word 0 is the driver or launcher.
    ReplaceWord {
        step: StepId,
        word: WordIndex,
        text: String,
    },
    RemoveWords {
        step: StepId,
        words: Vec<WordIndex>,
    },
    /// Drop an architecture from the list that it comes from, or put another in its place.
    ChangeArchitecture {
        step: StepId,
        word: WordIndex,
        from: u16,
        to: Option<u16>,
    },
    /// Let the driver of this language link.
    LinkAs {
        step: StepId,
        language: Language,
    },
    CompileAs {
        step: StepId,
        language: Language,
    },
    /// Enable the language of a source that the build lists and leaves out.
    EnableLanguage {
        source: FilePath,
        language: Language,
    },
    /// A change that needs no front end: to a source, or to a word whose place the rule knows.
    Edit(Edit),
}

impl Request {
    /// The step whose command is to change.
    pub fn step(&self) -> Option<StepId> {
        match *self {
            Self::Edit(_) | Self::EnableLanguage { .. } => None,
            Self::AddFlags { step, .. }
            | Self::Enable { step, .. }
            | Self::CopyWords { to: step, .. }
            | Self::AddLibrary { step, .. }
            | Self::AddLibraryFolder { step, .. }
            | Self::AddIncludeFolder { step, .. }
            | Self::WaitFor { step, .. }
            | Self::AddInput { step, .. }
            | Self::AddSource { step, .. }
            | Self::AddModuleSource { step, .. }
            | Self::AddDeviceLink { link: step, .. }
            | Self::MoveAfter { step, .. }
            | Self::MoveBefore { step, .. }
            | Self::InsertBefore { step, .. }
            | Self::ReplaceWord { step, .. }
            | Self::RemoveWords { step, .. }
            | Self::ChangeArchitecture { step, .. }
            | Self::LinkAs { step, .. }
            | Self::CompileAs { step, .. } => Some(step),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    Rdc,
    Pic,
    OpenMp,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LibraryRequest {
    /// What follows `-l`.
    pub name: String,
    /// Set where the link does not search the library's folder yet.
    pub folder: Option<FilePath>,
    /// The package and its imported target: `CUDAToolkit` and `CUDA::cublas`.
    pub cmake: Option<(String, String)>,
}
