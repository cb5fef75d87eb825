#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(forelink_engine::log::causes(bytes)));
