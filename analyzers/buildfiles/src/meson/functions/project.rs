//! `project()`, its languages and arguments, and subprojects.

use forelink_model::{FileKind, FilePath, Gap, GapKind, Language, Span};

use super::Arguments;
use crate::machine::Compiler;
use crate::meson::BUILD_FILE;
use crate::meson::language::Interpreter;
use crate::meson::language::value::{Data, Feature, Value};
use crate::meson::options::{is_built_in, settings_in};
use crate::meson::project::{Package, language_named};
use crate::meson::setup::ini_section;
use crate::traced::Traced;

pub fn project(meson: &mut Interpreter, call: &Arguments) {
    let version = match call.keyword("version").flatten().first().map(|item| &item.data) {
        None => Traced::outside("undefined"),
        Some(Data::File(file)) => {
            let text = meson.recorder.read(FilePath::new(file.as_str()));
            Traced::computed(text.as_ref().map_or("", |text| text.as_str().trim()), call.span)
        }
        Some(_) => call.keyword("version").shown(),
    };

    let is_top = meson.package == 0;
    let package = meson.here_mut();
    (package.name, package.version) = (call.text(0).to_owned(), version);
    package.declared = Some(call.call.clone());
    if let Data::Text(folder) = call.keyword("subproject_dir").data {
        package.subproject_folder = package.root.join(folder.as_str());
    }
    for (name, value) in settings_in(&call.keyword("default_options")) {
        package.settings.entry(name).or_insert(value);
    }

    if is_top {
        for (name, value) in &meson.setup.settings {
            meson.here_mut().settings.insert(name.clone(), value.clone());
            if is_built_in(name) || name.contains(':') {
                meson.recorder.note_read(name.into());
            }
        }
    } else {
        inherit_settings(meson);
    }
    meson.read_option_file(call.span);
    add_languages(meson, &call.rest(1), call.span);
}

/// A subproject has the top project's built-in options. `name:option=value` sets any option of its own.
fn inherit_settings(meson: &mut Interpreter) {
    let prefix = format!("{}:", meson.here().root.file_name());
    for (name, value) in meson.project.packages[0].settings.clone() {
        let settings = &mut meson.here_mut().settings;
        match name.strip_prefix(&prefix) {
            Some(own) => drop(settings.insert(own.to_owned(), value)),
            None if is_built_in(&name) => drop(settings.entry(name).or_insert(value)),
            None => {}
        }
    }
}

/// The variable that names a language's compiler, and the usual one. From "Reference tables" in Meson's manual.
fn compiler_variable(language: Language) -> (&'static str, &'static str) {
    match language {
        Language::C => ("CC", "cc"),
        Language::Fortran => ("FC", "gfortran"),
        Language::Cuda => ("CUDACXX", "nvcc"),
        _ => ("CXX", "c++"),
    }
}

impl Interpreter<'_, '_> {
    /// The project's compiler for a language, or the one that enabling it would bring.
    pub fn compiler(&self, language: Language, span: Span) -> Compiler {
        self.project.compilers.get(&language).cloned().unwrap_or_else(|| {
            let (variable, usual) = compiler_variable(language);
            Compiler::chosen(self.recorder, variable, usual, language, &self.place(span))
        })
    }
}

/// A compiler that is not here is taken to be on the build machine.
pub fn add_languages(meson: &mut Interpreter, names: &Value, span: Span) -> Value {
    for item in names.flatten() {
        if let Data::Unknown(gap) = &item.data {
            meson.unread.get_or_insert(gap.clone());
        }
        if let Some(language) = item.text().and_then(|name| language_named(name.as_str())) {
            let compiler = meson.compiler(language, span);
            meson.recorder.note_read(compiler_variable(language).0.into());
            meson.project.compilers.insert(language, compiler);
        }
    }
    true.into()
}

