//! Autoconf and Automake, before `autoreconf`.
//!
//! [`m4`] expands `configure.ac` into shell text, with macros that ask forelink in place of a compiler.
//! [`configure`] runs that for its variables. [`automake`] turns each `Makefile.am` into a makefile.

mod automake;
mod checks;
mod configure;
mod fix;
mod m4;
mod outputs;
mod products;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use forelink_model::{Command, Environment, FilePath, Origin, Patch, Reader, Remedy, Span, Word};
use forelink_toolchain::Toolchain;
use rustc_hash::FxHashSet;

use crate::Build;
use crate::front_end::{FrontEnd, Inputs};
use crate::recorder::Recorder;
use crate::shell::{Place, Status};
use crate::traced::Traced;

const TOPS: [&str; 2] = ["configure.ac", "configure.in"];

pub(crate) struct Autotools;

impl FrontEnd for Autotools {
    fn name(&self) -> &'static str {
        "autotools"
    }

    fn build_files(&self) -> &'static [&'static str] {
        &["configure.ac", "configure.in", "Makefile.am"]
    }

    fn starts_build(&self, file: FilePath, _: &FxHashSet<FilePath>, reader: &Reader) -> bool {
        TOPS.contains(&file.file_name())
            && reader.read(file).is_ok_and(|text| text.as_str().contains("AC_INIT"))
    }

    fn plan(&self, top: FilePath, inputs: Inputs) -> Build {
        inputs.record(|recorder| {
            let mut environment = recorder.options.environment.clone();
            for (name, value) in &recorder.options.defines {
                set(&mut environment, name, Word::new(value, Origin::Outside));
            }

            let place = Place { folder: top.parent(), environment, span: Span::at(top, 0), doubt: None };
            let has_makefile = build(recorder, top, &place);
            let makefile = top.parent().join("Makefile");
            if !has_makefile && recorder.kind(makefile).is_some() {
                crate::make::evaluate(recorder, makefile);
            }
        })
    }

    fn write(&self, build: &Build, remedy: &Remedy, toolchain: &Toolchain, reader: &Reader) -> Vec<Patch> {
        fix::write(build, remedy, toolchain, reader)
    }

    fn programs(&self) -> &'static [&'static str] {
        &["configure", "autoreconf"]
    }

    /// Under Automake, configuring records the whole build, so that `make` has nothing left to do.
    fn run(&self, recorder: &mut Recorder, command: &Command) -> Option<Status> {
        let script = command.folder.join(command.text_of(0));
        if script.file_name() == "autoreconf" {
            return Some(Status::SUCCESS);
        }

        let top = TOPS
            .map(|name| script.parent().join(name))
            .into_iter()
            .find(|&top| recorder.reader.is_file(top))?;
        let mut place = Place { folder: top.parent(), ..Place::of(command) };
        for argument in command.words.iter().skip(1).map(Traced::from) {
            let (name, value) = argument.as_str().split_once('=').unwrap_or((argument.as_str(), ""));
            let value = if argument.as_str().contains('=') {
                argument.slice_of(value)
            } else {
                Traced::outside("yes")
            };
            set(&mut place.environment, name, value.to_word());
        }

        if build(recorder, top, &place) {
            recorder.mark_configured(command.folder);
        }
        Some(Status::SUCCESS)
    }
}

/// Sets a variable, or the one behind an option such as `--enable-mpi` or `without-blas`.
fn set(environment: &mut Arc<Environment>, name: &str, value: Word) {
    let (variable, is_negated) = variable_behind(name);
    let value = if is_negated { Word::new("no", Origin::Outside) } else { value };
    Arc::make_mut(environment).variables.insert(variable.as_str().into(), value);
}

/// With whether the option turns it off.
fn variable_behind(option: &str) -> (String, bool) {
    let name = option.trim_start_matches('-').replace('-', "_");
    match (name.strip_prefix("disable_"), name.strip_prefix("without_")) {
        (Some(feature), _) => (format!("enable_{feature}"), true),
        (_, Some(package)) => (format!("with_{package}"), true),
        _ => (name, false),
    }
}

/// Configures. True where Automake then builds the project, which is recorded too.
fn build(recorder: &mut Recorder, top: FilePath, place: &Place) -> bool {
    recorder.cover(top);
    let mut configured = configure::run(recorder, top, place);
    let place = Place { doubt: configured.doubt.clone().or(place.doubt.clone()), ..place.clone() };

    outputs::write_all(recorder, &mut configured, &place);
    let has_automake = recorder.reader.is_file(place.folder.join("Makefile.am"));
    if has_automake {
        automake::build(recorder, &configured, &place);
    }
    has_automake
}
