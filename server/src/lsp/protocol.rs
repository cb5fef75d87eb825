//! What forelink adds to LSP. The clients' side is vscode-extension/src/protocol.ts and lua/forelink.

use std::collections::BTreeMap;

use forelink_engine::Options;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tower_lsp_server::ls_types::notification::Notification;
use tower_lsp_server::ls_types::{
    ClientCapabilities, Location, PositionEncodingKind, ResourceOperationKind, Uri,
};

use super::positions::Encoding;

/// A code lens's command. Its argument is the text to show.
pub const SHOW_COMMAND: &str = "forelink.showCommand";

/// Asks for the Markdown behind a diagnostic's link. The pages are in the binary, so they match its version
/// and need no network.
pub const PAGE_REQUEST: &str = "forelink/page";

const RULE_PAGES: &str = "forelink://rules/";

#[derive(Deserialize)]
pub struct PageParams {
    uri: String,
}

impl PageParams {
    pub fn rule(&self) -> Option<&str> {
        self.uri.strip_prefix(RULE_PAGES)?.strip_suffix(".md")
    }
}

pub fn page_of(rule: &str) -> Option<Uri> {
    format!("{RULE_PAGES}{rule}.md").parse().ok()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub state: State,
    pub errors: usize,
    pub warnings: usize,
    /// How much was checked, or why nothing was.
    pub summary: String,
    pub toolchain: String,
    pub gaps: Vec<StatusGap>,
    pub configurations: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Checking,
    Ready,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StatusGap {
    pub location: Location,
    pub message: String,
    pub kind: String,
}

impl Notification for Status {
    type Params = Self;
    const METHOD: &'static str = "forelink/status";
}

/// The editor's settings. None of them can start a program, because a workspace may have written them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub configuration: String,
    pub site: String,
    pub variables: BTreeMap<String, String>,
    pub code_lens: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            configuration: String::new(),
            site: String::new(),
            variables: BTreeMap::new(),
            code_lens: true,
        }
    }
}

impl Settings {
    /// Editors send the section `forelink`, or all that they have with that section in it.
    pub fn parse(sent: &Value) -> Result<Self, serde_json::Error> {
        let mut section = sent.get("forelink").unwrap_or(sent).as_object().cloned().unwrap_or_default();
        // Lua has one empty table, which it sends as a list.
        section.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()));
        serde_json::from_value(Value::Object(section))
    }

    /// The options of the server's command line, with these on top.
    pub fn over(&self, base: &Options) -> Options {
        let chosen = |name: &String| (!name.is_empty()).then(|| name.clone());
        let kept = base.defines.iter().filter(|(name, _)| !self.variables.contains_key(name)).cloned();
        Options {
            configuration: chosen(&self.configuration).or(base.configuration.clone()),
            site: chosen(&self.site).or(base.site.clone()),
            defines: kept.chain(self.variables.clone()).collect(),
            ..base.clone()
        }
    }
}

/// What the editor can do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Abilities {
    pub encoding: Encoding,
    pub progress: bool,
    pub status: bool,
    pub refreshes_lenses: bool,
    pub resolves_actions: bool,
    pub creates_files: bool,
}

impl Abilities {
    pub fn of(client: &ClientCapabilities) -> Self {
        let encodings = client.general.as_ref().and_then(|general| general.position_encodings.as_ref());
        let offers_utf8 = encodings.is_some_and(|offered| offered.contains(&PositionEncodingKind::UTF8));
        let lenses = client.workspace.as_ref().and_then(|workspace| workspace.code_lens.as_ref());
        let actions = client.text_document.as_ref().and_then(|document| document.code_action.as_ref());
        let resolved = actions.and_then(|actions| actions.resolve_support.as_ref());
        let edits = client.workspace.as_ref().and_then(|workspace| workspace.workspace_edit.as_ref());
        let operations = edits.and_then(|edits| edits.resource_operations.as_ref());
        Self {
            creates_files: operations.is_some_and(|known| known.contains(&ResourceOperationKind::Create)),
            encoding: if offers_utf8 { Encoding::Utf8 } else { Encoding::Utf16 },
            progress: client.window.as_ref().and_then(|window| window.work_done_progress) == Some(true),
            status: client.experimental.as_ref().is_some_and(|wishes| wishes["forelinkStatus"] == true),
            refreshes_lenses: lenses.and_then(|lenses| lenses.refresh_support) == Some(true),
            resolves_actions: resolved.is_some_and(|lazy| lazy.properties.iter().any(|name| name == "edit")),
        }
    }
}
