//! Starts make, and chooses the goals to check.

use std::rc::Rc;

use forelink_model::{Command, FilePath, Gap, GapKind, Name, Span};

use super::Make;
use super::invocation::Invocation;
use super::pattern::Pattern;
use super::rules::{Prerequisite, Target, file_name};
use super::stop::Outcome;
use super::variables::{Source, Variable};
use crate::recorder::Recorder;
use crate::shell::Status;
use crate::traced::Traced;

/// How many goals of a makefile that looks at `MAKECMDGOALS` have it read again for them.
const MAX_REREADS: usize = 256;

/// Evaluates every goal of the Makefile at the top of a build.
pub(crate) fn evaluate(recorder: &mut Recorder, makefile: FilePath) {
    if !super::front_end::MAKEFILES.contains(&makefile.file_name()) {
        recorder.mark_as_alternative();
    }

    let options = recorder.options;
    let mut invocation =
        Invocation::new(makefile.parent(), options.environment.clone(), Span::at(makefile, 0));
    invocation.makefiles.push(makefile.file_name().into());
    invocation.expected = super::callers::supplied_to(makefile, recorder.reader);
    let define = |(name, value): &(String, String)| Traced::outside(format!("{name}={value}"));
    invocation.definitions.extend(options.defines.iter().map(define));
    with_make(recorder, invocation, |make| {
        make.note_first_run();
        make.progress.is_default_goal = true;
        for goal in make.default_goals()? {
            make.recorder.goal = Some(goal);
            // The other goals are still worth checking where this one stops.
            let _ = make.update_goal(goal);
        }
        make.progress.is_default_goal = false;
        make.recorder.keep_as_fallback();
        if make.recorder.notes.make.session.goal_reuses {
            make.progress.settled.clear();
        }
        make.check_unreached_goals();
        Ok(())
    });
    check_first_runs(recorder, 1);
}

/// Runs a `make` command of a script or recipe.
pub(crate) fn run(recorder: &mut Recorder, command: &Command) -> Status {
    let invocation = match Invocation::parse(command, recorder.notes.make.session.callers.last()) {
        Ok(invocation) if invocation.builds_nothing => return Status::SUCCESS,
        Ok(invocation) => invocation,
        Err(gap) => {
            recorder.gap(gap.clone());
            recorder.may_write_within(command.folder, gap.clone());
            return Status::assumed_success(gap);
        }
    };

    let top = recorder.notes.make.session.callers.first().map(|first| first.folder);
    if top.is_none_or(|top| invocation.folder.is_within(top)) {
        return follow(recorder, command, invocation);
    }
    recorder
        .run_outside(command, |recorder| follow(recorder, command, invocation))
        .unwrap_or_else(Status::assumed_success)
}

fn follow(recorder: &mut Recorder, command: &Command, invocation: Invocation) -> Status {
    recorder.configuration = invocation.configuration;
    let folder = invocation.folder;
    let (earlier, mark, outer_doubt) =
        (recorder.finished, recorder.task_mark(), recorder.order_doubt.clone());
    let failure = with_make(recorder, invocation, |make| {
        make.note_first_run();
        let named = make.invocation.goals.clone();
        for goal in if named.is_empty() { make.default_goals()? } else { named } {
            if make.invocation.level == 0 {
                make.recorder.goal = Some(goal);
            }
            make.update_goal(goal)?;
            // Even `make -j a b` is meant as a sequence.
            make.started_after = make.recorder.join_since(mark, earlier);
        }
        Ok(make.progress.failure.take())
    });

    recorder.order_doubt = outer_doubt;
    recorder.finished = recorder.join_since(mark, earlier);

    match failure {
        Some(None) => Status::SUCCESS,
        Some(Some(doubt)) => Status::assumed_success(doubt.gap().clone()),
        None => {
            let gap = Gap::new(
                GapKind::BuildStopped,
                folder.file_name(),
                command.span,
                "this run of make could not be followed to its end",
            )
            .likely()
            .shared();
            recorder.may_write_within(folder, gap.clone());
            Status::assumed_success(gap)
        }
    }
}

/// After a script: checks the goals that it left out of the makefiles that it ran, with the variables that it gave.
pub(crate) fn check_other_goals(recorder: &mut Recorder) {
    if !recorder.notes.make.session.first_runs.is_empty() {
        recorder.keep_as_fallback();
        check_first_runs(recorder, 0);
    }
}

fn check_first_runs(recorder: &mut Recorder, from: usize) {
    for index in from.. {
        let Some((_, first_run)) = recorder.notes.make.session.first_runs.get_index(index) else { break };
        let invocation = Invocation { goals: Vec::new(), ..first_run.clone() };
        recorder.clean_tree();
        recorder.configuration = invocation.configuration;
        with_make(recorder, invocation, |make| {
            make.check_unreached_goals();
            Ok(())
        });
    }
    recorder.notes.make.session = Default::default();
}

/// Reads the makefiles of `invocation` and then does `work`. `None` where make stops.
fn with_make<T>(
    recorder: &mut Recorder,
    invocation: Invocation,
    work: impl FnOnce(&mut Make) -> Outcome<T>,
) -> Option<T> {
    recorder.notes.make.session.callers.push(invocation.clone());
    let mut make = Make::new(recorder, invocation);
    let result = make.read_makefiles().and_then(|()| {
        if let Some(own) = make.recorder.notes.make.session.callers.last_mut() {
            own.clone_from(&make.invocation);
        }
        make.show_final_value();
        work(&mut make)
    });
    recorder.notes.make.session.callers.pop();
    result.ok()
}

