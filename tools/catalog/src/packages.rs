//! The libraries and headers that the catalog is made from, read from `packages.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::Result;

pub const CUOBJDUMP: &str = "/usr/local/cuda/bin/cuobjdump";

/// The one that hipcc brings.
pub const CLANG: &str = "clang-15";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Packages {
    folders: BTreeMap<String, String>,
    symbols: Symbols,
    headers: Vec<Headers>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Symbols {
    libraries: Vec<Library>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Library {
    pub list: String,
    pub file: String,
    starts: String,
    ends: String,
    without: String,
    pub only_new: bool,
    /// Its device symbols are listed, not its host symbols.
    pub device: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
struct Headers {
    names: String,
    /// What to include in their place.
    file: Option<String>,
    flags: String,
    only_prototypes: bool,
}

pub struct Header {
    /// Its name in the catalog.
    pub name: String,
    /// The text that includes it.
    pub source: String,
    pub flags: Vec<String>,
    /// Otherwise it only supplies prototypes.
    pub is_listed: bool,
}

impl Packages {
    pub fn read() -> Result<Self> {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("packages.toml");
        Ok(toml::from_str(&std::fs::read_to_string(file)?)?)
    }

    fn expanded(&self, text: &str) -> String {
        let flag = if text.starts_with("-I") { "-I" } else { "" };
        let (name, rest) = text[flag.len()..].split_once('/').unwrap_or_default();
        match self.folders.get(name) {
            Some(folder) => format!("{flag}{folder}/{rest}"),
            None => text.to_owned(),
        }
    }

    pub fn libraries(&self) -> impl Iterator<Item = Library> {
        self.symbols
            .libraries
            .iter()
            .map(|library| Library { file: self.expanded(&library.file), ..library.clone() })
    }

    pub fn headers(&self) -> Vec<Header> {
        let mut all = Vec::new();
        for headers in &self.headers {
            for name in headers.names.split_whitespace() {
                all.push(Header {
                    name: name.to_owned(),
                    source: format!("#include <{}>\n", headers.file.as_deref().unwrap_or(name)),
                    flags: headers.flags.split_whitespace().map(|flag| self.expanded(flag)).collect(),
                    is_listed: !headers.only_prototypes,
                });
            }
        }
        all
    }
}

impl Library {
    pub fn keeps(&self, name: &str) -> bool {
        let starts_as_one_of = |starts: &str| starts.split_whitespace().any(|start| name.starts_with(start));
        (self.starts.is_empty() || starts_as_one_of(&self.starts))
            && name.ends_with(&self.ends)
            && !starts_as_one_of(&self.without)
    }
}
