//! `--commands`: the predicted commands, as a script to read or as a compile database.

use std::io::Write;
use std::sync::Arc;

use forelink_engine::CheckedBuild;
use forelink_model::{Action, Command, FilePath, Step, Word};
use serde::Serialize;

use crate::cli::Format;
use crate::failure::{Failure, say};
use crate::report::{Location, printable};
use crate::run::Run;

/// clangd refuses a database with any other key, so `step` is there only when it is asked for.
#[derive(Serialize)]
struct Entry {
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<&'static str>,
    directory: &'static str,
    arguments: Vec<&'static str>,
    file: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<&'static str>,
}

pub fn print(run: &Run, out: &mut impl Write) -> Result<(), Failure> {
    let builds = run
        .analyses
        .iter()
        .flat_map(|analysis| &analysis.builds)
        .filter(|build| !build.plan().steps.is_empty());
    let mut gaps = run.analyses.iter().flat_map(|analysis| {
        let locate = |span| Location::new(span, &analysis.files, run.working_folder);
        analysis.gaps.iter().map(move |gap| format!("# gap: {}: {gap}", locate(gap.span)))
    });

    match run.arguments.format {
        Format::Human | Format::Concise => {
            for build in builds {
                print_build(build, run.working_folder, out)?;
            }
            gaps.try_for_each(|gap| writeln!(out, "{}", printable(&gap)))?;
        }
        Format::Json => {
            let steps = builds.flat_map(|build| &build.plan().steps);
            let entries: Vec<_> = steps.filter_map(|step| entry(step, run.arguments.all_steps)).collect();
            writeln!(out, "{:#}", serde_json::json!(entries))?;
            gaps.for_each(|gap| say(&gap));
        }
        _ => return Err(Failure::new("--commands takes --format human or --format json")),
    }
    Ok(())
}

fn print_build(build: &CheckedBuild, working_folder: FilePath, out: &mut impl Write) -> std::io::Result<()> {
    let configuration = build.configuration().map(|name| format!(" ({name})")).unwrap_or_default();
    writeln!(out, "# {}", printable(&(build.entry().file.relative_to(working_folder) + &configuration)))?;
    let mut commands: Vec<_> = build.plan().steps.iter().map(|step| &step.command).collect();
    commands.dedup_by(|a, b| Arc::ptr_eq(a, b));
    for command in commands {
        let line = match command.folder.relative_to(working_folder).as_str() {
            "." => shell_line(command),
            folder => format!("(cd {} && {})", quoted(folder), shell_line(command)),
        };
        writeln!(out, "{}", printable(&line))?;
    }
    Ok(())
}

/// The command as one would type it.
pub fn shell_line(command: &Command) -> String {
    shell_words(command).join(" ")
}

pub fn shell_words(command: &Command) -> Vec<String> {
    let words = command.words.iter().filter(|word| !word.text.is_empty());
    words.map(|word| quoted(word.as_str())).collect()
}

/// `shlex` would also quote `=` and `,`, which most flags hold and no shell minds.
fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|it| it.is_alphanumeric() || "-_./=,+:@%".contains(it));
    shlex::try_quote(word).ok().filter(|_| !is_plain).map_or_else(|| word.to_owned(), String::from)
}

fn entry(step: &Step, all_steps: bool) -> Option<Entry> {
    let kind = match step.action {
        Action::Compile(_) => "compile",
        _ if !all_steps => return None,
        Action::Archive(_) => "archive",
        Action::DeviceLink(_) => "device-link",
        Action::Link(_) => "link",
        Action::Launch(_) => "launch",
    };

    let words = step.command.words.iter().filter(|word| all_steps || !word.is_unknown());
    Some(Entry {
        step: all_steps.then_some(kind),
        directory: step.command.folder.as_str(),
        arguments: words.map(Word::as_str).filter(|word| !word.is_empty()).collect(),
        file: step.compile().map_or("", |compile| compile.source.as_str()),
        output: step.output.map(FilePath::as_str),
    })
}
