//! Two languages mean to share a variable, and each defines its own.

use forelink_model::{Binding, Definition, Entity, Rule, StepId, names};
use rustc_hash::{FxHashMap, FxHashSet};

use super::name_mismatch::{relabel, rename};
use super::shared::side::{Home, Side};
use crate::Context;
use crate::certainty::{Claim, Harm};

pub static RULE: Rule = Rule {
    name: "abi/split-variable",
    summary: "A `bind(C)` variable or COMMON block narrowly misses its C counterpart",
    explanation: "A `bind(C)` variable or a COMMON block is a definition in its own right. If its symbol differs \
        from the C variable's in case or underscores, or the C variable is `static`, the program links and \
        has two variables, and neither language sees what the other writes. Correct the label or the C \
        name.",
    toolchain_says: &[],
    wrong: "--- build.sh
#!/bin/sh
gcc -c lib.c
gfortran main.f90 lib.o -o main
--- lib.c
int maxSteps = 10;
--- main.f90
module shared
  use iso_c_binding
  integer(c_int), bind(C) :: maxSteps
end module
program main
  use shared
  print *, maxSteps
end program
",
    right: r#"--- main.f90
module shared
  use iso_c_binding
  integer(c_int), bind(C, name="maxSteps") :: maxSteps
end module
program main
  use shared
  print *, maxSteps
end program
"#,
};

pub fn check(context: &Context, link: StepId, claims: &mut Vec<Claim>) {
    let objects = || {
        context
            .linker
            .host(link)
            .into_iter()
            .flat_map(|outcome| outcome.objects())
            .filter_map(|step| Home::of(context, step))
    };

    if objects().all(Home::is_fortran) || !objects().any(Home::is_fortran) {
        return;
    }

    let is_shared = |side: &Side| side.has_bind() || side.sites.is_some_and(|sites| sites.module.is_none());
    let mut shared: Vec<_> = objects()
        .filter(|home| home.is_fortran())
        .flat_map(variables)
        .map(|(side, _)| side)
        .filter(is_shared)
        .collect();

    if shared.is_empty() {
        return;
    }

    let (mut by_stem, mut known) = (FxHashMap::default(), FxHashSet::default());
    for home in super::shared::pairing::inputs_of(context, link).into_iter().filter(|home| !home.is_fortran())
    {
        known.extend(home.object.references.iter().map(|reference| reference.symbol));
        for (side, definition) in variables(home) {
            known.extend((definition.binding != Binding::Local).then_some(side.symbol));
            by_stem.entry(names::folded(&side.symbol.name)).or_insert((side, definition.binding));
        }
    }

    shared.retain(|fortran| known.insert(fortran.symbol));
    for fortran in shared {
        // Only a label shows the wish to share, so a COMMON block must miss a struct of its own name.
        let is_meant = |(foreign, binding): &&(Side, Binding)| match binding {
            Binding::Local => fortran.has_bind() && foreign.symbol == fortran.symbol,
            _ => {
                fortran.has_bind() || matches!(foreign.entity, Entity::Data(forelink_model::Type::Record(_)))
            }
        };
        let counterpart = [fortran.symbol.name, fortran.written]
            .into_iter()
            .find_map(|name| by_stem.get(&names::folded(&name)).filter(is_meant));
        claims.extend(counterpart.and_then(|(foreign, _)| claim(context, &fortran, foreign)));
    }
}

fn variables(home: Home<'_>) -> impl Iterator<Item = (Side<'_>, &Definition)> {
    let data =
        home.object.definitions.iter().filter(|definition| matches!(definition.entity, Entity::Data(_)));
    data.map(move |definition| (home.definition(definition), definition))
}

fn claim(context: &Context, fortran: &Side, foreign: &Side) -> Option<Claim> {
    let (ours, theirs) = (fortran.symbol.name, foreign.symbol.name);
    let other =
        if ours == theirs { "keeps its own `static`".to_owned() } else { format!("defines `{theirs}`") };
    let message = format!(
        "`{}` has the symbol `{ours}`, but {} {other}, so they are two variables",
        fortran.written,
        foreign.file_name()
    );
    let span = fortran.sites.and_then(|sites| sites.label).or(fortran.span)?;
    let mut claim = Claim::new(&RULE, Harm::MayMisbehave, ours, span, message)
        .related(foreign.span?, "the other variable");
    claim.evidence.extend(fortran.evidence().into_iter().chain(foreign.evidence()));

    if ours != theirs {
        claim.remedies.extend(relabel([(fortran, theirs)].into_iter(), context.files));
        claim.remedies.extend(rename([(foreign, ours)].into_iter(), context.files));
    }
    Some(claim)
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn the_label_gets_the_case_of_the_c_name() {
        let project = Project::new(RULE.wrong);
        assert_eq!(project.fixed().file("main.f90"), project.with(RULE.right).file("main.f90"));
    }

    #[test]
    fn a_variable_that_c_also_uses_by_its_label_is_shared() {
        let project = Project::new(RULE.wrong).edit(
            "lib.c",
            "\n",
            "\nextern int maxsteps;\nint get(void) { return maxsteps; }\n",
        );
        project.check().assert_clean();
    }
}
