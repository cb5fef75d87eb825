//! The code action that writes or updates a C function's `bind(C)` interface.

use forelink_engine::{Control, InterfaceAction};
use forelink_model::{FilePath, Span};
use tower_lsp_server::ls_types::{self as lsp, CodeAction, CodeActionKind, WorkspaceEdit};

use super::positions::uri_of;
use super::snapshot::View;

pub fn action(view: View, place: Span, control: &Control) -> Option<CodeAction> {
    let (title, edit) = match view.analysis.interface_action(place, control)? {
        InterfaceAction::Edit(fix) => (fix.title, view.positions.workspace_edit(&fix.edits).ok()?),
        InterfaceAction::NewModule { .. } if !view.abilities.creates_files => return None,
        InterfaceAction::NewModule { title, file, text } => (title, new_file(file, text)?),
    };
    Some(CodeAction {
        title,
        kind: Some(CodeActionKind::REFACTOR),
        edit: Some(edit),
        ..CodeAction::default()
    })
}

fn new_file(file: FilePath, text: String) -> Option<WorkspaceEdit> {
    let uri = uri_of(file)?;
    let create =
        lsp::ResourceOp::Create(lsp::CreateFile { uri: uri.clone(), options: None, annotation_id: None });
    let fill = lsp::TextDocumentEdit {
        text_document: lsp::OptionalVersionedTextDocumentIdentifier { uri, version: None },
        edits: vec![lsp::OneOf::Left(lsp::TextEdit::new(lsp::Range::default(), text))],
    };
    let operations = vec![lsp::DocumentChangeOperation::Op(create), lsp::DocumentChangeOperation::Edit(fill)];
    Some(WorkspaceEdit {
        document_changes: Some(lsp::DocumentChanges::Operations(operations)),
        ..Default::default()
    })
}
