//! Patterns with a `%`.

use super::syntax::split_unquoting;
use crate::traced::Traced;

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    prefix: Traced,
    /// `None` where there is no `%`.
    suffix: Option<Traced>,
}

impl Pattern {
    pub fn parse(text: &Traced) -> Self {
        let (prefix, percent) = split_unquoting(text, memchr::memchr_iter(b'%', text.as_str().as_bytes()));
        Self { prefix, suffix: percent.map(|at| text.slice(at + 1..text.len())) }
    }

    /// `%` and then `suffix`.
    pub fn ending_in(suffix: Traced) -> Self {
        Self { prefix: Traced::default(), suffix: Some(suffix) }
    }

    pub fn has_stem(&self) -> bool {
        self.suffix.is_some()
    }

    /// The text before the `%` and after it, for comparing patterns.
    pub fn halves(&self) -> (&str, Option<&str>) {
        (self.prefix.as_str(), self.suffix.as_ref().map(Traced::as_str))
    }

    pub fn matches_anything(&self) -> bool {
        self.halves() == ("", Some(""))
    }

    pub fn has_folder(&self) -> bool {
        let (prefix, suffix) = self.halves();
        prefix.contains('/') || suffix.is_some_and(|suffix| suffix.contains('/'))
    }

    /// What `%` stands for where `word` matches. It is cut from `word`.
    pub fn stem<'w>(&self, word: &'w str) -> Option<&'w str> {
        let rest = word.strip_prefix(self.prefix.as_str())?;
        match &self.suffix {
            Some(suffix) => rest.strip_suffix(suffix.as_str()),
            None => rest.is_empty().then_some(rest),
        }
    }

    pub fn with_stem(&self, stem: &Traced) -> Traced {
        let mut word = self.prefix.clone();
        if let Some(suffix) = &self.suffix {
            word.push(stem);
            word.push(suffix);
        }
        word
    }

    /// The text of [`Pattern::with_stem`], after `folder` where there is a stem.
    pub fn spell(&self, folder: &str, stem: &str) -> String {
        match self.halves() {
            (prefix, Some(suffix)) => [folder, prefix, stem, suffix].concat(),
            (whole, None) => whole.to_owned(),
        }
    }
}
