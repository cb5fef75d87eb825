//! What forelink could not know.

use std::fmt;
use std::sync::Arc;

use crate::{Name, Span};

/// One thing that is unknown. Gaps of one kind and subject have one cause, and are reported as one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gap {
    pub span: Span,
    pub kind: GapKind,
    /// The command, file, variable, package or macro that is unknown, as the user wrote it.
    /// Baselines store it, so it holds no line number, count or path of this machine.
    pub subject: Name,
    /// What is unknown: "`./conf --libs` was not run".
    pub message: String,
    /// What would settle it, when followed to the letter: "set LIBS with -D LIBS=...".
    pub remedy: Option<String>,
    pub odds: Odds,
}

/// How far to believe what was assumed in place of the unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Odds {
    /// It could go either way, as a probe of the processor does.
    Even,
    /// There is evidence for it: the project asks for the package, or the other branch ends the build.
    Likely,
}

/// Why something is unknown. The names are released: reports and baselines hold them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GapKind {
    CommandNotRun,
    AssumedProbe,
    AssumedMacro,
    UnsetVariable,
    GeneratedFile,
    AbsentFile,
    AbsentHeader,
    AbsentModule,
    AbsentLibrary,
    AbsentPackage,
    UnreadableFile,
    UnparsedSource,
    NotEvaluated,
    UnknownCompiler,
    BuildMachine,
    BuildStopped,
    NeedsCaller,
    NoBuild,
    UnlistedName,
    Optimiser,
    NotModelled,
    LimitReached,
    InternalError,
}

impl GapKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::CommandNotRun => "command-not-run",
            Self::AssumedProbe => "assumed-probe",
            Self::AssumedMacro => "assumed-macro",
            Self::UnsetVariable => "unset-variable",
            Self::GeneratedFile => "generated-file",
            Self::AbsentFile => "absent-file",
            Self::AbsentHeader => "absent-header",
            Self::AbsentModule => "absent-module",
            Self::AbsentLibrary => "absent-library",
            Self::AbsentPackage => "absent-package",
            Self::UnreadableFile => "unreadable-file",
            Self::UnparsedSource => "unparsed-source",
            Self::NotEvaluated => "not-evaluated",
            Self::UnknownCompiler => "unknown-compiler",
            Self::BuildMachine => "build-machine",
            Self::BuildStopped => "build-stopped",
            Self::NeedsCaller => "needs-caller",
            Self::NoBuild => "no-build",
            Self::UnlistedName => "unlisted-name",
            Self::Optimiser => "optimiser",
            Self::NotModelled => "not-modelled",
            Self::LimitReached => "limit-reached",
            Self::InternalError => "internal-error",
        }
    }
}

impl Gap {
    /// A gap with even odds and no remedy.
    pub fn new(kind: GapKind, subject: impl Into<Name>, span: Span, message: impl Into<String>) -> Self {
        Self { span, kind, subject: subject.into(), message: message.into(), remedy: None, odds: Odds::Even }
    }

    pub fn settled_by(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub fn likely(self) -> Self {
        Self { odds: Odds::Likely, ..self }
    }

    /// Every word and fact that rests on a gap points to it.
    pub fn shared(self) -> Arc<Self> {
        Arc::new(self)
    }
}

impl fmt::Display for Gap {
    /// What is unknown, then the remedy.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.remedy {
            Some(remedy) => write!(formatter, "{}; {remedy}", self.message),
            None => formatter.write_str(&self.message),
        }
    }
}

/// Why a value may not be what the real build sees.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Doubt {
    /// The value was taken from a branch or a probe whose outcome was assumed.
    Assumed(Arc<Gap>),
    /// The value is only a placeholder. It may stand for any number of words.
    Unknown(Arc<Gap>),
}

impl Doubt {
    pub fn gap(&self) -> &Arc<Gap> {
        match self {
            Self::Assumed(gap) | Self::Unknown(gap) => gap,
        }
    }
}

/// What a word of a command can change. A word that only picks warnings or optimisation has no aspect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Aspect {
    /// The program itself, or a word whose text is not known.
    Anything,
    /// The sources, objects and libraries, the folders searched for them, and the linker's options.
    Inputs,
    Macro(Name),
    /// Where headers and Fortran modules are looked for.
    Headers,
    /// Relocatable device code, and the other modes of device compilation.
    DeviceMode,
    Architecture,
    /// Position-independent code and visibility.
    Pic,
    /// The language, its standard and its source form, the sizes of types, and the spelling of symbols.
    Dialect,
    /// What the compiler lets pass: `-fcommon`, `-fallow-argument-mismatch`.
    Leniency,
    /// Coverage, sanitisers and link-time optimisation, on which a compile and its link must agree.
    Instrumentation,
}

/// A way in which the real command may differ from a step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StepDoubt {
    pub aspect: Aspect,
    pub doubt: Doubt,
    /// The text of the word in doubt.
    pub text: Name,
    /// The word is not in the command, and may be in the real one.
    pub is_passed_over: bool,
}
