//! The one place that gives a finding its severity.
//!
//! A rule makes a [`Claim`]: the [`Harm`] that follows, and the [`Evidence`] that it rests on. [`judge`] looks up
//! the gaps behind that evidence, and asks of each how far it could change the claim.
//!
//! | Severity | Needs |
//! | --- | --- |
//! | error | sure harm, and no gap that could change it |
//! | warning | probable harm: each gap is unlikely to change it, or it depends on the values at run time |
//! | info | no harm on this platform, or a gap that could go either way |
//! | no finding | a gap that explains the evidence as well as the claim does |

mod absence;
mod claim;
mod evidence;
mod weigh;

use std::sync::Arc;

pub(crate) use claim::{Claim, Harm};
pub(crate) use evidence::{Caveat, Evidence, Sought};
use forelink_model::{Breaks, Finding, Gap, Odds, Severity, Span};

use crate::Context;

/// How many of the gaps that lowered a finding it names.
const MAX_UNSURE: usize = 4;

/// How far a gap could change a claim, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Sway {
    /// A generated table is unlikely to define `MPI_Init`.
    Unlikely,
    /// A probe that was not run may add `-rdc=true`, or may not.
    EitherWay,
    /// A library whose symbols are unknown is most likely there to define what seems undefined.
    Explains,
}

/// A gap that bears on a claim.
#[derive(Clone, Debug)]
struct Bearing {
    gap: Arc<Gap>,
    sway: Sway,
    /// It is a gap in what the build does, so an edit might be written for a build that never runs.
    is_about_build: bool,
}

impl Bearing {
    /// The claim holds just if what was assumed for this gap does.
    fn by_odds(gap: &Arc<Gap>) -> Self {
        let sway = match gap.odds {
            Odds::Likely => Sway::Unlikely,
            Odds::Even => Sway::EitherWay,
        };
        Self::new(gap, sway)
    }

    fn new(gap: &Arc<Gap>, sway: Sway) -> Self {
        Self { gap: gap.clone(), sway, is_about_build: true }
    }
}

/// The findings of the claims that no gap explains away.
pub(crate) fn judge(context: &Context, claims: Vec<Claim>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for claim in claims {
        let bearings = weigh::in_plan(context, &claim);
        findings.extend(finding(claim, bearings));
    }
    findings
}

/// As [`judge`], for claims about sources that no step compiles.
pub(crate) fn judge_unplanned(claims: Vec<Claim>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for claim in claims {
        let bearings = weigh::without_plan(&claim);
        findings.extend(finding(claim, bearings));
    }
    findings
}

/// Evidence about a step of another build, in a form that holds in any plan.
pub(crate) fn in_other_plan(other: &Context, evidence: Evidence, span: Span) -> Vec<Evidence> {
    weigh::alone(other, &evidence, span)
        .into_iter()
        .map(|bearing| Evidence::Assumption(bearing.gap))
        .collect()
}

fn severity(harm: Harm, sway: Option<Sway>) -> Option<Severity> {
    match (harm, sway) {
        (_, Some(Sway::Explains)) => None,
        (Harm::Harmless | Harm::StopsOtherBuilds, _) | (_, Some(Sway::EitherWay)) => Some(Severity::Info),
        (Harm::MayMisbehave, _) | (_, Some(Sway::Unlikely)) => Some(Severity::Warning),
        (Harm::Misbehaves | Harm::StopsBuild, None) => Some(Severity::Error),
    }
}

fn finding(mut claim: Claim, bearings: Vec<Bearing>) -> Option<Finding> {
    let gravest = bearings.iter().map(|bearing| bearing.sway).max();
    let given = severity(claim.harm, gravest)?;
    let is_lowered = Some(given) < severity(claim.harm, None);

    // Only the gravest gaps are named: settling a lesser one would change nothing.
    let mut unsure: Vec<Arc<Gap>> = Vec::new();
    for bearing in bearings {
        if bearing.sway == Sway::EitherWay && bearing.is_about_build {
            claim.remedies.clear();
        }

        let is_named =
            unsure.iter().any(|gap| (gap.kind, gap.subject) == (bearing.gap.kind, bearing.gap.subject));
        if is_lowered && Some(bearing.sway) == gravest && !is_named && unsure.len() < MAX_UNSURE {
            unsure.push(bearing.gap);
        }
    }

    let breaks = match claim.harm {
        Harm::StopsBuild | Harm::StopsOtherBuilds => Breaks::Build,
        Harm::Misbehaves | Harm::MayMisbehave | Harm::Harmless => Breaks::Run,
    };
    let Claim { rule, message, span, subject, related, step, toolchain_says, notes, remedies, .. } = claim;
    Some(Finding {
        rule,
        severity: given,
        unsure,
        breaks,
        message,
        span,
        subject,
        related,
        further: claim.further,
        calls: claim.calls,
        step,
        toolchain_says,
        notes,
        remedies,
    })
}

#[cfg(test)]
mod tests;
