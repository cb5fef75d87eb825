//! The objects among which a name is looked up, and what each link binds it to.

use std::collections::BTreeSet;

use forelink_linker::{Linker, Supplier};
use forelink_model::{
    Binding, Entity, FilePath, Files, Language, Name, Object, Plan, Span, StepId, Symbol, names,
};

use super::index::has_stem;
use super::mention::{self, Mention, Role};
use crate::{Analysis, CheckedBuild};

/// What defines a symbol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Provider {
    Source(Definer),
    Library {
        /// Its file, or its title where the catalog stands in for it.
        title: String,
        /// In C, where the catalog knows it.
        prototype: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definer {
    pub symbol: Symbol,
    pub span: Span,
    pub language: Language,
    /// The object's file name, where a step makes one that outlives its command.
    pub object: Option<&'static str>,
    /// The definition's first line or lines, as written.
    pub declaration: Option<String>,
    /// What really passes, in C's terms, where the definition is in Fortran.
    pub convention: Option<String>,
}

/// One build, or the sources that no build compiles.
pub(super) struct Scope<'a> {
    pub build: Option<(&'a CheckedBuild, Linker<'a>)>,
    pub objects: ScopeObjects<'a>,
    /// Its place among the scopes, which is also that of its build.
    number: usize,
    analysis: &'a Analysis,
}

type ScopeObjects<'a> = Vec<(Option<StepId>, &'a Object)>;

pub(super) fn objects_by_scope(analysis: &Analysis) -> Vec<ScopeObjects<'_>> {
    let mut scopes = Vec::new();
    for build in &analysis.builds {
        scopes.push(build.objects.iter().map(|(step, object)| (Some(step), &**object)).collect());
    }
    scopes.push(analysis.unplanned_objects().map(|object| (None, &**object)).collect());
    scopes
}

impl Analysis {
    pub(super) fn scopes(&self) -> Vec<Scope<'_>> {
        let scope = |(number, objects)| {
            let build = self.builds.get(number).map(|build: &CheckedBuild| (build, build.linker()));
            Scope { build, objects, number, analysis: self }
        };
        objects_by_scope(self).into_iter().enumerate().map(scope).collect()
    }
}

