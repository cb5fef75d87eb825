//! Holds forelink to real tools. `tests/run-real` installs them and runs this.
#![allow(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod build_systems;
mod c_objects;
mod cmake;
mod corpus;
mod device_links;
mod differential;
mod fortran_pairs;
mod host_links;
mod interfaces;
mod leftovers;
mod loader;
mod make;
mod module_graphs;
mod optional_parts;
mod reports;
mod shell;
mod toolchain;
mod tools;
