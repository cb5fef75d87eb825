//! The methods of a compiler. A check that the toolchain cannot settle gets its likely answer, marked as assumed.

use forelink_model::{FilePath, Gap, GapKind, Language, Vendor};

use crate::machine::{Answer, Compiler, Flags, Trial, accepts};
use crate::meson::functions::{Arguments, add_dependency, dependencies_in};
use crate::meson::language::Interpreter;
use crate::meson::language::value::{Data, Feature, Value};
use crate::meson::project::{Dependency, Usage};
use crate::recorder::program_name;
use crate::traced::Traced;

/// Where no GCC is installed.
const USUAL_GCC: &str = "12.2";

pub fn method(meson: &mut Interpreter, language: Language, call: &Arguments) -> Option<Value> {
    let compiler = meson.compiler(language, call.span);
    Some(match call.name() {
        "get_id" => Value::plain(id_of(&compiler)),
        "get_argument_syntax" => Value::plain("gcc"),
        "get_linker_id" => Value::plain(if language == Language::Cuda { "nvlink" } else { "ld.bfd" }),
        "cmd_array" => compiler.words.into_iter().map(Value::from).collect(),
        "symbols_have_underscore_prefix" => false.into(),
        "version" => {
            let usual = compiler.is_gnu().then(|| USUAL_GCC.to_owned());
            Value::plain(format!("{}.0", compiler.version.map(|version| version.to_string()).or(usual)?))
        }
        "find_library" => find_library(meson, language, call),
        "sizeof" | "alignment" => {
            let prefix = prefix_of(call);
            let size = trial(meson, &compiler, call).size_of(call.text(0), &headers_in(&prefix))?;
            Value::integer(size as usize)
        }
        "get_supported_arguments" | "get_supported_link_arguments" => supported(&compiler, call),
        "first_supported_argument" | "first_supported_link_argument" => {
            let all = supported(&compiler, call);
            all.items().into_iter().take(1).collect::<Value>().assuming(all.deep_uncertainty())
        }
        "get_supported_function_attributes" => call.rest(0),
        "run" => {
            let gap = assumption("the test program", Answer::Probably, call).shared();
            Value::from(Data::Output(Traced::unknown("output", gap.clone()), 0)).assuming(Some(gap))
        }
        _ => check(meson, &compiler, call)?,
    })
}

/// From "Compiler ids" in Meson's manual.
fn id_of(compiler: &Compiler) -> &'static str {
    let program = compiler.words.first().map_or("", |word| program_name(word.as_str()));
    match compiler.vendor {
        Vendor::Llvm if compiler.language == Language::Fortran => "llvm-flang",
        Vendor::Llvm => "clang",
        Vendor::Nvcc => "nvcc",
        Vendor::NvHpc if program.starts_with("pg") => "pgi",
        Vendor::NvHpc => "nvidia_hpc",
        Vendor::Intel if program.ends_with('x') && !program.ends_with("xx") => "intel-llvm",
        Vendor::Intel => "intel",
        _ => "gcc",
    }
}

fn assumption(subject: &str, answer: Answer, call: &Arguments) -> Gap {
    let message = format!("Meson's check of {subject} was not run, and is assumed to {}", answer.outcome());
    Gap::new(GapKind::AssumedProbe, subject, call.span, message)
}

fn truth(subject: &str, answer: Answer, call: &Arguments) -> Value {
    let doubt = answer.doubt(assumption(subject, answer, call));
    Value::from(answer.holds()).assuming(doubt.map(|doubt| doubt.gap().clone()))
}

fn supported(compiler: &Compiler, call: &Arguments) -> Value {
    let mut flags = Value::from_iter([]);
    for item in call.rest(0).flatten() {
        let Some(flag) = item.text() else { continue };
        let is_supported = truth(flag.as_str(), accepts(compiler.is_gnu(), flag.as_str()), call);
        let value = Value { via: item.via, ..flag.into() };

        match (is_supported.is_true(), item.doubt.or(is_supported.doubt.clone())) {
            (false, _) if is_supported.doubt.is_none() => {}
            (holds, Some(gap)) if item.is_passed_over || !holds => flags.pass_over(value, &gap),
            (_, doubt) => flags.append(&value.assuming(doubt)),
        }
    }
    flags
}

fn prefix_of(call: &Arguments) -> String {
    Traced::join(call.keyword("prefix").texts(), "\n").as_str().to_owned()
}

fn headers_in(source: &str) -> Vec<&str> {
    source.split("#include").skip(1).filter_map(|rest| rest.split(['<', '>', '"']).nth(1)).collect()
}

