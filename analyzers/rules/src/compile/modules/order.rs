use forelink_model::{GapKind, Name, Odds, Remedy, Request, Rule, StepId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Use;
use super::precedence::Precedence;
use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};
use crate::wording::listed;

pub(in crate::compile) static RULE: Rule = Rule {
    name: "compile/module-order",
    summary: "A Fortran source may be compiled before a module that it uses",
    explanation: "Make does not read sources, so an object must name the objects of its modules as prerequisites. \
Without that, a build may work by the luck of its order, and fail under `make -j` or when one goal is made alone. The \
fix adds the prerequisites. In CMake it links the target that has the module.\n\nModules that use each other cannot be \
compiled in any order. Move what they share into a third module, or one side into a submodule.",
    toolchain_says: &["Fatal Error: Cannot open module file '….mod' for reading"],
    wrong: "--- Makefile
cool: cool.o steel.o
\tgfortran -o $@ $^
%.o: %.f90
\tgfortran -c $<
--- cool.f90
use steel
print *, density
end
--- steel.f90
module steel
  real :: density = 7850
end module
",
    right: "--- Makefile
cool: cool.o steel.o
\tgfortran -o $@ $^
%.o: %.f90
\tgfortran -c $<
cool.o: steel.o
",
};

/// How many goals are followed one by one. The rest count as a parallel build does.
const MAX_GOALS: usize = 200;

const LEFT_OVER: Caveat = Caveat {
    kind: GapKind::GeneratedFile,
    odds: Odds::Even,
    message: "a module file from an earlier build is there, so this shows only in a clean tree",
    remedy: None,
};

const SERIAL: Caveat = Caveat::unmodelled("a serial build happens to take the right order");

const TOO_SMALL: Caveat = Caveat {
    odds: Odds::Even,
    ..Caveat::unmodelled("with one such use, the build is hardly run in parallel")
};

/// When a use comes too early, from worst to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum When {
    Always,
    ForGoal(Name),
    InParallel,
}

/// A use that nothing keeps from running before its module is written.
struct Race<'a> {
    used: Use<'a>,
    writers: &'a [StepId],
    /// `None` where no goal runs both.
    when: Option<When>,
}

/// `reached` holds each use with the writers that it would find.
pub(super) fn check(context: &Context, reached: &[(Use, Vec<StepId>)]) -> Option<Claim> {
    let makers = reached.iter().flat_map(|(_, writers)| writers).copied();
    let precedence = Precedence::new(&context.plan.order, makers)?;

    let mut races = Vec::new();
    for (used, writers) in reached {
        // A build may write a stub only where the real library is not used.
        let may_be_installed = forelink_toolchain::fortran_module(&used.module.name).is_some();
        if !may_be_installed && writers.iter().all(|&writer| precedence.may_overtake(used.step, writer)) {
            races.push(Race { used: *used, writers, when: None });
        }
    }
    if races.is_empty() {
        return None;
    }

    follow_goals(context, &precedence, &mut races);
    races.retain(|race| race.when.is_some());
    races.sort_by_key(|race| (race.used.module.premise.is_some(), race.when, race.used.step));
    let first = races.first()?;
    Some(cycle(context, reached, first).unwrap_or_else(|| claim(context, first, &races)))
}

fn follow_goals(context: &Context, precedence: &Precedence, races: &mut [Race]) {
    for goal in context.plan.order.goals.iter().take(MAX_GOALS) {
        let steps = context.plan.order.serial_steps(goal.task);
        // A script may compile everything twice, and let the first round fail.
        let last: FxHashMap<StepId, usize> = steps.iter().copied().zip(0..).collect();
        let first: FxHashMap<StepId, usize> = steps.iter().copied().zip(0..steps.len()).rev().collect();

        for race in races.iter_mut() {
            let Some(used_at) = last.get(&race.used.step) else { continue };
            let written_at = race.writers.iter().filter_map(|writer| first.get(writer)).min();
            let when = match (written_at, goal.name) {
                // Such a goal expects that another was made before it.
                (None, Some(_)) => continue,
                (Some(written_at), _) if written_at < used_at && first[&race.used.step] < *written_at => {
                    continue;
                }
                (Some(written_at), _) if written_at < used_at || precedence.is_sorted(race.used.step) => {
                    When::InParallel
                }
                (None, None) if crate::compile::search::expects_earlier_build(context, race.used.step) => {
                    continue;
                }
                (_, Some(name)) => When::ForGoal(name),
                (_, None) => When::Always,
            };
            race.when = Some(race.when.map_or(when, |known| known.min(when)));
        }
    }
}

