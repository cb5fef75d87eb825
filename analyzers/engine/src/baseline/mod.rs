//! A file of known findings and gaps, so that only new ones are reported.
//!
//! An entry holds no line number, so it survives moved lines.

mod version_1;

use std::collections::{BTreeMap, BTreeSet};

use forelink_model::{FilePath, Gap, Span};
use serde::{Deserialize, Serialize};

use crate::Diagnostic;
use crate::gaps::MergedGap;
use crate::settings::Problem;
use crate::upkeep::is_upkeep;

const FORMAT_VERSION: u64 = 2;

/// Every entry has this key once, which gives it a place in the file.
const SUBJECT_KEY: &str = "\"subject\":";

pub struct Baseline {
    /// Paths in it start here.
    pub(crate) folder: FilePath,
    findings: BTreeMap<KnownFinding, Allowance>,
    gaps: BTreeMap<KnownGap, Span>,
    worded_gaps: version_1::WordedGaps,
}

#[derive(Serialize, Deserialize)]
struct Stored<G> {
    version: u64,
    findings: Vec<Counted<KnownFinding>>,
    gaps: Vec<G>,
}

#[derive(Serialize, Deserialize)]
struct Counted<T> {
    #[serde(flatten)]
    known: T,
    count: usize,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct KnownFinding {
    pub file: String,
    pub rule: String,
    pub subject: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct KnownGap {
    pub kind: String,
    pub subject: String,
}

/// How many findings an entry may hide, and where it is written.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    pub count: usize,
    pub span: Span,
}

/// What a baseline hid, and the entries that it had to spare.
#[derive(Default)]
pub(crate) struct Matched {
    pub hidden: usize,
    pub spare_findings: BTreeMap<KnownFinding, Allowance>,
    pub spare_gaps: BTreeMap<KnownGap, Span>,
}

impl Baseline {
    /// The text of a baseline, to be stored at `file`, that holds all of these.
    pub fn render<'a>(
        file: FilePath,
        diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
        gaps: impl IntoIterator<Item = &'a Gap>,
    ) -> String {
        let folder = file.parent();
        let mut counts = BTreeMap::new();
        for diagnostic in diagnostics {
            *counts.entry(KnownFinding::of(diagnostic, folder)).or_default() += 1;
        }
        let gaps: BTreeSet<_> = gaps.into_iter().map(|gap| KnownGap::of(gap, folder)).collect();

        let stored = Stored {
            version: FORMAT_VERSION,
            findings: counts.into_iter().map(|(known, count)| Counted { known, count }).collect(),
            gaps: gaps.into_iter().collect(),
        };
        format!("{:#}\n", serde_json::json!(stored))
    }

    /// Whether a text was written as a baseline, even if a merge or a full disk has damaged it since.
    pub fn is_one(file: FilePath, text: &str) -> bool {
        let start: String =
            text.chars().filter(|it| !it.is_whitespace() && !it.is_ascii_digit()).take(40).collect();
        let is_damaged = serde_json::from_str::<serde_json::Value>(text).is_err();
        Self::parse(file, text).is_ok() || is_damaged && start.starts_with(r#"{"version":,"findings":["#)
    }

    /// A remark on forelink's own settings is no fault of the project.
    pub fn can_hold(diagnostic: &Diagnostic) -> bool {
        !is_upkeep(diagnostic.finding.rule.name)
    }

    pub fn parse(file: FilePath, text: &str) -> Result<Self, Problem> {
        let malformed =
            |error: serde_json::Error| Problem::in_file(file, format!("this is not a baseline: {error}"));
        let value: serde_json::Value = serde_json::from_str(text).map_err(malformed)?;

        let (findings, gaps, worded_gaps) = match value["version"].as_u64() {
            Some(FORMAT_VERSION) => {
                let stored = Stored::<KnownGap>::deserialize(value).map_err(malformed)?;
                (stored.findings, stored.gaps, version_1::WordedGaps::default())
            }
            Some(newer) if newer > FORMAT_VERSION => {
                let message =
                    format!("this forelink reads baseline version {FORMAT_VERSION}, not {newer}: upgrade it");
                return Err(Problem::in_file(file, message));
            }
            _ => {
                let stored = Stored::deserialize(value).map_err(malformed)?;
                (stored.findings, Vec::new(), version_1::WordedGaps::new(stored.gaps, file.parent()))
            }
        };

        let keys = text.match_indices(SUBJECT_KEY).map(|(at, key)| Span::new(file, at..at + key.len() - 1));
        let mut places = keys.chain(std::iter::repeat(Span::at(file, 0)));
        let findings = findings.into_iter().zip(&mut places);
        let findings =
            findings.map(|(Counted { known, count }, span)| (known, Allowance { count, span })).collect();
        Ok(Self {
            folder: file.parent(),
            findings,
            gaps: gaps.into_iter().zip(places).collect(),
            worded_gaps,
        })
    }

    pub(crate) fn remove_known(
        &self,
        diagnostics: &mut Vec<Diagnostic>,
        gaps: &mut Vec<MergedGap>,
    ) -> Matched {
        let before = diagnostics.len() + gaps.len();

        let mut spare_findings = self.findings.clone();
        diagnostics.retain(|diagnostic| {
            match spare_findings.get_mut(&KnownFinding::of(diagnostic, self.folder)) {
                Some(allowance) if allowance.count > 0 => {
                    allowance.count -= 1;
                    false
                }
                _ => true,
            }
        });
        spare_findings.retain(|_, allowance| allowance.count > 0);

        let mut spare_gaps = self.gaps.clone();
        gaps.retain(|gap| {
            let known = KnownGap::of(gap, self.folder);
            spare_gaps.remove(&known);
            !self.gaps.contains_key(&known)
        });
        self.worded_gaps.remove_known(gaps, self.folder);

        Matched { hidden: before - diagnostics.len() - gaps.len(), spare_findings, spare_gaps }
    }
}

impl KnownFinding {
    fn of(Diagnostic { finding, .. }: &Diagnostic, folder: FilePath) -> Self {
        let subject = portable(&finding.subject, folder);
        Self { file: finding.span.file.relative_to(folder), rule: finding.rule.name.to_owned(), subject }
    }
}

impl KnownGap {
    fn of(gap: &Gap, folder: FilePath) -> Self {
        Self { kind: gap.kind.name().to_owned(), subject: portable(&gap.subject, folder) }
    }
}

/// The checkout stands in another place on every machine.
fn portable(text: &str, folder: FilePath) -> String {
    text.replace(&format!("{folder}/"), "")
}
