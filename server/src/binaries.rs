//! `--check PROGRAM`: would a file that exists load?

use std::io::Write;
use std::process::ExitCode;

use forelink_engine::inspect::{Process, inspect, is_binary};
use forelink_engine::process_environment;
use forelink_model::{FilePath, GpuCode};

use crate::cli::{Arguments, Format};
use crate::failure::Failure;
use crate::report::{Report, counted, printable};

/// The paths of a check, where they are programs or libraries.
pub fn among(arguments: &Arguments, folder: FilePath) -> Result<Vec<FilePath>, Failure> {
    let paths = arguments.paths.iter().map(|path| folder.join(&path.to_string_lossy()));
    let binaries: Vec<_> = paths.filter(|&path| arguments.check && is_binary(path)).collect();
    // A hook may pass any changed file along with the sources.
    if binaries.len() < arguments.paths.len() {
        return Ok(Vec::new());
    }
    if !binaries.is_empty() && (arguments.fix || arguments.diff || arguments.write_baseline.is_some()) {
        return Err(Failure::new(
            "a program can only be checked; give its project's folder for fixes and baselines",
        ));
    }
    Ok(binaries)
}

pub fn check(
    arguments: &Arguments,
    paths: &[FilePath],
    folder: FilePath,
    out: &mut Vec<u8>,
) -> Result<ExitCode, Failure> {
    let mut findings = Vec::new();
    for &path in paths {
        let name = if path.is_within(folder) { path.relative_to(folder) } else { path.to_string() };
        let (process, found) = inspect(path, folder, &process_environment())
            .map_err(|problem| Failure::new(format!("{name} {problem}")))?;
        if arguments.format == Format::Human {
            writeln!(out, "{}{}", printable(&name), gpu_code(&process))?;
            print_tree(&process, 0, "", out)?;
            writeln!(out)?;
        }
        findings.extend(found);
    }

    let fails = findings.iter().any(|finding| arguments.fail_on.includes(finding.severity));
    let closing = match findings.len() {
        0 => "Every library is found, with all the symbols and versions that are needed.".to_owned(),
        count => format!("Found {}.", counted(count, "fault", "faults")),
    };
    Report::of_binaries(findings, closing, folder).print(arguments.format, out)?;
    Ok(ExitCode::from(u8::from(fails)))
}

fn gpu_code(process: &Process) -> String {
    let mut names: Vec<_> = (process.files[0].binary.gpu_targets.iter())
        .filter_map(|it| {
            Some(format!("{}_{}", if it.code == GpuCode::Sass { "sm" } else { "compute" }, it.architecture?))
        })
        .collect();
    names.sort();
    names.dedup();
    if names.is_empty() { String::new() } else { format!(" (GPU code: {})", names.join(", ")) }
}

/// Each library stands once, under the file that first needs it.
fn print_tree(process: &Process, index: usize, indent: &str, out: &mut Vec<u8>) -> Result<(), Failure> {
    let is_first =
        |(found, why): (usize, &str)| process.files[found].parent == Some(index) && why != "already loaded";
    let lookups: Vec<_> =
        process.files[index].lookups.iter().filter(|it| it.found.is_none_or(is_first)).collect();

    for (position, lookup) in lookups.iter().enumerate() {
        let (branch, below) =
            if position + 1 == lookups.len() { ("└── ", "    ") } else { ("├── ", "│   ") };
        let outcome = match lookup.found {
            Some((found, why)) => format!("{} [{why}]", process.files[found].path.parent()),
            None => "not found".to_owned(),
        };
        writeln!(out, "{indent}{branch}{}", printable(&format!("{}: {outcome}", lookup.name)))?;
        if let Some((found, _)) = lookup.found {
            print_tree(process, found, &format!("{indent}{below}"), out)?;
        }
    }
    Ok(())
}
