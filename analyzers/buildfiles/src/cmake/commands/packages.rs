//! `find_package`: the project's own module, a built-in one, an installed configuration, or an opaque library.

use std::sync::Arc;

use forelink_model::{Doubt, FilePath, Gap, GapKind, Name};

use super::call::{Sections, keywords};
use super::{Call, Done, files};
use crate::cmake::language::{Interpreter, values};
use crate::cmake::modules;
use crate::shell::{self, Place};
use crate::traced::Traced;

const KEYWORDS: &str = "EXACT QUIET MODULE REQUIRED COMPONENTS OPTIONAL_COMPONENTS CONFIG NO_MODULE GLOBAL NAMES \
    CONFIGS HINTS PATHS PATH_SUFFIXES NO_POLICY_SCOPE NO_DEFAULT_PATH NO_CMAKE_PATH NO_CMAKE_PACKAGE_REGISTRY \
    NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH NO_CMAKE_FIND_ROOT_PATH BYPASS_PROVIDER OPTIONAL";

const PACKAGE_WORK: usize = 200;

pub fn find_package(cmake: &mut Interpreter, call: &Call) -> Done {
    let name = call.needed(0)?;
    let sections = call.sections(1, &keywords(KEYWORDS));
    let found = format!("{name}_FOUND");
    cmake.spend(PACKAGE_WORK);
    let site = cmake.site.clone();
    cmake.here_mut().calls.push(site);
    if cmake.is_on(&format!("CMAKE_DISABLE_FIND_PACKAGE_{name}")) {
        cmake.set(&found, call.derive("FALSE"));
        return Some(());
    }

    let request = request(call, &sections);
    let outer: Vec<_> =
        request.iter().map(|(variable, _)| (*variable, cmake.variables.normal(*variable).cloned())).collect();

    for (variable, value) in request {
        cmake.variables.bind(variable, value.map(|value| cmake.binding(value)));
    }

    let policies = cmake.policies.clone();
    let is_read = load(cmake, name, &sections);
    cmake.policies = policies;
    outer.into_iter().for_each(|(variable, binding)| cmake.variables.bind(variable, binding));
    let is_found = cmake.is_on(&found) || cmake.is_on(&found.to_uppercase());
    let is_lacking = is_read != Source::Project && (!is_found || cmake.lacks_known_package(name));
    if is_lacking && sections.has("REQUIRED") {
        cmake.note_required_package(call, &sections);
    }
    if is_read == Source::Project || is_read == Source::Standard && is_found {
        return Some(());
    }

    let gap = cmake
        .gap(
            GapKind::AbsentPackage,
            name,
            format!("the package {name} was not read, so its libraries are unknown"),
        )
        .settled_by(format!("set {name}_DIR with -D {name}_DIR=..."))
        .shared();

    let (toolchain, reader) = (cmake.recorder.toolchain, cmake.recorder.reader);
    let is_installed = modules::sign_of_unmodelled(name).is_some_and(|sign| {
        toolchain.find_header(sign, &[], reader).or_else(|| toolchain.which(sign, cmake.place())).is_some()
    });
    if sections.has("REQUIRED") || cmake.is_presumed(name) || is_installed {
        make_opaque(cmake, name, Gap::clone(&gap).likely().shared(), None);
    } else if !cmake.recorder.toolchain.probes() {
        make_opaque(cmake, name, gap.clone(), Some(Doubt::Assumed(gap)));
    } else {
        cmake.note_miss(name);
        cmake.set(&found, call.derive("FALSE"));
    }
    Some(())
}

/// The variables through which a module learns what is asked of it.
fn request(call: &Call, sections: &Sections) -> Vec<(Name, Option<Traced>)> {
    let name = call.text(0);
    let version =
        sections.leading.first().filter(|word| word.as_str().starts_with(|it: char| it.is_ascii_digit()));
    let needed = sections.leading.iter().skip(version.iter().count());
    let needed: Vec<_> =
        needed.chain(["REQUIRED", "QUIET", "COMPONENTS"].iter().flat_map(|it| sections.values(it))).collect();

    let components = values::list(needed.iter().copied().chain(sections.values("OPTIONAL_COMPONENTS")));
    let flag = |keyword| sections.has(keyword).then(|| Traced::outside("1"));
    let mut facts = vec![
        ("VERSION".to_owned(), version.cloned()),
        ("COMPONENTS".into(), Some(components)),
        ("REQUIRED".into(), flag("REQUIRED")),
        ("QUIETLY".into(), flag("QUIET")),
    ];
    facts.extend(
        needed
            .iter()
            .map(|component| (format!("REQUIRED_{}", component.as_str()), Some(Traced::outside("1")))),
    );
    let named = facts.into_iter().map(|(fact, value)| (Name::from(&format!("{name}_FIND_{fact}")), value));
    named.chain([("CMAKE_FIND_PACKAGE_NAME".into(), Some(Traced::outside(name)))]).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    /// Its verdict stands, as does any error that it raises.
    Project,
    Standard,
    None,
}

