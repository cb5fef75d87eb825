//! Stops the proofs that nobody waits for any more: after a cancel, an edit, or the client's end.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use forelink_engine::Control;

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
}
