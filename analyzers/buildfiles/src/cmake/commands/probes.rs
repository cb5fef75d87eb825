//! `try_compile` and the `check_*` macros. An answer is certain where the catalog or the installed libraries
//! settle it, and else the likely one, marked as assumed.

use forelink_model::{Doubt, GapKind, Language, SourceConfig, Symbol};
use forelink_toolchain::{Declared, Headers};

use super::{Call, Done, machine};
use crate::cmake::language::{Interpreter, values};
use crate::cmake::project::language_named;
use crate::traced::Traced;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Answer {
    No,
    ProbablyNot,
    Probably,
    /// It passes on nearly every Linux.
    NearlyAlways,
    Yes,
}

const CHECKS: [&str; 15] = [
    "include_file",
    "include_files",
    "include_file_cxx",
    "function_exists",
    "variable_exists",
    "library_exists",
    "symbol_exists",
    "type_size",
    "compiler_flag",
    "linker_flag",
    "source_compiles",
    "source_runs",
    "struct_has_member",
    "language",
    "ipo_supported",
];

/// Text that no compiler for Linux on x86-64 accepts.
const FOREIGN: [&str; 12] = [
    "__declspec",
    "windows.h",
    "winsock",
    "<io.h>",
    "<direct.h",
    "<intrin.h",
    "mach/",
    "arm_neon",
    "arm_sve",
    "altivec",
    "Accelerate",
    "sys/sysctl.h",
];

/// Flags of other compilers, which GCC refuses.
const NOT_GNU: [&str; 21] = [
    "/",
    "-q",
    "-x",
    "-M",
    "-fp-",
    "-ip",
    "-acc",
    "-mp",
    "-stdlib",
    "-Weverything",
    "-fopenmp=",
    "-openmp",
    "-i8",
    "-r8",
    "-Q",
    "-ax",
    "-assume",
    "-fcolor",
    "-recursive",
    "-mcpu",
    "-mfpu",
];

/// The starts of flags for Arm, POWER, RISC-V and IBM Z. From "Machine-Dependent Options" in GCC's manual.
const OTHER_PROCESSORS: &[&str] = &[
    "-march=arm",
    "-march=rv",
    "-march=z1",
    "-mtune=cortex",
    "-mtune=neoverse",
    "-mtune=power",
    "-msve",
    "-mneon",
    "-mfloat-abi",
    "-maltivec",
    "-mvsx",
    "-mpower",
    "-mzvector",
];

/// The starts of flags that every GCC since 8 takes, on any processor. From "Option Summary" in its manual.
const EVERY_GCC: &[&str] = &[
    "-O",
    "-g",
    "-D",
    "-Wall",
    "-Wextra",
    "-Wno-",
    "-pedantic",
    "-pthread",
    "-pipe",
    "-fPIC",
    "-fpic",
    "-fPIE",
    "-fopenmp",
    "-fcommon",
    "-fno-common",
    "-fvisibility",
    "-ffast-math",
    "-funroll-loops",
    "-std=c99",
    "-std=c11",
    "-std=gnu99",
    "-std=gnu11",
    "-std=c++0x",
    "-std=c++11",
    "-std=c++14",
    "-std=c++17",
    "-std=legacy",
    "-fdefault-",
    "-ffree-",
    "-ffixed-",
    "-frecursive",
    "-cpp",
];

/// The starts of flags that a recent GCC for x86-64 is likely to take.
const USUAL_ON_X86: &[&str] =
    &["-W", "-f", "-std=", "-march=", "-mtune=", "-msse", "-mssse", "-mavx", "-mfma", "-m64"];

const C_KEYWORDS: [&str; 14] = [
    "main",
    "if",
    "for",
    "while",
    "switch",
    "return",
    "sizeof",
    "int",
    "void",
    "char",
    "weak",
    "visibility",
    "aligned",
    "static_assert",
];

/// The check's kind, and the language in its name.
fn parse_name(name: &str) -> Option<(&str, Language)> {
    let rest = name.strip_prefix("check_")?;
    let prefixes = [
        ("c_", Language::C),
        ("cxx_", Language::Cxx),
        ("cuda_", Language::Cuda),
        ("fortran_", Language::Fortran),
    ];
    let named =
        prefixes.into_iter().find_map(|(prefix, language)| Some((rest.strip_prefix(prefix)?, language)));
    Some(named.unwrap_or((rest, Language::C))).filter(|(kind, _)| CHECKS.contains(kind))
}