fn load(cmake: &mut Interpreter, name: &str, sections: &Sections) -> Source {
    let wants_configuration =
        ["CONFIG", "NO_MODULE", "NAMES", "CONFIGS", "HINTS", "PATHS"].iter().any(|it| sections.has(it));
    if let Some(file) = cmake.module_file(&format!("Find{name}.cmake")).filter(|_| !wants_configuration) {
        cmake.run_file(file);
        return Source::Project;
    }

    let standard = modules::find_module(name);
    if let Some(file) =
        configuration_file(cmake, name, sections).filter(|_| standard.is_none() || wants_configuration)
    {
        cmake.set_cache(&format!("{name}_DIR"), Traced::outside(file.parent().as_str()));
        cmake.define(&format!("{name}_FOUND"), "1");
        if read_configuration(cmake, file) {
            return Source::Standard;
        }
    }

    standard.map_or(Source::None, |text| {
        cmake.run_module(text, &[]);
        Source::Standard
    })
}

/// An installed package is not the project: what cannot be followed in it only makes it opaque.
fn read_configuration(cmake: &mut Interpreter, file: FilePath) -> bool {
    let (gaps, doubt) = (cmake.outcome.gaps.len(), cmake.project.doubt.clone());
    let outer = (cmake.unread_file.clone(), cmake.project.opaque_dependency.clone());
    cmake.run_installed_file(file);
    let is_understood = cmake.outcome.gaps.len() == gaps || cmake.outcome.is_abandoned;
    if !is_understood {
        cmake.outcome.gaps.truncate(gaps);
        cmake.project.doubt = doubt;
        (cmake.unread_file, cmake.project.opaque_dependency) = outer;
    }
    is_understood
}

fn configuration_file(cmake: &Interpreter, name: &str, sections: &Sections) -> Option<FilePath> {
    let hinted = sections.values("HINTS").chain(sections.values("PATHS")).filter(|folder| !folder.is_empty());
    let mut prefixes = cmake.folders_in(&format!("{name}_DIR"));
    prefixes.extend(
        cmake
            .prefixes(name)
            .into_iter()
            .chain(hinted.map(|folder| cmake.here().source.join(folder.as_str()))),
    );
    if cmake.recorder.toolchain.probes() && !sections.has("NO_DEFAULT_PATH") {
        prefixes.extend(["/usr/local", "/usr"].map(FilePath::new));
    }

    let lower = name.to_lowercase();
    let below = ["lib/x86_64-linux-gnu/cmake", "lib64/cmake", "lib/cmake", "share/cmake"];
    prefixes.into_iter().find_map(|prefix| {
        let nested =
            below.iter().flat_map(|below| files::matching(cmake, prefix.join(below).join("*"), false));
        let named =
            nested.map(|(folder, _)| folder).filter(|it| it.file_name().to_lowercase().starts_with(&lower));
        let plain = ["", "cmake", &format!("share/{lower}/cmake"), &format!("share/{lower}")]
            .map(|it| prefix.join(it));
        let files = |folder: FilePath| {
            [format!("{name}Config.cmake"), format!("{lower}-config.cmake")].map(|it| folder.join(&it))
        };
        plain.into_iter().chain(named).flat_map(files).find(|&file| cmake.recorder.kind(file).is_some())
    })
}

fn make_opaque(cmake: &mut Interpreter, name: &str, gap: Arc<Gap>, doubt: Option<Doubt>) {
    for spelling in [name.to_owned(), name.to_uppercase()] {
        cmake.set(&format!("{spelling}_FOUND"), Traced::computed("TRUE", gap.span).doubted(doubt.as_ref()));
    }
    cmake.outcome.taken_on_trust.push(name.into());
    hide_variables(cmake, name, gap.clone());
    cmake.project.opaque_dependency.get_or_insert(gap);
}

