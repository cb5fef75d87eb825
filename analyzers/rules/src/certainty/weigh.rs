//! Finds the gaps behind a claim's evidence.

use std::sync::Arc;

use forelink_linker::Found;
use forelink_model::{Aspect, Certainty, Doubt, Gap, GapKind, Name, Span, StepDoubt, StepId, WordIndex};
use rustc_hash::FxHashSet;

use super::{Bearing, Caveat, Claim, Evidence, Sway, absence};
use crate::Context;

const UNKNOWN_FLAGS: Caveat = Caveat::unmodelled("the compiler may get flags that forelink does not see");

pub(super) fn in_plan(context: &Context, claim: &Claim) -> Vec<Bearing> {
    let mut scale = Scale { context, span: claim.span, bearings: without_plan(claim) };

    if context.toolchain.is_here() {
        // A goal that is meant for another machine stays in doubt.
        scale.bearings.retain(|it| it.gap.kind != GapKind::BuildMachine || it.sway != Sway::Unlikely);
    }

    let mut steps: Vec<StepId> = claim.evidence.iter().filter_map(Evidence::step).collect();
    if let (true, Some(step)) = (steps.is_empty(), claim.step) {
        scale.flags(step, Aspect::Anything);
    }

    steps.extend(claim.step);
    steps.sort_unstable();
    steps.dedup();
    for step in steps {
        scale.runs(step);
        if let Some(user) = claim.step {
            scale.way_into(user, step, &mut FxHashSet::default());
        }
    }

    for evidence in &claim.evidence {
        scale.weigh(evidence);
    }
    scale.bearings
}

pub(super) fn alone(context: &Context, evidence: &Evidence, span: Span) -> Vec<Bearing> {
    let mut scale = Scale { context, span, bearings: Vec::new() };
    if let Some(step) = evidence.step() {
        scale.runs(step);
    }

    scale.weigh(evidence);
    scale.bearings
}

/// The part of the evidence that names no step.
pub(super) fn without_plan(claim: &Claim) -> Vec<Bearing> {
    let mut bearings = Vec::new();
    for evidence in &claim.evidence {
        match evidence {
            Evidence::Assumption(gap) => bearings.push(Bearing::by_odds(gap)),
            Evidence::Unless(caveat) => bearings.push(of_caveat(caveat, claim.span)),
            _ => {}
        }
    }
    bearings
}

fn of_caveat(caveat: &Caveat, span: Span) -> Bearing {
    Bearing { is_about_build: false, ..Bearing::by_odds(&caveat.gap(span)) }
}

/// Collects what bears on one claim.
struct Scale<'a> {
    context: &'a Context<'a>,
    span: Span,
    bearings: Vec<Bearing>,
}

impl<'a> Scale<'a> {
    fn weigh(&mut self, evidence: &Evidence) {
        match *evidence {
            Evidence::Word(step, word) => self.word(step, word),
            Evidence::Flags(step, aspect) => self.flags(step, aspect),
            Evidence::Lacks(step, starts) => self.lacks(step, starts),
            Evidence::Fact { step, certainty, premise } => self.fact(step, certainty, premise),
            Evidence::Absent { link, symbol, ref sought } => {
                self.bearings.extend(absence::rivals(self.context, link, symbol, sought));
            }
            Evidence::Step(_) | Evidence::Assumption(_) | Evidence::Unless(_) => {}
        }
    }

