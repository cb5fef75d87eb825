//! The value of a build file's variable, and where that came from.

use forelink_buildfiles::{Observer, Reading};
use forelink_model::{Name, Reader, Span, Text};

use super::cursor::word_at;
use crate::control::contained;
use crate::written::Syntax;
use crate::{Analysis, CheckedBuild};

#[derive(Debug)]
pub struct VariableInfo {
    pub span: Span,
    pub name: Name,
    /// Several where configurations, targets or the turns of a loop differ.
    pub values: Vec<VariableValue>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct VariableValue {
    /// `None` where it has no value.
    pub text: Option<String>,
    pub source: ValueSource,
    /// What forelink could not know about it.
    pub doubt: Option<String>,
    pub configurations: Vec<Name>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum ValueSource {
    /// The start of each line that supplied a part.
    Assigned(Vec<Span>),
    /// `forelink.toml`, the editor's settings or `-D`.
    Settings,
    Environment,
    /// The build tool, or the script or Makefile that runs it.
    Tool,
}

impl Analysis {
    pub fn variable_at(&self, place: Span) -> Option<VariableInfo> {
        let text = self.files.read(place.file).ok()?;
        let span = word_at(&text, place).filter(|&span| may_be_variable(&text, span))?;
        let name = Name::from(text.slice(span));

        let mut values: Vec<VariableValue> = Vec::new();
        for build in self.builds_reading(place.file) {
            let observer = Observer::of_variable(name);
            build.observe(self, &observer);
            for reading in self.readings_for(span, observer.readings()) {
                let new = self.value_of(name, reading, build);
                match values.iter_mut().find(|old| (&old.text, &old.source) == (&new.text, &new.source)) {
                    Some(old) if old.configurations.last() == new.configurations.last() => {}
                    Some(old) => old.configurations.extend(new.configurations),
                    None => values.push(new),
                }
            }
        }
        (!values.is_empty()).then_some(VariableInfo { span, name, values })
    }

    /// Those made at this very reference, else the final ones, else all.
    fn readings_for(&self, span: Span, all: Vec<Reading>) -> Vec<Reading> {
        let is_here = |used: Span| {
            self.files.real(used.file) == self.files.real(span.file)
                && used.contains(Span { file: used.file, ..span })
        };
        let (here, others): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| it.used_at.is_some_and(is_here));
        if !here.is_empty() {
            return here;
        }
        let (last, used): (Vec<_>, Vec<_>) = others.into_iter().partition(|it| it.used_at.is_none());
        if last.is_empty() { used } else { last }
    }

    fn value_of(&self, name: Name, reading: Reading, build: &CheckedBuild) -> VariableValue {
        // CMake's own modules are in no file.
        let line_of = |span: &Span| {
            let text = self.files.read(span.file).ok()?;
            Some(Span::at(span.file, text.line_around(span.start as usize).start))
        };
        let mut lines: Vec<_> = reading.assigned_at.iter().filter_map(line_of).collect();
        lines.dedup();

        let options = &build.planned.configuration.build;
        let source = if !lines.is_empty() {
            ValueSource::Assigned(lines)
        } else if options.defines.iter().any(|(defined, _)| name == defined.as_str()) {
            ValueSource::Settings
        } else if options.environment.get(&name).is_some_and(|own| reading.value.as_deref() == Some(own)) {
            ValueSource::Environment
        } else {
            ValueSource::Tool
        };
        let doubt = reading.gap.map(|gap| gap.message.clone());
        VariableValue {
            text: reading.value,
            source,
            doubt,
            configurations: Vec::from_iter(build.configuration()),
        }
    }
}

impl CheckedBuild {
    /// Evaluates the build files again.
    pub(super) fn observe(&self, analysis: &Analysis, observer: &Observer) {
        let (entry, options) = (self.entry(), &self.planned.configuration.build);
        let reader = Reader::new(&analysis.files);
        let observe = || forelink_buildfiles::observe(entry, options, self.toolchain(), &reader, observer);
        // The check itself reports a front end that fails.
        let _ = contained(Span::at(entry.file, 0), observe);
    }
}

/// Evaluating a large build takes too long to do for every word that the pointer crosses.
fn may_be_variable(text: &Text, word: Span) -> bool {
    let line = text.line_around(word.start as usize);
    let (before, after) =
        (&text.as_str()[line.start..word.start as usize], &text.as_str()[word.end as usize..line.end]);
    if Syntax::of(word.file, text.as_str()) != Syntax::Build || before.trim_start().starts_with('#') {
        return false;
    }

    let name = text.slice(word);
    let is_assigned = after.trim_start().trim_start_matches([':', '+', '?', '!']).starts_with('=');
    let is_referred_to =
        || ["$", "$(", "${"].iter().any(|sign| text.as_str().contains(&format!("{sign}{name}")));
    let is_in_capitals = !name.contains(char::is_lowercase);
    !before.ends_with(['-', '.', '/'])
        && !name.starts_with(char::is_numeric)
        && (is_assigned
            || is_in_capitals
            || before.ends_with('(')
            || is_referred_to()
            || word.file.extension() == "build")
}
