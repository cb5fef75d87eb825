//! Options and settings, merged into what an analysis runs under.

use std::collections::BTreeMap;
use std::sync::Arc;

use forelink_buildfiles::{BuildOptions, BuildSystem, build_files};
use forelink_model::{Environment, FilePath, Files, Name, ReadError, Reader, Reads, Text};
use forelink_sources::cfamily::HeaderCache;
use forelink_toolchain::{Site, Toolchain, ToolchainOptions};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::baseline::Baseline;
use crate::memory::MemoryBound;
use crate::settings::{self, Problem, RuleLevels, Settings, Target, did_you_mean};
use crate::{Error, Options, site};

pub(crate) struct Setup {
    /// The folder of `forelink.toml` or, without one, the checked folder.
    pub home: FilePath,
    pub build_system: Option<BuildSystem>,
    pub configuration_names: Vec<String>,
    pub configurations: Vec<Arc<Configuration>>,
    /// The named and default configurations that are not being checked. A fix must not harm them.
    pub other_configurations: Vec<Arc<Configuration>>,
    pub rules: RuleLevels,
    pub baseline: Option<Baseline>,
    /// No flag narrows or changes the builds, and no build above may use these files.
    pub checks_everything: bool,
    pub memory: MemoryBound,
    pub reads: Reads,
    excludes: Gitignore,
}

#[derive(Clone)]
pub(crate) struct Configuration {
    pub name: Option<Name>,
    /// The name of its site profile.
    pub site: Option<String>,
    pub build: BuildOptions,
    /// What the settings say of the toolchain.
    pub target: Target,
    pub toolchain: Arc<Toolchain>,
    pub headers: Arc<HeaderCache>,
}

impl Setup {
    pub fn load(root: FilePath, options: &Options, files: &Files) -> Result<Self, Error> {
        let recording = Reader::new(files);
        let reader = &recording;
        let (home, settings) = find_settings(root, reader)?;
        tracing::debug!(root = root.as_str(), home = home.as_str(), "read the settings");

        let baseline = options.baseline.or_else(|| Some(home.join(settings.baseline.as_ref()?)));
        let baseline = match baseline.filter(|_| !options.ignore_baseline) {
            Some(file) => Some(Baseline::parse(file, read(file, reader)?.as_str())?),
            None => None,
        };
        let mut excludes = GitignoreBuilder::new(home.as_path());
        for pattern in &settings.exclude {
            // Reading the settings has checked each pattern.
            let _ = excludes.add_line(None, &pattern.0);
        }

        let configurations = configurations(home, &settings, options, reader)?;
        Ok(Self {
            home,
            build_system: options.build_system.or(settings.build_system),
            configuration_names: settings.configurations.keys().cloned().collect(),
            other_configurations: other_configurations(home, &settings, options, &configurations, reader),
            configurations,
            rules: settings.rules,
            baseline,
            checks_everything: home == root && !chooses_builds(options) && !has_build_above(root, reader),
            memory: MemoryBound::of(&options.environment),
            reads: recording.finish(),
            excludes: excludes.build().unwrap_or_else(|_| Gitignore::empty()),
        })
    }

    pub fn excludes(&self, path: FilePath, is_folder: bool) -> bool {
        !self.excludes.is_empty()
            && path.is_within(self.home)
            && self.excludes.matched_path_or_any_parents(path.as_path(), is_folder).is_ignore()
    }
}

/// Whether the command line asks for other builds than the settings describe.
fn chooses_builds(options: &Options) -> bool {
    !options.defines.is_empty()
        || options.build_system.is_some()
        || options.preset.is_some()
        || options.configuration.is_some()
        || options.cuda_version.is_some()
        || options.site.is_some()
}

fn has_build_above(root: FilePath, reader: &Reader) -> bool {
    let is_repository = reader.kind(root.join(".git")).is_some();
    !is_repository && build_files().any(|name| reader.is_file(root.parent().join(name)))
}

pub(crate) fn read(file: FilePath, reader: &Reader) -> Result<Arc<Text>, Problem> {
    reader.read(file).map_err(|error| Problem::in_file(file, format!("this file {error}")))
}

/// `start`, then each folder above it up to the top of its repository.
pub(crate) fn repository_folders(start: FilePath, reader: &Reader) -> Vec<FilePath> {
    let mut folders = vec![start];
    let mut folder = start;
    while folder.as_str() != "/" && reader.kind(folder.join(".git")).is_none() {
        // Above a link lies the folder of its target.
        folder = folder.join("..");
        folders.push(folder);
    }
    folders
}

/// The nearest settings at or above `root`, within its repository.
fn find_settings(root: FilePath, reader: &Reader) -> Result<(FilePath, Settings), Problem> {
    for folder in repository_folders(root, reader) {
        let file = folder.join(settings::FILE_NAME);
        if !matches!(reader.read(file), Err(ReadError::Absent)) {
            return Ok((folder, Settings::parse(file, read(file, reader)?.as_str())?));
        }
    }
    Ok((root, Settings::default()))
}

