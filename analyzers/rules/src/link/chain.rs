//! The chain of explanations for a link's undefined symbols. Each takes out what it can explain.

use forelink_linker::{HostOutcome, Need, Undefined};
use forelink_model::{Certainty, Link, Name, Reference, Rule, Span, StepId, WordIndex};
use rustc_hash::FxHashSet;

use super::{instrumented, left_out, missing_library, missing_main, order, undefined};
use crate::certainty::{Caveat, Claim, Evidence, Harm, Sought};
use crate::wording::{listed, quoted};
use crate::{Context, abi, device, mpi};

/// How many further uses a claim points at.
const MAX_RELATED_USES: usize = 5;

/// One link, with what ld makes of it.
pub(super) struct Site<'a> {
    pub context: &'a Context<'a>,
    pub step: StepId,
    pub link: &'a Link,
    pub outcome: &'a HostOutcome,
}

/// The undefined symbols that are not explained yet.
pub(super) type Pending<'a> = Vec<&'a Undefined>;

pub(super) fn explain_undefined(site: &Site, claims: &mut Vec<Claim>) {
    let mut pending: Pending =
        site.outcome.undefined.iter().filter(|it| !device::is_about_device_link(it)).collect();
    if pending.is_empty() {
        return;
    }

    // An unread part of a source that names a symbol would explain any claim about it away.
    let blindness = site.context.linker.blindness(site.step);
    pending.retain(|undefined| blindness.hiding(undefined.symbol).is_none());

    order::explain(site, &mut pending, claims);
    instrumented::explain(site, &mut pending, claims);
    claims.extend(site.hand_over(&mut pending, mpi::explain_undefined));
    explain_near_misses(site, &mut pending, claims);

    super::same_object::explain(site, &mut pending, claims);
    left_out::explain_built(site, &mut pending, claims);
    super::hidden_intrinsic::explain(site, &mut pending, claims);
    missing_library::explain(site, &mut pending, claims);

    // A prebuilt member's own needs may be met by parts of the toolchain that are not modelled.
    pending.retain(|it| it.certainty == Certainty::Certain && !matches!(it.need, Need::Member(..)));
    left_out::explain_unbuilt(site, &mut pending, claims);

    // Any unknown input would explain the rest away, so their costly searches are skipped.
    if !blindness.is_open() {
        missing_main::explain(site, &mut pending, claims);
        undefined::explain(site, pending, claims);
    }
}

/// What a template or a library would supply exactly is no near miss, and is kept from those rules.
fn explain_near_misses(site: &Site, pending: &mut Pending, claims: &mut Vec<Claim>) {
    let names = std::cell::LazyCell::new(|| site.context.toolchain.library_names(&site.link.search));
    let is_exact = |it: &mut &Undefined| {
        undefined::is_uninstantiated(site, it)
            || it.certainty == Certainty::Certain && missing_library::uncatalogued(site, it, &names).is_some()
    };
    let exact: Pending = pending.extract_if(.., is_exact).collect();

    claims.extend(site.hand_over(pending, abi::explain_undefined));
    pending.extend(exact);
}

type Explanation = fn(&Context, StepId, &mut Vec<(StepId, &Reference)>) -> Vec<Claim>;

impl<'a> Site<'a> {
    /// Lets another family of rules explain the certain references.
    fn hand_over(&self, pending: &mut Pending, explain: Explanation) -> Vec<Claim> {
        let mut references: Vec<_> = pending.iter().filter_map(|it| self.certain_reference(it)).collect();
        if references.is_empty() {
            return Vec::new();
        }

        let claims = explain(self.context, self.step, &mut references);

        let left: FxHashSet<_> =
            references.iter().map(|(step, reference)| (*step, reference.symbol)).collect();
        pending.retain(|undefined| match self.certain_reference(undefined) {
            Some((step, reference)) => left.contains(&(step, reference.symbol)),
            None => true,
        });
        claims
    }

    fn certain_reference(&self, undefined: &Undefined) -> Option<(StepId, &'a Reference)> {
        match undefined.certainty {
            Certainty::Certain => self.reference(undefined),
            Certainty::Maybe => None,
        }
    }

    pub fn reference(&self, undefined: &Undefined) -> Option<(StepId, &'a Reference)> {
        undefined.need.reference(self.context.objects)
    }

    /// The symbol as the user wrote it.
    pub fn written(&self, undefined: &Undefined) -> Name {
        self.reference(undefined).map_or(undefined.symbol.name, |(_, reference)| reference.written)
    }

    pub fn span(&self, undefined: &Undefined) -> Span {
        match (self.reference(undefined), undefined.input) {
            (Some((_, reference)), _) => reference.span,
            (None, Some(input)) => self.context.input_span(self.step, input),
            (None, None) => self.context.command_span(self.step),
        }
    }

    fn is_shown(&self, undefined: &Undefined) -> bool {
        self.reference(undefined).is_some_and(|(_, reference)| !reference.implicit)
    }

