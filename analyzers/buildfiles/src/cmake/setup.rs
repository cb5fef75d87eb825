//! What a run of CMake starts from: its folders and its initial cache.

use std::sync::Arc;

use forelink_model::{Doubt, Environment, FilePath, Gap, GapKind, Origin, Reader, Span, Word};

use super::LISTS;
use super::language::syntax;
use super::presets::Presets;
use crate::configured::latest_build_folder;
use crate::recorder::Recorder;
use crate::traced::Traced;
use crate::{BuildSystem, Entry};

const CACHE: &str = "CMakeCache.txt";
/// How far up the top of a project is looked for.
const MAX_LEVELS: usize = 8;

const WRAPPERS: [(&str, &str, &str); 3] =
    [("CC", "C", "mpicc"), ("CXX", "CXX", "mpicxx"), ("FC", "Fortran", "mpif90")];

#[derive(Clone)]
pub struct Setup {
    pub source: FilePath,
    pub binary: FilePath,
    /// Later entries replace earlier ones.
    pub cache: Vec<(String, Traced)>,
    /// `cmake -C`.
    pub initial_scripts: Vec<FilePath>,
    pub environment: Arc<Environment>,
    /// The build folder is already configured, and this is the build that starts from it.
    pub configured_for: Option<Entry>,
}

impl Setup {
    pub fn new(source: FilePath, binary: FilePath, environment: Arc<Environment>) -> Self {
        Self {
            source,
            binary,
            cache: Vec::new(),
            initial_scripts: Vec::new(),
            environment,
            configured_for: None,
        }
    }

    /// As the user would configure the project: by a preset, or as an existing build folder has it.
    /// `lists` is the file whose build is planned.
    pub fn for_project(recorder: &mut Recorder, source: FilePath, lists: FilePath) -> Self {
        let (options, reader) = (recorder.options, recorder.reader);
        let unused = ["build", "build.cmake"]
            .map(|name| source.join(name))
            .into_iter()
            .find(|&it| reader.kind(it).is_none());
        let mut setup =
            Self::new(source, unused.unwrap_or(source.join("build")), options.environment.clone());

        let is_own = |folder| cache_entries(folder, source, reader).is_some();
        let existing = latest_build_folder(source, CACHE, reader, is_own);
        let presets = Presets::read(source, &options.environment, reader);
        let preset = options
            .preset
            .as_deref()
            .or(presets.obvious().filter(|_| existing.is_none() && options.defines.is_empty()));

        match (preset, existing) {
            (Some(name), _) => setup.apply_preset(recorder, name),
            (None, Some(folder)) => setup.binary = folder,
            (None, None) => {}
        }

        setup.adopt_documented_wrappers(reader);
        if let Some(entries) = cache_entries(setup.binary, source, reader) {
            // Such a generator names every file otherwise than predicted.
            let is_multiple = entries
                .iter()
                .any(|(name, value)| name == "CMAKE_GENERATOR" && value.as_str().contains("Multi"));
            setup.configured_for =
                (!is_multiple).then_some(Entry { system: BuildSystem(&super::Cmake), file: lists });
            setup.cache.splice(..0, entries);
        }
        setup.cache.extend(
            options.defines.iter().map(|(name, value)| (untyped(name).to_owned(), Traced::outside(value))),
        );
        setup
    }

    /// A project that never looks for MPI may be meant for MPI's wrappers, which its scripts or README then name.
    fn adopt_documented_wrappers(&mut self, reader: &Reader) {
        let Ok(lists) = reader.read(self.source.join(LISTS)) else { return };
        let squeezed: String = lists.as_str().to_ascii_lowercase().split_whitespace().collect();
        if squeezed.contains("find_package(mpi") || squeezed.contains("findmpi") {
            return;
        }

        let is_guide =
            |name: &str| name.ends_with(".sh") || name.starts_with("README") || name.starts_with("INSTALL");
        for folder in ["", "build", "scripts"].map(|name| self.source.join(name)) {
            let entries = reader.list(folder);
            let guides = entries
                .iter()
                .filter(|(name, _)| is_guide(name))
                .filter_map(|(name, _)| reader.read(folder.join(name)).ok());
            for guide in guides.filter(|guide| guide.as_str().contains("cmake ")) {
                for (variable, language, wrapper) in WRAPPERS {
                    let settings = [
                        format!("CMAKE_{language}_COMPILER=mpi"),
                        format!(" {variable}=mpi"),
                        format!("\n{variable}=mpi"),
                    ];
                    if settings.iter().any(|setting| guide.as_str().contains(setting)) {
                        let variables = &mut Arc::make_mut(&mut self.environment).variables;
                        variables
                            .entry(variable.into())
                            .or_insert_with(|| documented(wrapper, language, self.source));
                    }
                }
            }
        }
    }

