//! The language server.
//!
//! One thread, the [`session`], owns all state and takes events in the order in which they arrived. A request asks
//! it for a [`snapshot`] and is answered from that on another thread, so proving a fix never holds up typing.

mod actions;
mod backend;
mod buffer;
mod completion;
mod diagnostics;
mod hover;
mod input;
mod interface;
mod lenses;
mod markdown;
mod outbox;
mod positions;
mod project;
mod proofs;
mod protocol;
mod publisher;
mod session;
mod settings;
mod snapshot;
mod status;
mod symbols;
mod tabs;
mod threads;
mod watch;
mod wording;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backend::Backend;
use forelink_engine::Options;
use tower_lsp_server::{LspService, Server};

/// The server often shares a login node with dozens of users.
const DEFAULT_JOBS: usize = 2;
/// A notification waits while this many requests are open, so it is far above any editor's use.
const MAX_OPEN_REQUESTS: usize = 4096;
/// Requests run the linker, which recurses as it does on the engine's own threads.
const STACK_BYTES: usize = 64 << 20;
/// Once the client has gone, the requests that it had made get this long to be answered.
const LAST_ANSWERS: Duration = Duration::from_secs(2);

pub fn serve(options: Options) -> ExitCode {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    if let Err(error) = threads::with_room_kept(|| forelink_engine::set_jobs(DEFAULT_JOBS.min(cores))) {
        eprintln!("forelink: the server could not start its threads ({error}). `ulimit -u` shows the limit");
        return ExitCode::FAILURE;
    }
    let runtime = match tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .thread_stack_size(STACK_BYTES)
        .build()
    {
        Ok(runtime) => runtime,
        Err(error) => {
            eprintln!("forelink: the server could not start: {error}");
            return ExitCode::FAILURE;
        }
    };

    let was_shut_down = Arc::new(AtomicBool::new(false));
    runtime.block_on(async {
        let proofs = proofs::Proofs::default();
        let (input, ending) = input::from_stdin();
        let backend =
            |client| Backend::new(client, options, proofs.clone(), ending.clone(), was_shut_down.clone());
        let (service, socket) = LspService::build(backend)
            .custom_method(protocol::PAGE_REQUEST, Backend::page)
            .custom_method(input::MALFORMED, Backend::malformed)
            .finish();

        let server = Server::new(input, tokio::io::stdout(), socket).concurrency_level(MAX_OPEN_REQUESTS);
        let client_has_gone = async {
            ending.has_come().await;
            proofs.cancel_all();
            tokio::time::sleep(LAST_ANSWERS).await;
        };
        tokio::select! {
            () = server.serve(service) => {}
            () = client_has_gone => {}
        }
    });

    // Dropping the runtime would wait for the answers that are still being worked out.
    runtime.shutdown_background();
    if was_shut_down.load(Ordering::Relaxed) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
