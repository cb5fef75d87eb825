//! Room for the server's own threads, on a login node that limits a user's processes.

use std::io;
use std::sync::RwLock;
use std::thread;

/// For input, output, the session, the client's process, the watcher and inotify.
const OWN_THREADS: usize = 6;

/// Runs `start_workers` while the places of the server's own threads are held, so that the workers leave them free.
pub fn with_room_kept(start_workers: impl FnOnce()) -> io::Result<()> {
    let gate = RwLock::new(());
    thread::scope(|scope| {
        let closed = gate.write();
        let mut holders = Vec::new();
        for _ in 0..OWN_THREADS {
            holders.push(thread::Builder::new().spawn_scoped(scope, || drop(gate.read()))?);
        }
        start_workers();

        // Only a thread that has been joined has given its place back.
        drop(closed);
        for holder in holders {
            let _ = holder.join();
        }
        Ok(())
    })
}
