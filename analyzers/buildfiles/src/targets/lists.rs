//! Edits to a list between brackets whose items commas separate, in the style that it has.

use forelink_model::{Edit, Origin, Reader, Span, Word};

/// A list as it is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WrittenList {
    /// Up to and with its closing bracket.
    pub span: Span,
    pub items: Vec<Span>,
}

impl WrittenList {
    pub fn append(&self, texts: &[&str], reader: &Reader) -> Option<Edit> {
        match self.items.last() {
            Some(&last) => self.insert_after(last, texts, reader),
            None => Some(Edit::before(
                Span { start: self.span.end.checked_sub(1)?, ..self.span },
                texts.join(", "),
            )),
        }
    }

    /// Where `item` has a line to itself, each new item gets one.
    pub fn insert_after(&self, item: Span, texts: &[&str], reader: &Reader) -> Option<Edit> {
        let text = reader.read(item.file).ok()?;
        let (first_line, last_line) =
            (text.line_around(item.start as usize), text.line_around(item.end as usize));
        let indent = text.as_str().get(first_line.start..item.start as usize)?;
        if !indent.trim().is_empty() {
            return Some(Edit::after(item, format!(", {}", texts.join(", "))));
        }

        let rest_of_line = text.as_str().get(item.end as usize..last_line.end)?;
        if rest_of_line.split('#').next().is_some_and(|code| code.trim() == ",") {
            let lines: String = texts.iter().map(|new| format!("\n{indent}{new},")).collect();
            return Some(Edit::before(Span::at(item.file, last_line.end), lines));
        }
        Some(Edit::after(item, texts.iter().map(|new| format!(",\n{indent}{new}")).collect::<String>()))
    }

    /// Takes items out, each with one comma. A comment between items stays.
    pub fn remove(&self, gone: &[Span], reader: &Reader) -> Option<Vec<Edit>> {
        let text = reader.read(self.span.file).ok()?;
        let kept_last = self.items.iter().rposition(|item| !gone.contains(item));

        let mut edits = Vec::new();
        for (index, &item) in self.items.iter().enumerate().filter(|(_, item)| gone.contains(item)) {
            let line = text.line_around(item.start as usize);
            let (before, after) = (
                text.as_str().get(line.start..item.start as usize)?,
                text.as_str().get(item.end as usize..)?,
            );
            let comma = after.len()
                - after
                    .trim_start_matches(' ')
                    .strip_prefix(',')
                    .map_or(after.len(), |it| it.trim_start_matches(' ').len());

            let range = if before.trim().is_empty() && after[comma..].starts_with('\n') && comma > 0 {
                line.start..item.end as usize + comma + 1
            } else if comma == 0
                && kept_last.is_some_and(|kept| kept + 1 == index)
                && !before.trim().is_empty()
            {
                self.items[index - 1].end as usize..item.end as usize
            } else {
                item.start as usize..item.end as usize + comma
            };
            edits.push(Edit::delete(Span::new(item.file, range)));
        }
        Some(edits)
    }
}

/// Turns a word into `text` by changing only bytes that stand in a file. `-arch=sm_` and `'35'` may stand apart.
pub(crate) fn respell(word: &Word, text: &str) -> Option<Edit> {
    let old = word.as_str();
    let same_start = old.bytes().zip(text.bytes()).take_while(|(old, new)| old == new).count();
    let rests = old.bytes().skip(same_start).rev().zip(text.bytes().skip(same_start).rev());
    let same_end = rests.take_while(|(old, new)| old == new).count();

    let mut start = 0;
    for piece in &word.pieces {
        let end = start + piece.len as usize;
        if let Origin::Written(span) = piece.origin
            && start <= same_start
            && old.len() - same_end <= end
        {
            let new = text.get(start..text.len().checked_sub(old.len() - end)?)?;
            return (!new.contains(['\'', '"', '\\'])).then(|| Edit::replace(span, new));
        }
        start = end;
    }
    None
}

/// Insertions at one place become one edit, in the order in which they were given.
pub(crate) fn in_order(mut edits: Vec<Edit>) -> Vec<Edit> {
    edits.sort_by_key(|edit| edit.span);
    edits.dedup_by(|next, first| {
        let is_same_place = first.span == next.span && first.span.range().is_empty();
        if is_same_place {
            first.text.push_str(&next.text);
        }
        is_same_place || next == first
    });
    edits
}
