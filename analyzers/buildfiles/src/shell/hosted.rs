//! Runs shell text that another front end has put together, such as a configure script, for its variables.

use forelink_model::{Name, Span};
use rustc_hash::FxHashMap;

use super::dispatch::Call;
use super::grammar::parse;
use super::run::Shell;
use super::{Captured, Place};
use crate::recorder::Recorder;
use crate::traced::Traced;

/// After this many syntax errors the rest is not read.
const MAX_ERRORS: usize = 32;

/// Answers the commands that the front end has added to the language. `None` for any other command.
pub(crate) type Host = fn(&mut Recorder, &[Traced], &Place) -> Option<Captured>;

pub(crate) struct Finished {
    /// Those that the text has set, or might have. Each value ends in its marks.
    pub variables: FxHashMap<Name, Setting>,
    /// The first place that no shell could read, and why.
    pub error: Option<(Span, String)>,
}

pub(crate) struct Setting {
    pub value: Traced,
    pub is_set: bool,
}

/// Compilers in the text only try things out. After a syntax error it goes on with the next line.
pub(crate) fn run_hosted(recorder: &mut Recorder, text: &Traced, place: &Place, host: Host) -> Finished {
    let mut shell = Shell::new(recorder, place);
    (shell.is_probing, shell.host) = (true, Some(host));

    let (mut rest, mut first_error) = (text.clone(), None);
    for _ in 0..MAX_ERRORS {
        let (list, error) = parse::parse(&rest, place.span);
        let has_ended = shell.run_list(&list).is_err();
        let Some(error) = error.filter(|_| !has_ended) else { break };

        let broken = rest.slice(error.statement..rest.len());
        let line = broken.as_str().split_inclusive('\n').next().unwrap_or_default().len();
        // What is never closed is best shown where it opens.
        let is_at_end = rest.as_str().get(error.offset..).is_none_or(|after| after.trim().is_empty());
        let span = broken.span_of(0..line.saturating_sub(1)).filter(|_| is_at_end).unwrap_or(error.span);
        first_error.get_or_insert((span, error.message));
        rest = broken.slice(line..broken.len());
    }

    let mut variables = FxHashMap::default();
    for (name, variable) in shell.scope.touched() {
        let mut value = variable.scalar().map(|value| value.through(name, None)).unwrap_or_default();
        value.push(&variable.passed_over);
        variables.insert(name, Setting { value, is_set: variable.scalar().is_some() });
    }
    Finished { variables, error: first_error }
}

impl Shell<'_, '_> {
    /// Whether the host has answered the command.
    pub fn ask_host(&mut self, call: Call) -> bool {
        let Some(host) = self.host else { return false };
        let (folder, environment) = (self.scope.folder, self.scope.environment());
        let place = Place { folder, environment, span: call.span, doubt: self.doubt.clone() };
        let Some(Captured { output, status }) = host(self.recorder, call.words, &place) else { return false };

        self.print(&output);
        self.status = status;
        true
    }
}
