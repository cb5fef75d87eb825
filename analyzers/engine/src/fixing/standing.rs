//! How a build stands, and what an edit has changed about that.

use forelink_model::{Breaks, FilePath, Finding, GapKind, InputName, Name, Severity, Step};
use rustc_hash::{FxHashMap, FxHashSet};

use super::placed::PlacedEdits;
use crate::CheckedBuild;
use crate::diagnostic::{Fault, Place};

/// Every Linux toolchain has these, so a configuration that gains one still builds everywhere.
const ALWAYS_THERE: [&str; 5] = ["c", "dl", "m", "pthread", "rt"];

/// A step is known by its [`Place::file`] throughout.
pub(super) struct Standing {
    /// The errors and warnings.
    faults: FxHashSet<Fault>,
    steps: FxHashSet<FilePath>,
    /// The steps that neither fail nor wait on one that does.
    building: FxHashSet<FilePath>,
    gaps: FxHashSet<(GapKind, Name)>,
}

/// Something that an edit has done besides its job.
#[derive(Clone, Copy, Debug)]
pub(super) struct SideEffect {
    pub kind: SideEffectKind,
    pub build: Option<FilePath>,
    /// The step that shows it.
    pub step: Option<FilePath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SideEffectKind {
    /// A configuration without the fault gets other flags, and needs nothing new for them.
    Spills,
    /// A step that was failing anyway gets as far as another fault.
    Uncovers,
    Harms,
}

impl SideEffect {
    pub fn new(kind: SideEffectKind, build: &CheckedBuild, step: Option<FilePath>) -> Self {
        Self { kind, build: Some(build.entry().file), step }
    }
}

impl Standing {
    pub fn of(build: &CheckedBuild) -> Self {
        let plan = build.plan();
        let faulty = || build.findings().filter(|finding| finding.severity > Severity::Info);
        let mut failing: FxHashSet<_> =
            faulty().filter(|it| it.breaks == Breaks::Build).filter_map(|finding| finding.step).collect();

        let (mut steps, mut building) = (FxHashSet::default(), FxHashSet::default());
        for id in plan.ids() {
            let file = Place::of_step(build, id).file;
            steps.insert(file);

            // A build file that stops its tool keeps every step from running.
            let mut makers = plan.step(id).inputs().iter().filter_map(|input| input.made_by);
            if !plan.faults.is_empty()
                || failing.contains(&id)
                || makers.any(|maker| failing.contains(&maker))
            {
                failing.insert(id);
            } else {
                building.insert(file);
            }
        }

        let of_sources =
            build.objects.iter().flat_map(|(_, object)| &object.blind_spots).map(|spot| &spot.gap);
        let gaps = plan.gaps.iter().chain(build.verdicts().flat_map(|it| &it.gaps)).chain(of_sources);
        Self {
            faults: faulty().map(|finding| Fault::of(finding, Some(build))).collect(),
            steps,
            building,
            gaps: gaps.map(|gap| (gap.kind, gap.subject)).collect(),
        }
    }

    pub fn has_step(&self, file: FilePath) -> bool {
        self.steps.contains(&file)
    }

    pub fn has_gap(&self, kind: GapKind, subject: Name) -> bool {
        self.gaps.contains(&(kind, subject))
    }
}

/// One build before and after the edits of a trial.
pub(super) struct Comparison<'a> {
    pub before: &'a CheckedBuild,
    pub standing: &'a Standing,
    pub after: &'a CheckedBuild,
    pub edits: &'a PlacedEdits,
    /// Those of the findings that the edits are for.
    pub subjects: &'a FxHashSet<Name>,
}

