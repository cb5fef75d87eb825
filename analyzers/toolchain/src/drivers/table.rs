//! The programs that forelink knows by name, read from `data/programs.toml`.

use std::sync::LazyLock;

use forelink_model::{Language, Name, Version};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::knowledge::{Source, Words, parse};
use crate::names::leading_version;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    Compiler,
    Archiver,
    Linker,
    Launcher,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Compiler(Spec),
    Archiver,
    /// `ranlib`, which changes no member.
    Indexer,
    Linker,
    Launcher,
    Libtool,
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    /// For a wrapper, that of the compiler that it usually wraps.
    pub family: Name,
    pub language: Language,
    pub wraps: Wraps,
    /// The package whose wrappers alone have this name.
    pub vendor_mpi: Option<Name>,
    /// The libraries that a wrapper adds, apart from MPI's.
    pub adds: Words,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wraps {
    #[default]
    Nothing,
    Mpi,
    /// Cray's programming environment: any vendor's compiler, MPI and the libraries of the loaded modules.
    Cray,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Programs {
    archivers: Words,
    indexers: Words,
    linkers: Words,
    libtools: Words,
    launchers: Words,
    suffixes: Words,
    pub dependency_writers: Words,
    pub generic_names: Words,
    drivers: Vec<Drivers>,
    pub modules: Modules,
    pub cray_libraries: Vec<CrayLibraries>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Drivers {
    #[serde(rename = "source")]
    _source: Source,
    family: Name,
    #[serde(default)]
    wraps: Wraps,
    mpi: Option<Name>,
    #[serde(default)]
    adds: Words,
    #[serde(default)]
    c: Words,
    #[serde(default)]
    cxx: Words,
    #[serde(default)]
    cuda: Words,
    #[serde(default)]
    fortran: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Modules {
    #[serde(rename = "source")]
    _source: Source,
    pub families: Vec<ModuleNames>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModuleNames {
    pub names: Words,
    pub family: Name,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CrayLibraries {
    #[serde(rename = "source")]
    _source: Source,
    #[serde(default)]
    pub modules: Words,
    /// The one family of compilers that they come with.
    pub family: Option<Name>,
    pub links: Words,
}

pub static PROGRAMS: LazyLock<Programs> = LazyLock::new(|| parse(include_str!("../../data/programs.toml")));

/// Of two programs with one name, the first.
static KINDS: LazyLock<FxHashMap<&str, Kind>> = LazyLock::new(|| {
    let mut kinds = FxHashMap::default();
    let tools = [
        (PROGRAMS.archivers, Kind::Archiver),
        (PROGRAMS.indexers, Kind::Indexer),
        (PROGRAMS.linkers, Kind::Linker),
        (PROGRAMS.libtools, Kind::Libtool),
        (PROGRAMS.launchers, Kind::Launcher),
    ];
    for (names, kind) in tools {
        kinds.extend(names.each().map(|name| (name, kind)));
    }
    for (name, spec) in specs() {
        kinds.entry(name).or_insert(Kind::Compiler(spec));
    }
    kinds
});

fn specs() -> impl Iterator<Item = (&'static str, Spec)> {
    PROGRAMS.drivers.iter().flat_map(|drivers| {
        let &Drivers { family, wraps, mpi, adds, c, cxx, cuda, fortran, .. } = drivers;
        let languages =
            [(c, Language::C), (cxx, Language::Cxx), (cuda, Language::Cuda), (fortran, Language::Fortran)];
        languages.into_iter().flat_map(move |(names, language)| {
            names.each().map(move |name| (name, Spec { family, language, wraps, vendor_mpi: mpi, adds }))
        })
    })
}

/// What a name means on a Cray, where that is one of its wrappers.
pub fn cray_wrapper(name: &str) -> Option<Spec> {
    specs().find(|(known, spec)| *known == name && spec.wraps == Wraps::Cray).map(|(_, spec)| spec)
}

/// A compiler or wrapper that forelink knows by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownDriver {
    pub name: &'static str,
    pub language: Language,
    /// The drivers of one family work together.
    pub family: Name,
}

pub fn known_drivers() -> impl Iterator<Item = KnownDriver> {
    specs().map(|(name, spec)| KnownDriver { name, language: spec.language, family: spec.family })
}

/// A program, as its name shows it.
#[derive(Clone, Copy, Debug)]
pub struct Named {
    pub kind: Kind,
    /// Of `gcc-12`.
    pub version: Option<Version>,
    /// What follows the name proper: `.mpich` of `mpicc.mpich`.
    pub suffix: &'static str,
}

fn kind_of(name: &str) -> Option<Kind> {
    KINDS.get(name).copied()
}

/// Takes a target before the name (`x86_64-linux-gnu-gcc`), and a version or an MPI's name after it.
pub fn classify(program: &str) -> Option<Named> {
    let name = program.rsplit('/').next()?;
    let mut suffix = "";
    let mut version = None;
    let mut rest = name;

    loop {
        let unprefixed = rest
            .rsplit_once('-')
            .filter(|(target, _)| target.contains('-') || matches!(*target, "gcc" | "llvm" | "musl"));
        if let Some(kind) = kind_of(rest).or_else(|| kind_of(unprefixed?.1)) {
            return Some(Named { kind, version, suffix });
        }
        let cut = rest
            .rfind(['-', '.'])
            .or_else(|| rest.find(|c: char| c.is_ascii_digit()))
            .filter(|cut| *cut > 0)?;
        let (start, end) = rest.split_at_checked(cut)?;
        let end = end.trim_start_matches(['-', '.']);
        match PROGRAMS
            .suffixes
            .each()
            .find(|known| end.trim_end_matches(|c: char| c.is_ascii_digit()) == *known)
        {
            Some(known) => suffix = known,
            None if end.bytes().all(|byte| byte.is_ascii_digit()) => {
                version = leading_version(name.get(cut..)?.trim_start_matches(['-', '.']));
            }
            None => return None,
        }
        rest = start;
    }
}

/// What a program's name or path says that it is, without looking at any file.
pub fn program_kind(program: &str) -> Option<ProgramKind> {
    Some(match classify(program)?.kind {
        Kind::Compiler(_) | Kind::Libtool => ProgramKind::Compiler,
        Kind::Archiver | Kind::Indexer => ProgramKind::Archiver,
        Kind::Linker => ProgramKind::Linker,
        Kind::Launcher => ProgramKind::Launcher,
    })
}

#[cfg(test)]
mod tests {
    use forelink_model::Language::{C, Cxx, Fortran};

    use super::*;

    #[test]
    fn knows_versioned_prefixed_and_suffixed_names() {
        let seen = |program| match classify(program) {
            Some(Named { kind: Kind::Compiler(spec), version, suffix }) => {
                Some((spec.language, version, suffix))
            }
            _ => None,
        };
        assert_eq!(seen("/usr/bin/x86_64-linux-gnu-g++-12"), Some((Cxx, Some(Version::new(12, 0)), "")));
        assert_eq!(seen("gfortran-4.8"), Some((Fortran, Some(Version::new(4, 8)), "")));
        assert_eq!(seen("gcc10"), Some((C, Some(Version::new(10, 0)), "")));
        assert_eq!(seen("mpif90.mpich2"), Some((Fortran, None, "mpich")));
        assert_eq!(seen("flang-new-17"), Some((Fortran, Some(Version::new(17, 0)), "")));
        assert_eq!(program_kind("gcc-ar-12"), Some(ProgramKind::Archiver));
        assert_eq!(program_kind("mpiexec.hydra"), Some(ProgramKind::Launcher));
        for other in ["tar", "./gcc.sh", "run-gcc", "ldd", "", "-", "7z", "nvcc_wrapper", "c++filt"] {
            assert_eq!(program_kind(other), None, "{other}");
        }
    }
}
