//! The words that a branch would have added, had it not been passed over on an assumption.
//!
//! They travel with a value as empty runs, called marks, and end in [`forelink_model::Command::passed_over`].

use forelink_model::{Doubt, Name, Origin, Word};

use super::{Run, Traced};

/// Stands for words that could not be worked out without running something.
pub(crate) const NOT_WORKED_OUT: &str = "‹›";

const MAX_MARK_BYTES: usize = 1 << 16;

/// How many different marks one variable keeps.
const MAX_MARKS: usize = 256;

impl Run {
    /// The words that this run stands for, where it is a mark.
    pub fn passed_over(&self) -> Option<(Name, &Doubt)> {
        match (self.origin, &self.doubt) {
            (Origin::PassedOver(words), Some(doubt)) => Some((words, doubt)),
            _ => None,
        }
    }
}

impl From<&Run> for Traced {
    /// An empty run on its own.
    fn from(run: &Run) -> Self {
        Self::new("", run.origin).doubted(run.doubt.as_ref())
    }
}

impl Traced {
    /// A mark for `words`, which blanks separate.
    pub fn passed_over(words: &str, doubt: &Doubt) -> Self {
        let words = if words.len() > MAX_MARK_BYTES { NOT_WORKED_OUT } else { words.trim() };
        Self::new("", Origin::PassedOver(words.into())).doubted(Some(doubt))
    }

    /// This value as a mark, followed by the marks that it held.
    pub fn into_passed_over(mut self, doubt: &Doubt) -> Self {
        let inner = self.take_passed_over();
        let mut marks = Self::passed_over(self.as_str(), doubt);
        marks.add_passed_over(&inner);
        marks
    }

    pub fn has_passed_over(&self) -> bool {
        self.runs.iter().any(|run| run.passed_over().is_some())
    }

    /// Takes the marks out, and gives them.
    pub fn take_passed_over(&mut self) -> Self {
        let mut marks = Self::default();
        if self.has_passed_over() {
            let taken = self.runs.iter().filter(|run| run.passed_over().is_some());
            marks.runs = taken.map(|run| Run { start: 0, end: 0, ..run.clone() }).collect();
            self.runs.retain(|run| run.passed_over().is_none());
        }
        marks
    }

    /// Appends the marks of `other` that this value lacks.
    pub fn add_passed_over(&mut self, other: &Self) {
        for (words, doubt) in other.runs.iter().filter_map(Run::passed_over) {
            let last = || self.runs.iter().rev().take_while(|run| run.is_empty()).take(MAX_MARKS);
            let is_full = last().count() == MAX_MARKS;
            let words = if is_full { Name::from(NOT_WORKED_OUT) } else { words };
            let is_known = last()
                .filter_map(Run::passed_over)
                .any(|(own, why)| own == words && (is_full || why == doubt));
            if !is_known {
                self.push(&Self::passed_over(&words, doubt));
            }
        }
    }

    /// As [`Traced::doubted`], where marks tell what the value might be instead. What is empty then stands for
    /// no words, where a bare doubt would stand for any.
    pub fn assuming(mut self, doubt: Option<&Doubt>) -> Self {
        let Some(assumed) = doubt else { return self };
        if self.runs.is_empty() {
            return Self::passed_over("", assumed);
        }

        for run in &mut self.runs {
            if run.is_empty() && run.doubt.is_none() && !matches!(run.origin, Origin::Unset(..)) {
                run.origin = Origin::PassedOver(Name::default());
            }
        }
        self.doubted(doubt)
    }

    /// As [`Traced::doubted`], for what follows the first `kept` bytes.
    pub fn doubted_after(mut self, kept: usize, doubt: &Doubt) -> Self {
        for run in self.runs.iter_mut().filter(|run| run.range().end > kept) {
            run.doubt = super::graver(run.doubt.as_ref(), Some(doubt));
        }
        self
    }

    /// The words that the marks stand for. Those that are no flags get `flag` in front, as CMake gives `-D`.
    pub fn passed_over_words(&self, flag: &str) -> Vec<Word> {
        let mut found = Vec::new();
        for (index, run) in self.runs.iter().enumerate() {
            let Some((words, doubt)) = run.passed_over() else { continue };

            for (position, word) in words.split_ascii_whitespace().enumerate() {
                let mut text = word.replace(['"', '\'', '\\'], "");
                if position == 0 && !text.starts_with('-') {
                    text.insert_str(0, self.start_of_word(index, doubt));
                }
                if text.contains(NOT_WORKED_OUT) && !text.starts_with('-') && flag.is_empty() {
                    text.clear();
                } else if !text.starts_with('-') {
                    text.insert_str(0, flag);
                }
                let origin = Origin::Computed(doubt.gap().span);
                found.push(Word {
                    doubt: Some(Doubt::Assumed(doubt.gap().clone())),
                    ..Word::new(&text, origin)
                });
            }
        }
        found
    }

    /// The `-arch=` of `-arch=$(ARCH)`, where the mark at `index` holds another value for `ARCH`.
    fn start_of_word(&self, index: usize, doubt: &Doubt) -> &str {
        let before = self.text.get(..self.runs[index].range().start).unwrap_or_default();
        let start = before.rfind([' ', ';']).map_or(0, |separator| separator + 1);

        let in_word =
            self.runs[..index].iter().rev().take(MAX_MARKS).take_while(|run| run.range().start >= start);
        let is_replaced = |run: &&Run| {
            run.doubt.as_ref() == Some(doubt) && run.passed_over().is_none_or(|(words, _)| words.is_empty())
        };
        let replaced = in_word.filter(is_replaced).last();
        replaced.and_then(|run| before.get(start..run.range().start)).unwrap_or_default()
    }

    /// As [`Traced::to_word`], for a command that takes [`Traced::passed_over_words`] too.
    pub fn to_argument(&self) -> Word {
        if self.is_empty() || !self.has_passed_over() {
            return self.to_word();
        }
        let mut own = self.clone();
        own.take_passed_over();
        own.to_word()
    }
}