    fn doubts(&self, step: StepId) -> &'a [StepDoubt] {
        &self.context.plan.step(step).doubts
    }

    fn add(&mut self, doubt: &Doubt) {
        self.bearings.push(Bearing::by_odds(doubt.gap()));
    }

    /// The command runs, with this program and, for a compile, on this source.
    fn runs(&mut self, id: StepId) {
        let step = self.context.plan.step(id);
        if let Some(doubt) = &step.command.doubt {
            self.add(doubt);
        }

        self.word(id, 0);
        if let Some(compile) = step.compile() {
            self.word(id, compile.source_word);
        }
    }

    fn word(&mut self, step: StepId, word: WordIndex) {
        let words = &self.context.plan.step(step).command.words;
        if let Some(doubt) = words.get(word).and_then(|word| word.doubt.as_ref()) {
            self.add(doubt);
        }
    }

    /// Weighs the words that bring the output of `maker` into `user`, through any archives and shared libraries.
    /// False where there is no such way.
    fn way_into(&mut self, user: StepId, maker: StepId, seen: &mut FxHashSet<StepId>) -> bool {
        if user == maker {
            return true;
        }
        if user < maker || !seen.insert(user) {
            return false;
        }

        let (linker, inputs) = (self.context.linker, self.context.plan.step(user).inputs());
        let mut candidates = Vec::from_iter(linker.holders(user).get(&maker).copied());
        if candidates.is_empty() {
            let found = linker.inputs(user);
            candidates.extend((0..inputs.len()).filter(|&input| {
                inputs[input].made_by == Some(maker) || matches!(found[input], Found::Shared(_))
            }));
        }

        for input in candidates {
            let Some(carrier) = inputs[input].made_by else { continue };
            if self.way_into(carrier, maker, seen) {
                self.runs(carrier);
                if let Some(word) = inputs[input].word {
                    self.word(user, word);
                }
                return true;
            }
        }
        false
    }

    fn flags(&mut self, step: StepId, aspect: Aspect) {
        let doubts = self.doubts(step);
        for doubt in doubts {
            if aspect == Aspect::Anything || doubt.aspect == Aspect::Anything || doubt.aspect == aspect {
                self.add(&doubt.doubt);
            }
        }

        // A compiler that is not known may be a wrapper, which adds flags of its own.
        let has_unknown_flags =
            self.context.plan.step(step).compile().is_some_and(|it| it.config.has_unknown_flags);
        if has_unknown_flags && !doubts.iter().any(|it| matches!(it.doubt, Doubt::Unknown(_))) {
            self.bearings.push(of_caveat(&UNKNOWN_FLAGS, self.span));
        }
    }

    fn lacks(&mut self, step: StepId, starts: &[&str]) {
        for doubt in self.doubts(step) {
            let is_such_a_flag = starts.iter().any(|start| doubt.text.starts_with(start));
            let is_unknown = matches!(doubt.doubt, Doubt::Unknown(_));
            let is_whole_branch = doubt.aspect == Aspect::Anything && doubt.is_passed_over && !is_unknown;

            if is_whole_branch || is_such_a_flag && (doubt.is_passed_over || is_unknown) {
                self.add(&doubt.doubt);
            } else if doubt.aspect == Aspect::Anything && is_unknown {
                self.bearings.push(Bearing::new(doubt.doubt.gap(), Sway::Unlikely));
            }
        }
    }

    fn fact(&mut self, step: StepId, certainty: Certainty, premise: Option<Name>) {
        // The preprocessor answers for unknown words, macro by macro. It cannot for a branch that was not worked out.
        for doubt in self.doubts(step) {
            if doubt.aspect == Aspect::Anything && matches!(doubt.doubt, Doubt::Assumed(_)) {
                self.add(&doubt.doubt);
            }
        }

        let gaps = premise.map(|premise| self.gaps_behind(step, premise)).unwrap_or_default();
        match certainty {
            Certainty::Certain if gaps.is_empty() && premise.is_some() => {
                self.bearings.push(of_caveat(&UNKNOWN_FLAGS, self.span));
            }
            Certainty::Certain => self.bearings.extend(gaps.into_iter().map(Bearing::by_odds)),
            Certainty::Maybe if gaps.is_empty() => {
                self.bearings.push(of_caveat(&Caveat::OPTIMISER, self.span))
            }
            Certainty::Maybe => {
                self.bearings.extend(gaps.into_iter().map(|gap| Bearing::new(gap, Sway::EitherWay)))
            }
        }
    }

    /// Why the value of a macro, or the content of a header or module, was assumed.
    fn gaps_behind(&self, step: StepId, premise: Name) -> Vec<&'a Arc<Gap>> {
        let doubts = self.doubts(step);
        let about_macro = doubts.iter().filter(|doubt| doubt.aspect == Aspect::Macro(premise));
        let mut gaps: Vec<_> = about_macro.map(|doubt| doubt.doubt.gap()).collect();

        if let Some(object) = self.context.objects.get(step) {
            gaps.extend(object.blind_spots.iter().map(|spot| &spot.gap).filter(|gap| gap.subject == premise));
        }

        if gaps.is_empty() {
            let unknown = doubts.iter().filter(|doubt| matches!(doubt.doubt, Doubt::Unknown(_)));
            gaps.extend(unknown.map(|doubt| doubt.doubt.gap()));
        }
        gaps
    }
}
