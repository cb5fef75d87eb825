//! Runs make on a makefile that another front end writes, and that keeps the origins of its words.

use std::rc::Rc;

use forelink_model::{FilePath, Name, Span};

use super::Make;
use super::invocation::Invocation;
use super::stop::Outcome;
use super::variables::{Source, Variable};
use crate::BuildSystem;
use crate::recorder::Recorder;
use crate::shell::Place;
use crate::traced::Traced;

/// The start of a makefile. Its rules are written once its variables can be asked for.
pub(crate) struct Generated<'g> {
    /// The build system that writes it, and so the fixes to it.
    pub system: BuildSystem,
    pub place: &'g Place,
    /// The files whose text it holds.
    pub files: &'g [FilePath],
    /// These come first, so that the text may change them.
    pub given: &'g [(Name, Traced)],
    pub variables: &'g Traced,
}

/// The variables of a makefile that is being read.
pub(crate) struct Values<'m, 'r, 'a>(&'m mut Make<'r, 'a>);

impl Values<'_, '_, '_> {
    /// Whether it has a value, or would have in a branch that was passed over on an assumption.
    pub fn has(&self, name: &str) -> bool {
        let name = Name::from(name);
        let variable = self.0.variables.global.get(&name);
        variable.is_some_and(|variable| variable.source >= Source::File)
            || self.0.variables.passed_over.contains_key(&name)
    }

    pub fn get(&mut self, name: &str, used_at: Option<Span>) -> Traced {
        self.0.value_of(name.into(), used_at).unwrap_or_default()
    }

    pub fn set(&mut self, name: &str, value: Traced) {
        self.0.variables.global.insert(name.into(), Rc::new(Variable::recursive(value, None, Source::File)));
    }

    /// The names of all variables, in the order in which they were first set.
    pub fn names(&self) -> Vec<Name> {
        self.0.variables.global.keys().copied().collect()
    }
}

/// The rest of a makefile, and what to make of it.
#[derive(Default)]
pub(crate) struct Rules {
    pub text: Traced,
    pub goals: Vec<Name>,
}

pub(crate) fn run_generated(
    recorder: &mut Recorder,
    makefile: &Generated,
    rules: impl FnOnce(&mut Values) -> Rules,
) {
    let place = makefile.place;
    let invocation = Invocation {
        doubt: place.doubt.clone(),
        ..Invocation::new(place.folder, place.environment.clone(), place.span)
    };

    let notes = &mut recorder.notes.make;
    notes.files.extend(makefile.files);
    notes.generators.insert(place.folder, makefile.system);
    notes.session.callers.push(invocation.clone());
    let (earlier, mark) = (recorder.finished, recorder.task_mark());
    // Whatever has stopped it has been reported.
    let _ = Make::new(recorder, invocation).run_generated(makefile, rules);
    recorder.order_doubt = None;
    recorder.finished = recorder.join_since(mark, earlier);
    recorder.notes.make.session.callers.pop();
}

/// Writes a makefile from a template. A later `make` reads its words as standing in that template.
pub(crate) fn write_makefile(
    recorder: &mut Recorder,
    path: FilePath,
    template: FilePath,
    text: Traced,
    span: Span,
) {
    recorder.generate(path, crate::machine::text_file(&text), span);
    recorder.notes.make.files.insert(template);
    recorder.notes.make.traced_files.insert(path, text);
}

impl Make<'_, '_> {
    fn run_generated(
        &mut self,
        makefile: &Generated,
        rules: impl FnOnce(&mut Values) -> Rules,
    ) -> Outcome<()> {
        self.define_start_variables()?;
        for (name, value) in makefile.given {
            Values(self).set(name, value.clone());
        }
        self.read_text(makefile.variables)?;

        let Rules { text, goals } = rules(&mut Values(self));
        self.read_text(&text)?;
        self.finish_reading()?;
        for goal in goals {
            self.recorder.goal = Some(goal);
            // One goal's end says nothing about the next.
            let mark = self.recorder.task_mark();
            let _ = self.update_goal(goal);
            self.started_after = self.recorder.join_since(mark, self.started_after);
        }
        Ok(())
    }
}
