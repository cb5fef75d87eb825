//! Finds the pairs that one link or archive joins, and keeps those that disagree.

use forelink_linker::Supplier;
use forelink_model::{Binding, Definition, Entity, Language, Mangling, Object, StepId, Symbol};
use forelink_toolchain::Toolchain;
use rustc_hash::{FxHashMap, FxHashSet};

use super::compare::{Mismatch, mismatches};
use super::side::{Home, Pair, Side};
use crate::Context;

pub struct Clash<'a> {
    pub pair: Pair<'a>,
    /// Never empty.
    pub mismatches: Vec<Mismatch>,
}

pub enum Counterpart<'a> {
    Defined(Home<'a>, &'a Definition),
    /// Nothing in the project defines it, so the catalog may know it.
    Outside,
    Unknown,
}

impl<'a> Clash<'a> {
    pub fn of(pair: Pair<'a>) -> Option<Self> {
        let mismatches = mismatches(&pair);
        (!mismatches.is_empty()).then_some(Self { pair, mismatches })
    }
}

pub fn in_link<'a>(context: &Context<'a>, link: StepId) -> Vec<Clash<'a>> {
    let Some(outcome) = context.linker.host(link) else { return Vec::new() };
    let homes: Vec<_> = outcome.objects().filter_map(|step| Home::of(context, step)).collect();
    let has_foreign =
        outcome.shared_libraries().next().is_some() || homes.iter().any(|home| !home.is_fortran());
    let counterpart = |symbol| {
        let offered =
            || context.linker.inputs(link).iter().find_map(|found| context.linker.offer(found, symbol));
        match outcome.supply(context.linker, symbol).map(|supply| supply.supplier).or_else(offered) {
            None | Some(Supplier::Library(_)) => Counterpart::Outside,
            Some(supplier) => {
                let defined = supplier.definition(context.objects);
                let home =
                    defined.and_then(|(step, definition)| Some((Home::of(context, step)?, definition)));
                home.map_or(Counterpart::Unknown, |(home, definition)| Counterpart::Defined(home, definition))
            }
        }
    };
    homes.iter().flat_map(|&home| clashes_of(home, has_foreign, context.toolchain, &counterpart)).collect()
}

/// An archive's members are meant for one link, even where this build has none or draws few of them in.
pub fn in_archive<'a>(context: &Context<'a>, archive: StepId) -> Vec<Clash<'a>> {
    let homes = inputs_of(context, archive);
    if !homes.iter().any(|home| home.is_fortran()) {
        return Vec::new();
    }

    let mut definitions = FxHashMap::default();
    for &home in &homes {
        for definition in
            home.object.definitions.iter().filter(|definition| definition.binding != Binding::Local)
        {
            definitions.entry(definition.symbol).or_insert((home, definition));
        }
    }

    let counterpart = |symbol| match definitions.get(&symbol) {
        Some(&(home, definition)) => Counterpart::Defined(home, definition),
        None => Counterpart::Outside,
    };

    let has_foreign = homes.iter().any(|home| !home.is_fortran());
    let clashes =
        homes.iter().flat_map(|&home| clashes_of(home, has_foreign, context.toolchain, &counterpart));

    // Another part of the project may have its own function under a library's name.
    clashes
        .filter(|clash| clash.pair.callee.home.is_some() || !is_built(context, clash.pair.callee.symbol))
        .collect()
}

pub fn defines(object: &Object, symbol: Symbol) -> bool {
    object.definitions.iter().any(|it| it.binding != Binding::Local && it.symbol.matches(symbol).is_some())
}

/// Whether any object of the plan defines it.
pub fn is_built(context: &Context, symbol: Symbol) -> bool {
    context.objects.iter().any(|(_, object)| defines(object, symbol))
}

