#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| drop(forelink_toolchain::read_linker_script(text)));
