//! Changes to words that stand in a file as strings.

use forelink_model::{Edit, Origin, Span, StepId, Word, WordIndex};

use super::render::{list_of, quoted};
use super::{Change, IN_KEYWORD, Way, Writer};
use crate::meson::language::syntax::{self, Expression, Node};
use crate::targets::{WrittenList, respell};

/// A string that is a whole item of a list or of a call.
pub struct Literal {
    pub text: String,
    /// With its quotes.
    pub span: Span,
    pub list: WrittenList,
}

impl Writer<'_> {
    fn word(&self, step: StepId, word: WordIndex) -> Option<&Word> {
        self.build.plan.step(step).command.words.get(word)
    }

    /// Finds the string that holds a word, with the expression that lists it.
    fn find_string<T>(
        &self,
        word: &Word,
        mut found: impl FnMut(&Expression, &Expression) -> Option<T>,
    ) -> Option<T> {
        let Origin::Written(span) = word.pieces.iter().rfind(|piece| piece.len > 0)?.origin else {
            return None;
        };
        let mut result = None;
        syntax::walk(self.project.files.get(&span.file)?, &mut |outer| {
            let items: Vec<_> = match &outer.node {
                Node::List(items) => items.iter().collect(),
                Node::Function(call) => {
                    call.positional.iter().chain(call.keywords.iter().map(|it| &it.value)).collect()
                }
                _ => return,
            };
            if let Some(item) =
                items.into_iter().find(|item| matches!(item.node, Node::Text(_)) && item.span.contains(span))
            {
                result = found(outer, item);
            }
        });
        result
    }

    pub(super) fn literal_of(&self, step: StepId, word: WordIndex) -> Option<Literal> {
        self.find_string(self.word(step, word)?, |outer, item| {
            let Node::Text(text) = &item.node else { return None };
            let list = list_of(outer).filter(|list| list.items.contains(&item.span))?;
            Some(Literal { text: text.as_str().to_owned(), span: item.span, list })
        })
    }

    /// The string that is the whole value of a keyword, as in `link_args: '-lm'`.
    fn lone_string(&self, step: StepId, word: WordIndex) -> Option<Span> {
        self.find_string(self.word(step, word)?, |_, item| Some(item.span))
    }

    /// Flags for a compiler that a custom target runs go before its `-o`.
    pub(super) fn add_to_command(&self, step: StepId, items: &[String]) -> Option<Vec<Way>> {
        let output = self.build.plan.step(step).command.position(|word| word == "-o")?;
        let flag = self.literal_of(step, output)?;
        Some(vec![Way::new(
            IN_KEYWORD,
            "",
            [Change::Edit(Edit::before(flag.span, format!("{}, ", items.join(", "))))],
        )])
    }

    pub(super) fn insert_before(&self, step: StepId, word: WordIndex, words: &[String]) -> Option<Vec<Way>> {
        let items: String = words.iter().map(|word| quoted(word) + ", ").collect();
        let edits = match self.literal_of(step, word) {
            Some(literal) => vec![Edit::before(literal.span, items)],
            None => {
                let span = self.lone_string(step, word)?;
                vec![Edit::before(span, format!("[{items}")), Edit::after(span, "]")]
            }
        };
        Some(vec![Way::new(IN_KEYWORD, "", edits.into_iter().map(Change::Edit))])
    }

    pub(super) fn replace_word(&self, step: StepId, word: WordIndex, text: &str) -> Option<Vec<Way>> {
        if word > 0
            && let Some(edit) = respell(self.word(step, word)?, text)
        {
            return Some(vec![Way::new(IN_KEYWORD, "", [Change::Edit(edit)])]);
        }

        // Meson chooses the compilers, and MPI comes as a dependency.
        let (id, _) = self.target_of(step).filter(|_| word == 0 && text.starts_with("mpi"))?;
        let own = self.build.plan.step(step);
        let language =
            own.compile().map(|it| it.driver.language).or(own.link().map(|it| it.driver.language))?;
        let arguments = format!("language: '{}'", crate::meson::project::language_name(language));
        Some(self.add_package(id, "mpi", Some(arguments), |it| it.usage.languages.contains(&language)))
    }

    pub(super) fn remove_words(&self, step: StepId, words: &[WordIndex]) -> Option<Vec<Way>> {
        let mut changes = Vec::new();
        for &word in words {
            changes.push(match self.literal_of(step, word) {
                Some(literal) => Change::Remove { list: literal.list, item: literal.span },
                None => Change::Edit(Edit::replace(self.lone_string(step, word)?, "[]")),
            });
        }
        Some(vec![Way::new(IN_KEYWORD, "", changes)])
    }

    pub(super) fn change_architecture(
        &self,
        step: StepId,
        word: WordIndex,
        from: u16,
        to: Option<u16>,
    ) -> Option<Vec<Way>> {
        let command = &self.build.plan.step(step).command;
        let Some(to) = to else {
            let has_flag_before = !command.text_of(word).starts_with('-');
            return self
                .remove_words(step, &Vec::from_iter(word.checked_sub(usize::from(has_flag_before))?..=word));
        };

        // The number may stand twice, as in `arch=compute_35,code=sm_35`, and in more than one string.
        let mut changes = Vec::new();
        for piece in &self.word(step, word)?.pieces {
            let Origin::Written(span) = piece.origin else { continue };
            let written = self.reader.read(span.file).ok()?.slice(span).to_owned();
            if written.contains(&from.to_string()) {
                changes.push(Change::Edit(Edit::replace(
                    span,
                    written.replace(&from.to_string(), &to.to_string()),
                )));
            }
        }
        (!changes.is_empty()).then(|| vec![Way::new(IN_KEYWORD, "", changes)])
    }
}
