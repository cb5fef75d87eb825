//! Chooses among branches. Where a condition is unknown, it takes the one in which the build goes on.

use std::sync::Arc;

use forelink_model::{Doubt, Gap, Name, Span};
use forelink_toolchain::program_kind;

use super::Status;
use super::dispatch::is_build_tool;
use super::expand::Field;
use super::run::{Flow, Missed, Shell};
use super::syntax::{Arm, Construct, List, PartKind, Phrase, Pipeline, Simple};
use crate::traced::Traced;
use crate::wildcard;

/// How far through functions a branch is searched for what it does.
const MAX_CALLS: usize = 2;

/// Commands whose status is an answer, where that of any other only says that all went well.
const QUESTIONS: &[&str] =
    &["test", "[", "grep", "egrep", "which", "command", "type", "hash", "pkg-config", "cmp", "diff"];

/// What a branch does, as far as its text shows.
#[derive(Default)]
struct Outlook {
    stops: bool,
    builds: bool,
    assigned: Vec<Name>,
}

impl Shell<'_, '_> {
    fn outlook<'l>(&self, pipelines: impl IntoIterator<Item = &'l Pipeline>) -> Outlook {
        let mut outlook = Outlook::default();
        for stage in pipelines.into_iter().flat_map(|pipeline| &pipeline.stages) {
            self.survey(&stage.construct, true, MAX_CALLS, &mut outlook);
        }
        outlook
    }

    fn outlook_of(&self, list: &List) -> Outlook {
        let mut outlook = Outlook::default();
        self.survey_list(list, true, MAX_CALLS, &mut outlook);
        outlook.stops &= !outlook.builds;
        outlook
    }

    fn survey_list(&self, list: &List, always_runs: bool, calls: usize, outlook: &mut Outlook) {
        for pipeline in list.iter().flat_map(|statement| &statement.pipelines) {
            for stage in &pipeline.stages {
                self.survey(
                    &stage.construct,
                    always_runs
                        && pipeline.after_success != Some(false)
                        && (pipeline.after_success.is_none() || list.len() == 1),
                    calls,
                    outlook,
                );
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
        outlook.assigned.extend(assignments.iter().chain(declared).map(|assignment| assignment.variable));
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

    /// Marks the variables that a branch, assumed not to run, would have changed.
    fn pass_over(&mut self, outlook: &Outlook, gap: &Arc<Gap>) {
        let doubt = Doubt::Assumed(gap.clone());
        for &name in outlook.assigned.iter().filter(|_| !outlook.stops) {
            let variable = self.scope.change(name);
            variable.doubt = Some(doubt.clone());
            for (text, _) in variable.items.values_mut().filter_map(|value| value.0.last_mut()) {
                *text = std::mem::take(text).doubted(Some(&doubt));
            }
        }
    }

    /// Runs `a && b || c`.
    pub fn run_chain(&mut self, pipelines: &[Pipeline]) -> Flow {
        self.missed = if self.is_asking || self.is_probing { self.missed } else { Missed::default() };
        let mut asked = false;
        for (index, pipeline) in pipelines.iter().enumerate() {
            let is_last = index + 1 == pipelines.len();
            if let Some(after_success) = pipeline.after_success {
                let mut runs = self.status.succeeded() == after_success;
                let is_guard = self.missed.argument || self.missed.setting || self.status.doubt.is_some();
                let rest = pipelines
                    .iter()
                    .skip(index)
                    .take_while(|later| later.after_success == pipeline.after_success);
                let outlook = if is_guard { self.outlook(rest) } else { Outlook::default() };
                if outlook.stops && !outlook.builds && !self.is_probing {
                    self.status = if is_last { Status::SUCCESS } else { Status::of(!after_success, None) };
                    continue;
                }
                let is_decided = asked || self.is_probing || self.is_asking;
                if let Some(gap) = self.status.doubt.clone().filter(|_| is_decided) {
                    runs |= outlook.builds && !self.is_asking && !self.is_probing && after_success;
                    if runs {
                        self.doubt = self.doubt.take().or(Some(Doubt::Assumed(gap)));
                    } else {
                        self.pass_over(&outlook, &gap);
                    }
                }
                if !runs {
                    continue;
                }
            }
            let earlier = self.status.doubt.clone().filter(|_| index > 0 && (asked || self.is_asking));
            if is_last && !pipeline.negated {
                self.run_pipeline(pipeline)?;
            } else {
                self.ask(|shell| shell.run_pipeline(pipeline))?;
                asked |= is_question(pipeline);
            }
            self.status.doubt = self.status.doubt.take().or(earlier);
        }
        Ok(())
    }

    pub fn run_if(&mut self, branches: &[(List, List)], otherwise: &List, span: Span) -> Flow {
        let mut assumed: Option<Arc<Gap>> = None;
        for (index, (condition, body)) in branches.iter().enumerate() {
            self.missed = Missed::default();
            self.ask(|shell| shell.run_list(condition))?;
            let (status, missed) = (std::mem::replace(&mut self.status, Status::SUCCESS), self.missed);
            let mut holds = status.succeeded();
            if status.doubt.is_some() || ((missed.argument || missed.setting) && !self.is_probing) {
                let later = branches.iter().skip(index + 1).map(|(_, body)| body).chain([otherwise]);
                let (this, others) = (self.outlook_of(body), self.best_of(later));
                let is_open = status.doubt.is_some() || missed.argument;
                holds = if this.stops != others.stops {
                    others.stops
                } else if is_open && this.builds != others.builds && !self.is_probing {
                    this.builds
                } else {
                    holds
                };
                // Where the other way only stops, or does nothing that counts, this is the build.
                let passed = if holds { others } else { this };
                let is_only_way =
                    passed.stops && (holds == status.succeeded() || !holds || status.doubt.is_some());
                let forced = (holds != status.succeeded()).then(|| Gap::new(span, "this condition depends on how the script is started, and the branch that builds was taken"));
                if let Some(gap) = status.doubt.or(forced).filter(|_| !is_only_way) {
                    self.pass_over(&passed, &gap);
                    assumed = assumed.or(Some(gap));
                }
            }
            if holds {
                return self.assuming(assumed, |shell| shell.run_list(body));
            }
        }
        self.assuming(assumed, |shell| shell.run_list(otherwise))
    }

    /// The outlook of a choice among `lists`.
    fn best_of<'l>(&self, lists: impl Iterator<Item = &'l List>) -> Outlook {
        let mut best = Outlook { stops: true, ..Outlook::default() };
        for outlook in lists.map(|list| self.outlook_of(list)).filter(|outlook| !outlook.stops) {
            best.stops = false;
            best.builds |= outlook.builds;
            best.assigned.extend(outlook.assigned);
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
        if let (None, Some(chosen), Some(variable)) = (&gap, chosen, subject.sole_variable()) {
            // The user picks an arm by name, so each is a configuration of its own and no guess.
            for other in builders().filter(|other| *other != chosen) {
                self.subshell(|shell| shell.run_as_asked(variable, arms, other));
            }
            return self.run_as_asked(variable, arms, chosen);
        }
        let guess = || {
            Gap::new(
                span,
                "this choice depends on how the script is started, and the first that builds was taken",
            )
        };
        let gap = gap.or_else(|| chosen.map(|_| guess()));
        if let Some(gap) = &gap {
            outlooks.iter().for_each(|outlook| self.pass_over(outlook, gap));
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
