//! Sources that no usable build compiles. Neither their flags nor their links are known.

use std::sync::Arc;

use forelink_model::{Binding, Definition, Finding, GapKind, Mangling, Name, Object, Odds, Reader};
use forelink_toolchain::Toolchain;
use rustc_hash::FxHashMap;

use super::near_miss::Miss;
use super::pairing::{Clash, library_side, uses_of};
use super::report;
use super::side::{Home, Pair, Side};
use crate::abi::extern_c;
use crate::certainty::{self, Caveat, Evidence};

const NO_BUILD: Caveat = Caveat {
    kind: GapKind::NoBuild,
    odds: Odds::Likely,
    message: "no build that forelink can read compiles these sources, so their flags and links are unknown",
    remedy: Some("run configure if there is one, or choose a configuration with -D"),
};

/// Checks each name that has one clear counterpart. Where several sources define it, as a GPU routine and
/// its stub do, a call is reported only if it fits none of them.
pub fn check_unplanned(objects: &[Arc<Object>], toolchain: &Toolchain, files: &Reader) -> Vec<Finding> {
    let homes = || objects.iter().map(|object| Home { object, step: None, config: None });
    let mut definitions: FxHashMap<Name, Vec<(Home, &Definition)>> = FxHashMap::default();
    for home in homes() {
        for definition in
            home.object.definitions.iter().filter(|definition| definition.binding != Binding::Local)
        {
            definitions.entry(definition.symbol.name).or_default().push((home, definition));
        }
    }

    let (mut clashes, mut mangled) = (Vec::new(), Vec::new());
    for (caller, is_called) in homes().flat_map(|home| uses_of(home, true)) {
        let pair = |callee| Pair { caller: caller.clone(), callee, is_called };
        let own = |(_, definition): &&(Home, &Definition)| {
            Some(definition.span) == caller.span
                || definition.binding == Binding::Common && caller.is_fortran()
        };
        let rivals = definitions.get(&caller.symbol.name).into_iter().flatten().filter(|rival| !own(rival));
        match rivals.map(|(home, definition)| home.definition(definition)).collect::<Vec<_>>().as_slice() {
            [] if caller.has_bind() => {
                clashes.extend(library_side(&caller, toolchain).map(pair).and_then(Clash::of))
            }
            callees if callees.iter().any(|callee| callee.is_fortran() == caller.is_fortran()) => {}
            [only] if only.symbol.mangling != Mangling::Plain => {
                mangled.extend(
                    (is_called && only.symbol.name.ends_with('_'))
                        .then(|| Miss { user: caller.clone(), owner: only.clone() }),
                );
            }
            callees => clashes.extend(mildest(callees, pair)),
        }
    }

    let claims = report::claims(clashes, report::Scene { toolchain, files, context: None })
        .into_iter()
        .chain(extern_c::claims(mangled, files));
    certainty::judge_unplanned(claims.map(|claim| claim.rests_on(Evidence::Unless(&NO_BUILD))).collect())
}

fn mildest<'a>(callees: &[Side<'a>], pair: impl Fn(Side<'a>) -> Pair<'a>) -> Option<Clash<'a>> {
    let plain = callees.iter().filter(|callee| callee.symbol.mangling == Mangling::Plain);
    let clashes: Option<Vec<_>> = plain.map(|callee| Clash::of(pair(callee.clone()))).collect();
    clashes?.into_iter().min_by_key(|clash| clash.mismatches.iter().map(|mismatch| mismatch.harm).max())
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn a_call_must_fit_one_of_the_definitions() {
        let project =
            Project::new("--- a.f90\ncall f(1.0)\nend\n--- gpu.c\nvoid f_(double *x) { *x = 0; }\n");
        assert_eq!(project.check().only("abi/argument-type").severity, "warning");
        assert!(project.with("--- cpu.c\nvoid f_(float *x) { *x = 0; }\n").check().faults().is_empty());
    }
}
