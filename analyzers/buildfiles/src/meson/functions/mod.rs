//! Meson's functions.

mod configure_file;
mod custom;
mod dependencies;
mod packages;
mod project;
mod targets;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use forelink_model::{Gap, GapKind, Span};

pub use self::custom::{find_program, process};
pub use self::dependencies::{add_dependency, dependencies_in, opaque_dependency, version_fits};
pub use self::targets::{declare as declare_target, objects_of};
use super::BUILD_FILE;
use super::language::Interpreter;
use super::language::syntax::Call;
use super::language::value::{Data, Dictionary, Value};
use super::objects::join_paths;
use crate::targets::Kind;
use crate::traced::Traced;

/// These change no command. So do all whose names start with `install_`.
const NO_EFFECT: [&str; 6] = ["message", "warning", "debug", "summary", "alias_target", "add_test_setup"];

/// These take a disabler as they take any value.
const SEE_DISABLERS: [&str; 4] = ["is_disabler", "get_variable", "set_variable", "get"];

/// The evaluated arguments of a function or method.
pub struct Arguments {
    pub call: Arc<Call>,
    pub span: Span,
    pub positional: Vec<Value>,
    pub keywords: Dictionary,
}

impl Arguments {
    /// `None` where one is a disabler.
    pub fn evaluate(meson: &mut Interpreter, call: &Arc<Call>) -> Option<Self> {
        let positional: Vec<_> = call.positional.iter().map(|argument| meson.evaluate(argument)).collect();
        let mut keywords = Dictionary::new();
        for keyword in &call.keywords {
            match meson.evaluate(&keyword.value) {
                ref all @ Value { data: Data::Dictionary(ref entries), .. } if keyword.name == "kwargs" => {
                    keywords.extend(entries.iter().map(|(name, value)| (name.clone(), all.part(value))));
                }
                value => drop(keywords.insert(keyword.name.to_string(), value)),
            }
        }

        let all = || positional.iter().chain(keywords.values());
        meson.spend(all().map(|value| value.size).sum(), call.span);
        let mut items = all().flat_map(Value::flatten).filter(|item| !item.is_passed_over);
        let is_disabled = items.any(|item| matches!(item.data, Data::Disabler));
        if meson.is_exhausted() || is_disabled && !SEE_DISABLERS.contains(&call.name.as_str()) {
            return None;
        }
        Some(Self { call: call.clone(), span: call.span, positional, keywords })
    }

    pub fn name(&self) -> &'static str {
        self.call.name.as_str()
    }

    pub fn get(&self, index: usize) -> Value {
        self.positional.get(index).cloned().unwrap_or_default()
    }

    pub fn text(&self, index: usize) -> &str {
        self.positional.get(index).map_or("", Value::as_str)
    }

    /// The positional arguments from this one on, as a list.
    pub fn rest(&self, index: usize) -> Value {
        self.positional.iter().skip(index).cloned().collect()
    }

    /// Void where it is not given.
    pub fn keyword(&self, name: &str) -> Value {
        self.keywords.get(name).cloned().unwrap_or_default()
    }

    /// `None` where it is not given.
    pub fn switch(&self, name: &str) -> Option<bool> {
        self.keywords.get(name).map(Value::is_true)
    }

    /// Why any positional argument may be another.
    pub fn uncertainty(&self) -> Option<Arc<Gap>> {
        self.positional.iter().find_map(Value::deep_uncertainty)
    }
}

pub fn call(meson: &mut Interpreter, call: &Arc<Call>) -> Value {
    let Some(call) = &Arguments::evaluate(meson, call) else { return Data::Disabler.into() };
    match call.name() {
        "executable" => targets::declare(meson, call, Kind::Executable),
        "static_library" => targets::declare(meson, call, Kind::Static),
        "shared_library" => targets::declare(meson, call, Kind::Shared),
        "shared_module" => targets::declare(meson, call, Kind::Module),
        "library" | "both_libraries" | "build_target" => targets::declare_by_option(meson, call),
        "dependency" => dependencies::find(meson, call),
        "declare_dependency" => dependencies::declare(meson, call),
        "subproject" => project::subproject(meson, call.text(0), call),
        "add_languages" => project::add_languages(meson, &call.rest(0), call.span),
        "configure_file" => configure_file::configure_file(meson, call),
        "custom_target" | "vcs_tag" => custom::custom_target(meson, call),
        "generator" => custom::generator(call),
        "run_command" => custom::run_command(meson, call),
        "find_program" => find_program(meson, call),
        "get_option" => meson.option(call.text(0), call.span).assuming(call.uncertainty()),
        "files" => each_item(&call.rest(0), &|text| Data::File(meson.path_of(text)).into()),
        "include_directories" => Data::Includes(targets::includes_in(meson, &call.rest(0)).into()).into(),
        "join_paths" => Value::from(join_paths(call.rest(0).texts())).assuming(call.uncertainty()),
        "import" => {
            Data::Module(call.text(0).trim_start_matches("unstable").trim_start_matches(['-', '_']).into())
                .into()
        }
        "disabler" => Data::Disabler.into(),
        "is_disabler" => Value::from(matches!(call.get(0).data, Data::Disabler)).assuming(call.uncertainty()),
        "is_variable" => match meson.variable(call.text(0).into(), call.span) {
            Some(value) => Value::from(!value.is_void()).assuming(value.doubt),
            None => Value::from(false).assuming(meson.unread.clone().or(call.uncertainty())),
        },
        "get_variable" => {
            let value = meson.variable(call.text(0).into(), call.span).or(call.positional.get(1).cloned());
            value.unwrap_or_else(|| meson.unknown_from(&call.positional, "get_variable", call.span))
        }
        "range" => range(meson, call),
        "configuration_data" => {
            let entries = if let Data::Dictionary(entries) = call.get(0).data {
                (*entries).clone()
            } else {
                Dictionary::new()
            };
            Data::Configuration(Rc::new(RefCell::new(entries))).into()
        }
        "environment" => Data::Module("environment".into()).into(),
        _ => {
            run_statement(meson, call);
            Value::default()
        }
    }
}

