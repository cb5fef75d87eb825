//! The architectures that each toolkit accepts, and what `-arch`, `-code` and `-gencode` ask for.

use forelink_model::{Command, FlagFault, FlagFaultKind, GpuCode, GpuTarget, Version};

use super::super::Argument;
use super::faults::{fatal, word_with};
use super::options::items;
use crate::knowledge::{GPUS, cuda_architectures, default_cuda_architecture};
use crate::machine::CATALOG_CUDA;

/// What `__CUDA_ARCH__` is taken to be where the command leaves the GPU open.
const LIKELY_ARCHITECTURE: u16 = 80;

/// What a command says about architectures.
#[derive(Default)]
pub struct Request {
    pub arch: Option<Argument>,
    pub codes: Vec<Argument>,
    pub gencodes: Vec<Argument>,
    /// An unknown word may hold more.
    pub may_be_hidden: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub targets: Vec<GpuTarget>,
    /// The values of `__CUDA_ARCH__`, in rising order.
    pub virtual_architectures: Vec<u16>,
    pub faults: Vec<FlagFault>,
}

struct Judge<'a> {
    command: &'a Command,
    toolkit: Option<Version>,
    outcome: Outcome,
}

impl Request {
    pub fn judge(&self, command: &Command, toolkit: Option<Version>, lto: bool) -> Outcome {
        let mut judge = Judge { command, toolkit, outcome: Outcome::default() };
        match (self.arch, self.codes.first()) {
            (Some(arch), None) => judge.shorthand(arch, lto),
            (Some(arch), Some(_)) => judge.pair(arch, &self.codes),
            (None, _) if self.may_be_hidden => judge.add(None, &[GpuCode::Sass], None),
            (None, Some(code)) if toolkit.is_none_or(|toolkit| toolkit.major >= 12) => {
                judge.malformed(*code, None, "-arch option not specified".into())
            }
            (None, _) if self.gencodes.is_empty() => judge.add_default(lto),
            (None, _) => {}
        }

        self.gencodes.iter().for_each(|gencode| judge.gencode(*gencode));
        let mut outcome = judge.outcome;
        if outcome.virtual_architectures.is_empty() {
            outcome.virtual_architectures.push(LIKELY_ARCHITECTURE * 10);
        }

        outcome.virtual_architectures.sort_unstable();
        outcome.virtual_architectures.dedup();
        outcome.faults.dedup_by_key(|fault| fault.word);
        outcome
    }
}

fn split_name(name: &str) -> Option<(GpuCode, u16)> {
    let (kind, number) = name.split_once('_')?;
    let code = match kind {
        "sm" => GpuCode::Sass,
        "compute" => GpuCode::Ptx,
        "lto" => GpuCode::Lto,
        _ => return None,
    };

    let suffix = GPUS.cuda.suffixes.iter().find(|suffix| number.ends_with(suffix.letter));
    let digits = suffix.map_or(number, |suffix| number.trim_end_matches(suffix.letter));
    let architecture: u16 = digits.parse().ok().filter(|number| (10..1000).contains(number))?;
    suffix.is_none_or(|suffix| architecture >= suffix.oldest).then_some((code, architecture))
}

