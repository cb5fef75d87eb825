//! Checks a program or shared library that exists, by reading it.

pub use forelink_linker::Process;
use forelink_model::{Environment, FilePath, Finding};
use forelink_toolchain::{Binary, Toolchain, ToolchainOptions};

pub fn is_binary(path: FilePath) -> bool {
    Binary::is_at(path)
}

/// As it would start on this machine, in `folder`. The error completes a sentence that starts with the file's name.
pub fn inspect(
    path: FilePath,
    folder: FilePath,
    environment: &Environment,
) -> Result<(Process, Vec<Finding>), &'static str> {
    let toolchain = Toolchain::new(ToolchainOptions::default(), environment);
    let library_path = environment.get("LD_LIBRARY_PATH").unwrap_or_default();
    let process = Process::load(path, folder, library_path, &toolchain.loader_folders())?;
    let findings = forelink_rules::load::check_binary(&process, &toolchain);
    Ok((process, findings))
}
