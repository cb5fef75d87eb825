//! Commands that make targets and give them flags, sources and libraries.

use forelink_model::{GapKind, Name};

use super::{Call, Done};
use crate::cmake::language::{Interpreter, values};
use crate::cmake::project::{Kind, LANGUAGES, Properties, Target, TargetId, language_name};
use crate::traced::Traced;

/// A target takes these from `CMAKE_<name>` when it is made.
const INITIAL_PROPERTIES: [&str; 27] = [
    "POSITION_INDEPENDENT_CODE",
    "CUDA_SEPARABLE_COMPILATION",
    "CUDA_RESOLVE_DEVICE_SYMBOLS",
    "CUDA_ARCHITECTURES",
    "HIP_ARCHITECTURES",
    "CUDA_RUNTIME_LIBRARY",
    "Fortran_MODULE_DIRECTORY",
    "Fortran_FORMAT",
    "Fortran_PREPROCESS",
    "RUNTIME_OUTPUT_DIRECTORY",
    "LIBRARY_OUTPUT_DIRECTORY",
    "ARCHIVE_OUTPUT_DIRECTORY",
    "INTERPROCEDURAL_OPTIMIZATION",
    "ENABLE_EXPORTS",
    "DEBUG_POSTFIX",
    "LINKER_TYPE",
    "SKIP_BUILD_RPATH",
    "BUILD_WITH_INSTALL_RPATH",
    "INSTALL_RPATH",
    "INSTALL_RPATH_USE_LINK_PATH",
    "C_COMPILER_LAUNCHER",
    "CXX_COMPILER_LAUNCHER",
    "CUDA_COMPILER_LAUNCHER",
    "HIP_COMPILER_LAUNCHER",
    "Fortran_COMPILER_LAUNCHER",
    "C_LINKER_LAUNCHER",
    "CXX_LINKER_LAUNCHER",
];

const SCOPES: [&str; 3] = ["PRIVATE", "PUBLIC", "INTERFACE"];
const OLD_SCOPES: [&str; 3] = ["LINK_PRIVATE", "LINK_PUBLIC", "LINK_INTERFACE_LIBRARIES"];
const TARGET_WORK: usize = 20;

pub fn add_target(cmake: &mut Interpreter, call: &Call) -> Done {
    let name = Name::from(call.needed(0)?);
    if call.text(1) == "ALIAS" {
        match cmake.project.target_named(call.text(2)) {
            Some(real) => drop(cmake.project.names.insert(name, real)),
            None => drop(
                cmake.project.opaque_names.insert(
                    name,
                    cmake
                        .gap(GapKind::AbsentPackage, call.text(2), format!("`{}` is unknown", call.text(2)))
                        .likely()
                        .shared(),
                ),
            ),
        }
        return Some(());
    }

    let mut kind = match call.name.as_str() {
        "add_executable" => Kind::Executable,
        _ if cmake.is_on("BUILD_SHARED_LIBS") => Kind::Shared,
        _ => Kind::Static,
    };

    let mut imported = false;
    let mut sources = call.from(1);
    while let [word, rest @ ..] = sources {
        match word.as_str() {
            "STATIC" => kind = Kind::Static,
            "SHARED" => kind = Kind::Shared,
            "MODULE" => kind = Kind::Module,
            "OBJECT" => kind = Kind::Object,
            "INTERFACE" => kind = Kind::Interface,
            "UNKNOWN" => kind = Kind::Unknown,
            "IMPORTED" => imported = true,
            "GLOBAL" | "EXCLUDE_FROM_ALL" | "WIN32" | "MACOSX_BUNDLE" => {}
            _ => break,
        }
        sources = rest;
    }

    let target = cmake.declare(call, kind, imported);
    cmake.project.targets[target].properties.set("SOURCES", call.list(sources));
    Some(())
}

