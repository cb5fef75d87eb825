//! Properties as the generator reads them.

use forelink_model::{Doubt, Gap, GapKind, Name, Word};

use super::Generator;
use super::expression::Context;
use crate::cmake::language::values;
use crate::cmake::project::TargetId;
use crate::shell;
use crate::targets::Doubts;
use crate::traced::Traced;

impl Generator<'_, '_> {
    /// Notes a doubt that no word of the command at hand will carry.
    pub(super) fn suspect(&self, doubt: Option<&Doubt>) {
        let noted = &mut self.doubt.borrow_mut().whole;
        *noted = noted.take().or_else(|| doubt.map(|doubt| Doubt::Assumed(doubt.gap().clone())));
    }

    pub(super) fn inherit(&self, doubts: &Doubts) {
        self.suspect(doubts.whole.as_ref());
        self.spend(doubts.passed_over.len() / 16);
        self.doubt.borrow_mut().passed_over.extend_from_slice(&doubts.passed_over);
    }

    /// Notes what a value may also hold, and gives the rest. `flag` is what goes before each of its items.
    fn without_vanished(&self, mut value: Traced, flag: &str) -> Traced {
        self.doubt.borrow_mut().passed_over.extend(value.passed_over_words(flag));
        value.take_passed_over();
        self.suspect(value.runs().iter().filter(|run| run.is_empty()).find_map(|run| run.doubt.as_ref()));
        value
    }

    pub(super) fn items(&self, value: Option<&Traced>, context: Context) -> Vec<Traced> {
        self.items_after("", value, context)
    }

    pub(super) fn items_after(&self, flag: &str, value: Option<&Traced>, context: Context) -> Vec<Traced> {
        let Some(value) = value else { return Vec::new() };
        let value = self.without_vanished(self.evaluate(value, context), flag);
        values::items(&value).map(|item| item.trim()).filter(|item| !item.is_empty()).collect()
    }

    pub(super) fn list(&self, target: TargetId, property: &str, context: Context) -> Vec<Traced> {
        let flag = if property.ends_with("COMPILE_DEFINITIONS") { "-D" } else { "" };
        self.items_after(flag, self.project.targets[target].properties.get(property), context)
    }

    /// `None` where the property is not set.
    pub(super) fn switch(&self, target: TargetId, property: &str) -> Option<bool> {
        let value = self.project.targets[target].properties.get(property)?;
        self.suspect(value.doubt().as_ref());
        Some(!values::is_false(value.as_str())).filter(|_| !value.is_empty())
    }

    /// A string of flags, as the shell that runs the command splits it.
    pub(super) fn flags(&self, line: Option<&Traced>) -> Vec<Word> {
        let Some(line) = line else { return Vec::new() };
        let words = shell::split_quoted(&self.without_vanished(line.clone(), ""));
        let Some(first) =
            words.iter().position(|word| word.as_str().contains('`') || word.as_str().contains("$("))
        else {
            return words;
        };

        let last =
            words.iter().rposition(|word| word.as_str().contains(['`', ')'])).unwrap_or(first).max(first);
        let span = words[first].span().unwrap_or(self.span);
        let gap = Gap::new(
            GapKind::NotEvaluated,
            words[first].text,
            span,
            "flags that make or the shell would expand were not evaluated",
        )
        .shared();
        [&words[..first], &[Traced::unknown(words[first].as_str(), gap).to_word()], &words[last + 1..]]
            .concat()
    }

    /// The flags of a variable such as `CMAKE_C_FLAGS`, then those for the build type.
    pub(super) fn configured_flags(&self, target: TargetId, variable: &str) -> Vec<Word> {
        let directory = self.project.targets[target].directory;
        let build_type = self.project.variable_text(directory, "CMAKE_BUILD_TYPE").to_ascii_uppercase();
        let of = |name: &str| {
            let value = self
                .project
                .variable(directory, name)
                .map(|it| spaced(it).through(Name::from(name), None, None));
            self.flags(value.as_ref())
        };
        [of(variable), of(&format!("{variable}_{build_type}"))].concat()
    }
}

/// An option, or the several that `SHELL:` holds.
pub fn option_words(option: &Traced) -> Vec<Word> {
    match option.as_str().strip_prefix("SHELL:") {
        Some(line) => shell::split_quoted(&option.slice_of(line)),
        None => vec![option.to_word()],
    }
}

/// Flags that were given as a list are a fault of their own, and are otherwise read as they were meant.
fn spaced(flags: &Traced) -> Traced {
    let is_list = flags.as_str().contains(';') && !flags.as_str().contains(['"', '\'', '\\']);
    if is_list { Traced::join(values::items(flags), " ") } else { flags.clone() }
}
