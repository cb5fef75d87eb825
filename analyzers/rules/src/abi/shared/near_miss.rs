//! Finds, for an undefined symbol, the definition that its author meant.

use forelink_model::{
    Aspect, Binding, Definition, Entity, Language, Mangling, Name, Reference, Rule, StepId, Symbol, names,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::pairing::{defines, inputs_of, is_built};
use super::report::MAX_RELATED;
use super::side::{Home, Side};
use crate::Context;
use crate::abi::{extern_c, module_member, name_mismatch, naming_option, static_definition};
use crate::certainty::{Claim, Evidence, Harm, Sought};

/// What nvcc put after a kernel's name before CUDA 3.0.
const STALE_SUFFIX: &str = "__entry";

/// A reference, and the definition that it was meant for.
#[derive(Clone)]
pub struct Miss<'a> {
    pub user: Side<'a>,
    pub owner: Side<'a>,
}

/// From the surest explanation to the least sure.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Linkage,
    Hidden,
    Spelling,
    ModuleMember,
}

struct Candidates<'a> {
    by_stem: FxHashMap<String, Vec<(Home<'a>, &'a Definition)>>,
}

/// Explains those of a link's undefined references that narrowly miss a definition, and removes them from
/// `undefined`. Each comes with the compile step of its object.
pub(crate) fn explain_undefined(
    context: &Context,
    link: StepId,
    undefined: &mut Vec<(StepId, &Reference)>,
) -> Vec<Claim> {
    if undefined.iter().all(|(_, reference)| reference.implicit) {
        return Vec::new();
    }
    let candidates = Candidates::new(inputs_of(context, link));
    let mut misses: Vec<(Kind, Miss)> = Vec::new();
    let mut defined_elsewhere = FxHashMap::default();
    undefined.retain(|&(step, reference)| {
        let Some(user) =
            Home::of(context, step).filter(|_| !reference.implicit).map(|home| home.reference(reference))
        else {
            return true;
        };
        let Some((kind, owner)) = candidates.best(&user).or_else(|| in_library(context, link, &user)) else {
            return true;
        };
        let is_meant = !*defined_elsewhere
            .entry(user.symbol)
            .or_insert_with(|| is_defined_elsewhere(context, &user, kind));
        misses.extend(is_meant.then_some((kind, Miss { user, owner })));
        !is_meant
    });
    let mut take =
        |wanted| misses.extract_if(.., |(kind, _)| *kind == wanted).map(|(_, miss)| miss).collect::<Vec<_>>();
    let mut spellings = take(Kind::Spelling);
    let mut claims = naming_option::explain(context, &mut spellings);
    claims.extend(name_mismatch::claims(spellings, context.files));
    claims.extend(extern_c::claims(take(Kind::Linkage), context.files));
    claims.extend(static_definition::claims(take(Kind::Hidden), context.files));
    claims.extend(module_member::claims(take(Kind::ModuleMember), context.files));

    for claim in &mut claims {
        claim.evidence.push(Evidence::Absent {
            link,
            symbol: Symbol::plain(claim.subject),
            sought: Sought::Nearby,
        });
    }
    claims
}

/// A symbol that a library or a left-out source has exactly is no misspelling.
fn is_defined_elsewhere(context: &Context, user: &Side, kind: Kind) -> bool {
    let mpi = user.config().and_then(|config| config.mpi.as_ref());
    !context.toolchain.providers(user.symbol, mpi).is_empty()
        || kind != Kind::Linkage
            && (is_built(context, user.symbol)
                || context
                    .project
                    .unbuilt_sources(&user.symbol.name)
                    .iter()
                    .any(|(object, _)| defines(object, user.symbol)))
}

/// A symbol of the link's libraries that differs as conventions do.
fn in_library<'a>(context: &Context, link: StepId, user: &Side) -> Option<(Kind, Side<'a>)> {
    let (symbol, written) = (user.symbol.name, user.written);
    let is_mangled = user.symbol.mangling != Mangling::Plain;
    let bare = Name::from(&names::folded(&symbol));
    let mut spellings = vec![if is_mangled { symbol } else { written }, Name::from(&format!("{bare}_"))];
    if user.is_fortran() {
        spellings.extend(
            [symbol, written].iter().filter_map(|name| context.toolchain.renamed(name)).chain([bare]),
        );
    }

    let is_offered = |&name: &Name| {
        let mut libraries = context.linker.inputs(link).iter().filter(|found| found.library().is_some());
        let other = Symbol::plain(name);
        other != user.symbol && libraries.any(|found| context.linker.offer(found, other).is_some())
    };

    // A C++ function may well share its name with one of libc's, so only a Fortran routine is a sign.
    let name = spellings.into_iter().filter(|name| !is_mangled || name.ends_with('_')).find(is_offered)?;
    let kind = if is_mangled { Kind::Linkage } else { Kind::Spelling };
    Some((kind, Side::library(name, context.toolchain.prototype(&name))))
}

