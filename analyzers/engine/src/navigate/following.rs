//! Carries a fix that renames something on to the mentions that its rule could not see.

use forelink_model::{Edit, Span};
use forelink_queries::is_name_character;

use super::cursor::recorded_at;
use super::family::Family;
use super::occurrences::{Form, Part};
use crate::Analysis;

impl Analysis {
    /// The further edits, in the inactive branches too, by which each name that `edits` change is changed throughout.
    pub(crate) fn following(&self, edits: &[Edit]) -> Vec<Edit> {
        let mut renamings: Vec<_> = edits.iter().filter_map(|edit| self.renaming_by(edit)).collect();
        if renamings.is_empty() {
            return Vec::new();
        }
        renamings.sort_by(|a, b| a.old.cmp(&b.old));

        let (scopes, mut further) = (self.scopes(), Vec::new());
        for same in renamings.chunk_by(|a, b| a.old == b.old) {
            let recorded: Vec<_> = same.iter().flat_map(|it| recorded_at(&scopes, it.span)).collect();
            let (Some((_, seed)), Some(first)) = (recorded.first(), same.first()) else { continue };
            let family = Family::of(&scopes, seed);
            let occurrences = family.occurrences(self, None);
            let Some(model) = occurrences.iter().find(|it| same.iter().any(|own| own.span == it.span)) else {
                continue;
            };

            // A misspelt use is its own file's fault. Only a definition takes every user with it.
            let renames_definition = recorded.iter().any(|(_, it)| it.is_definition());
            for it in &occurrences {
                let is_reached = renames_definition
                    || it.part != Part::Definition && same.iter().any(|own| own.span.file == it.span.file);
                let is_alike = match (model.form, it.form) {
                    (Form::Fortran { .. }, Form::Fortran { .. }) => {
                        self.text_at(it.span).eq_ignore_ascii_case(&first.old)
                    }
                    (ours, theirs) => ours == theirs && self.text_at(it.span) == first.old,
                };
                if is_reached && is_alike && !edits.iter().any(|edit| edit.span.contains(it.span)) {
                    further.push(Edit::replace(it.span, &first.new));
                }
            }
        }
        further
    }

    /// Where an edit puts one name, or one label, in the place of another.
    fn renaming_by(&self, edit: &Edit) -> Option<Renaming> {
        let written = self.text_at(edit.span);
        let (old, new) = (written.trim_matches(['"', '\'']), edit.text.trim_matches(['"', '\'']));
        let is_name = |text: &str| !text.is_empty() && text.chars().all(is_name_character);
        let quote = (written.len() - old.len()) as u32 / 2;
        let span = Span { start: edit.span.start + quote, end: edit.span.end - quote, ..edit.span };
        (is_name(old) && is_name(new) && old != new).then(|| Renaming {
            span,
            old: old.to_owned(),
            new: new.to_owned(),
        })
    }
}

struct Renaming {
    span: Span,
    old: String,
    new: String,
}
