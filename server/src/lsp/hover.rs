//! Hover on a symbol, a library, a build variable or a finding.

use forelink_engine::navigate::{LibraryUse, Provider, Provision, SymbolInfo, ValueSource, VariableValue};
use forelink_model::{Language, Span, Symbol};
use tower_lsp_server::ls_types::{
    Hover, HoverContents, MarkupContent, MarkupKind, TextDocumentPositionParams,
};

use super::diagnostics;
use super::markdown::{self, code};
use super::snapshot::{Snapshot, View};

const MAX_LISTED: usize = 6;
/// A list of sources may run to many pages.
const MAX_VALUE_CHARACTERS: usize = 600;

pub fn hover(snapshot: &Snapshot, at: &TextDocumentPositionParams) -> Option<Hover> {
    snapshot.views().find_map(|view| {
        let place = view.place(at)?;
        let mut parts = tables(view, place).into_iter().chain(describe(view, place));
        let (span, mut paragraphs) = parts.next()?;
        paragraphs.extend(parts.flat_map(|(_, more)| more));
        let contents = MarkupContent { kind: MarkupKind::Markdown, value: paragraphs.join("\n\n") };
        Some(Hover { contents: HoverContents::Markup(contents), range: Some(view.positions.range(span)) })
    })
}

fn describe(view: View, place: Span) -> Option<(Span, Vec<String>)> {
    if let Some(symbol) = view.analysis.symbol_at(place) {
        return Some((symbol.span, describe_symbol(view, &symbol)));
    }

    let (library, variable) = (view.analysis.library_at(place), view.analysis.variable_at(place));
    let span = variable.as_ref().map(|it| it.span).or(library.as_ref().map(|it| it.span))?;
    let mut paragraphs = Vec::new();
    if let Some(variable) = variable {
        paragraphs.extend(first_few(
            variable.values.iter().map(|value| describe_value(view, &variable.name, value)),
        ));
    }
    paragraphs.extend(first_few(library.iter().flat_map(|it| &it.uses).map(describe_library)));
    Some((span, paragraphs))
}

fn first_few(paragraphs: impl Iterator<Item = String>) -> Vec<String> {
    let mut paragraphs: Vec<_> = paragraphs.collect();
    if paragraphs.len() > MAX_LISTED {
        let more = paragraphs.split_off(MAX_LISTED).len();
        paragraphs.push(format!("And {more} more."));
    }
    paragraphs
}

/// Those of the findings at a place, for an editor whose diagnostics leave them out.
fn tables(view: View, place: Span) -> Vec<(Span, Vec<String>)> {
    let mut tables = Vec::new();
    for diagnostic in view.analysis.diagnostics.iter().filter(|_| view.abilities.has_proportional_font) {
        let notes = diagnostic.finding.notes.iter().filter(|note| diagnostics::is_table(note));
        let blocks: Vec<_> = notes.map(|note| markdown::block(note, "text")).collect();
        if !blocks.is_empty() {
            let here = diagnostics::places(view.analysis, diagnostic).find(|span| span.contains(place));
            tables.extend(here.map(|span| (span, blocks)));
        }
    }
    tables
}

fn describe_value(view: View, name: &str, value: &VariableValue) -> String {
    let configurations = list(value.configurations.iter().map(|name| code(name)));
    let subject =
        if configurations.is_empty() { code(name) } else { format!("In {configurations}, {}", code(name)) };
    let place = |span: &Span| {
        let line = view.positions.range(*span).start.line + 1;
        code(&format!("{}:{line}", span.file.relative_to(view.checked.root)))
    };
    let source = match &value.source {
        ValueSource::Assigned(lines) => format!("Set at {}.", list(lines.iter().map(place))),
        ValueSource::Settings => "Set by `forelink.toml` or by the setting `forelink.variables`.".to_owned(),
        ValueSource::Environment => "It comes from the environment.".to_owned(),
        ValueSource::Tool => {
            "No build file sets it: it comes from the build tool, or from what runs that.".to_owned()
        }
    };

    let mut text = match value.text.as_deref().map(str::trim) {
        None => format!("{subject} has no value."),
        Some("") => format!("{subject} is empty. {source}"),
        Some(whole) => {
            let shown: String = whole.chars().take(MAX_VALUE_CHARACTERS).collect();
            let rest = if shown.len() < whole.len() { " …" } else { "" };
            format!("{subject} is {}{rest}\n\n{source}", code(&shown))
        }
    };
    text.extend(
        value
            .doubt
            .iter()
            .map(|doubt| format!(" It may differ in the real build: {}", code(&doubt.replace('`', "")))),
    );
    text
}