/// The goals that tidy up or pack the sources. They compile nothing new, and some run the whole build again.
fn is_housekeeping(goal: &str) -> bool {
    let first = goal.split(['-', '_', '.']).next().unwrap_or(goal);
    let usual =
        ["clean", "cleanall", "clobber", "dist", "distcheck", "distdir", "distclean", "uninstall", "help"];
    let indexes = ["tags", "TAGS", "ctags", "CTAGS", "GTAGS", "cscope", "cscopelist"];
    usual.contains(&first) || indexes.contains(&first) || goal.ends_with("clean") || goal.starts_with("am--")
}

fn calls_make(target: &Target) -> bool {
    let mut lines =
        target.rules.iter().filter_map(|rule| rule.recipe.as_ref()).flat_map(|recipe| &recipe.lines);
    lines.any(|line| ["$(MAKE)", "${MAKE}", "make "].iter().any(|call| line.text.as_str().contains(call)))
}

impl Make<'_, '_> {
    fn note_first_run(&mut self) {
        let key = (self.invocation.folder, self.invocation.makefiles.clone());
        // Goals beyond those that were asked for are checked only where the makefile is sure to be used.
        if self.invocation.doubt.is_none() && !self.invocation.goals.iter().any(|goal| is_housekeeping(goal))
        {
            self.recorder.notes.make.session.first_runs.entry(key).or_insert_with(|| self.invocation.clone());
        }
    }

    /// Makes the first of these targets the default goal, unless there is one.
    pub(super) fn offer_default_goal(&mut self, targets: &[Traced]) {
        let name = Name::from(".DEFAULT_GOAL");
        if self
            .variables
            .global
            .get(&name)
            .is_some_and(|goal| goal.parts.iter().any(|part| !part.text.is_empty()))
        {
            return;
        }

        let is_ordinary =
            |target: &&Traced| !target.as_str().starts_with('.') || target.as_str().contains('/');
        let mut explicit = targets.iter().take_while(|target| !Pattern::parse(target).has_stem());
        if let Some(goal) = explicit.find(is_ordinary) {
            self.variables.global.insert(name, Rc::new(Variable::simple(goal.clone(), None, Source::File)));
        }
    }

    fn default_goals(&mut self) -> Outcome<Vec<Name>> {
        let goal = self.value_of(".DEFAULT_GOAL".into(), None)?;
        Ok(Some(goal.as_str().trim_ascii())
            .filter(|goal| !goal.is_empty())
            .map(file_name)
            .into_iter()
            .collect())
    }

    pub(super) fn update_goal(&mut self, goal: Name) -> Outcome<()> {
        let goal = file_name(&goal);
        let header = self.rules.targets.get(&goal).and_then(|target| target.header).unwrap_or(self.at);
        self.update(&Prerequisite::new(Traced::computed(goal.as_str(), header), None)).map(drop)
    }

    /// The targets that a user might name, those that nothing else needs first.
    fn possible_goals(&self) -> Vec<Name> {
        let is_goal = |(name, target): &(&Name, &Target)| {
            let has_recipe = target.rules.iter().any(|rule| rule.recipe.is_some());
            // An object with no recipe of its own only has its headers listed here.
            let is_object = matches!(self.path_of(name).extension(), "o" | "obj" | "lo" | "mod" | "d");
            let is_special = name.starts_with('.') && !name.contains('/') || self.is_suffix_rule(name);
            !target.rules.is_empty() && (has_recipe || !is_object) && !is_special && !is_housekeeping(name)
        };
        let mut goals: Vec<_> = self.rules.targets.iter().filter(is_goal).collect();
        // A goal that calls make may give the variables without which another target is not meant to be made.
        goals.sort_by_cached_key(|(name, target)| (self.rules.needed.contains(name), !calls_make(target)));
        goals.into_iter().map(|(name, _)| *name).collect()
    }

    fn check_unreached_goals(&mut self) {
        let (mut rereads, reads_goals) = (0, self.goal_reads > 0);
        for goal in self.possible_goals() {
            let path = self.path_of(&goal);
            let session = &mut self.recorder.notes.make.session;
            if !session.reached.insert(path) {
                continue;
            }
            (session.made, session.goal_reuses) = (Default::default(), false);
            if !self.recorder.affords_other_goal(self.at) {
                return;
            }
            (self.progress.updated, self.progress.failure) = Default::default();
            self.recorder.clean_tree();
            self.started_after = None;
            self.recorder.goal = Some(goal);
            self.name_goals(&[goal]);
            if rereads < MAX_REREADS && (reads_goals || self.goal_changes_conditions()) {
                rereads += 1;
                let invocation = Invocation { goals: vec![goal], ..self.invocation.clone() };
                with_make(self.recorder, invocation, |make| make.update_goal(goal));
            } else {
                // One goal's end says nothing about the next.
                let _ = self.update_goal(goal);
            }
        }
    }

    /// Whether a conditional goes the other way under the present `MAKECMDGOALS`.
    fn goal_changes_conditions(&mut self) -> bool {
        let conditions = self.goal_conditions.clone();
        conditions.iter().any(|(condition, held)| {
            self.test(condition, condition.as_str()).is_ok_and(|(holds, _)| holds != *held)
        })
    }
}
