//! What the fuzz targets share. They call the readers directly, since the engine would contain a panic.

use std::sync::{Arc, LazyLock};

use forelink_buildfiles::{BuildOptions, BuildSystem, Entry};
use forelink_model::{Environment, FilePath, Files, Object, Reader, Span, Text};
use forelink_toolchain::{Toolchain, ToolchainOptions};

/// As in the engine's threads.
const STACK_BYTES: usize = 64 << 20;

pub static TOOLCHAIN: LazyLock<Toolchain> = LazyLock::new(|| {
    Toolchain::new(
        ToolchainOptions { no_probe: true, ..ToolchainOptions::default() },
        &Environment::default(),
    )
});

/// Reads `bytes` as the file `name`. Every span that `read` returns in that file must fit its text.
pub fn read_as(name: &str, bytes: &[u8], read: impl FnOnce(FilePath, &Reader) -> Vec<Span>) {
    let (file, text) = (FilePath::new("/fuzzed").join(name), Arc::new(Text::decode(bytes.to_vec())));
    let mut files = Files::default().with([("/fuzzed/main.c", "int main(void) {}\n")]);
    files.overlay(file, Ok(text.clone()));
    for span in stacker::grow(STACK_BYTES, || read(file, &Reader::new(&files))) {
        assert!(
            span.file != file || text.as_str().get(span.range()).is_some(),
            "{span:?} is not in the text"
        );
    }
}

pub fn evaluate(system: &str, name: &str, bytes: &[u8]) {
    let system = BuildSystem::named(system).expect("a registered build system");
    read_as(name, bytes, |file, reader| {
        let plan = forelink_buildfiles::evaluate(
            Entry { system, file },
            &BuildOptions::default(),
            &TOOLCHAIN,
            reader,
        )
        .plan;
        let words = plan.steps.iter().flat_map(|step| &step.command.words);
        words.filter_map(|word| word.span()).chain(plan.gaps.iter().map(|gap| gap.span)).collect()
    });
}

pub fn spans_of(object: &Object) -> Vec<Span> {
    let definitions = object.definitions.iter().map(|definition| definition.span);
    definitions.chain(object.references.iter().map(|reference| reference.span)).collect()
}
