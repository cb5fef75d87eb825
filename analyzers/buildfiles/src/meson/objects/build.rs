//! The methods of targets, dependencies, subprojects, programs and files.

use forelink_model::FilePath;

use crate::machine::{Flags, Package};
use crate::meson::functions::{Arguments, add_dependency, objects_of};
use crate::meson::language::Interpreter;
use crate::meson::language::value::{Data, Value};
use crate::meson::project::{Dependency, Usage};
use crate::targets::{Kind, TargetId};
use crate::traced::Traced;

pub fn of_target(meson: &mut Interpreter, id: TargetId, call: &Arguments) -> Option<Value> {
    meson.spend(meson.project.targets[id].usage.size(), call.span);
    let target = &meson.project.targets[id];
    Some(match call.name() {
        "found" => true.into(),
        "name" => Value::plain(target.name.as_str()),
        "full_path" | "path" => Value::plain(target.file.as_str()),
        "get_shared_lib" => Data::Target(id).into(),
        "get_static_lib" => Data::Target(target.static_twin.unwrap_or(id)).into(),
        "private_dir_include" => {
            Data::Includes([Traced::outside(format!("-I{}", target.private_folder()))].into()).into()
        }
        "extract_all_objects" => {
            let mut objects = objects_of(target, &target.usage.sources);
            // The archive of `both_libraries()` has no sources of its own.
            if call.switch("recursive") == Some(true)
                || target.kind == Kind::Static && target.usage.sources.is_empty()
            {
                objects.extend(target.usage.objects.iter().cloned());
            }
            Data::Objects(id, objects.into()).into()
        }
        "extract_objects" => {
            // A plain name is relative to the target's own folder.
            let outer = std::mem::replace(&mut meson.folder, target.folder);
            let sources = meson.files_in(&call.rest(0));
            meson.folder = outer;
            Data::Objects(id, objects_of(&meson.project.targets[id], &sources).into()).into()
        }
        _ => return None,
    })
}

pub fn of_dependency(meson: &mut Interpreter, id: usize, call: &Arguments) -> Option<Value> {
    let dependency = &meson.project.dependencies.0[id];
    let opaque = dependency.usage.flags.link.iter().find_map(Traced::unknown_gap).cloned();
    let unknown = opaque.map(|gap| Value::from(Data::Unknown(gap)));

    match call.name() {
        "found" => Some(Value::from(dependency.is_found).assuming(dependency.doubt.clone())),
        "name" => Some(Value::plain(&dependency.name)),
        "type_name" => Some(Value::plain(dependency.kind)),
        "include_type" => Some(Value::plain("preserve")),
        "version" => dependency.version.clone().map(Value::from).or(unknown),
        "as_system" | "as_shared" => Some(Data::Dependency(id).into()),
        "as_static" | "as_link_whole" => {
            let mut changed = dependency.clone();
            for link in &mut changed.usage.libraries {
                link.target = meson.project.targets[link.target].static_twin.unwrap_or(link.target);
                link.is_whole |= call.name() == "as_link_whole";
            }
            Some(add_dependency(meson, changed))
        }
        "partial_dependency" => {
            let usage = partial(meson.project.dependencies.usage_of(vec![id]), call);
            let part = Dependency { usage, nested: Vec::new(), ..dependency.clone() };
            meson.spend(part.usage.size(), call.span);
            Some(add_dependency(meson, part))
        }
        "get_variable" | "get_pkgconfig_variable" | "get_configtool_variable" => {
            let given =
                |keyword| call.keywords.get(keyword).or(call.positional.first()).map_or("", Value::as_str);
            let value = if dependency.kind == "pkgconfig" {
                let (name, option) = (dependency.name.clone(), format!("--variable={}", given("pkgconfig")));
                Some(Package::ask(meson.recorder, &name, &[&option], &meson.place(call.span)))
            } else {
                dependency.variables.get(given("internal")).cloned()
            };
            let usual = call.keywords.get("default_value").cloned();
            value.filter(|value| !value.is_empty()).map(Value::from).or(unknown).or(usual)
        }
        _ => None,
    }
}

fn partial(all: Usage, call: &Arguments) -> Usage {
    let keep =
        |keyword, words: Vec<Traced>| if call.switch(keyword) == Some(true) { words } else { Vec::new() };
    Usage {
        flags: Flags {
            compile: keep("compile_args", all.flags.compile),
            link: keep("link_args", all.flags.link),
        },
        includes: keep("includes", all.includes),
        sources: keep("sources", all.sources),
        libraries: if call.switch("links") == Some(true) { all.libraries } else { Vec::new() },
        ..Usage::default()
    }
}

pub fn of_subproject(meson: &Interpreter, package: usize, call: &Arguments) -> Option<Value> {
    match call.name() {
        "found" => Some(true.into()),
        "get_variable" => {
            let variable = meson.finished.get(&package)?.get(&call.text(0).into());
            variable.map(|variable| variable.value.clone()).or(call.positional.get(1).cloned())
        }
        _ => None,
    }
}

/// Files, programs, and what `run_command()` gives.
pub fn of_file(data: &Data, call: &Arguments) -> Option<Value> {
    Some(match (data, call.name()) {
        (Data::Program(command), "found") => command.is_some().into(),
        (Data::Program(Some(path)) | Data::File(path), "full_path" | "path") => path.clone().into(),
        (Data::Outputs(files), "full_path") => Value::plain(FilePath::new(files.first()?.as_str()).as_str()),
        (Data::Outputs(files), "to_list") => {
            files.iter().map(|file| Value::from(Data::Outputs([file.clone()].into()))).collect()
        }
        (Data::Output(printed, _), "stdout") => printed.clone().into(),
        (Data::Output(..), "stderr") => Value::plain(""),
        (Data::Output(_, status), "returncode") => Value::integer(usize::from(*status)),
        (Data::Output(..), "compiled") => true.into(),
        _ => return None,
    })
}
