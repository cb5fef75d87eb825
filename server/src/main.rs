//! The `forelink` binary: the command line, its reports, and the language server.

mod binaries;
mod check;
mod cli;
mod commands;
mod diff;
mod explain;
mod failure;
mod graph;
mod log;
mod logging;
mod lsp;
mod progress;
mod report;
mod run;
mod why;

use std::io::{BufWriter, Write};
use std::process::ExitCode;

use clap::CommandFactory;
use forelink_model::FilePath;

use crate::cli::Arguments;
use crate::failure::Failure;
use crate::run::Run;

/// An analysis makes many small values on every thread, which the C library's allocator serves slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let arguments = Arguments::of_process();
    logging::start();
    if let Some(jobs) = arguments.jobs {
        forelink_engine::set_jobs(jobs.into());
    }
    dispatch(&arguments).unwrap_or_else(Failure::report)
}

fn dispatch(arguments: &Arguments) -> Result<ExitCode, Failure> {
    let working_folder = FilePath::from_path(&std::env::current_dir()?);
    if (arguments.fix || arguments.diff) && !arguments.check {
        failure::say("forelink: --fix and --diff work only with --check, and are ignored here");
    }

    let mut text = Vec::new();
    let mut status = ExitCode::SUCCESS;
    let binaries = binaries::among(arguments, working_folder)?;
    if let Some(shell) = arguments.completions {
        clap_complete::generate(shell, &mut Arguments::command(), "forelink", &mut text);
    } else if let Some(query) = &arguments.explain {
        explain::print(query, &mut text)?;
    } else if let Some(file) = &arguments.log {
        status = log::explain(arguments, file, working_folder, &mut text)?;
    } else if !binaries.is_empty() {
        status = binaries::check(arguments, &binaries, working_folder, &mut text)?;
    } else if arguments.reads_projects() {
        let run = Run::analyse(arguments, working_folder)?;
        status = answer(&run, &mut text)?;
        run.finish();
    } else {
        return Ok(lsp::serve(arguments.options(working_folder)));
    }

    let mut out = BufWriter::new(std::io::stdout().lock());
    match out.write_all(&text).and_then(|()| out.flush()) {
        // A reader such as `head` has seen enough, which changes no verdict.
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(status),
    }
}

fn answer(run: &Run, out: &mut Vec<u8>) -> Result<ExitCode, Failure> {
    let arguments = run.arguments;
    if arguments.check {
        return check::run(run, out);
    } else if arguments.commands {
        commands::print(run, out)?;
    } else if let Some(symbol) = &arguments.why {
        why::print(run, symbol, out)?;
    } else if let Some(kind) = arguments.graph {
        graph::print(run, kind, out)?;
    } else if let Some(name) = &arguments.save_site {
        run.save_site(name)?;
    }
    Ok(ExitCode::SUCCESS)
}
