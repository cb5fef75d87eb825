//! Expands a recipe and hands its lines to the shell evaluator.

use std::sync::Arc;

use forelink_model::{
    Doubt, Environment, FilePath, Gap, GapKind, Language, Name, Origin, Span, StepId, Word,
};

use super::Make;
use super::automatic::Automatic;
use super::notes::RuleNote;
use super::rules::{Recipe, Rule};
use super::stop::Outcome;
use super::syntax::{Lines, first_word};
use super::update::Context;
use super::variables::Source;
use crate::is_name_character;
use crate::notes::Author;
use crate::recorder::{Writes, program_name};
use crate::shell::{self, Place};
use crate::traced::{Traced, graver};

/// What a recipe did, so that a later goal need not evaluate it again.
pub(super) struct Remembered {
    writes: Writes,
    outputs: Vec<FilePath>,
    steps: Vec<StepId>,
    /// Its steps take no other step's output, so they are the same in every goal.
    only_compiles: bool,
}

/// One command for the shell.
struct Line {
    text: Traced,
    span: Span,
    doubt: Option<Doubt>,
    ignores_failure: bool,
}

impl Make<'_, '_> {
    pub(super) fn run_recipe(
        &mut self,
        rule: &Rule,
        recipe: &Recipe,
        automatic: Automatic,
        key: (Context, usize),
    ) -> Outcome<()> {
        let session = &mut self.recorder.notes.make.session;
        if let Some(known) =
            self.progress.recipes.get(&key).filter(|known| known.only_compiles || !session.goal_reuses)
        {
            session.goal_reuses |= known.outputs.iter().any(|output| session.reused.contains(output));
            self.recorder.replay(&known.writes);
            self.recorder.run_in_order(known.steps.clone());
            return Ok(());
        }

        let ((target, _), _) = key;
        let author = self.note_rule(target, rule, recipe, &automatic);
        let (mark, first_step) = (self.recorder.mark(), self.recorder.plan().steps.len());
        let (lines, environment) = self.with_automatic(automatic, |make| {
            Ok((make.expand_recipe(recipe)?, make.recipe_environment()?))
        })?;

        let (outer, first_task) = (self.recorder.making.replace(target), self.recorder.task_mark());
        for line in lines {
            self.recorder.author = author;
            self.run_line(line, &environment);
        }
        self.recorder.making = outer;

        let (outputs, only_compiles) = self.note_outputs(first_step, self.path_of(&target));
        if only_compiles || !self.recorder.notes.make.session.goal_reuses {
            let writes = self.recorder.writes_since(mark);
            self.progress.recipes.insert(
                key,
                Remembered { writes, outputs, steps: self.recorder.steps_since(first_task), only_compiles },
            );
        }
        Ok(())
    }

    fn note_rule(&mut self, target: Name, rule: &Rule, recipe: &Recipe, automatic: &Automatic) -> Author {
        let runs = automatic.normal.iter().flat_map(|prerequisite| prerequisite.text.runs());
        let hops =
            runs.flat_map(|run| std::iter::successors(run.trail.as_deref(), |hop| hop.inner.as_deref()));
        let notes = &mut self.recorder.notes.make.rules;
        notes.push(RuleNote {
            target,
            place: recipe.place.unwrap_or(self.at),
            prerequisites: rule.lists.iter().skip(usize::from(rule.stem.is_some())).find_map(|list| list.at),
            needs: automatic.normal.iter().map(|prerequisite| prerequisite.name).collect(),
            needed_through: automatic
                .normal
                .iter()
                .map(|needed| Some(needed.text.runs().first()?.trail.as_ref()?.variable))
                .collect(),
            variables: hops.map(|hop| hop.variable).collect(),
            is_shared: rule.stem.is_some(),
            is_static: rule.stem.is_some() && !rule.is_implicit,
            is_builtin: recipe.place.is_none(),
        });
        Author::Make(notes.len() as u32 - 1)
    }

    /// The files that the steps from `first_step` on have written, and whether all those steps are compiles.
    fn note_outputs(&mut self, first_step: usize, target: FilePath) -> (Vec<FilePath>, bool) {
        let plan = self.recorder.plan();
        let new_steps = plan.ids().skip(first_step).chain(self.recorder.maker_of(target));
        let written: Vec<(FilePath, StepId)> =
            new_steps.filter_map(|id| Some((plan.step(id).output?, id))).collect();
        let only_compiles =
            !written.is_empty() && written.iter().all(|&(_, id)| plan.step(id).compile().is_some());
        let session = &mut self.recorder.notes.make.session;
        for &(output, step) in &written {
            if *session.first_makers.entry(output).or_insert(step) != step {
                session.reused.insert(output);
            }
            session.goal_reuses |= session.reused.contains(&output);
        }
        (written.into_iter().map(|(output, _)| output).collect(), only_compiles)
    }

    /// Make expands every line before it runs the first.
    fn expand_recipe(&mut self, recipe: &Recipe) -> Outcome<Vec<Line>> {
        let (header, mut lines) = (self.at, Vec::new());
        for written in &recipe.lines {
            self.at = written.span.unwrap_or(header);
            self.doubt = graver(recipe.doubt.as_ref(), written.doubt.as_ref());
            let expanded = self.expand(&written.text);
            let doubt = self.doubt.take();
            let expanded = expanded?;
            self.spend_on(&expanded)?;
            let ignores_all = prefix_of(written.text.as_str()).contains('-');
            for text in Lines::new(expanded.as_str()) {
                let prefix = prefix_of(text);
                let (before, command) =
                    (expanded.slice_of(prefix), expanded.slice_of(text.split_at(prefix.len()).1));
                if !command.is_empty() && !self.lacks_program(&before, &command) {
                    let doubt = graver(
                        doubt.as_ref(),
                        before.doubt().filter(|doubt| matches!(doubt, Doubt::Assumed(_))).as_ref(),
                    );
                    let ignores_failure = ignores_all || prefix.contains('-');
                    lines.push(Line { text: command, span: self.at, doubt, ignores_failure });
                }
            }
        }
        self.at = header;
        Ok(if self.rules.uses_one_shell { as_one(lines) } else { lines })
    }

