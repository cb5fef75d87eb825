//! Where a plan's programs are started.

use forelink_model::{Action, Command, FilePath, Span, StepId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Context;
use crate::certainty::{Claim, Evidence};
use crate::wording::grouped;

pub(super) struct Started<'a> {
    pub link: StepId,
    pub program: FilePath,
    pub command: &'a Command,
    /// The word that names the program.
    pub span: Span,
    pub is_part_of_build: bool,
}

impl Started<'_> {
    pub fn support(&self, claim: Claim) -> Claim {
        let mut claim = claim.in_step(self.link).rests_on(Evidence::Step(self.link));
        let of_modules = self.command.environment.modules.iter().filter_map(|module| module.doubt.as_ref());
        let doubts = self.command.doubt.iter().chain(of_modules);
        claim.evidence.extend(doubts.map(|doubt| Evidence::Assumption(doubt.gap().clone())));
        if claim.span == self.span {
            return claim;
        }
        claim.related(self.span, format!("{} is started here", self.program.file_name()))
    }
}

pub(crate) fn is_program(context: &Context, step: StepId) -> bool {
    context.plan.step(step).link().is_some_and(|link| !link.shared)
}

pub(crate) fn loads_modules(context: &Context, step: StepId) -> bool {
    context.plan.step(step).command.environment.modules.iter().any(|module| !module.is_unknown())
}

pub(super) fn of_programs<'a>(context: &'a Context<'a>, builds: &'a [Context<'a>]) -> Vec<Started<'a>> {
    let is_own = |build: &Context| std::ptr::eq(build.plan, context.plan);
    let makers = std::cell::LazyCell::new(|| {
        let links = builds.iter().flat_map(|build| build.plan.ids().map(move |step| (build, step)));
        let programs = links.filter(|&(build, step)| is_program(build, step));

        let mut makers = FxHashMap::default();
        for (output, mut ways) in grouped(programs, |&(build, link)| build.plan.step(link).output) {
            if ways.iter().any(|&(build, link)| loads_modules(build, link)) {
                ways.retain(|&(build, link)| loads_modules(build, link));
            }
            // A script that only runs make repeats it. A program that is built in several ways is left alone.
            let words = |&(build, link): &(&'a Context, StepId)| {
                build.plan.step(link).command.words.iter().map(|it| it.text)
            };
            if is_own(ways[0].0) && ways.iter().all(|way| words(way).eq(words(&ways[0]))) {
                makers.insert(output, ways[0].1);
            }
        }
        makers
    });

    let (mut all, mut seen) = (Vec::new(), FxHashSet::default());
    for build in builds {
        let direct = build
            .plan
            .runs
            .iter()
            .map(|run| (&run.command, run.program, 0, run.made_by, run.is_part_of_build));
        let launched = build.plan.steps.iter().filter_map(|step| match &step.action {
            Action::Launch(launch) => {
                launch.program.map(|(path, word)| (&step.command, path, word, launch.made_by, false))
            }
            _ => None,
        });

        for (command, program, word, made_by, is_part_of_build) in direct.chain(launched) {
            let link = match made_by {
                Some(link) => Some(link).filter(|&link| is_own(build) && is_program(context, link)),
                None => makers.get(&Some(program)).copied(),
            };
            if let Some(link) = link.filter(|&link| seen.insert((link, command.span))) {
                all.push(Started { link, program, command, span: command.span_of(word), is_part_of_build });
            }
        }
    }
    all
}
