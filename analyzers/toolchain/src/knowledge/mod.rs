//! The facts about outside tools, read from `data/`. Each file is parsed once, when it is first needed.

mod effect;
mod family;
mod fortran_modules;
mod gpus;
mod probes;

pub(crate) use effect::{Change, Effect, Setting};
pub(crate) use family::{Facts, Family, family, family_of};
use forelink_model::{Language, Version};
pub use fortran_modules::{FortranLinkage, FortranModule, fortran_include, fortran_module};
pub(crate) use gpus::GPUS;
pub use gpus::{cuda_architectures, default_cuda_architecture};
pub use probes::{GfortranIntrinsics, gfortran_intrinsics, nvcc_surely_takes};
use serde::Deserialize;

/// The files are part of the program, and its tests parse every one, so a mistake in them is a bug.
pub(crate) fn parse<T: serde::de::DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).unwrap_or_else(|error| panic!("a data file is wrong: {error}"))
}

/// A list, written as one string with white space between its items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "String")]
pub struct Words(&'static [&'static str]);

impl From<String> for Words {
    fn from(text: String) -> Self {
        let text: &'static str = text.leak();
        Self(text.split_ascii_whitespace().collect::<Vec<_>>().leak())
    }
}

impl std::ops::Deref for Words {
    type Target = [&'static str];

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl Words {
    pub fn has(self, word: &str) -> bool {
        self.0.contains(&word)
    }

    /// Whether `text` starts with one of them.
    pub fn begin(self, text: &str) -> bool {
        self.0.iter().any(|start| text.starts_with(start))
    }

    pub fn each(self) -> std::iter::Copied<std::slice::Iter<'static, &'static str>> {
        self.0.iter().copied()
    }
}

/// Where a fact comes from. It is for the reader of the file, and only its form is checked.
#[derive(Clone, Copy, Debug, Hash, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Source;

impl TryFrom<String> for Source {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.starts_with("run: ") || text.starts_with("read: ") {
            return Ok(Self);
        }
        Err("a source is `run: ` and the real tool, or `read: ` and the manual")
    }
}

/// A version, written as `"12.9"`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Release(pub Version);

impl TryFrom<String> for Release {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self)
    }
}

/// `since` is the first release with something, and `until` the first without it.
pub(crate) fn is_within(version: Version, since: Option<Release>, until: Option<Release>) -> bool {
    since.is_none_or(|since| since.0 <= version) && until.is_none_or(|until| version < until.0)
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ByLanguage {
    pub c: Words,
    pub cxx: Words,
    pub fortran: Words,
}

impl ByLanguage {
    pub fn of(self, language: Language) -> Words {
        match language {
            Language::C => self.c,
            Language::Cxx | Language::Cuda | Language::Hip => self.cxx,
            Language::Fortran => self.fortran,
        }
    }
}

/// A macro as it would follow `-D`. In the files, `~` stands for a space.
pub(crate) fn macro_text(word: &str) -> String {
    word.replace('~', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Deserialize)]
    struct Sourced {
        #[serde(rename = "source")]
        _source: Source,
    }

    #[test]
    fn a_source_says_whether_the_tool_was_run() {
        assert!(toml::from_str::<Sourced>("source = 'run: GCC 12.2'").is_ok());
        assert!(toml::from_str::<Sourced>("source = 'I think so'").is_err());
        assert!(toml::from_str::<Sourced>("").is_err());
    }
}
