//! A change as a patch that `git apply` takes.

use std::io::{self, Write};

use forelink_engine::FileChange;
use forelink_model::FilePath;
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops, udiff::UnifiedHunkHeader};

const CONTEXT_LINES: usize = 3;

/// The lines are the file's own bytes, so that its encoding and line endings match when it is applied.
pub fn print(change: &FileChange, base: FilePath, out: &mut impl Write) -> io::Result<()> {
    let (before, after) = (change.before.encode(), change.after.encode());
    let (before, after) = (lines(&before), lines(&after));
    // git will not patch through a symbolic link.
    let name = change.path.real().relative_to(base);
    writeln!(out, "--- {}\n+++ {}", quoted(&format!("a/{name}")), quoted(&format!("b/{name}")))?;

    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, &before, &after), CONTEXT_LINES) {
        writeln!(out, "{}", UnifiedHunkHeader::new(&hunk))?;
        for line in hunk.iter().flat_map(|operation| operation.iter_changes(&before, &after)) {
            let sign = match line.tag() {
                ChangeTag::Equal => b" ",
                ChangeTag::Delete => b"-",
                ChangeTag::Insert => b"+",
            };
            out.write_all(&[sign, line.value()].concat())?;
            if !line.value().ends_with(b"\n") {
                out.write_all(b"\n\\ No newline at end of file\n")?;
            }
        }
    }
    Ok(())
}

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

fn quoted(name: &str) -> String {
    if !name.contains(|it: char| it.is_ascii_control() || "\"\\ ".contains(it)) {
        return name.to_owned();
    }
    let escape = |it: char| match it {
        '"' | '\\' => format!("\\{it}"),
        _ if it.is_ascii_control() => format!("\\{:03o}", it as u32),
        _ => it.to_string(),
    };
    format!("\"{}\"", name.chars().map(escape).collect::<String>())
}
