//! Helpers for the tests that drive the built `forelink` and real tools. A missing tool fails the test.

mod case;
pub mod lsp;
mod mirror;
pub mod report;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

pub use case::{Case, CaseTest, Truth};
pub use report::Report;

/// The binary under test: `FORELINK`, or the debug build beside this test.
pub fn binary() -> PathBuf {
    let beside = || std::env::current_exe().ok()?.ancestors().nth(2).map(|target| target.join("forelink"));
    let binary = std::env::var_os("FORELINK").map(PathBuf::from).or_else(beside).unwrap_or_default();
    binary.canonicalize().expect("forelink is not built: run `cargo build`, or set FORELINK to its path")
}

/// How many samples a seeded test takes: `FORELINK_SAMPLES`, or its own quick number.
pub fn samples(quick: usize) -> usize {
    number_from("FORELINK_SAMPLES").map_or(quick, |samples| samples as usize)
}

/// `FORELINK_SEED`, or 1. `FORELINK_SEED=fresh` draws one for this run, and prints it.
pub fn seed() -> u64 {
    static SEED: LazyLock<u64> = LazyLock::new(|| {
        if std::env::var("FORELINK_SEED").is_ok_and(|text| text == "fresh") {
            let seed = fastrand::u64(1000..1_000_000_000);
            // The test harness would keep what `eprintln!` prints to itself.
            let _ = writeln!(std::io::stderr(), "FORELINK_SEED={seed}");
            return seed;
        }
        number_from("FORELINK_SEED").unwrap_or(1)
    });
    *SEED
}

fn number_from(variable: &str) -> Option<u64> {
    Some(std::env::var(variable).ok()?.parse().unwrap_or_else(|_| panic!("{variable} is not a number")))
}

/// How a command ended.
#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn succeeded(&self) -> bool {
        self.status == Some(0)
    }

    pub fn log(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

/// A temporary folder, in which commands run with the installed toolchain on PATH.
pub struct Scratch {
    folder: tempfile::TempDir,
    environment: Vec<(String, String)>,
}

impl Default for Scratch {
    fn default() -> Self {
        let folder = tempfile::Builder::new().prefix("scratch").tempdir().expect("a temporary folder");
        let path = format!("/usr/local/cuda/bin:{}", std::env::var("PATH").unwrap_or_default());
        let environment = [
            ("PATH", path.as_str()),
            ("LC_ALL", "C"),
            ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
            ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
            ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
        ];
        Self { folder, environment: environment.map(|(name, value)| (name.into(), value.into())).into() }
    }
}

impl Scratch {
    /// Holds the files of one string, in which each follows a line `--- path`.
    pub fn with_files(files: &str) -> Self {
        let scratch = Self::default();
        forelink_fixture::Project::new(files).write_to(scratch.path());
        scratch
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// `$PATH` in the value stands for the present one.
    pub fn set_env(&mut self, name: &str, value: &str) {
        let path = self.environment.iter().rfind(|(name, _)| name == "PATH").map_or("", |(_, path)| path);
        self.environment.push((name.to_owned(), value.replace("$PATH", path)));
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap_or(self.path())).expect("a folder for the file");
        std::fs::write(path, content).expect("a writable folder");
    }

    /// Copies all that `folder` holds.
    pub fn copy_in(&self, folder: &Path) {
        let outcome = self.run(Command::new("cp").arg("-R").arg(folder.join(".")).arg("."));
        assert!(outcome.succeeded(), "{}", outcome.log());
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Runs a line of bash, which may fail, but not for want of a program.
    #[track_caller]
    pub fn shell(&self, line: &str) -> Outcome {
        let outcome = self.run(Command::new("bash").args(["-c", line]));
        assert!(
            outcome.status != Some(127) || outcome.log().contains("while loading shared libraries"),
            "a tool is missing (run tests/install-toolchain): {}",
            outcome.log()
        );
        outcome
    }

    /// Runs a line of bash that must succeed, and returns its output.
    #[track_caller]
    pub fn must(&self, line: &str) -> String {
        let outcome = self.shell(line);
        assert!(outcome.succeeded(), "`{line}` failed: {}", outcome.log());
        outcome.stdout
    }

    pub fn forelink(&self, arguments: &[&str]) -> Outcome {
        self.run(Command::new(binary()).args(arguments))
    }

    /// `forelink --check --format json`, with more arguments.
    #[track_caller]
    pub fn check(&self, arguments: &[&str]) -> Report {
        self.json(&[&["--check", "--format", "json"], arguments].concat())
    }

    /// `forelink --commands --all-steps --format json`, with more arguments.
    #[track_caller]
    pub fn commands(&self, arguments: &[&str]) -> Vec<report::Command> {
        self.json(&[&["--commands", "--all-steps", "--format", "json"], arguments].concat())
    }

    #[track_caller]
    fn json<T: serde::de::DeserializeOwned>(&self, arguments: &[&str]) -> T {
        let outcome = self.forelink(arguments);
        assert!(matches!(outcome.status, Some(0 | 1)), "forelink could not check: {}", outcome.log());
        serde_json::from_str(&outcome.stdout).expect("forelink's JSON")
    }

    fn run(&self, command: &mut Command) -> Outcome {
        // An outer make, and cargo's own search path, must not reach the builds.
        for variable in ["MAKEFLAGS", "MFLAGS", "MAKELEVEL", "LD_LIBRARY_PATH"] {
            command.env_remove(variable);
        }
        let command = command.current_dir(self.path()).envs(self.environment.iter().cloned());
        let output = command.stdin(Stdio::null()).output().expect("a program that starts");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}
