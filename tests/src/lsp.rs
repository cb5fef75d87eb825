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
    /// What each buffer held when it last agreed with the disk.
    pub(crate) saved: BTreeMap<String, String>,
    pub versions: BTreeMap<String, u64>,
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

    pub fn launch(command: Command, root: &Path, folders: &[&str], capabilities: Value) -> Self {
        Self::launch_with(command, root, folders, json!({ "capabilities": capabilities }))
    }

    /// `start` holds the parameters of `initialize`.
    pub fn launch_with(mut command: Command, root: &Path, folders: &[&str], mut start: Value) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("a server");
        let (input, mut stdout) =
            server.stdin.take().zip(server.stdout.take().map(BufReader::new)).expect("pipes");
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| receive(&mut stdout)).try_for_each(|it| sender.send(it))
        });
        let (buffers, saved, versions, diagnostics, status, heard) = Default::default();
        let mut editor = Self {
            server,
            input,
            output,
            root: root.to_owned(),
            is_utf8: false,
            next_id: 0,
            buffers,
            saved,
            versions,
            diagnostics,
            status,
            heard,
        };
        start["capabilities"]["experimental"]["forelinkStatus"] = true.into();
        start["workspaceFolders"] = folders.iter().map(|folder| editor.folder(folder)).collect();
        let answer = editor.request("initialize", start);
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
            .unwrap_or_else(|_| panic!("{path} is no file of the project"))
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
        self.try_request(method, params).unwrap_or_else(|error| panic!("{method} failed: {error}"))
    }

    /// The error is the server's message.
    pub fn try_request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.next_id += 1;
        self.send(json!({ "id": self.next_id, "method": method, "params": params }));
        let reply = self.next_reply();
        match reply["error"]["message"].as_str() {
            Some(error) => Err(error.to_owned()),
            None => Ok(reply["result"].clone()),
        }
    }

    pub fn next_reply(&mut self) -> Value {
        loop {
            let message = self.output.recv_timeout(PATIENCE).expect("an answer");
            if message["method"].is_null() {
                return message;
            }
            self.hear(message);
        }
    }

    fn send(&mut self, mut message: Value) {
        let fields = message.as_object_mut().expect("an object");
        fields.retain(|name, value| name != "params" || !value.is_null());
        fields.insert("jsonrpc".to_owned(), "2.0".into());
        self.send_bytes(message.to_string().as_bytes());
    }

    pub fn send_bytes(&mut self, body: &[u8]) {
        let header = format!("Content-Length: {}\r\n\r\n", body.len());
        self.input.write_all(&[header.as_bytes(), body].concat()).expect("a live server");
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

    pub fn has_ended(&self) -> bool {
        self.output.try_recv() == Err(mpsc::TryRecvError::Disconnected)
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
            let on_disk = std::fs::read_to_string(self.root.join(file)).ok();
            self.saved.remove(file);
            self.saved.extend(on_disk.clone().map(|content| (file.to_owned(), content)));
            self.versions.insert(file.to_owned(), 0);
            let content = on_disk.unwrap_or_default();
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
        self.saved.insert(file.to_owned(), self.buffers[file].clone());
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
        *self.versions.entry(file.to_owned()).or_default() += 1;
        let document = json!({ "uri": self.uri(file), "version": self.versions[file] });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [{ "range": range, "text": new }] }),
        );
    }

    /// Applies a code action's edit to the buffers.
    pub fn apply(&mut self, action: &Value) {
        self.apply_edit(&action["edit"]);
    }

    pub fn apply_edit(&mut self, edit: &Value) {
        for (uri, edits) in edit["changes"].as_object().expect("an edit") {
            let file = self.file_of(uri);
            self.open(&file);
            let mut edits = list(edits).to_vec();
            edits.sort_by_key(|edit| self.offset(&file, &edit["range"]["start"]));
            for edit in edits.iter().rev() {
                let [start, end] = ["start", "end"].map(|end| self.offset(&file, &edit["range"][end]));
                self.splice(&file, start..end, text(&edit["newText"]));
            }
        }
    }

    /// Makes a request about the first `marked` in a file.
    #[track_caller]
    pub fn ask(&mut self, method: &str, file: &str, marked: &str, context: Value) -> Value {
        let offset = self.find(file, marked);
        let mut params = self.params_at(file, offset);
        params["context"] = context;
        self.request(&format!("textDocument/{method}"), params)
    }

    pub fn params_at(&self, file: &str, offset: usize) -> Value {
        let at = self.position(file, offset);
        json!({ "textDocument": { "uri": self.uri(file) }, "position": at, "range": { "start": at, "end": at } })
    }

    /// Renames the first `marked` in a file. The result is whether the server took it for its own to rename.
    pub fn rename(&mut self, file: &str, marked: &str, new_name: &str) -> Result<bool, String> {
        let offset = self.find(file, marked);
        let mut params = self.params_at(file, offset);
        let is_prepared = !self.request("textDocument/prepareRename", params.clone()).is_null();
        params["newName"] = new_name.into();
        let edit = self.try_request("textDocument/rename", params)?;
        assert_eq!(is_prepared, !edit.is_null(), "prepareRename and rename disagree");
        if is_prepared {
            self.apply_edit(&edit);
        }
        Ok(is_prepared)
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
