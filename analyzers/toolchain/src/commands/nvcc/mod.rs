//! nvcc's command line.

mod architectures;
mod options;

use std::sync::Arc;

use architectures::Request;
pub use architectures::{cuda_architectures, default_cuda_architecture};
use forelink_model::{Command, Driver, FlagFault, FlagFaultKind, Gap, GpuCode, Language, MacroFlag, Origin, Vendor, Version, Word};
use options::{Parsed, items};

use super::invocation::{Invocation, Phase};
use super::{Argument, Interpretation, host};
use crate::drivers::{AFTER_CUDART, Compiler};
use crate::machine::Toolkit;
use crate::{Place, Toolchain};

/// How many option files one command may read.
const MAX_OPTION_FILES: usize = 64;

/// Suffixes of files that find their way onto nvcc's line, and that it refuses.
const REFUSED_SUFFIXES: [&str; 14] = ["h", "hh", "hpp", "hxx", "cuh", "inc", "mod", "d", "f", "f90", "F", "F90", "cuf", "lo"];

/// An option as the command gives it.
struct Given {
    flag: Argument,
    parsed: Parsed,
}

struct Nvcc<'a> {
    invocation: Invocation<'a>,
    version: Option<Version>,
    given: &'a [Given],
    request: Request,
    /// nvcc hands these to its host compiler before all inputs, and the next two lists after them.
    for_host: Vec<Argument>,
    for_linker: Vec<Argument>,
    libraries: Vec<Argument>,
    files: Vec<Argument>,
}

pub fn interpret(
    toolchain: &Toolchain,
    command: &Arc<Command>,
    place: Place,
    nvcc: &Compiler,
    toolkit: Toolkit,
    arguments: Vec<Argument>,
) -> Interpretation {
    let from_variable = |name| {
        let words = toolchain.machine.variable_in(name, place.environment).and_then(shlex::split).unwrap_or_default();
        words.iter().map(|word| Argument::added(word)).collect::<Vec<_>>()
    };
    let added = |flags: &[forelink_model::Name]| flags.iter().map(|flag| Argument::added(flag)).collect::<Vec<_>>();
    let all = [from_variable("NVCC_PREPEND_FLAGS"), added(&nvcc.before), arguments, added(&nvcc.after), from_variable("NVCC_APPEND_FLAGS")];
    let (given, unread) = parse_all(all.concat(), place);
    let mut host = host_compiler(toolchain, &given, command, place);
    host.is_installed &= toolkit.is_installed;
    let driver = Driver { mpi: host.driver.mpi.clone(), ..nvcc.driver.clone() };
    let mut invocation = Invocation { driver, ..Invocation::new(toolchain, command, place, Arc::new(host)) };
    invocation.config.macros.push(MacroFlag::Define("__NVCC__".into()));
    invocation.added_folders = vec![toolkit.library_folder.join("stubs"), toolkit.library_folder];
    invocation.device.links_cuda_objects = true;
    invocation.links_device = true;
    let mut gaps = Vec::new();
    for file in unread {
        let gap = Gap::new(command.span_of(file.word.unwrap_or(0)), format!("the options file `{}` cannot be read, so its flags are unknown", file.text));
        invocation.unknown(Arc::clone(&gap), file.word);
        gaps.push(gap);
    }
    let (for_host, for_linker, libraries, files) = Default::default();
    let request = Request::default();
    let mut nvcc = Nvcc { invocation, version: toolkit.version, given: &given, request, for_host, for_linker, libraries, files };
    given.iter().for_each(|option| nvcc.take(option));
    nvcc.settle_device_code();
    nvcc.check_files();
    nvcc.invocation.system_folders.push(toolkit.include_folder);
    Interpretation { gaps, ..nvcc.finish() }
}

/// The options with those of `-optf` read in, and the files that could not be read.
fn parse_all(arguments: Vec<Argument>, place: Place) -> (Vec<Given>, Vec<Argument>) {
    let (mut given, mut unread, mut files_left) = (Vec::new(), Vec::new(), MAX_OPTION_FILES);
    let mut rest = arguments.into_iter().peekable();
    while let Some(flag) = rest.next() {
        let parsed = options::parse(flag, &mut rest);
        let Parsed::Value("optf", Some(list)) = parsed else {
            given.push(Given { flag, parsed });
            continue;
        };
        let mut brought = Vec::new();
        for file in items(list.text) {
            files_left = files_left.saturating_sub(1);
            let text = place.reader.read(place.folder.join(file)).ok().filter(|_| files_left > 0);
            match text.and_then(|text| shlex::split(text.as_str())) {
                Some(words) => brought.extend(words.iter().map(|word| list.bringing(word))),
                None => unread.push(list.part(file)),
            }
        }
        brought.extend(rest);
        rest = brought.into_iter().peekable();
    }
    (given, unread)
}

