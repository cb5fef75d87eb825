//! The one interface of every build system: find its builds, plan one, and write a change to it.

use std::fmt;
use std::hash::{Hash, Hasher};

use forelink_model::{Command, FilePath, Patch, Reader, Remedy};
use forelink_toolchain::Toolchain;
use rustc_hash::FxHashSet;
use serde::de::Error;

use crate::recorder::Recorder;
use crate::shell::Status;
use crate::{Build, BuildOptions, FRONT_ENDS, Observer};

/// How much a build says about its folder. Builds are checked in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It speaks for its whole folder: a source that it leaves out belongs to another configuration.
    Project,
    /// It speaks only for what it compiles. One that runs a project adds a configuration of it.
    Script,
    /// A record of another build's commands.
    Database,
}

/// What a build is planned with.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    pub options: &'a BuildOptions,
    pub toolchain: &'a Toolchain,
    pub reader: &'a Reader<'a>,
    pub observer: Option<&'a Observer>,
}

impl<'a> Inputs<'a> {
    /// The build whose commands `evaluate` records.
    pub fn record(self, evaluate: impl FnOnce(&mut Recorder<'a>)) -> Build {
        let mut recorder = Recorder::new(self.options, self.toolchain, self.reader);
        recorder.observer = self.observer;
        evaluate(&mut recorder);
        recorder.finish()
    }
}

pub(crate) trait FrontEnd: Sync {
    /// What `--build-system` takes. It is released.
    fn name(&self) -> &'static str;

    fn role(&self) -> Role {
        Role::Project
    }

    /// The names of the files that make a folder part of a project.
    fn build_files(&self) -> &'static [&'static str];

    /// Whether a file may be the top of a build. `listed` holds every file that is being checked.
    fn starts_build(&self, file: FilePath, listed: &FxHashSet<FilePath>, reader: &Reader) -> bool;

    /// Whether a file that the user names is a build of this kind, whatever it is called.
    fn could_read(&self, _file: FilePath, _text: &str, _reader: &Reader) -> bool {
        false
    }

    /// Those of its `tops` that others may use. They are planned last, so that their users can cover them.
    fn likely_parts(&self, _tops: &[FilePath], _reader: &Reader) -> FxHashSet<FilePath> {
        FxHashSet::default()
    }

    /// A folder that holds an entry of this name, and none of the build files, is where it builds.
    fn output_marker(&self) -> Option<&'static str> {
        None
    }

    /// A folder of this name is its own, even among the sources.
    fn output_folder(&self) -> Option<&'static str> {
        None
    }

    fn plan(&self, top: FilePath, inputs: Inputs) -> Build;

    /// Ways to write all of a remedy's requests into its files, best first. See [`crate::fix_search`].
    fn write(&self, build: &Build, remedy: &Remedy, toolchain: &Toolchain, reader: &Reader) -> Vec<Patch>;

    /// The programs by which a script or recipe runs it.
    fn programs(&self) -> &'static [&'static str] {
        &[]
    }

    /// Runs one of its programs. `None` leaves the command to the shell.
    fn run(&self, _recorder: &mut Recorder, _command: &Command) -> Option<Status> {
        None
    }
}

/// One of the build systems that forelink reads.
#[derive(Clone, Copy)]
pub struct BuildSystem(pub(crate) &'static dyn FrontEnd);

impl BuildSystem {
    pub fn all() -> impl Iterator<Item = Self> {
        FRONT_ENDS.iter().copied().map(Self)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|system| system.name() == name)
    }

    /// The one that a program such as `cmake` belongs to.
    pub(crate) fn run_by(program: &str) -> Option<Self> {
        Self::all().find(|system| system.0.programs().contains(&program))
    }

    /// The one whose build files have this name.
    pub fn of_file(name: &str) -> Option<Self> {
        Self::all().find(|system| system.0.build_files().contains(&name))
    }

    pub fn name(self) -> &'static str {
        self.0.name()
    }

    pub fn role(self) -> Role {
        self.0.role()
    }
}

/// The names of the files that make a folder part of a project, in any build system.
pub fn build_files() -> impl Iterator<Item = &'static str> {
    FRONT_ENDS.iter().flat_map(|front_end| front_end.build_files()).copied()
}

/// Whether a folder is where some build system builds. `holds` tells whether it has an entry of that name.
pub fn is_build_output(holds: impl Fn(&str) -> bool) -> bool {
    FRONT_ENDS.iter().any(|front_end| {
        front_end.output_marker().is_some_and(&holds)
            && !front_end.build_files().iter().any(|name| holds(name))
    })
}

/// Whether every folder of this name belongs to a build system.
pub fn is_output_folder(name: &str) -> bool {
    FRONT_ENDS.iter().any(|front_end| front_end.output_folder() == Some(name))
}

impl PartialEq for BuildSystem {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for BuildSystem {}

impl Hash for BuildSystem {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl fmt::Debug for BuildSystem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl<'de> serde::Deserialize<'de> for BuildSystem {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let name = String::deserialize(input)?;
        Self::named(&name).ok_or_else(|| {
            let known: Vec<_> = Self::all().map(Self::name).collect();
            D::Error::custom(format!("unknown variant `{name}`, expected one of `{}`", known.join("`, `")))
        })
    }
}
