//! Proves the edits that the user asks for, and that repair no finding.

use std::collections::BTreeMap;
use std::sync::Arc;

use forelink_model::{Edit, FilePath, Finding, Remedy, Request, Severity, Text};

use super::placed::PlacedEdits;
use super::proof::Prover;
use super::{Effort, Fix};
use crate::check::Changes;
use crate::control::on_workers;
use crate::{Analysis, Control, Diagnostic};

impl Analysis {
    /// Proves edits as a fix for `finding`, which no rule reports: they are carried on to the calls, and harm nothing.
    pub(crate) fn prove_as_fix(
        &self,
        mut finding: Finding,
        build: Option<usize>,
        edits: Vec<Edit>,
        control: &Control,
    ) -> Option<Fix> {
        finding.remedies =
            vec![Remedy::risky(&finding.message, edits.into_iter().map(Request::Edit).collect())];
        let diagnostic =
            Diagnostic::new(&finding, build.and_then(|index| Some((index, self.builds.get(index)?))));
        self.offer(&diagnostic, control)?.fixes.into_iter().next()
    }

    /// For edits that are to change names and nothing else. Gives them as the files can take them, with the analysis
    /// after them, or else the reason for making none.
    pub(crate) fn prove_neutral(
        &self,
        edits: Vec<Edit>,
        control: &Control,
    ) -> Result<(Vec<Edit>, Self), String> {
        let mut prover = Prover::new(self, Effort::Full, control);
        for edit in &edits {
            if let Some(protection) = prover.protection(edit.span.file) {
                return Err(protection.advice("It must be renamed there too", edit.span.file, self.root()));
            }
        }

        let unfit = || "the edits do not fit the files".to_owned();
        let edits = prover.fitted(edits, &self.files).ok_or_else(unfit)?;
        let (files, changes) =
            prover.overlaid(&PlacedEdits::new([edits.as_slice()].into_iter())).ok_or_else(unfit)?;
        let after = self.again(files, &changes, control).ok_or("it was cancelled")?;
        match self.harm_in(&after) {
            Some(harm) => Err(harm),
            None => Ok((edits, after)),
        }
    }

    /// A build may take a new source in by a wildcard.
    pub(crate) fn is_harmless_to_add(&self, file: FilePath, text: &str, control: &Control) -> bool {
        let (mut files, mut changes) = (self.files.clone(), Changes::none());
        files.overlay(file, Ok(Arc::new(Text::new(text))));
        changes.add(file);
        self.again(files, &changes, control).is_some_and(|after| self.harm_in(&after).is_none())
    }

    fn again(&self, files: forelink_model::Files, changes: &Changes, control: &Control) -> Option<Self> {
        on_workers(|| {
            Self::new(self.scope.clone(), self.setup.clone(), files, Some((self, changes)), control)
        })
    }

    /// The findings and gaps are counted by kind, since their subjects and places may have changed.
    fn harm_in(&self, after: &Self) -> Option<String> {
        let (old, new) = (self.troubles(), after.troubles());
        for (kind, messages) in &new {
            let known = old.get(kind).map_or(&[][..], Vec::as_slice);
            if messages.len() > known.len() {
                let message = messages.iter().find(|it| !known.contains(it)).or(messages.first())?;
                return Some(format!("afterwards {message}"));
            }
        }
        None
    }

    fn troubles(&self) -> BTreeMap<&'static str, Vec<&str>> {
        let mut troubles = BTreeMap::<_, Vec<&str>>::new();
        for (finding, _) in self.findings().filter(|(it, _)| it.severity > Severity::Info) {
            troubles.entry(finding.rule.name).or_default().push(&finding.message);
        }
        for gap in &self.gaps {
            troubles.entry(gap.kind.name()).or_default().push(&gap.message);
        }
        troubles
    }
}