fn hide_variables(cmake: &mut Interpreter, package: &str, gap: Arc<Gap>) {
    if !cmake.opaque_prefixes.iter().any(|(prefix, _)| prefix.eq_ignore_ascii_case(package)) {
        cmake.opaque_prefixes.push((package.to_uppercase(), gap));
    }
}

/// `_forelink_partly_known(NAME)`: the variables that a built-in module leaves unset are unknown.
pub fn partly_known(cmake: &mut Interpreter, call: &Call) -> Done {
    let gap = cmake
        .gap(
            GapKind::NotModelled,
            call.text(0),
            format!("only the usual variables and targets of the package {} are known", call.text(0)),
        )
        .likely()
        .shared();
    hide_variables(cmake, call.text(0), gap);
    Some(())
}

/// The gap that a built-in module states as `NAME "what is unknown; the remedy"`.
fn described_gap(cmake: &Interpreter, kind: GapKind, call: &Call) -> Arc<Gap> {
    let subject = call.text(0).trim_start_matches('_');
    let gap = match call.text(1).split_once("; ") {
        Some((message, remedy)) => cmake.gap(kind, subject, message).settled_by(remedy),
        None => cmake.gap(kind, subject, call.text(1)),
    };
    gap.likely().shared()
}

/// `_forelink_opaque(NAME WHY [FOLDER])`: a dependency that would be downloaded or built apart, into a folder.
pub fn opaque_dependency(cmake: &mut Interpreter, call: &Call) -> Done {
    let gap = described_gap(cmake, GapKind::AbsentPackage, call);
    make_opaque(cmake, call.text(0), gap.clone(), None);
    if let Some(folder) = call.needed(2) {
        cmake.recorder.may_write_within(FilePath::new(folder), gap);
    }
    Some(())
}

/// `_forelink_unknown(VARIABLE WHY)`.
pub fn unknown_variable(cmake: &mut Interpreter, call: &Call) -> Done {
    cmake.set(call.text(0), Traced::unknown(call.text(0), described_gap(cmake, GapKind::NotModelled, call)));
    Some(())
}

/// `_forelink_pkg_config(VARIABLE OPTION MODULE...)`: pkg-config's answer as a list, or NOTFOUND.
pub fn pkg_config(cmake: &mut Interpreter, call: &Call) -> Done {
    let mut environment = cmake.project.environment.clone();
    let searched = cmake
        .prefixes("")
        .into_iter()
        .flat_map(|it| ["lib/pkgconfig", "share/pkgconfig"].map(|below| it.join(below)));
    let searched: Vec<_> =
        cmake.folders_in("PKG_CONFIG_PATH").into_iter().chain(searched).map(FilePath::as_str).collect();

    let path = Traced::outside(searched.join(":")).to_word();
    Arc::make_mut(&mut environment).variables.insert("PKG_CONFIG_PATH".into(), path);
    let modules =
        call.from(2).iter().map(|module| module.as_str().split(['<', '>', '=']).next().unwrap_or_default());
    let modules: Vec<_> = modules.filter(|module| !module.is_empty()).collect();
    let place = forelink_toolchain::Place { environment: &environment, ..cmake.place() };
    let missing =
        modules.iter().find(|module| cmake.recorder.toolchain.pkg_config_file(module, place).is_none());

    let answer = match missing {
        Some(module)
            if cmake.is_presumed(module)
                || cmake.is_on("_pkg_REQUIRED")
                || !cmake.recorder.toolchain.probes() =>
        {
            cmake.outcome.taken_on_trust.push(Name::from(module));
            Traced::unknown(
                module,
                cmake
                    .gap(GapKind::AbsentPackage, *module, format!("pkg-config does not know `{module}` here"))
                    .settled_by("add its folder to PKG_CONFIG_PATH")
                    .likely()
                    .shared(),
            )
        }
        Some(module) => {
            cmake.note_miss(module);
            Traced::outside("NOTFOUND")
        }
        None => {
            let words =
                ["pkg-config", call.text(1)].into_iter().chain(modules).map(|it| call.derive(it).to_word());
            let place = Place { folder: cmake.here().binary, environment, span: call.span, doubt: None };
            values::list(
                shell::capture_pipeline(cmake.recorder, &[words.collect()], &place).output.split_whitespace(),
            )
        }
    };
    cmake.set(call.text(0), answer);
    Some(())
}
