//! Changes to lists and lines, and the edits that carry them out in the file's own style.

use forelink_model::{Edit, Guard, Name, Span, StepId};
use indexmap::{IndexMap, IndexSet};

use super::Writer;
use super::list::{Dialect, Kind, List};
use super::spelling::{Token, spell};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Position {
    Before(Span),
    After(Span),
    /// After the last token of the list.
    End,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Change {
    Insert(List, Position, String),
    Remove(List, Span),
    /// A new line `head += words` after `line`, or before it.
    Append {
        head: String,
        line: Position,
        words: String,
    },
    /// A new line of `head`, `words` and `tail` that runs only under a condition.
    Guarded {
        block: Block,
        head: String,
        words: String,
        tail: &'static str,
    },
    Edit(Edit),
}

/// A place for new lines, and what goes around them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Block {
    pub place: Span,
    pub opening: String,
    pub indent: String,
    pub closing: String,
}

impl Change {
    pub fn insert(list: List, position: Position, tokens: &[Token]) -> Option<Self> {
        Some(Self::Insert(list, position, spell(tokens, list.kind, list.dialect)?))
    }
}

fn joined(words: &IndexSet<&str>, separator: &str) -> String {
    words.iter().copied().collect::<Vec<_>>().join(separator)
}

impl Writer<'_> {
    /// Equal changes make one edit, and so do those at one place.
    pub(super) fn render(&self, changes: &[Change]) -> Vec<Edit> {
        let mut insertions: IndexMap<_, IndexSet<&str>> = IndexMap::new();
        let mut removals: IndexMap<_, IndexSet<Span>> = IndexMap::new();
        let mut lines: IndexMap<_, IndexSet<&str>> = IndexMap::new();
        let mut blocks: IndexMap<_, IndexMap<_, IndexSet<&str>>> = IndexMap::new();
        let mut edits = IndexSet::new();

        for change in changes {
            match change {
                Change::Insert(list, position, words) => {
                    insertions.entry((*list, *position)).or_default().insert(words)
                }
                Change::Remove(list, token) => removals.entry(*list).or_default().insert(*token),
                Change::Append { head, line, words } => lines.entry((head, *line)).or_default().insert(words),
                Change::Guarded { block, head, words, tail } => {
                    blocks.entry(block).or_default().entry((head, tail)).or_default().insert(words)
                }
                Change::Edit(edit) => edits.insert(edit.clone()),
            };
        }

        for (Block { place, opening, indent, closing }, lines) in blocks {
            let lines = lines
                .iter()
                .map(|((head, tail), words)| format!("{indent}{head}{}{tail}", joined(words, " ")));
            edits.insert(Edit::before(
                *place,
                format!("{opening}{}{closing}", Vec::from_iter(lines).join("\n")),
            ));
        }

        let unquoted = insertions
            .keys()
            .map(|(list, _)| *list)
            .filter(|list| matches!(list.kind, Kind::Scalar(_, None)));
        let unquoted: IndexSet<_> = unquoted.map(|list| list.span).collect();
        let (opening, closing) = (
            unquoted.iter().map(|&value| Edit::before(value, "\"")),
            unquoted.iter().map(|&value| Edit::after(value, "\"")),
        );
        let inserted =
            insertions.iter().map(|((list, position), words)| self.insertion(*list, *position, words));

        let removed = removals.iter().flat_map(|(list, tokens)| self.removal(*list, tokens));
        let appended = lines.iter().filter_map(|((head, line), words)| match *line {
            Position::After(line) => Some(Edit::after(line, format!("\n{head} += {}", joined(words, " ")))),
            Position::Before(line) => {
                Some(Edit::before(line, format!("{head} += {}\n\n", joined(words, " "))))
            }
            Position::End => None,
        });
        merged(opening.chain(inserted).chain(closing).chain(removed).chain(appended).chain(edits).collect())
    }

    fn insertion(&self, list: List, position: Position, words: &IndexSet<&str>) -> Edit {
        let tokens = self.tokens(list);
        let (token, is_before) = match (position, tokens.last()) {
            (Position::Before(token), _) => (token, true),
            (Position::After(token), _) | (Position::End, Some(&token)) => (token, false),
            (Position::End, None) => {
                let space = if list.dialect == Dialect::Make && !matches!(list.kind, Kind::Scalar(..)) {
                    " "
                } else {
                    ""
                };
                return Edit::before(list.span, format!("{space}{}", joined(words, " ")));
            }
        };

        let separator = self.separator(&tokens, token);
        let text = joined(words, &separator);
        if is_before { Edit::before(token, text + &separator) } else { Edit::after(token, separator + &text) }
    }

    /// Where `token` has a line to itself, what ends a line of its list and starts the next. Otherwise a space.
    fn separator(&self, tokens: &[Span], token: Span) -> String {
        let index = tokens.partition_point(|own| own.start < token.start);
        let between = |first: usize| match tokens.get(first..first + 2)? {
            [before, after] => Some(self.text(Span { start: before.end, end: after.start, ..token })),
            _ => None,
        };

        let around: Vec<_> =
            [index.checked_sub(1).and_then(between), between(index)].into_iter().flatten().collect();
        let is_alone = around.iter().all(|gap| gap.contains('\n'));
        let Some((ending, indent)) = around
            .first()
            .filter(|_| is_alone)
            .and_then(|gap| Some((gap.split_once('\n')?.0, gap.rsplit_once('\n')?.1)))
        else {
            return " ".to_owned();
        };
        format!("{}\n{indent}", if ending.ends_with('\\') { " \\" } else { "" })
    }

    /// Each run of tokens goes with the blanks on one side of it.
    fn removal(&self, list: List, gone: &IndexSet<Span>) -> Vec<Edit> {
        let tokens = self.tokens(list);
        let is_blank = |gap: Span| {
            self.text(gap).chars().all(|character| character.is_whitespace() || character == '\\')
        };

        let is_on_one_line = |gap: Span| is_blank(gap) && !self.text(gap).contains('\n');
        let runs = tokens.chunk_by(|first, second| gone.contains(first) == gone.contains(second));
        let runs = runs
            .filter(|run| run.iter().all(|token| gone.contains(token)))
            .filter_map(|run| Some(run.first()?.cover(*run.last()?)));
        let widened = runs.map(|run| {
            let before = tokens.iter().rfind(|token| token.end <= run.start).map(|token| Span {
                start: token.end,
                end: run.start,
                ..run
            });
            let after = tokens.iter().find(|token| token.start >= run.end).map(|token| Span {
                start: run.end,
                end: token.start,
                ..run
            });
            let choices = [
                before.filter(|&gap| is_on_one_line(gap)),
                after.filter(|&gap| is_on_one_line(gap)),
                before,
                after,
            ];
            choices.into_iter().flatten().find(|&gap| is_blank(gap)).map_or(run, |gap| run.cover(gap))
        });
        widened.map(Edit::delete).collect()
    }

    /// Gives a Make variable that has no value these words, below the assignments that precede the step's rule.
    pub(super) fn define(&self, step: StepId, variable: Name, tokens: &[Token]) -> Option<Change> {
        let (rule, words) = (self.rule(step)?.place, spell(tokens, Kind::Variable(variable), Dialect::Make)?);
        let assignments = self
            .notes
            .make
            .assignments
            .iter()
            .filter(|(value, own)| own.is_top_level && value.file == rule.file);

        let first_rule =
            self.notes.make.rules.iter().map(|own| own.place).filter(|own| own.file == rule.file).min()?;
        let Some(above) =
            assignments.map(|(value, _)| *value).filter(|value| value.end <= first_rule.start).max()
        else {
            return Some(Change::Append {
                head: variable.to_string(),
                line: Position::Before(self.logical_line(rule)),
                words,
            });
        };

        let line = self.logical_line(above);
        // The new `=` goes under that of the line above, where that was padded to line up.
        let text = self.text(line);
        let width = text
            .find('=')
            .filter(|_| text.split('=').next().is_some_and(|head| head.contains("  ")))
            .unwrap_or(0)
            .saturating_sub(2);

        Some(Change::Append {
            head: format!("{:width$}", variable.as_str()),
            line: Position::After(line),
            words,
        })
    }

    /// New rules, after that of `step` so that the default goal stays what it is.
    pub(super) fn add_rule(&self, step: StepId, text: &str) -> Option<Change> {
        let end = self.end_of_rule(step)?;

        // In another configuration its prerequisites may be empty, or have no rules.
        let guards = self.circumstances.guards_of(step);
        let is_guarded = Guard::branches(&guards).iter().any(|branch| branch.contains(end));
        let conditional = self.conditional(&guards, Dialect::Make).filter(|_| !is_guarded);
        let (opening, closing) = conditional.unwrap_or_default();

        let is_followed_closely =
            !matches!(self.text(Span { end: end.end + 2, ..end }).as_str(), "" | "\n\n");
        Some(Change::Edit(Edit::after(
            end,
            format!("\n\n{opening}{text}{closing}{}", if is_followed_closely { "\n" } else { "" }),
        )))
    }

    /// The place after the recipe of the step's rule, and after the conditionals within it.
    /// For a rule in a template, it is the end of the file.
    pub(super) fn end_of_rule(&self, step: StepId) -> Option<Span> {
        let header = self.logical_line(self.rule(step)?.place.at_start());
        let text = self.reader.read(header.file).ok()?;
        let file_end = Span::at(header.file, text.as_str().trim_end().len());
        let (mut end, mut line, mut depth) = (header.at_end(), header, 0_usize);

        while line.end < file_end.end {
            line = self.logical_line(Span::at(line.file, line.end as usize + 1));
            match text.slice(line).split_ascii_whitespace().next().unwrap_or("#") {
                _ if text.slice(line).starts_with('\t') && depth == 0 => end = line.at_end(),
                _ if text.slice(line).starts_with('\t') => {}
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => depth += 1,
                "else" if depth > 0 => {}
                "endif" if depth > 0 => {
                    depth -= 1;
                    end = if depth == 0 { line.at_end() } else { end };
                }
                "endef" => return Some(file_end),
                word if word.starts_with('#') => {}
                _ => break,
            }
        }

        Some(if text.slice(header).contains("$$") || text.slice(header).contains("$(1)") {
            file_end
        } else {
            end
        })
    }

    /// A new command, on a line of its own before that of `step`.
    pub(super) fn add_command_before(&self, step: StepId, command: &str) -> Option<Change> {
        let (note, span) = (self.notes.of(step)?, self.command(step).span);
        let own = self.layout(step).route(0).first()?.token;
        let start = note
            .statement
            .into_iter()
            .chain([span])
            .find(|whole| whole.contains(own))
            .unwrap_or(own)
            .at_start();

        let line = self.logical_line(start);
        let guards = self.circumstances.guards_of(step);
        let is_guarded = Guard::branches(&guards).iter().any(|branch| branch.contains(start));
        let conditional = self.conditional(&guards, self.dialect(span)).filter(|_| !is_guarded);
        let (opening, closing) = conditional.unwrap_or_default();
        let before = self.text(Span { end: own.start, ..line });
        let indent = before.strip_suffix(before.trim_start()).unwrap_or_default();

        // A wrapper such as `time`, `$(EXEC)` or a function of the script may stand before the program.
        let has_operator = before.contains([';', '&', '|', '`']) || before.replace("$(", "").contains('(');
        let is_first_on_line = !has_operator
            && !before.contains('\n')
            && !before.split_ascii_whitespace().any(|word| {
                matches!(word, "if" | "elif" | "while" | "then" | "else" | "do" | "{")
                    || word.ends_with(')') && !word.contains('$')
            });

        Some(Change::Edit(match is_first_on_line {
            true => Edit::before(line, format!("{opening}{indent}{command}{closing}\n")),
            // It may follow a `cd`, or stand in a loop.
            false => Edit::before(own, format!("{command} && ")),
        }))
    }
}

/// Insertions at one place become one edit, in the order in which they were given.
fn merged(mut edits: Vec<Edit>) -> Vec<Edit> {
    edits.sort_by_key(|edit| edit.span);
    edits.dedup_by(|next, first| {
        let is_same_place = first.span == next.span && first.span.range().is_empty();
        if is_same_place {
            first.text.push_str(&next.text);
        }
        is_same_place
    });
    edits
}
