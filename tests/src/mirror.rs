//! Holds what a running server shows to what a fresh `--check` reports.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::Scratch;
use crate::lsp::{Editor, forelink, list, number, text};

/// A line for each diagnostic, or `None` where the project cannot be checked.
type Shown = Option<BTreeSet<String>>;

impl Editor {
    /// Waits until the two agree, and returns what they say. `arguments` are those of the server.
    #[track_caller]
    pub fn expect_fresh_check(&mut self, arguments: &[String], after: &str) -> Shown {
        for (file, content) in &self.buffers {
            if std::fs::read_to_string(self.root.join(file)).is_ok_and(|on_disk| on_disk == *content) {
                self.saved.insert(file.clone(), content.clone());
            }
        }
        let expected = self.fresh_check(arguments);
        // A save ends the wait for a pause in the typing.
        self.notify("textDocument/didSave", json!({ "textDocument": { "uri": self.uri("none") } }));
        self.sync();
        self.settles(|editor| editor.described() == expected);
        assert_eq!(self.described(), expected, "{after}");
        expected
    }

    /// Checks a copy in which the edited buffers are saved.
    fn fresh_check(&self, arguments: &[String]) -> Shown {
        let copy = Scratch::default();
        copy.copy_in(&self.root);
        for (file, content) in
            self.buffers.iter().filter(|&(file, content)| self.saved.get(file) != Some(content))
        {
            copy.write(file, content);
        }
        let mut check = forelink();
        check.args(["--check", "--format", "json"]).args(arguments).current_dir(copy.path());
        let output = check.output().expect("a check");
        let report: Value = serde_json::from_slice(&output.stdout).ok()?;

        let mut lines = BTreeSet::new();
        for found in list(&report["diagnostics"]) {
            let place = ["start", "end"]
                .map(|end| ["line", "column"].map(|part| number(&found["range"][end][part]) - 1));
            let [file, severity, rule, message] =
                ["file", "severity", "rule", "message"].map(|field| text(&found[field]));
            let message = message.replace(&*copy.path().to_string_lossy(), &self.root.to_string_lossy());
            lines.insert(format!("{file} {place:?} {severity} {rule} {message}"));
        }
        Some(lines)
    }

    fn described(&self) -> Shown {
        let mut lines = BTreeSet::new();
        for (file, shown) in self.shown() {
            let place = ["start", "end"]
                .map(|end| ["line", "character"].map(|part| number(&shown["range"][end][part])));
            let severity = ["", "error", "warning", "info"][number(&shown["severity"]) as usize];
            let (rule, message) = (shown["code"].as_str()?, text(&shown["message"]).lines().next()?);
            lines.insert(format!("{file} {place:?} {severity} {rule} {message}"));
        }
        Some(lines)
    }
}
