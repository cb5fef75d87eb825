//! `dependency()` and `declare_dependency()`.

use std::sync::Arc;

use forelink_model::Gap;

use super::project::{Wrap, subproject};
use super::{Arguments, packages, targets};
use crate::machine::{Flags, Package};
use crate::meson::language::Interpreter;
use crate::meson::language::value::{Data, Feature, Item, Value};
use crate::meson::options::settings_in;
use crate::meson::project::{Dependency, Usage};
use crate::shell::version_key;
use crate::traced::Traced;

pub fn add_dependency(meson: &mut Interpreter, dependency: Dependency) -> Value {
    Data::Dependency(store(meson, dependency)).into()
}

fn store(meson: &mut Interpreter, dependency: Dependency) -> usize {
    meson.project.dependencies.0.push(dependency);
    meson.project.dependencies.0.len() - 1
}

/// One that is found, and of which nothing else is known.
pub fn opaque_dependency(gap: &Arc<Gap>) -> Dependency {
    let usage = Usage { flags: Flags::opaque(&gap.subject, Gap::clone(gap)), ..Usage::default() };
    Dependency {
        name: gap.subject.to_string(),
        is_found: true,
        kind: "system",
        usage,
        ..Dependency::default()
    }
}

/// Whether a version meets a limit such as `>=1.2`.
pub fn version_fits(version: &str, limit: &str) -> bool {
    let wanted = limit.trim_start_matches(['<', '>', '=', '!', ' ']);
    let order = version_key(version).cmp(&version_key(wanted.trim()));
    match limit[..limit.len() - wanted.len()].trim() {
        ">=" => order.is_ge(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        "<" => order.is_lt(),
        "!=" => order.is_ne(),
        _ => order.is_eq(),
    }
}

pub fn find(meson: &mut Interpreter, call: &Arguments) -> Value {
    let required = Interpreter::requirement(&call.keyword("required"), Feature::Enabled);
    let mut names = call.rest(0).texts();
    names.retain(|name| !name.is_empty());
    if let Some(gap) = names.iter().find_map(Traced::unknown_gap) {
        return add_dependency(meson, opaque_dependency(gap));
    }

    let found = if required == Feature::Disabled { None } else { search(meson, &names, required, call) };
    let name = names.first().map_or("", Traced::as_str);
    let value = match found {
        Some(Value { data: Data::Unknown(gap), .. }) => add_dependency(meson, opaque_dependency(&gap)),
        Some(found) => found,
        None if name.is_empty() => meson.not_found(name, Feature::Disabled, call),
        None => meson.not_found(name, required, call),
    };
    value.assuming(call.uncertainty())
}

fn search(meson: &mut Interpreter, names: &[Traced], required: Feature, call: &Arguments) -> Option<Value> {
    let overridden =
        |meson: &Interpreter| names.iter().find_map(|name| meson.overrides.get(name.as_str()).cloned());
    if let Some(dependency) = overridden(meson) {
        return Some(dependency);
    }

    let named = call.keyword("fallback").texts();
    let is_allowed = call.switch("allow_fallback").unwrap_or(required == Feature::Enabled);
    let fallback = match named.first() {
        Some(name) => {
            Some((name.as_str().to_owned(), named.get(1).map(|variable| variable.as_str().to_owned())))
        }
        None => names.iter().filter(|_| is_allowed).find_map(|name| Wrap::providing(meson, name.as_str())),
    };
    let fallback = fallback.filter(|_| meson.here().setting("wrap_mode") != "nofallback");

    let is_forced = fallback.as_ref().is_some_and(|(name, _)| {
        meson.here().setting("wrap_mode") == "forcefallback"
            || meson.here().setting("force_fallback_for").contains(name)
    });
    for name in names.iter().filter(|_| !is_forced) {
        let Some(installed) = packages::find_installed(meson, name.as_str(), call) else { continue };
        let limits = call.keyword("version").texts();
        if installed
            .version
            .iter()
            .all(|version| limits.iter().all(|it| version_fits(version.as_str(), it.as_str())))
        {
            return Some(add_dependency(meson, installed));
        }
    }

    let (name, variable) = fallback?;
    match subproject(meson, &name, call) {
        Value { data: Data::Subproject(package), .. } => overridden(meson).or_else(|| {
            let variable = meson.finished.get(&package)?.get(&variable?.into())?;
            Some(variable.value.clone())
        }),
        unknown @ Value { data: Data::Unknown(_), .. } => Some(unknown),
        _ => None,
    }
}

impl Interpreter<'_, '_> {
    /// What a search for a package or library gives where this machine lacks it.
    pub fn not_found(&mut self, name: &str, required: Feature, call: &Arguments) -> Value {
        let gap = Package::absence(name, call.span);
        if required == Feature::Enabled {
            self.recorder.take_on_trust(name.into());
            return add_dependency(self, opaque_dependency(&gap.likely().shared()));
        }
        if call.switch("disabler") == Some(true) {
            return Data::Disabler.into();
        }

        let mut dependency = Dependency { name: name.to_owned(), kind: "not-found", ..Dependency::default() };
        if required == Feature::Auto && self.doubts_absence {
            let gap = gap.likely().shared();
            let maybe = Item { data: Data::Void, doubt: Some(gap.clone()), is_passed_over: true, via: None };
            dependency.usage = marked(self, opaque_dependency(&gap).usage, &maybe);
            dependency.doubt = Some(gap);
        }
        add_dependency(self, dependency)
    }
}

pub fn declare(meson: &mut Interpreter, call: &Arguments) -> Value {
    let mut usage = targets::usage_in(meson, call, &call.keyword("sources"));
    usage.flags.extend(Flags {
        compile: call.keyword("compile_args").words(),
        link: call.keyword("link_args").words(),
    });

    let version = call.keywords.get("version").map_or_else(|| meson.here().version.clone(), Value::shown);
    let dependency = Dependency {
        name: "internal".to_owned(),
        is_found: true,
        doubt: None,
        version: Some(version),
        kind: "internal",
        usage,
        nested: dependencies_in(meson, &call.keyword("dependencies")),
        variables: settings_in(&call.keyword("variables")).into_iter().collect(),
    };
    add_dependency(meson, dependency)
}

/// The dependencies in a list. One that is in doubt becomes a new one, whose every word is.
pub fn dependencies_in(meson: &mut Interpreter, list: &Value) -> Vec<usize> {
    let mut dependencies = Vec::new();
    for item in list.flatten() {
        let mut dependency = match &item.data {
            Data::Dependency(dependency) => *dependency,
            Data::Unknown(gap) => store(meson, opaque_dependency(gap)),
            _ => continue,
        };

        if let Some(gap) = item.doubt.as_ref().filter(|_| !meson.is_exhausted()) {
            let usage = meson.project.dependencies.usage_of(vec![dependency]);
            meson.spend(usage.size() + meson.project.dependencies.0.len() / 8, gap.span);
            let usage = marked(meson, usage, &Item { via: None, ..item });
            let own = meson.project.dependencies.0[dependency].clone();
            dependency = store(meson, Dependency { usage, nested: Vec::new(), ..own });
        }
        dependencies.push(dependency);
    }
    dependencies
}

/// What a dependency gives, as sure as the item that names it.
fn marked(meson: &Interpreter, usage: Usage, item: &Item) -> Usage {
    let mark = |words: Vec<Traced>| words.into_iter().map(|word| item.mark(word)).collect::<Vec<_>>();
    let mut marked = Usage {
        flags: Flags { compile: mark(usage.flags.compile), link: mark(usage.flags.link) },
        includes: mark(usage.includes),
        sources: mark(usage.sources),
        objects: mark(usage.objects),
        ..Usage::default()
    };

    for link in usage.libraries {
        targets::add_library(meson, &mut marked, link, item);
    }
    if !item.is_passed_over {
        (marked.lenders, marked.languages) = (usage.lenders, usage.languages);
    }
    marked
}
