//! A branch that was passed over on an assumption may run after all, so what it would change is in doubt.

use forelink_model::{Doubt, Name};

use super::Interpreter;
use super::syntax::{self, Block};
use crate::cmake::commands::Call;
use crate::traced::Traced;

/// How far the search follows calls of the project's own functions.
const MAX_CALL_DEPTH: usize = 2;

impl Interpreter<'_, '_> {
    pub(super) fn doubt_effects_of(&mut self, body: &Block, doubt: &Doubt, depth: usize) {
        syntax::walk(body, &mut |invocation| {
            self.spend(1);
            if self.is_exhausted() {
                return;
            }
            let call = self.call_of(invocation);
            match self.definition(call.name) {
                Some(definition) if depth < MAX_CALL_DEPTH => {
                    self.doubt_targets_among(&call, doubt);
                    self.doubt_effects_of(&definition.body, doubt, depth + 1);
                }
                Some(_) => self.doubt_targets_among(&call, doubt),
                None => self.doubt_effect(&call, doubt),
            }
        });
    }

    fn doubt_effect(&mut self, call: &Call, doubt: &Doubt) {
        let mark = Traced::default().doubted(Some(doubt));
        let of_target: &[&str] = match call.name.as_str() {
            "set" | "unset" | "option" => {
                return self.doubt_variable(call.text(0), call.has("PARENT_SCOPE"), &mark);
            }
            "list" | "string" if changes_its_variable(call.text(0)) => {
                return self.doubt_variable(call.text(1), false, &mark);
            }
            "add_definitions" | "add_compile_definitions" | "add_compile_options"
                if !only_tunes(call.from(0)) =>
            {
                return self.here_mut().properties.append("COMPILE_DEFINITIONS", &mark);
            }
            "link_libraries" | "link_directories" | "add_link_options" => {
                return self.here_mut().properties.append("LINK_LIBRARIES", &mark);
            }
            "add_library" => {
                self.project.opaque_names.insert(Name::from(call.text(0)), doubt.gap().clone());
                return;
            }
            "add_subdirectory" => {
                self.project.opaque_dependency = Some(doubt.gap().clone());
                return;
            }
            "set_target_properties" | "set_property" if call.arguments.iter().any(is_decisive_property) => {
                return self.doubt_targets_among(call, doubt);
            }
            "target_compile_definitions" | "target_compile_options" if !only_tunes(call.from(1)) => {
                &["COMPILE_OPTIONS"]
            }
            "target_link_libraries"
            | "target_link_options"
            | "target_link_directories"
            | "target_sources" => &["LINK_LIBRARIES", "INTERFACE_LINK_LIBRARIES"],
            _ => return,
        };
        if let Some(target) = self.project.target_named(call.text(0)) {
            of_target
                .iter()
                .for_each(|property| self.project.targets[target].properties.append(property, &mark));
        }
    }

    fn doubt_variable(&mut self, name: &str, in_parent: bool, mark: &Traced) {
        let name = Name::from(name);
        let is_marked = self
            .variables
            .get(&name)
            .and_then(|it| it.value.runs().last())
            .is_some_and(|it| it.doubt.is_some());
        if !is_marked {
            self.variables.own(name).value.push(mark);
        }
        if in_parent {
            self.propagate([&Traced::outside(name.as_str())]);
        }
    }

    /// A command that is not followed may give the targets that it names any flag or library.
    pub fn doubt_targets_among(&mut self, call: &Call, doubt: &Doubt) {
        let mark = Traced::default().doubted(Some(doubt));
        for argument in &call.arguments {
            let target = self.project.target_named(argument.as_str()).map(|id| &mut self.project.targets[id]);
            if let Some(target) = target.filter(|target| !target.imported) {
                for property in ["COMPILE_OPTIONS", "LINK_LIBRARIES", "INTERFACE_LINK_LIBRARIES"] {
                    target.properties.append(property, &mark);
                }
            }
        }
    }
}

fn changes_its_variable(operation: &str) -> bool {
    ["APPEND", "PREPEND", "INSERT", "REMOVE_", "FILTER"].iter().any(|start| operation.starts_with(start))
}

/// Warnings change nothing that is checked.
fn only_tunes(arguments: &[Traced]) -> bool {
    arguments
        .iter()
        .map(Traced::as_str)
        .all(|it| it.starts_with("-W") || matches!(it, "PRIVATE" | "PUBLIC" | "INTERFACE"))
}

fn is_decisive_property(argument: &Traced) -> bool {
    ["CUDA_", "LINK", "COMPILE_", "POSITION_"].iter().any(|start| argument.as_str().starts_with(start))
}
