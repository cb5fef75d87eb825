//! The flags and files that stop nvcc, each with what it prints and the word that would do instead.

use forelink_model::{Command, FlagFault, FlagFaultKind, GpuCode, Language};

use super::super::Argument;
use super::super::invocation::Phase;
use super::{Nvcc, last_value, options};
use crate::machine::is_open;

/// Suffixes of files that find their way onto nvcc's line, and that it refuses.
const REFUSED_SUFFIXES: [&str; 14] =
    ["h", "hh", "hpp", "hxx", "cuh", "inc", "mod", "d", "f", "f90", "F", "F90", "cuf", "lo"];

pub fn fatal(part: Argument, kind: FlagFaultKind, says: &str) -> FlagFault {
    FlagFault { word: part.word.unwrap_or(0), kind, toolchain_says: format!("nvcc fatal   : {says}") }
}

/// The word that holds `part`, with `text` in that part's place.
pub fn word_with(command: &Command, part: Argument, text: &str) -> String {
    let word = part.word.map_or("", |word| command.text_of(word));
    let start = (part.text.as_ptr() as usize).wrapping_sub(word.as_ptr() as usize);
    match (word.get(..start), word.get(start.saturating_add(part.text.len())..)) {
        (Some(before), Some(after)) => [before, text, after].concat(),
        _ => text.to_owned(),
    }
}

