//! Stops the proofs that nobody waits for any more: after a cancel, an edit, or the client's end.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::task::{Context, Poll, ready};

use forelink_engine::Control;
use tokio::io::{AsyncRead, ReadBuf};

/// The requests that are proving fixes.
#[derive(Clone, Default)]
pub struct Proofs(Arc<Mutex<Vec<Weak<Control>>>>);

/// A cancelled request's handler is dropped, and this with it.
pub struct Running(Arc<Control>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Proofs {
    pub fn start(&self) -> (Running, Arc<Control>) {
        let control = Arc::new(Control::default());
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&control));
        (Running(control.clone()), control)
    }

    pub fn cancel_all(&self) {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.iter().filter_map(Weak::upgrade).for_each(|control| control.cancel());
    }

    pub fn cancelled_at_end_of<Input>(&self, input: Input) -> WatchedInput<Input> {
        WatchedInput { input, proofs: self.clone() }
    }
}

pub struct WatchedInput<Input> {
    input: Input,
    proofs: Proofs,
}

impl<Input: AsyncRead + Unpin> AsyncRead for WatchedInput<Input> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let filled = buffer.filled().len();
        let outcome = ready!(Pin::new(&mut self.input).poll_read(context, buffer));
        if buffer.filled().len() == filled && buffer.remaining() > 0 {
            self.proofs.cancel_all();
        }
        Poll::Ready(outcome)
    }
}