/// The functions that give no value.
fn run_statement(meson: &mut Interpreter, call: &Arguments) {
    match call.name() {
        "project" => project::project(meson, call),
        "option" => meson.declare_option(call),
        "subdir" => subdir(meson, call),
        "subdir_done" => meson.finish_file(),
        "add_project_arguments"
        | "add_project_link_arguments"
        | "add_global_arguments"
        | "add_global_link_arguments" => {
            project::add_arguments(meson, call);
        }
        "add_project_dependencies" => {
            let dependencies = dependencies_in(meson, &meson.as_contribution(call.rest(0)));
            meson.here_mut().dependencies.extend(dependencies);
        }
        "test" | "benchmark" | "run_target" => custom::test(meson, call),
        "set_variable" => meson.assign(call.text(0).into(), call.get(1), call.span),
        "unset_variable" if meson.sketch.is_none() => drop(meson.variables.remove(&call.text(0).into())),
        "error" => stop(meson, call.text(0), call.span),
        "assert" if !call.get(0).is_true() && call.get(0).uncertainty().is_none() => {
            stop(meson, call.text(1), call.span)
        }
        "assert" | "unset_variable" => {}
        name if NO_EFFECT.contains(&name) || name.starts_with("install_") => {}
        name => {
            let message =
                format!("`{name}()` is no function that forelink knows, so what it does is unknown");
            meson.report(Gap::new(GapKind::NotEvaluated, name, call.span, message).shared());
        }
    }
}

/// The project ends its own configuration. What follows is still read, and is all in doubt.
fn stop(meson: &mut Interpreter, why: &str, span: Span) {
    if meson.sketch.is_none() && meson.project.doubt.is_none() {
        let why: String = why.lines().next().unwrap_or_default().chars().take(100).collect();
        let gap =
            Gap::new(GapKind::BuildStopped, span.file.file_name(), span, format!("Meson stops here: {why}"));
        meson.project.doubt =
            Some(gap.settled_by("choose options that it accepts with -D NAME=VALUE").shared());
    }
}

fn subdir(meson: &mut Interpreter, call: &Arguments) {
    let name = call.get(0);
    if let Some(gap) = name.shown().unknown_gap() {
        meson.report(gap.clone());
        return meson.expect_unread_text(gap);
    }

    let file = meson.folder.join(name.as_str()).join(BUILD_FILE);
    let needed = dependencies_in(meson, &call.keyword("if_found"));
    if needed.iter().all(|&needed| meson.project.dependencies.0[needed].is_found) {
        meson.assuming(name.uncertainty(), |meson| meson.run_file(file, call.span));
    }
}

fn range(meson: &mut Interpreter, call: &Arguments) -> Value {
    let numbers: Option<Vec<i64>> = call.positional.iter().map(Value::as_integer).collect();
    let (range, step) = match numbers.as_deref() {
        Some(&[end]) => (0..end, 1),
        Some(&[start, end]) => (start..end, 1),
        Some(&[start, end, step]) if step > 0 => (start..end, step as usize),
        _ => return meson.unknown_from(&call.positional, "range", call.span),
    };
    let numbers = range.step_by(step);
    if !meson.allows(numbers.size_hint().0, 1, call.span) {
        return Value::default();
    }
    meson.spend(numbers.size_hint().0, call.span);
    numbers.map(|number| Value::from(Data::Integer(number))).collect::<Value>().assuming(call.uncertainty())
}

/// A flat list, with each text changed. What was in doubt or passed over stays so.
pub fn each_item(list: &Value, change: &dyn Fn(&Traced) -> Value) -> Value {
    let mut changed = Value::from_iter([]);
    for item in list.flatten() {
        let value = match &item.data {
            Data::Text(text) => change(text),
            other => other.clone().into(),
        };
        match item.doubt {
            Some(gap) if item.is_passed_over => changed.pass_over(value, &gap),
            doubt => changed.append(&Value { via: item.via, ..value.assuming(doubt) }),
        }
    }
    changed
}

impl Interpreter<'_, '_> {
    /// A name in the current source folder, as a whole path.
    pub fn path_of(&self, name: &Traced) -> Traced {
        if name.leading_gap().is_some() {
            name.clone()
        } else {
            join_paths([Traced::outside(self.folder.as_str()), name.clone()])
        }
    }

    /// The whole paths of sources, outputs and targets' files. Each is as sure as its item.
    pub fn files_in(&self, list: &Value) -> Vec<Traced> {
        let mut files = Vec::new();
        for item in list.flatten() {
            let own = match &item.data {
                Data::Text(name) => vec![self.path_of(name)],
                Data::Outputs(paths) | Data::Objects(_, paths) => paths.to_vec(),
                Data::Target(target) => vec![Traced::outside(self.project.targets[*target].file.as_str())],
                _ => Vec::from_iter(item.text()),
            };
            files.extend(own.into_iter().map(|file| item.mark(file)));
        }
        files
    }
}
