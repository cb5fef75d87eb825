//! A small editor that drives the built `forelink` over LSP. It names files by their paths from one root.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

/// The binary under test, blind to this machine and its environment.
pub fn forelink() -> Command {
    let mut command = Command::new(crate::binary());
    command.env_clear().arg("--no-probe");
    command
}

pub struct Editor {
    pub server: Child,
    input: ChildStdin,
    output: Receiver<Value>,
    pub(crate) root: PathBuf,
    is_utf8: bool,
    next_id: u64,
    pub buffers: BTreeMap<String, String>,
    /// By path from the root.
    pub diagnostics: BTreeMap<String, Vec<Value>>,
    pub status: Value,
    /// Every notification and request of the server's so far.
    pub heard: Vec<Value>,
}

impl Editor {
    /// With the folder as its workspace, once the first check is done.
    pub fn on(folder: impl AsRef<Path>) -> Self {
        Self::start(folder, &[""], json!({}))
    }

    pub fn start(root: impl AsRef<Path>, folders: &[&str], capabilities: Value) -> Self {
        Self::launch(forelink(), root.as_ref(), folders, capabilities)
    }

    pub fn launch(mut command: Command, root: &Path, folders: &[&str], mut capabilities: Value) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("a server");
        let (input, mut stdout) =
            server.stdin.take().zip(server.stdout.take().map(BufReader::new)).expect("pipes");
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| receive(&mut stdout)).try_for_each(|it| sender.send(it))
        });
        let (buffers, diagnostics, status, heard) = Default::default();
        let mut editor = Self {
            server,
            input,
            output,
            root: root.to_owned(),
            is_utf8: false,
            next_id: 0,
            buffers,
            diagnostics,
            status,
            heard,
        };
        capabilities["experimental"] = json!({ "forelinkStatus": true });
        let folders: Vec<_> = folders.iter().map(|folder| editor.folder(folder)).collect();
        let answer = editor
            .request("initialize", json!({ "capabilities": capabilities, "workspaceFolders": folders }));
        editor.is_utf8 = answer["capabilities"]["positionEncoding"] == "utf-8";
        editor.notify("initialized", json!({}));
        editor.wait_until("the first check ends", |it| {
            it.status["state"] == "ready" || it.status["state"] == "failed"
        });
        editor
    }

    pub fn uri(&self, file: &str) -> String {
        let path = self.root.join(file).to_string_lossy().into_owned();
        let parts = path
            .trim_end_matches('/')
            .split('/')
            .map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC).to_string());
        format!("file://{}", parts.collect::<Vec<_>>().join("/"))
    }

    pub fn folder(&self, folder: &str) -> Value {
        json!({ "uri": self.uri(folder), "name": folder })
    }

    pub fn file_of(&self, uri: &str) -> String {
        let path = percent_decode_str(uri.strip_prefix("file://").expect("a file's URI")).decode_utf8_lossy();
        Path::new(&*path)
            .strip_prefix(&self.root)
            .expect("a file of the project")
            .to_string_lossy()
            .into_owned()
    }

    /// `file:line`, of a location.
    pub fn place_of(&self, location: &Value) -> String {
        format!(
            "{}:{}",
            self.file_of(text(&location["uri"])),
            number(&location["range"]["start"]["line"]) + 1
        )
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.next_id += 1;
        self.send(json!({ "id": self.next_id, "method": method, "params": params }));
        loop {
            let message = self.output.recv_timeout(PATIENCE).expect("an answer");
            if message["method"].is_null() {
                assert!(message["error"].is_null(), "{method} failed: {message}");
                return message["result"].clone();
            }
            self.hear(message);
        }
    }

    fn send(&mut self, mut message: Value) {
        let fields = message.as_object_mut().expect("an object");
        fields.retain(|name, value| name != "params" || !value.is_null());
        fields.insert("jsonrpc".to_owned(), "2.0".into());
        let body = message.to_string();
        self.input
            .write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .expect("a live server");
    }

    fn hear(&mut self, message: Value) {
        let params = &message["params"];
        match text(&message["method"]) {
            "textDocument/publishDiagnostics" => {
                self.diagnostics
                    .insert(self.file_of(text(&params["uri"])), list(&params["diagnostics"]).to_vec());
                self.diagnostics.retain(|_, shown| !shown.is_empty());
            }
            "forelink/status" => self.status = params.clone(),
            _ if !message["id"].is_null() => self.send(json!({ "id": message["id"], "result": null })),
            _ => {}
        }
        self.heard.push(message);
    }

    /// Whether the condition came to hold.
    pub fn settles(&mut self, holds: impl Fn(&Self) -> bool) -> bool {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            match self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(message) => self.hear(message),
                Err(_) => return false,
            }
        }
        true
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        assert!(
            self.settles(holds),
            "waited in vain until {what}: {:#?} {:#}",
            self.diagnostics,
            self.status
        );
    }

    /// Waits until just these findings are shown, each as `file:line rule`.
    #[track_caller]
    pub fn expect(&mut self, findings: &[&str]) {
        self.wait_until(&format!("it shows {findings:?}"), |it| it.findings() == findings);
    }

    /// Each diagnostic with its file, apart from those that repeat one at its other end.
    pub fn shown(&self) -> impl Iterator<Item = (&String, &Value)> {
        let all = self.diagnostics.iter().flat_map(|(file, shown)| shown.iter().map(move |it| (file, it)));
        all.filter(|(_, it)| it["data"]["echo"] != true)
    }

    pub fn findings(&self) -> Vec<String> {
        let line = |it: &Value| number(&it["range"]["start"]["line"]) + 1;
        self.shown()
            .map(|(file, it)| format!("{file}:{} {}", line(it), it["code"].as_str().unwrap_or("-")))
            .collect()
    }

    /// Returns once the server has analysed all that it was sent.
    pub fn sync(&mut self) {
        self.request("textDocument/codeLens", json!({ "textDocument": { "uri": self.uri("none") } }));
    }

    pub fn open(&mut self, file: &str) {
        if !self.buffers.contains_key(file) {
            let content = std::fs::read_to_string(self.root.join(file)).unwrap_or_default();
            let document = json!({ "uri": self.uri(file), "languageId": "", "version": 0, "text": content });
            self.notify("textDocument/didOpen", json!({ "textDocument": document }));
            self.buffers.insert(file.to_owned(), content);
        }
    }

    pub fn close(&mut self, file: &str) {
        self.buffers.remove(file);
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(file) } }));
    }

    pub fn save(&mut self, file: &str) {
        let path = self.root.join(file);
        std::fs::create_dir_all(path.parent().expect("a folder"))
            .and_then(|()| std::fs::write(&path, &self.buffers[file]))
            .expect("a writable folder");
        self.notify("textDocument/didSave", json!({ "textDocument": { "uri": self.uri(file) } }));
    }

    pub fn configure(&mut self, settings: Value) {
        self.notify("workspace/didChangeConfiguration", json!({ "settings": { "forelink": settings } }));
    }

    /// Types over the first `from` in a file, and does not save.
    #[track_caller]
    pub fn replace(&mut self, file: &str, from: &str, to: &str) {
        let start = self.find(file, from);
        self.splice(file, start..start + from.len(), to);
    }

    pub fn splice(&mut self, file: &str, bytes: std::ops::Range<usize>, new: &str) {
        let range =
            json!({ "start": self.position(file, bytes.start), "end": self.position(file, bytes.end) });
        self.buffers.get_mut(file).expect("an open file").replace_range(bytes, new);
        let document = json!({ "uri": self.uri(file), "version": self.heard.len() });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [{ "range": range, "text": new }] }),
        );
    }

    /// Applies a code action's edit to the buffers.
    pub fn apply(&mut self, action: &Value) {
        for (uri, edits) in action["edit"]["changes"].as_object().expect("an edit") {
            let file = self.file_of(uri);
            self.open(&file);
            for edit in list(edits).iter().rev() {
                let [start, end] = ["start", "end"].map(|end| self.offset(&file, &edit["range"][end]));
                self.splice(&file, start..end, text(&edit["newText"]));
            }
        }
    }

    /// Makes a request about the first `marked` in a file.
    #[track_caller]
    pub fn ask(&mut self, method: &str, file: &str, marked: &str, context: Value) -> Value {
        let offset = self.find(file, marked);
        let at = self.position(file, offset);
        let document = json!({ "uri": self.uri(file) });
        let params = json!({ "textDocument": document, "position": at, "range": { "start": at, "end": at }, "context": context });
        self.request(&format!("textDocument/{method}"), params)
    }

    /// The first code action whose title holds `title`.
    #[track_caller]
    pub fn action(&mut self, file: &str, marked: &str, title: &str) -> Value {
        let actions = self.ask("codeAction", file, marked, json!({ "diagnostics": [] }));
        let found = list(&actions).iter().find(|action| text(&action["title"]).contains(title));
        found.unwrap_or_else(|| panic!("no {title:?} among {actions:#}")).clone()
    }

    #[track_caller]
    fn find(&mut self, file: &str, wanted: &str) -> usize {
        self.open(file);
        self.buffers[file].find(wanted).unwrap_or_else(|| panic!("{file} does not hold {wanted:?}"))
    }

    fn position(&self, file: &str, offset: usize) -> Value {
        let before = &self.buffers[file][..offset];
        let line = before.rsplit('\n').next().unwrap_or_default();
        let character = if self.is_utf8 { line.len() } else { line.encode_utf16().count() };
        json!({ "line": before.matches('\n').count(), "character": character })
    }

    fn offset(&self, file: &str, position: &Value) -> usize {
        let content = &self.buffers[file];
        let mut offsets = (0..=content.len()).filter(|&offset| content.is_char_boundary(offset));
        offsets.find(|&offset| self.position(file, offset) == *position).expect("a position in the text")
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

fn receive(stdout: &mut impl BufRead) -> Option<Value> {
    let headers: Vec<_> = stdout.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = headers.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok())?;
    serde_json::from_reader(stdout.take(length)).ok()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}
