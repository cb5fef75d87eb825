//! `try_compile` and the `check_*` macros. An answer is certain where the catalog or the installed libraries
//! settle it, and else the likely one, marked as assumed.

use std::sync::Arc;

use forelink_model::{Aspect, Command, Doubt, FilePath, GapKind, Language};

use super::{Call, Done, machine, trials};
use crate::cmake::language::{Interpreter, values};
use crate::cmake::project::language_named;
use crate::machine::{Answer, Mangling, mangling_probe};
use crate::shell;
use crate::traced::Traced;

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

const OUTPUT_KEYWORDS: [&str; 4] =
    ["OUTPUT_VARIABLE", "RUN_OUTPUT_VARIABLE", "COMPILE_OUTPUT_VARIABLE", "RUN_OUTPUT_STDOUT_VARIABLE"];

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
    let compiles = || {
        // `check_source_compiles(Fortran)` writes free form, and `check_fortran_source_compiles` fixed form.
        let usual = if given_language.is_some() { "F90" } else { "F" };
        let suffix = call.after("SRC_EXT").map_or(usual, Traced::as_str);
        trials::compiles(cmake, trials::required(cmake), subject, language, suffix)
    };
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
            (1, trials::required(cmake).links(&format!("{}_", subject.to_lowercase()), ""))
        }
        "function_exists" | "variable_exists" => (1, trials::required(cmake).links(subject, "")),
        "library_exists" => (3, trials::library_has(cmake, subject, call.text(1))),
        "symbol_exists" => (
            2,
            trials::required(cmake).declares(subject, &Vec::from_iter(values::texts(call.text(1))), language),
        ),
        "struct_has_member" => {
            (3, trials::required(cmake).includes(values::texts(call.text(2))).0.min(Answer::NearlyAlways))
        }
        "compiler_flag" | "linker_flag" => (at + 1, trials::accepts(cmake, language, subject)),
        "source_compiles" => (at + 1, compiles()),
        "source_runs" => (at + 1, compiles().min(Answer::Probably)),
        _ => (1, trials::required(cmake).includes(values::texts(subject)).0),
    };

    let variable = call.needed(variable)?;
    if cmake.variables.get(variable).is_none() {
        store(cmake, variable, answer, ["1", ""]);
    }
    Some(())
}

fn store(cmake: &mut Interpreter, variable: &str, answer: Answer, [yes, no]: [&str; 2]) {
    let text = if answer.holds() { yes } else { no };
    let message = format!("the test for {variable} was not run, and is assumed to {}", answer.outcome());
    let gap = cmake
        .gap(GapKind::AssumedProbe, variable, message)
        .settled_by(format!("set it with -D {variable}=..."));
    let doubt = answer.doubt(gap);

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

    if let Some(Mangling { links, output }) = mangling(cmake, paths.clone())
        && (!runs || output.is_some())
    {
        store(cmake, variable, if links { Answer::Yes } else { Answer::No }, ["TRUE", "FALSE"]);
        if runs {
            cmake.set_cache(call.text(0), Traced::computed("0", call.span));
        }
        for variable in OUTPUT_KEYWORDS.into_iter().filter_map(|keyword| call.after(keyword)) {
            cmake.set(variable.as_str(), Traced::computed(output.as_deref().unwrap_or_default(), call.span));
        }
        return Some(());
    }

    let sources: Vec<_> =
        paths.filter_map(|path| Some((path, Language::of(path)?, cmake.recorder.read(path).ok()?))).collect();
    let answer = match sources.first() {
        Some((path, language, text)) => {
            let mut trial = trials::given(cmake, call);
            if text.as_str().contains("#include \"") {
                trial.include_folders.push(path.parent());
            }
            let answer = trials::compiles(cmake, trial, text.as_str(), *language, path.extension());
            // Only the first is read.
            if sources.len() > 1 { answer.min(Answer::Probably) } else { answer }
        }
        None => Answer::Probably,
    };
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

    for keyword in OUTPUT_KEYWORDS {
        call.after(keyword)
            .inspect(|output| cmake.set(output.as_str(), Traced::unknown(output.as_str(), gap.clone())));
    }
    Some(())
}

/// The outcome of a probe of Fortran's symbols, where `paths` name its sources or its project's folder.
fn mangling(cmake: &Interpreter, paths: impl Iterator<Item = FilePath>) -> Option<Mangling> {
    let mut sources = Vec::new();
    for path in paths {
        sources.push(path);
        let Ok(lists) = cmake.recorder.read(path.join(crate::cmake::LISTS)) else { continue };
        if cmake.project.directories.iter().any(|directory| directory.source == path) {
            continue;
        }
        // The Fortran side may be a library that an earlier probe has built in the same folder.
        let files = cmake.recorder.list(path).into_iter().map(|(name, _)| path.join(&name));
        let is_used = |it: &FilePath| {
            Language::of(*it) == Some(Language::Fortran) || lists.as_str().contains(it.file_name())
        };
        sources.extend(files.filter(is_used));
    }

    let text_in = |language| {
        let own = sources.iter().filter(|&&source| Language::of(source) == Some(language));
        own.filter_map(|&source| Some(cmake.recorder.read(source).ok()?.as_str().to_owned() + "\n"))
            .collect::<String>()
    };
    let (fortran, c) = (text_in(Language::Fortran), text_in(Language::C));
    if fortran.is_empty() || c.is_empty() {
        return None;
    }
    cmake.spend((fortran.len() + c.len()) / 8);

    let line = ["CMAKE_Fortran_COMPILER", "CMAKE_Fortran_FLAGS"].map(|name| cmake.value_or_empty(name));
    let words = shell::split_quoted(&Traced::join(line, " ").affixed("", " -c probe.f"));
    let (folder, environment) = (cmake.here().binary, cmake.project.environment.clone());
    let command =
        Command { words, passed_over: Vec::new(), folder, environment, span: cmake.span(), doubt: None };
    let found = cmake.recorder.toolchain.interpret(&Arc::new(command), cmake.recorder.reader)?;
    let step = found.steps.first()?;
    let is_open = step.doubts.iter().any(|doubt| matches!(doubt.aspect, Aspect::Anything | Aspect::Dialect));
    mangling_probe(&fortran, &c, &step.compile().filter(|_| !is_open)?.config)
}

fn type_size(cmake: &mut Interpreter, call: &Call) -> Done {
    let variable = call.needed(1)?;
    let have = format!("HAVE_{variable}");
    if cmake.variables.get(&have).is_none() {
        let size = trials::required(cmake)
            .size_of(call.text(0), &Vec::from_iter(values::texts(cmake.text("CMAKE_EXTRA_INCLUDE_FILES"))));
        let unknown = if call.text(0).starts_with("__int") { Answer::No } else { Answer::ProbablyNot };
        let answer = if size.is_some() { Answer::Yes } else { unknown };
        let size = size.unwrap_or(8).to_string();
        store(cmake, variable, answer, [&size, ""]);
        store(cmake, &have, answer, ["TRUE", "FALSE"]);
    }
    cmake.define(&format!("{variable}_CODE"), format!("#define {variable} {}", cmake.text(variable)));
    Some(())
}
