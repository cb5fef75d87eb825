//! C, C++ and CUDA as they are written, before any preprocessor: comments, every branch of an `#if`, and
//! `extern "C"` blocks. This view explains, navigates and edits. It never proves an error.
//!
//! The queries are the `.scm` files beside this crate. The repository is also a Neovim plugin, so none may have a
//! name that Neovim loads, such as `highlights.scm` or `locals.scm`.

mod branches;
mod declarations;
mod grammar;
mod reading;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use branches::{Branch, Branches};
pub use declarations::Declared;
pub use grammar::Dialect;

/// One file.
#[derive(Default)]
pub struct Written<'t> {
    text: &'t str,
    /// The comments and strings, in order.
    prose: Vec<(Range<usize>, Context)>,
    /// Where the members, tags and labels start, in order.
    members: Vec<usize>,
    locals: Vec<Local<'t>>,
    macros: Vec<Macro<'t>>,
    /// Where each name after a `::` starts, with what stands before that.
    qualified: Vec<(usize, &'t str)>,
    /// The functions, and the variables that other files could see.
    pub declared: Vec<Declared<'t>>,
    pub branches: Branches<'t>,
}

/// What a place in the text is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    Code,
    Comment,
    String,
}

/// A word that may name a function or a global variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention<'t> {
    pub range: Range<usize>,
    /// The macro whose body holds it.
    pub in_macro: Option<&'t str>,
    /// The `geo` of `geo::size`.
    pub qualifier: Option<&'t str>,
}

/// A parameter or a local variable, which hides any other meaning of its name.
struct Local<'t> {
    name: &'t str,
    reach: Range<usize>,
}

struct Macro<'t> {
    name: &'t str,
    body: Range<usize>,
}

impl<'t> Written<'t> {
    /// The first call for a dialect compiles its queries, which takes tens of milliseconds.
    pub fn read(text: &'t str, dialect: Dialect) -> Self {
        reading::read(text, dialect)
    }

    pub fn context_at(&self, offset: usize) -> Context {
        let later = self.prose.partition_point(|(range, _)| range.start <= offset);
        match self.prose[..later].last() {
            Some((range, context)) if range.contains(&offset) => *context,
            _ => Context::Code,
        }
    }

    /// The mentions of the words that are `wanted`, in every branch and in the bodies of macros.
    pub fn mentions(&self, wanted: impl Fn(&str) -> bool) -> Vec<Mention<'t>> {
        let mut mentions = Vec::new();
        for (start, word) in words(self.text).filter(|(_, word)| wanted(word)) {
            let is_member = self.members.binary_search(&start).is_ok();
            if is_member || self.context_at(start) != Context::Code || self.is_hidden(word, start) {
                continue;
            }
            mentions.push(Mention {
                range: start..start + word.len(),
                in_macro: self.macros.iter().find(|it| it.body.contains(&start)).map(|it| it.name),
                qualifier: self.qualified.iter().find(|(at, _)| *at == start).map(|(_, scope)| *scope),
            });
        }
        mentions
    }

    /// Whether `name`, were it written at `offset`, would mean a parameter or a local variable.
    pub fn is_hidden(&self, name: &str, offset: usize) -> bool {
        self.locals.iter().any(|local| local.name == name && local.reach.contains(&offset))
    }
}

pub fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Each run of letters, digits and underscores, with its offset.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let words = text.split(|it| !is_name_character(it)).filter(|word| !word.is_empty());
    words.map(move |word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}
