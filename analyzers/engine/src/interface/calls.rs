//! What the Fortran callers of a function pass.

use forelink_model::{FilePath, Name, Passing, Span, Type};
use forelink_sources::fortran::written::Meaning;
use rustc_hash::FxHashMap;

use crate::Analysis;

pub(super) struct Call {
    pub span: Span,
    pub is_subroutine: bool,
    pub arguments: Vec<Argument>,
}

pub(super) struct Argument {
    pub keyword: Option<Name>,
    /// Of one element.
    pub ty: Type,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Scalar,
    Array,
    /// An element or a string, which may stand for one thing or start many. Also what no compiler reads.
    Either,
}

impl Analysis {
    pub(super) fn calls<'m>(&self, meanings: impl Iterator<Item = &'m Meaning>) -> Vec<Call> {
        let mut passings = FxHashMap::default();
        let mut calls = Vec::new();
        for occurrence in meanings.flat_map(|meaning| &meaning.occurrences) {
            let Some(written) = &occurrence.arguments else { continue };
            let file = occurrence.span.file;
            let known = passings.entry(file).or_insert_with(|| self.passings_in(file));

            let before = self.text_at(Span { end: occurrence.span.start, ..occurrence.statement });
            calls.push(Call {
                span: occurrence.span,
                is_subroutine: before.trim_end().to_ascii_lowercase().ends_with("call"),
                arguments: written
                    .iter()
                    .map(|&(keyword, span)| self.argument(keyword, span, known))
                    .collect(),
            });
        }
        calls
    }

    fn argument(&self, keyword: Option<Name>, span: Span, passings: &[Passing]) -> Argument {
        let Some(passing) =
            passings.iter().find(|it| it.argument.end == span.end && it.argument.start <= span.start)
        else {
            return Argument { keyword, ty: Type::Unknown, shape: Shape::Either };
        };

        let is_element = self.text_at(span).ends_with(')') && !matches!(passing.ty, Type::Pointer(_));
        let shape = match passing.ty {
            Type::Unknown => Shape::Either,
            _ if !passing.is_scalar => Shape::Array,
            Type::Character => Shape::Either,
            _ if is_element => Shape::Either,
            _ => Shape::Scalar,
        };
        Argument { keyword, ty: passing.ty.clone(), shape }
    }

    fn passings_in(&self, file: FilePath) -> Vec<Passing> {
        for sources in self.builds.iter().map(|build| build.sources()).chain(self.unplanned_as_sources()) {
            if let Some(job) = sources.objects().position(|object| object.source == file) {
                return sources.passings(job);
            }
        }
        Vec::new()
    }
}
