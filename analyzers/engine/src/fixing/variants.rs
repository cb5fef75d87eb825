//! The other configurations of a build, in which a fix must do no harm either.
//!
//! They are the named ones, the default one, and those that one `-D` more or less gives. One that lacks the fault
//! also tells which condition the fault is under.

use std::collections::BTreeSet;
use std::sync::Arc;

use forelink_buildfiles::{BuildOptions, Entry};
use forelink_model::{Circumstances, FilePath, Guard, Name, Remedy, Request, Span, StepId, Switch};
use rustc_hash::{FxHashMap, FxHashSet};

use super::proof::Prover;
use super::standing::Standing;
use crate::check::{Changes, check_variant};
use crate::diagnostic::Place;
use crate::setup::Configuration;
use crate::{CheckedBuild, Diagnostic};

/// How many conditions are turned for one finding. Those that give its steps their words come first.
const MAX_SWITCHES: usize = 6;

/// In a larger build, only those are turned.
const MAX_STEPS_FOR_ANY_SWITCH: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct VariantKey {
    pub entry: Entry,
    /// The name of the configuration that it is a variant of.
    pub base: Option<Name>,
    pub difference: Difference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Difference {
    /// An index into [`Setup::other_configurations`](crate::setup::Setup::other_configurations).
    Other(usize),
    Without(Name),
    With(Name, Name),
}

pub(super) struct Variant {
    pub checked: CheckedBuild,
    pub standing: Standing,
    /// Its steps by what they make and, apart from compiles, by where they are written.
    by_file: FxHashMap<FilePath, Vec<StepId>>,
    by_span: FxHashMap<Span, Vec<StepId>>,
}

/// A variant as it bears on one finding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Witness {
    pub key: VariantKey,
    /// It is known not to have the fault, so the fix has no business there.
    pub is_sound: bool,
}

impl Variant {
    pub fn new(checked: CheckedBuild) -> Self {
        let (mut by_file, mut by_span) =
            (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        for id in checked.plan().ids() {
            by_file.entry(Place::of_step(&checked, id).file).or_default().push(id);
            if checked.plan().step(id).link().is_some() {
                by_span.entry(checked.plan().step(id).command.span).or_default().push(id);
            }
        }
        Self { standing: Standing::of(&checked), checked, by_file, by_span }
    }

    /// The steps that stand for one of the build's own. A program's name may depend on the configuration.
    fn counterparts(&self, build: &CheckedBuild, step: StepId) -> &[StepId] {
        let own = build.plan().step(step);
        let renamed =
            self.by_span.get(&own.command.span).filter(|steps| own.link().is_some() && steps.len() == 1);
        self.by_file.get(&Place::of_step(build, step).file).or(renamed).map_or(&[], Vec::as_slice)
    }

    fn lacks(&self, diagnostic: &Diagnostic, build: &CheckedBuild, standing: &Standing) -> bool {
        let (finding, plan) = (&diagnostic.finding, self.checked.plan());
        let Some(step) = finding.step.filter(|_| !plan.steps.is_empty() && plan.faults.is_empty()) else {
            return false;
        };

        // The same cause may show at another step, or under another name.
        let mut own = self.checked.findings().filter(|it| it.rule == finding.rule);
        if own.any(|it| it.subject == finding.subject || it.span == finding.span) {
            return false;
        }

        let is_left_out =
            standing.has_step(finding.span.file) && !self.by_file.contains_key(&finding.span.file);
        let verdicts = self.counterparts(build, step).iter().map(|&step| self.checked.verdict(step));
        let mut gaps = verdicts.clone().flat_map(|verdict| &verdict.gaps).chain(&plan.gaps);
        let may_be_hidden = gaps.any(|gap| !standing.has_gap(gap.kind, gap.subject))
            || verdicts.flat_map(|verdict| &verdict.findings).any(|it| it.span == finding.span);
        is_left_out || !may_be_hidden
    }
}

impl Prover<'_> {
    /// The variants for a fault in these steps, or for any edit to the build where there are none.
    pub fn variant_keys(&self, build: &CheckedBuild, steps: &[StepId]) -> Vec<VariantKey> {
        let own = &build.planned.configuration;
        let mut differences =
            Vec::from_iter((0..self.before.setup.other_configurations.len()).map(Difference::Other));

        // Without its only `-D`, a build is the default one.
        if own.build.defines.len() > 1 {
            let defines = own.build.defines.iter().take(MAX_SWITCHES);
            differences.extend(defines.map(|(name, _)| Difference::Without(name.as_str().into())));
        }

        if let Ok(written) = &build.planned.build {
            let mut switches = written.switches(&with_makers(build, steps));
            if build.plan().steps.len() <= MAX_STEPS_FOR_ANY_SWITCH {
                // A branch that compiles something is the likeliest to clash with a fix.
                let compiles = |it: &Switch| build.plan().options.iter().any(|option| option.span == it.span);
                switches.others.sort_by_key(|switch| !compiles(switch));
                switches.behind_steps.extend(switches.others);
            }
            let chosen = switches.behind_steps.iter().take(MAX_SWITCHES);
            differences.extend(chosen.map(|switch| Difference::With(switch.variable, switch.value)));
        }

        let key = |difference| VariantKey { entry: build.entry(), base: own.name, difference };
        differences.into_iter().map(key).collect()
    }