impl Judge<'_> {
    fn add(&mut self, architecture: Option<u16>, codes: &[GpuCode], word: Option<usize>) {
        self.outcome.targets.extend(codes.iter().map(|&code| GpuTarget { architecture, code, word }));
    }

    fn add_default(&mut self, lto: bool) {
        let architecture = default_cuda_architecture(self.toolkit.unwrap_or(CATALOG_CUDA));
        self.add(Some(architecture), &[GpuCode::Sass, GpuCode::Ptx], None);
        self.add(Some(architecture), if lto { &[GpuCode::Lto] } else { &[] }, None);
        self.outcome.virtual_architectures.push(architecture * 10);
    }

    /// `-arch` without `-code`.
    fn shorthand(&mut self, arch: Argument, lto: bool) {
        let named =
            if matches!(arch.text, "native" | "all" | "all-major") { None } else { self.name(arch, "sm") };
        let architecture = named.map(|(_, architecture)| architecture);
        let codes: &[_] = match named {
            Some((GpuCode::Ptx, _)) => &[GpuCode::Ptx],
            Some((GpuCode::Lto, _)) => &[GpuCode::Lto],
            _ => &[GpuCode::Sass, GpuCode::Ptx],
        };
        self.add(architecture, codes, arch.word);
        self.add(architecture, if lto { &[GpuCode::Lto] } else { &[] }, arch.word);
        self.outcome.virtual_architectures.extend(architecture.map(|architecture| architecture * 10));
    }

    fn pair(&mut self, arch: Argument, code_lists: &[Argument]) {
        if matches!(arch.text, "native" | "all" | "all-major") {
            return self.malformed(
                arch,
                None,
                format!("Cannot use '-arch={}' with '--gpu-code (-code)'", arch.text),
            );
        }

        let source = self.name(arch, "compute");
        if let Some((GpuCode::Sass, _)) = source {
            let message =
                format!("Value of -arch option ('{}') must be a virtual code architecture", arch.text);
            self.malformed(arch, Some(arch.text.replacen("sm", "compute", 1)), message);
        }

        self.outcome.virtual_architectures.extend(source.map(|(_, architecture)| architecture * 10));
        let is_mark = |c| matches!(c, ',' | '[' | ']' | '"' | '\\' | '\'');
        let codes = code_lists.iter().flat_map(|list| {
            list.text.split(is_mark).filter(|name| !name.is_empty()).map(|name| list.part(name))
        });

        for code in codes {
            let target = self.name(code, "sm");
            self.add(
                target.map(|(_, architecture)| architecture),
                &[target.map_or(GpuCode::Sass, |(kind, _)| kind)],
                code.word,
            );
            if let (Some((_, from)), Some((kind, to))) = (source, target)
                && (to < from || (kind == GpuCode::Ptx && to != from))
            {
                self.malformed(
                    code,
                    None,
                    format!(
                        "Incompatible code generation requested: arch='{}', code='{}'",
                        arch.text, code.text
                    ),
                );
            }
        }
    }

    fn gencode(&mut self, value: Argument) {
        if self.is_open(value) && !value.text.contains("code=") || value.unknown(self.command).is_some() {
            return self.add(None, &[GpuCode::Sass], value.word);
        }

        let (mut arch, mut codes) = (None, Vec::new());
        for item in items(value.text) {
            match item.split_once('=') {
                Some(("arch", name)) => arch = Some(value.part(name.trim_matches('"'))),
                Some(("code", names)) => codes.push(value.part(names)),
                Some((keyword, _)) => {
                    return self.malformed(
                        value,
                        None,
                        format!("Keyword '{keyword}' is not defined for option 'generate-code'"),
                    );
                }
                None => {
                    let listed =
                        value.text.split_once("code=").map(|(start, names)| format!("{start}code=[{names}]"));
                    let single =
                        split_name(item).map(|(_, number)| format!("arch=compute_{number},code=sm_{number}"));
                    return self.malformed(
                        value,
                        listed.or(single),
                        format!("'{item}' is not in 'keyword=value' format"),
                    );
                }
            }
        }

        match (arch, codes.first()) {
            (Some(arch), Some(_)) => self.pair(arch, &codes),
            (Some(arch), None) => {
                let corrected =
                    split_name(arch.text).map(|(_, number)| format!("{},code=sm_{number}", value.text));
                self.malformed(
                    value,
                    corrected,
                    format!("Option '--generate-code arch={}', missing code", arch.text),
                );
            }
            (None, Some(code)) => {
                let corrected =
                    split_name(code.text).map(|(_, number)| format!("arch=compute_{number},{}", value.text));
                self.malformed(
                    value,
                    corrected,
                    format!("Option '--generate-code code={}', missing architecture", code.text),
                );
            }
            (None, None) => {}
        }
    }

    fn is_open(&self, argument: Argument) -> bool {
        argument.source(self.command).is_some_and(crate::machine::is_open)
    }

    /// An architecture's name, if it is one. `expected` is the kind that belongs in its place.
    fn name(&mut self, name: Argument, expected: &str) -> Option<(GpuCode, u16)> {
        let says = format!("Unsupported gpu architecture '{}'", name.text);
        let Some((code, architecture)) = split_name(name.text) else {
            let digits: String = name.text.chars().filter(char::is_ascii_digit).collect();
            let corrected =
                Some(format!("{expected}_{digits}")).filter(|corrected| split_name(corrected).is_some());
            if !self.is_open(name) {
                self.malformed(name, corrected, says);
            }
            return None;
        };

        let history = GPUS.cuda.architectures.iter().find(|entry| entry.numbers.contains(&architecture));
        let suffix = GPUS.cuda.suffixes.iter().find(|suffix| name.text.ends_with(suffix.letter));
        let accepted = self.toolkit.map(cuda_architectures).unwrap_or_default();
        if let (Some(toolkit), Some(&oldest), Some(&newest)) =
            (self.toolkit, accepted.first(), accepted.last())
        {
            match history {
                Some(entry) if entry.until.is_some_and(|until| until.0 <= toolkit) => {
                    self.fault(name, FlagFaultKind::RemovedArchitecture { architecture, oldest }, says)
                }
                _ if accepted.contains(&architecture) && suffix.is_some_and(|it| toolkit < it.since.0) => {
                    self.malformed(
                        name,
                        Some(name.text.trim_end_matches(char::is_alphabetic).to_owned()),
                        says,
                    )
                }
                _ if accepted.contains(&architecture)
                    || (toolkit > GPUS.cuda.newest_known.0 && architecture > 90) => {}
                None if architecture < newest => self.malformed(name, None, says),
                _ => self.fault(name, FlagFaultKind::FutureArchitecture { architecture, newest }, says),
            }
        }
        Some((code, architecture))
    }

    fn malformed(&mut self, part: Argument, corrected: Option<String>, says: String) {
        let corrected = corrected.map(|corrected| word_with(self.command, part, &corrected));
        self.fault(part, FlagFaultKind::MalformedArchitecture { corrected }, says);
    }

    fn fault(&mut self, part: Argument, kind: FlagFaultKind, says: String) {
        self.outcome.faults.push(fatal(part, kind, &says));
    }
}
