//! Every place where the text spells a family's name.
//!
//! Objects record only what a link needs. The text as written adds the calls within the defining file, the
//! inactive branches, the sources that no build compiles, and the likes of `end subroutine`.

mod c_family;
mod fortran;

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;
use forelink_model::{FilePath, Span};

use super::family::Family;
use crate::Analysis;
use crate::written::Syntax;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Occurrence {
    pub span: Span,
    pub form: Form,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Form {
    /// The symbol itself, in C, C++ or CUDA.
    C,
    /// What a macro makes the symbol from: `solve` or `SOLVE` in `F77_FUNC(solve, SOLVE)`.
    MacroPart,
    /// In the defining file, where a namesake or an overload may be meant.
    Unsure,
    /// With the place of its `bind(C)`, where that has no `name=`.
    Fortran { bare_bind: Option<Span> },
    /// `procedure :: solve`.
    TypeBinding,
    /// What stands between the quotes of `name=`.
    Label,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Definition,
    Declaration,
    Use,
}

impl Family<'_, '_> {
    /// Sorted. `within` narrows the search to one file.
    pub fn occurrences(&self, analysis: &Analysis, within: Option<FilePath>) -> Vec<Occurrence> {
        let (in_c, in_fortran) = self.files_that_spell_it(analysis, within);
        let mut found = fortran::occurrences(self, analysis, &in_fortran);
        for file in in_c {
            found.extend(c_family::occurrences(self, analysis, file));
        }
        found.sort();
        found.dedup_by_key(|it| it.span);
        found
    }

    /// Those in C, then those in Fortran.
    pub(in crate::navigate) fn files_that_spell_it(
        &self,
        analysis: &Analysis,
        within: Option<FilePath>,
    ) -> (Vec<FilePath>, Vec<FilePath>) {
        let mut files = BTreeSet::new();
        for mention in self.mentions() {
            files.extend(mention.places().map(|span| span.file).chain([mention.object.source]));
        }
        if let Some(file) = within {
            // The module that declares it decides what a user of that module means.
            let declarations = self.mentions().filter(|it| it.role != super::mention::Role::Use);
            files = declarations
                .map(|it| it.span.file)
                .filter(|it| it.extension() != "c")
                .chain([file])
                .collect();
        } else if !self.is_local() {
            files.extend(analysis.index().compiled.keys());
            files.extend(
                analysis.inventory.by_name.values().flatten().filter(|&&it| Syntax::may_be_source(it)),
            );
            files
                .extend(self.scopes.iter().flat_map(|scope| &scope.objects).map(|(_, object)| object.source));
        }

        let mut names = self.fortran_names();
        names.insert(self.stem.clone());
        let (mut in_c, mut in_fortran, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
        let Ok(searcher) = AhoCorasick::builder().ascii_case_insensitive(true).build(&names) else {
            return (in_c, in_fortran);
        };

        for file in files {
            let Ok(text) = analysis.files.read(file) else { continue };
            let bytes = text.as_str().as_bytes();
            let ends_a_word = |end: usize| !bytes.get(end).is_some_and(u8::is_ascii_alphanumeric);
            let mut found = searcher.find_overlapping_iter(bytes);
            if found.any(|it| ends_a_word(it.end())) && seen.insert(analysis.files.real(file)) {
                match analysis.syntax_of(file, text.as_str()) {
                    Syntax::Fortran => in_fortran.push(file),
                    Syntax::C => in_c.push(file),
                    Syntax::Build => {}
                }
            }
        }
        (in_c, in_fortran)
    }
}
