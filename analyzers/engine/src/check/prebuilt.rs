//! What a build has left on disk stands in for a source that cannot be read.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use forelink_model::{
    Action, Binding, Certainty, Definition, Entity, FilePath, Hidden, Language, Mangling, Object, Plan,
    Reader, Reads, Reference, Span, StepId, Symbol, shape_of,
};
use forelink_toolchain::Library;
use rustc_hash::FxHashMap;

use super::planning::Planned;
use super::sources::Compiled;

#[derive(Default)]
pub(super) struct Prebuilt {
    pub objects: BTreeMap<StepId, Arc<Object>>,
    pub reads: Reads,
}

impl Prebuilt {
    pub fn find(planned: &Planned, compiled: &Compiled, reader: Reader) -> Self {
        let (plan, configuration) = (planned.plan(), &planned.configuration);
        // What is on disk may have been built with other settings than the user asks about.
        if !configuration.build.defines.is_empty() || configuration.toolchain.is_site() {
            return Self::default();
        }

        // A module that is found nowhere may be in the unread part, and no object file tells.
        let lacks_modules = compiled.objects().any(|object| !object.missing_modules.is_empty());
        let is_worth_it = |object: &Object| {
            let may_hide_module = lacks_modules && object.language == Language::Fortran;
            object.blind_spots.iter().any(|spot| spot.hides != Hidden::Nothing)
                && !(may_hide_module && object.blind_spots.iter().any(|spot| spot.hides == Hidden::Anything))
        };
        let jobs = plan.ids().filter_map(|step| Some((step, planned.job_of(step)?)));
        let unread: Vec<_> = jobs.filter(|&(_, job)| is_worth_it(compiled.object(job))).collect();
        if unread.is_empty() {
            return Self::default();
        }

        let search = Search::new(planned, &reader);
        let reads: Vec<_> = compiled.reads().collect();
        let mut objects = BTreeMap::new();
        for (step, job) in unread {
            if let Some((library, member)) = search.fresh_copy(step, reads[job]) {
                objects.insert(step, Arc::new(completed(compiled.object(job), &library, member)));
            }
        }
        Self { objects, reads: reader.finish() }
    }

    pub fn shape(&self, step: StepId) -> Option<u64> {
        self.objects.get(&step).map(shape_of)
    }
}

struct Search<'a> {
    planned: &'a Planned,
    reader: &'a Reader<'a>,
    /// How many steps write each file.
    writers: FxHashMap<FilePath, usize>,
    /// An archive that takes each object.
    archives: FxHashMap<StepId, FilePath>,
    /// An edit that is not saved, such as a trial fix, does not count here.
    build_files_changed: Option<SystemTime>,
}

impl<'a> Search<'a> {
    fn new(planned: &'a Planned, reader: &'a Reader<'a>) -> Self {
        let plan = planned.plan();
        let (mut writers, mut archives) = (FxHashMap::default(), FxHashMap::default());
        for step in &plan.steps {
            let Some(output) = step.output else { continue };
            *writers.entry(output).or_default() += 1;
            if let Action::Archive(archive) = &step.action {
                archives.extend(archive.members.iter().filter_map(|member| Some((member.made_by?, output))));
            }
        }
        let build_files_changed = plan.covers.iter().filter_map(|&file| reader.modified(file)).max();
        Self { planned, reader, writers, archives, build_files_changed }
    }

    /// The file and the member that hold a compile's object, where that is newer than all that it is made from.
    fn fresh_copy(&self, step: StepId, reads: &Reads) -> Option<(Arc<Library>, u32)> {
        let plan = self.planned.plan();
        let output = plan.step(step).output.filter(|output| self.writers[output] == 1)?;
        let mut files = [output].into_iter().chain(self.archives.get(&step).copied());
        let (file, built) = files.find_map(|file| Some((file, self.reader.modified(file)?)))?;

        let source = plan.step(step).compile()?.source;
        let is_newer = |input: FilePath| {
            let is_edited = !plan.generated.contains_key(&input) && self.reader.is_edited(input);
            is_edited || self.reader.modified(input) > Some(built)
        };
        if self.build_files_changed > Some(built)
            || !is_there(source, plan, self.reader)
            || reads.opened().chain(self.templates_of(step, source)).any(is_newer)
        {
            return None;
        }

        let library = self.planned.configuration.toolchain.product(file)?;
        let mut members = (0..library.member_count())
            .filter(|&it| file == output || library.member_name(it) == output.file_name());
        let member = members.next().filter(|_| members.next().is_none())?;
        // Only the host's symbols are taken from it.
        let has_device_code = library.device_members().iter().any(|it| it.member == member);
        (!has_device_code).then_some((library, member))
    }

