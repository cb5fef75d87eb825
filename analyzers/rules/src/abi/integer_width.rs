//! The integers of a call against those of the library that is really linked.

use forelink_linker::Found;
use forelink_model::{Aspect, Entity, Language, Name, Reference, Remedy, Request, Rule, StepId, Type, names};
use forelink_toolchain::{Library, LibraryRole, LibraryVariant};
use rustc_hash::FxHashSet;

use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};

pub static RULE: Rule = Rule {
    name: "abi/integer-width",
    summary: "BLAS, LAPACK, MKL or MPI gets integers of another width than it was built for",
    explanation: "These libraries come in two forms with the same symbols: LP64 takes 4-byte integers, and ILP64 takes \
8-byte ones. With the wrong one, pivots and counts are misread. `-fdefault-integer-8` and `-i8` are the usual cause. One \
fix links the form that fits, and the other drops the flag.",
    toolchain_says: &[],
    wrong: "--- build.sh
gfortran -fdefault-integer-8 lu.f90 -llapack -o lu
--- lu.f90
integer :: pivots(2), info
real(8) :: a(2, 2) = 1
call dgetrf(2, 2, a, 2, pivots, info)
end
",
    right: "--- build.sh
gfortran lu.f90 -llapack -o lu
",
};

const WIDENING_FLAGS: [&str; 3] = ["-fdefault-integer-8", "-i8", "-Mi8"];

const OWN_BUILD: Caveat =
    Caveat::unmodelled("a library of this name may have been built with integers of either width");

/// A call whose integers do not fit.
struct WrongCall<'a> {
    step: StepId,
    reference: &'a Reference,
    bytes: u8,
    harm: Harm,
}

pub fn check(context: &Context, link: StepId, claims: &mut Vec<Claim>) {
    let Some(outcome) = context.linker.host(link) else { return };
    for (input, found) in context.linker.inputs(link).iter().enumerate() {
        let Some((library, taken)) = found.library().and_then(|it| Some((it, width_of(context, it)?))) else {
            continue;
        };
        let served: FxHashSet<_> = outcome.uses[input].needed_for.iter().collect();
        if served.is_empty() {
            continue;
        }

        let mut wrong_calls = Vec::new();
        for step in outcome.objects() {
            let references = context.objects.get(step).into_iter().flat_map(|object| &object.references);
            wrong_calls.extend(
                references
                    .filter(|it| served.contains(&it.symbol))
                    .filter_map(|it| wrong_call(context, step, it, taken)),
            );
        }
        if let Some(worst) =
            wrong_calls.iter().rev().max_by_key(|it| (it.reference.premise.is_none(), it.harm))
        {
            claims.push(claim(context, link, input, library, worst));
        }
    }
}

fn width_of(context: &Context, library: &Library) -> Option<u8> {
    let is_mpi = context
        .toolchain
        .provider_named(&library.name)
        .is_some_and(|it| it.role == LibraryRole::Mpi(Language::Fortran));
    library.variant().integer_bytes.or((is_mpi && !library.is_stand_in).then_some(4))
}

fn wrong_call<'a>(
    context: &Context,
    step: StepId,
    reference: &'a Reference,
    taken: u8,
) -> Option<WrongCall<'a>> {
    let Entity::Procedure(Some(signature)) = &reference.entity else { return None };
    let name = names::fortran::mpi_c_name(&reference.written)
        .map_or(reference.symbol.name, |name| Name::from(&name));
    let prototype = context.toolchain.prototype(&name)?;

    let mut worst = None;
    for (index, (given, wanted)) in
        signature.parameters.iter().zip(&prototype.signature.parameters).enumerate()
    {
        let (Type::Pointer(given), Type::Pointer(wanted)) = (&given.ty, &wanted.ty) else { continue };
        let (&Type::Integer(bytes @ (4 | 8)), Type::Integer(4)) = (given.element(), wanted.element()) else {
            continue;
        };

        // The low half of a wide integer comes first, so one that is only read does no harm.
        let is_written = prototype.language != Language::Fortran
            || prototype.parameters.get(index).is_some_and(|(_, name)| name == "info");
        let harm = match **given {
            _ if bytes == taken => continue,
            Type::Array(..) => Harm::Misbehaves,
            _ if bytes < taken => Harm::Misbehaves,
            _ if is_written => Harm::MayMisbehave,
            _ => continue,
        };
        worst = worst.max(Some((harm, bytes)));
    }
    worst.map(|(harm, bytes)| WrongCall { step, reference, bytes, harm })
}

fn claim(context: &Context, link: StepId, input: usize, library: &Library, wrong_call: &WrongCall) -> Claim {
    let (step, command) = (wrong_call.step, &context.plan.step(wrong_call.step).command);
    let flag = command.position(|word| WIDENING_FLAGS.contains(&word));
    let cause = flag.map(|word| format!("under {}, ", command.text_of(word))).unwrap_or_default();
    let other =
        library.other_form(LibraryVariant { integer_bytes: Some(wrong_call.bytes), ..library.variant() });
    let instead = other.map(|name| format!("; -l{name} fits")).unwrap_or_default();
    let message = format!(
        "{cause}`{}` gets {}-byte integers, but -l{} takes {}-byte ones{instead}",
        wrong_call.reference.written,
        wrong_call.bytes,
        library.name,
        12 - wrong_call.bytes
    );

    let mut claim = Claim::new(
        &RULE,
        wrong_call.harm,
        format!("-l{}", library.name).as_str(),
        wrong_call.reference.span,
        message,
    )
    .rests_on(Evidence::reference(step, wrong_call.reference))
    .rests_on(Evidence::Flags(step, Aspect::Dialect))
    .rests_on(Evidence::Flags(link, Aspect::Inputs))
    .related(context.input_span(link, input), "the library is named here");
    // Only a name such as `mkl_gf_lp64` says the width wherever the library comes from.
    let is_systems = library.path.as_str().starts_with("/usr/lib")
        && context.plan.step(link).link().is_some_and(|it| it.search.open.is_none());
    if !is_systems && !library.name.ends_with("64") {
        claim = claim.rests_on(Evidence::Unless(&OWN_BUILD));
    }

    claim.remedies.extend(
        other.map(|name| {
            Remedy::risky(format!("Link -l{name}"), other_forms(context, link, wrong_call.bytes))
        }),
    );
    if let Some(word) = flag {
        let request = Request::RemoveWords { step, words: vec![word] };
        claim = claim.remedy(Remedy::risky(format!("Remove {}", command.text_of(word)), vec![request]));
    }
    claim
}

/// Every library of the link changes together, since LAPACK calls BLAS.
fn other_forms(context: &Context, step: StepId, bytes: u8) -> Vec<Request> {
    let replace = |(input, found): (usize, &Found)| {
        let (library, word) = (found.library()?, context.input_word(step, input)?);
        library.variant().integer_bytes.filter(|&own| own != bytes)?;
        let other = library.other_form(LibraryVariant { integer_bytes: Some(bytes), ..library.variant() })?;
        let text = context.plan.step(step).command.text_of(word).replace(library.name.as_str(), &other);
        Some(Request::ReplaceWord { step, word, text })
    };
    context.linker.inputs(step).iter().enumerate().filter_map(replace).collect()
}