fn last_value(given: &[Given], name: &str) -> Option<Argument> {
    given.iter().rev().find_map(|option| match option.parsed {
        Parsed::Value(short, value) if short == name => value,
        _ => None,
    })
}

/// g++, or what `-ccbin` names. nvcc links with the C++ driver even where it is given `gcc`.
fn host_compiler(toolchain: &Toolchain, given: &[Given], command: &Command, place: Place) -> Compiler {
    let named = last_value(given, "ccbin").or_else(|| toolchain.machine.variable_in("NVCC_CCBIN", place.environment).map(Argument::added));
    let chosen = named.and_then(|name| {
        let whole = name.source(command).filter(|word| word.as_str() == name.text).cloned();
        toolchain.compiler(&whole.unwrap_or_else(|| Word::new(name.text, Origin::Outside)), place)
    });
    let chosen = chosen.filter(|compiler| compiler.toolkit.is_none()).map(Arc::unwrap_or_clone);
    let mut host = chosen.unwrap_or_else(|| toolchain.vendor_compiler(Vendor::Gnu, Language::Cxx, place));
    if host.driver.mpi.is_none() {
        host.driver.language = Language::Cxx;
    }
    host
}

fn fatal(part: Argument, kind: FlagFaultKind, says: &str) -> FlagFault {
    FlagFault { word: part.word.unwrap_or(0), kind, toolchain_says: format!("nvcc fatal   : {says}") }
}

/// The word that holds `part`, with `text` in that part's place.
fn word_with(command: &Command, part: Argument, text: &str) -> String {
    let word = part.word.map_or("", |word| command.text_of(word));
    let start = (part.text.as_ptr() as usize).wrapping_sub(word.as_ptr() as usize);
    match (word.get(..start), word.get(start.saturating_add(part.text.len())..)) {
        (Some(before), Some(after)) => [before, text, after].concat(),
        _ => text.to_owned(),
    }
}

/// The words of a list that nvcc hands to a shell.
fn shell_words(list: Argument) -> impl Iterator<Item = Argument> {
    let is_whole = list.text.starts_with("-Wl,") && !list.text.contains(' ');
    let parts = if is_whole { vec![list.text] } else { items(list.text) };
    parts.into_iter().flat_map(str::split_whitespace).map(move |word| list.bringing(&word.replace(['"', '\'', '\\'], "")))
}

