//! `get_filename_component` and `cmake_path`.

use forelink_model::FilePath;

use super::{Call, Done};
use crate::cmake::language::{Interpreter, values};
use crate::traced::Traced;

/// A part of a path, under the name that either command has for it.
fn component(path: &Traced, part: &str, last_dot: bool) -> Option<Traced> {
    let text = path.as_str();
    let (folder, name) = text.split_at(text.rfind('/').map_or(0, |slash| slash + 1));
    let dot = if last_dot { name.rfind('.') } else { name.find('.') };
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    let slice = path.slice_of(match part {
        "DIRECTORY" | "PATH" if name.is_empty() && text.len() > 1 => {
            return component(&path.slice_of(text.trim_end_matches('/')), part, last_dot);
        }
        "DIRECTORY" | "PATH" | "PARENT_PATH" if folder.len() > 1 => folder.trim_end_matches('/'),
        "DIRECTORY" | "PATH" | "PARENT_PATH" => folder,
        "NAME" | "FILENAME" => name,
        "NAME_WE" | "NAME_WLE" | "STEM" => stem,
        "EXT" | "LAST_EXT" | "EXTENSION" => extension,
        "RELATIVE_PART" => text.trim_start_matches('/'),
        "ROOT_DIRECTORY" | "ROOT_PATH" => &text[..usize::from(text.starts_with('/'))],
        "ROOT_NAME" => &text[..0],
        "PROGRAM" => text.split(' ').next()?,
        _ => return None,
    });
    Some(slice.doubted(path.doubt().as_ref()))
}

fn base(cmake: &Interpreter, call: &Call, keyword: &str) -> FilePath {
    cmake.here().source.join(call.after(keyword).map_or("", Traced::as_str))
}

pub fn get_filename_component(cmake: &mut Interpreter, call: &Call) -> Done {
    let result = match call.needed(2)? {
        "ABSOLUTE" | "REALPATH" => values::absolute(&call.at(1), base(cmake, call, "BASE_DIR")),
        part => component(&call.at(1), part, matches!(part, "NAME_WLE" | "LAST_EXT"))?,
    };
    if call.last() == Some("CACHE") {
        cmake.set_cache(call.text(0), result.clone());
    }
    cmake.set(call.text(0), result);
    Some(())
}

pub fn cmake_path(cmake: &mut Interpreter, call: &Call) -> Done {
    let path = cmake.value_or_empty(call.needed(1)?);
    let text = path.as_str();
    let derived = |text: &str| path.derive(text, call.span);
    let truth = |holds| derived(if holds { "ON" } else { "OFF" });
    let normal = |path: &Traced| match FilePath::new(path.as_str()).as_str() {
        _ if path.as_str().starts_with("..") => path.clone(),
        normal => path.derive(&normal[usize::from(!path.as_str().starts_with('/'))..], call.span),
    };

    let last_dot = call.has("LAST_ONLY");
    let operands = call.sections(2, &["OUTPUT_VARIABLE"]).leading;
    let operand = operands.last().cloned().unwrap_or_default();
    let without =
        |part| Some(path.slice(0..path.len().checked_sub(component(&path, part, last_dot)?.len())?));
    let answer = match call.text(0) {
        "GET" => Some(component(&path, call.text(2), last_dot)?),
        "IS_ABSOLUTE" | "IS_RELATIVE" => {
            Some(truth(text.starts_with('/') == (call.text(0) == "IS_ABSOLUTE")))
        }
        "IS_PREFIX" => Some(truth(FilePath::new(call.text(2)).is_within(FilePath::new(text)))),
        "COMPARE" => Some(truth((call.text(1) == call.text(3)) == (call.text(2) == "EQUAL"))),
        "NATIVE_PATH" => Some(path.clone()),
        query => query
            .strip_prefix("HAS_")
            .and_then(|part| component(&path, part, true))
            .map(|it| truth(!it.is_empty())),
    };

    if let Some(answer) = answer {
        cmake.set(call.last()?, answer);
        return Some(());
    }

    let changed = match call.text(0) {
        "CONVERT" => {
            cmake.set(call.needed(3)?, call.at(1));
            return Some(());
        }
        "SET" if call.has("NORMALIZE") => normal(&operand),
        "SET" => operand,
        "APPEND" => operands.iter().fold(path.clone(), |whole, part| {
            match part.as_str().starts_with('/') || whole.is_empty() {
                true => part.clone(),
                false => Traced::join([&whole.slice_of(whole.as_str().trim_end_matches('/')), part], "/"),
            }
        }),
        "APPEND_STRING" => Traced::join([&path].into_iter().chain(operands), ""),
        "REMOVE_FILENAME" => without("FILENAME")?,
        "REPLACE_FILENAME" => Traced::join([without("FILENAME")?, operand], ""),
        "REMOVE_EXTENSION" => without("EXTENSION")?,
        "REPLACE_EXTENSION" => {
            let dot = if operand.as_str().starts_with('.') { "" } else { "." };
            Traced::join([without("EXTENSION")?, operand], dot)
        }
        "NORMAL_PATH" => normal(&path),
        "ABSOLUTE_PATH" => values::absolute(&path, base(cmake, call, "BASE_DIRECTORY")),
        "RELATIVE_PATH" => derived(&FilePath::new(text).relative_to(base(cmake, call, "BASE_DIRECTORY"))),
        _ => return None,
    };
    cmake.set(call.after("OUTPUT_VARIABLE").map_or(call.text(1), Traced::as_str), changed);
    Some(())
}
