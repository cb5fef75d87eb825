//! Findings as LSP shows them: once where they stand, and again at their other end and at the calls that go wrong.

use forelink_engine::{Analysis, Diagnostic};
use forelink_model::{FilePath, Gap, Related, Severity, Span};
use serde_json::json;
use tower_lsp_server::ls_types::{self as lsp, DiagnosticSeverity};

use super::positions::Positions;
use super::protocol::page_of;
use super::snapshot::View;
use super::wording::for_editor;
use crate::report::lowered_by;

pub const SOURCE: &str = "forelink";

/// Where a finding is shown again: at the build line or, where it names none, in the other file that it names.
fn other_end<'a>(analysis: &Analysis, diagnostic: &'a Diagnostic) -> Option<&'a Related> {
    let build = diagnostic.build.and_then(|index| analysis.builds.get(index));
    let builds = |file: FilePath| {
        build.is_some_and(|build| build.entry().file == file || build.plan().covers.contains(&file))
    };
    let own = diagnostic.finding.span.file;
    let elsewhere = diagnostic
        .finding
        .related
        .iter()
        .filter(|it| it.span.file != own && it.span.file.is_within(analysis.root()));
    elsewhere.min_by_key(|it| builds(it.span.file) == builds(own))
}

/// The other places of a finding, each with what it is.
fn echoes<'a>(analysis: &Analysis, diagnostic: &'a Diagnostic) -> Vec<(Span, &'a str)> {
    let finding = &diagnostic.finding;
    let mut echoes =
        Vec::from_iter(other_end(analysis, diagnostic).map(|end| (end.span, end.message.as_str())));
    for &call in finding.calls.iter().filter(|&&call| call != finding.span) {
        if echoes.iter().all(|(known, _)| *known != call) {
            echoes.push((call, "called here"));
        }
    }
    echoes
}

/// A note of several lines is laid out in columns.
pub fn is_table(note: &str) -> bool {
    note.contains('\n')
}

pub fn show(view: View, diagnostic: &Diagnostic) -> Vec<(Span, lsp::Diagnostic)> {
    let (finding, positions) = (&diagnostic.finding, view.positions);
    let mut headline = finding.message.clone();
    if !diagnostic.configurations.is_empty() {
        let names: Vec<_> = diagnostic.configurations.iter().map(|name| name.as_str()).collect();
        headline += &format!(" [{}]", names.join(", "));
    }

    let mut lines = vec![headline.clone()];
    for gap in &finding.unsure {
        let remedy = gap.remedy.as_ref().map(|remedy| for_editor(remedy, view.abilities));
        lines.push(lowered_by(gap.kind.name(), &Gap { remedy, ..Gap::clone(gap) }.to_string()));
    }
    // Such an editor gets the table in its hover.
    let fits = |note: &&String| !is_table(note) || !view.abilities.has_proportional_font;
    lines.extend(finding.notes.iter().filter(fits).cloned());
    lines.extend(finding.toolchain_says.iter().map(|text| format!("the toolchain would say: {text}")));

    let related = finding.related.iter().filter_map(|it| link(positions, it.span, &it.message));
    let related =
        related.chain(finding.unsure.iter().filter_map(|gap| link(positions, gap.span, &gap.message)));
    let own = lsp::Diagnostic {
        severity: Some(match finding.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Info => DiagnosticSeverity::INFORMATION,
        }),
        code: Some(lsp::NumberOrString::String(finding.rule.name.to_owned())),
        code_description: page_of(finding.rule.name).map(|href| lsp::CodeDescription { href }),
        related_information: Some(related.collect()),
        ..error(positions, finding.span, lines.join("\n"))
    };
    let echo = |(span, what): (Span, &str)| {
        let echo = lsp::Diagnostic {
            range: positions.range(span),
            message: format!("{headline} ({what})"),
            related_information: Some(Vec::from_iter(link(positions, finding.span, "the fault shows here"))),
            data: Some(json!({ "echo": true })),
            ..own.clone()
        };
        (span, echo)
    };
    let echoes: Vec<_> = echoes(view.analysis, diagnostic).into_iter().map(echo).collect();
    std::iter::once((finding.span, own)).chain(echoes).collect()
}

/// The places at which [`show`] puts a finding.
pub fn places(analysis: &Analysis, diagnostic: &Diagnostic) -> impl Iterator<Item = Span> {
    std::iter::once(diagnostic.finding.span)
        .chain(echoes(analysis, diagnostic).into_iter().map(|(span, _)| span))
}

pub fn error(positions: Positions, span: Span, message: String) -> lsp::Diagnostic {
    let (severity, source) = (Some(DiagnosticSeverity::ERROR), Some(SOURCE.to_owned()));
    lsp::Diagnostic { range: positions.range(span), severity, source, message, ..Default::default() }
}

fn link(positions: Positions, span: Span, message: &str) -> Option<lsp::DiagnosticRelatedInformation> {
    Some(lsp::DiagnosticRelatedInformation {
        location: positions.location(span)?,
        message: message.to_owned(),
    })
}
