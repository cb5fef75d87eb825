//! nvcc's command line.

mod architectures;
mod faults;
mod options;

use std::sync::Arc;

use architectures::Request;
pub use faults::word_with;
use forelink_model::{Command, Driver, InputName, Language, MacroFlag, Name, Origin, Version, Word};
use options::{NVCC, Parsed, items};

use super::invocation::{Invocation, Phase};
use super::{Argument, Interpretation, host};
use crate::drivers::Compiler;
use crate::machine::Toolkit;
use crate::{Place, Toolchain};

/// How many option files one command may read.
const MAX_OPTION_FILES: usize = 64;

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
    let from_variable = |name| Argument::all_in(toolchain.machine.variable_in(name, place.environment));
    let added = |flags: &[Name]| flags.iter().map(|flag| Argument::added(flag)).collect::<Vec<_>>();
    let all = [
        from_variable("NVCC_PREPEND_FLAGS"),
        added(&nvcc.before),
        arguments,
        added(&nvcc.after),
        from_variable("NVCC_APPEND_FLAGS"),
    ];
    let (given, unread) = parse_all(all.concat(), place, toolkit.version);
    let mut host = host_compiler(toolchain, &given, command, place);
    host.is_installed &= toolkit.is_installed;
    if nvcc.driver.mpi.is_some() {
        // An MPI wrapper has started nvcc, and its flags reach the host compiler.
        (host.driver.mpi, host.mpi_flags) = (nvcc.driver.mpi.clone(), nvcc.mpi_flags.clone());
        (host.has_mpi, host.is_installed) = (nvcc.has_mpi, host.is_installed && nvcc.has_mpi);
    }
    let driver = Driver { mpi: host.driver.mpi.clone(), ..nvcc.driver.clone() };
    let mut invocation = Invocation::new(toolchain, command, place, Arc::new(host));
    invocation.driver = driver;
    invocation.config.macros.push(MacroFlag::Define("__NVCC__".into()));
    invocation.added_folders = vec![toolkit.library_folder.join("stubs"), toolkit.library_folder];
    invocation.device.links_cuda_objects = true;
    invocation.links_device = true;
    for file in unread {
        invocation.lack_options_file(file);
    }

    let (for_host, for_linker, libraries, files) = Default::default();
    let request = Request::default();
    let mut nvcc = Nvcc {
        invocation,
        version: toolkit.version,
        given: &given,
        request,
        for_host,
        for_linker,
        libraries,
        files,
    };

    given.iter().for_each(|option| nvcc.take(option));
    nvcc.settle_device_code();
    nvcc.check_files();
    nvcc.invocation.system_folders.push(toolkit.include_folder);
    nvcc.finish()
}

