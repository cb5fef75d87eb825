//! Turns sources into objects: each once for its flags, and Fortran in the order of its modules.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use forelink_model::{
    FilePath, Files, Language, Name, Object, Passing, Reader, Reads, SourceConfig, Span, Step, shape_of,
};
use forelink_sources::fortran::{self, Module, Unit};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Round;
use super::modules::{Goals, module_writers};
use super::twins::Twins;
use crate::control::contained;
use crate::memory::SOURCES_PER_LOOK;
use crate::setup::Configuration;

/// A source under one set of flags.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Job {
    pub source: FilePath,
    pub config: Arc<SourceConfig>,
    /// Where the compiler runs, and where it writes modules.
    pub folder: FilePath,
    pub module_folder: FilePath,
}

impl Job {
    pub fn of(step: &Step) -> Option<Self> {
        let compile = step.compile()?;
        let (folder, module_folder) = (step.command.folder, compile.module_folder);
        Some(Self { source: compile.source, config: compile.config.clone(), folder, module_folder })
    }

    /// For a source that no command compiles.
    pub fn alone(source: FilePath, config: SourceConfig) -> Self {
        Self { source, config: Arc::new(config), folder: source.parent(), module_folder: source.parent() }
    }
}

/// Distinct jobs, in the order of the plan.
#[derive(Default)]
pub(super) struct Jobs {
    pub list: Vec<Job>,
    pub goals: Goals,
    index: FxHashMap<Job, usize>,
}

impl Jobs {
    pub fn add(&mut self, job: Job) -> usize {
        *self.index.entry(job).or_insert_with_key(|job| {
            self.list.push(job.clone());
            self.list.len() - 1
        })
    }
}

/// What one job made, and what it was made from.
pub(super) struct Product {
    pub object: Arc<Object>,
    shape: u64,
    pub reads: Reads,
    defines: Vec<Name>,
    pub uses: Vec<Name>,
    written: Vec<Digested>,
    used_digests: Vec<u64>,
}

type Digested = (Arc<Module>, u64);

/// A job after the first pass.
pub(super) enum Scanned {
    /// It may yet be stale through the modules that it uses.
    Made(Arc<Product>),
    AwaitsModules(Box<Unit>, Reads),
}

/// The products of some jobs, in their order.
pub(super) struct Compiled {
    jobs: Arc<Jobs>,
    products: Vec<Arc<Product>>,
}

impl Compiled {
    pub fn new(
        round: &Round,
        configuration: &Configuration,
        jobs: &Arc<Jobs>,
        earlier: Option<&Self>,
        twins: &Twins,
        build_file: FilePath,
    ) -> Self {
        let compiler = Compiler { round, configuration };
        round.control.expect_sources(jobs.list.len());

        let (memory, is_full, count) = (round.setup.memory, AtomicBool::new(false), AtomicUsize::new(0));
        let scan_if_there_is_room = |job: &Job| {
            if count.fetch_add(1, Ordering::Relaxed) % SOURCES_PER_LOOK == 0 && memory.is_passed() {
                is_full.store(true, Ordering::Relaxed);
            }
            if !is_full.load(Ordering::Relaxed) {
                return compiler.scan(job);
            }
            let object = Object::unknown(job.source, job.config.language, memory.gap(build_file));
            Scanned::Made(Arc::new(Product::plain(object, Reads::default())))
        };

        let first_pass = |(index, job): (usize, &Job)| {
            let kept = earlier.and_then(|earlier| earlier.find(jobs, index));
            let kept = kept.filter(|product| round.changes.leave_valid(&product.reads, round.files));
            let ready = kept.cloned().or_else(|| twins.find(configuration, job, round.files));
            let scanned = ready.map_or_else(|| scan_if_there_is_room(job), Scanned::Made);
            round.control.finish_source();
            scanned
        };
        let scanned: Vec<_> = jobs.list.par_iter().enumerate().map(first_pass).collect();
        Self { jobs: jobs.clone(), products: compiler.resolve_in_order(jobs, scanned) }
    }