impl<'a> Scope<'a> {
    /// The mentions whose symbol or written name has the same [stem](names::stem) as `name`.
    pub fn with_stem(&self, name: &str) -> Vec<Mention<'a>> {
        let (index, stem) = (self.analysis.index(), names::stem(name));
        let objects =
            index.objects(self.number, name).iter().filter_map(|&place| self.objects.get(place as usize));
        objects
            .flat_map(|&(step, object)| mention::all(object, step))
            .filter(|it| has_stem(it, &stem))
            .collect()
    }

    /// The definitions that a person would take for `name`.
    pub fn definitions_like(&self, name: &str) -> Vec<Mention<'a>> {
        let mut definitions = self.with_stem(name);
        definitions.retain(|it| it.is_definition() && it.is_like(name));
        definitions
    }

    /// An index into [`Analysis::builds`].
    pub fn number_of_build(&self) -> Option<usize> {
        self.build.as_ref().map(|_| self.number)
    }

    pub fn compiles(&self, file: FilePath) -> bool {
        self.objects.iter().any(|(_, object)| object.source == file)
    }

    /// The links that take a step's object, and those that take their outputs in turn.
    pub fn links_of(&self, step: Option<StepId>) -> BTreeSet<StepId> {
        let mut links = BTreeSet::new();
        let Some((_, linker)) = &self.build else { return links };
        let mut pending = Vec::from_iter(step);
        while let Some(step) = pending.pop() {
            pending.extend(linker.links_of(step).into_iter().filter(|&link| links.insert(link)));
        }
        links
    }

    /// What one link binds a mention to.
    pub fn provider_in(&self, link: StepId, mention: &Mention) -> Option<Provider> {
        let (build, linker) = self.build.as_ref()?;
        let defined_by = |step: StepId| {
            let mut own = mention::definitions(build.objects.get(step)?, Some(step));
            own.find(|it| it.role != Role::Definition(Binding::Local) && binds(mention, it))
        };
        if mention.is_device() {
            let objects = &linker.device(link)?.objects;
            let definition = objects.iter().find_map(|&step| defined_by(step));
            return definition
                .filter(|_| mention.step.is_some_and(|own| objects.contains(&own)))
                .map(|it| self.source(&it));
        }

        match linker.host(link)?.supply(linker, mention.symbol)?.supplier {
            Supplier::Object { step, .. } => Some(self.source(&defined_by(step)?)),
            Supplier::Library(library) => {
                let title = if library.is_stand_in {
                    format!("-l{}", library.name)
                } else {
                    library.path.to_string()
                };
                Some(self.library(title, mention.symbol))
            }
            Supplier::Generated(_) | Supplier::Linker => {
                Some(self.library("the linker".to_owned(), mention.symbol))
            }
        }
    }

    /// The definition in the mention's own object, which needs no link.
    pub fn own_provider(&self, mention: &Mention) -> Option<Provider> {
        if mention.is_definition() {
            return Some(self.source(mention));
        }
        mention::definitions(mention.object, mention.step)
            .find(|it| binds(mention, it))
            .map(|it| self.source(&it))
    }

    /// What the author probably means where no link binds a mention: among `definitions`, the same symbol,
    /// else a catalog library's, else one that differs only in case, underscores or linkage.
    pub fn likely_providers(&self, mention: &Mention, definitions: &[Mention]) -> Vec<Provider> {
        let alike = definitions
            .iter()
            .filter(|it| it.is_device() == mention.is_device() && it.is_like(&mention.symbol.name));
        let (same, near): (Vec<_>, Vec<_>) = alike.partition(|it| binds(mention, it));
        if same.is_empty()
            && let Some(library) = self.catalog_provider(mention)
        {
            return vec![library];
        }

        let mut chosen = if same.is_empty() { near } else { same };
        let is_visible = |it: &&Mention| it.role != Role::Definition(Binding::Local);
        if chosen.iter().any(is_visible) {
            chosen.retain(is_visible);
        }
        let links = self.links_of(mention.step);
        let is_linked_with = |it: &&Mention| !self.links_of(it.step).is_disjoint(&links);
        if chosen.iter().any(is_linked_with) {
            chosen.retain(is_linked_with);
        }
        chosen.into_iter().map(|it| self.source(it)).collect()
    }

    fn catalog_provider(&self, mention: &Mention) -> Option<Provider> {
        let toolchain = self.build.as_ref()?.0.toolchain();
        let known = if mention.is_device() {
            toolchain.device_providers(mention.symbol)
        } else {
            toolchain.providers(mention.symbol, None)
        };
        known.first().map(|library| self.library(format!("-l{}", library.name), mention.symbol))
    }

    fn library(&self, title: String, symbol: Symbol) -> Provider {
        let prototype = self.build.as_ref().and_then(|(build, _)| build.toolchain().prototype(&symbol.name));
        let prototype = prototype.map(|known| {
            let parameters: Vec<_> =
                known.parameters.iter().map(|(ty, name)| format!("{ty} {name}")).collect();
            format!("{} {symbol}({})", known.result, parameters.join(", "))
        });
        Provider::Library { title, prototype }
    }

    pub fn source(&self, definition: &Mention) -> Provider {
        let Mention { symbol, span, object, .. } = *definition;
        let files = self.build.as_ref().map_or(&self.analysis.files, |(build, _)| &build.files);
        let declaration = declaration_of(definition, files);

        let convention = match definition.entity {
            Some(Entity::Procedure(Some(signature))) if object.language == Language::Fortran => {
                Some(signature.to_string())
            }
            _ => None,
        };

        let plan = self.build.as_ref().map(|(build, _)| build.plan());
        let made = plan.zip(definition.step).and_then(|(plan, step)| lasting_object(plan, step));
        let span = plan.map_or(span, |plan| crate::diagnostic::in_real_file(plan, span));
        Provider::Source(Definer {
            symbol,
            span,
            language: object.language,
            object: made,
            declaration,
            convention,
        })
    }

    /// `heat`, or `heat (gpu)` in a named configuration.
    pub fn title_of(&self, link: StepId) -> String {
        self.build.as_ref().map_or_else(String::new, |(build, _)| title_of(build, link))
    }
}

/// A definition's first line or lines, as written.
pub(super) fn declaration_of(definition: &Mention, files: &Files) -> Option<String> {
    let (span, header) = (definition.span, definition.sites.and_then(|sites| sites.header));
    let text = files.read(header.unwrap_or(span).file).ok()?;
    let line = || Span::new(span.file, text.line_around(span.start as usize));
    Some(text.slice(header.unwrap_or_else(line)).split('{').next().unwrap_or_default().trim().to_owned())
}

fn binds(mention: &Mention, definition: &Mention) -> bool {
    mention.is_device() == definition.is_device() && mention.symbol.matches(definition.symbol).is_some()
}

/// `gcc a.c b.c` makes objects too, but nobody sees their names.
pub(super) fn lasting_object(plan: &Plan, step: StepId) -> Option<&'static str> {
    let step = plan.step(step);
    step.output
        .filter(|_| step.command.position(|word| matches!(word, "-c" | "-dc")).is_some())
        .map(FilePath::file_name)
}

pub(super) fn title_of(build: &CheckedBuild, step: StepId) -> String {
    let step = build.plan().step(step);
    let name = step.output.map_or("", FilePath::file_name);
    let configurations: Vec<_> =
        [build.configuration(), step.configuration].iter().flatten().map(Name::as_str).collect();
    if configurations.is_empty() {
        name.to_owned()
    } else {
        format!("{name} ({})", configurations.join(", "))
    }
}

/// A step and all that goes into it.
pub(super) fn upstream(plan: &Plan, step: StepId) -> BTreeSet<StepId> {
    let (mut steps, mut pending) = (BTreeSet::from([step]), vec![step]);
    while let Some(next) = pending.pop() {
        let makers = plan.step(next).inputs().iter().filter_map(|input| input.made_by);
        pending.extend(makers.filter(|&maker| steps.insert(maker)));
    }
    steps
}
