#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| forelink_fuzz::evaluate("cmake", "CMakeLists.txt", bytes));
