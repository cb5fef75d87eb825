use std::time::{Duration, Instant};

use serde_json::json;

use crate::folder::Folder;
use crate::{MIXED, UNDEFINED};
use forelink_tests::lsp::{Editor, list, text};

/// A little less than the server waits after a keystroke.
const PAUSE: Duration = Duration::from_millis(550);

#[test]
fn positions_count_in_the_agreed_encoding() {
    let folder = Folder::with(&UNDEFINED.replace("return", "/* é🚀 */ return"));
    for (offered, character) in [("utf-16", 34), ("utf-8", 37)] {
        let mut editor =
            Editor::start(&folder, &[""], json!({ "general": { "positionEncodings": [offered] } }));
        assert_eq!(
            editor.diagnostics["main.c"][0]["range"]["start"],
            json!({ "line": 1, "character": character })
        );
        editor.replace("main.c", "helper()", "0");
        editor.expect(&[]);
    }
}

#[test]
fn a_burst_of_keystrokes_is_applied_in_order() {
    let folder = Folder::with(UNDEFINED);
    let mut editor = Editor::on(&folder);
    editor.open("main.c");
    let typed = format!("{}int helper(void) {{ return 0; }}\n", "/* padding */\n".repeat(20));
    for key in typed.chars() {
        let end = editor.buffers["main.c"].len();
        editor.splice("main.c", end..end, &key.to_string());
    }
    editor.sync();
    editor.expect(&[]);
    editor.replace("main.c", "helper(void) {", "other(void) {");
    editor.expect(&["main.c:2 link/undefined-symbol"]);
}

#[test]
fn many_new_findings_wait_for_a_pause() {
    let names = ["alpha", "bravo", "charlie", "delta"];
    let folder = Folder::with(UNDEFINED);
    for name in names {
        folder.write(&format!("--- {name}/Makefile\napp: ../lib.c main.c\n\tgcc -o $@ $^\n"));
        folder
            .write(&format!("--- {name}/main.c\nint {name}(void);\nint main(void) {{ return {name}(); }}\n"));
    }
    let definitions = names.map(|name| format!("int {name}(void) {{ return 0; }}\n")).concat();
    folder.write(&format!("--- lib.c\n#if 1\n{definitions}#endif\n"));
    let mut editor = Editor::on(&folder);
    assert_eq!(editor.findings().len(), 1);
    let typed = Instant::now();
    editor.replace("lib.c", "#if 1", "#if 0");
    editor.wait_until("the new findings show", |it| it.findings().len() > 1);
    assert!(typed.elapsed() >= PAUSE, "they came before the pause");
    editor.wait_until("all of them show", |it| it.findings().len() == 5);
}

#[test]
fn a_half_typed_statement_raises_no_error() {
    let folder = Folder::with(MIXED);
    let mut editor = Editor::on(&folder);
    for (file, before, typed) in [
        ("solve.c", "void solve_", "int twice(int n) { if (n) { return 2 * n; } return 0; }\n"),
        ("main.f90", "  call solve", "  if (x > 0) print *, 'a (b', x\n"),
    ] {
        editor.open(file);
        let start = editor.buffers[file].find(before).unwrap();
        // A busy machine may make a pause of its own, after which anything may show.
        let (mut previous_key, mut has_paused) = (Instant::now(), false);
        for (offset, key) in typed.char_indices() {
            let pressed = Instant::now();
            editor.splice(file, start + offset..start + offset, &key.to_string());
            editor.sync();
            has_paused |= std::mem::replace(&mut previous_key, pressed).elapsed() >= PAUSE;
            assert!(
                has_paused || editor.diagnostics.is_empty(),
                "after {:?}: {:?}",
                &typed[..=offset],
                editor.findings()
            );
        }
        editor.expect(&[]);
    }
}

#[test]
fn the_first_check_shows_progress() {
    let folder = Folder::with(MIXED);
    let mut editor = Editor::start(&folder, &[""], json!({ "window": { "workDoneProgress": true } }));
    let kinds = |it: &Editor| -> Vec<String> {
        let progress = it.heard.iter().filter(|message| message["method"] == "$/progress");
        progress.map(|message| text(&message["params"]["value"]["kind"]).to_owned()).collect()
    };
    editor.wait_until("progress ends", |it| kinds(it).last().is_some_and(|kind| kind == "end"));
    assert_eq!(kinds(&editor)[0], "begin");
    assert!(text(&editor.status["summary"]).contains("1 of 1") && list(&editor.status["gaps"]).is_empty());
}

#[test]
fn documents_that_are_no_files_and_positions_outside_the_text_do_no_harm() {
    let folder = Folder::with(UNDEFINED);
    let mut editor = Editor::on(&folder);
    let old_version = json!({ "uri": editor.uri("main.c").replace("file://", "git:"), "languageId": "c", "version": 0, "text": "" });
    editor.notify("textDocument/didOpen", json!({ "textDocument": old_version }));
    for file in ["main.c", "absent.c"] {
        let far = json!({ "textDocument": { "uri": editor.uri(file) }, "position": { "line": u32::MAX, "character": u32::MAX } });
        assert!(editor.request("textDocument/hover", far).is_null());
    }
    assert_eq!(editor.findings().len(), 1);
}

#[test]
fn it_exits_when_told_to_though_its_input_stays_open() {
    let folder = Folder::with(MIXED);
    let mut editor = Editor::on(&folder);
    editor.request("shutdown", json!(null));
    editor.notify("exit", json!(null));
    assert!(editor.server.wait().unwrap().success());
}
