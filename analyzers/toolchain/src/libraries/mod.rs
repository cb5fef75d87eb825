//! Installed and prebuilt libraries, and the catalog's stand-ins for them.

mod binary;
mod contents;
mod elf;
pub mod fatbin;
mod opened;
mod providers;
mod resolve;
#[cfg(test)]
mod samples;
mod saved;
pub(crate) mod script;
#[cfg(test)]
mod tests;
mod variants;

use std::sync::{Arc, OnceLock};

pub use binary::Binary;
use contents::Contents;
use forelink_model::{Binding, Certainty, FilePath, GpuTarget, Mangling, MpiFamily, Name, Symbol, names};
use object::ReadRef;
pub(crate) use opened::OpenedLibraries;
pub use providers::Provider;
pub use resolve::Resolution;
pub(crate) use saved::SavedLibrary;
use serde::{Deserialize, Serialize};
pub use variants::LibraryVariant;

use crate::catalog::{self, Known, Package};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LibraryKind {
    Shared,
    Archive,
    Object,
    /// A linker script such as libc.so. It stands for its [`Library::parts`], as one group.
    Script,
}

/// An installed or prebuilt file, or the catalog's stand-in for one. Each path is read once, and gives one
/// `Arc`. An archive's members are numbered, and any other library is member 0.
#[derive(Debug)]
pub struct Library {
    /// What follows `-l`: `cudart`. For an object, its file name.
    pub name: Name,
    pub path: FilePath,
    pub kind: LibraryKind,
    /// It comes from the catalog, and `path` is only its usual place.
    pub is_stand_in: bool,
    known: Option<&'static Known>,
    /// A site profile has left out the names that the catalog's patterns and spellings cover.
    is_abridged: bool,
    contents: Contents,
    parts: Vec<ScriptPart>,
    imports: Vec<OnceLock<Arc<[Import]>>>,
    device: OnceLock<Vec<DeviceMember>>,
    dependencies: OnceLock<Arc<[Option<Arc<Library>>]>>,
}

#[derive(Clone, Debug)]
pub struct ScriptPart {
    pub library: Arc<Library>,
    pub as_needed: bool,
}

/// A library's definition of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    pub symbol: Symbol,
    pub member: u32,
    /// `Strong`, `Weak` or `Common`.
    pub binding: Binding,
    /// `Maybe` where C++ parameters could not be compared, or a stand-in may hold it in another version.
    pub certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Import {
    pub symbol: Symbol,
    pub weak: bool,
}

/// The relocatable device code of one member.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceMember {
    pub member: u32,
    /// Empty where unknown, as for a stand-in.
    pub targets: Vec<GpuTarget>,
    pub definitions: Vec<(Symbol, Binding)>,
    pub needs: Vec<Symbol>,
    /// False where the code could not be read (LTO, an unknown format), so that it may define anything.
    pub is_complete: bool,
}

/// What `-l` would call a file: `cudart` for `libcudart.so.12`.
fn short_name(path: FilePath) -> &'static str {
    let file = path.file_name();
    let stem = file.strip_suffix(".a").or_else(|| Some(file.split_once(".so")?.0));
    stem.and_then(|stem| stem.strip_prefix("lib")).unwrap_or(file)
}

impl Library {
    fn new(path: FilePath, kind: LibraryKind, contents: Contents, parts: Vec<ScriptPart>) -> Self {
        let name = short_name(path);
        Self {
            name: name.into(),
            path,
            kind,
            is_stand_in: false,
            known: catalog::library(name),
            is_abridged: false,
            imports: contents.members.iter().map(|_| OnceLock::new()).collect(),
            contents,
            parts,
            device: OnceLock::new(),
            dependencies: OnceLock::new(),
        }
    }

    fn stand_in(known: &'static Known, path: FilePath) -> Self {
        let kind = if known.is_archive { LibraryKind::Archive } else { LibraryKind::Shared };
        Self {
            name: known.name,
            is_stand_in: true,
            known: Some(known),
            ..Self::new(path, kind, Contents::default(), Vec::new())
        }
    }

