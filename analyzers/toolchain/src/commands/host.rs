//! The flags of gcc, which every other host compiler takes too.

use forelink_model::{FlagFault, FlagFaultKind, Language, MacroFlag, Vendor};

use super::arguments::Arguments;
use super::invocation::{Invocation, Phase};
use super::{Argument, Interpretation, ld, vendor};

/// Flags whose value, in the next word, changes nothing that forelink predicts.
const SKIP_VALUE: &[&str] = &[
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-B",
    "-G",
    "-arch",
    "-target",
    "--target",
    "--param",
    "-isysroot",
    "--sysroot",
    "-iprefix",
    "-iwithprefix",
    "-imultilib",
    "-aux-info",
    "-dumpbase",
    "-dumpdir",
    "-Xassembler",
    "-Xclang",
    "-mllvm",
    "-framework",
    "-install_name",
    "-current_version",
    "-compatibility_version",
    "-rpath",
    "-version-info",
    "-release",
    "-Xcuda-ptxas",
    "-Xopenmp-target",
    "-ccbin",
    "-gencode",
    "-Xcompiler",
    "-Xptxas",
    "-fintrinsic-modules-path",
];

pub fn interpret(mut invocation: Invocation, arguments: Vec<Argument>) -> Interpretation {
    let compiler = std::sync::Arc::clone(&invocation.compiler);
    invocation.faults.extend(flag_for_nvcc(&invocation, &arguments));
    let before =
        compiler.mpi_flags.compile_flags.iter().chain(&compiler.before).map(|flag| Argument::added(flag));
    let all: Vec<_> =
        before.chain(arguments).chain(compiler.after.iter().map(|flag| Argument::added(flag))).collect();
    take_all(&mut invocation, all);
    vendor::complete(&mut invocation);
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
        } else if !vendor::take(invocation, argument, &mut rest) && !take_switch(invocation, argument.text) {
            take_with_value(invocation, argument, &mut rest);
        }
    }
}

fn take_switch(invocation: &mut Invocation, flag: &'static str) -> bool {
    let config = &mut invocation.config;
    match flag {
        "-c" => invocation.stop_at(Phase::Compile),
        "-fsyntax-only" => invocation.stop_at(Phase::Syntax),
        "-E" | "-S" | "-M" | "-MM" => invocation.stop_at(Phase::Text),
        "--version" | "--help" | "-###" | "-dumpversion" | "-dumpfullversion" | "-dumpmachine"
        | "-dumpspecs" | "-show" | "-showme" | "--showme" | "-compile_info" | "-link_info" => {
            invocation.stop_at(Phase::Query)
        }
        "-shared" | "--shared" | "-dynamiclib" => invocation.line.shared = true,
        "-r" => invocation.line.relocatable = true,
        "-rdynamic" | "-export-dynamic" => invocation.line.exports_all = true,
        "-nostartfiles" => invocation.line.has_own_entry = true,
        "-nodefaultlibs" => invocation.adds_runtime = false,
        "-nostdlib" => (invocation.adds_runtime, invocation.line.has_own_entry) = (false, true),
        "-pthread" => {
            config.macros.push(MacroFlag::Define("_REENTRANT".into()));
            invocation.added_libraries.push("pthread");
        }
        "-fPIC" | "-fpic" | "-KPIC" => config.pic = true,
        "-fno-PIC" | "-fno-pic" | "-fPIE" | "-fpie" => config.pic = false,
        "-fopenmp" | "-fopenmp=libomp" | "-fopenmp=libgomp" | "-fopenmp=libiomp5" => config.openmp = true,
        "-fno-openmp" => config.openmp = false,
        "-fopenacc" => config.openacc = true,
        "-fcommon" | "-fno-common" => config.common = flag == "-fcommon",
        "-ffunction-sections" => config.function_sections = true,
        "-ffast-math" | "-fno-math-errno" => config.fast_math = true,
        "-fno-fast-math" => config.fast_math = false,
        "-fno-lto" => config.lto = false,
        "-ansi" => config.standard = Some("c90".into()),
        "-Ofast" => (config.optimisation, config.fast_math) = (3, true),
        "-Os" | "-Oz" => config.optimisation = 2,
        "-O" | "-Og" => config.optimisation = 1,
        "-undef" | "-openmp" | "-use_fast_math" => {}
        _ => return take_setting(invocation, flag),
    }
    true
}

/// `-name=value`, and the like.
fn take_setting(invocation: &mut Invocation, flag: &'static str) -> bool {
    let config = &mut invocation.config;
    match flag.split_once('=').unwrap_or((flag, "")) {
        ("-std" | "--std", standard) if !standard.is_empty() => {
            config.standard = Some(standard.into());
            config.fortran.allows_argument_mismatch |= standard == "legacy";
        }
        ("-flto", _) => config.lto = true,
        ("-fvisibility", visibility) => config.hidden_visibility = visibility != "default",
        ("-fuse-ld" | "--ld-path", name) => invocation.line.linker = ld::linker_named(name),
        ("-ftree-parallelize-loops", _) => invocation.added_libraries.push("gomp"),
        ("-fsanitize" | "--coverage" | "-fprofile-arcs", _) => {
            invocation.added_libraries.push("instrumentation")
        }
        (name, _) if name.starts_with("-print-") || name.starts_with("--showme:") => {
            invocation.stop_at(Phase::Query)
        }
        (name, "") => match name.strip_prefix("-O").and_then(|level| level.parse::<u8>().ok()) {
            Some(level) => config.optimisation = level.min(3),
            None => return false,
        },
        _ => return false,
    }
    true
}

fn take_with_value(invocation: &mut Invocation, flag: Argument, rest: &mut Arguments) {
    const FLAGS: [&str; 20] = [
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
    if SKIP_VALUE.contains(&flag.text) {
        rest.next();
        return;
    }

    // `-unroll` and `-zero` of other vendors are not `-u` and `-z`.
    let is_gnu = matches!(invocation.config.vendor, Vendor::Gnu | Vendor::Llvm);
    let is_it = |name: &str| {
        flag.text == name
            || (flag.text.starts_with(name) && (is_gnu || !matches!(name, "-u" | "-z" | "-T" | "-o")))
    };

    let Some(name) = FLAGS.into_iter().find(|name| is_it(name)) else { return };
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
    invocation.line.mode.host_only = true;
    invocation.line.take(argument, invocation.command);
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
