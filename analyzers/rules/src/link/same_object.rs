use forelink_model::{Binding, FilePath, Object, Rule, StepId, Symbol};

use super::chain::{Pending, Site, take_by};
use crate::certainty::{Claim, Sought};

pub(super) static RULE: Rule = Rule {
    name: "link/same-object-name",
    summary: "Two sources would make objects of one name, so one of them is lost",
    explanation: "`grid.c` and `grid.f90` both become `grid.o`, and so do `a/util.c` and `b/util.c` where objects share \
a folder. Make builds only the first, and a script overwrites it with the second. Rename one source or its object.",
    toolchain_says: &["undefined reference to `…'"],
    wrong: "--- build.sh
gcc -c grid.c
gfortran -c grid.f90
gfortran grid.o -o grid
--- grid.c
void report(void) {}
--- grid.f90
interface
  subroutine report() bind(c)
  end subroutine
end interface
call report()
end
",
    right: "--- build.sh
gcc -c grid.c -o grid_c.o
gfortran -c grid.f90
gfortran grid.o grid_c.o -o grid
",
};

/// A link that lacks more has another cause.
const MAX_SOUGHT: usize = 50;

fn defines(object: &Object, symbol: Symbol) -> bool {
    object.definitions.iter().any(|it| it.binding != Binding::Local && it.symbol.matches(symbol).is_some())
}

pub(super) fn explain(site: &Site, pending: &mut Pending, claims: &mut Vec<Claim>) {
    if pending.len() > MAX_SOUGHT || site.context.linker.blindness(site.step).is_open() {
        return;
    }

    for ((lost, kept), group) in take_by(site, pending, |undefined| lost_source(site, undefined.symbol)) {
        let (context, lost_name) = (site.context, site.context.show(site.step, lost));
        let message = format!(
            "{}, which {lost_name} defines, but {} is made from {} instead",
            site.uses(&group),
            context.output_name(kept),
            context.title(kept)
        );
        claims.push(site.claim(&RULE, lost.file_name(), &group, Sought::Nearby, message));
    }
}

/// The source that defines a symbol, and the compile that takes the name of its object.
fn lost_source(site: &Site, symbol: Symbol) -> Option<(FilePath, StepId)> {
    let context = site.context;
    for kept in site.outcome.objects() {
        let (source, output) = (context.plan.step(kept).compile()?.source, context.plan.step(kept).output);
        let is_rival = |other: FilePath| other != source && other.stem() == source.stem();

        let mut writers = (0..kept.0).map(StepId).filter(|&step| context.plan.step(step).output == output);
        let overwritten = writers.find_map(|step| {
            let is_lost = context.linker.users(step).is_empty()
                && context.plan.step(step).goal == context.plan.step(kept).goal;
            context.objects.get(step).filter(|it| is_lost && is_rival(it.source) && defines(it, symbol))
        });
        if let Some(object) = overwritten {
            return Some((object.source, kept));
        }

        let beside = context.files.list(source.parent());
        let has_twin = beside.iter().any(|(name, _)| {
            let other = source.parent().join(name);
            is_rival(other) && forelink_model::Language::of(other).is_some()
        });
        let unbuilt = if has_twin { context.project.unbuilt_sources(&symbol.name) } else { Vec::new() };
        let twin = unbuilt.iter().find(|(it, _)| {
            it.source.parent() == source.parent() && is_rival(it.source) && defines(it, symbol)
        });
        if let Some((object, _)) = twin {
            return Some((object.source, kept));
        }
    }
    None
}
