//! `ifeq`, `ifneq`, `ifdef` and `ifndef`, also where the answer is unknown.

use forelink_model::{Doubt, Gap, Name, Origin, Span};

use super::Make;
use super::stop::Outcome;
use super::syntax::{Lines, first_word, range_of};
use crate::conditions::opposite;
use crate::traced::{Traced, graver};

/// How far a branch is searched for the `$(error)` that would end the build.
const LOOKAHEAD_LINES: usize = 200;

/// One `if` that has not met its `endif`.
pub(super) struct Conditional {
    pub state: Branch,
    pub has_else: bool,
    /// Set once a condition in the chain was assumed.
    pub doubt: Option<Doubt>,
    /// The branch being skipped might be the one that real make takes.
    pub is_possible: bool,
    /// A branch so far is taken whenever those before it are not.
    pub is_settled: bool,
    /// The lines of the chain's tests that were made.
    pub tests: Vec<Span>,
    /// The line that opens the current branch.
    pub opening: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Branch {
    Taken,
    /// None has been taken yet.
    Waiting,
    Passed,
}

pub(super) fn is_condition(word: &str) -> bool {
    matches!(word, "ifeq" | "ifneq" | "ifdef" | "ifndef")
}

/// The two operands of `(a,b)` or `"a" 'b'`.
fn operands(text: &str) -> Option<(&str, &str)> {
    let Some(inner) = text.strip_prefix('(') else {
        let (first, rest) = quoted(text)?;
        return Some((first, quoted(rest.trim_ascii_start())?.0));
    };
    let (first, rest) = split_unnested(inner, ',')?;
    Some((first.trim_ascii_end(), split_unnested(rest.trim_ascii_start(), ')')?.0))
}

fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|quote| matches!(quote, '"' | '\''))?;
    text.get(1..)?.split_once(quote)
}

fn split_unnested(text: &str, separator: char) -> Option<(&str, &str)> {
    let mut depth = 0_isize;
    text.split_once(|character| {
        let ends = character == separator && depth <= 0;
        depth += isize::from(character == '(') - isize::from(character == ')');
        ends
    })
}

/// Whether the branch that starts at `lines` ends the build or complains, and whether its `else` does.
fn complaints(lines: Lines) -> (bool, bool) {
    let (mut depth, mut in_else, mut complains) = (0_usize, false, (false, false));
    for line in lines.take(LOOKAHEAD_LINES) {
        match first_word(line) {
            (word, _) if is_condition(word) => depth += 1,
            ("endif", _) if depth == 0 => break,
            ("endif", _) => depth -= 1,
            ("else", rest) if depth == 0 && is_condition(first_word(rest).0) => break,
            ("else", _) if depth == 0 => in_else = true,
            ("$(error" | "${error", _) if depth == 0 && in_else => complains.1 = true,
            ("$(error" | "${error", _) if depth == 0 => complains.0 = true,
            _ => {}
        }
    }
    complains
}

/// The variable and value with which a plain test such as `ifeq ($(GPU),yes)` comes out the other way.
fn setting_that_turns(condition: &str, holds: bool) -> Option<(&str, &str)> {
    let (keyword, rest) = first_word(condition);
    let is_true_now = holds == matches!(keyword, "ifeq" | "ifdef");
    if matches!(keyword, "ifdef" | "ifndef") {
        return if is_true_now { None } else { Some((rest.trim_ascii(), "1")) };
    }

    let (first, second) = operands(rest)?;
    let (reference, value) = if first.contains('$') { (first, second) } else { (second, first) };
    let name = reference.rsplit_once('$')?.1.trim_matches(['(', ')', '{', '}', '"', ' ']);
    let is_plain = reference.matches('$').count() == 1 + usize::from(reference.starts_with("$(strip "));
    if !is_plain || value.contains('$') {
        return None;
    }
    match (is_true_now, value.trim_matches('"')) {
        (true, "" | "0") => Some((name, "1")),
        (true, "no") => Some((name, "yes")),
        (false, value) if !value.is_empty() => Some((name, value)),
        _ => None,
    }
}

/// As [`setting_that_turns`], and also for the tests that only a value which means "off" would turn.
fn switch_that_turns(condition: &str, holds: bool) -> Option<(&str, &str)> {
    if let Some(setting) = setting_that_turns(condition, holds) {
        return Some(setting);
    }

    let (keyword, rest) = first_word(condition);
    if matches!(keyword, "ifdef" | "ifndef") {
        return Some((rest.trim_ascii(), ""));
    }

    let (first, second) = operands(rest)?;
    let (reference, value) = if first.contains('$') { (first, second) } else { (second, first) };
    let name = reference.rsplit_once('$')?.1.trim_start_matches(['(', '{']).split([')', '}']).next()?;
    let is_equal = holds == (keyword == "ifeq");
    let other = opposite(value.trim_matches('"')).filter(|_| is_equal);
    Some((name, other.unwrap_or_default()))
}