pub fn add_arguments(meson: &mut Interpreter, call: &Arguments) {
    if call.switch("native") == Some(true) {
        return;
    }

    let words = meson.as_contribution(call.rest(0)).words();
    for language in call.keyword("language").texts().iter().filter_map(|name| language_named(name.as_str())) {
        let all = if call.name().contains("global") {
            &mut meson.project.global_arguments
        } else {
            &mut meson.here_mut().arguments
        };
        let flags = all.entry(language).or_default();
        let list = if call.name().contains("link") { &mut flags.link } else { &mut flags.compile };
        list.extend(words.iter().cloned());
    }
}

/// What `subprojects/NAME.wrap` says.
pub struct Wrap {
    pub name: String,
    text: String,
}

impl Wrap {
    fn read(meson: &Interpreter, name: &str) -> Option<Self> {
        // A subproject's own wraps count too.
        let folders = [0, meson.package].map(|package| meson.project.packages[package].subproject_folder);
        let text = folders
            .iter()
            .find_map(|folder| meson.recorder.reader.read(folder.join(&format!("{name}.wrap"))).ok())?;
        Some(Self { name: name.to_owned(), text: text.as_str().to_owned() })
    }

    /// The subproject that provides a dependency unasked, with the variable that holds it, if one does.
    pub fn providing(meson: &Interpreter, dependency: &str) -> Option<(String, Option<String>)> {
        let entries = meson.recorder.reader.list(meson.project.packages[0].subproject_folder);
        for wrap in entries.iter().filter_map(|(file, _)| Self::read(meson, file.strip_suffix(".wrap")?)) {
            for (key, value) in ini_section(&wrap.text, "provide") {
                if key.eq_ignore_ascii_case(dependency) {
                    return Some((wrap.name.clone(), Some(value.to_owned())));
                }
                if key == "dependency_names" && value.split(',').any(|name| name.trim() == dependency) {
                    return Some((wrap.name.clone(), None));
                }
            }
        }

        let has_folder = entries.contains(&(dependency.into(), FileKind::Folder));
        (has_folder || Self::read(meson, dependency).is_some()).then(|| (dependency.to_owned(), None))
    }
}

/// Reads a subproject, once. `call` may hold its `default_options`.
pub fn subproject(meson: &mut Interpreter, name: &str, call: &Arguments) -> Value {
    let required = Interpreter::requirement(&call.keyword("required"), Feature::Enabled);
    if required == Feature::Disabled {
        return Data::NotFound.into();
    }

    let wrap = Wrap::read(meson, name);
    let named =
        wrap.iter().flat_map(|wrap| ini_section(&wrap.text, "wrap")).find(|(key, _)| *key == "directory");
    let folder = named.map_or(name, |(_, folder)| folder);
    let roots =
        [0, meson.package].map(|package| meson.project.packages[package].subproject_folder.join(folder));
    let Some(root) = roots.into_iter().find(|root| meson.recorder.reader.is_file(root.join(BUILD_FILE)))
    else {
        if wrap.is_none() && required == Feature::Auto {
            return Data::NotFound.into();
        }
        meson.recorder.take_on_trust(name.into());
        let message = format!("the subproject `{name}` is not here, so what it defines is unknown");
        let remedy = if wrap.is_some() { "run `meson subprojects download`" } else { "fetch it" };
        return Data::Unknown(
            Gap::new(GapKind::AbsentPackage, name, call.span, message).settled_by(remedy).likely().shared(),
        )
        .into();
    };

    if let Some(known) = meson.project.packages.iter().position(|package| package.root == root) {
        return Data::Subproject(known).into();
    }
    // A sketch declares no targets, and a later call needs them.
    if let Some(gap) = &meson.sketch {
        return Data::Unknown(gap.clone()).into();
    }

    let package = meson.project.packages.len();
    let settings = settings_in(&call.keyword("default_options")).into_iter().collect();
    meson.project.packages.push(Package { settings, ..Package::new(root) });

    let outer = (std::mem::replace(&mut meson.package, package), std::mem::take(&mut meson.variables));
    meson.run_file(root.join(BUILD_FILE), call.span);
    meson.package = outer.0;
    let variables = std::mem::replace(&mut meson.variables, outer.1);
    meson.finished.insert(package, variables);
    Data::Subproject(package).into()
}
