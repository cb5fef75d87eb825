//! Limits on building the same sources over again: in a script's many configurations, or for a Makefile's many goals.

use std::sync::Arc;

use forelink_model::{Command, Gap, GapKind, Span};

use super::Recorder;

/// The goals beyond the default one may run this many compilers and linkers, or else as many as that one did.
const MAX_COMMANDS_OF_OTHER_GOALS: usize = 5000;

/// A job script may build once or twice before it runs a program. One that goes on building is a test matrix.
const MAX_REFUSED_RUNS: usize = 8;

#[derive(Default)]
pub(super) struct Repeats {
    is_script: bool,
    /// A run that counts against the limit is under way.
    is_in_repeat: bool,
    steps_through_tools: usize,
    refused_runs: usize,
    pub commands: usize,
    /// The count of commands when the first of the other goals began.
    before_other_goals: Option<usize>,
}

impl Recorder<'_> {
    pub fn mark_as_script(&mut self) {
        self.repeats.is_script = true;
    }

    /// Follows a run of a build tool, unless it is a script's and one too many.
    pub fn run_tool<T>(
        &mut self,
        command: &Command,
        run: impl FnOnce(&mut Self) -> T,
    ) -> Result<T, Arc<Gap>> {
        if self.repeats.is_script && !self.repeats.is_in_repeat {
            self.repeat(command, run)
        } else {
            Ok(run(self))
        }
    }

    /// The same for a make in a folder outside the build's own, where a goal that nobody asked for leads there.
    pub fn run_outside<T>(
        &mut self,
        command: &Command,
        run: impl FnOnce(&mut Self) -> T,
    ) -> Result<T, Arc<Gap>> {
        let is_unasked = self.repeats.before_other_goals.is_some();
        if is_unasked && !self.repeats.is_in_repeat { self.repeat(command, run) } else { Ok(run(self)) }
    }

    fn repeat<T>(&mut self, command: &Command, run: impl FnOnce(&mut Self) -> T) -> Result<T, Arc<Gap>> {
        let so_far = self.repeats.steps_through_tools;
        if self.options.max_steps_through_tools.is_some_and(|limit| so_far >= limit) {
            let file = command.span.file;
            let message = "enough of this project has been built again, so the further builds that this file starts were not checked";
            let gap = Gap::new(GapKind::LimitReached, file.file_name(), Span::at(file, 0), message);
            let gap = gap.settled_by("name the script or Makefile on the command line").shared();
            self.gap(gap.clone());
            self.may_write_within(command.folder, gap.clone());
            self.repeats.refused_runs += 1;
            return Err(gap);
        }

        let first = self.plan.steps.len();
        self.repeats.is_in_repeat = true;
        let result = run(self);
        self.repeats.is_in_repeat = false;
        self.repeats.steps_through_tools += self.plan.steps.len().saturating_sub(first);
        Ok(result)
    }

    /// Whether it is a script that keeps starting builds which are not followed, so that the rest would tell nothing.
    pub fn only_repeats(&self) -> bool {
        self.repeats.is_script && self.repeats.refused_runs >= MAX_REFUSED_RUNS
    }

    /// Whether one more goal that nobody asked for is to be checked.
    pub fn affords_other_goal(&mut self, makefile: Span) -> bool {
        let commands = self.repeats.commands;
        let before = *self.repeats.before_other_goals.get_or_insert(commands);
        if commands - before <= MAX_COMMANDS_OF_OTHER_GOALS.max(before) {
            return true;
        }

        if !self.gaps.iter().any(|gap| gap.kind == GapKind::LimitReached && gap.subject == "other goals") {
            let message = format!(
                "the goals beyond the default one pass the limit of {MAX_COMMANDS_OF_OTHER_GOALS} commands, so some were not checked"
            );
            self.gap(Gap::new(GapKind::LimitReached, "other goals", makefile, message).shared());
        }
        false
    }
}
