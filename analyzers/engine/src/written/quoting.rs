//! Tells the text in a string from that in a comment.

use std::cell::OnceCell;

use forelink_model::FilePath;
use forelink_queries::{Context, Dialect, Written};

use super::Syntax;

pub(crate) struct Quoting<'t> {
    file: FilePath,
    text: &'t str,
    syntax: Syntax,
    parsed: OnceCell<Written<'t>>,
}

impl<'t> Quoting<'t> {
    pub fn new(file: FilePath, text: &'t str) -> Self {
        Self { file, text, syntax: Syntax::of(file, text), parsed: OnceCell::new() }
    }

    pub fn is_in_string(&self, offset: usize) -> bool {
        let Some((before, after)) = self.text.split_at_checked(offset) else { return false };
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        match self.syntax {
            Syntax::C => {
                // Most comments have no quote before them, and then no query need be compiled.
                let (above, line) = before.split_at(line_start);
                let may_be_quoted = line.contains('"') || above.ends_with("\\\n") || above.contains("R\"");
                let parse = || Written::read(self.text, Dialect::of_suffix(self.file.extension()));
                may_be_quoted && self.parsed.get_or_init(parse).context_at(offset) == Context::String
            }
            Syntax::Fortran => is_in_fortran_string(before),
            Syntax::Build => {
                let rest_of_line = after.lines().next().unwrap_or_default();
                // To Make a quote is any other character, so one that is never closed hides no comment.
                open_quote(&before[line_start..], '#', None).is_some_and(|quote| rest_of_line.contains(quote))
            }
        }
    }
}

/// A string goes on over the lines that end in `&`.
fn is_in_fortran_string(before: &str) -> bool {
    let mut lines = before.rsplit('\n');
    let own = lines.next().unwrap_or_default();
    let is_fixed_comment = own.starts_with('*') || own.starts_with(['c', 'C']) && !own.contains('!');
    let continued: Vec<_> = lines.take_while(|line| line.trim_end().ends_with('&')).collect();

    let open = continued.iter().rev().fold(None, |quote, line| open_quote(line, '!', quote));
    !is_fixed_comment && open_quote(own, '!', open).is_some()
}

/// The quote that is open at the end of `line`, given the one that is open at its start.
fn open_quote(line: &str, comment: char, mut quote: Option<char>) -> Option<char> {
    let mut previous = ' ';
    for character in line.chars() {
        let is_escaped = previous == '\\' && comment == '#';
        match quote {
            _ if is_escaped => {}
            Some(open) if open == character => quote = None,
            None if matches!(character, '"' | '\'') => quote = Some(character),
            // `$#` and `${x#y}` start no comment.
            None if character == comment && (comment == '!' || previous.is_whitespace()) => return None,
            _ => {}
        }
        previous = if is_escaped { '.' } else { character };
    }
    quote
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_with_no_quote_before_it_needs_no_query() {
        let text = "#include \"a.h\"\nf(); // here\nputs(\"there\");\n";
        let quoting = Quoting::new(FilePath::new("/a.c"), text);
        assert!(!quoting.is_in_string(text.find("here").unwrap()) && quoting.parsed.get().is_none());
        assert!(quoting.is_in_string(text.find("there").unwrap()));
    }
}
