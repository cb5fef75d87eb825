//! Evaluates Make, CMake and shell into plans, and writes fixes to them.

mod cmake;
mod make;
mod shell;

use std::sync::Arc;

use forelink_model::{BuildSystem, Environment, FilePath, Patch, Plan, Reader, Remedy};
use forelink_toolchain::Toolchain;

/// A file that may be the top of a build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub system: BuildSystem,
    pub file: FilePath,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BuildOptions {
    /// As `make NAME=VALUE` or `cmake -DNAME=VALUE`. A script gets them in its environment.
    pub defines: Vec<(String, String)>,
    pub preset: Option<String>,
    pub allow_shell: bool,
    pub environment: Arc<Environment>,
}

/// A plan, and what its front ends need to write fixes to it.
pub struct Build {
    pub plan: Plan,
}

/// The builds that these files may start, each before any that it could cover.
pub fn discover(_files: &[FilePath], _reader: &Reader) -> Vec<Entry> {
    Vec::new()
}

pub fn evaluate(_entry: Entry, _options: &BuildOptions, _toolchain: &Toolchain, _reader: &Reader) -> Build {
    Build { plan: Plan::default() }
}

impl Build {
    /// Ways to write all of a remedy's requests, best first. The caller proves them.
    pub fn write(&self, _remedy: &Remedy, _toolchain: &Toolchain, _reader: &Reader) -> Vec<Patch> {
        Vec::new()
    }
}
