//! The report of a check. Its types are the JSON format, and every other format is drawn from them.

mod concise;
mod gap;
mod github;
mod gitlab;
mod human;
mod location;
mod log;
mod sarif;
mod summary;
mod unread;

use std::io::{self, Write};
use std::sync::Arc;

use forelink_engine::{Analysis, Control, Offer};
use forelink_model::{Breaks, FilePath, Name, Severity};
pub use gap::lowered_by;
use gap::{Gap, ListedGap};
pub use location::Location;
use serde::Serialize;
use summary::Summary;
pub use summary::counted;
use summary::listed;
pub use unread::unread_sentences;

use crate::cli::Format;

#[derive(Serialize)]
pub struct Report {
    version: u32,
    diagnostics: Vec<Diagnostic>,
    gaps: Vec<ListedGap>,
    summary: Summary,
    /// The titles of the fixes that `--fix` applied.
    applied: Vec<String>,
    /// Only for `--log`.
    #[serde(skip_serializing_if = "Option::is_none")]
    causes: Option<Vec<log::LoggedCause>>,
    /// The last line, where it is not the summary of a project's check.
    #[serde(skip)]
    closing: Option<String>,
}

#[derive(Serialize)]
struct Diagnostic {
    rule: &'static str,
    severity: Severity,
    breaks: Breaks,
    message: String,
    #[serde(flatten)]
    location: Location,
    related: Vec<Remark>,
    fixes: Vec<Fix>,
    subject: Name,
    toolchain_says: Option<String>,
    notes: Vec<String>,
    goal: Option<Name>,
    configurations: Vec<Name>,
    /// The gaps that lowered its severity.
    unsure: Vec<Gap>,
}

#[derive(Serialize)]
struct Remark {
    #[serde(flatten)]
    location: Location,
    message: String,
}

#[derive(Serialize)]
struct Fix {
    title: String,
    safe: bool,
    edits: Vec<Edit>,
}

#[derive(Serialize)]
struct Edit {
    #[serde(flatten)]
    location: Location,
    /// With the file's own line endings.
    text: String,
}

impl Report {
    /// Proves the fixes that it offers.
    pub fn new(
        analyses: &[Arc<Analysis>],
        applied: Vec<String>,
        working_folder: FilePath,
        control: &Control,
    ) -> Self {
        let (mut diagnostics, mut gaps) = (Vec::new(), Vec::new());
        let mut extent = forelink_engine::Summary::default();
        let mut fixes_not_tried = 0;

        for analysis in analyses {
            let locate = |span| Location::new(span, &analysis.files, working_folder);
            for (diagnostic, offer) in analysis.diagnostics.iter().zip(analysis.offers_for_report(control)) {
                fixes_not_tried += usize::from(offer.is_none());
                diagnostics.push(Diagnostic::new(diagnostic, offer.unwrap_or_default(), locate));
            }
            for gap in &analysis.gaps {
                gaps.push(ListedGap::new(gap, locate(gap.span), working_folder));
            }
            extent.add(analysis.summary());
        }

        let summary = Summary::new(extent, fixes_not_tried, working_folder);
        Self { version: 1, diagnostics, gaps, summary, applied, causes: None, closing: None }
    }

    pub fn of_binaries(
        findings: Vec<forelink_model::Finding>,
        closing: String,
        working_folder: FilePath,
    ) -> Self {
        // A binary has no text to show.
        let files =
            forelink_model::Files::default().with(findings.iter().map(|it| (it.span.file.as_str(), "")));
        let locate = |span| Location::new(span, &files, working_folder);
        let diagnostic =
            |finding| Diagnostic::new(&forelink_engine::Diagnostic::alone(finding), Offer::default(), locate);

        let empty = Self::new(&[], Vec::new(), working_folder, &Control::default());
        Self { diagnostics: findings.iter().map(diagnostic).collect(), closing: Some(closing), ..empty }
    }

    pub fn print(&self, format: Format, out: &mut impl Write) -> io::Result<()> {
        match format {
            Format::Human => human::print(self, out),
            Format::Concise => concise::print(self, out),
            Format::Json => writeln!(out, "{:#}", serde_json::json!(self)),
            Format::Sarif => writeln!(out, "{:#}", sarif::log(self)),
            Format::Github => github::print(self, out),
            Format::Gitlab => writeln!(out, "{:#}", gitlab::issues(self)),
        }
    }
}

impl Diagnostic {
    fn new(
        diagnostic: &forelink_engine::Diagnostic,
        Offer { fixes, advice }: Offer,
        locate: impl Fn(forelink_model::Span) -> Location,
    ) -> Self {
        let finding = diagnostic.finding.clone();
        let edit = |edit: forelink_model::Edit| {
            let location = locate(edit.span);
            Edit { text: location.text.inserted_by(&edit), location }
        };

        let fix = |fix: forelink_engine::Fix| Fix {
            title: fix.title,
            safe: fix.safe,
            edits: fix.edits.into_iter().map(edit).collect(),
        };

        let related =
            finding.related.into_iter().map(|it| Remark { location: locate(it.span), message: it.message });
        Self {
            rule: finding.rule.name,
            severity: finding.severity,
            breaks: finding.breaks,
            message: finding.message,
            location: locate(finding.span),
            related: related.collect(),
            fixes: fixes.into_iter().map(fix).collect(),
            subject: finding.subject,
            toolchain_says: finding.toolchain_says,
            notes: finding.notes.into_iter().chain(advice).collect(),
            goal: diagnostic.goal,
            configurations: diagnostic.configurations.clone(),
            unsure: finding.unsure.iter().map(|gap| Gap::new(gap, locate(gap.span))).collect(),
        }
    }

    /// The message with its configurations, for formats that have one line for it.
    fn headline(&self) -> String {
        match self.configuration_list() {
            Some(list) => format!("{} [{list}]", self.message),
            None => self.message.clone(),
        }
    }

    /// The headline, then each gap that lowered it.
    fn headline_with_reasons(&self, separator: &str) -> String {
        let mut text = self.headline();
        for gap in &self.unsure {
            text += &format!("{separator}({})", gap.as_reason());
        }
        text
    }

    fn configuration_list(&self) -> Option<String> {
        let names: Vec<_> = self.configurations.iter().map(Name::as_str).collect();
        (!names.is_empty()).then(|| names.join(", "))
    }
}

impl Report {
    /// For each diagnostic, a name that survives moved lines and is unique in the report.
    fn fingerprints(&self) -> impl Iterator<Item = String> {
        let mut seen = std::collections::HashMap::new();
        self.diagnostics.iter().map(move |Diagnostic { rule, location, subject, .. }| {
            let nth =
                seen.entry((rule, &location.file, subject)).and_modify(|nth| *nth += 1).or_insert(0_usize);
            fingerprint(&format!("{rule}\0{}\0{subject}\0{nth}", location.file))
        })
    }
}

fn fingerprint(identity: &str) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes()))
}

/// One line in which a project's text cannot steer the terminal or forge another line.
pub fn printable(text: &str) -> String {
    text.chars()
        .flat_map(|it| if it.is_control() && it != '\t' { it.escape_default().collect() } else { vec![it] })
        .collect()
}
