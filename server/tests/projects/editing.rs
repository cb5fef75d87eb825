//! After random creations, deletions and edits, the server shows what a fresh `--check` reports.
//!
//! FORELINK_SEED chooses the steps, and FORELINK_SAMPLES their number for each project.

use std::collections::BTreeMap;
use std::fs;

use fastrand::Rng;
use forelink_tests::lsp::{Editor, forelink};
use forelink_tests::{Case, Scratch, samples, seed};
use serde_json::json;

const STEPS: usize = 4;

struct User {
    random: Rng,
    folder: Scratch,
    editor: Editor,
    originals: BTreeMap<String, String>,
    repaired: BTreeMap<String, String>,
}

impl User {
    /// Does one thing, and says what.
    fn step(&mut self) -> String {
        let file = self.random.choice(self.originals.keys()).expect("a file").clone();
        let open = self.random.choice(self.editor.buffers.keys()).cloned();
        let repair = self.random.choice(self.repaired.clone());
        match (self.random.u8(..12), open, repair) {
            (0, Some(open), _) => {
                self.editor.save(&open);
                format!("save {open}")
            }
            (1, Some(open), _) => {
                self.editor.close(&open);
                format!("close {open}")
            }
            (2, ..) => {
                // It may be gone already.
                let _ = fs::remove_file(self.folder.path().join(&file));
                format!("remove {file}")
            }
            (3, ..) => {
                let name = self.name_like(&file);
                let _ = fs::rename(self.folder.path().join(&file), self.folder.path().join(&name));
                format!("rename {file} to {name}")
            }
            (4, ..) => {
                let name = self.name_like(&file);
                self.put(&name, &self.originals[&file].clone())
            }
            (5, ..) => self.put(&file, &self.originals[&file].clone()),
            (6 | 7, _, Some((file, text))) => self.put(&file, &text),
            _ => {
                let text = self.damaged(&file);
                self.put(&file, &text)
            }
        }
    }

    /// A name that rules look for when they explain a fault.
    fn name_like(&mut self, file: &str) -> String {
        let (stem, suffix) = file.rsplit_once('.').unwrap_or((file, "mk"));
        match self.random.u8(..4) {
            0 => format!("{file}.in"),
            1 => format!("{stem}2.{suffix}"),
            2 => format!("{stem}.{}", suffix.to_uppercase()),
            _ => format!("more/{file}"),
        }
    }

    /// The file with a line removed, repeated, moved down or respelt.
    fn damaged(&mut self, file: &str) -> String {
        let text = self.editor.buffers.get(file).unwrap_or(&self.originals[file]);
        let mut lines: Vec<_> = text.lines().chain([""]).map(str::to_owned).collect();
        let at = self.random.usize(..lines.len());
        match self.random.u8(..4) {
            0 => drop(lines.remove(at)),
            1 => lines.insert(at, lines[at].clone()),
            2 => lines.insert(at, String::new()),
            _ => lines[at] = lines[at].replacen(['(', '.', '='], "x(", 1),
        }
        lines.join("\n")
    }

    /// Writes a file, or types the text into its buffer.
    fn put(&mut self, file: &str, text: &str) -> String {
        if self.random.bool() {
            self.folder.write(file, text);
            return format!("write {file}: {text:?}");
        }
        self.editor.open(file);
        self.editor.splice(file, 0..self.editor.buffers[file].len(), text);
        format!("type in {file}: {text:?}")
    }
}

pub fn server_agrees_with_a_fresh_check(case: &Case) {
    let folder = case.copy();
    // With nothing left to check, `--check` refuses to run.
    folder.write("spare/build.sh", "#!/bin/sh\ngcc -c spare.c\n");
    folder.write("spare/spare.c", "int spare;\n");
    let mut server = forelink();
    server.args(case.args_without_machine());
    let editor = Editor::launch(server, folder.path(), &[""], json!({}));
    let (originals, repaired) = (case.texts("project"), case.texts("fixed"));
    let mut user = User { random: case.random(), folder, editor, originals, repaired };

    let mut history = format!("with seed {}, after", seed());
    for _ in 0..samples(STEPS) {
        history += &format!("\n{}", user.step());
        user.editor.expect_fresh_check(&case.args_without_machine(), &history);
    }
}
