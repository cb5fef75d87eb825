//! Reading and writing properties.

use forelink_model::{GapKind, Name};

use super::{Call, Done};
use crate::cmake::language::{Interpreter, values};
use crate::cmake::project::{DirectoryId, Properties, language_name};
use crate::traced::Traced;

const SOURCE_OPTIONS: [&str; 2] = ["DIRECTORY", "TARGET_DIRECTORY"];

fn directory_named(cmake: &Interpreter, name: Option<&Traced>) -> Option<DirectoryId> {
    let Some(name) = name else { return Some(cmake.directory) };
    let path = cmake.here().source.join_as_text(name.as_str());
    cmake
        .project
        .directories
        .iter()
        .position(|directory| directory.source == path || directory.binary == path)
}

/// The directory whose view of a source is meant.
fn source_scope(cmake: &Interpreter, call: &Call) -> Option<DirectoryId> {
    match call.after("TARGET_DIRECTORY") {
        Some(target) => Some(cmake.project.targets[cmake.project.target_named(target.as_str())?].directory),
        None => directory_named(cmake, call.after("DIRECTORY")),
    }
}

fn change(
    cmake: &mut Interpreter,
    call: &Call,
    scope: &str,
    owners: &[Traced],
    apply: &dyn Fn(&mut Properties),
) {
    match scope {
        "GLOBAL" => apply(&mut cmake.project.properties),
        "DIRECTORY" => {
            if let Some(directory) = directory_named(cmake, owners.first()) {
                apply(&mut cmake.project.directories[directory].properties);
            }
        }
        "TARGET" => {
            for name in owners {
                cmake
                    .changed_target(name.as_str())
                    .into_iter()
                    .for_each(|target| apply(&mut target.properties));
            }
        }
        "TEST" | "TESTS" => {
            for name in owners {
                apply(cmake.project.test_properties.entry(name.as_str().into()).or_default());
            }
        }
        "SOURCE" => {
            let Some(directory) = source_scope(cmake, call) else { return };
            let files = owners.iter().take_while(|word| !SOURCE_OPTIONS.contains(&word.as_str()));
            for name in files.flat_map(|list| values::texts(list.as_str())) {
                let path = cmake.here().source.join_as_text(name);
                apply(cmake.project.directories[directory].source_properties.entry(path).or_default());
            }
        }
        _ => {}
    }
}

pub fn set_property(cmake: &mut Interpreter, call: &Call) -> Done {
    let at = call.arguments.iter().position(|word| word.as_str() == "PROPERTY")?;
    let name = call.needed(at + 1)?;
    let given = call.from(at + 2);
    let value = cmake.listed(call, given);
    let head = super::call::Sections::of(call.arguments.get(1..at)?, &["APPEND", "APPEND_STRING"]);
    if call.text(0) == "CACHE" && name == "VALUE" {
        head.leading.iter().for_each(|variable| cmake.set_cache(variable.as_str(), value.clone()));
    }

    cmake.spend(head.leading.len().saturating_mul(1 + value.len() / 128));
    change(cmake, call, call.text(0), head.leading, &|properties| match given {
        _ if head.has("APPEND") => properties.append(name, &value),
        _ if head.has("APPEND_STRING") => properties.entry(name).push(&value),
        [] => properties.remove(name),
        _ => properties.set(name, value.clone()),
    });
    Some(())
}

/// `set_target_properties` and its kin.
pub fn set_properties(cmake: &mut Interpreter, call: &Call) -> Done {
    let sections = call.sections(0, &["PROPERTIES"]);
    let pairs = sections.each("PROPERTIES").next()?;
    let scope = call.name.split('_').nth(1)?.to_ascii_uppercase();
    let assumed = cmake.assumed.clone();
    change(cmake, call, &scope, sections.leading, &|properties| {
        for pair in pairs.chunks_exact(2) {
            properties.set(pair[0].as_str(), pair[1].clone().doubted(assumed.as_ref()));
        }
    });
    Some(())
}

