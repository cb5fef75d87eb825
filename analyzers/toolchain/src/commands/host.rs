//! The command line of every compiler but nvcc. The data files say what most flags do, and this reads those
//! that name files, folders, macros and libraries.

use forelink_model::{FlagFault, FlagFaultKind, Language, MacroFlag, Vendor};

use super::arguments::Arguments;
use super::invocation::{Invocation, Phase};
use super::{Argument, Interpretation, offload};

/// The flags that take a value, joined or in the next word.
const WITH_VALUES: [&str; 20] = [
    "-I",
    "-D",
    "-o",
    "-l",
    "-L",
    "-Wl,",
    "-U",
    "-J",
    "-x",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "-imacros",
    "-Xlinker",
    "-Xpreprocessor",
    "-Wp,",
    "-u",
    "-z",
    "-T",
];

/// How many files of linker options one command may read.
const MAX_OPTION_FILES: usize = 64;

pub fn interpret(mut invocation: Invocation, arguments: Vec<Argument>) -> Interpretation {
    let compiler = std::sync::Arc::clone(&invocation.compiler);
    invocation.faults.extend(flag_for_nvcc(&invocation, &arguments));

    let mpi = &compiler.mpi_flags;
    let before = mpi.compile_flags.iter().chain(&mpi.early_link_flags).chain(&compiler.before);
    let mut all: Vec<_> = before.map(|flag| Argument::added(flag)).collect();
    for variable in invocation.family.flag_variables.each() {
        all.extend(invocation.words_of_variable(variable));
    }
    all.extend(arguments);
    all.extend(mpi.link_flags.iter().chain(&compiler.after).map(|flag| Argument::added(flag)));

    take_all(&mut invocation, all);
    offload::settle(&mut invocation);
    invocation.finish()
}

/// The first flag that GCC refuses because it is nvcc's. A wrapper may run another compiler elsewhere.
fn flag_for_nvcc(invocation: &Invocation, arguments: &[Argument]) -> Option<FlagFault> {
    const STARTS: [&str; 8] = [
        "-arch=sm_",
        "-arch=compute_",
        "-rdc=",
        "--expt-",
        "--extended-lambda",
        "--use_fast_math",
        "-Xcompiler",
        "-Xptxas",
    ];
    let driver = &invocation.driver;

    // Libtool has an `-Xcompiler` of its own.
    let is_direct = arguments.first()?.word == Some(1);
    if driver.vendor != Vendor::Gnu || driver.mpi.is_some() || !is_direct {
        return None;
    }

    let flag = arguments.iter().find(|it| STARTS.iter().any(|start| it.text.starts_with(start)))?;
    Some(FlagFault {
        word: flag.word?,
        kind: FlagFaultKind::Rejected { corrected: None },
        toolchain_says: format!("{}: error: unrecognized command-line option '{}'", driver.name, flag.text),
    })
}

pub fn take_all(invocation: &mut Invocation, arguments: Vec<Argument>) {
    // These hold for the whole line, wherever they stand.
    for argument in &arguments {
        match argument.text {
            "-static" | "-static-pie" => invocation.line.mode.static_only = true,
            text if text.starts_with("-fsanitize=") => invocation.line.mode.as_needed = false,
            _ => {}
        }
    }

    let mut rest = arguments.into_iter().peekable();
    while let Some(argument) = rest.next() {
        if !argument.text.starts_with('-') {
            invocation.file(argument);
        } else {
            take_flag(invocation, argument, &mut rest);
        }
    }
}

fn take_flag(invocation: &mut Invocation, flag: Argument, rest: &mut Arguments) {
    // Most words of a long command are these, and no table holds them.
    if flag.text.starts_with("-I") || flag.text.starts_with("-D") {
        return take_with_value(invocation, flag, rest);
    }

    let mut meanings = None;
    if invocation.family.loose_values
        && let Some(&value) = rest.peek().filter(|next| may_be_loose_value(invocation, flag, next))
    {
        meanings = invocation.flags.with_loose_value(flag.text, value);
        if meanings.is_none() {
            meanings = invocation.flags.take(flag.text, &mut vec![value].into_iter().peekable());
        }
        rest.next();
    }

    match meanings.or_else(|| invocation.flags.take(flag.text, rest)) {
        Some(meanings) => {
            for meaning in meanings {
                invocation.apply(meaning.effects, flag, &meaning.value);
            }
        }
        None => take_with_value(invocation, flag, rest),
    }
}

/// A word that no file is named like, such as `precise` after `-fp-model`.
fn may_be_loose_value(invocation: &Invocation, flag: Argument, next: &Argument) -> bool {
    !WITH_VALUES.contains(&flag.text)
        && !next.text.contains(['.', '/'])
        && !next.text.starts_with('-')
        && next.unknown(invocation.command).is_none()
}

