//! `configure_file` and its kin.

use forelink_model::{FileKind, FilePath, GapKind, Origin, ReadError};

use super::{Call, Done};
use crate::cmake::language::{Interpreter, values};
use crate::machine::text_file;
use crate::shell::stamps;
use crate::traced::Traced;

pub fn configure_file(cmake: &mut Interpreter, call: &Call) -> Done {
    let input = cmake.here().source.join(call.needed(0)?);
    let mut output = cmake.here().binary.join(call.needed(1)?);
    if cmake.recorder.kind(output) == Some(FileKind::Folder) || output == cmake.here().binary {
        output = output.join(input.file_name());
    }
    cmake.outcome.inputs.push(input);
    if call.has("COPYONLY") {
        cmake.recorder.copy(input, output, call.span);
        return Some(());
    }

    match cmake.recorder.read(input) {
        Ok(template) => {
            let configured = configure(cmake, &Traced::computed(template.as_str(), call.span), call);
            cmake.write(output, &configured);
        }
        Err(error) => {
            let gap = cmake
                .gap(
                    GapKind::UnreadableFile,
                    input.file_name(),
                    format!("the template {} {error}", input.file_name()),
                )
                .shared();
            cmake.recorder.generate(output, Err(ReadError::Ungenerated(gap)), call.span);
        }
    }
    Some(())
}

impl Interpreter<'_, '_> {
    /// What an existing build folder holds is used in place of content that rests on a guess.
    pub fn write(&mut self, path: FilePath, content: &Traced) {
        self.spend_on(content);
        let is_code =
            forelink_model::Language::of(path).is_some() || path.extension().starts_with(['h', 'i']);
        let doubt = content.doubt().filter(|_| is_code);
        let real = doubt.as_ref().and_then(|_| self.recorder.reader.read(path).ok());
        if real.is_none() {
            let harmful = doubt.and_then(|_| stamps::doubt_beyond_strings(content));
            self.outcome.gaps.extend(harmful.map(|doubt| doubt.gap().clone()));
        }
        let span = self.span();
        self.outcome.written.push(path);
        self.recorder.generate(path, real.map_or_else(|| text_file(content), Ok), span);
    }
}

pub fn configure(cmake: &Interpreter, template: &Traced, call: &Call) -> Traced {
    let mut configured = Traced::default();
    let computed = Origin::Computed(call.span);
    for line in template.as_str().split_inclusive('\n').take_while(|_| !cmake.is_exhausted()) {
        let Some((before, keyword, name, rest)) = definition(line) else {
            substitute(cmake, line, call, &mut configured);
            continue;
        };
        let value = cmake.value_or_empty(name);
        let is_on = !values::is_false(value.as_str());
        // A stamp that is only put in a string is taken to hold something.
        if !(rest.trim_start().starts_with('"') && value.unknown_gap().is_some()) {
            configured.push(&Traced::default().doubted(value.doubt().as_ref()));
        }
        if keyword.ends_with("01") {
            configured.push_str(&format!("{before}define {name} {}\n", values::digit(is_on)), computed);
        } else if is_on {
            substitute(cmake, &format!("{before}define {name}{rest}"), call, &mut configured);
        } else {
            configured.push_str(&format!("/* #undef {name} */\n"), computed);
        }
    }
    configured
}

/// Cuts a `#cmakedefine` line around its keyword and name.
fn definition(line: &str) -> Option<(&str, &str, &str, &str)> {
    let (before, after) = line.split_at(line.find("cmakedefine")?);
    let (keyword, after) = after.split_once([' ', '\t']).filter(|_| before.trim_end().ends_with('#'))?;
    let after = after.trim_start_matches([' ', '\t']);
    let (name, rest) =
        after.split_at(after.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(after.len()));
    Some((before, keyword, name, rest))
}

fn substitute(cmake: &Interpreter, line: &str, call: &Call, configured: &mut Traced) {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "_/.+-".contains(it))
    };

    let mut rest = line;
    while let Some(at) = rest.find(['@', '$']) {
        let (before, from) = rest.split_at(at);
        let reference = match from.strip_prefix("${") {
            Some(_) if call.has("@ONLY") => None,
            Some(inner) => inner.split_once('}'),
            None => from.strip_prefix('@').and_then(|inner| inner.split_once('@')),
        };
        configured.push_str(before, Origin::Computed(call.span));
        rest = match reference.filter(|(name, _)| is_name(name) && !cmake.is_exhausted()) {
            Some((name, after)) => {
                let quote = Traced::outside(if call.has("ESCAPE_QUOTES") { "\\\"" } else { "\"" });
                configured.push(&values::replace(&cmake.value_or_empty(name), "\"", &quote));
                after
            }
            None => {
                configured.push_str(&from[..1], Origin::Computed(call.span));
                &from[1..]
            }
        };
    }
    configured.push_str(rest, Origin::Computed(call.span));
}
