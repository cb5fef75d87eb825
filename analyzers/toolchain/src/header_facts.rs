//! The headers whose declarations the catalog does not list, read from `data/headers.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use forelink_model::Name;
use serde::Deserialize;

use crate::knowledge::{Source, Words, parse};

pub(crate) static HEADERS: LazyLock<HeaderFacts> =
    LazyLock::new(|| parse(include_str!("../data/headers.toml")));

/// The data file explains each.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct HeaderFacts {
    #[serde(rename = "source")]
    _source: Source,
    pub cxx: Words,
    pub under_cxx: Words,
    pub under_cuda: Words,
    pub cuda_starts: Words,
    pub system_starts: Words,
    pub version_tests: Words,
    pub stubbed: Words,
    pub other_names: BTreeMap<Name, Words>,
    pub unlisted: Vec<Unlisted>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Unlisted {
    #[serde(rename = "source")]
    _source: Source,
    pub starts: Words,
    /// The catalog's headers that it includes.
    pub includes: Words,
    #[serde(default)]
    pub functions: Words,
    #[serde(default)]
    pub macros: Words,
    #[serde(default)]
    pub gpu_macros: Words,
}
