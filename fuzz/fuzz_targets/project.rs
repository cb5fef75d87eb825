//! A whole check with its fixes, for what the rules and the writers of fixes read: version scripts, suppression
//! comments, and the text around an edit. libFuzzer stops at a panic before the engine can contain it.
#![no_main]

use forelink_fixture::Project;
use forelink_fuzz::project_files;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Bad settings end a check with a message, which the fixture takes for a failure.
    if project_files(text).is_some_and(|files| !files.is_empty()) && !text.contains("forelink.toml") {
        Project::new(text).fixed_as_far_as_proved();
    }
});
