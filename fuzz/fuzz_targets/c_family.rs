//! The preprocessor, and the readers of C and CUDA behind it.
#![no_main]

use forelink_fuzz::{TOOLCHAIN, read_as, spans_of};
use forelink_model::{Language, SourceConfig};
use forelink_sources::cfamily::{HeaderCache, compile};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for (name, language) in [("a.c", Language::C), ("a.cu", Language::Cuda)] {
        read_as(name, bytes, |file, reader| {
            spans_of(&compile(
                file,
                &SourceConfig::plain(language),
                &TOOLCHAIN,
                &HeaderCache::default(),
                reader,
            ))
        });
    }
});
