//! A source that several builds compile with the same flags is read once.

use std::sync::Arc;

use forelink_model::{FilePath, Files, SourceConfig};
use rustc_hash::{FxHashMap, FxHashSet};

use super::sources::{Job, Product};
use super::{CheckedBuild, Planned};
use crate::setup::Configuration;

/// All that a product depends on apart from files. Where the compiler runs and writes is no part of it.
#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    toolchain: usize,
    source: FilePath,
    config: &'a SourceConfig,
}

impl<'a> Key<'a> {
    fn new(configuration: &Configuration, job: &'a Job) -> Self {
        let toolchain = Arc::as_ptr(&configuration.toolchain).addr();
        Self { toolchain, source: job.source, config: &job.config }
    }
}

/// The products of the builds that are compiled so far, for the jobs that a later build repeats.
#[derive(Default)]
pub(super) struct Twins<'a> {
    products: FxHashMap<Key<'a>, Option<Arc<Product>>>,
    /// For each plan, whether it repeats a job of an earlier one.
    repeats: Vec<bool>,
}

impl<'a> Twins<'a> {
    pub fn among(plans: &[&'a Planned]) -> Self {
        let mut twins = Self { repeats: vec![false; plans.len()], ..Self::default() };
        if plans.len() < 2 {
            return twins;
        }

        let mut seen = FxHashSet::default();
        for (position, planned) in plans.iter().enumerate() {
            let keys = || planned.jobs.list.iter().map(|job| Key::new(&planned.configuration, job));
            for key in keys().filter(|key| seen.contains(key)) {
                twins.repeats[position] = true;
                twins.products.insert(key, None);
            }
            seen.extend(keys());
        }
        twins
    }

    pub fn must_wait(&self, plan: usize) -> bool {
        self.repeats[plan]
    }

    /// `build` is what became of `planned`.
    pub fn learn(&mut self, planned: &'a Planned, build: &CheckedBuild) {
        if self.products.is_empty() {
            return;
        }
        for (job, product) in planned.jobs.list.iter().zip(build.compiled.products()) {
            if let Some(wanted) = self.products.get_mut(&Key::new(&planned.configuration, job)) {
                *wanted = Some(product.clone());
            }
        }
    }

    /// Two builds may generate different headers under one name, so `files` must answer as the other's did.
    pub fn find(&self, configuration: &Configuration, job: &'a Job, files: &Files) -> Option<Arc<Product>> {
        let product = self.products.get(&Key::new(configuration, job))?.as_ref()?;
        product.reads.hold(files).then(|| product.clone())
    }
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn builds_that_generate_different_headers_do_not_share_an_object() {
        let script = |value: u8| {
            format!("#!/bin/sh\necho '#define SPLIT {value}' > config.h\ngcc -c main.c\ngcc main.o -o app\n")
        };
        let project = Project::new(
            "--- main.c\n#include \"config.h\"\nvoid half(void);\nint main(void) {\n#if SPLIT\nhalf();\n#endif\n}\n",
        );
        let count = |first: u8, second: u8| {
            let scripts = format!("--- a.sh\n{}--- b.sh\n{}", script(first), script(second));
            project.clone().with(&scripts).check().findings.len()
        };
        assert_eq!([count(0, 0), count(0, 1), count(1, 0)], [0, 1, 1]);
    }
}
