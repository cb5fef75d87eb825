//! What the catalog says of one library, and whether that library exports a symbol.

use forelink_model::{Certainty, Language, Mangling, MpiFamily, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LibraryRole {
    /// libc, libgcc, libstdc++, libgfortran.
    Runtime(Language),
    OpenMp,
    /// The bindings for this language.
    Mpi(Language),
    CudaRuntime,
    /// Any other library of the CUDA toolkit, NCCL and NVSHMEM.
    Cuda,
    Other,
}

/// Libraries that are installed together, so that where one is, the lack of another is real.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Package {
    /// The C library and the compilers' runtimes.
    System,
    Cuda,
    Nvshmem,
    Mpi,
    Fftw,
    Hdf5,
    /// It comes on its own.
    Single,
}

impl Package {
    /// The libraries that show it to be installed.
    pub fn witnesses(self) -> &'static [&'static str] {
        match self {
            Self::Cuda => &["cudart"],
            Self::Nvshmem => &["nvshmem_host", "nvshmem"],
            Self::Mpi => &["mpi", "mpich"],
            Self::Fftw => &["fftw3"],
            Self::Hdf5 => &["hdf5"],
            Self::System | Self::Single => &[],
        }
    }

    /// What its stand-in says to pkg-config: new enough for any build that asks.
    pub fn version(self) -> &'static str {
        match self {
            Self::Cuda => "12.9",
            Self::Fftw => "3.3.10",
            Self::Hdf5 => "1.14.6",
            _ => "99",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Known {
    pub name: &'static str,
    pub title: &'static str,
    pub package: Package,
    pub role: LibraryRole,
    /// The generated lists of symbols that it exports.
    pub lists: &'static [&'static str],
    /// Patterns for what else it exports. `*` is any text, and `^` a capital letter.
    pub owns: &'static [&'static str],
    /// Patterns for what other versions of it may export.
    pub may_own: &'static [&'static str],
    /// Fortran procedures that it may hold, each with or without underscores after it.
    pub procedures: &'static [&'static str],
    /// The list of its device symbols.
    pub device_list: Option<&'static str>,
    pub needs: &'static [&'static str],
    pub cmake: Option<(&'static str, &'static str)>,
    pub is_archive: bool,
    /// It also exports each Fortran routine of its lists without the underscore, and in capitals.
    pub has_every_spelling: bool,
    /// It is suggested for a missing symbol.
    pub is_offered: bool,
    /// The one MPI that has a library of this name.
    pub family: Option<MpiFamily>,
}

pub(super) const fn known(name: &'static str, title: &'static str, lists: &'static [&'static str]) -> Known {
    Known {
        name,
        title,
        package: Package::Single,
        role: LibraryRole::Other,
        lists,
        owns: &[],
        may_own: &[],
        procedures: &[],
        device_list: None,
        needs: &[],
        cmake: None,
        is_archive: false,
        has_every_spelling: false,
        is_offered: true,
        family: None,
    }
}

