//! Types into the language server, as an editor would.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use forelink_tests::lsp::Editor;

/// Types `text` as a new line and deletes it again, `rounds` times, and returns the wait after each key.
pub fn delays(
    folder: &Path,
    file: &str,
    line: usize,
    text: &str,
    flags: &[String],
    rounds: usize,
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
        editor.sync();
        pressed.elapsed()
    };
    Ok(keys.iter().cycle().take(keys.len() * rounds).map(press).collect())
}
