//! From a configured project to the commands that Ninja would run.

mod compile;
mod link;

use forelink_model::{Doubt, FilePath, Language};
use forelink_toolchain::program_kind;
use rustc_hash::FxHashSet;

use super::options::list_in;
use super::project::{CustomCommand, Job, Project, Target, language_name};
use super::setup::Setup;
use super::{Maker, Meson, Notes};
use crate::BuildSystem;
use crate::notes::Author;
use crate::recorder::{Recorder, program_name};
use crate::shell::{self, Place};
use crate::targets::{TargetId, settle};
use crate::traced::Traced;

/// Besides compilers and launchers, the programs of a custom command that the shell's evaluator follows.
const FOLLOWED: [&str; 5] = ["cp", "mv", "ln", "sed", "cat"];

/// One target whose commands are being put together.
struct Generator<'p> {
    project: &'p Project,
    setup: &'p Setup,
    id: TargetId,
    target: &'p Target,
}

/// Records the commands of the targets within `scope`, and of all that they need.
pub fn generate(recorder: &mut Recorder, project: &Project, setup: &Setup, scope: FilePath) {
    if let Some(gap) = &project.doubt {
        recorder.gap(gap.clone());
    }

    // A target only ever needs earlier ones.
    let mut wanted = FxHashSet::default();
    for (id, target) in project.targets.iter().enumerate().rev() {
        if target.folder.is_within(scope) || wanted.contains(&id) {
            wanted.extend(target.usage.libraries.iter().map(|link| link.target).chain([id]));
            wanted.extend(&target.usage.lenders);
        }
    }

    for job in &project.jobs {
        match job {
            Job::Build(id) if wanted.contains(id) => {
                let generator = Generator { project, setup, id: *id, target: &project.targets[*id] };
                sign(recorder, Some(*id));
                recorder.goal = Some(generator.target.name);
                generator.compile(recorder);
                generator.link(recorder);
            }
            Job::Build(_) => {}
            Job::Run(command) => run_custom(recorder, command, setup),
        }
    }
}

/// Names the maker of the commands that follow. Its project joins the notes once they are all recorded.
fn sign(recorder: &mut Recorder, target: Option<TargetId>) {
    let notes = recorder.notes.own_mut::<Notes>();
    notes.authors.push(Maker { project: notes.projects.len(), target });
    recorder.author = Author::Other(BuildSystem(&Meson), notes.authors.len() as u32 - 1);
}

pub fn run_custom(recorder: &mut Recorder, command: &CustomCommand, setup: &Setup) {
    let program = command.words.first().map_or("", Traced::as_str);
    let doubt = command.doubt.clone().map(Doubt::Assumed);
    let place =
        Place { folder: setup.build, environment: setup.environment.clone(), span: command.span, doubt };
    let is_fypp = crate::fypp::program_words(command.words.iter().map(Traced::as_str)).is_some();
    sign(recorder, None);
    recorder.goal = Some(command.name);

    if program_kind(program).is_some() && command.captured.is_none() {
        recorder.record(place.command(&command.words));
    } else if program_kind(program).is_some() || FOLLOWED.contains(&program_name(program)) || is_fypp {
        let quoted =
            |word: &Traced| word.replaced("'", &Traced::outside(r"'\''"), usize::MAX).affixed("'", "'");
        let mut words: Vec<_> = command.words.iter().filter(|word| !word.is_empty()).map(quoted).collect();
        words.extend(command.captured.iter().map(|output| quoted(output).affixed("> ", "")));
        shell::run_line(recorder, &Traced::join(words, " "), &place);
    }
}

impl Generator<'_> {
    fn record(&self, recorder: &mut Recorder, words: &[Traced]) {
        let doubt = self.target.doubt.clone().or(self.project.doubt.clone()).map(Doubt::Assumed);
        let (folder, environment) = (self.setup.build, self.setup.environment.clone());
        let mut command = Place { folder, environment, span: self.target.call.span, doubt }.command(words);
        command.words.iter_mut().for_each(settle);
        recorder.record_predicted(command);
    }

    fn setting(&self, name: &str) -> &str {
        self.project.setting(self.target, name)
    }

    fn compiler_words(&self, language: Language) -> Vec<Traced> {
        let mut words = self.project.compilers.get(&language).map(|it| it.words.clone()).unwrap_or_default();
        if language == Language::Cuda && !self.setting("cuda_ccbindir").is_empty() {
            words.push(Traced::outside(format!("-ccbin={}", self.setting("cuda_ccbindir"))));
        }
        words
    }

    /// The flags of an option such as `c_args` or, without it, of these variables of the environment.
    fn user_flags(
        &self,
        recorder: &mut Recorder,
        language: Language,
        option: &str,
        variables: &[&str],
    ) -> Vec<Traced> {
        let name = format!("{}_{option}", language_name(language));
        if let Some(value) = self.project.packages[self.target.package].settings.get(&name) {
            return list_in(&name, value);
        }

        let mut flags = Vec::new();
        for &variable in variables {
            recorder.note_read(variable.into());
            let value = self.setup.environment.variables.get(&variable.into());
            flags.extend(value.iter().flat_map(|value| list_in(&name, &Traced::from(*value))));
        }
        flags
    }
}

/// The variable of the environment that holds a language's flags.
fn flags_variable(language: Language) -> &'static str {
    match language {
        Language::C => "CFLAGS",
        Language::Fortran => "FFLAGS",
        Language::Cuda => "CUFLAGS",
        _ => "CXXFLAGS",
    }
}

fn flag(text: impl Into<String>) -> Traced {
    Traced::outside(text)
}

/// Meson hands nvcc the host compiler's flags in the form that it takes. It leaves `cuda_args` as they are.
fn for_nvcc(word: &Traced) -> Traced {
    const OWN: [&str; 7] =
        ["-ftz", "-fmad", "-fatbin", "-ftemplate", "-forward-unknown", "-Werror", "-Wno-deprecated"];
    let text = word.as_str();
    match text.strip_prefix("-Wl,") {
        Some(options) => word.slice_of(options).affixed("-Xlinker=", ""),
        None if OWN.iter().any(|own| text.starts_with(own)) => word.clone(),
        None if ["-f", "-W", "-pthread", "-qopenmp", "-rdynamic", "-static"]
            .iter()
            .any(|it| text.starts_with(it)) =>
        {
            word.affixed("-Xcompiler=", "")
        }
        None => word.clone(),
    }
}
