use std::sync::Arc;

use forelink_model::*;

use crate::Toolchain;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    Compiler,
    Archiver,
    Linker,
    Launcher,
}

/// What a program's name or path says that it is, without looking at any file.
pub fn program_kind(program: &str) -> Option<ProgramKind> {
    None
}

/// What a command does.
#[derive(Clone, Debug, Default)]
pub struct Interpretation {
    /// In order, with `goal`, `configuration` and every `made_by` unset. `gcc a.c b.c` is two compiles with
    /// made-up outputs, and a link whose inputs are those paths. Empty for `gcc --version`.
    pub steps: Vec<Step>,
    pub gaps: Vec<Arc<Gap>>,
    /// Files that it writes and no step stands for: the output of `-E`, `-M` or `-S`.
    pub other_outputs: Vec<FilePath>,
    /// `ar r`, `ar q`: the archive keeps the members that it had, apart from those of the same file name.
    pub extends_archive: bool,
}

impl Toolchain {
    /// `None` where the program is no compiler, archiver, linker or launcher. An unknown program that is
    /// called like a compiler (`foo -c a.c -o a.o`) is `Vendor::Unknown`, with a gap.
    pub fn interpret(&self, command: &Arc<Command>, reader: &Reader) -> Option<Interpretation> {
        None
    }

    /// The compiler that a word names, seen through links and wrapper scripts.
    pub fn driver(&self, program: &Word, place: Place) -> Option<Driver> {
        None
    }
}

/// Where a program is looked for.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub folder: FilePath,
    /// Its PATH and modules count. Without a PATH, the machine's is used.
    pub environment: &'a Environment,
    pub reader: &'a Reader<'a>,
}

/// The real architectures that a toolkit accepts, in rising order: 80 for `sm_80`.
pub fn cuda_architectures(toolkit: Version) -> Vec<u16> {
    Vec::new()
}

pub fn default_cuda_architecture(toolkit: Version) -> u16 {
    52
}