impl Interpreter<'_, '_> {
    pub fn declare(&mut self, call: &Call, kind: Kind, imported: bool) -> TargetId {
        let name = Name::from(call.text(0));
        let properties =
            if kind.compiles() && !imported { self.initial_properties(kind) } else { Properties::default() };
        if !imported {
            self.here_mut().properties.append("BUILDSYSTEM_TARGETS", &Traced::outside(name.as_str()));
        }

        if let Some(observer) = self.recorder.observer.filter(|_| !imported) {
            observer.see_target(&name, self.site.call.span);
        }
        self.project.names.insert(name, self.project.targets.len());
        self.project.targets.push(Target {
            name,
            kind,
            imported,
            directory: self.directory,
            properties,
            policies: self.policies.clone(),
            declared: self.site.clone(),
            calls: Vec::new(),
            links_by_keyword: None,
            dependencies: Vec::new(),
            doubt: self.assumed.clone(),
        });
        self.project.targets.len() - 1
    }

    fn initial_properties(&self, kind: Kind) -> Properties {
        self.spend(TARGET_WORK);
        let mut properties = Properties::default();
        let languages = LANGUAGES.into_iter().filter(|language| self.project.languages.contains(language));
        let by_language = languages.flat_map(|language| {
            ["STANDARD", "EXTENSIONS", "VISIBILITY_PRESET"]
                .map(|name| format!("{}_{name}", language_name(language)))
        });

        for name in INITIAL_PROPERTIES.into_iter().map(String::from).chain(by_language) {
            let variable = format!("CMAKE_{name}");
            if let Some(binding) = self.variables.get(&variable) {
                properties.set(
                    &name,
                    binding.value.clone().through(Name::from(&variable), None, binding.assigned_at),
                );
            }
        }

        for name in
            ["INCLUDE_DIRECTORIES", "COMPILE_OPTIONS", "LINK_OPTIONS", "LINK_DIRECTORIES", "LINK_LIBRARIES"]
        {
            if let Some(value) = self.here().properties.get(name) {
                self.spend_on(value);
                properties.set(name, value.clone());
            }
        }

        if let Some(libraries) = self.here().properties.get("LINK_LIBRARIES") {
            properties.set("INTERFACE_LINK_LIBRARIES", libraries.clone());
        }
        if matches!(kind, Kind::Shared | Kind::Module) {
            properties.set("POSITION_INDEPENDENT_CODE", Traced::outside("True"));
        }
        properties
    }

    /// The target that a command changes. One that something unread made is no error.
    pub fn changed_target(&mut self, name: &str) -> Option<&mut Target> {
        let id = self.project.target_named(name)?;
        let target = &mut self.project.targets[id];
        target.calls.push(self.site.clone());
        Some(target)
    }

    /// Items as a list, in doubt where the command may not run.
    pub fn listed<T: std::borrow::Borrow<Traced>>(
        &self,
        call: &Call,
        items: impl IntoIterator<Item = T>,
    ) -> Traced {
        call.list(items).assuming(self.assumed.as_ref())
    }

    /// Makes paths absolute, apart from those that stand within a generator expression.
    fn absolute_items(&self, items: &[Traced]) -> Vec<Traced> {
        let mut open = 0_usize;
        let flat = items.iter().flat_map(values::items).filter(|item| !item.is_empty());
        flat.map(|item| {
            let text = item.as_str();
            let is_plain = open == 0
                && !text.contains("$<")
                && item.unknown_gap().is_none()
                && !values::is_not_found(text);
            open = (open + text.matches("$<").count()).saturating_sub(text.matches('>').count());
            if is_plain { values::absolute(&item, self.here().source) } else { item }
        })
        .collect()
    }
}

pub fn add_dependencies(cmake: &mut Interpreter, call: &Call) -> Done {
    if let Some(target) = cmake.project.target_named(call.needed(0)?) {
        cmake.project.targets[target].dependencies.extend_from_slice(call.from(1));
    }
    Some(())
}

