#![no_main]

use forelink_model::BuildSystem;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| forelink_fuzz::evaluate(
    BuildSystem::Cmake,
    "CMakeLists.txt",
    bytes
));
