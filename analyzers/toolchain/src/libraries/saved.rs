//! A library as a site profile holds it.

use std::collections::BTreeSet;
use std::sync::Arc;

use forelink_model::{Binding, FilePath, GpuCode, GpuTarget, Mangling, Name, Symbol};
use serde::{Deserialize, Serialize};

use super::contents::{Contents, Member};
use super::elf::Problem;
use super::opened::Opened;
use super::{DeviceMember, Library, LibraryKind, ScriptPart};
use crate::Toolchain;
use crate::catalog::{self, Known, Package};

/// Lists of symbols are text, parted by white space. `?` marks a weak name, and `%` a common one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct SavedLibrary {
    kind: LibraryKind,
    /// It exports what the catalog lists for this library, apart from `lacks`, as well as its own `defines`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    like: Option<Name>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    lacks: String,
    /// The paths of its `DT_NEEDED` libraries or, for a script, of its parts. `?` marks `AS_NEEDED`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    needs: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    members: Vec<SavedMember>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct SavedMember {
    name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    defines: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    imports: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    device: Option<SavedDevice>,
}

/// Its symbols are demangled, and so hold spaces.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct SavedDevice {
    complete: bool,
    sass: Vec<u16>,
    ptx: Vec<u16>,
    lto: Vec<u16>,
    defines: Vec<String>,
    imports: Vec<String>,
}

const LINE_WIDTH: usize = 110;

fn marked(name: impl std::fmt::Display, binding: Binding) -> String {
    match binding {
        Binding::Weak => format!("?{name}"),
        Binding::Common => format!("%{name}"),
        _ => name.to_string(),
    }
}

fn unmarked(text: &str) -> (&str, Binding) {
    match text.split_at_checked(1) {
        Some(("?", name)) => (name, Binding::Weak),
        Some(("%", name)) => (name, Binding::Common),
        _ => (text, Binding::Strong),
    }
}

/// Sorted, in lines.
fn wrapped(names: impl Iterator<Item = String>) -> String {
    let (mut text, mut width) = (String::new(), 0);
    for name in names.collect::<BTreeSet<_>>() {
        let is_full = width + name.len() > LINE_WIDTH;
        text.extend((width > 0).then_some(if is_full { '\n' } else { ' ' }));
        width = if is_full { 0 } else { width } + name.len() + 1;
        text.push_str(&name);
    }
    text
}

/// A C++ symbol is its name, `|` and its parameters, or `|?` where those are unknown.
fn symbol_text(symbol: Symbol) -> String {
    match symbol.mangling {
        Mangling::Plain => symbol.name.to_string(),
        Mangling::Cxx(parameters) => {
            format!("{}|{}", symbol.name, parameters.map_or("?", |text| text.as_str()))
        }
    }
}

fn symbol_of(text: &str) -> Symbol {
    match text.rsplit_once('|') {
        Some((name, parameters)) => Symbol {
            name: name.into(),
            mangling: Mangling::Cxx((parameters != "?").then(|| parameters.into())),
        },
        None => Symbol::plain(text),
    }
}

impl SavedDevice {
    fn new(device: &DeviceMember) -> Self {
        let of = |code| {
            device
                .targets
                .iter()
                .filter(|target| target.code == code)
                .filter_map(|target| target.architecture)
                .collect()
        };

        Self {
            complete: device.is_complete,
            sass: of(GpuCode::Sass),
            ptx: of(GpuCode::Ptx),
            lto: of(GpuCode::Lto),
            defines: device
                .definitions
                .iter()
                .map(|(symbol, binding)| marked(symbol_text(*symbol), *binding))
                .collect(),
            imports: device.needs.iter().copied().map(symbol_text).collect(),
        }
    }

    fn restore(&self, member: u32) -> DeviceMember {
        let lists = [(GpuCode::Sass, &self.sass), (GpuCode::Ptx, &self.ptx), (GpuCode::Lto, &self.lto)];
        let targets = lists.into_iter().flat_map(|(code, list)| {
            list.iter().map(move |number| GpuTarget { architecture: Some(*number), code, word: None })
        });

        DeviceMember {
            member,
            targets: targets.collect(),
            definitions: self
                .defines
                .iter()
                .map(|text| unmarked(text))
                .map(|(text, binding)| (symbol_of(text), binding))
                .collect(),
            needs: self.imports.iter().map(|text| symbol_of(text)).collect(),
            is_complete: self.complete,
        }
    }
}

/// Whether a catalog library's name follows from its others, or is too private for any project to use.
fn is_implied(name: &str, known: &Known, contents: &Contents) -> bool {
    let is_private = match known.package {
        Package::MPI => {
            !["MPI_", "MPIX_", "PMPIX_", "mpi_", "mpix_", "__mpi", "_Z"]
                .iter()
                .any(|start| name.starts_with(start))
                || name.starts_with("MPI") && (name.ends_with("_f") || name.ends_with("_f08"))
        }
        Package::CUDA => name.starts_with("lib") || name.starts_with("__cudart"),
        _ => known.name == "stdc++" && name.starts_with("_Z"),
    };
    is_private
        || known.owns_by_pattern(name)
        || known.respelt(name).is_some_and(|name| contents.defines(&name))
}

