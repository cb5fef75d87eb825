//! GNU Make 4.3, and the functions of 4.4, evaluated without running anything.
//!
//! [`read`] turns makefiles into variables and rules, [`update`] walks the rules of one goal, and
//! [`goals`] chooses the goals. Recipes go to the shell evaluator, which comes back for a recursive make.

mod absent;
mod automatic;
mod blanks;
mod builtin;
mod callers;
mod conditional;
mod expand;
mod front_end;
mod functions;
mod generated;
mod goals;
mod implicit;
mod include;
mod invocation;
mod notes;
mod passed_over;
mod pattern;
mod read;
mod recipe;
mod remembered;
mod rule_line;
mod rules;
mod search;
mod stand_in;
mod stop;
mod syntax;
#[cfg(test)]
mod tests;
mod update;
mod variables;

use std::rc::Rc;
use std::sync::Arc;

use forelink_model::{Doubt, Environment, FilePath, Gap, Span, TaskId};
use rustc_hash::FxHashMap;

use self::automatic::Automatic;
pub(crate) use self::front_end::GnuMake;
pub(crate) use self::generated::{Generated, Rules as GeneratedRules, Values, run_generated, write_makefile};
pub(crate) use self::goals::{check_other_goals, evaluate};
use self::include::Missing;
use self::invocation::Invocation;
pub(crate) use self::notes::{Notes, RuleNote};
use self::remembered::Remembered;
use self::rules::Rules;
use self::update::Progress;
use self::variables::{Variable, Variables};
use crate::recorder::Recorder;
use crate::traced::Traced;

/// One run of make.
struct Make<'r, 'a> {
    recorder: &'r mut Recorder<'a>,
    invocation: Invocation,
    variables: Variables,
    rules: Rules,
    progress: Progress,
    /// The line being evaluated.
    at: Span,
    /// Set while it is not certain that real make gets to this line.
    doubt: Option<Doubt>,
    /// Set once an included file that may set any variable could not be read.
    missing_settings: Option<Arc<Gap>>,
    missing: Vec<Missing>,
    /// For an included file that is absent, the example that is read in its place.
    stand_ins: FxHashMap<FilePath, (FilePath, Arc<Gap>)>,
    /// The optional makefiles that a rule would write with a command that was not run.
    generated_makefiles: Vec<FilePath>,
    /// Set once such a makefile was included.
    unread_fragment: Option<Doubt>,
    /// What had finished when this make was started.
    started_after: Option<TaskId>,
    recipe_prefix: char,
    /// How many conditionals and `eval`s are open.
    nesting: usize,
    automatic: Option<Automatic>,
    /// The recursive variables whose values are being expanded.
    expanding: Vec<Rc<Variable>>,
    remembered: Remembered,
    /// How many numbered variables the enclosing `call`s define.
    call_arguments: usize,
    /// Set while the text for an `eval` is expanded.
    in_template: bool,
    /// Set while text is expanded only to see what a branch would have added. Nothing then has an effect.
    is_sketching: bool,
    /// How often `MAKECMDGOALS` was read, apart from the conditions below.
    goal_reads: usize,
    /// The conditions that read `MAKECMDGOALS`, and whether they held.
    goal_conditions: Vec<(Traced, bool)>,
    /// That of the recipes whose targets export nothing of their own.
    environment: Option<Arc<Environment>>,
}

impl<'r, 'a> Make<'r, 'a> {
    fn new(recorder: &'r mut Recorder<'a>, invocation: Invocation) -> Self {
        Self {
            started_after: recorder.finished,
            recorder,
            variables: Variables::default(),
            rules: Rules::default(),
            progress: Progress::default(),
            at: invocation.span,
            doubt: None,
            missing_settings: None,
            missing: Vec::new(),
            stand_ins: FxHashMap::default(),
            generated_makefiles: Vec::new(),
            unread_fragment: None,
            recipe_prefix: '\t',
            nesting: 0,
            automatic: None,
            expanding: Vec::new(),
            remembered: Remembered::default(),
            call_arguments: 0,
            in_template: false,
            is_sketching: false,
            goal_reads: 0,
            goal_conditions: Vec::new(),
            environment: None,
            invocation,
        }
    }
}
