//! The log that `FORELINK_LOG` turns on. It goes to stderr, since stdout holds the report or the protocol.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::failure::say;

const VARIABLE: &str = "FORELINK_LOG";

pub fn start() {
    let wanted = std::env::var(VARIABLE).unwrap_or_default();
    if wanted.is_empty() {
        return;
    }
    let Ok(level) = wanted.parse::<LevelFilter>() else {
        say(&format!(
            "forelink: {VARIABLE} takes off, error, warn, info, debug or trace, and not `{wanted}`"
        ));
        return;
    };

    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_target(false)
        // It would panic on a closed stderr.
        .log_internal_errors(false);
    // The protocol library would log whole documents.
    let own_crates = Targets::new().with_target("forelink", level);
    let _ = tracing_subscriber::registry().with(lines).with(own_crates).try_init();

    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), ?arguments, "started");
}
