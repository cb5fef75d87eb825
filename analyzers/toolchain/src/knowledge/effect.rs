//! What a flag does, in the words of the data files.

use forelink_model::{Aspect, Name};
use serde::Deserialize;
use serde::de::IntoDeserializer;

use super::Words;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Effect {
    /// `+mkl`: turns on a mode, which a `when` or a rule may ask about.
    TurnOn(Name),
    /// `!mkl`.
    TurnOff(Name),
    /// `-lgomp`.
    Link(&'static str),
    /// `-D_REENTRANT`.
    Define(&'static str),
    Change(Change),
}

/// `openmp`, `no-openmp`, `optimise=2`, or `module-folder=*`, where `*` is the flag's own value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    pub setting: Setting,
    pub is_on: bool,
    pub value: &'static str,
}

/// The things that the model keeps about a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Setting {
    /// At `query`, `text`, `syntax`, `compile` or `archive`.
    Stop,
    /// The driver stops with an error. The value is the flag that it wants.
    Refused,
    /// The driver says nothing and does nothing. The value is the flag that does what this one once did.
    Ignored,
    Define,
    Standard,
    Optimise,
    FastMath,
    Pic,
    Openmp,
    Openacc,
    Common,
    FunctionSections,
    Hidden,
    Lto,

    Shared,
    Relocatable,
    ExportAll,
    StartFiles,
    Runtime,
    Linker,
    LinkerFolder,
    /// It brings libraries that the catalog does not know.
    UnlistedLibraries,

    Rdc,
    Architecture,
    DeviceOnly,
    DeviceLink,
    /// A device link that takes nvcc's objects too.
    CudaLink,

    ModuleFolder,
    Preprocess,
    FixedForm,
    FixedWidth,
    CudaFortran,
    Underscore,
    SecondUnderscore,
    UpperCase,
    CaseAsWritten,
    StandardModuleNames,
    F2c,
    ArgumentMismatch,
    #[serde(rename = "integer-8")]
    Integer8,
    #[serde(rename = "real-8")]
    Real8,
    #[serde(rename = "double-8")]
    Double8,
    #[serde(rename = "integer-4-is-8")]
    Integer4Is8,
    #[serde(rename = "real-4-is")]
    Real4Is,
    #[serde(rename = "real-8-is")]
    Real8Is,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "Words")]
pub(crate) struct Effects(pub &'static [Effect]);

impl TryFrom<Words> for Effects {
    type Error = serde::de::value::Error;

    fn try_from(words: Words) -> Result<Self, Self::Error> {
        let effects: Result<Vec<_>, _> = words.each().map(Effect::parse).collect();
        Ok(Self(effects?.leak()))
    }
}

impl Effect {
    fn parse(word: &'static str) -> Result<Self, serde::de::value::Error> {
        if let Some(mode) = word.strip_prefix('+') {
            return Ok(Self::TurnOn(mode.into()));
        }
        if let Some(mode) = word.strip_prefix('!') {
            return Ok(Self::TurnOff(mode.into()));
        }
        if let Some(library) = word.strip_prefix("-l") {
            return Ok(Self::Link(library));
        }
        if let Some(definition) = word.strip_prefix("-D") {
            return Ok(Self::Define(definition));
        }

        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        let bare = name.strip_prefix("no-").unwrap_or(name);
        let setting = Setting::deserialize(bare.into_deserializer())?;
        Ok(Self::Change(Change { setting, is_on: bare == name, value }))
    }
}

impl Setting {
    /// `None` for what only tunes.
    pub fn aspect(self) -> Option<Aspect> {
        use Setting::*;

        Some(match self {
            Stop | Refused | Ignored | Define | Optimise | FastMath | FunctionSections | ExportAll
            | LinkerFolder => return None,
            Lto => Aspect::Instrumentation,
            Pic | Hidden => Aspect::Pic,
            Common | ArgumentMismatch => Aspect::Leniency,
            Openmp | Openacc | Shared | Relocatable | StartFiles | Runtime | Linker | UnlistedLibraries => {
                Aspect::Inputs
            }
            Rdc | DeviceOnly | DeviceLink | CudaLink | CudaFortran => Aspect::DeviceMode,
            Architecture => Aspect::Architecture,
            ModuleFolder => Aspect::Headers,
            Standard | Preprocess | FixedForm | FixedWidth | Underscore | SecondUnderscore | UpperCase
            | CaseAsWritten | StandardModuleNames | F2c | Integer8 | Real8 | Double8 | Integer4Is8
            | Real4Is | Real8Is => Aspect::Dialect,
        })
    }
}
