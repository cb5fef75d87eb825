//! What the assignments of a branch that was passed over on an assumption would have done.

use std::sync::Arc;

use forelink_model::{Doubt, Gap, Name};

use super::grammar::syntax::{Assigned, Assignment, Operation, PartKind, Phrase};
use super::run::Shell;
use crate::traced::{NOT_WORKED_OUT, Traced};

/// How far back in a branch, and how long, a variable's value may be to be copied into a sketch.
const MAX_EARLIER: usize = 64;
const MAX_VALUE_BYTES: usize = 1 << 12;

/// An assignment, as far as it can be worked out without running anything.
#[derive(Clone)]
pub struct Sketch {
    variable: Name,
    pub words: String,
    /// The old value does not stay.
    replaces: bool,
}

impl Shell<'_, '_> {
    /// `earlier` are the assignments before it in its branch.
    pub fn sketch(&self, assignment: &Assignment, earlier: &[Sketch]) -> Sketch {
        let phrases: Vec<&Phrase> = match &assignment.value {
            Assigned::Scalar(phrase) => vec![phrase],
            Assigned::Array(items) => items.iter().map(|(_, phrase)| phrase).collect(),
        };

        let mut sketch =
            Sketch { variable: assignment.variable, words: String::new(), replaces: !assignment.appends };
        for phrase in phrases {
            for part in &phrase.parts {
                match &part.kind {
                    PartKind::Literal(text) => sketch.words.push_str(text.as_str()),
                    PartKind::Parameter(parameter) if parameter.name == sketch.variable => {
                        sketch.replaces &= !matches!(parameter.operation, Operation::Value);
                    }
                    PartKind::Parameter(parameter) if part.variable().is_some() => {
                        sketch.words.push_str(&self.sketch_variable(parameter.name, earlier));
                    }
                    _ => sketch.words.push_str(NOT_WORKED_OUT),
                }
            }
            sketch.words.push(' ');
        }
        sketch
    }

    fn sketch_variable(&self, name: Name, earlier: &[Sketch]) -> String {
        let in_branch = earlier.iter().rev().take(MAX_EARLIER).find(|sketch| sketch.variable == name);
        let value = match in_branch {
            Some(sketch) => Some(sketch.words.trim().to_owned()),
            None => self.scope.text(&name).map(|text| text.as_str().to_owned()),
        };
        value.filter(|value| value.len() <= MAX_VALUE_BYTES).unwrap_or_else(|| NOT_WORKED_OUT.to_owned())
    }

    pub fn pass_over_assignment(&mut self, sketch: &Sketch, doubt: &Doubt) {
        let variable = self.scope.change(sketch.variable);
        variable.doubt = Some(doubt.clone());
        variable.passed_over.add_passed_over(&Traced::passed_over(&sketch.words, doubt));

        if sketch.replaces {
            for (text, _) in variable.items.values_mut().flat_map(|value| &mut value.0) {
                *text = std::mem::take(text).assuming(Some(doubt));
            }
        }
    }

    /// Shell text that is not known may give a value to any variable that has none.
    pub fn expect_unread_text(&mut self, gap: &Arc<Gap>) {
        let doubt = Doubt::Assumed(gap.clone());
        for variable in self.scope.empty_variables() {
            let sketch = Sketch { variable, words: NOT_WORKED_OUT.to_owned(), replaces: false };
            self.pass_over_assignment(&sketch, &doubt);
        }
        self.scope.unread_text = Some(doubt);
    }

    /// Before a variable's value is replaced. In an assumed branch the old value may stay after all.
    pub fn forget_value(&mut self, name: Name) {
        let variable = self.scope.change(name);
        let Some(doubt) = &self.doubt else {
            (variable.passed_over, variable.doubt) = (Traced::default(), None);
            return;
        };

        let parts = variable.items.values().flat_map(|value| &value.0).map(|(text, _)| text);
        let old = Traced::join(parts, " ");
        if !old.is_empty() {
            variable.passed_over.add_passed_over(&old.into_passed_over(doubt));
        }
    }
}