fn read(cmake: &Interpreter, call: &Call, scope: &str, owner: Option<&Traced>, name: &str) -> Option<Traced> {
    let owner_text = owner.map_or("", Traced::as_str);
    let sorted = |mut names: Vec<Name>| {
        names.sort_unstable();
        Some(values::list(names.iter().map(|name| Traced::outside(name.as_str()))))
    };

    match (scope, name) {
        ("GLOBAL", "ENABLED_LANGUAGES") => {
            sorted(cmake.project.languages.iter().map(|&it| language_name(it).into()).collect())
        }
        ("GLOBAL" | "DIRECTORY", "VARIABLES") => {
            sorted(cmake.variables.snapshot().keys().chain(cmake.variables.cache.keys()).copied().collect())
        }
        ("GLOBAL" | "DIRECTORY", "CACHE_VARIABLES") => {
            sorted(cmake.variables.cache.keys().copied().collect())
        }
        ("GLOBAL", _) => cmake.project.properties.get(name).cloned(),
        ("DIRECTORY", _) => {
            let directory = &cmake.project.directories[directory_named(cmake, owner)?];
            let folder = match name {
                "PARENT_DIRECTORY" => cmake.project.directories[directory.parent?].source,
                "SOURCE_DIR" => directory.source,
                "BINARY_DIR" => directory.binary,
                _ => return directory.properties.get(name).cloned(),
            };
            Some(Traced::outside(folder.as_str()))
        }
        ("TARGET", _) => match cmake.project.target_named(owner_text).map(|id| &cmake.project.targets[id]) {
            Some(target) if name == "ALIASED_TARGET" => {
                (target.name != owner_text).then(|| call.derive(target.name.as_str()))
            }
            Some(target) => target.property(name, &cmake.project),
            None => Some(Traced::unknown(
                name,
                cmake
                    .gap(
                        GapKind::AbsentPackage,
                        owner_text,
                        format!("the target `{owner_text}` is made by no file that was read"),
                    )
                    .likely()
                    .shared(),
            )),
        },
        ("SOURCE", _) => {
            let path = cmake.here().source.join_as_text(owner_text);
            let properties =
                cmake.project.directories[source_scope(cmake, call)?].source_properties.get(&path);
            properties.and_then(|properties| properties.get(name).cloned()).or_else(|| match name {
                "LOCATION" => Some(call.derive(path.as_str())),
                "LANGUAGE" => Some(call.derive(language_name(forelink_model::Language::of(path)?))),
                _ => None,
            })
        }
        ("CACHE", _) => {
            let entry = cmake.variables.cache.get(&Name::from(owner_text))?;
            Some(if name == "VALUE" { entry.value.clone() } else { call.derive("STRING") })
        }
        ("VARIABLE", _) => cmake.value(name, None),
        _ => None,
    }
}

pub fn get_property(cmake: &mut Interpreter, call: &Call) -> Done {
    let owner = call.arguments.get(2).filter(|word| word.as_str() != "PROPERTY");
    let value = read(cmake, call, call.needed(1)?, owner, call.after("PROPERTY")?.as_str());
    let value = match call.last() {
        Some("SET" | "DEFINED") => Some(call.derive(values::digit(value.is_some()))),
        _ => value,
    };
    cmake.variables.bind(Name::from(call.text(0)), value.map(|value| cmake.binding(value)));
    Some(())
}

/// `get_target_property` and its kin.
pub fn get_one_property(cmake: &mut Interpreter, call: &Call) -> Done {
    let (variable, name) = (call.needed(0)?, call.last()?);
    let not_found = |text: String| call.derive(text);
    let value = match call.name.as_str() {
        "get_target_property" => read(cmake, call, "TARGET", call.arguments.get(1), name)
            .unwrap_or_else(|| not_found(format!("{variable}-NOTFOUND"))),
        "get_directory_property" if call.has("DEFINITION") => {
            match directory_named(cmake, call.after("DIRECTORY"))? {
                directory if directory == cmake.directory => cmake.value_or_empty(name),
                directory => cmake.project.variable(directory, name).cloned().unwrap_or_default(),
            }
        }
        "get_directory_property" => {
            read(cmake, call, "DIRECTORY", call.after("DIRECTORY"), name).unwrap_or_default()
        }
        other => {
            let scope = if other == "get_cmake_property" { "GLOBAL" } else { "SOURCE" };
            read(cmake, call, scope, call.arguments.get(1), name)
                .unwrap_or_else(|| not_found("NOTFOUND".into()))
        }
    };
    cmake.set(variable, value);
    Some(())
}
