//! CMake, without configuring.

use forelink_model::{Command, FilePath, Patch, Reader, Remedy};
use forelink_toolchain::Toolchain;

use crate::Build;
use crate::recorder::Recorder;
use crate::shell::Status;

#[derive(Default)]
pub(crate) struct Notes {}

/// Evaluates the CMakeLists.txt at the top of a build.
pub(crate) fn evaluate(_recorder: &mut Recorder, _lists: FilePath) {}

/// Runs a `cmake` command of a script or recipe.
pub(crate) fn run(_recorder: &mut Recorder, _command: &Command) -> Status {
    Status::SUCCESS
}

/// Writes a remedy into CMake files.
pub(crate) fn write(_build: &Build, _remedy: &Remedy, _toolchain: &Toolchain, _reader: &Reader) -> Vec<Patch> {
    Vec::new()
}
