use serde_json::json;

use crate::UNDEFINED;
use crate::folder::Folder;
use forelink_tests::lsp::{Editor, text};

const SWITCHED: &str = "\
--- Makefile
app: main.c $(if $(FULL),helper.c)
\tgcc -o $@ $^
--- helper.c
int helper(void) { return 0; }
";

const CONFIGURATIONS: &str = "\
--- forelink.toml
[configurations.full.variables]
FULL = \"1\"
[configurations.lean]
";

fn two_folders() -> Folder {
    Folder::with(&(UNDEFINED.replace("--- ", "--- a/") + &UNDEFINED.replace("--- ", "--- b/")))
}

#[test]
fn folders_are_added_and_removed() {
    let folder = two_folders();
    let mut editor = Editor::start(&folder, &["a", "b"], json!({}));
    let [a, b] = ["a/main.c:2 link/undefined-symbol", "b/main.c:2 link/undefined-symbol"];
    editor.expect(&[a, b]);
    editor.notify(
        "workspace/didChangeWorkspaceFolders",
        json!({ "event": { "added": [], "removed": [editor.folder("a")] } }),
    );
    editor.expect(&[b]);
    // The new folder holds the old one, whose finding still shows once.
    editor.notify(
        "workspace/didChangeWorkspaceFolders",
        json!({ "event": { "added": [editor.folder("")], "removed": [] } }),
    );
    editor.expect(&[a, b]);
}

#[test]
fn a_file_with_no_folder_is_checked_with_its_build_while_it_is_open() {
    let folder = two_folders();
    let mut editor = Editor::start(&folder, &[], json!({}));
    editor.open("a/main.c");
    editor.expect(&["a/main.c:2 link/undefined-symbol"]);
    editor.close("a/main.c");
    editor.wait_until("nothing is shown", |it| it.diagnostics.is_empty());
}

#[test]
fn variables_change_while_it_runs() {
    let folder = Folder::with(UNDEFINED);
    folder.write(SWITCHED);
    let mut editor = Editor::on(&folder);
    assert_eq!(editor.status["errors"], 1);
    editor.configure(json!({ "variables": { "FULL": "1" } }));
    editor.expect(&[]);
    editor.configure(json!({ "variables": 7 }));
    editor.wait_until("it complains", |it| {
        it.heard.iter().any(|message| message["method"] == "window/showMessage")
    });
    editor.configure(json!({ "variables": [] }));
    editor.wait_until("the finding is back", |it| it.findings().len() == 1);
}

#[test]
fn a_chosen_configuration_applies_to_the_folders_that_have_it() {
    let folder = two_folders();
    folder.write(&[SWITCHED, CONFIGURATIONS].concat().replace("--- ", "--- a/"));
    let mut editor = Editor::start(&folder, &["a", "b"], json!({}));
    assert_eq!(editor.status["configurations"], json!(["full", "lean"]));
    assert!(text(&editor.diagnostics["a/main.c"][0]["message"]).contains("[lean]"));
    editor.configure(json!({ "configuration": "full" }));
    editor.expect(&["b/main.c:2 link/undefined-symbol"]);
    editor.configure(json!({ "configuration": "gone" }));
    editor.wait_until("it says so", |it| text(&it.status["summary"]).contains("no configuration `gone`"));
    assert_eq!(editor.findings().len(), 2);
}

#[test]
fn a_bad_key_in_the_settings_gets_its_line_until_it_is_mended() {
    let folder = Folder::with(UNDEFINED);
    folder.write("--- forelink.toml\n\nexclud = []\n");
    let mut editor = Editor::on(&folder);
    editor.expect(&["forelink.toml:2 -"]);
    assert!(text(&editor.diagnostics["forelink.toml"][0]["message"]).contains("did you mean `exclude`"));
    assert_eq!(editor.status["state"], "failed");
    folder.write("--- forelink.toml\nexclude = []\n");
    editor.expect(&["main.c:2 link/undefined-symbol"]);
}

#[test]
fn no_editor_setting_lets_a_command_run() {
    let folder = Folder::with(&UNDEFINED.replace("app:", "X := $(shell /usr/bin/touch marker)\napp:"));
    let mut editor = Editor::on(&folder);
    editor.configure(json!({ "allowShell": true, "allow_shell": true, "variables": { "A": "1" } }));
    editor.sync();
    assert!(!folder.path("marker").exists());
}

#[test]
fn a_number_is_a_value_and_a_bad_setting_costs_only_itself() {
    let folder = Folder::with(UNDEFINED);
    folder.write(&[SWITCHED, CONFIGURATIONS].concat());
    let mut editor = Editor::on(&folder);
    editor.configure(
        json!({ "configuration": "lean", "codeLens": "no", "variables": { "FULL": 1, "LIST": [1] } }),
    );
    editor.wait_until("they hold", |it| it.status["configuration"] == "lean" && it.findings().is_empty());
    assert_eq!(editor.heard.iter().filter(|message| message["method"] == "window/showMessage").count(), 2);

    for empty in [json!({}), json!(null), json!({ "clangd": {} })] {
        editor.notify("workspace/didChangeConfiguration", json!({ "settings": empty }));
    }
    editor.replace("main.c", "helper()", "helper() + other()");
    editor.wait_until("only the new call is at fault", |it| it.findings().len() == 1);
    assert_eq!(editor.status["configuration"], "lean");

    editor.configure(json!({ "configuration": "gone" }));
    editor.wait_until("the status names none", |it| it.status["configuration"] == "");
}

#[test]
fn a_mistyped_site_is_shown_where_it_is_written() {
    let folder = Folder::with(UNDEFINED);
    folder.write("--- forelink.toml\n[toolchain]\nsite = 'clustr'\n--- .vscode/settings.json\n{\n\n\"forelink.site\": \"summt\" }\n");
    let mut editor = Editor::on(&folder);
    editor.expect(&["forelink.toml:2 -"]);
    editor.configure(json!({ "site": "summt" }));
    editor.expect(&[".vscode/settings.json:3 -"]);
    editor.configure(json!({ "site": "in-user-settings" }));
    editor.expect(&["Makefile:1 -"]);
}

#[test]
fn the_status_tells_an_empty_folder_and_gives_remedies_as_settings() {
    let folder = Folder::with("--- README\n");
    let mut editor = Editor::on(&folder);
    assert_eq!(editor.status["isEmpty"], true);
    folder.write(&UNDEFINED.replace("$^", "$^ $(LIBS)").replace("app:", "LIBS := $(shell ./conf)\napp:"));
    editor.wait_until("there is a gap", |it| it.status["isEmpty"] == false && it.status["gaps"] != json!([]));
    assert!(
        text(&editor.status["gaps"][0]["remedy"]).contains("LIBS=... in forelink.variables"),
        "{}",
        editor.status
    );
}