pub fn is_check(name: &str) -> bool {
    parse_name(name).is_some()
}

pub fn check(cmake: &mut Interpreter, call: &Call) -> Done {
    let (kind, language) = parse_name(call.name.as_str())?;
    let given_language = language_named(call.text(0));
    let (language, at) = given_language.map_or((language, 0), |language| (language, 1));
    let subject = call.text(at);
    let (variable, answer) = match kind {
        "language" => {
            let compiler =
                given_language.map_or(Traced::outside("NOTFOUND"), |it| machine::compiler(cmake, it));
            cmake.set_cache(&format!("CMAKE_{}_COMPILER", call.text(0)), compiler);
            return Some(());
        }
        "ipo_supported" => {
            call.after("RESULT").inspect(|variable| cmake.define(variable.as_str(), "YES"));
            return Some(());
        }
        "type_size" => return type_size(cmake, call),
        "function_exists" if language == Language::Fortran => {
            (1, links(cmake, &format!("{}_", subject.to_lowercase()), ""))
        }
        "function_exists" | "variable_exists" => (1, links(cmake, subject, "")),
        "library_exists" => (3, links(cmake, call.text(1), subject)),
        "symbol_exists" => (2, declares(cmake, subject, call.text(1), language)),
        "struct_has_member" => (3, includes(cmake, values::texts(call.text(2))).0.min(Answer::NearlyAlways)),
        "compiler_flag" | "linker_flag" => (at + 1, accepts(cmake, language, subject)),
        "source_compiles" => (at + 1, compiles(cmake, subject, language)),
        "source_runs" => (at + 1, compiles(cmake, subject, language).min(Answer::Probably)),
        _ => (1, includes(cmake, values::texts(subject)).0),
    };

    let variable = call.needed(variable)?;
    if cmake.variables.get(variable).is_none() {
        store(cmake, variable, answer, ["1", ""]);
    }
    Some(())
}

fn store(cmake: &mut Interpreter, variable: &str, answer: Answer, [yes, no]: [&str; 2]) {
    let (text, outcome) = if answer >= Answer::Probably { (yes, "succeed") } else { (no, "fail") };
    let message = format!("the test for {variable} was not run, and is assumed to {outcome}");
    let gap = cmake
        .gap(GapKind::AssumedProbe, variable, message)
        .settled_by(format!("set it with -D {variable}=..."));
    let doubt = match answer {
        Answer::Yes | Answer::No => None,
        Answer::NearlyAlways => Some(Doubt::Assumed(gap.likely().shared())),
        Answer::Probably | Answer::ProbablyNot => Some(Doubt::Assumed(gap.shared())),
    };

    if answer < Answer::Probably {
        cmake.note_miss(variable);
    }
    let text = if cmake.is_presumed(variable) { yes } else { text };
    cmake.set_cache(variable, Traced::computed(text, cmake.span()).doubted(doubt.as_ref()));
}

pub fn try_compile(cmake: &mut Interpreter, call: &Call) -> Done {
    let runs = call.name == "try_run";
    let variable = call.needed(usize::from(runs))?;
    let here = cmake.here().source;
    let paths = call.arguments.iter().map(|argument| here.join(argument.as_str()));

    // A project that is built as a probe may be meant to fail, so it is not checked on its own.
    for lists in paths.clone().map(|folder| folder.join(crate::cmake::LISTS)) {
        if cmake.recorder.reader.is_file(lists) {
            cmake.recorder.cover(lists);
        }
    }

    let source = paths.filter_map(|path| Some((cmake.recorder.read(path).ok()?, Language::of(path)?))).next();
    let answer = source.map_or(Answer::Probably, |(text, language)| compiles(cmake, text.as_str(), language));
    store(cmake, variable, answer, ["TRUE", "FALSE"]);
    let gap = cmake
        .gap(GapKind::CommandNotRun, call.text(0), format!("the program of this `{}` was not run", call.name))
        .shared();

    if runs {
        cmake.set_cache(
            call.text(0),
            Traced::computed("0", call.span).doubted(Some(&Doubt::Assumed(gap.clone()))),
        );
    }

    for keyword in
        ["OUTPUT_VARIABLE", "RUN_OUTPUT_VARIABLE", "COMPILE_OUTPUT_VARIABLE", "RUN_OUTPUT_STDOUT_VARIABLE"]
    {
        call.after(keyword)
            .inspect(|output| cmake.set(output.as_str(), Traced::unknown(output.as_str(), gap.clone())));
    }
    Some(())
}

