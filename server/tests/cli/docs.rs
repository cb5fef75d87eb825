//! The manual's commands give the output that it shows, and its links lead somewhere.
//!
//! On a page, `<!-- run in examples/NAME -->` or `<!-- run in a new folder -->` starts a folder in which the `console`
//! blocks after it are run, and `<!-- file: NAME -->` writes the next block there. `FORELINK_UPDATE_DOCS=1` rewrites
//! the outputs.

use std::path::{Path, PathBuf};

use forelink_tests::{Scratch, binary};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn pages() -> Vec<PathBuf> {
    let tops =
        ["README.md", "CONTRIBUTING.md", "vscode-extension/README.md", "tests/projects/README.md", "docs"];
    let (mut pages, mut pending) = (Vec::new(), Vec::from(tops.map(|top| repository().join(top))));
    while let Some(path) = pending.pop() {
        pending.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        if path.extension().is_some_and(|suffix| suffix == "md") {
            pages.push(path);
        }
    }
    pages
}

#[test]
fn commands_print_what_their_pages_show() {
    let (mut stale, mut pages_run) = (Vec::new(), 0);
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let current = with_real_outputs(&text);
        pages_run += usize::from(text.contains("<!-- run in "));

        if current != text && std::env::var_os("FORELINK_UPDATE_DOCS").is_some() {
            std::fs::write(&page, current).unwrap();
        } else if current != text {
            stale.push(similar::TextDiff::from_lines(&text, &current).unified_diff().to_string());
        }
    }
    assert!(pages_run > 0 && stale.is_empty(), "{}", stale.join("\n"));
}

fn with_real_outputs(page: &str) -> String {
    let (mut result, mut folder, mut file) = (String::new(), None, None);
    let mut lines = page.split_inclusive('\n');
    while let Some(line) = lines.next() {
        result += line;
        if let Some(place) = marker(line, "run in ") {
            folder = Some(new_folder(place));
        }
        file = marker(line, "file: ").or(file);

        let Some(folder) = folder.as_ref().filter(|_| line.starts_with("```")) else { continue };
        let block: Vec<_> = lines.by_ref().take_while(|line| !line.starts_with("```")).collect();
        if let Some(name) = file.take() {
            folder.write(name, block.concat());
        }
        result += &if line == "```console\n" { transcript(&block, folder) } else { block.concat() };
        result += "```\n";
    }
    result
}

fn marker<'a>(line: &'a str, kind: &str) -> Option<&'a str> {
    line.strip_prefix("<!-- ")?.strip_prefix(kind)?.strip_suffix(" -->\n")
}

fn new_folder(place: &str) -> Scratch {
    let mut folder = Scratch::default();
    if place.starts_with("examples/") {
        folder.copy_in(&repository().join(place));
    } else {
        folder.write("forelink.toml", "[toolchain]\nprobe = false\n");
    }
    folder.set_env("UNDER_TEST", &binary().display().to_string());
    folder
}

/// Each command of a block, with what it prints. A here-document is part of its command.
fn transcript(block: &[&str], folder: &Scratch) -> String {
    let (mut shown, mut lines) = (String::new(), block.iter().copied());
    while let Some(line) = lines.next() {
        let Some(mut command) = line.strip_prefix("$ ").map(str::to_owned) else { continue };
        if command.ends_with("<<'EOF'\n") {
            command.extend(lines.by_ref().take_while(|&line| line != "EOF\n"));
            command += "EOF\n";
        }

        let printed = folder
            .shell(&format!("forelink() {{ env -i \"$UNDER_TEST\" \"$@\"; }}; exec 2>&1; {command}"))
            .stdout;
        shown += &format!("$ {command}");
        for line in printed.lines() {
            shown += &format!("{}\n", line.replace(&folder.path().display().to_string(), "$PWD").trim_end());
        }
    }
    shown
}

#[test]
fn links_lead_to_files_and_headings() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose: String = text.split("```").step_by(2).collect();
        for target in prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let path = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_there = path.exists() && has_heading(&path, heading);
            if !is_there && !target.contains("://") {
                broken.push(format!("{}: {target}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

/// An anchor is a heading in lower case, without its punctuation and with hyphens for blanks.
fn has_heading(page: &Path, anchor: &str) -> bool {
    let anchor_of = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    let text = std::fs::read_to_string(page).unwrap_or_default();
    anchor.is_empty() || text.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor)
}
