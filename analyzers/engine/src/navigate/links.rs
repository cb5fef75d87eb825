//! How each link stands, and what each of its libraries is for.

use std::sync::Arc;

use forelink_linker::{Found, Linker};
use forelink_model::{
    Action, Breaks, Command, FilePath, Finding, Gap, InputName, Name, Severity, Span, StepId, Symbol,
};
use rustc_hash::FxHashMap;

use super::scope::{title_of, upstream};
use crate::{Analysis, CheckedBuild};

#[derive(Debug)]
pub struct LinkVerdict {
    pub title: String,
    pub command: Arc<Command>,
    pub standing: Standing,
    /// It stands so only by findings that are suppressed, turned off or in the baseline.
    pub is_hidden: bool,
    /// The messages of the errors and warnings in it and in what goes into it, then those of its gaps.
    pub reasons: Vec<String>,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Links,
    /// Nothing was found, but there are gaps.
    Incomplete,
    Doubtful,
    FailsWhenRun,
    Fails,
}

#[derive(Debug)]
pub struct LibraryInfo {
    pub span: Span,
    pub uses: Vec<LibraryUse>,
}

/// One library in one link.
#[derive(Debug)]
pub struct LibraryUse {
    pub link: String,
    /// As the command has it.
    pub word: &'static str,
    /// `None` where it is not found, or the catalog stands in for it.
    pub file: Option<FilePath>,
    /// Whether its symbols are known.
    pub is_known: bool,
    pub needed_for: Vec<Symbol>,
    /// What it defines and the link still lacks, because it stands before the user.
    pub too_early_for: Vec<Symbol>,
}

/// The errors and warnings that the user is shown, since a step's own verdict also holds the suppressed ones.
pub(super) struct Shown(FxHashMap<(&'static str, Name), Severity>);

impl Shown {
    pub fn in_analysis(analysis: &Analysis) -> Self {
        let mut shown = FxHashMap::default();
        for finding in
            analysis.diagnostics.iter().map(|it| &it.finding).filter(|it| it.severity > Severity::Info)
        {
            let worst = shown.entry((finding.rule.name, finding.subject)).or_insert(finding.severity);
            *worst = finding.severity.max(*worst);
        }
        Self(shown)
    }

    pub fn of_step<'a>(
        &self,
        build: &'a CheckedBuild,
        step: StepId,
    ) -> impl Iterator<Item = (&'a Finding, Severity)> {
        findings_of(build, step).filter_map(|finding| Some((finding, self.severity_of(finding)?)))
    }

    fn severity_of(&self, finding: &Finding) -> Option<Severity> {
        self.0.get(&(finding.rule.name, finding.subject)).copied()
    }
}

fn findings_of(build: &CheckedBuild, step: StepId) -> impl Iterator<Item = &Finding> {
    let launches = build.overall.findings.iter().filter(move |finding| finding.step == Some(step));
    build.verdict(step).findings.iter().chain(launches)
}

impl Analysis {
    /// The links and device links whose commands stand in a build file.
    pub fn link_verdicts(&self, file: FilePath) -> Vec<LinkVerdict> {
        let shown = Shown::in_analysis(self);
        let mut verdicts = Vec::new();
        for build in &self.builds {
            for (id, step) in build.plan().ids().zip(&build.plan().steps) {
                if step.command.span.file == file
                    && matches!(step.action, Action::Link(_) | Action::DeviceLink(_))
                {
                    verdicts.push(verdict(build, id, &shown));
                }
            }
        }
        verdicts
    }

    /// The library that is named at `place`, in each link that it reaches.
    pub fn library_at(&self, place: Span) -> Option<LibraryInfo> {
        let mut found = Vec::new();
        for build in &self.builds {
            let linker = build.linker();
            for (id, step) in
                build.plan().ids().zip(&build.plan().steps).filter(|(_, step)| step.link().is_some())
            {
                for (index, input) in step.inputs().iter().enumerate() {
                    let span = input.word.and_then(|word| step.command.words.get(word)?.span());
                    let here = span.filter(|span| span.contains(place));
                    found.extend(here.and_then(|span| Some((span, library_use(build, &linker, id, index)?))));
                }
            }
        }

        let span = found.iter().map(|(span, _)| *span).min_by_key(|span| span.range().len())?;
        Some(LibraryInfo {
            span,
            uses: found.into_iter().filter(|(own, _)| *own == span).map(|(_, it)| it).collect(),
        })
    }
}

fn verdict(build: &CheckedBuild, link: StepId, shown: &Shown) -> LinkVerdict {
    let gaps: &[Arc<Gap>] = &build.verdict(link).gaps;
    let mut standing = if gaps.is_empty() { Standing::Links } else { Standing::Incomplete };
    let (mut as_shown, mut reasons) = (standing, Vec::new());

    // Hiding a finding does not make the build pass.
    let findings = upstream(build.plan(), link).into_iter().flat_map(|step| findings_of(build, step));
    for finding in findings.filter(|finding| finding.severity > Severity::Info) {
        let own = match (finding.severity, finding.breaks) {
            (Severity::Error, Breaks::Build) => Standing::Fails,
            (Severity::Error, Breaks::Run) => Standing::FailsWhenRun,
            _ => Standing::Doubtful,
        };
        standing = standing.max(own);
        if shown.severity_of(finding).is_some() {
            as_shown = as_shown.max(own);
            reasons.push(finding.message.clone());
        } else {
            reasons.push(format!("suppressed: {}", finding.message));
        }
    }

    reasons.extend(gaps.iter().map(|gap| gap.to_string()));
    reasons.dedup();
    LinkVerdict {
        title: title_of(build, link),
        command: build.plan().step(link).command.clone(),
        standing,
        is_hidden: as_shown < standing,
        reasons,
    }
}

/// `None` for an object.
fn library_use(build: &CheckedBuild, linker: &Linker, link: StepId, index: usize) -> Option<LibraryUse> {
    let step = build.plan().step(link);
    let (input, found) = (step.inputs().get(index)?, linker.inputs(link).get(index)?);
    let (file, is_known) = match found {
        Found::Object(_) | Found::DeviceLink(_) | Found::Merged(_) => return None,
        Found::Archive(maker) | Found::Shared(maker) => (build.plan().step(*maker).output, true),
        Found::Library(library) | Found::Elsewhere { library, .. } => {
            ((!library.is_stand_in).then_some(library.path), true)
        }
        Found::NotFound | Found::Unknown(_) if matches!(input.named, InputName::Library(_)) => (None, false),
        Found::NotFound | Found::Unknown(_) => return None,
    };

    let outcome = linker.host(link)?;
    let lacking = outcome.undefined.iter().map(|undefined| undefined.symbol);
    let mut too_early_for: Vec<_> = lacking.filter(|&symbol| linker.offer(found, symbol).is_some()).collect();
    too_early_for.sort();
    too_early_for.dedup();
    let needed_for = outcome.uses.get(index)?.needed_for.clone();
    Some(LibraryUse {
        link: title_of(build, link),
        word: step.command.text_of(input.word?),
        file,
        is_known,
        needed_for,
        too_early_for,
    })
}
