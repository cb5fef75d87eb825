//! The `meson` object, the machine, and the modules that change what is built.

use std::rc::Rc;

use forelink_model::{FileKind, FilePath, Gap, GapKind, Language};

use crate::meson::functions::{self, Arguments, add_dependency, opaque_dependency};
use crate::meson::language::Interpreter;
use crate::meson::language::value::{Data, Value};
use crate::meson::project::language_named;
use crate::traced::Traced;

/// The release whose behaviour is modelled.
const VERSION: &str = "1.13.1";

pub fn of_meson(meson: &mut Interpreter, call: &Arguments) -> Option<Value> {
    let folder = match call.name() {
        "current_source_dir" => meson.folder,
        "current_build_dir" => meson.build_folder(),
        "project_source_root" => meson.here().root,
        "project_build_root" => meson.setup.build_folder_of(meson.here().root),
        "global_source_root" | "source_root" => meson.setup.source,
        "global_build_root" | "build_root" => meson.setup.build,
        _ => return fact(meson, call),
    };
    Some(Value::plain(folder.as_str()))
}

fn fact(meson: &mut Interpreter, call: &Arguments) -> Option<Value> {
    Some(match call.name() {
        "get_compiler" => {
            Data::Compiler(language_named(call.text(0)).or((call.text(0) == "objc").then_some(Language::C))?)
                .into()
        }
        "project_name" => Value::plain(&meson.here().name),
        "project_version" => meson.here().version.clone().into(),
        "version" => Value::plain(VERSION),
        "backend" => Value::plain("ninja"),
        "is_subproject" => (meson.package != 0).into(),
        "is_cross_build" | "is_unity" | "has_external_property" => false.into(),
        "can_run_host_binaries" | "has_exe_wrapper" => true.into(),
        "get_external_property" | "get_cross_property" => call.positional.get(1)?.clone(),
        "override_dependency" | "override_find_program" if meson.sketch.is_none() => {
            let kind = if call.name() == "override_dependency" { "" } else { "program " };
            meson.overrides.insert(format!("{kind}{}", call.text(0)), call.get(1));
            Value::default()
        }
        _ => return None,
    })
}

pub fn of_machine(call: &Arguments) -> Option<Value> {
    Some(Value::plain(match call.name() {
        "system" | "kernel" | "subsystem" => "linux",
        "cpu" | "cpu_family" => "x86_64",
        "endian" => "little",
        _ => return None,
    }))
}

pub fn method(meson: &mut Interpreter, module: &str, call: &Arguments) -> Option<Value> {
    match (module, call.name()) {
        (_, "found") => Some(true.into()),
        ("fs", _) => of_files(meson, call).map(|value| value.assuming(call.uncertainty())),
        ("python", "find_installation") => Some(functions::find_program(meson, call)),
        ("cuda", "nvcc_arch_flags") => Some(architecture_flags(call)),
        ("keyval", "load") => {
            let text = meson.recorder.read(path_in(meson, call)?).ok()?;
            let lines = text.as_str().lines().filter_map(|line| line.split('#').next()?.split_once('='));
            let entries = lines.map(|(name, value)| (name.trim().to_owned(), Value::plain(value.trim())));
            Some(Data::Dictionary(Rc::new(entries.collect())).into())
        }
        _ => None,
    }
}

/// The interpreter that loads an extension module supplies Python's own symbols.
pub fn of_python(meson: &mut Interpreter, call: &Arguments) -> Option<Value> {
    let gap =
        Gap::new(GapKind::AbsentPackage, "python", call.span, "Python's headers and library were not read");
    let python = add_dependency(meson, opaque_dependency(&gap.likely().shared()));
    if call.name() == "dependency" {
        return Some(python);
    }

    let mut keywords = call.keywords.clone();
    keywords.insert("dependencies".to_owned(), Value::from_iter([call.keyword("dependencies"), python]));
    keywords.insert("name_prefix".to_owned(), Value::plain(""));
    let call =
        Arguments { call: call.call.clone(), span: call.span, positional: call.positional.clone(), keywords };
    Some(functions::declare_target(meson, &call, crate::targets::Kind::Module))
}

fn path_in(meson: &Interpreter, call: &Arguments) -> Option<FilePath> {
    let file = meson.files_in(&call.get(0)).into_iter().next()?;
    file.unknown_gap().is_none().then(|| FilePath::new(file.as_str()))
}

fn of_files(meson: &mut Interpreter, call: &Arguments) -> Option<Value> {
    let (path, given) = (path_in(meson, call)?, call.get(0).texts().into_iter().next().unwrap_or_default());
    let is_suffix = |rest: &&str| !rest.contains('/');
    let without_suffix =
        given.as_str().rsplit_once('.').filter(|(_, rest)| is_suffix(rest)).map_or(given.as_str(), |it| it.0);

    Some(match call.name() {
        "exists" => meson.recorder.kind(path).is_some().into(),
        "is_dir" => (meson.recorder.kind(path) == Some(FileKind::Folder)).into(),
        "is_file" => (meson.recorder.kind(path) == Some(FileKind::File)).into(),
        "is_symlink" => meson.recorder.reader.is_link(path).into(),
        "is_absolute" => given.as_str().starts_with('/').into(),
        "as_posix" | "expanduser" => given.into(),
        "name" => Value::plain(path.file_name()),
        "stem" => Value::plain(path.stem()),
        "suffix" => given.slice(without_suffix.len()..given.len()).into(),
        "parent" => Value::plain(given.as_str().rsplit_once('/').map_or(".", |(parent, _)| parent)),
        "replace_suffix" => given.slice_of(without_suffix).affixed("", call.text(1)).into(),
        "relative_to" => Value::plain(path.relative_to(meson.folder.join(call.text(1)))),
        "read" => Traced::computed(meson.recorder.read(path).ok()?.as_str(), call.span).into(),
        "copyfile" => {
            let copy =
                meson.build_folder().join(call.positional.get(1).map_or(path.file_name(), Value::as_str));
            meson.recorder.copy(path, copy, call.span);
            Data::Outputs([Traced::computed(copy.as_str(), call.span)].into()).into()
        }
        _ => return None,
    })
}

/// `8.0` and `8.0+PTX` are worked out. A name such as `Auto` or `Ampere` leaves the choice to the machine.
fn architecture_flags(call: &Arguments) -> Value {
    let mut flags = Vec::new();
    for list in call.rest(1).texts() {
        for name in list.as_str().split([' ', ';', ',']).filter(|name| !name.is_empty()) {
            let number = name.trim_end_matches("+PTX").replace('.', "");
            let flag = |text: String| Value::from(list.derive(text, call.span));
            if number.parse::<u16>().is_err() {
                return Value::from_iter([flag("-arch=native".to_owned())]);
            }

            for code in ["sm", "compute"].iter().take(1 + usize::from(name.ends_with("+PTX"))) {
                flags.extend([
                    flag("-gencode".to_owned()),
                    flag(format!("arch=compute_{number},code={code}_{number}")),
                ]);
            }
        }
    }
    flags.into_iter().collect()
}
