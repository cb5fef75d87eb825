//! A progress line on a terminal, for runs that take long enough to need one.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use forelink_engine::Control;

const INTERVAL: Duration = Duration::from_millis(300);
const CLEAR_LINE: &str = "\r\x1b[K";

pub fn shown_during<T>(control: &Control, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() || std::env::var_os("TERM").is_some_and(|name| name == "dumb") {
        return work();
    }

    let (working, finished) = channel::<()>();
    std::thread::scope(|scope| {
        // Where no thread can be started, the work goes on unseen.
        let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
            while finished.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let _ = match control.progress() {
                    (_, 0) => write!(std::io::stderr(), "{CLEAR_LINE}Reading build files"),
                    (done, all) if done < all => {
                        write!(std::io::stderr(), "{CLEAR_LINE}Reading sources: {done} of {all}")
                    }
                    _ => write!(std::io::stderr(), "{CLEAR_LINE}Checking links and fixes"),
                };
            }
            let _ = write!(std::io::stderr(), "{CLEAR_LINE}");
        });
        let _working = working;
        work()
    })
}