    /// The first member that defines a host symbol. It is quick, and looks through a script's parts.
    pub fn find(&self, symbol: Symbol) -> Option<Export> {
        // The C++ runtime answers for its whole namespace: a source shows which templates it uses, not
        // which of their instances the library holds.
        let by_catalog = self
            .known
            .filter(|known| self.is_stand_in || (known.name == "stdc++" && self.kind == LibraryKind::Shared));
        let certainty =
            by_catalog.and_then(|known| known.exports(symbol)).filter(|_| !self.is_other_mpis(symbol));
        let listed =
            certainty.map(|certainty| Export { symbol, member: 0, binding: Binding::Strong, certainty });
        let read = || (!self.contents.members.is_empty()).then(|| self.contents.find(symbol)).flatten();
        let in_parts = || self.parts.iter().find_map(|part| part.library.find(symbol));
        listed.or_else(read).or_else(|| self.find_abridged(symbol)).or_else(in_parts)
    }

    /// Whether [`Library::find`] has only a pattern of the catalog to go by, which may fit a name by chance.
    pub fn only_guesses(&self, symbol: Symbol) -> bool {
        self.is_stand_in && self.known.is_some_and(|known| known.only_guesses(symbol))
    }

    fn find_abridged(&self, symbol: Symbol) -> Option<Export> {
        let known = self.known.filter(|_| self.is_abridged && symbol.mangling == Mangling::Plain)?;
        let is_respelt = known.respelt(&symbol.name).is_some_and(|name| self.contents.defines(&name));
        let is_there = is_respelt
            || (known.owns_by_pattern(&symbol.name)
                && self.contents.has_any(|name| known.owns_by_pattern(name)));
        is_there.then_some(Export {
            symbol,
            member: 0,
            binding: Binding::Strong,
            certainty: Certainty::Certain,
        })
    }

    /// One stand-in serves as every family's `libmpi`, and only Open MPI's has these.
    fn is_other_mpis(&self, symbol: Symbol) -> bool {
        let family = || {
            self.known?.family.or_else(|| crate::mpi::Identity::named(self.path.parent().as_str())?.family)
        };
        (symbol.name.starts_with("ompi_") || symbol.name.starts_with("OMPI_"))
            && family() == Some(MpiFamily::Mpich)
    }

    /// All that a member defines. Slow for a large shared library: prefer [`Library::find`].
    pub fn exports(&self, member: u32) -> Vec<Export> {
        let listed = self
            .known
            .filter(|_| self.is_stand_in)
            .map(|known| catalog::symbols_of(&known.lists))
            .unwrap_or_default();
        let all = listed
            .into_iter()
            .map(|name| (name, Binding::Strong))
            .chain(self.contents.definitions_of(member));

        all.map(|(name, binding)| Export {
            symbol: names::demangled(name),
            member,
            binding,
            certainty: Certainty::Certain,
        })
        .collect()
    }

    /// What a member leaves undefined.
    pub fn imports(&self, member: u32) -> Arc<[Import]> {
        // The system's libraries serve each other through private symbols, and no build can get that wrong.
        let is_systems = self.known.is_some_and(|known| known.package == Package::SYSTEM);
        let index = member as usize;
        match self.imports.get(index).zip(self.contents.members.get(index)).filter(|_| !is_systems) {
            Some((cached, member)) => Arc::clone(cached.get_or_init(|| member.imports().collect())),
            None => Arc::from([]),
        }
    }

    pub fn member_count(&self) -> u32 {
        if self.is_stand_in { 1 } else { self.contents.members.len() as u32 }
    }

    pub fn member_name(&self, member: u32) -> Name {
        self.contents.members.get(member as usize).map_or(self.name, |member| member.name.as_str().into())
    }

    pub fn parts(&self) -> &[ScriptPart] {
        &self.parts
    }

    /// The members that hold relocatable device code. The first call unpacks them.
    pub fn device_members(&self) -> &[DeviceMember] {
        self.device.get_or_init(|| {
            // The device runtime's names change with each release, and nvcc always uses the matching ones.
            let by_catalog = self.known.filter(|known| self.is_stand_in || known.name == "cudadevrt");
            if let Some(list) = by_catalog.and_then(|known| known.device_list) {
                let definitions = catalog::symbols_of(&[list.as_str()])
                    .into_iter()
                    .map(|name| (names::demangled(name), Binding::Strong));
                return vec![DeviceMember {
                    definitions: definitions.collect(),
                    is_complete: true,
                    ..DeviceMember::default()
                }];
            }
            let members =
                (0..).zip(&self.contents.members).filter_map(|(index, member)| Some((index, member.fatbin?)));
            let read = |(index, (file, offset, size))| {
                let data = elf::open(file).ok();
                fatbin::read(
                    data.as_ref().and_then(|data| data.read_bytes_at(offset, size).ok()).unwrap_or(&[]),
                    index,
                )
            };
            members.map(read).collect()
        })
    }
}
