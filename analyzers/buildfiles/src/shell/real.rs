//! The one place that starts a process: a substitution that cannot be predicted, under `--allow-shell`.

use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use forelink_model::{Environment, FilePath, Gap, GapKind, Span};

use super::{Captured, Status};
use crate::recorder::program_name;
use crate::traced::Traced;

const TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// Replaces a result that is in doubt by what the real shell gives.
pub fn settle(
    captured: &mut Captured,
    shell: &str,
    line: &Traced,
    folder: FilePath,
    environment: &Environment,
    span: Span,
) {
    if (captured.output.doubt().is_none() && captured.status.doubt.is_none()) || line.unknown_gap().is_some()
    {
        return;
    }

    let known = environment.variables.iter().filter(|(_, value)| !value.is_unknown());
    let mut command = Command::new(shell);
    command.args(["-c", line.as_str()]).current_dir(folder.as_path());
    command.envs(known.map(|(name, value)| (name.as_str(), value.as_str())));
    let result = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    *captured = match result.map_err(|error| format!("could not be started ({error})")).and_then(finish) {
        Ok((output, code)) => {
            Captured { output: line.derive(output, span), status: Status { code, doubt: None } }
        }
        Err(reason) => {
            let gap = Gap::new(
                GapKind::CommandNotRun,
                program_name(line.as_str().split_whitespace().next().unwrap_or_default()),
                span,
                format!("`{}` {reason}", line.as_str().trim()),
            )
            .settled_by("see that it runs on this machine")
            .shared();
            Captured {
                output: Traced::unknown(line.as_str(), gap.clone()),
                status: Status::assumed_success(gap),
            }
        }
    };
}

fn finish(mut child: Child) -> Result<(String, u8), String> {
    let deadline = Instant::now() + TIME_LIMIT;
    let (sender, receiver) = mpsc::channel();
    if let Some(pipe) = child.stdout.take() {
        // The reader is never joined: a grandchild may hold the pipe open past the limit.
        let reader = std::thread::Builder::new().spawn(move || {
            let mut bytes = Vec::new();
            sender.send(pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).map(|_| bytes)).ok();
        });
        if let Err(error) = reader {
            child.kill().and_then(|()| child.wait()).ok();
            return Err(format!("could not be followed ({error})"));
        }
    }

    let output = receiver
        .recv_timeout(TIME_LIMIT)
        .ok()
        .and_then(Result::ok)
        .filter(|bytes| (bytes.len() as u64) < MAX_OUTPUT_BYTES);

    while let Some(bytes) = output.as_ref().filter(|_| Instant::now() < deadline) {
        if let Ok(Some(status)) = child.try_wait() {
            return Ok((
                String::from_utf8_lossy(bytes).into_owned(),
                status.code().map_or(1, |code| code as u8),
            ));
        }
        std::thread::sleep(Duration::from_millis(1));
    }

    child.kill().and_then(|()| child.wait()).ok();
    Err(format!(
        "ran past the limit of {} seconds or {} MiB of output",
        TIME_LIMIT.as_secs(),
        MAX_OUTPUT_BYTES >> 20
    ))
}
