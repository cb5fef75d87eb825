//! Measures forelink. docs/performance.md has the method and the figures.

mod cost;
mod generate;
mod typing;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::{Parser, Subcommand};
use cost::Cost;
use typing::Awaited;

/// Measures the forelink that FORELINK names.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    work: Work,
    /// Report the median of this many runs
    #[arg(long, global = true, default_value = "5")]
    runs: usize,
}

#[derive(Subcommand)]
enum Work {
    /// Write a correct project with Make and CMake builds
    Generate { folder: PathBuf, lines: usize },
    /// Time a cold check of a folder
    Check {
        folder: PathBuf,
        /// A shell command to compare with, run once in that folder
        #[arg(long)]
        against: Option<String>,
        /// More arguments for forelink
        #[arg(last = true)]
        flags: Vec<String>,
    },
    /// Time keystrokes in a source, from the edit to the published diagnostics, and to completion where there is any
    Type {
        folder: PathBuf,
        /// The source, within the folder
        file: String,
        /// The line before which to type
        line: usize,
        /// What to type on a new line there, one character at a time
        text: String,
        /// More arguments for forelink
        #[arg(last = true)]
        flags: Vec<String>,
    },
    /// Compare a generated project with one a tenth of its size, and two threads with one
    Scale {
        #[arg(default_value = "1000000")]
        lines: usize,
    },
}

fn main() -> io::Result<()> {
    let Arguments { work, runs } = Arguments::parse();
    match work {
        Work::Generate { folder, lines } => println!("{} lines", generate::project(&folder, lines)?),
        Work::Check { folder, against, flags } => {
            let ours = cold_check(&folder, &flags, runs)?;
            println!("forelink: {ours}");
            if let Some(line) = against {
                let theirs = Cost::of(
                    Command::new("bash")
                        .args(["-c", &format!("{{ {line}; }} || exit 2")])
                        .current_dir(&folder),
                    1,
                )?;
                println!(
                    "{line}: {theirs}\nforelink takes 1/{:.0} of that CPU time",
                    theirs.cpu.div_duration_f64(ours.cpu)
                );
            }
        }
        Work::Type { folder, file, line, text, flags } => {
            let cold = cold_check(&folder, &flags, runs)?.wall;
            for (awaited, title) in
                [(Awaited::Diagnostics, "diagnostics"), (Awaited::Completion, "completion")]
            {
                let delays =
                    typing::delays(&folder.canonicalize()?, (&file, line), &text, &flags, runs, awaited)?;
                if delays.is_empty() {
                    continue;
                }
                let [median, p95] = [50, 95].map(|percent| cost::percentile(delays.iter().copied(), percent));
                println!("{title} after {} keystrokes: median {median:.1?}, p95 {p95:.1?}", delays.len());
                println!("p95 is 1/{:.0} of the cold check's {cold:.1?}", cold.div_duration_f64(p95));
            }
        }
        Work::Scale { lines } => scale(lines, runs)?,
    }
    Ok(())
}

fn cold_check(folder: &Path, flags: &[impl AsRef<str>], runs: usize) -> io::Result<Cost> {
    let mut command = Command::new(forelink_tests::binary());
    Cost::of(command.arg("--check").args(flags.iter().map(AsRef::as_ref)).current_dir(folder), runs)
}

fn scale(lines: usize, runs: usize) -> io::Result<()> {
    let folder = tempfile::Builder::new().prefix("bench").tempdir()?;
    let (small, large) = (folder.path().join("small"), folder.path().join("large"));
    let small_lines = generate::project(&small, lines / 10)?;
    let large_lines = generate::project(&large, small_lines * 10)?;
    let two_threads = |folder| cold_check(folder, &["--jobs", "2"], runs);
    let (tenth, whole, serial) =
        (two_threads(&small)?, two_threads(&large)?, cold_check(&large, &["--jobs", "1"], runs)?);
    println!("{small_lines} lines: {tenth}\n{large_lines} lines: {whole}\non one thread: {serial}");
    println!(
        "{:.1} times the lines take {:.1} times the CPU time and {:.1} times the memory; two threads are {:.2} times as fast as one",
        large_lines as f64 / small_lines as f64,
        whole.cpu.div_duration_f64(tenth.cpu),
        whole.peak_bytes as f64 / tenth.peak_bytes as f64,
        serial.wall.div_duration_f64(whole.wall),
    );
    Ok(())
}
