//! What a rule says, before it is judged.

use forelink_model::{Name, Related, Remedy, Rule, Span, StepId};

use super::Evidence;

/// What follows if a claim's evidence holds, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Harm {
    /// The program works on this platform all the same.
    Harmless,
    /// It builds here, and will not with a newer toolchain.
    StopsOtherBuilds,
    /// The program goes wrong for some values, drivers or ways to start it.
    MayMisbehave,
    Misbehaves,
    StopsBuild,
}

/// A finding without a severity. The fields that they share are explained at [`forelink_model::Finding`].
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub rule: &'static Rule,
    pub harm: Harm,
    /// A claim that names nothing about the build rests on every word of its step.
    pub evidence: Vec<Evidence>,
    pub message: String,
    pub span: Span,
    pub subject: Name,
    pub related: Vec<Related>,
    pub further: Vec<Related>,
    pub calls: Vec<Span>,
    pub step: Option<StepId>,
    pub toolchain_says: Option<String>,
    pub notes: Vec<String>,
    pub remedies: Vec<Remedy>,
}

impl Claim {
    pub fn new(
        rule: &'static Rule,
        harm: Harm,
        subject: impl Into<Name>,
        span: Span,
        message: impl Into<String>,
    ) -> Self {
        Self {
            rule,
            harm,
            evidence: Vec::new(),
            message: message.into(),
            span,
            subject: subject.into(),
            related: Vec::new(),
            further: Vec::new(),
            calls: Vec::new(),
            step: None,
            toolchain_says: None,
            notes: Vec::new(),
            remedies: Vec::new(),
        }
    }

    pub fn rests_on(mut self, evidence: Evidence) -> Self {
        self.evidence.push(evidence);
        self
    }

    pub fn in_step(mut self, step: StepId) -> Self {
        self.step = Some(step);
        self
    }

    pub fn related(mut self, span: Span, message: impl Into<String>) -> Self {
        self.related.push(Related { span, message: message.into() });
        self
    }

    /// Notes another fault that the claim stands for. Of each other file's, the first is kept.
    pub fn also(&mut self, span: Span, message: impl FnOnce() -> String) {
        if span.file == self.span.file || self.further.iter().any(|known| known.span.file == span.file) {
            return;
        }
        let message = message();
        if message != self.message {
            self.further.push(Related { span, message });
        }
    }

    pub fn toolchain_says(mut self, text: impl Into<String>) -> Self {
        self.toolchain_says = Some(text.into());
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    pub fn remedy(mut self, remedy: Remedy) -> Self {
        self.remedies.push(remedy);
        self
    }
}
