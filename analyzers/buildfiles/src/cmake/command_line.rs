//! `cmake` as a script or recipe runs it.

use forelink_model::{Command, FilePath, Gap, GapKind, Name, Word};

use super::setup::{self, Setup};
use super::{LISTS, build, run_script};
use crate::recorder::Recorder;
use crate::shell::Status;
use crate::traced::Traced;

const TAKE_A_VALUE: [&str; 11] =
    ["-S", "-B", "-D", "-U", "-G", "-C", "-P", "-T", "-A", "--preset", "--toolchain"];

/// Each option with its value. A bare folder has the empty option.
fn options(words: &[Word]) -> Vec<(&'static str, Traced)> {
    let mut options = Vec::new();
    let mut words = words.iter().skip(1).map(Traced::from);
    while let Some(word) = words.next() {
        match TAKE_A_VALUE.into_iter().find_map(|option| Some((option, word.as_str().strip_prefix(option)?)))
        {
            Some((option, "")) => options.push((option, words.next().unwrap_or_default())),
            Some((option, attached)) => {
                options.push((option, word.slice_of(attached.trim_start_matches('='))))
            }
            None if word.as_str().starts_with('-') => {}
            None => options.push(("", word)),
        }
    }
    options
}

/// Configuring records the whole build, so that building and installing have nothing left to do.
pub fn run(recorder: &mut Recorder, command: &Command) -> Status {
    if matches!(command.text_of(1), "--build" | "--install" | "--version" | "--help" | "--list-presets") {
        return Status::SUCCESS;
    }

    let options = options(&command.words);
    let last = |wanted: &str| options.iter().rfind(|(option, _)| *option == wanted).map(|(_, value)| value);
    let path = |wanted: &str| last(wanted).map(|value| command.folder.join(value.as_str()));
    let source = path("-S").or(path("")).unwrap_or(command.folder);
    let mut setup = Setup::new(source, command.folder, command.environment.clone());
    let earlier = recorder
        .notes
        .cmake
        .setups
        .iter()
        .rfind(|it| it.binary == path("-B").unwrap_or(command.folder) && it.binary == source);

    setup = earlier.cloned().unwrap_or(setup);
    last("--preset").inspect(|name| setup.apply_preset(recorder, name.as_str()));
    setup.binary = path("-B").unwrap_or(setup.binary);
    let mut chosen = Vec::new();

    for (option, value) in &options {
        match (*option, value.as_str().split_once('=')) {
            ("-D", Some((name, text))) => {
                setup.cache.push((setup::untyped(name).to_owned(), value.slice_of(text)));
                chosen.push(format!("{}={text}", setup::untyped(name)));
            }
            ("-G", _) => setup.cache.push(("CMAKE_GENERATOR".into(), value.clone())),
            ("--toolchain", _) => setup.cache.push(("CMAKE_TOOLCHAIN_FILE".into(), value.clone())),
            ("-C", _) => setup.initial_scripts.push(command.folder.join(value.as_str())),
            _ => {}
        }
    }

    if let Some(script) = path("-P") {
        setup.cache.push(("CMAKE_SCRIPT_MODE_FILE".into(), Traced::outside(script.as_str())));
        setup.cache.push(("CMAKE_ARGC".into(), Traced::outside(command.words.len().to_string())));
        let arguments = command.words.iter().enumerate();
        setup.cache.extend(arguments.map(|(index, word)| (format!("CMAKE_ARGV{index}"), Traced::from(word))));
        return run_script(recorder, &Setup { source: command.folder, ..setup }, script, command.span);
    }
    if recorder.kind(setup.source.join(LISTS)).is_none() {
        return Status::assumed_success(no_project(recorder, command, setup.source));
    }

    chosen.extend(last("--preset").map(|name| format!("--preset {}", name.as_str())));
    recorder.configuration =
        Some(Name::from(&chosen.join(" "))).filter(|name| !name.is_empty()).or(recorder.configuration);
    recorder.mark_configured(setup.binary);
    let doubt = command
        .words
        .iter()
        .find(|word| word.is_unknown() && !word.as_str().starts_with('-'))
        .and_then(|it| it.doubt.clone());

    build(recorder, &setup, setup.source, command.doubt.clone().or(doubt));
    recorder.notes.cmake.setups.push(setup);
    Status::SUCCESS
}

fn no_project(recorder: &mut Recorder, command: &Command, source: FilePath) -> std::sync::Arc<Gap> {
    let gap = Gap::new(
        GapKind::AbsentFile,
        source.relative_to(command.folder).as_str(),
        command.span,
        format!("`{}` has no {LISTS}, so this build is unknown", source.relative_to(command.folder)),
    )
    .shared();
    recorder.gap(gap.clone());
    recorder.may_write_within(command.folder, gap.clone());
    gap
}