    fn find(&self, jobs: &Arc<Jobs>, index: usize) -> Option<&Arc<Product>> {
        let same_jobs = Arc::ptr_eq(jobs, &self.jobs);
        self.products.get(if same_jobs { index } else { *self.jobs.index.get(&jobs.list[index])? })
    }

    pub fn jobs(&self) -> &[Job] {
        &self.jobs.list
    }

    pub fn products(&self) -> &[Arc<Product>] {
        &self.products
    }

    pub fn position(&self, job: &Job) -> Option<usize> {
        self.jobs.index.get(job).copied()
    }

    /// What a Fortran job passes to the procedures that it calls. The source is read again for this.
    pub fn passings(&self, job: usize, files: &Files, configuration: &Configuration) -> Vec<Passing> {
        let Job { source, config, .. } = &self.jobs.list[job];
        let Configuration { toolchain, headers, .. } = configuration;
        let read = || {
            let unit = fortran::scan(*source, config, toolchain, headers, &Reader::new(files));
            let written = self.products.iter().flat_map(|product| &product.written);
            let used = written.filter(|(module, _)| unit.uses.contains(&module.name));
            fortran::passings(
                &unit,
                config,
                toolchain,
                &Vec::from_iter(used.map(|(module, _)| module.clone())),
            )
        };
        contained(Span::at(*source, 0), read).unwrap_or_default()
    }

    pub fn object(&self, job: usize) -> &Arc<Object> {
        &self.products[job].object
    }

    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.products.iter().map(|product| &product.object)
    }

    pub fn shape(&self, job: usize) -> u64 {
        self.products[job].shape
    }

    pub fn shapes(&self) -> impl Iterator<Item = u64> {
        self.products.iter().map(|product| product.shape)
    }

    pub fn reads(&self) -> impl Iterator<Item = &Reads> {
        self.products.iter().map(|product| &product.reads)
    }

    /// The digest of each of these modules, as [`Compiled::compile_beside`] finds it.
    pub fn module_digests(&self, names: impl IntoIterator<Item = Name>) -> BTreeMap<Name, Option<u64>> {
        let mut digests: BTreeMap<_, _> = names.into_iter().map(|name| (name, None)).collect();
        if digests.is_empty() {
            return digests;
        }

        for (module, digest) in self.products.iter().flat_map(|product| &product.written) {
            if let Some(wanted) = digests.get_mut(&module.name) {
                wanted.get_or_insert(*digest);
            }
        }
        digests
    }

    /// The product of a job that is not among these, given their modules.
    pub fn compile_beside(&self, round: &Round, configuration: &Configuration, job: &Job) -> Arc<Product> {
        let compiler = Compiler { round, configuration };
        let scanned = compiler.scan(job);
        let written = || self.products.iter().flat_map(|product| &product.written);
        let used =
            scanned.uses().iter().filter_map(|&name| written().find(|(module, _)| module.name == name));
        let used: Vec<_> = used.cloned().collect();
        compiler.finish(job, scanned, &used)
    }
}

impl Scanned {
    pub fn defines(&self) -> &[Name] {
        match self {
            Self::Made(product) => &product.defines,
            Self::AwaitsModules(unit, _) => &unit.defines,
        }
    }

    pub fn uses(&self) -> &[Name] {
        match self {
            Self::Made(product) => &product.uses,
            Self::AwaitsModules(unit, _) => &unit.uses,
        }
    }
}

struct Compiler<'a> {
    round: &'a Round<'a>,
    configuration: &'a Configuration,
}

