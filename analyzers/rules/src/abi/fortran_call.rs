//! Fortran's own calls of external procedures, which no compiler checks.

use forelink_model::{
    Access, Binding, Definition, Edit, Entity, Language, Name, Object, Parameter, Reference, Remedy, Request,
    Role, Rule, Signature, StepId, Type, names,
};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};

pub static RULE: Rule = Rule {
    name: "abi/fortran-call",
    summary: "A Fortran call of an external procedure, BLAS, LAPACK or MPI has the wrong arguments",
    explanation: "Without an interface, a compiler checks a call only against what is in the same file. A `1.0` where \
`dgemv` reads a double, or an MPI call without its `ierror`, compiles and links.\n\nOld code often passes work arrays of \
another type, or an element for an array. Those are not reported. Putting the procedure in a module, or `use mpi` for \
`mpif.h`, lets the compiler check every call.",
    toolchain_says: &[],
    wrong: "--- build.sh
gfortran main.f90 halve.f90 -o main
--- main.f90
real(8) :: x = 3
call halve(x)
end
--- halve.f90
subroutine halve(x)
  x = x / 2
end
",
    right: "--- halve.f90
subroutine halve(x)
  real(8) :: x
  x = x / 2
end
",
};

/// The MPI procedures whose Fortran arguments are not those of C and then `ierror` (MPI 4.1, annex A).
const UNLIKE_C: [&str; 8] = [
    "MPI_Init",
    "MPI_Init_thread",
    "MPI_Pcontrol",
    "MPI_Wtime",
    "MPI_Wtick",
    "MPI_Aint_add",
    "MPI_Aint_diff",
    "MPI_Info_create_env",
];

/// One call, with the arguments that its text shows.
struct Call<'a> {
    step: StepId,
    object: &'a Object,
    reference: &'a Reference,
    given: Vec<&'a Parameter>,
}

fn explicit(signature: &Signature) -> Vec<&Parameter> {
    signature.parameters.iter().filter(|parameter| parameter.role == Role::Explicit).collect()
}

fn target(parameter: &Parameter) -> &Type {
    match &parameter.ty {
        Type::Pointer(target) => target,
        _ => &Type::Unknown,
    }
}

pub fn check(context: &Context) -> Vec<Claim> {
    let mut calls = Vec::new();
    for (step, object) in context.objects.iter().filter(|(_, object)| object.language == Language::Fortran) {
        for reference in &object.references {
            let is_bare = || {
                reference.sites.as_ref().is_some_and(|sites| sites.header.is_none() && sites.bind.is_none())
            };
            if let Entity::Procedure(Some(signature)) = &reference.entity
                && is_bare()
            {
                calls.push(Call { step, object, reference, given: explicit(signature) });
            }
        }
    }

    // This runs at each keystroke, so it indexes only what is called.
    let mut definitions: FxHashMap<Name, Vec<(StepId, &Definition)>> =
        calls.iter().map(|call| (call.reference.symbol.name, Vec::new())).collect();
    for (step, object) in context.objects.iter().filter(|_| !calls.is_empty()) {
        for definition in object.definitions.iter().filter(|it| it.binding != Binding::Local) {
            if let Some(namesakes) = definitions.get_mut(&definition.symbol.name) {
                namesakes.push((step, definition));
            }
        }
    }

    let judge = |call: &Call| match &definitions.get(&call.reference.symbol.name)?[..] {
        [] => to_mpi(context, call).or_else(|| to_library(context, call)),
        definitions => to_project(context, call, definitions),
    };
    calls.iter().filter_map(judge).collect()
}

impl Call<'_> {
    fn claim(&self, harm: Harm, argument: Option<usize>, message: String) -> Claim {
        let site = argument.and_then(|index| self.reference.sites.as_ref()?.parameters.get(index));
        Claim::new(
            &RULE,
            harm,
            self.reference.written,
            site.map_or(self.reference.span, |site| site.span),
            message,
        )
        .in_step(self.step)
        .rests_on(Evidence::reference(self.step, self.reference))
        .rests_on(Evidence::Flags(self.step, forelink_model::Aspect::Dialect))
    }

    fn miscounted(&self, harm: Harm, taken: usize) -> Claim {
        let message = format!(
            "`{}` takes {taken} arguments, and is called with {}",
            self.reference.written,
            self.given.len()
        );
        self.claim(harm, None, message)
    }

    fn mistyped(&self, harm: Harm, index: usize, taken: &Type) -> Claim {
        let (name, given) = (self.reference.written, spelt(target(self.given[index]).element()));
        self.claim(
            harm,
            Some(index),
            format!("argument {} of `{name}` is `{given}`, but it takes `{}`", index + 1, spelt(taken)),
        )
    }

    /// Old code passes a variable such as `dum` for whatever the callee will not look at.
    fn is_placeholder(&self, context: &Context, index: usize) -> bool {
        let site = self.reference.sites.as_ref().and_then(|sites| sites.parameters.get(index));
        site.is_some_and(|site| {
            super::shared::side::text_at(context.files, site.span).to_lowercase().contains("dum")
        })
    }
}

fn spelt(ty: &Type) -> String {
    match ty {
        Type::Integer(bytes) => format!("integer({bytes})"),
        Type::Real(bytes) => format!("real({bytes})"),
        Type::Complex(bytes) => format!("complex({bytes})"),
        other => other.to_string(),
    }
}

