//! A macro that selects a precision or a size is defined for one language only.

use forelink_model::{MacroFlag, Name, Remedy, Request, StepId};
use rustc_hash::FxHashMap;

use super::pairing::Clash;
use super::report;
use super::side::Home;
use crate::Context;
use crate::abi::naming_option::defines;
use crate::abi::promotion::{fits, is_harmful};
use crate::certainty::Claim;
use crate::wording::grouped;

/// Each try compiles a source again.
const MAX_MACROS_TRIED: usize = 4;

/// Takes the clashes that go away when one side is given a macro that the other has.
pub fn explain(context: &Context, clashes: &mut Vec<Clash>) -> Vec<Claim> {
    let mut recompiled = FxHashMap::default();
    let mut cured = Vec::new();
    for clash in std::mem::take(clashes) {
        let pair = &clash.pair;
        let sides = [(pair.foreign(), pair.fortran()), (pair.fortran(), pair.foreign())];
        let cure = sides.into_iter().filter(|_| is_harmful(pair)).find_map(|(side, other)| {
            let (step, config) = (side.step()?, side.config()?);
            let lacking = other.config()?.macros.iter().filter_map(|flag| match flag {
                MacroFlag::Define(text) => Some((Name::from(text.split('=').next()?), *text)),
                MacroFlag::Undefine(_) => None,
            });
            let lacking = lacking
                .filter(|&(name, _)| !config.macros.iter().any(|flag| defines(flag, name)))
                .map(|(_, text)| text);
            let name = lacking.take(MAX_MACROS_TRIED).find(|&name| {
                let object = recompiled.entry((step, name)).or_insert_with(|| {
                    let mut config = config.clone();
                    config.macros.push(MacroFlag::Define(name));
                    context.project.recompile(step, config)
                });
                object
                    .as_deref()
                    .zip(side.home)
                    .is_some_and(|(object, home)| fits(pair, Home { object, ..home }))
            });
            Some((name?, step))
        });
        match cure {
            Some(cure) => cured.push((cure, clash)),
            None => clashes.push(clash),
        }
    }

    let groups = grouped(cured, |(cure, _)| *cure).into_iter();
    groups
        .flat_map(|(cure, group)| claims(context, cure, group.into_iter().map(|(_, clash)| clash).collect()))
        .collect()
}

fn claims(context: &Context, (name, step): (Name, StepId), clashes: Vec<Clash>) -> Vec<Claim> {
    let with_cure = |claim: Claim| {
        let request = Request::AddFlags { step, words: vec![format!("-D{name}")] };
        Claim { remedies: vec![Remedy::risky(format!("Add -D{name}"), vec![request])], ..claim }
            .note(format!("the two agree once {} is compiled with -D{name} as well", context.title(step)))
    };
    report::claims(clashes, report::Scene::of(context)).into_iter().map(with_cure).collect()
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn the_other_language_gets_the_macro() {
        let project = Project::new(
            "--- build.sh\ngcc -c a.c\ngfortran -DWIDE m.F90 a.o\n--- m.F90\nreal(8) x\ncall set(x)\nend\n\
             --- a.c\n#ifdef WIDE\ntypedef double real;\n#else\ntypedef float real;\n#endif\nvoid set_(real *x) { *x = 1; }\n",
        );
        assert_eq!(project.fixed().file("build.sh").matches("-DWIDE").count(), 2);
    }
}
