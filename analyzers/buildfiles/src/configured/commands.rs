//! The compile, archive and link commands that a generator has written.

use forelink_model::{Command, FilePath, Span, Word};
use forelink_toolchain::{ProgramKind, program_kind};

use super::Commands;
use crate::database::{Recipe, link_scripts, target_folders};
use crate::recorder::Recorder;
use crate::shell;
use crate::traced::Traced;

/// Empty where the folder is for neither Ninja nor Make.
pub(super) fn read(recorder: &Recorder, top: FilePath) -> Commands {
    let mut recipes = crate::ninja::recipes(recorder, top, &["COMPILER", "LINKER"]);
    if recipes.is_empty() {
        recipes =
            target_folders(recorder, top).into_iter().map(|target| compiles_of(recorder, target)).collect();
        recipes.extend(link_scripts(recorder, top));
    }

    let mut commands = Commands::default();
    for Recipe { folder, lines } in recipes {
        for command in lines.iter().flat_map(|(line, span)| commands_in(recorder, line, *span, folder)) {
            let Some(output) = output_of(&command) else { continue };
            match commands.get_mut(&output) {
                // A long list of members is added in several runs.
                Some(earlier) if is_archiver(earlier) => {
                    earlier.words.extend(command.words.into_iter().skip(3))
                }
                _ => drop(commands.insert(output, command)),
            }
        }
    }
    commands
}

/// The compiles in a target's `build.make`, with the variables of its `flags.make` put in.
fn compiles_of(recorder: &Recorder, target: FilePath) -> Recipe {
    let (rules, mut lines) = (target.join("build.make"), Vec::new());
    if let (Ok(text), Ok(flags)) =
        (recorder.reader.read(rules), recorder.reader.read(target.join("flags.make")))
    {
        let settings = flags.as_str().lines().filter(|line| !line.starts_with('#'));
        let variables: Vec<_> = settings.filter_map(|line| line.split_once(" =")).collect();

        let is_compile =
            |line: &&str| line.starts_with('\t') && line.contains("_FLAGS)") && line.contains(" -c ");
        for line in text.as_str().lines().filter(is_compile) {
            let mut expanded = line.to_owned();
            for (name, value) in &variables {
                expanded = expanded.replace(&format!("$({name})"), value);
            }
            let span = Span::of_part(rules, text.as_str(), line.trim());
            lines.push((Traced::computed(expanded.replace("$$", "$").replace("\\#", "#"), span), span));
        }
    }
    Recipe { folder: target.parent().parent(), lines }
}

/// The simple commands of lines such as `cd sub && cc -c a.c`.
fn commands_in(recorder: &Recorder, lines: &Traced, span: Span, mut folder: FilePath) -> Vec<Command> {
    let mut commands = Vec::new();
    for line in lines.split('\n') {
        for words in shell::split_quoted(&line).split(|word| word.text == "&&") {
            if let [program, place] = words
                && program.text == "cd"
            {
                folder = folder.join(place.as_str());
                continue;
            }
            let (words, environment) = (words.to_vec(), recorder.options.environment.clone());
            let command = Command { words, passed_over: Vec::new(), folder, environment, span, doubt: None };
            commands.push(recorder.unwrapped(command));
        }
    }
    commands
}

fn is_archiver(command: &Command) -> bool {
    program_kind(command.text_of(0)) == Some(ProgramKind::Archiver)
}

fn output_word(command: &Command) -> Option<usize> {
    let index = if is_archiver(command) { 2 } else { command.position(|word| word == "-o")? + 1 };
    (index < command.words.len()).then_some(index)
}

pub(super) fn written_by(command: &Command) -> Option<FilePath> {
    Some(command.folder.join(command.text_of(output_word(command)?)))
}

/// The name by which a predicted command and a real one are paired.
pub(super) fn output_of(command: &Command) -> Option<FilePath> {
    written_by(command).map(without_version)
}

/// `libgrid.so` for `libgrid.so.1.4`.
pub(super) fn without_version(path: FilePath) -> FilePath {
    match path.file_name().split_once(".so.") {
        Some((stem, _)) => path.parent().join(&format!("{stem}.so")),
        None => path,
    }
}

pub(super) fn is_product(path: FilePath) -> bool {
    matches!(without_version(path).extension(), "o" | "a" | "so")
}

/// Whether a word names a file. The values of a few options pass for one too, which does no harm.
pub(super) fn is_path(word: &Word) -> bool {
    !word.as_str().starts_with('-') && word.as_str().contains(['.', '/']) && !word.is_unknown()
}

pub(super) fn inputs_of(command: &Command) -> impl Iterator<Item = FilePath> {
    let written = written_by(command);
    let paths = command.words.iter().skip(1).filter(|word| is_path(word));
    paths.map(|word| command.folder.join(word.as_str())).filter(move |&path| Some(path) != written)
}
