//! `--gc-sections` and link-time optimisation drop unreachable code, and its references with it.

use forelink_model::{Certainty, Entity, Link, Object, Reference, SourceConfig, StepId, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::HostOutcome;
use crate::{Linker, Supplier};

/// Leaves certain only the undefined references that are certain to stay.
pub(super) fn doubt_dead_references(linker: &Linker, link: &Link, outcome: &mut HostOutcome) {
    let config = |step| linker.plan.step(step).compile().map(|compile| &*compile.config);
    let may_shrink = |step| link.gc_sections || config(step).is_some_and(|config| config.lto);
    if link.shared || link.exports_all || !outcome.objects().any(may_shrink) {
        return;
    }

    let mut live = Live { link, definitions: FxHashMap::default() };
    let roots = link.forced_undefined.iter().copied().chain(["main".into()]).map(Symbol::plain);
    let for_libraries =
        outcome.table.wanted.iter().copied().filter(|&it| !outcome.table.is_wanted_by_object(it));
    let mut reached: Vec<Symbol> = roots.chain(for_libraries).collect();
    let mut changed: Vec<StepId> = outcome.objects().collect();
    let mut seen = FxHashSet::default();

    while !changed.is_empty() || !reached.is_empty() {
        for symbol in reached.drain(..).filter(|&symbol| seen.insert(symbol)) {
            if let Some(supply) = outcome.table.supply(symbol).filter(|it| it.certainty == Certainty::Certain)
                && let Supplier::Object { step, definition } = supply.supplier
            {
                live.definitions.entry(step).or_default().push(definition);
                changed.push(step);
            }
        }
        changed.sort_unstable();
        changed.dedup();
        for step in std::mem::take(&mut changed) {
            let (Some(object), Some(config)) = (linker.objects.get(step), config(step)) else { continue };
            let staying = object
                .references
                .iter()
                .filter(|it| it.certainty == Certainty::Certain && live.keeps(step, object, config, it));
            reached.extend(staying.map(|reference| reference.symbol).filter(|symbol| !seen.contains(symbol)));
        }
    }

    for undefined in outcome.unresolved.iter_mut().filter(|undefined| undefined.left_by.is_none()) {
        if let Some((step, reference)) = undefined.need.reference(linker.objects)
            && let (Some(object), Some(config)) = (linker.objects.get(step), config(step))
            && !live.keeps(step, object, config, reference)
        {
            undefined.certainty = Certainty::Maybe;
        }
    }
}

struct Live<'a> {
    link: &'a Link,
    /// For each object, the indices of the definitions that are reached.
    definitions: FxHashMap<StepId, Vec<u32>>,
}

impl Live<'_> {
    fn keeps(&self, step: StepId, object: &Object, config: &SourceConfig, reference: &Reference) -> bool {
        if !self.link.gc_sections && !config.lto {
            return true;
        }

        let reached = self.definitions.get(&step).map_or(&[][..], Vec::as_slice);
        if reference.within.iter().any(|definition| reached.contains(definition)) {
            return true;
        }
        if reference.within.is_empty() && reference.implicit {
            return !reached.is_empty();
        }

        // Otherwise all functions share one section, except that an optimised `main` has its own.
        let in_text = |index: &u32| {
            object.definitions.get(*index as usize).is_some_and(|definition| {
                !matches!(definition.entity, Entity::Data(_))
                    && (config.optimisation < 2 || definition.symbol.name != "main")
            })
        };
        let sits_in_text = reference.within.is_empty() || reference.within.iter().any(in_text);
        !config.function_sections && !config.lto && sits_in_text && reached.iter().any(in_text)
    }
}
