//! What the fuzz targets share. They call the readers directly, since the engine would contain a panic.

use std::sync::{Arc, LazyLock};

use forelink_buildfiles::{BuildOptions, BuildSystem, Entry};
use forelink_model::{Environment, FilePath, Files, Object, Reader, Span, Text, example_files};
use forelink_toolchain::{Toolchain, ToolchainOptions};

/// As in the engine's threads.
pub const STACK_BYTES: usize = 64 << 20;

pub static TOOLCHAIN: LazyLock<Toolchain> = LazyLock::new(|| {
    Toolchain::new(
        ToolchainOptions { no_probe: true, ..ToolchainOptions::default() },
        &Environment::default(),
    )
});

/// Reads `bytes` as the file `name`. Every span that `read` returns in that file must fit its text.
pub fn read_as(name: &str, bytes: &[u8], read: impl FnOnce(FilePath, &Reader) -> Vec<Span>) {
    let (file, text) = (FilePath::new("/fuzzed").join(name), Arc::new(Text::decode(bytes.to_vec())));
    let mut files = Files::default().with([
        ("/fuzzed/main.c", "int main(void) {}\n"),
        ("/fuzzed/expand.sh", "fypp -DN=2 a.fypp a.f90\ngfortran -c a.f90\n"),
    ]);
    files.overlay(file, Ok(text.clone()));
    for span in stacker::grow(STACK_BYTES, || read(file, &Reader::new(&files))) {
        assert!(
            span.file != file || text.as_str().get(span.range()).is_some(),
            "{span:?} is not in the text"
        );
    }
}

pub fn evaluate(system: &str, name: &str, bytes: &[u8]) {
    read_as(name, bytes, |file, reader| spans_of_plan(system, file, reader));
}

pub fn spans_of_plan(system: &str, file: FilePath, reader: &Reader) -> Vec<Span> {
    let system = BuildSystem::named(system).expect("a registered build system");
    let build =
        forelink_buildfiles::evaluate(Entry { system, file }, &BuildOptions::default(), &TOOLCHAIN, reader);
    let words = build.plan.steps.iter().flat_map(|step| &step.command.words);
    words.filter_map(|word| word.span()).chain(build.plan.gaps.iter().map(|gap| gap.span)).collect()
}

/// The files of a text in which each follows a line `--- path`. `None` unless every path is plain and stays in its folder.
pub fn project_files(text: &str) -> Option<Vec<(&str, &str)>> {
    let is_plain = |part: &str| {
        (1..100).contains(&part.len())
            && !part.starts_with("..")
            && part != "."
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    };
    let files: Vec<_> = example_files(text).collect();
    let is_folder = |path: &str| files.iter().any(|(other, _)| other.starts_with(&format!("{path}/")));
    files.iter().all(|(path, _)| path.split('/').all(is_plain) && !is_folder(path)).then_some(files.clone())
}

pub fn spans_of(object: &Object) -> Vec<Span> {
    let definitions = object.definitions.iter().map(|definition| definition.span);
    definitions.chain(object.references.iter().map(|reference| reference.span)).collect()
}
