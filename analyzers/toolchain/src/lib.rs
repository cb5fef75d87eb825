//! What compilers, linkers and libraries do and hold.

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

    /// The flags for a source that no build compiles.
    pub fn default_config(&self, _source: FilePath, language: Language) -> SourceConfig {
        SourceConfig::plain(language)
    }
}
