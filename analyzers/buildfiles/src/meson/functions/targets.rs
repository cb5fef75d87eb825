//! `executable()` and the libraries.

use std::collections::{BTreeMap, VecDeque};

use forelink_model::{Edit, FilePath, Gap, GapKind, Language, Patch, Span};
use rustc_hash::FxHashSet;

use super::{Arguments, dependencies_in};
use crate::meson::fix::add_argument;
use crate::meson::language::Interpreter;
use crate::meson::language::syntax::Node;
use crate::meson::language::value::{Data, Item, Value};
use crate::meson::options::settings_in;
use crate::meson::project::{Job, LANGUAGES, Link, Target, Usage, language_name, language_named};
use crate::targets::{Kind, TargetId};
use crate::traced::Traced;

/// Sources that Meson compiles and forelink does not read.
const OTHER_LANGUAGES: [&str; 11] = ["s", "S", "sx", "asm", "nasm", "m", "mm", "d", "rs", "vala", "pyx"];

/// `library()`, `both_libraries()` and `build_target()`.
pub fn declare_by_option(meson: &mut Interpreter, call: &Arguments) -> Value {
    let overridden = settings_in(&call.keyword("override_options"));
    let usual =
        overridden.iter().find(|(name, _)| name == "default_library").map(|(_, value)| value.as_str());
    let usual = usual.unwrap_or(meson.here().setting("default_library")).to_owned();

    let given = call.keyword("target_type");
    let named = if call.name() == "build_target" { given.as_str() } else { call.name() };
    match if named == "library" { usual.as_str() } else { named } {
        "executable" => declare(meson, call, Kind::Executable),
        "static" | "static_library" => declare(meson, call, Kind::Static),
        "shared_module" => declare(meson, call, Kind::Module),
        "both" | "both_libraries" => declare_both(meson, call),
        _ => declare(meson, call, Kind::Shared),
    }
}

/// The archive holds the objects of the shared library.
fn declare_both(meson: &mut Interpreter, call: &Arguments) -> Value {
    let shared = new_target(meson, call, Kind::Shared);
    let mut archive =
        Target { kind: Kind::Static, file: output_file(meson, call, Kind::Static), ..shared.clone() };
    archive.usage.objects.extend(objects_of(&shared, &shared.usage.sources));
    archive.usage.sources.clear();

    let shared = add(meson, shared);
    archive.usage.lenders.push(shared);
    let archive = add(meson, archive);
    meson.project.targets[shared].static_twin = Some(archive);
    Data::Target(shared).into()
}

pub fn declare(meson: &mut Interpreter, call: &Arguments, kind: Kind) -> Value {
    let target = new_target(meson, call, kind);
    Data::Target(add(meson, target)).into()
}

fn add(meson: &mut Interpreter, mut target: Target) -> TargetId {
    if target.kind == Kind::Static {
        bundle_archives(meson, &mut target);
    } else if target.kind != Kind::Executable {
        refuse_archives_without_pic(meson, &target);
    }
    meson.spend(target.usage.size(), target.call.span);

    if let Some(observer) = meson.recorder.observer {
        observer.see_target(&target.name, target.call.span);
    }
    let id = meson.project.targets.len();
    meson.project.targets.push(target);
    if meson.sketch.is_none() {
        meson.project.jobs.push(Job::Build(id));
    }
    id
}

fn new_target(meson: &mut Interpreter, call: &Arguments, kind: Kind) -> Target {
    let mut usage = usage_in(meson, call, &Value::from_iter([call.rest(1), call.keyword("sources")]));
    let mut dependencies = dependencies_in(meson, &call.keyword("dependencies"));
    dependencies.extend(&meson.here().dependencies);
    usage.extend(meson.project.dependencies.usage_of(dependencies.clone()));
    meson.spend(meson.project.dependencies.0.len() / 8, call.span);

    let mut seen = FxHashSet::default();
    usage.sources.retain(|source| source.is_empty() || seen.insert(FilePath::new(source.as_str())));
    let mut languages = languages_of_sources(meson, &usage.sources);
    for other in usage.libraries.iter().map(|link| link.target).chain(usage.lenders.iter().copied()) {
        let other = &meson.project.targets[other];
        languages
            .extend(other.link_language.map_or_else(|| other.languages.clone(), |language| vec![language]));
    }
    languages.sort();
    languages.dedup();

    let mut arguments = BTreeMap::new();
    for (name, language) in LANGUAGES {
        let of_kind = format!("{name}_{}_args", if kind == Kind::Static { "static" } else { "shared" });
        arguments.insert(
            language,
            [call.keyword(&format!("{name}_args")).words(), call.keyword(&of_kind).words()].concat(),
        );
    }

    let is_pic = match kind {
        Kind::Static => call.switch("pic").unwrap_or(meson.here().setting("b_staticpic") == "true"),
        Kind::Executable => call.switch("pie").unwrap_or(meson.here().setting("b_pie") == "true"),
        _ => true,
    };
    Target {
        name: call.get(0).shown().as_str().into(),
        kind,
        file: output_file(meson, call, kind),
        package: meson.package,
        folder: meson.folder,
        usage,
        dependencies,
        arguments,
        link_arguments: call.keyword("link_args").words(),
        link_language: language_named(call.keyword("link_language").as_str()),
        languages,
        overridden: settings_in(&call.keyword("override_options")).into_iter().collect(),
        is_pic,
        is_installed: call.switch("install") == Some(true),
        hides_symbols: matches!(
            call.keyword("gnu_symbol_visibility").as_str(),
            "hidden" | "internal" | "inlineshidden"
        ),
        exports_symbols: call.switch("export_dynamic") == Some(true),
        includes_own_folders: call.switch("implicit_include_directories") != Some(false),
        static_twin: None,
        doubt: meson
            .doubt()
            .or_else(|| ["pic", "link_language"].iter().find_map(|it| call.keyword(it).uncertainty())),
        call: call.call.clone(),
    }
}