impl Nvcc<'_> {
    /// `corrected` is the text in the part's place. A word that another word's text brings in has none.
    pub(super) fn reject(&mut self, part: Argument, corrected: Option<&str>, says: &str) {
        let command = self.invocation.command;
        let is_written = part.source(command).is_some_and(|word| word.as_str().contains(part.text));
        let corrected = corrected.filter(|_| is_written).map(|text| word_with(command, part, text));
        if !part.source(command).is_some_and(is_open) {
            self.invocation.faults.push(fatal(part, FlagFaultKind::Rejected { corrected }, says));
        }
    }

    fn forward(&mut self, flag: Argument, says: &str) {
        let forwarded = match flag.text.strip_prefix("-Wl,") {
            Some(options) => ["-Xlinker", options],
            None => ["-Xcompiler", flag.text],
        };
        if !flag.source(self.invocation.command).is_some_and(is_open) {
            self.invocation.faults.push(fatal(
                flag,
                FlagFaultKind::HostFlag { forwarded: forwarded.map(String::from).into() },
                says,
            ));
        }
    }

    pub(super) fn take_checked_value(&mut self, name: &str, flag: Argument, value: Argument) {
        let text = value.text;
        let undefined = format!("Value '{text}' is not defined for option '{name}'");
        let is_apart = flag.word != value.word;

        match name {
            "rdc" | "ftz" | "fmad" | "prec-div" | "prec-sqrt" => {
                let is_off = ["0", "off", "no", "false"].iter().any(|off| text.eq_ignore_ascii_case(off));
                let is_on = ["1", "on", "yes", "true"].iter().any(|on| text.eq_ignore_ascii_case(on));
                let says = format!("'{text}': expected true or false");
                if is_apart && !is_on && !is_off {
                    // The flag has swallowed its neighbour.
                    self.reject(flag, Some(&format!("{}=true", flag.text)), &says);
                    self.files.extend(Some(value).filter(|_| !text.starts_with('-')));
                    self.take_switch(text.trim_start_matches('-'));
                } else if !matches!(text, "true" | "false") {
                    self.reject(value, Some(if is_off { "false" } else { "true" }), &says);
                }
                if name == "rdc" {
                    (self.invocation.rdc, self.invocation.device.rdc_word) = (Some(!is_off), value.word);
                }
            }
            "O" => match text.parse::<u8>() {
                Ok(level) => self.invocation.config.optimisation = level.min(3),
                Err(_) if value.unknown(self.invocation.command).is_some() => {}
                Err(_) => {
                    self.forward(flag, &format!("'{text}': expected a number"));
                    self.give_back(value, is_apart);
                }
            },
            "Werror" if text.starts_with('-') || text.contains('.') => {
                self.forward(flag, &undefined);
                self.give_back(value, is_apart);
            }
            "std" => {
                self.invocation.config.standard = Some(text.into());
                self.check_standard(flag, value, &undefined);
            }
            "cudart" if !matches!(text, "none" | "shared" | "static" | "hybrid") => {
                self.reject(value, None, &undefined)
            }
            _ => {}
        }
    }

    /// Lets a word that a host flag has swallowed do what its author meant, so that the step still stands.
    fn give_back(&mut self, swallowed: Argument, is_apart: bool) {
        match swallowed.text.strip_prefix('-') {
            _ if !is_apart => {}
            Some(name) => self.take_switch(name),
            None => self.files.push(swallowed),
        }
    }

    fn check_standard(&mut self, flag: Argument, value: Argument, says: &str) {
        let is_accepted = options::takes_standard(value.text, self.version);
        let corrected = match value.text.replace("gnu++", "c++").as_str() {
            "c++98" => Some("c++03"),
            "c++0x" | "c++11" => Some("c++11"),
            "c++1y" | "c++14" => Some("c++14"),
            "c++1z" | "c++17" => Some("c++17"),
            "c++2a" | "c++20" => Some("c++20"),
            _ => None,
        };

        if !value.text.contains("++") && flag.word == value.word && value.text.starts_with(['c', 'g']) {
            self.forward(flag, says);
        } else if !is_accepted {
            self.reject(value, corrected.filter(|corrected| *corrected != value.text), says);
        }
    }

    pub(super) fn take_unknown(&mut self, flag: Argument) {
        let forwards = |to: &str| self.switch(to).or(self.switch("forward-unknown-opts")).is_some();
        let is_forwarded = forwards("forward-unknown-to-host-compiler")
            || (forwards("forward-unknown-to-host-linker") && flag.text.starts_with("-Wl,"));
        let says = format!("Unknown option '{}'", flag.text);
        if matches!(flag.text, "-fgpu-rdc" | "-fcuda-rdc") {
            self.invocation.rdc = Some(true);
            return self.reject(flag, Some("-rdc=true"), &says);
        }

        if flag.text.starts_with("-Wl,") {
            self.for_linker.extend(flag.text.split(',').skip(1).map(|part| flag.part(part)));
        } else {
            self.for_host.push(flag);
        }

        let is_removed = |major| self.version.is_some_and(|version| version.major >= major);
        match options::respelt(flag.text).or_else(|| options::parted(flag.text)) {
            _ if is_forwarded || flag.unknown(self.invocation.command).is_some() => {}
            Some(corrected) => {
                self.invocation.rdc = self.invocation.rdc.or(corrected.ends_with("rdc=true").then_some(true));
                self.reject(flag, Some(&corrected), &says);
            }
            None if options::is_host_flag(flag.text) => self.forward(flag, &says),
            None if (flag.text == "-m32" && is_removed(12))
                || (flag.text == "-deviceemu" && is_removed(4)) =>
            {
                self.reject(flag, Some(""), &says)
            }
            None => {}
        }
    }

    pub(super) fn settle_device_code(&mut self) {
        let (relocatable, whole) = (self.switch("dc"), self.switch("dw"));
        let stated = last_value(self.given, "rdc");
        match (relocatable, whole, stated.map(|value| value.text)) {
            (Some(_), Some(whole), _) => self.reject(whole, Some(""), "Both '--device-c (-dc)' and '--device-w (-dw)' specified"),
            (Some(_), _, Some("false")) => stated.into_iter().for_each(|value| {
                self.reject(value, Some("true"), "'--device-c (-dc)' is not compatible with '--relocatable-device-code=false (-rdc=false)'");
            }),
            (_, Some(whole), Some("true")) => {
                self.reject(whole, Some("-c"), "'--device-w (-dw)' is not compatible with '--relocatable-device-code=true (-rdc=true)'");
            }
            _ => {}
        }

        // `-dlink` makes its sources relocatable, even where `-c` stops it before the link.
        let lto = self.switch("dlto").or(self.switch("lto"));
        let implied = lto.or(self.switch("dlink")).filter(|_| stated.is_none());
        if let Some(flag) = relocatable.or(whole).or(implied) {
            (self.invocation.rdc, self.invocation.device.rdc_word) =
                (Some(relocatable.is_some() || whole.is_none()), flag.word);
        }
        if let Some(flag) = self.switch("ewp").filter(|_| self.invocation.rdc == Some(true)) {
            self.reject(
                flag,
                Some(""),
                "'--relocatable-device-code=true' is not compatible with '--extensible-whole-program'",
            );
        }

        let command = self.invocation.command;
        self.invocation.config.has_unknown_flags |=
            self.files.iter().any(|file| file.unknown(command).is_some());
        self.request.may_be_hidden = self.invocation.config.has_unknown_flags;
        let outcome = self.request.judge(self.invocation.command, self.version, lto.is_some());
        self.invocation.faults.extend(outcome.faults);
        self.invocation.config.cuda.architectures = outcome.virtual_architectures;
        self.invocation.device.targets = outcome.targets;
        self.check_lto(lto);
    }

    fn check_lto(&mut self, lto: Option<Argument>) {
        let is_cuda = |file: &Argument| {
            file.text.ends_with(".cu") || self.invocation.forced_language == Some(Some(Language::Cuda))
        };

        let Some(codes) = self.request.gencodes.first().or(self.request.codes.first()).copied() else {
            return;
        };

        let has_lto_code = self.invocation.device.targets.iter().any(|target| target.code == GpuCode::Lto);
        match lto {
            _ if !self.files.iter().any(is_cuda) => {}
            Some(flag) => self.reject(
                flag,
                None,
                "'-dlto' conflicts with '-gencode' or '-code' to control what is generated; use 'code=lto_<arch>' instead of '-dlto' to request lto intermediate",
            ),
            None if has_lto_code && self.invocation.rdc != Some(true) && !self.invocation.config.has_unknown_flags => {
                self.reject(codes, None, "Cannot use '-arch=lto_<arch>' unless '-rdc=true' is specified or implied");
            }
            None => {}
        }
    }

    pub(super) fn check_files(&mut self) {
        let command = self.invocation.command;
        let files: Vec<_> = self
            .files
            .iter()
            .copied()
            .filter(|file| file.unknown(command).is_none() && !file.text.is_empty())
            .collect();

        let suffix = |file: &Argument| file.text.rsplit_once('.').map_or("", |(_, suffix)| suffix);
        let is_binary = |file: &&Argument| matches!(suffix(file), "o" | "a" | "so");
        let stops_early = self.invocation.phase == Phase::Compile
            || (self.invocation.device.device_only && self.switch("dlink").is_none());
        if let Some(language) = last_value(self.given, "x") {
            if let Some(binary) = files.iter().find(is_binary).filter(|_| !stops_early) {
                let says = format!("{}(1): error: unrecognized token", binary.text);
                self.invocation.faults.push(FlagFault {
                    toolchain_says: says,
                    ..fatal(language, FlagFaultKind::Rejected { corrected: None }, "")
                });
            }
        } else if let Some(file) =
            files.iter().find(|file| REFUSED_SUFFIXES.contains(&suffix(file)) || file.text.contains(".so."))
        {
            return self.reject(*file, None, &format!("Don't know what to do with '{}'", file.text));
        }

        if let [_, second, ..] = files[..]
            && stops_early
            && self.invocation.output.is_some()
        {
            let says = "A single input file is required for a non-link phase when an outputfile is specified";
            let meant = self
                .switch("dlink")
                .map(|_| Phase::DeviceLink)
                .or(self.switch("lib").map(|_| Phase::Archive));
            let meant = meant.or(self
                .invocation
                .output
                .filter(|output| output.extension() != "o")
                .map(|_| Phase::Link));
            let is_link = meant.is_some();
            match self.switch("dc").filter(|_| is_link && self.switch("c").is_none()) {
                Some(flag) => self.reject(flag, Some("-rdc=true"), says),
                None => self.reject(self.switch("c").filter(|_| is_link).unwrap_or(second), None, says),
            }
            self.invocation.phase = meant.unwrap_or(Phase::Compile);
        }
    }
}
