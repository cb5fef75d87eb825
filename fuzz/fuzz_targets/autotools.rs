#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| forelink_fuzz::evaluate("autotools", "configure.ac", bytes));