impl SavedLibrary {
    pub fn new(library: &Library, toolchain: &Toolchain) -> Self {
        let contents = &library.contents;
        let is_shared = library.kind == LibraryKind::Shared;
        let like = library.known.filter(|known| {
            is_shared
                || (known.package == Package::CUDA && !known.lists.is_empty() && contents.members.len() == 1)
        });

        let listed: BTreeSet<_> =
            like.map(|known| catalog::symbols_of(&known.lists)).unwrap_or_default().into_iter().collect();
        let dependencies = toolchain.dependencies(library);
        let is_systems = library.known.is_some_and(|known| known.package == Package::SYSTEM);

        // What a shared library's own dependencies supply never concerns the link.
        let is_open = |name: &str| {
            !is_systems && !dependencies.iter().flatten().any(|dependency| dependency.contents.defines(name))
        };

        // One name of those that go by pattern stays, to show that this library has them.
        let patterned = like.and_then(|known| {
            contents.definitions_of(0).map(|(name, _)| name).find(|name| known.owns_by_pattern(name))
        });

        let is_own = |name: &str| {
            Some(name) == patterned
                || !(listed.contains(name) || like.is_some_and(|known| is_implied(name, known, contents)))
        };

        let members =
            (0..).zip(&contents.members).map(|(index, member)| SavedMember {
                name: member.name.clone(),
                defines: wrapped(
                    contents
                        .definitions_of(index)
                        .filter(|(name, _)| is_own(name))
                        .map(|(name, binding)| marked(name, binding)),
                ),
                imports: wrapped(
                    member.imports.iter().filter(|(name, weak)| is_open(name) && !(*weak && is_shared)).map(
                        |(name, weak)| marked(name, if *weak { Binding::Weak } else { Binding::Strong }),
                    ),
                ),
                device: library
                    .device_members()
                    .iter()
                    .find(|device| device.member == index && library.name != "cudadevrt")
                    .map(SavedDevice::new),
            });

        let parts = library.parts.iter().map(|part| {
            marked(part.library.path, if part.as_needed { Binding::Weak } else { Binding::Strong })
        });

        let needed =
            contents.needed.iter().zip(dependencies.iter()).filter_map(|(name, found)| match found {
                Some(found) => found.known.is_some().then(|| found.path.to_string()),
                None => Some(name.to_string()),
            });
        Self {
            kind: library.kind,
            like: like.map(|known| known.name),
            lacks: wrapped(
                listed.iter().filter(|name| !contents.defines(name)).map(|name| (*name).to_owned()),
            ),
            needs: parts.chain(needed).collect(),
            members: members.collect(),
        }
    }

    pub(super) fn restore(
        &self,
        path: FilePath,
        open: impl Fn(FilePath) -> Opened,
    ) -> Result<Library, Problem> {
        let mut contents = Contents::default();
        let lacks: BTreeSet<_> = self.lacks.split_whitespace().collect();
        let listed =
            self.like.and_then(|name| catalog::library(&name)).map(|known| catalog::symbols_of(&known.lists));
        listed
            .into_iter()
            .flatten()
            .filter(|name| !lacks.contains(name))
            .for_each(|name| contents.define(name, Binding::Strong));

        for member in &self.members {
            member
                .defines
                .split_whitespace()
                .map(unmarked)
                .for_each(|(name, binding)| contents.define(name, binding));
            let imports = member
                .imports
                .split_whitespace()
                .map(unmarked)
                .map(|(name, binding)| (name.into(), binding == Binding::Weak));
            contents.members.push(Member {
                name: member.name.clone(),
                imports: imports.collect(),
                fatbin: None,
            });
        }

        let needs = self.needs.iter().map(|text| unmarked(text));
        let mut parts = Vec::new();
        for (name, binding) in needs {
            match self.kind {
                LibraryKind::Script => parts.push(ScriptPart {
                    library: open(FilePath::new(name))?,
                    as_needed: binding == Binding::Weak,
                }),
                _ => contents.needed.push(name.into()),
            }
        }

        let library =
            Library { is_abridged: self.like.is_some(), ..Library::new(path, self.kind, contents, parts) };
        let devices: Vec<_> = (0..)
            .zip(&self.members)
            .filter_map(|(index, member)| Some(member.device.as_ref()?.restore(index)))
            .collect();

        if !devices.is_empty() {
            library.device.get_or_init(|| devices);
        }
        Ok(library)
    }
}

impl Toolchain {
    /// The installed libraries that links have named so far, with the parts of their scripts.
    pub(crate) fn linked_libraries(&self) -> Vec<Arc<Library>> {
        let mut libraries: Vec<_> =
            self.libraries.linked.iter().map(|entry| Arc::clone(entry.value())).collect();
        let mut next = 0;
        while let Some(library) = libraries.get(next).cloned() {
            let is_new = |part: &&ScriptPart| libraries.iter().all(|known| known.path != part.library.path);
            let parts: Vec<_> =
                library.parts.iter().filter(is_new).map(|part| Arc::clone(&part.library)).collect();
            libraries.extend(parts);
            next += 1;
        }
        libraries.retain(|library| !library.is_stand_in);
        libraries
    }
}