/// The words of the branch that starts at `lines`, or of its `else`.
fn branch_words(lines: Lines<'_>, of_else: bool) -> Vec<&str> {
    let (mut depth, mut in_else, mut words) = (0_usize, false, Vec::new());
    for line in lines.take(LOOKAHEAD_LINES) {
        match first_word(line).0 {
            word if is_condition(word) => depth += 1,
            "endif" if depth == 0 => break,
            "endif" => depth -= 1,
            "else" if depth == 0 => in_else = true,
            _ if in_else == of_else => {
                words.extend(line.split('#').take(1).flat_map(str::split_ascii_whitespace))
            }
            _ => {}
        }
    }
    words
}

/// An unknown probe is taken to have succeeded, and to have printed something.
fn probably_equal(written: &str, known: &str) -> bool {
    matches!(known, "1" | "yes" | "true" | "ok") || known == "0" && written.contains("$$?")
}

impl Make<'_, '_> {
    /// Whether to take the branch under `condition`, which was cut from `line`, and the doubt about that.
    pub(super) fn decide(
        &mut self,
        line: &Traced,
        condition: &str,
        ahead: Lines,
    ) -> Outcome<(bool, Option<Doubt>)> {
        let reads = self.goal_reads;
        let (holds, doubt) = self.test(line, condition)?;
        if self.goal_reads > reads {
            self.goal_reads = reads;
            self.goal_conditions.push((line.slice_of(condition), holds));
        }
        let Some(doubt) = doubt else {
            self.note_option(condition, holds, ahead);
            self.note_condition(condition, holds);
            return Ok((holds, None));
        };

        // Where one way ends the build, the other is the likely one.
        let likely = || Gap::clone(doubt.gap()).likely().shared();
        let (takes, gap) = match complaints(ahead) {
            (true, false) => (false, likely()),
            (false, true) => (true, likely()),
            _ => (holds, doubt.gap().clone()),
        };
        Ok((takes, Some(Doubt::Assumed(gap))))
    }

    /// Notes the `-D` that would take the other way at `condition`.
    fn note_option(&mut self, condition: &str, holds: bool, ahead: Lines) {
        let Some((name, value)) = setting_that_turns(condition, holds) else { return };
        let words = branch_words(ahead, holds);
        self.recorder.note_option(name, value, self.at, self.invocation.folder, &words);
    }

    fn note_condition(&mut self, condition: &str, holds: bool) {
        if !self.recorder.notes.conditions.note(self.at, holds) {
            return;
        }
        let Some((name, value)) = switch_that_turns(condition, holds) else { return };

        // What the Makefile works out for itself, such as the name of the system, is no choice of the user's.
        let own = self.variables.get(name.into()).map(|variable| variable.unexpanded()).unwrap_or_default();
        let is_computed = own.runs().iter().any(|run| matches!(run.origin, Origin::Computed(_)));
        if !is_computed && !own.as_str().contains('$') && !name.starts_with("MAKE") {
            self.recorder.notes.conditions.note_switch(name, value, self.at);
        }
    }

    pub(super) fn test(&mut self, line: &Traced, condition: &str) -> Outcome<(bool, Option<Doubt>)> {
        let (keyword, rest) = first_word(condition);
        let (holds, doubt) = match keyword {
            "ifdef" | "ifndef" => self.is_defined(line, rest)?,
            _ => self.are_equal(line, rest)?,
        };
        Ok((holds == matches!(keyword, "ifeq" | "ifdef"), doubt))
    }

    fn is_defined(&mut self, line: &Traced, name: &str) -> Outcome<(bool, Option<Doubt>)> {
        let expanded = self.expand_range(line, range_of(line, name))?;
        let (word, rest) = first_word(expanded.as_str());
        if !rest.is_empty() {
            return Err(self.refuse_expanded(
                &expanded,
                "invalid syntax in conditional",
                "`ifdef` takes one name",
            ));
        }
        let name = Name::from(word);
        let value = self.layers(name).first().map(|variable| variable.unexpanded()).unwrap_or_default();
        let doubts = [expanded.doubt(), value.doubt(), self.variables.doubt_about(name)];
        Ok((!value.is_empty(), doubts.into_iter().flatten().next()))
    }

    fn are_equal(&mut self, line: &Traced, text: &str) -> Outcome<(bool, Option<Doubt>)> {
        let Some((first, second)) = operands(text) else {
            return Err(self.refuse("invalid syntax in conditional", "a comparison is written `ifeq (a,b)`"));
        };
        let left = self.expand_range(line, range_of(line, first))?;
        let right = self.expand_range(line, range_of(line, second))?;
        let equal = match (left.unknown_gap(), right.unknown_gap()) {
            (Some(_), None) => probably_equal(text, right.as_str()),
            (None, Some(_)) => probably_equal(text, left.as_str()),
            _ => left.as_str() == right.as_str(),
        };
        Ok((equal, graver(left.doubt().as_ref(), right.doubt().as_ref())))
    }
}
