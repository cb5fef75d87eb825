//! Chooses among branches. Where a condition is unknown, it takes the one in which the build goes on.

use std::sync::Arc;

use forelink_model::{Doubt, Gap, GapKind, Name, ReadError, Span};
use forelink_toolchain::program_kind;

use super::Status;
use super::dispatch::is_build_tool;
use super::expansion::expand::Field;
use super::grammar::syntax::{Arm, Construct, List, PartKind, Phrase, Pipeline, Simple};
use super::passed_over::Sketch;
use super::run::{Flow, Missed, Shell};
use crate::traced::Traced;
use crate::wildcard;

/// How far through functions a branch is searched for what it does.
const MAX_CALLS: usize = 2;

/// Commands whose status is an answer, where that of any other only says that all went well.
const QUESTIONS: &[&str] =
    &["test", "[", "grep", "egrep", "which", "command", "type", "hash", "pkg-config", "cmp", "diff"];

const FORCED: &str =
    "this choice depends on how the script is started, and the first branch that builds was taken";

/// What a branch does, as far as its text shows.
#[derive(Default)]
struct Outlook {
    stops: bool,
    builds: bool,
    assigned: Vec<Sketch>,
    /// The plain names after `-o`.
    outputs: Vec<Name>,
}

impl Shell<'_, '_> {
    fn outlook<'l>(&self, pipelines: impl IntoIterator<Item = &'l Pipeline>) -> Outlook {
        let mut outlook = Outlook::default();
        for stage in pipelines.into_iter().flat_map(|pipeline| &pipeline.stages) {
            self.survey(&stage.construct, true, MAX_CALLS, &mut outlook);
        }
        outlook.stops &= !outlook.builds;
        outlook
    }

    fn outlook_of(&self, list: &List) -> Outlook {
        let mut outlook = Outlook::default();
        self.survey_list(list, true, MAX_CALLS, &mut outlook);
        outlook.stops &= !outlook.builds;
        outlook
    }

    fn survey_list(&self, list: &List, always_runs: bool, calls: usize, outlook: &mut Outlook) {
        for statement in list {
            // `echo usage && exit` always exits, and `test ... && exit` does not.
            let mut always_runs = always_runs;
            for pipeline in &statement.pipelines {
                always_runs &= pipeline.after_success != Some(false);
                pipeline
                    .stages
                    .iter()
                    .for_each(|stage| self.survey(&stage.construct, always_runs, calls, outlook));
                always_runs &= !is_question(pipeline);
            }
        }
    }

    fn survey(&self, construct: &Construct, always_runs: bool, calls: usize, outlook: &mut Outlook) {
        let Construct::Simple(Simple { assignments, declared, words, .. }) = construct else {
            let always_runs = always_runs && matches!(construct, Construct::Group(_));
            return construct
                .lists()
                .iter()
                .for_each(|list| self.survey_list(list, always_runs, calls, outlook));
        };

        for assignment in assignments.iter().chain(declared) {
            let sketch = self.sketch(assignment, &outlook.assigned);
            outlook.assigned.push(sketch);
        }

        for pair in words.windows(2).filter(|pair| pair[0].plain() == Some("-o")) {
            outlook.outputs.extend(pair[1].plain().map(Name::from));
        }

        let Some(first) = words.first() else { return };
        let Some(name) = first.plain() else {
            outlook.builds = true;
            return;
        };

        match self.scope.functions.get(&Name::from(name)) {
            Some(body) if calls > 0 => self.survey(&body.construct, always_runs, calls - 1, outlook),
            _ if name == "exit" || (name == "return" && calls == MAX_CALLS && self.frames.is_empty()) => {
                outlook.stops |= always_runs
            }
            _ => {
                outlook.builds |= program_kind(name).is_some() || is_build_tool(name) || name.ends_with(".sh")
            }
        }
    }

    /// Marks the variables and files that a branch, assumed not to run, would have changed.
    fn pass_over(&mut self, outlook: &Outlook, gap: &Arc<Gap>) {
        let doubt = Doubt::Assumed(gap.clone());
        if outlook.stops {
            return;
        }

        outlook.assigned.iter().for_each(|sketch| self.pass_over_assignment(sketch, &doubt));
        for name in outlook.outputs.iter().filter(|_| outlook.builds) {
            let path = self.scope.folder.join(name);
            if self.recorder.kind(path).is_none() {
                self.recorder.generate(path, Err(ReadError::Ungenerated(gap.clone())), gap.span);
            }
        }
    }

    /// Runs `a && b || c`.
    pub fn run_chain(&mut self, pipelines: &[Pipeline]) -> Flow {
        let mut is_asked = self.is_asking || self.is_probing;
        if !is_asked {
            self.missed = Missed::default();
        }

        let mut rest = pipelines;
        while let [pipeline, later @ ..] = rest {
            if pipeline.after_success.is_none_or(|after_success| self.goes_on(rest, after_success, is_asked))
            {
                let earlier =
                    self.status.doubt.clone().filter(|_| is_asked && pipeline.after_success.is_some());
                if later.is_empty() && !pipeline.negated {
                    self.run_pipeline(pipeline)?;
                } else {
                    self.ask(|shell| shell.run_pipeline(pipeline))?;
                    is_asked |= is_question(pipeline);
                }
                self.status.doubt = self.status.doubt.take().or(earlier);
            }
            rest = later;
        }
        Ok(())
    }

    /// Whether the first of the `rest` of a chain runs. `is_asked` says that the status so far is an answer.
    fn goes_on(&mut self, rest: &[Pipeline], after_success: bool, is_asked: bool) -> bool {
        let runs = self.status.succeeded() == after_success;
        if !self.missed.argument && !self.missed.setting && self.status.doubt.is_none() {
            return runs;
        }

        let outlook =
            self.outlook(rest.iter().take_while(|later| later.after_success == Some(after_success)));
        if outlook.stops && !self.is_probing {
            self.status = Status::of(rest.len() == 1 || !after_success, None);
            return false;
        }

        let Some(gap) = self.status.doubt.clone() else { return runs };
        if !is_asked {
            // `./probe || LIBS=-lm` asks too, though `make && ./app` does not.
            if !runs {
                self.pass_over(&outlook, &gap);
            }
            return runs;
        }

        let runs = runs || (outlook.builds && after_success && !self.is_asking && !self.is_probing);
        if runs {
            self.doubt = self.doubt.take().or(Some(Doubt::Assumed(gap)));
        } else {
            self.pass_over(&outlook, &gap);
        }
        runs
    }

    pub fn run_if(&mut self, mut branches: &[(List, List)], otherwise: &List, span: Span) -> Flow {
        let mut assumed: Option<Arc<Gap>> = None;
        while let [(condition, body), later @ ..] = branches {
            self.missed = Missed::default();
            self.ask(|shell| shell.run_list(condition))?;
            self.note_option(condition, body, span);
            let (holds, gap) = self.choose(body, later.iter().map(|(_, body)| body).chain([otherwise]), span);
            if gap.is_none() {
                self.note_condition(condition, holds, if holds { body } else { otherwise }, later.is_empty());
            }
            assumed = assumed.or(gap);
            if holds {
                return self.assuming(assumed, |shell| shell.run_list(body));
            }
            branches = later;
        }
        self.assuming(assumed, |shell| shell.run_list(otherwise))
    }

    /// Notes how a test came out, and the `-D` that turns a plain one such as `[ "$GPU" = yes ]`.
    fn note_condition(&mut self, condition: &List, holds: bool, branch: &List, is_last: bool) {
        let [statement] = condition.as_slice() else { return };
        let span = statement.span;
        if self.script != Some(span.file) || !self.recorder.notes.conditions.note(span, holds) {
            return;
        }
        if let (true, Some(first), Some(last)) = (holds || is_last, branch.first(), branch.last()) {
            self.recorder.notes.conditions.note_branch(&[span], first.span.at_start(), last.span.at_end());
        }

        let Ok(text) = self.recorder.reader.read(span.file) else { return };
        let unquoted = text.slice(span).replace(['"', '\'', '{', '}', '[', ']', ';'], "");
        let (reference, value) = match *unquoted.split_ascii_whitespace().collect::<Vec<_>>() {
            ["-n", reference] => (reference, if holds { "" } else { "1" }),
            [reference, "=" | "==" | "-eq", value] if !value.contains('$') => (
                reference,
                if holds && value != "0" {
                    "0"
                } else if holds {
                    "1"
                } else {
                    value
                },
            ),
            _ => return,
        };
        if let Some(name) = reference.strip_prefix('$').and_then(|name| name.split(':').next()) {
            self.recorder.notes.conditions.note_switch(name, value, span);
        }
    }

    /// Notes the `-D` that would open `body`, after a plain test such as `[ "$GPU" = yes ]` has failed.
    fn note_option(&mut self, condition: &List, body: &List, span: Span) {
        let ([statement], Some(first), Some(last)) = (condition.as_slice(), body.first(), body.last()) else {
            return;
        };
        if self.status != Status::FAILURE || self.script != Some(span.file) {
            return;
        }
        let Ok(text) = self.recorder.reader.read(span.file) else { return };

        let unquoted = text.slice(statement.span).replace(['"', '\'', '{', '}', '[', ']', ';'], "");
        let (reference, value) = match *unquoted.split_ascii_whitespace().collect::<Vec<_>>() {
            ["-n", reference] => (reference, "1"),
            [reference, "=" | "==" | "-eq", value] if !value.contains('$') => (reference, value),
            _ => return,
        };
        if let Some(name) = reference.strip_prefix('$').and_then(|name| name.split(':').next()) {
            let words: Vec<_> = text.slice(first.span.cover(last.span)).split_ascii_whitespace().collect();
            self.recorder.note_option(name, value, statement.span, self.scope.folder, &words);
        }
    }

    /// Whether `body` runs after its condition, and why that is only assumed.
    fn choose<'l>(
        &mut self,
        body: &List,
        others: impl Iterator<Item = &'l List>,
        span: Span,
    ) -> (bool, Option<Arc<Gap>>) {
        let status = std::mem::replace(&mut self.status, Status::SUCCESS);
        let is_open = status.doubt.is_some() || self.missed.argument;
        if status.doubt.is_none() && (self.is_probing || !(is_open || self.missed.setting)) {
            return (status.succeeded(), None);
        }

        let (this, others) = (self.outlook_of(body), self.best_of(others));
        let holds = if this.stops != others.stops {
            others.stops
        } else if is_open && this.builds != others.builds && !self.is_probing {
            this.builds
        } else {
            status.succeeded()
        };

        let (passed, is_forced) = (if holds { others } else { this }, holds != status.succeeded());
        // Where the other way only stops, this one is the build. But a branch that was forced open
        // runs without the value that it asked for.
        if passed.stops && !(is_forced && holds && status.doubt.is_none()) {
            return (holds, None);
        }

        let gap = status.doubt.or_else(|| {
            is_forced.then(|| {
                Gap::new(GapKind::NeedsCaller, span.file.file_name(), span, FORCED).likely().shared()
            })
        });
        gap.iter().for_each(|gap| self.pass_over(&passed, gap));
        (holds, gap)
    }

    /// The outlook of a choice among `lists`.
    fn best_of<'l>(&self, lists: impl Iterator<Item = &'l List>) -> Outlook {
        let mut best = Outlook { stops: true, ..Outlook::default() };
        for outlook in lists.map(|list| self.outlook_of(list)).filter(|outlook| !outlook.stops) {
            best.stops = false;
            best.builds |= outlook.builds;
            best.assigned.extend(outlook.assigned);
            best.outputs.extend(outlook.outputs);
        }
        best
    }

    pub fn run_case(&mut self, subject: &Phrase, arms: &[Arm], span: Span) -> Flow {
        self.missed = Missed::default();
        let value = self.expand_text(subject);
        let missed = self.missed;
        let matched = arms.iter().position(|arm| {
            arm.patterns.iter().any(|pattern| {
                wildcard::matches(&Field::pattern(&self.expand_field(pattern)), value.as_str())
            })
        });

        self.status = Status::SUCCESS;
        let gap = value.doubt().map(|doubt| doubt.gap().clone());
        let is_missing = value.is_empty() && (missed.argument || missed.setting) && !self.is_probing;
        if gap.is_none() && !is_missing {
            return self.run_arms(arms, matched);
        }

        let outlooks: Vec<_> = arms.iter().map(|arm| self.outlook_of(&arm.body)).collect();
        let natural = matched.and_then(|index| outlooks.get(index));
        let stops = natural.is_some_and(|outlook| outlook.stops);
        let is_open = stops || value.unknown_gap().is_some() || missed.argument;
        let builders =
            || outlooks.iter().enumerate().filter(|(_, outlook)| outlook.builds).map(|(index, _)| index);

        let better = builders().next().filter(|_| is_open && !natural.is_some_and(|outlook| outlook.builds));
        let chosen =
            better.or_else(|| if stops { outlooks.iter().position(|outlook| !outlook.stops) } else { None });
        if let Some(variable) = subject.sole_variable().filter(|_| gap.is_none() && is_open) {
            // The user picks an arm by name, so each is a configuration of its own and no guess.
            let last = if better.is_some() { builders().next_back() } else { chosen };
            let configuration = self.recorder.configuration;
            for other in builders().filter(|&other| Some(other) != last.or(matched)) {
                self.subshell(|shell| shell.run_as_asked(variable, arms, other));
                self.recorder.configuration = configuration;
            }
            return match last {
                Some(last) => self.run_as_asked(variable, arms, last),
                None => self.run_arms(arms, matched),
            };
        }

        let gap = gap.or_else(|| {
            chosen.map(|_| {
                Gap::new(GapKind::NeedsCaller, span.file.file_name(), span, FORCED).likely().shared()
            })
        });
        if let Some(gap) = &gap {
            for (_, outlook) in
                outlooks.iter().enumerate().filter(|(index, _)| Some(*index) != chosen.or(matched))
            {
                self.pass_over(outlook, gap);
            }
        }
        self.assuming(gap, |shell| shell.run_arms(arms, chosen.or(matched)))
    }

    /// Runs an arm as if the user had given its first pattern.
    fn run_as_asked(&mut self, variable: Name, arms: &[Arm], index: usize) -> Flow {
        let pattern =
            arms.get(index).and_then(|arm| arm.patterns.first()).map(|pattern| self.expand_text(pattern));
        if let Some(value) = pattern.filter(|pattern| !wildcard::has_wildcard(pattern.as_str())) {
            self.recorder.configuration = Some(match variable.parse::<u8>() {
                Ok(position) => {
                    self.scope.parameters.resize(usize::from(position.saturating_sub(1)), Traced::default());
                    self.scope.parameters.push(value.clone());
                    value.as_str().into()
                }
                Err(_) => {
                    self.scope.set(variable, value.clone(), None);
                    format!("{variable}={}", value.as_str()).into()
                }
            });
        }
        self.run_arms(arms, Some(index))
    }

    fn run_arms(&mut self, arms: &[Arm], first: Option<usize>) -> Flow {
        for arm in arms.iter().skip(first.unwrap_or(arms.len())) {
            self.run_list(&arm.body)?;
            if !arm.falls_through {
                break;
            }
        }
        Ok(())
    }
}

fn is_question(pipeline: &Pipeline) -> bool {
    let Some(stage) = pipeline.stages.last() else { return false };
    match &stage.construct {
        Construct::Simple(simple) => {
            let name = simple.words.first().and_then(|word| word.parts.first()).map(|part| &part.kind);
            pipeline.negated
                || matches!(name, Some(PartKind::Literal(name)) if QUESTIONS.contains(&name.as_str()))
        }
        construct => matches!(construct, Construct::Test(_) | Construct::Arithmetic(_)),
    }
}
