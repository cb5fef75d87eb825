//! The headers whose declarations the catalog does not list, read from `data/headers.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use forelink_model::{Name, Version};
use serde::Deserialize;

use crate::knowledge::{Release, Source, Words, is_within, parse};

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
    pub thrust: Thrust,
    pub unlisted: Vec<Unlisted>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Thrust {
    #[serde(rename = "source")]
    _source: Source,
    cub_since: Release,
    cccl_since: Release,
    releases: Vec<(Release, u32)>,
}

impl Thrust {
    /// The macros by which a header of Thrust, CUB or libcu++ tells its version, each as it would follow `-D`.
    pub fn version_macros(&self, header: &str, toolkit: Version) -> Vec<String> {
        let has = |since: Release| is_within(toolkit, Some(since), None);
        let Some(&(_, number)) = self.releases.iter().rfind(|(since, _)| has(*since)) else {
            return Vec::new();
        };
        let (major, minor, patch) = (number / 100_000, number / 100 % 1000, number % 100);
        let is_algorithms = header.starts_with("thrust/") || header.starts_with("cub/");

        let mut macros = Vec::new();
        let mut define = |name: &str, whole: u32, last_part: &str| {
            let parts = [("", whole), ("MAJOR_", major), ("MINOR_", minor), (last_part, patch)];
            macros.extend(parts.map(|(part, value)| format!("{name}_{part}VERSION={value}")));
        };
        if is_algorithms {
            define("THRUST", number, "SUBMINOR_");
        }
        if is_algorithms && header != "thrust/version.h" && has(self.cub_since) {
            define("CUB", number, "SUBMINOR_");
        }
        if (is_algorithms || header.starts_with("cuda/")) && has(self.cccl_since) {
            define("CCCL", major * 1_000_000 + minor * 1000 + patch, "PATCH_");
        }
        macros
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thrust_has_the_version_of_its_toolkit() {
        let macros = |header, major, minor| {
            HEADERS.thrust.version_macros(header, Version::new(major, minor)).join(" ")
        };
        assert!(
            macros("thrust/version.h", 12, 9)
                .starts_with("THRUST_VERSION=200802 THRUST_MAJOR_VERSION=2 THRUST_MINOR_VERSION=8")
        );
        assert!(macros("cub/cub.cuh", 12, 1).contains("CUB_VERSION=200001"));
        assert!(macros("cuda/atomic", 12, 9).starts_with("CCCL_VERSION=2008002"));
        assert!(!macros("thrust/sort.h", 10, 2).contains("CUB"));
        assert_eq!(macros("stdio.h", 12, 9), "");
    }
}
