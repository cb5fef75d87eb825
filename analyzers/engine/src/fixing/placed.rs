//! Where the edits of a trial stand, in the files as they were and as they become.

use forelink_model::{Edit, Span};

pub(super) struct PlacedEdit {
    pub edit: Edit,
    /// Its text in the edited file.
    pub written: Span,
    /// The attempts that make it, by their places in the batch.
    pub owners: Vec<usize>,
}

/// Sorted by place. An edit that several attempts make is there once.
pub(super) struct PlacedEdits(pub Vec<PlacedEdit>);

impl PlacedEdits {
    pub fn new<'e>(attempts: impl Iterator<Item = &'e [Edit]>) -> Self {
        let mut owners = indexmap::IndexMap::<&Edit, Vec<usize>>::new();
        for (owner, edits) in attempts.enumerate() {
            for edit in edits {
                owners.entry(edit).or_default().push(owner);
            }
        }
        owners.sort_by(|first, _, second, _| first.span.cmp(&second.span));

        let mut placed: Vec<PlacedEdit> = Vec::new();
        for (edit, owners) in owners {
            let start = match placed.last().filter(|last| last.edit.span.file == edit.span.file) {
                Some(last) => last.written.end + edit.span.start.saturating_sub(last.edit.span.end),
                None => edit.span.start,
            };
            let written = Span { start, end: start + edit.text.len() as u32, ..edit.span };
            placed.push(PlacedEdit { edit: edit.clone(), written, owners });
        }
        Self(placed)
    }

    /// The last edit that starts at or before a place of the edited files.
    fn last_before(&self, place: Span) -> Option<&PlacedEdit> {
        let count =
            self.0.partition_point(|it| (it.written.file, it.written.start) <= (place.file, place.start));
        self.0[..count].last().filter(|it| it.written.file == place.file)
    }

    /// The edit that wrote a place of the edited files.
    pub fn author_of(&self, place: Span) -> Option<&PlacedEdit> {
        self.last_before(place).filter(|it| !it.edit.text.is_empty() && it.written.contains(place))
    }

    /// The edit that replaced a place of the files as they were.
    pub fn remover_of(&self, place: Span) -> Option<&PlacedEdit> {
        let count =
            self.0.partition_point(|it| (it.edit.span.file, it.edit.span.start) < (place.file, place.end));
        self.0[..count].last().filter(|it| it.edit.span.file == place.file && it.edit.span.end > place.start)
    }

    /// Adds to `edits` a further one, which was made for the edited files. False where it cuts across another.
    pub fn amend(&self, edits: &mut Vec<Edit>, further: &Edit) -> bool {
        let span = further.span;
        let earlier = self.last_before(span);
        if let Some(host) = earlier.filter(|it| it.written.contains(span) && span.start < it.written.end) {
            let Some(own) = edits.iter_mut().find(|own| **own == host.edit) else { return false };
            let offset = host.written.start as usize;
            own.text.replace_range(span.start as usize - offset..span.end as usize - offset, &further.text);
            return true;
        }

        let is_clear = earlier.is_none_or(|it| it.written.end <= span.start)
            && self.last_before(span.at_end()).map(|it| it.written) == earlier.map(|it| it.written);
        if !is_clear {
            return false;
        }

        let start = earlier.map_or(span.start, |it| it.edit.span.end + (span.start - it.written.end));
        edits
            .push(Edit::replace(Span { start, end: start + (span.end - span.start), ..span }, &further.text));
        edits.sort_by_key(|edit| edit.span);
        true
    }
}

#[cfg(test)]
mod tests {
    use forelink_model::{FilePath, Text};

    use super::*;

    #[test]
    fn a_further_edit_is_carried_back_to_the_first_text() {
        let edit = |range, text| Edit::replace(Span::new(FilePath::new("/f"), range), text);
        let mut edits = vec![edit(0..1, "long")];
        let placed = PlacedEdits::new([edits.as_slice()].into_iter());

        assert!(placed.amend(&mut edits, &edit(7..8, "C")));
        assert!(!placed.amend(&mut edits, &edit(2..6, "across")));
        assert!(placed.amend(&mut edits, &edit(1..2, "O")));
        assert_eq!(Text::new("a b c").edited(&edits).unwrap().as_str(), "lOng b C");
    }
}
