//! What the facts of an object rest on, and the gaps that explain it.
//!
//! A *premise* names something that was assumed: a macro that the build may or may not define, a header that is
//! absent, or [`UNKNOWN_FLAGS`].

use std::sync::Arc;

use forelink_model::{
    BlindSpot, Certainty, Definition, Gap, GapKind, Hidden, Mangling, Name, Object, Reference, SourceConfig,
    SourceFault, Span,
};

/// The premise of a condition that flags which could not be evaluated may decide.
pub const UNKNOWN_FLAGS: &str = "unknown flags";

/// How sure a fact is, given what it rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grounds {
    pub certainty: Certainty,
    pub premise: Option<Name>,
}

impl Grounds {
    pub const FIRM: Self = Self { certainty: Certainty::Certain, premise: None };
    pub const UNSURE: Self = Self { certainty: Certainty::Maybe, premise: None };

    pub fn of(reference: &Reference) -> Self {
        Self { certainty: reference.certainty, premise: reference.premise }
    }

    /// Those of a fact that needs both.
    pub fn and(self, other: Self) -> Self {
        Self { certainty: self.certainty.min(other.certainty), premise: self.premise.or(other.premise) }
    }

    /// From 0 for what may not hold at all, to 2 for what holds with no assumption.
    pub fn strength(self) -> usize {
        match (self.certainty, self.premise) {
            (Certainty::Maybe, _) => 0,
            (Certainty::Certain, Some(_)) => 1,
            (Certainty::Certain, None) => 2,
        }
    }
}

/// The gap that a premise stands for. A source does not know why its flags are in doubt, so for those it gives
/// an [`GapKind::AssumedMacro`], which the doubt of the compile step explains.
pub fn gap_of<'a>(premise: Name, span: Span, mut known: impl Iterator<Item = &'a Arc<Gap>>) -> Arc<Gap> {
    if let Some(gap) = known.find(|gap| gap.subject == premise) {
        return Arc::clone(gap);
    }

    let message = if premise == UNKNOWN_FLAGS {
        "some flags of this source are unknown, and may define the macros that it tests".to_owned()
    } else {
        format!("the build may or may not define `{premise}`")
    };
    Gap::new(GapKind::AssumedMacro, premise, span, message).shared()
}

/// Makes sure that each premise of a finished object leads to its cause.
///
/// `consulted` holds the premises that preprocessing met, and `causes` the gaps that they may stand for.
pub fn account_for(object: &mut Object, config: &SourceConfig, consulted: &[Name], causes: &[Arc<Gap>]) {
    let premises = premises_of(object);
    for &name in &config.assumed_macros {
        if consulted.contains(&name) || premises.iter().any(|&(premise, _)| premise == name) {
            object.assumed_macros.push(name);
        }
    }

    for (premise, span) in premises {
        let renamed =
            object.definitions.iter().filter(|each| each.premise == Some(premise) && may_be_renamed(each));
        let hides = crate::preprocess::hidden_names(renamed.map(bare_name));
        let spots = object.blind_spots.iter().map(|spot| &spot.gap);
        let is_explained =
            config.assumed_macros.contains(&premise) || spots.clone().any(|gap| gap.subject == premise);
        if hides != Hidden::Nothing || !is_explained {
            let gap = gap_of(premise, span, spots.chain(causes));
            object.blind_spots.push(BlindSpot { gap, hides });
        }
    }
}

/// Each once, with the place of its first fact.
fn premises_of(object: &Object) -> Vec<(Name, Span)> {
    let facts = (object.definitions.iter().map(|each| (each.premise, each.span)))
        .chain(object.references.iter().map(|each| (each.premise, each.span)))
        .chain(object.declarations.iter().map(|each| (each.premise, each.span)))
        .chain(object.device.definitions.iter().map(|each| (each.premise, each.span)))
        .chain(object.device.needs.iter().map(|each| (each.premise, each.span)))
        .chain(object.faults.iter().map(|fault| match *fault {
            SourceFault::ArgumentMismatch { premise, call: span, .. }
            | SourceFault::KernelSyntax { premise, span, .. } => (premise, span),
        }));

    let mut premises: Vec<(Name, Span)> = Vec::new();
    for (premise, span) in facts {
        if let Some(premise) = premise
            && premises.iter().all(|&(known, _)| known != premise)
        {
            premises.push((premise, span));
        }
    }
    premises
}

/// Whether another outcome could give it another symbol: a macro spells its name, or its types are part of that.
fn may_be_renamed(definition: &Definition) -> bool {
    definition.symbol.mangling != Mangling::Plain
        || definition.sites.as_ref().is_some_and(|sites| sites.name.is_none())
}

/// Without the underscores that a mangling macro may add or leave out.
fn bare_name(definition: &Definition) -> Name {
    Name::from(definition.written.trim_end_matches('_'))
}
