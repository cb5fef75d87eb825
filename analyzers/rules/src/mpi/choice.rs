//! Which MPI a compile, a link or a launcher uses, and how far that would hold on another machine.

use forelink_model::{Driver, FileKind, InputName, Mpi, MpiSign, Name, Span, StepId, WordIndex};

use crate::Context;
use crate::certainty::Evidence;

pub(super) const HEADERS: &[&str] = &["mpi.h", "mpif.h", "mpi", "mpi_f08"];

pub(super) struct Choice {
    pub mpi: Mpi,
    pub step: StepId,
    /// The word of the step that brings it in.
    pub word: WordIndex,
    /// It is installed on this machine.
    pub is_here: bool,
    pub span: Span,
}

impl Choice {
    pub fn new(context: &Context, step: StepId, word: WordIndex, mpi: Mpi) -> Self {
        let is_here = mpi.prefix.is_some_and(|prefix| context.files.kind(prefix) == Some(FileKind::Folder));
        let span = match mpi.sign {
            MpiSign::Path(span) | MpiSign::Module(span) => span,
            _ => context.plan.step(step).command.span_of(word),
        };
        Self { mpi, step, word, is_here, span }
    }

    /// The project does not choose it, so another machine may have another.
    pub fn is_default(&self) -> bool {
        self.mpi.sign == MpiSign::Default
    }

    pub fn clashes_with(&self, other: &Self) -> bool {
        self.mpi.family.zip(other.mpi.family).is_some_and(|(own, other)| own != other)
    }

    /// Whether the two would differ wherever the project builds as it does here.
    pub fn certainly_differs_from(&self, other: &Self) -> bool {
        (self.is_here && other.is_here) || (!self.is_default() && !other.is_default())
    }

    /// That the step has the word which makes this choice.
    pub fn evidence(&self) -> Evidence {
        Evidence::Word(self.step, self.word)
    }

    /// "MPICH 4.0 (`mpicc.mpich`)".
    pub fn describe(&self, context: &Context) -> String {
        let command = &context.plan.step(self.step).command;
        let version = self.mpi.version.map(|version| format!(" {version}")).unwrap_or_default();
        let word = command.text_of(self.word).replace(&format!("{}/", command.folder), "");
        let how = match (self.mpi.sign, self.module(context), self.mpi.prefix) {
            (_, Some(module), _) => format!("module {module}"),
            (MpiSign::Path(_), _, Some(prefix)) => {
                format!("`{word}` from {}", context.show(self.step, prefix.join("bin")))
            }
            (MpiSign::Default, ..) if self.word == 0 && !word.contains('/') => {
                format!("`{word}` on this machine")
            }
            _ => format!("`{word}`"),
        };
        format!("{}{version} ({how})", self.mpi.title)
    }

    pub fn module(&self, context: &Context) -> Option<Name> {
        let MpiSign::Module(span) = self.mpi.sign else { return None };
        let modules = &context.plan.step(self.step).command.environment.modules;
        modules.iter().find(|module| module.span() == Some(span)).map(|module| module.text)
    }
}

/// On a Cray, these names are MPI's wrappers.
pub(super) fn may_be_wrapper(driver: &Driver) -> bool {
    matches!(driver.name.as_str(), "cc" | "CC" | "ftn")
}

/// Where a compile's source includes or uses MPI.
pub(super) fn header_of(context: &Context, step: StepId) -> Option<(Name, Span)> {
    context
        .objects
        .get(step)?
        .library_headers
        .iter()
        .copied()
        .find(|(name, _)| HEADERS.contains(&name.as_str()))
}

/// The MPI whose header a compile reads.
pub(super) fn of_compile(context: &Context, step: StepId) -> Option<Choice> {
    header_of(context, step)?;
    let (command, compile) = (&context.plan.step(step).command, context.plan.step(step).compile()?);
    let mpi = compile.config.mpi.clone()?;
    let leads_there = |text: &str| {
        let folder = text.strip_prefix("-I").unwrap_or(text);
        folder.contains('/')
            && context
                .toolchain
                .mpi_of_folder(command.folder.join(folder))
                .is_some_and(|found| found.family == mpi.family)
    };

    let word = if compile.driver.mpi.as_ref() == Some(&mpi) { None } else { command.position(leads_there) };
    // A folder that the command names is no default, even where it is the system's.
    let sign = if word.is_some() { MpiSign::Prefix } else { mpi.sign };
    Some(Choice::new(context, step, word.unwrap_or(0), Mpi { sign, ..mpi }))
}

/// The MPI that serves a link's calls: the first among its libraries. `None` where it has none.
pub(super) fn of_link(context: &Context, step: StepId) -> Option<Choice> {
    let link = context.plan.step(step).link()?;
    let wrapped = link.driver.mpi.clone().map(|mpi| Choice::new(context, step, 0, mpi));
    let mut named = link.inputs.iter().zip(context.linker.inputs(step)).filter_map(|(input, found)| {
        Some((input, input.word?, context.toolchain.mpi_of_library(found.library()?)?))
    });

    let Some((input, word, mut mpi)) = named.next() else { return wrapped };
    let is_searched = matches!(input.named, InputName::Library(name) if name == "mpi");
    if is_searched {
        // `-lmpi` is what the folders lead to, on a machine that has them.
        let mut folders = link.search.folders.iter().filter(|(_, word)| word.is_some());
        let by_folder =
            folders.find_map(|&(folder, word)| Some((word?, context.toolchain.mpi_of_folder(folder)?)));
        if let Some((word, mpi)) = by_folder {
            return Some(Choice::new(context, step, word, mpi));
        }
        if wrapped.is_some() {
            return wrapped;
        }
        if link.search.open.is_some() {
            (mpi.family, mpi.version) = (None, None);
        }
    } else if mpi.sign == MpiSign::Default {
        // `-lmpich` names its MPI as `mpicc.mpich` does.
        mpi.sign = MpiSign::Suffix;
    }
    let is_own = |wrapped: &Choice| mpi.family.is_none() || wrapped.mpi.family == mpi.family;
    wrapped.filter(is_own).or_else(|| Some(Choice::new(context, step, word, mpi)))
}

pub(super) fn links_library(context: &Context, step: StepId, name: Name) -> bool {
    context.linker.inputs(step).iter().filter_map(|found| found.library()).any(|library| library.name == name)
}