impl Nvcc<'_> {
    fn switch(&self, name: &str) -> Option<Argument> {
        let is_it = |option: &&Given| matches!(option.parsed, Parsed::Switch(short) if short == name);
        self.given.iter().rev().find(is_it).map(|option| option.flag)
    }

    /// `corrected` is the text in the part's place. A word that another word's text brings in has none.
    fn reject(&mut self, part: Argument, corrected: Option<&str>, says: &str) {
        let command = self.invocation.command;
        let is_written = part.source(command).is_some_and(|word| word.as_str().contains(part.text));
        let corrected = corrected.filter(|_| is_written).map(|text| word_with(command, part, text));
        if !part.source(command).is_some_and(crate::machine::is_open) {
            self.invocation.faults.push(fatal(part, FlagFaultKind::Rejected { corrected }, says));
        }
    }

    fn forward(&mut self, flag: Argument, says: &str) {
        let forwarded = match flag.text.strip_prefix("-Wl,") {
            Some(options) => ["-Xlinker", options],
            None => ["-Xcompiler", flag.text],
        };
        self.invocation.faults.push(fatal(flag, FlagFaultKind::HostFlag { forwarded: forwarded.map(String::from).into() }, says));
    }

    fn take(&mut self, Given { flag, parsed }: &Given) {
        match *parsed {
            Parsed::File => self.files.push(*flag),
            Parsed::Switch(name) => self.take_switch(name),
            Parsed::Value(name, Some(value)) => self.take_value(name, *flag, value),
            Parsed::Value(name, None) => {
                let corrected = (name == "rdc").then(|| format!("{}=true", flag.text));
                self.reject(*flag, corrected.as_deref(), &format!("argument expected after '{}'", flag.text));
            }
            Parsed::Unknown => self.take_unknown(*flag),
        }
    }

    fn take_switch(&mut self, name: &str) {
        let invocation = &mut self.invocation;
        match name {
            "c" | "dc" | "dw" => invocation.stop_at(Phase::Compile),
            "ptx" | "cubin" | "fatbin" | "optix-ir" | "ltoir" => invocation.device.device_only = true,
            "E" | "M" | "MM" | "cuda" => invocation.stop_at(Phase::Text),
            "V" | "h" | "dryrun" | "arch-ls" | "code-ls" | "clean" => invocation.stop_at(Phase::Query),
            "dlink" => invocation.stop_at(Phase::DeviceLink),
            "lib" => invocation.stop_at(Phase::Archive),
            "nodlink" => invocation.links_device = false,
            "shared" => invocation.line.shared = true,
            "G" | "keep-device-functions" => invocation.config.cuda.keeps_dead_code = true,
            "dlto" | "lto" => invocation.device.lto = true,
            "ewp" => invocation.device.extensible_whole_program = true,
            _ => {}
        }
    }

    fn take_value(&mut self, name: &str, flag: Argument, value: Argument) {
        let invocation = &mut self.invocation;
        let each = || items(value.text).into_iter().map(|item| value.part(item.trim_matches('"')));
        match name {
            "o" => invocation.output = Some(invocation.path(value)),
            "odir" => invocation.output_folder = invocation.path(value),
            "D" => items(value.text).into_iter().for_each(|item| host::define(invocation, value.bringing(&item.replace("\\,", ",")))),
            "U" => invocation.config.macros.extend(each().map(|item| MacroFlag::Undefine(item.text.into()))),
            "I" | "isystem" => {
                let folders: Vec<_> = each().filter_map(|folder| invocation.include_folder(folder)).collect();
                if name == "I" { &mut invocation.config.include_folders } else { &mut invocation.system_folders }.extend(folders);
            }
            "include" => each().for_each(|file| invocation.config.forced_includes.push(host::forced_include(invocation, file))),
            "L" => each().for_each(|folder| invocation.line.folder(folder, invocation.command)),
            "l" => self.libraries.extend(each()),
            "Xcompiler" => self.for_host.extend(shell_words(value)),
            "Xlinker" => self.for_linker.extend(shell_words(value)),
            "x" => host::force_language(invocation, value.text),
            "default-stream" => invocation.config.cuda.per_thread_stream = value.text == "per-thread",
            "static-global-template-stub" => invocation.device.static_template_stubs = value.text.parse().ok(),
            "device-entity-has-hidden-visibility" => invocation.device.hidden_device_entities = value.text.parse().ok(),
            "arch" | "code" | "gencode" => {
                invocation.device.architecture_words.extend([flag.word, value.word].into_iter().flatten());
                invocation.device.architecture_words.dedup();
                match name {
                    "arch" => self.request.arch = Some(value),
                    "code" => self.request.codes.push(value),
                    _ => self.request.gencodes.push(value),
                }
            }
            _ => self.take_checked_value(name, flag, value),
        }
    }

    fn take_checked_value(&mut self, name: &str, flag: Argument, value: Argument) {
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
            "cudart" if !matches!(text, "none" | "shared" | "static" | "hybrid") => self.reject(value, None, &undefined),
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
        let toolkit = self.version.unwrap_or(Version::new(u16::MAX, 0));
        let is_accepted = match value.text {
            "c++03" | "c++11" | "c++14" => true,
            "c++17" => toolkit.major >= 11,
            "c++20" => toolkit.major >= 12,
            "c++23" | "c++26" => toolkit > Version::new(13, 0),
            _ => false,
        };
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

    fn take_unknown(&mut self, flag: Argument) {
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
            None if (flag.text == "-m32" && is_removed(12)) || (flag.text == "-deviceemu" && is_removed(4)) => self.reject(flag, Some(""), &says),
            None => {}
        }
    }

    fn settle_device_code(&mut self) {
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
        let lto = self.switch("dlto").or(self.switch("lto"));
        if let Some(flag) = relocatable.or(whole).or(lto.filter(|_| stated.is_none())) {
            (self.invocation.rdc, self.invocation.device.rdc_word) = (Some(relocatable.is_some() || whole.is_none()), flag.word);
        }
        if let Some(flag) = self.switch("ewp").filter(|_| self.invocation.rdc == Some(true)) {
            self.reject(flag, Some(""), "'--relocatable-device-code=true' is not compatible with '--extensible-whole-program'");
        }
        let outcome = self.request.judge(self.invocation.command, self.version, lto.is_some());
        self.invocation.faults.extend(outcome.faults);
        self.invocation.config.cuda.architectures = outcome.virtual_architectures;
        self.invocation.device.targets = outcome.targets;
        self.check_lto(lto);
    }

    fn check_lto(&mut self, lto: Option<Argument>) {
        let is_cuda = |file: &Argument| file.text.ends_with(".cu") || self.invocation.forced_language == Some(Some(Language::Cuda));
        let Some(codes) = self.request.gencodes.first().or(self.request.codes.first()).copied() else { return };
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

    fn check_files(&mut self) {
        let command = self.invocation.command;
        let files: Vec<_> = self.files.iter().copied().filter(|file| file.unknown(command).is_none() && !file.text.is_empty()).collect();
        let suffix = |file: &Argument| file.text.rsplit_once('.').map_or("", |(_, suffix)| suffix);
        let is_binary = |file: &&Argument| matches!(suffix(file), "o" | "a" | "so");
        let stops_early = self.invocation.phase == Phase::Compile || self.invocation.device.device_only;
        if let Some(language) = last_value(self.given, "x") {
            if let Some(binary) = files.iter().find(is_binary).filter(|_| !stops_early) {
                let says = format!("{}(1): error: unrecognized token", binary.text);
                self.invocation.faults.push(FlagFault { toolchain_says: says, ..fatal(language, FlagFaultKind::Rejected { corrected: None }, "") });
            }
        } else if let Some(file) = files.iter().find(|file| REFUSED_SUFFIXES.contains(&suffix(file)) || file.text.contains(".so.")) {
            return self.reject(*file, None, &format!("Don't know what to do with '{}'", file.text));
        }
        if let [_, second, ..] = files[..]
            && stops_early
            && self.invocation.output.is_some()
            && self.switch("dlink").or(self.switch("lib")).is_none()
        {
            let says = "A single input file is required for a non-link phase when an outputfile is specified";
            let is_link = self.invocation.output.is_some_and(|output| output.extension() != "o");
            match self.switch("dc").filter(|_| is_link && self.switch("c").is_none()) {
                Some(flag) => self.reject(flag, Some("-rdc=true"), says),
                None => self.reject(self.switch("c").filter(|_| is_link).unwrap_or(second), None, says),
            }
            if is_link {
                self.invocation.phase = Phase::Link;
            }
        }
    }

    fn finish(mut self) -> Interpretation {
        let cudart = last_value(self.given, "cudart").map_or("static", |value| value.text);
        let has_device_runtime = last_value(self.given, "cudadevrt").is_none_or(|value| value.text != "none");
        let joins_compile = self.switch("dlink").map(|_| Phase::DeviceLink).or(self.switch("lib").map(|_| Phase::Archive));
        let invocation = &mut self.invocation;
        match joins_compile {
            Some(phase) if invocation.phase == Phase::Compile && invocation.output.is_some() => invocation.phase = phase,
            _ if invocation.device.device_only && joins_compile.is_none() => invocation.stop_at(Phase::Compile),
            _ => {}
        }
        let (phase, forced) = (invocation.phase, invocation.forced_language.take());
        let wrapper_flags = invocation.compiler.mpi_flags.compile_flags.iter().map(|flag| Argument::added(flag));
        let for_host = wrapper_flags.chain(self.for_host).collect();
        host::take_all(invocation, for_host);
        invocation.line.inputs.iter_mut().for_each(|input| input.mode.host_only |= !matches!(input.named, forelink_model::InputName::Unknown(_)));
        invocation.phase = phase;
        invocation.line.start_group();
        for file in self.files {
            let is_binary = [".o", ".a", ".so"].iter().any(|suffix| file.text.ends_with(suffix));
            invocation.forced_language = forced.filter(|_| !is_binary);
            invocation.file(file);
        }
        self.for_linker.into_iter().for_each(|argument| host::pass_to_linker(invocation, argument));
        self.libraries.into_iter().for_each(|name| invocation.line.library(name, invocation.command));
        let runtime = match cudart {
            "none" => vec![],
            "shared" => vec!["cudart"],
            _ => ["cudart_static"].into_iter().chain(AFTER_CUDART).collect(),
        };
        let runtime = runtime.into_iter().filter(|_| phase == Phase::Link);
        // The system's libraries are there in both forms, so `-static` changes nothing about them.
        invocation.line.mode.static_only = false;
        for name in has_device_runtime.then_some("cudadevrt").into_iter().chain(runtime) {
            invocation.line.library(Argument::added(name), invocation.command);
        }
        invocation.line.end_group();
        self.invocation.finish()
    }
}
