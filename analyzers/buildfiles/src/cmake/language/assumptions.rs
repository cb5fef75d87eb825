//! A branch that was passed over on an assumption may run after all, so what it would change is in doubt.

use std::sync::Arc;

use forelink_model::{Doubt, Name};

use super::syntax::{self, Node};
use super::variables::Binding;
use super::{Interpreter, values};
use crate::cmake::commands::Call;
use crate::traced::{NOT_WORKED_OUT, Traced};

/// How far the search follows calls of the project's own functions.
const MAX_CALL_DEPTH: usize = 2;

impl Interpreter<'_, '_> {
    pub(super) fn doubt_effects_of(&mut self, body: &[Node], doubt: &Doubt, depth: usize) {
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
        let mark = |from: usize, flag: &str| marks_for(call, from, flag, doubt);
        let (of_target, mark): (&[&str], _) = match call.name.as_str() {
            "set" | "unset" | "option" => return self.pass_over_set(call, doubt),
            "list" | "string" if changes_its_variable(call.text(0)) => {
                let removes = call.text(0).starts_with("REMOVE_") || call.text(0) == "FILTER";
                let variable = &mut self.variables.own(Name::from(call.text(1))).value;
                if removes {
                    *variable = std::mem::take(variable).assuming(Some(doubt));
                } else {
                    variable.add_passed_over(&mark(2, ""));
                }
                return;
            }
            "add_definitions" | "add_compile_definitions" => {
                return self.here_mut().properties.append("COMPILE_DEFINITIONS", &mark(0, "-D"));
            }
            // Every target of the folder reads this property, whenever it was made.
            "add_compile_options" => {
                return self.here_mut().properties.append("COMPILE_DEFINITIONS", &mark(0, ""));
            }
            "link_libraries" | "link_directories" | "add_link_options" => {
                return self.here_mut().properties.append("LINK_LIBRARIES", &mark(0, ""));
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
            "target_compile_definitions" => {
                (&["COMPILE_OPTIONS", "INTERFACE_COMPILE_OPTIONS"], mark(1, "-D"))
            }
            "target_compile_options" => (&["COMPILE_OPTIONS", "INTERFACE_COMPILE_OPTIONS"], mark(1, "")),
            "target_include_directories" => {
                (&["COMPILE_OPTIONS", "INTERFACE_COMPILE_OPTIONS"], mark(1, "-I"))
            }
            "target_link_libraries"
            | "target_link_options"
            | "target_link_directories"
            | "target_sources" => (&["LINK_LIBRARIES", "INTERFACE_LINK_LIBRARIES"], mark(1, "")),
            _ => return,
        };

        if let Some(target) = self.project.target_named(call.text(0)) {
            let is_private = call.name != "target_sources"
                && !call.name.starts_with("target_link")
                && !call.has("PUBLIC")
                && !call.has("INTERFACE");
            for property in of_target.iter().take(if is_private { 1 } else { 2 }) {
                self.project.targets[target].properties.append(property, &mark);
            }
        }
    }

    fn pass_over_set(&mut self, call: &Call, doubt: &Doubt) {
        let name = Name::from(call.text(0));
        let given = call.from(1).iter().take_while(|it| !matches!(it.as_str(), "CACHE" | "PARENT_SCOPE"));
        let new = values::list(given);

        let variable = &mut self.variables.own(name).value;
        let words = match new.as_str().split_once(variable.as_str()) {
            // `set(FLAGS "${FLAGS} -g")` only adds.
            Some((before, after)) if !variable.is_empty() => format!("{before} {after}"),
            _ => {
                *variable = std::mem::take(variable).assuming(Some(doubt));
                new.as_str().to_owned()
            }
        };
        variable.add_passed_over(&Traced::passed_over(&words.replace(';', " "), doubt));
        variable.add_passed_over(&call.passed_over);
        variable.add_passed_over(&new);

        if call.has("PARENT_SCOPE") {
            self.propagate([&Traced::outside(name.as_str())]);
        }
    }

    /// What `set` binds. Where an assumed branch only adds to a value, its old words stay as sure as they were.
    pub fn binding_over(&self, name: Name, in_parent: bool, value: Traced) -> Arc<Binding> {
        let Some(doubt) = &self.assumed else { return self.binding(value) };

        let old = if in_parent { self.variables.in_parent(name) } else { self.variables.get(&name) };
        match old.filter(|old| only_adds(&old.value, &value)) {
            Some(old) => {
                self.spend_on(&value);
                Arc::new(Binding::new(value.doubted_after(old.value.len(), doubt), Some(self.span())))
            }
            None => self.binding(self.with_replaced(&name, value)),
        }
    }

    /// A variable's new value. In an assumed branch the old one may stay after all.
    fn with_replaced(&self, name: &str, mut value: Traced) -> Traced {
        if let (Some(doubt), Some(old)) = (&self.assumed, self.variables.get(name))
            && old.doubt().as_ref() != Some(doubt)
            && !value.as_str().contains(old.value.as_str())
        {
            value.add_passed_over(&Traced::passed_over(&old.value.as_str().replace(';', " "), doubt));
            value.add_passed_over(&old.value);
        }
        value
    }

    /// A command that is not followed may give the targets that it names any flag or library.
    pub fn doubt_targets_among(&mut self, call: &Call, doubt: &Doubt) {
        for argument in &call.arguments {
            if let Some(target) = self.project.target_named(argument.as_str()) {
                self.doubt_target(target, doubt);
            }
        }
    }

    /// Code that is not read may do the same to the targets that this folder has made so far.
    pub fn doubt_own_targets(&mut self, doubt: &Doubt) {
        for target in 0..self.project.targets.len() {
            if self.project.targets[target].declared.directory == self.directory {
                self.doubt_target(target, doubt);
            }
        }
    }

    fn doubt_target(&mut self, target: usize, doubt: &Doubt) {
        let target = &mut self.project.targets[target];
        if target.imported {
            return;
        }

        let mark = Traced::default().doubted(Some(doubt));
        for property in ["COMPILE_OPTIONS", "LINK_LIBRARIES", "INTERFACE_LINK_LIBRARIES"] {
            target.properties.append(property, &mark);
        }
    }
}

fn only_adds(old: &Traced, new: &Traced) -> bool {
    let adds_words =
        new.as_str().strip_prefix(old.as_str()).is_some_and(|added| added.starts_with([';', ' ']));
    adds_words && !old.is_empty() && old.doubt() == new.slice(0..old.len()).doubt()
}

fn changes_its_variable(operation: &str) -> bool {
    ["APPEND", "PREPEND", "INSERT", "REMOVE_", "FILTER"].iter().any(|start| operation.starts_with(start))
}

/// Marks for the arguments of a call, with `flag` before each that is no flag yet.
fn marks_for(call: &Call, from: usize, flag: &str, doubt: &Doubt) -> Traced {
    let mut words = Vec::new();
    for item in call.from(from).iter().flat_map(|argument| values::texts(argument.as_str())) {
        // Of `$<$<COMPILE_LANGUAGE:C>:-fPIC>` only the flag matters.
        let item = item.rsplit_once(">:").map_or(item, |(_, inner)| inner).trim_end_matches('>');
        let item = item.trim_start_matches("SHELL:");
        if !matches!(item, "" | "PRIVATE" | "PUBLIC" | "INTERFACE" | "SYSTEM" | "BEFORE") {
            words.push(if item.starts_with('-') { item.to_owned() } else { format!("{flag}{item}") });
        }
    }

    let mut marks = Traced::passed_over(&words.join(" "), doubt);
    for value in call.from(from).iter().chain([&call.passed_over]) {
        for word in value.passed_over_words(flag) {
            let text = if word.text.is_empty() { NOT_WORKED_OUT } else { word.as_str() };
            marks.add_passed_over(&Traced::passed_over(text, doubt));
        }
    }
    marks
}

fn is_decisive_property(argument: &Traced) -> bool {
    ["CUDA_", "LINK", "COMPILE_", "POSITION_"].iter().any(|start| argument.as_str().starts_with(start))
}
