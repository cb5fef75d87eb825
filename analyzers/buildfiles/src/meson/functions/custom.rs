//! Programs, and the commands that a project spells out: custom targets, generators, tests and `run_command()`.

use std::rc::Rc;

use forelink_model::{FilePath, Gap, GapKind, ReadError, Span};
use forelink_toolchain::{ProgramKind, program_kind};

use super::Arguments;
use crate::meson::language::Interpreter;
use crate::meson::language::value::{Data, Feature, Value};
use crate::meson::objects::substitute;
use crate::meson::project::{CustomCommand, Job};
use crate::shell;
use crate::traced::Traced;

/// A program that is required, and is not here, is taken to be on the build machine.
pub fn find_program(meson: &mut Interpreter, call: &Arguments) -> Value {
    let required = Interpreter::requirement(&call.keyword("required"), Feature::Enabled);
    let mut names = call.rest(0).texts();
    if call.name() == "find_installation" {
        names.push(Traced::outside("python3"));
    }

    let place = meson.place(call.span);
    for name in names.iter().filter(|_| required != Feature::Disabled) {
        if let Some(program) = meson.overrides.get(&format!("program {}", name.as_str())) {
            return program.clone();
        }
        let own = meson.path_of(name);
        if meson.recorder.kind(FilePath::new(own.as_str())) == Some(forelink_model::FileKind::File) {
            return Data::Program(Some(own)).into();
        }
        if meson.recorder.toolchain.which(name.as_str(), place.lookup(meson.recorder)).is_some() {
            return Data::Program(Some(name.clone())).into();
        }
    }

    let name = names.first().cloned().unwrap_or_default();
    match required {
        Feature::Enabled => Data::Program(Some(name)).into(),
        _ if call.switch("disabler") == Some(true) => Data::Disabler.into(),
        Feature::Auto if meson.doubts_absence || !meson.recorder.toolchain.probes() => {
            let message = format!("`{}` was not found here, and may be on the build machine", name.as_str());
            let gap = Gap::new(GapKind::BuildMachine, name.as_str(), call.span, message).likely();
            Value::from(Data::Program(None)).assuming(Some(gap.shared()))
        }
        _ => Data::Program(None).into(),
    }
}

/// A command's words. A string stays as it is, and anything else stands for its files.
fn command_in(meson: &Interpreter, list: &Value) -> Vec<Traced> {
    let mut words = Vec::new();
    for item in list.flatten() {
        let own = match &item.data {
            Data::Text(text) => vec![text.clone()],
            Data::Compiler(language) => meson.compiler(*language, Span::at(meson.folder, 0)).words,
            other => meson.files_in(&other.clone().into()),
        };
        words.extend(own.into_iter().map(|word| item.mark(word)));
    }
    words
}

pub fn run_command(meson: &mut Interpreter, call: &Arguments) -> Value {
    if let Some(gap) = &meson.sketch {
        return Data::Unknown(gap.clone()).into();
    }

    let place = meson.place(call.span);
    let words = place.command(&command_in(meson, &call.rest(0))).words;
    if words.is_empty() {
        return meson.not_evaluated("run_command", call.span);
    }
    let shell::Captured { output, status } = shell::capture_pipeline(meson.recorder, &[words], &place);
    Value::from(Data::Output(output, status.code)).assuming(status.doubt)
}

/// What the `@NAME@` in one command stand for.
pub struct Slots {
    inputs: Vec<Traced>,
    pub outputs: Vec<Traced>,
    extra: Vec<Traced>,
    folder: FilePath,
}

impl Slots {
    /// `outputs` are names within `folder`.
    pub fn new(meson: &Interpreter, inputs: Vec<Traced>, outputs: &Value, folder: FilePath) -> Self {
        let mut slots = Self { inputs, outputs: Vec::new(), extra: Vec::new(), folder };
        let names = slots.fill(meson, &outputs.texts());
        slots.outputs = names.iter().map(|name| name.affixed(&format!("{folder}/"), "")).collect();
        slots
    }

    pub fn fill(&self, meson: &Interpreter, words: &[Traced]) -> Vec<Traced> {
        let mut filled = Vec::new();
        for word in words {
            match word.as_str() {
                "@INPUT@" => filled.extend(self.inputs.iter().cloned()),
                "@OUTPUT@" => filled.extend(self.outputs.iter().cloned()),
                "@EXTRA_ARGS@" => filled.extend(self.extra.iter().cloned()),
                text if !text.contains('@') => filled.push(word.clone()),
                _ => {
                    filled.push(substitute(word, |name| self.value_of(meson, name).map(Value::from)).shown())
                }
            }
        }
        filled
    }

