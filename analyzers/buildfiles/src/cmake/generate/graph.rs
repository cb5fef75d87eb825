//! CMake's targets as a [`Graph`]. Their lists hold generator expressions, so each context sees its own.

use rustc_hash::FxHashSet;

use super::Generator;
use super::expression::Context;
use super::link_items::WHOLE_ARCHIVE;
use crate::cmake::language::values;
use crate::targets::{Graph, Kind, Requirement, Side, TargetId};
use crate::traced::Traced;

pub struct Evaluated<'g, 'p, 'a> {
    generator: &'g Generator<'p, 'a>,
    context: Context,
}

pub fn property_of(requirement: Requirement) -> &'static str {
    match requirement {
        Requirement::Sources => "SOURCES",
        Requirement::Definitions => "COMPILE_DEFINITIONS",
        Requirement::IncludeFolders => "INCLUDE_DIRECTORIES",
        Requirement::CompileOptions => "COMPILE_OPTIONS",
        Requirement::CompileFeatures => "COMPILE_FEATURES",
        Requirement::PrecompiledHeaders => "PRECOMPILE_HEADERS",
        Requirement::LinkOptions => "LINK_OPTIONS",
        Requirement::LinkFolders => "LINK_DIRECTORIES",
    }
}

impl Graph for Evaluated<'_, '_, '_> {
    fn kind(&self, target: TargetId) -> Kind {
        self.generator.project.targets[target].kind
    }

    fn linked(&self, target: TargetId, side: Side) -> Vec<TargetId> {
        let project = self.generator.project;
        let property = if side == Side::Own { "LINK_LIBRARIES" } else { "INTERFACE_LINK_LIBRARIES" };
        let Some(value) = project.targets[target].properties.get(property) else { return Vec::new() };

        let value = self.generator.evaluate(value, self.context);
        let names = values::texts(value.as_str()).map(|name| name.trim().trim_start_matches(WHOLE_ARCHIVE));
        names.filter_map(|name| project.target_named(name)).collect()
    }

    fn listed(&self, target: TargetId, requirement: Requirement, side: Side) -> Vec<Traced> {
        let Self { generator, context } = *self;
        let property = property_of(requirement);
        if side == Side::Users {
            return generator.list(target, &format!("INTERFACE_{property}"), context);
        }

        let mut items = generator.list(target, property, context);
        if requirement == Requirement::Definitions {
            let directory = &generator.project.directories[generator.project.targets[target].directory];
            items.extend(generator.items_after("-D", directory.properties.get(property), context));
        }
        items
    }
}

impl<'p, 'a> Generator<'p, 'a> {
    pub(super) fn graph(&self, context: Context) -> Evaluated<'_, 'p, 'a> {
        Evaluated { generator: self, context }
    }

    pub(super) fn providers(&self, target: TargetId, context: Context) -> Vec<TargetId> {
        self.graph(context).providers(target)
    }

    /// CMake writes each item once.
    pub(super) fn requirements(
        &self,
        target: TargetId,
        requirement: Requirement,
        context: Context,
    ) -> Vec<Traced> {
        let mut items = self.graph(context).requirements(target, requirement);
        let mut seen = FxHashSet::default();
        items.retain(|item| item.as_str().ends_with("DEVICE_LINK>") || seen.insert(item.as_str().to_owned()));
        items
    }
}
