//! Several files at once, for the readers that only a build leads to: those of Automake, presets, Ninja,
//! modulefiles, pkg-config and response files.
#![no_main]

use forelink_fuzz::{STACK_BYTES, project_files, spans_of_plan};
use forelink_model::{FilePath, Files, Reader};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(written) = project_files(text) else { return };
    let paths: Vec<_> = written.iter().map(|(path, _)| FilePath::new("/fuzzed").join(path)).collect();
    let files =
        Files::default().with(paths.iter().zip(&written).map(|(path, (_, text))| (path.as_str(), *text)));

    stacker::grow(STACK_BYTES, || {
        let reader = Reader::new(&files);
        for entry in forelink_buildfiles::discover(&paths, &reader) {
            spans_of_plan(entry.system.name(), entry.file, &reader);
        }
    });
});
