use serde_json::json;

use crate::folder::Folder;
use crate::{MIXED, NEEDS_RDC};
use forelink_tests::lsp::{Editor, list, text};

const RDC: &str = "main.cu:2 device/rdc-required";

#[test]
fn the_rdc_fix_clears_the_diagnostic_without_a_save() {
    let folder = Folder::with(NEEDS_RDC);
    let mut editor = Editor::on(&folder);
    editor.expect(&[RDC]);
    let fix = editor.action("main.cu", "eos(*x)", "-rdc=true");
    assert_eq!(fix["isPreferred"], true);
    editor.apply(&fix);
    editor.wait_until("nothing is shown", |it| it.diagnostics.is_empty() && it.status["errors"] == 0);
    assert!(editor.buffers["Makefile"].contains("-rdc=true") && !folder.read("Makefile").contains("-rdc"));
    editor.close("Makefile");
    editor.expect(&[RDC]);
}

#[test]
fn a_finding_shows_at_the_build_line_too_and_is_fixed_from_there() {
    let folder = Folder::with(&NEEDS_RDC.replace("-O2\n", "-O2\r\n"));
    let mut editor = Editor::on(&folder);
    let (own, echo) = (editor.diagnostics["main.cu"][0].clone(), editor.diagnostics["Makefile"][0].clone());
    assert_eq!(editor.place_of(&echo["relatedInformation"][0]["location"]), "main.cu:2");
    assert!(list(&own["relatedInformation"]).iter().any(|it| it["location"]["range"] == echo["range"]));
    let page = editor.request("forelink/page", json!({ "uri": echo["codeDescription"]["href"] }));
    assert!(text(&page).contains("device/rdc-required"), "{page}");

    let params = json!({ "textDocument": { "uri": editor.uri("Makefile") }, "range": echo["range"], "context": { "diagnostics": [] } });
    let actions = editor.request("textDocument/codeAction", params);
    editor.apply(&actions[0]);
    editor.expect(&[]);
}

#[test]
fn suppression_silences_the_finding() {
    let folder = Folder::with(NEEDS_RDC);
    let mut editor = Editor::on(&folder);
    let suppress = editor.action("main.cu", "eos(*x)", "Suppress device/rdc-required");
    editor.apply(&suppress);
    editor.expect(&[]);
    assert!(editor.buffers["main.cu"].contains("forelink: ignore[device/rdc-required]"));
}

#[test]
fn fix_all_repairs_every_build_file_at_once_or_on_resolve() {
    let folder = Folder::with(&(NEEDS_RDC.replace("--- ", "--- a/") + &NEEDS_RDC.replace("--- ", "--- b/")));
    let lazy = json!({ "textDocument": { "codeAction": { "resolveSupport": { "properties": ["edit"] } } } });
    let mut editor = Editor::start(&folder, &[""], lazy);
    let action = editor.action("a/main.cu", "eos(*x)", "safe fixes");
    assert!(action["edit"].is_null());
    let resolved = editor.request("codeAction/resolve", action);
    editor.apply(&resolved);
    editor.expect(&[]);

    let on_save = json!({ "diagnostics": [], "only": ["source.fixAll"] });
    let actions = Editor::on(&folder).ask("codeAction", "a/eos.cu", "return", on_save);
    assert_eq!((list(&actions).len(), &actions[0]["edit"]), (1, &resolved["edit"]));
}

#[test]
fn a_bare_call_of_a_c_function_gets_its_interface() {
    let folder = Folder::with(&MIXED.replace("solve_", "solve"));
    let mut editor = Editor::on(&folder);
    assert_eq!(editor.status["errors"], 1);
    let action = editor.action("main.f90", "solve(x)", "Add the bind(C) interface of solve");
    editor.apply(&action);
    editor.expect(&[]);
    assert!(editor.buffers["main.f90"].contains("  implicit none\n  interface\n"), "{:?}", editor.buffers);
}

#[test]
fn a_c_function_gets_a_module_with_its_interface() {
    let folder = Folder::with(&MIXED.replace("solve_", "solve"));
    let creates = json!({ "workspace": { "workspaceEdit": { "resourceOperations": ["create"] } } });
    let action = Editor::start(&folder, &[""], creates).action("solve.c", "solve(", "solve_interface.f90");
    let module = text(&action["edit"]["documentChanges"][1]["edits"][0]["newText"]).to_lowercase();
    assert!(module.starts_with("module solve_interface\n") && module.contains("real(c_double)"), "{module}");
}
