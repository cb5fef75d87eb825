//! Answers the rules' questions about sources around a plan.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use forelink_model::{FilePath, Language, Name, Object, Reader, Reads, SourceConfig, StepId, Symbol, names};
use forelink_rules::{Inactive, Project};
use rustc_hash::{FxHashMap, FxHashSet};

use super::sources::Job;
use super::{CheckedBuild, Round, spelling};

/// With up to this many unbuilt sources all are compiled, since a macro may make the wanted name.
/// With more, only those that seem to define it are.
const FEW_SOURCES: usize = 40;

/// Of those, this many are read for one name, and first those whose own name is part of it.
const MAX_CANDIDATES: usize = 8;

/// What a build's rules have learnt from outside its plan, and so what would outdate their verdicts.
#[derive(Default)]
pub(super) struct Surroundings {
    /// The inventory's digest of its sources.
    sources: u64,
    pub reads: Reads,
    /// The build's modules that were looked for, each with its digest where it was found.
    modules: BTreeMap<Name, Option<u64>>,
}

pub(super) struct Neighbourhood<'a> {
    round: Round<'a>,
    build: &'a CheckedBuild,
    unbuilt: OnceLock<Vec<Unbuilt>>,
    /// Which of them may define each name that was asked for.
    searches: Mutex<FxHashMap<String, Search>>,
    peers: OnceLock<Vec<StepId>>,
    /// Those of the round before, where they still hold.
    kept: Option<Arc<Surroundings>>,
    learnt: Mutex<Learnt>,
}

type Search = Arc<OnceLock<Vec<usize>>>;

#[derive(Default)]
struct Learnt {
    reads: Vec<Reads>,
    modules: Vec<Name>,
}

/// One verdict's questions to the neighbourhood.
pub(super) struct Inquiry<'a> {
    neighbourhood: &'a Neighbourhood<'a>,
    reader: &'a Reader<'a>,
    was_made: Cell<bool>,
}

struct Unbuilt {
    source: FilePath,
    language: Language,
    lower_case: OnceLock<String>,
    compiled: OnceLock<(Arc<Object>, Option<StepId>)>,
}

impl<'a> Neighbourhood<'a> {
    /// `earlier` is of the same plan.
    pub fn new(round: &Round<'a>, build: &'a CheckedBuild, earlier: Option<&CheckedBuild>) -> Self {
        let round = Round { files: &build.files, ..*round };
        let kept = earlier.map(|earlier| earlier.surroundings.clone()).filter(|old| {
            old.sources == round.inventory.digest
                && round.changes.leave_valid(&old.reads, round.files)
                && old.modules == build.compiled.module_digests(old.modules.keys().copied())
        });
        Self {
            round,
            build,
            unbuilt: OnceLock::new(),
            searches: Mutex::default(),
            peers: OnceLock::new(),
            kept,
            learnt: Mutex::default(),
        }
    }

    /// Whether every question of the rounds before would get the same answer.
    pub fn is_as_before(&self) -> bool {
        self.kept.is_some()
    }

    /// For the next round, once all verdicts are in.
    pub fn surroundings(&self) -> Arc<Surroundings> {
        let Learnt { reads, mut modules } =
            std::mem::take(&mut *self.learnt.lock().unwrap_or_else(PoisonError::into_inner));
        let reader = Reader::new(self.round.files);
        if let Some(kept) = &self.kept {
            if reads.is_empty() && modules.is_empty() {
                return kept.clone();
            }
            reader.absorb(&kept.reads);
            modules.extend(kept.modules.keys());
        }

        for part in &reads {
            reader.absorb(part);
        }
        Arc::new(Surroundings {
            sources: self.round.inventory.digest,
            reads: reader.finish(),
            modules: self.build.compiled.module_digests(modules),
        })
    }

