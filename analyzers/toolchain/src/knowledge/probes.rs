//! What compilers are sure to accept in the small programs of a configure step.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use forelink_model::Version;
use serde::Deserialize;

use super::{Release, Source, Words, parse};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    nvcc: Nvcc,
    gfortran: GfortranIntrinsics,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Nvcc {
    #[serde(rename = "source")]
    _source: Source,
    since: Release,
    flags: Words,
}

/// The data file explains each.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GfortranIntrinsics {
    #[serde(rename = "source")]
    _source: Source,
    since: Release,
    pub modules: BTreeMap<String, Words>,
    pub subroutines: BTreeMap<String, Words>,
}

static FILE: LazyLock<File> = LazyLock::new(|| parse(include_str!("../../data/probes.toml")));

pub fn nvcc_surely_takes(flag: &str, version: Version) -> bool {
    FILE.nvcc.since.0 <= version && FILE.nvcc.flags.has(flag)
}

/// `None` for a release older than those that were tried.
pub fn gfortran_intrinsics(version: Version) -> Option<&'static GfortranIntrinsics> {
    (FILE.gfortran.since.0 <= version).then(|| &FILE.gfortran)
}