/// Turns `debug a optimized b` into generator expressions.
fn by_configuration(items: &[Traced]) -> Vec<Traced> {
    let flat: Vec<Traced> = items.iter().flat_map(values::items).collect();
    let mut rest = flat.into_iter();
    std::iter::from_fn(|| {
        let item = rest.next()?;
        Some(match item.as_str() {
            "debug" => values::between("$<$<CONFIG:Debug>:", &rest.next()?, ">"),
            "optimized" => values::between("$<$<NOT:$<CONFIG:Debug>>:", &rest.next()?, ">"),
            "general" => rest.next()?,
            _ => item,
        })
    })
    .collect()
}

pub fn target_link_libraries(cmake: &mut Interpreter, call: &Call) -> Done {
    let sections = call.sections(1, &[SCOPES, OLD_SCOPES].concat());
    let scoped = [("", sections.leading)]
        .into_iter()
        .filter(|_| sections.all.is_empty() || !sections.leading.is_empty());
    let scoped = scoped.chain(sections.all.iter().copied());
    let lists: Vec<_> =
        scoped.map(|(scope, items)| (scope, cmake.listed(call, by_configuration(items)))).collect();

    if let Some(id) = cmake.project.target_named(call.text(0)) {
        cmake.note_link_form(call, id, sections.all.first().map(|(keyword, _)| *keyword));
    }

    let Some(target) = cmake.changed_target(call.needed(0)?) else { return Some(()) };
    if call.arguments.len() > 1 {
        target.links_by_keyword = Some(!sections.all.is_empty());
    }

    for (scope, list) in lists {
        if !scope.contains("INTERFACE") {
            target.properties.append("LINK_LIBRARIES", &list);
        }
        if !scope.ends_with("PRIVATE") {
            target.properties.append("INTERFACE_LINK_LIBRARIES", &list);
        } else if matches!(target.kind, Kind::Static | Kind::Object) && !list.runs().is_empty() {
            target
                .properties
                .append("INTERFACE_LINK_LIBRARIES", &values::between("$<LINK_ONLY:", &list, ">"));
        }
    }
    Some(())
}

fn without_define_flag(items: &[Traced]) -> Vec<Traced> {
    let flat = items.iter().flat_map(values::items);
    flat.map(|item| item.slice_of(item.as_str().strip_prefix("-D").unwrap_or(item.as_str()))).collect()
}

/// `target_sources`, `target_compile_options` and their kin.
pub fn add_requirements(cmake: &mut Interpreter, call: &Call) -> Done {
    let property = call.name.strip_prefix("target_")?.to_ascii_uppercase();
    let sections = call.sections(1, &SCOPES);
    let has = |option| sections.leading.iter().any(|word| word.as_str() == option);

    for &(scope, items) in &sections.all {
        let items = match property.as_str() {
            "SOURCES" if items.first().is_some_and(|word| word.as_str() == "FILE_SET") => {
                add_file_set(cmake, call, scope, items);
                continue;
            }
            "SOURCES" if scope == "PRIVATE" && keeps_relative_sources(cmake, call) => items.to_vec(),
            "SOURCES" | "INCLUDE_DIRECTORIES" | "LINK_DIRECTORIES" => cmake.absolute_items(items),
            "COMPILE_DEFINITIONS" => without_define_flag(items),
            _ => items.to_vec(),
        };
        let list = cmake.listed(call, items);
        require(cmake, call, scope, &property, &list, has("BEFORE"));
        if has("SYSTEM") {
            require(cmake, call, scope, "SYSTEM_INCLUDE_DIRECTORIES", &list, false);
        }
    }
    Some(())
}

/// Such a source is looked for as the target's own are: in its source folder, and then its build folder.
fn keeps_relative_sources(cmake: &Interpreter, call: &Call) -> bool {
    let target = cmake.project.target_named(call.text(0)).map(|id| &cmake.project.targets[id]);
    let is_here =
        target.is_some_and(|it| cmake.project.directories[it.directory].source == cmake.here().source);
    is_here || !cmake.policies.is_new(crate::cmake::language::policies::Policy::SOURCES_FROM_CALLER)
}

