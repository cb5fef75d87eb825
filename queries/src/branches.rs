//! The branches of the preprocessor's conditionals.

use std::ops::Range;

use crate::is_name_character;

/// In the order in which they start, so an outer one stands before those within it.
#[derive(Default)]
pub struct Branches<'t>(Vec<Branch<'t>>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch<'t> {
    /// From its directive to the next of the same conditional.
    pub range: Range<usize>,
    /// `ifdef`, `elif`. For an `#else`, this and the condition are those of the branch before it.
    pub keyword: &'t str,
    pub condition: &'t str,
    pub is_else: bool,
}

impl<'t> Branches<'t> {
    /// For Fortran, whose preprocessor takes every line that starts with `#`.
    pub fn of_lines(text: &'t str) -> Self {
        let starts_line = |&at: &usize| at == 0 || text.as_bytes()[at - 1] == b'\n';
        Self::of_directives(text, text.match_indices('#').map(|(at, _)| at).filter(starts_line))
    }

    /// `directives` are the offsets of their `#`, in order.
    pub(crate) fn of_directives(text: &'t str, directives: impl IntoIterator<Item = usize>) -> Self {
        let (mut branches, mut open) = (Vec::<Branch>::new(), Vec::<usize>::new());
        for start in directives {
            let (keyword, condition) = split(text.get(start..).unwrap_or_default());
            let mut branch = Branch { range: start..text.len(), keyword, condition, is_else: false };

            if matches!(keyword, "elif" | "elifdef" | "elifndef" | "else" | "endif") {
                let Some(before) = open.pop().and_then(|index| branches.get_mut(index)) else { continue };
                before.range.end = start;
                if keyword == "else" {
                    branch = Branch { range: branch.range, is_else: true, ..before.clone() };
                }
            }
            if matches!(keyword, "if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef" | "else") {
                open.push(branches.len());
                branches.push(branch);
            }
        }
        Self(branches)
    }

    /// Outermost first.
    pub fn around(&self, offset: usize) -> impl Iterator<Item = &Branch<'t>> {
        self.0.iter().filter(move |branch| branch.range.contains(&offset))
    }
}

/// A directive's keyword, and the rest of it without a comment.
fn split(directive: &str) -> (&str, &str) {
    let mut line_ends = directive.match_indices('\n').map(|(at, _)| at);
    let end = line_ends.find(|&at| !directive[..at].ends_with('\\')).unwrap_or(directive.len());
    let line = directive[..end].trim_start_matches(['#', ' ', '\t']);
    let (keyword, rest) = line.split_at(line.find(|it| !is_name_character(it)).unwrap_or(line.len()));
    let comment = ["/*", "//"].iter().filter_map(|start| rest.find(start)).min();
    (keyword, rest[..comment.unwrap_or(rest.len())].trim())
}

impl<'t> Branch<'t> {
    /// Where it tests just one macro: that macro, and whether the branch needs it set.
    pub fn switch(&self) -> Option<(&'t str, bool)> {
        let negated = self.condition.strip_prefix('!');
        let test = negated.unwrap_or(self.condition).trim_start();
        let operand = test.strip_prefix("defined").filter(|rest| rest.starts_with([' ', '(']));
        let name = operand.unwrap_or(test).trim_matches([' ', '(', ')']);

        let is_name = name.chars().all(is_name_character) && name.starts_with(|it: char| !it.is_numeric());
        let negations = [negated.is_some(), self.keyword.ends_with("ndef"), self.is_else];
        is_name.then(|| (name, negations.iter().filter(|&&it| it).count() % 2 == 0))
    }
}

impl std::fmt::Display for Branch<'_> {
    /// As Markdown: "`#ifdef USE_MPI`".
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts: Vec<_> = self.condition.split_whitespace().filter(|&part| part != "\\").collect();
        let lead = if self.is_else { "the `#else` of " } else { "" };
        write!(formatter, "{lead}`#{} {}`", self.keyword, parts.join(" "))
    }
}
