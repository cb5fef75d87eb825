//! What a target's sources are, and where its products go.

use std::rc::Rc;

use forelink_model::{BuildFault, FilePath, Gap, GapKind, Language};
use rustc_hash::FxHashSet;

use super::Generator;
use super::expression::Stage;
use crate::cmake::language::values;
use crate::cmake::project::{Kind, Properties, TargetId, language_named};
use crate::targets::{Doubts, Graph, Requirement, Side};
use crate::traced::Traced;

#[derive(Default)]
pub struct Sources {
    pub compiled: Vec<Compiled>,
    /// Objects that something else makes, and placeholders for unknown sources.
    pub objects: Vec<Traced>,
    /// Every listed file, for the custom commands that make them.
    pub files: Vec<FilePath>,
    pub faults: Vec<BuildFault>,
    /// Why the target may have more sources.
    pub doubt: Doubts,
}

pub struct Compiled {
    pub source: Traced,
    pub path: FilePath,
    pub language: Language,
    /// From the target's build folder.
    pub object: String,
}

impl<'p> Generator<'p, '_> {
    pub(super) fn sources(&self, target: TargetId) -> Rc<Sources> {
        if let Some(known) = self.sources.borrow().get(&target) {
            return known.clone();
        }
        // A target that lists its own objects finds none.
        self.sources.borrow_mut().insert(target, Rc::default());
        let outer = self.doubt.take();
        let mut sources = self.depth_limited(|| self.find_sources(target)).unwrap_or_default();
        sources.doubt = self.doubt.replace(outer);
        let sources = Rc::new(sources);
        self.sources.borrow_mut().insert(target, sources.clone());
        sources
    }

    fn find_sources(&self, id: TargetId) -> Sources {
        let target = &self.project.targets[id];
        let context = self.context(id, Stage::Compile);
        let mut listed = self.requirements(id, Requirement::Sources, context);
        if target.kind != Kind::Object {
            let linked = self.graph(context).linked(id, Side::Own).into_iter();
            let objects = linked.filter(|&other| self.project.targets[other].kind == Kind::Object);
            let objects =
                objects.map(|other| Traced::computed(self.objects_of(other), target.declared.call.span));
            listed.extend(objects.collect::<Vec<_>>().iter().flat_map(values::items));
        }

        let mut sources = Sources::default();
        let mut seen = FxHashSet::default();
        for item in listed {
            if item.unknown_gap().is_some() {
                sources.objects.push(item);
                continue;
            }
            let source = self.locate(id, &item);
            let path = FilePath::new(source.as_str());
            if seen.insert(path) {
                sources.files.push(path);
                self.classify(id, source, path, &mut sources);
            }
        }
        sources
    }

    /// A relative source is in the source folder or else the build folder, and may lack its suffix.
    fn locate(&self, target: TargetId, item: &Traced) -> Traced {
        let directory = &self.project.directories[self.project.targets[target].directory];
        let (own, made) =
            (directory.source.join_as_text(item.as_str()), directory.binary.join_as_text(item.as_str()));
        let exists = |path| self.recorder.borrow().kind(path) == Some(forelink_model::FileKind::File);
        if own != made
            && (self.makers.contains_key(&made) || self.recorder.borrow().is_written(made))
            && !exists(own)
        {
            return values::absolute(item, directory.binary);
        }

        let suffixes =
            [".c", ".cpp", ".cc", ".cxx", ".cu"].into_iter().filter(|_| own.extension().is_empty());
        let suffix = suffixes
            .into_iter()
            .find(|suffix| !exists(own) && exists(FilePath::new(&format!("{own}{suffix}"))));
        values::between("", &values::absolute(item, directory.source), suffix.unwrap_or_default())
    }

    pub(super) fn source_properties(&self, target: TargetId, path: FilePath) -> Option<&'p Properties> {
        let directory = &self.project.directories[self.project.targets[target].directory];
        let all = &directory.source_properties;
        let as_if_written = || all.get(&directory.source.join(&path.relative_to(directory.binary)));
        all.get(&path)
            .or_else(|| (!all.is_empty() && path.is_within(directory.binary)).then(as_if_written)?)
    }

    fn classify(&self, id: TargetId, source: Traced, path: FilePath, sources: &mut Sources) {
        let target = &self.project.targets[id];
        let properties = self.source_properties(id, path);
        let is_on = |property| properties.is_some_and(|properties| properties.is_on(property));
        if matches!(path.extension(), "o" | "obj" | "lo") || is_on("EXTERNAL_OBJECT") {
            return sources.objects.push(source);
        }

        let chosen = properties.and_then(|properties| language_named(properties.text("LANGUAGE")));
        let language = chosen.or_else(|| Language::of(path));
        if matches!(path.extension(), "s" | "S" | "asm" | "m" | "mm") && chosen.is_none() {
            let span = source.to_word().span().unwrap_or(target.declared.call.span);
            let gap = Gap::new(
                GapKind::NotModelled,
                path.file_name(),
                span,
                format!("`{}` is in a language that is not read", path.file_name()),
            )
            .likely()
            .shared();
            return sources.objects.push(Traced::unknown(path.file_name(), gap));
        }

        match language.filter(|_| !is_on("HEADER_FILE_ONLY")) {
            Some(language) if self.project.languages.contains(&language) => {
                let object = self.object_name(id, path);
                sources.compiled.push(Compiled { source, path, language, object });
            }
            Some(language) if !self.is_custom_input(path) && source.doubt().is_none() => {
                let span = source.to_word().span().unwrap_or(target.declared.call.span);
                sources.faults.push(BuildFault::LanguageNotEnabled {
                    source: path,
                    span,
                    language,
                    target: target.name,
                });
            }
            _ => {}
        }
    }

    fn object_name(&self, target: TargetId, source: FilePath) -> String {
        let target = &self.project.targets[target];
        let directory = &self.project.directories[target.directory];
        let base = if source.is_within(directory.binary) { directory.binary } else { directory.source };
        let relative = source.as_str().strip_prefix(base.as_str()).and_then(|rest| rest.strip_prefix('/'));
        let relative = relative.map_or_else(|| source.relative_to(base).replace("../", "__/"), str::to_owned);
        format!("CMakeFiles/{}.dir/{relative}.o", target.name)
    }

    /// `$<TARGET_OBJECTS>`.
    pub(super) fn objects_of(&self, target: TargetId) -> String {
        let own = &self.project.targets[target];
        if own.imported {
            return own.properties.text("IMPORTED_OBJECTS").to_owned();
        }
        let folder = self.project.directories[own.directory].binary;
        let sources = self.sources(target);
        self.inherit(&sources.doubt);
        let unknown = sources.objects.iter().filter(|object| object.unknown_gap().is_some());
        self.doubt.borrow_mut().passed_over.extend(unknown.map(Traced::to_word));

        let objects: Vec<_> =
            sources.compiled.iter().map(|it| (folder.join(&it.object), it.language)).collect();
        self.owners
            .borrow_mut()
            .extend(objects.iter().map(|&(object, language)| (object, (target, language))));
        objects.iter().map(|(object, _)| object.as_str()).collect::<Vec<_>>().join(";")
    }

    /// The program or library that a target is.
    pub(super) fn file_of(&self, id: TargetId) -> Option<FilePath> {
        let target = &self.project.targets[id];
        let variable = |name: &str| self.project.variable_text(target.directory, name);
        let build_type = variable("CMAKE_BUILD_TYPE").to_ascii_uppercase();
        let binary = self.project.directories[target.directory].binary;
        if target.imported {
            return target.imported_location(&build_type).map(|location| binary.join(location.as_str()));
        }

        let (role, naming) = match target.kind {
            Kind::Executable => ("RUNTIME", "EXECUTABLE"),
            Kind::Static => ("ARCHIVE", "STATIC_LIBRARY"),
            Kind::Shared => ("LIBRARY", "SHARED_LIBRARY"),
            Kind::Module => ("LIBRARY", "SHARED_MODULE"),
            _ => return None,
        };

        let property = |name: &str| {
            let value = self.depth_limited(|| {
                Some(self.evaluate(target.properties.get(name)?, self.context(id, Stage::Link)))
            });
            value.flatten().map(|value| value.as_str().to_owned())
        };

        let affix = |which: &str| {
            property(which).unwrap_or_else(|| variable(&format!("CMAKE_{naming}_{which}")).to_owned())
        };

        let name = property(&format!("{role}_OUTPUT_NAME")).or_else(|| property("OUTPUT_NAME"));
        let postfix = property(&format!("{build_type}_POSTFIX"))
            .filter(|_| target.kind != Kind::Executable)
            .unwrap_or_default();
        let folder = property(&format!("{role}_OUTPUT_DIRECTORY")).unwrap_or_else(|| {
            variable(if target.kind == Kind::Executable {
                "EXECUTABLE_OUTPUT_PATH"
            } else {
                "LIBRARY_OUTPUT_PATH"
            })
            .to_owned()
        });
        let name = name.as_deref().unwrap_or(&target.name);
        Some(binary.join(&folder).join(&format!("{}{name}{postfix}{}", affix("PREFIX"), affix("SUFFIX"))))
    }
}
