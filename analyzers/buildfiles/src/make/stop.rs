//! The ways in which a run of make ends early: make's own errors, and forelink's limits.

use forelink_model::{BuildFault, Gap, GapKind, Name, Origin};

use super::Make;
use crate::traced::Traced;

/// How deep references, includes and prerequisites may nest.
const MAX_DEPTH: usize = 2000;

/// The work of one whole build, counted in bytes of expanded text.
const MAX_WORK: usize = 400 << 20;

/// What one reference, line or visit to a target counts for.
pub(super) const STEP_COST: usize = 128;

const MAX_VALUE_BYTES: usize = 16 << 20;
const MAX_VALUE_RUNS: usize = 1 << 20;
const RUN_COST: usize = 32;

/// The run cannot go on, and the reason has been reported.
#[derive(Debug)]
pub(super) struct Stop;

pub(super) type Outcome<T> = Result<T, Stop>;

impl Make<'_, '_> {
    pub(super) fn give_up(
        &mut self,
        kind: GapKind,
        subject: impl Into<Name>,
        message: impl Into<String>,
    ) -> Stop {
        self.stop_with(Gap::new(kind, subject, self.at, message))
    }

    pub(super) fn stop_with(&mut self, gap: Gap) -> Stop {
        if !self.is_sketching {
            self.recorder.gap(gap.shared());
        }
        Stop
    }

    /// Real make stops here, and prints `make_says`. In an assumed branch that is only a gap.
    pub(super) fn refuse(&mut self, make_says: &str, message: &str) -> Stop {
        if self.doubt.is_some() || self.missing_settings.is_some() || self.is_sketching {
            return self.give_up(
                GapKind::BuildStopped,
                self.at.file.file_name(),
                format!("make may stop here: {message}"),
            );
        }
        let (span, message, toolchain_says) =
            (self.at, message.to_owned(), format!("*** {make_says}.  Stop."));
        self.recorder.fault(BuildFault::Syntax { span, message, toolchain_says, repair: None });
        Stop
    }

    /// As [`Make::refuse`], for expanded text, which may be different on the build machine.
    pub(super) fn refuse_expanded(&mut self, text: &Traced, make_says: &str, message: &str) -> Stop {
        let unset = text.runs().iter().find_map(|run| match run.origin {
            Origin::Unset(variable, _) => Some(variable),
            _ => None,
        });

        match (text.doubt(), unset) {
            _ if self.is_sketching => Stop,
            (Some(doubt), _) => {
                self.recorder.gap(doubt.gap().clone());
                Stop
            }
            (None, Some(name)) => {
                let message = format!("make stops here ({make_says}) while {name} has no value");
                let gap = Gap::new(GapKind::UnsetVariable, name, self.at, message);
                self.stop_with(gap.settled_by(format!("set it with -D {name}=...")))
            }
            (None, None) => self.refuse(make_says, message),
        }
    }

    pub(super) fn spend(&mut self, work: usize) -> Outcome<()> {
        // Sketches have their own allowance, so that a branch which is not taken never ends the run.
        if self.is_sketching {
            let spent = &mut self.recorder.notes.make.session.sketch_work;
            *spent = spent.saturating_add(work);
            return if *spent > MAX_WORK / 4 { Err(Stop) } else { Ok(()) };
        }

        let spent = &mut self.recorder.notes.make.session.work;
        let before = std::mem::replace(spent, spent.saturating_add(work));
        match (before > MAX_WORK, *spent > MAX_WORK) {
            (_, false) => Ok(()),
            (true, true) => Err(Stop),
(false, true) => Err(self.give_up(GapKind::LimitReached, "make's work", format!(
                "the Makefiles expand to more than the limit of {} MiB in all, so the rest is not checked",
                MAX_WORK >> 20
            ))),
        }
    }

    /// Pays for text that has just been made.
    pub(super) fn spend_on(&mut self, text: &Traced) -> Outcome<()> {
        self.allow_value(text.len(), text.runs().len())?;
        self.spend(STEP_COST + text.len() + text.runs().len() * RUN_COST)
    }

    pub(super) fn allow_value(&mut self, bytes: usize, runs: usize) -> Outcome<()> {
        if bytes <= MAX_VALUE_BYTES && runs <= MAX_VALUE_RUNS {
            return Ok(());
        }
        let limit = MAX_VALUE_BYTES >> 20;
        Err(self.give_up(
            GapKind::LimitReached,
            "a value of make",
            format!("a value grows past the limit of {limit} MiB or a million pieces"),
        ))
    }

    pub(super) fn deeper<T>(&mut self, inner: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.recorder.notes.make.session.depth >= MAX_DEPTH {
            return Err(self.give_up(
                GapKind::LimitReached,
                "make's nesting",
                format!("references, includes or prerequisites nest more than {MAX_DEPTH} deep"),
            ));
        }
        self.recorder.notes.make.session.depth += 1;
        let result = inner(self);
        self.recorder.notes.make.session.depth -= 1;
        result
    }
}