    /// Puts first what is surest, and then what a reader would know best: the uses that the text shows.
    pub fn ranked<'b>(&self, mut group: Pending<'b>) -> Pending<'b> {
        group.sort_by_key(|undefined| {
            let is_assumed = self.reference(undefined).is_some_and(|(_, it)| it.premise.is_some());
            (undefined.certainty == Certainty::Maybe, is_assumed, !self.is_shown(undefined))
        });
        group
    }

    /// "main.c uses `f` and `g`".
    pub fn uses(&self, group: &[&Undefined]) -> String {
        let user = |undefined: &&Undefined| match &undefined.need {
            Need::Reference { step, .. } => self.context.title(*step),
            Need::Member(library, _) => library.path.file_name().to_owned(),
            _ => "the start-up code".to_owned(),
        };
        let users: Vec<_> = group.iter().map(user).collect();
        let verb = if users.iter().all(|other| Some(other) == users.first()) { "uses" } else { "use" };
        // What the compiler adds is named only where the text shows nothing.
        let has_shown = group.iter().any(|undefined| self.is_shown(undefined));
        let named = group.iter().filter(|undefined| !has_shown || self.is_shown(undefined));
        format!("{} {verb} {}", listed(&users), quoted(named.map(|undefined| self.written(undefined))))
    }

    /// A claim at the first of a ranked group of uses, which points at the link and at some of the rest.
    pub fn claim(
        &self,
        rule: &'static Rule,
        subject: impl Into<Name>,
        group: &[&Undefined],
        sought: Sought,
        message: String,
    ) -> Claim {
        let (context, first) = (self.context, group[0]);
        let mut claim = Claim::new(rule, Harm::StopsBuild, subject, self.span(first), message)
            .rests_on(Evidence::Absent { link: self.step, symbol: first.symbol, sought })
            .toolchain_says(format!("undefined reference to `{}'", first.symbol))
            .related(context.command_span(self.step), format!("{} is linked here", context.title(self.step)));
        claim.evidence.extend(self.evidence_of_use(first));

        let others = group.iter().filter(|other| self.span(other) != self.span(first));
        for other in others.take(MAX_RELATED_USES) {
            claim = claim.related(self.span(other), format!("`{}` is used here", self.written(other)));
        }

        let (all_uses, whole_message) = (self.uses(group), claim.message.clone());
        for &other in group.iter().filter(|other| other.symbol != first.symbol && self.is_shown(other)) {
            claim.also(self.span(other), || whole_message.replacen(&all_uses, &self.uses(&[other]), 1));
        }

        if let Some(library) = first.left_by {
            let library = context.title(library);
            claim = claim
                .note(format!("{library} may leave symbols undefined, but a program that links it may not"));
        }
        claim
    }

    fn evidence_of_use(&self, undefined: &Undefined) -> Vec<Evidence> {
        // The link's own certainty counts, since it knows what ld may drop.
        if let Some((step, reference)) = self.reference(undefined) {
            return vec![Evidence::Fact { step, certainty: undefined.certainty, premise: reference.premise }];
        }

        let word = undefined.input.and_then(|input| self.context.input_word(self.step, input));
        let mut evidence = Vec::from_iter(word.map(|word| Evidence::Word(self.step, word)));
        if undefined.certainty == Certainty::Maybe {
            evidence.push(Evidence::Unless(&Caveat::OPTIMISER));
        }
        evidence
    }

    /// The word after which a library serves all of these uses.
    pub fn last_user_word(&self, group: &[&Undefined]) -> Option<WordIndex> {
        let words = group.iter().filter_map(|undefined| self.context.input_word(self.step, undefined.input?));
        words.max()
    }

    /// The link to repair, with the word after which to add to it: a shared library's own link where the
    /// uses are all its own.
    pub fn link_to_repair(&self, group: &[&Undefined]) -> (StepId, Option<WordIndex>) {
        if let Some(library) = group.first().and_then(|undefined| undefined.left_by)
            && group.iter().all(|undefined| undefined.left_by == Some(library))
        {
            let inputs = self.context.plan.step(library).inputs();
            return (library, inputs.iter().filter_map(|input| input.word).max());
        }
        (self.step, self.last_user_word(group))
    }
}

/// Takes out of `pending` the symbols for which there is a cause, and groups them by it.
pub(super) fn take_by<'a, K: Clone + Eq + std::hash::Hash>(
    site: &Site,
    pending: &mut Pending<'a>,
    mut cause_of: impl FnMut(&Undefined) -> Option<K>,
) -> Vec<(K, Pending<'a>)> {
    let groups = crate::wording::grouped(std::mem::take(pending), |undefined| cause_of(undefined));
    let mut explained = Vec::new();
    for (cause, group) in groups {
        match cause {
            Some(cause) => explained.push((cause, site.ranked(group))),
            None => *pending = group,
        }
    }
    explained
}
