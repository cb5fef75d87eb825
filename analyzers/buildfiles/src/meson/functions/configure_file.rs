//! `configure_file()`.

use forelink_model::{Doubt, FilePath, Gap, GapKind, ReadError, Span};

use super::Arguments;
use super::custom::Slots;
use crate::machine::{ConfigHeader, text_file};
use crate::meson::generate::run_custom;
use crate::meson::language::Interpreter;
use crate::meson::language::value::{Data, Dictionary, Value};
use crate::meson::objects::substitute;
use crate::recorder::may_be_included;
use crate::traced::Traced;

pub fn configure_file(meson: &mut Interpreter, call: &Arguments) -> Value {
    let inputs = meson.files_in(&call.keyword("input"));
    let input = inputs.iter().find(|input| !input.is_empty()).map(|input| FilePath::new(input.as_str()));
    let slots = Slots::new(meson, inputs, &call.keyword("output"), meson.build_folder());
    let Some(file) = slots.outputs.first().cloned() else {
        return meson.not_evaluated("configure_file", call.span);
    };
    let output = FilePath::new(file.as_str());

    slots.expect_outputs(meson, call.span);
    let entries = match call.keyword("configuration").data {
        Data::Configuration(entries) => Some(entries.borrow().clone()),
        Data::Dictionary(entries) => Some((*entries).clone()),
        _ => None,
    };
    match (entries, input) {
        _ if meson.sketch.is_some() => {}
        (Some(entries), _) => write_configured(meson, &entries, input, output, call),
        (None, Some(input)) if call.switch("copy") == Some(true) => {
            meson.recorder.copy(input, output, call.span)
        }
        (None, _) => {
            let command = slots.command(
                meson,
                &call.keyword("command"),
                call.switch("capture") == Some(true),
                call.span,
            );
            run_custom(meson.recorder, &command, meson.setup);
        }
    }
    Data::File(file).into()
}

fn write_configured(
    meson: &mut Interpreter,
    entries: &Dictionary,
    input: Option<FilePath>,
    output: FilePath,
    call: &Arguments,
) {
    let mut header = ConfigHeader::default();
    let Some(input) = input else {
        entries.iter().for_each(|(name, value)| define(&mut header, name, value));
        return write(meson, header, output, call.span);
    };

    let template = match meson.recorder.read(input) {
        Ok(template) => template,
        Err(error) => {
            let message = format!("the template {} {error}", input.file_name());
            let gap = Gap::new(GapKind::UnreadableFile, input.file_name(), call.span, message).shared();
            return meson.recorder.generate(output, Err(ReadError::Ungenerated(gap)), call.span);
        }
    };

    let has_braces = call.keyword("format").as_str() == "cmake";
    for line in template.as_str().split_inclusive('\n') {
        let before = header.text.len();
        let doubt = configure_line(&mut header, line, entries, has_braces);
        meson.spend(1 + (header.text.len() - before) / 8, call.span);
        if meson.is_exhausted() {
            return;
        }
        // A placeholder, such as a date, stands in a string. An assumed value may be any code.
        if let Some(Doubt::Assumed(gap)) =
            doubt.filter(|_| may_be_included(output) && !meson.recorder.reader.is_file(output))
        {
            meson.report(gap);
        }
    }
    write(meson, header, output, call.span);
}

/// What an existing build folder holds is used in place of text that rests on a guess.
fn write(meson: &mut Interpreter, header: ConfigHeader, output: FilePath, span: Span) {
    let is_guessed = !header.assumed.is_empty() || header.text.doubt().is_some();
    let real = meson.recorder.reader.read(output).ok().filter(|_| is_guessed);
    if real.is_none() && may_be_included(output) {
        meson.project.assumed_macros.extend(header.assumed);
    }
    meson.recorder.generate(output, real.map_or_else(|| text_file(&header.text), Ok), span);
}

fn doubt_of(value: &Value) -> Option<Doubt> {
    let is_string = matches!(&value.data, Data::Text(text) if text.as_str().starts_with('"'));
    // Whatever a string holds, its macro is defined.
    if is_string { value.doubt.clone() } else { value.uncertainty() }.map(Doubt::Assumed)
}

fn define(header: &mut ConfigHeader, name: &str, value: &Value) {
    let body = match value.data {
        Data::Void | Data::Bool(false) => None,
        Data::Bool(true) => Some(Traced::default()),
        _ => Some(value.shown().affixed(" ", "")),
    };
    header.define(name, body.as_ref(), doubt_of(value).as_ref());
}

/// Gives the doubt of a line that defines no macro.
fn configure_line(
    header: &mut ConfigHeader,
    line: &str,
    entries: &Dictionary,
    has_braces: bool,
) -> Option<Doubt> {
    let line = if has_braces { line.replace("${", "@").replace('}', "@") } else { line.to_owned() };
    let value_of = |name: &str| entries.get(name).cloned().unwrap_or_default();
    let filled = |text: &str| substitute(&Traced::outside(text), |name| Some(value_of(name)));

    let directive = line.trim().strip_prefix('#').unwrap_or_default().trim_start();
    let (keyword, rest) = directive.split_once([' ', '\t']).unwrap_or_default();
    let (name, body) = rest.trim_start().split_once([' ', '\t']).unwrap_or((rest.trim(), ""));
    let value = value_of(name);
    let is_on = !matches!(value.shown().as_str(), "" | "0" | "false");
    let spaced = |text: Traced| text.affixed(" ", "");

    match keyword {
        "mesondefine" => define(header, name, &value),
        "cmakedefine01" => header.define(
            name,
            Some(&Traced::outside(if is_on { " 1" } else { " 0" })),
            doubt_of(&value).as_ref(),
        ),
        "cmakedefine" => header.define(
            name,
            is_on.then(|| spaced(filled(body).shown())).as_ref(),
            doubt_of(&value).as_ref(),
        ),
        "define" if body.contains('@') && !name.contains(['(', '@']) && !body.ends_with('\\') => {
            let body = filled(body);
            header.define(name, Some(&spaced(body.shown())), doubt_of(&body).as_ref());
        }
        _ => {
            let text = filled(&line);
            header.text.push(&text.shown());
            return text.shown().doubt().or(text.doubt.map(Doubt::Assumed));
        }
    }
    None
}
