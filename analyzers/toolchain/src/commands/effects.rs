//! Does to an invocation what a flag's table says.

use forelink_model::{
    FlagFault, FlagFaultKind, FortranConfig, Gap, GapKind, IgnoredFlag, InputName, MacroFlag, Name, NameCase,
    Underscores,
};

use super::invocation::{Invocation, Phase};
use super::{Argument, ld};
use crate::knowledge::{Change, Effect, Setting};

impl Invocation<'_> {
    /// `value` is what `*` stands for.
    pub fn apply(&mut self, effects: &[Effect], flag: Argument, value: &str) {
        for effect in effects {
            match *effect {
                Effect::TurnOn(mode) => self.config.modes.turn_on(mode, flag.text.into()),
                Effect::TurnOff(mode) => self.config.modes.turn_off(mode),
                Effect::Link(library) => self.added_libraries.push(library),
                Effect::Define(definition) => self.config.macros.push(MacroFlag::Define(definition.into())),
                Effect::Change(change) if change.value == "*" => {
                    self.change(Change { value: Name::from(value).as_str(), ..change }, flag)
                }
                Effect::Change(change) => self.change(change, flag),
            }
        }
    }

    fn change(&mut self, change: Change, flag: Argument) {
        let Change { setting, is_on, value } = change;
        let config = &mut self.config;
        match setting {
            Setting::Stop => self.stop_at(phase_named(value)),
            Setting::Refused => self.refuse(flag, value),
            Setting::Ignored => {
                self.ignored_flags.extend(flag.word.map(|word| IgnoredFlag { word, successor: value.into() }))
            }
            Setting::Define => config.macros.push(MacroFlag::Define(value.into())),
            Setting::Standard => config.standard = Some(value.into()),
            Setting::Optimise => config.optimisation = value.parse().unwrap_or(config.optimisation).min(3),
            Setting::FastMath => config.fast_math = is_on,
            Setting::Pic => config.pic = is_on,
            Setting::Openmp => config.openmp = is_on,
            Setting::Openacc => config.openacc = is_on,
            Setting::Common => config.common = is_on,
            Setting::FunctionSections => config.function_sections = is_on,
            Setting::Hidden => config.hidden_visibility = is_on,
            Setting::Lto => config.lto = is_on,

            Setting::Shared => self.line.shared = is_on,
            Setting::Relocatable => self.line.relocatable = is_on,
            Setting::ExportAll => self.line.exports_all = is_on,
            Setting::StartFiles => self.line.has_own_entry = !is_on,
            Setting::Runtime => self.adds_runtime = is_on,
            Setting::Linker => self.line.linker = ld::linker_named(value).unwrap_or_default(),
            // A folder that is named after a linker holds it under the name `ld`.
            Setting::LinkerFolder => {
                self.line.linker = ld::linker_named(value.trim_end_matches('/')).unwrap_or(self.line.linker)
            }
            Setting::UnlistedLibraries => self.link_unlisted(flag),

            Setting::Rdc => (self.rdc, self.device.rdc_word) = (Some(is_on), flag.word),
            Setting::Architecture => self.architectures.push(flag.part(value)),
            Setting::DeviceOnly => self.device.device_only = is_on,
            Setting::DeviceLink => self.links_device = is_on,
            Setting::CudaLink => (self.links_device, self.device.links_cuda_objects) = (true, true),

            Setting::ModuleFolder => self.module_folder = self.command.folder.join(value),
            _ => change_fortran(&mut config.fortran, change),
        }
    }

    fn refuse(&mut self, flag: Argument, wanted: &str) {
        let Some(word) = flag.word else { return };
        self.faults.push(FlagFault {
            word,
            kind: FlagFaultKind::Rejected { corrected: Some(wanted.to_owned()) },
            toolchain_says: format!("{}: error: unknown argument: '{}'", self.driver.name, flag.text),
        });
    }

    fn link_unlisted(&mut self, flag: Argument) {
        let span = self.command.span_of(flag.word.unwrap_or(0));
        let message = format!("what the libraries of `{}` define is unknown", flag.text);
        let gap = Gap::new(GapKind::NotModelled, flag.text, span, message).likely().shared();
        self.line.push(InputName::Unknown(gap), flag.word);
    }
}

fn phase_named(name: &str) -> Phase {
    match name {
        "query" => Phase::Query,
        "text" => Phase::Text,
        "syntax" => Phase::Syntax,
        "compile" => Phase::Compile,
        "archive" => Phase::Archive,
        _ => Phase::Link,
    }
}

fn change_fortran(fortran: &mut FortranConfig, Change { setting, is_on, value }: Change) {
    let has_underscore = fortran.underscores != Underscores::None;
    match setting {
        Setting::Preprocess => fortran.preprocess = Some(is_on),
        Setting::FixedForm => fortran.fixed_form = Some(is_on),
        // `none` is no limit.
        Setting::FixedWidth => fortran.fixed_width = Some(value.parse().unwrap_or(0)),
        Setting::CudaFortran => fortran.cuda_fortran = is_on,
        Setting::Underscore if !is_on => fortran.underscores = Underscores::None,
        Setting::Underscore if !has_underscore => fortran.underscores = Underscores::One,
        Setting::SecondUnderscore if has_underscore => {
            fortran.underscores = if is_on { Underscores::Second } else { Underscores::One }
        }
        Setting::UpperCase => fortran.name_case = NameCase::Upper,
        Setting::CaseAsWritten => fortran.name_case = NameCase::AsWritten,
        Setting::StandardModuleNames => fortran.standard_module_names = is_on,
        Setting::F2c => fortran.f2c = is_on,
        Setting::ArgumentMismatch => fortran.allows_argument_mismatch = is_on,
        Setting::Integer8 => fortran.default_integer_8 = is_on,
        Setting::Real8 => fortran.default_real_8 = is_on,
        Setting::Double8 => fortran.default_double_8 = is_on,
        Setting::Integer4Is8 => fortran.integer_4_is_8 = is_on,
        Setting::Real4Is => fortran.real_promotions.extend(value.parse().ok().map(|bytes| (4, bytes))),
        Setting::Real8Is => fortran.real_promotions.extend(value.parse().ok().map(|bytes| (8, bytes))),
        _ => {}
    }
}