/// A check sees its own arguments and dependencies, and none of the project's.
fn trial<'a>(meson: &mut Interpreter<'_, 'a>, compiler: &Compiler, call: &Arguments) -> Trial<'a> {
    let dependencies = dependencies_in(meson, &call.keyword("dependencies"));
    let Usage { flags, mut includes, .. } = meson.project.dependencies.usage_of(dependencies);
    for item in call.keyword("include_directories").flatten() {
        if let Data::Includes(own) = item.data {
            includes.extend(own.iter().cloned());
        }
    }

    let words = [flags.compile, flags.link, includes, call.keyword("args").words()].concat();
    let mut trial = Trial::new(meson.recorder).with_words(words.iter().map(Traced::as_str), meson.folder);
    trial.add_compiler(meson.recorder, compiler, &meson.place(call.span));
    trial.has_flags = call.keywords.contains_key("args");
    trial
}

/// The methods that answer yes or no.
fn check(meson: &mut Interpreter, compiler: &Compiler, call: &Arguments) -> Option<Value> {
    let (first, prefix, language) = (call.text(0), prefix_of(call), compiler.language);
    let trial = trial(meson, compiler, call);
    let source = || match call.get(0).flatten().first().map(|item| &item.data) {
        Some(Data::File(file)) => {
            meson.recorder.read(FilePath::new(file.as_str())).map_or(String::new(), |it| it.as_str().into())
        }
        _ => first.to_owned(),
    };

    let mut subject = first.to_owned();
    let answer = match call.name() {
        "has_header" | "check_header" => trial.includes([first].into_iter()).0,
        "has_function" if language == Language::Fortran => {
            trial.links(&format!("{}_", first.to_lowercase()), "")
        }
        "has_function" if first.starts_with("__builtin") => Answer::NearlyAlways,
        "has_function" => trial.links(first, ""),
        "has_header_symbol" => {
            subject = call.text(1).to_owned();
            trial.declares(&subject, &[first], language)
        }
        "has_type" if trial.size_of(first, &headers_in(&prefix)).is_some() => Answer::Yes,
        "has_type" | "has_member" | "has_members" => {
            trial.includes(headers_in(&prefix).into_iter()).0.min(Answer::NearlyAlways)
        }
        "has_function_attribute" if first.starts_with("dll") => Answer::No,
        "has_function_attribute" => Answer::NearlyAlways,
        "has_argument" | "has_multi_arguments" | "has_link_argument" | "has_multi_link_arguments" => {
            call.rest(0).texts().iter().map(|flag| accepts(compiler.is_gnu(), flag.as_str())).min()?
        }
        "compiles" | "links" => {
            subject = call.keywords.get("name").map_or("a test program", Value::as_str).to_owned();
            if call.name() == "links" {
                trial.links_program(&source(), language)
            } else {
                trial.compiles(&source(), language)
            }
        }
        _ => return None,
    };

    let answer = match Interpreter::requirement(&call.keyword("required"), Feature::Auto) {
        Feature::Enabled => return Some(true.into()),
        Feature::Disabled => return Some(false.into()),
        Feature::Auto if meson.doubts_absence => answer.max(Answer::ProbablyNot),
        Feature::Auto => answer,
    };
    Some(
        truth(&subject, answer, call)
            .assuming(call.uncertainty().or(call.keyword("dependencies").deep_uncertainty())),
    )
}

fn find_library(meson: &mut Interpreter, language: Language, call: &Arguments) -> Value {
    let required = Interpreter::requirement(&call.keyword("required"), Feature::Enabled);
    let (name, folders) = (call.get(0).shown(), call.keyword("dirs").texts());
    if let Some(gap) = folders.iter().chain([&name]).find_map(Traced::unknown_gap) {
        return Data::Unknown(gap.clone()).into();
    }

    let mut searched: Vec<_> = folders.iter().map(|folder| meson.folder.join(folder.as_str())).collect();
    if language == Language::Cuda {
        searched.push(
            meson
                .recorder
                .toolchain
                .cuda_toolkit(meson.place(call.span).lookup(meson.recorder))
                .library_folder,
        );
    }
    let found = meson.recorder.toolchain.find_library(name.as_str(), &searched, meson.recorder.reader);
    let Some(file) = found.filter(|_| required != Feature::Disabled) else {
        return meson.not_found(name.as_str(), required, call);
    };

    let mut link = vec![name.affixed("-l", "")];
    if !meson.recorder.toolchain.system_library_folders().contains(&file.parent()) {
        link = vec![name.derive(file.as_str(), call.span)];
    }
    let usage = Usage { flags: Flags { compile: Vec::new(), link }, ..Usage::default() };
    let dependency = Dependency {
        name: name.as_str().to_owned(),
        is_found: true,
        kind: "library",
        usage,
        ..Dependency::default()
    };
    add_dependency(meson, dependency).assuming(call.uncertainty())
}