fn configurations(
    home: FilePath,
    settings: &Settings,
    options: &Options,
    reader: &Reader,
) -> Result<Vec<Arc<Configuration>>, Error> {
    let named = &settings.configurations;
    let unnamed = settings::Configuration::default();
    let chosen: Vec<_> = match &options.configuration {
        Some(name) => {
            let hint = || did_you_mean(name, named.keys().map(String::as_str));
            let unknown =
                || Error::Usage(format!("{} has no configuration `{name}`{}", settings::FILE_NAME, hint()));
            vec![(Some(name), named.get(name).ok_or_else(unknown)?)]
        }
        None if named.is_empty() => vec![(None, &unnamed)],
        None => named.iter().map(|(name, own)| (Some(name), own)).collect(),
    };

    chosen.into_iter().map(|(name, own)| configuration(home, settings, name, own, options, reader)).collect()
}

fn other_configurations(
    home: FilePath,
    settings: &Settings,
    options: &Options,
    checked: &[Arc<Configuration>],
    reader: &Reader,
) -> Vec<Arc<Configuration>> {
    // The user has allowed the commands of their own configuration, and another may download or install.
    let plain = Options { defines: Vec::new(), preset: None, allow_shell: false, ..options.clone() };
    let unnamed = settings::Configuration::default();
    let named = settings.configurations.iter().map(|(name, own)| (Some(name), own));

    let mut others: Vec<Arc<Configuration>> = Vec::new();
    for (name, own) in named.chain([(None, &unnamed)]) {
        let (target, build) =
            (own.toolchain.or(&settings.toolchain), build_options(own, settings, &plain, Arc::default()));
        let is_same = |known: &Arc<Configuration>| {
            known.target == target
                && known.build.defines == build.defines
                && known.build.preset == build.preset
        };
        if checked.iter().chain(&others).any(is_same) {
            continue;
        }

        others.extend(match checked.iter().find(|known| known.target == target) {
            // What has been learnt of the toolchain and the headers serves both.
            Some(twin) => {
                let build = BuildOptions { environment: twin.build.environment.clone(), ..build };
                Some(Arc::new(Configuration { build, ..Configuration::clone(twin) }))
            }
            // A site profile that is not there fails only the check that asks for it.
            None => configuration(home, settings, name, own, &plain, reader).ok(),
        });
    }
    others
}

fn configuration(
    home: FilePath,
    settings: &Settings,
    name: Option<&String>,
    own: &settings::Configuration,
    options: &Options,
    reader: &Reader,
) -> Result<Arc<Configuration>, Error> {
    let target = own.toolchain.or(&settings.toolchain);
    let toolchain = toolchain_options(home, target.clone(), options, reader)?;

    // With a site, this machine's variables would make the verdict differ from machine to machine.
    let saved = |site: &Arc<Site>| {
        Arc::new(Environment { variables: site.variables().collect(), ..Environment::default() })
    };
    let environment = toolchain.site.as_ref().map_or_else(|| options.environment.clone(), saved);
    Ok(Arc::new(Configuration {
        name: name.map(|name| Name::from(name)),
        site: toolchain.site.as_ref().map(|site| site.name().to_owned()),
        target,
        toolchain: Arc::new(Toolchain::new(toolchain, &environment)),
        build: build_options(own, settings, options, environment),
        headers: Arc::default(),
    }))
}

fn build_options(
    own: &settings::Configuration,
    settings: &Settings,
    options: &Options,
    environment: Arc<Environment>,
) -> BuildOptions {
    let stored = settings.variables.iter().chain(&own.variables);
    let stored: BTreeMap<_, _> = stored.map(|(name, value)| (name.clone(), value.to_string())).collect();
    let kept = stored.into_iter().filter(|(name, _)| options.defines.iter().all(|(given, _)| given != name));
    BuildOptions {
        max_steps_through_tools: None,
        folders_of_other_systems: Vec::new(),
        defines: kept.chain(options.defines.iter().cloned()).collect(),
        preset: options.preset.as_ref().or(own.preset.as_ref()).or(settings.preset.as_ref()).cloned(),
        allow_shell: options.allow_shell,
        environment,
    }
}

fn toolchain_options(
    home: FilePath,
    target: Target,
    options: &Options,
    reader: &Reader,
) -> Result<ToolchainOptions, Error> {
    let target = if options.ignore_site { Target::default() } else { target };
    let site = options.site.as_ref().or(target.site.as_ref());
    Ok(ToolchainOptions {
        no_probe: options.no_probe || target.probe == Some(false),
        here: options.here || target.here == Some(true),
        cuda_version: options.cuda_version.or(target.cuda_version),
        gcc_version: target.gcc_version,
        as_needed: target.as_needed,
        site: site.map(|name| site::load(home, name, reader)).transpose()?,
    })
}
