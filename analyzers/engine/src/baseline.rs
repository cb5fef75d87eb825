//! A file of known findings and gaps, so that only new ones are reported.
//!
//! An entry holds no line number, so it survives moved lines.

use std::collections::BTreeMap;
use std::sync::Arc;

use forelink_model::{FilePath, Gap};
use serde::{Deserialize, Serialize};

use crate::Diagnostic;
use crate::settings::Problem;

const FORMAT_VERSION: u32 = 1;

pub struct Baseline {
    /// Paths in it start here.
    folder: FilePath,
    findings: BTreeMap<KnownFinding, usize>,
    gaps: BTreeMap<KnownGap, usize>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    findings: Vec<Counted<KnownFinding>>,
    gaps: Vec<Counted<KnownGap>>,
}

#[derive(Serialize, Deserialize)]
struct Counted<T> {
    #[serde(flatten)]
    known: T,
    count: usize,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct KnownFinding {
    file: String,
    rule: String,
    subject: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct KnownGap {
    file: String,
    message: String,
}

impl Baseline {
    /// The text of a baseline, to be stored at `file`, that holds all of these.
    pub fn render<'a>(
        file: FilePath,
        diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
        gaps: impl IntoIterator<Item = &'a Gap>,
    ) -> String {
        let folder = file.parent();
        let stored = Stored {
            version: FORMAT_VERSION,
            findings: counted(diagnostics.into_iter().map(|diagnostic| KnownFinding::of(diagnostic, folder))),
            gaps: counted(gaps.into_iter().map(|gap| KnownGap::of(gap, folder))),
        };
        format!("{:#}\n", serde_json::json!(stored))
    }

    pub fn parse(file: FilePath, text: &str) -> Result<Self, Problem> {
        let malformed =
            |error: serde_json::Error| Problem::in_file(file, format!("this is not a baseline: {error}"));
        let value: serde_json::Value = serde_json::from_str(text).map_err(malformed)?;
        if let Some(newer) = value["version"].as_u64().filter(|&version| version > FORMAT_VERSION.into()) {
            let message =
                format!("this forelink reads baseline version {FORMAT_VERSION}, not {newer}: upgrade it");
            return Err(Problem::in_file(file, message));
        }
        let stored = Stored::deserialize(value).map_err(malformed)?;
        Ok(Self {
            folder: file.parent(),
            findings: stored.findings.into_iter().map(|entry| (entry.known, entry.count)).collect(),
            gaps: stored.gaps.into_iter().map(|entry| (entry.known, entry.count)).collect(),
        })
    }

    /// Returns how many it removed.
    pub(crate) fn remove_known(&self, diagnostics: &mut Vec<Diagnostic>, gaps: &mut Vec<Arc<Gap>>) -> usize {
        remove_up_to(self.findings.clone(), diagnostics, |diagnostic| {
            KnownFinding::of(diagnostic, self.folder)
        }) + remove_up_to(self.gaps.clone(), gaps, |gap| KnownGap::of(gap, self.folder))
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
        Self { file: gap.span.file.relative_to(folder), message: portable(&gap.message, folder) }
    }
}

/// The checkout stands in another place on every machine.
fn portable(text: &str, folder: FilePath) -> String {
    text.replace(&format!("{folder}/"), "")
}

fn counted<T: Ord>(all: impl Iterator<Item = T>) -> Vec<Counted<T>> {
    let mut counts = BTreeMap::new();
    for known in all {
        *counts.entry(known).or_default() += 1;
    }
    counts.into_iter().map(|(known, count)| Counted { known, count }).collect()
}

fn remove_up_to<K: Ord, T>(
    mut counts: BTreeMap<K, usize>,
    items: &mut Vec<T>,
    key: impl Fn(&T) -> K,
) -> usize {
    let is_known =
        |item: &mut T| counts.get_mut(&key(item)).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
    items.extract_if(.., is_known).count()
}
