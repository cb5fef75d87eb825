//! Completion of binding labels and of `-l` libraries. Everywhere else there is none, so other servers' lists stand.

use forelink_engine::navigate::CandidateKind;
use forelink_model::{FilePath, Span, Text};
use tower_lsp_server::ls_types::{CompletionItem, CompletionItemKind, CompletionList, Position, TextEdit};

use super::snapshot::Snapshot;

/// The quotes that open a label.
pub const TRIGGERS: [&str; 2] = ["\"", "'"];

/// `text` is the document's, which may be newer than the snapshot.
pub fn list(snapshot: &Snapshot, file: FilePath, text: &Text, position: Position) -> Option<CompletionList> {
    let encoding = snapshot.abilities.encoding;
    let place = Span::at(file, encoding.offset(text, position)?);
    let mut views: Vec<_> = snapshot.views().collect();
    views.sort_by_key(|view| !file.is_within(view.checked.root));
    let found = views.into_iter().find_map(|view| view.analysis.completions(text, place))?;

    let range = encoding.range(text, found.span);
    let mut items = Vec::new();
    for (rank, candidate) in found.candidates.into_iter().enumerate() {
        items.push(CompletionItem {
            label: candidate.text.clone(),
            kind: Some(match candidate.kind {
                CandidateKind::Function => CompletionItemKind::FUNCTION,
                CandidateKind::Variable => CompletionItemKind::VARIABLE,
                CandidateKind::Library => CompletionItemKind::MODULE,
            }),
            detail: Some(candidate.detail),
            sort_text: Some(format!("{rank:03}")),
            text_edit: Some(TextEdit::new(range, candidate.text).into()),
            ..CompletionItem::default()
        });
    }
    Some(CompletionList { is_incomplete: found.is_cut_short, items })
}
