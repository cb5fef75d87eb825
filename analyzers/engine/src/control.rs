//! Threads, cancellation, progress and timings.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

pub(crate) use crate::panics::contained;

/// The evaluators and parsers recurse as deeply as their limits allow.
const STACK_BYTES: usize = 64 << 20;

static POOL: OnceLock<Option<rayon::ThreadPool>> = OnceLock::new();

/// Sets the number of threads, where 0 is one for each core. Only a call before the first analysis counts.
pub fn set_jobs(jobs: usize) {
    pool(jobs);
}

fn pool(jobs: usize) -> Option<&'static rayon::ThreadPool> {
    POOL.get_or_init(|| start_pool(jobs)).as_ref()
}

/// A login node may allow few threads, or none but the one that is running.
fn start_pool(jobs: usize) -> Option<rayon::ThreadPool> {
    let start = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
    let halves = std::iter::successors(Some(jobs), |&threads| {
        let tried =
            if threads == 0 { std::thread::available_parallelism().map_or(1, usize::from) } else { threads };
        (tried > 1).then_some(tried / 2)
    });
    let mut attempts = halves.map(start).chain([start(1).use_current_thread()]);
    attempts.find_map(|attempt| attempt.build().ok())
}

pub(crate) fn on_workers<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match pool(0) {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Discovery,
    BuildFiles,
    Sources,
    Links,
    Fixes,
}

impl Phase {
    pub const ALL: [Self; 5] = [Self::Discovery, Self::BuildFiles, Self::Sources, Self::Links, Self::Fixes];

    pub fn title(self) -> &'static str {
        match self {
            Self::Discovery => "discovery",
            Self::BuildFiles => "build files",
            Self::Sources => "sources",
            Self::Links => "links and rules",
            Self::Fixes => "proving fixes",
        }
    }
}

/// Lets another thread watch or stop an analysis.
#[derive(Debug, Default)]
pub struct Control {
    cancelled: AtomicBool,
    sources_done: AtomicUsize,
    sources_total: AtomicUsize,
    nanoseconds: [AtomicU64; Phase::ALL.len()],
}

impl Control {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// How many sources have been read, and how many are known so far.
    pub fn progress(&self) -> (usize, usize) {
        (self.sources_done.load(Relaxed), self.sources_total.load(Relaxed))
    }

    /// The wall time spent in a phase.
    pub fn time_in(&self, phase: Phase) -> Duration {
        Duration::from_nanos(self.nanoseconds[phase as usize].load(Relaxed))
    }

    pub fn timed<T>(&self, phase: Phase, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();

        let time = start.elapsed();
        self.nanoseconds[phase as usize].fetch_add(time.as_nanos() as u64, Relaxed);
        tracing::debug!(phase = phase.title(), ?time, "finished a phase");
        result
    }

    pub(crate) fn expect_sources(&self, count: usize) {
        self.sources_total.fetch_add(count, Relaxed);
    }

    pub(crate) fn finish_source(&self) {
        self.sources_done.fetch_add(1, Relaxed);
    }
}
