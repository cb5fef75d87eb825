use std::sync::Arc;

use forelink_linker::{Found, Need, Undefined};
use forelink_model::{
    Action, Binding, Certainty, Definition, FilePath, InputName, Name, Object, Remedy, Request, Rule, StepId,
    Symbol,
};
use forelink_toolchain::LibraryRole;
use rustc_hash::{FxHashMap, FxHashSet};

use super::chain::{Pending, Site, take_by};
use super::{language_not_enabled, missing_library};
use crate::certainty::{Claim, Sought};

pub(super) static RULE: Rule = Rule {
    name: "link/left-out",
    summary: "A source, object or library of the project defines the symbol, and is not in the link",
    explanation: "The project has the definition, but the link never sees it: a new source was not added to the \
list of objects, an object is compiled and not linked, or a program does not link one of the project's own \
libraries. The fix adds it.",
    toolchain_says: &["undefined reference to `…'"],
    wrong: "--- Makefile
OBJS = main.o
wave: $(OBJS)
\t$(CC) -o $@ $(OBJS)
--- main.c
void write_checkpoint(void);
int main(void) { write_checkpoint(); }
--- checkpoint.c
void write_checkpoint(void) {}
",
    right: "--- Makefile
OBJS = main.o checkpoint.o
wave: $(OBJS)
\t$(CC) -o $@ $(OBJS)
",
};

/// How many distinct symbols of one link are looked for among the sources that nothing compiles.
const MAX_UNBUILT_SEARCHES: usize = 200;

fn definition_of(object: &Object, symbol: Symbol) -> Option<&Definition> {
    object.definitions.iter().find(|it| it.binding != Binding::Local && it.symbol.matches(symbol).is_some())
}

fn is_program(object: &Object) -> bool {
    definition_of(object, Symbol::plain("main")).is_some()
}

/// Symbols that another compile step of the plan defines.
pub(super) fn explain_built(site: &Site, pending: &mut Pending, claims: &mut Vec<Claim>) {
    let wanted: FxHashSet<Name> =
        pending.iter().filter(|it| may_be_own(site, it)).map(|it| it.symbol.name).collect();
    if wanted.is_empty() {
        return;
    }

    let definers = definers_of(site, &wanted);
    let mut chosen = FxHashMap::default();
    let groups = take_by(site, pending, |undefined| {
        let candidates = definers.get(&undefined.symbol.name)?;
        if !may_be_own(site, undefined) {
            return None;
        }

        let matching = candidates.iter().filter(|(_, symbol)| symbol.matches(undefined.symbol).is_some());
        let definer = matching.map(|(step, _)| *step).min_by_key(|&step| remoteness(site, step))?;
        let carrier = carrier(site, definer);
        chosen.entry(carrier).or_insert((definer, undefined.symbol));
        Some(carrier)
    });

    let is_open = site.context.linker.blindness(site.step).is_open();
    for (carrier, group) in groups {
        // A library that the link names, and does not find, is not left out.
        let may_be_misnamed = is_library(site, carrier) && has_library_not_found(site);
        if !(may_be_misnamed || is_open && is_named(site, carrier)) {
            claims.push(built(site, carrier, chosen[&carrier], &group));
        }
    }
}

fn is_library(site: &Site, step: StepId) -> bool {
    site.context.plan.step(step).compile().is_none()
}

fn has_library_not_found(site: &Site) -> bool {
    site.context.linker.inputs(site.step).iter().any(|found| matches!(found, Found::NotFound))
}

/// A project's stubs for MPI, CUDA or OpenMP are for the builds that do without them, so they are never meant.
/// Its own BLAS may be, unless an unknown input is the real one.
fn may_be_own(site: &Site, undefined: &Undefined) -> bool {
    if undefined.certainty == Certainty::Maybe || !matches!(undefined.need, Need::Reference { .. }) {
        return false;
    }

    let is_open = site.context.linker.blindness(site.step).is_open();
    missing_library::providers(site, undefined).iter().all(|it| it.role == LibraryRole::Other && !is_open)
}

/// The compile steps that define each of these names, apart from those of other programs.
fn definers_of(site: &Site, wanted: &FxHashSet<Name>) -> FxHashMap<Name, Vec<(StepId, Symbol)>> {
    let mut definers: FxHashMap<Name, Vec<_>> = FxHashMap::default();
    for (step, object) in site.context.objects.iter() {
        for definition in &object.definitions {
            let name = definition.symbol.name;
            if definition.binding != Binding::Local && wanted.contains(&name) && !is_program(object) {
                definers.entry(name).or_default().push((step, definition.symbol));
            }
        }
    }
    definers
}

