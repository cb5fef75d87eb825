//! The files that `configure` writes from their templates.

use forelink_model::{FilePath, Name, Span};

use super::configure::Configured;
use crate::machine::{ConfigHeader, text_file};
use crate::make::write_makefile;
use crate::recorder::{Recorder, may_be_included};
use crate::shell::Place;
use crate::traced::Traced;

/// The usual folders of an installation, from the GNU Coding Standards.
const FOLDERS: [(&str, &str); 6] = [
    ("prefix", "/usr/local"),
    ("exec_prefix", "/usr/local"),
    ("bindir", "/usr/local/bin"),
    ("libdir", "/usr/local/lib"),
    ("includedir", "/usr/local/include"),
    ("datadir", "/usr/local/share"),
];

/// The variables that lead from `folder` to itself and to the top. The build runs among its sources.
pub fn folder_variables(folder: FilePath, top: FilePath) -> Vec<(Name, Traced)> {
    let up = Some(top.relative_to(folder)).filter(|up| !up.is_empty()).unwrap_or(".".to_owned());
    let mut variables = Vec::from(FOLDERS.map(|(name, value)| (name.into(), Traced::outside(value))));
    for tree in ["srcdir", "builddir"] {
        let ways = [("", "."), ("top_", up.as_str()), ("abs_", folder.as_str()), ("abs_top_", top.as_str())];
        variables
            .extend(ways.map(|(start, path)| (Name::from(&format!("{start}{tree}")), Traced::outside(path))));
    }
    variables
}

/// Puts in place of each `@NAME@` what `value_of` gives for it.
pub fn substitute(text: &Traced, value_of: impl Fn(&str) -> Option<Traced>) -> Traced {
    let (mut filled, mut done) = (Traced::default(), 0);
    for (at, _) in text.as_str().match_indices('@') {
        let rest = &text.as_str()[at + 1..];
        let name = rest.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next().unwrap_or_default();
        if let Some(value) =
            (at >= done && rest[name.len()..].starts_with('@')).then(|| value_of(name)).flatten()
        {
            filled.push_slice(text, done..at);
            filled.push(&value);
            done = at + name.len() + 2;
        }
    }
    filled.push_slice(text, done..text.len());
    filled
}

fn output_and_template(entry: &str, top: FilePath) -> (FilePath, FilePath) {
    let mut names = entry.split(':');
    let output = names.next().unwrap_or_default();
    (top.join(output), top.join(&names.next().map_or(format!("{output}.in"), str::to_owned)))
}

pub fn write_all(recorder: &mut Recorder, configured: &mut Configured, place: &Place) {
    let definitions = write_headers(recorder, configured, place);
    configured.variables.insert("DEFS".into(), definitions);

    for entry in &configured.files {
        let (output, template) = output_and_template(entry, place.folder);
        let is_automakes = recorder.reader.is_file(FilePath::new(&format!("{output}.am")));
        let Some(text) = recorder.reader.read(template).ok().filter(|_| !is_automakes) else {
            recorder.cover(output);
            continue;
        };

        let folders = folder_variables(output.parent(), place.folder);
        let value_of = |name: &str| {
            let own = || folders.iter().find(|(own, _)| *own == name).map(|(_, value)| value);
            configured
                .variables
                .get(&Name::from(name))
                .or_else(own)
                .cloned()
                .or((name == "SET_MAKE").then(Traced::default))
        };
        let filled = substitute(
            &Traced::written(text.as_str(), Span::new(template, 0..text.as_str().len())),
            value_of,
        );
        if may_be_included(output) && output.extension() != "inc" {
            recorder.generate(output, text_file(&filled), place.span);
        } else {
            write_makefile(recorder, output, template, filled, place.span);
        }
    }
}

/// Gives `DEFS`, which holds the macros themselves where there is no header.
fn write_headers(recorder: &mut Recorder, configured: &Configured, place: &Place) -> Traced {
    let (mut header, mut prefixed, mut flags) =
        (ConfigHeader::default(), ConfigHeader::default(), Vec::new());
    for (name, setting) in &configured.macros {
        let (value, doubt) = (Traced::outside(setting.value.as_str()), setting.value.doubt());
        // Whatever a string holds, its macro is defined.
        let doubt = doubt.filter(|_| {
            !setting.is_set || !value.as_str().trim().starts_with('"') || setting.value.has_passed_over()
        });
        header.define(name, setting.is_set.then_some(&value), doubt.as_ref());
        if let Some(prefix) = configured.prefixed_header.get(1) {
            let name = format!("{}_{name}", super::products::canonical(prefix).to_uppercase());
            prefixed.define(&name, setting.is_set.then_some(&value), doubt.as_ref());
        }

        let (parameters, body) = value.as_str().split_once(' ').unwrap_or_default();
        let flag = format!("'-D{name}{parameters}={}'", body.replace(['\'', '\n'], " ").replace('$', "$$"));
        flags.extend(setting.is_set.then(|| Traced::outside(flag)));
    }

    header.text.push(&Traced::outside(&configured.header_text));
    for entry in &configured.headers {
        recorder.generate(output_and_template(entry, place.folder).0, text_file(&header.text), place.span);
    }
    if let Some(file) = configured.prefixed_header.first() {
        recorder.generate(place.folder.join(file), text_file(&prefixed.text), place.span);
    }
    if !configured.headers.is_empty() {
        flags = vec![Traced::outside("-DHAVE_CONFIG_H")];
    }
    Traced::join(flags.into_iter().chain(header.assumed).chain(prefixed.assumed), " ")
}
