//! LSP's methods. Handlers run concurrently, so each sends its event before it first awaits: that keeps their order.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use forelink_engine::Options;
use forelink_model::{FilePath, Language};
use serde_json::Value;
use tower_lsp_server::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp_server::ls_types::*;
use tower_lsp_server::{Client, LanguageServer};

use super::buffer::Buffers;
use super::input::{Ending, Malformed};
use super::outbox::{self, Outbox, Outgoing};
use super::positions::{Encoding, path_of};
use super::proofs::Proofs;
use super::protocol::{Abilities, PageParams, SHOW_COMMAND};
use super::session::{Event, Inbox, Session};
use super::snapshot::Snapshot;
use super::{actions, completion, hover, lenses, symbols};

/// LSP's code for a well-formed request that could not be carried out.
const REQUEST_FAILED: i64 = -32803;

pub struct Backend {
    session: Inbox,
    outbox: Outbox,
    /// Counts the changes to documents, which outdate the positions in any answer under way.
    revision: AtomicU64,
    buffers: Mutex<Buffers>,
    proofs: Proofs,
    ending: Ending,
    was_shut_down: Arc<AtomicBool>,
}

impl Backend {
    pub fn new(
        client: Client,
        options: Options,
        proofs: Proofs,
        ending: Ending,
        was_shut_down: Arc<AtomicBool>,
    ) -> Self {
        let (sender, messages) = tokio::sync::mpsc::unbounded_channel();
        tokio::spawn(outbox::deliver(client, messages));
        let outbox = Outbox(sender);
        Self {
            session: Session::start(options, outbox.clone()),
            outbox,
            revision: AtomicU64::new(0),
            buffers: Mutex::default(),
            proofs,
            ending,
            was_shut_down,
        }
    }

    pub async fn page(&self, params: PageParams) -> Result<Option<String>> {
        let rule = forelink_engine::rules().find(|rule| Some(rule.name) == params.rule());
        Ok(rule.map(forelink_engine::manual::rule_page))
    }

    pub async fn malformed(&self, message: Malformed) -> Result<()> {
        Err(message.into_error())
    }

    fn buffers(&self) -> MutexGuard<'_, Buffers> {
        self.buffers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tell(&self, document: &Uri, event: impl FnOnce(FilePath) -> Event) {
        if let Some(path) = path_of(document) {
            self.session.send(event(path));
        }
    }

    /// Answers from an analysis of all that came before the request. A panic costs only this answer.
    async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&Snapshot) -> T + Send + 'static,
    ) -> Result<T> {
        let revision = self.revision.load(Ordering::Relaxed);
        let still_stands = || {
            (self.revision.load(Ordering::Relaxed) == revision)
                .then_some(())
                .ok_or_else(Error::content_modified)
        };
        let (reply, snapshot) = tokio::sync::oneshot::channel();
        self.session.send(Event::Ask(reply));
        let snapshot = snapshot.await.map_err(|_| Error::internal_error())?;
        still_stands()?;
        let answer = tokio::task::spawn_blocking(move || question(&snapshot)).await;
        still_stands()?;
        answer.map_err(|_| Error::internal_error())
    }
}

impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let abilities = Abilities::of(&params.capabilities);
        #[expect(deprecated, reason = "editors without workspace folders still send only this")]
        let root = params.root_uri.as_ref().and_then(path_of);
        let folders = params.workspace_folders.as_deref().map(paths_of).filter(|folders| !folders.is_empty());
        self.buffers().encoding = abilities.encoding;
        if let Some(client) = params.process_id {
            self.ending.follow_process(client);
        }
        self.session.send(Event::Initialize(abilities));
        self.session.send(Event::Settings(params.initialization_options.unwrap_or_default()));
        self.session.send(Event::Folders {
            added: folders.unwrap_or_else(|| Vec::from_iter(root)),
            removed: Vec::new(),
        });

        let server_info =
            ServerInfo { name: "forelink".to_owned(), version: Some(env!("CARGO_PKG_VERSION").to_owned()) };
        Ok(InitializeResult {
            capabilities: capabilities(abilities.encoding),
            server_info: Some(server_info),
            ..Default::default()
        })
    }

    async fn initialized(&self, _: InitializedParams) {
        self.session.send(Event::Initialized);
    }

    async fn shutdown(&self) -> Result<()> {
        self.was_shut_down.store(true, Ordering::Relaxed);
        Ok(())
    }

    async fn did_open(&self, DidOpenTextDocumentParams { text_document }: DidOpenTextDocumentParams) {
        self.tell(&text_document.uri, |path| {
            Event::Opened(path, self.buffers().open(path, text_document.text, text_document.version))
        });
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let VersionedTextDocumentIdentifier { uri, version } = params.text_document;
        let Some(path) = path_of(&uri) else { return };
        let Some(document) = self.buffers().change(path, params.content_changes, version) else { return };
        self.revision.fetch_add(1, Ordering::Relaxed);
        self.proofs.cancel_all();
        self.session.send(Event::Changed(path, document));
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.tell(&params.text_document.uri, Event::Saved);
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.tell(&params.text_document.uri, |path| {
            self.buffers().close(path);
            Event::Closed(path)
        });
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.session.send(Event::Settings(params.settings));
    }

    async fn did_change_workspace_folders(
        &self,
        DidChangeWorkspaceFoldersParams { event }: DidChangeWorkspaceFoldersParams,
    ) {
        self.session
            .send(Event::Folders { added: paths_of(&event.added), removed: paths_of(&event.removed) });
    }

    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        self.session
            .send(Event::Disk(params.changes.iter().filter_map(|change| path_of(&change.uri)).collect()));
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        let found =
            self.ask(move |snapshot| snapshot.definitions(&params.text_document_position_params)).await?;
        Ok((!found.is_empty()).then(|| found.into()))
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        self.ask(move |snapshot| Some(snapshot.references(&params.text_document_position, params.context)))
            .await
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        self.ask(move |snapshot| hover::hover(snapshot, &params.text_document_position_params)).await
    }

    async fn prepare_rename(&self, at: TextDocumentPositionParams) -> Result<Option<PrepareRenameResponse>> {
        self.ask(move |snapshot| symbols::renamable(snapshot, &at).map(PrepareRenameResponse::Range)).await
    }

    async fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        let (_running, control) = self.proofs.start();
        let outcome = self.ask(move |snapshot| symbols::rename(snapshot, &params, &control)).await?;
        outcome.transpose().map_err(|reason| Error {
            code: ErrorCode::ServerError(REQUEST_FAILED),
            message: format!("forelink renamed nothing: {reason}").into(),
            data: None,
        })
    }

    async fn symbol(&self, params: WorkspaceSymbolParams) -> Result<Option<WorkspaceSymbolResponse>> {
        self.ask(move |snapshot| Some(symbols::in_workspace(snapshot, &params.query).into())).await
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        // An editor asks after every edit, and a source need not wait for its analysis to hear that there is none.
        let Some(file) = path_of(&params.text_document.uri).filter(|&file| Language::of(file).is_none())
        else {
            return Ok(None);
        };
        self.ask(move |snapshot| symbols::outline(snapshot, file)).await
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position;
        let Some(file) = path_of(&text_document.uri) else { return Ok(None) };
        let Some(text) = self.buffers().text(file) else { return Ok(None) };
        let answer =
            move |snapshot: &Snapshot| completion::list(snapshot, file, &text, position).map(Into::into);

        // What is being typed changes no candidate, so its analysis is not waited for.
        let latest = self.session.latest().filter(|latest| self.buffers().differ_only_in(file, &latest.tabs));
        match latest {
            Some(latest) => tokio::task::spawn_blocking(move || answer(&latest))
                .await
                .map_err(|_| Error::internal_error()),
            None => self.ask(answer).await,
        }
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        self.ask(move |snapshot| Some(lenses::lenses(snapshot, path_of(&params.text_document.uri)?))).await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let (_running, control) = self.proofs.start();
        self.ask(move |snapshot| {
            Some(actions::actions(snapshot, &params, &control).into_iter().map(Into::into).collect())
        })
        .await
    }

    async fn code_action_resolve(&self, action: CodeAction) -> Result<CodeAction> {
        let (_running, control) = self.proofs.start();
        self.ask(move |snapshot| actions::resolve(snapshot, action, &control)).await
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let text =
            params.arguments.first().and_then(Value::as_str).filter(|_| params.command == SHOW_COMMAND);
        let text = text.ok_or_else(|| {
            Error::invalid_params(format!("the one command is {SHOW_COMMAND}, with a text"))
        })?;
        self.outbox.send(Outgoing::Show(MessageType::INFO, text.to_owned()));
        Ok(None)
    }
}

fn paths_of(folders: &[WorkspaceFolder]) -> Vec<FilePath> {
    folders.iter().filter_map(|folder| path_of(&folder.uri)).collect()
}

fn capabilities(encoding: Encoding) -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(TextDocumentSyncSaveOptions::Supported(true)),
        ..Default::default()
    };

    let actions = CodeActionOptions {
        code_action_kinds: Some(actions::KINDS.into()),
        resolve_provider: Some(true),
        ..Default::default()
    };

    let folders = WorkspaceFoldersServerCapabilities {
        supported: Some(true),
        change_notifications: Some(OneOf::Left(true)),
    };

    ServerCapabilities {
        position_encoding: Some(match encoding {
            Encoding::Utf8 => PositionEncodingKind::UTF8,
            Encoding::Utf16 => PositionEncodingKind::UTF16,
        }),
        text_document_sync: Some(sync.into()),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        hover_provider: Some(true.into()),
        rename_provider: Some(OneOf::Right(RenameOptions {
            prepare_provider: Some(true),
            work_done_progress_options: Default::default(),
        })),
        workspace_symbol_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(completion::TRIGGERS.map(str::to_owned).into()),
            ..Default::default()
        }),
        code_action_provider: Some(actions.into()),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(false) }),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: vec![SHOW_COMMAND.to_owned()],
            ..Default::default()
        }),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: Some(folders),
            ..Default::default()
        }),
        ..Default::default()
    }
}
