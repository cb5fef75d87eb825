//! Keeps an edit to fixed-form Fortran within the statement field, and what follows that field in its columns.

use forelink_model::{Edit, Span, Text};

const CONTINUATION: &str = "     &";

/// The columns that a tab among the first six stands for.
const MARGIN: usize = 6;

/// The same edits of one file, sorted, with whole lines replaced where columns would otherwise shift.
pub(super) fn keep_columns(text: &Text, edits: &[Edit], width: usize) -> Option<Vec<Edit>> {
    let lines_of = |edit: &Edit| {
        let (first, last) =
            (text.line_around(edit.span.start as usize), text.line_around(edit.span.end as usize));
        Span::new(edit.span.file, first.start..last.end)
    };

    let mut kept = Vec::new();
    for group in edits.chunk_by(|first, second| lines_of(second).start <= lines_of(first).end) {
        let lines = lines_of(group.first()?).cover(lines_of(group.last()?));
        let (code, fields) = edited_code(text, lines, group, width)?;
        if fields.iter().all(|field| field.is_empty())
            && code.lines().all(|line| split(line, width).1.is_empty())
        {
            kept.extend_from_slice(group);
        } else {
            kept.push(Edit::replace(lines, laid_out(&code, &fields, width)));
        }
    }
    Some(kept)
}

/// The lines after the edits and without their sequence fields, and those fields.
fn edited_code<'t>(
    text: &'t Text,
    lines: Span,
    edits: &[Edit],
    width: usize,
) -> Option<(String, Vec<&'t str>)> {
    let (mut code, mut fields) = (String::new(), Vec::new());
    let (mut start, mut done) = (lines.start as usize, lines.start as usize);
    let mut edits = edits.iter().peekable();

    for line in text.slice(lines).split('\n') {
        let (statement, field) = split(line, width);
        let (end_of_code, end) = (start + statement.len(), start + line.len());
        while let Some(edit) = edits.next_if(|edit| edit.span.start as usize <= end) {
            code += text.as_str().get(done.min(end_of_code)..end_of_code.min(edit.span.start as usize))?;
            code += &edit.text;
            done = edit.span.end as usize;
        }

        if done <= end {
            code += text.as_str().get(done.min(end_of_code)..end_of_code)?;
            code.push('\n');
            done = end + 1;
        }
        fields.push(field);
        start = end + 1;
    }
    code.pop();
    Some((code, fields))
}

fn laid_out(code: &str, fields: &[&str], width: usize) -> String {
    let mut lines = Vec::new();
    for line in code.split('\n') {
        // Blanks mean nothing in fixed form, and a string goes on from the last column, so any line breaks there.
        let mut line = line.trim_end().to_owned();
        while let (statement, rest) = split(&line, width)
            && !rest.is_empty()
        {
            lines.push(statement.to_owned());
            line = format!("{CONTINUATION}{rest}");
        }
        lines.push(line);
    }

    for (line, field) in lines.iter_mut().zip(fields).filter(|(_, field)| !field.is_empty()) {
        let used = line.len() + columns_of_tab(line);
        *line = format!("{line}{}{field}", " ".repeat(width.saturating_sub(used)));
    }
    lines.join("\n")
}

/// A line's statement field, and what stands beyond it. A comment may run on.
fn split(line: &str, width: usize) -> (&str, &str) {
    let is_comment = line.starts_with(['c', 'C', '*', '!', '#']);
    match line.split_at_checked(width.saturating_sub(columns_of_tab(line)).max(CONTINUATION.len() + 1)) {
        Some((statement, rest)) if !is_comment && !has_comment(statement) && !rest.trim().is_empty() => {
            (statement, rest)
        }
        _ => (line, ""),
    }
}

fn has_comment(statement: &str) -> bool {
    let mut quote = None;
    statement.chars().skip(MARGIN).any(|character| {
        match (character, quote) {
            ('\'' | '"', None) => quote = Some(character),
            (_, Some(open)) if open == character => quote = None,
            _ => {}
        }
        character == '!' && quote.is_none()
    })
}

/// How many more columns than characters the margin takes.
fn columns_of_tab(line: &str) -> usize {
    line.bytes().take(MARGIN).position(|byte| byte == b'\t').map_or(0, |tab| MARGIN - 1 - tab)
}

#[cfg(test)]
mod tests {
    use forelink_model::FilePath;

    use super::*;

    fn after(text: &str, old: &str, new: &str) -> String {
        let start = text.find(old).unwrap();
        let edit = Edit::replace(Span::new(FilePath::new("/a.f"), start..start + old.len()), new);
        let text = Text::new(text);
        text.edited(&keep_columns(&text, &[edit], 20).unwrap()).unwrap().as_str().to_owned()
    }

    #[test]
    fn a_sequence_field_stays_in_its_columns() {
        let text = "      INTEGER*8 K   A010\n      END           A020\n";
        assert_eq!(after(text, "INTEGER*8", "REAL"), "      REAL K        A010\n      END           A020\n");
        assert!(
            after(text, "K", "K, LONGER").starts_with("      INTEGER*8 K, LA010\n     &ONGER\n      END")
        );
    }

    #[test]
    fn a_continued_statement_keeps_a_field_for_each_line_that_is_left() {
        let text = "      REAL A,       A010\n     & B            A020\n";
        assert_eq!(
            after(text, "REAL A,       A010\n     & B", "REAL*8 A\n      REAL B"),
            "      REAL*8 A      A010\n      REAL B        A020\n"
        );
    }

    #[test]
    fn a_comment_may_run_on() {
        assert_eq!(after("      REAL K ! the count\n", "REAL", "REAL*8"), "      REAL*8 K ! the count\n");
    }
}
