//! What a command does: the steps of a plan.

use std::sync::Arc;

use crate::{Command, Driver, FilePath, Gap, Modes, Mpi, Name, SourceConfig, StepDoubt, WordIndex};

/// An index into [`Plan::steps`](crate::Plan::steps).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StepId(pub u32);

/// One command may be several steps: `gcc a.c b.c` is two compiles and a link.
#[derive(Clone, Debug)]
pub struct Step {
    pub command: Arc<Command>,
    /// The Make goal or CMake target that first needs it.
    pub goal: Option<Name>,
    /// Set where a script chose the build's variables: `USE_CUDA=1`.
    pub configuration: Option<Name>,
    /// For an object that lives only within its command, a made-up path.
    pub output: Option<FilePath>,
    pub action: Action,
    /// Flags that the driver refuses. A command's faults are on its first step.
    pub faults: Vec<FlagFault>,
    /// The ways in which the real command may differ from this one, and that matter.
    pub doubts: Arc<[StepDoubt]>,
}

#[derive(Clone, Debug)]
pub enum Action {
    Compile(Compile),
    Archive(Archive),
    DeviceLink(DeviceLink),
    Link(Link),
    Launch(Launch),
}

#[derive(Clone, Debug)]
pub struct Compile {
    pub driver: Driver,
    pub source: FilePath,
    pub source_word: WordIndex,
    pub config: Arc<SourceConfig>,
    /// Where Fortran modules are written, and also looked for.
    pub module_folder: FilePath,
    pub device: DeviceFlags,
}

/// `ar`, `nvcc -lib` or `ld -r`.
#[derive(Clone, Debug)]
pub struct Archive {
    pub members: Vec<Input>,
    /// `ld -r`: one object, which is linked whole and which nvlink cannot read.
    pub merged: bool,
}

/// `nvcc -dlink`.
#[derive(Clone, Debug)]
pub struct DeviceLink {
    pub driver: Driver,
    pub inputs: Vec<Input>,
    pub search: LibrarySearch,
    pub device: DeviceFlags,
    pub pic: bool,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub driver: Driver,
    pub shared: bool,
    /// In the order in which ld sees them, with those that the driver adds.
    pub inputs: Vec<Input>,
    pub search: LibrarySearch,
    /// Set where the driver runs a device link of its own first.
    pub device: Option<DeviceFlags>,
    pub linker: LinkerKind,
    pub gc_sections: bool,
    /// `-z defs`, `--no-undefined`.
    pub forbids_undefined: bool,
    /// `--unresolved-symbols=ignore-all` and the like.
    pub ignores_undefined: bool,
    pub allows_shlib_undefined: bool,
    pub allows_multiple_definitions: bool,
    pub exports_all: bool,
    /// The start-up code refers to `main`.
    pub needs_main: bool,
    /// `-u`.
    pub forced_undefined: Vec<Name>,
    /// `--defsym`, and what `--wrap` supplies.
    pub forced_defined: Vec<Name>,
    /// `--version-script`, each with its word.
    pub version_scripts: Vec<(FilePath, Option<WordIndex>)>,
    pub loading: crate::Loading,
    pub modes: Modes,
    pub ignored_flags: Vec<IgnoredFlag>,
}

/// A flag that an earlier compiler of the vendor obeyed, and that this one passes over in silence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IgnoredFlag {
    pub word: WordIndex,
    /// The flag that now does its work.
    pub successor: Name,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LinkerKind {
    #[default]
    Bfd,
    Gold,
    Lld,
    Mold,
}

impl LinkerKind {
    /// Whether it goes back to earlier archives.
    pub fn backtracks(self) -> bool {
        matches!(self, Self::Lld | Self::Mold)
    }