/// A shared library's version is left out of its name.
fn output_file(meson: &Interpreter, call: &Arguments, kind: Kind) -> FilePath {
    let (prefix, suffix) = match kind {
        Kind::Executable => ("", ""),
        Kind::Static => ("lib", "a"),
        _ => ("lib", "so"),
    };
    let given = |keyword, usual: &str| match call.keyword(keyword).data {
        Data::Text(text) => text.as_str().to_owned(),
        _ => usual.to_owned(),
    };

    let name = call.get(0).shown().as_str().replace(['‹', '›'], "_");
    let (prefix, suffix) = (given("name_prefix", prefix), given("name_suffix", suffix));
    let dot = if suffix.is_empty() { "" } else { "." };
    meson.build_folder().join(&format!("{prefix}{name}{dot}{suffix}"))
}

/// Meson refuses a source whose language the project does not have. It is checked as if that were mended.
fn languages_of_sources(meson: &mut Interpreter, sources: &[Traced]) -> Vec<Language> {
    let mut languages = Vec::new();
    for source in sources.iter().filter(|source| source.unknown_gap().is_none()) {
        let path = FilePath::new(source.as_str());
        let Some(language) = Language::of(path) else { continue };
        languages.push(language);
        if meson.project.compilers.contains_key(&language) {
            continue;
        }

        let (name, span) = (language_name(language), source.to_word().span().unwrap_or(Span::at(path, 0)));
        let declared = meson.here().declared.clone();
        let edit = declared.and_then(|call| add_argument(&call, &format!("'{name}'"), meson.recorder.reader));
        if source.doubt().is_none() {
            meson.refuse(
                span,
                format!(
                    "Meson has no compiler for {}, because `project()` does not name '{name}'",
                    path.file_name()
                ),
                &format!("No host machine compiler for '{}'", path.file_name()),
                edit.map(|edit| Patch { title: format!("Add '{name}' to project()"), edits: vec![edit] }),
            );
        }
        if meson.sketch.is_none() {
            let compiler = meson.compiler(language, span);
            meson.project.compilers.insert(language, compiler);
        }
    }
    languages
}

/// The sources, folders, libraries and objects that a target or `declare_dependency()` names itself.
pub fn usage_in(meson: &Interpreter, call: &Arguments, sources: &Value) -> Usage {
    let mut usage = Usage {
        sources: meson.files_in(sources),
        objects: meson.files_in(&call.keyword("objects")),
        includes: includes_in(meson, &call.keyword("include_directories")),
        ..Usage::default()
    };

    for item in [sources.flatten(), call.keyword("objects").flatten()].concat() {
        if let (Data::Objects(lender, _), false) = (&item.data, item.is_passed_over) {
            usage.lenders.push(*lender);
        }
    }

    for (keyword, is_whole) in [("link_with", false), ("link_whole", true)] {
        let span = call.call.keyword(keyword).map_or(call.span, |keyword| keyword.value.span);
        for item in call.keyword(keyword).flatten() {
            match &item.data {
                &Data::Target(target) => {
                    let prefers_archive =
                        is_whole || meson.here().setting("default_both_libraries") == "static";
                    let target = meson.project.targets[target]
                        .static_twin
                        .filter(|_| prefers_archive)
                        .unwrap_or(target);
                    let span = item.via.map_or(span, |via| via.used_at);
                    add_library(meson, &mut usage, Link { target, span, doubt: None, is_whole }, &item);
                }
                Data::Outputs(files) => {
                    usage.flags.link.extend(files.iter().map(|file| item.mark(file.clone())))
                }
                _ => usage.flags.link.extend(item.text().map(|file| item.mark(file))),
            }
        }
    }
    usage
}

