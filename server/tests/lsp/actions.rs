use serde_json::json;

use crate::NEEDS_RDC;
use crate::folder::Folder;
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
    let lenses =
        editor.request("textDocument/codeLens", json!({ "textDocument": { "uri": editor.uri("Makefile") } }));
    assert_eq!(lenses[0]["command"]["title"], "forelink: app will not build (suppressed)");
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
fn a_suppression_leaves_a_different_fault_in_another_file() {
    let mismatches = "--- build.sh\ngcc -c c.c\ngfortran a.f90 b.f90 c.o\n--- c.c\nvoid set_(double *x, double *y) { *x = *y; *y = 1; }\n\
        --- a.f90\ncall set(1, 2d0)\ncall b\nend\n--- b.f90\nsubroutine b\ncall set(1d0, 2)\nend\n";
    let undefined = "--- build.sh\ngcc a.c b.c\n--- lib.h\nint set(int), other(int);\n\
        --- a.c\n#include \"lib.h\"\nint main(void) { return set(1); }\n--- b.c\n#include \"lib.h\"\nint b(void) { return other(1); }\n";
    for (project, suffix, second) in [(mismatches, "f90", "argument 2"), (undefined, "c", "b.c uses `other`")]
    {
        let folder = Folder::with(project);
        let mut editor = Editor::on(&folder);
        let [a, b] = ["a", "b"].map(|name| format!("{name}.{suffix}"));
        let suppress = editor.action(&a, "(1", "Suppress");
        editor.apply(&suppress);
        editor.wait_until("the other fault shows", |it| it.shown().map(|(file, _)| file).eq([&b]));
        assert!(
            editor.shown().all(|(_, shown)| text(&shown["message"]).contains(second)),
            "{:#?}",
            editor.diagnostics
        );

        let suppress = editor.action(&b, "(1", "Suppress");
        editor.apply(&suppress);
        editor.expect(&[]);
    }
}

#[test]
fn a_mismatch_marks_its_calls_and_its_table_names_the_interface() {
    let folder = Folder::with(
        "--- build.sh\ngcc -c c.c\ngfortran api.f90 main.f90 c.o\n--- c.c\nvoid set(int n) { n += n; }\n--- main.f90\nuse api\ncall set(1)\ncall set(2)\nend\n\
         --- api.f90\nmodule api\ninterface\nsubroutine set(n) bind(c)\ninteger n\nend subroutine\nend interface\nend\n",
    );
    let mut editor =
        Editor::start(&folder, &[""], json!({ "experimental": { "forelinkProportionalFont": true } }));
    editor.expect(&["api.f90:4 abi/value-or-address"]);
    assert_eq!(editor.diagnostics["main.f90"].len(), 2);
    assert!(!text(&editor.diagnostics["api.f90"][0]["message"]).contains("side by side"));

    let hover = editor.ask("hover", "main.f90", "set(2)", json!(null));
    let hover = text(&hover["contents"]["value"]);
    assert!(hover.starts_with("```text\nside by side:") && hover.contains("Fortran (api.f90)"), "{hover}");
}
