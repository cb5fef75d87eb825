//! Answers the rules' questions about sources around a plan.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use forelink_model::{FilePath, Language, Object, SourceConfig, StepId};
use forelink_rules::Project;
use rustc_hash::FxHashSet;

use super::sources::Job;
use super::{Changes, CheckedBuild, Round};

/// With up to this many unbuilt sources all are compiled, since a macro may make the wanted name.
/// With more, only those that spell it are.
const FEW_SOURCES: usize = 40;

pub(super) struct Neighbourhood<'a> {
    round: Round<'a>,
    build: &'a CheckedBuild,
    unbuilt: OnceLock<Vec<Unbuilt>>,
    consulted: AtomicBool,
}

struct Unbuilt {
    source: FilePath,
    language: Language,
    lower_case: OnceLock<String>,
    compiled: OnceLock<(Arc<Object>, Option<StepId>)>,
}

impl<'a> Neighbourhood<'a> {
    pub fn new(round: &Round<'a>, build: &'a CheckedBuild) -> Self {
        let round = Round { files: &build.files, ..*round };
        Self { round, build, unbuilt: OnceLock::new(), consulted: AtomicBool::new(false) }
    }

    pub fn was_consulted(&self) -> bool {
        self.consulted.load(Ordering::Relaxed)
    }

    /// Whether a source that the plan does not compile may have been edited since the last round.
    pub fn may_have_changed(&self) -> bool {
        let Changes::Only(paths) = self.round.changes else { return true };
        let is_built = |path: FilePath| self.build.planned.jobs.list.iter().any(|job| job.source == path);
        paths.iter().any(|&path| Language::of(path).is_some() && !is_built(path))
    }

    /// The sources below the build file or beside a built source. Those of a sibling project are none of its business.
    fn find_unbuilt(&self) -> Vec<Unbuilt> {
        let built: FxHashSet<_> = self.build.planned.jobs.list.iter().map(|job| job.source).collect();
        let folders: FxHashSet<_> = built.iter().map(|source| source.parent()).collect();
        let top = self.build.entry().file.parent();
        let is_near = |source: FilePath| source.is_within(top) || folders.contains(&source.parent());
        let sources = self
            .round
            .inventory
            .sources
            .iter()
            .filter(|(source, _)| !built.contains(source) && is_near(*source));
        let unbuilt = |&(source, language)| Unbuilt {
            source,
            language,
            lower_case: OnceLock::new(),
            compiled: OnceLock::new(),
        };
        sources.map(unbuilt).collect()
    }

    fn spells(&self, unbuilt: &Unbuilt, stem: &str) -> bool {
        let read = || self.round.files.read(unbuilt.source).map(|text| text.as_str().to_ascii_lowercase());
        unbuilt.lower_case.get_or_init(|| read().unwrap_or_default()).contains(stem)
    }

    fn compile_like_nearest(
        &self,
        &Unbuilt { source, language, .. }: &Unbuilt,
    ) -> (Arc<Object>, Option<StepId>) {
        let plan = self.build.plan();
        let peers = plan.ids().filter_map(|id| Some((id, plan.step(id).compile()?)));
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
        (self.compile(&job), like)
    }

    fn compile(&self, job: &Job) -> Arc<Object> {
        self.build.compiled.compile_beside(&self.round, &self.build.planned.configuration, job)
    }
}

impl Project for Neighbourhood<'_> {
    fn unbuilt_sources(&self, name: &str) -> Vec<(Arc<Object>, Option<StepId>)> {
        self.consulted.store(true, Ordering::Relaxed);
        let stem = stem_of(name);
        let unbuilt = self.unbuilt.get_or_init(|| self.find_unbuilt());
        let likely =
            unbuilt.iter().filter(|source| unbuilt.len() <= FEW_SOURCES || self.spells(source, &stem));
        let compiled = likely.map(|source| source.compiled.get_or_init(|| self.compile_like_nearest(source)));
        compiled.filter(|(object, _)| may_define(object, &stem)).cloned().collect()
    }

    fn recompile(&self, step: StepId, config: SourceConfig) -> Option<Arc<Object>> {
        self.consulted.store(true, Ordering::Relaxed);
        Some(self.compile(&Job { config: Arc::new(config), ..Job::of(self.build.plan().step(step))? }))
    }
}

/// The part of a symbol that its definition spells, in lower case.
fn stem_of(symbol: &str) -> String {
    let unqualified =
        ["::", "_MOD_", "_mp_"].iter().fold(symbol, |name, scope| name.rsplit(scope).next().unwrap_or(name));
    unqualified.trim_matches('_').to_ascii_lowercase()
}

fn may_define(object: &Object, stem: &str) -> bool {
    let host = object.definitions.iter().map(|definition| definition.symbol);
    let device = object.device.definitions.iter().map(|definition| definition.symbol);
    host.chain(device).any(|symbol| symbol.name.to_ascii_lowercase().contains(stem))
}