/// Whether the link has a `-l` for the library that a step makes.
fn is_named(site: &Site, library: StepId) -> bool {
    let output = site.context.plan.step(library).output;
    let Some(name) = output.and_then(|output| output.stem().strip_prefix("lib")) else { return false };
    site.link.inputs.iter().any(|input| input.named == InputName::Library(name.into()))
}

/// Prefers an object of the link's own configuration, then one that nothing else uses.
fn remoteness(site: &Site, definer: StepId) -> impl Ord + use<> {
    let (link, step) = (site.context.plan.step(site.step), site.context.plan.step(definer));
    let is_used = !site.context.linker.users(definer).is_empty();
    (
        step.configuration != link.configuration,
        step.goal != link.goal,
        is_used,
        definer.0.abs_diff(site.step.0),
    )
}

/// What the link should name to get an object: the library that holds it, or the object itself.
fn carrier(site: &Site, object: StepId) -> StepId {
    let is_library = |&user: &StepId| match &site.context.plan.step(user).action {
        Action::Archive(_) => true,
        Action::Link(link) => link.shared && user != site.step,
        _ => false,
    };

    // A library that is rebuilt for another goal is no other library.
    let output = |step| site.context.plan.step(step).output;
    let is_linked = |user: StepId| {
        site.link.inputs.iter().any(|it| it.made_by.is_some_and(|maker| output(maker) == output(user)))
    };

    site.context
        .linker
        .users(object)
        .iter()
        .copied()
        .find(|user| is_library(user) && !is_linked(*user))
        .unwrap_or(object)
}

fn built(site: &Site, carrier: StepId, (definer, symbol): (StepId, Symbol), group: &[&Undefined]) -> Claim {
    let context = site.context;
    let (step, after) = site.link_to_repair(group);
    let (source, output, input) = (context.title(definer), context.title(step), context.output_name(carrier));
    let message = if carrier == definer {
        format!("{}, which {source} defines, but its object is not linked into {output}", site.uses(group))
    } else {
        format!("{}, which {input} defines, but {output} is linked without that library", site.uses(group))
    };

    let mut claim = site.claim(&RULE, context.title(carrier).as_str(), group, Sought::Nearby, message);
    if let Some(definition) = context.objects.get(definer).and_then(|object| definition_of(object, symbol)) {
        claim = claim.related(definition.span, format!("`{}` is defined here", definition.written));
    }

    let words = context.plan.step(step).inputs().iter().filter_map(|input| input.word);
    let before = words.filter(|&word| after.is_some_and(|after| word > after)).min();
    let add = |step, before| {
        Remedy::safe(
            format!("Add {input} to {}", context.title(step)),
            vec![Request::AddInput { step, input: carrier, before }],
        )
    };

    if carrier != definer {
        return claim.remedy(add(step, before));
    }

    let source = context.plan.step(definer).compile().map(|compile| compile.source);
    let home = holding_archive(site, group).or_else(|| library_beside(site, source?));
    claim.remedies.extend(home.map(|library| add(library, None)));
    claim = claim.remedy(add(step, first_library_word(site, step)));
    // An object that lives only within another command, or another target, has to be compiled again.
    claim
        .remedies
        .extend(source.into_iter().flat_map(|source| add_source(site, source, Some(definer), group)));
    claim
}

/// An object goes before the libraries, which it may need in turn.
fn first_library_word(site: &Site, step: StepId) -> Option<usize> {
    let inputs = site.context.plan.step(step).inputs().iter().zip(site.context.linker.inputs(step));
    let is_object = |found: &Found| matches!(found, Found::Object(_) | Found::DeviceLink(_));
    let after_objects = inputs.skip_while(|(_, found)| !is_object(found));
    after_objects.filter(|(_, found)| !is_object(found)).find_map(|(input, _)| input.word)
}

/// The project's archive whose members make all of these uses.
fn holding_archive(site: &Site, group: &[&Undefined]) -> Option<StepId> {
    let input = group.first()?.input.filter(|&input| group.iter().all(|it| it.input == Some(input)))?;
    match site.context.linker.inputs(site.step).get(input)? {
        Found::Archive(archive) => Some(*archive),
        _ => None,
    }
}

/// The project's library that the link takes and that is made from the source's folder, unless the program is too.
/// One edit there serves every program.
fn library_beside(site: &Site, source: FilePath) -> Option<StepId> {
    let plan = site.context.plan;
    let is_made_there = |step: StepId| {
        let makers = plan.step(step).inputs().iter().filter_map(|input| input.made_by);
        makers.filter_map(|maker| plan.step(maker).compile()).any(|it| it.source.parent() == source.parent())
    };
    if is_made_there(site.step) {
        return None;
    }

    site.context.linker.inputs(site.step).iter().find_map(|found| match *found {
        Found::Archive(library) | Found::Shared(library) if is_made_there(library) => Some(library),
        _ => None,
    })
}

