#![no_main]

use forelink_fuzz::{read_as, spans_of_plan};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read_as("a.fypp", bytes, |file, reader| spans_of_plan("shell", file.parent().join("expand.sh"), reader));
});
