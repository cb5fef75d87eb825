//! Fixes: written by the front ends, proved by analysing again, and applied until nothing changes.
//!
//! [`candidates`] asks the front ends for patches. [`proof`] tries many at once in a [`trial`], which compares the
//! [`standing`] of each build before and after, in its [`variants`] too. [`repair`] applies those that hold.

mod batch;
mod calls;
mod candidates;
mod columns;
mod placed;
mod proof;
mod protected;
mod refactoring;
mod repair;
mod ruling;
mod saving;
mod standing;
mod trial;
mod variants;

use forelink_model::Edit;
use proof::{Prover, Quality, Settled, Task};
pub use repair::Repair;
pub use saving::{FileChange, SaveError, replace_file, save_all};

use crate::control::on_workers;
use crate::{Analysis, Control, Diagnostic};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    /// It only adds or moves build flags, libraries and steps.
    pub safe: bool,
    pub edits: Vec<Edit>,
}

/// What forelink has for one finding.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Offer {
    /// Proved, and best first.
    pub fixes: Vec<Fix>,
    /// Set where there is no fix, but a change that the user could make: in a template, say.
    pub advice: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safety {
    SafeOnly,
    AlsoUnsafe,
}

/// How much work to spend on proofs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// For what nobody has asked for yet, so that a large build with many findings is still checked quickly.
    Brief,
    Full,
}

impl Analysis {
    /// `None` where it was cancelled.
    pub fn offer(&self, diagnostic: &Diagnostic, control: &Control) -> Option<Offer> {
        self.offers_for(&[diagnostic], Effort::Full, control).pop()?
    }

    /// One for each diagnostic, with `None` for those past the budget.
    pub fn offers_for_report(&self, control: &Control) -> Vec<Option<Offer>> {
        self.offers_for(&Vec::from_iter(&self.diagnostics), Effort::Brief, control)
    }

    fn offers_for(
        &self,
        diagnostics: &[&Diagnostic],
        effort: Effort,
        control: &Control,
    ) -> Vec<Option<Offer>> {
        let mut by_severity: Vec<_> = (0..diagnostics.len()).collect();
        by_severity.sort_by_key(|&index| std::cmp::Reverse(diagnostics[index].finding.severity));

        // Each remedy is an alternative, and so is proved for itself.
        let mut tasks = Vec::new();
        for &index in &by_severity {
            let diagnostic = diagnostics[index];
            tasks
                .extend(diagnostic.finding.remedies.iter().map(|remedy| Task::new(diagnostic, vec![remedy])));
        }
        let settled = on_workers(|| Prover::new(self, effort, control).settle(tasks));

        let (mut settled, mut offers) = (settled.into_iter(), vec![None; diagnostics.len()]);
        for index in by_severity {
            offers[index] =
                offer_of(settled.by_ref().take(diagnostics[index].finding.remedies.len()).collect());
        }
        offers
    }
}

/// A fix with a blemish is left out where another has none.
fn offer_of(alternatives: Vec<Settled>) -> Option<Offer> {
    let best = alternatives.iter().filter_map(|it| Some(it.proved.as_ref()?.quality)).min();
    if best.is_none() && alternatives.iter().any(|it| it.is_unfinished) {
        return None;
    }

    let mut offer = Offer::default();
    for Settled { proved, advice, .. } in alternatives {
        if best.is_none() {
            offer.advice = offer.advice.or(advice);
        }

        let Some(proved) = proved else { continue };
        let is_worse = proved.quality == Quality::Uncovers && best < Some(Quality::Uncovers);
        if !is_worse && offer.fixes.iter().all(|other| other.edits != proved.candidate.fix.edits) {
            offer.fixes.push(proved.candidate.fix);
        }
    }
    Some(offer)
}