    /// Whether it leaves what a shared library lacks to the loader, unless it is told otherwise.
    pub fn trusts_shared_libraries(self) -> bool {
        self == Self::Mold
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LibrarySearch {
    /// `-L` folders with their words, then those of the driver and `LIBRARY_PATH`.
    pub folders: Vec<(FilePath, Option<WordIndex>)>,
    /// Why the build machine may search more: a module, an unset variable, an unknown word.
    pub open: Option<Arc<Gap>>,
}

/// One input of an archive or a link.
#[derive(Clone, Debug)]
pub struct Input {
    pub named: InputName,
    /// `None` where the driver adds it.
    pub word: Option<WordIndex>,
    /// The step that last wrote it, where the plan has one.
    pub made_by: Option<StepId>,
    pub mode: InputMode,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum InputName {
    Path(FilePath),
    /// `-lm` is `m`, and `-l:libm.a` is `:libm.a`.
    Library(Name),
    /// It may define or need anything: an unknown word, an opaque package.
    Unknown(Arc<Gap>),
}

/// The linker's state when it reaches an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct InputMode {
    pub as_needed: bool,
    pub whole_archive: bool,
    /// `-static`, `-Bstatic`.
    pub static_only: bool,
    /// Neighbours with the same number are in one `--start-group`.
    pub group: Option<u16>,
    /// Passed through `-Wl,` or `-Xlinker`, so that nvlink does not see it.
    pub host_only: bool,
    /// After `--start-lib`: an object counts as a member of an archive.
    pub lazy: bool,
    /// `--copy-dt-needed-entries`: what a shared library depends on serves the link too.
    pub copies_needed: bool,
}

/// `mpirun`, `mpiexec` or `srun`.
#[derive(Clone, Debug)]
pub struct Launch {
    /// `None` for `srun`, which serves every MPI.
    pub mpi: Option<Mpi>,
    /// The launcher's own options, without their values.
    pub options: Vec<WordIndex>,
    pub program: Option<(FilePath, WordIndex)>,
    /// The link that last wrote the program, where the same plan has one.
    pub made_by: Option<StepId>,
    /// The MPI of a loaded module, whose libraries the program finds when it starts.
    pub loaded_mpi: Option<Mpi>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DeviceFlags {
    pub platform: GpuPlatform,
    /// What is generated, with the toolkit's default where the command names nothing.
    pub targets: Vec<GpuTarget>,
    /// The words that name architectures, their values included.
    pub architecture_words: Vec<WordIndex>,
    /// The word that turns relocatable device code on or off.
    pub rdc_word: Option<WordIndex>,
    pub lto: bool,
    /// `-ewp`.
    pub extensible_whole_program: bool,
    /// `-ptx`, `-cubin`, `-fatbin`: the output is no object.
    pub device_only: bool,
    /// `-ptx` and its kin: ptxas does not run, whatever the architectures.
    pub stops_before_ptxas: bool,
    /// `-static-global-template-stub`, where it is given.
    pub static_template_stubs: Option<bool>,
    /// `--device-entity-has-hidden-visibility`, where it is given.
    pub hidden_device_entities: Option<bool>,
    /// The driver's device link takes nvcc's objects: nvcc itself, or an HPC compiler under `-cuda`.
    pub links_cuda_objects: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum GpuPlatform {
    #[default]
    Cuda,
    Hip,
}

impl GpuPlatform {
    /// Of a [`GpuTarget::architecture`].
    pub fn architecture_name(self, number: u16) -> String {
        match self {
            Self::Cuda => format!("sm_{number}"),
            Self::Hip => format!("gfx{number:x}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GpuTarget {
    /// 80 for `sm_80`, and 0x90a for `gfx90a`. `None` for `native`, `all` and unknown words.
    pub architecture: Option<u16>,
    pub code: GpuCode,
    /// `None` for the toolkit's default.
    pub word: Option<WordIndex>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GpuCode {
    Sass,
    Ptx,
    Lto,
}

/// A flag that stops the driver.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FlagFault {
    pub word: WordIndex,
    pub kind: FlagFaultKind,
    /// What the driver prints.
    pub toolchain_says: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FlagFaultKind {
    /// The host compiler's flag, given bare to nvcc. It holds the words that pass it on.
    HostFlag {
        forwarded: Vec<String>,
    },
    RemovedArchitecture {
        architecture: u16,
        oldest: u16,
    },
    FutureArchitecture {
        architecture: u16,
        newest: u16,
    },
    MalformedArchitecture {
        corrected: Option<String>,
    },
    /// A value that the flag does not take, or a flag that clashes with another or with the step.
    /// An empty correction removes it.
    Rejected {
        corrected: Option<String>,
    },
}

impl Step {
    pub fn driver(&self) -> Option<&Driver> {
        match &self.action {
            Action::Compile(compile) => Some(&compile.driver),
            Action::DeviceLink(link) => Some(&link.driver),
            Action::Link(link) => Some(&link.driver),
            Action::Archive(_) | Action::Launch(_) => None,
        }
    }

    pub fn compile(&self) -> Option<&Compile> {
        match &self.action {
            Action::Compile(compile) => Some(compile),
            _ => None,
        }
    }

    pub fn link(&self) -> Option<&Link> {
        match &self.action {
            Action::Link(link) => Some(link),
            _ => None,
        }
    }

    pub fn inputs(&self) -> &[Input] {
        match &self.action {
            Action::Archive(archive) => &archive.members,
            Action::DeviceLink(link) => &link.inputs,
            Action::Link(link) => &link.inputs,
            Action::Compile(_) | Action::Launch(_) => &[],
        }
    }
}
