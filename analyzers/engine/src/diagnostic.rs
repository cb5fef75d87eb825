//! Findings as the user gets them: merged across steps and builds, and filtered by the settings.

use forelink_model::{FilePath, Finding, Gap, Name, Plan, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::CheckedBuild;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub finding: Finding,
    /// An index into [`Analysis::builds`](crate::Analysis::builds): the build whose steps the finding names.
    pub build: Option<usize>,
    /// The Make goal or CMake target that meets it first.
    pub goal: Option<Name>,
    /// The named configurations that it belongs to, and the variables of a script that runs the build.
    pub configurations: Vec<Name>,
    /// Every fault of that build that it stands for.
    pub(crate) faults: Vec<Fault>,
}

/// What tells a fault from others across an edit, which moves spans and renumbers steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fault {
    pub rule: &'static str,
    pub subject: Name,
    pub place: Place,
}

/// A step by what it makes or, where there is none, a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub build: Option<(FilePath, Option<Name>)>,
    pub file: FilePath,
}

impl Place {
    pub fn of_step(build: &CheckedBuild, step: forelink_model::StepId) -> Self {
        let step = build.plan().step(step);
        let file =
            step.compile().map(|compile| compile.source).or(step.output).unwrap_or(step.command.span.file);
        Self { build: Some((build.entry().file, build.configuration())), file }
    }
}

impl Fault {
    pub fn of(finding: &Finding, build: Option<&CheckedBuild>) -> Self {
        let stepless = Place { build: None, file: finding.span.file };
        let place = build.zip(finding.step).map_or(stepless, |(build, step)| Place::of_step(build, step));
        Self { rule: finding.rule.name, subject: finding.subject, place }
    }
}

/// Merges the findings that have one rule, subject and place.
#[derive(Default)]
pub(crate) struct Merger {
    diagnostics: Vec<Diagnostic>,
    index: FxHashMap<(&'static str, Name, Span), usize>,
}

impl Merger {
    pub fn add(&mut self, finding: &Finding, build: Option<(usize, &CheckedBuild)>) {
        let new = Diagnostic::new(finding, build);
        let key = (finding.rule.name, finding.subject, new.finding.span);
        match self.index.get(&key) {
            Some(&known) => self.diagnostics[known].absorb(new),
            None => {
                self.index.insert(key, self.diagnostics.len());
                self.diagnostics.push(new);
            }
        }
    }

    pub fn finish(mut self) -> Vec<Diagnostic> {
        self.diagnostics
            .sort_by_key(|Diagnostic { finding, .. }| (finding.span, finding.rule.name, finding.subject));
        self.diagnostics
    }
}

impl Diagnostic {
    /// For a finding that belongs to no build.
    pub fn alone(finding: &Finding) -> Self {
        Self::new(finding, None)
    }

    pub(crate) fn new(finding: &Finding, build: Option<(usize, &CheckedBuild)>) -> Self {
        let (index, build) = build.unzip();
        let faults = vec![Fault::of(finding, build)];
        let step = build.zip(finding.step).map(|(build, step)| build.plan().step(step));
        let mut finding = finding.clone();
        if let Some(build) = build {
            finding.span = in_real_file(build.plan(), finding.span);
            finding.calls.retain(|call| !build.plan().generated.contains_key(&call.file));
            for related in finding.related.iter_mut().chain(&mut finding.further) {
                related.span = in_real_file(build.plan(), related.span);
            }
            for gap in &mut finding.unsure {
                *gap = Gap { span: in_real_file(build.plan(), gap.span), ..Gap::clone(gap) }.shared();
            }
        }

        let mut causes = FxHashSet::default();
        finding.unsure.retain(|gap| causes.insert((gap.kind, gap.subject)));

        let names = [build.and_then(CheckedBuild::configuration), step.and_then(|step| step.configuration)];
        let configurations = names.into_iter().flatten().collect();
        Self { finding, build: index, goal: step.and_then(|step| step.goal), configurations, faults }
    }

    fn absorb(&mut self, mut other: Self) {
        other.configurations.retain(|name| !self.configurations.contains(name));
        self.configurations.append(&mut other.configurations);
        if other.finding.severity > self.finding.severity {
            *self = Self { configurations: std::mem::take(&mut self.configurations), ..other };
        } else if other.build == self.build {
            // One fix should repair every program that has the fault.
            self.faults.append(&mut other.faults);
            for (ours, theirs) in self.finding.remedies.iter_mut().zip(other.finding.remedies) {
                ours.safe &= theirs.safe;
                for request in theirs.requests {
                    if !ours.requests.contains(&request) {
                        ours.requests.push(request);
                    }
                }
            }
        }
    }
}

/// A generated file cannot be shown, so its template or the command that writes it stands for it.
pub(crate) fn in_real_file(plan: &Plan, span: Span) -> Span {
    plan.generated.get(&span.file).map_or(span, |generated| generated.origin_of(span))
}