/// The options with those of `-optf` read in, and the files that could not be read.
fn parse_all(
    arguments: Vec<Argument>,
    place: Place,
    toolkit: Option<Version>,
) -> (Vec<Given>, Vec<Argument>) {
    let (mut given, mut unread, mut files_left) = (Vec::new(), Vec::new(), MAX_OPTION_FILES);
    let mut rest = arguments.into_iter().peekable();
    while let Some(flag) = rest.next() {
        let parsed = options::parse(flag, &mut rest, toolkit);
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
    let named = last_value(given, "ccbin")
        .or_else(|| toolchain.machine.variable_in("NVCC_CCBIN", place.environment).map(Argument::added));
    let chosen = named.and_then(|name| {
        let whole = name.source(command).filter(|word| word.as_str() == name.text).cloned();
        toolchain.compiler(&whole.unwrap_or_else(|| Word::new(name.text, Origin::Outside)), place)
    });
    let chosen = chosen.filter(|compiler| compiler.toolkit.is_none()).map(Arc::unwrap_or_clone);
    // `-ccbin` may also name the folder that holds g++.
    let file = named.and_then(|name| name.text.rsplit('/').next());
    let mut host = match (chosen, file.filter(|file| super::is_named_like_compiler(file) && *file != "nvcc"))
    {
        (Some(known), _) => known,
        (None, Some(file)) => toolchain.absent_compiler(file, "unknown".into(), Language::Cxx),
        (None, None) => toolchain.compiler_of_family("gcc".into(), Language::Cxx, place),
    };
    if host.driver.mpi.is_none() {
        host.driver.language = Language::Cxx;
    }
    host
}

/// The words of a list that nvcc hands to a shell.
fn shell_words(list: Argument) -> impl Iterator<Item = Argument> {
    let is_whole = list.text.starts_with("-Wl,") && !list.text.contains(' ');
    let parts = if is_whole { vec![list.text] } else { items(list.text) };
    parts
        .into_iter()
        .flat_map(str::split_whitespace)
        .map(move |word| list.bringing(&word.replace(['"', '\'', '\\'], "")))
}

impl Nvcc<'_> {
    fn switch(&self, name: &str) -> Option<Argument> {
        let is_it = |option: &&Given| matches!(option.parsed, Parsed::Switch(short) if short == name);
        self.given.iter().rev().find(is_it).map(|option| option.flag)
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
            "ptx" | "cubin" | "fatbin" | "optix-ir" | "ltoir" => {
                invocation.device.device_only = true;
                invocation.device.stops_before_ptxas = !matches!(name, "cubin" | "fatbin");
            }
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
            "D" => items(value.text)
                .into_iter()
                .for_each(|item| host::define(invocation, value.bringing(&item.replace("\\,", ",")))),
            "U" => invocation.config.macros.extend(each().map(|item| MacroFlag::Undefine(item.text.into()))),
            "I" | "isystem" => {
                let folders: Vec<_> = each().filter_map(|folder| invocation.include_folder(folder)).collect();
                if name == "I" {
                    &mut invocation.config.include_folders
                } else {
                    &mut invocation.system_folders
                }
                .extend(folders);
            }
            "include" => each().for_each(|file| {
                invocation.config.forced_includes.push(host::forced_include(invocation, file))
            }),
            "L" => each().for_each(|folder| invocation.line.folder(folder, invocation.command)),
            "l" => self.libraries.extend(each()),
            "Xcompiler" => self.for_host.extend(shell_words(value)),
            "Xlinker" => self.for_linker.extend(shell_words(value)),
            "x" => host::force_language(invocation, value.text),
            "default-stream" => invocation.config.cuda.per_thread_stream = value.text == "per-thread",
            "static-global-template-stub" => {
                invocation.device.static_template_stubs = value.text.parse().ok()
            }
            "device-entity-has-hidden-visibility" => {
                invocation.device.hidden_device_entities = value.text.parse().ok()
            }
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

    fn finish(mut self) -> Interpretation {
        let cudart = last_value(self.given, "cudart").map_or("static", |value| value.text);
        let has_device_runtime = last_value(self.given, "cudadevrt").is_none_or(|value| value.text != "none");
        let makes_only_device_code = self.invocation.device.device_only && self.switch("dlink").is_none();
        let invocation = &mut self.invocation;
        if makes_only_device_code {
            invocation.stop_at(Phase::Compile);
        }

        let (phase, forced) = (invocation.phase, invocation.forced_language.take());
        let mpi = &invocation.compiler.mpi_flags;
        let wrapper_flags =
            mpi.compile_flags.iter().chain(&mpi.early_link_flags).map(|flag| Argument::added(flag));
        let last_flags: Vec<_> = mpi.link_flags.iter().map(|flag| Argument::added(flag)).collect();
        let for_host = wrapper_flags.chain(self.for_host).collect();
        host::take_all(invocation, for_host);
        invocation
            .line
            .inputs
            .iter_mut()
            .for_each(|input| input.mode.host_only |= !matches!(input.named, InputName::Unknown(_)));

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
            _ => ["cudart_static"].into_iter().chain(NVCC.after_runtime.each()).collect(),
        };

        let runtime = runtime.into_iter().filter(|_| phase == Phase::Link);
        // The system's libraries are there in both forms, so `-static` changes nothing about them.
        invocation.line.mode.static_only = false;

        for name in has_device_runtime.then_some("cudadevrt").into_iter().chain(runtime) {
            invocation.line.library(Argument::added(name), invocation.command);
        }
        invocation.line.end_group();
        host::take_all(invocation, last_flags);

        // hipcc hands nvcc its C++ and HIP sources as CUDA.
        for source in invocation.sources.iter_mut().filter(|source| !source.is_language_forced) {
            let is_hipccs = source.language == Some(Language::Cxx) && invocation.driver.family == "hipcc";
            if is_hipccs || source.language == Some(Language::Hip) {
                source.language = Some(Language::Cuda);
            }
        }
        self.invocation.finish()
    }
}
