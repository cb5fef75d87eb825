#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| forelink_fuzz::evaluate("meson", "meson.build", bytes));