fn includes<'h>(cmake: &Interpreter, names: impl Iterator<Item = &'h str>) -> (Answer, Headers) {
    let (toolchain, reader) = (cmake.recorder.toolchain, cmake.recorder.reader);
    let folders = cmake.folders_in("CMAKE_REQUIRED_INCLUDES");
    let (mut answer, mut all) = (Answer::Yes, Headers::default());
    for name in names.filter(|name| !name.is_empty()) {
        let headers = toolchain.header(name);
        let is_system = headers.is_some_and(|headers| !headers.has_library());
        all |= headers.unwrap_or_default();
        answer = answer.min(match is_system || toolchain.find_header(name, &folders, reader).is_some() {
            true => Answer::Yes,
            false if toolchain.probes() || is_foreign(&format!("<{name}>")) => Answer::No,
            false => Answer::ProbablyNot,
        });
    }
    (answer, all)
}

fn is_foreign(text: &str) -> bool {
    FOREIGN.iter().any(|sign| text.contains(sign))
}

/// Whether a program that refers to the symbol links, with `CMAKE_REQUIRED_LIBRARIES` and one more library.
fn links(cmake: &Interpreter, symbol: &str, library: &str) -> Answer {
    let providers = cmake.recorder.toolchain.providers(Symbol::plain(symbol), None);
    let given: Vec<_> = values::texts(cmake.text("CMAKE_REQUIRED_LIBRARIES")).chain([library]).collect();
    let given: Vec<_> = given.into_iter().filter(|item| !item.is_empty()).collect();
    let is_given = |name: &str| {
        let is_it =
            |item: &&str| item.trim_start_matches("-l") == name || item.contains(&format!("lib{name}."));
        name == "c" || given.iter().any(is_it)
    };

    let only_system =
        given.iter().all(|item| matches!(item.trim_start_matches("-l"), "m" | "dl" | "rt" | "pthread"));
    let is_absent =
        |name: &str| cmake.recorder.toolchain.find_library(name, &[], cmake.recorder.reader).is_none();

    match providers.iter().any(|provider| is_given(&provider.name)) {
        _ if values::c_identifier(library) == library && !library.is_empty() && is_absent(library) => {
            Answer::ProbablyNot
        }
        true => Answer::Yes,
        false if only_system => Answer::No,
        false => Answer::NearlyAlways,
    }
}

fn declares(cmake: &Interpreter, symbol: &str, headers: &str, language: Language) -> Answer {
    let (present, headers) = includes(cmake, values::texts(headers));
    let (toolchain, config) = (cmake.recorder.toolchain, SourceConfig::plain(language));
    let symbol = symbol.trim_start_matches("std::");
    let is_predefined =
        || toolchain.predefined_macros(&config).iter().any(|it| it.split('=').next() == Some(symbol));
    present.min(match toolchain.declared(symbol, headers, &config) {
        Some(Declared::Function(function)) if language == Language::C => {
            function.host.map_or(Answer::Yes, |symbol| links(cmake, &symbol, ""))
        }
        Some(_) => Answer::Yes,
        None if toolchain.header_macro(symbol, headers, &config).is_some() || is_predefined() => Answer::Yes,
        None if headers == Headers::default() && !symbol.starts_with('_') => Answer::Probably,
        None if headers.are_listed() || symbol.starts_with('_') => Answer::No,
        None => Answer::Probably,
    })
}