    fn value_of(&self, meson: &Interpreter, name: &str) -> Option<Traced> {
        let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
        let number = name[stem.len()..].parse().unwrap_or(0);
        let input = || self.inputs.get(number).map(|input| FilePath::new(input.as_str()));
        Some(Traced::outside(match stem {
            "INPUT" => return self.inputs.get(number).cloned(),
            "OUTPUT" => return self.outputs.get(number).cloned(),
            "DEPFILE" => return Some(self.outputs.first()?.affixed("", ".d")),
            "PLAINNAME" => input()?.file_name(),
            "BASENAME" => input()?.stem(),
            "OUTDIR" | "BUILD_DIR" | "PRIVATE_DIR" => self.folder.as_str(),
            "SOURCE_ROOT" | "SOURCE_DIR" => meson.setup.source.as_str(),
            "BUILD_ROOT" => meson.setup.build.as_str(),
            "CURRENT_SOURCE_DIR" => meson.folder.as_str(),
            _ => return None,
        }))
    }

    /// The command that a `command:` or `arguments:` list stands for.
    pub fn command(&self, meson: &Interpreter, list: &Value, captures: bool, span: Span) -> CustomCommand {
        let first = self.outputs.first().cloned();
        CustomCommand {
            name: first.as_ref().map_or("", |output| FilePath::new(output.as_str()).file_name()).into(),
            words: self.fill(meson, &command_in(meson, list)),
            captured: first.filter(|_| captures),
            span,
            doubt: meson.doubt(),
        }
    }

    /// Notes the outputs as files of unknown content. A command that is followed then writes them.
    pub fn expect_outputs(&self, meson: &mut Interpreter, span: Span) {
        let paths: Vec<_> = self.outputs.iter().map(|output| FilePath::new(output.as_str())).collect();
        let Some(name) = paths.first().map(|path| path.file_name()) else { return };
        let message = format!("the command that writes `{name}` was not run, so its text is unknown");
        let gap = Gap::new(GapKind::GeneratedFile, name, span, message)
            .settled_by("configure and build once, so that it exists");

        let gap = gap.likely().shared();
        for path in paths {
            if meson.sketch.is_none() || !meson.recorder.is_written(path) {
                meson.recorder.generate(path, Err(ReadError::Ungenerated(gap.clone())), span);
            }
        }
    }
}

fn schedule(meson: &mut Interpreter, command: CustomCommand) {
    meson.spend(command.words.len(), command.span);
    if meson.sketch.is_none() {
        meson.project.jobs.push(Job::Run(command));
    }
}

pub fn custom_target(meson: &mut Interpreter, call: &Arguments) -> Value {
    let inputs = meson.files_in(&call.keyword("input"));
    let slots = Slots::new(meson, inputs, &call.keyword("output"), meson.build_folder());
    slots.expect_outputs(meson, call.span);

    if call.name() == "vcs_tag" {
        // The tag only ever stands in a string.
        if let (Some(input), Some(output)) = (slots.inputs.first(), slots.outputs.first()) {
            meson.recorder.copy(FilePath::new(input.as_str()), FilePath::new(output.as_str()), call.span);
        }
    } else {
        schedule(
            meson,
            slots.command(meson, &call.keyword("command"), call.switch("capture") == Some(true), call.span),
        );
    }
    Data::Outputs(slots.outputs.into()).into()
}

pub fn generator(call: &Arguments) -> Value {
    let mut keywords = call.keywords.clone();
    keywords.insert("command".to_owned(), Value::from_iter([call.get(0), call.keyword("arguments")]));
    Data::Generator(Rc::new(keywords)).into()
}

/// `generator.process()`.
pub fn process(meson: &mut Interpreter, generator: &Value, call: &Arguments) -> Value {
    let Data::Generator(keywords) = &generator.data else { return Value::default() };
    let keyword = |name: &str| keywords.get(name).cloned().unwrap_or_default();
    // Meson writes into the private folder of each target that lists the outputs.
    let folder = meson.build_folder().join(&format!("generator-{}.p", meson.project.jobs.len()));

    let mut outputs = Vec::new();
    for input in meson.files_in(&call.rest(0)) {
        if input.is_empty() || input.unknown_gap().is_some() || meson.is_exhausted() {
            outputs.push(input);
            continue;
        }
        let doubt = input.doubt();
        let slots = Slots {
            extra: call.keyword("extra_args").words(),
            ..Slots::new(meson, vec![input], &keyword("output"), folder)
        };
        slots.expect_outputs(meson, call.span);
        schedule(meson, slots.command(meson, &keyword("command"), keyword("capture").is_true(), call.span));
        outputs.extend(slots.outputs.into_iter().map(|output| output.doubted(doubt.as_ref())));
    }
    Data::Outputs(outputs.into()).into()
}

/// Only a test that starts an MPI launcher has anything to check.
pub fn test(meson: &mut Interpreter, call: &Arguments) {
    let words =
        command_in(meson, &Value::from_iter([call.get(1), call.keyword("args"), call.keyword("command")]));
    if words.first().is_some_and(|program| program_kind(program.as_str()) == Some(ProgramKind::Launcher)) {
        let doubt = meson.doubt();
        schedule(
            meson,
            CustomCommand { name: call.text(0).into(), words, captured: None, span: call.span, doubt },
        );
    }
}