impl Compiler<'_> {
    fn scan(&self, job: &Job) -> Scanned {
        let Configuration { toolchain, headers, .. } = self.configuration;
        let (source, config, language) = (job.source, &*job.config, job.config.language);
        let reader = Reader::new(self.round.files);
        let made = |object, reader: Reader| Scanned::Made(Arc::new(Product::plain(object, reader.finish())));
        let unknown = |gap| Object::unknown(source, language, gap);
        if self.round.is_cancelled() {
            return made(Object::empty(source, language), reader);
        }

        tracing::debug!(source = source.as_str(), ?language, "reading a source");
        if language != Language::Fortran {
            let compile = || forelink_sources::cfamily::compile(source, config, toolchain, headers, &reader);
            return made(contained(Span::at(source, 0), compile).unwrap_or_else(unknown), reader);
        }

        match contained(Span::at(source, 0), || fortran::scan(source, config, toolchain, headers, &reader)) {
            // Most old code uses no module, and finishing it at once frees its unit.
            Ok(unit) if unit.uses.is_empty() => Scanned::Made(self.resolve(job, &unit, reader.finish(), &[])),
            Ok(unit) => Scanned::AwaitsModules(Box::new(unit), reader.finish()),
            Err(gap) => made(unknown(gap), reader),
        }
    }

    fn finish(&self, job: &Job, scanned: Scanned, used: &[Digested]) -> Arc<Product> {
        let digests = used.iter().map(|(_, digest)| digest);
        let scanned = match scanned {
            Scanned::Made(product) if !product.used_digests.iter().eq(digests) => self.scan(job),
            current => current,
        };
        match scanned {
            Scanned::Made(product) => product,
            Scanned::AwaitsModules(unit, reads) => self.resolve(job, &unit, reads, used),
        }
    }

    fn resolve(&self, job: &Job, unit: &Unit, reads: Reads, used: &[Digested]) -> Arc<Product> {
        let (modules, used_digests): (Vec<_>, _) = used.iter().cloned().unzip();
        let resolve = || fortran::resolve(unit, &job.config, &self.configuration.toolchain, &modules);
        let (object, written) = match contained(Span::at(job.source, 0), resolve) {
            Ok(compiled) => (compiled.object, compiled.modules),
            Err(gap) => (Object::unknown(job.source, Language::Fortran, gap), Vec::new()),
        };

        Arc::new(Product {
            defines: unit.defines.clone(),
            uses: unit.uses.clone(),
            written: written
                .into_iter()
                .map(|module| (module.clone(), FxBuildHasher.hash_one(module)))
                .collect(),
            used_digests,
            ..Product::plain(object, reads)
        })
    }

    /// Finishes the jobs in waves, each after those that write the modules that it uses.
    fn resolve_in_order(&self, jobs: &Jobs, scanned: Vec<Scanned>) -> Vec<Arc<Product>> {
        let writers = module_writers(jobs, &scanned);
        let mut products: Vec<Option<Arc<Product>>> = vec![None; jobs.list.len()];
        let mut waiting: Vec<_> = scanned.into_iter().enumerate().collect();

        while !waiting.is_empty() {
            let is_ready =
                |(job, _): &(usize, Scanned)| writers[*job].iter().all(|(_, by)| products[*by].is_some());
            let mut wave: Vec<_> = waiting.extract_if(.., |job| is_ready(job)).collect();
            if wave.is_empty() {
                // Modules that use each other cannot be compiled. The first goes without the rest.
                wave.push(waiting.remove(0));
            }
            let finish = |(job, scanned): (usize, Scanned)| {
                let module = |&(name, by): &(Name, usize)| {
                    products[by].as_ref()?.written.iter().find(|(module, _)| module.name == name).cloned()
                };
                let used: Vec<_> = writers[job].iter().filter_map(module).collect();
                (job, self.finish(&jobs.list[job], scanned, &used))
            };
            let finished: Vec<_> = wave.into_par_iter().map(finish).collect();
            for (job, product) in finished {
                products[job] = Some(product);
            }
        }
        products.into_iter().flatten().collect()
    }
}

impl Product {
    fn plain(object: Object, reads: Reads) -> Self {
        let (defines, uses, written, used_digests) = Default::default();
        Self {
            shape: shape_of(&object),
            object: Arc::new(object),
            reads,
            defines,
            uses,
            written,
            used_digests,
        }
    }
}
