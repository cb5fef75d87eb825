//! The conditions that a fault is under, as CMake writes them.

use std::sync::Arc;

use forelink_model::{Edit, Guard, Name, Span};
use indexmap::IndexSet;

use super::Fixer;
use super::style::{Style, quoted};
use crate::cmake::language::syntax::{self, Block, Invocation, Node};
use crate::cmake::language::values;

impl Fixer<'_> {
    /// The arguments of an `if` that holds under all the guards.
    pub(super) fn test_of(&self, guards: &[&Guard]) -> Option<Name> {
        let mut tests = IndexSet::new();
        for guard in guards {
            tests.insert(self.test_of_one(guard)?);
        }

        let is_alone = tests.len() == 1;
        let enclosed =
            |test: String| if is_alone || !test.contains(" OR ") { test } else { format!("({test})") };
        let tests: Vec<_> = tests.into_iter().map(enclosed).collect();
        (!tests.is_empty()).then(|| Name::from(&tests.join(" AND ")))
    }

    fn test_of_one(&self, guard: &Guard) -> Option<String> {
        let variable = guard.variable.map(|name| name.as_str());
        if let Some(package) = variable.and_then(|name| name.strip_prefix("CMAKE_DISABLE_FIND_PACKAGE_")) {
            return Some(format!("{package}_FOUND"));
        }

        let text_of =
            |span| self.reader.read(Span::at_start(span).file).map(|text| text.slice(span).to_owned());
        if let Some(condition) = guard.deciding(|span| text_of(span).unwrap_or_default()) {
            let text = text_of(condition.span).ok()?;
            let test =
                text.split_once('(')?.1.strip_suffix(')')?.split_whitespace().collect::<Vec<_>>().join(" ");
            return match (condition.holds, test.strip_prefix("NOT ")) {
                _ if test.contains('#') => None,
                (true, _) => Some(test),
                (false, Some(plain)) if !plain.contains(' ') => Some(plain.to_owned()),
                (false, _) if !test.contains(' ') => Some(format!("NOT {test}")),
                (false, _) => Some(format!("NOT ({test})")),
            };
        }

        let (variable, value) = (variable?, self.project.variable_text(0, variable?));
        Some(match value {
            _ if values::is_true(value) => variable.to_owned(),
            _ if values::is_false(value) => format!("NOT {variable}"),
            _ => format!("{variable} STREQUAL \"{}\"", quoted(value).trim_matches('"')),
        })
    }

    /// The commands that run whenever `branch` does or, for an empty span, whenever its file does.
    pub(super) fn commands_in(&self, branch: Span) -> Vec<Arc<Invocation>> {
        let Ok(text) = self.reader.read(branch.file) else { return Vec::new() };
        let Ok(whole) = syntax::parse(branch.file, text.as_str()) else { return Vec::new() };

        let body = if branch.range().is_empty() { Some(whole) } else { body_of(&whole, branch) };
        let mut commands = Vec::new();
        for node in body.iter().flat_map(|body| body.iter()) {
            if let Node::Call(call) = node {
                commands.push(call.clone());
            }
        }
        commands
    }

    /// Puts new commands, which are all for one place, within an `if` of their own.
    pub(super) fn enclosed(&self, test: Name, commands: &[Edit], model: Span) -> Option<Edit> {
        let (first, style) = (commands.first()?, Style::of(model, self.reader)?);
        let (indent, deeper) = (style.indentation(model), style.one_level());

        let mut text = style.command("if", &test);
        for line in commands.iter().flat_map(|edit| edit.text.lines()).filter(|line| !line.trim().is_empty())
        {
            text += &format!("\n{indent}{deeper}{}", line.trim_start());
        }
        text += &format!("\n{indent}{}", style.command("endif", ""));

        let follows = first.text.starts_with('\n');
        Some(Edit::replace(
            first.span,
            if follows { format!("\n{indent}{text}") } else { format!("{text}\n{indent}") },
        ))
    }
}

fn body_of(block: &Block, branch: Span) -> Option<Block> {
    for node in block.iter() {
        let Node::If(branches, _) = node else { continue };
        for (head, body) in branches {
            let found =
                if head.span.end == branch.start { Some(body.clone()) } else { body_of(body, branch) };
            if found.is_some() {
                return found;
            }
        }
    }
    None
}
