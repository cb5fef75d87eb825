//! `forelink.toml`.

mod problem;
mod rule_levels;

use std::collections::BTreeMap;

use forelink_buildfiles::BuildSystem;
use forelink_model::{FilePath, Version};
pub(crate) use problem::nearest;
pub use problem::{Problem, did_you_mean};
pub(crate) use rule_levels::{EVERY_RULE, family_of, selectors};
pub use rule_levels::{Level, RuleLevels, selects};
use schemars::JsonSchema;
use serde::Deserialize;

pub const FILE_NAME: &str = "forelink.toml";

/// The newest format that this release reads.
const FORMAT_VERSION: u32 = 1;

/// Settings for forelink, the same in the editor and for `forelink --check`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "forelink.toml")]
pub struct Settings {
    /// The version of this file's format, which is 1.
    #[serde(deserialize_with = "format_version")]
    pub version: Option<u32>,
    /// Files and folders to leave out, as in .gitignore. A build that uses them still reads them.
    pub exclude: Vec<Pattern>,
    /// Check only the builds of this kind.
    #[schemars(with = "Option<String>", extend("enum" = BuildSystem::all().map(BuildSystem::name).collect::<Vec<_>>()))]
    pub build_system: Option<BuildSystem>,
    /// A CMake configure preset.
    pub preset: Option<String>,
    /// A file of known findings and gaps, which are not reported.
    pub baseline: Option<String>,
    /// Variables, as `make NAME=VALUE` or `cmake -DNAME=VALUE` would set them.
    pub variables: BTreeMap<String, Value>,
    /// The level of a rule (`"link/library-order"`), a family (`abi`) or `all`. The most specific one counts.
    pub rules: RuleLevels,
    /// The machine that the project is built on.
    pub toolchain: Target,
    /// Named ways to build the project. Each is checked, and a finding says which ones it belongs to.
    pub configurations: BTreeMap<String, Configuration>,
}

/// The machine that the project is built on.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Target {
    /// A site profile, saved with `forelink --save-site NAME`.
    pub site: Option<String>,
    /// Judge by this CUDA toolkit, such as "12.9".
    #[schemars(with = "Option<String>")]
    #[serde(deserialize_with = "version")]
    pub cuda_version: Option<Version>,
    /// Judge by this GCC, such as "12".
    #[schemars(with = "Option<String>")]
    #[serde(deserialize_with = "version")]
    pub gcc_version: Option<Version>,
    /// Whether the compiler passes --as-needed to the linker unasked, as on Debian and Ubuntu.
    pub as_needed: Option<bool>,
    /// Whether to read what is installed on this machine. If false, the built-in catalog serves alone.
    pub probe: Option<bool>,
    /// Whether this is the build machine, so that a compiler, package, header or library that it lacks is an error.
    pub here: Option<bool>,
}

/// One way to build the project. What it leaves out comes from the top of the file.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Configuration {
    /// Variables, as `make NAME=VALUE` or `cmake -DNAME=VALUE` would set them.
    pub variables: BTreeMap<String, Value>,
    /// A CMake configure preset.
    pub preset: Option<String>,
    /// The machine that this configuration is built on.
    pub toolchain: Target,
}

/// A variable's value. `true` and `false` are passed as 1 and 0.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string, a whole number, true or false")]
pub enum Value {
    Text(String),
    Number(i64),
    Switch(bool),
}

/// A pattern as in .gitignore.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Pattern(pub String);

impl TryFrom<String> for Pattern {
    type Error = ignore::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        ignore::gitignore::GitignoreBuilder::new("/").add_line(None, &pattern)?;
        Ok(Self(pattern))
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text) => write!(formatter, "{text}"),
            Self::Number(number) => write!(formatter, "{number}"),
            Self::Switch(on) => write!(formatter, "{}", u8::from(*on)),
        }
    }
}

impl Settings {
    pub fn parse(file: FilePath, text: &str) -> Result<Self, Problem> {
        toml::from_str(text).map_err(|error| Problem::from_toml(file, &error))
    }

    pub fn json_schema() -> String {
        let generator = schemars::generate::SchemaSettings::draft07().into_generator();
        format!("{:#}\n", generator.into_root_schema_for::<Self>().as_value())
    }
}

impl Target {
    /// These settings, with `base` for those that they leave out.
    pub(crate) fn or(&self, base: &Self) -> Self {
        Self {
            site: self.site.clone().or_else(|| base.site.clone()),
            cuda_version: self.cuda_version.or(base.cuda_version),
            gcc_version: self.gcc_version.or(base.gcc_version),
            as_needed: self.as_needed.or(base.as_needed),
            probe: self.probe.or(base.probe),
            here: self.here.or(base.here),
        }
    }
}

fn version<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Version>, D::Error> {
    String::deserialize(input)?.parse().map(Some).map_err(serde::de::Error::custom)
}

fn format_version<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<u32>, D::Error> {
    match u32::deserialize(input)? {
        known @ 1..=FORMAT_VERSION => Ok(Some(known)),
        other => Err(serde::de::Error::custom(format!(
            "this forelink reads format version {FORMAT_VERSION}, not {other}: upgrade it"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The line and message of the problem with these settings.
    fn problem(text: &str) -> (usize, String) {
        let problem = Settings::parse(FilePath::new("/forelink.toml"), text).unwrap_err();
        (text[..problem.span.start as usize].matches('\n').count() + 1, problem.message)
    }

    #[test]
    fn a_bad_key_gets_its_line_and_the_nearest_word() {
        let (line, message) = problem("exclude = []\n[toolchain]\ncuda_version = \"12\"\n");
        assert_eq!((line, message.as_str()), (3, "unknown key `cuda_version`; did you mean `cuda-version`?"));
    }

    #[test]
    fn a_bad_value_gets_its_line_and_the_nearest_word() {
        assert_eq!(
            problem("\n[rules]\nabi = \"warn\""),
            (3, "unknown value `warn`; did you mean `warning`?".into())
        );
        assert_eq!(problem("build-system = \"cmak\"").1, "unknown value `cmak`; did you mean `cmake`?");
        assert_eq!(problem("[rules]\nlnk = \"off\""), (2, "unknown rule `lnk`; did you mean `link`?".into()));
    }

    #[test]
    fn a_newer_format_is_refused() {
        assert!(problem("version = 2").1.contains("upgrade"));
    }

    #[test]
    fn values_of_any_simple_type_become_text() {
        let settings =
            Settings::parse(FilePath::new("/f"), "[variables]\nA = 1\nB = false\nC = 'x y'").unwrap();
        let values: Vec<_> = settings.variables.values().map(Value::to_string).collect();
        assert_eq!(values, ["1", "0", "x y"]);
    }
}
