//! Runs forelink over local clones of the projects in `tests/public-projects.toml`. docs/accuracy.md has the method.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use clap::{Args, Parser};
use forelink_tests::Report;

const LIST: &str = include_str!("../../public-projects.toml");

/// Checks public projects, each at its listed commit. It builds nothing, and fetches nothing.
#[derive(Parser)]
enum Work {
    /// Print the errors and warnings of one binary, and how much it checked
    Survey {
        binary: PathBuf,
        #[command(flatten)]
        choice: Choice,
    },
    /// Print the errors and warnings that NEW gains and loses against OLD. Any change sets exit status 1
    Compare {
        old: PathBuf,
        new: PathBuf,
        #[command(flatten)]
        choice: Choice,
    },
}

#[derive(Args)]
struct Choice {
    /// The folder that holds the clones, bare or not, as OWNER/NAME. Projects with no clone are left out
    clones: PathBuf,
    /// Only this group of the list, or the projects with this text in their names
    #[arg(long)]
    only: Option<String>,
    /// Another list, in the same format
    #[arg(long)]
    list: Option<PathBuf>,
    /// More arguments for forelink
    #[arg(last = true)]
    flags: Vec<String>,
}

struct Project {
    name: String,
    commit: String,
    clone: PathBuf,
}

fn main() -> io::Result<ExitCode> {
    match Work::parse() {
        Work::Survey { binary, choice } => survey(&binary, &choice),
        Work::Compare { old, new, choice } => compare(&old, &new, &choice),
    }
}

fn survey(binary: &Path, choice: &Choice) -> io::Result<ExitCode> {
    for project in projects(choice)? {
        let report = check(binary, check_out(&project)?.path(), &choice.flags);
        match &report {
            Some(Report { summary, .. }) => println!(
                "{}: {} compiles, {} of {} links without a gap",
                project.name, summary.compiles_checked, summary.links_complete, summary.links_checked
            ),
            None => println!("{}", project.name),
        }
        for finding in findings(report) {
            println!("  {finding}");
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn compare(old: &Path, new: &Path, choice: &Choice) -> io::Result<ExitCode> {
    let (projects, mut gained, mut lost) = (projects(choice)?, 0, 0);
    for project in &projects {
        let folder = check_out(project)?;
        let [before, after] = [old, new].map(|binary| findings(check(binary, folder.path(), &choice.flags)));

        for finding in before.difference(&after) {
            println!("- {}: {finding}", project.name);
            lost += 1;
        }
        for finding in after.difference(&before) {
            println!("+ {}: {finding}", project.name);
            gained += 1;
        }
    }

    println!("{gained} gained and {lost} lost, in {} projects", projects.len());
    Ok(if gained + lost == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn projects(choice: &Choice) -> io::Result<Vec<Project>> {
    let text = choice.list.as_ref().map_or(Ok(LIST.to_owned()), std::fs::read_to_string)?;
    let groups: BTreeMap<String, BTreeMap<String, String>> =
        toml::from_str(&text).map_err(io::Error::other)?;

    let mut projects = Vec::new();
    for (group, commits) in groups {
        for (name, commit) in commits {
            let is_chosen = choice.only.as_ref().is_none_or(|only| *only == group || name.contains(only));
            let clone = choice.clones.join(&name);
            if is_chosen && clone.is_dir() {
                projects.push(Project { name, commit, clone });
            }
        }
    }

    if projects.is_empty() {
        return Err(io::Error::other(format!(
            "{} holds no chosen project as OWNER/NAME",
            choice.clones.display()
        )));
    }
    Ok(projects)
}

/// Writes the commit's files to a new folder through an index of its own, which leaves the clone as it is.
fn check_out(project: &Project) -> io::Result<tempfile::TempDir> {
    let (folder, index) = (tempfile::Builder::new().prefix("corpus").tempdir()?, tempfile::tempdir()?);
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.arg("-C").arg(&project.clone).arg("--work-tree").arg(folder.path()).args(arguments);
        git.env("GIT_INDEX_FILE", index.path().join("index")).status()
    };

    if !git(&["read-tree", &project.commit])?.success() {
        return Err(io::Error::other(format!(
            "git could not check out {} of {}",
            project.commit, project.name
        )));
    }

    // A clone may lack its large data files. git names each, and writes the rest.
    if !git(&["checkout-index", "--all"])?.success() {
        eprintln!("{} is checked without those files", project.name);
    }
    Ok(folder)
}

/// `None` where forelink gave no report.
fn check(binary: &Path, folder: &Path, flags: &[String]) -> Option<Report> {
    let mut forelink = Command::new(binary.canonicalize().ok()?);
    forelink.args(["--check", "--format", "json"]).args(flags).current_dir(folder).stderr(Stdio::inherit());
    serde_json::from_slice(&forelink.output().ok()?.stdout).ok()
}

fn findings(report: Option<Report>) -> BTreeSet<String> {
    let Some(report) = report else { return BTreeSet::from(["no report".to_owned()]) };
    let faults = report.faults().into_iter();
    faults.map(|it| format!("{}[{}] {}: {}", it.severity, it.rule, it.file, it.message)).collect()
}
