//! The report for a terminal, in the manner of rustc's.

use std::io::{self, Write};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Message, Patch, Renderer, Snippet};
use anstream::{AutoStream, ColorChoice};
use forelink_model::Severity;

use super::{Diagnostic, Edit, Fix, Gap, Location, Report, printable};

/// Past this many, gaps would bury the findings. The other formats list them all.
const GAPS_SHOWN: usize = 20;

pub(super) fn print(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let is_plain = AutoStream::choice(&io::stdout()) == ColorChoice::Never;
    let renderer = if is_plain { Renderer::plain() } else { Renderer::styled() };
    let rendered = |diagnostic: &Diagnostic| {
        let groups: Vec<_> =
            std::iter::once(explanation(diagnostic)).chain(diagnostic.fixes.iter().map(suggestion)).collect();
        renderer.render(&groups)
    };

    for cause in report.causes.iter().flatten() {
        cause.print(out)?;
        cause
            .diagnostics
            .iter()
            .try_for_each(|&index| writeln!(out, "{}\n", rendered(&report.diagnostics[index])))?;
    }
    for diagnostic in report.diagnostics.iter().filter(|_| report.causes.is_none()) {
        writeln!(out, "{}\n", rendered(diagnostic))?;
    }

    // Those that spoil a link matter most.
    let mut gaps: Vec<_> = report.gaps.iter().collect();
    gaps.sort_by_key(|listed| listed.links.is_empty());
    for listed in gaps.into_iter().take(GAPS_SHOWN) {
        let line = format!("gap[{}]: {}: {}", listed.gap.kind, listed.gap.location, listed.headline());
        writeln!(out, "{}", printable(&line))?;
    }
    if report.gaps.len() > GAPS_SHOWN {
        writeln!(out, "gap: and {} more, which `--format concise` lists", report.gaps.len() - GAPS_SHOWN)?;
    }
    if !report.gaps.is_empty() {
        writeln!(out)?;
    }
    report.closing_lines().iter().try_for_each(|line| writeln!(out, "{line}"))
}

fn explanation(diagnostic: &Diagnostic) -> Group<'_> {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };

    let mut marks = vec![(&diagnostic.location, AnnotationKind::Primary, None)];
    marks.extend(
        diagnostic
            .related
            .iter()
            .map(|it| (&it.location, AnnotationKind::Context, Some(it.message.as_str()))),
    );
    let snippets = by_file(marks, |mark| mark.0).into_iter().map(|(file, marks)| {
        let annotations =
            marks.into_iter().map(|(at, kind, label)| kind.span(first_line(at)).label(label.map(printable)));
        Snippet::source(file.text.as_str()).path(printable(&file.file)).annotations(annotations)
    });

    let printed = diagnostic.toolchain_says.iter().map(|text| format!("the toolchain would print: {text}"));
    let configurations = diagnostic.configuration_list().map(|list| format!("in the configuration {list}"));
    let notes = printed.chain(diagnostic.notes.iter().cloned()).chain(configurations);
    let notes =
        notes.map(|note| Level::NOTE.message(note.lines().map(printable).collect::<Vec<_>>().join("\n")));
    Group::with_title(level.primary_title(&diagnostic.message).id(diagnostic.rule))
        .elements(snippets)
        .elements(notes)
        .elements(diagnostic.unsure.iter().map(reason))
}

fn reason(gap: &Gap) -> Message<'_> {
    let text = format!("{}: {} [{}]", gap.location, gap.message, gap.kind);
    Level::NOTE.with_name("unsure").message(printable(&text))
}

fn suggestion(fix: &Fix) -> Group<'_> {
    let level = Level::HELP.with_name(if fix.safe { "fix" } else { "unsafe fix" });
    let snippets =
        by_file(fix.edits.iter().collect(), |edit| &edit.location).into_iter().map(|(file, edits)| {
            let patches = edits.into_iter().map(patch);
            Snippet::source(file.text.as_str()).path(printable(&file.file)).patches(patches)
        });
    Group::with_title(level.secondary_title(printable(&fix.title))).elements(snippets)
}

fn patch(edit: &Edit) -> Patch<'_> {
    let (bytes, text) = (edit.location.bytes.clone(), edit.text.replace("\r\n", "\n"));
    let file = edit.location.text.as_str();

    // The renderer would join what follows the file's last line break to the line before it.
    match file.strip_suffix('\n').map(|rest| rest.trim_end_matches('\r').len()) {
        Some(end) if bytes.start == file.len() => Patch::new(end..end, format!("\n{}", text.trim_end())),
        _ => Patch::new(bytes, text),
    }
}

/// The items of each file, with the files in the order in which they first appear.
fn by_file<'a, T>(items: Vec<T>, location: impl Fn(&T) -> &'a Location) -> Vec<(&'a Location, Vec<T>)> {
    let mut files: Vec<(&Location, Vec<T>)> = Vec::new();
    for item in items {
        match files.iter_mut().find(|(first, _)| first.file == location(&item).file) {
            Some((_, items)) => items.push(item),
            None => files.push((location(&item), vec![item])),
        }
    }
    files
}

/// A recipe or a CMake command may run over dozens of lines, of which the first tells the place.
fn first_line(location: &Location) -> Range<usize> {
    location.bytes.start..location.bytes.end.min(location.text.line_around(location.bytes.start).end)
}
