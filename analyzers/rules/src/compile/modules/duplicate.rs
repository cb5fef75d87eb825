use forelink_model::{Binding, Rule};

use super::{Writer, Writers, share_a_link};
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};

pub(in crate::compile) static RULE: Rule = Rule {
    name: "compile/duplicate-module",
    summary: "Two sources of one program write the same Fortran module",
    explanation: "The later compile overwrites the module file, so which constants and types a user sees depends on \
the order. A wildcard that takes in a backup copy is the usual cause. Leave one source out, or rename its module.",
    toolchain_says: &[],
    wrong: "--- build.sh
gfortran kinds.f90 kinds_old.f90 main.f90 -o main
--- kinds.f90
module kinds
  integer, parameter :: wp = 8
end module
--- kinds_old.f90
module kinds
  integer, parameter :: wp = 4
end module
--- main.f90
use kinds
print *, wp
end
",
    right: "--- build.sh
gfortran kinds.f90 main.f90 -o main
",
};

/// A module with more writers is one of a family of variants, each for a program of its own.
const MAX_WRITERS: usize = 8;

pub(super) fn check(context: &Context, writers: &Writers) -> Vec<Claim> {
    let mut claims = Vec::new();
    for all in writers.values().filter(|all| (2..=MAX_WRITERS).contains(&all.len())) {
        let mut pairs =
            all.iter().enumerate().flat_map(|(index, later)| all[..index].iter().map(move |it| (it, later)));
        claims.extend(
            pairs
                .find(|(earlier, later)| clash(context, earlier, later))
                .map(|(it, later)| claim(context, it, later)),
        );
    }
    claims.sort_by_key(|claim| claim.span);
    claims
}

fn clash(context: &Context, earlier: &Writer, later: &Writer) -> bool {
    // Where they define a symbol twice, the link says so.
    let symbols = |writer: &Writer| {
        let definitions = context.objects.get(writer.step).into_iter().flat_map(|object| &object.definitions);
        definitions.filter(|it| it.binding == Binding::Strong).map(|it| it.symbol)
    };

    earlier.folder == later.folder
        && earlier.module.span.file != later.module.span.file
        && share_a_link(context, earlier.step, later.step)
        && !symbols(earlier).any(|symbol| symbols(later).any(|other| other == symbol))
}

fn claim(context: &Context, earlier: &Writer, later: &Writer) -> Claim {
    let (name, first, second) = (later.module.name, context.title(earlier.step), context.title(later.step));
    let message =
        format!("{first} and {second} both write the module `{name}`, and the later one overwrites it");
    Claim::new(&RULE, Harm::MayMisbehave, name, later.module.span, message)
        .in_step(later.step)
        .rests_on(Evidence::in_source(earlier.step, earlier.module.premise))
        .rests_on(Evidence::in_source(later.step, later.module.premise))
        .related(earlier.module.span, "the other one")
}
