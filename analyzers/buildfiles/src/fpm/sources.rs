//! The sources that fpm discovers, and the little that it reads of them itself.

use forelink_model::{BuildFault, FileKind, FilePath, Language, Span};

use super::manifest::{Node, Value};
use crate::recorder::Recorder;

const MAX_DEPTH: usize = 32;

pub fn discover(recorder: &Recorder, folder: FilePath, manifest: &Node) -> Vec<FilePath> {
    let more = manifest.texts("preprocess.cpp.suffixes");
    let is_source = |path: &FilePath| {
        let suffix = path.extension().to_ascii_lowercase();
        let is_listed =
            more.iter().any(|it| it.as_str().trim_start_matches('.').eq_ignore_ascii_case(&suffix));
        (matches!(suffix.as_str(), "f90" | "f" | "c" | "cpp") || is_listed)
            && !path.file_name().starts_with('.')
    };

    let files = recorder.walk(folder, MAX_DEPTH).into_iter().filter(|(_, kind, _)| *kind == FileKind::File);
    files.map(|(path, ..)| path).filter(is_source).filter(|&path| Language::of(path).is_some()).collect()
}

/// The name after `keyword`, in each line that holds no more than those two words.
fn units(recorder: &Recorder, source: FilePath, keyword: &str) -> Vec<(String, Span)> {
    let Ok(text) = recorder.reader.read(source) else { return Vec::new() };
    let mut found = Vec::new();
    for line in text.as_str().lines() {
        let mut words = line.split(['!', ';']).next().unwrap_or(line).split_whitespace();
        if let (Some(first), Some(name), None) = (words.next(), words.next(), words.next())
            && first.eq_ignore_ascii_case(keyword)
        {
            found.push((name.to_ascii_lowercase(), Span::of_part(source, text.as_str(), name)));
        }
    }
    found
}

pub fn is_program(recorder: &Recorder, source: FilePath) -> bool {
    match Language::of(source) {
        Some(Language::Fortran) => !units(recorder, source, "program").is_empty(),
        _ => recorder
            .reader
            .read(source)
            .is_ok_and(|text| text.as_str().lines().any(|it| it.starts_with("int main"))),
    }
}

/// With `module-naming`, a module is named after its package or has that name, or a chosen prefix, in front.
pub fn check_module_names(recorder: &mut Recorder, sources: &[FilePath], manifest: &Node) {
    let chosen = match manifest.get("build.module-naming").map(|node| &node.value) {
        Some(Value::Switch(true)) => None,
        Some(Value::Text(prefix)) => Some(prefix.as_str().to_ascii_lowercase()),
        _ => return,
    };

    let package = manifest.text_or("name", "").to_ascii_lowercase().replace('-', "_");
    let fits = |name: &str, prefix: &str, joint: &str| {
        name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with(joint))
    };
    for &source in sources {
        for (name, span) in units(recorder, source, "module") {
            if fits(&name, &package, "__") || chosen.as_ref().is_some_and(|prefix| fits(&name, prefix, "_")) {
                continue;
            }
            recorder.fault(BuildFault::Syntax {
                span,
                message: format!(
                    "under module-naming, the module `{name}` must be named `{package}__{name}`"
                ),
                toolchain_says: format!(
                    "ERROR: Module {name} in … does not match its package name ({package})."
                ),
                repair: None,
            });
        }
    }
}