    /// In `$(F90) -c a.f90` with no F90, make takes the `-` for a prefix. The user has to name the compiler.
    fn lacks_program(&mut self, prefix: &Traced, command: &Traced) -> bool {
        let first = FilePath::new(first_word(command.as_str()).0);
        let starts_with_file =
            prefix.as_str().ends_with(' ') && (first.extension() == "o" || Language::of(first).is_some());
        let dash = prefix.as_str().find(" -").filter(|_| prefix.as_str().ends_with('-'));
        let first_argument = dash.or(starts_with_file.then(|| prefix.len() - 1));
        let unset = prefix.runs().iter().find_map(|run| match run.origin {
            Origin::Unset(variable, span) if first_argument.is_some_and(|at| run.range().end <= at) => {
                Some((variable, span))
            }
            _ => None,
        });

        if let Some((variable, span)) = unset {
            let message = format!("this command's program is {variable}, which has no value");
            self.recorder.gap(
                Gap::new(GapKind::UnsetVariable, variable, span, message)
                    .settled_by(format!("set it with -D {variable}=..."))
                    .shared(),
            );
        }
        unset.is_some()
    }

    fn run_line(&mut self, line: Line, environment: &Arc<Environment>) {
        let missing = self.missing_settings.clone().map(Doubt::Assumed);
        let doubts = [&line.doubt, &self.invocation.doubt, &self.progress.failure, &missing];
        let doubt = doubts.into_iter().flatten().next().cloned();
        let line = Line { text: self.without_stray_blanks(line.text, doubt.as_ref()), ..line };
        let place = Place {
            folder: self.invocation.folder,
            environment: environment.clone(),
            span: line.span,
            doubt,
        };

        let status = shell::run_line(self.recorder, &line.text, &place);
        let is_fatal = !line.ignores_failure && !self.invocation.ignores_errors;
        if is_fatal && !status.succeeded() && status.doubt.is_none() && self.progress.failure.is_none() {
            let message = "this command fails on this machine, so make may not get to those after it";
            self.progress.failure = Some(Doubt::Assumed(
                Gap::new(
                    GapKind::BuildMachine,
                    program_name(first_word(line.text.as_str()).0),
                    line.span,
                    message,
                )
                .likely()
                .shared(),
            ));
        }
    }

    fn is_exported(&self, name: Name, source: Source) -> bool {
        let is_plain = || name.chars().all(is_name_character);
        let is_inherited = || name != "SHELL" && self.invocation.environment.variables.contains_key(&name);
        self.variables.exports.get(&name).copied().unwrap_or_else(|| match source {
            Source::Default | Source::Automatic => false,
            Source::CommandLine => is_plain(),
            _ => self.variables.exports_all && is_plain() || is_inherited(),
        })
    }

    fn recipe_environment(&mut self) -> Outcome<Arc<Environment>> {
        let of_targets = self.variables.scopes().flat_map(|scope| &scope.variables);
        let of_targets = of_targets.filter(|(name, variable)| self.is_exported(**name, variable.source));
        let own: Vec<_> = of_targets.map(|(name, _)| *name).collect();
        let shared = match self.environment.clone() {
            Some(shared) => shared,
            None => self.shared_environment()?,
        };
        self.exporting(shared, own)
    }

    fn shared_environment(&mut self) -> Outcome<Arc<Environment>> {
        let is_unchanged = |source| matches!(source, Source::Environment | Source::OverridingEnvironment);
        let changed = self.variables.global.iter().filter(|(_, variable)| !is_unchanged(variable.source));
        let names = changed
            .filter(|(name, variable)| self.is_exported(**name, variable.source))
            .map(|(name, _)| *name)
            .collect();
        let mut inherited = self.invocation.environment.clone();
        for (name, _) in self.variables.exports.iter().filter(|(_, is_exported)| !**is_exported) {
            Arc::make_mut(&mut inherited).variables.remove(name);
        }
        let scope = self.variables.scope.take();
        let shared = self.exporting(inherited, names);
        self.variables.scope = scope;
        Ok(self.environment.insert(shared?).clone())
    }

    fn exporting(
        &mut self,
        mut environment: Arc<Environment>,
        names: Vec<Name>,
    ) -> Outcome<Arc<Environment>> {
        for name in names {
            let value: Word = self.value_of(name, None)?.to_word();
            Arc::make_mut(&mut environment).variables.insert(name, value);
        }
        Ok(environment)
    }
}

/// The `@`, `-`, `+` and blanks that start a command.
fn prefix_of(line: &str) -> &str {
    line.split_at(line.len() - line.trim_start_matches(['@', '-', '+', ' ', '\t']).len()).0
}

/// Under `.ONESHELL` the whole recipe is one script.
fn as_one(lines: Vec<Line>) -> Vec<Line> {
    let whole = lines.into_iter().reduce(|all, next| Line {
        text: Traced::join([all.text, next.text], "\n"),
        span: all.span.cover(next.span),
        doubt: all.doubt.or(next.doubt),
        ignores_failure: all.ignores_failure,
    });
    whole.into_iter().collect()
}