fn take_with_value(invocation: &mut Invocation, flag: Argument, rest: &mut Arguments) {
    // `-unroll` and `-zero` of other vendors are not `-u` and `-z`.
    let may_be_joined =
        |name: &str| !invocation.family.loose_values || !matches!(name, "-u" | "-z" | "-T" | "-o");
    let is_it = |name: &&str| flag.text == *name || (flag.text.starts_with(name) && may_be_joined(name));

    let Some(name) = WITH_VALUES.into_iter().find(is_it) else { return };
    let Some(value) = flag.value_of(name, rest) else { return };
    let command = invocation.command;

    match name {
        "-o" => invocation.output = Some(invocation.path(value)),
        "-D" => define(invocation, value),
        "-U" => invocation.config.macros.push(MacroFlag::Undefine(value.text.into())),
        "-J" => invocation.module_folder = invocation.path(value),
        "-x" => force_language(invocation, value.text),
        "-include" | "-imacros" => invocation.config.forced_includes.push(forced_include(invocation, value)),
        "-I" | "-iquote" | "-isystem" | "-idirafter" => {
            let folder = invocation.include_folder(value);
            match name {
                "-I" => invocation.config.include_folders.extend(folder),
                "-iquote" => invocation.quote_folders.extend(folder),
                _ => invocation.system_folders.extend(folder),
            }
        }
        "-l" => invocation.line.library(value, command),
        "-L" => invocation.line.folder(value, command),
        "-Wl," => value.text.split(',').for_each(|part| pass_to_linker(invocation, value.part(part))),
        "-Xlinker" => pass_to_linker(invocation, value),
        "-Wp," | "-Xpreprocessor" => {
            let macros = value.text.split(',').filter_map(|part| part.strip_prefix("-D"));
            macros.for_each(|text| define(invocation, value.part(text)));
        }
        _ => [flag.part(name), value].into_iter().for_each(|part| invocation.line.take(part, command)),
    }
}

pub fn pass_to_linker(invocation: &mut Invocation, argument: Argument) {
    let (mut pending, mut files_left) = (vec![argument], MAX_OPTION_FILES);
    invocation.line.mode.host_only = true;

    while let Some(next) = pending.pop() {
        // Apple's `@loader_path` and `@rpath` are no files.
        let Some(file) = next.text.strip_prefix('@').filter(|_| !invocation.line.awaits_value()) else {
            invocation.line.take(next, invocation.command);
            continue;
        };

        files_left = files_left.saturating_sub(1);
        let text = invocation.place.reader.read(invocation.command.folder.join(file)).ok();
        match text.filter(|_| files_left > 0).and_then(|text| shlex::split(text.as_str())) {
            Some(words) => pending.extend(words.iter().rev().map(|word| next.bringing(word))),
            None => invocation.lack_options_file(next.part(file)),
        }
    }
    invocation.line.mode.host_only = false;
}

pub fn define(invocation: &mut Invocation, definition: Argument) {
    match definition.unknown(invocation.command).map(|_| definition.text.split_once('=')) {
        None => invocation.config.macros.push(MacroFlag::Define(definition.text.into())),
        // Only the value is unknown, and that is nearly always a date, a revision or a path.
        Some(Some((name, _))) if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') => {
            invocation.config.macros.push(MacroFlag::Define(name.into()));
        }
        Some(_) => invocation.config.has_unknown_flags = true,
    }
}

/// `-include` looks in the working folder, then along the `-I` folders.
pub fn forced_include(invocation: &Invocation, name: Argument) -> forelink_model::FilePath {
    let folders = std::iter::once(&invocation.command.folder).chain(&invocation.config.include_folders);
    let mut files = folders.map(|folder| folder.join(name.text));
    files.find(|file| invocation.place.reader.is_file(*file)).unwrap_or(invocation.path(name))
}

pub fn force_language(invocation: &mut Invocation, name: &str) {
    let language = match name {
        "none" => return invocation.forced_language = None,
        "c" | "cpp-output" => Some(Language::C),
        "c++" | "c++-cpp-output" => Some(Language::Cxx),
        "cu" | "cuda" => Some(Language::Cuda),
        "hip" => Some(Language::Hip),
        "f77" | "f95" | "f77-cpp-input" | "f95-cpp-input" => {
            let fortran = &mut invocation.config.fortran;
            fortran.preprocess = fortran.preprocess.or(Some(name.ends_with("input")));
            fortran.fixed_form = fortran.fixed_form.or(name.starts_with("f77").then_some(true));
            Some(Language::Fortran)
        }
        "assembler" | "assembler-with-cpp" => None,
        "c-header" | "c++-header" => return invocation.stop_at(Phase::Text),
        // Intel's -xHost and -xAVX2 name processors.
        _ => return,
    };
    invocation.forced_language = Some(language);
}
