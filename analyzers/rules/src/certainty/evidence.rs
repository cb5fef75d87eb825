//! What claims rest on.

use std::sync::Arc;

use forelink_model::{
    Aspect, Certainty, Definition, DeviceDefinition, DeviceNeed, Gap, GapKind, Name, Odds, Reference, Span,
    StepId, Symbol, WordIndex,
};
use forelink_toolchain::Provider;

/// To name a step is also to say that it runs, with that compiler, and that its output reaches the claim's own
/// step by the words that now bring it there.
#[derive(Clone, Debug)]
pub(crate) enum Evidence {
    /// Nothing but that.
    Step(StepId),
    /// The step has this word.
    Word(StepId, WordIndex),
    /// The step has just these flags of one aspect, and no other.
    Flags(StepId, Aspect),
    /// The step has no flag that starts in one of these ways. They are rare ones, which an unknown word is
    /// unlikely to hold.
    Lacks(StepId, &'static [&'static str]),
    /// The object of a compile step holds a definition, a reference or the like.
    Fact { step: StepId, certainty: Certainty, premise: Option<Name> },
    /// No input of a link or device link supplies a symbol.
    Absent { link: StepId, symbol: Symbol, sought: Sought },
    /// What was assumed for this gap holds.
    Assumption(Arc<Gap>),
    /// Something that no reading of the project could settle.
    Unless(&'static Caveat),
}

/// What a claim takes to be the reason for an undefined symbol. That decides which unknown inputs are rivals.
#[derive(Clone, Debug)]
pub(crate) enum Sought {
    /// It knows of no definition anywhere.
    Anything,
    /// The build has the definition, under a name that narrowly misses or in a place that ld passes over.
    Nearby,
    /// A source that the build does not compile has it.
    UnbuiltSource,
    Library(Provider),
    /// Only the output of a device link defines it.
    DeviceLink,
}

impl Evidence {
    pub fn definition(step: StepId, definition: &Definition) -> Self {
        Self::Fact { step, certainty: definition.certainty, premise: definition.premise }
    }

    pub fn reference(step: StepId, reference: &Reference) -> Self {
        Self::Fact { step, certainty: reference.certainty, premise: reference.premise }
    }

    pub fn device_definition(step: StepId, definition: &DeviceDefinition) -> Self {
        Self::Fact { step, certainty: Certainty::Certain, premise: definition.premise }
    }

    /// `live` is how sure it is that a kernel reaches the use.
    pub fn device_need(step: StepId, need: &DeviceNeed, live: Certainty) -> Self {
        Self::Fact { step, certainty: live, premise: need.premise }
    }

    /// Text that the compiler meets, if `premise` is as assumed.
    pub fn in_source(step: StepId, premise: Option<Name>) -> Self {
        Self::Fact { step, certainty: Certainty::Certain, premise }
    }

    pub(super) fn step(&self) -> Option<StepId> {
        match *self {
            Self::Step(step)
            | Self::Word(step, _)
            | Self::Flags(step, _)
            | Self::Lacks(step, _)
            | Self::Fact { step, .. }
            | Self::Absent { link: step, .. } => Some(step),
            Self::Assumption(_) | Self::Unless(_) => None,
        }
    }
}

/// A gap in what forelink can know at all. It is shown with the findings that it lowers, and spoils no link.
#[derive(Debug)]
pub(crate) struct Caveat {
    pub kind: GapKind,
    /// The odds that the claim holds all the same.
    pub odds: Odds,
    pub message: &'static str,
    pub remedy: Option<&'static str>,
}

const JUDGE_THE_SITE: Option<&str> =
    Some("run forelink --save-site NAME on the build machine, and check with --site NAME");

impl Caveat {
    pub const OPTIMISER: Self = Self {
        kind: GapKind::Optimiser,
        odds: Odds::Even,
        message: "the compiler or the linker may leave this code out",
        remedy: None,
    };

    /// The project makes a choice that is wrong here, and most likely elsewhere too.
    pub const THIS_MACHINE: Self = Self {
        kind: GapKind::BuildMachine,
        odds: Odds::Likely,
        message: "this rests on what is installed here, and the build machine may differ",
        remedy: JUDGE_THE_SITE,
    };

    /// The project leaves the choice to the machine, and nothing here shows what that would choose.
    pub const OTHER_MACHINE: Self = Self {
        kind: GapKind::BuildMachine,
        odds: Odds::Even,
        message: "the build machine decides this, and may well get it right",
        remedy: JUDGE_THE_SITE,
    };

    pub const FROM_A_MANUAL: Self =
        Self::unmodelled("what this compiler does here is known only from its manual");

    /// Something that the model does not follow, and that seldom makes a difference.
    pub const fn unmodelled(message: &'static str) -> Self {
        Self { kind: GapKind::NotModelled, odds: Odds::Likely, message, remedy: None }
    }

    pub(super) fn gap(&self, span: Span) -> Arc<Gap> {
        let gap = Gap::new(self.kind, self.message, span, self.message);
        Gap { odds: self.odds, remedy: self.remedy.map(str::to_owned), ..gap }.shared()
    }
}
