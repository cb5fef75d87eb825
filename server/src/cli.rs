//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Parser, ValueEnum};
use forelink_engine::{BuildSystem, Options, process_environment};
use forelink_model::{FilePath, Severity, Version};

const AFTER_HELP: &str = "\
`forelink check` and `forelink PATH` mean `forelink --check`.
With no mode and no path, forelink is a language server on stdio.

Exit status: 0 with no error or warning left, 1 with any, 2 where it could not check.";

/// Predicts link failures in CUDA, MPI, Fortran, C and C++ builds, and patches the build flags.
#[derive(Debug, Parser)]
#[command(name = "forelink", version, after_help = AFTER_HELP)]
#[command(group(ArgGroup::new("reading").args(["check", "log", "commands", "why", "graph", "save_site"])))]
#[command(group(ArgGroup::new("fixing").args(["fix", "diff"])))]
pub struct Arguments {
    /// Folders or files to read [default: .]
    #[arg(value_name = "PATH", requires = "reading")]
    pub paths: Vec<PathBuf>,

    /// Check the builds under each PATH, every target of each. For a program: would it load?
    #[arg(long, help_heading = "Modes")]
    pub check: bool,
    /// Find the causes in the output of a failed build or job. `-` reads standard input
    #[arg(long, value_name = "FILE", help_heading = "Modes")]
    pub log: Option<PathBuf>,
    /// Print the predicted commands and the gaps. As JSON, it is a compile database
    #[arg(long, help_heading = "Modes")]
    pub commands: bool,
    /// Tell who needs a symbol and who provides it in each link
    #[arg(long, value_name = "SYMBOL", help_heading = "Modes")]
    pub why: Option<String>,
    /// Draw programs, objects and libraries, with the broken edges marked
    #[arg(long, value_name = "KIND", num_args = 0..=1, default_missing_value = "dot", help_heading = "Modes")]
    pub graph: Option<GraphKind>,
    /// Explain a rule, or an error that the toolchain printed. Alone, list the rules
    #[arg(long, value_name = "RULE|TEXT", num_args = 0..=1, default_missing_value = "", conflicts_with = "reading", help_heading = "Modes")]
    pub explain: Option<String>,
    /// Save this shell's toolchain as .forelink/sites/NAME.toml
    #[arg(long, value_name = "NAME", conflicts_with_all = ["cuda_version", "no_probe"], help_heading = "Modes")]
    pub save_site: Option<String>,
    /// Print a completion script
    #[arg(long, value_name = "SHELL", exclusive = true, help_heading = "Modes")]
    pub completions: Option<clap_complete::Shell>,
    /// Serve on stdio, as with no mode
    #[arg(long, conflicts_with = "reading", help_heading = "Modes")]
    pub stdio: bool,

