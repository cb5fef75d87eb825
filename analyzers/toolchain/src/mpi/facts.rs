//! What is known of each MPI without looking at it, read from `data/mpi.toml`.

use std::sync::LazyLock;

use forelink_model::{Mpi, MpiFamily, Name};
use serde::Deserialize;

use crate::knowledge::{ByLanguage, Release, Source, Words, parse};

pub(crate) static MPIS: LazyLock<Mpis> = LazyLock::new(|| parse(include_str!("../../data/mpi.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mpis {
    pub names: Names,
    wrappers: Vec<AbsentWrappers>,
    pub variables: Vec<Variables>,
    pub launchers: Launchers,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Names {
    #[serde(rename = "source")]
    _source: Source,
    pub mpis: Vec<Implementation>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Implementation {
    pub names: Words,
    pub family: MpiFamily,
    pub title: Name,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AbsentWrappers {
    #[serde(rename = "source")]
    _source: Source,
    family: Option<MpiFamily>,
    title: Option<Name>,
    since: Option<Release>,
    pub home: Name,
    pub libraries: ByLanguage,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Variables {
    #[serde(rename = "source")]
    _source: Source,
    pub family: MpiFamily,
    /// The one MPI of the family that obeys them.
    pub title: Option<Name>,
    pub compiler: ByLanguage,
    #[serde(default)]
    pub compiler_flags: Words,
    #[serde(default)]
    pub flags: ByLanguage,
    #[serde(default)]
    pub link_flags: Words,
    #[serde(default)]
    pub libraries: Words,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Launchers {
    #[serde(rename = "source")]
    _source: Source,
    pub open_mpi: Words,
    pub mpich: Words,
}

impl Mpis {
    pub fn absent_wrappers(&self, mpi: &Mpi) -> Option<&AbsentWrappers> {
        self.wrappers.iter().find(|wrappers| {
            wrappers.family.is_none_or(|family| mpi.family == Some(family))
                && wrappers.title.is_none_or(|title| title == mpi.title)
                && wrappers.since.is_none_or(|since| mpi.version >= Some(since.0))
        })
    }
}

impl Variables {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let Self { compiler, flags, link_flags, libraries, .. } = *self;
        let lists = [
            compiler.c,
            compiler.cxx,
            compiler.fortran,
            flags.c,
            flags.cxx,
            flags.fortran,
            link_flags,
            libraries,
        ];
        lists.into_iter().flat_map(Words::each)
    }
}
