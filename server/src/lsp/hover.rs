//! Hover on a symbol or a library, as Markdown. The user's text appears only as code, so it stays text.

use forelink_engine::navigate::{LibraryUse, Provider, Provision, SymbolInfo};
use forelink_model::{Language, Span, Symbol};
use tower_lsp_server::ls_types::{
    Hover, HoverContents, MarkupContent, MarkupKind, TextDocumentPositionParams,
};

use super::snapshot::{Snapshot, View};

const MAX_LISTED: usize = 6;

pub fn hover(snapshot: &Snapshot, at: &TextDocumentPositionParams) -> Option<Hover> {
    snapshot.views().find_map(|view| {
        let (span, paragraphs) = describe(view, view.place(at)?)?;
        let contents = MarkupContent { kind: MarkupKind::Markdown, value: paragraphs.join("\n\n") };
        Some(Hover { contents: HoverContents::Markup(contents), range: Some(view.positions.range(span)) })
    })
}

fn describe(view: View, place: Span) -> Option<(Span, Vec<String>)> {
    if let Some(symbol) = view.analysis.symbol_at(place) {
        return Some((symbol.span, describe_symbol(view, &symbol)));
    }
    let library = view.analysis.library_at(place)?;
    let mut paragraphs: Vec<_> = library.uses.iter().take(MAX_LISTED).map(describe_library).collect();
    paragraphs.extend(
        (library.uses.len() > MAX_LISTED).then(|| format!("And {} more.", library.uses.len() - MAX_LISTED)),
    );
    Some((library.span, paragraphs))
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

/// More backticks than any run of them in `text`.
fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

fn code(text: &str) -> String {
    let (fence, padding) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{padding}{}{padding}{fence}", text.replace(['\n', '\r'], " "))
}

fn block(text: &str, language: Language) -> String {
    let name = match language {
        Language::C => "c",
        Language::Cxx | Language::Cuda | Language::Hip => "cpp",
        Language::Fortran => "fortran",
    };
    format!("{fence}{name}\n{text}\n{fence}", fence = fence(text, 3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_break_out_of_its_code() {
        assert_eq!(code("a`[x](y)\n\n# b"), "`` a`[x](y)  # b ``");
        assert_eq!(block("/*\n```\n*/", Language::C), "````c\n/*\n```\n*/\n````");
    }
}
