//! Scripts as a build system: which of them may build or launch something.

use forelink_model::{FilePath, Patch, Reader, Remedy};
use forelink_toolchain::{Toolchain, program_kind};
use rustc_hash::FxHashSet;

use super::dispatch::is_build_tool;
use super::script::{evaluate, has_shell_interpreter, is_script};
use crate::front_end::{FrontEnd, Inputs};
use crate::{Build, BuildSystem, Role};

const SCRIPT_SUFFIXES: &[&str] = &["sh", "bash", "zsh", "ksh", "csh", "tcsh"];

/// Job scripts often lack a `#!` line, and these suffixes have other uses too.
const JOB_SUFFIXES: &[&str] = &[
    "sbatch", "slurm", "slrm", "sl", "pbs", "qsub", "bsub", "lsf", "job", "sub", "batch", "script", "cmd",
    "run", "submit",
];

const JOB_DIRECTIVES: &[&str] = &["#SBATCH", "#PBS", "#BSUB", "#$ -", "#COBALT", "#FLUX"];

pub(crate) struct Scripts;

impl FrontEnd for Scripts {
    fn name(&self) -> &'static str {
        "shell"
    }

    fn role(&self) -> Role {
        Role::Script
    }

    fn build_files(&self) -> &'static [&'static str] {
        &[]
    }

    fn starts_build(&self, file: FilePath, _: &FxHashSet<FilePath>, reader: &Reader) -> bool {
        is_build_script(file, reader)
    }

    fn could_read(&self, file: FilePath, text: &str, _: &Reader) -> bool {
        // Prose quotes commands too.
        let is_prose = matches!(file.extension(), "md" | "rst") || file.file_name().starts_with("README");
        is_script(file, text) && (starts_like_script(text) || !is_prose && has_build_command(text))
    }

    fn likely_parts(&self, tops: &[FilePath], reader: &Reader) -> FxHashSet<FilePath> {
        called_scripts(tops, reader)
    }

    fn plan(&self, top: FilePath, inputs: Inputs) -> Build {
        evaluate(top, inputs)
    }

    fn write(&self, build: &Build, remedy: &Remedy, toolchain: &Toolchain, reader: &Reader) -> Vec<Patch> {
        crate::patch::write(build, remedy, toolchain, reader)
    }
}

fn is_build_script(file: FilePath, reader: &Reader) -> bool {
    let suffix = file.extension();
    let is_candidate =
        suffix.is_empty() || SCRIPT_SUFFIXES.contains(&suffix) || JOB_SUFFIXES.contains(&suffix);

    // A script named `mpirun` or `mpicc` stands in for that program.
    if !is_candidate || program_kind(file.file_name()).is_some() {
        return false;
    }

    if !SCRIPT_SUFFIXES.contains(&suffix) && !starts_like_script(reader.head(file).as_str()) {
        return false;
    }

    let Ok(text) = reader.read(file) else { return false };
    let text = text.as_str();
    is_script(file, text) && (may_build(text) || may_run(text))
}

fn starts_like_script(head: &str) -> bool {
    let is_directive = |line: &str| JOB_DIRECTIVES.iter().any(|directive| line.starts_with(directive));
    has_shell_interpreter(head) || head.lines().take(40).any(is_directive)
}

/// Whether a line starts with a compiler or a build tool, as in a list of commands to paste.
fn has_build_command(text: &str) -> bool {
    // A tab starts a recipe.
    let lines = text.lines().filter(|line| !line.starts_with('\t'));
    let mut programs = lines.filter_map(|line| line.split_ascii_whitespace().next());
    programs.any(|program| program_kind(program).is_some() || is_build_tool(program))
}

/// Whether a script names a tool, or another script that could.
fn may_build(text: &str) -> bool {
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words =
        code.flat_map(|line| line.split(|it: char| !(it.is_ascii_alphanumeric() || "_+-.".contains(it))));
    words.any(|word| {
        let word = word.trim_start_matches('-');
        matches!(word, "MAKE" | "source" | "o" | "sbatch" | "qsub")
            || BuildSystem::run_by(word).is_some()
            || word.ends_with(".sh")
            || (word.len() > 1 && program_kind(word).is_some())
    })
}

/// Whether a command of a script starts with the path of something that a build may have made.
fn may_run(text: &str) -> bool {
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut programs = code.flat_map(|line| line.split(['&', ';'])).filter_map(|command| {
        command.split_whitespace().find(|word| !word.contains('=') && !matches!(*word, "exec" | "time"))
    });
    programs.any(|it| {
        it.contains('/')
            && !it.starts_with('/')
            && matches!(FilePath::new(it).extension(), "" | "x" | "exe" | "out")
    })
}

/// The scripts whose names other scripts mention. They go last, so that their callers can cover them.
fn called_scripts(scripts: &[FilePath], reader: &Reader) -> FxHashSet<FilePath> {
    let names: FxHashSet<_> = scripts.iter().map(|script| script.file_name()).collect();
    let mut mentioned = FxHashSet::default();
    for (script, text) in scripts.iter().filter_map(|&script| Some((script, reader.read(script).ok()?))) {
        let words = text.as_str().split(|it: char| it.is_ascii_whitespace() || "/\"';()".contains(it));
        mentioned.extend(
            words.filter_map(|word| names.get(word).copied()).filter(|name| *name != script.file_name()),
        );
    }
    scripts.iter().copied().filter(|script| mentioned.contains(script.file_name())).collect()
}
