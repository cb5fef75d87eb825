//! What the branches that were passed over on an assumption would have done.

use forelink_model::{Doubt, Name};

use super::Make;
use super::rules::file_name;
use super::stop::Outcome;
use super::syntax::{
    Assignment, Definition, Lines, Operator, find_unquoted, first_word, join_continued, parse_definition,
    without_comment,
};
use super::variables::{Setting, Source};
use crate::traced::{NOT_WORKED_OUT, Traced};

/// Whether `value` only adds to the variable `name`, as `-g $(CFLAGS)` does to `CFLAGS`.
fn extends(name: Name, value: &Traced) -> bool {
    let references = [format!("$({name})"), format!("${{{name}}}")];
    value.as_str().split_ascii_whitespace().any(|word| references.iter().any(|reference| reference == word))
}

impl Make<'_, '_> {
    /// Expands without any effect: nothing is run, assigned or reported.
    pub(super) fn sketch_with(&mut self, expand: impl FnOnce(&mut Self) -> Outcome<Traced>) -> Traced {
        let outer = (std::mem::replace(&mut self.is_sketching, true), self.at, self.goal_reads);
        let sketch = expand(self);
        (self.is_sketching, self.at, self.goal_reads) = outer;
        sketch.unwrap_or_else(|_| Traced::outside(NOT_WORKED_OUT))
    }

    pub(super) fn sketch(&mut self, text: &Traced) -> Traced {
        self.sketch_with(|make| make.expand(text))
    }

    /// Notes the assignment, `include` or rule on a line that real make may read after all.
    pub(super) fn pass_over_line(&mut self, line: &Traced, doubt: &Doubt) {
        let (word, rest) = first_word(line.as_str());
        if !matches!(word, "include" | "-include" | "sinclude") {
            return self.pass_over_statement(line, doubt);
        }

        for name in self.sketch(&line.slice_of(rest)).as_str().split_ascii_whitespace() {
            let Ok(text) = self.recorder.read(self.path_of(name)) else { continue };
            for raw in Lines::new(text.as_str()).filter(|raw| !raw.starts_with('\t')) {
                self.pass_over_statement(&without_comment(join_continued(Traced::outside(raw))), doubt);
            }
        }
    }

    fn pass_over_statement(&mut self, line: &Traced, doubt: &Doubt) {
        if let Some((_, Definition::Assign(assignment))) = parse_definition(line.as_str()) {
            return self.pass_over_assignment(line, assignment, doubt);
        }

        let Some(colon) = find_unquoted(line.as_str(), b":") else { return };
        let (targets, after) = line.as_str().split_at(colon);
        let after = after.trim_start_matches(':');
        if let Some((_, Definition::Assign(assignment))) = parse_definition(after) {
            return self.pass_over_assignment(line, assignment, doubt);
        }

        let prerequisites = after.split([';', '|']).next().unwrap_or(after);
        let marks = self.sketch(&line.slice_of(prerequisites)).into_passed_over(doubt);
        for target in self.sketch(&line.slice_of(targets)).as_str().split_ascii_whitespace() {
            self.rules.passed_over.entry(file_name(target)).or_default().add_passed_over(&marks);
        }
    }

    fn pass_over_assignment(&mut self, line: &Traced, assignment: Assignment, doubt: &Doubt) {
        let name = Name::from(self.sketch(&line.slice_of(assignment.name)).as_str().trim_ascii());
        self.pass_over_value(name, assignment.operator, &line.slice_of(assignment.value), doubt);
    }

    /// Notes that real make may give the variable this value, which is not yet expanded.
    pub(super) fn pass_over_value(&mut self, name: Name, operator: Operator, value: &Traced, doubt: &Doubt) {
        let source = self.variables.global.get(&name).map(|variable| variable.source);
        if source > Some(Source::File) || source.is_some() && operator == Operator::IfUndefined {
            return;
        }

        let sketch =
            if operator == Operator::Shell { Traced::outside(NOT_WORKED_OUT) } else { self.sketch(value) };
        self.variables.passed_over.entry(name).or_default().add_passed_over(&sketch.into_passed_over(doubt));
        if operator != Operator::Append && !extends(name, value) {
            self.variables.doubts.insert(name, doubt.clone());
        }
    }

    /// The marks that a variable has once `setting` has replaced its value. In an assumed branch the old
    /// value may stay after all.
    pub(super) fn marks_after(&mut self, setting: &Setting) -> Option<Traced> {
        let (name, doubt) = (setting.name, self.doubt.clone()?);
        let mut marks = self.variables.passed_over.get(&name).cloned().unwrap_or_default();

        let is_set = self.variables.global.get(&name).is_some_and(|old| old.source != Source::Default);
        if is_set && !extends(name, &setting.value) {
            let mut old = self.sketch_with(|make| make.value_of(name, None));
            marks.add_passed_over(&old.take_passed_over());
            let earlier = old.split_whitespace().filter(|word| word.doubt().as_ref() != Some(&doubt));
            marks.add_passed_over(&Traced::join(earlier, " ").into_passed_over(&doubt));
        }
        Some(marks)
    }
}
