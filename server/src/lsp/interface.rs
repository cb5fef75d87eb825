//! The code action that writes a C function's `bind(C)` interface: into the Fortran unit that calls the function
//! without one or, from the function itself, into a new module beside it.

use forelink_model::{Definition, Edit, FilePath, Span};
use tower_lsp_server::ls_types::{self as lsp, CodeAction, CodeActionKind, WorkspaceEdit};

use super::positions::uri_of;
use super::protocol::Abilities;
use super::snapshot::View;

const FIXED_FORM_SUFFIXES: [&str; 5] = ["f", "for", "ftn", "fpp", "f77"];

pub fn action(view: View, place: Span, abilities: Abilities) -> Option<CodeAction> {
    let function = view.analysis.c_function_at(place)?;
    let block = forelink_engine::bind_c_interface(function)?;
    let (title, edit) = if function.span.file == place.file {
        let module = format!("{}_interface", function.written.trim_matches('_'));
        let file = place.file.parent().join(&format!("{module}.f90"));
        if !abilities.creates_files || view.analysis.files.kind(file).is_some() {
            return None;
        }
        let text =
            format!("module {module}\n  implicit none\n{}end module {module}\n", indented(&block, "  "));
        (
            format!("Write the bind(C) interface of {} to {module}.f90", function.written),
            new_file(file, text)?,
        )
    } else {
        let edit = into_caller(view, place, function, &block)?;
        (
            format!("Add the bind(C) interface of {}", function.written),
            view.positions.workspace_edit(&[edit])?,
        )
    };

    Some(CodeAction {
        title,
        kind: Some(CodeActionKind::REFACTOR),
        edit: Some(edit),
        ..CodeAction::default()
    })
}

fn into_caller(view: View, place: Span, function: &Definition, block: &str) -> Option<Edit> {
    let text = view.analysis.files.read(place.file).ok()?;
    let called = text.slice(view.analysis.symbol_at(place)?.span);
    let above = text.as_str().get(..place.start as usize)?.to_ascii_lowercase();
    let (offset, indent) = specification_start(&above)?;

    // The interface must declare the name that is called, and may not repeat a declaration of it.
    let is_declared = above.get(offset..)?.lines().any(|line| {
        let words = words(line);
        words.contains(&called.to_ascii_lowercase().as_str())
            && (line.contains("::") || words.first() == Some(&"external"))
    });

    let is_subroutine_call = words(above.lines().last()?).contains(&"call");
    let is_free_form = !FIXED_FORM_SUFFIXES.contains(&place.file.extension().to_ascii_lowercase().as_str());
    let fits =
        is_free_form && is_subroutine_call && !is_declared && called.eq_ignore_ascii_case(&function.written);
    fits.then(|| Edit::before(Span::at(place.file, offset), indented(block, indent)))
}

/// Where declarations may start in the program unit that is open at the end of `above`, which is in lower case:
/// after its first statement and its `use`, `import` and `implicit` statements. With it comes the indentation there.
fn specification_start(above: &str) -> Option<(usize, &str)> {
    let mut open_units: Vec<Option<(usize, &str)>> = Vec::new();
    let (mut offset, mut is_continued) = (0, false);
    for line in above.split_inclusive('\n') {
        let start = offset;
        offset += line.len();
        let code = line.split('!').next().unwrap_or_default().trim();
        if code.is_empty()
            || code.starts_with('#')
            || std::mem::replace(&mut is_continued, code.ends_with('&'))
        {
            continue;
        }
        let is_unit = |word: &&str| matches!(*word, "program" | "subroutine" | "function");
        match words(code.split(['\'', '"', '=']).next().unwrap_or_default()).as_slice() {
            ["end"] | ["endprogram" | "endsubroutine" | "endfunction", ..] if !code.contains('=') => {
                open_units.pop();
            }
            ["end", kind, ..] if is_unit(kind) => {
                open_units.pop();
            }
            ["use" | "import" | "implicit", ..] => {}
            statement if opens_unit(code, statement) => open_units.push(None),
            _ => {
                if let Some(unit @ None) = open_units.last_mut() {
                    *unit = Some((start, &line[..line.len() - line.trim_start().len()]));
                }
            }
        }
    }
    *open_units.last()?
}

fn opens_unit(code: &str, leading: &[&str]) -> bool {
    let names_function = words(code).windows(2).any(|pair| pair[0] == "function")
        && !code.contains("::")
        && !code.contains(['\'', '"']);
    names_function || leading.windows(2).any(|pair| matches!(pair[0], "program" | "subroutine" | "function"))
}

fn words(code: &str) -> Vec<&str> {
    code.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty()).collect()
}

fn indented(block: &str, indent: &str) -> String {
    block.lines().flat_map(|line| [indent, line, "\n"]).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    fn first_declaration(above: &str) -> Option<&str> {
        above[specification_start(above)?.0..].lines().next()
    }

    #[test]
    fn an_interface_goes_after_use_and_implicit() {
        let above =
            "subroutine s(a, &\n  b)\n  use m, only: x, &\n y\n  ! note\n  implicit none\n  real a\n  call ";
        assert_eq!(first_declaration(above), Some("  real a"));
    }

    #[test]
    fn finished_units_and_interface_bodies_are_passed_over() {
        let above = "real(kind=8) function f()\n f = 1\nend\nprogram p\n interface\n  subroutine t\n   real x\n  end subroutine\n end interface\n call ";
        assert_eq!(first_declaration(above), Some(" interface"));
        assert_eq!(
            first_declaration("module m\ncontains\n subroutine s\n  print *, 'a function b'\n  call "),
            Some("  print *, 'a function b'")
        );
    }
}