fn describe_symbol(view: View, info: &SymbolInfo) -> Vec<String> {
    let space = if info.is_device { "Device symbol" } else { "Link symbol" };
    let mut paragraphs = vec![format!("{space} {}", symbol(info.symbol))];
    if info.provisions.is_empty() {
        paragraphs.push("Nothing that forelink could read defines it.".to_owned());
    }

    for provision in info.provisions.iter().take(MAX_LISTED) {
        paragraphs.push(describe_provision(view, info, provision));
        match &provision.provider {
            Provider::Source(definer) => {
                let declaration = definer.declaration.as_ref().filter(|_| !info.is_definition);
                paragraphs.extend(declaration.map(|text| block(text, definer.language)));
                paragraphs
                    .extend(definer.convention.as_ref().map(|text| format!("Called as {}", code(text))));
            }
            Provider::Library { prototype, .. } => {
                paragraphs.extend(prototype.as_ref().map(|text| block(text, Language::C)))
            }
        }
    }
    paragraphs
}

fn describe_provision(view: View, info: &SymbolInfo, provision: &Provision) -> String {
    let provider = match &provision.provider {
        Provider::Library { title, .. } => code(title),
        Provider::Source(definer) => {
            let source = code(&definer.span.file.relative_to(view.checked.root));
            let provider =
                definer.object.map_or(source.clone(), |object| format!("{} ({source})", code(object)));
            if definer.symbol.matches(info.symbol).is_none() {
                return format!("Nothing defines it. {provider} defines {}:", symbol(definer.symbol));
            }
            provider
        }
    };

    match provision.links.as_slice() {
        [] if info.is_definition => format!("Defined by {provider}, which is in no link."),
        [] => format!("{provider} defines it, but no link joins the two."),
        links => format!("Provided by {provider} in {}.", list(links.iter().map(|link| code(link)))),
    }
}

fn describe_library(library: &LibraryUse) -> String {
    let file = library.file.map(|file| format!(" ({})", code(file.as_str()))).unwrap_or_default();
    let symbols = |symbols: &[Symbol]| list(symbols.iter().map(|&it| symbol(it)));
    let verdict = match library {
        LibraryUse { is_known: false, .. } => "was not found, so what it defines is unknown".to_owned(),
        LibraryUse { too_early_for, .. } if !too_early_for.is_empty() => {
            format!("stands too early to provide {}", symbols(too_early_for))
        }
        LibraryUse { needed_for, .. } if needed_for.is_empty() => {
            "resolves no reference that forelink can see".to_owned()
        }
        LibraryUse { needed_for, .. } => format!("is needed for {}", symbols(needed_for)),
    };
    format!("In {}, {}{file} {verdict}.", code(&library.link), code(library.word))
}

fn symbol(symbol: Symbol) -> String {
    let linkage = if symbol.mangling == forelink_model::Mangling::Plain { "" } else { " (C++)" };
    format!("{}{linkage}", code(&symbol.to_string()))
}

fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(MAX_LISTED);
    let shown = items.take(MAX_LISTED).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

fn block(text: &str, language: Language) -> String {
    let name = match language {
        Language::C => "c",
        Language::Cxx | Language::Cuda | Language::Hip => "cpp",
        Language::Fortran => "fortran",
    };
    markdown::block(text, name)
}
