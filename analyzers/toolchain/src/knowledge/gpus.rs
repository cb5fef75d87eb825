//! The GPU platforms and their architectures.

use std::sync::LazyLock;

use forelink_model::{Name, Version};
use serde::Deserialize;

use super::{Release, Source, Words, is_within, parse};

pub(crate) static GPUS: LazyLock<Gpus> = LazyLock::new(|| parse(include_str!("../../data/gpus.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Gpus {
    pub cuda: Cuda,
    pub hip: Hip,
    pub nvidia: HipOnCuda,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Cuda {
    #[serde(rename = "source")]
    _source: Source,
    pub newest_known: Release,
    pub macros: Words,
    pub rdc_macros: Words,
    pub device_macros: Words,
    pub architectures: Vec<Architectures>,
    defaults: Vec<Architectures>,
    pub suffixes: Vec<Suffix>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Architectures {
    pub numbers: Vec<u16>,
    since: Option<Release>,
    pub until: Option<Release>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Suffix {
    pub letter: char,
    /// The first architecture that takes it.
    pub oldest: u16,
    pub since: Release,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Hip {
    #[serde(rename = "source")]
    _source: Source,
    pub macros: Words,
    pub rdc_macros: Words,
    pub device_macros: Words,
    pub first_open_generation: Name,
    pub architectures: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HipOnCuda {
    #[serde(rename = "source")]
    _source: Source,
    pub values: Words,
    pub signs: Words,
    pub macros: Words,
    pub links: Words,
}

fn numbers_in(list: &[Architectures], toolkit: Version) -> impl Iterator<Item = u16> {
    let accepted = list.iter().filter(move |entry| is_within(toolkit, entry.since, entry.until));
    accepted.flat_map(|entry| entry.numbers.iter().copied())
}

/// The real architectures that a toolkit accepts, in rising order: 80 for `sm_80`.
pub fn cuda_architectures(toolkit: Version) -> Vec<u16> {
    numbers_in(&GPUS.cuda.architectures, toolkit).collect()
}

pub fn default_cuda_architecture(toolkit: Version) -> u16 {
    numbers_in(&GPUS.cuda.defaults, toolkit).next().unwrap_or_default()
}
