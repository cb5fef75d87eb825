//! Reads the client's messages. The protocol library would stop at the first malformed one, so it gets none.

use std::io::{self, BufRead, Read};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tower_lsp_server::jsonrpc::{Error, Id, Request, Response};

/// The request that takes a malformed message's place, so that the error is sent in its turn.
pub const MALFORMED: &str = "forelink/malformed";

const LENGTH_HEADER: &str = "content-length:";
/// How often to look whether a client that named its process is still there.
const CLIENT_POLL: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct Malformed {
    is_json: bool,
    reason: String,
}

impl Malformed {
    pub fn into_error(self) -> Error {
        let error = if self.is_json { Error::invalid_request() } else { Error::parse_error() };
        Error { message: format!("{}: {}", error.message, self.reason).into(), ..error }
    }
}

/// Well-formed messages. An empty one is the end.
pub struct Input {
    messages: UnboundedReceiver<Vec<u8>>,
    current: io::Cursor<Vec<u8>>,
}

/// Says that the client has gone.
#[derive(Clone)]
pub struct Ending {
    messages: UnboundedSender<Vec<u8>>,
    notify: std::sync::Arc<tokio::sync::Notify>,
}

impl Ending {
    fn end(&self) {
        let _ = self.messages.send(Vec::new());
        self.notify.notify_one();
    }

    pub async fn has_come(&self) {
        self.notify.notified().await;
    }

    /// A child of the editor may keep our input open after the editor has been killed.
    pub fn follow_process(&self, id: u32) {
        // A client in a container or on another host has no process here.
        if !is_running(id) {
            return;
        }
        let ending = self.clone();
        std::thread::spawn(move || {
            while is_running(id) {
                std::thread::sleep(CLIENT_POLL);
            }
            ending.end();
        });
    }
}

fn is_running(id: u32) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
    status.rsplit_once(") ").is_some_and(|(_, fields)| !fields.starts_with(['Z', 'X']))
}

pub fn from_stdin() -> (Input, Ending) {
    let (sender, messages) = unbounded_channel();
    let ending = Ending { messages: sender, notify: Default::default() };
    let own = ending.clone();
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Some(body) = next_body(&mut stdin) {
            let body = well_formed(&body);
            let _ = own.messages.send(format!("Content-Length: {}\r\n\r\n{body}", body.len()).into_bytes());
        }
        own.end();
    });
    (Input { messages, current: io::Cursor::default() }, ending)
}

impl AsyncRead for Input {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.current.fill_buf()?.is_empty() {
            self.current = io::Cursor::new(ready!(self.messages.poll_recv(context)).unwrap_or_default());
        }
        let count = self.current.read(buffer.initialize_unfilled())?;
        buffer.advance(count);
        Poll::Ready(Ok(()))
    }
}

/// `None` at the end of the input. What stands before a length is passed over, so a wrong length costs one message.
fn next_body(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line).ok().filter(|&count| count > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();

        if let Some((_, value)) = line.rsplit_once(LENGTH_HEADER) {
            length = Some(value.trim().parse().unwrap_or(0));
        } else if let Some(length) = length.filter(|_| line.trim().is_empty()) {
            let mut body = Vec::new();
            let count = input.by_ref().take(length).read_to_end(&mut body).ok()?;
            return (count as u64 == length).then_some(body);
        }
    }
}

/// A buffer's stray bytes become U+FFFD, since to drop the message would put the buffer out of step.
fn well_formed(body: &[u8]) -> String {
    let text = without_lone_surrogates(String::from_utf8_lossy(body).into_owned());
    let (id, malformed) = match serde_json::from_str::<Value>(&text) {
        Err(error) => (Id::Null, Malformed { is_json: false, reason: error.to_string() }),
        Ok(message) => {
            let is_reply = message.get("method").is_none() && Response::deserialize(&message).is_ok();
            let reason = match Request::deserialize(&message) {
                _ if is_reply => return text,
                Ok(request) if !request.method().is_empty() && message.is_object() => return text,
                Ok(_) => "it has no method".to_owned(),
                Err(error) => error.to_string(),
            };
            (Id::deserialize(&message["id"]).unwrap_or(Id::Null), Malformed { is_json: true, reason })
        }
    };
    json!({ "jsonrpc": "2.0", "id": id, "method": MALFORMED, "params": malformed }).to_string()
}

/// JavaScript's strings may hold half of a UTF-16 pair, and Rust's may not.
fn without_lone_surrogates(mut json: String) -> String {
    let unit_at =
        |json: &str, at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut from = 0;
    while let Some(at) =
        json.as_bytes().get(from..).and_then(|rest| rest.iter().position(|&byte| byte == b'\\'))
    {
        let at = from + at;
        from = at + 2;
        match (unit_at(&json, at), unit_at(&json, at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => from = at + 12,
            (Some(0xd800..0xe000), _) => json.replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    json
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_half_a_pair_is_replaced() {
        let json = r"\ud83d\ude80 \ud83d \ude80 \\ud83d \é".to_owned();
        assert_eq!(without_lone_surrogates(json), r"\ud83d\ude80 \ufffd \ufffd \\ud83d \é");
    }

    #[test]
    fn the_message_after_a_wrong_length_is_found() {
        let mut input =
            "Content-Length: 1\r\n\r\n{}Content-Length: 2\r\nX: y\r\n\r\n[]Content-Length: 9\r\n\r\n{"
                .as_bytes();
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| next_body(&mut input))), [&b"{"[..], b"[]"]);
    }
}
