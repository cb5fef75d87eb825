use std::cell::LazyCell;

use forelink_model::{Binding, FilePath, Object, Rule, StepId, Symbol};
use rustc_hash::FxHashMap;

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

    let rivals = LazyCell::new(|| rivals(site));
    for ((lost, kept), group) in
        take_by(site, pending, |undefined| lost_source(site, &rivals, undefined.symbol))
    {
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

/// A compile of the link whose source has the stem of another.
struct Rivalry {
    kept: StepId,
    source: FilePath,
    /// The earlier compiles whose objects it overwrites before anything uses them.
    overwritten: Vec<StepId>,
    /// Such a source lies beside its own.
    has_twin: bool,
}

fn rivals(site: &Site) -> Vec<Rivalry> {
    let (context, plan) = (site.context, site.context.plan);
    let mut writers: FxHashMap<_, Vec<StepId>> = FxHashMap::default();
    for step in plan.ids() {
        writers.entry(plan.step(step).output).or_default().push(step);
    }

    let (mut rivals, mut folders) = (Vec::new(), FxHashMap::default());
    for kept in site.outcome.objects() {
        let Some(source) = plan.step(kept).compile().map(|compile| compile.source) else { continue };
        let is_lost = |&step: &StepId| {
            step < kept
                && context.linker.users(step).is_empty()
                && plan.step(step).goal == plan.step(kept).goal
        };
        let overwritten: Vec<_> = writers[&plan.step(kept).output].iter().copied().filter(is_lost).collect();

        let by_stem =
            folders.entry(source.parent()).or_insert_with(|| sources_by_stem(site, source.parent()));
        let has_twin = by_stem.get(source.stem()).into_iter().flatten().any(|&other| other != source);
        if has_twin || !overwritten.is_empty() {
            rivals.push(Rivalry { kept, source, overwritten, has_twin });
        }
    }
    rivals
}

fn sources_by_stem(site: &Site, folder: FilePath) -> FxHashMap<&'static str, Vec<FilePath>> {
    let mut sources: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (name, _) in site.context.files.list(folder).iter() {
        let path = folder.join(name);
        if forelink_model::Language::of(path).is_some() {
            sources.entry(path.stem()).or_default().push(path);
        }
    }
    sources
}

/// The source that defines a symbol, and the compile that takes the name of its object.
fn lost_source(site: &Site, rivals: &[Rivalry], symbol: Symbol) -> Option<(FilePath, StepId)> {
    let context = site.context;
    let unbuilt = LazyCell::new(|| context.project.unbuilt_sources(&symbol.name));
    for &Rivalry { kept, source, ref overwritten, has_twin } in rivals {
        let is_it =
            |it: &Object| it.source != source && it.source.stem() == source.stem() && defines(it, symbol);
        if let Some(object) =
            overwritten.iter().filter_map(|&step| context.objects.get(step)).find(|it| is_it(it))
        {
            return Some((object.source, kept));
        }

        let is_twin = |it: &Object| it.source.parent() == source.parent() && is_it(it);
        if has_twin && let Some((object, _)) = unbuilt.iter().find(|(it, _)| is_twin(it)) {
            return Some((object.source, kept));
        }
    }
    None
}
