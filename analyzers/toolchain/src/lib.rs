//! What compilers, linkers and libraries do and hold.
#![allow(unused_variables)]

mod commands;
mod headers;
mod libraries;
mod machine;
mod mpi;

pub use commands::*;
pub use headers::*;
pub use libraries::*;
pub use machine::*;
pub use mpi::*;

use std::sync::Arc;

use forelink_model::{Environment, FilePath, Language, SourceConfig, Version};

/// What the user says about the build machine.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolchainOptions {
    /// Ignore what is installed, and use the catalog alone.
    pub no_probe: bool,
    pub cuda_version: Option<Version>,
    pub gcc_version: Option<Version>,
    /// Whether the host compiler passes `--as-needed` unasked.
    pub as_needed: Option<bool>,
    /// Judge by a saved machine, and ignore this one.
    pub site: Option<Arc<Site>>,
}

/// A saved toolchain.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {}

impl Site {
    /// The error is a whole message.
    pub fn parse(text: &str) -> Result<Self, String> {
        Ok(Self {})
    }
}

/// The machine that a build is judged on. It learns lazily, and is shared between threads.
pub struct Toolchain {}

impl Toolchain {
    pub fn new(_options: ToolchainOptions, _environment: &Environment) -> Self {
        Self {}
    }

    /// For the summary: "CUDA 12.9, GCC 12.2, Open MPI 4.1".
    pub fn describe(&self) -> String {
        String::new()
    }

    /// The text of a site profile (TOML), with all that the checks so far have asked of this machine.
    pub fn render_site(&self, name: &str) -> String {
        String::new()
    }

    /// The flags for a source that no build compiles.
    pub fn default_config(&self, _source: FilePath, language: Language) -> SourceConfig {
        SourceConfig::plain(language)
    }
}