impl Known {
    pub(super) const fn owns(self, owns: &'static [&'static str]) -> Self {
        Self { owns, ..self }
    }

    pub(super) const fn may_own(self, may_own: &'static [&'static str]) -> Self {
        Self { may_own, ..self }
    }

    pub(super) const fn procedures(self, procedures: &'static [&'static str]) -> Self {
        Self { procedures, ..self }
    }

    pub(super) const fn needs(self, needs: &'static [&'static str]) -> Self {
        Self { needs, ..self }
    }

    pub(super) const fn cmake(self, package: &'static str, target: &'static str) -> Self {
        Self { cmake: Some((package, target)), ..self }
    }

    pub(super) const fn of(self, package: Package, role: LibraryRole) -> Self {
        Self { package, role, ..self }
    }

    pub(super) const fn runtime(self, language: Language) -> Self {
        self.of(Package::System, LibraryRole::Runtime(language))
    }

    pub(super) const fn cuda(self, target: &'static str) -> Self {
        self.of(Package::Cuda, LibraryRole::Cuda).cmake("CUDAToolkit", target)
    }

    pub(super) const fn archive(self, device_list: Option<&'static str>) -> Self {
        Self { is_archive: true, device_list, ..self }
    }

    /// The same under another name, which is not suggested.
    pub(super) const fn also(self, name: &'static str) -> Self {
        Self { name, is_offered: false, ..self }
    }

    pub(super) const fn in_every_spelling(self) -> Self {
        Self { has_every_spelling: true, ..self }
    }

    pub(super) const fn unoffered(self) -> Self {
        self.also(self.name)
    }

    pub(super) const fn only(self, name: &'static str, family: MpiFamily) -> Self {
        Self { name, family: Some(family), ..self }
    }

    /// Whether it exports a symbol: for certain, or perhaps in another version.
    pub fn exports(&self, symbol: Symbol) -> Option<Certainty> {
        let is_plain = symbol.mangling == Mangling::Plain;
        if (is_plain && self.lists_name(&symbol.name)) || any_fits(self.owns, &symbol.name, is_plain) {
            return Some(Certainty::Certain);
        }

        let is_others = || is_plain && super::lists_of(&symbol.name).next().is_some();
        let may_fit =
            any_fits(self.may_own, &symbol.name, is_plain) || (is_plain && self.has_procedure(&symbol.name));
        (may_fit && !is_others()).then_some(Certainty::Maybe)
    }

    /// Whether only a pattern speaks for a name that a project might as well have chosen for itself.
    pub fn only_guesses(&self, symbol: Symbol) -> bool {
        let name = symbol.name.as_str();
        let is_reserved = symbol.mangling != Mangling::Plain || name.starts_with('_');
        let is_spelt_out =
            self.owns.contains(&name) || self.may_own.contains(&name) || self.has_procedure(name);
        !is_reserved && !is_spelt_out && !self.lists_name(name) && self.exports(symbol).is_some()
    }

    fn lists_name(&self, name: &str) -> bool {
        let is_listed = |name: &str| super::lists_of(name).any(|list| self.lists.contains(&list));
        !self.lists.is_empty() && (is_listed(name) || self.respelt(name).is_some_and(|name| is_listed(&name)))
    }

    fn has_procedure(&self, name: &str) -> bool {
        let bare = name.trim_end_matches('_');
        let is_other_spelling =
            self.has_every_spelling && self.lists_name(&format!("{}_", bare.to_lowercase()));
        is_other_spelling || self.procedures.contains(&bare)
    }

    /// Whether a name is its own by a pattern, and in no list.
    pub fn owns_by_pattern(&self, name: &str) -> bool {
        any_fits(self.owns, name, true) && super::lists_of(name).next().is_none()
    }

    /// MPI also exports each procedure for profilers, and each Fortran one in every compiler's spelling.
    /// This is the spelling that stands for the others: `MPI_Send`, `mpi_send_`.
    pub fn respelt(&self, name: &str) -> Option<String> {
        let own =
            Some(name.strip_prefix(['P', 'p']).unwrap_or(name)).filter(|_| self.package == Package::Mpi)?;
        let is_fortran =
            own.starts_with("mpi_") || (own.starts_with("MPI_") && !own.contains(char::is_lowercase));
        let spelling = if is_fortran {
            format!("{}_", own.trim_end_matches('_').to_lowercase())
        } else {
            own.to_owned()
        };
        (spelling != name && (is_fortran || own.starts_with("MPI"))).then_some(spelling)
    }
}

/// A pattern with `::` or a space is for C++ names, and any other for plain ones.
fn any_fits(patterns: &[&str], name: &str, is_plain: bool) -> bool {
    patterns.iter().any(|pattern| fits(name, pattern) && pattern.contains([':', ' ']) != is_plain)
}

fn fits(name: &str, pattern: &str) -> bool {
    let Some(at) = pattern.find(['*', '^']) else { return name == pattern };
    let (start, pattern) = pattern.split_at(at);
    let Some(name) = name.strip_prefix(start) else { return false };
    match pattern.split_at(1) {
        ("^", pattern) => {
            name.strip_prefix(|c: char| c.is_ascii_uppercase()).is_some_and(|name| fits(name, pattern))
        }
        (_, "") => true,
        (_, pattern) => name.char_indices().any(|(at, _)| fits(&name[at..], pattern)),
    }
}