impl<'a> Candidates<'a> {
    fn new(homes: Vec<Home<'a>>) -> Self {
        let mut by_stem: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for home in homes {
            for definition in &home.object.definitions {
                let stems = FxHashSet::from_iter([
                    names::folded(names::unqualified(&definition.symbol.name)),
                    names::folded(names::unqualified(&definition.written)),
                ]);
                stems.into_iter().for_each(|key| by_stem.entry(key).or_default().push((home, definition)));
            }
        }
        Self { by_stem }
    }

    fn best(&self, user: &Side) -> Option<(Kind, Side<'a>)> {
        let symbol = names::folded(names::unqualified(&user.symbol.name));
        // C may spell out another compiler's symbol for a module's member.
        let member = (!user.is_fortran()).then(|| names::stem(&user.symbol.name));
        let written = user.has_bind().then(|| names::folded(&user.written));
        let stems =
            [Some(symbol.as_str()), symbol.strip_suffix(STALE_SUFFIX), member.as_deref(), written.as_deref()];
        let candidates = stems.into_iter().flatten().filter_map(|key| self.by_stem.get(key)).flatten();
        let judged = candidates.filter_map(|&(home, definition)| {
            Some((kind_of(user, home, definition)?, home.definition(definition)))
        });
        judged.min_by_key(|(kind, owner)| (*kind, owner.symbol.name != user.symbol.name))
    }
}

fn kind_of(user: &Side, home: Home, definition: &Definition) -> Option<Kind> {
    let is_data = |entity: &Entity| matches!(entity, Entity::Data(_));
    if user.step() == home.step || is_data(&user.entity) != is_data(&definition.entity) {
        return None;
    }

    let (ours, theirs) = (user.symbol, definition.symbol);
    let is_mixed = user.is_fortran() != home.is_fortran();
    let is_exact = ours.name == theirs.name;
    let sites = definition.sites.as_deref();
    let is_in_module = sites.is_some_and(|sites| sites.module.is_some() && sites.bind.is_none());

    match (ours.mangling == Mangling::Plain, theirs.mangling == Mangling::Plain) {
        _ if definition.binding == Binding::Local && is_exact => Some(Kind::Hidden),
        _ if is_in_module => (is_mixed || user.is_bare_call()).then_some(Kind::ModuleMember),
        _ if definition.binding == Binding::Local => None,
        (false, false) => None,
        (true, true) if is_mixed => Some(Kind::Spelling),
        // Two Fortran files may be compiled with different naming flags.
        (true, true) => (user.language == Language::Fortran
            && names::folded(&ours.name) == names::folded(&theirs.name))
        .then_some(Kind::Spelling),
        // A method is never meant, and syntax does not tell its class from a namespace.
        _ => (is_exact
            || is_mixed
                && (!theirs.name.contains("::")
                    || names::unqualified(&theirs.name) == ours.name.as_str() && ours.name.ends_with('_')))
        .then_some(Kind::Linkage),
    }
}

/// A claim at the first use, which shows the definition and the other uses.
pub fn undefined_claim(rule: &'static Rule, misses: &[Miss], message: String) -> Option<Claim> {
    let Miss { user, owner } = misses.first()?;
    let label = user.sites.and_then(|sites| sites.label);
    let span = label.or(user.span)?;
    let mut claim = Claim::new(rule, Harm::StopsBuild, user.symbol.name, span, message)
        .toolchain_says(format!("undefined reference to `{}'", user.symbol));

    for side in [user, owner] {
        claim.evidence.extend(side.evidence());
        // Flags such as -fno-underscoring change the symbols that have no binding label.
        if side.is_fortran()
            && !side.has_bind()
            && let Some(step) = side.step()
        {
            claim.evidence.push(Evidence::Flags(step, Aspect::Dialect));
        }
    }

    let definition = owner.span.map(|span| (span, format!("`{}` is defined here", owner.symbol)));
    let others = misses
        .iter()
        .filter_map(|miss| Some((miss.user.span?, format!("`{}` is used here", miss.user.written))));
    for (place, message) in
        definition.into_iter().chain(others).filter(|(place, _)| *place != span).take(MAX_RELATED)
    {
        claim = claim.related(place, message);
    }
    for other in misses.iter().filter(|other| other.user.symbol != user.symbol) {
        if let Some(place) = other.user.sites.and_then(|sites| sites.label).or(other.user.span) {
            let (wanted, defined) = (other.user.symbol, other.owner.symbol);
            let (user, owner) = (other.user.file_name(), other.owner.file_name());
            claim.also(place, || format!("{user} needs `{wanted}`, but {owner} defines `{defined}`"));
        }
    }
    Some(claim)
}
