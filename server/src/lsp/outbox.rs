//! What the session says to the editor unasked. It is sent in order, and the session never waits for it.

use std::sync::Arc;
use std::time::Duration;

use forelink_engine::Control;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::sync::oneshot;
use tower_lsp_server::Client;
use tower_lsp_server::ls_types::{Diagnostic, MessageType, ProgressToken, Uri};

use super::protocol::{FilesRead, Status};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

pub enum Outgoing {
    Diagnostics(Uri, Vec<Diagnostic>),
    Status(Status),
    FilesRead(FilesRead),
    Log(MessageType, String),
    Show(MessageType, String),
    /// Progress is shown until the sender of this channel is dropped.
    Progress(Arc<Control>, oneshot::Receiver<()>),
    RefreshLenses,
}

#[derive(Clone)]
pub struct Outbox(pub UnboundedSender<Outgoing>);

impl Outbox {
    pub fn send(&self, message: Outgoing) {
        // It fails only once the editor is gone.
        let _ = self.0.send(message);
    }

    pub fn log(&self, level: MessageType, text: impl Into<String>) {
        self.send(Outgoing::Log(level, text.into()));
    }
}

/// Requests run as tasks of their own, so that an editor which does not answer one holds up nothing.
pub async fn deliver(client: Client, mut messages: UnboundedReceiver<Outgoing>) {
    while let Some(message) = messages.recv().await {
        match message {
            Outgoing::Diagnostics(uri, list) => client.publish_diagnostics(uri, list, None).await,
            Outgoing::Status(status) => client.send_notification::<Status>(status).await,
            Outgoing::FilesRead(files) => client.send_notification::<FilesRead>(files).await,
            Outgoing::Log(level, text) => client.log_message(level, text).await,
            Outgoing::Show(level, text) => client.show_message(level, text).await,
            Outgoing::Progress(control, ended) => {
                drop(tokio::spawn(show_progress(client.clone(), control, ended)))
            }
            Outgoing::RefreshLenses => {
                let client = client.clone();
                tokio::spawn(async move { client.code_lens_refresh().await });
            }
        }
    }
}

async fn show_progress(client: Client, control: Arc<Control>, mut ended: oneshot::Receiver<()>) {
    let token = ProgressToken::String(format!("forelink/{}", client.next_request_id()));
    if client.create_work_done_progress(token.clone()).await.is_ok() {
        let progress = client.progress(token, "forelink").with_message("predicting the build").begin().await;
        while tokio::time::timeout(PROGRESS_INTERVAL, &mut ended).await.is_err() {
            let (done, total) = control.progress();
            progress.report(format!("{done} of {total} sources")).await;
        }
        progress.finish().await;
    }
}