/// The objects that a step is given, directly or within the project's libraries, whether or not it takes them.
pub fn inputs_of<'a>(context: &Context<'a>, step: StepId) -> Vec<Home<'a>> {
    let (mut steps, mut seen) = (vec![step], FxHashSet::default());
    let mut next = 0;
    while let Some(&user) = steps.get(next) {
        steps.extend(
            context
                .plan
                .step(user)
                .inputs()
                .iter()
                .filter_map(|input| input.made_by)
                .filter(|&maker| seen.insert(maker)),
        );
        next += 1;
    }
    steps.into_iter().filter_map(|step| Home::of(context, step)).collect()
}

/// What an object calls, declares or shares, where the other language may hold the counterpart.
/// Without `has_foreign`, a Fortran object can meet C only in a library, and so only through `bind(C)`.
pub fn uses_of<'a>(home: Home<'a>, has_foreign: bool) -> impl Iterator<Item = (Side<'a>, bool)> {
    let is_wanted = move |symbol: Symbol, entity: &Entity| {
        symbol.mangling == Mangling::Plain
            && !matches!(entity, Entity::Procedure(None))
            && (has_foreign || !symbol.name.ends_with('_'))
    };
    let references =
        home.object.references.iter().filter(move |it| !it.implicit && is_wanted(it.symbol, &it.entity));
    let declarations = home.object.declarations.iter().filter(move |it| is_wanted(it.symbol, &it.entity));
    let shared =
        home.object.definitions.iter().filter(move |it| has_foreign && it.binding == Binding::Common);
    (references.map(move |it| (home.reference(it), true)))
        .chain(declarations.map(move |it| (home.declaration(it), false)))
        .chain(shared.map(move |it| (home.definition(it), true)))
}

/// A library's prototype, where the caller is in the other language.
pub fn library_side<'a>(caller: &Side, toolchain: &Toolchain) -> Option<Side<'a>> {
    // Only BLAS and LAPACK are written in Fortran, and only their names end so.
    (caller.is_fortran() != caller.symbol.name.ends_with('_')).then_some(())?;
    let prototype = toolchain.prototype(&caller.symbol.name)?;
    (caller.is_fortran() != (prototype.language == Language::Fortran))
        .then(|| Side::library(caller.symbol.name, Some(prototype)))
}

fn clashes_of<'a>(
    home: Home<'a>,
    has_foreign: bool,
    toolchain: &Toolchain,
    counterpart: &impl Fn(Symbol) -> Counterpart<'a>,
) -> impl Iterator<Item = Clash<'a>> {
    uses_of(home, has_foreign).filter_map(move |(caller, is_called)| {
        let callee = match counterpart(caller.symbol) {
            Counterpart::Defined(other, definition) if other.is_fortran() != home.is_fortran() => {
                other.definition(definition)
            }
            Counterpart::Outside => library_side(&caller, toolchain)?,
            _ => return None,
        };
        Clash::of(Pair { caller, callee, is_called })
    })
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    const LIBRARY: &str = "--- build.sh
#!/bin/sh
gfortran -c api.f90
gcc -c own.c
ar rc libapi.a api.o
--- own.c
int unrelated;
--- api.f90
module api
  use iso_c_binding
  interface
    subroutine flush_stream(stream) bind(C, name='fflush')
      import
      integer(c_int), intent(in) :: stream
    end subroutine
  end interface
end module
";

    #[test]
    fn an_interface_in_an_archive_is_held_to_the_library_unless_the_project_defines_it() {
        let project = Project::new(LIBRARY);
        assert!(project.check().only("abi/argument-type").message.contains("(bound to `fflush`)"));
        project.with("--- own.c\nint fflush(int *stream) { return *stream; }\n").check().assert_silent();
    }

    #[test]
    fn a_c_prototype_is_held_to_blas() {
        let project = Project::new(
            "--- build.sh\n#!/bin/sh\ngcc a.c -lblas\n--- a.c
void dscal_(int n, double *by, double *x, int *step);
int main(void) { double x = 1; int one = 1; dscal_(1, &x, &x, &one); }\n",
        );
        project.check().only("abi/value-or-address");
        project.edit("a.c", "int n", "int *n").edit("a.c", "(1,", "(&one,").check().assert_clean();
    }
}
