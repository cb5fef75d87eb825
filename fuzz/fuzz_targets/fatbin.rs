//! Seed it with `objcopy -O binary -j __nv_relfatbin` of an object that nvcc compiled with -dc.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(forelink_toolchain::read_fatbin(bytes, 0)));
