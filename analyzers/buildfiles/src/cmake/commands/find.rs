//! `find_library`, `find_path`, `find_file` and `find_program`.

use forelink_model::{Doubt, FileKind, FilePath, GapKind, Name, Origin};

use super::call::{Sections, keywords};
use super::{Call, Done, files};
use crate::cmake::language::{Interpreter, values};
use crate::traced::Traced;
use crate::wildcard;

const KEYWORDS: &str = "NAMES HINTS PATHS PATH_SUFFIXES DOC REQUIRED NO_CACHE NAMES_PER_DIR NO_DEFAULT_PATH VALIDATOR \
    NO_PACKAGE_ROOT_PATH NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH NO_SYSTEM_ENVIRONMENT_PATH NO_CMAKE_SYSTEM_PATH \
    NO_CMAKE_INSTALL_PREFIX CMAKE_FIND_ROOT_PATH_BOTH ONLY_CMAKE_FIND_ROOT_PATH NO_CMAKE_FIND_ROOT_PATH REGISTRY_VIEW";

const VENDOR_LIBRARIES: [&str; 7] = ["mkl", "flexiblas", "blis", "essl", "armpl", "sci_", "nvpl"];

const SEARCH_WORK: usize = 20;

pub fn find(cmake: &mut Interpreter, call: &Call) -> Done {
    let variable = call.needed(0)?;
    if cmake
        .variables
        .get(variable)
        .is_some_and(|known| !values::is_not_found(known.value.as_str()) && !known.value.is_empty())
    {
        return Some(());
    }

    let sections = call.sections(1, &keywords(KEYWORDS));
    let is_short = !sections.has("NAMES") && !sections.has("HINTS") && !sections.has("PATHS");
    let (named, listed_folders) = sections.leading.split_at(if is_short {
        sections.leading.len().min(1)
    } else {
        sections.leading.len()
    });

    let names = named.iter().chain(sections.values("NAMES")).chain(sections.values("NAMES_PER_DIR"));
    let names: Vec<Traced> = names.flat_map(values::items).collect();
    let folders = folders(cmake, call, &sections, listed_folders);
    cmake.spend(names.len().saturating_mul(SEARCH_WORK + folders.len()));
    let found = names.iter().take_while(|_| !cmake.is_exhausted()).find_map(|name| {
        let path = search(cmake, call, name.as_str(), &folders, !sections.has("NO_DEFAULT_PATH"))?;
        Some(with_origin_of(name, path, call))
    });

    let value =
        found.unwrap_or_else(|| missed(cmake, call, &sections, names.first().map_or("", Traced::as_str)));
    if cmake.variables.normal(Name::from(variable)).is_some() || sections.has("NO_CACHE") {
        cmake.set(variable, value.clone());
    }
    cmake.set_cache(variable, value);
    Some(())
}

/// In `/usr/lib/libfftw3.so` the name is what the author wrote, and what a fix would change.
fn with_origin_of(name: &Traced, path: FilePath, call: &Call) -> Traced {
    match path
        .as_str()
        .rsplit_once(name.as_str())
        .filter(|(_, suffix)| !suffix.contains('/') && !name.is_empty())
    {
        Some((before, after)) if call.name == "find_library" => values::between(before, name, after),
        _ => Traced::computed(path.as_str(), call.span),
    }
}

fn missed(cmake: &mut Interpreter, call: &Call, sections: &Sections, name: &str) -> Traced {
    let variable = call.text(0);
    let gap = cmake
        .gap(GapKind::AbsentLibrary, variable, format!("`{name}` was not found on this machine"))
        .settled_by(format!("set {variable} with -D {variable}=..."))
        .shared();
    // A search that fails for want of a known path says nothing about the build machine.
    let unknown_place = call.arguments.iter().find_map(Traced::unknown_gap);
    if sections.has("REQUIRED") || unknown_place.is_some() || cmake.is_presumed(variable) {
        return Traced::unknown(name, gap);
    }
    cmake.note_miss(variable);
    let doubt =
        (!cmake.recorder.toolchain.probes() && call.name != "find_program").then_some(Doubt::Assumed(gap));
    Traced::computed(format!("{variable}-NOTFOUND"), call.span).doubted(doubt.as_ref())
}

impl Interpreter<'_, '_> {
    pub fn is_presumed(&self, name: &str) -> bool {
        self.presumed.everything || self.presumed.names.iter().any(|presumed| *presumed == name)
    }

    pub fn note_miss(&mut self, name: &str) {
        if self.project.doubt.is_none() {
            self.outcome.misses.push(Name::from(name));
        }
    }

    /// The folders in a variable, and in the environment variable of that name.
    pub fn folders_in(&self, variable: &str) -> Vec<FilePath> {
        let from_environment = self.project.environment.get(variable).unwrap_or_default().split(':');
        let all = values::texts(self.text(variable)).chain(from_environment);
        all.filter(|folder| !folder.is_empty()).map(|folder| self.here().source.join(folder)).collect()
    }

