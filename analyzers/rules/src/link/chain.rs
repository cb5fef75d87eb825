//! The chain of explanations for a link's undefined symbols. Each takes out what it can explain.

use forelink_linker::{Blindness, HostOutcome, Need, Undefined};
use forelink_model::{Certainty, Finding, Link, Name, Reference, Rule, Severity, Span, StepId, WordIndex};
use rustc_hash::FxHashSet;

use super::{left_out, missing_library, missing_main, order, undefined};
use crate::wording::{listed, quoted};
use crate::{Context, abi, device, mpi};

/// How many further uses a finding points at.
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

pub(super) fn explain_undefined(site: &Site, findings: &mut Vec<Finding>) {
    let mut pending: Pending =
        site.outcome.undefined.iter().filter(|it| !device::is_about_device_link(it)).collect();
    if pending.is_empty() {
        return;
    }
    let blindness = site.context.linker.blindness(site.step);
    let ceiling = if blindness.is_open() { Severity::Warning } else { Severity::Error };
    pending.retain(|undefined| !blindness.hides(undefined.symbol));

    let mut probable = Vec::new();
    order::explain(site, &mut pending, &mut probable);
    let about_mpi = site.hand_over(&mut pending, mpi::explain_undefined);
    if !blindness.is_open() {
        probable.extend(about_mpi);
    }
    // What a template or a library would supply exactly is no near miss.
    let names = std::cell::LazyCell::new(|| site.context.toolchain.library_names(&site.link.search));
    let is_exact = |it: &mut &Undefined| {
        undefined::is_uninstantiated(site, it)
            || it.certainty == Certainty::Certain && missing_library::uncatalogued(site, it, &names).is_some()
    };
    let exact: Pending = pending.extract_if(.., is_exact).collect();
    probable.extend(site.hand_over(&mut pending, abi::explain_undefined));
    pending.extend(exact);
    explain_absent(site, &blindness, pending, &mut probable);
    findings.extend(probable.into_iter().map(|finding| finding.at_most(ceiling)));
}

/// The explanations which say that no input of the link defines the symbol, under any name.
fn explain_absent(site: &Site, blindness: &Blindness, mut pending: Pending, findings: &mut Vec<Finding>) {
    left_out::explain_built(site, blindness, &mut pending, findings);
    missing_library::explain(site, blindness, &mut pending, findings);
    // A prebuilt member's own needs may be met by parts of the toolchain that are not modelled.
    pending.retain(|it| it.certainty == Certainty::Certain && !matches!(it.need, Need::Member(..)));
    left_out::explain_unbuilt(site, blindness, &mut pending, findings);
    if !blindness.is_open() {
        missing_main::explain(site, &mut pending, findings);
        undefined::explain(site, pending, findings);
    }
}

type Explanation = fn(&Context, StepId, &mut Vec<(StepId, &Reference)>) -> Vec<Finding>;

impl<'a> Site<'a> {
    /// Lets another family of rules explain the certain references.
    fn hand_over(&self, pending: &mut Pending, explain: Explanation) -> Vec<Finding> {
        let offered = |undefined: &Undefined| {
            self.reference(undefined).filter(|_| undefined.certainty == Certainty::Certain)
        };
        let mut references: Vec<_> = pending.iter().filter_map(|undefined| offered(undefined)).collect();
        if references.is_empty() {
            return Vec::new();
        }
        let findings = explain(self.context, self.step, &mut references);
        let left: FxHashSet<_> =
            references.iter().map(|(step, reference)| (*step, reference.symbol)).collect();
        pending.retain(|it| {
            offered(it).is_none_or(|(step, reference)| left.contains(&(step, reference.symbol)))
        });
        findings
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

    /// Puts first what a reader would know best: the certain uses that the text shows.
    pub fn ranked<'b>(&self, mut group: Pending<'b>) -> Pending<'b> {
        group.sort_by_key(|undefined| (undefined.certainty == Certainty::Maybe, !self.is_shown(undefined)));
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

    /// A finding at the first of a ranked group of uses, which points at the link and at some of the rest.
    pub fn finding(
        &self,
        rule: &'static Rule,
        subject: impl Into<Name>,
        group: &[&Undefined],
        message: String,
    ) -> Finding {
        let context = self.context;
        let Some((first, rest)) = group.split_first() else {
            return Finding::new(rule, subject, context.command_span(self.step), message);
        };
        let mut finding = Finding::new(rule, subject, self.span(first), message)
            .toolchain_says(format!("undefined reference to `{}'", first.symbol))
            .related(context.command_span(self.step), format!("{} is linked here", context.title(self.step)))
            .at_most(self.trust(first));
        for other in rest.iter().filter(|other| self.span(other) != self.span(first)).take(MAX_RELATED_USES) {
            finding = finding.related(self.span(other), format!("`{}` is used here", self.written(other)));
        }
        if let Some(library) = first.left_by {
            let library = context.title(library);
            finding = finding
                .note(format!("{library} may leave symbols undefined, but a program that links it may not"));
        }
        if first.certainty == Certainty::Maybe {
            finding = finding.note("the compiler may leave this reference out, and the link then passes");
        }
        finding
    }

    fn trust(&self, undefined: &Undefined) -> Severity {
        if undefined.certainty == Certainty::Maybe {
            return Severity::Info;
        }
        let word = undefined.input.and_then(|input| self.context.input_word(self.step, input));
        let compile =
            self.reference(undefined).map_or(Severity::Error, |(step, _)| self.context.trust(step, []));
        compile.min(self.context.trust(self.step, word))
    }

    /// The word after which a library serves all of these uses.
    pub fn last_user_word(&self, group: &[&Undefined]) -> Option<WordIndex> {
        let words = group.iter().filter_map(|undefined| self.context.input_word(self.step, undefined.input?));
        words.max()
    }

    /// The link to repair, with the word after which to add to it: a shared library's own link where the
    /// uses are all its own.
    pub fn link_to_repair(&self, group: &[&Undefined]) -> (StepId, Option<WordIndex>) {
        let library = group.first().and_then(|undefined| undefined.left_by);
        match library.filter(|_| group.iter().all(|undefined| undefined.left_by == library)) {
            Some(library) => {
                (library, self.context.plan.step(library).inputs().iter().filter_map(|it| it.word).max())
            }
            None => (self.step, self.last_user_word(group)),
        }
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