    /// Does work whose result all verdicts share.
    fn learn<T>(&self, work: impl FnOnce(&Reader) -> T) -> T {
        let reader = Reader::new(self.round.files);
        let result = work(&reader);
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner).reads.push(reader.finish());
        result
    }

    /// The sources below the build file or beside a built source. Those of a sibling project are none of its business.
    fn find_unbuilt(&self) -> Vec<Unbuilt> {
        let (files, jobs) = (self.round.files, &self.build.planned.jobs.list);
        let built: FxHashSet<_> = jobs.iter().flat_map(|job| [job.source, files.real(job.source)]).collect();
        let folders: FxHashSet<_> = built.iter().map(|source| source.parent()).collect();
        let top = self.build.entry().file.parent();
        let is_near = |source: FilePath| source.is_within(top) || folders.contains(&source.parent());
        let sources = self
            .round
            .inventory
            .sources
            .iter()
            .filter(|(source, _)| is_near(*source) && !built.contains(&files.real(*source)));

        let unbuilt = |&(source, language)| Unbuilt {
            source,
            language,
            lower_case: OnceLock::new(),
            compiled: OnceLock::new(),
        };
        sources.map(unbuilt).collect()
    }

    fn spells(&self, unbuilt: &Unbuilt, stem: &str) -> bool {
        let read = || {
            self.learn(|reader| reader.read(unbuilt.source)).map(|text| text.as_str().to_ascii_lowercase())
        };
        spelling::may_define(
            unbuilt.lower_case.get_or_init(|| read().unwrap_or_default()),
            unbuilt.language,
            stem,
        )
    }

    fn compile_like_nearest(
        &self,
        &Unbuilt { source, language, .. }: &Unbuilt,
    ) -> (Arc<Object>, Option<StepId>) {
        let plan = self.build.plan();
        // One step stands for all that compile sources of its kind in its folder.
        let peers = self.peers.get_or_init(|| {
            let mut seen = FxHashSet::default();
            let mut is_new = |source: FilePath| seen.insert((source.parent(), source.extension()));
            plan.ids().filter(|&id| plan.step(id).compile().is_some_and(|it| is_new(it.source))).collect()
        });
        let peers = peers.iter().filter_map(|&id| Some((id, plan.step(id).compile()?)));
        let distance = |other: FilePath| {
            let shared =
                source.as_str().split('/').zip(other.as_str().split('/')).take_while(|(a, b)| a == b);
            (std::cmp::Reverse(shared.count()), other.extension() != source.extension())
        };
        let peers = peers.filter(|(_, compile)| Language::of(compile.source) == Some(language));
        let like = peers.min_by_key(|(_, compile)| distance(compile.source)).map(|(id, _)| id);
        let job = match like.and_then(|id| Job::of(plan.step(id))) {
            Some(peer) => Job { source, ..peer },
            None => Job::alone(source, self.build.toolchain().default_config(source, language)),
        };
        (self.learn(|reader| self.compile(&job, reader)), like)
    }

    fn compile(&self, job: &Job, reader: &Reader) -> Arc<Object> {
        let made = self.build.compiled.compile_beside(&self.round, &self.build.planned.configuration, job);
        reader.absorb(&made.reads);
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner).modules.extend(&made.uses);
        made.object.clone()
    }

    /// The unbuilt sources that may spell `stem`, compiled.
    fn unbuilt_spelling(&self, stem: &str) -> impl Iterator<Item = &(Arc<Object>, Option<StepId>)> {
        let unbuilt = self.unbuilt.get_or_init(|| self.find_unbuilt());
        let mut searches = self.searches.lock().unwrap_or_else(PoisonError::into_inner);
        let search = searches.entry(stem.to_owned()).or_default().clone();
        drop(searches);

        let candidates = search.get_or_init(|| self.candidates(unbuilt, stem)).clone();
        let compiled = move |index: usize| {
            unbuilt[index].compiled.get_or_init(|| self.compile_like_nearest(&unbuilt[index]))
        };
        candidates.into_iter().map(compiled)
    }

    /// The positions of those that are worth compiling in the search for `stem`.
    fn candidates(&self, unbuilt: &[Unbuilt], stem: &str) -> Vec<usize> {
        let mut candidates: Vec<_> = (0..unbuilt.len()).collect();
        if unbuilt.len() <= FEW_SOURCES {
            return candidates;
        }

        candidates.retain(|&index| self.spells(&unbuilt[index], stem));
        let is_named_for_it =
            |index: usize| stem.contains(&unbuilt[index].source.stem().to_ascii_lowercase());
        candidates.sort_by_key(|&index| !is_named_for_it(index));
        candidates.truncate(MAX_CANDIDATES);
        candidates
    }
}

impl<'a> Inquiry<'a> {
    pub fn new(neighbourhood: &'a Neighbourhood<'a>, reader: &'a Reader<'a>) -> Self {
        Self { neighbourhood, reader, was_made: Cell::new(false) }
    }

    pub fn was_made(&self) -> bool {
        self.was_made.get()
    }
}

impl Project for Inquiry<'_> {
    fn unbuilt_sources(&self, name: &str) -> Vec<(Arc<Object>, Option<StepId>)> {
        self.was_made.set(true);
        let stem = names::stem(name);
        self.neighbourhood
            .unbuilt_spelling(&stem)
            .filter(|(object, _)| may_define(object, &stem))
            .cloned()
            .collect()
    }

    fn unbuilt_writers(&self, module: Name) -> Vec<(Arc<Object>, Option<StepId>)> {
        self.was_made.set(true);
        let writes = |object: &Object| object.demands.modules_written.iter().any(|it| it.name == module);
        let statement = format!("module {module}");
        self.neighbourhood
            .unbuilt_spelling(&statement)
            .filter(|(object, _)| writes(object))
            .cloned()
            .collect()
    }

    fn files_named(&self, name: &str) -> Vec<FilePath> {
        self.was_made.set(true);
        let by_name = &self.neighbourhood.round.inventory.by_name;
        by_name.get(&Name::from(&name.to_ascii_lowercase())).cloned().unwrap_or_default()
    }

    fn python_files(&self) -> Vec<FilePath> {
        self.was_made.set(true);
        let all = self.neighbourhood.round.inventory.by_name.values().flatten();
        let mut files: Vec<_> = all.copied().filter(|file| file.extension() == "py").collect();
        files.sort();
        files
    }

    fn inactive_definition(&self, steps: &[StepId], symbol: Symbol, on_device: bool) -> Option<Inactive> {
        crate::written::inactive_definition(self.neighbourhood.build, steps, symbol, on_device, self.reader)
    }

    fn recompile(&self, step: StepId, config: SourceConfig) -> Option<Arc<Object>> {
        self.was_made.set(true);
        let job = Job { config: Arc::new(config), ..Job::of(self.neighbourhood.build.plan().step(step))? };
        Some(self.neighbourhood.compile(&job, self.reader))
    }
}

fn may_define(object: &Object, stem: &str) -> bool {
    let host = object.definitions.iter().map(|definition| definition.symbol);
    let device = object.device.definitions.iter().map(|definition| definition.symbol);
    host.chain(device).any(|symbol| symbol.name.to_ascii_lowercase().contains(stem))
}