    /// The installation prefixes that a search for the package starts from.
    pub fn prefixes(&self, package: &str) -> Vec<FilePath> {
        let variables = [
            format!("{package}_ROOT"),
            format!("{}_ROOT", package.to_uppercase()),
            "CMAKE_PREFIX_PATH".into(),
        ];
        variables.iter().flat_map(|variable| self.folders_in(variable)).collect()
    }
}

fn folders(cmake: &Interpreter, call: &Call, sections: &Sections, listed: &[Traced]) -> Vec<FilePath> {
    let (own_variable, below_prefix): (_, &[&str]) = match call.name.as_str() {
        "find_library" => ("CMAKE_LIBRARY_PATH", &["lib/x86_64-linux-gnu", "lib64", "lib", ""]),
        "find_program" => ("CMAKE_PROGRAM_PATH", &["bin", ""]),
        _ => ("CMAKE_INCLUDE_PATH", &["include", ""]),
    };

    let mut folders = Vec::new();
    if !sections.has("NO_DEFAULT_PATH") {
        let prefixes = cmake.prefixes(cmake.text("CMAKE_FIND_PACKAGE_NAME"));
        folders
            .extend(prefixes.iter().flat_map(|prefix| below_prefix.iter().map(|below| prefix.join(below))));
        folders.extend(cmake.folders_in(own_variable));
    }

    let is_unset = |it: &Traced| it.runs().iter().any(|run| matches!(run.origin, Origin::Unset(..)));
    let written =
        sections.values("HINTS").chain(listed).chain(sections.values("PATHS")).flat_map(values::items);
    let mut written = written.filter(|folder| !(folder.is_empty() || is_unset(folder) && folder.len() == 1));

    while let Some(folder) = written.next() {
        let path = cmake.here().source.join(folder.as_str());
        match folder.as_str() {
            "ENV" => {
                folders.extend(written.next().iter().flat_map(|variable| cmake.folders_in(variable.as_str())))
            }
            text if wildcard::has_wildcard(text) => {
                folders.extend(files::matching(cmake, path, false).iter().map(|it| it.0))
            }
            _ => folders.push(path),
        }
    }

    let suffixes: Vec<&str> =
        sections.values("PATH_SUFFIXES").flat_map(|it| values::texts(it.as_str())).collect();
    if !suffixes.is_empty() && !sections.has("NO_DEFAULT_PATH") && cmake.recorder.toolchain.probes() {
        let prefixes = ["/usr/local", "/usr"].map(FilePath::new);
        folders
            .extend(prefixes.iter().flat_map(|prefix| below_prefix.iter().map(|below| prefix.join(below))));
    }

    cmake.spend(folders.len().saturating_mul(suffixes.len()));
    let folders = folders.into_iter().take_while(|_| !cmake.is_exhausted());
    folders
        .flat_map(|folder| {
            suffixes.iter().map(move |suffix| folder.join(&format!("./{suffix}"))).chain([folder])
        })
        .collect()
}

fn search(
    cmake: &Interpreter,
    call: &Call,
    name: &str,
    folders: &[FilePath],
    anywhere: bool,
) -> Option<FilePath> {
    let (toolchain, reader) = (cmake.recorder.toolchain, cmake.recorder.reader);
    let own = |file: &str| {
        let mut paths = folders.iter().map(|folder| folder.join(file));
        paths.find(|&path| cmake.recorder.kind(path) == Some(FileKind::File))
    };

    let allowed = |path: &FilePath| anywhere || folders.iter().any(|&folder| path.is_within(folder));
    match call.name.as_str() {
        "find_program" => own(name).or_else(|| toolchain.which(name, cmake.place()).filter(allowed)),
        "find_library" => {
            let archive = name.strip_prefix("lib").and_then(|rest| rest.strip_suffix(".a"));
            let plain = archive
                .or(name.strip_prefix("lib").and_then(|rest| rest.strip_suffix(".so")))
                .unwrap_or(name);
            let wants_archive =
                archive.is_some() || cmake.text("CMAKE_FIND_LIBRARY_SUFFIXES").starts_with(".a");
            // The catalog stands in for what a build needs, but must not make a project choose a vendor's library.
            let is_optional =
                VENDOR_LIBRARIES.iter().any(|start| plain.starts_with(start)) && !call.has("REQUIRED");
            let counts = |path: &FilePath| allowed(path) && (!is_optional || reader.is_file(*path));
            let found = toolchain.find_library(plain, folders, reader).filter(counts);
            let static_twin = found.map(|path| path.parent().join(&format!("lib{plain}.a")));
            let preferred = static_twin.filter(|&path| wants_archive && reader.is_file(path));
            own(name).filter(|_| name.contains('.')).or(preferred).or(found)
        }
        command => {
            let own_folder =
                folders.iter().copied().find(|folder| cmake.recorder.kind(folder.join(name)).is_some());
            let folder =
                own_folder.or_else(|| toolchain.find_header(name, folders, reader).filter(allowed))?;
            Some(if command == "find_file" { folder.join(name) } else { folder })
        }
    }
}
