//! New text in the style of the text around it.

use std::sync::Arc;

use forelink_model::{Edit, Reader, Span, Text};

pub struct Style {
    pub text: Arc<Text>,
    is_upper_case: bool,
    has_space: bool,
}

impl Style {
    /// Of the command that starts at `command`.
    pub fn of(command: Span, reader: &Reader) -> Option<Self> {
        let text = reader.read(command.file).ok()?;
        let name = text.slice(command).split('(').next()?;
        let (is_upper_case, has_space) = (!name.contains(char::is_lowercase), name.ends_with(' '));
        Some(Self { text, is_upper_case, has_space })
    }

    /// What stands before a place in its line.
    fn lead(&self, span: Span) -> &str {
        self.text.slice(Span::new(
            span.file,
            self.text.line_around(span.start as usize).start..span.start as usize,
        ))
    }

    pub fn indentation(&self, span: Span) -> &str {
        let lead = self.lead(span);
        &lead[..lead.len() - lead.trim_start().len()]
    }

    /// The end of the line on which `span` ends, after any comment.
    pub fn line_end(&self, span: Span) -> Span {
        Span::at(span.file, self.text.line_around(span.end as usize).end)
    }

    /// How far the file indents the body of a block.
    pub fn one_level(&self) -> &str {
        let indented = self.text.as_str().lines().filter(|line| line.contains('('));
        let mut indents = indented.map(|line| &line[..line.len() - line.trim_start().len()]);
        indents.find(|indent| matches!(*indent, "  " | "   " | "    " | "\t")).unwrap_or("  ")
    }

    pub fn command(&self, name: &str, arguments: &str) -> String {
        let name = if self.is_upper_case { name.to_uppercase() } else { name.to_owned() };
        format!("{name}{}({arguments})", if self.has_space { " " } else { "" })
    }

    pub fn command_after(&self, anchor: Span, name: &str, arguments: &str) -> Edit {
        Edit::replace(
            self.line_end(anchor),
            format!("\n{}{}", self.indentation(anchor), self.command(name, arguments)),
        )
    }

    pub fn command_before(&self, anchor: Span, name: &str, arguments: &str) -> Edit {
        Edit::before(anchor, format!("{}\n{}", self.command(name, arguments), self.indentation(anchor)))
    }

    /// On a line of its own where the last argument, or the last property, has one.
    pub fn argument_after(&self, last: Span, text: &str) -> Edit {
        let lead = self.lead(last);
        if lead.contains('(') || lead.split_whitespace().count() > text.matches(' ').count() {
            return Edit::after(last, format!(" {text}"));
        }
        let rest = self.text.slice(last.at_end().cover(self.line_end(last)));
        let place = if rest.trim_start().starts_with('#') { self.line_end(last) } else { last.at_end() };
        Edit::replace(place, format!("\n{}{text}", self.indentation(last)))
    }
}

/// One argument, which CMake takes as it is.
pub fn quoted(text: &str) -> String {
    after_reference("", text)
}

/// One argument that forelink has put together, which may start with a reference such as `${CUDA_LIBRARIES}`.
pub fn quoted_item(text: &str) -> String {
    let name = text.strip_prefix("${").and_then(|rest| rest.split_once('}')).map(|(name, _)| name);
    let (reference, rest) = text.split_at(name.map_or(0, |name| name.len() + "${}".len()));
    after_reference(reference, rest)
}

fn after_reference(reference: &str, rest: &str) -> String {
    let text = format!("{reference}{rest}");
    let escaped = rest
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace("${", "\\${")
        .replace("$ENV{", "\\$ENV{")
        .replace(';', "\\;");
    let needs_quotes = text.is_empty()
        || escaped != rest
        || text.starts_with('[')
        || text.contains(|it: char| it.is_whitespace() || "()#".contains(it));
    if needs_quotes { format!("\"{reference}{escaped}\"") } else { text }
}