    /// What a generated source may be made from, such as `solve.y` or `solve.c.in`.
    fn templates_of(&self, step: StepId, source: FilePath) -> Vec<FilePath> {
        let plan = self.planned.plan();
        let Some(generated) = plan.generated.get(&source) else { return Vec::new() };
        let (start, output) = (format!("{}.", source.stem()), plan.step(step).output);

        let mut templates = Vec::new();
        for folder in [source.parent(), generated.span.file.parent()] {
            let listing = self.reader.list(folder);
            let first = listing.partition_point(|(name, _)| name.as_str() < start.as_str());
            let alike = listing[first..].iter().take_while(|(name, _)| name.starts_with(&start));
            templates.extend(alike.map(|(name, _)| folder.join(name)));
        }
        templates.retain(|&path| Some(path) != output && !matches!(path.extension(), "d" | "mod"));
        templates
    }
}

/// An object that has outlived its source proves nothing.
fn is_there(source: FilePath, plan: &Plan, reader: &Reader) -> bool {
    plan.generated.contains_key(&source) || reader.is_file(source)
}

/// What was read of a source, with the symbols of its real object in place of what was not.
fn completed(read: &Object, library: &Library, member: u32) -> Object {
    let mut object = read.clone();
    let unread = read.blind_spots.iter().find(|spot| spot.hides != Hidden::Nothing);
    let span = unread.map_or(Span::at(read.source, 0), |spot| spot.gap.span);

    let mut known = Known::default();
    read.definitions.iter().for_each(|definition| _ = known.insert(definition.symbol));
    for export in library.exports(member) {
        if known.insert(export.symbol) {
            object.definitions.push(definition(export.symbol, export.binding, span));
        }
    }

    read.references.iter().for_each(|reference| _ = known.insert(reference.symbol));
    for import in library.imports(member).iter().filter(|import| !is_compilers_own(import.symbol)) {
        if known.insert(import.symbol) {
            object.references.push(reference(import.symbol, import.weak, span));
        }
    }

    // A gap stays where something that was read rests on it.
    let premises =
        read.definitions.iter().map(|it| it.premise).chain(read.references.iter().map(|it| it.premise));
    let premises: Vec<_> = premises.chain(read.declarations.iter().map(|it| it.premise)).flatten().collect();
    object.blind_spots.retain(|spot| premises.contains(&spot.gap.subject));
    object.blind_spots.iter_mut().for_each(|spot| spot.hides = Hidden::Nothing);
    object
}

#[derive(Default)]
struct Known(FxHashMap<forelink_model::Name, Vec<Symbol>>);

impl Known {
    /// False where it, or one that may be the same, is there already.
    fn insert(&mut self, symbol: Symbol) -> bool {
        let alike = self.0.entry(symbol.name).or_default();
        let is_new = alike.iter().all(|other| other.matches(symbol).is_none());
        alike.push(symbol);
        is_new
    }
}

/// Tables of types and the like, which the objects that are predicted from sources do not list.
fn is_compilers_own(symbol: Symbol) -> bool {
    let name = symbol.name.as_str();
    name.contains(" for ") || name.contains(" to ") || name.contains("_MOD___") || name.starts_with("_Z")
}

fn definition(symbol: Symbol, binding: Binding, span: Span) -> Definition {
    let (written, entity) = (symbol.name, Entity::Procedure(None));
    Definition {
        symbol,
        written,
        span,
        binding,
        certainty: Certainty::Certain,
        premise: None,
        entity,
        sites: None,
    }
}

fn reference(symbol: Symbol, weak: bool, span: Span) -> Reference {
    Reference {
        symbol,
        written: symbol.name,
        span,
        other_uses: Box::default(),
        // A predicted object may spell a C++ name otherwise than the compiler does.
        certainty: if symbol.mangling == Mangling::Plain { Certainty::Certain } else { Certainty::Maybe },
        premise: None,
        implicit: false,
        weak,
        within: Box::default(),
        entity: Entity::Procedure(None),
        sites: None,
    }
}