fn accepts(cmake: &Interpreter, language: Language, flag: &str) -> Answer {
    let is_gnu =
        cmake.text(&format!("CMAKE_{}_COMPILER_ID", crate::cmake::project::language_name(language))) == "GNU";
    let is_foreign =
        NOT_GNU.iter().any(|start| flag.starts_with(start)) && !flag.starts_with("-mp") || flag == "-mp";
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| flag.starts_with(start));

    if is_gnu && is_foreign {
        Answer::No
    } else if starts_with_any(OTHER_PROCESSORS) {
        Answer::ProbablyNot
    } else if !is_gnu {
        Answer::Probably
    } else if starts_with_any(EVERY_GCC) && !flag.contains(' ') {
        Answer::Yes
    } else if starts_with_any(USUAL_ON_X86) {
        Answer::NearlyAlways
    } else {
        Answer::Probably
    }
}

/// Plain C that calls only what its headers declare compiles. Anything else probably does.
fn compiles(cmake: &Interpreter, source: &str, language: Language) -> Answer {
    cmake.spend(source.len() / 8);
    if is_foreign(source) && !source.contains("#if") {
        return Answer::No;
    }

    let has_requirements =
        ["FLAGS", "LIBRARIES", "DEFINITIONS"].iter().any(|it| cmake.is_on(&format!("CMAKE_REQUIRED_{it}")));
    if language != Language::C || source.contains("#if") || source.contains("#error") || has_requirements {
        return Answer::Probably;
    }

    let names = source.split("#include").skip(1).filter_map(|rest| rest.split(['<', '>', '"']).nth(1));
    let (present, headers) = includes(cmake, names);
    let config = SourceConfig::plain(language);
    let is_word = |it: char| it.is_alphanumeric() || it == '_';
    let mut called = source
        .split('(')
        .rev()
        .skip(1)
        .filter_map(|before| before.trim_end().rsplit(|it| !is_word(it)).next());

    let is_known = |name: &str| {
        name.is_empty()
            || name.starts_with("__")
            || C_KEYWORDS.contains(&name)
            || cmake.recorder.toolchain.declared(name, headers, &config).is_some()
    };

    // Members and constants of system headers are not all in the catalog.
    let reaches_in = source.contains("struct ") || source.contains("->");
    present.min(match (called.all(is_known), reaches_in) {
        (true, false) => Answer::Yes,
        (true, true) => Answer::NearlyAlways,
        (false, _) => Answer::Probably,
    })
}

fn size_of(cmake: &Interpreter, spelling: &str) -> Option<u64> {
    let words: Vec<_> = spelling
        .split_whitespace()
        .filter(|word| !matches!(*word, "signed" | "unsigned" | "const"))
        .collect();
    let (toolchain, config) = (cmake.recorder.toolchain, SourceConfig::plain(Language::C));
    Some(match words.join(" ").trim_start_matches("std::") {
        pointer if pointer.ends_with('*') => 8,
        "char" | "bool" | "_Bool" | "int8_t" | "uint8_t" => 1,
        "short" | "short int" | "int16_t" | "uint16_t" => 2,
        "" | "int" | "float" | "int32_t" | "uint32_t" | "wchar_t" => 4,
        "long" | "long int" | "long long" | "long long int" | "double" | "int64_t" | "uint64_t"
        | "size_t" => 8,
        "long double" | "__int128" | "__int128_t" | "__uint128_t" | "__float128" => 16,
        name => {
            let headers = ["sys/types.h", "stdint.h", "stddef.h"]
                .into_iter()
                .chain(values::texts(cmake.text("CMAKE_EXTRA_INCLUDE_FILES")));
            match toolchain.declared(name, includes(cmake, headers).1, &config)? {
                Declared::Type {
                    ty: forelink_model::Type::Integer(size) | forelink_model::Type::Real(size),
                    ..
                } => size.into(),
                _ => return None,
            }
        }
    })
}

fn type_size(cmake: &mut Interpreter, call: &Call) -> Done {
    let variable = call.needed(1)?;
    let have = format!("HAVE_{variable}");
    if cmake.variables.get(&have).is_none() {
        let size = size_of(cmake, call.text(0));
        let unknown = if call.text(0).starts_with("__int") { Answer::No } else { Answer::ProbablyNot };
        let answer = if size.is_some() { Answer::Yes } else { unknown };
        let size = size.unwrap_or(8).to_string();
        store(cmake, variable, answer, [&size, ""]);
        store(cmake, &have, answer, ["TRUE", "FALSE"]);
    }
    cmake.define(&format!("{variable}_CODE"), format!("#define {variable} {}", cmake.text(variable)));
    Some(())
}