    /// `None` where it was cancelled.
    pub fn variant(&mut self, key: &VariantKey, build: &CheckedBuild) -> Option<Arc<Variant>> {
        if let Some(known) = self.variants.get(key) {
            return Some(known.clone());
        }

        let own = &build.planned.configuration;
        let configuration = match key.difference {
            Difference::Other(index) => self.before.setup.other_configurations.get(index)?.clone(),
            Difference::Without(variable) => redefined(own, variable, None),
            Difference::With(variable, value) => redefined(own, variable, Some(value)),
        };

        let changes = Changes::none();
        let round = self.before.round(&changes, self.control);
        let variant = Arc::new(Variant::new(check_variant(&round, &configuration, build)?));
        self.work +=
            variant.checked.plan().steps.len() + variant.checked.sources().work_since(&build.sources());
        self.variants.insert(key.clone(), variant.clone());
        Some(variant)
    }

    pub fn witnesses(
        &mut self,
        diagnostic: &Diagnostic,
        index: usize,
        keys: Vec<VariantKey>,
    ) -> Option<Vec<Witness>> {
        let (build, standing) = (&self.before.builds[index], self.standing(index));
        let mut witnesses = Vec::new();
        for key in keys {
            if !self.can_afford(0) {
                return None;
            }
            let is_sound = self.variant(&key, build)?.lacks(diagnostic, build, &standing);
            witnesses.push(Witness { key, is_sound });
        }
        Some(witnesses)
    }

    /// What the variants tell a front end about where a remedy belongs.
    pub fn circumstances(
        &self,
        build: &CheckedBuild,
        remedy: &Remedy,
        witnesses: &[Witness],
        peers: Arc<BTreeSet<StepId>>,
    ) -> Circumstances {
        let mut circumstances = Circumstances { peers, ..Circumstances::default() };
        let steps: BTreeSet<_> = remedy.requests.iter().filter_map(Request::step).collect();

        for witness in witnesses {
            let Some(variant) = self.variants.get(&witness.key) else { continue };
            let (Ok(own), Ok(other)) = (&build.planned.build, &variant.checked.planned.build) else {
                continue;
            };
            let mut guard = own.conditions_unlike(other);
            if !witness.is_sound {
                circumstances.unrelated.extend(guard.turned.iter().filter_map(|condition| condition.taken));
                continue;
            }

            guard.steps.extend(steps.iter().filter(|&&step| !variant.counterparts(build, step).is_empty()));
            name_variable(&mut guard, &build.planned.configuration, &variant.checked.planned.configuration);
            let is_known = |known: &Guard| known.variable == guard.variable && known.turned == guard.turned;
            if (steps.is_empty() || !guard.steps.is_empty()) && !circumstances.guards.iter().any(is_known) {
                circumstances.guards.push(guard);
            }
        }

        // A configuration that differs in many things says less than one that differs in one.
        if circumstances.guards.iter().any(|guard| guard.variable.is_some()) {
            circumstances.guards.retain(|guard| guard.variable.is_some());
        }
        circumstances
    }
}

fn name_variable(guard: &mut Guard, own: &Configuration, other: &Configuration) {
    let (own, other) = (&own.build.defines, &other.build.defines);
    let differing =
        own.iter().filter(|it| !other.contains(it)).chain(other.iter().filter(|it| !own.contains(it)));
    let names: BTreeSet<_> = differing.map(|(name, _)| name.as_str()).collect();
    if let (Some(&name), 1) = (names.first(), names.len()) {
        guard.variable = Some(name.into());
        guard.value = own.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str().into());
    }
}

fn redefined(own: &Configuration, variable: Name, value: Option<Name>) -> Arc<Configuration> {
    let mut defines = own.build.defines.clone();
    defines.retain(|(name, _)| name != variable.as_str());
    defines.extend(value.map(|value| (variable.to_string(), value.to_string())));

    // The user has allowed the commands of their own configuration, and another may download or install.
    let build = BuildOptions { defines, allow_shell: false, ..own.build.clone() };
    Arc::new(Configuration { build, ..own.clone() })
}

/// The steps, and all those whose outputs reach them.
fn with_makers(build: &CheckedBuild, steps: &[StepId]) -> Vec<StepId> {
    let (mut all, mut seen) = (steps.to_vec(), FxHashSet::from_iter(steps.iter().copied()));
    let mut next = 0;
    while let Some(&step) = all.get(next) {
        let makers = build.plan().step(step).inputs().iter().filter_map(|input| input.made_by);
        all.extend(makers.filter(|&maker| seen.insert(maker)));
        next += 1;
    }
    all
}
