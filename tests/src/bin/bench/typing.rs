//! Types into the language server, as an editor would.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use forelink_tests::lsp::Editor;

/// What a keystroke waits for.
#[derive(Clone, Copy)]
pub enum Awaited {
    Diagnostics,
    Completion,
}

/// Types `text` as a new line and deletes it again, `rounds` times, and returns the wait after each key.
/// For completion, only the keys that get candidates count.
pub fn delays(
    folder: &Path,
    (file, line): (&str, usize),
    text: &str,
    flags: &[String],
    rounds: usize,
    awaited: Awaited,
) -> io::Result<Vec<Duration>> {
    let content = std::fs::read_to_string(folder.join(file))?;
    let start: usize = content.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let mut server = Command::new(forelink_tests::binary());
    server.args(flags);
    let mut editor = Editor::launch(server, folder, &[""], serde_json::json!({}));
    editor.open(file);
    editor.splice(file, start..start, "\n");
    editor.sync();
    let typed = text.char_indices().map(|(at, key)| (start + at..start + at, key.to_string()));
    let deleted =
        text.char_indices().rev().map(|(at, key)| (start + at..start + at + key.len_utf8(), String::new()));
    let keys: Vec<_> = typed.chain(deleted).collect();
    let press = |(bytes, new): &(std::ops::Range<usize>, String)| {
        let pressed = Instant::now();
        editor.splice(file, bytes.clone(), new);
        let delay = match awaited {
            Awaited::Diagnostics => {
                editor.sync();
                return Some(pressed.elapsed());
            }
            Awaited::Completion => {
                let answer = editor
                    .request("textDocument/completion", editor.params_at(file, bytes.start + new.len()));
                answer["items"].get(0).map(|_| pressed.elapsed())
            }
        };
        editor.sync();
        delay
    };
    Ok(keys.iter().cycle().take(keys.len() * rounds).filter_map(press).collect())
}