    /// The report's format
    #[arg(long, default_value = "human", requires = "reading", conflicts_with_all = ["why", "graph", "save_site"], help_heading = "Report")]
    pub format: Format,
    /// The least severity that sets exit status 1
    #[arg(
        long,
        value_name = "SEVERITY",
        default_value = "warning",
        requires = "check",
        help_heading = "Report"
    )]
    pub fail_on: FailOn,
    /// Set exit status 1 for a gap too
    #[arg(long, requires = "check", help_heading = "Report")]
    pub fail_on_gaps: bool,
    /// Report only what this baseline does not hold
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    pub baseline: Option<PathBuf>,
    /// Write all present findings and gaps to a baseline
    #[arg(long, value_name = "FILE", requires = "check", conflicts_with_all = ["baseline", "fixing"], help_heading = "Report")]
    pub write_baseline: Option<PathBuf>,
    /// With --commands --format json: also archives, links and launches, which clangd does not read
    #[arg(long, requires = "commands", help_heading = "Report")]
    pub all_steps: bool,
    /// Print the time that each phase took
    #[arg(long, requires = "reading", help_heading = "Report")]
    pub timings: bool,

    /// Apply safe fixes: those that only add or move build flags, libraries and steps
    #[arg(long, requires = "check", help_heading = "Fixes")]
    pub fix: bool,
    /// Print the fixes as a patch, and write nothing
    #[arg(long, requires = "check", help_heading = "Fixes")]
    pub diff: bool,
    /// With --fix or --diff: also replace or remove flags, and edit sources and launchers
    #[arg(long, requires = "fixing", help_heading = "Fixes")]
    pub unsafe_fixes: bool,

    /// As `make NAME=VALUE`, or `-DNAME=VALUE` for CMake and Meson
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = definition, help_heading = "Build")]
    pub defines: Vec<(String, String)>,
    /// Where a folder has several [default: all, each on its own]
    #[arg(long, value_name = "SYSTEM", value_parser = build_system(), help_heading = "Build")]
    pub build_system: Option<BuildSystem>,
    /// A CMake configure preset
    #[arg(long, value_name = "NAME", help_heading = "Build")]
    pub preset: Option<String>,
    /// Check only this configuration of forelink.toml
    #[arg(long, value_name = "NAME", help_heading = "Build")]
    pub configuration: Option<String>,
    /// Run the $(shell) commands that cannot be emulated. Only for projects that you trust
    #[arg(long, help_heading = "Build")]
    pub allow_shell: bool,

    /// Judge by this toolkit, not the installed one
    #[arg(long, value_name = "X.Y", help_heading = "Toolchain")]
    pub cuda_version: Option<Version>,
    /// Ignore what is installed, and use the catalog alone
    #[arg(long, help_heading = "Toolchain")]
    pub no_probe: bool,
    /// This is the build machine: a compiler, package, header or library that it lacks is an error
    #[arg(long, conflicts_with_all = ["no_probe", "site"], help_heading = "Toolchain")]
    pub here: bool,
    /// Judge by a saved site profile
    #[arg(long, value_name = "NAME", conflicts_with_all = ["save_site", "no_probe"], help_heading = "Toolchain")]
    pub site: Option<String>,

    /// The number of threads [default: one for each core, and few in the server]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Human,
    Concise,
    Json,
    Sarif,
    Github,
    Gitlab,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum FailOn {
    Info,
    Warning,
    Error,
    Never,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum GraphKind {
    Dot,
    Mermaid,
}

impl FailOn {
    pub fn includes(self, severity: Severity) -> bool {
        match self {
            Self::Info => true,
            Self::Warning => severity >= Severity::Warning,
            Self::Error => severity == Severity::Error,
            Self::Never => false,
        }
    }
}

impl Arguments {
    /// Those of this process. Where they are wrong, it says so and exits.
    pub fn of_process() -> Self {
        let words: Vec<_> = std::env::args_os().collect();
        Self::try_parse_from(&words).unwrap_or_else(|error| match Self::with_check_implied(words) {
            Some(parsed) => parsed.unwrap_or_else(|error| error.exit()),
            None => error.exit(),
        })
    }

    /// `forelink check ...`, or a path with no mode. `None` for anything else.
    fn with_check_implied(mut words: Vec<OsString>) -> Option<Result<Self, clap::Error>> {
        if words.get(1)? == "check" {
            words[1] = "--check".into();
            return Some(Self::try_parse_from(words));
        }

        words.insert(1, "--check".into());
        Self::try_parse_from(words).ok().filter(|parsed| !parsed.paths.is_empty()).map(Ok)
    }

    pub fn reads_projects(&self) -> bool {
        self.check || self.commands || self.why.is_some() || self.graph.is_some() || self.save_site.is_some()
    }

    pub fn options(&self, working_folder: FilePath) -> Options {
        Options {
            defines: self.defines.clone(),
            build_system: self.build_system,
            preset: self.preset.clone(),
            cuda_version: self.cuda_version,
            no_probe: self.no_probe,
            here: self.here,
            allow_shell: self.allow_shell,
            site: self.site.clone(),
            configuration: self.configuration.clone(),
            baseline: self.baseline.as_ref().map(|file| working_folder.join(&file.to_string_lossy())),
            ignore_baseline: self.write_baseline.is_some(),
            ignore_site: self.save_site.is_some(),
            environment: process_environment(),
        }
    }
}

fn build_system() -> impl TypedValueParser<Value = BuildSystem> {
    PossibleValuesParser::new(BuildSystem::all().map(BuildSystem::name))
        .try_map(|name| BuildSystem::named(&name).ok_or("unknown build system"))
}

fn definition(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
