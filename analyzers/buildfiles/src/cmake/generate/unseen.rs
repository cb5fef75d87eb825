//! What a target's compiles may get from packages that were not read.

use std::sync::Arc;

use forelink_model::{Gap, GapKind, Language};

use super::Generator;
use super::expression::{Context, Stage};
use crate::cmake::language::values;
use crate::targets::{Requirement, TargetId};

impl Generator<'_, '_> {
    /// Why a target may have include folders or a standard that its commands do not show.
    pub(super) fn unseen_flags(&self, id: TargetId) -> Option<Arc<Gap>> {
        let outer = self.doubt.take();
        let gap = self.unread_folder(id).or_else(|| self.unread_library(id));
        let noted = self.doubt.replace(outer);

        let passed_over = noted.passed_over.iter().find_map(|word| word.doubt.clone());
        let of_project = || self.project.unread_text.clone();
        gap.or(noted.whole.or(passed_over).map(|doubt| doubt.gap().clone())).or_else(of_project)
    }

    fn unread_folder(&self, id: TargetId) -> Option<Arc<Gap>> {
        let languages: std::collections::BTreeSet<Language> =
            self.sources(id).compiled.iter().map(|it| it.language).collect();
        languages.into_iter().find_map(|language| {
            let context = Context { language: Some(language), ..self.context(id, Stage::Compile) };
            let folders = self.requirements(id, Requirement::IncludeFolders, context);
            folders.iter().find_map(|folder| folder.unknown_gap().cloned())
        })
    }

    /// A library that may be a target of such a package, and so bring its own folders and features.
    fn unread_library(&self, id: TargetId) -> Option<Arc<Gap>> {
        let context = self.context(id, Stage::Compile);
        let mut items = self.list(id, "LINK_LIBRARIES", context);
        for provider in self.providers(id, context) {
            items.extend(self.list(provider, "INTERFACE_LINK_LIBRARIES", context));
        }

        for item in items.iter().filter(|item| self.project.target_named(item.as_str()).is_none()) {
            let text = item.as_str();
            if let Some(gap) = item.unknown_gap().or_else(|| self.project.opaque_names.get(&text.into())) {
                return Some(gap.clone());
            }

            if let Some((package, _)) = text.split_once("::") {
                let message =
                    format!("no file that was read makes the targets of `{package}`, so they are opaque");
                let span = self.project.targets[id].declared.call.span;
                return Some(Gap::new(GapKind::AbsentPackage, package, span, message).likely().shared());
            }

            let is_name = !text.starts_with(['-', '/'])
                && !values::is_not_found(text)
                && !matches!(text, "m" | "dl" | "pthread");
            if let Some(gap) = self.project.opaque_dependency.as_ref().filter(|_| is_name) {
                return Some(gap.clone());
            }
        }
        None
    }
}
