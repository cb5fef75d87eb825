//! The bound on memory. Past it, what has not been read yet becomes a gap.

use std::sync::Arc;

use forelink_model::{Environment, FilePath, Gap, GapKind, Span};

const VARIABLE: &str = "FORELINK_MAX_MEMORY";
const USUAL_MEGABYTES: u64 = 4096;

/// `/proc/self/statm` counts in pages, which are at least this large.
const PAGES_PER_MEGABYTE: u64 = 256;

/// Asking the system costs about as much as reading a small source, so only one source in so many does.
pub(crate) const SOURCES_PER_LOOK: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct MemoryBound {
    megabytes: u64,
}

impl MemoryBound {
    pub fn of(environment: &Environment) -> Self {
        let given = environment.variables.get(&VARIABLE.into()).and_then(|word| word.as_str().parse().ok());
        Self { megabytes: given.unwrap_or(USUAL_MEGABYTES) }
    }

    /// Never, on a system that does not tell.
    pub fn is_passed(self) -> bool {
        let counts = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
        let resident = counts.split(' ').nth(1).and_then(|pages| pages.parse::<u64>().ok());
        resident.is_some_and(|pages| pages / PAGES_PER_MEGABYTE >= self.megabytes)
    }

    /// One gap serves all that a build leaves unread.
    pub fn gap(self, build_file: FilePath) -> Arc<Gap> {
        let message = format!(
            "forelink holds more than its limit of {} MB, so it read no more of this build",
            self.megabytes
        );
        let gap = Gap::new(GapKind::LimitReached, VARIABLE, Span::at(build_file, 0), message);
        gap.settled_by(format!("check one build or folder at a time, or raise {VARIABLE}")).shared()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn past_the_bound_sources_are_a_gap_and_no_error() {
        let project =
            Project::new("--- build.sh\ngcc a.c\n--- a.c\nvoid gone(void);\nint main(void) { gone(); }\n");
        project.check().only("link/undefined-symbol");

        let checked = project.env(super::VARIABLE, "1").check();
        assert!(
            checked.findings.is_empty() && checked.gaps.iter().any(|gap| gap.contains("limit of 1 MB")),
            "{checked:?}"
        );
    }
}
