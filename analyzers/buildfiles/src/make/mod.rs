//! GNU Make.

use forelink_model::{Command, FilePath, Patch, Reader, Remedy};
use forelink_toolchain::Toolchain;

use crate::Build;
use crate::recorder::Recorder;
use crate::shell::Status;

#[derive(Default)]
pub(crate) struct Notes {}

/// Evaluates every goal of the Makefile at the top of a build.
pub(crate) fn evaluate(_recorder: &mut Recorder, _makefile: FilePath) {}

/// Runs a `make` command of a script or recipe.
pub(crate) fn run(_recorder: &mut Recorder, _command: &Command) -> Status {
    Status::SUCCESS
}

/// Writes a remedy into Makefiles and scripts.
pub(crate) fn write(_build: &Build, _remedy: &Remedy, _toolchain: &Toolchain, _reader: &Reader) -> Vec<Patch> {
    Vec::new()
}
