//! nvcc's options and how it splits them. Each has a short name after `-` and a long one after `--`.

use std::sync::LazyLock;

use forelink_model::Version;
use serde::Deserialize;

use super::super::Argument;
use super::super::arguments::Arguments;
use crate::knowledge::{self, Release, Source, Words};

pub static NVCC: LazyLock<NvccFacts> =
    LazyLock::new(|| knowledge::parse(include_str!("../../../data/nvcc.toml")));

/// The data file explains each.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct NvccFacts {
    joined: Words,
    pub after_runtime: Words,
    standards: Vec<Standards>,
    options: Vec<Options>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Standards {
    names: Words,
    since: Option<Release>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Options {
    #[serde(rename = "source")]
    _source: Source,
    since: Option<Release>,
    switches: Words,
    with_values: Words,
}

struct Spelling {
    short: &'static str,
    long: &'static str,
    takes_value: bool,
    since: Option<Release>,
}

static SPELLINGS: LazyLock<Vec<Spelling>> = LazyLock::new(|| {
    let mut spellings = Vec::new();
    for &Options { since, switches, with_values, .. } in &NVCC.options {
        for (entries, takes_value) in [(with_values, true), (switches, false)] {
            for entry in entries.each() {
                let (short, long) = entry.split_once(':').unwrap_or((entry, entry));
                spellings.push(Spelling { short, long, takes_value, since });
            }
        }
    }
    spellings
});

/// A toolkit of no known version may be the newest.
fn has_come(since: Option<Release>, toolkit: Option<Version>) -> bool {
    toolkit.is_none_or(|toolkit| knowledge::is_within(toolkit, since, None))
}

pub fn takes_standard(name: &str, toolkit: Option<Version>) -> bool {
    NVCC.standards.iter().any(|standards| standards.names.has(name) && has_come(standards.since, toolkit))
}

pub enum Parsed {
    File,
    /// By its short name.
    Switch(&'static str),
    /// The value is `None` at the end of the line.
    Value(&'static str, Option<Argument>),
    Unknown,
}

pub fn parse(argument: Argument, rest: &mut Arguments, toolkit: Option<Version>) -> Parsed {
    let Some(body) = argument.text.strip_prefix('-') else { return Parsed::File };
    let (name, joined) =
        body.split_once('=').map_or((body, None), |(name, value)| (name, Some(argument.part(value))));
    let is_it =
        |known: &&Spelling| name.strip_prefix('-').map_or(known.short == name, |long| known.long == long);
    match SPELLINGS.iter().find(is_it).filter(|known| has_come(known.since, toolkit)) {
        Some(known) if known.takes_value => Parsed::Value(known.short, joined.or_else(|| rest.next())),
        Some(known) => Parsed::Switch(known.short),
        None => {
            let split = NVCC.joined.each().find_map(|short| Some((short, body.strip_prefix(short)?)));
            split.map_or(Parsed::Unknown, |(short, value)| Parsed::Value(short, Some(argument.part(value))))
        }
    }
}

/// The option that an unknown one differs from only in its dashes and underscores.
pub fn respelt(text: &str) -> Option<String> {
    let (name, value) = text.split_at(text.find('=').unwrap_or(text.len()));
    let plain = |name: &str| name.trim_start_matches('-').replace('_', "-");
    let wanted = plain(name);
    let usual = SPELLINGS.iter().filter(|known| known.since.is_none());
    usual.filter(|known| known.short.len() > 1 || known.long == wanted).find_map(|known| {
        let long = (plain(known.long) == wanted).then(|| format!("--{}{value}", known.long));
        long.or_else(|| (plain(known.short) == wanted).then(|| format!("-{}{value}", known.short)))
    })
}

/// An option that runs into its value, as gcc allows and nvcc does not, with the `=` that it lacks.
pub fn parted(text: &str) -> Option<String> {
    ["-isystem", "-include", "-Xcompiler", "-Xlinker", "-Xptxas", "-maxrregcount", "-x"].into_iter().find_map(
        |name| {
            let value = text.strip_prefix(name)?.trim_start_matches(',');
            (name != "-x" || matches!(value, "c" | "c++" | "cu")).then(|| format!("{name}={value}"))
        },
    )
}

/// Whether an option that nvcc does not know is one that host compilers take.
pub fn is_host_flag(text: &str) -> bool {
    const STARTS: [&str; 10] =
        ["-f", "-W", "-m", "-g", "-q", "-xH", "-static", "-pedantic", "-nostd", "-Minfo"];
    const FLAGS: [&str; 10] =
        ["-pthread", "-rdynamic", "-pipe", "-ansi", "-openmp", "-s", "-pie", "-no-pie", "--coverage", "-acc"];
    text != "-m32" && (STARTS.iter().any(|start| text.starts_with(start)) || FLAGS.contains(&text))
}

/// A list's items: commas part them, except within quotes or brackets or after a backslash.
pub fn items(list: &str) -> Vec<&str> {
    let (mut is_quoted, mut is_escaped, mut depth) = (false, false, 0_usize);
    let is_separator = |c: char| {
        match c {
            _ if std::mem::take(&mut is_escaped) => return false,
            '\\' => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            '[' => depth += 1,
            ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && !is_quoted && depth == 0
    };
    list.split(is_separator).filter(|item| !item.is_empty()).collect()
}
