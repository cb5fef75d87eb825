//! The objects of a plan, and which of them a computation looked at.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Object, Plan, StepId};

/// The object of each compile step of a plan.
#[derive(Debug, Default)]
pub struct Objects {
    of_step: Arc<[Option<Arc<Object>>]>,
    /// A bit for each step that was asked about. It is empty unless this view records.
    asked: Box<[AtomicU64]>,
}

impl Objects {
    pub fn new(plan: &Plan, object_of: impl FnMut(StepId) -> Option<Arc<Object>>) -> Self {
        Self { of_step: plan.ids().map(object_of).collect(), asked: Box::default() }
    }

    /// The same objects, for one computation whose result is kept while what it asked about stays the same.
    pub fn recording(&self) -> Self {
        let asked = (0..self.of_step.len().div_ceil(64)).map(|_| AtomicU64::new(0)).collect();
        Self { of_step: self.of_step.clone(), asked }
    }

    pub fn get(&self, step: StepId) -> Option<&Arc<Object>> {
        self.note(step);
        self.of_step.get(step.0 as usize)?.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (StepId, &Arc<Object>)> {
        (0..self.of_step.len() as u32).map(StepId).filter_map(|step| Some((step, self.get(step)?)))
    }

    /// Records that the computation rests on a step's object, or on all those that reach the step.
    pub fn note(&self, step: StepId) {
        let bit = 1 << (step.0 % 64);
        if let Some(bits) = self.asked.get(step.0 as usize / 64)
            && bits.load(Relaxed) & bit == 0
        {
            bits.fetch_or(bit, Relaxed);
        }
    }

    /// The steps that were noted, in order.
    pub fn noted(&self) -> Vec<StepId> {
        let mut steps = Vec::new();
        for (index, bits) in (0..).zip(&self.asked) {
            let mut rest = bits.load(Relaxed);
            while rest != 0 {
                steps.push(StepId(index * 64 + rest.trailing_zeros()));
                rest &= rest - 1;
            }
        }
        steps
    }
}
