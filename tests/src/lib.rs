//! Whole projects, the real toolchain, real editors and benchmarks.
