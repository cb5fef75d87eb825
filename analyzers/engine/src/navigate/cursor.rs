//! The link symbol at a place in the text.

use forelink_model::{FilePath, Language, Reader, SourceConfig, Span, Text};
use forelink_queries::is_name_character;
use forelink_sources::fortran::written::Written;

use super::family::{Family, Placed};
use super::mention::{self, Mention, Role};
use super::occurrences::Form;
use super::scope::Scope;
use crate::Analysis;
use crate::written::Syntax;

/// Hundreds of test programs may each have an `init`. The nearest few are asked whether a place is theirs.
const MAX_FAMILIES_TRIED: usize = 4;

/// The name that the user points at.
pub(super) struct Pointed<'s, 'a> {
    pub span: Span,
    /// One for each compile that records the place. Where none does, the nearest mention of the same thing.
    pub mentions: Vec<Placed<'s, 'a>>,
    pub is_recorded: bool,
}

impl Analysis {
    pub(super) fn pointed<'s, 'a>(&self, scopes: &'s [Scope<'a>], place: Span) -> Option<Pointed<'s, 'a>> {
        let mentions = recorded_at(scopes, place);
        if let Some((_, first)) = mentions.first() {
            let span = if first.span.contains(place) { first.span } else { first.sites?.label? };
            return Some(Pointed { span, mentions, is_recorded: true });
        }

        let text = self.files.read(place.file).ok()?;
        let span =
            word_at(&text, place).filter(|_| self.syntax_of(place.file, text.as_str()) != Syntax::Build)?;
        let mut seeds = Vec::new();
        for scope in scopes {
            let named = scope.with_stem(text.slice(span)).into_iter().filter(|it| it.role != Role::Implicit);
            seeds.extend(named.map(|it| (scope, it)));
        }
        seeds.sort_by_cached_key(|(_, it)| distance(it, place.file));

        for _ in 0..MAX_FAMILIES_TRIED {
            let seed = *seeds.first()?;
            let family = Family::of(scopes, &seed.1);
            if family
                .occurrences(self, Some(place.file))
                .iter()
                .any(|it| it.span == span && it.form != Form::Unsure)
            {
                return Some(Pointed { span, mentions: vec![seed], is_recorded: false });
            }
            let tried: rustc_hash::FxHashSet<_> = family.mentions().map(|it| it.span).collect();
            seeds.retain(|(_, it)| !tried.contains(&it.span));
        }
        None
    }

    /// With the flags of a step that compiles it, which decide its source form.
    pub(crate) fn written_fortran(&self, file: FilePath) -> Option<Written> {
        Written::read(file, &self.fortran_config(file), &Reader::new(&self.files))
    }

    pub(crate) fn fortran_config(&self, file: FilePath) -> SourceConfig {
        let mut compiles =
            self.builds.iter().flat_map(|it| &it.plan().steps).filter_map(|step| step.compile());
        let own = compiles.find(|compile| compile.source == file);
        own.map_or_else(|| SourceConfig::plain(Language::Fortran), |compile| (*compile.config).clone())
    }
}

pub(super) fn word_at(text: &Text, place: Span) -> Option<Span> {
    let (before, after) = text.as_str().split_at_checked(place.start as usize)?;
    let start = before.trim_end_matches(is_name_character).len();
    let end = text.as_str().len() - after.trim_start_matches(is_name_character).len();
    (start < end).then(|| Span::new(place.file, start..end))
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    is_elsewhere: bool,
    folders_apart: usize,
    is_no_definition: bool,
}

fn distance(mention: &Mention, file: FilePath) -> Distance {
    Distance {
        is_elsewhere: mention.object.source != file && mention.places().all(|span| span.file != file),
        folders_apart: mention.span.file.relative_to(file.parent()).matches('/').count(),
        is_no_definition: !mention.is_definition(),
    }
}

/// The narrowest mentions that objects record at a place: one for each compile of its file.
pub(super) fn recorded_at<'s, 'a>(scopes: &'s [Scope<'a>], place: Span) -> Vec<Placed<'s, 'a>> {
    // A header's mentions may be in any object.
    let is_compiled = scopes.iter().any(|scope| scope.compiles(place.file));
    let is_here =
        |it: &Mention| it.role != Role::Implicit && (it.span.contains(place) || names_label(it, place));
    let mut found = Vec::new();
    for scope in scopes {
        for &(step, object) in scope.objects.iter().filter(|(_, it)| !is_compiled || it.source == place.file)
        {
            found.extend(mention::all(object, step).filter(is_here).map(|it| (scope, it)));
        }
    }

    let narrowest = found.iter().map(|(_, it)| it.span.range().len()).min();
    found.retain(|(_, it)| Some(it.span.range().len()) == narrowest);
    found
}

/// The string in `bind(C, name="...")` stands for the symbol too.
fn names_label(mention: &Mention, place: Span) -> bool {
    mention.role != Role::Use
        && mention.sites.and_then(|sites| sites.label).is_some_and(|label| label.contains(place))
}