impl Comparison<'_> {
    pub fn side_effects(&self) -> Vec<SideEffect> {
        let mut effects = Vec::new();
        for finding in self.after.findings().filter(|finding| finding.severity > Severity::Info) {
            let fault = Fault::of(finding, Some(self.after));
            if !self.standing.faults.contains(&fault) {
                effects.push(self.effect(self.kind_of_new(finding, fault), Some(fault.place.file)));
            }
        }

        // A patch that makes a program vanish from the build has not repaired it.
        let kept: FxHashSet<_> = self.after.plan().steps.iter().filter_map(|step| step.output).collect();
        for link in self.before.plan().steps.iter().filter(|step| step.link().is_some()) {
            if link.output.is_some_and(|output| !kept.contains(&output)) {
                effects.push(self.effect(SideEffectKind::Harms, link.output));
            }
        }

        // Past a line that stopped the build tool, anything may come to light.
        if self.before.plan().faults.is_empty() {
            effects.extend(self.new_gaps());
        }
        effects
    }

    fn effect(&self, kind: SideEffectKind, step: Option<FilePath>) -> SideEffect {
        SideEffect::new(kind, self.before, step)
    }

    fn kind_of_new(&self, finding: &Finding, fault: Fault) -> SideEffectKind {
        // One mismatch of a procedure may hide the next.
        let is_next_mismatch = finding.breaks == Breaks::Run && self.subjects.contains(&finding.subject);
        let was_building = self.standing.building.contains(&fault.place.file);
        let stops_the_tool = self.before.plan().faults.is_empty() && !self.after.plan().faults.is_empty();

        let is_own_doing = self.edits.author_of(finding.span).is_some();
        if is_own_doing
            || stops_the_tool
            || self.standing.faults.is_empty()
            || was_building && !is_next_mismatch
        {
            SideEffectKind::Harms
        } else {
            SideEffectKind::Uncovers
        }
    }

    /// What was known must stay known, or a fault may only have been hidden.
    fn new_gaps(&self) -> Vec<SideEffect> {
        let (plan, mut known) = (self.after.plan(), FxHashSet::default());
        let mut gaps = Vec::from_iter(plan.gaps.iter().map(|gap| (gap, None)));

        for (step, object) in self.after.objects.iter() {
            // A source that joins the build brings its own unknowns, unless it is not there at all.
            let is_new =
                !self.standing.steps.contains(&object.source) && self.after.files.read(object.source).is_ok();
            for spot in &object.blind_spots {
                if is_new {
                    known.insert((spot.gap.kind, spot.gap.subject));
                } else {
                    gaps.push((&spot.gap, Some(step)));
                }
            }
        }
        for step in plan.ids() {
            gaps.extend(self.after.verdict(step).gaps.iter().map(|gap| (gap, Some(step))));
        }

        let mut effects = Vec::new();
        for (gap, step) in gaps {
            if !self.standing.has_gap(gap.kind, gap.subject) && !known.contains(&(gap.kind, gap.subject)) {
                tracing::debug!(gap = gap.message, "a fix opens a gap");
                effects.push(
                    self.effect(SideEffectKind::Harms, step.map(|it| Place::of_step(self.after, it).file)),
                );
            }
        }
        effects
    }

    /// For a configuration that never had the fault: the ways in which the edits reach it all the same.
    pub fn leaks(&self) -> Vec<SideEffect> {
        let mut effects = Vec::new();
        if let (Ok(before), Ok(after)) = (&self.before.planned.build, &self.after.planned.build)
            && !after.demands().is_subset(&before.demands())
        {
            effects.push(self.effect(SideEffectKind::Harms, None));
        }

        let (before, after) = (commands_of(self.before), commands_of(self.after));
        for (file, old) in &before {
            let Some(new) = after.get(file) else { continue };
            if !new.needs.is_subset(&old.needs) {
                effects.push(self.effect(SideEffectKind::Harms, Some(*file)));
            } else if new.words != old.words {
                effects.push(self.effect(SideEffectKind::Spills, Some(*file)));
            }
        }
        effects
    }
}

/// What the commands for one file say and need.
#[derive(Default)]
struct Commands {
    words: FxHashSet<Name>,
    /// The programs, inputs and libraries that the build machine must have for them.
    needs: FxHashSet<Name>,
}

fn commands_of(build: &CheckedBuild) -> FxHashMap<FilePath, Commands> {
    let mut all = FxHashMap::<_, Commands>::default();
    for id in build.plan().ids() {
        let (step, commands) =
            (build.plan().step(id), all.entry(Place::of_step(build, id).file).or_default());
        commands.words.extend(step.command.words.iter().map(|word| word.text));
        commands.needs.extend(needs_of(step));
    }
    all
}

fn needs_of(step: &Step) -> impl Iterator<Item = Name> {
    let inputs = step.inputs().iter().filter_map(|input| match &input.named {
        InputName::Library(name) if ALWAYS_THERE.contains(&name.as_str()) => None,
        InputName::Library(name) => Some(*name),
        // The object of a source on the link line has a made-up name.
        InputName::Path(_) => Some(Name::from(step.command.text_of(input.word?))),
        InputName::Unknown(gap) => Some(gap.subject),
    });
    let mpi = step.compile().and_then(|compile| compile.config.mpi.as_ref()).map(|_| Name::from("mpi.h"));
    inputs.chain(mpi).chain(step.command.words.first().map(|program| program.text))
}