fn to_project(context: &Context, call: &Call, definitions: &[(StepId, &Definition)]) -> Option<Claim> {
    let mut found = None;
    for &(step, definition) in definitions {
        let is_fortran = context.objects.get(step)?.language == Language::Fortran;
        let (Entity::Procedure(Some(signature)), true) =
            (&definition.entity, is_fortran && step != call.step)
        else {
            return None;
        };
        // Of several definitions, one that fits may be the one that is linked.
        found = Some((step, definition, against_definition(context, call, &explicit(signature))?));
    }

    let (step, definition, claim) = found?;
    let links = context.linker.links_of(call.step);
    let in_one_archive =
        context.linker.users(call.step).iter().any(|user| context.linker.users(step).contains(user));
    let meet = in_one_archive || context.linker.links_of(step).iter().any(|link| links.contains(link));
    meet.then(|| {
        claim.rests_on(Evidence::definition(step, definition)).related(definition.span, "it is defined here")
    })
}

fn against_definition(context: &Context, call: &Call, taken: &[&Parameter]) -> Option<Claim> {
    // A callee may leave its last arguments alone for some values of the others, and a surplus is never read.
    if let Some(lacking) = taken.get(call.given.len()..).filter(|lacking| !lacking.is_empty()) {
        return lacking
            .iter()
            .any(|it| it.access != Access::Unused)
            .then(|| call.miscounted(Harm::MayMisbehave, taken.len()));
    }

    for (index, (given, taken)) in call.given.iter().zip(taken).enumerate() {
        let harm = match (target(given), target(taken), taken.access) {
            (_, _, Access::Unused | Access::PassedOn) => continue,
            (Type::Real(given), Type::Real(wanted), _) if given != wanted => Harm::MayMisbehave,
            (Type::Integer(given), Type::Integer(wanted), _) if given < wanted => Harm::MayMisbehave,
            (Type::Integer(_), Type::Real(_), Access::Writes)
            | (Type::Real(_), Type::Integer(_), Access::Writes) => Harm::MayMisbehave,
            _ => continue,
        };
        if !call.is_placeholder(context, index) {
            return Some(call.mistyped(harm, index, target(taken)));
        }
    }
    None
}

/// BLAS and LAPACK. The width of their integers is the link's business.
fn to_library(context: &Context, call: &Call) -> Option<Claim> {
    let name = call.reference.symbol.name;
    let prototype = context.toolchain.prototype(&name).filter(|it| it.language == Language::Fortran)?;
    let mut taken = explicit(&prototype.signature);
    // A C header may spell out the hidden lengths, which alone are passed by value.
    taken.retain(|parameter| !matches!(parameter.ty, Type::Integer(_)));
    if call.given.len() != taken.len() {
        return Some(call.miscounted(
            if call.given.len() < taken.len() { Harm::Misbehaves } else { Harm::MayMisbehave },
            taken.len(),
        ));
    }

    let only_moves = name.contains("copy") || name.contains("swap");
    for (index, (given, taken)) in call.given.iter().zip(taken).enumerate() {
        let is_work =
            prototype.parameters.get(index).is_some_and(|(_, name)| name.to_lowercase().contains("work"));
        let is_array = matches!(target(given), Type::Array(..));
        let differs = match (target(given).element(), target(taken).element()) {
            (Type::Real(given) | Type::Complex(given), Type::Real(wanted) | Type::Complex(wanted)) => {
                given != wanted
            }
            (Type::Integer(_), Type::Real(_) | Type::Complex(_)) | (Type::Real(_), Type::Integer(_)) => {
                !is_array
            }
            _ => false,
        };
        if differs && !is_work && !only_moves && !call.is_placeholder(context, index) {
            return Some(call.mistyped(Harm::MayMisbehave, index, target(taken).element()));
        }
    }
    None
}

/// How many arguments an MPI procedure takes in Fortran.
fn mpi_count(context: &Context, reference: &Reference) -> Option<usize> {
    let name =
        names::fortran::mpi_c_name(&reference.written).filter(|name| !UNLIKE_C.contains(&name.as_str()))?;
    Some(context.toolchain.prototype(&name)?.signature.parameters.len() + 1)
}

fn to_mpi(context: &Context, call: &Call) -> Option<Claim> {
    let taken = mpi_count(context, call.reference).filter(|&taken| call.given.len() < taken)?;
    if call.given.len() + 1 < taken {
        return Some(call.miscounted(Harm::Misbehaves, taken));
    }

    let message = format!(
        "`{}` is called without its last argument, `ierror`, so MPI writes through a stray pointer",
        call.reference.written.to_lowercase()
    );
    let mut claim = call.claim(Harm::Misbehaves, None, message);
    claim.remedies.extend(with_status(context, call));
    Some(claim)
}

/// Passes the variable that another MPI call of the same procedure gives as its `ierror`.
fn with_status(context: &Context, call: &Call) -> Option<Remedy> {
    let is_complete = |other: &&Reference| {
        let given = other.sites.as_ref().map(|sites| sites.parameters.len());
        other.within == call.reference.within && given.is_some() && given == mpi_count(context, other)
    };
    let model = call.object.references.iter().find(is_complete)?.sites.as_ref()?.parameters.last()?;
    let status = super::shared::side::text_at(context.files, model.span);

    let last =
        call.reference.sites.as_ref()?.parameters.last().filter(|_| call.reference.other_uses.is_empty())?;
    let edit = Edit::after(last.span.at_end(), format!(", {status}"));
    Some(Remedy::risky(format!("Pass {status} as ierror"), vec![Request::Edit(edit)]))
}
