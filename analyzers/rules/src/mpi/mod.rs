//! The `mpi/` rules.

mod choice;
mod foreign_module;
mod header_not_found;
mod launcher;
mod launcher_option;
mod missing_bindings;
mod mixed;
mod not_linked;

use crate::certainty::{Caveat, Evidence};
use forelink_model::Mpi;
use forelink_model::{Finding, Language, Reference, Rule, StepId};
use forelink_toolchain::{LibraryRole, Provider};

use crate::Context;
use crate::certainty::{self, Claim};

/// Whether a compile's object calls an MPI procedure.
pub(crate) fn calls_mpi(context: &Context, step: StepId) -> bool {
    let references = context.objects.get(step).map_or(&[][..], |object| &object.references);
    references.iter().any(|it| it.written.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("mpi_")))
}

pub const RULES: &[&Rule] = &[
    &launcher::RULE,
    &launcher_option::RULE,
    &mixed::RULE,
    &not_linked::RULE,
    &missing_bindings::RULE,
    &header_not_found::RULE,
    &foreign_module::RULE,
];

/// Whether a header or Fortran module is MPI's, for which these rules answer.
pub(crate) fn is_header(name: &str) -> bool {
    choice::HEADERS.contains(&name)
}

pub(crate) fn check_step(context: &Context, step: StepId, claims: &mut Vec<Claim>) {
    claims.extend(header_not_found::check(context, step));
    claims.extend(foreign_module::check(context, step));
    claims.extend(mixed::check(context, step));
}

/// How this plan's programs are started. A job script may start what another of the `builds` links.
pub fn check_launches<'a>(context: &'a Context<'a>, builds: &'a [Context<'a>]) -> Vec<Finding> {
    let mut claims = launcher::check(context, builds);
    // Once the launcher is the right one, its options may be right too.
    let misplaced: Vec<_> = claims.iter().filter_map(|claim| claim.step).collect();
    let others = context.plan.ids().filter(|step| !misplaced.contains(step));
    claims.extend(others.flat_map(|step| launcher_option::check(context, step)));

    certainty::judge(context, claims)
}

/// The MPI of a link, where its family is known, and what that rests on.
pub(crate) fn linked_by(context: &Context, link: StepId) -> Option<(Mpi, Vec<Evidence>)> {
    let chosen = choice::of_link(context, link).filter(|chosen| chosen.mpi.family.is_some())?;
    let mut evidence = vec![chosen.evidence()];
    if chosen.is_default() {
        evidence.push(Evidence::Unless(&Caveat::THIS_MACHINE));
    }
    Some((chosen.mpi, evidence))
}

/// An undefined symbol that a part of MPI defines.
struct Wanted<'a> {
    user: StepId,
    reference: &'a Reference,
    provider: Provider,
    /// The language whose bindings hold it.
    bindings: Language,
}

/// Explains the undefined symbols that belong to MPI, and takes them out of `pending`.
pub(crate) fn explain_undefined(
    context: &Context,
    link: StepId,
    pending: &mut Vec<(StepId, &Reference)>,
) -> Vec<Claim> {
    let linked = choice::of_link(context, link);
    let mut wanted = Vec::new();
    pending.retain(|&(user, reference)| {
        let compiled = choice::of_compile(context, user);
        let mpi = compiled.as_ref().or(linked.as_ref()).map(|choice| &choice.mpi);
        let providers = context.toolchain.providers(reference.symbol, mpi);
        let Some((provider, bindings)) = providers.into_iter().find_map(|provider| match provider.role {
            LibraryRole::Mpi(bindings) => Some((provider, bindings)),
            _ => None,
        }) else {
            return true;
        };
        // What is missing because of a mixture is reported as that mixture.
        if compiled.zip(linked.as_ref()).is_some_and(|(compiled, linked)| compiled.clashes_with(linked)) {
            return false;
        }
        let is_explained = linked.is_none()
            || (bindings != Language::C && !choice::links_library(context, link, provider.name));
        if is_explained {
            wanted.push(Wanted { user, reference, provider, bindings });
        }
        !is_explained
    });

    wanted.sort_by_key(|wanted| (wanted.reference.premise.is_some(), wanted.reference.implicit));
    match linked {
        None => not_linked::claim(context, link, &wanted).into_iter().collect(),
        Some(_) => missing_bindings::claims(context, link, wanted),
    }
}
