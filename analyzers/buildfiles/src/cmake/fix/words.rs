//! Edits a command's words where the project wrote them.

use forelink_model::{Edit, Origin, Span, StepId, Word, WordIndex};

use super::Fixer;
use super::style::quoted;

/// What parts one item from the next, within an argument or between two.
fn is_boundary(character: char) -> bool {
    character.is_whitespace() || "\";()".contains(character)
}

impl Fixer<'_> {
    fn word(&self, step: StepId, word: WordIndex) -> Option<&Word> {
        self.build.plan.step(step).command.words.get(word)
    }

    /// The whole item around the place of a word. `None` where a command or a module produced the word.
    fn item(&self, word: &Word) -> Option<Span> {
        let span = word.span()?;
        let text = self.reader.read(span.file).ok()?;
        let (before, after) =
            (text.as_str().get(..span.start as usize)?, text.as_str().get(span.end as usize..)?);
        let start = before.trim_end_matches(|it| !is_boundary(it)).len();
        let end = span.end as usize + after.find(is_boundary).unwrap_or(after.len());
        let item = Span::new(span.file, start..end);
        // Within a generator expression only the word itself is safe to touch.
        let item = if text.slice(item).contains(['<', '>']) { span } else { item };
        (!text.slice(item).contains('(') && span.file.file_name() != "CMakePresets.json").then_some(item)
    }

    pub(super) fn insert_before(&self, step: StepId, word: WordIndex, words: &[String]) -> Option<Edit> {
        let item = self.item(self.word(step, word)?)?;
        words
            .iter()
            .all(|word| quoted(word) == *word)
            .then(|| Edit::before(item, format!("{} ", words.join(" "))))
    }

    /// Changes only the part that differs, which must stand in one place.
    pub(super) fn replace_word(&self, step: StepId, word: WordIndex, new: &str) -> Option<Edit> {
        let word = self.word(step, word)?;
        let old = word.as_str();
        let mut start = 0;
        word.pieces.iter().find_map(|piece| {
            let end = start + piece.len as usize;
            let (before, after) = (old.get(..start)?, old.get(end..)?);
            start = end;
            let replacement =
                new.strip_prefix(before)?.strip_suffix(after).filter(|text| quoted(text) == *text)?;
            match piece.origin {
                Origin::Written(span) if !self.links_for(span, replacement) => {
                    Some(Edit::replace(span, replacement))
                }
                _ => None,
            }
        })
    }

    /// Whether `place` is in a command that gives libraries to the target of this name, which cannot link itself.
    fn links_for(&self, place: Span, name: &str) -> bool {
        let calls = self.project.target_named(name).map(|target| &self.project.targets[target].calls);
        calls.into_iter().flatten().any(|site| site.call.span.contains(place))
    }

    pub(super) fn remove_words(&self, step: StepId, words: &[WordIndex]) -> Option<Vec<Edit>> {
        words.iter().map(|&word| self.removal(self.item(self.word(step, word)?)?)).collect()
    }

    /// Takes the item's own quotes and one separator with it.
    fn removal(&self, item: Span) -> Option<Edit> {
        let text = self.reader.read(item.file).ok()?;
        let (before, after) =
            (text.as_str().get(..item.start as usize)?, text.as_str().get(item.end as usize..)?);
        let (before, after) =
            before.strip_suffix('"').zip(after.strip_prefix('"')).unwrap_or((before, after));
        let is_last_of_line = after.trim_start_matches([' ', '\t']).starts_with('\n');
        let (before, after) = match after.strip_prefix(';') {
            Some(rest) => (before, rest),
            None if is_last_of_line && before.trim_end_matches([' ', '\t']).ends_with('\n') => {
                (before.trim_end_matches([' ', '\t']).strip_suffix('\n')?, after)
            }
            None => (before.trim_end_matches([' ', '\t']), after),
        };
        Some(Edit::delete(Span::new(item.file, before.len()..text.as_str().len() - after.len())))
    }

    pub(super) fn change_architecture(
        &self,
        step: StepId,
        index: WordIndex,
        from: u16,
        to: Option<u16>,
    ) -> Option<Vec<Edit>> {
        let word = self.word(step, index)?;
        let Some(to) = to else {
            let option = index.checked_sub(1).filter(|&before| {
                self.word(step, before)
                    .is_some_and(|it| matches!(it.as_str(), "-gencode" | "--generate-code" | "-arch"))
            });
            return self.remove_words(step, &option.into_iter().chain([index]).collect::<Vec<_>>());
        };

        let number = from.to_string();
        let mut edits = Vec::new();
        for span in word.pieces.iter().filter_map(|piece| piece.span()) {
            let text = self.reader.read(span.file).ok()?;
            let places = text.slice(span).match_indices(&number).filter(|_| !text.slice(span).contains('('));
            let starts = places.map(|(at, _)| span.start as usize + at);
            edits.extend(starts.map(|start| {
                Edit::replace(Span::new(span.file, start..start + number.len()), to.to_string())
            }));
        }
        Some(edits).filter(|edits| !edits.is_empty())
    }
}