fn require(cmake: &mut Interpreter, call: &Call, scope: &str, property: &str, list: &Traced, in_front: bool) {
    let Some(target) = cmake.changed_target(call.text(0)) else { return };
    let add = if in_front { Properties::prepend } else { Properties::append };
    if scope != "INTERFACE" {
        add(&mut target.properties, property, list);
    }
    if scope != "PRIVATE" {
        add(&mut target.properties, &format!("INTERFACE_{property}"), list);
    }
}

/// The base folders of a set of headers are include folders. A set of C++ modules is compiled.
fn add_file_set(cmake: &mut Interpreter, call: &Call, scope: &str, items: &[Traced]) {
    let set = super::call::Sections::of(items, &["FILE_SET", "TYPE", "BASE_DIRS", "FILES"]);
    let absolute = |keyword| cmake.absolute_items(&set.values(keyword).cloned().collect::<Vec<_>>());
    if items.iter().any(|word| word.as_str() == "CXX_MODULES") {
        return require(cmake, call, "PRIVATE", "SOURCES", &cmake.listed(call, absolute("FILES")), false);
    }
    let bases = if set.has("BASE_DIRS") {
        absolute("BASE_DIRS")
    } else {
        vec![call.derive(cmake.here().source.as_str())]
    };
    require(cmake, call, scope, "INCLUDE_DIRECTORIES", &cmake.listed(call, bases), false);
}

/// `include_directories`, `add_compile_options` and their kin.
pub fn add_to_directory(cmake: &mut Interpreter, call: &Call) -> Done {
    let property = call.name.trim_start_matches("add_").to_ascii_uppercase();
    let options = call
        .arguments
        .iter()
        .take_while(|word| matches!(word.as_str(), "AFTER" | "BEFORE" | "SYSTEM"))
        .count();

    let items = match property.as_str() {
        "INCLUDE_DIRECTORIES" | "LINK_DIRECTORIES" => cmake.absolute_items(call.from(options)),
        "LINK_LIBRARIES" => by_configuration(call.from(0)),
        "COMPILE_DEFINITIONS" => without_define_flag(call.from(0)),
        _ => call.arguments.clone(),
    };

    let list = cmake.listed(call, items);
    let in_front =
        call.has("BEFORE") || !call.has("AFTER") && cmake.is_on(&format!("CMAKE_{property}_BEFORE"));
    let add = if in_front { Properties::prepend } else { Properties::append };
    add(&mut cmake.here_mut().properties, &property, &list);
    if call.has("SYSTEM") {
        cmake.here_mut().properties.append("SYSTEM_INCLUDE_DIRECTORIES", &list);
    }

    // Include folders alone also reach the targets that the directory already has.
    if property == "INCLUDE_DIRECTORIES" {
        cmake.spend(cmake.project.targets.len() / 16);
        let directory = cmake.directory;
        let own = cmake
            .project
            .targets
            .iter_mut()
            .filter(|target| target.directory == directory && !target.imported);
        own.for_each(|target| add(&mut target.properties, &property, &list));
    }
    Some(())
}

/// `add_definitions` takes any flag. Those that are not plain definitions stay a string for the shell.
pub fn change_definitions(cmake: &mut Interpreter, call: &Call) -> Done {
    let is_definition = |item: &&Traced| {
        let name = item.as_str().strip_prefix("-D").map(|it| it.split('=').next().unwrap_or_default());
        name.is_some_and(|name| values::c_identifier(name) == name) && !item.as_str().contains(" -")
    };

    let (definitions, flags): (Vec<&Traced>, Vec<&Traced>) = call.arguments.iter().partition(is_definition);
    let definitions: Vec<Traced> = definitions.into_iter().map(|item| item.slice(2..item.len())).collect();
    for (property, items) in [("COMPILE_DEFINITIONS", definitions.iter().collect()), ("DEFINITIONS", flags)] {
        if call.name == "add_definitions" {
            let list = cmake.listed(call, items);
            cmake.here_mut().properties.append(property, &list);
        } else {
            let list = cmake.here_mut().properties.entry(property);
            *list = values::list(
                values::items(list).filter(|old| items.iter().all(|it| it.as_str() != old.as_str())),
            );
        }
    }
    Some(())
}
