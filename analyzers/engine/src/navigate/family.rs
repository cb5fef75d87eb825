//! The mentions that stand for one thing, since links bind them to one definition or they share a declaration.

use forelink_model::{Binding, FilePath, Language, Mangling, Span, Symbol, names};
use rustc_hash::FxHashSet;

use super::mention::{Mention, Role};
use super::scope::Scope;
use super::symbols::{Provision, provisions};

pub(super) type Placed<'s, 'a> = (&'s Scope<'a>, Mention<'a>);

pub(super) struct Family<'s, 'a> {
    pub scopes: &'s [Scope<'a>],
    /// As [`names::stem`].
    pub stem: String,
    pub members: Vec<Placed<'s, 'a>>,
    /// The namesakes: in another program, local to another file, or overloads.
    pub rivals: Vec<Placed<'s, 'a>>,
}

/// What two mentions of one thing have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tie {
    Place(Span),
    /// No source defines it.
    Unbound(Symbol),
}

/// Mentions that are all bound alike.
struct Run<'s, 'a> {
    mentions: Vec<Placed<'s, 'a>>,
    ties: Vec<Tie>,
}

impl<'s, 'a> Family<'s, 'a> {
    pub fn of(scopes: &'s [Scope<'a>], seed: &Mention) -> Self {
        let (mut runs, mut rivals) = (Vec::new(), Vec::new());
        for scope in scopes {
            let mut named = scope.with_stem(&seed.symbol.name);
            named.retain(|it| it.role != Role::Implicit);
            let (alike, others): (Vec<_>, Vec<_>) =
                named.into_iter().partition(|it| it.is_like(&seed.symbol.name));
            rivals.extend(others.into_iter().map(|it| (scope, it)));

            let definitions: Vec<_> = alike.iter().copied().filter(Mention::is_definition).collect();
            runs.extend(alike.chunk_by(are_bound_alike).map(|run| Run::of(scope, run, &definitions)));
        }

        // A caller that two programs share ties their two definitions together.
        let mut ties = FxHashSet::from_iter([Tie::Place(seed.span)]);
        let mut members = Vec::new();
        loop {
            let joining: Vec<_> =
                runs.extract_if(.., |run| run.ties.iter().any(|tie| ties.contains(tie))).collect();
            if joining.is_empty() {
                break;
            }
            for run in joining {
                ties.extend(run.ties);
                members.extend(run.mentions);
            }
        }

        rivals.extend(runs.into_iter().flat_map(|run| run.mentions));
        Self { scopes, stem: names::stem(&seed.symbol.name), members, rivals }
    }

    pub fn mentions(&self) -> impl Iterator<Item = &Mention<'a>> {
        self.members.iter().map(|(_, mention)| mention)
    }

    pub fn has_symbol(&self, name: &str) -> bool {
        self.mentions().any(|it| it.symbol.name == name)
    }

    pub fn is_cxx(&self) -> bool {
        self.mentions().all(|it| it.symbol.mangling != Mangling::Plain)
    }

    /// No other object can see it.
    pub fn is_local(&self) -> bool {
        let mut definitions = self.mentions().filter(|it| it.is_definition()).peekable();
        let first_source = definitions.peek().map(|it| it.object.source);
        first_source.is_some()
            && definitions.all(|it| it.role == Role::Definition(Binding::Local))
            && self.mentions().all(|it| it.is_definition() || Some(it.object.source) == first_source)
    }

    /// Whether a Fortran compiler makes its symbol, by adding underscores or a module's name.
    pub fn is_mangled_by_fortran(&self) -> bool {
        self.mentions().any(|it| {
            it.object.language == Language::Fortran
                && it.sites.is_none_or(|sites| sites.bind.is_none())
                && !it.symbol.name.eq_ignore_ascii_case(&it.written)
                && names::folded(&it.written) == self.stem
        })
    }

    /// For text that no compiler reads: whether this family's definition is nearer to it than any namesake's.
    pub fn is_nearest_to(&self, file: FilePath) -> bool {
        let is_rival = |(_, it): &&Placed| {
            it.is_definition()
                && it.role != Role::Definition(Binding::Local)
                && self.has_symbol(&it.symbol.name)
        };
        let Some(best_rival) = self.rivals.iter().filter(is_rival).map(|it| nearness(it, file)).max() else {
            return true;
        };
        self.members.iter().filter(|(_, it)| it.is_definition()).any(|it| nearness(it, file) > best_rival)
    }
}

fn are_bound_alike(a: &Mention, b: &Mention) -> bool {
    std::ptr::eq(a.object, b.object)
        && (a.step, a.symbol, a.is_device()) == (b.step, b.symbol, b.is_device())
        && !a.is_definition()
        && !b.is_definition()
}

impl<'s, 'a> Run<'s, 'a> {
    fn of(scope: &'s Scope<'a>, run: &[Mention<'a>], definitions: &[Mention]) -> Self {
        let mut ties = Vec::new();
        if let Some(first) = run.first().filter(|first| !first.is_definition()) {
            ties.extend(
                provisions(scope, first, definitions).iter().filter_map(Provision::span).map(Tie::Place),
            );
            if ties.is_empty() {
                ties.push(Tie::Unbound(first.symbol));
            }
        }

        ties.extend(run.iter().flat_map(Mention::places).map(Tie::Place));
        Self { mentions: run.iter().map(|&it| (scope, it)).collect(), ties }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Nearness {
    is_linked_with: bool,
    shared_folders: usize,
}

fn nearness((scope, definition): &Placed, file: FilePath) -> Nearness {
    let links = scope.links_of(definition.step);
    let mut compiles = scope.objects.iter().filter(|(_, object)| object.source == file);
    let [own, other] = [definition.span.file, file].map(|path| path.parent().as_str().split('/'));
    Nearness {
        is_linked_with: compiles.any(|(step, _)| !scope.links_of(*step).is_disjoint(&links)),
        shared_folders: own.zip(other).take_while(|(a, b)| a == b).count(),
    }
}
