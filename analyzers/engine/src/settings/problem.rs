//! What is wrong with a file of settings.

use forelink_model::{FilePath, Span};

/// Below this likeness, a suggestion would mislead more often than help.
const LIKENESS_TO_SUGGEST: f64 = 0.75;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub span: Span,
    pub message: String,
}

impl Problem {
    pub(crate) fn in_file(file: FilePath, message: impl Into<String>) -> Self {
        Self { span: Span::at(file, 0), message: message.into() }
    }

    pub(super) fn from_toml(file: FilePath, error: &toml::de::Error) -> Self {
        let message = error.message();
        // serde quotes the unknown word first, then those that it knows.
        let mut quoted = message.split('`').skip(1).step_by(2);
        let unknown = [("unknown field", "key"), ("unknown variant", "value")]
            .into_iter()
            .find(|(start, _)| message.starts_with(start));
        let message = match (unknown, quoted.next()) {
            (Some((_, what)), Some(word)) => format!("unknown {what} `{word}`{}", did_you_mean(word, quoted)),
            _ => message.to_owned(),
        };
        Self { span: Span::new(file, error.span().unwrap_or(0..0)), message }
    }
}

/// The end of a message about an unknown word: the nearest known one or, failing that, the first few.
pub fn did_you_mean<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(word, known.iter().copied()) {
        Some(hint) => hint,
        None if (1..=12).contains(&known.len()) => format!("; the choices are `{}`", known.join("`, `")),
        None => String::new(),
    }
}

/// As [`did_you_mean`], where not all of the known words are choices.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let likenesses = known.into_iter().map(|other| (strsim::jaro_winkler(word, other), other));
    let (likeness, nearest) = likenesses.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness >= LIKENESS_TO_SUGGEST).then(|| format!("; did you mean `{nearest}`?"))
}
