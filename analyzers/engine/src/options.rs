//! What the command line or the editor asks for. It takes precedence over `forelink.toml`.

use std::sync::Arc;

use forelink_buildfiles::BuildSystem;
use forelink_model::{Environment, FilePath, Name, Origin, Version, Word};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub defines: Vec<(String, String)>,
    pub build_system: Option<BuildSystem>,
    pub preset: Option<String>,
    pub cuda_version: Option<Version>,
    pub no_probe: bool,
    /// This is the build machine.
    pub here: bool,
    /// No settings file can turn this on.
    pub allow_shell: bool,
    /// The name of a site profile.
    pub site: Option<String>,
    /// Check only this one of the named configurations.
    pub configuration: Option<String>,
    pub baseline: Option<FilePath>,
    /// Report what a baseline holds too.
    pub ignore_baseline: bool,
    /// Read this machine, whatever the settings say, as saving a site profile must.
    pub ignore_site: bool,
    pub environment: Arc<Environment>,
}

/// The environment that forelink itself was started in.
pub fn process_environment() -> Arc<Environment> {
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        Some((Name::from(name.to_str()?), Word::new(value.to_str()?, Origin::Outside)))
    });
    Arc::new(Environment { variables: variables.collect(), ..Environment::default() })
}
