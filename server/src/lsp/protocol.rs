//! What forelink adds to LSP. The clients' side is vscode-extension/src/protocol.ts and lua/forelink.

use serde::{Deserialize, Serialize};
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
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub state: State,
    pub errors: usize,
    pub warnings: usize,
    /// How much was checked, or why nothing was.
    pub summary: String,
    pub toolchain: String,
    pub gaps: Vec<StatusGap>,
    pub configurations: Vec<String>,
    /// The one that is checked, or empty for all.
    pub configuration: String,
    /// There was nothing to check.
    pub is_empty: bool,
    /// The names of the build files whose edits count here, and not yet for the build.
    pub unsaved: Vec<String>,
    /// Where the reason for a failure is shown.
    pub problem: Option<Location>,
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
    /// It ends in the remedy, after a semicolon.
    pub message: String,
    pub remedy: Option<String>,
    pub kind: String,
}

impl Notification for Status {
    type Params = Self;
    const METHOD: &'static str = "forelink/status";
}

/// The files that the builds read and whose names do not show it, such as `arch/linux.gnu`. The client is to send
/// them as it does sources.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FilesRead {
    pub uris: Vec<Uri>,
}

impl Notification for FilesRead {
    type Params = Self;
    const METHOD: &'static str = "forelink/files";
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
    pub takes_versions: bool,
    pub nests_symbols: bool,
    pub wants_files: bool,
    /// It shows a diagnostic in a font in which no table lines up.
    pub has_proportional_font: bool,
    /// It has the setting `forelink.allowShell`.
    pub has_shell_setting: bool,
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
        let symbols = client.text_document.as_ref().and_then(|document| document.document_symbol.as_ref());
        let says = |wish: &str| client.experimental.as_ref().is_some_and(|wishes| wishes[wish] == true);
        Self {
            takes_versions: edits.and_then(|edits| edits.document_changes) == Some(true),
            nests_symbols: symbols.and_then(|symbols| symbols.hierarchical_document_symbol_support)
                == Some(true),
            wants_files: says("forelinkFiles"),
            has_proportional_font: says("forelinkProportionalFont"),
            has_shell_setting: says("forelinkShellSetting"),
            creates_files: operations.is_some_and(|known| known.contains(&ResourceOperationKind::Create)),
            encoding: if offers_utf8 { Encoding::Utf8 } else { Encoding::Utf16 },
            progress: client.window.as_ref().and_then(|window| window.work_done_progress) == Some(true),
            status: says("forelinkStatus"),
            refreshes_lenses: lenses.and_then(|lenses| lenses.refresh_support) == Some(true),
            resolves_actions: resolved.is_some_and(|lazy| lazy.properties.iter().any(|name| name == "edit")),
        }
    }
}
