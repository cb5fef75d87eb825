//! What a run of Meson starts from: its folders, its options and its environment.

use std::sync::Arc;

use forelink_model::{Command, Environment, FilePath, Gap, Name, Reader};

use super::{BUILD_FILE, PRIVATE_FOLDER};
use crate::machine::environment_with_defines;
use crate::recorder::Recorder;
use crate::traced::Traced;

/// The commands of `meson` that configure nothing.
const OTHER_COMMANDS: [&str; 14] = [
    "compile",
    "configure",
    "devenv",
    "dist",
    "env2mfile",
    "format",
    "help",
    "init",
    "install",
    "introspect",
    "rewrite",
    "subprojects",
    "test",
    "wrap",
];

/// The options of `meson setup` that take no value.
const SWITCHES: [&str; 8] = [
    "debug",
    "werror",
    "strip",
    "reconfigure",
    "wipe",
    "clearcache",
    "prefer-static",
    "fatal-meson-warnings",
];

pub struct Setup {
    pub source: FilePath,
    pub build: FilePath,
    /// Later ones replace earlier ones.
    pub settings: Vec<(String, Traced)>,
    pub environment: Arc<Environment>,
    pub doubt: Option<Arc<Gap>>,
}

impl Setup {
    /// As the user would configure the project, or as an existing build folder has it.
    pub fn for_project(recorder: &Recorder, source: FilePath) -> Self {
        let reader = recorder.reader;
        let existing = configured_folder(source, reader);
        let unused = ["build", "build.meson"]
            .map(|name| source.join(name))
            .into_iter()
            .find(|&it| reader.kind(it).is_none());

        let mut settings = existing.map(|folder| recorded_settings(folder, reader)).unwrap_or_default();
        settings.extend(
            recorder.options.defines.iter().map(|(name, value)| (name.clone(), Traced::outside(value))),
        );
        Self {
            source,
            build: existing.or(unused).unwrap_or(source.join("build")),
            settings,
            environment: environment_with_defines(recorder),
            doubt: None,
        }
    }

    /// What a `meson` of a script or recipe configures. `None` for its other commands.
    pub fn for_command(command: &Command, reader: &Reader) -> Option<Self> {
        let first = command.text_of(1);
        if OTHER_COMMANDS.contains(&first) || first.is_empty() {
            return None;
        }

        let (mut folders, mut settings) = (Vec::new(), Vec::new());
        let mut doubt = command.doubt.as_ref().map(|doubt| doubt.gap().clone());
        let mut words = command.words.iter().skip(1 + usize::from(first == "setup")).map(Traced::from);
        while let Some(word) = words.next() {
            let setting = match (word.as_str().strip_prefix("-D"), word.as_str().strip_prefix("--")) {
                (Some(""), _) => words.next().unwrap_or_default(),
                (Some(rest), _) => word.slice_of(rest),
                (_, Some(rest)) if rest.contains('=') => word.slice_of(rest),
                (_, Some(switch)) if SWITCHES.contains(&switch) => Traced::outside(format!("{switch}=true")),
                (_, Some(name)) => words.next().unwrap_or_default().affixed(&format!("{name}="), ""),
                _ => {
                    doubt = doubt.or(word.unknown_gap().cloned());
                    folders.push(command.folder.join(word.as_str()));
                    continue;
                }
            };
            if let Some((name, value)) = setting.as_str().split_once('=') {
                let name =
                    if word.as_str().starts_with("--") { name.replace('-', "_") } else { name.to_owned() };
                settings.push((name, setting.slice_of(value)));
            }
        }

        // The two folders may come in either order.
        folders.resize(2, command.folder);
        let is_source_first = reader.is_file(folders[0].join(BUILD_FILE));
        let (source, build) =
            if is_source_first { (folders[0], folders[1]) } else { (folders[1], folders[0]) };
        Some(Self { source, build, settings, environment: command.environment.clone(), doubt })
    }

    /// The options, as the name of a configuration.
    pub fn name(&self) -> Option<Name> {
        let settings: Vec<_> =
            self.settings.iter().map(|(name, value)| format!("{name}={}", value.as_str())).collect();
        (!settings.is_empty()).then(|| settings.join(" ").into())
    }

    pub fn build_folder_of(&self, source_folder: FilePath) -> FilePath {
        self.build.join(&source_folder.relative_to(self.source))
    }
}

fn configured_folder(source: FilePath, reader: &Reader) -> Option<FilePath> {
    // A folder beside the project may be another project's.
    let is_own = |folder: FilePath| {
        let info = reader.read(folder.join("meson-info/meson-info.json"));
        info.map_or(folder.parent() == source, |info| {
            info.as_str().contains(&format!("\"source\": \"{source}\""))
        })
    };
    crate::configured::latest_build_folder(source, &format!("{PRIVATE_FOLDER}/cmd_line.txt"), reader, is_own)
}

/// The options that a build folder was configured with.
fn recorded_settings(folder: FilePath, reader: &Reader) -> Vec<(String, Traced)> {
    let Ok(text) = reader.read(folder.join(PRIVATE_FOLDER).join("cmd_line.txt")) else { return Vec::new() };
    let settings = ini_section(text.as_str(), "options");
    settings.map(|(name, value)| (name.to_owned(), Traced::outside(value))).collect()
}

/// The `name = value` lines of the sections whose names start like this.
pub fn ini_section<'t>(text: &'t str, section: &'t str) -> impl Iterator<Item = (&'t str, &'t str)> {
    let mut is_within = false;
    text.lines().filter_map(move |line| {
        if let Some(name) = line.trim().strip_prefix('[') {
            is_within = name.starts_with(section);
        }
        let (name, value) = line.split_once('=').filter(|_| is_within && !line.starts_with(['#', ';']))?;
        Some((name.trim(), value.trim()))
    })
}
