//! Fixed form, and free form behind the preprocessor.
#![no_main]

use forelink_fuzz::{TOOLCHAIN, read_as, spans_of};
use forelink_model::{Language, SourceConfig};
use forelink_sources::fortran::{resolve, scan};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let config = SourceConfig::plain(Language::Fortran);
    for name in ["a.f", "a.F90"] {
        read_as(name, bytes, |file, reader| {
            spans_of(
                &resolve(
                    &scan(file, &config, &TOOLCHAIN, &Default::default(), reader),
                    &config,
                    &TOOLCHAIN,
                    &[],
                )
                .object,
            )
        });
    }
});
