//! The system's packages, as `dependency()` finds them. From "Dependencies with custom lookup" in Meson's manual.

use forelink_model::Language;

use super::Arguments;
use crate::machine::{Flags, Package};
use crate::meson::language::Interpreter;
use crate::meson::project::{Dependency, LANGUAGES, Usage, language_named};
use crate::traced::Traced;

/// glibc itself holds them.
const IN_C_LIBRARY: [&str; 3] = ["dl", "intl", "iconv"];

/// `None` where this machine lacks it.
pub fn find_installed(meson: &mut Interpreter, name: &str, call: &Arguments) -> Option<Dependency> {
    let asked = language_named(call.keyword("language").as_str());
    let compiler = meson.compiler(asked.unwrap_or_else(|| usual_language(meson)), call.span);
    let place = meson.place(call.span);
    let words =
        |words: &[&str]| words.iter().map(|word| Traced::computed(*word, call.span)).collect::<Vec<_>>();

    let (mut language, mut version, mut kind) = (asked, None, "system");
    let flags = match name.to_ascii_lowercase().as_str() {
        "threads" => Flags { compile: words(&["-pthread"]), link: words(&["-pthread"]) },
        "openmp" => Flags::openmp(&compiler, call.span),
        "mpi" => {
            let compiler = meson.compiler(*language.get_or_insert(Language::C), call.span);
            let variables = mpi_variables(compiler.language);
            variables.iter().for_each(|variable| meson.recorder.note_read((*variable).into()));
            let wrapper = variables.iter().find_map(|variable| place.variable(variable));
            Flags::mpi(meson.recorder, &compiler, wrapper, &place)
        }
        "cuda" => {
            let toolkit = meson.recorder.toolchain.cuda_toolkit(place.lookup(meson.recorder));
            version = Some(toolkit.version.to_string());
            let mut link = words(&[&format!("-L{}", toolkit.library_folder)]);
            link.extend(cuda_libraries(call));
            Flags { compile: words(&[&format!("-I{}", toolkit.include_folder)]), link }
        }
        own if IN_C_LIBRARY.contains(&own) => Flags::default(),
        _ => {
            let is_static = call.switch("static") == Some(true);
            let mut names = pkg_config_names(name, asked).into_iter();
            let mut package =
                names.find_map(|name| Package::by_pkg_config(meson.recorder, name, is_static, &place))?;
            if name == "hdf5" {
                let last = package.flags.link.iter().position(|word| word.as_str() == "-lhdf5").unwrap_or(0);
                package.flags.link.splice(last..last, words(hdf5_libraries(asked)));
            }
            (version, kind) = (package.version, "pkgconfig");
            package.flags
        }
    };

    Some(Dependency {
        name: name.to_owned(),
        is_found: true,
        version: version.map(Traced::outside),
        kind,
        usage: Usage { flags, languages: Vec::from_iter(language), ..Usage::default() },
        ..Dependency::default()
    })
}

fn usual_language(meson: &Interpreter) -> Language {
    let mut hosts =
        LANGUAGES.iter().map(|(_, language)| *language).filter(|language| *language != Language::Cuda);
    hosts.find(|language| meson.project.compilers.contains_key(language)).unwrap_or(Language::C)
}

fn mpi_variables(language: Language) -> &'static [&'static str] {
    match language {
        Language::C => &["MPICC"],
        Language::Fortran => &["MPIFC", "MPIF90", "MPIF77"],
        _ => &["MPICXX"],
    }
}

/// The runtime is linked statically unless the modules name it.
fn cuda_libraries(call: &Arguments) -> Vec<Traced> {
    let modules = call.keyword("modules").words();
    let mut libraries: Vec<_> = modules
        .iter()
        .map(|name| if name.is_empty() { name.clone() } else { name.affixed("-l", "") })
        .collect();
    if !modules.iter().any(|module| module.as_str().starts_with("cudart")) {
        let runtime: &[&str] = if call.switch("static") == Some(false) {
            &["-lcudart"]
        } else {
            &["-lcudart_static", "-lrt", "-lpthread", "-ldl"]
        };
        libraries.extend(runtime.iter().map(|library| Traced::computed(*library, call.span)));
    }
    libraries
}

fn pkg_config_names(name: &str, language: Option<Language>) -> Vec<&str> {
    match (name, language) {
        ("netcdf", Some(Language::Fortran)) => vec!["netcdf-fortran"],
        ("netcdf", Some(Language::Cxx)) => vec!["netcdf-cxx4"],
        ("hdf5", _) => vec!["hdf5", "hdf5-serial"],
        ("coarray", _) => vec!["caf-openmpi", "caf"],
        _ => vec![name],
    }
}

/// hdf5.pc names the C library alone, so Meson adds the others.
fn hdf5_libraries(language: Option<Language>) -> &'static [&'static str] {
    match language {
        Some(Language::Fortran) => &["-lhdf5hl_fortran", "-lhdf5_fortran", "-lhdf5_hl"],
        Some(Language::Cxx) => &["-lhdf5_cpp", "-lhdf5_hl"],
        _ => &["-lhdf5_hl"],
    }
}