/// Adds a library, as sure as the item that brings it.
pub fn add_library(meson: &Interpreter, usage: &mut Usage, link: Link, item: &Item) {
    if item.is_passed_over {
        usage.flags.link.push(item.mark(Traced::outside(meson.project.targets[link.target].file.as_str())));
    } else {
        usage.libraries.push(Link { doubt: link.doubt.or(item.doubt.clone()), ..link });
    }
}

/// A folder is searched in the build tree, and then in the source tree.
pub fn includes_in(meson: &Interpreter, list: &Value) -> Vec<Traced> {
    let mut flags = Vec::new();
    for item in list.flatten() {
        let own = match (&item.data, item.text()) {
            (Data::Includes(flags), _) => flags.to_vec(),
            (_, Some(name)) if name.as_str().starts_with(['/', '‹']) => vec![name.affixed("-I", "")],
            (_, Some(name)) => [meson.build_folder(), meson.folder]
                .map(|top| name.affixed(&format!("-I{top}/"), ""))
                .to_vec(),
            _ => continue,
        };
        flags.extend(own.into_iter().map(|flag| item.mark(flag)));
    }
    flags
}

/// What these sources of a target give to a link: their objects, or themselves where they are objects or libraries.
pub fn objects_of(target: &Target, sources: &[Traced]) -> Vec<Traced> {
    let mut objects = Vec::new();
    for source in sources {
        let (path, span) =
            (FilePath::new(source.as_str()), source.to_word().span().unwrap_or(target.call.span));
        let is_compiled = |name: &str| {
            Language::of(FilePath::new(name)).is_some()
                || !crate::recorder::may_be_included(FilePath::new(name))
        };

        if source.is_empty() {
            let mut marks = source.runs().iter().filter_map(|run| run.passed_over());
            if marks.any(|(name, _)| is_compiled(&name)) {
                objects.push(source.clone());
            }
        } else if source.unknown_gap().is_some() || matches!(path.extension(), "o" | "obj" | "a" | "so") {
            objects.push(source.clone());
        } else if Language::of(path).is_some() {
            objects.push(source.derive(target.object_of(path).as_str(), span));
        } else if OTHER_LANGUAGES.contains(&path.extension()) {
            let message = format!("`{}` is in a language that is not read", path.file_name());
            let gap = Gap::new(GapKind::NotModelled, path.file_name(), span, message).likely();
            objects.push(Traced::unknown(path.file_name(), gap.shared()));
        }
    }
    objects
}

/// An archive takes in the objects of those that it links whole and, if it is installed, of those that are not.
fn bundle_archives(meson: &Interpreter, target: &mut Target) {
    let mut waiting: VecDeque<_> = std::mem::take(&mut target.usage.libraries).into();
    let mut seen = FxHashSet::default();
    while let Some(link) = waiting.pop_front() {
        let other = &meson.project.targets[link.target];
        let is_bundled =
            other.kind == Kind::Static && (link.is_whole || target.is_installed && !other.is_installed);
        if !seen.insert(link.target) {
            continue;
        }
        if !is_bundled {
            target.usage.libraries.push(link);
            continue;
        }

        let item = Item { data: Data::Void, doubt: link.doubt, is_passed_over: false, via: None };
        let objects = other.usage.objects.iter().cloned().chain(objects_of(other, &other.usage.sources));
        target.usage.objects.extend(objects.map(|object| item.mark(object)));
        target.usage.flags.link.extend(other.usage.flags.link.iter().map(|flag| item.mark(flag.clone())));
        target.usage.lenders.push(link.target);
        waiting.extend(other.usage.libraries.iter().cloned());
    }
}

/// Meson refuses them whatever their code is. They are then checked as if that were mended.
fn refuse_archives_without_pic(meson: &mut Interpreter, shared: &Target) {
    for link in &shared.usage.libraries {
        let archive = meson.project.targets[link.target].clone();
        if archive.kind != Kind::Static || archive.is_pic || link.doubt.is_some() || archive.doubt.is_some() {
            continue;
        }

        let edit = match archive.call.keyword("pic").map(|keyword| &keyword.value) {
            Some(value) if matches!(value.node, Node::Bool(_)) => Some(Edit::replace(value.span, "true")),
            Some(_) => None,
            None => add_argument(&archive.call, "pic: true", meson.recorder.reader),
        };
        let (name, user) = (archive.name, shared.name);
        if meson.is_certain() {
            meson.project.targets[link.target].is_pic = true;
        }
        meson.refuse(
            link.span,
            format!(
                "the static library `{name}` is not built as PIC, so Meson refuses to link it into `{user}`"
            ),
            &format!("Can't link non-PIC static library '{name}' into shared library '{user}'."),
            edit.map(|edit| Patch { title: format!("Build {name} with pic: true"), edits: vec![edit] }),
        );
    }
}