    pub fn apply_preset(&mut self, recorder: &mut Recorder, name: &str) {
        let presets = Presets::read(self.source, &self.environment, recorder.reader);
        let Some(preset) = presets.resolve(name) else {
            let known = presets.usable().join(", ");
            let others =
                if known.is_empty() { "the project has none".into() } else { format!("there are {known}") };
            let message = format!("there is no configure preset `{name}`, so none was used");
            return recorder.gap(
                Gap::new(GapKind::NoBuild, name, Span::at(self.source.join(LISTS), 0), message)
                    .settled_by(others)
                    .shared(),
            );
        };

        self.binary = preset.binary_folder.unwrap_or(self.binary);
        self.cache.extend(
            preset.cache.into_iter().map(|(name, value, span)| (name, Traced::computed(value, span))),
        );

        for (variable, value) in preset.environment {
            Arc::make_mut(&mut self.environment)
                .variables
                .insert(variable.into(), Word::new(&value, Origin::Outside));
        }
    }
}

/// A compiler that only the project's instructions name.
fn documented(wrapper: &str, language: &str, source: FilePath) -> Word {
    let variable = format!("CMAKE_{language}_COMPILER");
    let message = format!("the compiler is taken to be `{wrapper}`, which the project's instructions name");
    let gap = Gap::new(GapKind::UnknownCompiler, variable.as_str(), Span::at(source.join(LISTS), 0), message);
    let gap = gap.settled_by(format!("say so with -D {variable}={wrapper}")).likely();
    Word { doubt: Some(Doubt::Assumed(gap.shared())), ..Word::new(wrapper, Origin::Outside) }
}

/// `NAME:BOOL` is `NAME`.
pub fn untyped(name: &str) -> &str {
    name.split(':').next().unwrap_or(name)
}

/// The entries of a folder's cache, where it is that of this source folder. Searches that failed are left out,
/// since CMake repeats them.
fn cache_entries(folder: FilePath, source: FilePath, reader: &Reader) -> Option<Vec<(String, Traced)>> {
    let text = reader.read(folder.join(CACHE)).ok()?;
    let lines = text.as_str().lines().filter(|line| !line.starts_with(['#', '/']));
    let entries: Vec<_> =
        lines.filter_map(|line| line.split_once('=')).map(|(name, value)| (untyped(name), value)).collect();
    entries
        .iter()
        .find(|&&(name, value)| name == "CMAKE_HOME_DIRECTORY" && FilePath::new(value) == source)?;
    let is_result = |name: &str| name.ends_with("-ADVANCED") || name.starts_with("CMAKE_COMMAND");
    let kept = entries.into_iter().filter(|(name, value)| !is_result(name) && !value.ends_with("-NOTFOUND"));
    Some(kept.map(|(name, value)| (name.to_owned(), Traced::outside(value))).collect())
}

/// Whether a folder's CMakeLists.txt calls these commands.
pub fn calls(folder: FilePath, commands: &[&str], reader: &Reader) -> Option<bool> {
    let lists = folder.join(LISTS);
    let block = syntax::parse(lists, reader.read(lists).ok()?.as_str()).ok()?;
    let mut missing = commands.to_vec();
    syntax::walk(&block, &mut |call| missing.retain(|&name| call.name != name));
    Some(missing.is_empty())
}

pub fn starts_project(folder: FilePath, reader: &Reader) -> bool {
    calls(folder, &["project", "cmake_minimum_required"], reader) != Some(false)
}

/// The nearest project above a folder.
pub fn enclosing_project(folder: FilePath, reader: &Reader) -> Option<FilePath> {
    let mut above = folder.ancestors().skip(1).take(MAX_LEVELS);
    above.find(|&above| reader.is_file(above.join(LISTS)) && starts_project(above, reader))
}

/// The subdirectories that a folder's CMakeLists.txt names in any branch, and theirs in turn.
pub fn named_subdirectories(
    top: FilePath,
    is_read: impl Fn(FilePath) -> bool,
    reader: &Reader,
) -> Vec<FilePath> {
    let mut found = vec![top];
    let mut next = 0;
    while let Some(&folder) = found.get(next) {
        next += 1;
        let lists = folder.join(LISTS);
        let Some(text) =
            reader.read(lists).ok().filter(|text| text.as_str().to_ascii_lowercase().contains("add_subdir"))
        else {
            continue;
        };
        syntax::walk(&syntax::parse(lists, text.as_str()).unwrap_or_default(), &mut |call| {
            let below = folder.join(call.word(0).trim_start_matches("${CMAKE_CURRENT_SOURCE_DIR}/"));
            if call.name == "add_subdirectory"
                && below.is_within(folder)
                && below.as_str().len() < 4096
                && !found.contains(&below)
            {
                found.push(below);
            }
        });
    }
    found.retain(|&folder| !is_read(folder));
    found
}