fn about(context: &Context, race: &Race, message: String) -> Claim {
    let Use { step, module, .. } = race.used;
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, module.name, module.span, message)
        .in_step(step)
        .rests_on(Evidence::in_source(step, module.premise))
        .rests_on(Evidence::Step(race.writers[0]))
        .related(context.command_span(step), "compiled here")
        .toolchain_says(race.used.toolchain_says());
    if race.used.on_disk(context).is_some() {
        claim = claim.rests_on(Evidence::Unless(&LEFT_OVER));
    }
    claim
}

/// One claim for the whole build, since one edit repairs it.
fn claim(context: &Context, first: &Race, all: &[Race]) -> Claim {
    let (user, writer) = (context.title(first.used.step), context.title(first.writers[0]));
    let how = match first.when {
        Some(When::ForGoal(goal)) => format!("`make {goal}` compiles {user} before {writer}"),
        Some(When::InParallel) => format!("a parallel build may compile {user} before {writer}"),
        _ => format!("{user} is compiled before {writer}"),
    };
    let mut claim =
        about(context, first, format!("{how}, whose module `{}` it uses", first.used.module.name));
    if first.when == Some(When::InParallel) {
        claim = claim.rests_on(Evidence::Unless(if all.len() == 1 { &TOO_SMALL } else { &SERIAL }));
    }

    let others = all.iter().map(|race| context.title(race.used.step)).filter(|title| *title != user);
    if let others @ [_, ..] = &others.collect::<Vec<_>>()[..] {
        claim = claim.note(format!("prerequisites are also missing for {}", listed(others)));
    }

    let mut seen = FxHashSet::default();
    let pairs = all.iter().map(|race| (race.used.step, race.writers[0])).filter(|pair| seen.insert(*pair));
    claim.remedy(Remedy::safe(
        "Compile each module before its users",
        pairs.map(|(step, maker)| wait_for(context, step, maker)).collect(),
    ))
}

fn wait_for(context: &Context, step: StepId, maker: StepId) -> Request {
    let (user, writer) = (context.plan.step(step), context.plan.step(maker));
    match user.compile().zip(writer.compile()) {
        Some((late, early)) if std::sync::Arc::ptr_eq(&user.command, &writer.command) => {
            Request::MoveBefore { step, word: early.source_word, before: late.source_word }
        }
        _ => Request::WaitFor { step, maker },
    }
}

/// A claim where the module's writer needs its user in turn.
fn cycle(context: &Context, reached: &[(Use, Vec<StepId>)], race: &Race) -> Option<Claim> {
    let mut needs: FxHashMap<StepId, Vec<(Name, StepId)>> = FxHashMap::default();
    for (used, writers) in
        reached.iter().filter(|(used, writers)| used.module.premise.is_none() && writers.len() == 1)
    {
        needs.entry(used.step).or_default().push((used.module.name, writers[0]));
    }

    let mut waiting = std::collections::VecDeque::from([(race.writers[0], vec![race.used.module.name])]);
    let mut seen = FxHashSet::default();
    while let Some((step, ring)) = waiting.pop_front() {
        if step == race.used.step {
            let names: Vec<_> =
                ring.last().into_iter().chain(&ring).map(|name| format!("`{name}`")).collect();
            return Some(about(
                context,
                race,
                format!("these modules use each other, so no order compiles them: {}", names.join(" uses ")),
            ));
        }
        for &(module, writer) in
            needs.get(&step).into_iter().flatten().filter(|(_, writer)| seen.insert(*writer))
        {
            waiting.push_back((writer, [&ring[..], &[module]].concat()));
        }
    }
    None
}
