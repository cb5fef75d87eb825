//! Renaming, the workspace's link symbols, and the outline of a build file.

use std::collections::BTreeSet;

use forelink_engine::Control;
use forelink_engine::navigate::{OutlineItem, TargetKind};
use forelink_model::{FilePath, Span};
use tower_lsp_server::ls_types::{
    DocumentSymbol, DocumentSymbolResponse, Location, Range, RenameParams, SymbolInformation, SymbolKind,
    TextDocumentPositionParams, WorkspaceEdit,
};

use super::positions::uri_of;
use super::snapshot::{Snapshot, View};

/// The editor asks again as the user types on.
const MAX_SYMBOLS: usize = 256;

pub fn renamable(snapshot: &Snapshot, at: &TextDocumentPositionParams) -> Option<Range> {
    snapshot.views().find_map(|view| Some(view.positions.range(view.analysis.renamable_at(view.place(at)?)?)))
}

/// `None` leaves the name to another server.
pub fn rename(
    snapshot: &Snapshot,
    params: &RenameParams,
    control: &Control,
) -> Option<Result<WorkspaceEdit, String>> {
    // Folders may overlap, and the outermost sees the most.
    snapshot.views().find_map(|view| {
        let edits =
            view.analysis.rename(view.place(&params.text_document_position)?, &params.new_name, control)?;
        Some(edits.and_then(|edits| view.positions.workspace_edit(&edits)))
    })
}

pub fn in_workspace(snapshot: &Snapshot, query: &str) -> Vec<SymbolInformation> {
    let (mut symbols, mut seen) = (Vec::new(), BTreeSet::new());
    for view in snapshot.views() {
        for found in view.analysis.search_symbols(query, MAX_SYMBOLS) {
            let Some(location) = view.positions.location(found.span).filter(|_| seen.insert(found.span))
            else {
                continue;
            };
            let kind = if found.is_data { SymbolKind::VARIABLE } else { SymbolKind::FUNCTION };
            // An editor filters by the name, so it is the one of the two that the query fits.
            let (written, linked) = (found.written.to_string(), found.symbol.to_string());
            let is_as_written = written.to_lowercase().contains(&query.to_lowercase());
            let (name, other) = if is_as_written { (written, linked) } else { (linked, written) };
            symbols.push(information(
                name.clone(),
                kind,
                location,
                Some(other).filter(|other| *other != name),
            ));
        }
    }
    symbols
}

#[expect(deprecated, reason = "the field must be given")]
fn information(
    name: String,
    kind: SymbolKind,
    location: Location,
    container_name: Option<String>,
) -> SymbolInformation {
    SymbolInformation { name, kind, tags: None, deprecated: None, location, container_name }
}

/// `None` for a source, whose outline is for its own server.
pub fn outline(snapshot: &Snapshot, file: FilePath) -> Option<DocumentSymbolResponse> {
    let mut outlines = snapshot.views().map(|view| (view, view.analysis.outline(file)));
    let (view, items) = outlines.find(|(_, items)| !items.is_empty())?;
    let symbols = items.into_iter().map(|item| target(view, item));
    if snapshot.abilities.nests_symbols {
        return Some(DocumentSymbolResponse::Nested(symbols.collect()));
    }

    let uri = uri_of(file)?;
    let flat = |it: DocumentSymbol| information(it.name, it.kind, Location::new(uri.clone(), it.range), None);
    Some(DocumentSymbolResponse::Flat(symbols.map(flat).collect()))
}

#[expect(deprecated, reason = "the field must be given")]
fn target(view: View, OutlineItem { name, kind, span }: OutlineItem) -> DocumentSymbol {
    let (kind, detail) = match kind {
        TargetKind::Program => (SymbolKind::CLASS, Some("program")),
        TargetKind::SharedLibrary => (SymbolKind::PACKAGE, Some("shared library")),
        TargetKind::StaticLibrary => (SymbolKind::PACKAGE, Some("static library")),
        TargetKind::DeviceLink => (SymbolKind::OBJECT, Some("device link")),
        TargetKind::Object => (SymbolKind::OBJECT, Some("object")),
        TargetKind::Other => (SymbolKind::FUNCTION, None),
    };
    DocumentSymbol {
        name,
        detail: detail.map(str::to_owned),
        kind,
        tags: None,
        deprecated: None,
        range: view.positions.range(span),
        selection_range: view.positions.range(Span::at_start(span)),
        children: None,
    }
}
