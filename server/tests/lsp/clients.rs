//! What clients do that VS Code does not, and how the server ends.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::UNDEFINED;
use crate::folder::Folder;
use forelink_tests::lsp::{Editor, forelink};

#[test]
fn a_file_gets_its_diagnostics_again_when_it_is_opened() {
    let folder = Folder::with(UNDEFINED);
    let mut editor = Editor::on(&folder);
    editor.diagnostics.clear();
    editor.open("main.c");
    editor.expect(&["main.c:2 link/undefined-symbol"]);
}

#[test]
fn a_malformed_message_gets_an_error_and_stray_bytes_are_read() {
    let folder = Folder::with(UNDEFINED);
    let mut editor = Editor::on(&folder);
    for (body, id, code) in [
        (r#"{"a":"#, json!(null), -32700),
        (r#"{"id":77,"method":5}"#, json!(77), -32600),
        ("[]", json!(null), -32600),
    ] {
        editor.send_bytes(body.as_bytes());
        let reply = editor.next_reply();
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)), "{body}");
    }

    let document = json!({ "uri": editor.uri("main.c"), "languageId": "c", "version": 1, "text": "int main() {} // HERE" });
    let opening =
        json!({ "jsonrpc": "2.0", "method": "textDocument/didOpen", "params": { "textDocument": document } })
            .to_string();
    let (before, after) = opening.split_once("HERE").unwrap();
    editor.send_bytes(&[before.as_bytes(), b"caf\xe9 \\ud83d", after.as_bytes()].concat());
    editor.expect(&[]);
}

#[test]
fn the_server_ends_with_its_client_though_its_input_stays_open() {
    let mut client = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let folder = Folder::with(UNDEFINED);
    let start = json!({ "capabilities": {}, "processId": client.id() });
    let mut editor = Editor::launch_with(forelink(), folder.as_ref(), &[""], start);
    client.kill().and_then(|()| client.wait()).unwrap();

    // Its output closes when it ends.
    editor.settles(|_| false);
    assert!(editor.has_ended());
}