fn add_source(site: &Site, source: FilePath, like: Option<StepId>, group: &[&Undefined]) -> Vec<Remedy> {
    let context = site.context;
    let is_kin = |&step: &StepId| {
        context.plan.step(step).compile().is_some_and(|it| it.source.extension() == source.extension())
    };
    let users = group.iter().filter_map(|undefined| Some(site.reference(undefined)?.0));
    // With no source of its kind to copy, a front end may still know how to compile it.
    let like = users.clone().chain(site.outcome.objects()).find(is_kin).or(like).or(users.min());
    let Some(like) = like else { return Vec::new() };
    let steps = holding_archive(site, group)
        .or_else(|| library_beside(site, source))
        .into_iter()
        .chain([site.link_to_repair(group).0]);
    let mut remedies = Vec::new();
    for step in steps {
        // A library's own sources show best how the new one is compiled.
        let mut members = context.plan.step(step).inputs().iter().filter_map(|input| input.made_by);
        let like = members.find(|member| step != site.step && is_kin(member)).unwrap_or(like);
        let title = format!("Add {} to {}", context.show(site.step, source), context.title(step));
        remedies.push(Remedy::safe(title, vec![Request::AddSource { step, source, like }]));
    }
    remedies
}

/// Symbols that a source defines which no step compiles.
pub(super) fn explain_unbuilt(site: &Site, pending: &mut Pending, claims: &mut Vec<Claim>) {
    let mut sources: Vec<(Arc<Object>, Option<StepId>)> = Vec::new();
    let mut searched = FxHashSet::default();

    let groups = take_by(site, pending, |undefined| {
        let symbol = undefined.symbol;
        if let Some(known) = sources.iter().position(|(object, _)| could_supply(site, object, symbol)) {
            return Some(known);
        }
        if searched.len() >= MAX_UNBUILT_SEARCHES || !searched.insert(symbol) {
            return None;
        }

        sources.push(nearest_unbuilt(site, undefined)?);
        Some(sources.len() - 1)
    });

    for (position, group) in groups {
        let (object, like) = &sources[position];
        let skipped = language_not_enabled::claim(site, object.source, &group);
        claims.push(skipped.unwrap_or_else(|| unbuilt(site, object, *like, &group)));
    }
}

fn is_listed(site: &Site, object: &Object) -> bool {
    language_not_enabled::fault_of(site, object.source).is_some()
}

/// Another program's source is no candidate, unless the build lists it for this one.
fn could_supply(site: &Site, object: &Object, symbol: Symbol) -> bool {
    definition_of(object, symbol).is_some() && (is_listed(site, object) || !is_program(object))
}

/// Prefers a source that the build lists, then the one fewest folders away from the use.
fn nearest_unbuilt(site: &Site, undefined: &Undefined) -> Option<(Arc<Object>, Option<StepId>)> {
    let folder = site.span(undefined).file.parent();
    let mut sources = site.context.project.unbuilt_sources(&undefined.symbol.name);
    sources.retain(|(object, _)| could_supply(site, object, undefined.symbol));

    sources.into_iter().min_by_key(|(object, _)| {
        let folders_away = object.source.relative_to(folder).matches('/').count();
        (!is_listed(site, object), folders_away, object.source)
    })
}

fn unbuilt(site: &Site, object: &Object, like: Option<StepId>, group: &[&Undefined]) -> Claim {
    let source = site.context.show(site.step, object.source);
    let message =
        format!("{}, which {source} defines, but the build does not compile that file", site.uses(group));
    let mut claim = site.claim(&RULE, source.as_str(), group, Sought::UnbuiltSource, message);
    if let Some(definition) = definition_of(object, group[0].symbol) {
        claim = claim.related(definition.span, format!("`{}` is defined here", definition.written));
    }
    claim.remedies = add_source(site, object.source, like, group);
    claim
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn a_source_that_nothing_compiles_joins_the_list() {
        let fixed = Project::new(super::RULE.wrong).fixed();
        assert!(fixed.file("Makefile").contains("OBJS = main.o checkpoint.o"), "{}", fixed.file("Makefile"));
    }

    #[test]
    fn an_object_within_an_archive_is_asked_for_as_that_archive() {
        let project = Project::new(super::RULE.wrong).with("--- Makefile\nall: libio.a wave\nlibio.a: checkpoint.o\n\tar rcs $@ $^\nwave: main.o\n\tcc -o $@ $^\n");
        assert!(project.check().only(super::RULE.name).message.contains("libio.a"));
        assert!(project.fixed().file("Makefile").contains("main.o libio.a"));
    }

    #[test]
    fn another_program_is_no_candidate() {
        let project = Project::new(super::RULE.wrong).edit(
            "checkpoint.c",
            "void write",
            "int main(void) {}\nvoid write",
        );
        project.check().only("link/undefined-symbol");
    }
}
