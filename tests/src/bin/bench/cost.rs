//! What a command costs, with all that it starts.

use std::io;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub wall: Duration,
    pub cpu: Duration,
    /// Of the largest single process.
    pub peak_bytes: u64,
}

impl Cost {
    /// The median of each measure. A status other than 0 or 1 means that the work was not done.
    pub fn of(command: &mut Command, runs: usize) -> io::Result<Self> {
        command.stdin(Stdio::null()).stdout(Stdio::null());
        let mut run = || {
            let start = Instant::now();
            let ended = command.spawn()?.wait4()?;
            if !matches!(ended.status.code(), Some(0 | 1)) {
                return Err(io::Error::other(format!("{command:?} ended with {}", ended.status)));
            }
            Ok(Self {
                wall: start.elapsed(),
                cpu: ended.rusage.utime + ended.rusage.stime,
                peak_bytes: ended.rusage.maxrss,
            })
        };
        let costs = (0..runs.max(1)).map(|_| run()).collect::<io::Result<Vec<_>>>()?;
        Ok(Self {
            wall: percentile(costs.iter().map(|cost| cost.wall), 50),
            cpu: percentile(costs.iter().map(|cost| cost.cpu), 50),
            peak_bytes: percentile(costs.iter().map(|cost| cost.peak_bytes), 50),
        })
    }
}

impl std::fmt::Display for Cost {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:.1?} wall, {:.1?} CPU, {} MB", self.wall, self.cpu, self.peak_bytes / 1_000_000)
    }
}

pub fn percentile<T: Ord + Copy + Default>(values: impl IntoIterator<Item = T>, percent: usize) -> T {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable();
    values.get((values.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or_default()
}
